"""Driving runs in the background, so that no run depends on an open connection."""

import asyncio
import contextlib
import contextvars
import logging
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from handrail.agent import Agent
from handrail.agent.due import can_move
from handrail.console import limits
from handrail.core import events as e
from handrail.core.errors import HandrailError, UsageError
from handrail.core.run import Run
from handrail.gate.ledger import now
from handrail.support import shutdown
from handrail.support.threads import in_thread

if TYPE_CHECKING:
    from handrail.integrations.temporal import Workers

_SWEEP_SECONDS = 2
_log = logging.getLogger("handrail")


@dataclass
class Live:
    """The state of a run in progress that is streamed to clients and never stored."""

    text: str = ""
    """The text so far of the reply that is being written."""
    replies: int = 0
    progress: e.Progress | None = None
    is_wanted: bool = True
    """Whether the run must be driven again, because something changed since the last pass began."""
    is_queued: bool = True
    heard_at: datetime = field(default_factory=now)
    """When the run last gave a sign of life."""
    deadline: asyncio.Timeout | None = None
    """Ends the present pass."""
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Driver:
    def __init__(self, agent: Agent, deps: object, workers: "Workers | None" = None) -> None:
        self._agent, self.deps, self._workers = agent, deps, workers
        self.live: dict[str, Live] = {}
        self.is_closing = False
        self.is_hurried = False
        """Whether the server was told to stop a second time, and so waits for nothing."""
        self._tasks: set[asyncio.Task[Any]] = set()
        self._stuck: dict[str, int] = {}
        """The runs that could not be resumed, each with its number of events at that time."""
        self._places = asyncio.Semaphore(limits.RUNS_AT_ONCE)
        self._sweeping: asyncio.Task[Any] | None = None

    def start(self) -> None:
        if self._workers:  # workers have their own sweep
            self.is_closing = False
        elif self._sweeping is None or self._sweeping.done():
            self.is_closing, self._sweeping = False, self.spawn(self._sweep_for_ever())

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
        if run.id in self.live:
            self.live[run.id].is_wanted = True
        elif not (self.is_closing or run.is_over or self.objection(run)):
            self.live[run.id] = Live()
            self.spawn(self._drive(run, self.live[run.id]))

    def is_slow(self, run: Run) -> bool:
        """Whether the run waits for a model that has been silent for long."""
        live = self.live.get(run.id)
        calls = (call for each in run.tree() for call in each.open_calls)
        if run.status != "running" or any(call.status != "delegated" for call in calls):
            return False
        signs = [each.events[-1].at for each in run.tree()] + ([live.heard_at] if live else [])
        is_queued = live and live.is_queued
        return not is_queued and (now() - max(signs)).total_seconds() > limits.SLOW_SECONDS

    def ask_again(self, run: Run) -> None:
        """Drop the request of a slow model, so that the next pass makes it anew."""
        live = self.live.get(run.id)
        if live and live.deadline and not live.deadline.expired() and self.is_slow(run):
            live.deadline.reschedule(0)

    async def _pass(self, run_id: str, live: Live) -> None:
        live.text, live.replies, live.heard_at = "", live.replies + 1, now()
        updates = self._agent.astream(resuming=run_id, deps=self.deps)
        try:
            async with asyncio.timeout(None) as live.deadline, contextlib.aclosing(updates):
                async for update in updates:
                    _note(update, live)
        except TimeoutError:
            if not (live.deadline and live.deadline.expired()):
                raise
        finally:
            live.deadline = None

    async def _drive(self, run: Run, live: Live) -> None:
        run_id = run.id
        try:
            async with self._places:
                while live.is_wanted and not self.is_closing:
                    live.is_wanted = live.is_queued = False
                    if self._workers and run.start.is_served:
                        reopened = await in_thread(lambda: self._agent.resubmit(run_id))
                        await self._workers.ahand_over(reopened)
                    else:
                        await self._pass(run_id, live)
        except Exception:
            _log.exception("Run %s could not be taken further.", run_id)
        finally:
            self.live.pop(run_id).ended.set()

    async def _sweep_for_ever(self) -> None:
        """Resume runs that a restart interrupted, that were decided elsewhere or that expired."""
        while True:
            try:
                for run in await in_thread(self._due):
                    if run.id not in self.live:
                        self.take_up(run)
            except Exception as error:
                _log.error("%s", error, exc_info=not isinstance(error, HandrailError))
            await asyncio.sleep(_SWEEP_SECONDS)

    def _due(self) -> list[Run]:
        journal, due = self._agent.journal, []
        for run_id in journal.served_run_ids(self._agent.name, now()):
            if run_id in self.live or self._stuck.get(run_id) == (length := journal.length(run_id)):
                continue
            try:
                run = journal.run(run_id)
                self._agent.check_can_resume(run, deps=self.deps)
            except HandrailError as error:
                self._stuck[run_id] = length
                _log.error("%s", error)
            else:
                due += [run] if can_move(run) else []
        return due


def _note(update: e.Update | Run, live: Live) -> None:
    live.heard_at = now()
    if isinstance(update, e.TextDelta):
        live.text += update.text
    elif isinstance(update, e.Progress):
        live.progress = update
    else:
        live.progress = None
        if isinstance(update, e.ModelReplied | Run):
            live.text, live.replies = "", live.replies + 1
