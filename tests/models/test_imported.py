"""An imported model predicts what its own library predicts."""

import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
from sklearn import ensemble, tree
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tablewood as tw
from tablewood.engine.soundness import check_ensemble
from tablewood.explain.subject import as_subject

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

ROWS = 600
RANDOM = np.random.default_rng(0)
FULL = np.column_stack([RANDOM.normal(size=(ROWS, 3)), RANDOM.integers(-2, 3, ROWS)])
TABLE = pd.DataFrame(FULL, columns=["a b", "c", "d", "e"]).assign(
    town=pd.Categorical(RANDOM.choice([f"t{index}" for index in range(40)], ROWS)),
    size=pd.Categorical(RANDOM.choice(["s", "m", "l"], ROWS), ["s", "m", "l"], ordered=True),
    zone=pd.Categorical(RANDOM.choice([30, 10, 20], ROWS)),
)
SIGNAL = FULL[:, 0] + FULL[:, 1] * FULL[:, 2] + (FULL[:, 3] == 0) + TABLE.town.cat.codes.to_numpy() % 3
SIGNAL += TABLE["size"].cat.codes.to_numpy() + (TABLE.zone == 20).to_numpy()
GAPPY = np.where((RANDOM.random(FULL.shape) < 0.15) & [True, False, False, True], np.nan, FULL)
TABLE.loc[RANDOM.random(ROWS) < 0.1, ["c", "town"]] = np.nan
AMOUNT, TWO, MANY = np.exp(SIGNAL / 3), (np.median(SIGNAL) < SIGNAL) * 1, np.digitize(SIGNAL, [1, 2.5, 4])


def light(kind, **options):
    return kind(**{"n_estimators": 8, "verbose": -1, "min_child_samples": 3, "n_jobs": 1} | options)


def extreme(kind, **options):
    return kind(**{"n_estimators": 8, "n_jobs": 1, "enable_categorical": True} | options)


def same(model, X, expected=None):
    subject = as_subject(model, X)
    check_ensemble(subject.trees)
    if expected is None:
        expected = getattr(model, "predict_proba", model.predict)(X)
    np.testing.assert_allclose(subject.predict(X), expected, rtol=1e-5, atol=2e-6)


