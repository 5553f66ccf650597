import json
import operator
import re
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tablewood as tw

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
PREPARATIONS = [
    None,
    tw.Preparation(missing={"year": 1000, "size": "?x"}, log=["amount"], one_hot_below=6, categories_below=5),
    tw.Preparation(fill="median", floor={"year": 1980}, derived={"age": ("when.year", "-", "doors")}),
    tw.Preparation(fill={"amount": -5, "*": "mode"}, floor={"amount": 1}, order={"size": ["S", "M", "L", "?x"]}),
]


def make_table():
    random, n = np.random.default_rng(0), 700

    def gappy(values):
        return pd.Series(values).where(random.random(n) > 0.15)

    titles = random.choice(["Mr", "Mrs", "Dr", "Miss"], n)
    table = pd.DataFrame(
        {
            "amount": gappy(random.lognormal(size=n).round(2)),
            "noise": random.normal(size=n),
            "year": random.choice([1000, *range(1970, 2010)], n),
            "doors": random.integers(2, 6, n),
            "id": 2**60 + random.integers(0, 500, n),
            "size": gappy(random.choice(["S", "M", "L", "?x"], n)),
            "model": random.choice([f'$m_{number}$ 5"' for number in range(40)], n),
            "when": gappy([datetime(2020, 1, 1) + timedelta(minutes=int(m)) for m in random.integers(0, 10**6, n)]),
            "name": gappy([f"{''.join(random.choice(list('abcdefgh'), 7))}, {title}. X" for title in titles]),
        }
    )
    effects = (titles == "Mr") + table["model"].str[3].astype(int) % 3 + (table["size"] == "M") + table["amount"].isna()
    return table, (effects + 3 * table["when"].dt.is_month_end + random.normal(size=n)).rename("y")


X, y = make_table()


@cache
def quantity(name):
    """What a reader would compute from the words."""
    if found := re.fullmatch(r"(.*) \(taking (.*) as missing\)", name):
        return quantity(found[1]).where(lambda values: values != json.loads(found[2]))
    if name == "age (when.year - doors)":
        return X["when"].dt.year - X["doors"]
    when = X["when"].dt
    words = X["name"].str.lower().str.findall("[a-z]+")
    parts = {
        "year of when": when.year,
        "month of when": when.month,
        "ISO week of when": when.isocalendar().week.astype(float),
        "day of the month of when": when.day,
        "weekday (Monday is 0) of when": when.day_of_week,
        "day of the year of when": when.day_of_year,
        "hour of when": when.hour + when.minute / 60,
        "second word of name": words.str[1],
        "first word of name": words.str[0],
        "length of name": X["name"].str.len(),
    }
    return parts[name] if name in parts else X[name]


def by_hand(rule):
    return np.logical_and.reduce([meets(condition) for condition in rule.split(" and ")])


@cache
def meets(condition):
    condition = condition[1:-1] if condition.startswith("(") else condition
    text = condition.removesuffix(" or is missing")
    if found := re.fullmatch(r"when is (not )?the (first|last) day of a (\w+)", text):
        values = X["when"]
        holds = getattr(values.dt, f"is_{found[3]}_{'start' if found[2] == 'first' else 'end'}") != bool(found[1])
    elif found := re.fullmatch(r"(.*) is (not )?missing", text):
        return quantity(found[1]).isna() != bool(found[2])
    elif found := re.fullmatch(r'(.*?) is (not |one of |none of |)(".*")', text):
        values = quantity(found[1])
        holds = values.astype(str).isin(json.loads(f"[{found[3]}]")) != found[2].startswith("no")
    else:
        low, name, sign, bound = re.fullmatch(r"(?:(.*) < )?(.*) (<=|>) (.*)", text).groups()
        values, read = quantity(name), pd.Timestamp if name == "when" else json.loads
        holds = (operator.le if sign == "<=" else operator.gt)(values, read(bound))
        holds &= values > read(low) if low else True
    return np.where(values.isna(), text != condition, holds)


@pytest.mark.parametrize("preparation", PREPARATIONS)
def test_a_rule_applied_by_hand_selects_exactly_its_rows(preparation):
    tree = tw.TreeRegressor(min_samples_leaf=3, max_features=0.3, preparation=preparation).fit(X, y)
    leaves, frame = tree.apply(X), tw.rules(tree).to_frame()
    assert len(frame) == tree.get_n_leaves() > 100
    for leaf, rows, prediction, rule in frame.rows():
        selected = by_hand(rule)
        assert (selected == (leaves == leaf)).all(), rule
        assert (rows, prediction) == (selected.sum(), pytest.approx(y[selected].mean()))


