"""Running one command: its answer, its notices, and every way in which it can end."""

import json
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import typer

from tablewood.cli import terminal
from tablewood.cli.progress import ProgressLine
from tablewood.cli.wording import for_the_shell
from tablewood.errors import TablewoodError, TablewoodWarning

_BAD_INPUT, _SIGNALLED, _INTERRUPTED, _PIPE_CLOSED = 1, 128, 130, 141

progress = ProgressLine()


class Answer(NamedTuple):
    """A command prints nothing itself, so its files are safe before a closed pipe can end it."""

    values: Callable[[], dict[str, Any]]  # for --json
    view: Callable[[], list[Any]]  # for people
    closing: str = ""  # for stderr


def run(app: typer.Typer, arguments: list[str]) -> int:
    """The exit status."""
    as_json, notices, status, problem = "--json" in arguments, list[str](), _BAD_INPUT, ""
    try:
        with _ending_cleanly(), _collecting(notices), progress.showing():
            answer = app(arguments, prog_name="tablewood", standalone_mode=False)
        if not isinstance(answer, Answer):  # help, the version, or Ctrl-C
            return answer or 0
        _print(answer, notices, as_json)
        return 0
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "tablewood")
        status, problem = error.exit_code, f"{error.format_message()}\nFor options and examples: {command} --help"
    except TablewoodError as error:
        problem = for_the_shell(str(error))
    except BrokenPipeError:
        return _PIPE_CLOSED
    except OSError as error:
        problem = ": ".join(f"{part!s:.300}" for part in (error.filename, error.strerror or error) if part) + "."
    except MemoryError:
        problem = "There is not enough memory for this table. Try fewer rows or columns."
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:  # a fault of ours: its traceback is wanted, and a script still gets its object
        if as_json:
            _print_json({"error": f"{type(error).__name__}: {error}", "status": status, "notices": notices})
        raise
    try:
        terminal.tell_each("Note", notices)
        terminal.tell_each("Error", [problem])
        if as_json:
            _print_json({"error": problem, "status": status, "notices": notices})
    except OSError:
        pass  # no one is listening, but the status still tells
    return status


def _print(answer: Answer, notices: list[str], as_json: bool) -> None:
    terminal.tell_each("Note", notices)
    if as_json:
        values = answer.values()
        _print_json(
            values | {"notices": list(dict.fromkeys([*map(for_the_shell, values.get("notices", ())), *notices]))}
        )
        return
    if view := answer.view():
        terminal.show(view)
    if answer.closing:
        terminal.tell("\n" * bool(view) + answer.closing)


def _print_json(values: dict[str, Any]) -> None:
    terminal.write(sys.stdout, json.dumps(values, indent=2, allow_nan=False) + "\n")


@contextmanager
def _collecting(notices: list[str]) -> Iterator[None]:
    """Each notice once, without Python's file and line."""

    def collect(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, TablewoodWarning):
            show_other(message, category, *where, **more)
        elif (text := for_the_shell(str(message))) not in notices:
            notices.append(text)

    with warnings.catch_warnings():
        warnings.simplefilter("always", TablewoodWarning)
        show_other, warnings.showwarning = warnings.showwarning, collect
        yield


@contextmanager
def _ending_cleanly() -> Iterator[None]:
    """Unwind on a request to end, as on Ctrl-C, so that drafts of files are removed. Under nohup, a hangup is none."""
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda received, frame: sys.exit(_SIGNALLED + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
