"""What the tables of runs and calls repeat from the events, and the searches over that."""

import functools
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from handrail.core.events import Earlier
from handrail.core.run import NO_MODEL, Call, Run, RunStatus
from handrail.core.terms import Terms
from handrail.core.transitions import FINAL, TRANSITIONS, CallStatus
from handrail.core.values import Principal, tenant_of
from handrail.journal.database import Cursor, Row, first_column, marks
from handrail.journal.scope import Scope, label
from handrail.journal.store import Head
from handrail.journal.tables import moment
from handrail.text.strings import clean
from handrail.text.words import words
from handrail.views.audit import Whose, principal_id

_SEARCHED_CHARACTERS = 1000
_SEARCHED_WORDS = 12
_TITLE_CHARACTERS = 100
_OPEN = tuple(status for status in TRANSITIONS if status not in FINAL)
WITH_OPEN_CALLS = f"SELECT DISTINCT run_id FROM handrail_calls WHERE status IN {_OPEN}"
_OF_OTHER_AGENTS = "SELECT 1 FROM handrail_calls WHERE run_id = run.id AND agent != ?"
_START = "(SELECT started_at FROM handrail_runs WHERE id = ? AND {})"
# A started call counts as pending because its process may have died, and a deferred one may expire.
_PENDING_CALLS = "FROM handrail_calls WHERE status IN ('waiting', 'unknown', 'started', 'deferred')"
_PENDING_RUNS = f"""
    SELECT run_id {_PENDING_CALLS} AND {{}} AND (status != 'waiting' OR expires > ?)
    AND (status != 'deferred' OR expires <= ?) AND (
        EXISTS (SELECT 1 FROM handrail_runs run WHERE run.id = run_id AND principal = ?)
        OR roles IS NULL OR roles IN ({{}})
    ) GROUP BY run_id ORDER BY min(at)
"""
_SERVED = (
    "SELECT id, tenant FROM handrail_runs WHERE served_by = ? AND moved_to IS NULL AND status ="
)
_LEFT_TO_SERVER = f"""
    {_SERVED} 'running' UNION {_SERVED} 'waiting' AND id IN (
        SELECT run_id FROM handrail_calls
        WHERE status IN ('ready', 'started', 'delegated')
        OR (status IN ('waiting', 'deferred') AND expires <= ?)
        OR (status = 'unknown' AND expires = at)
    )
"""
_USAGE = """
    SELECT count(*), count(*) FILTER (WHERE status IN ('failed', 'refused', 'unknown')),
    avg(microseconds) FROM handrail_calls WHERE agent = ? AND tool = ? AND at >= ? AND at <= ?
    AND {}
"""


class Search(Whose, total=False):
    """Each part that is given must hold."""

    status: RunStatus | None
    open_calls: bool
    """Only runs that have a call with no result yet."""
    agent: str | None
    """Only runs in which an agent or gate of this name had a call, or that have had no call."""
    since: datetime | None
    until: datetime | None
    text: str | None
    """Words, or parts of words, in the first 1,000 characters of the prompt; or a run's id."""
    tool: str | None
    outcome: CallStatus | None
    """Of a call, to `tool` if that is given."""
    reference: str | None
    """Only runs that have a call which was deferred with this."""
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


def run_row(run: Run, news: Sequence[Call], outcomes: str = "") -> dict[str, Any]:
    """From all its calls, or from the `outcomes` so far and the calls that are open or changed."""
    is_chat = not run.start.parent and run.start.model != NO_MODEL
    return {
        "started_at": moment(run.start.at),
        "principal": clean(run.principal.id) if run.principal else None,
        "served_by": clean(run.start.agent) if run.start.is_served else None,
        "words": _words(run),
        "status": run.status,
        "outcomes": _outcomes(news, outcomes),
        "tenant": label(tenant_of(run.principal)),
        "continues": link.run_id
        if (link := run.start.continues) and run.start.open_turns
        else None,
        "chat_with": clean(run.start.agent) if is_chat else None,
        "title": clean(run.start.prompt[:_TITLE_CHARACTERS]) if is_chat else None,
    }


def conversation(run_id: str, continues: Earlier | None, heads: Mapping[str, Head]) -> str:
    """The id of a turn's first turn. `heads` has the turn before, so no chain is walked."""
    if continues is None:
        return run_id
    before = heads.get(continues.run_id)
    return (before and before.conversation) or continues.run_id


def call_rows(run: Run, changed: Iterable[Call]) -> list[Row]:
    return [
        (
            *(run.id, call.id, clean(run.start.agent), _name(call.name)),
            *(call.requested_at and moment(call.requested_at), call.status),
            *(round(call.seconds * 1e6) or None, _due(call)),
            *(roles_needed(call), tenant_of(run.principal) or "", call.reference),
        )
        for call in changed
    ]


def _due(call: Call) -> str | None:
    """When the call next needs a process, if nobody acts. To be reconciled, it does at once."""
    at = call.deferral.expires if call.deferral else call.expires
    at = call.requested_at if call.awaits_reconcile else at
    return moment(at) if at else None


