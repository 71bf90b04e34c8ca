"""Serving one client over this process's input and output."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator
from typing import Any

from mcp.server.stdio import stdio_server

from handrail.integrations.mcp.gateway.serving import Gateway

MAX_MESSAGE_BYTES = 16 * 2**20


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
        self._output.write(text.encode())

    async def flush(self) -> None:
        self._output.flush()

    async def _lines(self) -> AsyncIterator[str]:
        loop, lines, room = (
            asyncio.get_running_loop(),
            asyncio.Queue[bytes](),
            threading.Semaphore(16),
        )

        def read() -> None:
            while room.acquire():
                line = rest = self._input.readline(MAX_MESSAGE_BYTES)
                while len(rest) == MAX_MESSAGE_BYTES and not rest.endswith(b"\n"):
                    rest = self._input.readline(MAX_MESSAGE_BYTES)  # cut, so that it is refused
                loop.call_soon_threadsafe(lines.put_nowait, line)
                if not line:
                    return

        threading.Thread(target=read, daemon=True).start()
        while line := await lines.get():
            room.release()
            yield line.decode(errors="replace")
