"""Each step finds what was planted for it, leaves the rest alone, and can be undone as it says."""

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.demo import truths

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def normal(rows, names, seed=0):
    return pl.DataFrame(np.random.default_rng(seed).normal(size=(rows, len(names))), list(names))


def quick(table, **options):
    return tw.fit(table, "y", effort="quick", n_jobs=1, **options)


def test_simplify_drops_noise_and_twins_and_spares_columns_that_matter_only_together():
    table = normal(3000, "abcdefgn").with_columns(inches=pl.col("a") / 2.54, same=pl.lit(1))
    y = 3 * table["a"] + table["b"] + 0.5 * table["c"].sign() * table["d"].sign() + table["n"]
    advice = tw.simplify(table.drop("n"), y, keep="g", n_jobs=1)
    assert {"b", "c", "d", "g"} < set(advice.columns)
    assert len({"a", "inches"} & set(advice.columns)) == 1
    assert [advice.dropped[name] for name in ("e", "f", "same")] == ["unimportant"] * 3
    assert {"c", "d"} in [set(one.columns) for one in advice.findings if one.kind == "interaction"]


def test_simplify_spares_many_small_effects_that_add_up():
    table = normal(3000, [f"x{number}" for number in range(22)])
    y = 4 * table["x0"] + 0.15 * table.drop("x0", "x1").sum_horizontal() + table["x1"]
    assert len(tw.simplify(table.drop("x1"), y, n_jobs=1).columns) >= 19


def test_simplify_spares_a_weak_column_whose_effect_is_a_bow():
    table = normal(2000, [f"x{number}" for number in range(40)])
    y = 3 * table["x0"] + 0.3 * table["x1"].abs() + table["x2"]
    columns = tw.simplify(table.drop("x2"), y, n_jobs=1).columns
    assert {"x0", "x1"} <= set(columns)
    assert len(columns) < 8


def test_simplify_spares_rare_flags_that_its_sample_cannot_judge(monkeypatch):
    monkeypatch.setattr("tablewood.workflow.improving.lab._MOST_ROWS", 1000)
    table = normal(10_000, "abn").with_columns(flag=(np.arange(10_000) % 400 == 0) * 1, same=1)
    advice = tw.simplify(table.drop("n"), table["a"] + 5 * table["flag"] + table["n"], n_jobs=1)
    assert ("flag" in advice.columns, "same" in advice.columns) == (True, False)


@pytest.mark.parametrize("operator", ["-", "/"])
def test_derive_finds_a_planted_difference_or_ratio_and_a_model_can_use_it(operator):
    table = normal(1500, "abcn").with_columns((pl.col("a", "b", "c") / 3).exp())
    made = table["a"] - table["b"] if operator == "-" else (table["a"] / table["b"]).log()
    X, y = table.drop("n"), (6 * made).sin() + table["c"] + table["n"] / 5
    advice = tw.derive(X[:1000], y[:1000], n_jobs=1)
    left, found, right = next(iter(advice.preparation.derived.values()))
    assert ({left, right}, found) == ({"a", "b"}, operator)
    plain, advised = (
        tw.ForestRegressor(30, preparation=one, random_state=0, n_jobs=1)
        .fit(X[:1000], y[:1000])
        .score(X[1000:], y[1000:])
        for one in (None, advice.preparation)
    )
    assert 1 - advised < 0.8 * (1 - plain)


def test_derive_adds_nothing_where_columns_only_add_up_in_steps():
    table = normal(2000, "abn").with_columns(y=pl.col("a").sign() + pl.col("b").sign() + pl.col("n")).drop("n")
    assert not tw.derive(table, "y", n_jobs=1).preparation.derived


