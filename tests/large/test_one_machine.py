import tempfile

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.explain.large import scoring
from tablewood.models.large.predicting import memory_of

pytestmark = pytest.mark.filterwarnings("ignore:So that the model fits")


def forest(memory, trees=32, **options):
    return tw.ForestRegressor(trees, memory=memory, random_state=0, **options)


def test_all_rows_teach_more_than_a_sample_and_the_model_is_an_ordinary_one(table, valid, save, tight, tmp_path, rmse):
    model = forest(tight, 64).fit(save(table.iter_slices(9_000), "csv"), "y")
    assert (model.sampling_.memory, model.sampling_.rows) == (tight, 40_000)
    assert model.sampling_.sample_rows < 8_000
    sampled = forest(None, 64).fit(table.head(model.sampling_.sample_rows), "y")
    assert rmse(model, valid) < rmse(sampled, valid)

    model.save(tmp_path / "model.tw")
    assert (tmp_path / "model.tw").stat().st_size < 6_000_000 / 4
    loaded = tw.load(tmp_path / "model.tw")
    assert (loaded.sampling_, loaded.memory, loaded.target_name_) == (model.sampling_, tight, "y")
    low, high = loaded.predict_interval(valid).T
    assert ((low <= valid["y"].to_numpy()) & (valid["y"].to_numpy() <= high)).mean() == pytest.approx(0.9, abs=0.015)
    assert not loaded.out_of_range(table).flags.any()
    assert (
        loaded.out_of_range(table.with_columns(pl.col("x") + 0.001)).flags.sum()
        == (table["x"] == table["x"].max()).sum()
    )


def test_the_model_depends_on_the_seed_and_not_on_threads(table, valid, tight):
    first, second, third = (
        tw.ForestRegressor(8, memory=tight, random_state=seed, n_jobs=jobs).fit(table.lazy(), "y").predict(valid)
        for seed, jobs in ((0, 1), (0, 8), (1, 1))
    )
    np.testing.assert_array_equal(first, second)
    assert (first != third).mean() > 0.99


def test_parts_sorted_by_target_or_time_and_uneven_or_empty_cost_nothing(table, valid, save, tight, rmse):
    expected = rmse(forest(tight).fit(table.lazy(), "y"), valid)
    for column in "y", "day", "store":
        rows = table.sort(column)
        folder = save([rows[:0], rows[:3], rows[3:30_000], rows[:0], rows[30_000:]], name=column)
        assert rmse(forest(tight).fit(folder, "y"), valid) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("others", [pl.col("label"), pl.lit("common")])
def test_a_rare_class_in_the_last_part_survives_and_keeps_its_true_share(others, shop, save, tight):
    table = shop(60_000).drop("y")
    is_rare = (pl.col("x") > 2.5) & (pl.col("noise") < 150)
    table = table.with_columns(label=pl.when(is_rare).then(pl.lit("rare")).otherwise(others)).sort(is_rare)
    assert 30 < len(rare := table.filter(is_rare)) < 90
    model = tw.ForestClassifier(32, memory=tight, random_state=0).fit(save(table.iter_slices(15_000)), "label")
    assert model.classes_.tolist() == table["label"].unique().sort().to_list()
    new = shop(100_000, seed=2)
    assert model.predict_proba(new.filter(is_rare))[:, -1].mean() > 250 * len(rare) / len(table)
    assert model.predict_proba(new)[:, -1].mean() == pytest.approx(len(rare) / len(table), rel=0.3)


def test_weights_and_class_weights_count_as_in_memory(tight):
    random = np.random.default_rng(0)
    table = pl.DataFrame({"x": random.integers(4, size=40_000), "y": random.random(40_000) < 0.2})
    table = table.with_columns(w=pl.when("y").then(pl.col("x")).otherwise(1))
    for options, weights in ({}, "w"), ({"class_weight": "balanced"}, None), ({"class_weight": {True: 9}}, table["w"]):
        rows = table if isinstance(weights, str) else table.drop("w")
        large, small = (
            tw.ForestClassifier(16, memory=tight, random_state=0, **options).fit(source, "y", weights)
            for source in (rows.lazy(), rows)
        )
        assert large.sampling_ is not None
        assert large.feature_names_in_.tolist() == ["x"]
        np.testing.assert_allclose(*(one.predict_proba({"x": [0, 1, 2, 3]}) for one in (large, small)), atol=0.025)


