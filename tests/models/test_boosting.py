import lightgbm
import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import log_loss, root_mean_squared_error

import tablewood as tw
from tablewood.engine.predict import mean_of_leaves
from tablewood.models.boosting import recipe
from tablewood.models.boosting.team import Team
from tablewood.models.imported.light_gbm import plain_trees
from tablewood.models.job import Rows

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
QUICK = {"learning_rate": 0.2, "random_state": 0}


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_converted_trees_give_lightgbms_own_outputs(classes):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(600, 5))
    y = X[:, 0] + X[:, 1] * X[:, 2]
    y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y) if classes else y
    X[rng.random(600) < 0.2, 0] = np.nan
    objective = {0: {}, 2: {"objective": "binary"}, 4: {"objective": "multiclass", "num_class": 4}}[classes]
    booster = lightgbm.train(objective | {"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 12)
    ours = mean_of_leaves(plain_trees(booster.model_to_string(), 5), X, 1)
    np.testing.assert_allclose(ours, booster.predict(X, raw_score=True).reshape(600, -1), atol=1e-12)


def test_it_beats_lightgbms_defaults_and_prints_nothing(capfd):
    X, y = make_friedman1(2500, noise=1, random_state=0)
    ours = tw.BoostingRegressor(random_state=0).fit(X[:700], y[:700])
    assert capfd.readouterr() == ("", "")
    theirs = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1).fit(X[:700], y[:700])
    errors = [root_mean_squared_error(y[700:], model.predict(X[700:])) for model in (ours, theirs)]
    assert errors[0] < 0.95 * errors[1]
    assert ours.losses_[:, 1].min() == pytest.approx(errors[0], rel=0.2)
    assert ours.feature_importances_[:5].sum() > 0.9


def test_a_small_table_shows_columns_that_matter_only_together():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(2_600, 20))
    y = X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3]
    model = tw.BoostingRegressor(random_state=0).fit(X[:600], y[:600] + rng.normal(0, 0.3, 600))
    assert model.score(X[600:], y[600:]) > 0.55


@pytest.mark.parametrize(("indicators", "most_for_two"), [(200, 50_000), (0, 0)])
def test_so_does_a_large_table_and_one_of_many_indicators(indicators, most_for_two, monkeypatch):
    monkeypatch.setattr(recipe, "_MOST_FOR_TWO", most_for_two)
    rng = np.random.default_rng(0)
    X = np.column_stack((rng.normal(size=(9_000, 20)), rng.random((9_000, indicators)) < 0.01))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2])
    model = tw.BoostingRegressor(random_state=0).fit(X[:6_100], y[:6_100] + rng.normal(0, 0.2, 6_100))
    assert root_mean_squared_error(y[6_100:], model.predict(X[6_100:])) < 0.33  # 0.46 or more from the best thresholds


def test_boosters_that_start_slowly_are_kept_where_they_end_better():
    X = np.random.default_rng(0).uniform(size=(3_000, 12))
    y = 10.0 * (X[:, 0] > 0.5)  # most trees of the first recipe lack this column; random thresholds miss the step
    model = tw.BoostingRegressor(random_state=0).fit(X[:1_000], y[:1_000])
    assert np.quantile(np.abs(model.predict(X[1_000:]) - y[1_000:]), 0.99) < 3  # 4.9 from random thresholds alone


def test_training_lap_by_lap_gives_the_trees_of_one_run():
    X, y = make_friedman1(400, random_state=0)
    plan = recipe.write_recipes(tw.BoostingRegressor(**QUICK).get_params(), X, 0, over_time=False)[0]
    rows = Rows(X, y, None)
    whole, laps = (Team(rows.take(np.arange(300)), [rows.take(np.arange(300, 400))], 0, plan, 0, 1) for _ in "ab")
    early = laps.train(2).loss_at(2)
    assert not laps.is_done
    assert laps.train(5).train().looks == whole.train().looks
    assert laps.loss_at(2) == early > laps.loss_at(np.inf)
    np.testing.assert_array_equal(*(mean_of_leaves(team.trees()[0], X, 1) for team in (whole, laps)))


@pytest.mark.parametrize("time", [None, 0])
def test_a_few_causes_are_found_among_a_thousand_columns_and_held_out_rows_stay_honest(time):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2_400, 1_001)).round(1)
    y = 2 * (X[:, 500] > 0) * (X[:, 1_000] > 0) + rng.normal(0, 0.5, len(X))
    model = tw.BoostingRegressor(learning_rate=0.2, time=time, random_state=0).fit(X[:400], y[:400])
    error = root_mean_squared_error(y[400:], model.predict(X[400:]))
    assert error < 0.75  # 0.84 or more from boosters of all the columns
    assert model.losses_[:, 1].min() == pytest.approx(error, rel=0.15)


def test_on_noise_it_stops_at_once():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 6)), rng.integers(2, size=3000)
    model = tw.BoostingClassifier(random_state=0).fit(X[:1000], y[:1000])
    assert model.n_rounds_ < 30
    assert log_loss(y[1000:], model.predict_proba(X[1000:])) < np.log(2) + 0.01


