"""On any table, a fit is refused with TablewoodError, or gives a model whose answers agree with each other.

TABLEWOOD_SEEDS=100:200 tries other tables than the usual ones.
"""

import os
import pickle
import warnings
from importlib.util import find_spec

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.models.links import finish

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::tablewood.TablewoodWarning")

SEEDS = range(*map(int, os.environ.get("TABLEWOOD_SEEDS", "0:8").split(":")))
FAMILIES = {
    "OneR": lambda task: {},
    "Tree": lambda task: {},
    "Forest": lambda task: {"n_estimators": 12},
    "Boosting": lambda task: {"n_estimators": 4, "min_samples_leaf": 3},
    "Neural": lambda task: {"layers": [6], "n_estimators": 2, "epochs": 2},
    "Blend": lambda task: {"members": [unfitted(family, task) for family in ("Forest", "Boosting")]},
}
ESTIMATORS = [(family, task) for family in FAMILIES for task in ("Regressor", "Classifier")]


def unfitted(family, task):
    return getattr(tw, family + task)(**FAMILIES[family](task), random_state=0, n_jobs=1)


@pytest.fixture
def draw(draw):
    def described(*arguments):
        case = draw(*arguments)
        print(case.kinds, case.X.shape, case.options, list(case.beside))
        if {"huge", "extremes"} & set(case.kinds.values()):  # the answers are still checked
            warnings.filterwarnings("ignore", "overflow encountered", RuntimeWarning)
        return case

    return described


def unless_refused(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except tw.TablewoodError:
        return None


def outputs(model, rows):
    return getattr(model, "predict_proba", model.predict)(rows)


def assert_close(actual, expected, scale=0.0, **options):
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-9 * scale, **options)


def interfaces(table, folder):
    yield "pandas", table.to_pandas(use_pyarrow_extension_array=True)
    if not any(dtype in (pl.Int64, pl.UInt64) for dtype in table.dtypes):  # which a gap would turn into floats
        yield "pandas on NumPy", table.to_pandas()
    yield "Arrow", table.to_arrow()
    yield "lazy", table.lazy()
    if pl.Float32 not in table.dtypes:  # a Python float does not show that it was one
        yield "dict", table.to_dict(as_series=False)
        yield "records", table.to_dicts()
    table.write_parquet(folder / "rows.parquet")
    yield "Parquet", folder / "rows.parquet"
    # In a file, a row without any cell is no row, and a header with a blank name may be taken for a title.
    is_full = "" not in table.columns and all(any(cell is not None for cell in row) for row in table.rows())
    if is_full and pl.Duration not in table.dtypes:
        table.write_csv(folder / "rows.csv")
        yield "CSV", folder / "rows.csv"


