"""Dates and times, worked out by code."""

import calendar
import functools
import re
import zoneinfo
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Annotated, Any, Literal

from pydantic import Field
from rapidfuzz import fuzz, process

from handrail.core.errors import ToolError
from handrail.text.words import words
from handrail.tools.tool import tool

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_RELATIVE = {"yesterday": -1, "today": 0, "tomorrow": 1}
_MOMENT = re.compile(r"(.*?)[ T]*(\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)")
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)

_REGIONS = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")

Unit = Literal["days", "weeks", "months", "years", "hours", "minutes"]
Text = Annotated[str, Field(max_length=60)]


@tool(effect="read", trusted=True)
def get_date(
    start: Text = "now",
    add: Annotated[int, Field(ge=-1_000_000, le=1_000_000)] = 0,
    unit: Unit = "days",
    until: Text = "",
    timezone: Text = "",
    to_timezone: Text = "",
) -> dict[str, Any]:
    """Get today's date and time, a weekday, or the days between dates.

    Use it whenever an answer depends on the calendar or the clock, to add days or months to a
    date, and to convert between time zones. Do not use it for holidays or appointments. Returns
    the date, its weekday, and the time where there is one. An unknown zone or an impossible date
    is an error. A month after 31 January is the last day of February.

    Args:
        start: "now", "today", "tomorrow", a weekday, YYYY-MM-DD or YYYY-MM-DD HH:MM.
        add: How many units to add to start. Negative goes back.
        unit: The unit of add.
        until: A second date, written like start, to count the days up to.
        timezone: The zone of start, such as Europe/Paris. The default is the local one.
        to_timezone: The zone to convert the result to.
    """
    try:
        zone = _zone(timezone)
        now = datetime.now(zone).replace(second=0, microsecond=0)
        moment = _shifted(_read(start, now), add, unit)
        result = _shown(_converted(moment, to_timezone))
        return result | (_between(moment, _read(until, now, moment), zone) if until.strip() else {})
    except (OverflowError, ValueError):
        raise ToolError("There is no such date or time in the years 1 to 9999.") from None


def named_day(text: str, today: date) -> date | None:
    """Read a day's name or an ISO date. A weekday means the next such day, today included."""
    name = text.strip().lower()
    if name in _RELATIVE:
        return today + timedelta(_RELATIVE[name])
    if (weekday := name.removeprefix("this ").title()) in WEEKDAYS:
        return today + timedelta((WEEKDAYS.index(weekday) - today.weekday()) % 7)
    try:
        return date.fromisoformat(name)
    except ValueError:
        return None


def _read(text: str, now: datetime, start: date | None = None) -> date:
    """Parse a date or time. A bare time or a weekday is relative to `start`, if that is given."""
    if text.strip().lower() in ("now", ""):
        return now
    timed = _MOMENT.fullmatch(text.strip())
    name = timed[1] if timed else text
    base = date.fromordinal(
        (now if name.strip().lower() in _RELATIVE else start or now).toordinal()
    )
    day = named_day(name or "today", base)
    if day is None:
        raise ToolError("That is not a date. Write a real one as YYYY-MM-DD or YYYY-MM-DD HH:MM.")
    if not timed:
        return day
    clock = time.fromisoformat(re.sub(r"^(\d):", r"0\1:", timed[2]))
    return _unmistakable(
        datetime.combine(day, clock, clock.tzinfo or getattr(start, "tzinfo", now.tzinfo))
    )


def _unmistakable(moment: datetime) -> datetime:
    if moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset():
        raise ToolError(
            f"{moment:%Y-%m-%d %H:%M} is skipped or repeated when the clocks change in "
            f"{moment.tzinfo}. Give the time with its offset, such as +01:00."
        )
    return moment


def _shifted(moment: date, count: int, unit: Unit) -> date:
    """Add to a date. Hours are elapsed time, while days and longer keep the time on the clock."""
    if not count:
        return moment
    if unit in ("hours", "minutes"):
        if not isinstance(moment, datetime):
            raise ToolError(f"To add {unit}, give start with a time.")
        return (moment.astimezone(UTC) + timedelta(**{unit: count})).astimezone(moment.tzinfo)
    if unit in ("days", "weeks"):
        moment += timedelta(**{unit: count})
    else:
        months = moment.month - 1 + count * (12 if unit == "years" else 1)
        year, month = moment.year + months // 12, months % 12 + 1
        moment = moment.replace(year, month, min(moment.day, calendar.monthrange(year, month)[1]))
    return _unmistakable(moment) if isinstance(moment, datetime) else moment


def _converted(moment: date, zone: str) -> date:
    if not zone.strip():
        return moment
    if not isinstance(moment, datetime):
        raise ToolError('To convert between zones, give start with a time, or as "now".')
    return moment.astimezone(_zone(zone))


def _shown(moment: date) -> dict[str, Any]:
    shown = {"date": moment.isoformat()[:10], "weekday": WEEKDAYS[moment.weekday()]}
    if isinstance(moment, datetime):
        shown |= {"time": f"{moment:%H:%M}", "timezone": str(moment.tzinfo)}
    return shown


def _between(start: date, end: date, zone: tzinfo) -> dict[str, Any]:
    zone = getattr(start, "tzinfo", zone)
    first, last = (x.astimezone(zone) if isinstance(x, datetime) else x for x in (start, end))
    found = {"until": last.isoformat()[:10], "days_between": last.toordinal() - first.toordinal()}
    if isinstance(start, datetime) and isinstance(end, datetime):
        return found | {"hours_between": round((end.timestamp() - start.timestamp()) / 3600, 2)}
    return found


def _zone(name: str) -> tzinfo:
    if not name.strip():
        import tzlocal  # slow to import

        return tzlocal.get_localzone()
    if offset := _OFFSET.fullmatch(name.strip()):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-span if offset[1] == "-" else span)
    key, zones = " ".join(words(name)), _zones()
    if key in zones:
        return zoneinfo.ZoneInfo(zones[key])
    near = process.extractOne(key, list(zones), scorer=fuzz.ratio, score_cutoff=80)
    hint = f"Did you mean {zones[near[0]]}?" if near else "Use a name such as Europe/Paris."
    raise ToolError(f"That time zone is unknown. {hint}")


@functools.cache
def _zones() -> dict[str, str]:
    """Map time zones' full names, and their cities' names, to their keys."""
    # In the Etc zones the sign of an offset is reversed, which nobody who types one means.
    names = sorted(name for name in zoneinfo.available_timezones() if not re.search(r"\d", name))
    cities = {name.rpartition("/")[2]: name for name in names if name.startswith(_REGIONS)}
    cities = {city: name for city, name in cities.items() if city not in ("North", "South", "West")}
    return {" ".join(words(key)): name for key, name in (cities | {n: n for n in names}).items()}