def test_intervals_hold_for_new_groups_where_groups_are_named(tight):
    def draw(seed):
        random = np.random.default_rng(seed)
        group = np.repeat(np.arange(1_000), 40)
        x, effect = random.normal(size=(2, 1_000))[:, group]
        return pl.DataFrame({"x": x, "g": group, "y": effect + random.normal(0, 0.1, 40_000)})

    new, coverage = draw(1), []
    for source, groups in (draw(0), "g"), (draw(0).drop("g"), None):
        low, high = forest(tight).fit(source.lazy(), "y", groups=groups).predict_interval(new).T
        coverage.append(((low <= new["y"].to_numpy()) & (new["y"].to_numpy() <= high)).mean())
    assert coverage[0] == pytest.approx(0.9, abs=0.04)
    assert coverage[1] < 0.7


def test_values_beside_the_table_are_matched_row_by_row(table, valid, save, tight, rmse):
    folder = save(table.drop("y").iter_slices(7_000))
    expected = forest(tight, 4).fit(folder, table["y"])
    assert expected.target_name_ == "y"
    assert rmse(expected, valid) < 1.3
    for y in table["y"].to_numpy(), table.lazy().select("y"):
        np.testing.assert_array_equal(forest(tight, 4).fit(folder, y).predict(valid), expected.predict(valid))
    for y, message in (table["y"][1:], "more rows than the 39,999"), (np.ones(40_001), "y has more"):
        with pytest.raises(tw.TablewoodError, match=message):
            forest(tight).fit(folder, y)


@pytest.mark.parametrize("is_large", [False, True])
def test_a_lazy_target_keeps_its_rows_though_the_query_has_no_order(is_large, table, valid, tight, rmse):
    rows = table.with_row_index("key")
    query = rows.drop("y").lazy().join(rows.select("key", "y").reverse().lazy(), on="key").unique("key").drop("key")
    X, y = query.drop("y"), query.select("y")
    model = forest(tight if is_large else None, 8).fit(X, y)
    assert (model.sampling_ is not None, model.target_name_) == (is_large, "y")
    assert rmse(model, valid) < 1.2  # a constant has 1.9
    assert tw.evaluate(model, X, y).score < 1.2
    with pytest.raises(tw.TablewoodError, match=r"one (value )?per row"):
        model.fit(X, y.head(39_000))


def test_a_budget_from_a_larger_machine_is_not_used_to_predict(table):
    assert memory_of(forest("1000TB", 2).fit(table.head(50), "y")) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"oob_score": True}, "oob_score=True needs the whole table"),
        ({"bootstrap": False}, "bootstrap=False needs"),
        ({"max_samples": None}, "too small for trees of max_samples=None"),
        ({"trees": 50_000}, "too small for 50,000 trees"),
        ({"max_depth": -1}, "max_depth=-1"),
    ],
)
def test_what_samples_cannot_honour_is_refused(options, message, table, tight):
    with pytest.raises(tw.TablewoodError, match=message):
        forest(tight, **options).fit(table.lazy(), "y")


def test_trees_stop_growing_where_the_model_would_outgrow_the_budget(table, tight):
    with pytest.warns(tw.TablewoodWarning, match="each tree stops at its best"):
        model = forest(tight, 100, min_samples_leaf=1).fit(table.lazy(), "y")
    assert len(model.ensemble_.leaf_weights) * 32 < 6_000_000 / 5


