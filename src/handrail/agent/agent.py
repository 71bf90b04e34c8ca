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
    """A model, its tools and a journal. An agent holds no state of its own, so share it freely.

    If the model or its provider fails, you get a `failed` run that can be resumed. A programmer's
    mistake raises an error, and so does a journal that cannot be written.

    The journal cannot store `deps` or the `output` type, so every method that drives a run takes
    them. A type checker infers the type of `deps` from the tools, or you can state it, as in
    `Agent[Shop](...)`.

    Args:
        model: A `Model`, or a model's name, such as `"local"`.
        tools: The tools that the model may ask for. A plain function counts as irreversible.
        instructions: The system prompt.
        rules: Rules from `handrail.policy`, which add to the default policy.
        journal: A `Journal` or its location. The default is `Journal()`.
        secrets: Values to remove from results, errors and tracebacks before the model or the
            journal sees them.
        limits: How much each run may use.
        grounding: What happens to an answer with a figure or claim that has no source. `flag` marks
            it, and `strict` sends it back to the model. The default is `strict` for a local model,
            and `flag` for any other.
        name: The name that is recorded with each run. Give each agent on a journal its own.
        prices: For a model's name, its `Price`, or the name of a public model whose prices apply.
        caps: Limits on what each principal or tenant may spend over a period.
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
        """The name that is recorded with each of the agent's runs."""
        return self._setup.name

    @property
    def model(self) -> Model:
        """The model that the agent asks."""
        return self._setup.model

    @property
    def tools(self) -> Mapping[str, Tool[..., Any]]:
        """The agent's tools, by name."""
        return self._setup.tools

    @property
    def toolset(self) -> Toolset:
        """Its tools with the rules and secrets that govern them, for another way into the gate."""
        return self._setup.toolset

    @property
    def instructions(self) -> str:
        """The agent's system prompt."""
        return self._setup.instructions

    @property
    def grounding(self) -> Grounding:
        """The grounding mode in force, whether you chose it or it is the model's default."""
        return self._setup.grounding

    @property
    def caps(self) -> tuple[SpendingCap, ...]:
        """The agent's spending caps."""
        return self._setup.caps

    @property
    def journal(self) -> Journal:
        """The journal in which the agent records its runs."""
        return self._setup.journal

    def using(
        self, *, model: ModelLike | None = None, journal: JournalLike = None, origin: str = ""
    ) -> Self:
        """Return a copy of the agent with another model or journal.

        Args:
            model: The model of the copy.
            journal: The journal of the copy.
            origin: The value of `--agent` that finds this agent. It is recorded as a hint.
        """
        other = copy.copy(self)
        other._setup = replace(
            self._setup,
            model=resolve(model or self.model),
            journal=opened(journal or self.journal),
            origin=origin or self._setup.origin,
        )
        return other

    def with_tools(self, tools: Iterable[Callable[..., Any]]) -> Self:
        """Return a copy of the agent with other tools, under the same rules, limits and secrets.

        Args:
            tools: The whole list of tools for the copy, such as stand-ins for a test.
        """
        other, own = copy.copy(self), self._setup.toolset
        rules = [rule for _, rule in own.policy.rules]
        toolset = replace(Toolset.of(tools, rules, (), own.limits), secrets=own.secrets)
        catalogue = Catalogue(toolset.tools, own.limits.listed_tools)
        other._setup = replace(self._setup, toolset=toolset, catalogue=catalogue)
        return other

    def as_tool(
        self, description: str, *, name: str | None = None
    ) -> Tool[[str, Context[DepsT]], Any]:
        """Return this agent as a tool that takes a `task`, for another agent to call.

        It runs with its caller's principal, limits, deps and journal. If the caller has read
        untrusted text, so has this agent. Its calls that need a person appear in the caller's
        `run.pending`.

        Args:
            description: What the calling model is told about the tool.
            name: The tool's name. The default is the agent's name.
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
        """Run a prompt until the model has answered, a call has to wait, or the run fails.

        If the journal is locked or down when an effect ends, this raises an error. The process
        keeps the effect's result, and records it as soon as the journal accepts it.

        Args:
            prompt: What the user typed. Pass pasted or attached text as `untrusted` instead.
            output: The type that the answer must have. The answer is then in `run.output`.
            deps: Any object, which tools and rules receive as `context.deps`.
            **options: The principal, the run to continue and the other fields of `RunOptions`.
        """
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
        """This is the async form of `run`."""
        return await self._begin(prompt, output, deps, options)

    def resume(
        self,
        run_id: Run[OutputT] | str,
        *,
        output: OutputType[OutputT] = NO_OUTPUT,
        deps: DepsT | None = None,
        limits: Limits | None = None,
    ) -> Run[OutputT]:
        """Take a run further from the journal, in any process. Finished calls are not run again.

        An agent with no name of its own refuses a run whose open calls need a tool that it lacks. A
        journal that is down when an effect ends is handled as it is in `run`.

        Args:
            run_id: The run or its id.
            output: The type that was given when the run began.
            deps: The object for `context.deps`. A run that began with deps needs them again.
            limits: Limits that hold for the rest of the run. Those that you do not name stay.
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
        """This is the async form of `resume`."""
        return await self._resume(run_id, output, deps, limits)

    def check_can_resume(self, run: Run, *, deps: DepsT | None = None) -> None:
        """Raises UsageError if the run is another agent's, or needs what is not here."""
        self._setup.check_owns(run)
        self._setup.check_can_resume(run, deps)

    def start(
        self, prompt: str, *, output: OutputType[OutputT] = NO_OUTPUT, **options: Unpack[RunOptions]
    ) -> Run[OutputT]:
        """Record a new run and return it at once. `step` or `resume` then takes it further.

        Args:
            prompt: What the user typed.
            output: The type that the answer must have.
            **options: The fields of `RunOptions`.
        """
        return Opening(self._setup, prompt, output, options).record()

    def submit(self, prompt: str, **options: Unpack[RunOptions]) -> Run:
        """Record a new run for this agent's server or worker to take up, and return it at once.

        Args:
            prompt: What the user typed.
            **options: The fields of `RunOptions`.
        """
        return Opening(self._setup, prompt, None, options, is_served=True).record()

    def resubmit(self, run_id: Run | str, *, limits: Limits | None = None) -> Run:
        """Record that a failed run may go on, so that a server or a worker takes it up.

        Args:
            run_id: The run or its id.
            limits: Limits that hold for the rest of the run, as for `resume`.
        """
        run = self.journal.root(self.journal.run(id_of(run_id)))
        return blocking(self._setup.reopen(run, _ignore, chosen(limits))).run

    def step(
        self,
        run_id: Run[OutputT] | str,
        *,
        output: OutputType[OutputT] = NO_OUTPUT,
        deps: DepsT | None = None,
    ) -> Run[OutputT]:
        """Take a run one step further, such as one request to the model or one batch of calls.

        Args:
            run_id: The run or its id.
            output: The type that was given when the run began.
            deps: The object for `context.deps`.
        """
        return portal.call(lambda: self.astep(run_id, output=output, deps=deps))

    async def astep(
        self,
        run_id: Run[OutputT] | str,
        *,
        output: OutputType[OutputT] = NO_OUTPUT,
        deps: DepsT | None = None,
    ) -> Run[OutputT]:
        """This is the async form of `step`."""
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
        """Run a prompt, and yield each event, piece of text and progress report as it happens.

        The last item is the `Run`. Closing the stream early interrupts the run.

        Args:
            prompt: What the user typed. Leave it out if you give `resuming`.
            resuming: A run to take further, or its id.
            output: The type that the answer must have.
            deps: The object for `context.deps`.
            deltas: Whether to stream the model's text. If false, the model gets plain requests.
            **options: The fields of `RunOptions`. With `resuming` you may give only `limits`, which
                then work as they do for `resume`.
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
        """This is the async form of `stream`."""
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
