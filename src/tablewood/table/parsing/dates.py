"""Dates as people write them. A moment is microseconds since 1970, in UTC; a time without a zone is taken as UTC."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache

from tablewood.table.parsing.words import fold

DAY = 86_400_000_000
EPOCH = datetime(1970, 1, 1)
_EPOCH_DAY = EPOCH.toordinal()

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_NAMES.split(), 1) for size in (3, 9)} | {"sept": 9}
_MONTHS |= {"q1": 1, "q2": 4, "q3": 7, "q4": 10}
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6}
_ZONES |= {"pst": -8, "pdt": -7, "cet": 1, "cest": 2, "bst": 1, "eet": 2, "eest": 3, "jst": 9}

_TIME = re.compile(
    r"(?:t|,? (?:at )?)(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,9}))?)? ?(?:([ap])\.?m\.?)?"
    rf" ?({'|'.join(_ZONES)})? ?(?:([-+])(\d\d?)(?::?([0-5]\d))?)?(?= \d{{4}}$|$)"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>[a-z]{3,9})\.?", r"(?P<y>\d{4}|\d\d)"
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_UNAMBIGUOUS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
        rf"{_WEEKDAY}{_DAY}\.?(?:[-/ ]| of )?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        rf"(?P<y>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
        r"(?P<y>\d{4})年(?P<m>\d\d?)月(?P<d>\d\d?)日",
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
        r"(?P<m>\d\d?)[-/](?P<y>(?:19|20)\d\d)",
        r"(?P<y>(?:19|20)\d\d)[- ]?(?P<m>q[1-4])",
        r"(?P<m>q[1-4])[- ](?P<y>(?:19|20)\d\d)",
        rf"{_MONTH},?[-/ ](?P<y>\d{{4}})",
        r"(?P<y>(?:1[89]|2[01])\d\d)(?P<m>\d\d)(?P<d>\d\d)",
    )
]


def parse_date(text: str) -> tuple[int | None, int | None]:
    """The moment read month-first, and day-first; None where the text cannot be read that way."""
    if not 6 <= len(text) <= 80:
        return None, None
    if len(text) == 10 and text[4] == text[7] == "-":  # the commonest case, worth a shortcut
        try:
            moment = (date.fromisoformat(text).toordinal() - _EPOCH_DAY) * DAY
            return moment, moment
        except ValueError:
            pass
    text = fold(text)
    if (colon := text.find(":")) < 0:
        return _parse_day(text)
    time = _TIME.search(text, max(colon - 7, 0))
    if time is None or (clock := _clock(time)) is None:
        return None, None
    first, second = _parse_day(text[: time.start()] + text[time.end() :])
    return None if first is None else first + clock, None if second is None else second + clock


@lru_cache(maxsize=2**15)  # times of day make every cell distinct, while the days repeat
def _parse_day(text: str) -> tuple[int | None, int | None]:
    if numeric := _YEAR_LAST.fullmatch(text):
        first, mark, second, year = numeric.groups()
        if mark == "." and len(year) == 2 and len(text) < 8:  # a version, such as 1.2.10
            return None, None
        return _midnight(year, first, second), _midnight(year, second, first)
    for pattern in _UNAMBIGUOUS:
        if found := pattern.fullmatch(text):
            moment = _midnight(found["y"], found["m"], found.groupdict().get("d", "1"))
            return moment, moment
    return None, None


def to_datetime(moment: float) -> datetime:
    """Clipped, since float64 rounds the last microsecond of 9999, a common placeholder, into the year after."""
    return EPOCH + min(max(timedelta(microseconds=moment), datetime.min - EPOCH), datetime.max - EPOCH)


def hour_of_day(hour: int, half: str) -> int | None:
    """`half` is "a" or "p". People do write 13:00 pm, but 13:00 am is no time."""
    return hour % 12 + 12 * (half == "p") if hour <= (23 if half == "p" else 12) else None


def _clock(time: re.Match[str]) -> int | None:
    hour, minute, second, fraction, half, zone, sign, zone_hours, zone_minutes = time.groups("")
    hours, named = hour_of_day(int(hour), half) if half else int(hour), _ZONES.get(zone, 0) * 60
    offset = int(sign + "1") * (int(zone_hours) * 60 + int(zone_minutes or 0)) if sign else named
    if hours is None or hours > 24 or abs(offset) >= 16 * 60 or named not in (0, offset):  # 09:00-17:00 has no zone
        return None
    return ((hours * 60 + int(minute) - offset) * 60 + int(second or 0)) * 1_000_000 + int(fraction[:6].ljust(6, "0"))


def _midnight(year: str, month: str, day: str) -> int | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # the POSIX rule
    try:
        ordinal = date(century + int(year), _MONTHS.get(month) or int(month), int(day)).toordinal()
    except ValueError:
        return None
    return (ordinal - _EPOCH_DAY) * DAY
