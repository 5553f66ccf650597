"""Forests at equal settings. Peers get the ready matrix; our times from frames and files include preparing them."""

import pickle
import sys
import tempfile
from functools import partial
from pathlib import Path

from contest import job, ours, peer
from shapes import SIZES, TARGET

import tablewood as tw

sys.path.append(str(Path(__file__).parents[2]))
from forest_libraries import FASTFOREST, INTELEX, OURS, SKLEARN, at_equal_settings

FITTED = {}  # of the latest table, so that each forest is grown once


def fit(library, case, form):
    X = getattr(case.train, form)
    model = at_equal_settings(library, case, seed=0)
    return lambda: keep(case, library, form, model.fit(X, TARGET if form == "file" else case.train.y))


def keep(case, library, form, model):
    if len(case.train) >= 1_000:
        for key in [key for key in FITTED if key[0] != case.name]:
            del FITTED[key]
        FITTED[case.name, library, form] = model
    return model


def fitted(library, case, form):
    known = FITTED.get((case.name, library, form)) if len(case.train) >= 1_000 else None
    return fit(library, case, form)() if known is None else known


def loss(case, form):
    return lambda model: case.loss(case.predict(model, getattr(case.test, form)))


@job("Forest: fit", patience=15)
def fit_forest(case):
    for form in case.interfaces:
        yield ours(form, fit(OURS, case, form), loss(case, form))
    # fastforest is the slower of the two at a million rows, and scikit-learn the slowest on any table.
    for library in [INTELEX, FASTFOREST] if len(case.train) < 10**6 else [INTELEX]:
        yield peer(library, fit(library, case, "array"), loss(case, "array"))


@job("Forest: predict")
def predict(case):
    yield ours("array", partial(case.predict, fitted(OURS, case, "array"), case.train.array))
    yield peer(INTELEX, partial(case.predict, fitted(INTELEX, case, "array"), case.train.array))


@job("Forest: predict a table")
def predict_tables(case):
    for form in case.interfaces[1:]:
        yield ours(form, partial(case.predict, fitted(OURS, case, form), getattr(case.train, form)))
    yield peer(INTELEX, partial(case.predict, fitted(INTELEX, case, "array"), case.train.array))


@job("Forest: save and load", SIZES)
def save_and_load(case):
    path = Path(tempfile.mkdtemp(), "model")

    def through_our_file(model):
        model.save(path)
        return tw.load(path)

    def through_a_pickle(model):
        path.write_bytes(pickle.dumps(model))
        return pickle.loads(path.read_bytes())

    yield ours("file", partial(through_our_file, fitted(OURS, case, "array")))
    for library in [INTELEX, SKLEARN] if len(case.train) < 10**5 else [INTELEX]:
        yield peer(library, partial(through_a_pickle, fitted(library, case, "array")))
