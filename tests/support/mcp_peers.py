"""MCP servers and clients for tests."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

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
        Path("draft").write_text(json.dumps(listed))
        Path("draft").replace(f"{self.name}.json")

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
