"""The study and its steps, beside the glue that an analyst would write with pandas, scikit-learn and intelex's forests.

The glue's forests have as many trees, rows and columns as ours, and it takes samples of the same sizes.
"""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from contest import THREADS, job, ours, peer
from shapes import GAP, SHAPES, TARGET
from sklearn.inspection import permutation_importance
from sklearn.model_selection import KFold, train_test_split
from sklearn.tree import DecisionTreeRegressor

import tablewood as tw
from tablewood.models.defaults import choose_defaults
from tablewood.workflow.budget import quick_trees
from tablewood.workflow.framing.holdout import SMALL

GLUE, TIME = "pandas and intelex", "day"
DATED = ["1k", "100k", "2m", "rare positives", "sorted rows", "heavy tail"]
TRIAL_ROWS, TRIAL_TREES, SEARCHED_ROWS, SHUFFLED_ROWS = 30_000, 48, 8_000, 2_000


def forms(case):
    """Reading is timed with the tables, so only the smallest is given in each form."""
    return ("pandas", "polars", "file") if case.name == "1k" else ("polars",)


def labelled(case, form):
    rows = case.train
    return rows.file if form == "file" else rows.table if form == "polars" else rows.pandas.assign(**{TARGET: rows.y})


def encoder(frame):
    levels = {name: frame[name].dropna().unique() for name in frame if frame[name].dtype.kind == "O"}

    def encode(rows):
        rows = rows.assign(**{name: pd.Index(known).get_indexer(rows[name]) for name, known in levels.items()})
        if TIME in rows:
            parts = {part: getattr(rows[TIME].dt, part) for part in ("year", "month", "dayofweek", "dayofyear")}
            rows = rows.assign(**parts, **{TIME: rows[TIME].astype("int64") / 1e9})
        return rows.fillna(GAP).astype(np.float32)

    return encode


def forest(classification, **settings):
    from sklearnex.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestClassifier if classification else RandomForestRegressor
    return kind(n_jobs=THREADS, random_state=0, **settings)


def trial(classification, X, y, valid=None):
    """A small forest's score, out of bag or on the `valid` rows, and its importances."""
    share = min(0.6, 6 / X.shape[1] ** 0.5)
    model = forest(
        classification, n_estimators=TRIAL_TREES, min_samples_leaf=5, max_features=share, oob_score=valid is None
    ).fit(X, y)
    score = model.oob_score_ if valid is None else model.score(valid[0][X.columns], valid[1])
    return score, pd.Series(model.feature_importances_, X.columns).sort_values(ascending=False)


def sample(case, size):
    rows = np.random.default_rng(0).permutation(len(case.train))[:size]
    frame = case.train.pandas.iloc[rows]
    return encoder(frame)(frame), case.train.y[rows]


def validated_forest(case):
    frame, y = case.train.pandas, case.train.y
    encode = encoder(frame)
    X = encode(frame).to_numpy()
    usual = choose_defaults(*X.shape, int(y.max()) + 1 if case.classification else 0)
    settings = usual | {"n_estimators": quick_trees(usual), "max_samples": min(1.0, usual["max_samples"] / len(y))}
    if len(y) <= SMALL:
        splits = list(KFold(6, shuffle=True, random_state=0).split(X))
    else:
        splits = [train_test_split(np.arange(len(y)), test_size=0.2, random_state=0)]
    for train, valid in splits:
        model = forest(case.classification, **settings).fit(X[train], y[train])
        model.score(X[valid], y[valid])
    permutation_importance(model, X[valid[:SHUFFLED_ROWS]], y[valid[:SHUFFLED_ROWS]], n_repeats=1, random_state=0)
    model = forest(case.classification, **settings).fit(X, y)
    return lambda rows: case.predict(model, encode(rows).to_numpy())


def study_loss(case):
    return lambda study: case.loss(case.predict(study.model, case.test.polars))