def roles_needed(call: Call) -> str | None:
    """With those that it will be escalated to, since that may fall due before it is recorded."""
    if call.is_final or not call.terms.roles:
        return None
    return json.dumps(call.terms.escalated(math.inf).roles)


def matching(cursor: Cursor, scope: Scope, wanted: Search, limit: int | None) -> list[str]:
    """The ids of the runs that match, newest first."""
    tests = list(_tests(scope, wanted))
    where = " AND ".join(f"({test})" for test, *_ in tests)
    query = f"SELECT id FROM handrail_runs run WHERE {where} ORDER BY started_at DESC, id DESC"
    query += "" if limit is None else f" LIMIT {int(limit)}"
    return first_column(cursor.execute(query, [value for _, *some in tests for value in some]))


def _tests(scope: Scope, wanted: Search) -> Iterator[Row]:
    """Each condition in SQL, followed by its values."""
    status, tool, outcome = wanted.get("status"), wanted.get("tool"), wanted.get("outcome")
    yield ("status = ?", status) if status else ("status != 'erased'",)
    reach, *tenant = scope.test()
    if wanted.get("open_calls"):  # few calls are open, so they lead, and not the tenant's runs
        yield f"id IN ({WITH_OPEN_CALLS} AND {reach})", *tenant
    else:
        yield reach, *tenant
    if (principal := principal_id(wanted)) is not None:
        yield "principal = ?", clean(principal)
    if agent := wanted.get("agent"):
        yield f"NOT EXISTS ({_OF_OTHER_AGENTS})", clean(agent)
    if since := wanted.get("since"):
        yield "started_at >= ?", moment(since)
    if until := wanted.get("until"):
        yield "started_at < ?", moment(until)
    if text := clean(wanted.get("text") or "").strip():
        found = [f"%{word}%" for word in words(text)[:_SEARCHED_WORDS]]
        has_each = " AND ".join(["words LIKE ?"] * len(found)) or "FALSE"
        yield f"({has_each}) OR id = ?", *found, text
    if tool or outcome:
        mark = (f"\n{outcome} " if outcome else " ") + (f"{_name(tool)}\n" if tool else "")
        yield "outcomes LIKE ? ESCAPE '/'", "%" + re.sub("([/%_])", r"/\1", mark) + "%"
    if (reference := wanted.get("reference")) is not None:
        yield "id IN (SELECT run_id FROM handrail_calls WHERE reference = ?)", clean(reference)
    if after := wanted.get("after"):
        start, values = _START.format(reach), [clean(after), *tenant] * 2
        yield f"started_at <= {start} AND (started_at < {start} OR id < ?)", *values, clean(after)


def with_pending_calls(cursor: Cursor, scope: Scope, now: datetime, person: Principal) -> list[str]:
    """The runs of `person`, and those whose calls need no role that they lack. Oldest first."""
    needs = first_column(cursor.execute(f"SELECT DISTINCT roles {_PENDING_CALLS}"))
    met = [x for x in needs if x and Terms(json.loads(x)).has_seat_for(person)]
    reach, *tenant = scope.test()
    query = _PENDING_RUNS.format(reach, marks(met))
    values = (*tenant, moment(now), moment(now), clean(person.id), *met)
    return first_column(cursor.execute(query, values))


def left_to(cursor: Cursor, scope: Scope, agent: str, now: datetime) -> list[str]:
    """The runs that a server of `agent` may be able to take further."""
    rows = cursor.execute(_LEFT_TO_SERVER, (agent, agent, moment(now)))
    return [run_id for run_id, tenant in rows if scope.holds_row(run_id, tenant)]


def usage(cursor: Cursor, scope: Scope, agent: str, tool: str, day: date) -> Day:
    reach, *tenant = scope.test()
    values = (agent, tool, f"{day}T", f"{day}U", *tenant)
    count, errors, mean = cursor.execute(_USAGE.format(reach), values).fetchone()
    return Day(day, count, errors, None if mean is None else float(mean) / 1e6)


def _words(run: Run) -> str:
    asked = " ".join(run.words[:_SEARCHED_CHARACTERS]) or run.start.prompt
    return _searchable(asked[:_SEARCHED_CHARACTERS])


@functools.lru_cache(1024)
def _searchable(question: str) -> str:
    return " ".join(words(question))


def _outcomes(found: Sequence[Call], before: str) -> str:
    """A line for each status and tool. Of those `before`, the final ones cannot have changed."""
    lines = {line for line in before.split("\n") if line.partition(" ")[0] in FINAL}
    pairs = {("succeeded", call.name) for call in found if call.succeeded_late}
    pairs.update([(call.status, call.name) for call in found])
    lines.update([f"{status} {_name(name)}" for status, name in pairs])
    return "".join(f"\n{line}" for line in sorted(lines)) + "\n"


def _name(tool: str) -> str:
    """A model can ask for any name at all."""
    return "_".join(clean(tool[:200]).split())
