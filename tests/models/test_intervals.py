"""Intervals against planted noise: they cover what they promise, follow its size and skew, and survive saving."""

import copy
import pickle
import weakref
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.models.archive import read_archive, write_archive

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def uneven(n_rows, seed):
    """The second column sets the size of the noise."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4))
    return X, 2 * X[:, 0] + np.exp(0.7 * X[:, 1]) * random.normal(size=n_rows)


(X, Y), (NEW_X, NEW_Y) = uneven(3000, 1), uneven(6000, 2)


def forest(trees=64, **options):
    return tw.ForestRegressor(trees, random_state=0, n_jobs=1, **options)


def boosting(**options):
    return tw.BoostingRegressor(40, learning_rate=0.15, random_state=0, n_jobs=1, **options)


def coverage(intervals, truth):
    return np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1]))


@pytest.mark.parametrize(
    "model",
    [
        forest(),
        forest(3),
        forest(8, bootstrap=False),
        forest(24, max_samples=8.0),
        tw.TreeRegressor(n_jobs=1),
        tw.OneRRegressor(n_jobs=1),
        boosting(),
        tw.BlendRegressor([forest(), boosting()], random_state=0, n_jobs=1),
    ],
    ids=["forest", "three trees", "no bootstrap", "full bags", "tree", "one split", "boosting", "blend"],
)
def test_every_regressor_covers_its_level_and_keeps_its_intervals(model, tmp_path):
    pickled = pickle.loads(pickle.dumps(model.fit(X, Y)))
    intervals, predictions = model.predict_interval(NEW_X), model.predict(NEW_X)
    assert 0.88 < coverage(intervals, NEW_Y) < 0.93
    assert 0.46 < coverage(model.predict_interval(NEW_X, level=0.5), NEW_Y) < 0.55
    assert 0.98 < coverage(model.predict_interval(NEW_X, level=0.99), NEW_Y) < 0.998
    assert coverage(intervals, predictions) == 1
    model.save(tmp_path / "model.tw")
    for again in (pickled, tw.load(tmp_path / "model.tw")):
        np.testing.assert_array_equal(again.predict_interval(NEW_X), intervals)


def test_the_width_follows_the_noise_and_beats_a_constant_band():
    model = forest().fit(X, Y)
    intervals, noisy, calm = model.predict_interval(NEW_X), NEW_X[:, 1] > 1, NEW_X[:, 1] < -1
    widths = np.diff(intervals)[:, 0]
    assert widths[noisy].mean() > 3 * widths[calm].mean()
    assert coverage(intervals[noisy], NEW_Y[noisy]) > 0.8
    assert widths.mean() < 0.95 * 2 * np.quantile(np.abs(model.predict(NEW_X) - NEW_Y), 0.9)


@pytest.mark.parametrize("sign", [1, -1])
def test_skewed_noise_gives_a_longer_arm_on_its_side(sign):
    model = forest(min_samples_leaf=30).fit(X, sign * np.random.default_rng(3).exponential(size=len(X)) + 50)
    below, above = np.abs(model.predict_interval(NEW_X) - model.predict(NEW_X)[:, None]).mean(axis=0)
    assert (above / below) ** sign > 1.15


@pytest.mark.parametrize("log_target", [False, True])
def test_counts_get_intervals_in_their_units_and_never_below_zero(log_target):
    y, new_y = (np.random.default_rng(4).poisson(np.exp(rows[:, 0])) for rows in (X, NEW_X))
    intervals = forest(log_target=log_target).fit(X, y).predict_interval(NEW_X)
    assert intervals.min() == 0
    assert 0.88 < coverage(intervals, new_y) < 0.93


def test_a_small_table_is_covered_on_average():
    shares = [
        coverage(forest().fit(*uneven(n_rows, n_rows)).predict_interval(NEW_X[:500]), NEW_Y[:500])
        for n_rows in range(20, 220, 5)
    ]
    assert 0.885 < np.mean(shares) < 0.93


def test_weights_say_which_rows_must_be_covered():
    random = np.random.default_rng(5)
    is_wild = random.random(len(X)) < 0.3  # no column tells
    y, weights = random.normal(size=len(X)) * np.where(is_wild, 5, 1), np.where(is_wild, 10.0, 1)
    new_y = random.normal(size=len(NEW_X)) * np.where(random.random(len(NEW_X)) < 3 / 3.7, 5, 1)
    assert 0.87 < coverage(forest().fit(X, y, weights).predict_interval(NEW_X), new_y) < 0.93


@pytest.mark.parametrize(
    "model", [forest(), tw.TreeRegressor(n_jobs=1), boosting()], ids=lambda one: type(one).__name__
)
def test_repeated_rows_need_their_groups(model):
    groups = np.repeat(np.arange(700), 4)
    assert 0.86 < coverage(model.fit(X[groups], Y[groups], groups=groups).predict_interval(NEW_X), NEW_Y) < 0.94


def test_a_tree_s_means_of_rare_levels_do_not_flatter_its_intervals():
    random = np.random.default_rng(6)
    levels = random.integers(700, size=6000)
    table, y = pl.DataFrame({"shop": [f"s{level}" for level in levels]}), random.normal(size=6000) + levels % 3
    model = tw.TreeRegressor(n_jobs=1).fit(table[:3000], y[:3000])
    assert 0.88 < coverage(model.predict_interval(table[3000:]), y[3000:]) < 0.94


@pytest.mark.parametrize("model", [forest(), boosting(time="day")], ids=["without time", "with time"])
def test_later_rows_are_covered_though_each_day_has_noise_of_its_own(model):
    random = np.random.default_rng(7)
    days = random.integers(250, size=5000)
    table = pl.DataFrame({"day": np.datetime64("2020-01-01") + days, "x": random.normal(size=5000)})
    y, past = table["x"].to_numpy() + random.normal(size=250)[days] + random.normal(0, 0.3, 5000), days < 200
    intervals = model.fit(table.filter(past), y[past]).predict_interval(table.filter(~past))
    assert 0.8 < coverage(intervals, y[~past]) < 0.99


@pytest.mark.parametrize("model", [forest(), tw.TreeRegressor()], ids=["forest", "tree"])
def test_the_user_s_arrays_are_neither_kept_nor_read_again(model):
    expected = copy.deepcopy(model).fit(X, Y).predict_interval(NEW_X)
    rows, y = X.copy(), Y.copy()
    model.fit(rows, y).set_params(min_samples_leaf=500)
    rows[:], y[:], watched = 0, 0, [weakref.ref(rows), weakref.ref(y)]
    del rows, y
    assert [reference() for reference in watched] == [None, None]
    np.testing.assert_array_equal(model.predict_interval(NEW_X), expected)


def test_a_pickle_holds_no_training_rows():
    assert len(pickle.dumps(tw.OneRRegressor().fit(np.tile(X, 10), Y))) < 40_000


def test_exact_predictions_have_no_width():
    model = tw.TreeRegressor().fit(np.sign(X), np.sign(X[:, 0]))
    np.testing.assert_array_equal(model.predict_interval(np.sign(NEW_X)), np.sign(NEW_X[:, [0, 0]]))
    assert model.predict_interval(X[:0]).shape == (0, 2)


@pytest.mark.parametrize("model", [forest(), tw.TreeRegressor()], ids=["forest", "tree"])
def test_too_few_rows_or_groups_for_the_level_is_an_error(model, tmp_path):
    assert np.isfinite(model.fit(X[:9], Y[:9]).predict_interval(X, level=0.9)).all()
    with pytest.raises(tw.TablewoodError, match=r"9 rows or groups support a level of at most 0\.9\."):
        model.predict_interval(X, level=0.95)
    with pytest.raises(tw.TablewoodError, match="4 rows or groups"):
        model.fit(X, Y, groups=np.arange(len(X)) % 4).predict_interval(X)
    model.fit({"x": [1, 2]}, [1.0, 2.0]).save(tmp_path / "model.tw")
    with pytest.raises(tw.TablewoodError, match="Too few"):
        tw.load(tmp_path / "model.tw").predict_interval({"x": [1]})


@pytest.mark.parametrize("level", [0, 1, 90, "0.9", None, float("nan"), True])
def test_a_level_is_a_share(level):
    with pytest.raises(tw.TablewoodError, match="between 0 and 1"):
        forest().fit(X[:50], Y[:50]).predict_interval(X, level)


def test_a_warm_start_has_intervals_only_on_the_same_rows():
    model = forest(30, warm_start=True).fit(X, Y).set_params(n_estimators=64).fit(X, Y)
    np.testing.assert_array_equal(model.predict_interval(NEW_X), forest().fit(X, Y).predict_interval(NEW_X))
    with pytest.raises(tw.TablewoodError, match="warm_start=False"):
        model.set_params(n_estimators=65).fit(NEW_X, NEW_Y).predict_interval(X)


@pytest.mark.parametrize("method", ["predict_interval", "out_of_range"])
def test_models_that_cannot_answer_say_why(method, tmp_path):
    tw.BlendRegressor([forest()]).fit(X[:200], Y[:200]).save(tmp_path / "blend.tw")
    old = (tw.load(path) for path in sorted(Path(__file__).parent.glob("format_1/*.tw")))
    next(model for model in old if hasattr(model, "predict_interval")).save(tmp_path / "old.tw")
    for model, message in [
        (tw.load(tmp_path / "blend.tw").members_[0], "member of a blend"),
        (tw.load(tmp_path / "old.tw"), "format 1"),
        (forest(), "not fitted"),
    ]:
        with pytest.raises(tw.TablewoodError, match=message):
            getattr(model, method)(X)


@pytest.mark.parametrize("name", ["intervals/scores", "intervals/splits", "intervals/entry_values", "ranges/low"])
def test_damage_is_found_on_loading(name, tmp_path):
    forest().fit(X[:600], Y[:600]).save(path := tmp_path / "model.tw")
    document, arrays = read_archive(path)
    write_archive(path, document, arrays | {name: arrays[name][1:]})
    with pytest.raises(tw.TablewoodError, match="damaged"):
        tw.load(path)
