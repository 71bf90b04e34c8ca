"""A client for each interface. Each adds the time that its user would wait to `seconds`.

The library runs in this process, and each command is a new process. The HTTP server and the
gateway are processes that are already running, so their start is not timed.
"""

import contextlib
import getpass
import json
import os
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mcp
from anyio.from_thread import start_blocking_portal
from mcp.types import ElicitResult

from benchmarks.speed import stub
from handrail import Principal, Run

if TYPE_CHECKING:
    from benchmarks.interfaces.sites import Site

HANDRAIL = [sys.executable, "-m", "handrail"]
ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(Path(__file__).parents[2]),
    "PYTHONDONTWRITEBYTECODE": "",
}
Data = dict[str, Any]


class Client:
    title: str
    user = Principal(getpass.getuser())

    def __init__(self, site: "Site", servers: contextlib.ExitStack) -> None:
        self.site, self.seconds = site, 0.0

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began

    def ask(self, prompt: str, script: stub.Script, continuing: Run | None = None) -> Data:
        """Take a run to its end, approving any call that waits, and return it as JSON data."""
        stub.teach(self.site.url, {prompt: script})
        run = self.run(prompt, continuing)
        assert (run["status"], run["text"]) == ("done", script[-1]), run
        return run

    def call(self, *replies: list[stub.Call]) -> list[str]:
        """Make the calls of these replies, and return their results or refusals as text."""
        run = self.ask("See to the orders.", [*replies, "Finished."])
        return [str(call["result"]) for call in run["calls"]]

    def run(self, prompt: str, continuing: Run | None) -> Data:
        raise NotImplementedError


class Library(Client):
    title = "Library"

    def run(self, prompt: str, continuing: Run | None) -> Data:
        agent = self.site.agent
        with self.timed():
            run = agent.run(prompt, continuing=continuing, principal=self.user)
            for call in run.pending:
                agent.approve(call.id, by="alice")
                run = agent.resume(run.id)
            calls = [{"result": call.result} for call in run.calls]
            figures = {"sources": run.sources, "unsourced": run.unsourced}
        return {"status": run.status, "text": run.error or run.text, "calls": calls} | figures


class CommandLine(Client):
    title = "Command line"

    def command(self, *words: str) -> str:
        """Return what the command prints. It may exit with findings, or with a run that waits."""
        folder, command = self.site.folder, [*HANDRAIL, *words]
        with self.timed():
            done = subprocess.run(
                command, cwd=folder, env=ENVIRONMENT, input="", capture_output=True, text=True
            )
        assert done.returncode in (0, 1, 3) and done.stdout, done.stderr
        return done.stdout

    def json(self, *words: str) -> Any:
        return json.loads(self.command(*words, "--json"))

    def run(self, prompt: str, continuing: Run | None) -> Data:
        run = self.json("ask", prompt, *(("--continue", continuing.id) if continuing else ()))
        for call in run["pending"]:
            self.command("approve", call["id"])
            run = self.json("resume", run["id"])
        return run


class Http(Client):
    title = "HTTP API"

    def __init__(self, site: "Site", servers: contextlib.ExitStack) -> None:
        super().__init__(site, servers)
        command = [*HANDRAIL, "serve", "--port", "0", "--json"]
        server = subprocess.Popen(command, cwd=site.folder, env=ENVIRONMENT, stdout=subprocess.PIPE)
        servers.enter_context(server)
        servers.callback(server.kill)
        self._server = json.loads(server.stdout.readline())
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.json("/me")

    @contextlib.contextmanager
    def request(self, path: str, body: Data | None = None) -> Iterator[Any]:
        """Send a GET, or a POST if there is a body, and time it until the block ends."""
        token, data = self._server["token"], None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self._server['url']}/api{path}", data, headers)
        with self.timed(), self._opener.open(request, timeout=120) as response:
            yield response

    def json(self, path: str, body: Data | None = None) -> Any:
        with self.request(path, body) as response:
            return json.load(response)

    def run(self, prompt: str, continuing: Run | None) -> Data:
        run = self.json("/runs", {"prompt": prompt, "continuing": continuing and continuing.id})
        run = self._follow(run["id"], until_waiting=True)
        for call in run["pending"]:
            self.json(f"/calls/{call['id']}/approve", {})
            run = self._follow(run["id"], until_waiting=False)
        return run

    def _follow(self, run_id: str, until_waiting: bool) -> Data:
        with self.request(f"/runs/{run_id}/events") as lines:
            for line in lines:
                if line == b"event: run\n":
                    run = json.loads(next(lines).removeprefix(b"data: "))
                    if until_waiting and run["pending"]:
                        break
        return run


class Gateway(Client):
    """The official MCP client makes the calls itself, so no model takes part."""

    title = "Gateway"

    def __init__(self, site: "Site", servers: contextlib.ExitStack) -> None:
        super().__init__(site, servers)
        program, *words = *HANDRAIL, *site.gateway
        start = mcp.StdioServerParameters(
            command=program, args=words, cwd=site.folder, env=ENVIRONMENT
        )
        self.portal = servers.enter_context(start_blocking_portal())
        client = mcp.Client(start, elicitation_callback=self._approve)
        self.mcp = servers.enter_context(self.portal.wrap_async_context_manager(client))

    def call(self, *replies: list[stub.Call]) -> list[str]:
        results = []
        with self.timed():
            for calls in replies:
                started = [self.portal.start_task_soon(self.mcp.call_tool, *x) for x in calls]
                results += [each.result() for each in started]
        return ["".join(part.text for part in result.content) for result in results]

    @staticmethod
    async def _approve(context: Any, question: Any) -> ElicitResult:
        fields = question.requested_schema["properties"]
        boxes = {name: True for name, field in fields.items() if field["type"] == "boolean"}
        return ElicitResult(action="accept", content=boxes)


INTERFACES = (Library, CommandLine, Http, Gateway)
