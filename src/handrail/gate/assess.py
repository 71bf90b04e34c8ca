"""The checks: once when a call is requested, and again at the moment it starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from rapidfuzz import process, utils

from handrail.core import events as e
from handrail.core import family, notices
from handrail.core.choice import choice_at
from handrail.core.messages import ToolCall
from handrail.core.run import Call, Run
from handrail.core.text import shorten
from handrail.core.values import Limits
from handrail.gate import crashes
from handrail.gate.ledger import Draft
from handrail.policy.default import Verdict, decide
from handrail.tools.arguments import InvalidArguments
from handrail.tools.tool import Tool

APPROVAL_LIFETIME = timedelta(days=7)


class _Refused(Exception):
    def __init__(self, cause: e.Refusal, notice: str, traceback: str | None = None) -> None:
        self.cause, self.notice, self.traceback = cause, notice, traceback

    def event(self, draft: Draft, call_id: str) -> e.CallRefused:
        return e.CallRefused(draft.now, call_id, self.cause, self.notice, traceback=self.traceback)


@dataclass(frozen=True)
class Assessor:
    tools: Mapping[str, Tool[..., Any]]
    limits: Limits
    earlier: Sequence[Run]

    def request(self, draft: Draft, asked: ToolCall, objection: str | None = None) -> None:
        """Record a request, and leave it refused, waiting or ready. An `objection` refuses it."""
        call_id = draft.run.next_call_id()
        draft.add(e.CallRequested(draft.now, call_id, asked.name, asked.arguments, asked.wire_id))
        try:
            if objection:
                raise _Refused("invalid", objection)
            if family.spent(draft.run, self.earlier).calls > self.limits.calls:
                raise _Refused("limit", notices.CALL_LIMIT)
            if (choice := choice_at(draft.run, draft.run.steps)) not in ("auto", "any", asked.name):
                raise _Refused("denied", notices.not_chosen(choice))
            tool = self._find(asked.name)
            arguments = _validated(tool, draft.run.call(call_id))
            draft.add(
                e.CallValidated(draft.now, call_id, arguments, tool.fingerprint, tool.declaration)
            )
            verdict = self._judge(draft, draft.run.call(call_id))
        except _Refused as refused:
            draft.add(refused.event(draft, call_id))
        else:
            allowed = e.CallAllowed(draft.now, call_id, verdict.reason)
            draft.add(allowed if verdict.action == "allow" else _held(draft, call_id, verdict))

    def start(self, draft: Draft, claim: e.CallStarted | e.CallDelegated) -> bool:
        """Check a call against today's tools and policy, and claim it. True if it may now run."""
        call = draft.run.call(claim.call_id)
        if draft.run.is_over or not call.may_start:
            return False
        try:
            self._check_unchanged(draft, call)
            verdict = self._judge(draft, call)
        except _Refused as refused:
            draft.add(_withdrawn(draft, call, refused))
            return False
        if verdict.action == "ask" and call.status == "ready" and call.approval is None:
            draft.add(_held(draft, call.id, verdict))
            return False
        draft.add(claim)
        return True

    def _find(self, name: str) -> Tool[..., Any]:
        if name in self.tools:
            return self.tools[name]
        name = shorten(name, 128)
        names = [
            each for each in self.tools if each not in (notices.READ_RESULT, notices.SEARCH_TOOLS)
        ]
        near = process.extract(name, names, processor=utils.default_process, limit=5)
        raise _Refused("invalid", notices.unknown_tool(name, [match[0] for match in near]))

    def _judge(self, draft: Draft, call: Call) -> Verdict:
        verdict = decide(call, draft.run, self.earlier)
        if verdict.action == "deny":
            raise _Refused("denied", verdict.reason)
        return verdict

    def _check_unchanged(self, draft: Draft, call: Call) -> None:
        tool = self.tools.get(call.name)
        if tool is None or tool.fingerprint != call.fingerprint:
            raise _Refused("changed", notices.CHANGED)
        if call.approval and call.approval.binding != draft.run.binding(call):
            raise _Refused("changed", notices.CHANGED)
        if call.status == "ready" and call.has_expired(draft.now):
            raise _Refused("expired", notices.EXPIRED)
        _validated(tool, call)


def _validated(tool: Tool[..., Any], call: Call) -> str:
    try:
        return tool.validate(call.arguments_json)
    except InvalidArguments as error:
        raise _Refused("invalid", str(error)) from None
    except Exception as error:  # from a validator in the user's own model
        notice = notices.invalid_arguments([notices.NOT_ACCEPTED])
        raise _Refused("invalid", notice, crashes.report(error, tool.name, call.id)) from None


def _held(draft: Draft, call_id: str, verdict: Verdict) -> e.CallHeld:
    return e.CallHeld(draft.now, call_id, verdict.reason, draft.now + APPROVAL_LIFETIME)


def _withdrawn(draft: Draft, call: Call, refused: _Refused) -> e.CallEvent:
    """A call that has started once cannot be called "not run"."""
    if call.status == "ready":
        return refused.event(draft, call.id)
    if call.declaration.effect == "read":
        return e.CallFailed(draft.now, call.id, notices.INTERRUPTED)
    return e.CallLost(draft.now, call.id, f"it could not be started again ({refused.cause})")
