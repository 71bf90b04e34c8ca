from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from handrail import ToolError
from handrail.toolbox import get_date

PARIS = {"timezone": "Europe/Paris"}


def test_today_is_the_zones():
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        before, found = datetime.now(ZoneInfo(zone)), get_date(timezone=zone)
        days = {f"{moment:%F %A}" for moment in (before, datetime.now(ZoneInfo(zone)))}
        assert f"{found['date']} {found['weekday']}" in days


@pytest.mark.parametrize(
    ("start", "options", "expected"),
    [
        ("2024-02-29", {}, {"weekday": "Thursday"}),
        ("2024-01-31", {"add": 1, "unit": "months"}, {"date": "2024-02-29"}),
        ("2024-02-29", {"add": -1, "unit": "years"}, {"date": "2023-02-28"}),
        ("2026-12-20", {"add": 30}, {"date": "2027-01-19"}),
        ("2026-01-01", {"until": "2025-12-25"}, {"days_between": -7}),
        ("2027-06-01 09:00", {"until": "17:00"}, {"hours_between": 8}),
        ("2027-06-01", {"until": "Friday"}, {"days_between": 3}),
        ("2027-06-01T23:30-05:00", {"until": "2027-06-03"}, {"days_between": 2}),
        ("today", {"until": "tomorrow"}, {"days_between": 1}),
        ("2026-03-28 12:00", PARIS | {"add": 1}, {"time": "12:00"}),
        ("2026-03-28 12:00", PARIS | {"add": 24, "unit": "hours"}, {"time": "13:00"}),
        ("2026-03-28 12:00", PARIS | {"until": "2026-03-29T12:00"}, {"hours_between": 23}),
        ("2026-07-01 9:00", PARIS | {"to_timezone": "new york"}, {"time": "03:00"}),
        ("2026-07-01T23:00Z", {"to_timezone": "UTC+2"}, {"date": "2026-07-02", "time": "01:00"}),
        ("2026-10-25 02:30+01:00", {"to_timezone": "UTC"}, {"time": "01:30"}),
    ],
)
def test_reckoning(start, options, expected):
    assert get_date(start, **options).items() >= expected.items()


@pytest.mark.parametrize(
    ("start", "options", "message"),
    [
        ("01/02/2026", {}, "YYYY-MM-DD"),
        ("2026-02-30", {}, "not a date"),
        ("2026-03-29 02:30", PARIS, "skipped or repeated"),
        ("2026-10-25 02:30", PARIS, "skipped or repeated"),
        ("now", {"timezone": "Europe/Pariss"}, "Did you mean Europe/Paris"),
        ("now", {"timezone": "IST"}, "unknown. Use a name"),
        ("now", {"timezone": "West"}, "unknown"),
        ("now", {"timezone": "../nowhere"}, "unknown"),
        ("now", {"add": 10_000, "unit": "years"}, "no such date"),
        ("today", {"add": 1, "unit": "hours"}, "with a time"),
    ],
)
def test_a_doubt_is_an_error(start, options, message):
    with pytest.raises(ToolError, match=message):
        get_date(start, **options)
