"""Boosting, the blend and the net, with their intervals and ranges.

Boosting's peer is LightGBM alone, training the same boosters on a ready matrix, so 0.83x is an overhead of 20%. It runs
for a fixed, small number of rounds, which makes our share larger than at the defaults.
"""

import pickle
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
from contest import THREADS, job, ours, peer
from shapes import SHAPES, SIZES, TARGET

import tablewood as tw
from tablewood.models.boosting.recipe import write_recipes
from tablewood.models.folds import random_folds
from tablewood.models.training import Training

NUMBERS = [shape for shape in SHAPES if shape not in ("150 classes", "rare positives")]
LEVEL = 0.9
NO_RIVAL = ("nothing",)  # a peer that is there for its loss


def forms(case):
    """These fits are long, so only the two smaller sizes get every interface. All three models read X alike."""
    return case.interfaces if case.name in ("1k", "100k") else ("polars",)


def class_count(case):
    return int(case.train.y.max()) + 1 if case.classification else 0


def estimator(family, case):
    settings = {"n_estimators": 100 if class_count(case) <= 2 else 10} if family == "Boosting" else {}
    kind = getattr(tw, family + ("Classifier" if case.classification else "Regressor"))
    return kind(n_jobs=THREADS, random_state=0, **settings)


def fit(family, case, form):
    X = getattr(case.train, form)
    return partial(estimator(family, case).fit, X, TARGET if form == "file" else case.train.y)


def shelf(case, *names):
    """Fitted models wait in files, since stopping a peer ends the process."""
    return Path(tempfile.gettempdir(), f"{case.name} {len(case.train)} {class_count(case)} {' '.join(names)}.pickle")


def shelving(case, form, *names):
    """The loss of a model, which is kept for later jobs."""

    def loss(model):
        shelf(case, *names).write_bytes(pickle.dumps(model))
        return case.loss(case.predict(model, form(case.test)))

    return loss


def fitted(case, make, *names):
    if not (path := shelf(case, *names)).exists():
        path.write_bytes(pickle.dumps(make()()))
    return pickle.loads(path.read_bytes())


def our_fits(family, case, interfaces):
    for form in interfaces:
        loss = shelving(case, lambda rows, form=form: getattr(rows, form), family, form)
        yield ours(form, fit(family, case, form), loss)


def our_models(family, case):
    """For each interface, a model and the test rows."""
    for form in forms(case):
        source = "array" if form == "array" and family == "Boosting" else "polars"
        if form != "array" or source == "array":
            yield form, fitted(case, partial(fit, family, case, source), family, source), asked(case, form)


def asked(case, form):
    """The training rows at the three sizes, to show the growth; on the odd shapes, the fewer test rows."""
    return getattr(case.train if case.name in SIZES else case.test, form)


class Boosters:
    """The boosters that ours would train, on the same parts of the rows."""

    def __init__(self, case, form):
        self.encoder, self.y, self.classes = None, case.train.y, class_count(case)
        self.matrix = case.train.array
        if form != "array":
            self.encoder = tw.TableEncoder()
            self.matrix = self.encoder.fit_transform(case.train.polars, self.y)
        self.splits = random_folds(Training(slice(None), self.matrix, self.y * 1.0, self.classes, None), 0)
        given = estimator("Boosting", case).get_params()
        (self.recipe,) = write_recipes(given, self.matrix, self.classes, over_time=False)

    def fit(self):
        import lightgbm

        settings = self.recipe.parameters | {"verbose": -1, "num_threads": THREADS, "force_col_wise": True}
        whole = lightgbm.Dataset(self.matrix, self.y, params=settings | self.recipe.bins_of(self.matrix))
        self.boosters, errors = [], []
        for index, (train, valid) in enumerate(self.splits):
            share = {"feature_fraction": self.recipe.shares[index % len(self.recipe.shares)]}
            booster = lightgbm.Booster(settings | share, whole.subset(train.tolist()))
            booster.add_valid(whole.subset(valid.tolist()), "held out")
            for _ in range(self.recipe.rounds):
                booster.update()
            errors.append(booster.eval_valid()[0][2])
            self.boosters.append(booster)
        self.reach = 1.645 * np.mean(errors) ** 0.5  # of a 90% interval, for normal errors
        return self

    def read(self, rows):
        return rows.array if self.encoder is None else self.encoder.transform(rows.polars)

    def predict(self, matrix):
        return np.mean([booster.predict(matrix, num_threads=THREADS) for booster in self.boosters], axis=0)

    def predict_proba(self, matrix):
        chances = self.predict(matrix)
        return chances if chances.ndim == 2 else np.column_stack((1 - chances, chances))

    def predict_interval(self, matrix):
        return self.predict(matrix)[:, None] + [-self.reach, self.reach]

    def __getstate__(self):
        return {name: getattr(self, name) for name in ("encoder", "boosters", "reach")}


def lightgbm_peers(case):
    """Its name, the form of its matrix, and the interfaces of ours that make the same."""
    tables = [form for form in forms(case) if form != "array"]
    return [("LightGBM, array", "array", ["array"])] * ("array" in forms(case)) + [("LightGBM", "polars", tables)]


