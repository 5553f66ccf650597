"""Everything that the command writes to the terminal. Rich is imported on first use, which keeps `--help` quick."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TextIO

# Names and cells come from the user's files. A terminal would obey a control character, or reorder a line around one.
_UNSAFE = [*range(10), *range(11, 32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_CONTROLS = {code: f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}" for code in _UNSAFE}
_WIDEST = 100
_LABELS = {"Note": "yellow", "Error": "bold red"}


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def text(words: object, style: str = "") -> Any:
    """As it stands: never read as markup."""
    from rich.text import Text

    return Text(str(words).translate(_CONTROLS), style, overflow="fold")


def show(parts: Iterable[Any]) -> None:
    """A result, fitted to the terminal's width."""
    _print(sys.stdout, parts, wraps=True)


def tell(message: str) -> None:
    """Never wrapped, so that a path or a command can be copied."""
    _print(sys.stderr, [text(message)], wraps=False)


def tell_each(label: str, messages: list[str]) -> None:
    """In a log, each is one line."""
    if messages:
        lines = [text("") + text(f"{label}: ", _LABELS[label]) + text(message) for message in messages]
        _print(sys.stderr, lines, wraps=is_terminal(sys.stderr))


def write(stream: TextIO | None, characters: str) -> None:
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(characters.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError:
        with suppress(OSError), open(os.devnull, "w") as nowhere:  # or Python would try again at exit, and complain
            os.dup2(nowhere.fileno(), stream.fileno())
        raise


def _print(stream: TextIO | None, parts: Iterable[Any], wraps: bool) -> None:
    from rich.console import Console

    console = Console(file=stream, soft_wrap=not wraps, markup=False, emoji=False, highlight=False)
    console.width = min(console.width, _WIDEST)
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    write(stream, re.sub(r" +$", "", captured.get(), flags=re.MULTILINE))
