"""The gate without the loop, for someone else's."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NotRequired, TypedDict, Unpack

from handrail.core import events as e
from handrail.core import history, notices
from handrail.core.errors import NotFoundError, UsageError
from handrail.core.fold import fold
from handrail.core.messages import Reply, Request, ToolCall, ToolResult
from handrail.core.run import NO_MODEL, Call, Run
from handrail.core.text import clean
from handrail.core.values import Limits, Principal, ToolSpec, check_principal
from handrail.formats import adapt, foreign
from handrail.gate import decisions, execute
from handrail.gate.assess import Assessor
from handrail.gate.decider import Decider, JournalLike, opened
from handrail.gate.equipment import Equipment
from handrail.gate.ledger import Draft, Ledger, now
from handrail.journal import Conflict, Journal
from handrail.journal.store import Erased
from handrail.policy import Rule
from handrail.threads import portal, to_completion

MAX_CALLS = 1000
_RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:@-]{0,127}")  # it ends up in commands and file names
_LIMITS = Limits(calls=MAX_CALLS, seconds=24 * 3600)  # a run here is a whole conversation


class Conversation(TypedDict):
    """Whose calls these are."""

    run_id: str
    """Yours to choose, one per conversation. Trust state and repeats are kept under it."""
    principal: NotRequired[Principal | None]
    prompt: NotRequired[str]
    """What the user typed. It vouches for targets from here on."""
    untrusted: NotRequired[str]
    """Anything else that the model has read without the gate's seeing it."""
    deps: NotRequired[object]


