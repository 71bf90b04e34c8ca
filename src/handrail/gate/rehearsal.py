"""Trying today's tools and rules on past runs. No tool runs, and nothing is recorded."""

import contextlib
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
from handrail.gate.inquiry import NotRecorded
from handrail.gate.judging import PREVIEW
from handrail.gate.ledger import Draft
from handrail.policy import grants
from handrail.policy.budgets import Spent
from handrail.text import notices

Action = Literal["allow", "ask", "deny"]
_ACTIONS: dict[str, Action] = {"ready": "allow", "waiting": "ask", "refused": "deny"}
_DECISIONS = e.CallAllowed | e.CallHeld | e.CallRefused
_CANNOT_JUDGE = "cannot judge: it reads data that may have changed, and was not asked at the time"


@dataclass(frozen=True)
class Difference:
    """A past call that the present tools and rules would decide differently."""

    call_id: str
    """The id of the call."""
    tool: str
    """The name of the call's tool."""
    arguments: dict[str, Any]
    """The call's arguments."""
    was: Action
    """What was decided at the time."""
    now: Action | Literal["unknown"]
    """What would be decided now, or `unknown` if a rule needs data that is not on record."""
    rule: str
    """The rule that would decide now."""
    reason: str
    """Why the call would be decided that way."""


async def rehearse(
    runs: Iterable[Run], assessor_for: Callable[[Run], Assessor]
) -> list[Difference]:
    """Each call is judged on what had really happened before it. `runs` come oldest first."""
    charges: defaultdict[str, list[tuple[datetime, Decimal]]] = defaultdict(list)

    def spent(account: str, since: datetime | None) -> Decimal:
        return sum((cost for at, cost in charges[account] if not since or at > since), Decimal())

    found = []
    for run in runs:
        today, owner = _on_the_past(assessor_for(run), spent), object()
        denied: set[str] = set()
        answers: dict[str, e.Answers] = {}
        for event, before, past in _moments(run, today):
            recorded = dict(answers.setdefault(past.id, getattr(event, "answers", ())))
            assessor = replace(today, judge=replace(today.judge, recorded=recorded))
            draft = Draft(_redeclared(_without(denied, before), today), event.at, owner)
            if isinstance(event, _DECISIONS):
                difference = await _judged(assessor, draft, past)
                denied |= {past.id} if difference.now == "deny" else set()
                found += [difference] if difference.now != difference.was else []
            elif past.id not in denied and not run.call(past.id).changed_nothing:
                with contextlib.suppress(NotRecorded):
                    for charge in await assessor.charges(draft, draft.run.call(past.id)):
                        charges[charge.account].append((event.at, Decimal(charge.amount)))
    return found


async def _judged(assessor: Assessor, draft: Draft, past: Call) -> Difference:
    of_call = functools.partial(Difference, past.id, past.name, past.arguments)
    was = "ask" if past.rule == grants.RULE else _ACTIONS[past.status]  # a grant is a person's yes
    try:
        await assessor.assess(draft, past.id)
    except NotRecorded as error:
        return of_call(was, "unknown", str(error), _CANNOT_JUDGE)
    call = draft.run.call(past.id)
    return of_call(was, _ACTIONS[call.status], call.rule, call.result or call.reason)


def _on_the_past(assessor: Assessor, spent: Spent) -> Assessor:
    turns, callers = (
        tuple(_redeclared(each, assessor) for each in runs)
        for runs in (assessor.earlier.turns, assessor.earlier.callers)
    )
    return Assessor.of(assessor.toolset, Lineage(turns, callers, assessor.earlier.news), spent)


def _without(denied: set[str], run: Run) -> Run:
    """What today's rules deny would have cost nothing, and left nothing in the queue."""
    calls = [structs.replace(x, status="refused") if x.id in denied else x for x in run.calls]
    places = tuple(at for at in run.open_places if calls[at].id not in denied)
    return structs.replace(run, calls=tuple(calls), open_places=places)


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
            # What was invalid, was cut off or had no preview was not the policy's doing.
            was_judged = (call.fingerprint or call.rule) and call.rule != PREVIEW
            was_judged = was_judged and call.name not in builtin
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
