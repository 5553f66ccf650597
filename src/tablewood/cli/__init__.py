"""The `tablewood` command: argument parsing and terminal output."""

import atexit
import gc
import sys

from tablewood.cli.app import app
from tablewood.cli.running import run


def main() -> None:
    # Imports make a mass of objects that never die. Searching them for cycles, on the way and again at exit,
    # would take a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    sys.exit(run(app, sys.argv[1:]))