@dataclass(frozen=True)
class Submission:
    calls: tuple[Call, ...]
    _shape: foreign.Shape

    @property
    def pending(self) -> tuple[Call, ...]:
        """The calls that need a person. Once they have decided, submit the same key again."""
        return tuple(call for call in self.calls if call.needs_person)

    @property
    def results(self) -> list[ToolResult]:
        """One for each call, in order. For a call with no outcome yet, it says so."""
        return [history.result(replace(call, result=_so_far(call))) for call in self.calls]

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The results in the shape that the calls came in, to add to your history."""
        return foreign.to_append(self.results, self._shape)


class Gate(Decider):
    """The checks, the approvals and the record of an Agent, for calls that you bring to it."""

    def __init__(
        self,
        tools: Iterable[Callable[..., Any]],
        *,
        rules: Iterable[Rule] = (),
        journal: JournalLike = None,
        limits: Limits = _LIMITS,
        secrets: Iterable[str] = (),
        name: str = "gate",
    ) -> None:
        self._equipment = Equipment.of(tools, rules, secrets, limits)
        if any(tool.declaration.delegates for tool in self._equipment.tools.values()):
            raise UsageError("An agent can be the tool of an Agent, but not of a Gate.")
        self._journal, self._name = opened(journal), name

    @property
    def journal(self) -> Journal:
        return self._journal

    @property
    def name(self) -> str:
        return self._name

    def specs(self, principal: Principal | None = None) -> list[ToolSpec]:
        """The tools that this principal may use."""
        check_principal(principal)
        return list(self._equipment.usable_by(principal).values())

    def definitions(
        self, shape: foreign.Shape, principal: Principal | None = None
    ) -> list[dict[str, Any]]:
        """The same, as the `tools` of an `anthropic`, `openai` (Responses) or `chat` request."""
        return foreign.definitions(self.specs(principal), shape)

    def submit(
        self, calls: Iterable[Any] | None, *, key: str, **whose: Unpack[Conversation]
    ) -> Submission:
        """Check and record the calls of one reply, and run those that may run.

        Submitting a `key` again returns what was recorded, and runs only what has become ready.
        """
        return portal.call(lambda: self.asubmit(calls, key=key, **whose))

    async def asubmit(
        self, calls: Iterable[Any] | None, *, key: str, **whose: Unpack[Conversation]
    ) -> Submission:
        if unknown := whose.keys() - Conversation.__annotations__.keys():
            raise TypeError(f"submit takes no option {', '.join(sorted(unknown))}.")
        if not all(isinstance(whose.get(text) or "", str) for text in ("prompt", "untrusted")):
            raise UsageError("Give prompt and untrusted as text.")
        asked, shape = foreign.read(calls)
        if not isinstance(key, str) or not key or len(asked) > MAX_CALLS:
            raise UsageError(f"Give a key, such as the reply's id, and up to {MAX_CALLS} calls.")
        specs = tuple(tool.spec for tool in self._equipment.tools.values())
        named = adapt.incoming(Reply(calls=tuple(asked)), Request("", (), specs)).calls
        ledger = await to_completion(lambda: Ledger(self._journal, self._open(whose)))
        assessor = self._assessor(ledger.run)
        step = await ledger.arecord(lambda draft: _take(draft, assessor, named, clean(key), whose))
        while execute.next_batch(ledger.run, step=step):
            await execute.run_calls(
                lambda draft: execute.next_batch(draft.run, step=step),
                ledger,
                assessor,
                whose.get("deps"),
            )
        return Submission(tuple(call for call in ledger.run.calls if call.step == step), shape)

    def _assessor(self, run: Run) -> Assessor:
        if (run.start.agent, run.start.model) != (self._name, NO_MODEL):
            raise UsageError(f"Run {run.id} belongs to {run.start.agent!r}, not to this gate.")
        return Assessor(self._equipment, self._equipment.tools, (), self._journal.spent)

    def _open(self, whose: Conversation) -> Run:
        run_id, principal = whose.get("run_id"), whose.get("principal")
        if not isinstance(run_id, str) or not _RUN_ID.fullmatch(run_id):
            raise UsageError("Give a run_id of up to 128 letters, digits and _.:@-")
        check_principal(principal)
        try:
            run = self._journal.run(run_id)
        except Erased:
            raise
        except NotFoundError:
            prompt = clean(whose.get("prompt") or "")
            run = fold(
                [e.RunStarted(now(), run_id, prompt, self._name, NO_MODEL, principal=principal)]
            )
            try:
                self._journal.append(run, expected=0)
            except Conflict:
                run = self._journal.run(run_id)
        if run.principal != principal:
            raise UsageError(
                f"Run {run_id} has another principal, or other roles. Use a new run_id."
            )
        return run


def _take(
    draft: Draft, assessor: Assessor, calls: Sequence[ToolCall], key: str, whose: Conversation
) -> int:
    """Record a submission unless it is known, and return its step."""
    digest = hashlib.sha256(json.dumps([[c.name, c.arguments] for c in calls]).encode()).hexdigest()
    decisions.notice_lapses(draft)
    submitted = (event for event in draft.run.events if isinstance(event, e.CallsSubmitted))
    for step, earlier in enumerate(submitted, start=1):
        if earlier.key == key:
            if earlier.digest != digest:
                raise UsageError(f"The key {key!r} was already used for other calls in this run.")
            decisions.retry_what_is_safe(draft, step)
            return step
    if draft.run.is_over:
        raise UsageError(f"Run {draft.run.id} was cancelled. Use a new run_id.")
    prompt, untrusted = clean(whose.get("prompt") or ""), clean(whose.get("untrusted") or "")
    new_words = "" if prompt in draft.run.words else prompt
    new_text = "" if untrusted in draft.run.untrusted else untrusted
    draft.add(e.CallsSubmitted(draft.now, key, digest, new_words, new_text))
    for call in calls:
        assessor.request(draft, call)
    return draft.run.steps


def _so_far(call: Call) -> str:
    if call.result is not None:
        return call.result
    if call.status == "unknown":
        return notices.OUTCOME_UNKNOWN
    return notices.STILL_RUNNING if call.status == "started" else notices.WAITING