@pytest.mark.parametrize("preparation", PREPARATIONS)
def test_the_rule_of_a_best_split_gives_its_score(preparation):
    for split in tw.best_splits(X, y, preparation=preparation).to_frame().to_dicts():
        left = by_hand(split["rule"])
        score = sum(side.sum() * np.nan_to_num(y[side].std()) for side in (left, ~left)) / len(y)
        assert (split["left_rows"], split["score"]) == (left.sum(), pytest.approx(score)), split["rule"]


def test_midpoints_print_without_rounding_error():
    tree = tw.OneRClassifier().fit({"x": [0.1, 0.2]}, ["a", "b"])
    assert tw.rules(tree).to_frame().select("prediction", "rule").rows() == [("a", "x <= 0.15"), ("b", "x > 0.15")]


def test_a_forests_tree_counts_the_rows_given():
    forest = tw.ForestRegressor(3, max_depth=4, random_state=0).fit(X, y)
    for leaf, rows, _, rule in tw.rules(forest, X, tree=2).to_frame().rows():
        assert rows == by_hand(rule).sum() == (forest.apply(X)[:, 2] == leaf).sum()


def test_rules_hold_for_given_rows_with_levels_and_gaps_that_training_never_showed():
    train = (X["size"].isin(["S", "M", "L"]) & (X["model"].str[3] < "8")).to_numpy()
    tree = tw.TreeRegressor(min_samples_leaf=3, max_features=0.5).fit(X.loc[train, ["size", "model"]], y[train])
    for leaf, rows, _, rule in tw.rules(tree, X).to_frame().rows():
        assert rows == by_hand(rule).sum() == (tree.apply(X) == leaf).sum(), rule


def test_a_threshold_is_given_only_where_it_compares_the_column_itself():
    for column, threshold in tw.best_splits(X, y).to_frame().select("column", "threshold").rows():
        assert (threshold is None) == (column in ("size", "model", "when", "name"))


def test_scikit_learns_rules_give_its_own_predictions():
    numbers = X[["amount", "noise", "year"]]
    tree = DecisionTreeRegressor(min_samples_leaf=3).fit(numbers, y)
    for _, weight, prediction, rule in tw.rules(tree).to_frame().rows():
        assert tree.predict(numbers[by_hand(rule)]) == pytest.approx(np.full(int(weight), prediction))


@pytest.mark.parametrize(
    ("fitted", "given"), [([0.1, 0.2], [0.14999999, 0.15]), (2**30 + np.array([0, 128]), 2**30 + np.arange(128))]
)
def test_a_bound_allows_for_scikit_learns_rounding_to_float32(fitted, given):
    tree = DecisionTreeClassifier().fit(np.c_[fitted], [True, False])
    bound = float(tw.rules(tree).to_frame()["rule"][0].split()[2])
    assert (tree.predict(np.c_[given]) == (np.array(given) <= bound)).all()


@pytest.mark.parametrize("library", ["scikit-learn", "lightgbm", "zero_as_missing", "xgboost"])
def test_the_rules_of_boosted_trees_add_up_to_the_prediction(library):
    table = X[["amount", "noise", "doors", "size", "model"]].astype({"size": "category", "model": "category"})
    if library == "scikit-learn":
        model = HistGradientBoostingRegressor(max_iter=3)
    elif library == "xgboost":
        model = pytest.importorskip("xgboost").XGBRegressor(n_estimators=3, enable_categorical=True, missing=3)
    else:
        options = {"min_data_per_group": 5, "zero_as_missing": library != "lightgbm", "verbose": -1}
        model = pytest.importorskip("lightgbm").LGBMRegressor(n_estimators=3, **options)
    model.fit(table, y)
    leaves = [row for tree in range(3) for row in tw.rules(model, tree=tree).to_frame().select("adds", "rule").rows()]
    np.testing.assert_allclose(sum(adds * by_hand(rule) for adds, rule in leaves), model.predict(table), atol=1e-5)
    assert "adds" in [text.get_text()[:4] for text in tw.rules(model, table, y, tree=1).plot(depth=2).texts]


def test_refusals():
    for call, message in [
        (lambda: tw.rules(tw.TreeRegressor()), "not fitted"),
        (lambda: tw.rules(LinearRegression().fit(X[["noise"]], y)), "needs the model's trees"),
        (lambda: tw.rules(tw.ForestRegressor(3).fit(X, y)), "3 trees"),
        (lambda: tw.rules(tw.OneRRegressor().fit(X, y), X, y[:5]), "one per row"),
        (lambda: tw.rules(tw.TreeRegressor().fit(X, y)).plot(depth=99), "smaller depth"),
    ]:
        with pytest.raises(tw.TablewoodError, match=message):
            call()
