"""A loopback server with two Chat Completions models. It prints its address.

The model at that address asks for a number of calls, one a reply, and then answers. It keeps no
state: the prompt, and after it each call's id, says how many calls are still to come and how long
to think. The model under `/scripted` gives the replies that `teach` has stored for the prompt.
"""

import asyncio
import contextlib
import http.client
import json
import re
import secrets
import subprocess
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from aiohttp import web

_ORDER = re.compile(rb"todo(\d+)wait(\d+)")
Call = tuple[str, dict[str, Any]]
Script = list[str | list[Call]]
"""Each reply is an answer, or a list of calls given as a tool's name and its arguments."""
_scripts: dict[str, Script] = {}


def prompt(rounds: int, milliseconds: int = 0) -> str:
    return f"todo{rounds}wait{milliseconds}"


def scripted(url: str) -> str:
    """Return Handrail's name for the scripted model of the stub at this address."""
    return f"chat:stub@{url}/scripted"


def teach(url: str, scripts: dict[str, Script]) -> None:
    """Store the replies that the scripted model will give to each prompt."""
    with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("PUT", "/v1/scripts", json.dumps(scripts))
        assert connection.getresponse().status == 204


@contextlib.contextmanager
def running() -> Iterator[str]:
    """Start the stub in a process of its own, and yield its address."""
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
    return web.json_response(_completion(message))


async def learn(request: web.Request) -> web.Response:
    _scripts.update(await request.json())
    return web.Response(status=204)


async def recite(request: web.Request) -> web.StreamResponse:
    """Give the next reply in the script of the latest prompt, streamed if the client asks."""
    body, step = await request.json(), 0
    for said in reversed(body["messages"]):
        if said["role"] == "user" and said["content"] in _scripts:
            break
        step += said["role"] == "assistant"
    reply = _scripts[said["content"]][step]
    if isinstance(reply, str):
        message = {"role": "assistant", "content": reply}
        deltas = [{"content": reply[at : at + 4]} for at in range(0, len(reply), 4)]
    else:
        functions = ({"name": name, "arguments": json.dumps(given)} for name, given in reply)
        calls = [
            {"index": at, "id": f"call_{secrets.token_hex(8)}", "type": "function", "function": x}
            for at, x in enumerate(functions)
        ]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
        deltas = [{"tool_calls": [each]} for each in calls]
    whole = _completion(message)
    if not body.get("stream"):
        return web.json_response(whole)
    head = whole | {"object": "chat.completion.chunk"}
    end = {"index": 0, "delta": {}, "finish_reason": whole["choices"][0]["finish_reason"]}
    chunks = [head | {"choices": [{"index": 0, "delta": x}], "usage": None} for x in deltas]
    lines = [*map(json.dumps, [*chunks, head | {"choices": [end]}]), "[DONE]"]
    events = "".join(f"data: {line}\n\n" for line in lines)
    return web.Response(text=events, content_type="text/event-stream")


async def orders(request: web.Request) -> web.Response:
    """Stand in for a REST API, for tools that are made from an OpenAPI document."""
    count = int(request.query["count"])
    return web.json_response([{"id": x, "status": "sent", "total": 7 * x} for x in range(count)])


def _completion(message: dict[str, Any]) -> dict[str, Any]:
    reason = "tool_calls" if "tool_calls" in message else "stop"
    choice = {"index": 0, "message": message, "finish_reason": reason}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    head = {"id": secrets.token_hex(8), "object": "chat.completion", "created": 1, "model": "stub"}
    return head | {"choices": [choice], "usage": usage}


async def serve() -> None:
    app = web.Application(client_max_size=2**26)
    app.router.add_post("/v1/chat/completions", complete)
    app.router.add_post("/v1/scripted/chat/completions", recite)
    app.router.add_put("/v1/scripts", learn)
    app.router.add_get("/v1/orders/{shop}", orders)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve())
