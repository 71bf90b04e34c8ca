"""A Temporal worker: the activity that advances a run, and a sweep for runs that were missed."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator
from datetime import timedelta

from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import Worker

from handrail.agent import Agent, due
from handrail.core.errors import HandrailError, NotFoundError
from handrail.core.run import Run
from handrail.gate.ledger import now
from handrail.integrations.temporal import workflow
from handrail.integrations.temporal.workers import Unreachable, Workers, check_is_shared, queue_of
from handrail.journal.chain import Altered
from handrail.journal.database import Unavailable
from handrail.support.threads import in_thread
from handrail.tools.inference import DepsT

_REMIND_SECONDS = 300
_STOP = timedelta(seconds=30)
_log = logging.getLogger("handrail")


async def work(
    agent: Agent[DepsT],
    workers: Workers,
    *,
    deps: DepsT | None = None,
    runs_at_once: int = 64,
    sweep: float = 10,
) -> None:
    """Act as a Temporal worker, and carry out an agent's runs until this task is cancelled.

    Args:
        agent: The agent whose runs to take. Its journal must be shared with the processes that
            submit the runs, and must not be confined to one tenant.
        workers: The Temporal namespace to take runs from.
        deps: What tools and rules get as `context.deps`.
        runs_at_once: The most runs that this worker advances at the same time.
        sweep: How many seconds to wait between searches of the journal for runs whose signal was
            lost.
    """

    @activity.defn(name=workflow.ACTIVITY)
    async def advance(run_id: str) -> float | None:
        """Advance the run. Return the seconds until it is next due, or None if it never is."""
        due.server_is_stopping.set(activity.is_worker_shutdown)
        try:
            async with _heartbeat():
                run = await in_thread(lambda: agent.journal.run(run_id))
                if due.can_move(run):
                    run = await agent.aresume(run, deps=deps)
            return due.seconds_of_rest(run, now())
        except Exception as error:
            _log.error("%s", error, exc_info=not isinstance(error, HandrailError))
            if isinstance(error, HandrailError) and not isinstance(error, Unavailable):
                return None  # trying again at once would not help
            kind = type(error).__name__
        raise ApplicationError(kind)  # with no text and no cause, which might quote the run

    check_is_shared(agent.journal)
    agent.journal.scope.check_is_whole("A worker")  # the tenants' runs share one queue
    await in_thread(lambda: agent.journal.length(""))  # fails now if the journal cannot be opened
    client = await workers.client()
    try:
        await client.workflow_service.describe_namespace(
            DescribeNamespaceRequest(namespace=client.namespace)
        )
    except RPCError as error:
        raise Unreachable(f"Temporal answered: {error}") from None
    async with Worker(
        client,
        task_queue=queue_of(agent.name),
        workflows=[workflow.RunWorkflow],
        activities=[advance],
        max_concurrent_activities=runs_at_once,
        max_cached_workflows=0,  # replay is cheap, and a waiting run then takes no memory
        graceful_shutdown_timeout=_STOP,
    ):
        _log.info("Taking the runs of %s, in %s.", agent.name, agent.journal.location)
        await _Sweeper(agent, workers).sweep_for_ever(sweep)


@contextlib.asynccontextmanager
async def _heartbeat() -> AsyncIterator[None]:
    async def beat() -> None:
        while True:
            await asyncio.sleep(workflow.HEARTBEAT.total_seconds() / 5)
            activity.heartbeat()

    beating = asyncio.create_task(beat())
    try:
        yield
    finally:
        beating.cancel()


class _Sweeper:
    def __init__(self, agent: Agent, workers: Workers) -> None:
        self._agent, self._workers = agent, workers
        self._seen: set[str] = set()
        self._reminded: dict[tuple[str, int], float] = {}

    async def sweep_for_ever(self, seconds: float) -> None:
        while True:
            try:
                for run in await in_thread(self._missed):
                    if not await self._workers.ahand_over(run):
                        break
                    self._reminded[_state(run)] = time.monotonic()
            except HandrailError as error:
                _log.error("%s", error)
            await asyncio.sleep(seconds)

    def _missed(self) -> list[Run]:
        """Return the runs that were also due at the last sweep, unless recently signalled."""
        journal, recently = self._agent.journal, time.monotonic() - _REMIND_SECONDS
        self._reminded = {state: at for state, at in self._reminded.items() if at > recently}
        before, self._seen = self._seen, set(journal.served_run_ids(self._agent.name, now()))
        missed = []
        for run_id in before & self._seen:
            with contextlib.suppress(NotFoundError, Altered):
                if _state(run := journal.run(run_id)) not in self._reminded and due.can_move(run):
                    missed.append(run)
        return missed


def _state(run: Run) -> tuple[str, int]:
    return run.id, sum(len(each.events) for each in run.tree())
