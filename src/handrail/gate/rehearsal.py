"""Trying today's tools and rules on past runs. No tool runs, and nothing is recorded."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from handrail.core import events as e
from handrail.core import notices
from handrail.core.fold import fold
from handrail.core.run import Call, Run
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft

Action = Literal["allow", "ask", "deny"]
_ACTIONS: dict[str, Action] = {"ready": "allow", "waiting": "ask", "refused": "deny"}
_DECISIONS = e.CallAllowed | e.CallHeld | e.CallRefused


@dataclass(frozen=True)
class Difference:
    call_id: str
    tool: str
    arguments: dict[str, Any]
    was: Action
    now: Action
    rule: str
    reason: str


def rehearse(runs: Iterable[Run], assessor_for: Callable[[Run], Assessor]) -> Iterator[Difference]:
    """Each call is judged on what had really happened before it. `runs` come oldest first."""
    charges: defaultdict[str, list[tuple[datetime, Decimal]]] = defaultdict(list)

    def spent(account: str, since: datetime | None) -> Decimal:
        return sum((cost for at, cost in charges[account] if not since or at > since), Decimal())

    for run in runs:
        assessor = assessor_for(run)
        earlier = tuple(_redeclared(each, assessor) for each in assessor.earlier)
        assessor = replace(assessor, spent=spent, earlier=earlier)
        for draft, past in _decisions(run, assessor):
            assessor.assess(draft, past.id)
            today = draft.run.call(past.id)
            if today.status != past.status:
                was, now = _ACTIONS[past.status], _ACTIONS[today.status]
                reason = today.result or today.reason
                yield Difference(past.id, past.name, past.arguments, was, now, today.rule, reason)
            if today.status != "refused" and run.call(past.id).status not in ("refused", "failed"):
                for charge in assessor.charges(draft, today):
                    charges[charge.account].append((draft.now, Decimal(charge.amount)))


def _decisions(run: Run, assessor: Assessor) -> Iterator[tuple[Draft, Call]]:
    """Each call as it was first decided, with the run as it stood just before that."""
    state = before = fold(run.events[:1])
    for event in run.events[1:]:
        is_first = isinstance(event, _DECISIONS) and state.call(event.call_id).status == "requested"
        state = fold([event], state)
        if isinstance(event, e.CallRequested):
            before = state
        elif is_first and isinstance(event, e.CallEvent):
            past = state.call(event.call_id)
            # What was invalid, cut off or one of Handrail's own tools was not the policy's doing.
            if (past.fingerprint or past.rule) and past.name not in notices.OWN_TOOLS - {
                *assessor.equipment.tools
            }:
                # Calls still in the queue have been charged above already.
                calls = tuple(
                    c if c.is_final or c.id == past.id else replace(c, status="started")
                    for c in before.calls
                )
                handed = {call.delegate_id for call in calls}
                delegates = tuple(each for each in run.delegates if each.id in handed)
                then = replace(before, calls=calls, delegates=delegates)
                yield Draft(_redeclared(then, assessor), event.at), past


def _redeclared(run: Run, assessor: Assessor) -> Run:
    """Whether a result was trusted is part of the policy too."""
    tools = assessor.equipment.tools
    calls = (
        replace(c, declaration=tools[c.name].declaration) if c.name in tools else c
        for c in run.calls
    )
    return replace(run, calls=tuple(calls))
