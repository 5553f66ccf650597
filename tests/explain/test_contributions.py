import pickle

import lightgbm as lgb
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy.special import expit, softmax
from sklearn.tree import DecisionTreeRegressor

import tablewood as tw
from tablewood.explain import subject

ROWS = 400
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "made": RANDOM.integers(1990, 2010, ROWS),
        "sold": pd.Timestamp("2010-01-01") + pd.to_timedelta(RANDOM.integers(0, 3000, ROWS), "D"),
        "cost $x_1$": np.where(RANDOM.random(ROWS) < 0.2, np.nan, RANDOM.random(ROWS)),
        "size": RANDOM.choice(["small", "large", "$huge$"], ROWS),
        "same": 1,
    }
)
SIGNAL = (TABLE.made - TABLE.sold.dt.year) / 10 + (TABLE["size"] == "large") + TABLE["cost $x_1$"].fillna(1)
PRICE = np.exp(SIGNAL + 2).rename("price")
GRADE = pd.Series(np.array(list("abc"))[np.digitize(SIGNAL, [-1, 0])], name="grade")
CODED = TABLE.drop(columns="sold").astype({"size": "category"})


@pytest.fixture(scope="module")
def prices():
    model = tw.ForestRegressor(5, log_target=True, random_state=0).fit(TABLE, PRICE)
    return model, tw.contributions(model, TABLE)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("method", ["shap", "path"])
@pytest.mark.parametrize("y", [PRICE, GRADE == "a", GRADE], ids=["amounts", "two", "three"])
def test_values_add_up_to_the_prediction(y, method):
    model = (tw.ForestRegressor if y is PRICE else tw.ForestClassifier)(5, random_state=0).fit(TABLE, y)
    found, predicted = tw.contributions(model, TABLE, method), getattr(model, "predict_proba", model.predict)(TABLE)
    assert found.columns == tuple(TABLE.columns)
    assert found.scale == ("target" if y is PRICE else "probability")
    assert found.values.shape == (ROWS, 5, *predicted.shape[1:])
    assert not found.values[:, 4].any()
    np.testing.assert_allclose(found.baseline + found.values.sum(axis=1), predicted, atol=1e-12)
    np.testing.assert_array_equal(found.prediction, predicted)
    last = found.to_frame().filter(row=7, column="size").row(-1, named=True)
    assert last["contribution"] == np.ravel(found.values[7, 3])[-1]


def test_factors_end_at_the_price(prices):
    model, found = prices
    assert found.scale == "log1p"
    np.testing.assert_allclose(np.exp(found.baseline) * found.factors.prod(axis=1) - 1, model.predict(TABLE))
    assert f"prediction {model.predict(TABLE)[3]:#.4g}" in repr(found.row(3))
    assert "1 + price" in repr(found)


def test_a_formula_is_shared_by_its_columns():
    preparation = tw.Preparation(derived={"age": ("sold.year", "-", "made")})
    age = TABLE.sold.dt.year - TABLE.made
    model = tw.ForestRegressor(1, max_depth=1, max_features=None, exact=True, preparation=preparation).fit(TABLE, age)
    found = tw.contributions(model, TABLE)
    half = (model.predict(TABLE) - found.baseline) / 2
    np.testing.assert_allclose(found.values, np.outer(half, [1, 1, 0, 0, 0]))
    assert "made and sold share" in repr(found)


