"""The parsers of numbers and dates: any text against other parsers, and any value through other formatters."""

import math
import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import atheris
import polars as pl
from dateutil import parser as dateutil
from harness import fuzz

with atheris.instrument_imports(include=["tablewood"]):
    from tablewood.table.parsing.dates import parse_date, to_datetime
    from tablewood.table.parsing.numbers import parse_number
    from tablewood.table.parsing.words import fold, level_key, natural_order
    from tablewood.table.plain import cast_plain

Source = atheris.FuzzedDataProvider

# Coverage does not see inside a regular expression, so inputs are made of the pieces that they look for.
PIECES = [
    *"0123456789.,' -+/:()%$€eETZ\u00a0\u2212\u0663\uff15\u00b2\u00bd\u221e年月日\0",
    *("00", "01", "07", "12", "13", "24", "29", "31", "59", "60", "69", "99", "000", "234", "999", "0001", "1969"),
    *("2024", "9999", "9007199254740993", "usd", "R$", "inf", "nan", " days", " day, ", " am", " PM", "p.m.", ", "),
    *("Jan", "feb", "March", "May", "Sept", "december", "Mon", "Friday", "st", "th", " of ", " at ", "Q1", "q4"),
    *("UTC", " GMT", " EST", "CEST", "+05:30", "-0800", "2024-02-29", "3/4/2021", "1 Jan 2020", " 10:30", ":15"),
]
DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d%b%Y", "%B %d, %Y", "%a, %d %B %Y", "%Y-%b-%d", "%m/%d/%Y"]
DAYS += ["%m-%d-%Y", "%d.%m.%Y", "%d/%m/%Y", "%Y年%m月%d日"]
CLOCKS = {"": {"hour": 0, "minute": 0, "second": 0, "microsecond": 0}, "T%H:%M:%S.%f": {}}
CLOCKS |= {form: {"microsecond": 0} for form in (" %H:%M:%S", ", %I:%M:%S %p")}
CLOCKS |= {form: {"second": 0, "microsecond": 0} for form in (" %H:%M", " at %I:%M%p")}
_BEYOND = re.compile(r"_|e[-+]?\d{4}|.{80}", re.IGNORECASE)  # Python reads these; in a table they are codes
ZONES = {"EST": -5 * 3600, "CEST": 2 * 3600}


def microseconds(moment: datetime) -> int:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def any_number(text: str) -> None:
    point, comma = parse_number(text)
    with suppress(ValueError):
        if text.isascii() and not _BEYOND.search(text) and not math.isnan(expected := float(text)):
            assert point is not None, text
            assert float(point) == expected, text
    plain = fold(text)
    for value, mark in ((point, "."), (comma, ",")):
        assert value == value, text
        if value is not None and re.search("[0-9]", plain) and not re.search(r":|day|[0-9.]e[-+]?[0-9]", plain):
            assert sum(plain.count(sign) for sign in "-+") <= 1, text
            assert float(abs(value)) == float(Decimal(re.sub(f"[^0-9{mark}]", "", plain).replace(",", "."))), text
            assert (value < 0) == (value != 0 and ("-" in re.sub(r"\.-$", "", plain) or "(" in plain)), text
            assert not re.search("[\u00b2\u00bd]", text), text
    if point is not None and re.search("[ap].?m", plain) and "day" not in plain:
        assert point // 3600 == dateutil.parse(re.sub(r"^0+(?=\d\d:)|(?<=[ap])\.", "", _as_dateutil(plain))).hour, text


def _as_dateutil(text: str) -> str:
    """It takes no other digits than these, and not the 13:00 pm that people write."""
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    text = re.sub(r"(?<=[ap]m)(?=[a-z])", " ", text)  # or it takes "pmutc" for a zone
    return re.sub(r"((?:1[3-9]|2[0-3]):[:.,\d]+) ?p\.?m\.?", r"\1", text)


