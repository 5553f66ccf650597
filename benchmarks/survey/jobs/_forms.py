"""One table in each interface's form, for us and for a peer that takes only a matrix."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from contest import THREADS, peer
from shapes import GAP, SHAPES, TARGET

MANY_TEXTS = 5_000  # rows
LONG = ("2m", "a million levels")
SHORT = [shape for shape in SHAPES if shape not in LONG]
BUT_2M = [shape for shape in SHAPES if shape != "2m"]  # some of its rows are like some of 100k


def given(rows, form):
    """X and y."""
    return getattr(rows, form), TARGET if form == "file" else rows.y


def as_matrix(form, learned, order="fortran"):
    """What an analyst would write to get from a form to a matrix. The levels of the rows `learned` are known."""
    if form == "array":
        return lambda X: X
    levels = {column.name: column.unique().sort() for column in learned.polars if column.dtype == pl.String}
    casts = [pl.col(name).cast(pl.Enum(values), strict=False) for name, values in levels.items()]
    casts += [pl.col(pl.Datetime).cast(pl.Date)] if form == "pandas" else []
    numbers = pl.exclude(TARGET).to_physical().cast(pl.Float32).fill_null(GAP)
    indexes, schema = {name: pd.Index(values.to_pandas()) for name, values in levels.items()}, learned.table.schema

    def with_polars(X):
        table = pl.read_csv(X, schema=schema) if form == "file" else pl.from_pandas(X) if form == "pandas" else X
        return table.with_columns(casts).select(numbers).to_numpy(order=order)

    def with_pandas(X):
        codes = {name: index.get_indexer(X[name]) for name, index in indexes.items()}
        days = {"day": X["day"].to_numpy("M8[D]").view(int)} if "day" in X else {}
        values = (X.drop(columns=TARGET) if TARGET in X else X).assign(**codes, **days).to_numpy(np.float32)
        return np.where(np.isnan(values), np.float32(GAP), values)

    def from_pandas(X):
        """pandas is the quicker, but for looking up many texts."""
        return with_polars(X) if levels and len(X) >= MANY_TEXTS else with_pandas(X)

    return from_pandas if form == "pandas" else with_polars


def beside_glue(case, library, glue, forms=None, learned=None, order="fortran"):
    """The peer starts from the same form as we do."""
    for form in forms or case.interfaces:
        X, prepare = getattr(case.train, form), as_matrix(form, learned or case.test, order)
        yield peer(f"{library}, {form}", lambda X=X, prepare=prepare: glue(prepare(X)), against=[form])


def beside_a_fit(case, library, glue, forms, loss=None):
    """Preparing the table is a trifle beside a peer's long fit, so past the smaller sizes it gets the ready matrix."""
    is_small = case.name in ("1k", "100k")
    for form in forms if is_small else ["array"]:
        X, prepare = getattr(case.train, form), as_matrix(form, case.train)
        own_loss = loss and partial(loss, X=prepare(getattr(case.test, form)))
        yield peer(f"{library}, {form}", lambda X=X, prepare=prepare: glue(prepare(X)), own_loss, [form] * is_small)


def in_threads(function, items):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(function, items))


def two_forms(case):
    """For jobs that read a table just as evaluate does."""
    return ("array", "polars") if case.name in LONG else case.interfaces


def width(case):
    return case.train.polars.width
