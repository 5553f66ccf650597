"""The checks as an analyst writes them with pandas, on samples as large as ours. Imports are late, as in a script.

Run as a script, it does what a command of tablewood does: python _glue.py COMMAND FILE ...
"""

import sys

import numpy as np
import pandas as pd

THREADS = 2
CODES = [-9999, -999, -99, -1, 99, 999, 9999]


def read(path, **options):
    return pd.read_csv(path, engine="pyarrow", dtype_backend="pyarrow", **options)


def sample(table, most, cells=None):
    most = most if cells is None else min(most, max(1_000, cells // table.shape[1]))
    if len(table) <= most:
        return table
    return table.take(np.sort(np.random.default_rng(0).choice(len(table), most, replace=False)))


def encode(table):
    """A float32 frame: codes for text and dates, and a low value for gaps."""
    others = table.select_dtypes(exclude="number")
    codes = {name: pd.factorize(column, sort=True)[0] for name, column in others.items()}
    values = table.assign(**codes).to_numpy(np.float32, na_value=np.nan)
    return pd.DataFrame(np.where(np.isnan(values), np.float32(-999), values), columns=table.columns)


def intelex(X, y, trees, leaf=3, draws=None):
    """The out-of-bag score, and each column's importance."""
    from sklearnex.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestClassifier if y.dtype.kind == "i" else RandomForestRegressor
    forest = kind(
        trees, max_features=_per_split(X), min_samples_leaf=leaf, max_samples=draws, oob_score=True, n_jobs=THREADS
    )
    return forest.fit(X.to_numpy(), y).oob_score_, forest.feature_importances_


def fastforest(X, y, trees):
    from fastforest import FastForest, FastForestClassifier

    bags = {"bootstrap_fraction": 1.0, "bootstrap_max": None, "replacement": True, "oob": True}
    kind = FastForestClassifier if y.dtype.kind == "i" else FastForest
    forest = kind(trees, min_node_size=6, max_features=_per_split(X) / X.shape[1], **bags).fit(X, y)
    score = forest.oob_score_ if y.dtype.kind == "i" else 1 - np.nanmean((forest.oob_prediction_ - y) ** 2) / y.var()
    return score, np.asarray(forest.feature_importances_)


def _per_split(X):
    return int(np.ceil(min(X.shape[1] / 2, 4 * np.sqrt(X.shape[1]))))


def profile(table):
    numbers, others = table.select_dtypes("number"), table.select_dtypes(exclude="number")
    shapes = [np.histogram(column.dropna().to_numpy(), 30) for _, column in numbers.items()]
    counts = [column.value_counts() for _, column in others.items()]
    return table.isna().sum(), numbers.nunique(), numbers.min(), numbers.median(), numbers.max(), shapes, counts


def compare(table, column, against):
    groups = pd.qcut(table[column], 10, duplicates="drop") if table[column].dtype.kind == "f" else table[column]
    outcome = table[against].groupby(groups, dropna=False)
    if table[against].dtype.kind == "i":
        return outcome.value_counts(normalize=True).unstack()
    return outcome.agg(["size", "mean"]), outcome.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).unstack()


def placeholders(table):
    """A customary code, or a repeated value at either end that lies far from the rest."""
    found = {}
    for name, column in sample(table.select_dtypes("number"), 100_000, 8_000_000).items():
        values, counts = np.unique(column.dropna().to_numpy(), return_counts=True)
        for end, inner in ((0, 1), (-1, -2)) if len(values) > 3 else ():
            is_far = abs(values[end] - values[inner]) > 0.2 * (values[-2] - values[1])
            if is_far and (counts[end] > 1 or values[end] in CODES):
                found[name] = values[end]
    return found


def leaks(table, target, forest):
    """A score that is too good, a column that gives the target alone, or gaps that do."""
    table = sample(table, 8_000, 2_000_000)
    X, y = encode(table.drop(columns=target)), table[target].to_numpy()
    ranks, alone = pd.Series(y).rank(), {}
    for name, bins in (X.rank(pct=True) * 32).astype(int).items():
        alone[name] = ranks.groupby(bins).transform("mean").var() / ranks.var()
    gaps = table.isna().loc[:, lambda empty: empty.any()].reset_index(drop=True)
    return forest(X, y, 24), alone, gaps.corrwith(ranks)


def similar(X):
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    correlations = np.nan_to_num(np.corrcoef(X.rank().to_numpy(), rowvar=False))
    labels = fcluster(linkage(squareform(1 - np.abs(correlations), checks=False), "average"), 0.2, "distance")
    return list(X.columns[np.bincount(labels)[labels] > 1])


def redundancy(table, target, forest):
    table = sample(table, 50_000)
    X, y = encode(table.drop(columns=target)), table[target].to_numpy()
    leaf = 1 if y.dtype.kind == "i" and y.max() > 1 else 3 if len(y) < 10_000 else 5
    draws = min(len(y), max(8_000, 100 * len(y) // np.bincount(y).min() if y.dtype.kind == "i" else 0))
    return [forest(X.drop(columns=name), y, 40, leaf, draws / len(y))[0] for name in [[], *similar(X)[:40]]]


def drift(old, new, forest):
    """A forest that tells the rows apart, and how far each column's ranks have moved."""
    old, new = sample(old, 4_000, 800_000), sample(new, 4_000, 800_000)
    X, is_new = encode(pd.concat([old, new])), np.repeat([0, 1], [len(old), len(new)])
    return forest(X, is_new, 24), X.rank(pct=True).groupby(is_new).mean()


def segments(model, X, y):
    """A tree of two levels on each row's loss."""
    from sklearn.tree import DecisionTreeRegressor, export_text

    rows = sample(pd.DataFrame(np.arange(len(y))), min(20_000, max(1_000, 2_000_000 // X.shape[1])))[0]
    X, y = X[rows], y[rows]
    if y.dtype.kind == "i":
        losses = -np.log(model.predict_proba(X)[np.arange(len(y)), y].clip(1e-4))
    else:
        losses = (model.predict(X) - y) ** 2
    return export_text(DecisionTreeRegressor(max_depth=2, min_samples_leaf=max(15, len(y) // 200)).fit(X, losses))


def arrow(table):
    """fastforest takes no pandas frame whose columns are in chunks, or hold pandas' NA."""
    import pyarrow

    return pyarrow.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()


def fit_command(path, target, out):
    """Validate a forest, drop the unimportant columns, validate again, and fit on all the rows. It writes no report."""
    from fastforest import FastForest

    X = read(path)
    y, held = X.pop(target).to_numpy(), np.random.default_rng(0).random(len(X)) < 0.2

    def validated(columns):
        forest = FastForest(allow_new_missing=True).fit(arrow(X.loc[~held, columns]), y[~held])
        print(np.sqrt(np.mean((forest.predict(arrow(X.loc[held, columns])) - y[held]) ** 2)))
        return forest.split_importance()

    shares = validated(X.columns)
    useful = np.array(shares.names)[shares.values >= 0.005 * shares.values.sum()]
    validated(kept := [name for name in X if name in useful or str(X[name].dtype).startswith("date")])
    FastForest(allow_new_missing=True).fit(arrow(X[kept]), y).save(out)


def predictions(model, table):
    from fastforest import load

    forest = load(model)
    return forest.predict(arrow(table[list(forest._encoder.input_names)]))


def predict_command(model, path, out):
    import pyarrow.csv

    pyarrow.csv.write_csv(pyarrow.table({"prediction": predictions(model, read(path))}), out)


def evaluate_command(model, path, target):
    y = (table := read(path))[target].to_numpy()
    for misses in (predictions(model, table) - y, y.mean() - y):
        print(np.sqrt(np.mean(misses**2)), np.abs(misses).mean(), 1 - np.mean(misses**2) / y.var())


def explain_command(model, path, row):
    """Path contributions, which cost less than SHAP values."""
    from fastforest import load

    forest, top = load(model), pd.read_csv(path, nrows=int(row), dtype_backend="pyarrow")
    print(forest.explain(arrow(top[list(forest._encoder.input_names)].tail(1))).row(0))


def check_command(path, target):
    table = read(path)
    print(profile(table)[:5], table.duplicated().sum(), placeholders(table), leaks(table, target, fastforest))
    print(encode(sample(table, 10_000)).rank().corr().abs().gt(0.9).sum())


def drift_command(old, new):
    print(drift(read(old), read(new), fastforest))


if __name__ == "__main__":
    globals()[f"{sys.argv[1]}_command"](*sys.argv[2:])
