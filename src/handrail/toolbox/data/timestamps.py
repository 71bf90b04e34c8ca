"""Dates and times as people and programs write them."""

import contextlib
import functools
import re
from datetime import UTC, date, datetime, timedelta

from handrail.text.words import words

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
MIDNIGHT = "T00:00:00"

_LANGUAGES = ("en", "fr", "de", "es", "it", "nl", "pt")
_FILLERS = {"st", "nd", "rd", "th", "er", "o", "of", "at", "de", "del", "le", "a", "um", "den"}
_ZONES = {"UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "CST": -6}
_ZONES |= {"CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9, "AEST": 10, "AEDT": 11}
_CLOCK = re.compile(
    r"[\sT](\d\d?)[:h](\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?:\s?([AaPp])\.?\s?[Mm]\b\.?)?"
    rf"(?:\s?(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?(?!\d)|\s?(Z|{'|'.join(_ZONES)})\b)?"
)
_ANY_TIME = re.compile(r"(?!00:00:00|12:00:00)(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d")
_FIGURES = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})[.,]?")
_NUMBER = re.compile(r"(?P<compact>(19|20)\d{6})|(?P<unix>1\d{9})|[1-6]\d{4}([.,]\d+)?")
_LAST_SHORT_YEAR = 68  # as in strptime, 68 is 2068 and 69 is 1969


def read(text: str) -> dict[str, str]:
    """Return the text in ISO form, for each order of day and month in which it is a real date."""
    if len(text) > 60:
        return {}
    if not (clock := _CLOCK.search(text)):
        return _day(text)
    day, time = _day(text[: clock.start()] + text[clock.end() :]), _time(*clock.groups(""))
    return {order: each + time for order, each in day.items()} if time else {}


def from_number(text: str) -> dict[str, str]:
    """Read 20260603, a spreadsheet's count of days since 1900, or Unix time, as `read` does."""
    if not (found := _NUMBER.fullmatch(text)):
        return {}
    if found["compact"]:
        return _in_any_order(_iso(text[:4], text[4:6], text[6:]))
    if found["unix"]:
        return _in_any_order(datetime.fromtimestamp(int(text), UTC).isoformat())
    since = timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    return _in_any_order((datetime.fromisoformat("1899-12-30") + since).isoformat())


def with_one_time(texts: str) -> str:
    """Make all times but midnight alike, so that the dates of one day are parsed only once."""
    return _ANY_TIME.sub("01:01:01", texts)


def usual_orders(text: str) -> list[str]:
    """Return the orders in which anybody writes a date with this text's separator."""
    figures = _FIGURES.match(text)
    return {".": ["dmy"], "/": ["dmy", "mdy"]}.get(figures[2] if figures else "", [*ORDERS])


@functools.lru_cache(maxsize=50_000)
def _day(text: str) -> dict[str, str]:
    if figures := _FIGURES.fullmatch(text.strip()):
        first, mark, second, third = figures.groups()
        if len(first) == 4:
            return _in_any_order(_iso(first, second, third))
        if mark == "." and len(third) == 2 and len(first + second) < 3:
            return {}  # a version, such as 1.2.10
        found = _iso(third, second, first), _iso(third, first, second), _iso(first, second, third)
        return {order: day for order, day in zip(ORDERS, found, strict=True) if day}
    parts = words(text)
    numbers = [part for part in parts if part.isdecimal()]
    if len(numbers) != 2:
        return {}
    names = [_names().get(part) for part in parts if part not in (*numbers, *_FILLERS)]
    if None in names or not any(names):
        return {}
    *_, month = filter(None, names)  # in "mar. 3 juin", the first is Tuesday
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _in_any_order(_iso(year, str(month), day))


def _in_any_order(day: str | None) -> dict[str, str]:
    return dict.fromkeys(ORDERS, day) if day else {}


def _iso(year: str, month: str, day: str) -> str | None:
    if len(year) in (2, 4) and len(day) <= 2:
        century = 0 if len(year) == 4 else 2000 if int(year) <= _LAST_SHORT_YEAR else 1900
        with contextlib.suppress(ValueError):
            return date(century + int(year), int(month), int(day)).isoformat()
    return None


def _time(*parts: str) -> str | None:
    hours, minutes, seconds, fraction, half, sign, zone_hours, zone_minutes, zone = parts
    hour = int(hours)
    if hour > (12 if half else 23) or minutes > "59" or seconds > "59" or int(zone_hours or 0) > 14:
        return None
    if half:
        hour = hour % 12 + 12 * (half in "Pp")
    offset = f"{sign}{zone_hours:0>2}:{zone_minutes or '00'}" if sign else ""
    if zone:
        offset = f"{_ZONES.get(zone, 0):+03}:00"
    return f"T{hour:02}:{minutes}:{seconds or '00'}{f'.{fraction}'.rstrip('.0')}{offset}"


@functools.cache
def _names() -> dict[str, int]:
    """Map each name of a month to its number, and each name of a weekday to 0."""
    from babel.dates import get_day_names, get_month_names  # slow to import

    return {
        words(name)[0]: number if names is get_month_names else 0
        for names in (get_day_names, get_month_names)
        for language in _LANGUAGES
        for width in ("abbreviated", "wide")
        for number, name in names(width, locale=language).items()
    } | {"mrz": 3, "fev": 2}
