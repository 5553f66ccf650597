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


def as_matrix(case, form, learned):
    """What an analyst would write to get from each form to a matrix. The levels of the rows `learned` are known."""
    if form == "array":
        return lambda X: X
    texts = {column.name: column.unique() for column in learned.polars if column.dtype == pl.String}
    codes = [pl.col(name).cast(pl.Enum(levels.sort()), strict=False) for name, levels in texts.items()]
    codes += [pl.col(pl.Datetime).cast(pl.Date)] if form == "pandas" else []
    read = {"pandas": pl.from_pandas, "file": partial(pl.read_csv, schema=case.test.table.schema)}.get(
        form, pl.DataFrame
    )
    numbers = pl.all().to_physical().cast(pl.Float32).fill_null(GAP)
    return lambda X: read(X).drop(TARGET, strict=False).with_columns(codes).select(numbers).to_numpy()


def beside_glue(case, library, glue, forms=None):
    """The peer starts from the same form as we do."""
    for form in forms or case.interfaces:
        X, prepare = getattr(case.train, form), as_matrix(case, form, case.test)
        yield peer(f"{library}, {form}", lambda X=X, prepare=prepare: glue(prepare(X)), against=[form])


def beside_a_fit(case, library, glue, forms, loss=None):
    """Preparing the table is a trifle beside a peer's long fit, so past the smaller sizes it gets the ready matrix."""
    is_small = case.name in ("1k", "100k")
    for form in forms if is_small else ["array"]:
        X, prepare = getattr(case.train, form), as_matrix(case, form, case.train)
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