def test_text_of_many_levels_is_learned_where_it_matters_and_not_where_it_does_not():
    rng = np.random.default_rng(0)
    level, effects = rng.integers(200, size=6000), rng.normal(size=200)
    X = {"town": [f"t{i}" for i in level], "ticket": [f"k{i}" for i in rng.integers(1500, size=6000)]}
    y = effects[level] + rng.normal(size=6000)
    model = tw.BoostingRegressor(**QUICK).fit({name: cells[:4000] for name, cells in X.items()}, y[:4000])
    assert root_mean_squared_error(y[4000:], model.predict({name: cells[4000:] for name, cells in X.items()})) < 1.08


@pytest.mark.parametrize(("offset", "unit"), [(1e12, 1), (0, 1e-30), (0, 1e60)])
def test_the_targets_units_do_not_matter(offset, unit):
    X, y = make_friedman1(300, random_state=0)
    predicted = tw.BoostingRegressor(40, **QUICK).fit(X, offset + y * unit).predict(X)
    assert root_mean_squared_error(y, (predicted - offset) / unit) < 0.3 * y.std()


@pytest.mark.parametrize(("dtype", "least"), [(np.float64, -320), (np.float32, -44)])
@pytest.mark.parametrize("time", [None, 0])
def test_tiny_numbers_such_as_p_values_are_told_apart(dtype, least, time):
    rng = np.random.default_rng(0)
    powers, signs = rng.integers(least, 0, 600), rng.integers(-1, 2, 600)
    X = np.column_stack((np.arange(600), signs * 10.0**powers)).astype(dtype)
    y = signs * np.where(powers < 0.9 * least, 1.0, 3.0)
    model = tw.BoostingRegressor(60, max_features=None, time=time, **QUICK).fit(X[:500], y[:500])
    assert np.quantile(np.abs(model.predict(X[500:]) - y[500:]), 0.95) < 0.1


def test_a_gap_that_training_never_showed_is_not_read_as_zero():
    x = np.random.default_rng(0).uniform(0, 10, size=(500, 1))
    model = tw.BoostingRegressor(50, **QUICK).fit(x, np.where(x[:, 0] < 1, 100.0, 0.0))
    assert abs(model.predict(np.array([[np.nan]]))[0]) < 10


def test_threads_do_not_change_the_model():
    X, y = make_classification(400, random_state=0)
    one, many = (tw.BoostingClassifier(30, n_jobs=n, **QUICK).fit(X, y).predict_proba(X) for n in (1, 3))
    np.testing.assert_array_equal(one, many)


def test_weights_and_given_settings_count():
    X, y = np.tile([[0.0], [1.0]], (200, 1)), np.tile([0.0, 0.0, 10.0, 10.0], 100)
    model = tw.BoostingRegressor(7, max_leaf_nodes=2, **QUICK).fit(X, y, sample_weight=1 + 0.3 * y)
    assert model.predict(X[:1])[0] == pytest.approx(8, abs=0.2)
    assert model.n_rounds_ == 7


def test_groups_keep_early_stopping_honest():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 6)
    X, y = rng.normal(size=(150, 4))[groups], rng.normal(size=150)[groups]
    assert tw.BoostingRegressor(**QUICK).fit(X, y, groups=groups).losses_[:, 1].min() > 0.9 * y.std()
    assert tw.BoostingRegressor(60, **QUICK).fit(X, y).losses_[:, 1].min() < 0.6 * y.std()


@pytest.mark.parametrize(
    "setting",
    [{"n_estimators": 0}, {"learning_rate": 0}, {"max_leaf_nodes": 1}, {"l2_regularization": -1}, {"time": "when"}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(tw.TablewoodError, match=next(iter(setting))):
        tw.BoostingRegressor(**setting).fit(*make_friedman1(50, random_state=0))


@pytest.mark.parametrize("time", [None, 0])
def test_columns_that_allow_no_split_give_the_mean_in_silence(time, capfd):
    X, y = np.zeros((100, 2)), np.random.default_rng(0).normal(size=100)
    X[80:, 0] = time is not None  # the earlier rows are then all alike
    assert tw.BoostingRegressor(time=time, n_jobs=2).fit(X, y).predict(X[:1])[0] == pytest.approx(y.mean(), abs=0.1)
    assert capfd.readouterr() == ("", "")


def test_a_logged_target_is_never_predicted_below_zero():
    X, y = make_friedman1(600, random_state=0)
    y = (y - 15).clip(0)
    model = tw.BoostingRegressor(60, log_target=True, **QUICK).fit(X[:300], y[:300])
    assert model.predict(X).min() == model.predict_interval(X).min() == 0
    np.testing.assert_allclose(tw.contributions(model, X).prediction, model.predict(X), atol=1e-9)
    assert "rmsle" in repr(tw.evaluate(model, X[300:], y[300:]))


@pytest.mark.filterwarnings("error")
def test_fine_bins_beside_a_column_of_gaps_are_the_same_for_the_later_rows():
    rng = np.random.default_rng(0)
    X = np.column_stack((np.arange(26_000), rng.normal(size=(26_000, 2))))
    X[rng.random(26_000) < 0.9, 2] = np.nan
    y = X[:, 1] + np.nan_to_num(X[:, 2])
    assert tw.BoostingRegressor(30, time=0, **QUICK).fit(X, y).losses_[-1, 1] < 0.2
