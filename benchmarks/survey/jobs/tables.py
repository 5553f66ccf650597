"""Reading, encoding and splitting. Encoding peers make what TableEncoder makes: codes, means, counts and date parts."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from contest import job, ours, peer
from keeping import keep, recall
from shapes import SIZES, TARGET
from sklearn.model_selection import GroupShuffleSplit, train_test_split
from sklearn.preprocessing import OrdinalEncoder, TargetEncoder

import tablewood as tw

FOLDS, SHRINKAGE, SHARE = 5, 10.0, 0.2
DATE_PARTS = ["year", "month", "day", "day_of_week", "day_of_year"]
DATE_PARTS += [f"is_{period}_{edge}" for period in ("month", "quarter", "year") for edge in ("start", "end")]


@job("read_table: CSV")
def read_csv(case):
    yield ours("file", partial(tw.read_table, case.train.file))
    yield peer("Polars", partial(pl.read_csv, case.train.file, try_parse_dates=True))


@job("read_table: Parquet")
def read_parquet(case):
    yield ours("file", partial(tw.read_table, case.train.parquet))
    yield peer("Polars", partial(pl.read_parquet, case.train.parquet))


@job("read_table: JSON Lines", ["1k", "100k"])
def read_json(case):
    case.train.table.write_ndjson(path := Path(tempfile.mkdtemp(), "table.jsonl"))
    yield ours("file", partial(tw.read_table, path))
    yield peer("Polars", partial(pl.read_ndjson, path))


@job("read_table: workbook", ["1k"])
def read_workbook(case):
    case.train.table.write_excel(path := Path(tempfile.mkdtemp(), "table.xlsx"))
    yield ours("file", partial(tw.read_table, path))
    yield peer("Polars", partial(pl.read_excel, path))


class Glue:
    """The pandas that an analyst would write. It types nothing and checks nothing."""

    def fit_transform(self, X, y):
        self.texts, self.learned = X.select_dtypes("str").columns, {}
        return self._matrix(X, self._learn_texts(X[self.texts], y) if len(self.texts) else [])

    def transform(self, X):
        return self._matrix(X, self._encode_texts(X[self.texts]) if len(self.texts) else [])

    def _learn_texts(self, X, y):
        folds, features = np.random.default_rng(0).integers(FOLDS, size=len(y)), []
        for name, column in X.items():
            codes, levels = pd.factorize(column, sort=True)
            places, size = codes * FOLDS + folds, len(levels) * FOLDS
            sums, counts = (np.bincount(places, weights, size).reshape(-1, FOLDS) for weights in (y - y.mean(), None))
            total, count = sums.sum(axis=1), counts.sum(axis=1)
            others = (total[:, None] - sums) / (count[:, None] - counts + SHRINKAGE) + y.mean()
            self.learned[name] = levels, np.append(total / (count + SHRINKAGE), 0) + y.mean(), np.append(count, 1)
            features += [codes, others.ravel()[places], count[codes]]
        return features

    def _encode_texts(self, X):
        features = []
        for name, (levels, means, counts) in self.learned.items():
            codes = levels.get_indexer(X[name])
            features += [codes, means[codes], counts[codes]]
        return features

    def _matrix(self, X, features):
        for _, column in X.select_dtypes("datetime").items():
            features += [column.astype("int64"), column.dt.isocalendar().week]
            features += [getattr(column.dt, part) for part in DATE_PARTS]
        return np.vstack([X.select_dtypes("number").to_numpy().T, *features], dtype=np.float64).T


class Encoders(Glue):
    """With scikit-learn's encoders for the text, which give no counts."""

    def _learn_texts(self, X, y):
        self.codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        self.means = TargetEncoder(target_type="continuous")
        return [*self.codes.fit_transform(X).T, *self.means.fit_transform(X, y).T]

    def _encode_texts(self, X):
        return [*self.codes.transform(X).T, *self.means.transform(X).T]


def vectorizer():
    from skrub import TableVectorizer

    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return TableVectorizer(low_cardinality=codes, high_cardinality=TargetEncoder(target_type="continuous"))


def peers_for(case):
    """scikit-learn and skrub are far behind the glue on any table, and are shown on two."""
    others = {"scikit-learn": Encoders, "skrub": vectorizer} if case.name in ("1k", "100k") else {}
    return {"pandas glue": Glue} | others