def any_date(text: str) -> None:
    for moment, day_first in zip(parse_date(text), (False, True), strict=True):
        if moment is None:
            continue
        year, plain = to_datetime(moment).year, _as_dateutil(fold(text)).upper()
        # dateutil reads GMT+1 as POSIX does, and has its own rules for short years, 24:00 and year-first dates.
        if not plain.isascii() or str(year) not in plain or re.search(r"(UTC|GMT|Z) ?[-+]|Q|24:|^\d{8}", plain):
            continue
        if re.match(r"\d{4}", plain) and day_first:
            continue
        try:
            theirs = dateutil.parse(plain, default=datetime(2000, 1, 1), dayfirst=day_first, tzinfos=ZONES)
            assert moment == microseconds(theirs) or theirs.year < 1000 or year < 1000, (text, theirs)
        except ValueError as error:
            if re.search("hour|offset", str(error)):  # it knows fewer spellings, but these values cannot be
                raise


def the_shortcut(text: str, first: str) -> None:
    found = cast_plain({"x": pl.Series([first] * 30 + [text])}).get("x")
    if found is not None and not math.isnan(value := found.numbers[-1]):
        expected = (parse_date if found.moments else parse_number)(text)[0]
        assert _BEYOND.search(text) or (expected is not None and float(expected) == value), text


def written_number(source: Source) -> None:
    amount = Decimal(source.ConsumeIntInRange(0, 10**18)).scaleb(-source.ConsumeIntInRange(0, 12))
    group, mark = source.PickValueInList([",.", ".,", " ,", "'.", "\u00a0,", "\u202f.", ("", "."), ("", ",")])
    text = f"{amount:,f}".translate({ord(","): group, ord("."): mark})
    dress = source.PickValueInList(["{}", "+{}", "${}", "{} €", "USD {}", "{}%", "-{}", "({})", "-${}", "$-{}", "{}-"])
    expected = amount if amount.as_tuple().exponent == 0 else float(amount)
    assert parse_number(dress.format(text))[mark == ","] == (-expected if re.search("[-(]", dress) else expected), text


def written_duration(source: Source) -> None:
    length = timedelta(microseconds=source.ConsumeIntInRange(-(10**15), 10**15))
    assert abs(parse_number(str(length))[0] - length.total_seconds()) < 1e-6, length


def written_date(source: Source) -> None:
    day, clock = source.PickValueInList(DAYS), source.PickValueInList(list(CLOCKS))
    moment = datetime(1001, 1, 1) + timedelta(microseconds=source.ConsumeIntInRange(0, 8990 * 365 * 86_400 * 10**6))
    zone = source.PickValueInList(["", "%z", " %z", " %Z"]) if clock else ""
    offset = timedelta(minutes=source.ConsumeIntInRange(-12 * 60, 14 * 60) if zone else 0)
    moment = moment.replace(**CLOCKS[clock], tzinfo=timezone(offset))
    text = source.PickValueInList([str, str.upper, str.lower, " {} ".format])(moment.strftime(day + clock + zone))
    assert parse_date(text)[day.startswith("%d")] == microseconds(moment), text


def check(data: bytes) -> None:
    source = Source(data)
    way = source.ConsumeIntInRange(0, 15)
    if way < 3:
        return (written_number, written_duration, written_date)[way](source)
    if way == 3:
        text = source.ConsumeUnicodeNoSurrogates(100)
    else:
        text = source.PickValueInList(["", "", "", "2024-02-29 ", "3/4/2021 1", "2020-01-01T10:30", "1 Jan "])
        text += "".join(PIECES[byte % len(PIECES)] for byte in source.ConsumeBytes(source.ConsumeIntInRange(1, 16)))
    natural_order(level_key(text) or "")
    any_number(text)
    any_date(text)
    if way == 4 and (len(text) < 12 or ":" in text):
        the_shortcut(text, "2020-01-01 10:00:00" if ":" in text else "1.5")


if __name__ == "__main__":
    warnings.simplefilter("ignore", dateutil.UnknownTimezoneWarning)
    fuzz(check)
