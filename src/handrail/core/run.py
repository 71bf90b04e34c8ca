"""A run and its calls, as the fold leaves them."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from handrail.core.errors import NotFoundError
from handrail.core.events import CallApproved, CallStarted, Event, Refusal, RunStarted
from handrail.core.transitions import FINAL, CallStatus
from handrail.core.values import (
    Attachment,
    Charge,
    Declaration,
    Figure,
    Origin,
    Principal,
    Terms,
    Usage,
)
from handrail.text import exact_json

NO_MODEL = "external"
"""The model of a run whose loop is someone else's."""

RunStatus = Literal["running", "waiting", "done", "failed", "cancelled"]


@dataclass(frozen=True)
class Call:
    """One request for a tool, and what became of it."""

    id: str
    """Handrail's own id, which is also the tool's idempotency key."""
    name: str
    arguments_json: str
    """The validated arguments; for an invalid call, whatever the model wrote."""
    status: CallStatus = "requested"
    reason: str = ""
    """Why the call was allowed, waits, or has an unknown outcome."""
    result: str | None = None
    """What the model is shown, once the call has succeeded, failed or been refused."""
    refusal: Refusal | None = None
    rule: str = field(default="", repr=False)
    """The rule that decided, or `default`, or `repeat`."""
    preview: str = field(default="", repr=False)
    """What the tool says that the call will do, for the approver."""
    is_previewed: bool = field(default=False, repr=False)
    """`preview` was made for these arguments, and so is part of what a person approves."""
    origins: tuple[Origin, ...] = field(default=(), repr=False)
    """Where each target came from, for the approver."""
    unsourced: tuple[Figure, ...] = field(default=(), repr=False)
    """The figures in its arguments that have no source, for the approver."""
    terms: Terms = field(default_factory=Terms, repr=False)
    edit_notice: str = field(default="", repr=False)
    charges: tuple[Charge, ...] = field(default=(), repr=False)
    charged_at: datetime | None = field(default=None, repr=False)
    whole: str | None = field(default=None, repr=False)
    """The full result, when `result` is cut."""
    attachments: tuple[Attachment, ...] = field(default=(), repr=False)
    delegate_id: str | None = field(default=None, repr=False)
    """The run that serves this call, when its tool is an agent."""
    expires: datetime | None = field(default=None, repr=False)
    """When the request for approval, and the approval, lapse."""
    held_at: datetime | None = field(default=None, repr=False)
    approval: CallApproved | None = field(default=None, repr=False)
    attempt: CallStarted | None = field(default=None, repr=False)
    """The latest start."""
    succeeded_late: bool = field(default=False, repr=False)
    """An attempt took effect after the call had been settled or started again."""
    may_have_acted: bool = field(default=False, repr=False)
    """It failed with another system's error, which does not prove that nothing happened."""
    requested_json: str = field(default="", repr=False)
    """A valid call's arguments as the model wrote them, before defaults."""
    retry_ordered: bool = field(default=False, repr=False)
    declaration: Declaration = field(default_factory=Declaration, repr=False)
    fingerprint: str = field(default="", repr=False)
    wire_id: str = field(default="", repr=False)
    step: int = field(default=0, repr=False)
    """Which of the model's replies asked for it, counting from 1."""
    requested_at: datetime | None = field(default=None, repr=False)
    seconds: float = field(default=0, repr=False)
    """How long its latest attempt took."""
    likeness: frozenset[str] = field(default=frozenset(), repr=False, compare=False)
    """For an effect: two calls whose arguments are equal share one of these texts."""

    @property
    def arguments(self) -> dict[str, Any]:
        """A fresh copy of the arguments; empty when the model's JSON was unreadable."""
        return exact_json.plain_object(self.arguments_json) or {}

    @property
    def preface(self) -> str:
        """What the model is told before the result: an approver's edit and note."""
        return self.edit_notice + (self.approval.notice if self.approval else "")

    @property
    def run_id(self) -> str:
        return run_id_of(self.id)

    @property
    def is_final(self) -> bool:
        return self.status in FINAL

    @property
    def changed_nothing(self) -> bool:
        """True if the call has ended, and is known to have had no effect."""
        is_in_doubt = self.may_have_acted or self.succeeded_late
        return self.status in ("refused", "failed") and not is_in_doubt

    @property
    def needs_person(self) -> bool:
        return self.status == "waiting" or (self.status == "unknown" and not self.retry_ordered)

    @property
    def may_start(self) -> bool:
        return self.status == "ready" or (self.status == "unknown" and self.retry_ordered)

    def spellings(self) -> frozenset[str]:
        """The validated and the requested arguments, each as canonical JSON."""
        found = map(exact_json.plain_object, {self.arguments_json, self.requested_json or "{}"})
        return frozenset([exact_json.canonical(each) for each in found if each is not None])

    def has_expired(self, now: datetime) -> bool:
        return self.expires is not None and now >= self.expires


