"""What a budget cuts. benchmarks/study.py measures how well it is kept."""

import numpy as np
import polars as pl

import tablewood as tw


def table():
    random = np.random.default_rng(0)
    rows = pl.DataFrame(random.normal(size=(2100, 3)), ["a", "b", "c"])
    return rows.with_columns(y=pl.col("a") + random.normal(size=2100)).with_columns(fee=pl.col("y") * 2)


def test_the_smallest_budget_still_drops_leaks_and_names_what_it_skipped():
    study = tw.fit(table(), "y", budget=1e-6, n_jobs=1)
    cut = {step for step, reason in study.skipped if "budget" in reason}
    assert cut == {"placeholders", "derive", "simplify", "blend", "trees", "refit", "segments", "budget"}
    assert study.kept_columns == ("a", "b", "c")
    assert 0.9 < study.score.value < study.score.baseline
    assert "Cut by the budget" in str(study)


def test_a_budget_cuts_the_blend_where_the_times_allow_no_trial():
    study = tw.fit(table().with_columns(t=np.arange(2100) // 2095), "y", time="t", budget=1e-6, n_jobs=1)
    assert not study.decisions[1:]
    assert study.score.model == "forest"
    assert "budget" in dict(study.skipped)["blend"]


def test_an_ample_budget_changes_nothing():
    free, limited = (tw.fit(table(), "y", effort="quick", budget=budget, n_jobs=1) for budget in (None, 1e6))
    assert (free.score, free.decisions, free.skipped) == (limited.score, limited.decisions, limited.skipped)
