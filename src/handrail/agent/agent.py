"""The class that applications use. Every way of running leads to `_drive`."""

import asyncio
import contextlib
import copy
import os
import secrets
from collections.abc import AsyncGenerator, Callable, Generator, Iterable
from typing import Any, Self, TypedDict, Unpack

from handrail.agent.loop import Loop
from handrail.core.errors import UsageError
from handrail.core.events import Earlier, RunResumed, RunStarted, Update
from handrail.core.fold import fold
from handrail.core.run import Run
from handrail.core.text import clean
from handrail.core.values import Limits, Principal
from handrail.gate import decisions
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft, Ledger, now
from handrail.journal import Journal
from handrail.models.names import ModelLike, resolve
from handrail.threads import portal, to_completion
from handrail.tools.tool import by_name

Emit = Callable[[Update], None]
JournalLike = Journal | str | os.PathLike[str] | None


class RunOptions(TypedDict, total=False):
    """What a new run takes, beside its prompt."""

    principal: Principal | None
    """Who is asking. A continued conversation keeps its principal."""
    continuing: Run | str | None
    """The run, or its id, that this prompt follows. If it is unfinished, it is cancelled."""


class Agent:
    """A model, its tools and a journal. It holds no state of its own, so share it freely.

    A model's or provider's failure gives a `failed` run that can be resumed. A programmer's
    mistake raises, and so does a journal that cannot be written.
    """

    def __init__(
        self,
        model: ModelLike,
        tools: Iterable[Callable[..., Any]] = (),
        *,
        instructions: str = "",
        journal: JournalLike = None,
        limits: Limits | None = None,
        name: str = "agent",
    ) -> None:
        self.model = resolve(model)
        self.tools = by_name(tools)
        self.instructions = instructions
        self.journal = journal if isinstance(journal, Journal) else Journal(journal)
        self.limits = limits or Limits()
        self.name = name
        self._origin = ""

    def using(
        self, *, model: ModelLike | None = None, journal: JournalLike = None, origin: str = ""
    ) -> Self:
        """A copy with another model or journal. `origin` is the `--agent` that finds it."""
        other = copy.copy(self)
        other.model = resolve(model or self.model)
        if journal is not None:
            other.journal = journal if isinstance(journal, Journal) else Journal(journal)
        other._origin = origin or self._origin
        return other

    # Running

    def run(self, prompt: str, *, deps: object = None, **options: Unpack[RunOptions]) -> Run:
        """Go on until the model has answered, a call needs a person, or the run fails."""
        return portal.call(lambda: self.arun(prompt, deps=deps, **options))

    async def arun(self, prompt: str, *, deps: object = None, **options: Unpack[RunOptions]) -> Run:
        return await self._drive(lambda emit: self._begin(prompt, options, emit), deps)

    def resume(self, run_id: str, *, deps: object = None) -> Run:
        """Go on from the journal, in any process. Nothing that has run is run again."""
        return portal.call(lambda: self.aresume(run_id, deps=deps))

    async def aresume(self, run_id: str, *, deps: object = None) -> Run:
        return await self._drive(lambda emit: self._reopen(run_id, emit), deps)

    def start(self, prompt: str, **options: Unpack[RunOptions]) -> Run:
        """Only record a new run, for `step` or `resume` to take up."""
        return self._begin(prompt, options, lambda _: None).run

    def step(self, run_id: str, *, deps: object = None) -> Run:
        """Do the next thing only: one request to the model, or one batch of calls."""
        return portal.call(lambda: self.astep(run_id, deps=deps))

    async def astep(self, run_id: str, *, deps: object = None) -> Run:
        return await self._drive(lambda emit: self._reopen(run_id, emit), deps, once=True)

    def stream(
        self,
        prompt: str | None = None,
        *,
        resuming: str | None = None,
        deps: object = None,
        deltas: bool = True,
        **options: Unpack[RunOptions],
    ) -> Generator[Update | Run, None, None]:
        """Yield each event, text delta and progress report, and last the Run.

        Give a `prompt`, or the id of the run that you are `resuming`. Without `deltas` the
        model gets plain requests. Closing the stream early interrupts the run.
        """
        updates = self.astream(prompt, resuming=resuming, deps=deps, deltas=deltas, **options)
        return portal.iterate(updates)

    async def astream(
        self,
        prompt: str | None = None,
        *,
        resuming: str | None = None,
        deps: object = None,
        deltas: bool = True,
        **options: Unpack[RunOptions],
    ) -> AsyncGenerator[Update | Run, None]:
        if resuming is not None and (prompt is not None or options):
            raise UsageError("A run that you are resuming already has its prompt and options.")
        loop, queue = asyncio.get_running_loop(), asyncio.Queue[Update | None]()

        def put(update: Update | None) -> None:
            with contextlib.suppress(RuntimeError):  # a late result can outlive the loop
                loop.call_soon_threadsafe(queue.put_nowait, update)

        def ledger(emit: Emit) -> Ledger:
            if resuming is None:
                return self._begin(prompt, options, emit)
            return self._reopen(resuming, emit)

        driving = asyncio.create_task(self._drive(ledger, deps, put, deltas=deltas))
        driving.add_done_callback(lambda _: put(None))
        try:
            while (update := await queue.get()) is not None:
                yield update
            yield driving.result()
        finally:
            driving.cancel()
            await asyncio.gather(driving, return_exceptions=True)

    # Deciding. These only record: `resume` acts on them.

    def approve(self, call_id: str, *, by: str, note: str = "") -> Run:
        """Let a waiting call run. Raises DecisionError if another decision came first."""
        return decisions.approve(self.journal, call_id, by=by, note=note)

    def reject(self, call_id: str, *, by: str, note: str = "") -> Run:
        """Refuse a waiting call. The model reads `note`."""
        return decisions.reject(self.journal, call_id, by=by, note=note)

    def settle(
        self,
        call_id: str,
        *,
        by: str,
        outcome: decisions.Finding | None = None,
        retry: bool = False,
        note: str = "",
    ) -> Run:
        """Say what became of an `unknown` call, or order it started again."""
        return decisions.settle(
            self.journal, call_id, by=by, outcome=outcome, retry=retry, note=note
        )

    def cancel(self, run_id: str, *, by: str | None = None) -> Run:
        """End a run for good. A call that has started finishes, and is recorded."""
        return decisions.cancel(self.journal, run_id, by=by)

    async def _drive(
        self,
        open_ledger: Callable[[Emit], Ledger],
        deps: object,
        emit: Emit = lambda _: None,
        *,
        deltas: bool = False,
        once: bool = False,
    ) -> Run:
        def open_loop() -> Loop:
            ledger = open_ledger(emit)
            assessor = Assessor(self.tools, self.limits, self.journal.earlier(ledger.run))
            return Loop(ledger, self.model, assessor, deps, deltas)

        return await (await to_completion(open_loop)).drive(once=once)

    def _begin(self, prompt: str | None, options: RunOptions, emit: Emit) -> Ledger:
        if unknown := options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(f"A run takes no option {', '.join(sorted(unknown))}.")
        if not isinstance(prompt, str) or not prompt.strip():
            raise UsageError("The prompt must be text, and not empty.")
        principal, continues = options.get("principal"), None
        if not isinstance(principal, Principal | None):
            raise UsageError(f"Write the principal as Principal({principal!r}).")
        if continuing := options.get("continuing"):
            earlier = self._close_earlier(continuing, principal)
            principal = principal or earlier.principal
            continues = Earlier(earlier.id, len(earlier.events))
        start = RunStarted(
            now(),
            run_id=secrets.token_hex(8),
            prompt=clean(prompt),
            agent=self.name,
            model=self.model.name,
            instructions=clean(self.instructions),
            tools=tuple(tool.spec for tool in self.tools.values()),
            principal=principal,
            continues=continues,
            origin=self._origin,
        )
        run = fold([start])
        self.journal.append(run, expected=0)
        emit(start)
        return Ledger(self.journal, run, emit)

    def _close_earlier(self, continuing: Run | str, principal: Principal | None) -> Run:
        earlier = self.journal.run(continuing.id if isinstance(continuing, Run) else continuing)
        if principal and principal.id != (earlier.principal and earlier.principal.id):
            raise UsageError(f"Run {earlier.id} is not {principal.id}'s to continue.")
        return earlier if earlier.is_over else self.cancel(earlier.id)

    def _reopen(self, run_id: str, emit: Emit) -> Ledger:
        ledger = Ledger(self.journal, self.journal.run(run_id), emit)
        start = ledger.run.start
        if start.agent != self.name:
            raise UsageError(
                f"Run {run_id} belongs to the agent named {start.agent!r}, not {self.name!r}. "
                "Resume it with that agent."
            )

        def recover(draft: Draft) -> None:
            decisions.notice_lapses(draft)
            if not draft.run.is_over:
                decisions.retry_what_is_safe(draft)
                if draft.run.error or draft.run.model != self.model.name:
                    draft.add(RunResumed(draft.now, self.model.name))

        ledger.record(recover)
        return ledger
