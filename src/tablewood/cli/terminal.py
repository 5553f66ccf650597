"""Everything that the command writes to the terminal."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tablewood.errors import TablewoodError, TablewoodWarning

# Names and cells come from the user's files, and a control character in one would be obeyed by the terminal.
_CONTROLS = {code: f"\\x{code:02x}" for code in [*range(32), *range(127, 160)] if chr(code) != "\n"}


def show(result: object) -> None:
    """Print a result, its first line in bold."""
    headline, newline, rest = str(result).partition("\n")
    _write(headline, "bold", newline + rest, stderr=False)


def tell(message: str) -> None:
    _write("", "", message, stderr=True)


@contextmanager
def plain_messages() -> Iterator[None]:
    """Turn refusals into a few lines and exit status 1, and warnings into notices, each shown once."""
    shown = set()
    show_other = warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, TablewoodWarning):
            show_other(message, category, *where, **more)
        elif str(message) not in shown:
            shown.add(str(message))
            _write("Note: ", "yellow", str(message), stderr=True)

    with warnings.catch_warnings():
        warnings.simplefilter("always", TablewoodWarning)
        warnings.showwarning = show_warning
        try:
            yield
        except (TablewoodError, OSError) as error:
            _fail(str(error))
        except MemoryError:
            _fail("There is not enough memory for this table. Try fewer rows or columns.")
        except KeyboardInterrupt:
            sys.exit(130)


def _fail(message: str) -> None:
    _write("Error: ", "bold red", message, stderr=True)
    sys.exit(1)


def _write(start: str, style: str, rest: str, stderr: bool) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=stderr, soft_wrap=True)

    def printable(text: str) -> str:
        return text.translate(_CONTROLS).encode(console.encoding, "backslashreplace").decode(console.encoding)

    # Text objects are printed as they stand: never read as markup.
    console.print(Text.assemble((printable(start), style), printable(rest)))
