"""What the tables of runs and calls repeat from the events, and the searches over that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, TypedDict

import sqlalchemy as sa

from handrail.core import events as e
from handrail.core.run import Run, RunStatus
from handrail.core.text import clean
from handrail.core.transitions import CallStatus
from handrail.core.words import words
from handrail.journal.tables import calls, moment, runs

_SEARCHED_CHARACTERS = 1000
_SEARCHED_WORDS = 12
_FORGET = calls.delete().where(calls.c.id == sa.bindparam("call"))


class Search(TypedDict, total=False):
    """Each part that is given must hold."""

    status: RunStatus | None
    open_calls: bool
    """Only runs that have a call with no result yet."""
    principal: str | None
    since: datetime | None
    until: datetime | None
    text: str | None
    """Words, or parts of words, in the first 1,000 characters of the prompt; or a run's id."""
    tool: str | None
    outcome: CallStatus | None
    """Of a call, to `tool` if that is given."""
    after: str | None
    """The last run of the page before."""


@dataclass(frozen=True)
class Day:
    """One tool's calls on one day, in UTC."""

    day: date
    calls: int
    errors: int
    """Failed, refused or unknown."""
    mean_seconds: float | None


def run_row(run: Run) -> dict[str, Any]:
    question = " ".join(run.words)[:_SEARCHED_CHARACTERS] or run.start.prompt[:_SEARCHED_CHARACTERS]
    outcomes = {f"\n{call.status} {_name(call.name)}" for call in run.calls}
    outcomes |= {f"\nsucceeded {_name(call.name)}" for call in run.calls if call.succeeded_late}
    return {
        "started_at": moment(run.start.at),
        "principal": run.principal.id if run.principal else None,
        "status": run.status,
        "has_open_calls": bool(run.open_calls),
        "served_by": run.start.agent if run.start.is_served else None,
        "words": " ".join(words(question)),
        "outcomes": "".join(sorted(outcomes)) + "\n",
    }


def call_rows(run: Run, changed: Iterable[e.Event]) -> list[dict[str, Any]]:
    """For the calls that `changed` concerns."""
    ids = {event.call_id for event in changed if isinstance(event, e.CallEvent)}
    rows: dict[str, dict[str, Any]] = {}
    for event in reversed(run.events):
        if len(rows) == len(ids) and all("at" in row for row in rows.values()):
            break
        if isinstance(event, e.CallEvent) and event.call_id in ids:
            row = rows.setdefault(event.call_id, {"microseconds": None})
            if isinstance(event, e.CallRequested):
                row["at"] = moment(event.at)
            elif isinstance(event, e.CallEnded | e.CallLost) and event.seconds:
                row["microseconds"] = row["microseconds"] or round(event.seconds * 1e6)
    return [
        rows[call.id]
        | {"id": call.id, "run_id": run.id, "agent": run.start.agent, "tool": _name(call.name)}
        | {"status": call.status, "expires": call.expires and moment(call.expires)}
        for call in run.calls
        if call.id in ids
    ]


def update_calls(connection: sa.Connection, run: Run, changed: Sequence[e.Event]) -> None:
    if rows := call_rows(run, changed):
        connection.execute(_FORGET, [{"call": row["id"]} for row in rows])
        connection.execute(calls.insert(), rows)


def stored_calls(connection: sa.Connection, run_id: str) -> list[dict[str, Any]]:
    rows = connection.execute(calls.select().where(calls.c.run_id == run_id))
    return [dict(row) for row in rows.mappings()]


def matching(wanted: Search) -> sa.Select[str]:
    """Newest first."""
    if unknown := wanted.keys() - Search.__annotations__.keys():
        raise TypeError(f"There is no filter {', '.join(unknown)}.")
    status, tool, outcome = wanted.get("status"), wanted.get("tool"), wanted.get("outcome")
    tests = [runs.c.status == status if status else runs.c.status != "erased"]
    if wanted.get("open_calls"):
        tests.append(runs.c.has_open_calls.is_(True))
    if (principal := wanted.get("principal")) is not None:
        tests.append(runs.c.principal == clean(principal))
    if since := wanted.get("since"):
        tests.append(runs.c.started_at >= moment(since))
    if until := wanted.get("until"):
        tests.append(runs.c.started_at < moment(until))
    if text := clean(wanted.get("text") or "").strip():
        found = [runs.c.words.contains(word) for word in words(text)[:_SEARCHED_WORDS]]
        tests.append(sa.and_(*found or [sa.false()]) | (runs.c.id == text))
    if tool or outcome:
        mark = (f"\n{outcome} " if outcome else " ") + (f"{_name(tool)}\n" if tool else "")
        tests.append(runs.c.outcomes.contains(mark, autoescape=True))
    if after := wanted.get("after"):
        last = runs.alias()
        start = sa.select(last.c.started_at).where(last.c.id == clean(after)).scalar_subquery()
        is_older = (runs.c.started_at < start) | (runs.c.id < clean(after))
        tests += (runs.c.started_at <= start, is_older)
    return sa.select(runs.c.id).where(*tests).order_by(runs.c.started_at.desc(), runs.c.id.desc())


def with_pending_calls(now: datetime) -> sa.Select[str]:
    """Oldest first. A started call is among them because its process may have died."""
    query = sa.select(calls.c.run_id).where(calls.c.status.in_(["waiting", "unknown", "started"]))
    query = query.where((calls.c.status != "waiting") | (calls.c.expires > moment(now)))
    return query.group_by(calls.c.run_id).order_by(sa.func.min(calls.c.at))


def left_to(agent: str, now: datetime) -> sa.CompoundSelect[str]:
    """The runs that a server of `agent` may be able to take further."""
    served = sa.select(runs.c.id).where(runs.c.served_by == agent)
    has_lapsed = (calls.c.status == "waiting") & (calls.c.expires <= moment(now))
    may_move = calls.c.status.in_(["ready", "started", "delegated"]) | has_lapsed
    waiting = served.where(runs.c.status == "waiting")
    return sa.union(
        served.where(runs.c.status == "running"),
        waiting.where(runs.c.id.in_(sa.select(calls.c.run_id).where(may_move))),
    )


def usage(connection: sa.Connection, agent: str, tool: str, days: Sequence[date]) -> list[Day]:
    is_error = calls.c.status.in_(["failed", "refused", "unknown"])
    query = sa.select(
        sa.func.count(), sa.func.count().filter(is_error), sa.func.avg(calls.c.microseconds)
    ).where(
        calls.c.agent == agent,
        calls.c.tool == tool,
        calls.c.at.between(sa.bindparam("first"), sa.bindparam("last")),
    )
    found = []
    for day in days:  # each is one stretch of an index, so nothing is sorted
        count, errors, mean = connection.execute(
            query, {"first": f"{day}T", "last": f"{day}U"}
        ).one()
        found.append(Day(day, count, errors, None if mean is None else float(mean) / 1e6))
    return found


def _name(tool: str) -> str:
    """A model can ask for any name at all."""
    return "_".join(clean(tool[:200]).split())
