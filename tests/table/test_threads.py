"""Columns worked on side by side give what they would give in turn."""

import threading

import polars as pl
import pytest

from tablewood.table.threads import each
from tablewood.threads import run_all

LONG = 10**6


@pytest.fixture(autouse=True)
def _two_threads(monkeypatch):
    monkeypatch.setattr(pl, "thread_pool_size", lambda: 2)


def test_results_keep_their_order():
    assert each(str, range(1000), LONG) == list(map(str, range(1000)))


def test_the_first_columns_error_is_raised_though_a_later_one_fails_sooner():
    has_failed = threading.Event()

    def work(place):
        if place == 0:
            has_failed.wait(10)
        has_failed.set()
        raise ValueError(place)

    with pytest.raises(ValueError, match="0"):
        each(work, range(5), LONG)


def test_ctrl_c_leaves_no_thread_behind():
    is_pressed, before = threading.Event(), set(threading.enumerate())
    caller = threading.current_thread()

    def work(place):
        if threading.current_thread() is caller:
            is_pressed.set()
            raise KeyboardInterrupt
        is_pressed.wait(10)

    with pytest.raises(KeyboardInterrupt):
        each(work, range(100), LONG)
    assert set(threading.enumerate()) <= before


def test_ctrl_c_is_not_lost_behind_an_earlier_error():
    both = threading.Barrier(2)

    def work(place):
        both.wait(5)
        raise KeyboardInterrupt if place else ValueError

    with pytest.raises(KeyboardInterrupt):
        run_all(work, range(2), 2)