def assert_predictions_agree(model, rows, folder):
    expected = outputs(model, rows)
    scale = np.abs(expected).max()
    assert len(expected) == len(rows)
    assert np.isfinite(expected).all()
    if expected.ndim == 2:
        assert expected.min() >= 0
        assert_close(expected.sum(axis=1), 1)
    model.save(folder / "model.tw")
    for copy in (tw.load(folder / "model.tw"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(outputs(copy, rows), expected)
        np.testing.assert_array_equal(copy.predict(rows), model.predict(rows), strict=True)
    assert_close(outputs(model, rows[::-1])[::-1], expected, scale)
    for name, given in interfaces(rows, folder):
        assert_close(outputs(model, given), expected, scale, err_msg=name)
    for row in range(len(rows))[-4:]:
        assert_close(outputs(model, rows[row]), expected[[row]], scale, err_msg="a frame of one row")
        if pl.Float32 not in rows.dtypes:
            assert_close(outputs(model, rows.row(row, named=True)), expected[[row]], scale, err_msg="one row")
    if expected.ndim == 1 and (bounds := unless_refused(model.predict_interval, rows, 0.8)) is not None:
        assert (bounds[:, 0] - 1e-9 * scale <= expected).all()
        assert (expected <= bounds[:, 1] + 1e-9 * scale).all()
        np.testing.assert_array_equal(tw.load(folder / "model.tw").predict_interval(rows, 0.8), bounds)


def assert_explanations_agree(model, X, y):
    rows = X[:3]
    expected = outputs(model, rows)
    for method in ("shap", "path"):
        if (parts := unless_refused(tw.contributions, model, rows, method)) is not None:
            total = (parts.baseline + parts.values.sum(axis=1)).reshape(len(rows), -1)
            scale = max(np.abs(expected).max(), np.abs(parts.values).max(), np.abs(parts.baseline).max())
            if parts.scale == "log-odds" and total.shape[1] == 2:
                total = total[:, 1:]
            added = total if parts.scale == "probability" else finish(total, parts.scale)
            np.testing.assert_allclose(added, expected, rtol=1e-5, atol=1e-5 * scale)
            assert repr(parts)
    questions = [(tw.evaluate, X, y), (tw.importance, X, y), (tw.rules,), (tw.confidence, X)]
    questions += [(tw.dependence, X, name) for name in X.columns[:2]]
    for question, *arguments in questions:
        if (answer := unless_refused(question, model, *arguments)) is not None:
            assert repr(answer)
            assert isinstance(answer.to_frame(), pl.DataFrame)
    assert repr(model.out_of_range(rows))


def assert_sound(model, case, folder):
    assert_predictions_agree(model, case.X[:40], folder)
    if unless_refused(model.predict, case.new) is not None:
        assert_predictions_agree(model, case.new, folder)
    assert_explanations_agree(model, case.X, case.y)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("family", "task"), ESTIMATORS)
def test_an_estimator(family, task, seed, draw, tmp_path):
    if family == "Neural" and not find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    case = draw([seed, ESTIMATORS.index((family, task))], task == "Classifier", [1, 2, 5, 30, 30, 150, 150, 150])
    model = unfitted(family, task)
    model.set_params(**{name: one for name, one in case.options.items() if name in model.get_params()})
    if unless_refused(model.fit, case.X, case.y, **case.beside) is not None:
        assert_sound(model, case, tmp_path)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "i8", "f2", "f4", ">f8", "O"])
@pytest.mark.parametrize("family", ["Tree", "Blend"])
def test_an_array_of_any_type_and_layout(family, dtype, tmp_path):
    X = np.random.default_rng(0).integers(2 if dtype == "?" else 100, size=(60, 3)).astype(np.float64)
    y, odd = X[:, 0] - X[:, 2], X.astype(dtype)
    expected = unfitted(family, "Regressor").fit(X, y).predict(X)
    unfitted(family, "Regressor").fit(odd, y).save(tmp_path / "model.tw")
    model = tw.load(tmp_path / "model.tw")
    for given in (odd, np.asfortranarray(odd), np.repeat(odd, 2, axis=1)[:, ::2], np.broadcast_to(odd, X.shape), X):
        assert_close(model.predict(given), expected, 1)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("task", ["Regressor", "Classifier"])
def test_every_interface_gives_the_same_model(task, seed, draw, tmp_path):
    case = draw([seed, 100, task == "Classifier"], task == "Classifier", [5, 60])
    first = unless_refused(unfitted("Forest", task).fit, case.X, case.y)
    for name, given in interfaces(case.X, tmp_path):
        model = unless_refused(unfitted("Forest", task).fit, given, case.y)
        assert (model is None) == (first is None), name
        if model is not None:
            assert_close(outputs(model, given), outputs(first, case.X), err_msg=name)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_study(seed, draw, tmp_path):
    case = draw([seed, 200], seed % 2, [2, 12, 40, 150, 150, 150])
    table, effort = case.X.hstack([case.y]), "standard" if seed % 4 == 3 else "quick"
    if (study := unless_refused(tw.fit, table, "target", effort=effort, n_jobs=1)) is not None:
        assert repr(study)
        study.save(tmp_path / "study")
        assert_sound(study.model, case, tmp_path)
        assert tw.write_predictions(tmp_path / "study", case.X, tmp_path / "out.csv").rows == len(case.X)


def test_most_of_these_tables_are_fitted(draw):
    """Or a product that refused everything would pass."""
    cases = [draw(seed, False, [150]) for seed in range(30)]
    assert sum(unless_refused(tw.OneRRegressor().fit, case.X, case.y) is not None for case in cases) >= 25
