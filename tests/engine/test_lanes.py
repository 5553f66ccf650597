"""The vector operations agree with NumPy, with and without the processor's own shuffles."""

import os
import subprocess
import sys

import numba
import numpy as np

from tablewood.engine import lanes


@numba.njit
def exercise(a, b, wide, mask, shorts, ints):
    x, y, order = lanes.load16(a, 0), lanes.load16(b, 0), lanes.load8(lanes.CHOSEN_FIRST, mask * 8)
    lanes.store(shorts, 0, lanes.where(x > y, x - y, x + y))
    lanes.store(shorts, 16, lanes.fraction_of(x, y))
    lanes.store(shorts, 32, lanes.doubled(lanes.permute(lanes.load8(a, 0), order)))
    lanes.store(ints, 0, lanes.permute(lanes.load8(wide, 0), order))
    return lanes.bits(x > y), lanes.greatest(min(x, y)), lanes.total(lanes.load8(wide, 0))


def test_each_operation_agrees_with_numpy():
    rng = np.random.default_rng(0)
    for mask in range(256):
        (a, b), wide = rng.integers(-(2**15), 2**15, (2, 16), np.int16), rng.integers(10**6, size=8, dtype=np.int32)
        shorts, ints = np.empty(48, np.int16), np.empty(8, np.int32)
        scalars = exercise(a, b, wide, mask, shorts, ints)
        assert scalars == (((a > b) << np.arange(16)).sum(), np.minimum(a, b).max(), wide.sum())
        chosen = (mask >> np.arange(8) & 1) == 1
        order = np.r_[np.flatnonzero(chosen), np.flatnonzero(~chosen)]
        fractions = (a.view(np.uint16).astype(np.int64) * b.view(np.uint16) >> 16).astype(np.int16)
        np.testing.assert_array_equal(shorts, np.r_[np.where(a > b, a - b, a + b), fractions, a[order], a[order]])
        np.testing.assert_array_equal(ints, wide[order])


def test_they_agree_on_a_processor_without_extensions():
    script = f"import runpy; runpy.run_path({__file__!r})['test_each_operation_agrees_with_numpy']()"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert subprocess.run([sys.executable, "-c", script], env=plain).returncode == 0
