"""Three small studies with planted truths, whose names and levels try to be more than text."""

import warnings
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import tablewood as tw

ODD = SimpleNamespace(
    markup='<b id="planted">bold</b> &amp; {{ 1 + 1 }}',
    script="</svg><script>console.error(1)</script>",
    formula="$x_1$",
    accents="Prix de l'été",
    cjk="面積\N{FULLWIDTH LEFT PARENTHESIS}平方米\N{FULLWIDTH RIGHT PARENTHESIS}",
    long="a_name_with_no_place_to_break_" * 4,
    levels=('"><img src=x>', "$y^2$ café", "東京都"),
)


@pytest.fixture(scope="session")
def odd():
    return ODD


@pytest.fixture(scope="session")
def odd_table():
    """The amount rises with the CJK column, and falls with the formula only where the markup has its last level."""
    random, rows = np.random.default_rng(0), 2_400
    size, slope, level = random.uniform(20, 200, rows), random.normal(size=rows), random.integers(3, size=rows)
    days, other = random.integers(0, 1_500, rows), random.normal(size=rows)
    logs = 8 + size / 100 + 0.3 * level - 0.5 * slope * (level == 2) + 0.1 * other + random.normal(0, 0.1, rows)
    columns = {
        ODD.accents: np.exp(logs).round(),
        ODD.cjk: size,
        ODD.formula: slope,
        ODD.markup: np.array(ODD.levels)[level],
        ODD.long: other,
        ODD.script: 5 * days + random.integers(0, 5, rows),
        "sold": [date(2018, 1, 1) + timedelta(int(day)) for day in days],
    }
    return pl.DataFrame(columns)


@pytest.fixture(scope="session")
def tables(odd_table):
    amount = odd_table[ODD.accents]
    noisy = amount.log().to_numpy() + np.random.default_rng(1).normal(0, 0.3, len(amount))
    classes = [*ODD.levels, ODD.markup, ODD.long, "f", "g"]

    def cut_into(labels):
        edges = np.quantile(noisy, np.linspace(0, 1, len(labels) + 1)[1:-1])
        return odd_table.with_columns(pl.Series(ODD.accents, np.array(labels)[np.digitize(noisy, edges)]))

    return {
        "amounts": odd_table.with_columns((amount * 0.05).alias(f"fee {ODD.markup}")),
        "two classes": cut_into(ODD.levels[:2]),
        "many classes": cut_into(classes).drop("sold", ODD.script),
    }


@pytest.fixture(scope="session")
def studies(tables):
    options = {
        "amounts": {"time": "sold", "metric": "rmsle"},
        "two classes": {"time": "sold", "skip": "derive"},
        "many classes": {"effort": "quick", "skip": "derive"},
    }
    with warnings.catch_warnings(action="ignore", category=tw.TablewoodWarning):
        return {kind: tw.fit(table, ODD.accents, n_jobs=1, **options[kind]) for kind, table in tables.items()}


@pytest.fixture(scope="session")
def reports(studies, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    with warnings.catch_warnings(action="error"):
        return {kind: study.report(folder / f"{kind}.html") for kind, study in studies.items()}


@pytest.fixture(params=["amounts", "two classes", "many classes"])
def kind(request):
    return request.param