@job("Study: quick", patience=2.5)
def quick(case):
    for form in forms(case):
        yield ours(
            form, partial(tw.fit, labelled(case, form), TARGET, effort="quick", n_jobs=THREADS), study_loss(case)
        )
    _ = case.train.pandas
    yield peer(GLUE, partial(validated_forest, case), lambda predict: case.loss(predict(case.test.pandas)))


@job("Study: standard, beside one blend", ["1k", "100k", "95% missing"])
def standard(case):
    """A study may take three times as long."""
    yield ours("polars", partial(tw.fit, case.train.table, TARGET, n_jobs=THREADS), study_loss(case))
    kind = tw.BlendClassifier if case.classification else tw.BlendRegressor
    blend = kind(time=TIME if case.name in DATED else None, n_jobs=THREADS, random_state=0)
    fit = partial(blend.fit, case.train.polars, case.train.y)
    yield peer("the default blend", fit, lambda model: case.loss(case.predict(model, case.test.polars)))


def earlier_and_later(X):
    return (X[TIME] > X[TIME].quantile(0.8)).to_numpy()


def drifting(X):
    """The columns that tell later rows from earlier ones, the strongest first."""
    X = X[:SEARCHED_ROWS]
    others = X.drop(columns=[TIME, "year", "month", "dayofweek", "dayofyear"])
    return trial(True, others, earlier_and_later(X).astype(int))[1].index


def checked(case):
    frame, (X, y) = case.train.pandas, sample(case, SEARCHED_ROWS)
    found = [frame.describe(include="all"), frame.nunique(), frame.duplicated().sum()]
    found.append(X.iloc[:, :200].rank().corr())
    found += [DecisionTreeRegressor(max_leaf_nodes=32).fit(X[[name]], y).score(X[[name]], y) for name in X]
    return [*found, drifting(X)] if TIME in X else found


@job("Study: check")
def check(case):
    for form in forms(case):
        yield ours(form, partial(tw.check, labelled(case, form), TARGET, n_jobs=THREADS))
    _ = case.train.pandas
    yield peer(GLUE, partial(checked, case))


def simplified(case):
    X, y = sample(case, TRIAL_ROWS)
    importances = trial(case.classification, X, y)[1]
    X = X[importances.index[importances > 0.005]] if importances.max() > 0.005 else X
    trial(case.classification, X, y)
    alike = np.triu(X.iloc[:, :200].rank().corr().abs(), 1).max(axis=0) > 0.9
    return trial(case.classification, X.drop(columns=X.columns[:200][alike]), y) if alike.any() else None


def derived(case):
    X, y = sample(case, TRIAL_ROWS)
    best, importances = trial(case.classification, X, y)
    for left, right in combinations(importances.index[:3], 2):
        for values in (X[left] - X[right], X[left] / X[right].replace(0, 1)):
            wider = X.assign(**{f"made{X.shape[1]}": values})
            if (score := trial(case.classification, wider, y)[0]) > best:
                X, best = wider, score
    return X.columns


def adapted(case):
    X, y = sample(case, TRIAL_ROWS)
    later = earlier_and_later(X)
    old, past, valid = X[~later], y[~later], (X[later], y[later])
    recent = (old[TIME] > old[TIME].median()).to_numpy()
    scores = [trial(case.classification, old.drop(columns=names), past, valid)[0] for names in [[], *drifting(X)[:3]]]
    return scores, trial(case.classification, old[recent], past[recent], valid)[0]


def step(verb, glue, case, **options):
    for form in forms(case):
        yield ours(form, partial(verb, labelled(case, form), TARGET, n_jobs=THREADS, **options))
    if case.name == "1k" and not options:
        yield ours("array", partial(verb, case.train.array, case.train.y, n_jobs=THREADS))
    _ = case.train.pandas
    yield peer(GLUE, partial(glue, case))


job("Study: simplify", SHAPES, patience=2.5)(partial(step, tw.simplify, simplified))
job("Study: derive", SHAPES, patience=2.5)(partial(step, tw.derive, derived))
job("Study: adapt", DATED, patience=2.5)(partial(step, tw.adapt, adapted, time=TIME))
