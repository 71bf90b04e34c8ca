"""Driving runs in the background, so that no run depends on an open connection."""

import asyncio
import contextlib
import contextvars
import logging
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from handrail.agent import Agent
from handrail.agent.due import can_move, server_is_stopping
from handrail.agent.loop import INTERRUPTED
from handrail.console import limits
from handrail.console.activity import Activity
from handrail.console.claimant import Claimant, Held
from handrail.core.errors import HandrailError, UsageError
from handrail.core.run import Run
from handrail.gate.ledger import now
from handrail.journal.store import Erased
from handrail.support import shutdown
from handrail.support.threads import in_thread

if TYPE_CHECKING:
    from handrail.integrations.temporal import Workers

_SWEEP_SECONDS = 2
_SWEEP_IS_LATE_SECONDS = 30
_STUCK_SECONDS = 30  # a cause can pass with no new event, as an outage or a missing signature does
_log = logging.getLogger("handrail")


@dataclass
class Live:
    """A run that this server drives, or has queued."""

    wanted: Run | None
    """The run as it was when someone last asked for it to be driven, until a pass begins."""
    activity: Activity = field(default_factory=lambda: Activity(is_queued=True))
    held: Held | None = None
    deadline: asyncio.Timeout | None = None
    """Ends the present pass."""
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def drop_request(self) -> None:
        """End the pass, unless a tool is running: that would leave its outcome unknown."""
        if self.deadline and not (self.deadline.expired() or self.activity.calls):
            self.deadline.reschedule(0)