def edges(model, gaps=True):
    """Rows on and just beside the thresholds, in both precisions, with zeros and gaps in every column."""
    splits, columns = as_subject(model).trees.splits, []
    for feature in range(FULL.shape[1]):
        cuts = splits["threshold"][(splits["feature"] == feature) & (np.abs(splits["threshold"]) < 1e30)]
        near = [np.nextafter(cuts.astype(kind), kind(side)) for kind in (np.float32, np.float64) for side in (-99, 99)]
        others = np.tile([0.0, 1e-36, 1.0, -1.0, np.nan if gaps else 0.0], len(cuts) // 4 + 1)
        columns.append(np.random.default_rng(feature).choice(np.concatenate([cuts, *near, others]), 3000))
    return np.column_stack(columns)


ON_NUMBERS = [
    (tree.DecisionTreeRegressor(), AMOUNT),
    (tree.DecisionTreeRegressor(), np.ones(ROWS)),
    (tree.ExtraTreeClassifier(max_leaf_nodes=30), MANY),
    (ensemble.RandomForestClassifier(5, class_weight="balanced"), np.array(["no", "yes"])[TWO]),
    (ensemble.RandomForestClassifier(5, min_samples_leaf=4), MANY),
    (ensemble.ExtraTreesRegressor(5), AMOUNT),
    (ensemble.HistGradientBoostingRegressor(max_iter=5, loss="poisson"), AMOUNT),
    (ensemble.HistGradientBoostingClassifier(max_iter=5), MANY),
    (TransformedTargetRegressor(tree.DecisionTreeRegressor(), func=np.log1p, inverse_func=np.expm1), AMOUNT),
    (make_pipeline(tree.DecisionTreeClassifier()), TWO),
    (light(lgb.LGBMRegressor), AMOUNT),
    (light(lgb.LGBMRegressor), np.ones(ROWS)),
    (light(lgb.LGBMRegressor, zero_as_missing=True), AMOUNT),
    (light(lgb.LGBMRegressor, use_missing=False), AMOUNT),
    (light(lgb.LGBMRegressor, objective="tweedie", boosting_type="dart"), AMOUNT),
    (light(lgb.LGBMRegressor, objective=lambda y, raw: (raw - y, np.ones(len(y)))), AMOUNT),
    (light(lgb.LGBMClassifier, sigmoid=0.6), TWO),
    (light(lgb.LGBMClassifier, objective="multiclass", num_class=2), TWO),
    (light(lgb.LGBMClassifier, boosting_type="rf", subsample=0.5, subsample_freq=1), MANY),
    (light(lgb.LGBMClassifier), np.array(list("abcd"))[MANY]),
    (extreme(xgb.XGBRegressor), AMOUNT),
    (extreme(xgb.XGBRegressor, missing=0.0), AMOUNT),
    (extreme(xgb.XGBRegressor, objective="reg:gamma", base_score=3.0), AMOUNT),
    (extreme(xgb.XGBRegressor, tree_method="exact", gamma=3.0, enable_categorical=False), AMOUNT),
    (extreme(xgb.XGBRegressor, booster="dart", rate_drop=0.5, grow_policy="lossguide"), AMOUNT),
    (extreme(xgb.XGBClassifier), TWO),
    (extreme(xgb.XGBClassifier, objective="multi:softmax"), MANY),
    (extreme(xgb.XGBRFClassifier), MANY),
]


@pytest.mark.parametrize(("model", "y"), ON_NUMBERS, ids=lambda model: type(model).__name__)
def test_thresholds_gaps_and_links_are_the_librarys_own(model, y):
    X = edges(model.fit(GAPPY, y))
    for rows in (GAPPY, X, X.astype(np.float32)):
        same(model, rows)


@pytest.mark.parametrize(
    ("loss", "y"), [("huber", AMOUNT), ("exponential", TWO), ("log_loss", TWO), ("log_loss", MANY)]
)
def test_gradient_boosting(loss, y):
    kind = ensemble.GradientBoostingRegressor if loss == "huber" else ensemble.GradientBoostingClassifier
    model = kind(n_estimators=5, loss=loss).fit(FULL, y)
    same(model, edges(model, gaps=False))
    with pytest.raises(tw.TablewoodError, match="'x0' has gaps"):
        as_subject(model).predict(GAPPY)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (light(lgb.LGBMRegressor, min_data_per_group=2, cat_smooth=1), AMOUNT),
        (light(lgb.LGBMClassifier, min_data_per_group=2, cat_smooth=1, zero_as_missing=True), MANY),
        (extreme(xgb.XGBRegressor), AMOUNT),
        (extreme(xgb.XGBClassifier, max_cat_to_onehot=100), MANY),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), TWO),
    ],
)
def test_categories_are_matched_by_label_in_any_table(model, y):
    expected = getattr(model.fit(TABLE, y), "predict_proba", model.predict)(TABLE)
    shuffled = TABLE.assign(town=TABLE.town.cat.reorder_categories(TABLE.town.cat.categories[::-1]))
    for table in (TABLE, shuffled, shuffled[TABLE.columns[::-1]]):
        same(model, table, expected)
    subject = as_subject(model, TABLE)
    np.testing.assert_allclose(subject.predict(pl.from_pandas(TABLE)), expected, rtol=1e-5, atol=2e-6)
    assert subject.columns(TABLE) == list(TABLE.columns)
    assert len(subject.column_features["town"]) > 1
    for name, features in subject.column_features.items():
        encoded = subject.encode_column(name, subject.values(TABLE, name))
        np.testing.assert_array_equal(encoded, subject.matrix(TABLE)[:, features])
    with pytest.raises(tw.TablewoodError, match="'town' as labels"):
        subject.predict(TABLE.assign(town=1))


def test_unseen_levels_and_codes():
    codes = np.column_stack([FULL, TABLE.town.cat.codes.replace(-1, np.nan) * 1000])
    odd = np.column_stack([FULL, np.resize([-1, 5, 1e6, 1000.5, 2000, np.nan], ROWS)])
    same(light(lgb.LGBMRegressor, min_data_per_group=2, cat_smooth=1).fit(codes, AMOUNT, categorical_feature=[4]), odd)
    same(ensemble.HistGradientBoostingRegressor(max_iter=5, categorical_features=[4]).fit(codes, AMOUNT), odd)
    renamed = TABLE.assign(town=TABLE.town.cat.rename_categories({"t1": "new"}))
    same(light(lgb.LGBMRegressor, min_data_per_group=2, cat_smooth=1).fit(TABLE, AMOUNT), renamed)


