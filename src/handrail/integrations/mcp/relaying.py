"""Relaying a server's logs and questions to the client that made the call."""

import contextlib
import contextvars
import time
from collections.abc import Collection, Iterator
from typing import Any, Protocol

import mcp_types as types

from handrail.core.errors import UsageError
from handrail.integrations.mcp import redaction
from handrail.tools.secrets import Secrets

KINDS = ("elicitation", "sampling")


class Caller(Protocol):
    """A call that came through the gateway."""

    result: types.CallToolResult | None
    """The server's own result, which has more structure than the journal keeps."""

    @property
    def owner(self) -> object: ...

    def log(self, message: types.LoggingMessageNotificationParams) -> None: ...

    async def ask(self, request: Any) -> Any:
        """Put the request to the client, and return its answer or an ErrorData."""


caller: contextvars.ContextVar[Caller | None] = contextvars.ContextVar("caller", default=None)


class Relays:
    """Tracks one server's calls in progress, and routes its messages to their callers."""

    def __init__(self, name: str, may_ask: Collection[str], secrets: Secrets) -> None:
        if isinstance(may_ask, str) or set(may_ask) - set(KINDS):
            raise UsageError(f"may_ask is a list out of {' and '.join(KINDS)}.")
        self._name, self._may_ask, self._secrets = name, may_ask, secrets
        self._under_way: list[Caller | None] = []
        self._deadlines: list[float] = []

    @property
    def are_idle(self) -> bool:
        """Whether every call has ended or timed out. A hung call must not block a restart."""
        return max(self._deadlines, default=0) < time.monotonic()

    def callbacks(self) -> dict[str, Any]:
        """Return the SDK's callbacks. Roots are left out: a server may read them as permission."""
        asking = {"elicitation": self._elicit, "sampling": self._sample}
        allowed = {f"{kind}_callback": asking[kind] for kind in self._may_ask}
        forms = types.ElicitationCapability(form=types.FormElicitationCapability())
        return allowed | {
            "elicitation_capabilities": forms,
            "logging_callback": self._log,
            "log_level": "info",
        }

    @contextlib.contextmanager
    def during_call(self, seconds: float) -> Iterator[None]:
        self._under_way.append(current := caller.get())
        self._deadlines.append(deadline := time.monotonic() + seconds)
        try:
            yield
        finally:
            self._under_way.remove(current)
            self._deadlines.remove(deadline)

    def _caller(self) -> Caller | None:
        """Find a message's caller. Before 2026-07-28 it names no call, so in doubt return None."""
        if current := caller.get():
            return current
        owners = {id(each and each.owner) for each in self._under_way}
        return self._under_way[-1] if len(owners) == 1 else None

    async def _log(self, message: types.LoggingMessageNotificationParams) -> None:
        if current := self._caller():
            current.log(redaction.without(self._secrets, message))

    async def _elicit(self, _: object, params: types.ElicitRequestParams) -> Any:
        # The prefix keeps the question from passing for Handrail's own request for approval.
        said = {"message": f"The server {self._name} asks: {params.message}"}
        return await self._ask(types.ElicitRequest(params=params.model_copy(update=said)))

    async def _sample(self, _: object, params: types.CreateMessageRequestParams) -> Any:
        return await self._ask(types.CreateMessageRequest(params=params))

    async def _ask(self, request: Any) -> Any:
        if current := self._caller():
            return await current.ask(redaction.without(self._secrets, request))
        return types.ErrorData(code=types.INVALID_REQUEST, message="There is nobody to ask.")
