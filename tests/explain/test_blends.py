"""Boosting, nets and blends, against brute force through their own predictions."""

from copy import copy
from dataclasses import replace
from functools import cache
from itertools import combinations, product
from math import comb

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import tablewood as tw
from tablewood.explain.contributions import contributions_to_predicted
from tablewood.models.extrapolation.trend import Trend
from tablewood.models.links import finish
from tablewood.table.typed import type_table

RANDOM = np.random.default_rng(0)
ALL = pl.DataFrame(
    {
        "a": RANDOM.normal(size=700),
        "b": RANDOM.normal(size=700),
        "year": RANDOM.uniform(2000, 2010, 700),
        "noise": RANDOM.normal(size=700),
        "town": RANDOM.choice(["north", "south", "west"], 700),
    }
)
SIGNAL = (ALL["a"] * (1 + ALL["b"].sign()) + ALL["a"] + (ALL["town"] == "west")).to_numpy() + RANDOM.normal(0, 0.4, 700)
TARGETS = {"amounts": SIGNAL + 12, "two": SIGNAL > 0, "three": np.digitize(SIGNAL, [-1, 1])}
TRAIN, X = ALL[:600], ALL[600:]
MODELS = ["boosting", "boosting two", "boosting three", "blend", "blend two", "blend three", "logs", "added", "growth"]
MODELS += ["mean two", "mean three"]
SAMPLED = ["net", "net three", "with net", "with net two", "with linear"]


class Plain:
    """Hides everything but the predictions."""

    def __init__(self, model):
        self.predict = model.predict
        if hasattr(model, "classes_"):
            self.predict_proba, self.classes_ = model.predict_proba, model.classes_


def target(name):
    return TARGETS.get(name.split()[-1], TARGETS["amounts"])


@cache
def fitted(name):
    if name in ("added", "growth"):
        model = copy(fitted("blend"))
        model.trend_ = Trend(
            [one.name for one in model.schema_.features].index("year"),
            0.1,
            name == "growth",
            2000.0,
            2010.0,
        )
        return model
    y = target(name)
    kind = "Regressor" if y.dtype.kind == "f" else "Classifier"
    forest, boosting, blend = (getattr(tw, family + kind) for family in ("Forest", "Boosting", "Blend"))
    members, options = [forest(12), boosting(15, learning_rate=0.2)], {"n_jobs": 1, "random_state": 0}
    if "net" in name:
        pytest.importorskip("torch")
        members[0] = getattr(tw, "Neural" + kind)(epochs=4)
    if name == "with linear":
        members[0] = make_pipeline(tw.TableEncoder(), LinearRegression())
    if name.startswith(("boosting", "net")):
        return members[name.startswith("boosting")].set_params(**options).fit(TRAIN, y[:600])
    options |= {"log_target": True} if name == "logs" else {}
    model = blend(members, weights=[1, 2] if name.startswith("mean") else None, **options).fit(TRAIN, y[:600])
    model.mixer_ = replace(model.mixer_, weights=(1 / 3, 2 / 3))  # so that no member is left out
    return model


def predictions(model, rows):
    return getattr(model, "predict_proba", model.predict)(rows)


@pytest.mark.parametrize("name", MODELS + SAMPLED)
def test_importance_and_dependence_are_those_of_brute_force(name):
    model, y = fitted(name), target(name)[600:]
    metric = model.metric_
    ours, brute = (tw.importance(one, X, y, metric=metric, repeats=2) for one in (model, Plain(model)))
    assert ours.columns == brute.columns
    np.testing.assert_allclose(ours.values, brute.values, rtol=1e-4, atol=1e-6)
    assert not ours.approximate
    assert tw.evaluate(model, X, y).score == pytest.approx(ours.score)
    for column in ("year", "town", ("a", "year"), ("year", "town")):
        ours, brute = (tw.dependence(one, X, column, points=4) for one in (model, Plain(model)))
        np.testing.assert_allclose(ours.average, brute.average, rtol=1e-5, atol=1e-6)
        if isinstance(column, str):
            np.testing.assert_allclose(ours.lines, brute.lines, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["boosting two", "blend two", "blend three", "mean three", "added", "growth"])
