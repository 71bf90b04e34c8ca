"""What a person's inbox holds: the calls to decide on, and what became of earlier ones."""

import itertools
from dataclasses import dataclass
from datetime import timedelta

from handrail.console import access, limits
from handrail.console.desk import Desk
from handrail.core.run import Call, Run, run_id_of
from handrail.core.values import Principal
from handrail.gate.ledger import now
from handrail.views import account
from handrail.views.batches import Entry

_OWN_FOR, _OTHERS_FOR = timedelta(days=7), timedelta(hours=1)
_RECENT, _LOOKED_AT = 10, 100


@dataclass(frozen=True)
class Pending:
    entries: list[Entry]
    """The calls that await this person's decision."""
    signed: list[Entry]
    """The calls that have this person's yes, and wait for someone else's."""
    has_more: bool


def pending(desk: Desk, person: Principal, skip: int = 0) -> Pending:
    """Return the calls of one page of runs, the longest waiting first."""
    entries: list[Entry] = []
    signed: list[Entry] = []
    count = 0
    for run in desk.readable(waiting_run_ids(desk, person)[skip:]):
        theirs = [x for x in run.open_calls if not access.objection(person, run, x)]
        awaited = [Entry(run, x, person) for x in theirs if run.awaits(x, person)]
        if (count := count + bool(awaited)) > limits.PAGE:
            break
        entries += awaited
        signed += (Entry(run, x, person) for x in theirs if _has_signed(person, run, x))
    return Pending(entries, signed[: limits.PAGE], count > limits.PAGE)


def waiting_run_ids(desk: Desk, person: Principal) -> list[str]:
    if "approve" in person.roles:
        return desk.journal.pending_run_ids(now(), person)
    return desk.journal.run_ids(principal=person, open_calls=True)[::-1]


def deferred(desk: Desk, person: Principal) -> list[Entry]:
    """Return the newest calls whose work goes on in another system."""
    sees_all = bool({"complete", "audit"} & set(person.roles))
    whose = None if sees_all or "approve" in person.roles else person
    ids = desk.journal.run_ids(
        principal=whose, open_calls=True, outcome="deferred", limit=_LOOKED_AT
    )
    found = (
        Entry(run, call, person)
        for run in desk.readable(ids)
        for call in run.open_calls
        if call.status == "deferred"
        and (sees_all or access.owns(person, run) or _was_offered(person, run, call))
    )
    return list(itertools.islice(found, limits.PAGE))


def recent(desk: Desk, person: Principal) -> list[Entry]:
    """Return the calls that have lately left an approver's inbox, those that succeeded late first.

    The approver's own decisions stay for a week. Any other call stays only long enough to explain
    why its card has gone.
    """
    found: list[Entry] = []
    if "approve" not in person.roles:
        return found
    for call_id, at in desk.journal.attended(person, now() - _OWN_FOR)[:_LOOKED_AT]:
        for run in desk.readable([run_id_of(call_id)]):
            call = run.call(call_id)
            is_listed_above = call.needs_person or call.status == "deferred"
            if is_listed_above or access.objection(person, run, call):
                continue
            if at > now() - _OTHERS_FOR or has_acted(person, run, call):
                found.append(Entry(run, call, person))
        if len(found) == _RECENT:
            break
    return found


def has_acted(person: Principal, run: Run, call: Call) -> bool:
    return any(act.by == person.id for act in account.acts(call, run))


def _was_offered(person: Principal, run: Run, call: Call) -> bool:
    return bool(call.held_at) and not access.objection(person, run, call)


def _has_signed(person: Principal, run: Run, call: Call) -> bool:
    is_done_with = call.status == "waiting" and not run.awaits(call, person)
    return is_done_with and any(each.by == person.id for each in call.signatures)
