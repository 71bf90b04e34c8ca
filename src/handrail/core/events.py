"""Everything that can happen in a run. A run is its events; all else is read from them.

The journal stores these by class name and field name, and leaves out what has its default value.
Renaming one, changing a default, or adding a field with none needs a journal migration.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from handrail.core.errors import Cause
from handrail.core.grants import Grant
from handrail.core.messages import PastStep, Reply, SentRequest
from handrail.core.terms import Terms
from handrail.core.values import (
    Attachment,
    Charge,
    ChosenLimits,
    Cut,
    Declaration,
    Figure,
    Lease,
    Origin,
    Principal,
    ToolSpec,
    Usage,
)

Refusal = Literal[
    "invalid", "denied", "rejected", "expired", "changed", "limit", "budget", "cancelled", "skipped"
]
Decision = Literal["approve", "reject", "settle", "cancel", "revoke", "complete"]
AtWork = Literal["tool", "service", "nothing"]
"""What may still bring an effect about: the tool's own code, or a service that it has called."""
Answers = tuple[tuple[str, bool | None], ...]
"""What users' functions said of a call, by their fingerprints. None stands for an error."""
StateChanges = tuple[tuple[str, str | None], ...]
"""Keys of a conversation's state, each with its new value as JSON, or None if it was deleted."""


@dataclass(frozen=True)
class Event:
    at: datetime


@dataclass(frozen=True)
class Earlier:
    """Another run, as it stood after its first `events` events."""

    run_id: str
    events: int
    delegates: tuple["Earlier", ...] = ()
    """How far its delegates had got, if it was still open."""


@dataclass(frozen=True)
class RunStarted(Event):
    run_id: str
    prompt: str
    agent: str
    model: str
    instructions: str = ""
    tools: tuple[ToolSpec, ...] = ()
    principal: Principal | None = None
    continues: Earlier | None = None
    news: tuple[Earlier, ...] = field(default=(), kw_only=True)
    """The earlier turns that had moved on since the model last heard of them. It is told how."""
    open_turns: tuple[str, ...] = field(default=(), kw_only=True)
    """The earlier turns that were still open when this one began."""
    parent: Earlier | None = None
    """The run that handed this one its task. The prompt is then a model's, not the user's."""
    tool_choice: str = "auto"
    output: ToolSpec | None = None
    """The tool through which the answer must be given, if it is to be typed."""
    has_deps: bool = False
    untrusted: str = ""
    """Text that follows the prompt and is not the user's own, as the model is shown it."""
    origin: str = ""
    """The `--agent` that started the run. It is shown as a hint, and never imported."""
    is_served: bool = False
    """No caller waits for it: a server takes it further, also after a restart."""
    limits: ChosenLimits = ()
    """Those that differ for this run. The others are its agent's."""
    history: tuple[PastStep, ...] = ()
    """The messages that the application already had. Their calls are not this run's."""
    trusts_user_messages: bool = False
    """The user's messages in `history` are known to be the user's own words."""
    attachments: tuple[Attachment, ...] = ()
    """The files that came with the prompt. `untrusted` names each, and holds those of text."""
    whole_texts: tuple[str, ...] = ()
    """The full text of each file, or result in `history`, that the model is shown cut."""
    request_digest: str = ""
    """For a run with a key: it stands for the options that are not stored as they were given."""
    lease: Lease | None = None
    """For a run with a key: the caller that works on it."""
    message_id: str = ""
    """The id that the application gave to the prompt."""

    @property
    def all_attachments(self) -> list[Attachment]:
        past = (x for step in self.history for x in (*step.told, *step.results))
        return [*(file for message in past for file in message.attachments), *self.attachments]


@dataclass(frozen=True)
class RunResumed(Event):
    model: str
    limits: ChosenLimits = ()
    """Those that change from here on."""
    lease: Lease | None = None
    """A caller that came with the run's key, and has taken the run over."""


@dataclass(frozen=True)
class RunFinished(Event):
    text: str
    """For typed output, its JSON."""
    figures: tuple[Figure, ...] = ()
    withheld: tuple[str, ...] = ()
    """Figures that were taken out of the model's text, for lack of a source."""


@dataclass(frozen=True)
class RunFailed(Event):
    error: str
    cause: Cause | None = None
    """It is None in journals before format 3."""


@dataclass(frozen=True)
class RunCancelled(Event):
    by: str | None = None


