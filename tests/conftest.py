import os
import signal
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would then never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public tables that docs/benchmarks.md describes. They are not part of the repository."""
    folder = Path(os.environ.get("TABLEWOOD_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip(f"no public tables in {folder}; set TABLEWOOD_DATA to their folder")
    return folder
