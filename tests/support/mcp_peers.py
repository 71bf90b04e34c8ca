"""MCP servers and clients for tests."""

import contextlib
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters

from handrail import Journal, Principal
from tests.support.processes import HANDRAIL

SDK_SERVER = [sys.executable, str(Path(__file__).with_name("sdk_server.py"))]
GENERATIONS = ["legacy", "2026-07-28"]


class Plain:
    """The files of one `plain_server.py`."""

    def __init__(self, name="plain", **tools):
        self.name = name
        self.command = [sys.executable, str(Path(__file__).with_name("plain_server.py")), name]
        self.offer(**tools)

    def offer(self, **tools):
        schema = {"type": "object", "properties": {"path": {"type": "string"}}}
        listed = [
            {"name": x, "description": "Do.", "inputSchema": schema} | y for x, y in tools.items()
        ]
        self.list(*listed)

    def list(self, *listed):
        Path("draft").write_text(json.dumps(listed))
        Path("draft").replace(f"{self.name}.json")

    def answer(self, method, **result):
        Path(f"{self.name}.results").write_text(json.dumps({method: result}))

    def heard(self, method="tools/call"):
        lines = Path(f"{self.name}.log").read_text().split("\n")[:-1]
        return [message for message in map(json.loads, lines) if message["method"] == method]


def does(**what):
    return {"does": what}


def through(*arguments, **options):
    """The official client, on `handrail mcp` with these arguments."""
    command, *words = *HANDRAIL, "mcp", *arguments
    return Client(
        StdioServerParameters(command=command, args=words, env=dict(os.environ)), **options
    )


@contextlib.contextmanager
def over_http(*arguments):
    """Yields the URL."""
    command = [*HANDRAIL, "mcp", *arguments, "--http", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
    assert server.returncode == 0


def said(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


@contextlib.contextmanager
def verbatim(*arguments, mode="legacy", transport="stdio"):
    """Yields `call(name, arguments)`, which sends that very text and returns the reply's."""
    ids, version = itertools.count(1), "2025-06-18" if mode == "legacy" else mode
    about = {"protocolVersion": version, "clientInfo": {"name": "test", "version": "1"}}
    meta = {
        f"io.modelcontextprotocol/{k}": x for k, x in (about | {"clientCapabilities": {}}).items()
    }

    def request(method, params, name=None):
        head = f'"jsonrpc": "2.0", "id": {next(ids)}, "method": "{method}"'
        return send(f'{{{head}, "params": {params}}}', name)

    def call(name, arguments):
        envelope = "" if mode == "legacy" else f', "_meta": {json.dumps(meta)}'
        return request(
            "tools/call", f'{{"name": "{name}", "arguments": {arguments}{envelope}}}', name
        )

    with _stdio(arguments) if transport == "stdio" else _http(arguments, version) as send:
        if mode == "legacy":
            request("initialize", json.dumps(about | {"capabilities": {}}))
            send('{"jsonrpc": "2.0", "method": "notifications/initialized"}', None)
        yield call


@contextlib.contextmanager
def _stdio(arguments):
    def send(message, _):
        print(message, file=server.stdin, flush=True)
        return server.stdout.readline() if '"id"' in message else ""

    with subprocess.Popen([*HANDRAIL, "mcp", *arguments], stdin=-1, stdout=-1, text=True) as server:
        yield send


@contextlib.contextmanager
def _http(arguments, version):
    def send(message, name):
        routing = {"Mcp-Method": "tools/call", "Mcp-Name": name} if name else {}
        reply = client.post(url, content=message, headers=routing)
        if session := reply.headers.get("mcp-session-id"):
            client.headers["mcp-session-id"] = session
        return reply.text

    headers = {
        "Authorization": f"Bearer {Journal().tokens.create(Principal('ann', ['ask']))}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": version,
    }
    with over_http(*arguments) as url, httpx2.Client(headers=headers, timeout=60) as client:
        yield send
