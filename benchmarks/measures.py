"""The loss and the memory, as every benchmark measures them. Memory needs Linux."""

import ctypes
import gc
import re
from pathlib import Path

import numpy as np

SMALLEST_PROBABILITY = 1e-4


def loss_of(predictions, y, classification):
    """RMSE, or log loss with clipped probabilities."""
    predictions = np.asarray(predictions, np.float64)
    if classification:
        return float(-np.log(predictions[np.arange(len(y)), y].clip(SMALLEST_PROBABILITY, 1)).mean())
    return float(np.sqrt(np.mean((predictions.ravel() - y) ** 2)))


def reset_peak_memory():
    """Hand freed memory back, so that a fit cannot hide in it, and restart the peak from what is resident."""
    gc.collect()
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return status_bytes("VmRSS")


def status_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())[1])
