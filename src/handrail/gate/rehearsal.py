"""Trying today's tools and rules on past runs. No tool runs, and nothing is recorded."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from msgspec import structs

from handrail.core import events as e
from handrail.core.family import Lineage
from handrail.core.fold import fold, with_delegate
from handrail.core.run import Call, Run
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft
from handrail.text import notices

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
        turns, callers = (
            tuple(_redeclared(each, assessor) for each in runs)
            for runs in (assessor.earlier.turns, assessor.earlier.callers)
        )
        assessor = replace(assessor, spent=spent, earlier=Lineage(turns, callers))
        denied: set[str] = set()
        for event, before, past in _moments(run, assessor):
            # What today's rules deny would have cost nothing, and left nothing in the queue.
            calls = [
                structs.replace(x, status="refused") if x.id in denied else x for x in before.calls
            ]
            places = tuple(at for at in before.open_places if calls[at].id not in denied)
            before = structs.replace(before, calls=tuple(calls), open_places=places)
            draft = Draft(_redeclared(before, assessor), event.at)
            if isinstance(event, _DECISIONS):
                assessor.assess(draft, past.id)
                today = draft.run.call(past.id)
                denied |= {past.id} if today.status == "refused" else set()
                if today.status != past.status:
                    was, now, reason = (
                        _ACTIONS[past.status],
                        _ACTIONS[today.status],
                        today.result or today.reason,
                    )
                    yield Difference(
                        past.id, past.name, past.arguments, was, now, today.rule, reason
                    )
            elif past.id not in denied and not run.call(past.id).changed_nothing:
                for charge in assessor.charges(draft, draft.run.call(past.id)):
                    charges[charge.account].append((event.at, Decimal(charge.amount)))


def _moments(run: Run, assessor: Assessor) -> Iterator[tuple[e.Event, Run, Call]]:
    """Each call's first decision and first start, the run just before, and the call just after."""
    builtin = notices.OWN_TOOLS - assessor.toolset.tools.keys()
    state = requested = fold(run.events[:1])
    for event in run.events[1:]:
        previous, state = state, fold([event], state)
        if isinstance(event, e.CallRequested):
            requested = state
        elif isinstance(event, _DECISIONS | e.CallStarted | e.CallDelegated):
            was, call = previous.call(event.call_id).status, state.call(event.call_id)
            is_decision = isinstance(event, _DECISIONS)
            # What was invalid or cut off was not the policy's doing.
            was_judged = (call.fingerprint or call.rule) and call.name not in builtin
            if was_judged and was == ("requested" if is_decision else "ready"):
                before = requested if is_decision else previous
                handed = {each.delegate_id for each in before.calls}
                delegates = (each for each in run.delegates if each.id in handed)
                yield event, functools.reduce(with_delegate, delegates, before), call


def _redeclared(run: Run, assessor: Assessor) -> Run:
    """Whether a result was trusted is part of the policy too."""
    tools = assessor.toolset.tools
    calls = (
        structs.replace(c, declaration=tools[c.name].declaration) if c.name in tools else c
        for c in run.calls
    )
    return structs.replace(run, calls=tuple(calls))
