"""The checks: when a call is requested, when it is edited, and again at the moment it starts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from handrail.core import events as e
from handrail.core import family
from handrail.core.choice import choice_at
from handrail.core.errors import InvalidEdit
from handrail.core.family import Lineage
from handrail.core.fold import with_arguments
from handrail.core.messages import ToolCall
from handrail.core.run import NO_MODEL, Call
from handrail.core.values import Charge, Principal
from handrail.gate import outcomes, sequence
from handrail.gate.conversation import Conversation
from handrail.gate.judging import Judge, Refused, Unchecked
from handrail.gate.ledger import Draft
from handrail.gate.toolset import Toolset
from handrail.gate.triage import Triage
from handrail.policy import targets
from handrail.policy.budgets import Spent
from handrail.policy.default import REPEAT, Verdict
from handrail.text import exact_json, notices
from handrail.text.strings import clean, escaped, shorten
from handrail.tools.arguments import InvalidArguments
from handrail.tools.tool import Tool

T = TypeVar("T")
_MAX_UNSOURCED = 100


@dataclass(frozen=True)
class Assessor:
    judge: Judge
    tools: Mapping[str, Tool[..., Any]]
    """The tools of the toolset, and any of Handrail's own."""
    triage: Triage | None = None
    """Editing a call and rehearsing need none."""

    @classmethod
    def of(cls, toolset: Toolset, earlier: Lineage, spent: Spent, deps: object = None) -> Self:
        return cls(Judge(toolset, Conversation(earlier, toolset.read), spent, deps), toolset.tools)

    @property
    def toolset(self) -> Toolset:
        return self.judge.toolset

    @property
    def earlier(self) -> Lineage:
        return self.judge.conversation.earlier

    async def request(self, draft: Draft, asked: ToolCall, objection: str | None = None) -> None:
        """Record a request, and leave it refused, waiting or ready. An `objection` refuses it."""
        call_id = draft.run.next_call_id()
        written = escaped(asked.arguments)
        draft.add(
            e.CallRequested(draft.now, call_id, clean(asked.name), written, clean(asked.wire_id))
        )
        if objection:
            draft.add(Refused("invalid", objection).event(draft, call_id))
        else:
            await self.assess(draft, call_id)

    async def assess(self, draft: Draft, call_id: str) -> None:
        call, verdict = draft.run.call(call_id), None
        try:
            if family.spent(draft.run, self.earlier).calls > self.toolset.limits.calls:
                raise Refused("limit", notices.CALL_LIMIT)
            if (choice := choice_at(draft.run, call.step)) not in ("auto", "any", call.name):
                raise Refused("denied", notices.not_chosen(choice))
            tool = self._find(call.name, draft.run.principal)
            arguments, digests = self._guarded(tool.validated, call)
            declared = tool.declaration_for(arguments)
            draft.add(
                e.CallValidated(draft.now, call_id, arguments, tool.fingerprint, declared, digests)
            )
            verdict = await self._judge(draft, call := draft.run.call(call_id))
            self._check_sequence(draft, call)
            if verdict.action != "allow":
                verdict = await self._sorted(draft, call, verdict)
            if verdict.action != "allow":
                return draft.add(await self._held(draft, call, verdict))
            why = verdict.reason, verdict.rule, verdict.terms, verdict.answers
            draft.add(e.CallAllowed(draft.now, call_id, *why))
            if not verdict.charges:
                draft.allowed[call_id] = verdict
        except Refused as refused:
            refused.answers = verdict.answers if verdict else refused.answers
            draft.add(refused.event(draft, call_id))

    async def edit(
        self, draft: Draft, call: Call, person: Principal, changes: Mapping[str, Any]
    ) -> None:
        """Change a waiting call's arguments. Raises DecisionError if they do not pass."""
        try:
            self._check_unchanged(draft, call)
            await self._check_preview(draft, call)
            wanted = exact_json.dumps(call.arguments | dict(changes))
            arguments, digests = self._guarded(self.tools[call.name].validated, call, wanted)
            edited = with_arguments(call, arguments, arguments, digests)
            verdict = await self._judge(draft, edited)
            preview = await self._preview(draft, edited)
        except Refused as refused:
            reason = notices.reason_in(refused.notice)
            by_rule = f' (the rule "{refused.rule}")' if refused.rule else ""
            raise InvalidEdit(
                f"Cannot approve {call.id} with these changes{by_rule}: {reason}"
            ) from None
        if arguments != call.arguments_json:
            if verdict.rule == REPEAT:  # which the approver has not been shown
                raise InvalidEdit(f"Cannot approve {call.id} with these changes: {verdict.reason}.")
            notice = notices.edited(arguments)
            event = e.CallEdited(draft.now, call.id, person.id, arguments, notice, verdict.terms)
            kept = {each.shown for each in targets.watched(edited)}
            new = tuple(each for each in call.new_targets if each.value in kept)
            draft.add(replace(event, digests=digests, preview=preview, new_targets=new))

    async def start(self, draft: Draft, call_id: str, claim: Callable[..., e.CallEvent]) -> bool:
        """Check a call against today's tools and policy. If it passes, add the event `claim`."""
        call = draft.run.call(call_id)
        if draft.run.is_over or not call.may_start:
            return False
        try:
            self._check_unchanged(draft, call)
            self._check_sequence(draft, call)
            verdict = draft.allowed.get(call.id) or await self._judge(draft, call)
            await self._check_preview(draft, call)
            if (
                call.status == "ready"
                and call.held_at
                and draft.now >= call.held_at + verdict.lifetime
            ):
                raise Refused("expired", notices.EXPIRED)  # by today's rules, or after an edit
            is_due = verdict.action == "ask" and call.status == "ready"
            if is_due and draft.run.missing(call, terms=verdict.terms):  # by today's rules
                verdict = await self._sorted(draft, call, verdict)
                if verdict.action == "ask":
                    draft.add(await self._held(draft, call, verdict))
                    return False
        except Refused as refused:
            draft.add(_not_started(draft, call, refused))
            return False
        rule = "" if call.approval else verdict.rule
        draft.add(claim(draft.now, call.id, rule=rule, charges=verdict.charges))
        return True

    async def charges(self, draft: Draft, call: Call) -> tuple[Charge, ...]:
        """What a call would take from budgets if it started now."""
        try:
            self._find(call.name, draft.run.principal)
            return (await self._judge(draft, call)).charges
        except Refused:
            return ()

    def _find(self, name: str, principal: Principal | None) -> Tool[..., Any]:
        if rule := self.toolset.policy.barring(name, principal):
            raise Refused("denied", notices.DENIED, rule)  # before its schema can show
        if name in self.tools:
            if self.tools[name].is_withheld:
                raise Refused("changed", notices.WITHHELD)
            return self.tools[name]
        from rapidfuzz import process, utils  # slow to import

        name, usable = shorten(name, 128), list(self.toolset.usable_by(principal))
        usable += [notices.FINAL_ANSWER] if notices.FINAL_ANSWER in self.tools else []
        near = process.extract(name, usable, processor=utils.default_process, limit=5)
        raise Refused("invalid", notices.unknown_tool(name, [match[0] for match in near]))

    async def _judge(self, draft: Draft, call: Call) -> Verdict:
        tool = self.tools[call.name]
        # An effect's are always read, so that a validator cannot first fail after its start.
        needs_values = call.name in self.toolset.ruled or call.declaration.effect != "read"
        values = self._guarded(tool.values, call) if needs_values else {}
        return await self.judge.verdict(draft, call, tool, values)

    async def _sorted(self, draft: Draft, call: Call, verdict: Verdict) -> Verdict:
        if self.triage is None:
            return verdict
        return await self.triage.sorted(draft, call, self.tools[call.name], verdict)

    def _check_unchanged(self, draft: Draft, call: Call) -> None:
        tool = self.tools.get(call.name)
        if tool is None or not tool.has_fingerprint(call.fingerprint):
            raise Refused("changed", notices.CHANGED)
        if tool.is_withheld:
            raise Refused("changed", notices.WITHHELD)
        if call.approval and call.approval.binding != draft.run.binding(call):
            raise Refused("changed", notices.CHANGED)
        if call.status == "ready" and call.has_expired(draft.now):
            raise Refused("expired", notices.EXPIRED)

    def _check_sequence(self, draft: Draft, call: Call) -> None:
        def is_effect(other: Call) -> bool:
            tool = self.tools.get(other.name)
            return tool is None or tool.declaration.effect != "read"

        if notice := sequence.objection(draft.run, call, is_effect):
            raise Refused("skipped", notice)

    async def _check_preview(self, draft: Draft, call: Call) -> None:
        """The call is refused, not held again: a page with the old preview could approve it."""
        is_bound = call.is_previewed and self.tools[call.name].preview
        if is_bound and await self._preview(draft, call) != call.preview:
            raise Refused("changed", notices.PREVIEW_CHANGED)

    async def _preview(self, draft: Draft, call: Call) -> str:
        tool = self.tools[call.name]
        values = self._guarded(tool.values, call) if tool.preview else {}
        return await self.judge.preview(draft, call, tool, values)

    async def _held(self, draft: Draft, call: Call, verdict: Verdict) -> e.CallHeld:
        preview, unsourced = await self._preview(draft, call), []
        # Where the user's words are not seen, the user may have given any figure.
        if draft.run.words or draft.run.model != NO_MODEL:
            from handrail.grounding import gathering  # slow to import

            evidence = gathering.from_run(draft.run, self.earlier)
            schema = self.tools[call.name].spec.input_schema
            unsourced = evidence.unsourced_in(call.arguments, schema)
        return e.CallHeld(
            draft.now,
            call.id,
            verdict.reason,
            draft.now + verdict.lifetime,
            verdict.rule,
            verdict.terms,
            verdict.origins,
            preview,
            tuple(unsourced[:_MAX_UNSOURCED]),
            verdict.answers,
            verdict.new_targets,
        )

    def _guarded(self, read: Callable[[str], T], call: Call, text: str = "") -> T:
        try:
            return read(text or call.arguments_json)
        except InvalidArguments as error:
            raise Refused("invalid", self.toolset.secrets.removed_from(str(error))) from None
        except Exception as error:  # from a validator in the user's own model
            notice = notices.invalid_arguments([notices.NOT_ACCEPTED])
            trace = outcomes.report(error, call, self.toolset.secrets)
            raise Refused("invalid", notice, traceback=trace) from None


def _not_started(draft: Draft, call: Call, refused: Refused) -> e.CallEvent:
    """A passing fault must not use up an approval. Nor is a call "not run" once it has started."""
    if call.status == "ready" and call.approval and isinstance(refused, Unchecked):
        return e.CheckFailed(draft.now, call.id, refused.rule, refused.traceback)
    if call.status == "ready":
        return refused.event(draft, call.id)
    if call.declaration.effect == "read":
        return e.CallFailed(draft.now, call.id, notices.INTERRUPTED)
    return e.CallLost(draft.now, call.id, f"it could not be started again ({refused.cause})")
