"""What the page says is true of the table: checked against planted effects, and against NumPy and scikit-learn."""

import re
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix

import tablewood as tw
from tablewood.explain.contributions import Contributions
from tablewood.models.links import finish
from tablewood.plots.ruler import Ruler
from tablewood.report.charts.axis import WIDE, Axis
from tablewood.report.figures.effects import interaction_figure
from tablewood.report.words import MINUS, SHARES, Units, value
from tablewood.workflow.reporting.contents import gather_contents
from tablewood.workflow.reporting.failures import band_means
from tablewood.workflow.reporting.steps import steps_of


@pytest.fixture(scope="module")
def contents(studies):
    return {kind: gather_contents(study) for kind, study in studies.items()}


def titled(figures, title):
    (figure,) = (one for one in figures if one.title == title)
    return figure


def test_the_planted_effects_are_found_and_put_in_words(contents, odd):
    found = contents["amounts"].explanations
    assert list(found.main_columns[:3]) == [odd.cjk, odd.markup, odd.formula]
    assert "rises from" in titled(found.effects, odd.cjk).caption
    assert "falls from" in titled(found.effects, odd.formula).caption
    assert f"highest where {odd.markup} is {odd.levels[2]}" in titled(found.effects, odd.markup).caption
    assert found.interaction.title == f"Strongest interaction: {odd.formula} and {odd.markup}"
    most, least = re.findall(r"by .([\d.]+)% where", found.interaction.caption)
    assert f"{MINUS}{most}% where {odd.markup} = {odd.levels[2]}" in found.interaction.caption
    assert float(most) > 65 > 30 > float(least)  # e to the power of -0.5 x 3.3 standard deviations, against nothing


def test_an_interaction_is_shown_where_it_lies_even_if_it_only_turns_the_slope():
    x = np.tile(np.arange(5.0), 60)
    level = np.repeat(list("abcdef"), [60, 60, 55, 55, 40, 30])
    X = {"x": x, "level": level}
    tree = tw.TreeRegressor().fit(X, np.where(level == "f", 200 - 100 * x, 100 * x))
    found = interaction_figure(tw.dependence(tree, X, ("x", "level")), Units(0), in_logs=False)
    assert "from 0 to 4" in found.caption
    assert f"by {MINUS}400 where level = f" in found.caption
    assert "by +400 where level = a" in found.caption
    assert [key.text[-1] for key in found.chart.keys[:4]] == list("abcf")


def test_the_leak_comes_first_and_the_page_has_one_ranking(contents, studies, odd):
    overview = contents["amounts"].overview
    assert overview.worries[0].columns == (f"fee {odd.markup}",)
    first, second = contents["amounts"].explanations.main_columns[:2]
    assert f"above all {first}, {second}" in overview.verdict[-1]
    assert list(studies["amounts"].importances)[:2] == [first, second]


def test_each_example_is_the_row_that_it_names_and_its_steps_lead_to_its_prediction(contents, studies, tables, kind):
    held, table, examples = studies[kind].held_out, tables[kind], contents[kind].explanations.examples
    assert [one.title for one in examples] == ["A typical row", "A sure one", "A bad miss"]
    losses = []
    for example in examples:
        row = table[int(re.match(r"Row ([\d,]+),", example.caption)[1].replace(",", "")) - 1]
        steps, actual = [one for one in example.chart.rows if one.bar], row[0, studies[kind].target]
        assert [step.bar[0] for step in steps[1:]] == [step.bar[1] for step in steps[:-1]]
        if kind == "amounts":
            predicted = held.model.predict(row)[0]
            assert example.chart.rows[-1].dots[0][0] == actual
            losses.append(abs(np.log1p(predicted) - np.log1p(actual)))
        else:
            chances = held.model.predict_proba(row)[0]
            predicted = chances[1] if len(chances) == 2 else chances.max()
            losses.append(1 - chances[held.model.classes_ == actual][0])
        assert steps[-1].bar[1] == pytest.approx(predicted, rel=1e-3)
        assert {f"{name} = {value(row[0, name])}" for name in row.columns} & {step.label for step in steps}

    if kind == "amounts":
        every = np.abs(np.log1p(held.predictions) - np.log1p(held.truth))
    else:
        every = 1 - held.predictions[np.arange(len(held.truth)), held.truth]
    assert np.mean(every < losses[0]) == pytest.approx(0.5, abs=0.06)
    assert losses[2] == pytest.approx(every.max())


