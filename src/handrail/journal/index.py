"""What the tables of runs and calls repeat from the events, and the searches over that."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from handrail.core.events import Earlier
from handrail.core.run import NO_MODEL, Call, Run, RunStatus
from handrail.core.terms import Terms
from handrail.core.transitions import FINAL, TRANSITIONS, CallStatus
from handrail.core.values import Principal, tenant_of
from handrail.journal.database import Cursor, Row, first_column, marks
from handrail.journal.scope import Scope, label
from handrail.journal.search import SearchIndex
from handrail.journal.store import Head
from handrail.journal.tables import moment
from handrail.text.strings import clean
from handrail.text.words import folded
from handrail.views.audit import Whose, principal_id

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
ENDING = """CASE WHEN refusal = 'rejected' THEN 'rejected'
    WHEN status IN ('waiting', 'ready') AND expires <= ? THEN 'refused' ELSE status END"""
"""A call's Ending at the given time, even if its expiry is not yet recorded."""
_WITH_HELD_CALLS = """
    SELECT run_id FROM handrail_calls WHERE status IN ('unknown', 'deferred', 'delegated')
    OR (status = 'waiting' AND expires > ?)
"""
# The search index has narrow rows, which are several times quicker to count. Those of its
# rows that are out of date are taken off again, and the runs that it is behind with are added.
_BEHIND = "FROM handrail_runs WHERE is_indexed = 0"
_COUNTED_PARTS = (
    (1, "handrail_search run"),
    (-1, f"(SELECT * FROM handrail_search WHERE id IN (SELECT id {_BEHIND})) run"),
    (1, f"(SELECT * {_BEHIND}) run"),
)
_UNSTEADY = """
    SELECT run_id FROM handrail_calls WHERE {} AND (
        status IN ('started', 'delegated') OR (status = 'deferred' AND expires <= ?)
    ) GROUP BY run_id ORDER BY max(at) DESC LIMIT ?
"""

Ending = CallStatus | Literal["rejected"]
"""Like a call's status, but `refused` leaves out the calls that a person rejected."""


class Search(Whose, total=False):
    """The keyword arguments of `Journal.run_ids` and `count`. A run must match all of them."""

    status: RunStatus | None
    """Only runs with this status."""
    open_calls: bool
    """Only runs that have a call with no result yet."""
    agent: str | None
    """Only runs in which an agent or gate of this name had a call, or that have had no call."""
    since: datetime | None
    """Only runs that began at or after this time."""
    until: datetime | None
    """Only runs that began before this time."""
    text: str | None
    """Words and numbers that must all be in the run, or the id of a run or of a call."""
    person: str | None
    """Any part of the principal's id, whatever its case and accents."""
    id: str | None
    tool: str | None
    """Only runs that have a call to this tool."""
    outcome: CallStatus | None
    """Only runs that have a call with this status. With `tool`, it must be a call to that tool."""
    ending: Ending | None
    called_by: str | None
    called_since: datetime | None
    """These three must all hold of one call, to `tool` if that is given. An agent calls."""
    present_statuses: Mapping[str, RunStatus]
    """If given, `status` means as of now, with the lapses that nobody has recorded yet.

    The index can tell that of every run but the unsteady ones, so give their statuses here.
    """
    reference: str | None
    """Only runs that have a call which was deferred with this."""
    after: str | None
    """The last run of the page before."""


