"""From what a tool returned or raised to the event that records it."""

import contextlib
import logging
import traceback
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from handrail.core import events as e
from handrail.core.errors import ToolError
from handrail.core.run import Call
from handrail.core.values import Lease, Limits
from handrail.gate import sequence
from handrail.gate.ledger import Draft, now
from handrail.text import exact_json, notices
from handrail.text.strings import clean, shorten
from handrail.tools import lazy, results
from handrail.tools.deferred import Deferred
from handrail.tools.secrets import Secrets

Outcome = e.CallSucceeded | e.CallFailed | e.CallLost | e.CallDeferred
_log = logging.getLogger("handrail")


@dataclass
class Teller:
    """Makes the outcomes of one call. Only a ToolError shows that an effect did not happen."""

    call: Call
    secrets: Secrets
    limits: Limits
    is_pageable: bool
    """The model has a tool with which to read on in a result that is cut."""

    def returned(self, value: Any, seconds: float, state: e.StateChanges = ()) -> Outcome:
        if isinstance(value, Deferred):
            reference, at = self.secrets.removed_from(clean(value.reference)), now()
            return e.CallDeferred(at, self.call.id, reference, at + value.expires, seconds, state)
        succeeded = partial(e.CallSucceeded, now(), self.call.id, seconds=seconds, state=state)
        try:
            text, files = results.render(value, self.secrets)
        except Exception as error:
            if self.call.declaration.effect == "read":
                raise
            # The effect has happened. To call it failed would invite a second one.
            trace = report(error, self.call, self.secrets)
            return succeeded(notices.DONE_WITHOUT_RESULT, traceback=trace)
        shown, whole = self.capped(text)
        return succeeded(shown, whole=whole, attachments=files)

    def raised(self, error: BaseException, seconds: float, has_returned: bool) -> Outcome:
        """If the tool `has_returned`, the error came from an iterator in its result."""
        is_read = self.call.declaration.effect == "read"
        if isinstance(error, lazy.TooLarge):
            error = ToolError(notices.result_too_large(lazy.MAX_BYTES))
        if isinstance(error, results.Unanswered):
            return self.lost(str(error), seconds, "service")
        if not isinstance(error, ToolError):
            reason, trace = (
                f"it raised {type(error).__name__}",
                report(error, self.call, self.secrets),
            )
            crashed = self.failed(notices.crashed(self.call.id), seconds)
            # A client that gives up on a request does not stop the service from carrying it out.
            gave_up = any("Timeout" in kind.__name__ for kind in type(error).__mro__)
            lost = self.lost(reason, seconds, "service" if gave_up else "nothing")
            return replace(crashed if is_read else lost, traceback=trace)
        if has_returned and not is_read:  # the steps before the error may have had their effects
            return self.lost(f"it stopped part-way: {error}", seconds, "nothing")
        return self.refused(error, seconds)

    def refused(self, error: ToolError, seconds: float) -> e.CallFailed:
        text, files = results.render(str(error), self.secrets)
        if isinstance(error, results.Failure):
            with contextlib.suppress(ValueError):  # its files are too large
                text, files = results.render(error.result, self.secrets)
        has_effect = self.call.declaration.effect != "read"
        is_in_doubt = isinstance(error, results.RemoteError) and has_effect
        failed = self.failed(text or notices.TOOL_FAILED, seconds)
        return replace(failed, attachments=files, may_have_acted=is_in_doubt)

    def failed(self, text: str, seconds: float) -> e.CallFailed:
        shown, whole = self.capped(text)
        return e.CallFailed(now(), self.call.id, shown, seconds, whole)

    def lost(self, reason: str, seconds: float, at_work: e.AtWork) -> e.CallLost:
        reason = shorten(self.secrets.removed_from(clean(reason)), 1000)
        return e.CallLost(now(), self.call.id, reason, seconds, at_work=at_work)

    def capped(self, text: str) -> tuple[str, str | None]:
        return results.cap(
            text, self.limits.result_bytes, self.call.id if self.is_pageable else None
        )


