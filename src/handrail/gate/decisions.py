"""What people decide about calls. Nothing here runs a tool."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, Unpack, cast

from handrail.core import events as e
from handrail.core.errors import DecisionError, NotFoundError, UsageError
from handrail.core.grants import Grant
from handrail.core.run import Call, Run, id_of, run_id_of
from handrail.core.values import Principal, tenant_of
from handrail.gate import granting, outcomes
from handrail.gate.ledger import Draft, Ledger, now
from handrail.gate.upkeep import as_of_now, notice_lapses
from handrail.journal import Conflict, Journal
from handrail.journal.store import Erased
from handrail.policy import grants, targets
from handrail.text import notices
from handrail.text.strings import clean, shorten
from handrail.views.audit import Whose
from handrail.views.batches import MAX_BATCH

MAX_REFUSALS, MAX_REFUSALS_OF_A_PERSON = 100, 5
"""How many refused decisions are recorded for one call."""
EDITED_SINCE = "its arguments were changed after you saw them. Look at it again."

Finding = Literal["succeeded", "failed"]
Person = Principal | str
Chosen = Call | str | Sequence[Call | str]
"""One call or its id, or a batch of them."""
Edit = Callable[[Draft, Call, Principal], None]


def approve(
    journal: Journal,
    shown: Chosen,
    *,
    by: Person,
    note: str = "",
    edit: Edit | None = None,
    grant: Grant | None = None,
) -> Run:
    """Given a Call and not its id, the yes is only for the arguments that the Call holds."""
    if not isinstance(grant, Grant | None):
        raise UsageError(f"Give a grant as grant=Grant(...), not as {grant!r}.")
    if _is_batch(shown) and (edit or grant):
        raise UsageError("Give arguments= or grant= with one call, not with a list.")
    seen = {x.id: x.arguments_json for x in _each(shown) if isinstance(x, Call)}

    def decide(draft: Draft, call: Call, person: Principal) -> None:
        if call.status != "waiting":
            # Approving again changes nothing, unless it is of other arguments or of more calls.
            is_approved = call.approval or call.rule == grants.RULE
            is_more = edit or call.edit_notice or (grant and not call.grant)
            if not is_approved or call.status in ("unknown", "refused") or is_more:
                raise _cannot("approve", call, draft.run)
            return
        _check_may("approve", call, person, draft.run)
        if seen.get(call.id, call.arguments_json) != call.arguments_json:
            raise DecisionError(f"Cannot approve {call.id}: {EDITED_SINCE}")
        if edit:
            edit(draft, call, person)
            _check_may("approve", call := draft.run.call(call.id), person, draft.run)
        if grant:
            granting.give(journal, grant, draft, call, person)
        if draft.run.awaits(call, person):
            draft.add(_signature(draft, call, person, clean(note or "")))

    return _decide(journal, shown, by, "approve", decide)


def reject(journal: Journal, chosen: Chosen, *, by: Person, note: str = "") -> Run:
    def decide(draft: Draft, call: Call, person: Principal) -> None:
        if call.status == "waiting":
            if not person.is_same(draft.run.principal):  # who may withdraw
                _check_may("reject", call, person, draft.run)
            notice = notices.rejected(clean(note or ""))
            draft.add(e.CallRefused(draft.now, call.id, "rejected", notice, person.id))
        elif call.refusal != "rejected":
            raise _cannot("reject", call, draft.run)

    return _decide(journal, chosen, by, "reject", decide)


def revoke(journal: Journal, grant_id: str, *, by: Person) -> Run:
    return _decide(journal, grant_id, by, "revoke", granting.revoke)


def settle(
    journal: Journal,
    call_id: str,
    *,
    by: Person,
    outcome: Finding | None = None,
    retry: bool = False,
    note: str = "",
    given: e.Ending | None = None,
) -> Run:
    """`given` holds the result that the person has found, for the model to read."""
    if outcome not in ((None,) if retry else ("succeeded", "failed")):
        raise UsageError('Settle with one of outcome="succeeded", outcome="failed" and retry=True.')
    seen: list[e.CallStarted | None] = []

    def decide(draft: Draft, call: Call, person: Principal) -> None:
        _check_may("settle", call, person, draft.run)
        seen.append(call.attempt)  # an order given for one attempt must not pass to the next
        if call.status != "unknown" or call.attempt != seen[0]:
            if call.status != outcome:
                raise _cannot("settle", call, draft.run)
            if given and call.ending and not outcomes.are_alike(call.ending, given):
                raise DecisionError(f"Cannot settle {call.id}: it already has another result.")
        elif outcome:
            kind = e.CallSucceeded if outcome == "succeeded" else e.CallFailed
            said = clean(note or "")
            found = kind(draft.now, call.id, notices.settled(outcome, said))
            found = replace(given, notice=notices.finding_note(said)) if given else found
            outcomes.end(draft, replace(found, by=person.id, source="person"))
        elif draft.run.is_over:
            raise DecisionError(f"Cannot retry {call.id}: its run was cancelled. Give its outcome.")
        elif not call.retry_ordered:
            draft.add(e.RetryOrdered(draft.now, call.id, person.id, clean(note or "")))

    return _decide(journal, call_id, by, "settle", decide)


def cancel(journal: Journal, run_id: str, *, by: Person | None = None) -> Run:
    """Refuse what has not started. What has started is left to finish, and is recorded.

    With no `by`, it is the program that cancels, and that may cancel in any tenant.
    """
    person = by if isinstance(by, Principal) else Principal(by) if by else None
    name = person.id if person else None

    def decide(draft: Draft) -> None:
        if draft.run.is_over:
            return
        notice_lapses(draft)
        for call in draft.run.open_calls:
            if call.status in ("waiting", "ready"):
                draft.add(e.CallRefused(draft.now, call.id, "cancelled", notices.CANCELLED, name))
            elif call.status in ("unknown", "deferred") and call.declaration.effect == "read":
                draft.add(e.CallFailed(draft.now, call.id, notices.INTERRUPTED))
            elif call.status == "delegated":
                draft.add(e.CallFailed(draft.now, call.id, notices.DELEGATE_CANCELLED))
            elif call.retry_ordered:
                draft.add(e.CallLost(draft.now, call.id, call.reason))
        draft.add(e.RunCancelled(draft.now, name))

    ledger = Ledger(journal, journal.run(run_id))
    if person:
        _check_tenant("cancel", run_id, person, ledger.run)
    for delegate in ledger.run.delegates:  # first, so that a crash here leaves none running
        cancel(journal, delegate.id, by=by)
    ledger.commit_blocking(decide)
    for delegate in journal.run(run_id).delegates:  # any that began meanwhile
        cancel(journal, delegate.id, by=by)
    return journal.run(run_id)


def record_refusal(
    ledger: Ledger, call_id: str, person: Principal, decision: e.Decision, reason: str
) -> None:
    """Record an attempt to decide that was refused. The limits keep anyone from flooding a run."""

    def add(draft: Draft) -> None:
        found = (x for x in draft.run.events if isinstance(x, e.DecisionRefused))
        are_theirs = [person.is_same(x.person) for x in found if x.call_id == call_id]
        if len(are_theirs) < MAX_REFUSALS and sum(are_theirs) < MAX_REFUSALS_OF_A_PERSON:
            why = clean(shorten(reason, 500))
            who = Principal(person.id, person.roles, person.tenant)
            draft.add(e.DecisionRefused(draft.now, call_id, who, decision, why))

    ledger.commit_blocking(add)


def find(journal: Journal, call_id: str) -> Call:
    """The call as it is now. Raises NotFoundError."""
    return _opened(journal, call_id).run.call(call_id)


def inbox(journal: Journal, **whose: Unpack[Whose]) -> list[Call]:
    """Every call that needs a person now, oldest first. Records nothing."""
    return [call for _, call in pending(journal, **whose)]


def pending(journal: Journal, **whose: Unpack[Whose]) -> list[tuple[Run, Call]]:
    """The calls of the inbox, each with its run."""
    runs = map(as_of_now, reversed(list(journal.runs(open_calls=True, **whose))))
    return [(run, call) for run in runs for call in run.calls if call.needs_person]


def _decide(
    journal: Journal, chosen: Chosen, by: Person, decision: e.Decision, decide: Edit
) -> Run:
    """Record one decision on each of the calls, or on none. Returns the first call's run."""
    if not (isinstance(by, Principal) or (isinstance(by, str) and by.strip())):
        raise UsageError('Say who decides, as in by="alice".')
    person = by if isinstance(by, Principal) else Principal(clean(by).strip())
    call_ids = list(dict.fromkeys(map(id_of, _each(chosen))))
    if not 0 < len(call_ids) <= MAX_BATCH:
        raise UsageError(f"Give from 1 to {MAX_BATCH:,} calls to {decision}.")
    while True:
        one_of_each = {run_id_of(each): each for each in call_ids}
        ledgers = {key: _opened(journal, each) for key, each in one_of_each.items()}
        at = now()
        drafts = {key: Draft(ledger.run, at) for key, ledger in ledgers.items()}
        for call_id in call_ids:
            call = (draft := drafts[run_id_of(call_id)]).run.call(call_id)
            try:
                _check_tenant(decision, call_id, person, draft.run)
                if call.status == "waiting" and call.alarm and _is_batch(chosen):
                    raise DecisionError(
                        f"Cannot {decision} {call_id} in a list, so nothing was decided. It is an "
                        f"alarm, which takes a decision of its own. {call.alarm}"
                    )
                decide(draft, call, person)
            except DecisionError as error:
                record_refusal(ledgers[call.run_id], call_id, person, decision, str(error))
                raise
        grown = [(x.whole(), len(x.run.events)) for x in drafts.values() if x.added]
        with contextlib.suppress(Conflict):  # someone else wrote first, so look again
            if grown:
                journal.append_together(grown)
            return journal.root(drafts[run_id_of(call_ids[0])].whole())


