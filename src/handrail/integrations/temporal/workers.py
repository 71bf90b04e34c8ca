"""Handing runs to workers."""

import asyncio
import logging
from datetime import timedelta

from temporalio.client import Client
from temporalio.service import RPCError

from handrail.core.errors import HandrailError, UsageError
from handrail.core.run import Run
from handrail.integrations.temporal import workflow
from handrail.journal import Journal
from handrail.support.threads import portal
from handrail.text.strings import shorten

_SECONDS = 5
_log = logging.getLogger("handrail")


class Unreachable(HandrailError):
    """Temporal did not answer."""


def queue_of(agent: str) -> str:
    return f"handrail-{agent}"


def check_is_shared(journal: Journal) -> None:
    if journal.location == ":memory:":
        raise UsageError("Workers need a journal that processes can share, not one in memory.")


class Workers:
    """The workers of one Temporal namespace, to which you can hand runs.

    Args:
        address: The host and port of the Temporal server.
        namespace: The Temporal namespace that the workers use.
        api_key: The key to connect with. Giving a key turns TLS on.
        tls: Whether to connect with TLS.
        client: A Temporal client of your own, which replaces the other arguments.
    """

    def __init__(
        self,
        address: str = "localhost:7233",
        *,
        namespace: str = "default",
        api_key: str | None = None,
        tls: bool = False,
        client: Client | None = None,
    ) -> None:
        self._address, self._namespace, self._api_key = address, namespace, api_key
        self._tls, self._client = tls or bool(api_key), client

    def hand_over(self, run: Run) -> bool:
        """Tell the workers that a run is new, or that it has a new decision.

        Returns False if Temporal cannot be reached. A worker then finds the run in the journal
        later, so you need not try again.

        Args:
            run: A run that was begun with `agent.submit`. Any other run raises `UsageError`.
        """
        return portal.call(lambda: self.ahand_over(run))

    async def ahand_over(self, run: Run) -> bool:
        """The async form of `hand_over`."""
        if not run.start.is_served:
            raise UsageError(f"Run {run.id} was not begun for workers. Resume it yourself.")
        try:
            async with asyncio.timeout(_SECONDS):
                await (await self.client()).start_workflow(
                    workflow.NAME,
                    run.id,
                    id=f"handrail-{run.id}",
                    task_queue=queue_of(run.start.agent),
                    start_signal=workflow.SIGNAL,
                    rpc_timeout=timedelta(seconds=_SECONDS),
                )
        except (Unreachable, RPCError, TimeoutError) as error:
            cause = str(error) or "Temporal did not answer."
            _log.warning("%s A worker will find run %s in the journal.", cause, run.id)
            return False
        return True

    async def client(self) -> Client:
        try:
            self._client = self._client or await Client.connect(
                self._address, namespace=self._namespace, api_key=self._api_key, tls=self._tls
            )
        except (RuntimeError, ValueError) as error:
            cause = (
                "connection refused"
                if "ConnectionRefused" in str(error)
                else shorten(str(error), 200)
            )
            raise Unreachable(f"Cannot reach Temporal at {self._address}: {cause}.") from None
        return self._client