def forms_of(case):
    return ("pandas", "polars", "file") if case.name in SIZES else ("polars",)


def encoder(form):
    return tw.TableEncoder(kinds={TARGET: "ignore"} if form == "file" else None)


def from_file(path):
    return pl.read_csv(path, try_parse_dates=True).drop(TARGET).to_pandas()


def fit(case, name, model, X):
    return keep(case, name, model).fit_transform(X, case.train.y)


def fitted(case, name, make):
    def fit_now():
        fit(case, name, model := make(), getattr(case.train, "polars" if name == "polars" else "pandas"))
        return model

    return recall(case, name, fit_now)


def fitted_peer(case, library):
    return fitted(case, library, peers_for(case)[library])


@job("TableEncoder: fit_transform", patience=10)
def fit_transform(case):
    for form in forms_of(case):
        yield ours(form, partial(fit, case, form, encoder(form), getattr(case.train, form)))
    for library, make in peers_for(case).items():
        call = partial(fit, case, library, make(), case.train.pandas)
        yield peer(library, call, against=["pandas", "polars"])
    if "file" in forms_of(case):
        path, y = case.train.file, case.train.y
        yield peer("Polars, pandas", lambda: Glue().fit_transform(from_file(path), y), against=["file"])


@job("TableEncoder: transform", patience=10)
def transform(case):
    model = fitted(case, "polars", tw.TableEncoder)
    for form in forms_of(case):
        yield ours(form, partial(model.transform, getattr(case.train, form)))
    for library in peers_for(case):
        call = partial(fitted_peer(case, library).transform, case.train.pandas)
        yield peer(library, call, against=["pandas", "polars"])
    if "file" in forms_of(case):
        glue, path = fitted_peer(case, "pandas glue"), case.train.file
        yield peer("Polars, pandas", lambda: glue.transform(from_file(path)), against=["file"])


@job("TableEncoder: one row", ["1k", "3,000 columns", "a million levels"])
def one_row(case):
    model, row = fitted(case, "polars", tw.TableEncoder), case.test[:1]
    for form in ("pandas", "polars"):
        yield ours(form, partial(model.transform, getattr(row, form)))
    yield peer("pandas glue", partial(fitted_peer(case, "pandas glue").transform, row.pandas))


@job("random_split", SIZES)
def random_split(case):
    rows = len(case.train)
    yield ours("count", partial(tw.random_split, rows))
    yield peer("scikit-learn", lambda: train_test_split(np.arange(rows), test_size=SHARE, random_state=0))


@job("last_rows_split", SIZES)
def last_rows_split(case):
    rows = len(case.train)
    yield ours("count", partial(tw.last_rows_split, rows))
    yield peer("scikit-learn", lambda: train_test_split(np.arange(rows), test_size=SHARE, shuffle=False))


@job("stratified_split", [*SIZES, "150 classes", "rare positives"])
def stratified_split(case):
    labels = case.train.y if case.classification else case.train.polars["of12"].to_pandas()
    yield ours("array" if case.classification else "pandas", partial(tw.stratified_split, labels))
    yield peer(
        "scikit-learn",
        lambda: train_test_split(np.arange(len(labels)), test_size=SHARE, stratify=pd.factorize(labels)[0]),
    )


@job("grouped_split", [*SIZES, "a million levels"])
def grouped_split(case):
    groups = case.train.polars["of400" if case.name in SIZES else "customer"]
    in_pandas, splitter = groups.to_pandas(), GroupShuffleSplit(1, test_size=SHARE, random_state=0)
    yield ours("pandas", partial(tw.grouped_split, in_pandas))
    yield ours("polars", partial(tw.grouped_split, groups))
    yield peer("scikit-learn", lambda: next(splitter.split(in_pandas, groups=pd.factorize(in_pandas)[0])))


@job("time_split", [*SIZES, "sorted rows"])
def time_split(case):
    days = case.train.polars["day"]
    in_pandas = days.to_pandas()

    def by_quantile():
        later = (in_pandas > in_pandas.quantile(1 - SHARE)).to_numpy()
        return np.flatnonzero(~later), np.flatnonzero(later)

    yield ours("pandas", partial(tw.time_split, in_pandas))
    yield ours("polars", partial(tw.time_split, days))
    yield peer("pandas glue", by_quantile)