class Driver:
    def __init__(self, agent: Agent, deps: object, workers: "Workers | None" = None) -> None:
        self._agent, self.deps, self._workers = agent, deps, workers
        self._claimant = Claimant(agent.journal)
        self.live: dict[str, Live] = {}
        self.is_closing = False
        self.is_hurried = False
        """Whether the server was told to stop a second time, and so waits for nothing."""
        self._tasks: set[asyncio.Task[Any]] = set()
        self._stuck: dict[str, tuple[int, float]] = {}
        """For each run that could not be resumed: its number of events, and when it was tried."""
        self._places = asyncio.Semaphore(limits.RUNS_AT_ONCE)
        self._chores: dict[Callable[[], Coroutine[Any, Any, None]], asyncio.Task[Any]] = {}
        self._swept_at = time.monotonic()

    def start(self) -> None:
        self.is_closing = False
        chores = [self._claimant.renew_for_ever, self._bury_for_ever]
        for chore in chores if self._workers else [*chores, self._sweep_for_ever]:
            if chore not in self._chores or self._chores[chore].done():
                self._chores[chore] = self.spawn(chore())

    @property
    def is_sweeping(self) -> bool:
        """Whether a search for runs to take up has ended lately. Workers have their own sweep."""
        return bool(self._workers) or time.monotonic() - self._swept_at < _SWEEP_IS_LATE_SECONDS

    async def stop(self) -> None:
        self.is_closing = True
        deadline = time.monotonic() + (limits.STOP_SECONDS if self.live else 0)
        await self._let_effects_end(deadline)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._let_effects_end(deadline)  # an effect may have started meanwhile

    async def _let_effects_end(self, deadline: float) -> None:
        def must_wait() -> bool:
            return shutdown.is_delayed() and time.monotonic() < deadline and not self.is_hurried

        if must_wait():
            _log.warning("Waiting up to %s s for effects to finish.", limits.STOP_SECONDS)
        while must_wait():  # noqa: ASYNC110 (they end in threads, and a signal sets the flag)
            await asyncio.sleep(0.05)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        # A fresh context, because the work outlives the request that happened to start it.
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def objection(self, run: Run) -> str | None:
        """Return why this server cannot resume `run`, or None if it can."""
        if run.start.has_deps and not run.start.is_served:  # ours may be another account's
            return f"Run {run.id} has deps of its own. The program that began it must resume it."
        try:
            self._agent.check_can_resume(run, deps=self.deps)
        except UsageError as error:
            return str(error)
        return None

    def take_up(self, run: Run) -> None:
        """See that some server takes the run further. A run that is given as failed is resumed."""
        if run.id in self.live:
            self.live[run.id].wanted = run
        elif not (self.is_closing or run.is_over or self.objection(run)):
            self.live[run.id] = Live(run)
            self.spawn(self._drive(run.id, self.live[run.id]))

    def activity(self, run: Run) -> Activity | None:
        """Return what this or another server is doing with the run, if anything. It blocks."""
        live = self.live.get(run.id)
        is_ours = live and live.held and not live.held.is_lost
        shared = None if is_ours or run.status != "running" else self._claimant.elsewhere(run.id)
        return shared or (live.activity if live else None)

    def is_slow(self, run: Run, activity: Activity | None) -> bool:
        """Whether the run waits for a model that has been silent for long."""
        calls = (call for each in run.tree() for call in each.open_calls)
        if run.status != "running" or any(call.status != "delegated" for call in calls):
            return False
        stored = Activity(heard_at=max(each.events[-1].at for each in run.tree()))
        return stored.is_slow and (activity is None or activity.is_slow)

    async def ask_again(self, run: Run) -> None:
        """Have the server that drives the run drop a slow model's request, and make it anew."""
        if self.is_slow(run, None):  # that server also checks that no text has come lately
            await in_thread(partial(self._agent.journal.claims.ask_to_retry, run.id))

    async def _drive(self, run_id: str, live: Live) -> None:
        try:
            async with self._places:  # before the claim, so that an idle server can take the run
                live.activity.is_queued = False
                while (run := live.wanted) and not self.is_closing:
                    live.wanted, workers = None, self._workers if run.start.is_served else None
                    if workers or run.error:
                        run = await in_thread(partial(self._agent.resubmit, run_id))
                    if workers:
                        await workers.ahand_over(run)
                    elif still_due := await self._drive_if_free(run, live):
                        live.wanted = live.wanted or still_due
        except Erased:
            pass
        except Exception:
            _log.exception("Run %s could not be taken further.", run_id)
        finally:
            self.live.pop(run_id).ended.set()

    async def _drive_if_free(self, run: Run, live: Live) -> Run | None:
        """Make one pass under a claim. Returns the run if it needs another.

        No wake-up is lost: whoever changes a run asks for the claim afterwards, and the holder
        reads the run after it lets go. So one of the two sees that there is work to do.
        """
        latest, held = self._agent.journal.latest, Held(live.activity, live.drop_request)
        async with self._claimant.claim(run.id, held) as is_ours:
            if not is_ours:
                return None
            run = await in_thread(partial(latest, run))  # the last holder may have finished it
            was_cut = not (run.is_over or run.error) and await self._pass(run, live, held)
        after = await in_thread(partial(latest, run))
        if was_cut and after.error == INTERRUPTED:  # as a run that another program began records it
            return after
        return after if (was_cut or after is not run) and can_move(after) else None

    async def _pass(self, run: Run, live: Live, held: Held) -> bool:
        """Take the run as far as it goes. Returns True if this server cut that short."""
        was_cut = False

        def must_stop() -> bool:
            nonlocal was_cut
            was_cut = was_cut or self.is_closing or not held.is_sure
            return was_cut

        server_is_stopping.set(must_stop)
        live.activity.begin(run)
        updates = self._agent.astream(resuming=run.id, deps=self.deps)
        try:
            live.held = held
            async with asyncio.timeout(None) as live.deadline, contextlib.aclosing(updates):
                async for update in updates:
                    live.activity.note(update)
        except TimeoutError:
            if not (was_cut := bool(live.deadline and live.deadline.expired())):
                raise
        finally:
            live.held = live.deadline = None
            live.activity.begin(run)
        return was_cut

    async def _bury_for_ever(self) -> None:
        def take_over(run: Run) -> None:
            if run.start.is_served and can_move(run):
                self.take_up(run)

        await self._claimant.bury_for_ever(take_over)

    async def _sweep_for_ever(self) -> None:
        """Resume runs that a restart interrupted, that were decided elsewhere or that expired."""
        while True:
            try:
                for run in await in_thread(self._due):
                    if run.id not in self.live:
                        self.take_up(run)
                self._swept_at = time.monotonic()
            except Exception as error:
                _log.error("%s", error, exc_info=not isinstance(error, HandrailError))
            await asyncio.sleep(_SWEEP_SECONDS)

    def _due(self) -> list[Run]:
        journal, due = self._agent.journal, []
        busy = {*self.live, *(claim.run_id for claim in journal.claims.all())}
        for run_id in journal.served_run_ids(self._agent.name, now()):
            if run_id in busy:
                continue
            length, (known, tried_at) = journal.length(run_id), self._stuck.get(run_id, (0, 0))
            if length == known and time.monotonic() - tried_at < _STUCK_SECONDS:
                continue
            try:
                run = journal.run(run_id)
                self._agent.check_can_resume(run, deps=self.deps)
            except HandrailError as error:
                self._stuck[run_id] = length, time.monotonic()
                if length != known:
                    _log.error("%s", error)
            else:
                self._stuck.pop(run_id, None)
                due += [run] if can_move(run) else []
        return due
