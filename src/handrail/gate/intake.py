"""Records the calls from someone else's loop, either a whole reply or one call at a time."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NotRequired, TypedDict

from handrail.core import events as e
from handrail.core.errors import UsageError
from handrail.core.messages import Reply, Request, ToolCall
from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.formats import adapt, parsed
from handrail.formats.foreign import ForeignCall, with_own_keys
from handrail.gate.ledger import now
from handrail.gate.session import Proposal, Session
from handrail.text import notices
from handrail.text.strings import clean, escaped, shorten
from handrail.tools.inference import DepsT

_MAX_NAMED = 20


class Conversation(TypedDict, Generic[DepsT]):
    """The keyword arguments of `Gate.submit`, which say what conversation the calls belong to."""

    run_id: str
    """An id that you choose for the conversation. Untrusted text and repeats are tracked by it."""
    principal: NotRequired[Principal | None]
    """The person who is asking. It must be the same throughout the conversation."""
    prompt: NotRequired[str]
    """What the user typed. A target that appears in it counts as named by the user."""
    untrusted: NotRequired[str]
    """Anything else that the model has read without the gate's seeing it."""
    deps: NotRequired[DepsT | None]
    """What tools and rules get as `context.deps`."""


@dataclass(frozen=True)
class Submitted:
    """One submission, as the journal has recorded it."""

    key: str
    step: int
    requests: list[e.CallRequested] = field(default_factory=list)

    def matches(self, calls: Sequence[ToolCall], given: Sequence[ForeignCall]) -> bool:
        """Whether these are the recorded calls. After a restart, a loop may bring them parsed."""
        return len(calls) == len(self.requests) and all(
            request.name == clean(call.name)
            and (
                request.arguments == escaped(call.arguments)
                or parsed.are_same(each.arguments, request.arguments)
            )
            for request, call, each in zip(self.requests, calls, given, strict=True)
        )


