"""What the adapters for other frameworks share.

A framework hands over a reply's calls one at a time, each after its own guardrails have passed.
An adapter passes them to the gate in the order of the reply. It also reports the calls that the
framework has stopped, so that the gate can skip the effects that come after them.
"""

import contextlib
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from handrail.core import events as e
from handrail.core.errors import NotFoundError
from handrail.core.messages import ToolResult
from handrail.core.run import Call, Run
from handrail.core.values import ToolSpec
from handrail.formats.adapt import wire_name
from handrail.formats.foreign import ForeignCall
from handrail.gate import sequence, upkeep
from handrail.gate.gate import Gate, effects_of, journal_id, open_intake, result_so_far
from handrail.gate.intake import Conversation, Intake, calls_by_key
from handrail.gate.ledger import Draft
from handrail.gate.session import Proposal
from handrail.support.threads import to_completion
from handrail.text import exact_json, notices
from handrail.views import narration

T = TypeVar("T")
Dropped = Literal["rejected", "cancelled"] | None
"""Why a framework will not resume a recorded call: a person said no, or it left the call out."""
WhyDropped = Callable[[str, Call], Dropped]
"""Takes the key of an open call and the call. Returns None if the call may still be resumed."""


@dataclass(frozen=True)
class IncomingCall:
    """One call, as a framework hands it over."""

    call: ForeignCall
    key: str
    """Names the call, and is the same on resume. It ends with a colon and the call's id."""
    reply: str
    """Names the reply. If two replies shared a name, the later one could hide what was read."""


@dataclass(frozen=True)
class EarlierCall:
    """A call that comes before the incoming call in its reply, and was meant for the gate.

    It names a tool of the gate, or a tool that the framework does not have.
    """

    call: ForeignCall
    """Its `wire_id` is the id that the framework knows it by."""
    is_paused: bool
    """True if the framework may still bring it to the gate."""

    @property
    def may_run_later(self) -> bool:
        """OpenAI Agents pauses a call whose JSON is broken, but such a call can never run."""
        text = self.call.text.strip() or "{}"
        return self.is_paused and exact_json.plain_object(text) is not None


@dataclass(frozen=True)
class CallState:
    """A recorded call, and the call that it waits for."""

    call: Call
    behind: Call | None
    """The earlier effect of its reply that must end first."""

    @classmethod
    def of(cls, run: Run, call_id: str) -> "CallState":
        call = run.call(call_id)
        return cls(call, next(iter(_ahead_of(call, run)), None))

    @property
    def must_pause(self) -> bool:
        waits = self.call.needs_person or self.call.status == "deferred"
        return waits or (self.call.may_start and self.behind is not None)

    @property
    def result(self) -> ToolResult:
        return result_so_far(self.call)

    @property
    def details(self) -> dict[str, str]:
        """The metadata that the application gets with a pause."""
        behind = {"handrail_waits_for": self.behind.id} if self.behind else {}
        work = {"handrail_reference": self.call.reference} if self.call.reference else {}
        alarm = {"handrail_alarm": said} if (said := narration.alarm(self.call)) else {}
        return {"handrail_call_id": self.call.id, **behind, **work, **alarm}


