"""One line of progress on stderr: only on a terminal, only once the work has taken a while, and gone at the end."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tablewood.cli import terminal

DELAY = 1.0  # seconds

_REFRESH = 0.2
_BAR = 20
_SHARE_TO_GO_BY = 0.02


class ProgressLine:
    """Call it with the step at hand and, if it is known, the share of the work that is done."""

    def __init__(self) -> None:
        self._start = self._counted_from = self._updated = time.monotonic()
        self._step, self._share = "Starting", -1.0

    def __call__(self, step: str, share: float = -1.0) -> None:
        now = time.monotonic()
        if self._share < 0:  # loading the libraries says nothing of the pace
            self._counted_from = now
        self._step, self._share, self._updated = step, min(share, 1.0), now

    @contextmanager
    def showing(self) -> Iterator[None]:
        self._start, self._step, self._share = time.monotonic(), "Starting", -1.0
        if not terminal.is_terminal(sys.stderr):
            yield
            return
        done = threading.Event()
        drawing = threading.Thread(target=self._draw_until, args=[done], daemon=True)
        drawing.start()
        try:
            yield
        finally:
            done.set()
            drawing.join()

    def line(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        now, share = time.monotonic(), self._share
        words = _in_words(now - self._start)
        if share >= _SHARE_TO_GO_BY:
            left = (self._updated - self._counted_from) * (1 - share) / share - (now - self._updated)
            words = f"{share:.0%}  {words}" + (f", about {_in_words(left)} left" if left >= 1 else "")
        bar = ProgressBar(1.0 if share >= 0 else None, max(share, 0), width=_BAR, complete_style="cyan")
        line = Table.grid(padding=(0, 2))
        line.add_row(bar, terminal.text(self._step), terminal.text(words, "dim"))
        return line

    def _draw_until(self, done: threading.Event) -> None:
        if done.wait(DELAY):
            return
        from rich.console import Console
        from rich.live import Live

        live = Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
        with suppress(OSError), live:
            live.update(self.line(), refresh=True)
            while not done.wait(_REFRESH):
                live.update(self.line(), refresh=True)


def _in_words(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
