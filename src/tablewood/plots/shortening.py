"""Fitting the user's text into a label."""

import re
from collections.abc import Iterable


def shorten(text: object, width: int = 36) -> str:
    """The user's text on one line. The middle goes, since long names tend to differ at the end."""
    line = " ".join(str(text).split())
    if len(line) > width:
        tail = (width - 1) // 2
        head_end, tail_start = width - 1 - tail, len(line) - tail
        # Half a number would read as another number.
        numbers = [found.span() for found in re.finditer(r"\d[\d.,]{1,10}", line)]
        head_end = next((start for start, end in numbers if start < head_end < end), head_end)
        tail_start = next((start for start, end in numbers if start < tail_start < end), tail_start)
        line = f"{line[:head_end]}…{line[tail_start:]}" if head_end < tail_start else line
    return line


def shorten_apart(labels: Iterable[object], width: int = 36) -> list[str]:
    """As `shorten`, but given more room where two labels would come out the same."""
    texts = [str(label) for label in labels]
    shortened = [shorten(text, width) for text in texts]
    if len(set(shortened)) < len(set(texts)) and width < 60:
        return shorten_apart(texts, width + 12)
    return shortened