@pytest.mark.parametrize(("scale", "outputs"), [("log1p", 1), ("log-odds", 1), ("log-odds", 4)])
def test_converted_steps_are_what_many_small_turns_of_each_column_add_up_to(scale, outputs):
    random = np.random.default_rng(0)
    baseline, values = random.normal(size=outputs), random.normal(size=(5, outputs))
    prediction = finish((baseline + values.sum(axis=0))[None], scale)
    if scale == "log1p":
        given = None, baseline[0], values[None, :, 0]
    elif outputs == 1:
        given = np.arange(2), np.append(-baseline, baseline), np.hstack([-values, values])[None]
    else:
        given = np.arange(outputs), baseline, values[None]
    steps = steps_of(Contributions("shap", scale, "y", tuple("abcde"), *given, prediction, None))

    turns = 2_000
    way = finish(baseline + np.vstack([0 * baseline, np.tile(values / turns, (turns, 1))]).cumsum(axis=0), scale)
    way = way if steps.code is None else way[:, steps.code]
    assert steps.sizes == pytest.approx(np.diff(way).reshape(turns, -1).sum(axis=0), rel=0.01, abs=1e-4)
    assert (steps.start, steps.start + steps.sizes.sum(), steps.end) == pytest.approx(way[[0, -1, -1]], rel=1e-4)


def test_the_misses_are_those_of_the_verdict(contents, studies):
    held, rows = (
        studies["amounts"].held_out,
        titled(contents["amounts"].failures, "How large the misses are").chart.rows,
    )
    for row, share in zip(rows, (0.5, 0.8, 0.9, 0.99), strict=True):
        assert np.mean(np.abs(held.predictions - held.truth) <= row.bar[1]) == pytest.approx(share, abs=0.003)
    assert rows[0].text in studies["amounts"].verdict[0]


def test_counts_of_classes_are_those_of_scikit_learn(contents, studies):
    held, figures = studies["many classes"].held_out, contents["many classes"].failures
    expected = confusion_matrix(held.truth, held.predictions.argmax(axis=1))
    assert (titled(figures, "Right and wrong, by class").chart.counts == expected).all()
    missed = np.sort(1 - expected.diagonal() / expected.sum(axis=1))[::-1]
    assert [row.bar[1] for row in titled(figures, "The hardest classes").chart.rows] == pytest.approx(missed)


def test_the_top_fifth_holds_what_sorting_finds(contents, studies):
    held = studies["two classes"].held_out
    top = np.argsort(-held.predictions[:, 1])[: len(held.truth) // 5]
    said = re.search(r"holds (\d+)%", titled(contents["two classes"].failures, "How well it ranks the rows").caption)
    assert int(said[1]) == pytest.approx(100 * held.truth[top].sum() / held.truth.sum(), abs=1)


def test_periods_keep_equal_times_together_and_leave_out_gaps():
    times = pl.Series([date(2020, month, 1) for month in (3, 1, 2) for _ in range(20)] + [None])
    actual = np.append(np.repeat([30.0, 10, 20], 20), 1e9)
    means = band_means(times, actual, actual + 1, in_logs=False)
    assert means.middles == [date(2020, month, 1) for month in (1, 2, 3)]
    assert (means.actual.tolist(), means.predicted.tolist()) == ([10, 20, 30], [11, 21, 31])
    assert band_means(pl.Series([1, 1]), np.array([0.0, 99]), np.zeros(2), True).actual == pytest.approx([9])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=4), st.booleans())
def test_an_axis_holds_its_values_and_its_ticks_are_distinct(values, in_logs):
    values = np.abs(values) + 1e-9 if in_logs else np.array(values)
    axis = Axis.over("", values, in_logs=in_logs, room=WIDE)
    places = axis.place([*values, *(tick.value for tick in axis.ticks)])
    assert ((places >= 0) & (places <= 100)).all()
    assert len({tick.text for tick in axis.ticks}) == len(axis.ticks)


def test_a_placeholder_and_a_gap_keep_their_ticks():
    years = Ruler("year", [1000, *range(1990, 2012), None], np.array([True, *[False] * 22, True]))
    texts = [tick.text for tick in Axis.along(years).ticks]
    assert (texts[0], texts[-1]) == ("1000", "missing")
    hours = [datetime(2020, 1, 1) + timedelta(hours=hour) for hour in range(20)]
    assert 1 <= len(Axis.along(Ruler("when", hours, np.zeros(20, bool))).ticks) <= 3


def test_numbers_keep_the_digits_that_tell_them_apart():
    assert Units.of(np.array([9_000.0, 90_000]))(12_345.6) == "12,346"
    assert Units.of(np.array([2001.1, 2001.9]))(2001.456) == "2,001.456"
    assert Units.of(np.array([1e-9, 9e-9]))(2.5e-9).startswith("2.5e")
    assert [SHARES(share) for share in (0, 1e-5, 0.034, 0.5, 0.9999, 1)] == [
        "0%",
        "under 0.1%",
        "3.4%",
        "50%",
        "over 99.9%",
        "100%",
    ]
