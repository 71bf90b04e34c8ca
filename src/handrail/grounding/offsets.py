"""Dates and times that follow from others, and the durations between them."""

import contextlib
import itertools
import re
from calendar import monthrange
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal

from handrail.grounding.calendar import Day
from handrail.grounding.mentions import Mention

Offset = tuple[int, str]
"""A signed count, and its unit."""

_MINUTES = {"minute": 1, "hour": 60}
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "year": 12}
_IN_WORDS: dict[Offset, str] = {
    (2, "day"): "day after tomorrow|après-demain|surlendemain",
    (1, "day"): "tomorrow|(?:next|following) day|day (?:after|later)|demain|lendemain",
    (-1, "day"): "yesterday|previous day|day (?:before|earlier)|hier|la veille",
    (1, "week"): "(?:next|following|in a|in one) week|week (?:after|later)|semaine (?:proch|suiv).",
    (-1, "week"): "(?:last|previous) week|week (?:ago|before|earlier)|semaine (?:derni|précéd).",
}
_LEAP_YEAR = 2000  # for dates without a year


def offsets_in(text: str, found: Iterable[Mention]) -> Iterator[Offset]:
    """Yield the offsets that the text gives in words, and those of its figures in `found`."""
    yield from (x for x, words in _IN_WORDS.items() if re.search(rf"(?i)\b(?:{words})", text))
    for each in found:
        if each.unit in _DAYS | _MONTHS and each.unit and each.values[0] % 1 == 0:
            yield from ((sign * int(each.values[0]), each.unit) for sign in (1, -1))


def date_working(claim: Mention, starts: Iterable[Day], offsets: Sequence[Offset]) -> str:
    for start, (count, unit) in itertools.product(starts, offsets):
        with contextlib.suppress(ValueError, OverflowError, IndexError):
            year = start.year or claim.readings[0].year
            end = _shifted(_date(start, year), count, unit)
            forms = [Day(each, end.month, end.day) for each in (None, year and end.year)]
            if any(form in claim.readings for form in forms):
                step = f"{'-' if count < 0 else '+'} {abs(count)} {unit}{'s' * (abs(count) != 1)}"
                return f"{_day(start)} {step} = {_day(forms[1])}"
    return ""


def time_working(claim: Mention, near: Sequence[Mention]) -> str:
    """Explain a time as another time plus or minus a duration, or "3h30" as a duration."""
    lengths = [x.values[0] * _MINUTES[x.unit] for x in near if x.unit in _MINUTES]
    for start, length, sign in itertools.product(_times(near), lengths, (1, -1)):
        if (start + sign * length) % 1440 in _times([claim]):
            step = f"{'-' if sign < 0 else '+'} {length.normalize():f} minutes"
            return f"{_clock(start)} {step} = {_clock(_times([claim])[0])}"
    return ""


def durations(unit: str | None, near: Sequence[Mention]) -> Iterator[tuple[str, Decimal]]:
    """Yield the time, in `unit`, from each date or time in `near` to the next one."""
    if unit in _MINUTES:
        for start, end in itertools.pairwise(_times(near)):
            yield f"{_clock(end)} - {_clock(start)}", Decimal((end - start) % 1440) / _MINUTES[unit]
    days = [each.readings[0] for each in near if each.kind == "date" and each.readings]
    for first, last in itertools.pairwise(days) if unit in _DAYS else ():
        with contextlib.suppress(ValueError):
            span = _date(last, first.year) - _date(first, last.year)
            yield f"{_day(last)} - {_day(first)}", Decimal(abs(span.days)) / _DAYS[str(unit)]


def _date(day: Day, year: int | None = None) -> date:
    return date(day.year or year or _LEAP_YEAR, day.month, day.day or 0)


def _shifted(start: date, count: int, unit: str) -> date:
    if unit in _DAYS:
        return start + timedelta(days=count * _DAYS[unit])
    year, month = divmod(start.year * 12 + start.month - 1 + count * _MONTHS[unit], 12)
    return date(year, month + 1, min(start.day, monthrange(year, month + 1)[1]))


def _day(day: Day) -> str:
    return "-".join(f"{part:02}" for part in day if part)


def _times(found: Iterable[Mention]) -> list[int]:
    return [x.readings[0][0] * 60 + x.readings[0][1] for x in found if x.kind == "time"]


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
