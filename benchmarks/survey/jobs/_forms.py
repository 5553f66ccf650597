"""One table in each interface's form, for us and for a peer that takes only a matrix."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl
from contest import THREADS, peer
from shapes import GAP, SHAPES, TARGET

LONG = ("2m", "a million levels")
SHORT = [shape for shape in SHAPES if shape not in LONG]
BUT_2M = [shape for shape in SHAPES if shape != "2m"]  # some of its rows are like some of 100k


def given(rows, form):
    """X and y."""
    return getattr(rows, form), TARGET if form == "file" else rows.y


def as_matrix(case, form):
    """What an analyst would write to get from each form to the forest's matrix. The levels are known from the fit."""
    if form == "array":
        return lambda X: X
    texts = {
        name: case.test.polars[name].unique() for name, kind in case.test.polars.schema.items() if kind == pl.String
    }
    codes = [pl.col(name).cast(pl.Enum(levels.sort()), strict=False) for name, levels in texts.items()]
    read = {"pandas": pl.from_pandas, "file": partial(pl.read_csv, schema=case.test.table.schema)}.get(
        form, pl.DataFrame
    )
    numbers = pl.all().to_physical().cast(pl.Float32).fill_null(GAP)
    return lambda X: read(X).drop(TARGET, strict=False).with_columns(codes).select(numbers).to_numpy()


def beside_glue(case, library, glue, forms=None, loss=None):
    """The peer starts from the same form as we do."""
    for form in forms or case.interfaces:
        X, prepare = getattr(case.train, form), as_matrix(case, form)
        yield peer(f"{library}, {form}", lambda X=X, prepare=prepare: glue(prepare(X)), loss, [form])


def beside_a_fit(case, library, glue, forms, loss=None):
    """Preparing the table is a trifle beside a peer's long fit, so past the smaller sizes it gets the ready matrix."""
    if case.name in ("1k", "100k"):
        yield from beside_glue(case, library, glue, forms, loss)
    else:
        yield peer(library, partial(glue, case.train.array), loss)


def in_threads(function, items):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(function, items))


def two_forms(case):
    """For jobs that read a table just as evaluate does."""
    return ("array", "polars") if case.name in LONG else case.interfaces


def width(case):
    return case.train.polars.width
