"""Single trees, their splits and their rules, beside scikit-learn's."""

from functools import partial

import numpy as np
import polars as pl
from contest import THREADS, job, ours, peer
from forest_libraries import SKLEARN
from jobs._forms import BUT_2M, beside_a_fit, beside_glue, given, in_threads, two_forms, width
from keeping import kept
from shapes import SHAPES, TARGET
from sklearn import tree

import tablewood as tw


def their_tree(case, **settings):
    kind = tree.DecisionTreeClassifier if case.classification else tree.DecisionTreeRegressor
    return kind(random_state=0, **settings)


def our_tree(case, family="Tree", **settings):
    return getattr(tw, family + ("Classifier" if case.classification else "Regressor"))(n_jobs=THREADS, **settings)


def criterion(case):
    return "gini" if case.classification else "variance"


@job("best_splits", patience=3)
def best_splits(case):
    for form in two_forms(case):
        yield ours(form, partial(tw.best_splits, *given(case.train, form), criterion(case), n_jobs=THREADS))

    def stumps(X):
        return in_threads(lambda at: their_tree(case, max_depth=1).fit(X[:, [at]], case.train.y), range(X.shape[1]))

    yield from beside_a_fit(case, SKLEARN, stumps, two_forms(case))


def their_split_scores(values, y):
    """The fall in variance or Gini at each threshold, in NumPy."""
    order = np.argsort(values)
    values, left = values[order], np.arange(1, len(y))
    sums = np.cumsum(y[order, None] == np.arange(y.max() + 1) if y.dtype.kind == "i" else y[order, None], axis=0)
    cuts = np.flatnonzero(values[1:] != values[:-1])
    sides = (sums[cuts], left[cuts]), (sums[-1] - sums[cuts], len(y) - left[cuts])
    scores = sum(np.square(total).sum(axis=1) / rows for total, rows in sides)
    return pl.DataFrame({"threshold": values[cuts], "score": scores, "left_rows": left[cuts]})


@job("split_scores")
def split_scores(case):
    for form in case.interfaces:
        yield ours(form, partial(tw.split_scores, *given(case.train, form), "x0", criterion(case)))
    X, y, others = case.train.array, case.train.y, [form for form in case.interfaces if form != "file"]
    yield peer("NumPy", lambda: their_split_scores(X[:, 0], y), against=others)
    if "file" in case.interfaces:
        read = partial(pl.read_csv, case.train.file, columns=["x0", TARGET])
        yield peer("Polars, NumPy", lambda: their_split_scores(*(one.to_numpy() for one in read())), against=["file"])


def fitting(case, family, settings, theirs, forms):
    def loss(model, X):
        return case.loss(case.predict(model, X))

    for form in forms:
        fit = partial(our_tree(case, family, **settings).fit, *given(case.train, form))
        yield ours(form, fit, partial(loss, X=getattr(case.test, form)))
    fit = partial(their_tree(case, **settings, **theirs).fit, y=case.train.y)
    yield from beside_a_fit(case, SKLEARN, fit, forms, loss)


@job("Tree: fit, no limit", ["1k", "100k"])
def fit_whole_tree(case):
    yield from fitting(case, "Tree", {}, {}, ("array", "polars") if case.name == "100k" else case.interfaces)


@job("Tree: fit, four levels", [shape for shape in SHAPES if shape != "a million levels"], patience=2.5)
def fit_tree(case):
    yield from fitting(case, "Tree", {"max_depth": 4}, {}, ["array"] if case.name == "2m" else case.interfaces)


@job("OneR: fit", patience=2.5)
def fit_one_rule(case):
    yield from fitting(case, "OneR", {}, {"max_depth": 1}, two_forms(case))


@kept
def small_tree(case, family, form):
    """On rows enough for a few thousand leaves. Without a family, scikit-learn's."""
    rows = case.test[: 200_000 // width(case) + 200]
    model = our_tree(case, family) if isinstance(family, str) else their_tree(case, max_depth=family)
    return model.fit(getattr(rows, form), rows.y)


def predicting(case, family, depth):
    for form in two_forms(case):
        model = small_tree(case, family, "array" if form == "array" else "polars")
        yield ours(form, partial(case.predict, model, getattr(case.train, form)))
    yield from beside_glue(case, SKLEARN, partial(case.predict, small_tree(case, depth, "array")), two_forms(case))


job("Tree: predict")(partial(predicting, family="Tree", depth=None))
job("OneR: predict")(partial(predicting, family="OneR", depth=1))


@job("rules", BUT_2M)
def rules(case):
    """A rule for each leaf, beside scikit-learn's outline, which prints each condition once."""
    for form in ("array", "polars"):
        yield ours(form, lambda model=small_tree(case, "Tree", form): tw.rules(model).to_frame())  # noqa: B008
    yield peer(SKLEARN, partial(tree.export_text, small_tree(case, None, "array"), max_depth=1_000))
