"""Which rows are held out, and why."""

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.workflow.framing.frame import frame_split
from tablewood.workflow.framing.holdout import hold_out
from tablewood.workflow.framing.reading import frame_problem, read_source

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
NO_CHANGES = ["placeholders", "derive", "drift", "simplify", "recent"]


def table_of(rows, seed=0, **columns):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    return pl.DataFrame({"a": a, "b": b, "y": a + random.normal(size=rows), **columns})


def days(rows):
    return np.datetime64("2020-01-01") + np.random.default_rng(1).integers(700, size=rows)


def frame_of(table, **roles):
    problem = frame_problem(read_source(table, "y", **roles), None, None, 1, 0)[0]
    return frame_split(problem, roles.get("group"), [])


def quick(table, skip=(), **options):
    return tw.fit(table, "y", effort="quick", n_jobs=1, skip=[*NO_CHANGES, *skip], **options)


@pytest.mark.parametrize("rows", [300, 2500])
@pytest.mark.parametrize("groups", [8, 200])
@pytest.mark.parametrize("time", [None, "t"])
def test_groups_and_duplicates_never_straddle_a_split(rows, groups, time):
    random = np.random.default_rng(rows + groups)
    table = table_of(rows, g=random.integers(groups, size=rows), t=random.random(rows), first=np.arange(rows) + 0.5)
    table = pl.concat([table, table[: rows // 10]]).sample(fraction=1, shuffle=True, seed=0)
    splits = hold_out(frame_of(table, group="g", time=time).problem).splits
    for train, valid in splits:
        assert all(set(table[name][train]).isdisjoint(table[name][valid]) for name in ("g", "first"))
        assert time is None or table["t"][train].max() < table["t"][valid].min()
    held = np.concatenate([split.valid for split in splits])
    assert len(set(held)) == len(held)
    assert time or len(held) == len(table) or (rows, groups) == (2500, 200)


def test_copied_rows_do_not_flatter_the_score():
    noise = table_of(400).drop("a")
    copies = pl.concat([noise] * 3).with_row_index("id")
    study = quick(copies.sample(fraction=1, shuffle=True, seed=0))
    assert not study.has_signal
    assert min(study.score.value, study.scores["forest"].out_of_bag) > study.score.baseline
    assert [one.evidence["duplicate rows"] for one in study.findings if one.kind == "duplicates"] == [800]
    assert quick(copies.drop("id"), skip=["duplicates"]).score.value < 0.85 * study.score.value


@pytest.mark.parametrize("rows", [200, 800])
def test_copies_that_only_a_leak_tells_apart_stay_together(rows):
    table = pl.concat([table_of(rows)] * 3)
    table = table.with_columns(fee=pl.col("y") * 2 + np.random.default_rng(1).normal(0, 0.001, 3 * rows))
    study = quick(table)
    assert study.score.value > 0.95  # the noise is 1
    assert [one.step for one in study.decisions] == ["split", "leaks"]
    for findings in (study.findings, tw.check(table, "y", n_jobs=1).findings):
        assert [one.evidence["duplicate rows"] for one in findings if one.kind == "duplicates"] == [2 * rows]


@pytest.mark.parametrize("times", [15, 400])
@pytest.mark.parametrize("kind", ["measured", "answers"])
def test_copies_stay_together_however_many_there_are(times, kind):
    answers = pl.DataFrame(np.random.default_rng(0).integers(3, size=(100, 12)))
    table = table_of(100).drop("b") if kind == "measured" else answers.with_columns(y=np.arange(100) % 2)
    table = pl.concat([table] * times)
    for train, valid in hold_out(frame_of(table).problem).splits:
        assert set(train % 100).isdisjoint(valid % 100)


def test_the_cases_that_discrete_columns_allow_are_no_copies_however_often_they_come():
    shop = np.random.default_rng(0).integers(40, size=3000)
    tariff = pl.DataFrame({"shop": shop, "town": shop // 2, "rate": shop % 3 / 2, "y": shop * 7 % 40 + 0.5})
    for table in (tariff, tariff.select("shop", "y").to_dummies("shop")):
        assert frame_of(table).problem.groups is None


def test_like_rows_that_differ_in_the_target_are_pointed_out_unless_a_group_holds_them():
    table = pl.concat([table_of(100, shop=np.arange(100) // 2)] * 3)
    table = table.with_columns(pl.col("y") + np.random.default_rng(1).normal(0, 0.1, len(table)))
    assert [(one.severity, "group=" in one.message) for one in frame_of(table).findings] == [("high", True)]
    assert not frame_of(table, group="shop").findings


def test_rows_that_repeat_because_the_columns_are_coarse_are_no_duplicates():
    table = table_of(3000).with_columns(pl.col("a", "b").round(1))
    assert frame_of(table).problem.groups is None
    shops = table.select("y", shop=pl.int_range(3000) % 600, town=pl.int_range(3000) % 600 // 2)
    assert frame_of(shops).problem.groups is None
    assert frame_of(shops.with_columns(pl.col("y") > 2)).problem.groups is None
    assert frame_of(pl.concat([shops, shops[:500]])).problem.groups.max() + 1 == 3000


def test_the_final_model_is_tuned_for_repeats_only_where_new_rows_would_repeat_too():
    table = table_of(1000)
    parties = table[np.repeat(np.arange(1000), np.minimum(np.random.default_rng(0).zipf(2.5, 1000), 30))]
    oversampled = table.with_columns(y=pl.col("y") > 2)
    oversampled = pl.concat([oversampled, *[oversampled.filter("y")] * 10])
    assert frame_of(parties).final.groups is None
    assert frame_of(oversampled).final.groups is not None
    assert frame_of(pl.concat([table, table])).final.groups is not None


@pytest.mark.parametrize(
    ("name", "is_sorted", "is_followed"),
    [
        ("SaleDate", False, True),
        ("date", False, True),
        ("fecha", True, True),
        ("fecha", False, False),
        ("date_of_birth", True, False),
        ("lastOrderDate", False, False),
    ],
)
def test_the_split_follows_a_date_only_where_it_is_when_the_row_happened(name, is_sorted, is_followed):
    table = table_of(300, **{name: days(300)})
    frame = frame_of(table.sort(name) if is_sorted else table)
    assert frame.date.name == name
    assert frame.problem.time_name == (name if is_followed else None)


@pytest.mark.parametrize("stray", ["9999-12-31", "1900-01-01"])
@pytest.mark.parametrize("time", ["sold", None])
def test_a_placeholder_among_the_times_counts_as_a_gap(stray, time):
    when, is_stray = days(2500), np.arange(2500) % 50 == 0
    table = table_of(2500).with_columns(pl.col("y") + (when - when.min()).astype(float) / 50)
    tables = [table.with_columns(sold=np.where(is_stray, np.datetime64(one, "D"), when)) for one in (stray, "NaT")]
    with pytest.warns(tw.TablewoodWarning, match=stray):
        study = quick(tables[0], time=time)
    expected = quick(tables[1], time=time)
    assert not is_stray[study.held_out.positions].any()
    assert (study.score, study.split, study.other_split) == (expected.score, expected.split, expected.other_split)
    np.testing.assert_allclose(study.model.predict(tables[0]), expected.model.predict(tables[1]))


def test_a_table_with_a_date_is_scored_both_ways():
    when = days(400)
    table = table_of(400, sold=when).with_columns(pl.col("y") + np.sin(when.astype(float) / 20) * 5)
    over_time, at_random = quick(table), quick(table, skip=["time"])
    assert (over_time.time, over_time.other_split[0]) == ("sold", "random")
    assert (at_random.time, at_random.other_split[0]) == (None, "time")
    assert over_time.score.value > 1.5 * over_time.other_split[1]
    assert at_random.other_split[1] > 1.5 * at_random.score.value


@pytest.mark.parametrize("seed", range(5))
def test_many_whole_numbers_are_classes_only_where_neighbours_are_unlike(seed):
    random = np.random.default_rng(seed)
    codes, (a, b, c) = random.integers(40, size=3000), random.normal(size=(3, 3000))
    centres = random.normal(size=(2, 40))
    tables = {
        "species": {"a": a + centres[0, codes], "b": b + centres[1, codes], "y": codes},
        "age": {"a": a + codes / 10, "b": b + np.sin(codes / 4), "y": codes},
        "noise": {"a": a, "y": codes},
        "panel": {
            name: np.repeat(values[:300], 20)
            for name, values in {"a": a + codes / 5, "b": b, "c": c, "d": a[::-1], "y": codes}.items()
        },
        "count": {"a": a, "b": b, "y": (b > 0) * np.minimum(random.poisson(np.exp(2 + a / 2 + c / 3)), 30)},
        "price": {"a": a + centres[0, codes], "y": codes * 50},
    }
    found = [name for name, columns in tables.items() if frame_of(pl.DataFrame(columns)).problem.n_classes]
    assert found == ["species"]


def test_weights_count_in_the_fit_and_the_score_and_are_no_predictor():
    table = table_of(600, w=np.tile([1.0, 0.001, 0.0], 200))
    table = table.with_columns(y=pl.when(pl.col("w") == 1).then(pl.col("a")).otherwise(-pl.col("a")) + pl.col("b") / 9)
    study = quick(table, weight="w", keep=["a", "b"])
    held = study.held_out
    assert (study.rows, study.rows_without_target, study.kept_columns) == (400, 0, ("a", "b"))
    errors = (held.truth - held.predictions) ** 2
    assert study.score.value == pytest.approx(np.average(errors, weights=table["w"][held.positions]) ** 0.5)
    assert study.model.predict({"a": [1.0], "b": [0.0]})[0] == pytest.approx(1, abs=0.25)


def test_a_class_of_no_weight_is_neither_the_models_nor_scored():
    table = table_of(100, w=np.arange(100) // 5).with_columns(y=pl.Series(["a"] * 5 + ["b", "c"] * 47 + ["b"]))
    study = quick(table, weight="w")
    assert study.model.classes_[study.held_out.truth].tolist() == table["y"][5:].to_list()
    assert study.held_out.predictions.shape == (95, 2)


def test_a_second_table_with_known_groups_or_earlier_times_is_warned_of_whatever_the_budget():
    first = table_of(100, g=np.arange(100) // 5, t=np.arange(100) + 0.5)
    second = table_of(50, 1, g=np.arange(50) // 5 + 14, t=np.arange(50) + 90.0)
    study = quick(first, valid=second, group="g", time="t", budget=1e-6)
    assert [(one.severity, one.evidence) for one in study.findings] == [
        ("high", {"rows of known groups": 30}),
        ("medium", {"rows before the last training row": 10}),
    ]


def test_a_second_table_that_repeats_the_first_or_has_drifted_is_reported():
    first = table_of(300, t=np.arange(300))
    second = pl.concat([first[:50], table_of(150, 1, t=np.arange(150) + 300).with_columns(pl.col("b") + 3)])
    study = quick(first, valid=second, time="t")
    assert "b" in study.drift.columns
    assert [one.evidence for one in study.findings if one.kind == "duplicates"] == [{"rows in both tables": 50}]
    assert study.model is study.held_out.model


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (table_of(20), {}),
        (table_of(5), {}),
        (table_of(20).with_columns(pl.col("y") > 0), {"metric": "auc"}),
        (table_of(20, t=range(20)), {"time": "t"}),
        (table_of(90).drop("b"), {"metric": "r2"}),
        (table_of(90, t=[1, 2] * 45), {"time": "t"}),
        (table_of(90, t=[None, *range(4)] * 18), {"time": "t"}),
        (table_of(90, t=range(90)).drop("a", "b"), {"time": "t"}),
        (table_of(90, g=["a", "b"] * 45), {"group": "g"}),
        (table_of(90, empty=[None] * 90, same=["x"] * 90, huge=[np.inf, 1e300, -1e300] * 30), {}),
        (table_of(90).with_columns(y=pl.Series(["a", "b"] * 44 + ["a", "c"])), {"metric": "accuracy"}),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_awkward_table_gets_a_smaller_study_that_says_what_it_skipped(table, options):
    study = tw.fit(table, "y", n_jobs=1, **options)
    assert np.isfinite(study.score.value)
    assert len(study.model.predict(table)) == len(table)
    assert all(reason.endswith(".") for _, reason in study.skipped)
    assert "recent" in dict(study.skipped) or study.time
    assert str(study)
    assert study.summary()["score"]["rows"] == study.validation_rows