def conclude(lease: Lease, outcome: Outcome, is_the_tools: bool, draft: Draft) -> None:
    """Record how the attempt under `lease` ended. Doing it twice adds nothing.

    An outcome that `is_the_tools` own is recorded however late it comes. One that only says that
    the wait has ended is dropped if the call has moved on.
    """
    if not draft.run.has_call(outcome.call_id):  # the commit of its request was interrupted
        return
    call = draft.run.call(outcome.call_id)
    is_latest = call.attempt is not None and call.attempt.lease == lease
    is_news = is_the_tools and not isinstance(outcome, e.CallLost)
    is_late = is_news and call.status in ("unknown", "deferred")
    if is_latest and _is_known(outcome, call):
        return
    if not (is_latest and (call.status == "started" or is_late)):
        if is_the_tools and call.declaration.effect != "read":
            late = too_late(outcome)
            if outcome not in draft.run.events and late not in draft.run.events:
                draft.add(late)
    elif isinstance(outcome, e.CallDeferred | e.CallLost):
        leave_open(draft, outcome)
    elif isinstance(outcome, e.CallFailed) and isinstance(call.early_ending, e.CallSucceeded):
        end(draft, replace(call.early_ending, at=outcome.at))  # the work was done all the same
    else:
        end(draft, outcome)


def _is_known(outcome: Outcome, call: Call) -> bool:
    """Whether the attempt only says what a completion or `reconcile` has already shown."""
    is_done = isinstance(call.ending, e.CallSucceeded) and call.ending.source != "person"
    if isinstance(outcome, e.CallDeferred):
        return is_done or call.deferral is not None
    return is_done and isinstance(outcome, e.CallSucceeded)


def leave_open(draft: Draft, event: e.CallDeferred | e.CallLost) -> None:
    """Add that an attempt has given no result. A completion that came early then ends the call."""
    draft.add(event)
    if early := draft.run.call(event.call_id).early_ending:
        end(draft, replace(early, at=draft.now))


def end(draft: Draft, ending: e.Ending) -> None:
    """Add a call's ending, with what follows from it."""
    call = draft.run.call(ending.call_id)
    if isinstance(ending, e.CallSucceeded):
        kept = call.deferral and not ending.state and call.deferral.state
        return draft.add(replace(ending, state=kept) if kept else ending)
    # The service speaks only for its own part, and the tool may have done more.
    is_in_doubt = ending.source == "completion" and not call.deferral
    draft.add(replace(ending, may_have_acted=True) if is_in_doubt else ending)
    sequence.skip_stranded(draft)


def unreconciled(call: Call, at: datetime, why: str, trace: str | None = None) -> e.CallLost:
    """The event that leaves the call to a person."""
    reason = f"{call.reason}, and reconcile could not tell: {why}"
    return e.CallLost(at, call.id, reason, traceback=trace)


def are_alike(first: e.CallEnded, second: e.CallEnded) -> bool:
    """Whether two results are the same. A message that is sent again may reorder its keys."""

    def content(ending: e.CallEnded) -> object:
        data = exact_json.plain_object(text := ending.whole or ending.result)
        return text if data is None else exact_json.canonical(data), ending.attachments

    return content(first) == content(second)


def report(error: BaseException, call: Call, secrets: Secrets) -> str:
    """Log an exception from users' code, and return its traceback for the journal.

    The log gets only its type and line, because its text may hold a secret.
    """
    frames = traceback.extract_tb(error.__traceback__)
    _log.warning(
        "The code for %s raised %s at %s. For the traceback: handrail show %s --errors",
        call.name,
        type(error).__name__,
        f"{frames[-1].filename}:{frames[-1].lineno}" if frames else "an unknown line",
        call.id,
    )
    return clean(shorten(secrets.removed_from("".join(traceback.format_exception(error))), 100_000))


def too_late(outcome: Outcome) -> e.LateOutcome:
    late = partial(e.LateOutcome, outcome.at, outcome.call_id)
    if isinstance(outcome, e.CallLost):
        return late("unknown", outcome.reason, outcome.traceback)
    if isinstance(outcome, e.CallDeferred):
        return late("unknown", f"it had begun the work {outcome.reference}")
    detail = outcome.whole or outcome.result
    return late("succeeded" if isinstance(outcome, e.CallSucceeded) else "failed", detail)
