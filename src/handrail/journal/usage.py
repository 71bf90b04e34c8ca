"""How an agent's calls have gone, counted from the index."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from handrail.journal.database import Cursor
from handrail.journal.index import ENDING
from handrail.journal.scope import Scope
from handrail.journal.tables import NOT_MOVED, moment
from handrail.text.strings import clean

_DAY = """
    SELECT count(*), count(*) FILTER (WHERE status IN ('failed', 'refused', 'unknown')),
    avg(microseconds), count(*) FILTER (WHERE status = 'failed')
    FROM handrail_calls WHERE agent = ? AND tool = ? AND at >= ? AND at <= ? AND {}
"""
_OF_AGENT = "FROM handrail_calls WHERE agent = ? AND at >= ? AND {}"
_CALLS = f"SELECT tool, count(*) {_OF_AGENT} GROUP BY tool"
_ENDINGS = f"""
    SELECT tool, {ENDING}, count(*), count(*) FILTER (WHERE refusal = 'invalid')
    {_OF_AGENT} AND status != 'succeeded' GROUP BY 1, 2
"""
_OPEN = f"""
    SELECT id, run_id, agent, tool, status,
    status = 'started' OR (status = 'deferred' AND expires <= ?), at
    FROM handrail_calls WHERE status IN ('waiting', 'started', 'deferred', 'unknown')
    AND (status != 'waiting' OR expires > ?) AND {NOT_MOVED} AND {{}}
"""


class OpenCall(NamedTuple):
    """A call that is waiting, started, deferred or unknown, by the index alone."""

    id: str
    run_id: str
    agent: str
    tool: str
    status: str
    may_have_lapsed: bool
    """Its process may have died, or its deferred work has expired. Its run can tell."""
    requested_at: datetime


@dataclass(frozen=True)
class Day:
    """One tool's calls on one day, in UTC."""

    day: date
    calls: int
    errors: int
    """Failed, refused or unknown."""
    mean_seconds: float | None
    failed: int


@dataclass
class Tally:
    """One tool's calls over a period."""

    calls: int = 0
    failed: int = 0
    """The tool ran, and gave an error."""
    unknown: int = 0
    """The tool started, and nobody yet knows whether it took effect."""
    rejected: int = 0
    """A person said no."""
    refused: int = 0
    """The call did not run for any other reason, such as a rule or an expiry."""
    invalid: int = 0
    """Those of the refused calls that named no tool, or had bad arguments."""


def day(cursor: Cursor, scope: Scope, agent: str, tool: str, on: date) -> Day:
    reach, *tenant = scope.test()
    values = (agent, tool, f"{on}T", f"{on}U", *tenant)
    count, errors, mean, failed = cursor.execute(_DAY.format(reach), values).fetchone()
    return Day(on, count, errors, None if mean is None else float(mean) / 1e6, failed)


def open_calls(cursor: Cursor, scope: Scope, now: datetime) -> list[OpenCall]:
    reach, *tenant = scope.test()
    rows = cursor.execute(_OPEN.format(reach), (moment(now), moment(now), *tenant))
    return [OpenCall._make([*row, datetime.fromisoformat(at)]) for *row, at in rows]


def tallies(
    cursor: Cursor, scope: Scope, agent: str, since: datetime, now: datetime
) -> dict[str, Tally]:
    reach, *tenant = scope.test()
    values = (clean(agent), moment(since), *tenant)
    found = {tool: Tally(count) for tool, count in cursor.execute(_CALLS.format(reach), values)}
    endings = cursor.execute(_ENDINGS.format(reach), (moment(now), *values))
    for tool, ending, count, invalid in endings:
        if ending in ("failed", "unknown", "rejected", "refused"):
            setattr(found[tool], ending, count)
            found[tool].invalid += invalid
    return found