def test_interactions_are_those_of_the_raw_outputs(name):
    model = fitted(name)
    ours = tw.interactions(model, X, ["a", "b", "year"], points=5)
    squares = dict.fromkeys(ours.pairs, 0.0)
    for output in range(model._n_outputs):
        plain = Plain(model)
        plain.__dict__ = {"predict": lambda rows, output=output: model._matrix_and_raw(rows)[1][:, output]}
        brute = tw.interactions(plain, X, ["a", "b", "year"], points=5)
        for pair, strength in zip(brute.pairs, brute.strength, strict=True):
            squares[pair] += strength**2
    np.testing.assert_allclose(ours.strength**2, list(squares.values()), atol=1e-9)
    assert ours.pairs[0] == ("a", "b")


@pytest.mark.parametrize("name", MODELS + SAMPLED)
def test_contributions_add_up_and_say_whether_they_are_exact(name):
    model = fitted(name)
    for method in ["shap"] if name in SAMPLED else ["shap", "path"]:
        why = tw.contributions(model, X[:25], method, orders=8)
        total = (why.baseline + why.values.sum(axis=1)).reshape(25, -1)
        total = total[:, 1:] if total.shape[1] == 2 else total
        np.testing.assert_allclose(finish(total, why.scale), predictions(model, X[:25]), rtol=1e-5, atol=1e-7)
        np.testing.assert_allclose(why.prediction, predictions(model, X[:25]), rtol=1e-5, atol=1e-7)
        assert why.approximate == (name not in ("blend", "logs", "added") and not name.startswith("boosting"))
        assert (
            ("pproximate" in str(why))
            == ("approximate" in why.plot(Figure().subplots(), row=0).get_xlabel())
            == why.approximate
        )
        predicted = why.values if why.classes is None else why.values[np.arange(25), :, why.prediction.argmax(axis=1)]
        np.testing.assert_allclose(
            contributions_to_predicted(model, X[:25], method, orders=8).values, predicted, atol=1e-9
        )
    found = tw.importance(model, X[:25], method="shap")
    assert found.approximate == why.approximate == ("approximate" in str(found))
    assert found.columns[0] == "a" or name == "growth"


def test_a_blend_of_amounts_has_its_members_mean_contributions_and_the_trend_is_the_times():
    blend = fitted("blend")
    expected = sum(w * tw.contributions(one, X).values for w, one in zip(blend.weights_, blend.members_, strict=True))
    np.testing.assert_allclose(tw.contributions(blend, X).values, expected, atol=1e-6)
    expected[:, 2] += 0.1 * (X["year"].to_numpy() - 2005)
    np.testing.assert_allclose(tw.contributions(fitted("added"), X).values, expected, atol=1e-6)


def exact_shapley(worth, n_players):
    values = 0
    for size in range(n_players + 1):
        for team in combinations(range(n_players), size):
            inside = np.isin(range(n_players), team)
            weights = np.where(
                inside, 1 / comb(n_players - 1, max(size - 1, 0)), -1 / max(comb(n_players - 1, size), 1)
            )
            values = values + np.multiply.outer(weights / n_players, worth(inside))
    return values


@pytest.mark.parametrize("name", ["net", "net three", "with linear"])
def test_sampled_values_are_near_the_exact_ones(name):
    model = copy(fitted(name))
    if name == "with linear":
        model.mixer_ = replace(model.mixer_, weights=(1.0, 0.0))
    background = TRAIN[:200]

    def worth(known):
        rows = background.with_columns(pl.lit(X[column][0]).alias(column) for column in np.array(X.columns)[known])
        return model._matrix_and_raw(rows)[1].mean(axis=0)

    exact = exact_shapley(worth, 5)
    why = tw.contributions(model, X[:1], background=background)
    np.testing.assert_allclose(why.values.reshape(exact.shape), exact, atol=0.04 * np.abs(exact).max())
    among_others = tw.contributions(model, X[:3], background=background)
    np.testing.assert_allclose(among_others.values[:1], why.values, atol=1e-5)


