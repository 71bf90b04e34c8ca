"""The gate without the loop, for someone else's."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Unpack

from msgspec import structs

from handrail.core import events as e
from handrail.core.errors import NotFoundError, UsageError
from handrail.core.family import Lineage
from handrail.core.fold import fold
from handrail.core.messages import ToolResult
from handrail.core.run import NO_MODEL, Call, Run
from handrail.core.values import Limits, Principal, ToolSpec, check_principal, tenant_of
from handrail.formats import foreign
from handrail.gate.assess import Assessor
from handrail.gate.decider import Decider, JournalLike, opened
from handrail.gate.decisions import Person
from handrail.gate.intake import Conversation as Conversation
from handrail.gate.intake import Intake
from handrail.gate.ledger import Ledger, now
from handrail.gate.session import Session
from handrail.gate.toolset import Toolset
from handrail.journal import Conflict, Journal
from handrail.journal.store import Erased
from handrail.policy import Rule
from handrail.support.threads import portal, to_completion
from handrail.text import notices
from handrail.text.strings import clean
from handrail.tools.inference import DepsT, OtherT, Tools
from handrail.views import history

MAX_CALLS = 1000
_REMEMBERED_RUNS = 100
_RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:@-]{0,127}")  # it ends up in commands and file names
_LIMITS = Limits(calls=MAX_CALLS, seconds=24 * 3600)  # a run here is a whole conversation


@dataclass(frozen=True)
class Submission:
    """What became of the calls of one reply. `Gate.submit` returns it."""

    calls: tuple[Call, ...]
    """The calls, in the order in which they were given."""
    _shape: foreign.Shape

    @property
    def pending(self) -> tuple[Call, ...]:
        """The calls that need a person. Once they have decided, submit the same key again."""
        return tuple(call for call in self.calls if call.needs_person)

    @property
    def deferred(self) -> tuple[Call, ...]:
        """The calls whose results come later. After `complete`, submit the same key again."""
        return tuple(call for call in self.calls if call.status == "deferred")

    @property
    def results(self) -> list[ToolResult]:
        """A result for each call, in order. If a call has no outcome yet, its result says so."""
        return [result_so_far(call) for call in self.calls]

    @property
    def messages(self) -> list[Any]:  # dicts, which must also fit an SDK's own TypedDicts
        """The results in the same shape as the calls, ready to add to your history."""
        return foreign.to_append(self.results, self._shape)


class Gate(Decider[DepsT]):
    """The checks, approvals and record of an `Agent`, for a loop that you run yourself.

    Args:
        tools: The tools that the model may ask for. An agent cannot be a gate's tool.
        rules: Rules from `handrail.policy`, which add to the default policy.
        journal: A `Journal` or its location. The default is `Journal()`.
        limits: The limits of a whole conversation. Unless you name them, `calls` is 1,000 and
            `seconds` is one day.
        secrets: Values to remove from results, errors and tracebacks.
        name: The name that is recorded with each run.
    """

    def __init__(
        self,
        tools: Tools[DepsT, OtherT],
        *,
        rules: Iterable[Rule] = (),
        journal: JournalLike = None,
        limits: Limits = _LIMITS,
        secrets: Iterable[str] = (),
        name: str = "gate",
    ) -> None:
        self._toolset = Toolset.of(tools, rules, secrets, limits)
        if limits.dollars is not None:
            raise UsageError("A Gate makes no requests to a model, so it cannot limit their cost.")
        chosen: dict[str, Any] = dict(limits.chosen)
        self._toolset = replace(self._toolset, limits=replace(_LIMITS, **chosen))
        if any(tool.declaration.delegates for tool in self._toolset.tools.values()):
            raise UsageError("An agent can be the tool of an Agent, but not of a Gate.")
        self._journal, self._name = opened(journal), name
        self._recent: dict[str, Ledger] = {}
        """The runs that were used last, so that each submission need not read its run again."""

    @property
    def journal(self) -> Journal:
        """The journal in which the gate records its calls."""
        return self._journal

    @property
    def name(self) -> str:
        """The name that is recorded with each of the gate's runs."""
        return self._name

    def specs(self, principal: Principal | None = None) -> list[ToolSpec]:
        """Return the name, description and schema of each tool that a person may use.

        Args:
            principal: The person who is asking.
        """
        check_principal(principal)
        return list(self._toolset.usable_by(principal).values())

    def definitions(self, shape: foreign.Shape, principal: Principal | None = None) -> list[Any]:
        """Return the tools that a person may use, ready to send as the `tools` of a request.

        Args:
            shape: `anthropic` for Messages, `openai` for Responses, or `chat` for Chat Completions.
            principal: The person who is asking.
        """
        return foreign.definitions(self.specs(principal), shape)

    def submit(self, calls: Any, *, key: str, **whose: Unpack[Conversation[DepsT]]) -> Submission:
        """Check and record the calls of one reply, and run those that may run.

        The calls of a reply that was cut off or withheld are refused. A list does not say why the
        reply ended, so it counts as cut off only if an item is marked incomplete, or if the last
        call's text is unfinished.

        Arguments that are given as text are judged exactly, and a dict is judged as parsed values.
        Among parsed values, integers, `Decimal`s and numbers in quotes are exact. A parser leaves
        no trace of digits that round away entirely, as in `0.10000000000000000001`.

        Args:
            calls: The whole reply, as an SDK's object, a dict or JSON text. It can also be a list:
                `reply.content`, `reply.output`, `message.tool_calls`, or dicts with `id`, `name`
                and `arguments`.
            key: An id for this reply. Submitting a key again returns what was recorded, and runs
                only the calls that have become ready.
            **whose: The `run_id` and the other fields of `Conversation`.
        """
        return portal.call(lambda: self.asubmit(calls, key=key, **whose))

    async def asubmit(
        self, calls: Any, *, key: str, **whose: Unpack[Conversation[DepsT]]
    ) -> Submission:
        """This is the async form of `submit`."""
        asked, shape = foreign.read(calls)
        if not isinstance(key, str) or not key or len(asked) > MAX_CALLS:
            raise UsageError(f"Give a key, such as the reply's id, and up to {MAX_CALLS} calls.")
        intake = await to_completion(lambda: open_intake(self, whose))
        return Submission(tuple(await intake.take(asked, clean(key))), shape)

    def cancel(self, run_id: Run | str, *, by: Person | None = None) -> Run:
        """End a conversation for good. An effect that has started is left to finish.

        Args:
            run_id: The run, its id in the journal, or the `run_id` that you chose.
            by: Who cancels the run. The `run_id` that you chose is sought in their tenant.
        """
        if isinstance(by, Principal) and isinstance(run_id, str) and _RUN_ID.fullmatch(run_id):
            own = journal_id({"run_id": run_id, "principal": by})
            run_id = own if self._journal.length(own) else run_id
        return super().cancel(run_id, by=by)

    def _assessor(self, run: Run, deps: object = None) -> Assessor:
        self._check_owns(run)
        return Assessor.of(self._toolset, Lineage(), self._journal.spent, deps)

    def _check_owns(self, run: Run) -> None:
        if (run.start.agent, run.start.model) != (self._name, NO_MODEL):
            raise UsageError(f"Run {run.id} belongs to {run.start.agent!r}, not to this gate.")

    def _open(self, whose: Conversation) -> Ledger:
        run_id, principal = journal_id(whose), whose.get("principal")
        try:
            recent = self._recent.pop(run_id, None)
            run = self._journal.latest(recent.run) if recent else self._journal.run(run_id)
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
                f"Run {run_id} has another principal, roles or attributes. Use a new run_id."
            )
        self._check_owns(run)
        self._recent[run_id] = ledger = Ledger(self._journal, run)
        for oldest in list(self._recent)[:-_REMEMBERED_RUNS]:
            self._recent.pop(oldest, None)
        return ledger


