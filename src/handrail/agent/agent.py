"""The class that applications use. Every way of running leads to `Loop.drive`."""

import asyncio
import contextlib
import copy
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self, Unpack, overload

from handrail.agent import continuation
from handrail.agent.catalogue import Catalogue
from handrail.agent.delegation import AgentTool, serving
from handrail.agent.grounding import Grounding, checked
from handrail.agent.keys import KeyedCaller
from handrail.agent.limits import chosen
from handrail.agent.loop import Loop
from handrail.agent.opening import Opening, RunOptions, may_block
from handrail.agent.output import NO_OUTPUT, OutputType
from handrail.agent.setup import DEFAULT_NAME, Setup
from handrail.core.costs import Price, SpendingCap, checked_caps, checked_prices
from handrail.core.errors import UsageError
from handrail.core.events import Update
from handrail.core.family import Lineage
from handrail.core.run import NO_MODEL, Call, OutputT, Run, id_of
from handrail.core.values import Limits
from handrail.gate.assess import Assessor
from handrail.gate.decider import Decider, JournalLike, opened
from handrail.gate.ledger import Emit, Ledger
from handrail.gate.toolset import Toolset
from handrail.journal import Journal
from handrail.models import Model
from handrail.models.names import ModelLike, resolve
from handrail.policy import Rule
from handrail.support.threads import blocking, portal, to_completion
from handrail.tools.context import Context
from handrail.tools.inference import DepsT, OtherT, Tools
from handrail.tools.tool import Tool


def _ignore(update: Update) -> None:
    pass


