"""Seeded tables of every kind of column, with odd names, gaps and extreme values."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pytest

import tablewood as tw

NAMES = ["a", "A", " a ", "a.year", "a_1", "", "0", "x1", "^a.*$", "*", "größe", "名前", "a,b", 'a"b', "a\nb", "=1+1"]
NAMES += ["<b>", "{0}", "%s", "$a_$", "row", "column", "class", "prediction", "count", "None", "long " * 60]
WORDS = [
    "red",
    "Red ",
    "dark blue",
    "Grün",
    "東京",
    "a,b",
    'say "x"',
    "two\nlines",
    "=A1",
    "<i>",
    "$x^$",
    "🙂",
    "-",
    "7",
]
EXTREMES = [0.0, -0.0, 5e-324, 1e-300, 1e-39, 1.0, 1 + 2**-52, 4e38, 1e300, 1.7e308, -1.7e308, np.inf, -np.inf, np.nan]
START = datetime(2019, 1, 1)


def each(make, dtype=None):
    return lambda codes: pl.Series([make(code) for code in codes.tolist()], dtype=dtype)


def among(values, dtype=None):
    return each(lambda code: values[code % len(values)], dtype)


# Each turns codes from 0 to 999 into a column.
KINDS = {
    "float": each(lambda code: code / 7 - 30),
    "float32": each(lambda code: code / 10, pl.Float32),
    "int8": each(lambda code: code % 256 - 128, pl.Int8),
    "close large integers": each(lambda code: 2**62 + code, pl.Int64),
    "far large integers": among([-(2**63), 2**63 - 1, 2**63 - 2, 0, 2**53 + 1], pl.Int64),
    "unsigned": each(lambda code: 2**64 - 1 - code, pl.UInt64),
    "extremes": among(EXTREMES),
    "huge": each(lambda code: (code - 500) * 3e305),
    "tiny": each(lambda code: code * 1e-320),
    "heavy tail": each(lambda code: 1.3 ** (code % 200)),
    "decimal": each(lambda code: Decimal(code) / 100, pl.Decimal(9, 2)),
    "boolean": among([True, False]),
    "yes or no": among(["yes", "No", "Y", "n"]),
    "constant": among([3.5]),
    "constant text": among(["same"]),
    "nothing": among([None]),
    "empty numbers": among([None], pl.Float64),
    "words": among(WORDS),
    "categorical": among(WORDS[:5], pl.Categorical),
    "enum": among(["S", "M", "L"], pl.Enum(["S", "M", "L", "XL"])),
    "identifier": each("ID-{:05}".format),
    "postcode": each("{:05}".format),
    "sentence": each(lambda code: f"{['Mr', 'Mrs', 'Dr'][code % 3]}. Person {code}"),
    "money": each(lambda code: f"${code * 12.5:,.2f}"),
    "decimal comma": each(lambda code: f"{code / 4:.2f}".replace(".", ",")),
    "percent": each("{}%".format),
    "numbers among words": each(lambda code: str(code) if code % 9 else "unknown"),
    "date": each(lambda code: START.date() + timedelta(code)),
    "far dates": among([date.min, date.max, date(1677, 1, 1), date(1969, 12, 31), date(2024, 2, 29)]),
    "moment": each(lambda code: START + timedelta(hours=code * 7.3), pl.Datetime("ns")),
    "zoned moment": each(lambda code: START + timedelta(hours=code * 5), pl.Datetime("us", "Europe/Berlin")),
    "written date": each(lambda code: f"{START + timedelta(code):%d %b %Y}"),
    "day-first date": each(lambda code: f"{START + timedelta(code):%d/%m/%Y}"),
    "time": each(lambda code: time(code % 24, code % 60)),
    "duration": each(lambda code: timedelta(minutes=code * 11 - 600)),
}
AMOUNTS = [
    lambda score: score,
    lambda score: score * 1e60,
    lambda score: score * 1e-60,
    lambda score: 1e15 + np.round(score * 50),
    lambda score: np.exp(score * 6),
    lambda score: np.maximum(score - 0.5, 0),
]
LABELS = [[False, True], ["no", "yes"], [-1, 7, 2**40], [0.5, 1.0, 1.5], ["b", "", "a\n", "Ü", "<i>"], list(range(12))]


class Case(NamedTuple):
    X: pl.DataFrame
    y: pl.Series
    new: pl.DataFrame  # of the same columns, with other values and gaps
    kinds: dict[str, str]
    options: dict[str, Any]  # for whichever estimators have them
    beside: dict[str, np.ndarray]  # for `fit`


def draw_case(seed, has_classes, sizes):
    random = np.random.default_rng(seed)

    def pick(choices):
        return choices[random.integers(len(choices))]

    rows, width = pick(sizes), pick([1, 2, 4, 7, 12])
    names = [NAMES[place] for place in random.permutation(len(NAMES))[:width]]
    kinds, columns, score = {name: pick(list(KINDS)) for name in names}, {}, random.normal(0, 0.3, rows + 12)
    for name, kind in kinds.items():
        codes = random.integers(pick([2, 20, 1000, 1000]), size=rows + 12)
        gaps = random.random(rows + 12) < pick([0, 0, 0.1, 0.9])
        gaps[-1] |= pick([True, False])
        columns[name] = KINDS[kind](codes).gather(pl.Series(np.arange(rows + 12)).set(pl.Series(gaps), None))
        score += np.where(gaps, 0, codes / max(codes.max(), 1) - 0.5)
    if has_classes:
        labels = pick(LABELS)
        y = pl.Series("target", labels).gather(np.digitize(score, np.linspace(-0.7, 0.7, len(labels) + 1)[1:-1]))
    else:
        y = pl.Series("target", pick(AMOUNTS)(score))
    table = pl.DataFrame(columns)
    y = y[:rows].scatter(0, None) if pick([0, 0, 1]) else y[:rows]
    preparation = tw.Preparation(
        fill=pick([None, "median", "mode"]), one_hot_below=pick([0, 7]), categories_below=pick([0, 25])
    )
    options = {"preparation": preparation, "time": names[-1], "class_weight": "balanced", "log_target": True}
    beside = {"sample_weight": random.choice([0, 1e-9, 1, 1, 1e6], rows), "groups": random.integers(9, size=rows)}
    options, beside = (
        {name: one for name, one in given.items() if random.random() < 0.2} for given in (options, beside)
    )
    return Case(table[:rows], y, table[rows:], kinds, options, beside)


@pytest.fixture(scope="session")
def draw():
    return draw_case