def fitted_lightgbm(case):
    for name, form, against in lightgbm_peers(case):
        boosters = fitted(case, lambda form=form: Boosters(case, form).fit, name)
        yield name, boosters, boosters.read(case.train if case.name in SIZES else case.test), against


@job("Boosting: fit")
def fit_boosting(case):
    yield from our_fits("Boosting", case, forms(case))
    for name, form, against in lightgbm_peers(case):
        boosters = Boosters(case, form)
        yield peer(name, boosters.fit, shelving(case, boosters.read, name), against)


@job("Boosting: predict", patience=3)
def predict_boosting(case):
    for form, model, X in our_models("Boosting", case):
        yield ours(form, partial(case.predict, model, X))
    for name, boosters, matrix, against in fitted_lightgbm(case):
        yield peer(name, partial(case.predict, boosters, matrix), against=against)


@job("predict_interval", NUMBERS, patience=3)
def predict_interval(case):
    """The loss is the interval score on the test rows: the width, and a penalty for each miss."""

    def score(model, X):
        def loss(_):
            lower, upper = model.predict_interval(X).T
            missed = np.maximum(lower - case.test.y, case.test.y - upper).clip(0)
            return float(np.mean(upper - lower + missed * 2 / (1 - LEVEL)))

        return loss

    for form, model, X in our_models("Boosting", case):
        yield ours(form, partial(model.predict_interval, X), score(model, getattr(case.test, form)))
    for name, boosters, matrix, against in fitted_lightgbm(case):
        yield peer(name, partial(boosters.predict_interval, matrix), score(boosters, boosters.read(case.test)), against)


@job("out_of_range")
def out_of_range(case):
    for form, model, X in our_models("Boosting", case):
        yield ours(form, lambda model=model, X=X: model.out_of_range(X).flags)
    if "array" in forms(case):
        low, high, array = case.train.array.min(axis=0), case.train.array.max(axis=0), asked(case, "array")
        yield peer("NumPy", lambda: ((array < low) | (array > high)).any(axis=1), against=["array"])
    checks = [
        ~pl.col(one.name).is_in(one.unique().implode())
        if one.dtype == pl.String
        else ~pl.col(one.name).is_between(one.min(), one.max())
        for one in case.train.polars
    ]

    def flags(table):
        return table.select(pl.any_horizontal(checks)).to_series().fill_null(False).to_numpy()

    yield peer("Polars", partial(flags, asked(case, "polars")), against=["polars"])
    if "file" in forms(case):
        frame, file = asked(case, "pandas"), asked(case, "file")
        yield peer("Polars, from pandas", lambda: flags(pl.from_pandas(frame)), against=["pandas"])
        yield peer("Polars, file", lambda: flags(pl.read_csv(file, try_parse_dates=True)), against=["file"])


def as_task(case):
    """As the benchmarks of the public tables describe one."""
    train, test = (SimpleNamespace(frame=rows.pandas) for rows in (case.train, case.test))
    time = "day" if "day" in train.frame else None
    return SimpleNamespace(name=case.name, classification=case.classification, time=time, train=train, test=test)


@job("Blend: fit", patience=2.2)
def fit_blend(case):
    """All at their defaults. The target is half of CatBoost's time."""
    from blend import CATBOOST, LIGHTGBM, contender

    yield from our_fits("Blend", case, ["polars"])
    for library, against in (LIGHTGBM, NO_RIVAL), (CATBOOST, ()):
        model, train, test = contender(library, as_task(case))
        call = partial(model.fit, train, case.train.y)
        yield peer(library, call, lambda model, test=test: case.loss(case.predict(model, test)), against)


@job("Blend: predict")
def predict_blend(case):
    """No library has the same trees; the members are timed beside their own peers."""
    for form, model, X in our_models("Blend", case):
        yield ours(form, partial(case.predict, model, X))


def fastai(case):
    """At its quickest useful setting: five epochs, in batches of 1,024 where the table has 16 of those."""
    from neural import Fastai

    return Fastai(as_task(case), 0, min(1_024, len(case.train) // 16), 5)


def has_fastai(case):
    return case.name != "a million levels"  # its embedding would take 10 GB to train


@job("Net: fit", patience=2.5)
def fit_net(case):
    yield from our_fits("Neural", case, ["polars"])
    if has_fastai(case):
        call = partial(fastai(case).fit, case.train.pandas, case.train.y)
        yield peer("fastai", call, lambda learner: case.loss(learner.predict(case.test.pandas)))


@job("Net: predict", patience=3)
def predict_net(case):
    for form, model, X in our_models("Neural", case):
        yield ours(form, partial(case.predict, model, X))
    if has_fastai(case):
        learner = fastai(case)
        learner._prepare(case.train.pandas[:100_000], case.train.y[:100_000])  # an untrained net takes as long
        yield peer("fastai", partial(learner.predict, asked(case, "pandas")))


@job("find_learning_rate", patience=3)
def find_learning_rate(case):
    for form in forms(case):
        y = TARGET if form == "file" else case.train.y
        yield ours(form, partial(tw.find_learning_rate, estimator("Neural", case), getattr(case.train, form), y))
    if has_fastai(case):
        yield peer("fastai", partial(fastai(case).find_rate, case.train.pandas, case.train.y))
