"""Simulated tables of sizes and shapes that no default was tuned on. Nothing here uses tablewood."""

import sys
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

sys.path.append(str(Path(__file__).parents[1]))  # for the whole survey: what it shares with the other benchmarks
from measures import loss_of

TARGET = "y"
GAP = -999  # below every value, for peers that take no NaN
TEST_ROWS = 20_000
FILES = tempfile.TemporaryDirectory(prefix="tablewood-survey-")


@dataclass(frozen=True)
class Rows:
    """The same rows in each form that a user may hold them in."""

    polars: pl.DataFrame  # without the target
    y: np.ndarray  # float64, or class codes from 0

    @cached_property
    def pandas(self):
        return self.polars.to_pandas()

    @cached_property
    def array(self):
        """float32 in C order: the code in each text, days for a date, GAP for a gap."""
        numbers = self.polars.select(
            column.str.slice(1).cast(pl.Int32) if kind == pl.String else column.to_physical()
            for column, kind in ((pl.col(name), kind) for name, kind in self.polars.schema.items())
        )
        return numbers.cast(pl.Float32).fill_null(GAP).to_numpy(order="c", writable=True)

    @cached_property
    def table(self):
        return self.polars.with_columns(pl.Series(TARGET, self.y))

    @cached_property
    def file(self):
        """A CSV file, with the target."""
        self.table.write_csv(path := Path(tempfile.mkdtemp(dir=FILES.name), "table.csv"))
        return path

    @cached_property
    def parquet(self):
        self.table.write_parquet(path := Path(tempfile.mkdtemp(dir=FILES.name), "table.parquet"))
        return path

    def __getitem__(self, rows):
        return Rows(self.polars[rows], self.y[rows])

    def __len__(self):
        return len(self.y)


@dataclass(frozen=True)
class Case:
    name: str
    train: Rows
    test: Rows

    @property
    def classification(self):
        return self.train.y.dtype.kind == "i"

    @property
    def interfaces(self):
        """Attributes of Rows. Every form is timed at the three sizes, and the two extremes on the odd shapes."""
        return ("array", "pandas", "polars", "file") if self.name in SIZES else ("array", "polars")

    def predict(self, model, X):
        return model.predict_proba(X) if self.classification else model.predict(X)

    def loss(self, predictions):
        return loss_of(predictions, self.test.y, self.classification)


def load(name, seed=0):
    """Tune on another seed than the benchmark's."""
    make, rows = SHAPES[name]
    columns, y = make(np.random.default_rng(seed), rows + (min(TEST_ROWS, rows) if name != "rare positives" else rows))
    whole = Rows(pl.DataFrame(columns, nan_to_null=True), y)
    case = Case(name, whole[:rows], whole[rows:])
    return replace(case, train=case.train[np.argsort(case.train.y)]) if name == "sorted rows" else case


def miniature(classes):
    """A few rows to import, load and compile on, with a target of as many classes, or of numbers for 0."""
    columns, y = _mixed(np.random.default_rng(0), 400)
    whole = Rows(pl.DataFrame(columns, nan_to_null=True), y.argsort().argsort() * classes // len(y) if classes else y)
    return Case("1k", whole[:300], whole[300:])


def _text(codes):
    return "k" + pl.Series(codes).cast(pl.String).str.zfill(7)


def _numbers(rng, rows, count):
    """Columns, and a signal with a curve, a step and an interaction in the first six."""
    x = rng.standard_normal((count, rows), np.float32).round(3)
    signal = 2 * np.sin(x[0]) + x[1] * x[2] + (x[3] > 0.5) + 0.5 * np.abs(x[4]) + 0.3 * x[5]
    return {f"x{index}": column for index, column in enumerate(x)}, signal.astype(np.float64)


def _mixed(rng, rows, noise=1.0):
    columns, signal = _numbers(rng, rows, 12)
    columns["x5"][rng.random(rows) < 0.1] = np.nan
    columns["amount"] = rng.lognormal(5, 1, rows).round(2)
    columns["count"] = rng.poisson(3, rows)
    columns["flag"] = (rng.random(rows) < 0.2).astype(np.int64)
    for levels in (3, 12, 50, 400):
        codes = (levels * rng.random(rows) ** 2).astype(int)
        columns[f"of{levels}"] = _text(codes)
        signal += rng.normal(0, 0.4, levels)[codes]
    days = rng.integers(17_000, 19_000, rows)
    columns["day"] = pl.Series(days).cast(pl.Date)
    return columns, signal + 0.4 * np.sin(days * 2 * np.pi / 365.25) + rng.normal(0, noise, rows)


def _wide(rng, rows):
    columns, signal = _numbers(rng, rows, 3_000)
    return columns, signal + rng.normal(0, 0.5, rows)


def _many_classes(rng, rows):
    y = rng.integers(0, 150, rows)
    x = rng.normal(0, 1, (150, 20))[y] + rng.normal(0, 0.8, (rows, 20))
    return {f"x{index}": column.round(3) for index, column in enumerate(x.T)}, y


def _rare_positives(rng, rows):
    columns, score = _mixed(rng, rows, noise=0.5)
    return columns, (score > np.quantile(score, 0.999)).astype(np.int64)


def _indicators(rng, rows):
    columns, signal = _numbers(rng, rows, 6)
    for index in range(400):
        columns[f"has{index}"] = flags = (rng.random(rows) < rng.uniform(0.0005, 0.005)).astype(np.int8)
        signal += flags * (rng.normal(0, 3) if index % 4 == 0 else 0)
    return columns, signal + rng.normal(0, 0.5, rows)


def _million_levels(rng, rows):
    columns, signal = _numbers(rng, rows, 6)
    codes = np.where(rng.random(rows) < 0.3, rng.integers(0, 5_000, rows), rng.integers(0, 4_000_000, rows))
    return columns | {"customer": _text(codes)}, signal + rng.normal(0, 1, 4_000_000)[codes] + rng.normal(0, 0.5, rows)


def _mostly_missing(rng, rows):
    x = np.where(rng.random((60, rows)) < 0.05, rng.standard_normal((60, rows)).round(3), np.nan)
    y = rng.normal(0, 1, 60) @ np.nan_to_num(x) + rng.normal(0, 0.5, rows)
    return {f"x{index}": column for index, column in enumerate(x)}, y


def _heavy_tail(rng, rows):
    columns, score = _mixed(rng, rows, noise=0.5)
    return columns, np.exp(0.7 * score)


SIZES = {"1k": (_mixed, 1_000), "100k": (_mixed, 100_000), "2m": (_mixed, 2_000_000)}
ODD = {
    "3,000 columns": (_wide, 3_000),
    "150 classes": (_many_classes, 30_000),
    "rare positives": (_rare_positives, 100_000),
    "rare indicators": (_indicators, 30_000),
    "a million levels": (_million_levels, 1_700_000),
    "95% missing": (_mostly_missing, 60_000),
    "sorted rows": (_mixed, 100_000),
    "heavy tail": (_heavy_tail, 100_000),
}
SHAPES = SIZES | ODD
