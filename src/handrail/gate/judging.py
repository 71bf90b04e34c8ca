"""One call before the policy, the tool's check and its preview: all that may run users' code."""

import hashlib
import time
from collections.abc import Callable, Coroutine, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

from handrail.core import events as e
from handrail.core.errors import ToolError
from handrail.core.run import Call
from handrail.gate import outcomes
from handrail.gate.conversation import Conversation
from handrail.gate.inquiry import Inquiry, NoAnswer
from handrail.gate.ledger import Draft
from handrail.gate.toolset import Toolset
from handrail.journal.spending import Balance
from handrail.policy.budgets import Spent
from handrail.policy.conditions import Facts, Values
from handrail.policy.default import Verdict
from handrail.policy.policy import Match, PolicyInput
from handrail.text import notices
from handrail.text.strings import clean, shorten
from handrail.tools.context import Context
from handrail.tools.tool import Tool

T = TypeVar("T")
_MAX_PREVIEW, _MAX_REASON = 10_000, 2000
_CHECK, PREVIEW = "the tool's check", "the tool's preview"


@dataclass
class Refused(Exception):
    cause: e.Refusal
    notice: str
    rule: str = ""
    traceback: str | None = None
    answers: e.Answers = ()
    quotes_data: bool = False

    def event(self, draft: Draft, call_id: str) -> e.CallRefused:
        event = e.CallRefused(draft.now, call_id, self.cause, self.notice, None, self.traceback)
        return replace(event, rule=self.rule, answers=self.answers, quotes_data=self.quotes_data)


class Unchecked(Refused):
    """A user's function raised or hung, which says nothing about the call itself."""


@dataclass(frozen=True)
class Judge:
    toolset: Toolset
    conversation: Conversation
    spent: Spent
    deps: object = None
    recorded: Mapping[str, bool | None] | None = None
    """In a rehearsal: what users' functions answered about the call at the time."""

    async def verdict(
        self, draft: Draft, call: Call, tool: Tool[..., Any], values: Values
    ) -> Verdict:
        """Whether the call may run or must wait. Raises Refused."""
        run, policy, balances = draft.run, self.toolset.policy, list[Balance]()

        def spent(account: str, since: datetime | None) -> Decimal:
            balances.append(Balance(account, since, self.spent(account, since)))
            return balances[-1].total

        def decide(matches: list[Match]) -> Verdict:
            case = PolicyInput(call, matches, run, self.conversation.earlier, spent, draft.now)
            return policy.judge(case)

        async def judge(inquiry: Inquiry) -> Verdict:
            matches = await self._matches(inquiry, call, draft)
            if (verdict := decide(matches)).action == "deny":
                denial = next((x.rule.reason for x in matches if x.rule.kind == "deny"), "")
                raise self._refusal(inquiry, verdict.reason, verdict.rule, denial, verdict.cause)
            inquiry.subject = _CHECK
            if tool.check and (why := await inquiry.objection(tool.check)) is not None:
                raise self._refusal(inquiry, notices.refused(self._said(why)), _CHECK, tool.check)
            return verdict._replace(answers=inquiry.answers)

        try:
            if call.name in self.toolset.ruled:
                may_block = call.name in self.toolset.blocking
                return await self._inquire(draft, call, values, judge, may_block)
            if (verdict := decide([])).action == "deny":
                raise Refused(verdict.cause, verdict.reason, verdict.rule)
            return verdict
        finally:
            draft.balances += balances

    async def preview(self, draft: Draft, call: Call, tool: Tool[..., Any], values: Values) -> str:
        """What the approver is told that the call will do. Raises Refused."""

        async def ask(function: Callable[..., Any], inquiry: Inquiry) -> str:
            inquiry.subject = PREVIEW
            try:
                return await inquiry.text(function, ToolError)
            except ToolError as error:
                notice = notices.refused(self._said(str(error)))
                raise self._refusal(inquiry, notice, PREVIEW, function) from None

        preview = ""
        if tool.preview and self.recorded is None:
            may_block = self.toolset.callbacks[id(tool.preview)].needs_thread
            preview = await self._inquire(
                draft, call, values, partial(ask, tool.preview), may_block
            )
        preview = "\n".join(filter(None, (tool.remark, preview)))
        preview = clean(self.toolset.secrets.removed_from(preview))
        if len(preview) <= _MAX_PREVIEW:
            return preview
        digest = hashlib.sha256(preview.encode()).hexdigest()[:16]  # so the rest counts too
        return f"{shorten(preview, _MAX_PREVIEW)} [cut; the whole has the digest {digest}]"

    async def look_up(
        self, draft: Draft, call: Call, directory: Callable[..., Any], texts: list[str]
    ) -> set[str]:
        """Those of the texts that a directory knows. One that fails knows none, and so alarms."""

        async def ask(inquiry: Inquiry) -> set[str]:
            found = set()
            for text in texts:
                inquiry.facts = inquiry.facts._replace(values={"target": text})
                found |= {text} if await inquiry.holds(directory) else set()
            return found

        may_block = self.toolset.callbacks[id(directory)].needs_thread
        try:
            return await self._inquire(draft, call, {}, ask, may_block) if texts else set()
        except Unchecked:
            return set()

    async def _matches(self, inquiry: Inquiry, call: Call, draft: Draft) -> list[Match]:
        found = []
        for name, rule in self.toolset.policy.covering(call.name, draft.run.principal):
            inquiry.subject = name
            if await inquiry.matches(rule):
                reason = rule.reason
                said = reason if isinstance(reason, str) else self._said(await inquiry.text(reason))
                found.append(Match(name, rule, said))
                if rule.kind == "deny":  # later rules may count on what this one guards
                    break
        return found

    async def _inquire(
        self,
        draft: Draft,
        call: Call,
        values: Values,
        work: Callable[[Inquiry], Coroutine[Any, Any, T]],
        may_block: bool,
    ) -> T:
        run, seconds, made = draft.run, self.toolset.limits.rule_seconds, list[Context]()

        def context() -> Context:
            if not made:
                deadline = draft.now + timedelta(seconds=seconds)
                calls, state = self.conversation.calls(run, call), self.conversation.read_only(run)
                made.append(
                    Context(run.principal, self.deps, call.id, deadline, run.id, calls, state)
                )
            return made[0]

        def earlier(tool: str, argument: str) -> Iterable[Any]:
            return self.conversation.calls(run, call).values(tool, argument)

        facts, callbacks = Facts(values, run.principal, earlier), self.toolset.callbacks
        inquiry = Inquiry(callbacks, facts, context, seconds, self.recorded, draft.hung)
        began, owner = time.monotonic(), draft.thread_owner if may_block else None
        try:
            return await inquiry.run(lambda: work(inquiry), owner)
        except NoAnswer as failure:
            error = failure.__cause__
            trace = outcomes.report(error, call, self.toolset.secrets) if error else None
            raise Unchecked(
                "denied", notices.UNCHECKED, inquiry.subject, trace, inquiry.answers
            ) from None
        finally:  # an approval may have expired meanwhile, and a lease must not begin in the past
            draft.now += timedelta(seconds=time.monotonic() - began)

    def _refusal(
        self, inquiry: Inquiry, notice: str, rule: str, author: Any, cause: e.Refusal = "denied"
    ) -> Refused:
        quotes_data = callable(author) and self.toolset.callbacks[id(author)].is_live
        return Refused(cause, notice, rule, None, inquiry.answers, quotes_data)

    def _said(self, text: str) -> str:
        return shorten(self.toolset.secrets.removed_from(clean(text)), _MAX_REASON)
