"""What must be recorded when nobody is waiting for it: lapses, safe retries and late outcomes."""

import asyncio
import logging
import time
from functools import partial

from handrail.core import events as e
from handrail.core.errors import HandrailError
from handrail.core.run import Call, Run
from handrail.core.values import Lease
from handrail.gate import leases, outcomes, sequence
from handrail.gate.execute import Attempt
from handrail.gate.ledger import Draft, Ledger
from handrail.journal.database import Unavailable
from handrail.support import shutdown
from handrail.text import notices

_RETRY_SECONDS = 0.25
_DIED = "its process ended before it gave a result"
_log = logging.getLogger("handrail")


def notice_lapses(draft: Draft, *, will_reconcile: bool = False) -> None:
    """Record expiries, escalations, calls whose process has died, and effects to be skipped."""
    for call in draft.run.open_calls:
        attempt = call.attempt if call.status == "started" else None
        if call.status in ("waiting", "ready") and call.has_expired(draft.now):
            draft.add(e.CallRefused(draft.now, call.id, "expired", notices.EXPIRED))
        elif attempt and not leases.is_alive(attempt, draft.now):
            outcomes.leave_open(draft, e.CallLost(draft.now, call.id, _DIED))
        elif call.status == "deferred" and call.deferral and draft.now >= call.deferral.expires:
            lost = e.CallLost(draft.now, call.id, "it was not completed in time", at_work="service")
            failed = e.CallFailed(draft.now, call.id, notices.NEVER_COMPLETED)
            draft.add(failed if call.declaration.effect == "read" else lost)
        elif call.terms.escalations and call.status == "waiting":
            _escalate(draft, call)
    for call in () if will_reconcile else draft.run.open_calls:
        if call.awaits_reconcile and (draft.run.is_over or draft.now >= call.reconcile_by):
            draft.add(outcomes.unreconciled(call, draft.now, "no process has resumed the run"))
    sequence.skip_stranded(draft)


def _escalate(draft: Draft, call: Call) -> None:
    """A seat that someone has filled is not escalated."""
    terms, waited = call.terms, (draft.now - (call.held_at or draft.now)).total_seconds()
    vacant = terms.open_seats(draft.run.signers(call), draft.run.principal)
    due = [x for x in terms.escalations if x.seconds <= waited and terms.roles[x.seat] in vacant]
    if roles := sorted({role for each in due for role in each.to}):
        draft.add(e.CallEscalated(draft.now, call.id, tuple(roles), waited))


def as_of_now(run: Run) -> Run:
    """The run with the lapses that nobody has recorded yet."""
    notice_lapses(draft := Draft(run))
    return draft.whole()


def recover(draft: Draft, step: int | None = None) -> None:
    """Notice lapses, and order another start of each unknown call for which that is safe."""
    notice_lapses(draft, will_reconcile=True)
    for call in () if draft.run.is_over else draft.run.open_calls:
        is_safe = call.declaration.effect == "read" or call.declaration.idempotent
        is_due = call.status == "unknown" and not call.retry_ordered and step in (None, call.step)
        # Work that has expired would only be deferred again, for ever.
        if is_safe and is_due and not (call.has_expired(draft.now) or call.deferral):
            draft.add(e.RetryOrdered(draft.now, call.id))


def notice_death(holder: Lease, draft: Draft) -> None:
    """Recover the calls of a process that is taken for dead, without waiting for their timeouts."""
    for call in draft.run.open_calls:
        attempt = call.attempt if call.status == "started" else None
        if attempt and leases.is_same_process(attempt.lease, holder):
            outcomes.leave_open(draft, e.CallLost(draft.now, call.id, _DIED))
    if draft.added:
        recover(draft)


def record_later(ledger: Ledger, attempt: Attempt) -> None:
    """Leave a thread to record an effect's outcome, once there is one and the journal takes it."""
    if attempt.has_begun and not (attempt.is_read or attempt.is_kept):
        attempt.is_kept = True
        shutdown.start_thread(attempt.call.name, _keep, Ledger(ledger.journal, ledger.run), attempt)


def _keep(ledger: Ledger, attempt: Attempt) -> None:
    while outcome := attempt.outcome.result():
        try:
            conclude = partial(outcomes.conclude, attempt.lease, outcome, True)
            return asyncio.run(ledger.commit(conclude))
        except Unavailable:
            time.sleep(_RETRY_SECONDS)
        except HandrailError as error:  # such as a run that was erased, or copied elsewhere
            return _log.error("%s", error)
