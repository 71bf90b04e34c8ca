"""Everything that can happen in a run. A run is its events, and all else is computed from them.

You meet events in `run.events`, `Agent.stream` and `Journal.subscribe`. Each class also has the
fields of its base classes.
"""

# The journal stores these by class name and field name, and leaves out what has its default value.
# Renaming one, changing a default, or adding a field with none needs a journal migration.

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
"""The kinds of refusal."""
Decision = Literal["approve", "reject", "settle", "cancel", "revoke", "complete"]
AtWork = Literal["tool", "service", "nothing"]
"""What may still bring an effect about: the tool's own code, or a service that it has called."""
Answers = tuple[tuple[str, bool | None], ...]
"""What users' functions said of a call, by their fingerprints. None stands for an error."""
StateChanges = tuple[tuple[str, str | None], ...]
"""Keys of a conversation's state, each with its new value as JSON, or None if it was deleted."""


@dataclass(frozen=True)
class Event:
    """The base of every event that is stored."""

    at: datetime
    """When the event happened."""


@dataclass(frozen=True)
class Earlier:
    """Another run, as it stood after its first `events` events."""

    run_id: str
    events: int
    delegates: tuple["Earlier", ...] = ()
    """How far its delegates had got, if it was still open."""


@dataclass(frozen=True)
class RunStarted(Event):
    """A run has begun. This is always its first event."""

    run_id: str
    """The id of the run."""
    prompt: str
    """What the user typed."""
    agent: str
    """The name of the agent or gate."""
    model: str
    """The name of the model."""
    instructions: str = ""
    """The instructions that the model is given."""
    tools: tuple[ToolSpec, ...] = ()
    """The tools that the model is offered at first."""
    principal: Principal | None = None
    """The person on whose behalf the run acts."""
    continues: Earlier | None = None
    """The earlier run that this one follows. Its `run_id` names that run."""
    news: tuple[Earlier, ...] = field(default=(), kw_only=True)
    """The earlier turns that had moved on since the model last heard of them. It is told how."""
    open_turns: tuple[str, ...] = field(default=(), kw_only=True)
    """The earlier turns that were still open when this one began."""
    parent: Earlier | None = None
    """The run that handed this one its task. The prompt is then a model's, not the user's."""
    tool_choice: str = "auto"
    """Whether the model must call a tool, as in `RunOptions.tool_choice`."""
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
    """The limits that were chosen for this run. The others are its agent's."""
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
    """The run has been taken up again."""

    model: str
    """The name of the model that the run uses from here on."""
    limits: ChosenLimits = ()
    """The limits that change from here on."""
    lease: Lease | None = None
    """A caller that came with the run's key, and has taken the run over."""


@dataclass(frozen=True)
class RunFinished(Event):
    """The model has answered, and the run is done."""

    text: str
    """The answer. For typed output, it is the output's JSON."""
    figures: tuple[Figure, ...] = ()
    """The figures and claims in the answer, with or without a source."""
    withheld: tuple[str, ...] = ()
    """Figures that were taken out of the model's text, for lack of a source."""


@dataclass(frozen=True)
class RunFailed(Event):
    """The run has stopped on an error. It can be resumed."""

    error: str
    """What went wrong, and what to do about it."""
    cause: Cause | None = None
    """The kind of failure. It is None in journals before format 3."""


@dataclass(frozen=True)
class RunCancelled(Event):
    """The run has been ended for good."""

    by: str | None = None
    """Who cancelled the run, if a person was named."""


@dataclass(frozen=True)
class KeptCharge:
    """The digest of a charge that outlives its erased run, and the end of its budget's window."""

    digest: str
    expires: datetime


@dataclass(frozen=True)
class RunErased(Event):
    """The run has been erased. This event is all that can still be read of it."""

    by: str
    """Who erased the run."""
    continues: Earlier | None = None
    """The earlier run that the erased run followed."""
    charges: tuple[KeptCharge, ...] = ()


@dataclass(frozen=True)
class CallsSubmitted(Event):
    """Another program's loop has brought a model's calls to a `Gate`."""

    key: str
    """The key that was given to `Gate.submit`."""
    digest: str
    prompt: str = ""
    """What the user typed, if the gate was told."""
    untrusted: str = ""
    """Other text that the model has read, if the gate was told."""
    joins: int = 0
    """The earlier step that these calls belong to, when a reply's calls come one at a time."""


@dataclass(frozen=True)
class ModelReplied(Event):
    """The model has replied, with text or with calls."""

    reply: Reply
    """The reply, with its `text`, `calls` and `usage`."""
    seconds: float = 0
    """How long the reply took."""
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
    """The requests that were sent."""
    after: int
    """How many events the run had when the requests were made."""
    usage: Usage | None = None
    """What a reply used, if one came and was dropped. It was paid for all the same."""
    charges: tuple[Charge, ...] = ()


@dataclass(frozen=True)
class ModelReminded(Event):
    """The reply was of no use, and the model is told why."""

    text: str
    """What the model is told."""
    unsourced: tuple[str, ...] = field(default=(), kw_only=True)
    """The figures for which an answer is sent back."""


