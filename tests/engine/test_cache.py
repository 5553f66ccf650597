"""A kernel is compiled once for each kind of argument, and nothing wrong with the disk changes its result."""

import numpy as np
import pytest

from tablewood.engine.cache import can_keep
from tablewood.engine.jit import kernel


def first(values):
    return values[0]


def run(dtype):
    """As a new process would. Returns whether the kernel was compiled."""
    compiled = kernel(first)
    assert compiled(np.array([2.5], dtype)) == 2.5
    return bool(compiled.stats.cache_misses)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TABLEWOOD_CACHE_DIR", str(tmp_path / "kept"))
    return tmp_path / "kept"


def test_each_variant_is_compiled_once(folder):
    assert [run(dtype) for dtype in ("f4", "f8", "f4", "f8")] == [True, True, False, False]


@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:900] + b"????" + data[904:]])
def test_a_damaged_file_is_replaced(folder, damage):
    run("f8")
    (file,) = folder.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [run("f8"), run("f8")] == [True, False]


def test_kernels_run_where_nothing_can_be_written(folder):
    assert can_keep()
    folder.touch()
    assert not can_keep()
    assert [run("f8"), run("f8")] == [True, True]
