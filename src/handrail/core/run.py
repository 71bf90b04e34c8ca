"""A run and its calls, as the fold leaves them."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Generic, Literal, cast

from msgspec import Struct
from typing_extensions import TypeVar

from handrail.core import alarms, changes, grants
from handrail.core.errors import NotFoundError
from handrail.core.events import (
    AtWork,
    CallApproved,
    CallDeferred,
    CallEnded,
    CallSigned,
    CallStarted,
    Ending,
    Event,
    GrantGiven,
    Refusal,
    RunStarted,
)
from handrail.core.terms import Signer, Terms
from handrail.core.transitions import FINAL, CallStatus
from handrail.core.values import (
    NOTHING_USED,
    Attachment,
    Charge,
    ChosenLimits,
    Declaration,
    Figure,
    Origin,
    Principal,
    Spent,
    Usage,
    tenant_of,
)
from handrail.text import exact_json

NO_MODEL = "external"
"""The model of a run whose loop is someone else's."""

RECONCILE_WITHIN = timedelta(minutes=10)

RunStatus = Literal["running", "waiting", "done", "failed", "cancelled"]


# These two are copied at every event, which a Struct does many times faster than a dataclass.
class Call(Struct, frozen=True):
    """One request for a tool, and what became of it. It is a snapshot, and never changes."""

    id: str
    """Handrail's own id for the call, which is also the tool's idempotency key."""
    name: str
    """The name of the tool that the model asked for."""
    arguments_json: str
    """The validated arguments as JSON. For an invalid call, it is whatever the model wrote."""
    status: CallStatus = "requested"
    """How far the call has got. The final statuses are `succeeded`, `failed` and `refused`."""
    reason: str = ""
    """Why the call was allowed, waits, or has an unknown outcome."""
    result: str | None = None
    """What the model is shown, once the call has succeeded, failed or been refused."""
    refusal: Refusal | None = None
    """The kind of refusal, such as `invalid`, `denied` or `rejected`, if the call was refused."""
    quotes_data: bool = False
    """Its refusal may quote the application's data, and so is as untrusted as a result."""
    rule: str = ""
    """The name of the rule that decided. Handrail's own are `default`, `repeat` and `grant`."""
    preview: str = ""
    """What the tool says that the call will do, for the approver."""
    is_previewed: bool = False
    """`preview` was made for these arguments, and so is part of what a person approves."""
    origins: tuple[Origin, ...] = ()
    """Where each of the call's targets came from. Show this to the approver."""
    new_targets: tuple[Origin, ...] = ()
    """The targets and links that make it an alarm."""
    grant: GrantGiven | None = None
    """The grant that was given with its approval, until that is revoked."""
    unsourced: tuple[Figure, ...] = ()
    """The figures in the call's arguments that have no source, for the approver.

    It is empty at a `Gate` that is not given the user's `prompt`. A default that the tool's
    definition gives is sourced. So is the user's figure in the unit that the parameter names, as in
    `month=2` for February. A formula in an argument is read with a decimal point.
    """
    terms: Terms = Terms()
    edit_notice: str = ""
    charges: tuple[Charge, ...] = ()
    charged_at: datetime | None = None
    whole: str | None = None
    """The full result, when `result` is cut."""
    attachments: tuple[Attachment, ...] = ()
    """The files in the call's result."""
    delegate_id: str | None = None
    """The run that serves this call, when its tool is an agent."""
    expires: datetime | None = None
    """When the request for approval, and the approval, lapse."""
    held_at: datetime | None = None
    escalated_after: float = 0
    """How many seconds it had waited when it was last escalated."""
    signatures: tuple[CallSigned, ...] = ()
    """The approvals that people have given to these arguments so far."""
    approval: CallApproved | None = None
    """The last of those, once the call has all that it needs."""
    attempt: CallStarted | None = None
    """The latest start."""
    deferral: CallDeferred | None = None
    """How that attempt handed its work to another system, if it did."""
    early_ending: Ending | None = None
    """A completion that came before the tool had returned."""
    ending: CallEnded | None = None
    awaits_reconcile: bool = False
    """Its outcome is unknown, and the tool's `reconcile` has yet to be asked."""
    at_work: AtWork = "tool"
    """What might still have had an effect when the outcome was lost."""
    succeeded_late: bool = False
    """An attempt took effect after the call had been settled or started again."""
    may_have_acted: bool = False
    """It failed with another system's error, which does not prove that nothing happened."""
    requested_json: str = ""
    """A valid call's arguments as the model wrote them, before defaults."""
    retry_ordered: bool = False
    declaration: Declaration = Declaration()
    fingerprint: str = ""
    wire_id: str = ""
    step: int = 0
    """Which of the model's replies asked for it, counting from 1."""
    requested_at: datetime | None = None
    """When the model asked for the call."""
    seconds: float = 0
    """How long its latest attempt took."""
    likeness: frozenset[str] = frozenset()
    """For an effect: two calls whose arguments are equal share one of these texts."""

    @property
    def arguments(self) -> dict[str, Any]:
        """A fresh copy of the arguments. It is empty if the model's JSON was unreadable."""
        return exact_json.plain_object(self.arguments_json) or {}

    @property
    def alarm(self) -> str:
        """A sentence that names the call's new targets and their origin, or else an empty string.

        In a line such as `Ann <ann@example.com>, bob@example.com`, each address is a target. To
        count as typed by the user or named in the instructions, an address may differ in case or
        stand in a list with no spaces. An IBAN may differ in its spaces, and a link in its
        `https://` or `www.`.

        A requester's own confirmation makes a target known for that requester only. An approved
        target that is a bare number is known for that tool only.
        """
        return alarms.sentence(self.new_targets)

    @property
    def is_granted(self) -> bool:
        """Whether a grant stood in for a person's yes."""
        return self.rule == grants.RULE and self.status != "waiting" and not self.approval

    @property
    def preface(self) -> str:
        """What the model is told before the result: an approver's edit and note."""
        notes = "".join([each.notice for each in self.signatures])
        return self.edit_notice + notes + (self.ending.notice if self.ending else "")

    @property
    def reference(self) -> str | None:
        """What the tool gave to `Deferred`."""
        return self.deferral.reference if self.deferral else None

    @property
    def run_id(self) -> str:
        """The id of the run that the call belongs to."""
        return run_id_of(self.id)

    @property
    def is_final(self) -> bool:
        """Whether the call has succeeded, failed or been refused."""
        return self.status in FINAL

    @property
    def changed_nothing(self) -> bool:
        """True if the call has ended, and is known to have had no effect."""
        is_in_doubt = self.may_have_acted or self.succeeded_late
        return self.status in ("refused", "failed") and not is_in_doubt

    @property
    def needs_person(self) -> bool:
        """Whether the call waits for a person to approve, reject or settle it."""
        if self.status == "unknown":
            return not (self.retry_ordered or self.awaits_reconcile)
        return self.status == "waiting"

    @property
    def reconcile_by(self) -> datetime:
        """If no process has reconciled a started call by then, people are shown it after all."""
        assert self.attempt
        timeout = self.attempt.at + timedelta(seconds=self.attempt.lease.seconds)
        return (self.deferral.expires if self.deferral else timeout) + RECONCILE_WITHIN

    @property
    def may_start(self) -> bool:
        return self.status == "ready" or (self.status == "unknown" and self.retry_ordered)

    def spellings(self) -> frozenset[str]:
        """The validated and the requested arguments, each as canonical JSON."""
        found = map(exact_json.plain_object, {self.arguments_json, self.requested_json or "{}"})
        return frozenset([exact_json.canonical(each) for each in found if each is not None])

    def __repr__(self) -> str:
        return _shown(self, "id", "name", "arguments_json", "status", "reason", "result", "refusal")

    def has_expired(self, now: datetime) -> bool:
        return self.expires is not None and now >= self.expires


