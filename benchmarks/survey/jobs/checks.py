"""Questions about a table, predictions as a table, and the report, beside the glue of _glue.py.

Nothing is planted in these tables, so where a check has a loss, that is its number of false findings. The exception is
an array's code for a gap, which is a true placeholder.
"""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from contest import THREADS, job, ours, peer
from forest_libraries import INTELEX, OURS, at_equal_settings
from jobs import _glue as glue
from jobs._forms import as_matrix, beside_glue
from keeping import kept
from shapes import SIZES, TARGET, Rows

import tablewood as tw

IN_MEMORY = ("array", "pandas", "polars")
MODEL_ROWS = 20_000  # of the other rows, from which the models that are asked have learned
FOLDER = Path(tempfile.mkdtemp())


def forms(case):
    """Each interface, its table, and the target as that takes it."""
    for form in case.interfaces:
        yield form, getattr(case.train, form), TARGET if form == "file" else case.train.y


def with_pandas(case, work):
    """`work` takes a frame that holds the target."""
    yield peer(
        "pandas, in memory", partial(work, case.train.pandas.assign(**{TARGET: case.train.y})), against=IN_MEMORY
    )
    if "file" in case.interfaces:
        yield peer(
            "pandas, from the file", partial(lambda path: work(glue.read(path)), case.train.file), None, ["file"]
        )


def findings(result):
    return len(result.findings)


@job("profile")
def profile(case):
    for form, table, _ in forms(case):
        yield ours(form, partial(tw.profile, table))
    yield from with_pandas(case, glue.profile)


@job("compare")
def compare(case):
    """The first column of numbers, and then the last column of text if there is one."""
    columns = ["x0", *case.train.polars.select(pl.col(pl.String)).columns[-1:]]
    tables = {"polars": lambda: case.train.table, "file": lambda: case.train.file}
    tables["pandas"] = lambda: case.train.pandas.assign(**{TARGET: case.train.y})
    for form in case.interfaces[1:]:
        yield ours(
            form, partial(lambda rows: [tw.compare(rows, x, TARGET).to_frame() for x in columns], tables[form]())
        )
    yield peer(
        "pandas, in memory",
        partial(lambda rows: [glue.compare(rows, x, TARGET) for x in columns], tables["pandas"]()),
        None,
        IN_MEMORY,
    )
    if "file" in case.interfaces:
        read = partial(glue.read, case.train.file)
        yield peer(
            "pandas, from the file",
            lambda: [glue.compare(read(usecols=[x, TARGET]), x, TARGET) for x in columns],
            None,
            ["file"],
        )


@job("placeholders")
def placeholders(case):
    for form, table, _ in forms(case):
        yield ours(form, partial(tw.placeholders, table), findings)
    yield from with_pandas(case, glue.placeholders)


@job("leaks")
def leaks(case):
    for form, table, y in forms(case):
        yield ours(form, partial(tw.leaks, table, y, task=task(case), n_jobs=THREADS), findings)
    yield from with_pandas(case, lambda table: glue.leaks(table, TARGET, glue.intelex))


@job("redundancy", patience=3)
def redundancy(case):
    for form, table, y in forms(case):
        yield ours(
            form, partial(tw.redundancy, table, y, task=task(case), n_jobs=THREADS), lambda found: len(found.groups)
        )
    yield from with_pandas(case, lambda table: glue.redundancy(table, TARGET, glue.intelex))


@job("drift")
def drift(case):
    for form, table, _ in forms(case):
        yield ours(form, partial(tw.drift, table, getattr(case.test, form), n_jobs=THREADS), findings)
    old, new = case.train.pandas, case.test.pandas
    yield peer("pandas, in memory", partial(glue.drift, old, new, glue.intelex), against=IN_MEMORY)
    if "file" in case.interfaces:
        paths = case.train.file, case.test.file
        yield peer("pandas, from the file", lambda: glue.drift(*map(glue.read, paths), glue.intelex), None, ["file"])


