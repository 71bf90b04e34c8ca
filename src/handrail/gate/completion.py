"""Results that come from outside a tool: the end of deferred work, or a person's finding."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any, cast

from handrail.core import events as e
from handrail.core.errors import DecisionError, ToolError, UsageError
from handrail.core.run import Call, Run
from handrail.core.values import Principal, tenant_of
from handrail.gate import decisions, outcomes, upkeep
from handrail.gate.execute import awaited
from handrail.gate.ledger import Draft, Ledger, now
from handrail.journal import Journal
from handrail.journal.index import Search
from handrail.support.threads import blocking
from handrail.text.strings import clean
from handrail.tools import lazy, results
from handrail.tools.deferred import Deferred
from handrail.views.audit import Whose

NOT_GIVEN: Any = object()
"""Stands for no result at all, since None is a result like any other."""
_PROGRAM = "the application"


def as_ending(teller: outcomes.Teller, value: Any, *, is_error: bool) -> e.Ending:
    """The event for a given result or error, without secrets and cut to size like a tool's."""
    if isinstance(value, Deferred):
        raise UsageError("A result cannot itself be Deferred. Give it once the work has ended.")
    if is_error and isinstance(value, BaseException) and not isinstance(value, ToolError):
        raise UsageError("Give the error as text or a ToolError. The model reads it.")
    if isinstance(value, ToolError) and is_error:
        return teller.refused(value, 0)
    try:
        data = blocking(lazy.Consumer(awaited, partial(asyncio.sleep, 0)).consumed(value))
        text, files = results.render(data, teller.secrets)
    except (ValueError, TypeError, lazy.TooLarge) as error:
        raise UsageError(
            f"This {type(value).__name__} cannot be the result of {teller.call.id}. Give text, "
            f"files or what JSON can hold, up to {results.MAX_KEPT_BYTES:,} bytes."
        ) from error
    shown, whole = teller.capped(text)
    kind = e.CallFailed if is_error else e.CallSucceeded
    return kind(now(), teller.call.id, shown, whole=whole, attachments=files)


def complete(journal: Journal, run: Run, ending: e.Ending, by: decisions.Person | None) -> Run:
    """With no `by`, it is the program that completes, and that may do so in any tenant."""
    ledger, tenant = Ledger(journal, run), tenant_of(run.principal)
    person = (
        Principal(clean(by)) if isinstance(by, str) else by or Principal(_PROGRAM, tenant=tenant)
    )
    ending = replace(ending, by=person.id if by else None, source="completion")
    objection: str | None = f"it belongs to another tenant than {person.id}"
    if person.tenant == tenant:
        objection = ledger.commit_blocking(partial(_complete, ending))
    if objection:
        said = f"Cannot complete {ending.call_id}: {objection}."
        decisions.record_refusal(ledger, ending.call_id, person, "complete", said)
        raise DecisionError(said)
    return journal.root(ledger.run)


def find(journal: Journal, reference: object, whose: Whose) -> list[Call]:
    """The deferred calls or, with a `reference`, the calls that have had it. Oldest first."""
    wanted = None if reference is None else clean(str(reference))
    search = (
        Search(open_calls=True, outcome="deferred") if wanted is None else Search(reference=wanted)
    )
    search.update(cast(Search, whose))
    runs = map(upkeep.as_of_now, journal.readable(journal.run_ids(**search)[::-1]))
    calls = (call for run in runs for call in run.calls)
    return [
        x for x in calls if (x.status == "deferred" if wanted is None else x.reference == wanted)
    ]


def _complete(ending: e.Ending, draft: Draft) -> str | None:
    """Add the ending, or else say why it cannot stand."""
    upkeep.notice_lapses(draft, will_reconcile=True)
    call, has_succeeded = draft.run.call(ending.call_id), isinstance(ending, e.CallSucceeded)
    if call.status in ("deferred", "unknown"):
        outcomes.end(draft, ending)
    elif call.attempt is None:
        return "it has not started"
    elif not (first := call.ending or call.early_ending):
        draft.add(e.CompletedEarly.of(ending))  # the work ended before the tool had returned
    elif has_succeeded != isinstance(first, e.CallSucceeded):
        if has_succeeded and call.changed_nothing:  # budgets and repeats must count it
            draft.add(outcomes.too_late(ending))
        return f"it has already {'failed' if has_succeeded else 'succeeded'}, and that stands"
    elif first.source in ("tool", "completion") and not outcomes.are_alike(first, ending):
        return "it already has another result, and that stands"
    return None
