"""A text file in any encoding, as UTF-8, in runs of whole lines."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import filterfalse, islice

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.notices import notify
from tablewood.table.files.saved import SavedFile
from tablewood.table.limits import check_line_length

# Unicode, and what spreadsheets save in the West and in East Asia. A few words cannot tell single-byte encodings
# apart: offered the others too, the detector often reads a lone pound sign or an Italian accent as a foreign letter.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp932", "gb18030", "cp949"]
_EVIDENCE = 32 * 2**20  # bytes that the encoding is told from, not counting runs of plain ASCII
_START = 2**15
_RUN = 2**18  # bytes that stay in the cache
_LINE_START = re.compile(rb"[\r\n](?=[^\r\n])")
_LINES_IN_A_CELL = 200  # how far a run is stretched, at most, to end outside quotes


class TextFile:
    def __init__(self, saved: SavedFile) -> None:
        self._saved = saved

    @cached_property
    def start(self) -> str:
        return _first(self.chunks(for_top=True), _START)[:_START].decode(errors="ignore")

    def lines(self, for_top: bool = False, skipped: int = 0) -> Iterator[bytes]:
        """After the first `skipped` bytes."""
        return _whole_lines(self.chunks(for_top), self._saved.is_held, skipped)

    def chunks(self, for_top: bool = False) -> Iterator[bytes]:
        """Plain ASCII means the same in every encoding, so none is chosen until something else turns up."""
        decoder = None
        try:
            for chunk in self._saved.chunks(for_top):
                if decoder is None and not _is_plain(chunk):
                    decoder = codecs.getincrementaldecoder(self._encoding)()
                yield chunk if decoder is None else decoder.decode(chunk).encode()
            if decoder is not None:
                yield decoder.decode(b"", final=True).encode()
        except UnicodeError:
            raise TablewoodError(
                "It is not text in a known encoding, Parquet, Feather or a workbook. Save it as UTF-8 CSV."
            ) from None

    @cached_property
    def _encoding(self) -> str:
        import chardet  # most files are plain ASCII

        evidence = _first(filterfalse(_is_plain, _whole_lines(self._saved.chunks(), is_held=True)), _EVIDENCE)
        name = chardet.detect(evidence, max_bytes=_EVIDENCE, include_encodings=_ENCODINGS)["encoding"]
        if not name or name.lower() == "ascii":
            return "utf-8"
        if not name.lower().startswith("utf"):
            notify(f"The file is not Unicode, and is read as {name}. If its letters come out wrong, save it as UTF-8.")
        return name


def count_of(character: str, data: bytes) -> int:
    """Several times quicker than bytes.count."""
    if (byte := ord(character)) not in data:
        return 0
    values = np.frombuffer(data, np.uint8)
    return sum(int(np.count_nonzero(values[start : start + _RUN] == byte)) for start in range(0, len(data), _RUN))


def count_lines(data: bytes) -> int:
    """Line ends of any kind."""
    return count_of("\n", data) + (count_of("\r", data) - data.count(b"\r\n") if b"\r" in data else 0)


def _is_plain(data: bytes) -> bool:
    return data.isascii() and b"\0" not in data


def _first(chunks: Iterable[bytes], size: int) -> bytes:
    """More than `size` bytes, if there are that many."""
    taken = []
    for chunk in chunks:
        taken.append(chunk)
        if (size := size - len(chunk)) < 0:
            break
    return b"".join(taken)


def _whole_lines(chunks: Iterable[bytes], is_held: bool, skipped: int = 0) -> Iterator[bytes]:
    """Each run ends early in the chunk after its own. Where it can, it holds an even number of quotes."""
    held: list[memoryview] = []
    size = quotes = 0
    for chunk in chunks:
        view = memoryview(chunk)[skipped:]  # spares a copy
        quotes, skipped = quotes - chunk.count(b'"', 0, skipped), max(skipped - len(chunk), 0)
        if size and (cut := _first_cut(chunk, quotes)):
            yield b"".join([*held, view[:cut]])
            held, size, quotes, view = [], 0, -chunk.count(b'"', 0, cut), view[cut:]
        held.append(view)
        size, quotes = size + len(view), quotes + count_of('"', chunk)
        if not is_held:
            check_line_length(size)
    if size:
        yield b"".join(held)


def _first_cut(chunk: bytes, quotes: int) -> int:
    first = last = 0
    for found in islice(_LINE_START.finditer(chunk), _LINES_IN_A_CELL):
        quotes += chunk.count(b'"', last, found.end())
        first, last = first or found.end(), found.end()
        if quotes % 2 == 0:
            return last
    return first