@dataclass(frozen=True)
class Intake:
    """Records calls in the run of one conversation."""

    session: Session
    whose: Conversation

    async def take(self, given: Sequence[ForeignCall], key: str) -> list[Call]:
        """Record a whole reply unless its key is known, run what may run, and return its calls."""
        session, given = self.session, self._with_own_keys(given)
        await session.catch_up()
        while (known := next((x for x in submissions(session.run) if x.key == key), None)) is None:
            first = len(session.run.calls)
            if await session.submit(self._proposal(given, key), start=True):
                return await self._run(session.run.calls[first : first + len(given)])
        if not known.matches(self._named(given), given):
            raise UsageError(f"The key {key!r} was already used for other calls in this run.")
        await session.recover(known.step)
        return await self._run([session.run.call(each.call_id) for each in known.requests])

    async def find_one(self, given: ForeignCall, key: str, reply: str) -> Call | Proposal:
        """Return the call if it is on record, or else the proposal that would record it.

        Calls that name the same `reply` share a step, as if they had been submitted together.
        """
        await self.session.catch_up()
        ledger = self.session.ledger
        [given] = self._with_own_keys([given])
        named, key = self._named([given]), clean(key)
        for known in submissions(ledger.run):
            if known.key.rpartition(":")[0] == key and known.matches(named, [given]):
                if (call := ledger.run.call(known.requests[0].call_id)).status == "unknown":
                    await self.session.recover(call.step)
                return ledger.run.call(call.id)
        return self._proposal_in(reply, given, key)

    def unrecorded(self, given: Sequence[ForeignCall], reply: str) -> list[int]:
        """The indexes of the calls that are not on record in `reply`.

        A call is known by its name and its `wire_id`, with which its key ends.
        """
        recorded = [(x.key.rpartition(":")[0], x.requests[0].name) for x in self._parts_of(reply)]
        missing = []
        for index, call in enumerate(self._named(given)):
            ending, name = clean(f":{call.wire_id}"), clean(call.name)
            if match := next((x for x in recorded if x[0].endswith(ending) and x[1] == name), None):
                recorded.remove(match)  # some servers give several calls one id
            else:
                missing.append(index)
        return missing

    async def refuse_one(self, given: ForeignCall, reply: str, objection: str) -> bool:
        """Record a call of `reply` as refused. Returns False if another writer came first."""
        [given] = self._with_own_keys([given])
        proposal = self._proposal_in(reply, given, clean(f"{reply}:{given.wire_id}"))
        refused = [(call, objection) for call, _ in proposal.calls]
        return await self.session.submit(replace(proposal, calls=refused))

    def _parts_of(self, reply: str) -> list[Submitted]:
        ending = f":{_digest(reply)}"
        return [each for each in submissions(self.session.run) if each.key.endswith(ending)]

    def _proposal_in(self, reply: str, given: ForeignCall, key: str) -> Proposal:
        step = max((each.step for each in self._parts_of(reply)), default=0)
        return self._proposal([given], f"{key}:{_digest(reply)}", step)

    async def _run(self, calls: Sequence[Call]) -> list[Call]:
        if calls:
            await self.session.run_step(calls[0].step)
        return [self.session.run.call(call.id) for call in calls]

    def _proposal(self, given: Sequence[ForeignCall], key: str, joins: int = 0) -> Proposal:
        if (run := self.session.run).is_over:
            raise UsageError(f"Run {run.id} was cancelled. Use a new run_id.")
        calls = self._named(given)
        written = json.dumps([[call.name, call.arguments] for call in calls])
        digest = hashlib.sha256(written.encode()).hexdigest()
        prompt = clean(self.whose.get("prompt") or "")
        untrusted = clean(self.whose.get("untrusted") or "")
        new_words = "" if prompt in run.words else prompt
        new_text = "" if untrusted in run.untrusted else untrusted
        judged = [
            (call, self._objection(replace(each, name=call.name)))
            for call, each in zip(calls, given, strict=True)
        ]
        opening = e.CallsSubmitted(now(), key, digest, new_words, new_text, joins)
        return Proposal(opening, judged, seen=run)

    def _named(self, given: Sequence[ForeignCall]) -> Sequence[ToolCall]:
        specs = tuple(tool.spec for tool in self.session.toolset.tools.values())
        calls = tuple(ToolCall(each.name, each.text, each.wire_id) for each in given)
        return adapt.incoming(Reply(calls=calls), Request("", (), specs)).calls

    def _with_own_keys(self, given: Sequence[ForeignCall]) -> list[ForeignCall]:
        tools = self.session.toolset.tools
        return [
            with_own_keys(each, tools[call.name].spec) if call.name in tools else each
            for each, call in zip(given, self._named(given), strict=True)
        ]

    def _objection(self, call: ForeignCall) -> str | None:
        if call.is_cut_off:
            return notices.INCOMPLETE_REPLY
        paths = list(parsed.rounded(call.arguments))[:_MAX_NAMED]
        if not paths or not self._needs_every_digit(call):
            return None
        return notices.invalid_arguments(
            [f"{clean(shorten(path, 100))}: {notices.MAY_BE_ROUNDED}" for path in paths]
        )

    def _needs_every_digit(self, call: ForeignCall) -> bool:
        """Whether lost digits would change what the tool gets. They do not change a `float`."""
        if call.name not in self.session.toolset.usable_by(self.whose.get("principal")):
            return False  # the gate refuses the call anyway
        tool = self.session.toolset.tools[call.name]
        try:
            texts = (call.text, parsed.with_other_digits(call.arguments))
            first, second = (tool.values(text) for text in texts)
            return any(first[name] != second[name] for name in call.arguments if name in first)
        except Exception:  # a tool's own validator may raise anything
            return True


def _digest(reply: str) -> str:
    return hashlib.sha256(ascii(reply).encode()).hexdigest()[:16]


def submissions(run: Run) -> list[Submitted]:
    """Every committed submission of a run, oldest first."""
    found: list[Submitted] = []
    for event in run.events:
        if isinstance(event, e.CallsSubmitted):
            found.append(Submitted(event.key, event.joins or len(found) + 1))
        elif isinstance(event, e.CallRequested):
            found[-1].requests.append(event)
    return found


def calls_by_key(run: Run) -> Iterator[tuple[str, Call]]:
    """Yield the key and the call, for each call that was submitted by itself."""
    for each in submissions(run):
        if len(each.requests) == 1:
            yield each.key.rpartition(":")[0], run.call(each.requests[0].call_id)
