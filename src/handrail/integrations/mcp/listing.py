"""Asking an MCP server for its tools, once. None of them is called."""

import contextlib
import logging
from collections.abc import Collection, Mapping
from typing import Any

from handrail.core.errors import ToolError, UsageError
from handrail.integrations.mcp.connection import Connection, at_home
from handrail.integrations.mcp.transports import Command, Endpoint


async def list_tools(
    server: str,
    *,
    timeout: float = 30,
    env: Mapping[str, str] | None = None,
    plain: Collection[str] = (),
) -> list[dict[str, Any]]:
    """Connect to an MCP server once, and return its tools' definitions in MCP's shape.

    No tool is called or pinned. Raises `UsageError` if the server cannot be reached.

    Args:
        server: An `http` or `https` URL, or a command to start with no shell.
        timeout: How many seconds the server has to start and to list its tools.
        env: The command's whole environment, apart from a few basic variables such as `PATH`.
        plain: The names in `env` that are not secret. The other values are removed from the
            definitions.
    """
    is_url = server.lower().startswith(("http://", "https://"))
    way = Endpoint(server) if is_url else Command(server, env or {}, plain=plain)
    connection = Connection(way.label, way, seconds=timeout)

    async def once() -> list[dict[str, Any]]:
        async with contextlib.aclosing(connection):
            await connection.ready()
            for name in connection.skipped:
                logging.getLogger("handrail").warning("%s", connection.why_skipped(name))
            return connection.listed or []

    try:
        return await at_home(once())
    except ToolError as error:
        raise UsageError(str(error)) from None