def journal_id(whose: Conversation) -> str:
    """The id of the conversation's run. Two tenants that choose one `run_id` get two runs."""
    run_id, principal = whose.get("run_id"), whose.get("principal")
    if not isinstance(run_id, str) or not _RUN_ID.fullmatch(run_id):
        raise UsageError("Give a run_id of up to 128 letters, digits and _.:@-")
    check_principal(principal)
    if (tenant := tenant_of(principal)) is None:
        return run_id
    digest = hashlib.sha256(ascii((tenant, run_id)).encode()).hexdigest()
    return f"{run_id}~{digest[:16]}"  # no run_id holds a ~, so none can name this run


def open_intake(gate: Gate, whose: Conversation) -> Intake:
    """Load the conversation's run, or begin it. That blocks, so do it in a worker thread."""
    if unknown := whose.keys() - Conversation.__annotations__.keys():
        raise TypeError(f"submit takes no option {', '.join(sorted(unknown))}.")
    if not all(isinstance(whose.get(text) or "", str) for text in ("prompt", "untrusted")):
        raise UsageError("Give prompt and untrusted as text.")
    return Intake(Session(gate._open(whose), gate._toolset, deps=whose.get("deps")), whose)


def effects_of(gate: Gate) -> frozenset[str]:
    """The names of the gate's tools that do more than read."""
    return gate._toolset.effects


def result_so_far(call: Call) -> ToolResult:
    """What to tell the model, even if the call has no outcome yet."""
    return history.result(structs.replace(call, result=_so_far(call)))


def _so_far(call: Call) -> str:
    if call.result is not None:
        return call.result
    if call.status == "deferred":
        return notices.DEFERRED
    if call.status == "unknown":
        return notices.OUTCOME_UNKNOWN
    return notices.STILL_RUNNING if call.status == "started" else notices.WAITING