def run_row(run: Run, news: Sequence[Call], outcomes: str = "") -> dict[str, Any]:
    """From all its calls, or from the `outcomes` so far and the calls that are open or changed."""
    is_chat = not run.start.parent and run.start.model != NO_MODEL
    return {
        "started_at": moment(run.start.at),
        "principal": clean(run.principal.id) if run.principal else None,
        "served_by": clean(run.start.agent) if run.start.is_served else None,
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
            *(roles_needed(call), tenant_of(run.principal) or "", call.reference, call.refusal),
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


def needs_search_index(wanted: Search) -> bool:
    return any(clean(text or "").strip() for text in (wanted.get("text"), wanted.get("person")))


def matching(
    cursor: Cursor, scope: Scope, index: SearchIndex, wanted: Search, limit: int | None
) -> list[str]:
    """The ids of the runs that match, newest first."""
    runs, *values = _selection(_source(cursor, index, wanted), scope, wanted)
    query = f"SELECT id {runs} ORDER BY started_at DESC, id DESC"
    query += "" if limit is None else f" LIMIT {int(limit)}"
    return first_column(cursor.execute(query, values))


def count(cursor: Cursor, scope: Scope, index: SearchIndex, wanted: Search) -> list[int]:
    """The counts of parts of the runs that match, to be added up."""

    def counted(source: Row) -> int:
        runs, *values = _selection(source, scope, wanted)
        return int(cursor.execute(f"SELECT count(*) {runs}", values).fetchone()[0])

    if needs_search_index(wanted) or not index.exists(cursor):
        return [counted(_source(cursor, index, wanted))]
    return [sign * counted((table,)) for sign, table in _COUNTED_PARTS]


def _source(cursor: Cursor, index: SearchIndex, wanted: Search) -> Row:
    if needs_search_index(wanted):
        return index.source(cursor, clean(wanted.get("text") or "").strip())
    return ("handrail_runs run",)


def _selection(source: Row, scope: Scope, wanted: Search) -> Row:
    """The FROM and WHERE of a query, followed by their values."""
    tests = [*_tests(scope, wanted), *_tests_of_calls(wanted)]
    where = " AND ".join(f"({test})" for test, *_ in tests)
    return f"FROM {source[0]} WHERE {where}", *(x for _, *some in (source, *tests) for x in some)


def _tests(scope: Scope, wanted: Search) -> Iterator[Row]:
    """Each condition in SQL, followed by its values."""
    yield _test_of_status(wanted)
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
    if person := folded(clean(wanted.get("person") or "")).strip():
        yield "person LIKE ? ESCAPE '/'", _anywhere(person)
    if (run_id := wanted.get("id")) is not None:
        yield "id = ?", clean(run_id)
    if after := wanted.get("after"):
        start, values = _START.format(reach), [clean(after), *tenant] * 2
        yield f"started_at <= {start} AND (started_at < {start} OR id < ?)", *values, clean(after)


def _test_of_status(wanted: Search) -> Row:
    status, present = wanted.get("status"), wanted.get("present_statuses")
    if not status:
        return ("status != 'erased'",)
    if present is None or status in ("done", "cancelled"):
        return "status = ?", status
    test = f"""status IN ('running', 'waiting', 'failed') AND ? = CASE
        {"WHEN id = ? THEN ? " * len(present)}
        WHEN status = 'waiting' AND id NOT IN ({_WITH_HELD_CALLS}) THEN 'running' ELSE status END"""
    return test, status, *itertools.chain(*present.items()), moment(datetime.now(UTC))


def _tests_of_calls(wanted: Search) -> Iterator[Row]:
    tool, outcome, ending = wanted.get("tool"), wanted.get("outcome"), wanted.get("ending")
    if (reference := wanted.get("reference")) is not None:
        yield "id IN (SELECT run_id FROM handrail_calls WHERE reference = ?)", clean(reference)
    tests: list[Row] = []
    if agent := wanted.get("called_by"):
        tests.append(("agent = ?", clean(agent)))
    if since := wanted.get("called_since"):
        tests.append(("at >= ?", moment(since)))
    if ending == "succeeded" and not (tests or outcome):  # most calls do, so a scan is quicker
        outcome = "succeeded"
    elif ending:
        stored = {"rejected": ["refused"], "refused": ["refused", "waiting", "ready"]}
        statuses = stored.get(ending, [ending])
        tests.append((f"status IN ({marks(statuses)})", *statuses))
        tests.append((f"{ENDING} = ?", moment(datetime.now(UTC)), ending))
    if outcome or (tool and not tests):
        mark = (f"\n{outcome} " if outcome else " ") + (f"{_name(tool)}\n" if tool else "")
        yield "outcomes LIKE ? ESCAPE '/'", _anywhere(mark)
    if tests:
        tests += [("tool = ?", _name(tool))] if tool else []
        where = " AND ".join(test for test, *_ in tests)
        values = (value for _, *some in tests for value in some)
        yield f"id IN (SELECT run_id FROM handrail_calls WHERE {where})", *values


def _anywhere(text: str) -> str:
    return "%" + re.sub("([/%_])", r"/\1", text) + "%"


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


def unsteady(cursor: Cursor, scope: Scope, now: datetime, limit: int) -> list[str]:
    reach, *tenant = scope.test()
    return first_column(cursor.execute(_UNSTEADY.format(reach), (*tenant, moment(now), limit)))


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
