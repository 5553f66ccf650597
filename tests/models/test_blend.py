import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tablewood as tw
from tablewood.demo import truths
from tablewood.errors import DivergenceError
from tablewood.models.folds import random_folds
from tablewood.models.large.predicting import rows_for
from tablewood.models.training import Training

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def quick(task="Regressor"):
    return [getattr(tw, f"Forest{task}")(20), getattr(tw, f"Boosting{task}")(25, learning_rate=0.3)]


@pytest.fixture(scope="module")
def sales():
    table = tw.demo_table(600)
    return table.drop(truths.TARGET), table[truths.TARGET].to_numpy()


def test_the_default_blend_is_a_forest_and_boosting_and_loses_to_neither():
    X, y = make_classification(4000, 12, n_informative=6, n_classes=3, flip_y=0.05, random_state=0)
    blend = tw.BlendClassifier(random_state=0).fit(X[:600], y[:600])
    members = blend.predict_members(X[600:])
    assert list(members) == ["forest", "boosting"]
    assert log_loss(y[600:], blend.predict_proba(X[600:])) < min(log_loss(y[600:], p) for p in members.values())


def test_probabilities_are_calibrated_where_the_members_are_not():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(24_000, 12))
    truth = 1 / (1 + np.exp(2 - 2 * X[:, :4].sum(axis=1)))
    y = rng.random(len(X)) < truth
    blend = tw.BlendClassifier([tw.ForestClassifier(60, max_features=1)], random_state=0).fit(X[:4000], y[:4000])

    def miscalibration(chances):
        bins = np.array_split(np.argsort(chances), 10)
        return max(abs(chances[rows].mean() - truth[4000:][rows].mean()) for rows in bins)

    assert miscalibration(blend.predict_proba(X[4000:])[:, 1]) < 0.07
    assert miscalibration(blend.members_[0].predict_proba(X[4000:])[:, 1]) > 0.15


def test_weights_come_from_held_out_rows_and_not_from_memory():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5))
    y = X.sum(axis=1) + rng.normal(size=1500)
    blend = tw.BlendRegressor([tw.TreeRegressor(), Ridge(), tw.ForestRegressor(20, min_samples_leaf=1)]).fit(X, y)
    assert blend.weights_[1] > 0.85
    assert blend.weights_.sum() == pytest.approx(1)


def test_given_weights_make_a_plain_mean_of_any_models(sales):
    X, y = sales
    other = make_pipeline(tw.TableEncoder(), tw.TreeRegressor(max_depth=4))
    members = [tw.ForestRegressor(10, log_target=True), quick()[1], other]
    blend = tw.BlendRegressor(members, weights=[1, 1, 2]).fit(X, y)
    expected = np.average([member.predict(X) for member in blend.members_], axis=0, weights=[1, 1, 2])
    np.testing.assert_allclose(blend.predict(X), expected)
    assert not hasattr(members[0], "ensemble_")

    X, y = make_classification(200, n_informative=4, n_classes=3, random_state=0)
    labels = np.array(["b", "c", "a"])[y]
    blend = tw.BlendClassifier([*quick("Classifier"), LogisticRegression()], weights=[1, 1, 1]).fit(X, labels)
    np.testing.assert_allclose(blend.predict_proba(X), np.mean([m.predict_proba(X) for m in blend.members_], axis=0))


@pytest.mark.parametrize(
    "choice", [{"kinds": {"leak": "ignore"}}, {"preparation": tw.Preparation(kinds={"leak": "ignore"})}]
)
def test_every_member_of_ours_ignores_what_the_blend_ignores(choice):
    X, y = make_friedman1(100, random_state=0)
    members = [tw.TreeRegressor(), tw.ForestRegressor(5, preparation=tw.Preparation(log=["a"])), quick()[0]]
    blend = tw.BlendRegressor(members, **choice).fit({"a": X[:, 0], "leak": y}, y)
    assert [member.schema_.columns for member in blend.members_] == [("a",)] * 3