@dataclass(frozen=True)
class ChoiceSpelledOut(ModelReminded):
    """The model does not take this `tool_choice`, so it is asked in words."""

    choice: str
    """The `tool_choice` that the model did not take."""


@dataclass(frozen=True)
class ToolsOffered(Event):
    """The list of tools that the model is offered has changed."""

    tools: tuple[ToolSpec, ...]
    """The tools that are offered from here on."""


@dataclass(frozen=True)
class HistoryCompacted(Event):
    """The model is shown less from here on. The gate still sees everything."""

    cut: Cut


@dataclass(frozen=True)
class PromptTooLong(Event):
    """The prompt does not fit, however much history is cut. Later turns leave this run out."""


@dataclass(frozen=True)
class CallEvent(Event):
    """The base of every event that is about one call."""

    call_id: str
    """The id of the call."""


@dataclass(frozen=True)
class CallRequested(CallEvent):
    """The model has asked for a tool."""

    name: str
    """The name that the model asked for."""
    arguments: str
    """The arguments as the model wrote them."""
    wire_id: str
    """The id that the call has in the model's conversation."""


@dataclass(frozen=True)
class CallValidated(CallEvent):
    """The call's arguments have passed validation."""

    arguments: str
    """The arguments as the tool will get them, in JSON."""
    fingerprint: str
    """The hash of the tool's definition at the time."""
    declaration: Declaration
    digests: tuple[str, ...] = ()
    """For an effect: calls with equal values share one of these, however they were written."""


@dataclass(frozen=True)
class CallAllowed(CallEvent):
    """The call may run with no approval."""

    reason: str
    """Why the call is allowed."""
    rule: str = ""
    """The rule that decided."""
    terms: Terms = field(default_factory=Terms)
    answers: Answers = ()


@dataclass(frozen=True)
class CallHeld(CallEvent):
    """The call waits for a person's approval."""

    reason: str
    """Why the call waits."""
    expires: datetime
    """When the request for approval lapses."""
    rule: str = ""
    """The rule that decided."""
    terms: Terms = field(default_factory=Terms)
    origins: tuple[Origin, ...] = ()
    """Where each of the call's targets came from."""
    preview: str = ""
    """What the tool says that the call will do."""
    unsourced: tuple[Figure, ...] = ()
    """The figures in the arguments that have no source."""
    answers: Answers = ()
    new_targets: tuple[Origin, ...] = ()
    """The new targets and links that make the call an alarm."""


@dataclass(frozen=True)
class CallEscalated(CallEvent):
    """The call has waited so long that more roles may decide on it."""

    roles: tuple[str, ...]
    """The roles that may now decide too."""
    waited: float
    """How many seconds the call had waited."""


@dataclass(frozen=True)
class CallEdited(CallEvent):
    """An approver has changed the arguments, and they have passed the checks again."""

    by: str
    """Who changed the arguments."""
    arguments: str
    """The new arguments, in JSON."""
    notice: str
    """Goes before the result, to tell the model what ran."""
    terms: Terms = field(default_factory=Terms)
    digests: tuple[str, ...] = ()
    preview: str | None = None
    """The preview of the new arguments. It is None in journals before format 3."""
    new_targets: tuple[Origin, ...] = ()
    """The targets that raised the alarm, and that the edit has left in place."""


@dataclass(frozen=True)
class CallSigned(CallEvent):
    """One person has approved the call, and it waits for another approval."""

    by: str
    """Who approved."""
    binding: str
    """A digest of exactly what was approved."""
    note: str = ""
    """The approver's note."""
    roles: tuple[str, ...] = ()
    """The roles that the approver had."""
    notice: str = ""
    """Goes before the result, to pass the note on to the model."""


@dataclass(frozen=True)
class CallApproved(CallSigned):
    """The call has received the last approval that it needed."""

    targets: tuple[str, ...] = ()
    """The digests of its targets and links, which from now on raise no alarm."""


@dataclass(frozen=True)
class GrantGiven(CallEvent):
    """An approver has extended their approval to later calls."""

    by: str
    """Who gave the grant."""
    roles: tuple[str, ...]
    """The roles that the giver had."""
    grant: Grant
    """What the grant covers."""
    expires: datetime
    """When the grant ends."""
    key: str
    """A digest of the requester, agent, tool and conversation that it is for."""
    rule: str
    """The rule that held the call."""


@dataclass(frozen=True)
class GrantRevoked(CallEvent):
    """The grant that was given with this call has been revoked."""

    by: str
    """Who revoked the grant."""


@dataclass(frozen=True)
class CallRefused(CallEvent):
    """The call will not run."""

    cause: Refusal
    """The kind of refusal."""
    result: str
    """What the model is told."""
    by: str | None = None
    """Who rejected or cancelled the call."""
    traceback: str | None = None
    """The traceback, if a rule, check or preview raised an error."""
    rule: str = ""
    """The rule that refused the call."""
    answers: Answers = ()
    quotes_data: bool = False
    """A function that reads the application's data wrote the text, so it counts as a result."""


