"""Numbers as people write them."""

import re
from decimal import Decimal
from typing import Any

import numpy as np

from tablewood.table.parsing.dates import hour_of_day
from tablewood.table.parsing.words import fold, spell

Number = int | float
EXACT = 2**53  # float64 holds every integer below this

_CURRENCY = r"(?:us\$|r\$|[$€£¥₹₩₽₺₪฿]|usd|eur|gbp|chf)"
_DRESSED = re.compile(
    rf"(?P<open>\()? ?(?P<sign>[-+])? ?{_CURRENCY}? ?(?(sign)|(?P<inner_sign>-)?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>e[-+]?[0-9]{1,3})?"
    rf" ?(?:%|{_CURRENCY})?(?(sign)|(?(inner_sign)|(?P<end_sign>-)?)) ?(?(open)\))"
)
_DIGITS = {
    # Groups of two are the Indian spelling, 12,34,567.
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?"),
}
_BARE = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_ONE_MARK = re.compile(r"(-?[0-9]{1,25})([.,])([0-9]{1,25})")  # the commonest case, worth a shortcut
_FIRST_GROUP = re.compile(r"-?[1-9][0-9]{0,2}")
_DOUBTFUL = re.compile(rf"{_FIRST_GROUP.pattern}\.[0-9]{{3}}")
_CLOCK = re.compile(
    r"(?:(-?\d{1,6}) days?(?:,? \+?|$))?"
    r"(?:(-)?(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])\.?m\.?)?)?"
)
_RAISED = re.compile("[\u00b2\u00b3\u00b9\u2070-\u2089]")  # folding would make 103 of ten cubed
_INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)")


def parse_number(text: str) -> tuple[Number | None, Number | None]:
    """The value with a decimal point, and with a decimal comma; None where the text cannot be read that way.

    Whole numbers are exact ints. A percent sign is dropped as a currency sign is. A time or duration is seconds.
    """
    if len(text) < 30 and text.isascii() and text.isdigit():
        return int(text), int(text)
    if bare := _ONE_MARK.fullmatch(text):
        decimal = float(f"{bare[1]}.{bare[3]}")
        grouped = int(bare[1] + bare[3]) if len(bare[3]) == 3 and _FIRST_GROUP.fullmatch(bare[1]) else None
        return (decimal, grouped) if bare[2] == "." else (grouped, decimal)
    if _RAISED.search(text) or len(text := fold(text)) > 80:
        return None, None
    if dressed := _DRESSED.fullmatch(text):
        return _value(dressed, "."), _value(dressed, ",")
    value = None
    if text and (clock := _CLOCK.fullmatch(text)):
        value = _seconds(clock)
    elif _INFINITY.fullmatch(text):
        value = float("-inf" if text[0] == "-" else "inf")
    return value, value


def _value(dressed: re.Match[str], decimal: str) -> Number | None:
    if not _DIGITS[decimal].fullmatch(dressed["digits"]):
        return None
    bare = dressed["digits"].translate(_BARE[decimal]) + (dressed["exponent"] or "")
    value = int(bare) if len(bare) < 30 and bare.isdigit() else float(bare)
    ends_in_minus = dressed["end_sign"] and not dressed.string.endswith(".-")  # the Swiss 12.- is a round price
    negative = dressed["open"] or dressed["sign"] == "-" or dressed["inner_sign"] or ends_in_minus
    return -value if negative else value


def _seconds(clock: re.Match[str]) -> float | None:
    days, minus, hour, minute, second, half = clock.groups("0")
    hours = int(hour) if half == "0" else hour_of_day(int(hour), half)
    if hours is None or (half != "0" and (clock[1] or clock[2])):  # a time of day has neither days nor a sign
        return None
    seconds = (hours * 60 + int(minute)) * 60 + float(second)
    return int(days) * 86_400 + (-seconds if minus == "-" else seconds)


def spell_among_text(value: Any) -> str | None:
    """As `spell`, but a typed 1.234 becomes 1.2340, which no one can take for a thousand and more."""
    text = spell(value)
    if text and isinstance(value, (float, np.floating, Decimal)) and _DOUBTFUL.fullmatch(text):
        return text + "0"
    return text


def numeric_value(text: str) -> Number | None:
    """The number that a level would have become in a reader that guesses types: 20 for "020"."""
    point, comma = parse_number(text)
    return comma if point is None else point