@dataclass(frozen=True)
class KeptCharge:
    """The digest of a charge that outlives its erased run, and the end of its budget's window."""

    digest: str
    expires: datetime


@dataclass(frozen=True)
class RunErased(Event):
    """All that can still be read of an erased run."""

    by: str
    continues: Earlier | None = None
    charges: tuple[KeptCharge, ...] = ()


@dataclass(frozen=True)
class CallsSubmitted(Event):
    """Someone else's loop has brought a model's calls to the gate."""

    key: str
    digest: str
    prompt: str = ""
    untrusted: str = ""
    joins: int = 0
    """The earlier step that these calls belong to, when a reply's calls come one at a time."""


@dataclass(frozen=True)
class ModelReplied(Event):
    reply: Reply
    seconds: float = 0
    sent: tuple[SentRequest, ...] = ()
    """Each request that the reply took, and last the one that got it. Empty before format 3."""
    charges: tuple[Charge, ...] = ()
    """What the reply takes from each spending cap."""


@dataclass(frozen=True)
class ModelAsked(Event):
    """These requests led to no reply that the run could use. Only its usage may change.

    It can follow the end of a run that was cancelled while a request was under way.
    """

    sent: tuple[SentRequest, ...]
    after: int
    """How many events the run had when the requests were made."""
    usage: Usage | None = None
    """What a reply used, if one came and was dropped. It was paid for all the same."""
    charges: tuple[Charge, ...] = ()


@dataclass(frozen=True)
class ModelReminded(Event):
    """The reply was of no use, and the model is told why."""

    text: str
    unsourced: tuple[str, ...] = field(default=(), kw_only=True)
    """The figures for which an answer is sent back."""


@dataclass(frozen=True)
class ChoiceSpelledOut(ModelReminded):
    """The model does not take this `tool_choice`, so it is asked in words."""

    choice: str


@dataclass(frozen=True)
class ToolsOffered(Event):
    """The tool list from here on."""

    tools: tuple[ToolSpec, ...]


@dataclass(frozen=True)
class HistoryCompacted(Event):
    """The model is shown less from here on. The gate still sees everything."""

    cut: Cut


@dataclass(frozen=True)
class PromptTooLong(Event):
    """No cut made room for it, so the cuts are undone. Later runs leave this one out instead."""


@dataclass(frozen=True)
class CallEvent(Event):
    call_id: str


@dataclass(frozen=True)
class CallRequested(CallEvent):
    name: str
    arguments: str
    wire_id: str


@dataclass(frozen=True)
class CallValidated(CallEvent):
    """The arguments as the tool will get them, and the tool as it was defined then."""

    arguments: str
    fingerprint: str
    declaration: Declaration
    digests: tuple[str, ...] = ()
    """For an effect: calls with equal values share one of these, however they were written."""


@dataclass(frozen=True)
class CallAllowed(CallEvent):
    reason: str
    rule: str = ""
    terms: Terms = field(default_factory=Terms)
    answers: Answers = ()


@dataclass(frozen=True)
class CallHeld(CallEvent):
    reason: str
    expires: datetime
    rule: str = ""
    terms: Terms = field(default_factory=Terms)
    origins: tuple[Origin, ...] = ()
    preview: str = ""
    unsourced: tuple[Figure, ...] = ()
    answers: Answers = ()
    new_targets: tuple[Origin, ...] = ()
    """They make it an alarm."""


@dataclass(frozen=True)
class CallEscalated(CallEvent):
    """The call has waited so long that these roles may now decide on it too."""

    roles: tuple[str, ...]
    waited: float


@dataclass(frozen=True)
class CallEdited(CallEvent):
    """An approver has changed the arguments, and they have passed the checks again."""

    by: str
    arguments: str
    notice: str
    """Goes before the result, to tell the model what ran."""
    terms: Terms = field(default_factory=Terms)
    digests: tuple[str, ...] = ()
    preview: str | None = None
    """The preview of the new arguments. It is None in journals before format 3."""
    new_targets: tuple[Origin, ...] = ()
    """Those that raised the alarm, and are still there."""


@dataclass(frozen=True)
class CallSigned(CallEvent):
    """One person has said yes, and the call waits for another."""

    by: str
    binding: str
    """A digest of exactly what was approved."""
    note: str = ""
    roles: tuple[str, ...] = ()
    notice: str = ""
    """Goes before the result, to pass the note on to the model."""


@dataclass(frozen=True)
class CallApproved(CallSigned):
    """The last yes that the call needed."""

    targets: tuple[str, ...] = ()
    """The digests of its targets and links, which from now on raise no alarm."""


