"""Questions to a fitted forest. The peers ask intelex's forest, at equal settings.

The forests have ten trees of 20,000 rows at most, and have not seen the rows that they are asked about. Where a peer
would take minutes, both sides get only some rows, and a job without a peer times ours on every row.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from contest import THREADS, job, ours, peer
from forest_libraries import INTELEX, OURS, SKLEARN, at_equal_settings
from jobs._forms import BUT_2M, SHORT, beside_glue, given, in_threads, two_forms, width
from keeping import kept
from shapes import ODD
from sklearn import ensemble, metrics
from sklearn.base import clone
from sklearn.inspection import partial_dependence, permutation_importance

import tablewood as tw

TREES, LEARNED_ROWS = 10, 20_000


@kept
def fitted(case, library, form):
    """To know a million levels, a forest of the table reads all but one of its rows."""
    rows = case.train[1:] if (case.name, form) == ("a million levels", "polars") else case.test
    model = at_equal_settings(library, case, seed=0).set_params(n_estimators=TREES)
    if len(rows) > LEARNED_ROWS:
        model.set_params(max_samples=LEARNED_ROWS / len(rows))
    return model.fit(getattr(rows, form), rows.y)


def our_forest(case, form):
    return fitted(case, OURS, "array" if form == "array" else "polars")


def their_forest(case):
    return fitted(case, INTELEX, "array")


@kept
def their_trees(case):
    """intelex's trees as scikit-learn's forest, for whatever reads trees."""
    source = their_forest(case)
    model = ensemble.RandomForestClassifier if case.classification else ensemble.RandomForestRegressor
    model = model(TREES, n_jobs=THREADS).fit(case.test.array[:300], case.test.y[:300])
    model.estimators_ = source.estimators_
    if case.classification:
        model.classes_, model.n_classes_ = source.classes_, len(source.classes_)
    return model


@kept
def some(case, rows):
    """Spread over the target's range. A table of over a hundred columns gives fewer, in proportion."""
    rows = min(rows, max(rows * 100 // width(case), 50))
    if len(case.train) <= rows:
        return case.train
    return case.train[np.sort(np.argsort(case.train.y)[np.linspace(0, len(case.train) - 1, rows).astype(int)])]


def asking(case, rows, question, labelled=False, forms=None):
    for form in forms or case.interfaces:
        yield ours(form, partial(question, our_forest(case, form), *given(rows, form)[: 1 + labelled]))


def column(case, form, place):
    return place if form == "array" else case.train.polars.columns[place]


def main_places(case):
    """The last column is the one that makes a shape odd: the date, the rare indicator, the million levels."""
    return 0, case.train.polars.width - 1


def their_loss(case, y, predicted):
    if case.classification:
        return metrics.log_loss(y, predicted, labels=range(predicted.shape[1]))
    return metrics.root_mean_squared_error(y, predicted)


def their_scores(y, predicted):
    """The metrics of tw.evaluate and their baselines, without intervals."""
    if predicted.ndim == 1:
        pairs = (metrics.root_mean_squared_error, np.mean), (metrics.mean_absolute_error, np.median)
        pairs += ((metrics.r2_score, np.mean),)
        if y.min() > 0:
            pairs += ((metrics.root_mean_squared_log_error, lambda y: np.expm1(np.log1p(y).mean())),)
        return [(score(y, predicted), score(y, np.full(len(y), centre(y)))) for score, centre in pairs]
    shares, labels = np.bincount(y) / len(y), range(predicted.shape[1])
    scores = predicted[:, 1] if len(labels) == 2 else predicted / predicted.sum(axis=1, keepdims=True)
    return [
        (metrics.log_loss(y, scores, labels=labels), -shares @ np.log(shares)),
        (metrics.roc_auc_score(y, scores, multi_class="ovr"), 0.5),
        (metrics.accuracy_score(y, predicted.argmax(axis=1)), shares.max()),
    ]


@job("evaluate")
def evaluate(case):
    yield from asking(case, case.train, tw.evaluate, labelled=True)
    model = their_forest(case)
    yield from beside_glue(case, INTELEX, lambda X: their_scores(case.train.y, case.predict(model, X)))


class Known:
    """A model whose predictions cost nothing."""

    def __init__(self, predicted):
        self.predict = lambda X: predicted
        if predicted.ndim > 1:
            self.classes_, self.predict_proba = np.arange(predicted.shape[1]), self.predict
            self.predict = lambda X: predicted.argmax(axis=1)


@job("evaluate: scoring alone")
def score(case):
    predicted = case.predict(our_forest(case, "array"), case.train.array)
    yield ours("array", partial(tw.evaluate, Known(predicted), case.train.array, case.train.y))
    yield peer(SKLEARN, partial(their_scores, case.train.y, predicted))


def each_tree(case):
    method = "predict_proba" if case.classification else "predict"
    members = their_trees(case).estimators_
    return lambda X: in_threads(lambda member: getattr(member, method)(X, check_input=False), members)


@job("error_by_trees")
def error_by_trees(case):
    def theirs(X, ask=each_tree(case)):  # noqa: B008
        total, scores = 0, []
        for count, predicted in enumerate(ask(X), 1):
            total += predicted
            scores.append(their_loss(case, case.train.y, total / count))
        return scores

    yield from asking(case, case.train, tw.error_by_trees, labelled=True, forms=two_forms(case))
    yield from beside_glue(case, SKLEARN, theirs, two_forms(case))


@job("confidence")
def confidence(case):
    def theirs(X, ask=each_tree(case)):  # noqa: B008
        each = ask(X)
        mean = sum(each) / TREES
        chosen = (np.arange(len(X)), mean.argmax(axis=1)) if case.classification else ...
        return mean, np.std([one[chosen] for one in each], axis=0)

    yield from asking(case, case.train, tw.confidence, forms=two_forms(case))
    yield from beside_glue(case, SKLEARN, theirs, two_forms(case))


def in_twenty(case, form):
    """The columns of a wide table past the twentieth, as one group."""
    return {"others": [column(case, form, place) for place in range(20, width(case))]} if width(case) > 21 else None


def places_in_twenty(case):
    return [[place] for place in range(min(width(case), 20))] + [list(range(20, width(case)))] * (width(case) > 20)


@job("importance: permutation, 3,000 rows", BUT_2M)
def permutation(case):
    rows, model = some(case, 3_000), their_forest(case)
    for form in case.interfaces:
        yield ours(form, partial(tw.importance, our_forest(case, form), *given(rows, form)))

    def scorer(model, X, y):
        predicted = case.predict(model, X)
        if case.classification:
            return np.log(predicted[np.arange(len(y)), y].clip(1e-15)).mean()
        return -np.sqrt(np.mean(np.square(predicted - y)))

    yield peer(INTELEX, partial(permutation_importance, model, rows.array, rows.y, scoring=scorer, random_state=0))


@job("importance: drop, 1,000 rows and 21 columns or groups", SHORT)
def drop(case):
    rows, train = some(case, 1_000), case.test[: 20_000 // width(case) + 100]
    if case.classification:  # every class is learned
        train = case.test[np.union1d(np.arange(len(train)), np.unique(case.test.y, return_index=True)[1])]
    for form in ("array", "polars"):
        model = clone(our_forest(case, form)).set_params(max_samples=None).fit(*given(train, form))
        options = {"train": given(train, form), "groups": in_twenty(case, form)}
        yield ours(form, partial(tw.importance, model, *given(rows, form), "drop", **options))

    def without(places, model=clone(their_forest(case)).set_params(max_samples=None)):  # noqa: B008
        model.fit(np.delete(train.array, places, axis=1), train.y)
        return their_loss(case, rows.y, case.predict(model, np.delete(rows.array, places, axis=1)))

    yield peer(INTELEX, lambda: [without(places) for places in ([], *places_in_twenty(case))])


@job("importance: impurity", BUT_2M)
def impurity(case):
    for form in ("array", "polars"):
        yield ours(form, partial(tw.importance, our_forest(case, form), method="impurity"))
    yield peer(SKLEARN, partial(getattr, their_trees(case), "feature_importances_"))


def their_shap(model, X, **options):
    import shap

    return shap.TreeExplainer(model).shap_values(X, check_additivity=False, **options)


def shap_rows(case):
    return some(case, 10 if case.name == "150 classes" else 50)


@job("importance: shap, 50 rows", BUT_2M)
def shap_importance(case):
    yield from asking(case, rows := shap_rows(case), partial(tw.importance, method="shap"))
    yield peer("shap", lambda model=their_trees(case): np.abs(their_shap(model, rows.array)).mean(axis=0))  # noqa: B008


@job("contributions: shap, 50 rows", BUT_2M)
def contributions(case):
    yield from asking(case, rows := shap_rows(case), tw.contributions)
    yield peer("shap", partial(their_shap, their_trees(case), rows.array))


@job("contributions: path, 20,000 rows", BUT_2M)
def path(case):
    rows = some(case, 2_000 if case.name == "150 classes" else 20_000)
    yield from asking(case, rows, partial(tw.contributions, method="path"))
    yield from beside_glue(replace(case, train=rows), "shap", partial(their_shap, their_trees(case), approximate=True))


@job("contributions: LightGBM, 1,000 rows", SHORT)
def boosted(case):
    import lightgbm

    kind = lightgbm.LGBMClassifier if case.classification else lightgbm.LGBMRegressor
    rounds, train = (1 if case.name == "150 classes" else 100), case.test[: 200_000 // width(case) + 200]
    model, X = kind(n_estimators=rounds, n_jobs=THREADS, verbose=-1).fit(train.array, train.y), some(case, 1_000).array
    yield ours("array", partial(tw.contributions, model, X))
    yield peer("LightGBM", partial(model.booster_.predict, X, pred_contrib=True, num_threads=THREADS))


def brute(case, rows, places, points, kind):
    """On the grids that we would choose."""
    grids = {place: tw.dependence(our_forest(case, "array"), rows.array, place, points=points).grid for place in places}
    options = {"custom_values": grids, "method": "brute", "kind": kind}
    return partial(partial_dependence, their_forest(case), rows.array, list(places), **options)


@job("dependence: one column, 10,000 rows", BUT_2M)
def one_way(case):
    rows, place = some(case, 10_000), main_places(case)[1]
    for form in case.interfaces:
        yield ours(form, partial(tw.dependence, our_forest(case, form), getattr(rows, form), column(case, form, place)))
    yield peer(INTELEX, brute(case, rows, [place], 50, "both"))


@job("dependence: two columns, 1,000 rows", BUT_2M)
def two_way(case):
    rows, places = some(case, 1_000), main_places(case)
    for form in case.interfaces:
        names = [column(case, form, place) for place in places]
        yield ours(form, partial(tw.dependence, our_forest(case, form), getattr(rows, form), names))
    yield peer(INTELEX, brute(case, rows, places, 20, "average"))


@job("interactions: three columns, 1,000 rows", BUT_2M)
def interactions(case):
    rows, places = some(case, 1_000), (*main_places(case), 1)
    for form in case.interfaces:
        names = [column(case, form, place) for place in places]
        yield ours(form, partial(tw.interactions, our_forest(case, form), getattr(rows, form), names))
    surfaces = [brute(case, rows, pair, 12, "average") for pair in combinations(places, 2)]
    yield peer(INTELEX, lambda: [surface() for surface in surfaces])


def on_every_row(name, question, shapes=("100k", "2m"), labelled=False):
    job(f"{name}, every row", shapes)(lambda case: asking(case, case.train, question, labelled, ["polars"]))


on_every_row("importance: permutation", tw.importance, labelled=True)
on_every_row("contributions: shap", tw.contributions)
on_every_row("contributions: path", partial(tw.contributions, method="path"))
on_every_row("dependence: one column", partial(tw.dependence, column="x0"))
on_every_row("dependence: two columns", partial(tw.dependence, column=("x0", "day")))
on_every_row("interactions: all columns", tw.interactions, ["100k", "2m", *ODD])