@dataclass(frozen=True)
class Run:
    """One prompt and all that followed from it. Immutable: ask the agent for a newer one."""

    id: str
    start: RunStarted = field(repr=False)
    model: str = field(repr=False)
    """The model that the run last used."""
    status: RunStatus = "running"
    text: str = ""
    """The answer. Empty until the run is done."""
    output: Any = None
    """The answer as the type given in `output=`; as plain data where that type is not known."""
    error: str | None = None
    """Why the run failed, and what to do about it."""
    calls: tuple[Call, ...] = ()
    sources: tuple[Figure, ...] = field(default=(), repr=False)
    """The figures in the answer that were traced, each with where it came from."""
    unsourced: tuple[Figure, ...] = ()
    """The figures in the answer that come from neither the user, the instructions nor a result."""
    withheld: tuple[str, ...] = field(default=(), repr=False)
    """Those that strict grounding took out of the answer."""
    own_usage: Usage = field(default_factory=Usage, repr=False)
    delegates: tuple["Run", ...] = field(default=(), repr=False)
    """The runs of the agents that this one called as tools."""
    events: tuple[Event, ...] = field(default=(), repr=False)
    words: tuple[str, ...] = field(default=(), repr=False)
    """What the user typed."""
    untrusted: tuple[str, ...] = field(default=(), repr=False)
    """What was pasted or attached beside it."""
    steps: int = field(default=0, repr=False)
    """Replies from the model so far."""
    wasted_steps: int = field(default=0, repr=False)
    """Replies in a row that held neither an answer nor an acceptable call."""
    seconds: float = field(default=0, repr=False)
    """Time spent on the model and on tools."""
    busy_until: datetime | None = field(default=None, repr=False)
    open_places: tuple[int, ...] = field(default=(), repr=False)
    """Where the open calls are in `calls`, so that a long run need not be searched."""
    has_rejection: bool = field(default=False, repr=False)
    joined_step: int = field(default=0, repr=False)
    """The earlier step that the latest submission joined, if it joined one."""

    @property
    def pending(self) -> tuple[Call, ...]:
        """The calls that need a person: to approve or reject, or to settle if `unknown`."""
        return tuple(call for run in self.tree() for call in run.open_calls if call.needs_person)

    @property
    def failures(self) -> tuple[Call, ...]:
        """The calls that failed or were refused. Show them beside the answer, which may not."""
        calls = (call for run in self.tree() for call in run.calls)
        return tuple(call for call in calls if call.status in ("failed", "refused"))

    @property
    def usage(self) -> Usage:
        """Tokens used, by the agents that this one called too."""
        return sum((run.own_usage for run in self.tree()), Usage())

    def tree(self) -> Iterator["Run"]:
        """This run, its delegates, and theirs."""
        yield self
        for delegate in self.delegates:
            yield from delegate.tree()

    @property
    def open_calls(self) -> tuple[Call, ...]:
        return tuple([call for at in self.open_places if not (call := self.calls[at]).is_final])

    @property
    def principal(self) -> Principal | None:
        return self.start.principal

    @property
    def is_over(self) -> bool:
        """A failed run is not over: it can be resumed."""
        return self.status in ("done", "cancelled")

    def call(self, call_id: str) -> Call:
        return self.calls[self.place(call_id)]

    def place(self, call_id: str) -> int:
        """Where a call is in `calls`. Its id ends in its number."""
        try:
            if self.calls[at := int(call_id.rpartition("-")[2]) - 1].id == call_id:
                return at
        except (ValueError, IndexError):
            pass
        raise NotFoundError(f"Run {self.id} has no call {call_id}.")

    def next_call_id(self) -> str:
        return f"{self.id}-{len(self.calls) + 1}"

    def binding(self, call: Call) -> str:
        """A digest of all that an approval of `call` covers."""
        covered = [call.id, call.name, call.arguments_json, call.fingerprint, str(call.expires)]
        who = [self.principal.id, *self.principal.roles] if self.principal else []
        return hashlib.sha256(json.dumps([covered, who]).encode()).hexdigest()


def id_of(given: Run | Call | str) -> str:
    return given.id if isinstance(given, Run | Call) else str(given)


def run_id_of(call_id: str) -> str:
    return call_id.rpartition("-")[0]
