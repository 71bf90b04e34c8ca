"""From what a tool returned or raised to the event that records it."""

import contextlib
import logging
import traceback
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from handrail.core import events as e
from handrail.core.errors import ToolError
from handrail.core.run import Call
from handrail.core.values import Lease, Limits
from handrail.gate import sequence
from handrail.gate.ledger import Draft, now
from handrail.text import notices
from handrail.text.strings import clean, shorten
from handrail.tools import lazy, results
from handrail.tools.secrets import Secrets

Outcome = e.CallSucceeded | e.CallFailed | e.CallLost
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
        succeeded = partial(e.CallSucceeded, now(), self.call.id, seconds=seconds, state=state)
        try:
            text, files = results.render(value, self.secrets)
        except Exception as error:
            if self.call.declaration.effect == "read":
                raise
            # The effect has happened. To call it failed would invite a second one.
            trace = report(error, self.call, self.secrets)
            return succeeded(notices.DONE_WITHOUT_RESULT, traceback=trace)
        shown, whole = self._capped(text)
        return succeeded(shown, whole=whole, attachments=files)

    def raised(self, error: BaseException, seconds: float, has_returned: bool) -> Outcome:
        """If the tool `has_returned`, the error came from an iterator in its result."""
        is_read = self.call.declaration.effect == "read"
        if isinstance(error, lazy.TooLarge):
            error = ToolError(notices.result_too_large(lazy.MAX_BYTES))
        if isinstance(error, results.Unanswered):
            return self.lost(str(error), seconds)
        if not isinstance(error, ToolError):
            reason, trace = (
                f"it raised {type(error).__name__}",
                report(error, self.call, self.secrets),
            )
            crashed = self.failed(notices.crashed(self.call.id), seconds)
            return replace(crashed if is_read else self.lost(reason, seconds), traceback=trace)
        if has_returned and not is_read:  # the steps before the error may have had their effects
            return self.lost(f"it stopped part-way: {error}", seconds)
        text, files = results.render(str(error), self.secrets)
        if isinstance(error, results.Failure):
            with contextlib.suppress(ValueError):  # its files are too large
                text, files = results.render(error.result, self.secrets)
        is_in_doubt = isinstance(error, results.RemoteError) and not is_read
        failed = self.failed(text or notices.TOOL_FAILED, seconds)
        return replace(failed, attachments=files, may_have_acted=is_in_doubt)

    def failed(self, text: str, seconds: float) -> e.CallFailed:
        shown, whole = self._capped(text)
        return e.CallFailed(now(), self.call.id, shown, seconds, whole)

    def lost(self, reason: str, seconds: float) -> e.CallLost:
        reason = shorten(self.secrets.removed_from(clean(reason)), 1000)
        return e.CallLost(now(), self.call.id, reason, seconds)

    def _capped(self, text: str) -> tuple[str, str | None]:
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
    settles = is_the_tools and call.status == "unknown" and isinstance(outcome, e.CallEnded)
    if is_latest and (call.status == "started" or settles):
        draft.add(outcome)
        if isinstance(outcome, e.CallFailed):
            sequence.skip_stranded(draft)
    elif is_the_tools and call.declaration.effect != "read":
        late = _too_late(outcome)
        if outcome not in draft.run.events and late not in draft.run.events:
            draft.add(late)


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


def _too_late(outcome: Outcome) -> e.LateOutcome:
    late = partial(e.LateOutcome, outcome.at, outcome.call_id)
    if isinstance(outcome, e.CallLost):
        return late("unknown", outcome.reason, outcome.traceback)
    detail = outcome.whole or outcome.result
    return late("succeeded" if isinstance(outcome, e.CallSucceeded) else "failed", detail)