class Agent(Decider[DepsT]):
    """A model, its tools and a journal. It holds no state of its own, so share it freely.

    A model's or provider's failure gives a `failed` run that can be resumed. A programmer's
    mistake raises, and so does a journal that cannot be written.

    `grounding` says what becomes of an answer with an unsourced figure or claim: `flag` marks it,
    and `strict` sends it back. The default is `strict` for a local model, else `flag`.

    `prices` maps a model's name to its `Price`, or to the name of a public model whose prices
    apply to it. `caps` limit what each principal or tenant may spend over a period.

    `deps` reaches tools through their Context, and `output` is the type that the answer must
    have. Neither can be stored, so every method that drives a run takes them. A type checker
    infers the type of `deps` from the tools, or you can state it, as in `Agent[Shop](...)`.
    """

    def __init__(
        self,
        model: ModelLike,
        tools: Tools[DepsT, OtherT] = (),
        *,
        instructions: str = "",
        rules: Iterable[Rule] = (),
        journal: JournalLike = None,
        secrets: Iterable[str] = (),
        limits: Limits | None = None,
        prices: Mapping[str, Price | str] | None = None,
        caps: Iterable[SpendingCap] = (),
        grounding: Grounding | None = None,
        name: str = DEFAULT_NAME,
    ) -> None:
        if not (isinstance(name, str) and isinstance(instructions or "", str)):
            raise UsageError("An agent's name and instructions must be text.")
        toolset = Toolset.of(tools, rules, secrets, limits or Limits())
        catalogue = Catalogue(toolset.tools, toolset.limits.listed_tools)
        self._setup = Setup(
            name,
            resolve(model),
            toolset,
            catalogue,
            instructions or "",
            opened(journal),
            chosen_grounding=checked(grounding),
            prices=checked_prices(prices),
            caps=checked_caps(caps),
        )

    @property
    def name(self) -> str:
        return self._setup.name

    @property
    def model(self) -> Model:
        return self._setup.model

    @property
    def tools(self) -> Mapping[str, Tool[..., Any]]:
        return self._setup.tools

    @property
    def toolset(self) -> Toolset:
        """Its tools with the rules and secrets that govern them, for another way into the gate."""
        return self._setup.toolset

    @property
    def instructions(self) -> str:
        return self._setup.instructions

    @property
    def grounding(self) -> Grounding:
        return self._setup.grounding

    @property
    def journal(self) -> Journal:
        return self._setup.journal

    def using(
        self, *, model: ModelLike | None = None, journal: JournalLike = None, origin: str = ""
    ) -> Self:
        """A copy with another model or journal. `origin` is the `--agent` that finds it."""
        other = copy.copy(self)
        other._setup = replace(
            self._setup,
            model=resolve(model or self.model),
            journal=opened(journal or self.journal),
            origin=origin or self._setup.origin,
        )
        return other

    def with_tools(self, tools: Iterable[Callable[..., Any]]) -> Self:
        """A copy with stand-ins for its tools, under the same rules."""
        other, own = copy.copy(self), self._setup.toolset
        rules = [rule for _, rule in own.policy.rules]
        toolset = replace(Toolset.of(tools, rules, (), own.limits), secrets=own.secrets)
        catalogue = Catalogue(toolset.tools, own.limits.listed_tools)
        other._setup = replace(self._setup, toolset=toolset, catalogue=catalogue)
        return other

    def as_tool(
        self, description: str, *, name: str | None = None
    ) -> Tool[[str, Context[DepsT]], Any]:
        """This agent as a tool that takes a `task`.

        It runs under its caller's principal, trust state, limits, deps and journal, and its
        calls that need a person show in the caller's `pending`.
        """
        return AgentTool(self._setup, name or self.name, description)

    # Running. A method that begins a run has two overloads, so that `deps` may be left out only
    # if the tools accept None.

    @overload
    def run(
        self: "Agent[None]",
        prompt: str,
        *,
        output: OutputType[OutputT] = ...,
        deps: None = None,
        **options: Unpack[RunOptions],
    ) -> Run[OutputT]: ...
    @overload
    def run(
        self,
        prompt: str,
        *,
        output: OutputType[OutputT] = ...,
        deps: DepsT,
        **options: Unpack[RunOptions],
    ) -> Run[OutputT]: ...
    def run(
        self,
        prompt: str,
        *,
        output: OutputType[OutputT] = NO_OUTPUT,
        deps: Any = None,
        **options: Unpack[RunOptions],
    ) -> Run[OutputT]:
        """Go on until the model has answered, a call needs a person, or the run fails."""
        return portal.call(lambda: self.arun(prompt, output=output, deps=deps, **options))

    @overload
    async def arun(
        self: "Agent[None]",
        prompt: str,
        *,
        output: OutputType[OutputT] = ...,
        deps: None = None,
        **options: Unpack[RunOptions],
    ) -> Run[OutputT]: ...
    @overload
    async def arun(
        self,
        prompt: str,
        *,
        output: OutputType[OutputT] = ...,
        deps: DepsT,
        **options: Unpack[RunOptions],
    ) -> Run[OutputT]: ...
    async def arun(
        self,
        prompt: str,
        *,
        output: OutputType[OutputT] = NO_OUTPUT,
        deps: Any = None,
        **options: Unpack[RunOptions],
    ) -> Run[OutputT]:
        return await self._begin(prompt, output, deps, options)

    def resume(
        self,
        run_id: Run[OutputT] | str,
        *,
        output: OutputType[OutputT] = NO_OUTPUT,
        deps: DepsT | None = None,
        limits: Limits | None = None,
    ) -> Run[OutputT]:
        """Go on from the journal, in any process. Nothing that has run is run again.

        The `limits` that you name hold for the rest of the run.
        """
        return portal.call(lambda: self.aresume(run_id, output=output, deps=deps, limits=limits))

    async def aresume(
        self,
        run_id: Run[OutputT] | str,
        *,
        output: OutputType[OutputT] = NO_OUTPUT,
        deps: DepsT | None = None,
        limits: Limits | None = None,
    ) -> Run[OutputT]:
        return await self._resume(run_id, output, deps, limits)

    def check_can_resume(self, run: Run, *, deps: DepsT | None = None) -> None:
        """Raises UsageError if the run is another agent's, or needs what is not here."""
        self._setup.check_owns(run)
        self._setup.check_can_resume(run, deps)

    def start(
        self, prompt: str, *, output: OutputType[OutputT] = NO_OUTPUT, **options: Unpack[RunOptions]
    ) -> Run[OutputT]:
        """Only record a new run, for `step` or `resume` to take up."""
        return Opening(self._setup, prompt, output, options).record()

    def submit(self, prompt: str, **options: Unpack[RunOptions]) -> Run:
        """Record a new run for this agent's server to take up: the console, or a worker."""
        return Opening(self._setup, prompt, None, options, is_served=True).record()

    def resubmit(self, run_id: Run | str, *, limits: Limits | None = None) -> Run:
        """Only record that a failed run may go on, for a server or a worker to take it up."""
        run = self.journal.root(self.journal.run(id_of(run_id)))
        return blocking(self._setup.reopen(run, _ignore, chosen(limits))).run

    def step(
        self,
        run_id: Run[OutputT] | str,
        *,
        output: OutputType[OutputT] = NO_OUTPUT,
        deps: DepsT | None = None,
    ) -> Run[OutputT]:
        """Do the next thing only, such as one request to the model or one batch of calls."""
        return portal.call(lambda: self.astep(run_id, output=output, deps=deps))

    async def astep(
        self,
        run_id: Run[OutputT] | str,
        *,
        output: OutputType[OutputT] = NO_OUTPUT,
        deps: DepsT | None = None,
    ) -> Run[OutputT]:
        return await self._resume(run_id, output, deps, None, once=True)

    @overload
    def stream(
        self: "Agent[None]",
        prompt: str | None = None,
        *,
        resuming: Run[OutputT] | str | None = None,
        output: OutputType[OutputT] = ...,
        deps: None = None,
        deltas: bool = True,
        **options: Unpack[RunOptions],
    ) -> Generator[Update | Run[OutputT], None, None]: ...
    @overload
    def stream(
        self,
        prompt: str | None = None,
        *,
        resuming: Run[OutputT] | str | None = None,
        output: OutputType[OutputT] = ...,
        deps: DepsT,
        deltas: bool = True,
        **options: Unpack[RunOptions],
    ) -> Generator[Update | Run[OutputT], None, None]: ...
    def stream(
        self,
        prompt: str | None = None,
        *,
        resuming: Run[OutputT] | str | None = None,
        output: OutputType[OutputT] = NO_OUTPUT,
        deps: Any = None,
        deltas: bool = True,
        **options: Unpack[RunOptions],
    ) -> Generator[Update | Run[OutputT], None, None]:
        """Yield each event, text delta and progress report, and last the Run.

        Give a `prompt`, or the id of the run that you are `resuming`. Without `deltas` the
        model gets plain requests. Closing the stream early interrupts the run.
        """
        batches = self._updates(prompt, resuming, output, deps, deltas, options)
        with contextlib.closing(portal.iterate(batches)) as each:
            for batch in each:
                yield from batch

    @overload
    def astream(
        self: "Agent[None]",
        prompt: str | None = None,
        *,
        resuming: Run[OutputT] | str | None = None,
        output: OutputType[OutputT] = ...,
        deps: None = None,
        deltas: bool = True,
        **options: Unpack[RunOptions],
    ) -> AsyncGenerator[Update | Run[OutputT], None]: ...
    @overload
    def astream(
        self,
        prompt: str | None = None,
        *,
        resuming: Run[OutputT] | str | None = None,
        output: OutputType[OutputT] = ...,
        deps: DepsT,
        deltas: bool = True,
        **options: Unpack[RunOptions],
    ) -> AsyncGenerator[Update | Run[OutputT], None]: ...
    async def astream(
        self,
        prompt: str | None = None,
        *,
        resuming: Run[OutputT] | str | None = None,
        output: OutputType[OutputT] = NO_OUTPUT,
        deps: Any = None,
        deltas: bool = True,
        **options: Unpack[RunOptions],
    ) -> AsyncGenerator[Update | Run[OutputT], None]:
        batches = self._updates(prompt, resuming, output, deps, deltas, options)
        async with contextlib.aclosing(batches):
            async for batch in batches:
                for update in batch:
                    yield update

    async def _updates(
        self,
        prompt: str | None,
        resuming: Run | str | None,
        output: Any,
        deps: object,
        deltas: bool,
        options: RunOptions,
    ) -> AsyncGenerator[list[Update | Run], None]:
        """All that are ready at a time, since handing each to another thread would be slow."""
        if resuming is not None and (prompt is not None or options.keys() - {"limits"}):
            raise UsageError("A run that you are resuming already has its prompt and options.")
        event_loop, queue = asyncio.get_running_loop(), asyncio.Queue[Update | None]()

        def put(update: Update | None) -> None:
            with contextlib.suppress(RuntimeError):  # a late result can outlive the loop
                event_loop.call_soon_threadsafe(queue.put_nowait, update)

        driving = asyncio.create_task(
            self._begin(prompt, output, deps, options, put, deltas)
            if resuming is None
            else self._resume(resuming, output, deps, options.get("limits"), put, deltas)
        )
        driving.add_done_callback(lambda _: put(None))
        try:
            has_ended = False
            while not has_ended:
                ready = [await queue.get(), *[queue.get_nowait() for _ in range(queue.qsize())]]
                has_ended = any(update is None for update in ready)
                yield [update for update in ready if update is not None]
            yield [driving.result()]
        finally:
            driving.cancel()
            await asyncio.gather(driving, return_exceptions=True)

    def _assessor(self, run: Run, deps: object = None) -> Assessor:
        toolset, earlier = serving(run, self._setup).toolset, self.journal.earlier(run)
        if run.pending:  # an edit is checked against what other turns have done since
            earlier = continuation.caught_up(self.journal, run, earlier)
        return Assessor.of(toolset, earlier, self.journal.spent, deps)

    def _toolset_for(self, run: Run, call: Call) -> Toolset:
        """A gateway has no methods of its own, so an agent with the same tool stands in for it."""
        tool = self.tools.get(call.name)
        is_shared = run.model == NO_MODEL and tool and tool.has_fingerprint(call.fingerprint)
        return self.toolset if is_shared else serving(run, self._setup).toolset

    async def _begin(
        self,
        prompt: str | None,
        output: Any,
        deps: object,
        options: RunOptions,
        emit: Emit = _ignore,
        deltas: bool = False,
    ) -> Run:
        prepare = partial(Opening, self._setup, prompt, output, options, has_deps=deps is not None)
        opening = await to_completion(prepare) if may_block(options) else prepare()
        drive = partial(self._drive, output=output, deps=deps, deltas=deltas)
        if opening.has_key:
            return await KeyedCaller(self._setup, drive, deps, emit, deltas).see_through(opening)
        return await drive(await Ledger.begin(self.journal, opening.start, emit))

    async def _resume(
        self,
        run_id: Run | str,
        output: Any,
        deps: object,
        limits: Limits | None,
        emit: Emit = _ignore,
        deltas: bool = False,
        once: bool = False,
    ) -> Run:
        journal = self.journal
        run = await to_completion(lambda: journal.root(journal.run(id_of(run_id))))
        self._setup.check_can_resume(run, deps)
        ledger = await self._setup.reopen(run, emit, chosen(limits))
        return await self._drive(ledger, output, deps, deltas, once)

    async def _drive(
        self, ledger: Ledger, output: Any, deps: object, deltas: bool, once: bool = False
    ) -> Run:
        earlier = Lineage()
        if ledger.run.start.continues:
            earlier = await to_completion(partial(self.journal.earlier, ledger.run))
        return await Loop(self._setup, ledger, earlier, deps, deltas, output).drive(once=once)
