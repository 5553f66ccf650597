"""Threads, forks and Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tablewood as tw

X = np.random.default_rng(0).normal(size=(4000, 6))
Y = X[:, 0] * X[:, 1]

FORKING = """
import multiprocessing, numpy as np, tablewood as tw
X = np.random.default_rng(0).normal(size=(4000, 6))
table = {"a": X[:, 0], "b": ["x", "y"] * 2000}

def predict(rows):
    try:
        return tw.ForestRegressor(10, random_state=0).fit(rows, X[:, 0]).predict(rows).tolist()
    except tw.TablewoodError as error:
        return str(error)

expected = predict(X), predict(tw.read_table(table))
with multiprocessing.get_context("fork").Pool(1) as pool:
    on_array, on_table = pool.map(predict, [X, table])
assert on_array == expected[0]
assert on_table == expected[1] or "spawn" in on_table
"""

FORKING_AFTER_OPENMP = """
import multiprocessing, sys, numpy as np, tablewood as tw
X = np.random.default_rng(0).normal(size=(3000, 60))

def fit(threads):
    own = {"n_estimators": 3} if sys.argv[1] == "Boosting" else {"epochs": 1, "batch_size": 1000}
    return getattr(tw, sys.argv[1] + "Regressor")(n_jobs=threads, **own).fit(X, X[:, 0]).n_features_in_

fit(2)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(fit, [2, 12]).get(60) == [60, 60]
"""


def test_fits_and_predictions_from_several_threads_agree():
    shared = tw.ForestRegressor(20, random_state=0).fit(X, Y)

    def both(_):
        return tw.ForestRegressor(20, random_state=0).fit(X, Y).predict(X), shared.predict(X)

    with ThreadPoolExecutor(6) as pool:
        results = np.array(list(pool.map(both, range(12))))
    assert (results == shared.predict(X)).all()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_fits_arrays_and_never_hangs_on_a_table():
    assert subprocess.run([sys.executable, "-c", FORKING], timeout=180).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere these libraries do not support a fork")
@pytest.mark.parametrize(("family", "library"), [("Boosting", "lightgbm"), ("Neural", "torch")])
def test_a_forked_child_trains_though_its_parent_started_openmp(family, library):
    pytest.importorskip(library)
    assert subprocess.run([sys.executable, "-c", FORKING_AFTER_OPENMP, family], timeout=180).returncode == 0


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="this system cannot signal a thread")
def test_ctrl_c_ends_a_fit_and_its_threads():
    forest = tw.ForestRegressor(1).fit(X, Y)
    before, threads = forest.predict(X), set(threading.enumerate())
    main, stopped = threading.get_ident(), threading.Event()

    def press_until_stopped():  # Python drops an interrupt that lands in a finaliser
        pause = 0.3
        while not stopped.wait(pause):
            signal.pthread_kill(main, signal.SIGINT)
            pause = 5

    threading.Thread(target=press_until_stopped).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            forest.set_params(n_estimators=100_000, exact=True, max_depth=6).fit(np.tile(X, (25, 1)), np.tile(Y, 25))
    finally:
        stopped.set()
    for thread in set(threading.enumerate()) - threads:
        thread.join(60)
        assert not thread.is_alive()
    np.testing.assert_array_equal(forest.predict(X), before)
