"""Asking an MCP server for its tools. None of them is called."""

import asyncio
import re
import shlex
import tempfile
from collections.abc import Mapping
from typing import Any

from handrail.core.errors import UsageError
from handrail.core.text import shorten
from handrail.tools.data_files import as_data

MAX_TOOLS = 100_000
_LAST_WORDS = 500


async def list_tools(
    server: str, *, timeout: float = 30, env: Mapping[str, str] | None = None
) -> list[dict[str, Any]]:
    """The definitions, in MCP's shape. `server` is an http(s) URL, or a command to start.

    A command runs without a shell, and gets `env` and the SDK's few basic variables only.
    """
    try:
        import mcp  # noqa: F401
    except ImportError:
        raise UsageError(
            "MCP needs an extra. Install it with: pip install 'handrail[mcp]'"
        ) from None
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            async with asyncio.timeout(timeout):
                tools: list[dict[str, Any]] = as_data(await _pages(_transport(server, env, log)))
                return tools
        except TimeoutError:
            cause = f"it did not finish within {timeout:g} seconds"
        except Exception as error:  # the SDK passes on whatever its transports raise
            cause = _cause(error)
        log.seek(max(0, log.seek(0, 2) - _LAST_WORDS))
        said = log.read().strip()
    raise UsageError(
        f"Cannot list the tools of {label(server)}: {cause}.{said and ' It wrote: '}{said}"
    )


def is_url(server: str) -> bool:
    return server.lower().startswith(("http://", "https://"))


def label(server: str) -> str:
    """Without a URL's credentials, path and query, or a command's arguments: any may be secret."""
    if is_url(server):
        return re.split(r"[/?#]", server)[2].rpartition("@")[2]
    return next(iter(server.split()), "")


def _transport(server: str, env: Mapping[str, str] | None, log: Any) -> Any:
    from mcp.client.stdio import StdioServerParameters, stdio_client

    if is_url(server):
        return server
    command, *arguments = shlex.split(server) or [""]
    return stdio_client(
        StdioServerParameters(command=command, args=arguments, env=dict(env or {})), errlog=log
    )


async def _pages(transport: Any) -> list[dict[str, Any]]:
    from mcp import Client

    tools: list[dict[str, Any]] = []
    cursor, seen = None, set[str | None]()
    async with Client(transport) as client:
        while cursor not in seen and len(tools) <= MAX_TOOLS:
            seen.add(cursor)
            page = await client.list_tools(cursor=cursor)
            tools += (
                t.model_dump(mode="json", by_alias=True, exclude_none=True) for t in page.tools
            )
            if not (cursor := page.next_cursor):
                return tools
    raise ValueError("its pages never end")


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return shorten(" ".join(str(error).split()), 300).rstrip(".") or type(error).__name__