@pytest.mark.parametrize("form", ["pandas", "dict", "array", "file"])
def test_another_librarys_member_never_sees_what_the_blend_ignores(form, tmp_path):
    X, y = make_friedman1(100, random_state=0)
    table = pd.DataFrame({"x0": X[:, 3], "x1": y, "x2": X[:, 4]})
    table.to_csv(tmp_path / "t.csv", index=False)
    given = {"pandas": table, "dict": table.to_dict("list"), "array": table.to_numpy(), "file": tmp_path / "t.csv"}
    blend = tw.BlendRegressor([Ridge()], kinds={"x1": "ignore"}).fit(given[form], y)
    np.testing.assert_allclose(blend.predict(given[form]), Ridge().fit(X[:, 3:5], y).predict(X[:, 3:5]))


def test_a_class_without_a_vote_still_has_a_chance_in_the_forests_own_answer():
    X, y = make_classification(3000, 6, class_sep=3, flip_y=0.04, random_state=0)
    blend = tw.BlendClassifier([tw.ForestClassifier(20, min_samples_leaf=1)], random_state=0).fit(X[:500], y[:500])
    own, votes = blend.predict_members(X[500:])["forest"], blend.members_[0].predict_proba(X[500:])
    np.testing.assert_allclose(own, votes, atol=0.01)
    assert log_loss(y[500:], own) < 0.5 * log_loss(y[500:], votes)


def test_a_member_fitted_apart_reads_each_block_as_the_whole_table_has_it():
    rates = np.arange(200) % 50
    blend = tw.BlendRegressor([tw.TreeRegressor()]).fit({"rate": [f"{rate}%" for rate in rates]}, rates)
    blocks = [pl.DataFrame({"rate": cells}) for cells in (["0.5", "7"], ["5%", "30%"])]
    by_block = np.concatenate([blend.predict(rows) for _, rows in rows_for(blend, blocks)])
    np.testing.assert_array_equal(by_block, blend.predict(pl.concat(blocks)))


def test_a_member_that_holds_out_its_own_rows_keeps_groups_whole():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 6)
    X, y = rng.normal(size=(60, 4))[groups], rng.normal(size=60)[groups] + 9
    member = tw.BoostingRegressor(40, learning_rate=0.3, log_target=True)
    blend = tw.BlendRegressor([member], random_state=0).fit(X, y, groups=groups)
    assert blend.members_[0].losses_[-1, 1] > 0.9 * np.log1p(y).std()


def test_weights_reach_the_last_step_of_a_pipeline_and_a_member_that_takes_none_is_named():
    X, y = np.tile([[0.0], [1.0]], (100, 1)), np.tile([0.0, 0.0, 10.0, 10.0], 50)
    blend = tw.BlendRegressor([make_pipeline(StandardScaler(), Ridge())]).fit(X, y, sample_weight=1 + 0.3 * y)
    assert blend.predict(X[:1])[0] == pytest.approx(8)
    with pytest.raises(tw.TablewoodError, match="every member must take sample_weight"):
        tw.BlendRegressor([KNeighborsRegressor()]).fit(X, y, sample_weight=1 + y)


