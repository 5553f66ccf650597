import json
import operator
import re
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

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


def test_refusals():
    for call, message in [
        (lambda: tw.rules(tw.TreeRegressor()), "not fitted"),
        (lambda: tw.rules(DecisionTreeRegressor().fit(X[["noise"]], y)), "takes a tablewood tree"),
        (lambda: tw.rules(tw.ForestRegressor(3).fit(X, y)), "3 trees"),
        (lambda: tw.rules(tw.OneRRegressor().fit(X, y), X, y[:5]), "one per row"),
        (lambda: tw.rules(tw.TreeRegressor().fit(X, y)).plot(depth=99), "smaller depth"),
    ]:
        with pytest.raises(tw.TablewoodError, match=message):
            call()
