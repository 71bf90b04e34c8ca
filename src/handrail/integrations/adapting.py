"""What the adapters for other frameworks share.

A framework hands over a reply's calls one at a time, each after its own guardrails have passed.
Its adapter lets them through in the order of the reply, and says which of them it has dropped.
"""

import contextlib
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from handrail.core import events as e
from handrail.core.errors import NotFoundError
from handrail.core.messages import ToolResult
from handrail.core.run import Call, Run
from handrail.core.values import ToolSpec
from handrail.formats.adapt import wire_name
from handrail.formats.foreign import ForeignCall
from handrail.gate import upkeep
from handrail.gate.gate import Gate, effects_of, open_intake, result_so_far
from handrail.gate.intake import Conversation, Intake, calls_by_key
from handrail.gate.ledger import Draft
from handrail.gate.session import Proposal
from handrail.support.threads import to_completion
from handrail.text import notices

T = TypeVar("T")
Dropped = Literal["rejected", "cancelled"] | None
"""A framework drops a call when a person says no there, or when it passes the call over."""
WhyDropped = Callable[[str, Call], Dropped]
"""Takes an open call's key, and the call."""


@dataclass(frozen=True)
class Arrival:
    """One call, as a framework hands it over."""

    call: ForeignCall
    key: str
    """Names the call. A framework brings it again when it resumes, and the key is then the same."""
    reply: str
    """Names the reply. Two replies must never share a name, or one could hide what was read."""


@dataclass(frozen=True)
class Standing:
    """Where a call stands."""

    call: Call
    behind: Call | None
    """The earlier effect of its reply that must end first."""

    @classmethod
    def of(cls, run: Run, call_id: str) -> "Standing":
        call = run.call(call_id)
        return cls(call, next(iter(_ahead_of(call, run)), None))

    @property
    def must_pause(self) -> bool:
        return self.call.needs_person or (self.call.may_start and self.behind is not None)

    @property
    def result(self) -> ToolResult:
        return result_so_far(self.call)

    @property
    def details(self) -> dict[str, str]:
        """What the application is told of a pause."""
        behind = {"handrail_waits_for": self.behind.id} if self.behind else {}
        return {"handrail_call_id": self.call.id, **behind}


class Gated:
    """A gate, as one conversation in a framework uses it."""

    def __init__(self, gate: Gate, whose: Conversation) -> None:
        self._gate, self._whose = gate, whose
        self.specs = [
            ToolSpec(each["name"], each["description"], each["input_schema"])
            for each in gate.definitions("anthropic", whose.get("principal"))
        ]
        """The tools that the principal may use, with names and schemas that any provider takes."""
        self.effects = {wire_name(name) for name in effects_of(gate)}
        """The names of the tools that do more than read."""

    async def check(self, arrival: Arrival) -> Standing | None:
        """Record a call that must pause or is refused. One that may run is left unrecorded."""
        intake = await to_completion(lambda: open_intake(self._gate, self._whose))
        found = await intake.find_one(arrival.call, arrival.key, arrival.reply)
        run = (
            await intake.session.trial(found) if isinstance(found, Proposal) else intake.session.run
        )
        standing = Standing.of(run, (run.calls[-1] if isinstance(found, Proposal) else found).id)
        if standing.call.may_start and not standing.must_pause:
            return None
        call_id = await _take(intake, arrival)
        return Standing.of(intake.session.run, call_id)

    async def submit(
        self, arrival: Arrival, why_dropped: WhyDropped, *, may_pause: bool = True
    ) -> Standing:
        """Record a call unless it is known, and run it if it may run and its turn has come.

        The earlier effects of its reply that are dropped are withdrawn, so that it need not wait.
        """

        def make_way(draft: Draft) -> None:
            if ahead := _ahead_of(draft.run.call(call_id), draft.run):
                _withdraw(draft, lambda key, x: why_dropped(key, x) if x in ahead else None)
            standing = Standing.of(draft.run, call_id)
            if standing.behind and not may_pause and standing.call.status == "ready":
                draft.add(e.CallRefused(draft.now, call_id, "cancelled", notices.OUT_OF_TURN))

        intake = await to_completion(lambda: open_intake(self._gate, self._whose))
        session, call_id = intake.session, await _take(intake, arrival)
        await session.ledger.commit(make_way)
        if (standing := Standing.of(session.run, call_id)).call.may_start and not standing.behind:
            await session.run_calls([standing.call])
        return Standing.of(session.run, call_id)

    def recorded(self) -> dict[str, Call]:
        """The conversation's calls, by key. It blocks."""
        try:
            return dict(calls_by_key(self._gate.journal.run(self._whose["run_id"])))
        except NotFoundError:
            return {}

    def withdraw(self, why_dropped: WhyDropped) -> None:
        """Refuse the dropped calls that have not started, so nobody approves them. It blocks."""
        with contextlib.suppress(NotFoundError):
            if self._gate.journal.run(self._whose["run_id"]).open_calls:
                intake = open_intake(self._gate, self._whose)
                intake.session.ledger.commit_blocking(lambda draft: _withdraw(draft, why_dropped))


class Attached(Generic[T]):
    """State that lives as long as one of a framework's own objects, which need not be hashable."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._states: dict[int, T] = {}

    def of(self, owner: object) -> T:
        if id(owner) not in self._states:
            weakref.finalize(owner, self._states.pop, id(owner), None)
        return self._states.setdefault(id(owner), self._make())


async def _take(intake: Intake, arrival: Arrival) -> str:
    """Record a call unless it is known, and return its id."""
    while isinstance(
        found := await intake.find_one(arrival.call, arrival.key, arrival.reply), Proposal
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
        and run.place(other.id) < run.place(call.id)
    ]


def _withdraw(draft: Draft, why_dropped: WhyDropped) -> None:
    for key, call in list(calls_by_key(draft.run)):
        if call.status in ("waiting", "ready") and (cause := why_dropped(key, call)):
            notice = notices.rejected("") if cause == "rejected" else notices.CANCELLED
            draft.add(e.CallRefused(draft.now, call.id, cause, notice))
    upkeep.notice_lapses(draft)