def test_another_librarys_member_gets_its_columns_in_the_order_of_the_fit():
    class FirstColumn(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.asarray(X)[:, 0]

    table = pd.DataFrame(make_friedman1(40, 5, random_state=0)[0], columns=list("abcde"))
    blend = tw.BlendRegressor([FirstColumn()], weights=pd.Series([2])).fit(table, table["a"])
    np.testing.assert_array_equal(blend.predict(table.assign(extra=1).iloc[:, ::-1]), table["a"])
    assert blend.predict(table[:0]).shape == (0,)


@pytest.mark.parametrize("kind", ["boosting", "numbers", "two classes", "many classes", "own ways"])
def test_a_saved_or_pickled_model_predicts_the_same(sales, kind, tmp_path):
    X, y = sales
    model, y = {
        "boosting": (quick("Classifier")[1], y > np.median(y)),
        "numbers": (tw.BlendRegressor(quick(), time=truths.TIME, log_target=True), y),
        "two classes": (tw.BlendClassifier(quick("Classifier"), class_weight="balanced"), y > np.quantile(y, 0.8)),
        "many classes": (tw.BlendClassifier(quick("Classifier")), np.digitize(y, np.quantile(y, [0.3, 0.6]))),
        "own ways": (tw.BlendRegressor(["forest", tw.TreeRegressor(max_depth=3)], weights=pd.Series([3, 1])), y),
    }[kind]
    model.fit(X, y).save(tmp_path / "m.tw")
    method = "predict_proba" if hasattr(model, "classes_") else "predict"
    for copy in (tw.load(tmp_path / "m.tw"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(getattr(copy, method)(X), getattr(model, method)(X))
        assert repr(copy).replace(" ", "")[:20] == repr(model).replace(" ", "")[:20]


def test_a_blend_with_another_librarys_member_refuses_to_be_saved(tmp_path):
    blend = tw.BlendRegressor([Ridge(), quick()[0]]).fit(*make_friedman1(80, random_state=0))
    with pytest.raises(tw.TablewoodError, match=r"Ridge.*pickle"):
        blend.save(tmp_path / "m.tw")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", [tw.BoostingClassifier, tw.BlendClassifier])
@pytest.mark.parametrize("sizes", [[60, 1], [40, 40, 2, 1], [15, 15], [2, 1]], ids=str)
def test_rare_classes_and_tiny_tables_give_a_model(kind, sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + 6 * y[:, None]
    chances = kind(random_state=0).fit(X, y).predict_proba(X)
    assert chances.shape == (len(y), len(sizes))
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert (chances.argmax(axis=1) == y).mean() > 0.6


def test_a_hundred_classes():
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 100
    X = 4 * rng.normal(size=(100, 4))[y] + rng.normal(size=(1200, 4)) / 4
    members = ["forest", tw.BoostingClassifier(5)]
    assert tw.BlendClassifier(members, random_state=0).fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.85


def test_thirty_rows_of_numbers():
    X = np.arange(30.0).reshape(-1, 1)
    assert root_mean_squared_error(2 * X[:, 0], tw.BlendRegressor(random_state=0).fit(X, 2 * X[:, 0]).predict(X)) < 4


def test_a_member_that_diverges_is_left_out_with_a_notice_unless_it_was_given_a_weight():
    class Diverging(tw.BoostingRegressor):
        def _learn(self, job):
            raise DivergenceError("It diverged.")

    X, y = make_friedman1(80, random_state=0)
    with pytest.warns(tw.TablewoodWarning, match="Diverging is left out"):
        assert tw.BlendRegressor([Diverging(), "forest"]).fit(X, y).weights_.tolist() == [1]
    for blend in (tw.BlendRegressor([Diverging(), "forest"], weights=[1, 1]), tw.BlendRegressor([Diverging()])):
        with pytest.raises(tw.TablewoodError, match="diverged"):
            blend.fit(X, y)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"members": []}, "members"),
        ({"members": ["trees"]}, "'forest', 'boosting', 'neural'"),
        ({"members": [LogisticRegression()]}, "not a regressor"),
        ({"members": [Ridge()]}, "TableEncoder"),
        ({"weights": [1]}, "one for each member"),
        ({"weights": [1, -1]}, "one for each member"),
        ({"weights": [1, [2]]}, "one for each member"),
        ({"weights": [1, np.nan]}, "one for each member"),
        ({"time": "state"}, "dates or numbers"),
        ({"time": "sale_dat"}, "sale_date"),
    ],
)
def test_a_bad_setting_is_named(sales, setting, words):
    with pytest.raises(tw.TablewoodError, match=words):
        tw.BlendRegressor(**setting).fit(*sales)


@pytest.mark.parametrize("seed", range(20))
def test_folds_hold_no_row_out_twice_and_split_no_group_and_leave_every_class(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([40, 500, 9000]))
    classes = np.unique(rng.geometric(0.5, n), return_inverse=True)[1]
    groups = np.unique(rng.integers(n // 2, size=n), return_inverse=True)[1] if seed % 2 else np.arange(n)
    training = Training(slice(None), np.empty((n, 0)), classes * 1.0, classes.max() + 1, None, groups)
    splits = random_folds(training, seed)
    held = np.concatenate([split.valid for split in splits])
    assert len(set(held)) == len(held) > n / 6
    for train, valid in splits:
        assert len(train) + len(valid) == n
        assert not set(groups[train]) & set(groups[valid])
        assert set(classes[train]) == set(classes)
