"""The checks: when a call is requested, when it is edited, and again at the moment it starts."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeVar

from handrail.core import events as e
from handrail.core import family
from handrail.core.choice import choice_at
from handrail.core.errors import InvalidEdit, ToolError
from handrail.core.family import Lineage
from handrail.core.fold import with_arguments
from handrail.core.messages import ToolCall
from handrail.core.run import NO_MODEL, Call, Run
from handrail.core.values import Charge, Limits, Principal
from handrail.gate import outcomes, sequence
from handrail.gate.ledger import Draft
from handrail.gate.toolset import Toolset
from handrail.grounding import gathering
from handrail.journal.spending import Balance
from handrail.policy import conditions
from handrail.policy.budgets import Spent
from handrail.policy.default import REPEAT, Verdict
from handrail.policy.policy import PolicyInput
from handrail.text import exact_json, notices
from handrail.text.strings import clean, escaped, shorten
from handrail.tools.arguments import InvalidArguments
from handrail.tools.tool import Tool

T = TypeVar("T")
_MAX_UNSOURCED, _MAX_PREVIEW = 100, 10_000
_CHECK = "the tool's check"


@dataclass
class _Refused(Exception):
    cause: e.Refusal
    notice: str
    rule: str = ""
    traceback: str | None = None

    def event(self, draft: Draft, call_id: str) -> e.CallRefused:
        return e.CallRefused(
            draft.now, call_id, self.cause, self.notice, None, self.traceback, self.rule
        )


@dataclass(frozen=True)
class Assessor:
    toolset: Toolset
    tools: Mapping[str, Tool[..., Any]]
    """The tools of the toolset, and any of Handrail's own."""
    earlier: Lineage
    spent: Spent

    @property
    def limits(self) -> Limits:
        return self.toolset.limits

    def request(self, draft: Draft, asked: ToolCall, objection: str | None = None) -> None:
        """Record a request, and leave it refused, waiting or ready. An `objection` refuses it."""
        call_id = draft.run.next_call_id()
        written = escaped(asked.arguments)
        draft.add(
            e.CallRequested(draft.now, call_id, clean(asked.name), written, clean(asked.wire_id))
        )
        if objection:
            draft.add(_Refused("invalid", objection).event(draft, call_id))
        else:
            self.assess(draft, call_id)

    def assess(self, draft: Draft, call_id: str) -> None:
        call = draft.run.call(call_id)
        try:
            if family.spent(draft.run, self.earlier).calls > self.limits.calls:
                raise _Refused("limit", notices.CALL_LIMIT)
            if (choice := choice_at(draft.run, call.step)) not in ("auto", "any", call.name):
                raise _Refused("denied", notices.not_chosen(choice))
            tool = self._find(call.name, draft.run.principal)
            arguments, digests = self._guarded(tool.validated, call)
            declared = tool.declaration_for(arguments)
            draft.add(
                e.CallValidated(draft.now, call_id, arguments, tool.fingerprint, declared, digests)
            )
            verdict = self._judge(draft, call := draft.run.call(call_id))
            self._check_sequence(draft, call)
            allowed = e.CallAllowed(draft.now, call_id, verdict.reason, verdict.rule, verdict.terms)
            draft.add(allowed if verdict.action == "allow" else self._held(draft, call, verdict))
            if verdict.action == "allow" and not verdict.charges:
                draft.allowed[call_id] = verdict
        except _Refused as refused:
            draft.add(refused.event(draft, call_id))

    def edit(self, draft: Draft, call: Call, person: Principal, changes: Mapping[str, Any]) -> None:
        """Change a waiting call's arguments. Raises DecisionError if they do not pass."""
        try:
            self._check_unchanged(draft, call)
            self._check_preview(draft, call)
            wanted = exact_json.dumps(call.arguments | dict(changes))
            arguments, digests = self._guarded(self.tools[call.name].validated, call, wanted)
            edited = with_arguments(call, arguments, arguments, digests)
            verdict = self._judge(draft, edited)
        except _Refused as refused:
            reason = notices.reason_in(refused.notice)
            by_rule = f' (the rule "{refused.rule}")' if refused.rule else ""
            raise InvalidEdit(
                f"Cannot approve {call.id} with these changes{by_rule}: {reason}"
            ) from None
        if arguments != call.arguments_json:
            if verdict.rule == REPEAT:  # which the approver has not been shown
                raise InvalidEdit(f"Cannot approve {call.id} with these changes: {verdict.reason}.")
            notice, preview = notices.edited(arguments), self._preview(draft, edited)
            event = e.CallEdited(draft.now, call.id, person.id, arguments, notice, verdict.terms)
            draft.add(replace(event, digests=digests, preview=preview))

    def start(self, draft: Draft, call_id: str, claim: Callable[..., e.CallEvent]) -> bool:
        """Check a call against today's tools and policy. If it passes, add the event `claim`."""
        call = draft.run.call(call_id)
        if draft.run.is_over or not call.may_start:
            return False
        try:
            self._check_unchanged(draft, call)
            self._check_sequence(draft, call)
            verdict = draft.allowed.get(call.id) or self._judge(draft, call)
            self._check_preview(draft, call)
            if (
                call.status == "ready"
                and call.held_at
                and draft.now >= call.held_at + verdict.lifetime
            ):
                raise _Refused("expired", notices.EXPIRED)  # by today's rules, or after an edit
            if (
                verdict.action == "ask"
                and call.status == "ready"
                and not _is_approved(call, verdict, draft.run)
            ):
                draft.add(self._held(draft, call, verdict))
                return False
        except _Refused as refused:
            draft.add(_withdrawn(draft, call, refused))
            return False
        rule = "" if call.approval else verdict.rule
        draft.add(claim(draft.now, call.id, rule=rule, charges=verdict.charges))
        return True

    def charges(self, draft: Draft, call: Call) -> tuple[Charge, ...]:
        """What a call would take from budgets if it started now."""
        try:
            self._find(call.name, draft.run.principal)
            return self._judge(draft, call).charges
        except _Refused:
            return ()

    def _find(self, name: str, principal: Principal | None) -> Tool[..., Any]:
        if rule := self.toolset.policy.barring(name, principal):
            raise _Refused("denied", notices.denied(""), rule)  # before its schema can show
        if name in self.tools:
            if self.tools[name].is_withheld:
                raise _Refused("changed", notices.WITHHELD)
            return self.tools[name]
        from rapidfuzz import process, utils  # slow to import

        name, usable = shorten(name, 128), list(self.toolset.usable_by(principal))
        usable += [notices.FINAL_ANSWER] if notices.FINAL_ANSWER in self.tools else []
        near = process.extract(name, usable, processor=utils.default_process, limit=5)
        raise _Refused("invalid", notices.unknown_tool(name, [match[0] for match in near]))

    def _judge(self, draft: Draft, call: Call) -> Verdict:
        def spent(account: str, since: datetime | None) -> Decimal:
            draft.balances.append(Balance(account, since, self.spent(account, since)))
            return draft.balances[-1].total

        tool = self.tools[call.name]
        # An effect's are always read, so that a validator cannot first fail after its start.
        needs_values = self.toolset.policy.rules or tool.check or call.declaration.effect != "read"
        values = self._guarded(tool.values, call) if needs_values else {}
        case = PolicyInput(
            call, values, draft.run, self.earlier, spent, draft.now, lambda x: self._report(x, call)
        )
        verdict = self.toolset.policy.judge(case)
        if verdict.action == "deny":
            raise _Refused(verdict.cause, verdict.reason, verdict.rule, verdict.traceback)
        if check := tool.check:
            try:
                conditions.bind(check, values, draft.run.principal)
            except ToolError as error:
                reason = self.toolset.secrets.removed_from(clean(str(error)))
                raise _Refused("denied", notices.impossible(reason), _CHECK) from None
            except Exception as error:
                trace = self._report(error, call)
                raise _Refused("denied", notices.denied(""), _CHECK, trace) from None
        return verdict

    def _check_unchanged(self, draft: Draft, call: Call) -> None:
        tool = self.tools.get(call.name)
        if tool is None or not tool.has_fingerprint(call.fingerprint):
            raise _Refused("changed", notices.CHANGED)
        if tool.is_withheld:
            raise _Refused("changed", notices.WITHHELD)
        if call.approval and call.approval.binding != draft.run.binding(call):
            raise _Refused("changed", notices.CHANGED)
        if call.status == "ready" and call.has_expired(draft.now):
            raise _Refused("expired", notices.EXPIRED)

    def _check_sequence(self, draft: Draft, call: Call) -> None:
        def is_effect(other: Call) -> bool:
            tool = self.tools.get(other.name)
            return tool is None or tool.declaration.effect != "read"

        if notice := sequence.objection(draft.run, call, is_effect):
            raise _Refused("skipped", notice)

    def _check_preview(self, draft: Draft, call: Call) -> None:
        """The call is refused, not held again: a page with the old preview could approve it."""
        is_bound = call.is_previewed and self.tools[call.name].preview
        if is_bound and self._preview(draft, call) != call.preview:
            raise _Refused("changed", notices.PREVIEW_CHANGED)

    def _preview(self, draft: Draft, call: Call) -> str:
        tool, preview = self.tools[call.name], ""
        if tool.preview is not None:
            try:
                preview = str(
                    conditions.bind(
                        tool.preview, tool.values(call.arguments_json), draft.run.principal
                    )
                )
            except Exception as error:
                self._report(error, call)
                preview = "(The preview failed.)"
        preview = "\n".join(filter(None, (tool.remark, preview)))
        preview = clean(self.toolset.secrets.removed_from(preview))
        if len(preview) <= _MAX_PREVIEW:
            return preview
        digest = hashlib.sha256(preview.encode()).hexdigest()[:16]  # so that the rest counts too
        return f"{shorten(preview, _MAX_PREVIEW)} [cut; the whole has the digest {digest}]"

    def _held(self, draft: Draft, call: Call, verdict: Verdict) -> e.CallHeld:
        expires = draft.now + verdict.lifetime
        unsourced = []
        # Where the user's words are not seen, the user may have given any figure.
        if draft.run.words or draft.run.model != NO_MODEL:
            evidence = gathering.from_run(draft.run, self.earlier)
            schema = self.tools[call.name].spec.input_schema
            unsourced = evidence.unsourced_in(call.arguments, schema)
        return e.CallHeld(
            draft.now,
            call.id,
            verdict.reason,
            expires,
            verdict.rule,
            verdict.terms,
            verdict.origins,
            self._preview(draft, call),
            tuple(unsourced[:_MAX_UNSOURCED]),
        )

    def _guarded(self, read: Callable[[str], T], call: Call, text: str = "") -> T:
        try:
            return read(text or call.arguments_json)
        except InvalidArguments as error:
            raise _Refused("invalid", self.toolset.secrets.removed_from(str(error))) from None
        except Exception as error:  # from a validator in the user's own model
            notice = notices.invalid_arguments([notices.NOT_ACCEPTED])
            raise _Refused("invalid", notice, traceback=self._report(error, call)) from None

    def _report(self, error: Exception, call: Call) -> str:
        return outcomes.report(error, call, self.toolset.secrets)


def _is_approved(call: Call, verdict: Verdict, run: Run) -> bool:
    """True if it was approved by someone whom today's rules accept."""
    if call.approval is None:
        return False
    return not verdict.terms.objection(
        Principal(call.approval.by, call.approval.roles), run.principal
    )


def _withdrawn(draft: Draft, call: Call, refused: _Refused) -> e.CallEvent:
    """A call that has started once cannot be called "not run"."""
    if call.status == "ready":
        return refused.event(draft, call.id)
    if call.declaration.effect == "read":
        return e.CallFailed(draft.now, call.id, notices.INTERRUPTED)
    return e.CallLost(draft.now, call.id, f"it could not be started again ({refused.cause})")