@pytest.mark.parametrize("estimator", [tw.BoostingRegressor, tw.TreeRegressor])
def test_other_estimators_take_a_sample_and_say_so(estimator, table, valid, as_parts):
    parts = as_parts(*table.sort("y").iter_slices(10_000), room=5_000_000)
    with pytest.warns(tw.TablewoodWarning, match=r"fitted on a sample of \d,\d+ of the 40,000"):
        model = estimator().fit(parts, "y")
    assert model.predict(valid).mean() == pytest.approx(valid["y"].mean(), abs=0.15)
    assert tw.evaluate(model, table.sort("y")).scored_on == tw.evaluate(model, parts).scored_on == "training"


def test_predictions_scores_and_importance_of_a_large_table_are_those_in_memory(table, valid, save, tight, monkeypatch):
    model, folder = forest(tight, 8).fit(table.lazy(), "y"), save(valid.iter_slices(6_000), "csv")
    np.testing.assert_array_equal(model.predict(folder), model.predict(valid))
    np.testing.assert_array_equal(model.predict_interval(folder, 0.8), model.predict_interval(valid, level=0.8))
    assert tw.predict(model, folder, keep="store").equals(tw.predict(model, valid, keep="store"))
    expected = tw.evaluate(model, valid)
    assert tw.evaluate(model, folder).frame.equals(expected.frame)

    monkeypatch.setattr(scoring, "_MOST_ROWS", 5_000)
    found = tw.evaluate(model, folder)
    assert (found.rows, found.scored_on, len(found.residuals)) == (20_000, "validation", 5_000)
    assert "a sample of 5,000" in repr(found)
    np.testing.assert_allclose(found.frame["validation"], expected.frame["validation"], rtol=1e-9)
    np.testing.assert_allclose(found.interval, expected.interval, rtol=0.002)
    assert tw.evaluate(model, table.lazy()).scored_on == tw.evaluate(model, table).scored_on == "training"

    ranked = tw.importance(model, save(valid.sort("x").iter_slices(500), name="sorted"), sample=1_500)
    assert ranked.columns[0] == "x"
    assert ranked.values[0] == pytest.approx(tw.importance(model, valid).values[0], rel=0.15)
    assert "sample of the table's 20,000 rows" in repr(ranked)
    assert not ranked.on_training_rows
    assert tw.importance(model, table.lazy()).on_training_rows


def test_weighted_scores_of_classes_add_up_over_blocks(valid, shop, as_parts, monkeypatch):
    model = tw.ForestClassifier(8, random_state=0).fit(shop(2_000).drop("y"), "label")
    rows = valid.sort("label").with_columns(w=pl.col("noise") % 3)
    expected = tw.evaluate(model, rows, sample_weight=rows["w"])
    monkeypatch.setattr(scoring, "_MOST_ROWS", 5_000)
    found = tw.evaluate(model, as_parts(rows[:0], *rows.iter_slices(3_000)), sample_weight="w")
    assert (found.rows, found.rows_without_target) == (expected.rows, expected.rows_without_target)
    np.testing.assert_array_equal(found.confusion, expected.confusion)
    for ours, theirs in zip(found.frame.to_dicts(), expected.frame.to_dicts(), strict=True):
        assert ours["validation"] == pytest.approx(theirs["validation"], rel=0.02 if ours["metric"] == "auc" else 1e-9)


def test_nothing_is_left_on_disk_and_a_folder_that_cannot_be_written_is_named(table, tight, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(tw.TablewoodError, match="constant"):
        forest(tight).fit(table.lazy().with_columns(y=1), "y")
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(tw.TablewoodError, match=r"Cannot keep .*gone.*TMPDIR"):
        forest(tight).fit(table.lazy(), "y")


def test_an_ignored_time_comes_from_the_same_run_of_a_query(shop):
    runs = []

    def shuffled(frame):
        runs.append(frame.sample(fraction=1, shuffle=True, seed=len(runs)))
        return runs[-1]

    query = shop(600).select("x", "day", "y").lazy().map_batches(shuffled, projection_pushdown=False)
    model = tw.BlendRegressor([tw.ForestRegressor(4)], time="day", kinds={"day": "ignore"}, random_state=0)
    found = model.fit(query, "y").predict_interval(runs[-1])
    np.testing.assert_array_equal(found, model.fit(runs[-1], "y").predict_interval(runs[-1]))