@pytest.mark.parametrize("y", [PRICE, (GRADE == "a") * 1, GRADE.factorize()[0]], ids=["amounts", "two", "three"])
@pytest.mark.parametrize("library", [lgb, xgb])
def test_boosted_values_are_the_librarys_own(library, y, monkeypatch):
    monkeypatch.setattr(subject, "_CELLS_AT_ONCE", 1000)
    if library is lgb:
        model = (lgb.LGBMRegressor if y is PRICE else lgb.LGBMClassifier)(n_estimators=8, verbose=-1, n_jobs=1)
        theirs = model.set_params(min_data_per_group=2).fit(CODED, y).predict(CODED, pred_contrib=True)
    else:
        model = (xgb.XGBRegressor if y is PRICE else xgb.XGBClassifier)(
            n_estimators=8, enable_categorical=True, n_jobs=1
        )
        theirs = (
            model.fit(CODED, y).get_booster().predict(xgb.DMatrix(CODED, enable_categorical=True), pred_contribs=True)
        )
    found, theirs = tw.contributions(model, CODED), theirs.reshape(ROWS, -1, 5).transpose(0, 2, 1)
    outputs = theirs.shape[2]
    np.testing.assert_allclose(found.values.reshape(ROWS, 4, -1)[:, :, -outputs:], theirs[:, :4], atol=1e-5)
    np.testing.assert_allclose(np.ravel(found.baseline)[-outputs:], theirs[0, 4], atol=1e-5)
    assert found.data["size"].to_list() == TABLE["size"].tolist()
    if y is not PRICE:
        odds = found.baseline + found.values.sum(axis=1)
        assert found.scale == "log-odds"
        np.testing.assert_allclose(
            expit(odds) if outputs == 1 else softmax(odds, 1), model.predict_proba(CODED), atol=1e-6
        )


def test_a_study_and_a_file(tmp_path):
    TABLE.assign(price=PRICE).to_csv(path := tmp_path / "sales.csv", index=False)
    study = tw.fit(path, target="price")
    np.testing.assert_array_equal(tw.contributions(study, path).prediction, study.model.predict(path))


def test_the_result_keeps_its_own_rows():
    X = RANDOM.random((30, 2))
    found, first = tw.contributions(DecisionTreeRegressor().fit(X, X[:, 0]), X), tuple(X[0])
    X[:] = 0
    assert pickle.loads(pickle.dumps(found)).data.row(0) == first


def test_a_tree_without_splits_is_all_baseline():
    found = tw.contributions(DecisionTreeRegressor().fit([[0], [1]], [3, 3]), [[0], [1]])
    assert (found.baseline, found.values.tolist()) == (3, [[0], [0]])
    assert "Baseline 3" in repr(found)
    for ax in (found.plot(), found.plot(row=0)):
        ax.figure.canvas.draw()


def test_plots_use_the_tables_own_words(prices):
    model, found = prices
    row = int(TABLE["cost $x_1$"].isna().argmax())
    ax = found.plot(row=row)
    ax.figure.canvas.draw()
    labels = [tick.get_text() for tick in ax.get_yticklabels()]
    assert r"cost \$x_1\$ = missing" in labels
    assert f"sold = {TABLE.sold[row]:%Y-%m-%d}" in labels
    assert ax.patches[-1].get_x() + ax.patches[-1].get_width() == pytest.approx(model.predict(TABLE)[row])
    swarm = found.plot(top=3)
    swarm.figure.canvas.draw()
    assert [len(dots.get_offsets()) for dots in swarm.collections] == [ROWS] * 3
    grades = tw.contributions(tw.ForestClassifier(3).fit(TABLE, GRADE), TABLE)
    assert "grade = b" in grades.plot(label="b").get_xlabel()


def test_mistakes_are_named(prices):
    model, found = prices
    grades = tw.contributions(tw.ForestClassifier(3).fit(TABLE, GRADE), TABLE)
    for mistake, message in [
        (lambda: tw.contributions(model, TABLE, "lime"), '"shap" or by "path"'),
        (lambda: tw.contributions(model, TABLE[:0]), "no rows"),
        (lambda: tw.contributions(model, TABLE.drop(columns="made")), "made"),
        (lambda: found.row(ROWS), "from 0 to 399"),
        (lambda: found.plot(top=0), "1 or more"),
        (lambda: found.plot(label="a"), "amounts"),
        (lambda: grades.plot(label="z"), "classes are"),
        (lambda: grades.factors, "log target"),
    ]:
        with pytest.raises(tw.TablewoodError, match=message):
            mistake()