def expected_outputs(trees, matrix, known):
    """For each row of `known`, the trees' mean where the other features follow the training rows."""

    def below(node):
        if node < 0:
            return trees.leaf_weights[~node], trees.values_of(np.array([~node]))
        threshold, children, feature, _ = trees.splits[node].item()
        (left_weight, left), (right_weight, right) = map(below, children)
        weight = left_weight + right_weight
        share = np.where(known[:, feature, None, None], matrix[:, [feature]] <= threshold, left_weight / weight)
        return weight, share * left + (1 - share) * right

    return sum(below(root)[1] for root in trees.roots) / trees.n_trees


@pytest.mark.parametrize("name", ["blend two", "blend three", "mean two", "mean three", "growth"])
def test_rescaled_values_are_near_the_shapley_values_of_the_blend(name):
    model, rows, teams = fitted(name), X[:20], list(product([False, True], repeat=5))
    known = np.array(teams)[:, [X.columns.index(one.column) for one in model.schema_.features]]
    raws = [expected_outputs(member.ensemble_, model._matrix(rows), known) for member in model.members_]

    def worth(team):
        mixed = model.mixer_.mix([raw[teams.index(tuple(team))] for raw in raws], model._member_scales)
        years = np.where(team[2], rows["year"].to_numpy(), 2005)
        return model.trend_.put_back(mixed, years) if name == "growth" else mixed

    exact = exact_shapley(worth, 5).swapaxes(0, 1)
    ours = np.atleast_3d(tw.contributions(model, rows).values)[..., -exact.shape[2] :]
    assert np.linalg.norm(ours - exact) < (0.02 if name == "growth" else 0.15) * np.linalg.norm(exact)
    assert np.mean(np.abs(ours).argmax(axis=1) == np.abs(exact).argmax(axis=1)) >= 0.9


def test_a_logged_sum_below_zero_is_shown_as_the_zero_that_is_predicted():
    counts = np.where(TRAIN["a"] * TRAIN["b"] > 0.5, 50, 0)
    model = tw.BoostingRegressor(30, learning_rate=0.5, log_target=True, random_state=0).fit(TRAIN, counts)
    why = tw.contributions(model, X)
    lowest = why.row(int(why.values.sum(axis=1).argmin()))
    assert lowest.baseline + lowest.values.sum() < 0 == lowest.prediction[0]
    assert "prediction 0.000." in str(lowest)
    assert lowest.plot(Figure().subplots()).get_title("left") == "Why the model gives 0.000"


@pytest.mark.parametrize("name", ["with net", "with linear"])
def test_one_row_needs_a_background_where_a_member_has_no_trees(name):
    for rows, background in ((X[:1], None), (X[[0] * 30], None), (X[:1], X[:1])):
        with pytest.raises(tw.TablewoodError, match="background="):
            tw.contributions(fitted(name), rows, background=background)
    with pytest.raises(tw.TablewoodError, match='method="shap"'):
        tw.contributions(fitted(name), X, "path")
    with pytest.raises(tw.TablewoodError, match='"permutation" or "shap"'):
        tw.importance(fitted(name), method="impurity")


@pytest.mark.parametrize("name", ["boosting", "boosting three", "blend", "blend three"])
def test_impurity_is_the_models_own(name):
    found = tw.importance(fitted(name), method="impurity")
    expected = dict(zip(X.columns, fitted(name).feature_importances_, strict=True))
    np.testing.assert_allclose(found.values, [expected[column] for column in found.columns])


@pytest.mark.parametrize("name", ["boosting", "logs", "blend three", "net", "with linear"])
def test_a_training_score_is_not_passed_off_as_validation(name, tmp_path):
    model, y = fitted(name), target(name)[:600]
    if name != "with linear":
        model.save(tmp_path / "model.tw")
        model = tw.load(tmp_path / "model.tw")
    assert tw.evaluate(model, TRAIN.to_pandas(), y).scored_on == "training"
    assert tw.evaluate(model, ALL[100:], y).scored_on == "validation"
    found = tw.importance(model, TRAIN, y, repeats=1)
    assert found.on_training_rows
    assert found.noise_floor is None
    assert "training rows" in found.title()


def test_the_training_table_is_known_with_gaps_in_the_target_and_rows_of_no_weight():
    y, weights = np.where(np.arange(600) % 7, SIGNAL[:600], np.nan), np.arange(600) % 3
    for sample_weight in (None, weights):
        with pytest.warns(tw.TablewoodWarning, match="left out"):
            model = tw.BoostingRegressor(3).fit(TRAIN, y, sample_weight)
        assert tw.evaluate(model, TRAIN, y).scored_on == "training"


