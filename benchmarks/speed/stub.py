"""A Chat Completions server that asks for so many calls, one a reply, and then answers.

It keeps no state. The prompt, and after it each call's id, says how many calls are still to come
and how long to think. It prints its address.
"""

import asyncio
import contextlib
import json
import re
import secrets
import subprocess
import sys
from collections.abc import Iterator

from aiohttp import web

_ORDER = re.compile(rb"todo(\d+)wait(\d+)")


def prompt(rounds: int, milliseconds: int = 0) -> str:
    return f"todo{rounds}wait{milliseconds}"


@contextlib.contextmanager
def running() -> Iterator[str]:
    """In a process of its own. Yields its address."""
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


async def complete(request: web.Request) -> web.Response:
    body = await request.read()
    order = _ORDER.match(body, body.rindex(b"todo"))
    rounds, milliseconds = int(order[1]), int(order[2])
    message = {"role": "assistant", "content": "Finished."}
    if rounds:
        function = {"name": "add_0", "arguments": json.dumps({"a": rounds, "b": 1})}
        call_id = f"call_{prompt(rounds - 1, milliseconds)}"
        message["content"] = None
        message["tool_calls"] = [{"id": call_id, "type": "function", "function": function}]
    await asyncio.sleep(milliseconds / 1000)
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if rounds else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    head = {"id": secrets.token_hex(8), "object": "chat.completion", "created": 1, "model": "stub"}
    return web.json_response(head | {"choices": [choice], "usage": usage})


async def serve() -> None:
    app = web.Application(client_max_size=2**26)
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve())
