"""Measuring one library on one task. Each call wants a fresh process, so none inherits threads or memory."""

import pickle
import tempfile
import time
import warnings
from pathlib import Path
from statistics import fmean

from forest_libraries import INTELEX, ONNX, OURS, SKLEARN, at_defaults, at_equal_settings, onnx_predictors
from measures import reset_peak_memory, status_bytes

# (fits, seconds): fitting goes on while under both figures of a pair. Small tables need many seeds for a steady loss.
FITTING_BUDGETS = [(5, 7.0), (20, 1.5)]
MOST_PREDICTIONS, PREDICTING_SECONDS = 50, 0.7
WARM_UP_ROWS = 500
SINGLE_ROWS = 200  # different rows, so that one row's path does not simply stay in the cache


def equal_settings(library, task):
    """{library: figures}. scikit-learn's forest is fitted once and also serves ONNX Runtime."""
    model, figures = _fit(lambda seed: at_equal_settings(library, task, seed), task, "matrix")
    if library == INTELEX and not hasattr(model, "_onedal_estimator"):
        raise RuntimeError("scikit-learn-intelex fell back on scikit-learn, so its figures would not be its own")
    predict = model.predict_proba if task.classification else model.predict
    figures["batch"] = _best_seconds(lambda: predict(task.test.matrix))
    if library == OURS:
        figures["row"] = _row_seconds(predict, task.test.matrix)
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model.tw"))
            figures["file"] = Path(folder, "model.tw").stat().st_size
    if library == SKLEARN:
        figures["file"] = len(pickle.dumps(model))
        return {library: figures, ONNX: _onnx(model, task)}
    return {library: figures}


def defaults(library, task):
    return {library: _fit(lambda seed: at_defaults(library, task, seed), task, "frame")[1]}


def _fit(make, task, form):
    """The last model, with the best time and the mean loss over the seeds, and the memory of the first fit."""
    warnings.simplefilter("ignore")
    X, y, X_test = getattr(task.train, form), task.train.y, getattr(task.test, form)
    few = slice(None, None, max(1, len(y) // WARM_UP_ROWS))
    task.predict(make(0).fit(X[few].copy(), y[few].copy()), X[few].copy())

    seconds, losses = [], []
    resident = reset_peak_memory()
    while any(len(seconds) < fits and sum(seconds) < budget for fits, budget in FITTING_BUDGETS):
        model = make(len(seconds))
        start = time.perf_counter()
        model.fit(X, y)
        seconds.append(time.perf_counter() - start)
        if len(seconds) == 1:
            memory = status_bytes("VmHWM") - resident
        losses.append(task.loss(task.predict(model, X_test)))
    return model, {"fit": min(seconds), "loss": fmean(losses), "memory": memory, "fits": len(seconds)}


def _onnx(forest, task):
    X, batch, row = task.test.matrix, [], []
    expected = task.loss(task.predict(forest, X))
    for predict in onnx_predictors(forest, task):
        if abs(task.loss(predict(X)) / expected - 1) > 1e-2:
            raise RuntimeError("the ONNX model does not predict what the scikit-learn forest does")
        batch.append(_best_seconds(lambda predict=predict: predict(X)))
        row.append(_row_seconds(predict, X))
    return {"batch": min(batch), "row": min(row)}


def _row_seconds(predict, X):
    rows = [X[row : row + 1].copy() for row in range(min(SINGLE_ROWS, len(X)))]
    return _best_seconds(lambda: [predict(row) for row in rows]) / len(rows)


def _best_seconds(call):
    call()
    seconds = []
    while len(seconds) < 3 or (len(seconds) < MOST_PREDICTIONS and sum(seconds) < PREDICTING_SECONDS):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return min(seconds)