@pytest.mark.parametrize("step", [1, 50])
def test_derive_does_no_arithmetic_on_a_counter(step):
    table = normal(1500, "an").with_columns(t=np.arange(1500) // 10, ticket=np.arange(1000, 2500) * step)
    table = table.with_columns(a=(pl.col("a") / 3).exp()).sample(fraction=1, shuffle=True, seed=0)
    y = (6 * (table["ticket"] / table["a"]).log()).sin() + table["n"] / 5
    tried = tw.derive(table.drop("n"), y, time="t", n_jobs=1).decisions
    assert not any("ticket" in one.columns for one in tried)


def test_columns_that_match_only_by_copied_rows_or_by_place_are_not_the_same():
    rows = normal(100, "abc").with_columns(name=pl.format("shop {}", pl.col("c")))
    towns = pl.concat([rows.drop("name", "c")] * 3).with_columns(day=np.arange(300) / 7)
    mirrored = towns.with_columns(c=-pl.col("a"))
    for table, same in ((pl.concat([rows] * 3), []), (rows[:2], []), (towns, []), (mirrored, [{"a", "c"}])):
        assert [set(one.columns) for one in tw.check(table, n_jobs=1).findings if one.kind == "redundant"] == same


def test_a_formula_that_reads_no_predictor_is_not_dropped_in_silence():
    table = normal(50, "aby").with_columns(w=pl.col("b").abs())
    with pytest.warns(tw.TablewoodWarning, match="Not derived: load"):
        quick(table, weight="w", preparation=tw.Preparation(derived={"load": ("a", "*", "w")}))


def test_adapt_drops_a_counter_and_favours_recent_rows_only_after_a_change():
    table = normal(2000, "abn").with_columns(t=np.arange(2000) // 10, row_id=np.arange(2000))
    X = table.drop("n")
    steady = tw.adapt(X, table["a"] + table["n"], time="t", n_jobs=1)
    assert steady.dropped.get("row_id") == "drift"
    assert steady.weights is None
    X = normal(2000, "cdefghijkl", 1).with_columns(t=table["t"])
    y = X.select("c", "d", "e").sum_horizontal() * np.where(X["t"] < 70, -1, 1) + table["n"]
    changed = tw.adapt(X, y, time="t", n_jobs=1)
    assert changed.weights[0] < changed.weights[-1] / 4


def test_each_decision_is_undone_by_the_option_that_it_names():
    table = normal(2100, "abcn").with_columns(built=np.random.default_rng(1).integers(1980, 2015, 2100))
    table = table.with_columns(sold=np.datetime64("2015-01-01") + np.arange(2100) * 3, row_id=np.arange(2100))
    age = pl.col("sold").dt.year() - pl.col("built")
    table = table.with_columns(y=(age / 3).sin() * 2 + pl.col("a") + pl.col("n") / 3, twice=pl.col("a") * 2)
    table = table.with_columns(fee=pl.col("y") * 3, built=pl.when(pl.col("b") > 1.5).then(1000).otherwise("built"))
    table = table.drop("n", "b")
    study = quick(table)
    taken = [one for one in study.decisions if one.taken]
    assert {one.step for one in taken} >= {"split", "leaks", "derive", "drift", "simplify"}
    undoing = {"keep": [], "skip": []}
    for option, names in (eval(f"dict({one.undo})").popitem() for one in taken):
        undoing[option] += names
    undone = quick(table, **undoing)
    assert not {one.action for one in taken} & {one.action for one in undone.decisions if one.taken}
    assert set(table.columns) - {"y", *study.kept_columns} <= set(undone.kept_columns)


def test_a_label_that_is_a_rule_of_one_column_is_not_stripped_to_noise():
    table = normal(400, "abc").with_columns(y=pl.col("a") > 0.3)
    with pytest.raises(tw.TablewoodError, match=r'keep=\["a"\].*ignore=\["a"\]'):
        quick(table)
    study = quick(table, keep="a", metric="accuracy")
    assert study.score.value > 0.98
    assert "a" in study.kept_columns


def test_the_users_own_preparation_survives_the_study():
    table = normal(300, "abcn").with_columns(y=pl.col("a") * pl.col("b") + pl.col("n") / 2).drop("n")
    preparation = tw.Preparation(derived={"area": ("a", "*", "b")}, floor={"c": -1}, kinds={"y": "number"})
    study = quick(table, preparation=preparation)
    assert study.model.schema_.derived[0].name == "area"
    assert {"a", "b"} <= set(study.kept_columns)


def test_check_gives_the_findings_with_or_without_a_target():
    table = tw.demo_table(1500, leak=True).with_columns(currency=pl.lit("USD"))
    table = pl.concat([table, table[:100]])
    found, blind = tw.check(table, "price", n_jobs=1), tw.check(table, n_jobs=1)
    assert (found.findings[0].kind, found.findings[0].columns) == ("leak", (truths.LEAK,))
    expected = {"duplicates", "placeholder", "drift", "redundant", "constant"}
    assert {one.kind for one in blind.findings} == expected
    assert expected < {one["kind"] for one in found.summary()["findings"]}
    assert "year_made" in str(found)