OutputT = TypeVar("OutputT", default=Any, covariant=True)
"""The type of a run's answer, as it was given in `output=`."""


class Run(Struct, Generic[OutputT], frozen=True):
    """One prompt and all that followed from it.

    A run is a snapshot, and never changes. `agent.resume` and `journal.run` return newer ones.
    """

    id: str
    """The id by which any process can find the run in the journal."""
    start: RunStarted
    """The run's first event, which holds its prompt and options."""
    model: str
    """The model that the run last used."""
    status: RunStatus = "running"
    """How far the run has got. A `waiting` or `failed` run can be resumed."""
    text: str = ""
    """The answer. It is empty until the run is done."""
    output: OutputT = cast(Any, None)
    """The answer as the type given in `output=`, or as plain data where that type is not known.

    It is None until the run is done, although its annotation does not say so.
    """
    error: str | None = None
    """Why the run failed, and what to do about it."""
    calls: tuple[Call, ...] = ()
    """Every call that the model asked for in this run, in order, refused ones included."""
    sources: tuple[Figure, ...] = ()
    """The figures in the answer that were traced, each with where it came from.

    A figure may be rounded, as in 10,717.78 for 10717.784, and "half" supports 0.5. The result of a
    lookup whose `year`, `days` or dates the model chose is sourced, except for the chosen values.
    Any other unsourced number in a call's arguments counts as the input of a calculation, and so do
    the digits of an identifier such as J802. Unit constants such as 12, 60 and 100 are accepted as
    factors or divisors, but `* 12 / 100` is a rate and needs a source.

    A record is known by its name or id, its date or time, and the arguments of the call. The answer
    can name a place in the figure's clause or sentence, in the headings and list items above it, or
    in its table's row and column. A figure is not confirmed if it comes from prose or the user's
    words, or if the answer does not say which of a record's similar fields it means. A minus may be
    left out where a word such as "fell" or "owes" says it. In a series of more than 12 readings, a
    whole number under 100 may stand for a reading with decimals, and is neither marked nor
    confirmed.

    A calculation may use a whole column of a result, its negative values, or the rows that the
    sentence names, as in "overdue invoices". A calculated date must be another date moved by an
    offset that the answer or the user gives, such as "30 days". A later answer may repeat a right
    sum. German dates such as "am 9. Januar" are read too. For a French user, `1,859 €` in a result
    means 1.859, and a bare `1,859` supports neither reading.
    """
    unsourced: tuple[Figure, ...] = ()
    """The figures and claims of action in the answer that nothing supports, each with a reason.

    `start` and `end` point into the text as the model wrote it, with its Markdown. If a wrong trend
    has no figure to mark, its verb is marked. If a sentence gives several readings for the wrong
    time, only the last is marked, though strict grounding withholds them all. If the answer writes
    out a wrong sum's formula, or lists the items above their total, the `reason` gives the right
    value.

    A claim's `reason` says that there was no call, or that the call waits, was rejected or refused,
    failed, has an unknown outcome or had another target. A success in this turn, an earlier turn,
    the given history or a delegate supports a claim.
    """
    withheld: tuple[str, ...] = ()
    """The figures that strict grounding took out of the answer."""
    own_usage: Usage = NOTHING_USED
    delegates: tuple["Run", ...] = ()
    """The runs of the agents that this one called as tools."""
    spent_by_delegates: Spent = Spent()
    events: tuple[Event, ...] = ()
    """Everything that has happened in the run, in order. All else is computed from these."""
    news: tuple["News", ...] = ()
    """The runs that `start.news` names. Only a run that is read as an earlier turn has them."""
    words: tuple[str, ...] = ()
    """What the user typed."""
    untrusted: tuple[str, ...] = ()
    """What was pasted or attached beside it, and the history that the run was given."""
    limits: ChosenLimits = ()
    """The limits that were chosen for this run. The others are its agent's."""
    steps: int = 0
    """How many replies the model has given so far."""
    wasted_steps: int = 0
    """Replies in a row that held neither an answer nor an acceptable call."""
    seconds: float = 0
    """The time spent on the model and on tools."""
    exempt_seconds: float = 0
    """The part of `seconds` that tools with a long timeout took, which no limit counts."""
    busy_until: datetime | None = None
    open_places: tuple[int, ...] = ()
    """Where the open calls are in `calls`, so that a long run need not be searched."""
    has_rejection: bool = False
    joined_step: int = 0
    """The earlier step that the latest submission joined, if it joined one."""
    state_changes: Mapping[str, tuple[datetime, str | None]] = {}
    """Each key of the conversation's state that this run last changed: when, and to what JSON."""

    @property
    def pending(self) -> tuple[Call, ...]:
        """The calls that need a person: to approve or reject, or to settle if `unknown`."""
        return tuple(call for run in self.tree() for call in run.open_calls if call.needs_person)

    @property
    def deferred(self) -> tuple[Call, ...]:
        """The calls whose work goes on in another system, until `complete` gives their results."""
        return tuple(x for run in self.tree() for x in run.open_calls if x.status == "deferred")

    @property
    def failures(self) -> tuple[Call, ...]:
        """The calls that failed or were refused. Show them beside the answer, which may not."""
        calls = (call for run in self.tree() for call in run.calls)
        return tuple(call for call in calls if call.status in ("failed", "refused"))

    @property
    def changes(self) -> str:
        """A line to show beside the answer: what this run has done, what waits and what is unknown.

        Code writes it from the record, so it holds whatever the answer says, in any language.
        """
        return changes.summary(call for run in self.tree() for call in run.calls)

    @property
    def usage(self) -> Usage:
        """The tokens used and their cost, with those of the agents that this one called."""
        if self.start.model == NO_MODEL:  # a gate does not see what the model uses
            return Usage()
        return sum((run.own_usage for run in self.tree()), NOTHING_USED)

    @property
    def spent(self) -> Spent:
        """What it has used of the limits, with the agents that it called."""
        seconds = self.seconds - self.exempt_seconds
        tokens, cost = self.own_usage.total_tokens, self.own_usage.cost
        own = Spent(self.steps, len(self.calls), tokens, seconds, cost or Decimal(), cost is None)
        return own.plus(self.spent_by_delegates) if self.delegates else own

    def delegate(self, run_id: str | None) -> "Run | None":
        return next((each for each in reversed(self.delegates) if each.id == run_id), None)

    def tree(self) -> Iterator["Run"]:
        """Yield this run, its delegates, and their delegates in turn."""
        yield self
        for delegate in self.delegates:
            yield from delegate.tree()

    @property
    def open_calls(self) -> tuple[Call, ...]:
        return tuple(map(self.calls.__getitem__, self.open_places))

    @property
    def principal(self) -> Principal | None:
        """The person on whose behalf the run acts."""
        return self.start.principal

    @property
    def is_over(self) -> bool:
        """Whether the run is done or cancelled. A failed run is not over, as it can be resumed."""
        return self.status in ("done", "cancelled")

    def call(self, call_id: str) -> Call:
        """Return one of this run's calls, or raise NotFoundError.

        Args:
            call_id: The call's id.
        """
        return self.calls[self.place(call_id)]

    def place(self, call_id: str) -> int:
        """Where a call is in `calls`. Its id ends in its number."""
        try:
            if self.calls[at := int(call_id.rpartition("-")[2]) - 1].id == call_id:
                return at
        except (ValueError, IndexError):
            pass
        raise NotFoundError(f"Run {self.id} has no call {call_id}.")

    def has_call(self, call_id: str) -> bool:
        return int(call_id.rpartition("-")[2]) <= len(self.calls)

    def next_call_id(self) -> str:
        return f"{self.id}-{len(self.calls) + 1}"

    def objection(self, call: Call, person: Principal) -> str | None:
        """Why `person` may not approve `call` or, once it has started, settle it."""
        terms = call.terms
        if call.attempt and terms.confirm:  # a customer's word must not start an effect again
            is_barred = terms.not_requester or "approve" not in person.roles
            terms = Terms(terms.roles, not_requester=is_barred)
        return terms.objection(person, self.principal)

    def signers(self, call: Call) -> list[Principal]:
        return [Principal(x.by, x.roles, tenant_of(self.principal)) for x in call.signatures]

    def missing(self, call: Call, *others: Principal, terms: Terms | None = None) -> list[Signer]:
        """Return the approvals that a call still needs.

        Args:
            call: One of this run's calls.
            *others: People to count as if they had approved too.
            terms: Requirements to use in place of those that are recorded with the call.
        """
        terms = (terms or call.terms).escalated(call.escalated_after)
        return terms.missing([*self.signers(call), *others], self.principal)

    def awaits(self, call: Call, person: Principal) -> bool:
        """Whether `call` needs a decision that `person` may give, and has not yet given."""
        if call.status == "waiting":
            return self.missing(call, person) != self.missing(call)
        return call.needs_person and not self.objection(call, person)

    def binding(self, call: Call) -> str:
        """A digest of all that an approval of `call` covers."""
        covered = [call.id, call.name, call.arguments_json, call.fingerprint, str(call.expires)]
        who: list[Any] = [self.principal.id, *self.principal.roles] if self.principal else []
        if self.principal and (self.principal.tenant or self.principal.attributes):
            who.append([self.principal.tenant, self.principal.attributes])
        return hashlib.sha256(json.dumps([covered, who]).encode()).hexdigest()

    def __repr__(self) -> str:
        return _shown(self, "id", "status", "text", "output", "error", "calls", "unsourced")


News = tuple[Run, Run]
"""An open turn as the model last heard of it, and as it stood when a later turn began."""


def _shown(value: object, *names: str) -> str:
    fields = ", ".join(f"{name}={getattr(value, name)!r}" for name in names)
    return f"{type(value).__name__}({fields})"


def id_of(given: Run | Call | str) -> str:
    return given.id if isinstance(given, Run | Call) else str(given)


def run_id_of(call_id: str) -> str:
    return call_id.rpartition("-")[0]


def text_id(run_id: str, place: int) -> str:
    """What a model calls one of a run's `whole_texts`, when it asks for more of it."""
    return f"{run_id}-text{place + 1}"


def is_text_id(given: str) -> bool:
    return given.rpartition("-")[2].startswith("text")
