"""What the tables of runs and calls repeat from the events, and the searches over that."""

import functools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, TypedDict

import sqlalchemy as sa

from handrail.core.run import Call, Run, RunStatus
from handrail.core.transitions import FINAL, TRANSITIONS, CallStatus
from handrail.core.values import Principal, Terms
from handrail.journal.tables import calls, moment, runs
from handrail.text.strings import clean
from handrail.text.words import words

_SEARCHED_CHARACTERS = 1000
_SEARCHED_WORDS = 12
_OPEN = [status for status in TRANSITIONS if status not in FINAL]


class Search(TypedDict, total=False):
    """Each part that is given must hold."""

    status: RunStatus | None
    open_calls: bool
    """Only runs that have a call with no result yet."""
    principal: str | None
    agent: str | None
    """Only runs in which an agent or gate of this name had a call, or that have had no call."""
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


def run_row(run: Run, news: Iterable[Call], outcomes: str = "") -> dict[str, Any]:
    """From all its calls, or from the `outcomes` so far and the calls that are open or changed."""
    return {
        "started_at": moment(run.start.at),
        "principal": clean(run.principal.id) if run.principal else None,
        "served_by": clean(run.start.agent) if run.start.is_served else None,
        "words": _words(run),
        "status": run.status,
        "outcomes": _outcomes(news, outcomes),
    }


def call_rows(run: Run, changed: Iterable[Call]) -> list[tuple[Any, ...]]:
    return [
        (
            *(run.id, call.id, clean(run.start.agent), _name(call.name)),
            *(call.requested_at and moment(call.requested_at), call.status),
            *(round(call.seconds * 1e6) or None, call.expires and moment(call.expires)),
            roles_needed(call),
        )
        for call in changed
    ]


def roles_needed(call: Call) -> str | None:
    return json.dumps(call.terms.roles) if call.terms.roles and not call.is_final else None


def stored_calls(connection: sa.Connection, run_id: str) -> list[tuple[Any, ...]]:
    return list(map(tuple, connection.execute(calls.select().where(calls.c.run_id == run_id))))


def matching(wanted: Search) -> sa.Select[str]:
    """Newest first."""
    if unknown := wanted.keys() - Search.__annotations__.keys():
        raise TypeError(f"There is no filter {', '.join(unknown)}.")
    status, tool, outcome = wanted.get("status"), wanted.get("tool"), wanted.get("outcome")
    tests = [runs.c.status == status if status else runs.c.status != "erased"]
    if wanted.get("open_calls"):
        tests.append(runs.c.id.in_(sa.select(calls.c.run_id).where(calls.c.status.in_(_OPEN))))
    if (principal := wanted.get("principal")) is not None:
        tests.append(runs.c.principal == clean(principal))
    if agent := wanted.get("agent"):
        anothers = sa.exists().where(calls.c.run_id == runs.c.id, calls.c.agent != clean(agent))
        tests.append(~anothers.correlate(runs))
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


def with_pending_calls(connection: sa.Connection, now: datetime, person: Principal) -> list[str]:
    """The runs of `person`, and those whose calls need no role that they lack. Oldest first.

    A started call counts because its process may have died.
    """
    is_pending = calls.c.status.in_(["waiting", "unknown", "started"])
    needs = connection.scalars(sa.select(calls.c.roles).where(is_pending).distinct())
    met = [x for x in needs if x and not Terms(json.loads(x)).objection(person, None)]
    is_own = sa.exists().where(runs.c.id == calls.c.run_id, runs.c.principal == clean(person.id))
    query = sa.select(calls.c.run_id).where(
        is_pending,
        (calls.c.status != "waiting") | (calls.c.expires > moment(now)),
        calls.c.roles.is_(None) | calls.c.roles.in_(met) | is_own,
    )
    return list(
        connection.scalars(query.group_by(calls.c.run_id).order_by(sa.func.min(calls.c.at)))
    )


def left_to(agent: str, now: datetime) -> sa.CompoundSelect[str]:
    """The runs that a server of `agent` may be able to take further."""
    served = sa.select(runs.c.id).where(runs.c.served_by == agent, runs.c.moved_to.is_(None))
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
        calls.c.at >= sa.bindparam("first"),
        calls.c.at <= sa.bindparam("last"),
    )
    found = []
    for day in days:  # each is one stretch of an index, so nothing is sorted
        count, errors, mean = connection.execute(
            query, {"first": f"{day}T", "last": f"{day}U"}
        ).one()
        found.append(Day(day, count, errors, None if mean is None else float(mean) / 1e6))
    return found


def _words(run: Run) -> str:
    asked = " ".join(run.words[:_SEARCHED_CHARACTERS]) or run.start.prompt
    return _searchable(asked[:_SEARCHED_CHARACTERS])


@functools.lru_cache(1024)
def _searchable(question: str) -> str:
    return " ".join(words(question))


def _outcomes(found: Iterable[Call], before: str) -> str:
    """A line for each status and tool. Of those `before`, the final ones cannot have changed."""
    lines = {line for line in before.split("\n") if line.partition(" ")[0] in FINAL}
    for call in found:
        lines.add(f"{call.status} {_name(call.name)}")
        if call.succeeded_late:
            lines.add(f"succeeded {_name(call.name)}")
    return "".join(f"\n{line}" for line in sorted(lines)) + "\n"


def _name(tool: str) -> str:
    """A model can ask for any name at all."""
    return "_".join(clean(tool[:200]).split())