def task(case):
    return "classification" if case.classification else "regression"


def fitted(library, case, form):
    return _fitted(case, library, "array" if form == "array" else "polars")


@kept
def _fitted(case, library, form):
    """The settings are equal. Few columns are tried at a split, which spares fitting and leaves predicting as it is."""
    rows, model = case.test[:MODEL_ROWS], at_equal_settings(library, case, seed=0).set_params(max_features="sqrt")
    return model.fit(getattr(rows, form), pl.Series(TARGET, rows.y) if library == OURS else rows.y)


@job("segments")
def segments(case):
    for form, table, y in forms(case):
        yield ours(form, partial(tw.segments, fitted(OURS, case, form), table, y))
    model, rows = fitted(INTELEX, case, "array"), case.train
    yield peer("scikit-learn", partial(glue.segments, model, rows.array, rows.y), against=IN_MEMORY)
    if "file" in case.interfaces:
        encode = as_matrix("pandas", case.test)

        def from_file():
            some = glue.sample(glue.read(rows.file), 20_000)
            return glue.segments(model, encode(some), some[TARGET].to_numpy())

        yield peer("scikit-learn, from the file", from_file, against=["file"])


@job("predict a table")
def predict(case):
    forms, model = [form for form in case.interfaces if form != "file"], fitted(INTELEX, case, "array")
    for form in forms:
        yield ours(form, partial(tw.predict, fitted(OURS, case, form), getattr(case.train, form)))
    yield from beside_glue(case, INTELEX, lambda X: pl.DataFrame({TARGET: model.predict(X)}), forms, order="c")


@job("write_predictions")
def write_predictions(case):
    form = "file" if "file" in case.interfaces else "polars"
    yield ours(
        form, partial(tw.write_predictions, fitted(OURS, case, form), getattr(case.train, form), FOLDER / "ours.csv")
    )
    model = fitted(INTELEX, case, "array")

    def write(X):
        pl.DataFrame({TARGET: model.predict(X)}).write_csv(FOLDER / "theirs.csv")

    yield from beside_glue(case, INTELEX, write, [form], order="c")


@job("study.report", patience=10)
def report(case):
    """On an odd shape the study is of 20,000 rows. The peer asks a forest of the same columns, and leaves out SHAP."""
    rows = case.train if case.name in SIZES else case.test[:MODEL_ROWS]
    study = tw.fit(rows.table, TARGET, task=task(case), effort="quick", n_jobs=THREADS)
    yield ours("study", partial(study.report, FOLDER / "report.html"))
    some = Rows(rows.polars.select(study.kept_columns), rows.y)[: 2 * MODEL_ROWS]
    train, held = some[::2], some[1::2][: min(study.validation_rows, 2_000)]
    forest = at_equal_settings(INTELEX, case, seed=0).fit(train.array, train.y)
    yield peer("scikit-learn and Matplotlib", partial(their_report, forest, held.array, held.y))


def their_report(forest, X, y):
    from matplotlib.figure import Figure
    from sklearn.inspection import partial_dependence, permutation_importance

    importance = permutation_importance(forest, X, y, n_repeats=1).importances_mean
    order, page = np.argsort(-importance), io.StringIO()
    axes = Figure(figsize=(12, 8)).subplots(2, 4).ravel()
    axes[0].barh(range(len(order[:12])), importance[order[:12]])
    for ax, column in zip(axes[1:5], order, strict=False):
        curves = partial_dependence(forest, X[:200], [column], grid_resolution=20, kind="both", percentiles=(0, 1))
        ax.plot(curves.grid_values[0], curves.individual[0, :40].T)
    if len(order) > 1:
        axes[5].imshow(
            partial_dependence(forest, X[:100], order[:2], grid_resolution=10, percentiles=(0, 1)).average[0]
        )
    axes[6].scatter(predicted := forest.predict(X[:1_500]), y[:1_500])
    axes[7].hist(predicted - y[:1_500])
    axes[0].figure.savefig(page, format="svg")
    return page
