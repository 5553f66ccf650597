"""The reported score owes nothing to the rows that give it."""

import numpy as np
import polars as pl
import pytest

import tablewood as tw

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def table_of(rows, seed, width=4, signal=1.0):
    random = np.random.default_rng(seed)
    table = pl.DataFrame(random.normal(size=(rows, width)), [f"x{number}" for number in range(width)])
    return table.with_columns(y=signal * (pl.col("x0") + pl.col("x1").abs()) + random.normal(size=rows))


def quick(table, **options):
    return tw.fit(table, "y", effort="quick", n_jobs=1, **options)


@pytest.mark.parametrize(("rows", "time"), [(150, None), (2100, None), (2100, "t"), (400, "t")])
def test_the_targets_of_scored_rows_change_nothing_in_their_predictions(rows, time):
    table = table_of(rows, 0).with_columns(t=np.arange(rows) + 0.5)
    held = quick(table, time=time).held_out
    spoiled = table["y"].to_numpy().copy()
    last = held.positions[held.table_rows]
    spoiled[last] = 3 * table["x3"].to_numpy()[last]
    again = quick(table.with_columns(y=spoiled), time=time).held_out
    np.testing.assert_array_equal(again.predictions[again.table_rows], held.predictions[held.table_rows])


def test_a_leak_is_kept_from_the_score_of_every_fold():
    assert quick(table_of(200, 0).with_columns(fee=pl.col("y") * 2)).score.value > 0.9


@pytest.mark.parametrize(("metric", "centre"), [("rmse", np.mean), ("mae", np.median)])
def test_the_baseline_of_a_fold_has_not_seen_its_rows(metric, centre):
    table = table_of(40, 0).with_columns(g=np.arange(40) // 10).with_columns(pl.col("y") + 5 * pl.col("g"))
    y, groups = table["y"].to_numpy(), table["g"].to_numpy()
    misses = np.abs(y - [centre(y[groups != group]) for group in groups])
    expected = misses.mean() if metric == "mae" else np.sqrt(np.mean(misses**2))
    assert quick(table, group="g", metric=metric).score.baseline == pytest.approx(expected)


@pytest.mark.parametrize("rows", [300, 2100])
def test_columns_are_ranked_by_unseen_rows_and_not_by_their_number_of_values(rows):
    table = table_of(rows, 0, signal=0).with_columns(flag=np.arange(rows) % 2)
    study = quick(table.with_columns(pl.col("y") + pl.col("flag")), skip=["derive", "simplify"])
    assert study.model.feature_importances_[-1] < 0.5 < study.importances["flag"]
    assert study.verdict[-1].startswith("It uses 5 columns, above all flag")
    assert study.held_out.importance.rows == study.validation_rows


@pytest.mark.parametrize("seed", range(4))
def test_on_pure_noise_there_is_nothing_to_learn(seed):
    table = table_of(150 if seed < 2 else 2100, seed, width=30, signal=0)
    study = quick(table.with_columns(pl.col("y") > 0) if seed % 2 else table)
    assert not study.has_signal
    assert "nothing to learn" in study.verdict[0]
    assert study.score.high > study.score.baseline


def test_a_few_huge_amounts_do_not_hide_a_signal():
    assert quick(table_of(150, 0, signal=2).with_columns(pl.col("y").exp()), skip=["derive"]).has_signal


@pytest.mark.parametrize("signal", [0, 2])
@pytest.mark.parametrize("time", [None, "t"])
def test_a_rare_class_shows_a_signal_by_its_order_and_is_never_ruled_out(signal, time):
    table = table_of(20_000, 0, signal=signal).with_columns(
        pl.col("y") > pl.col("y").quantile(0.996), t=np.arange(20_000)
    )
    study = quick(table, time=time, ignore="t", skip=["derive", "drift", "simplify", "recent"])
    assert study.has_signal == bool(signal)
    assert study.held_out.predictions.min() > 0
    assert study.score.value < (0.8 if signal else 1.15) * study.score.baseline


def test_rows_that_cannot_show_a_signal_neither_claim_nor_deny_one():
    table = table_of(120, 0, signal=3).with_columns(g=np.arange(120) // 60, t=np.arange(120))
    two_groups = quick(table, group="g")
    one_class = quick(table.with_columns(y=(pl.col("y") > 3) & (pl.col("t") < 50)), time="t", ignore="g")
    assert (two_groups.has_signal, one_class.has_signal) == (False, False)
    assert "so few groups cannot rule out chance" in two_groups.verdict[0]
    assert "y is always False" in one_class.verdict[0]


def test_the_interval_is_wider_where_the_rows_of_a_group_err_together():
    table = table_of(2400, 0).with_columns(g=np.arange(2400) // 40)
    table = table.with_columns(pl.col("y") + np.random.default_rng(1).normal(0, 2, 60).repeat(40))
    skip = ["derive", "simplify"]
    together, apart = quick(table, group="g", skip=skip).score, quick(table, ignore="g", skip=skip).score
    assert together.high / together.low - 1 > 2 * (apart.high / apart.low - 1)


def test_the_interval_mostly_holds_the_final_models_true_score():
    """benchmarks/study.py measures the share on many more tables."""
    future, held = table_of(5000, 99, width=2), 0
    for seed in range(20):
        study = quick(table_of(50, seed, width=2), random_state=seed)
        truth = np.sqrt(np.mean((study.model.predict(future) - future["y"].to_numpy()) ** 2))
        held += study.score.low <= truth <= study.score.high
    assert held >= 15


def test_the_threads_change_nothing():
    one, two = (tw.fit(table_of(2100, 0), "y", effort="quick", n_jobs=threads) for threads in (1, 2))
    assert (one.score, one.decisions) == (two.score, two.decisions)
