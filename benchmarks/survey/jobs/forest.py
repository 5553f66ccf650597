"""Forests at equal settings. Our trees of a table also read parts of dates and means of levels."""

import pickle
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from contest import THREADS, job, ours, peer
from forest_libraries import FASTFOREST, INTELEX, OURS, SKLEARN, at_equal_settings
from jobs._forms import beside_glue
from keeping import keep, recall
from shapes import SIZES, TARGET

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
    if len(case.train) < FEW_ROWS and case.name in SIZES:
        grow = partial(at_equal_settings(INTELEX, case, seed=0).fit, y=case.train.y)
        yield from beside_glue(case, INTELEX, grow, case.interfaces[1:], case.train, "c")


@job("Forest: predict an array")
def predict_array(case):
    for library, entry in (OURS, partial(ours, "array")), (INTELEX, partial(peer, INTELEX)):
        yield entry(partial(case.predict, fitted(library, case, "array"), case.train.array))


@job("Forest: predict a table")
def predict_table(case):
    for form in case.interfaces[1:]:
        yield ours(form, partial(case.predict, fitted(OURS, case, form), getattr(case.train, form)))
    ask = partial(case.predict, fitted(INTELEX, case, "array"))
    yield from beside_glue(case, INTELEX, ask, case.interfaces[1:], case.train, "c")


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