def _opened(journal: Journal, call_id: str) -> Ledger:
    try:
        ledger = Ledger(journal, journal.run(run_id_of(call_id)))
    except Erased:
        raise
    except NotFoundError:
        raise NotFoundError(
            f"There is no call {call_id} in the journal {journal.location}."
        ) from None
    ledger.commit_blocking(notice_lapses)
    return ledger


def _is_batch(chosen: Chosen) -> bool:
    return isinstance(chosen, list | tuple)


def _each(chosen: Chosen) -> Sequence[Call | str]:
    return chosen if isinstance(chosen, list | tuple) else [cast(Call | str, chosen)]


def _signature(draft: Draft, call: Call, person: Principal, note: str) -> e.CallSigned:
    run, notice = draft.run, notices.approval_note(note)
    signed = draft.now, call.id, person.id, run.binding(call), note, person.roles, notice
    if run.missing(call, person):
        return e.CallSigned(*signed)
    is_personal = not call.terms.seats
    keys = (targets.key(x, call, run, is_personal=is_personal) for x in targets.watched(call))
    return e.CallApproved(*signed, tuple(dict.fromkeys(keys)))


def _check_tenant(verb: str, what: str, person: Principal, run: Run) -> None:
    if person.tenant != tenant_of(run.principal):
        raise DecisionError(
            f"Cannot {verb} {what}: it belongs to another tenant than {person.id}. "
            "Give the person as Principal(id, tenant=...), or a command --tenant."
        )


def _check_may(verb: str, call: Call, person: Principal, run: Run) -> None:
    if objection := run.objection(call, person):
        raise DecisionError(f"Cannot {verb} {call.id}: {objection}.")


def _cannot(verb: str, call: Call, run: Run) -> DecisionError:
    state = f"its status is {call.status}"
    if call.status == "unknown":
        state = "it has started, and its outcome is unknown. Find out what happened, then settle it"
    elif call.status == "deferred":
        state = "its work goes on in another system. Complete it, with a result or an error"
    elif call.status == "waiting":
        state = "it has not started. Approve or reject it"
    elif call.refusal:
        refusals = (event for event in run.events if isinstance(event, e.CallRefused))
        by = next(event.by for event in refusals if event.call_id == call.id)
        state = f"it was refused ({call.refusal}{f' by {by}' if by else ''}), and that stands"
    elif call.approval and verb != "settle":
        how = " with other arguments" if call.edit_notice else ""
        state = f"{call.approval.by} has approved it{how}, and that stands"
    return DecisionError(f"Cannot {verb} {call.id}: {state}.")
