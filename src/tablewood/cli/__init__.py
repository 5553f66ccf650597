"""The `tablewood` command: argument parsing and terminal output."""

from tablewood.cli.commands import app
from tablewood.cli.terminal import plain_messages


def main() -> None:
    with plain_messages():
        app(prog_name="tablewood")
