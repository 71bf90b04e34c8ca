"""One of a server's tools, as the gate sees it."""

import asyncio
import functools
import re
from typing import Any, Protocol

import mcp_types as types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from handrail.core.errors import ToolError
from handrail.core.values import Schema, ToolSpec
from handrail.formats.adapt import wire_name
from handrail.gate.ledger import now
from handrail.integrations.mcp import content, definitions, exact, pins, redaction, relaying, wires
from handrail.integrations.mcp.connection import Connection, at_home
from handrail.text import mcp_notices, notices
from handrail.text.strings import clean
from handrail.tools.arguments import InvalidArguments
from handrail.tools.context import Context
from handrail.tools.options import Options
from handrail.tools.results import Failure, Parts, Unanswered
from handrail.tools.secrets import Secrets
from handrail.tools.tool import Tool, Validated

_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
# How long ago the definitions may have been compared with their pins, when a call is sent.
_MAX_AGE_FOR_READS, _MAX_AGE_FOR_EFFECTS = 30, 1
_SHARE_FOR_CONNECTING = 0.9


class Server(Protocol):
    """What a tool needs of the McpServer that made it."""

    name: str
    prefix: str
    connection: Connection


def mcp_name(name: str) -> str:
    """Return a name that MCP allows. It depends only on `name`, so it is stable."""
    return name if _NAME.fullmatch(name) else wire_name(name)


class McpTool(Tool[..., Any]):
    """A tool with a pinned definition. It is withheld while the server's definition differs."""

    def __init__(
        self, server: Server, pinned: pins.Definition, spec: ToolSpec, options: Options
    ) -> None:
        self.server, self.connection, self.pinned = server, server.connection, pinned
        self._compared: tuple[object, bool] = (None, False)
        super().__init__(spec, self._call, options)

    @property
    def is_withheld(self) -> bool:
        if (listed := self.connection.listed) is not self._compared[0]:
            today = self.connection.definitions.get(self.pinned["name"], {})
            self._compared = listed, pins.essence(today) != self.pinned
        return self._compared[1]

    @functools.cached_property
    def secrets(self) -> Secrets:
        return self.connection.way.secrets.long

    @functools.cached_property
    def promised_output(self) -> Schema | None:
        """An effect promises none: a person may settle it, and a client would call that invalid."""
        is_read = self.declaration.effect == "read"
        return definitions.output_for_clients(self.pinned) if is_read else None

    @property
    def remark(self) -> str:
        advice = " To declare its effect, use: handrail mcp review" * self.declaration.assumed
        return f"It goes to the MCP server {self.server.name}.{advice}"

    def validated(self, text: str) -> Validated:
        validated = super().validated(text)
        is_effect = self.declaration.effect != "read"
        # A file that is read and written back would lose what was hidden in it.
        if is_effect and self.connection.way.secrets and notices.SECRET in validated.text:
            raise InvalidArguments({(): mcp_notices.WRITES_PLACEHOLDER})
        return validated

    def invoke(self, text: str, context: Context) -> Any:
        return self._call(self._read(text)[0], context)

    async def _call(self, arguments: dict[str, Any], context: Context | None = None) -> Parts:
        result = await at_home(self._send(arguments, context))
        result = redaction.without(self.connection.way.secrets, result)
        if current := relaying.caller.get():
            current.result = result
        if result.is_error:
            raise Failure(content.as_parts(result))
        return content.as_parts(result)

    async def _send(
        self, arguments: dict[str, Any], context: Context | None, may_resend: bool = True
    ) -> types.CallToolResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            if context:
                context.progress(
                    connection.way.secrets.removed_from(message or ""), progress, total
                )

        connection, is_read = self.connection, self.declaration.effect == "read"
        # An effect sent after its deadline could arrive after a person has settled it as failed.
        left = (context.deadline - now()).total_seconds() if context else self.timeout
        try:
            async with asyncio.timeout(left * _SHARE_FOR_CONNECTING):
                client = await connection.ready(
                    _MAX_AGE_FOR_READS if is_read else _MAX_AGE_FOR_EFFECTS
                )
        except TimeoutError:
            left = 0
        if left <= 0:
            raise ToolError(mcp_notices.not_sent(connection.name))
        if self.is_withheld:
            raise ToolError(notices.WITHHELD)
        try:
            with connection.relays.during_call(left), wires.watching_posts() as taken_up:
                return await client.call_tool(
                    self.pinned["name"], exact.marked(arguments), None, report
                )
        except Exception as error:
            # Error codes cannot show this, because SDKs use the same codes after a tool has run.
            did_not_begin = bool(taken_up) and not any(taken_up)
            if (
                isinstance(error, SessionNotFoundError | ConnectionClosedError)
                and not error.__cause__
            ):
                connection.drop(client)
            if isinstance(error, SessionNotFoundError) and did_not_begin and may_resend:
                return await self._send(arguments, context, may_resend=False)
            cause = clean(connection.cause_of(error))
            if is_read or did_not_begin:
                raise ToolError(mcp_notices.failed(connection.name, cause)) from None
            raise Unanswered(f"the MCP server {connection.name} gave no result: {cause}") from None
