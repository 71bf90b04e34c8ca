"""Serving one client over this process's input and output."""

import asyncio
import errno
import json
import os
import re
import sys
import threading
from collections.abc import AsyncIterator
from typing import Any

import mcp_types as types
from mcp.server.stdio import stdio_server

from handrail.integrations.mcp import exact
from handrail.integrations.mcp.gateway.serving import Gateway

MAX_MESSAGE_BYTES = 16 * 2**20
_ID = rb'"id": ?(0|[1-9]\d{0,18}|"[\w-]*")'
_FIRST_ID = re.compile(rb'\{(?:"jsonrpc": ?"2.0", ?)?' + _ID)
_LAST_ID = re.compile(rb'(?:"jsonrpc": ?"2.0"|\}), ?' + _ID + rb"\}\s*$")


class Wire:
    """Takes both for itself, so that nothing that a module or a tool prints can reach the client.

    The SDK's own takes them only once it serves, and its reader keeps a process from exiting.
    """

    def __init__(self) -> None:
        sys.stdout.flush()
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        with open(os.devnull) as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)

    async def serve(self, gateway: Gateway) -> None:
        streams: Any = self._lines(), self
        server = gateway.server
        try:
            async with stdio_server(*streams) as (reading, writing):
                await server.run(reading, writing, server.create_initialization_options())
        except* BrokenPipeError:
            pass
        finally:
            await gateway.aclose()

    async def write(self, text: str) -> None:
        try:
            self._output.write(exact.for_wire(text).encode())
            self._output.flush()
        except OSError as error:  # Windows reports a closed pipe as an invalid argument
            if error.errno != errno.EINVAL:
                raise
            raise BrokenPipeError from error

    async def flush(self) -> None:
        pass

    async def _lines(self) -> AsyncIterator[str]:
        loop, lines, room = (
            asyncio.get_running_loop(),
            asyncio.Queue[bytes](),
            threading.Semaphore(16),
        )

        def read() -> None:
            while room.acquire():
                line = self._input.readline(MAX_MESSAGE_BYTES)
                if _is_cut(line):
                    self._refuse(line)
                    line = b"\n"
                loop.call_soon_threadsafe(lines.put_nowait, line)
                if not line:
                    return

        threading.Thread(target=read, daemon=True).start()
        while line := await lines.get():
            room.release()
            if not line.isspace():
                yield exact.for_sdk(line.decode(errors="replace"))

    def _refuse(self, start: bytes) -> None:
        """Skip the rest of a message, and answer it if its id is at either end."""
        rest, end = start, start[-200:]
        while _is_cut(rest):
            rest = self._input.readline(MAX_MESSAGE_BYTES)
            end = (end + rest[-200:])[-200:]
        found = _FIRST_ID.match(start) or _LAST_ID.search(end)
        said = f"A request can have up to {MAX_MESSAGE_BYTES:,} bytes."
        error = {"code": types.INVALID_REQUEST, "message": said}
        answer = {"jsonrpc": "2.0", "id": found and json.loads(found[1]), "error": error}
        self._output.write(json.dumps(answer).encode() + b"\n")
        self._output.flush()


def _is_cut(line: bytes) -> bool:
    return len(line) == MAX_MESSAGE_BYTES and not line.endswith(b"\n")