@dataclass(frozen=True)
class CheckFailed(CallEvent):
    """A user's function gave no answer when an approved call was due. The approval stands."""

    rule: str
    """The rule whose function failed."""
    traceback: str | None = None
    """The traceback, if the function raised an error."""


@dataclass(frozen=True)
class DecisionRefused(CallEvent):
    """Someone tried to decide on the call, and could not. It changes nothing."""

    person: Principal
    """Who tried to decide."""
    decision: Decision
    """What they tried to do."""
    reason: str
    """Why they could not."""


@dataclass(frozen=True)
class CallStarted(CallEvent):
    """The tool is about to run. For an effect, this event is on the disk first."""

    lease: Lease
    rule: str = ""
    """The rule under which the call starts."""
    charges: tuple[Charge, ...] = ()
    reconciles: bool = False
    """If the outcome is lost, the tool's `reconcile` is asked before a person is."""
    has_own_time: bool = False
    """The tool declares a long timeout, so its time does not count against the run's limit."""


@dataclass(frozen=True)
class CallDeferred(CallEvent):
    """The tool has handed its work to another system, and the result comes later."""

    reference: str
    """What the tool gave to `Deferred`."""
    expires: datetime
    """When the outcome becomes unknown, if no result has come."""
    seconds: float = 0
    """How long the tool ran."""
    state: StateChanges = ()
    """The tool's changes to `context.state`, which are kept if the call succeeds."""


@dataclass(frozen=True)
class CallDelegated(CallEvent):
    """Another agent has taken the call up, in a run of its own."""

    run_id: str
    """The id of the other agent's run."""
    rule: str = ""
    """The rule under which the call starts."""
    charges: tuple[Charge, ...] = ()


@dataclass(frozen=True)
class DelegatePaused(CallEvent):
    """The run of the agent that serves this call has stopped short of its end."""


@dataclass(frozen=True)
class CallEnded(CallEvent):
    """The base of `CallSucceeded` and `CallFailed`."""

    result: str
    """The text that the model is shown."""
    seconds: float = 0
    """How long the attempt took."""
    whole: str | None = None
    """The full result, when `result` is cut."""
    traceback: str | None = None
    """The traceback, if the tool raised an error."""
    by: str | None = None
    """Who settled or completed the call."""
    attachments: tuple[Attachment, ...] = ()
    """The files in the result."""
    source: Literal["tool", "completion", "reconcile", "person"] = field(
        default="tool", kw_only=True
    )
    """Where the result came from."""
    notice: str = field(default="", kw_only=True)
    """Goes before a result that a person gave, to pass their note on to the model."""


@dataclass(frozen=True)
class CallSucceeded(CallEnded):
    """The call has succeeded."""

    state: StateChanges = ()
    """The tool's changes to `context.state`: each key with its JSON, or None if it was deleted."""


@dataclass(frozen=True)
class CallFailed(CallEnded):
    """The call has failed."""

    may_have_acted: bool = False
    """The error came from another system, so it does not prove that nothing happened."""


Ending = CallSucceeded | CallFailed


@dataclass(frozen=True)
class CompletedEarly(CallEvent):
    """A completion came while the tool was still running. It is kept until the tool returns."""

    success: CallSucceeded | None = None
    """The completion, if it gave a result."""
    failure: CallFailed | None = None
    """The completion, if it gave an error."""

    @classmethod
    def of(cls, ending: Ending) -> "CompletedEarly":
        if isinstance(ending, CallSucceeded):
            return cls(ending.at, ending.call_id, success=ending)
        return cls(ending.at, ending.call_id, failure=ending)


@dataclass(frozen=True)
class CallLost(CallEvent):
    """Nobody knows whether the call took effect. It comes again if `reconcile` cannot tell."""

    reason: str
    """Why the outcome is unknown."""
    seconds: float = 0
    """How long the attempt ran."""
    traceback: str | None = None
    """The traceback, if the tool raised an error."""
    at_work: AtWork = "tool"


@dataclass(frozen=True)
class RetryOrdered(CallEvent):
    """A call with an unknown outcome is to be started again."""

    by: str | None = None
    """Who ordered the retry. It is None for a read or an idempotent tool, which need no person."""
    note: str = ""
    """That person's note."""


@dataclass(frozen=True)
class LateOutcome(CallEvent):
    """An attempt ended after its call had been decided otherwise. It changes nothing."""

    outcome: Literal["succeeded", "failed", "unknown"]
    """How the attempt ended."""
    detail: str
    """The attempt's result, or what went wrong."""
    traceback: str | None = None
    """The traceback, if the tool raised an error."""


@dataclass(frozen=True)
class TextDelta:
    """A piece of the model's text. It is streamed, and never stored."""

    text: str
    """The text that has just arrived."""


@dataclass(frozen=True)
class Progress:
    """How far a download or a tool has got. It is streamed, and never stored."""

    label: str
    """What is being done."""
    done: float | None = None
    """How much of the work is done."""
    total: float | None = None
    """How much work there is, if that is known."""
    call_id: str | None = None
    """The id of the call whose tool reports. It is None for a download."""


Update = Event | TextDelta | Progress
"""Anything that `Agent.stream` yields before the run itself."""