@dataclass(frozen=True)
class GrantGiven(CallEvent):
    by: str
    roles: tuple[str, ...]
    grant: Grant
    expires: datetime
    key: str
    """A digest of the requester, agent, tool and conversation that it is for."""
    rule: str
    """The rule that held the call."""


@dataclass(frozen=True)
class GrantRevoked(CallEvent):
    by: str


@dataclass(frozen=True)
class CallRefused(CallEvent):
    cause: Refusal
    result: str
    by: str | None = None
    traceback: str | None = None
    rule: str = ""
    answers: Answers = ()
    quotes_data: bool = False
    """A function that reads the application's data wrote the text, so it counts as a result."""


@dataclass(frozen=True)
class CheckFailed(CallEvent):
    """A user's function gave no answer when an approved call was due. The approval stands."""

    rule: str
    traceback: str | None = None


@dataclass(frozen=True)
class DecisionRefused(CallEvent):
    """Someone tried to decide on the call, and could not. It changes nothing."""

    person: Principal
    decision: Decision
    reason: str


@dataclass(frozen=True)
class CallStarted(CallEvent):
    lease: Lease
    rule: str = ""
    charges: tuple[Charge, ...] = ()
    reconciles: bool = False
    """If the outcome is lost, the tool's `reconcile` is asked before a person is."""
    has_own_time: bool = False
    """The tool declares a long timeout, so its time does not count against the run's limit."""


@dataclass(frozen=True)
class CallDeferred(CallEvent):
    """The tool has handed its work to another system, and the result comes later."""

    reference: str
    expires: datetime
    seconds: float = 0
    state: StateChanges = ()
    """The tool's changes, which are kept if the call succeeds."""


@dataclass(frozen=True)
class CallDelegated(CallEvent):
    """Another agent has taken the call up, in a run of its own."""

    run_id: str
    rule: str = ""
    charges: tuple[Charge, ...] = ()


@dataclass(frozen=True)
class DelegatePaused(CallEvent):
    """That run has stopped short of its end."""


@dataclass(frozen=True)
class CallEnded(CallEvent):
    result: str
    """What the model is shown."""
    seconds: float = 0
    whole: str | None = None
    """The full result, when `result` is cut."""
    traceback: str | None = None
    by: str | None = None
    """Who settled or completed the call."""
    attachments: tuple[Attachment, ...] = ()
    source: Literal["tool", "completion", "reconcile", "person"] = field(
        default="tool", kw_only=True
    )
    notice: str = field(default="", kw_only=True)
    """Goes before a result that a person gave, to pass their note on to the model."""


@dataclass(frozen=True)
class CallSucceeded(CallEnded):
    state: StateChanges = ()


@dataclass(frozen=True)
class CallFailed(CallEnded):
    may_have_acted: bool = False
    """The error came from another system, so it does not prove that nothing happened."""


Ending = CallSucceeded | CallFailed


@dataclass(frozen=True)
class CompletedEarly(CallEvent):
    """A completion came while the tool was still running. It is kept until the tool returns."""

    success: CallSucceeded | None = None
    failure: CallFailed | None = None

    @classmethod
    def of(cls, ending: Ending) -> "CompletedEarly":
        if isinstance(ending, CallSucceeded):
            return cls(ending.at, ending.call_id, success=ending)
        return cls(ending.at, ending.call_id, failure=ending)


@dataclass(frozen=True)
class CallLost(CallEvent):
    """Nobody knows whether the call took effect. It comes again if `reconcile` cannot tell."""

    reason: str
    seconds: float = 0
    traceback: str | None = None
    at_work: AtWork = "tool"


@dataclass(frozen=True)
class RetryOrdered(CallEvent):
    by: str | None = None
    """None when the tool is a read or idempotent, so that no person had to say so."""
    note: str = ""


@dataclass(frozen=True)
class LateOutcome(CallEvent):
    """An attempt ended after its call had been decided otherwise. It changes nothing."""

    outcome: Literal["succeeded", "failed", "unknown"]
    detail: str
    traceback: str | None = None


@dataclass(frozen=True)
class TextDelta:
    """A piece of the model's text. Streamed, never stored."""

    text: str


@dataclass(frozen=True)
class Progress:
    """How far a download or a tool has got. Streamed, never stored."""

    label: str
    done: float | None = None
    total: float | None = None
    call_id: str | None = None


Update = Event | TextDelta | Progress