class GatedConversation:
    """Passes the calls of one conversation in a framework to a gate."""

    def __init__(self, gate: Gate, whose: Conversation) -> None:
        self._gate, self._whose = gate, whose
        self.specs = [
            ToolSpec(each["name"], each["description"], each["input_schema"])
            for each in gate.definitions("anthropic", whose.get("principal"))
        ]
        """The tools that the principal may use, with names and schemas that any provider takes."""
        self.effects = {wire_name(name) for name in effects_of(gate)}
        """The names of the tools that do more than read, including any that a rule hides."""
        self.names = {spec.name for spec in self.specs}
        """The names of the tools that the principal may use."""
        self.id = f"{gate.name}:{journal_id(whose)}"

    def must_follow(self, name: str, earlier: str) -> bool:
        """Whether a call waits for an earlier call of its reply. Only two reads run together."""
        return not {name, earlier} <= self.names - self.effects

    async def refuse_stopped(self, incoming: IncomingCall, earlier: Sequence[EarlierCall]) -> bool:
        """Record as refused the earlier calls that the framework stopped before the gate.

        Each call that `incoming` must follow has to have ended or paused by now. Returns False if
        `incoming` must pause, unrecorded, behind an effect that the framework itself has paused.
        """
        name, reply = incoming.call.name, incoming.reply
        if not (earlier := [x for x in earlier if self.must_follow(name, x.call.name)]):
            return True
        intake = await self._intake()
        calls = [each.call for each in earlier]
        for index in intake.unrecorded(calls, reply):
            if not earlier[index].may_run_later:
                while index in intake.unrecorded(calls, reply):
                    if await intake.refuse_one(calls[index], reply, notices.STOPPED_BY_FRAMEWORK):
                        break
            elif calls[index].name in self.effects:
                return name not in self.effects  # the journal must keep the effects in order
        return True

    async def check(self, incoming: IncomingCall) -> CallState | None:
        """Record a call that must pause or is refused. One that may run is left unrecorded."""
        intake = await self._intake()
        found = await intake.find_one(incoming.call, incoming.key, incoming.reply)
        run = (
            await intake.session.trial(found) if isinstance(found, Proposal) else intake.session.run
        )
        state = CallState.of(run, (run.calls[-1] if isinstance(found, Proposal) else found).id)
        if state.call.may_start and not state.must_pause:
            return None
        call_id = await _record(intake, incoming)
        return CallState.of(intake.session.run, call_id)

    async def submit(
        self, incoming: IncomingCall, why_dropped: WhyDropped, *, may_pause: bool = True
    ) -> CallState:
        """Record a call unless it is known, and run it unless it is refused or must wait.

        Earlier effects of its reply that the framework has dropped are refused first.
        """

        def refuse_dropped(draft: Draft) -> None:
            if ahead := _ahead_of(draft.run.call(call_id), draft.run):
                _withdraw(draft, lambda key, x: why_dropped(key, x) if x in ahead else None)
            state = CallState.of(draft.run, call_id)
            if state.behind and not may_pause and state.call.status == "ready":
                draft.add(e.CallRefused(draft.now, call_id, "cancelled", notices.OUT_OF_TURN))

        intake = await self._intake()
        session, call_id = intake.session, await _record(intake, incoming)
        await session.ledger.commit(refuse_dropped)
        if (state := CallState.of(session.run, call_id)).call.may_start and not state.behind:
            await session.run_calls([state.call])
        return CallState.of(session.run, call_id)

    def recorded(self) -> dict[str, Call]:
        """Return the conversation's calls by key. This blocks, so use a worker thread."""
        try:
            return dict(calls_by_key(self._gate.journal.run(journal_id(self._whose))))
        except NotFoundError:
            return {}

    def withdraw(self, why_dropped: WhyDropped) -> None:
        """Refuse the calls that the framework dropped, so nobody approves them. This blocks."""
        with contextlib.suppress(NotFoundError):
            if self._gate.journal.run(journal_id(self._whose)).open_calls:
                intake = open_intake(self._gate, self._whose)
                intake.session.ledger.commit_blocking(lambda draft: _withdraw(draft, why_dropped))

    async def _intake(self) -> Intake:
        return await to_completion(lambda: open_intake(self._gate, self._whose))


class PerObject(Generic[T]):
    """Keeps a value for each object for as long as it lives. The object need not be hashable."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._states: dict[int, T] = {}

    def of(self, owner: object) -> T:
        if id(owner) not in self._states:
            weakref.finalize(owner, self._states.pop, id(owner), None)
        return self._states.setdefault(id(owner), self._make())


async def _record(intake: Intake, incoming: IncomingCall) -> str:
    """Record a call unless it is known, and return its id."""
    while isinstance(
        found := await intake.find_one(incoming.call, incoming.key, incoming.reply), Proposal
    ):
        call_id = intake.session.run.next_call_id()
        if await intake.session.submit(found):
            return call_id
    return found.id


def _ahead_of(call: Call, run: Run) -> list[Call]:
    """For an effect, the earlier effects of its reply that have not ended."""
    if call.declaration.effect == "read":
        return []
    return [
        other
        for other in run.open_calls
        if other.step == call.step
        and other.declaration.effect != "read"
        and not sequence.may_overtake(call, other)
        and run.place(other.id) < run.place(call.id)
    ]


def _withdraw(draft: Draft, why_dropped: WhyDropped) -> None:
    for key, call in list(calls_by_key(draft.run)):
        if call.status in ("waiting", "ready") and (cause := why_dropped(key, call)):
            notice = notices.rejected("") if cause == "rejected" else notices.CANCELLED
            draft.add(e.CallRefused(draft.now, call.id, cause, notice))
    upkeep.notice_lapses(draft)
