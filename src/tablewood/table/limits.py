"""The largest table that is accepted. Each limit lies well above real use, and is checked before memory is spent."""

from tablewood.errors import TablewoodError

MAX_COLUMNS = 100_000
MAX_CLASSES = 1_000
MAX_CELL_LENGTH = 1_000_000  # characters
MAX_SHEET_CELLS = 100_000_000
MAX_UNPACKED_BYTES = 4 * 2**30  # of a table that is held in memory whole
MAX_LINE_BYTES = 256 * 2**20  # of a table that is read in blocks
# Real tables pack 5 to 50 times, and the sparsest a few hundred; gzip's ceiling, for one repeated byte, is 1,032.
MAX_PACKING_RATIO = 500
SMALL_UNPACKED_BYTES = 64 * 2**20  # never refused, whatever the ratio


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TablewoodError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Check that rows and columns are not swapped, or keep fewer columns."
        )


def check_cell_length(length: int, where: str) -> None:
    if length > MAX_CELL_LENGTH:
        raise TablewoodError(
            f"{where} has a cell longer than the limit of {MAX_CELL_LENGTH:,} characters. "
            "Look for a quote that is never closed, or shorten the cell."
        )


def check_line_length(length: int) -> None:
    if length > MAX_LINE_BYTES:
        raise TablewoodError(
            f"It has a line longer than the limit of {MAX_LINE_BYTES // 2**20} MB. Put each row on a line of its own."
        )


def check_unpacked_size(unpacked: int, packed: int, is_held: bool) -> None:
    limit = max(SMALL_UNPACKED_BYTES, packed * MAX_PACKING_RATIO)
    limit = min(MAX_UNPACKED_BYTES, limit) if is_held else limit
    if unpacked > limit:
        raise TablewoodError(
            f"It unpacks to more than {limit // 2**20:,} MB, too much for the size it has when packed. "
            "If you trust it, unpack it yourself and give the plain file."
        )
