"""Numbers as people write them."""

import re

from tablewood.table.parsing.words import fold

Number = int | float
EXACT = 2**53  # float64 holds every integer below this

_CURRENCY = r"(?:us\$|r\$|[$€£¥₹₩₽₺₪฿]|usd|eur|gbp|chf)"
_DRESSED = re.compile(
    rf"(?P<open>\()? ?(?P<sign>[-+])? ?{_CURRENCY}? ?(?P<inner_sign>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>e[-+]?[0-9]{1,3})?"
    rf" ?(?:%|{_CURRENCY})?(?P<end_sign>-)? ?(?(open)\))"
)
_DIGITS = {
    # Groups of two are the Indian spelling, 12,34,567.
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?"),
}
_BARE = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_ONE_MARK = re.compile(r"(-?[0-9]{1,25})([.,])([0-9]{1,25})")  # the commonest case, worth a shortcut
_FIRST_GROUP = re.compile(r"-?[1-9][0-9]{0,2}")
_CLOCK = re.compile(r"(?:(\d{1,6}) days?,? )?(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)")


def parse_number(text: str) -> tuple[Number | None, Number | None]:
    """The value with a decimal point, and with a decimal comma; None where the text cannot be read that way.

    Whole numbers are exact ints. A percent sign is dropped as a currency sign is. A clock time is its seconds.
    """
    if len(text) < 30 and text.isascii() and text.isdigit():
        return int(text), int(text)
    if bare := _ONE_MARK.fullmatch(text):
        decimal = float(f"{bare[1]}.{bare[3]}")
        grouped = int(bare[1] + bare[3]) if len(bare[3]) == 3 and _FIRST_GROUP.fullmatch(bare[1]) else None
        return (decimal, grouped) if bare[2] == "." else (grouped, decimal)
    text = fold(text)
    if len(text) > 80:
        return None, None
    if dressed := _DRESSED.fullmatch(text):
        return _value(dressed, "."), _value(dressed, ",")
    value = None
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        value = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    elif _INFINITY.fullmatch(text):
        value = float("-inf" if text[0] == "-" else "inf")
    return value, value


def _value(dressed: re.Match[str], decimal: str) -> Number | None:
    if not _DIGITS[decimal].fullmatch(dressed["digits"]):
        return None
    bare = dressed["digits"].translate(_BARE[decimal]) + (dressed["exponent"] or "")
    value = int(bare) if len(bare) < 30 and bare.isdigit() else float(bare)
    negative = dressed["open"] or dressed["sign"] == "-" or dressed["inner_sign"] or dressed["end_sign"]
    return -value if negative else value


def numeric_value(text: str) -> Number | None:
    """The number that a level would have become in a reader that guesses types: 20 for "020"."""
    point, comma = parse_number(text)
    return comma if point is None else point
