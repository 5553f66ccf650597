"""The `tablewood` command: argument parsing and terminal output."""

import atexit
import gc

from tablewood.cli.commands import app
from tablewood.cli.terminal import plain_messages


def main() -> None:
    # Imports make a mass of objects that never die. Searching them for cycles, on the way and again at exit,
    # would take a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with plain_messages():
        app(prog_name="tablewood")
