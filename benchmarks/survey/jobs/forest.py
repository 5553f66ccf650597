"""Forests at equal settings. Our trees of a table also read parts of dates and means of levels."""

import pickle
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from contest import THREADS, job, ours, peer
from forest_libraries import FASTFOREST, INTELEX, OURS, SKLEARN, at_equal_settings
from keeping import keep, recall
from shapes import GAP, SIZES, TARGET

import tablewood as tw

job = partial(job, patience=100)  # to stop a peer ends the process, and its forest would have to be grown again
FEW_ROWS = 10_000  # with more, encoding is a trifle beside a peer's fit, and the peer gets the ready matrix


def fit(library, case, form):
    X, model = getattr(case.train, form), at_equal_settings(library, case, seed=0)
    return lambda: keep(case, (library, form), model.fit(X, TARGET if form == "file" else case.train.y))


def fitted(library, case, form):
    return recall(case, (library, form), fit(library, case, form))


def loss(case, form):
    return lambda model: case.loss(case.predict(model, getattr(case.test, form)))


def encoder(case, form):
    """A function that turns the training rows, in this form, into the peers' matrix. It knows the levels already."""
    frame, source = case.train.polars, getattr(case.train, form)
    levels = {column.name: column.unique().sort() for column in frame if column.dtype == pl.String}
    enums = {name: pl.Enum(values) for name, values in levels.items()}
    indexes = {name: pd.Index(values.to_pandas()) for name, values in levels.items()}

    def with_polars():
        table = pl.read_csv(source, schema={**frame.schema, TARGET: pl.Float64}) if form == "file" else source
        numbers = table.drop(TARGET, strict=False).cast(enums, strict=False).select(pl.all().to_physical())
        return numbers.cast(pl.Float32).fill_null(GAP).to_numpy(order="c")

    def with_pandas():
        codes = {name: index.get_indexer(source[name]) for name, index in indexes.items()}
        days = {name: column.to_numpy("M8[D]").view(int) for name, column in source.select_dtypes("datetime").items()}
        return np.nan_to_num(source.assign(**codes, **days).to_numpy(np.float32), copy=False, nan=GAP)

    return with_pandas if form == "pandas" else with_polars


@job("Forest: fit an array")
def fit_array(case):
    yield ours("array", fit(OURS, case, "array"), loss(case, "array"))
    # fastforest is the slower of the two at a million rows, and scikit-learn the slowest on any table.
    for library in [INTELEX, FASTFOREST] if len(case.train) < 10**6 else [INTELEX]:
        yield peer(library, fit(library, case, "array"), loss(case, "array"))


@job("Forest: fit a table", peers_of="Forest: fit an array")
def fit_table(case):
    for form in case.interfaces[1:]:
        yield ours(form, fit(OURS, case, form), loss(case, form))
    for form in case.interfaces[1:] if len(case.train) < FEW_ROWS and case.name in SIZES else ():
        encode, model = encoder(case, form), at_equal_settings(INTELEX, case, seed=0)
        yield peer(f"{form} + intelex", lambda e=encode, m=model: m.fit(e(), case.train.y), against=[form])


@job("Forest: predict an array")
def predict_array(case):
    for library, entry in (OURS, partial(ours, "array")), (INTELEX, partial(peer, INTELEX)):
        yield entry(partial(case.predict, fitted(library, case, "array"), case.train.array))


@job("Forest: predict a table")
def predict_table(case):
    for form in case.interfaces[1:]:
        yield ours(form, partial(case.predict, fitted(OURS, case, form), getattr(case.train, form)))
    for form in case.interfaces[1:]:
        encode, model = encoder(case, form), fitted(INTELEX, case, "array")
        yield peer(f"{form} + intelex", lambda e=encode, m=model: case.predict(m, e()), against=[form])


def ask_each_tree(method, case):
    X, is_small = case.train.array, len(case.train) < FEW_ROWS
    yield ours("array", partial(getattr(fitted(OURS, case, "array"), method), X))
    trees = fitted(INTELEX, case, "array").estimators_
    ask = "apply" if method == "apply" else "predict_proba" if case.classification else "predict"

    def by_tree():
        with ThreadPoolExecutor(THREADS) as pool:
            each = list((map if is_small else pool.map)(lambda tree: getattr(tree, ask)(X, check_input=False), trees))
        return np.std(each, axis=0) if method == "predict_spread" else np.array(each).T

    yield peer(SKLEARN, by_tree)


for method in ("apply", "predict_trees", "predict_spread"):
    job(f"Forest: {method}")(partial(ask_each_tree, method))


@job("Forest: save and load")
def save_and_load(case):
    path = Path(tempfile.mkdtemp(), "model")

    def through_our_file(model):
        model.save(path)
        return tw.load(path)

    def through_a_pickle(model):
        path.write_bytes(pickle.dumps(model))
        return pickle.loads(path.read_bytes())

    yield ours("file", partial(through_our_file, fitted(OURS, case, "array")))
    for library in [INTELEX, SKLEARN] if len(case.train) < FEW_ROWS else [INTELEX]:
        yield peer(library, partial(through_a_pickle, fitted(library, case, "array")))
