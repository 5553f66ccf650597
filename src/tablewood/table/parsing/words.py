"""Text as a level: which spellings mean the same, and which mean a gap."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

# Every word that pandas reads as missing is here, so a file means the same whoever loaded it.
GAPS = frozenset(
    {"", "?", "na", "n/a", "#n/a", "#n/a n/a", "#na", "<na>", "nan", "-nan", "null", "none", "\\n"}
    | {"1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"}
)
# These can be real levels ("+" and "-"), so they are gaps only among numbers and dates.
VALUE_GAPS = GAPS | {"-", "--", ".", "..", "nat", "n.a.", "missing"}
VALUE_GAPS |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
TRUTHS = dict.fromkeys(("yes", "y", "true", "t", "1"), "yes") | dict.fromkeys(("no", "n", "false", "f", "0"), "no")

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---", "\u200b\ufeff")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_WHOLE = re.compile(r"(-?\d+)\.0+")
_BETWEEN = "\x01"  # which folding leaves alone
_DIGITS = re.compile(r"([0-9]+)")


def valid_text(text: str) -> str:
    """Half of a UTF-16 pair, as a name that was read in the wrong encoding may hold, can be written nowhere."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def fold(text: str) -> str:
    """The text without its case, padding and typography."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.casefold().replace("\0", "").split())


def level_key(text: str) -> str | None:
    """What identifies a level; None for a gap."""
    key = fold(text)
    if key in GAPS:
        return None
    if key[-1] == "." and key[-2:-1].isalpha():  # "Inc." is "Inc"
        return key[:-1]
    if key[-1] == "0" and (whole := _WHOLE.fullmatch(key)):
        return whole[1]
    return key


def level_keys(texts: list[str]) -> list[str | None]:
    """As `level_key`, with all the texts folded in one go."""
    joined = _BETWEEN.join(texts)
    if not joined.isascii() or joined.count(_BETWEEN) != len(texts) - 1:
        return list(map(level_key, texts))
    folded = fold(joined).replace(f" {_BETWEEN}", _BETWEEN).replace(f"{_BETWEEN} ", _BETWEEN)
    keys: list[Any] = texts if folded == joined else folded.split(_BETWEEN)
    if "." not in folded and GAPS.isdisjoint(keys):
        return keys
    return [level_key(key) if "." in key or key in GAPS else key for key in keys]


def natural_order(key: str) -> tuple[str, str]:
    """A sort key under which "size 9" comes before "size 10"."""
    pieces = _DIGITS.split(key)
    pieces[1::2] = [digits.zfill(20) for digits in pieces[1::2]]
    return "".join(pieces), key


def sorts_naturally(keys: list[str]) -> bool:
    """Whether plain sorting gives the natural order, as it does where all runs of digits are equally long."""
    return len(set(map(len, _DIGITS.findall(" ".join(keys))))) <= 1


def spell(value: Any) -> str | None:
    """Any Python, NumPy or pandas scalar as the text that a file would hold; None for a gap."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, (float, np.floating, Decimal)):
        if value != value:
            return None
        return str(int(value)) if abs(float(value)) < 1e30 and value == int(value) else str(value)
    if isinstance(value, (np.datetime64, np.timedelta64)):
        return spell(value.astype(f"{value.dtype.kind}8[us]").item())
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, (date, time)):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, timedelta):
        return spell(value.total_seconds())
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str.__str__(value) if isinstance(value, str) else str(value)


def show(values: Iterable[Any], most: int = 5) -> str:
    """A few values, quoted and cut short, for a message."""
    shown = [repr(value.item() if isinstance(value, np.generic) else value) for value in values]
    listed = ", ".join(text if len(text) <= 60 else text[:56] + "..." + text[-1] for text in shown[:most])
    return listed if len(shown) <= most else f"{listed} and {len(shown) - most:,} more"