def test_xgboost_labels_beyond_ascii():
    table = TABLE.assign(zone=TABLE.zone.cat.rename_categories(["Zürich", "Genève", "東京"]))
    same(extreme(xgb.XGBRegressor).fit(table, AMOUNT), table)
    table = TABLE.assign(town=TABLE.town.cat.rename_categories(lambda name: f"é{name}"))
    model = extreme(xgb.XGBRegressor).fit(table, AMOUNT)
    np.testing.assert_allclose(as_subject(model, table).predict(table), model.predict(table), rtol=1e-5)


def test_bare_boosters_and_the_best_iteration():
    noise = [(GAPPY[:100], MANY[100:200])]
    model = extreme(xgb.XGBClassifier, n_estimators=30, early_stopping_rounds=3)
    booster = model.fit(GAPPY, MANY, eval_set=noise, verbose=False).get_booster()
    assert model.best_iteration + 1 < booster.num_boosted_rounds()
    same(model, GAPPY)
    same(booster, GAPPY, booster.predict(xgb.DMatrix(GAPPY)))

    options = {"objective": "binary", "verbose": -1, "early_stopping_round": 3, "num_threads": 1}
    valid = [lgb.Dataset(GAPPY[:100], TWO[100:200])]
    booster = lgb.train(options, lgb.Dataset(GAPPY, TWO), 30, valid, keep_training_booster=True)
    assert booster.best_iteration < booster.current_iteration()
    same(booster, GAPPY, np.column_stack([1 - booster.predict(GAPPY), booster.predict(GAPPY)]))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (light(lgb.LGBMRegressor, linear_tree=True), AMOUNT),
        (light(lgb.LGBMRegressor, reg_sqrt=True), AMOUNT),
        (light(lgb.LGBMClassifier, objective="multiclassova"), MANY),
        (extreme(xgb.XGBRegressor, objective="reg:logistic"), TWO),
        (extreme(xgb.XGBRegressor, booster="gblinear"), AMOUNT),
        (extreme(xgb.XGBClassifier, multi_strategy="multi_output_tree"), MANY),
        (ensemble.GradientBoostingRegressor(n_estimators=3, init=LinearRegression()), AMOUNT),
        (make_pipeline(StandardScaler(), tree.DecisionTreeRegressor()), AMOUNT),
        (type("Mine", (tree.DecisionTreeRegressor,), {"__module__": "mine"})(), AMOUNT),
    ],
)
def test_what_cannot_be_converted_exactly_is_a_plain_model(model, y):
    subject = as_subject(model.fit(FULL, y))
    assert subject.trees is None
    np.testing.assert_allclose(subject.predict(FULL), getattr(model, "predict_proba", model.predict)(FULL))
    with pytest.raises(tw.TablewoodError, match=r"cannot be read, since .* LightGBM and XGBoost"):
        tw.contributions(model, FULL)


@pytest.mark.parametrize(
    "model", [tw.ForestRegressor(), ensemble.RandomForestClassifier(), lgb.LGBMRegressor(), xgb.XGBClassifier()]
)
def test_an_unfitted_model_is_refused(model):
    with pytest.raises(tw.TablewoodError, match="not fitted"):
        as_subject(model)


def test_mistakes_are_named():
    with pytest.raises(tw.TablewoodError, match=r"A str is not a fitted model.*predict\(\)"):
        as_subject("model.tw")
    subject = as_subject(tree.DecisionTreeRegressor().fit(TABLE.iloc[:, :4], AMOUNT))
    for X, message in [(FULL[:, :3], "3 columns"), (TABLE.iloc[:, 1:], "lacks"), (TABLE.assign(c="yes"), "as numbers")]:
        with pytest.raises(tw.TablewoodError, match=message):
            subject.predict(X)


def test_the_libraries_are_not_imported():
    code = "import sys, tablewood.explain.subject; sys.exit(bool({'lightgbm', 'xgboost'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