@pytest.mark.parametrize("name", ["blend", "growth", "blend three"])
def test_a_blends_spread_is_that_of_its_forest(name):
    model, found = fitted(name), tw.confidence(fitted(name), X)
    expected = model.members_[0].predict_spread(X)
    if name == "growth":
        expected *= np.exp(0.1 * (X["year"].to_numpy() - 2010))
    np.testing.assert_allclose(
        found.spread, expected[np.arange(100), model.predict(X)] if "three" in name else expected
    )
    np.testing.assert_allclose(found.prediction, model.predict(X))


def test_questions_without_meaning_name_the_remedy():
    with pytest.raises(tw.TablewoodError, match="predict_interval"):
        tw.confidence(fitted("boosting"), X)
    with pytest.raises(tw.TablewoodError, match="losses_"):
        tw.error_by_trees(fitted("blend"), X, target("blend")[600:])
    with pytest.raises(tw.TablewoodError, match="members_"):
        tw.rules(fitted("blend"), tree=0)
    assert "log-odds" in str(tw.rules(fitted("blend three").members_[1], tree=1))


@pytest.mark.parametrize("name", ["blend three", "with net", "with linear"])
def test_a_typed_table_gives_what_its_frame_gives(name):
    model, table = fitted(name), X[:30].with_columns(y=target(name)[600:630])
    for ask in (
        lambda rows: tw.evaluate(model, rows, "y"),
        lambda rows: tw.importance(model, rows, "y", levels="town"),
        lambda rows: tw.importance(model, rows, method="shap", sample=3),
        lambda rows: tw.dependence(model, rows, "town"),
        lambda rows: tw.interactions(model, rows, 2, points=3),
        lambda rows: tw.contributions(model, rows, orders=2),
    ):
        assert ask(type_table(table)).to_frame().equals(ask(table).to_frame())


def test_the_time_column_can_be_dropped_too():
    model = tw.BoostingRegressor(10, time="year", n_jobs=1).fit(TRAIN, SIGNAL[:600])
    assert tw.importance(model, X, SIGNAL[600:], "drop", train=(TRAIN, SIGNAL[:600])).columns[0] == "a"


@pytest.mark.parametrize("name", ["two", "three"])
def test_boosted_contributions_are_the_mean_of_lightgbms_own(name, monkeypatch):
    import lightgbm

    texts, to_text = [], lightgbm.Booster.model_to_string

    def keep_text(*arguments, **options):
        texts.append(to_text(*arguments, **options))
        return texts[-1]

    numbers = ALL.drop("town").to_numpy()
    with monkeypatch.context() as patch:
        patch.setattr(lightgbm.Booster, "model_to_string", keep_text)
        model = tw.BoostingClassifier(10, n_jobs=1, random_state=0).fit(numbers[:600], TARGETS[name][:600])
    theirs = [lightgbm.Booster(model_str=text).predict(numbers[600:], pred_contrib=True) for text in texts]
    expected = np.mean(theirs, axis=0).reshape(100, -1, 5)[..., :-1].swapaxes(1, 2)
    np.testing.assert_allclose(
        tw.contributions(model, numbers[600:]).values[..., -expected.shape[2] :], expected, atol=1e-5
    )


def test_a_study_stands_for_its_model():
    table = ALL.with_columns(y=TARGETS["amounts"])
    study = tw.fit(table, "y", time="year", n_jobs=1)
    assert tw.evaluate(study, table).scored_on == "training"
    assert tw.importance(study, table, repeats=1).columns[0] == "a"
    why = tw.contributions(study, table[:1])
    np.testing.assert_allclose(why.baseline + why.values.sum(), study.model.predict(table[:1]))
    np.testing.assert_allclose(tw.dependence(study, table[:1], "a").average, study.model.predict(table[:1]))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_blend_whose_forest_is_certain_has_finite_contributions():
    X, y = np.arange(12.0)[:, None] % 5, np.arange(12) > 1
    blend = tw.BlendClassifier(random_state=0).fit(X, y, sample_weight=np.where(y, 1e6, 1e-2))
    assert np.isfinite(tw.contributions(blend, X).values).all()
