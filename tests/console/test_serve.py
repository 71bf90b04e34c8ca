"""The real command, in processes of its own."""

import contextlib
import getpass
import json
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from handrail.testing import call
from handrail.toolbox import SampleShop
from tests.support.console import client, follow, reaches, start
from tests.support.processes import HANDRAIL, handrail, python
from tests.support.tools import wait_until

EMAIL = call("send_email", to="ann@example.com", subject="Hello", body="Hello.")


@contextlib.contextmanager
def serve(provider, *options):
    command = [*HANDRAIL, "serve", "--port", "0", "--json", "--model", provider.chat, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.kill()


def test_the_printed_link_and_named_tokens(provider):
    token = handrail("token", "add", "fay", "--role", "approve,finance").stdout.strip()
    assert "already has" in handrail("token", "add", "fay", "--role", "ask", status=2).stderr
    assert "approve, finance" in handrail("token", "list").stdout
    with serve(provider) as (_, printed), client(printed["url"]) as owner:
        assert printed["url"].startswith("http://127.0.0.1:")
        assert "Sample shop" in owner.get(printed["link"], follow_redirects=True).text
        roles = ["approve", "ask", "audit", "complete"]
        me = {"id": getpass.getuser(), "roles": roles, "tenant": None, "attributes": {}}
        assert owner.get("/api/me").json() == me
        port = printed["url"].rpartition(":")[2]
        assert "Cannot listen" in handrail("serve", "--port", port, status=2).stderr
        with client(printed["url"], token) as fay:
            assert fay.get("/inbox").status_code == 200
            handrail("token", "revoke", "fay")
            assert fay.get("/inbox").status_code == 401


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_goes_on_after_a_restart(provider, ending):
    is_asked, has_ended = threading.Event(), threading.Event()
    provider.script(EMAIL, lambda _: (is_asked.set(), has_ended.wait(60), "Lost.")[-1], "Sent.")
    with serve(provider) as (process, first), client(first["url"], first["token"]) as owner:
        run = start(owner)
        stream = follow(owner, run["id"])
        seen = next(stream)[0]
        owner.post(f"/api/calls/{run['pending'][0]['id']}/approve")
        assert is_asked.wait(60)
        process.send_signal(ending)
        assert b"Traceback" not in process.communicate(timeout=30)[1]
        has_ended.set()
    with serve(provider) as (_, second), client(second["url"], second["token"]) as owner:
        assert reaches(owner, run["id"], "done")["text"] == "Sent."
        assert next(follow(owner, run["id"], after=seen))[0] == seen + 1
        owner.headers["Authorization"] = f"Bearer {first['token']}"
        assert owner.get("/api/me").status_code == 401
    assert len(list(SampleShop().outbox.iterdir())) == 1


APP = """
import asyncio, pathlib, time
from handrail import Agent, tool

@tool
async def pay():
    pathlib.Path("began").touch()
    await asyncio.sleep(1.5)

@tool(effect="read")
def look():
    if not pathlib.Path("began").exists():
        pathlib.Path("began").touch()
        time.sleep(60)

helper = Agent("{}", [look], name="helper")
agent = Agent("local", [pay, helper.as_tool("Looks.")])
"""


@pytest.mark.parametrize(
    "script",
    [[call("pay"), "Done."], [call("helper", task="Look."), call("look"), "Seen.", "Done."]],
    ids=["an effect", "a delegate"],
)
def test_a_stop_in_the_middle_of(provider, script):
    Path("app.py").write_text(APP.format(provider.chat))
    provider.script(*script, "Done.")  # the first server may ask just before it stops
    app = ("--agent", "app:agent")
    with serve(provider, *app) as (process, first), client(first["url"], first["token"]) as owner:
        run = start(owner, until=["waiting" if len(script) == 2 else "running"])
        for waiting in run["pending"]:
            owner.post(f"/api/calls/{waiting['id']}/approve")
        wait_until(Path("began").exists)
        process.terminate()
        process.wait(30)
    with serve(provider, *app) as (_, second), client(second["url"], second["token"]) as owner:
        assert reaches(owner, run["id"], "done")["calls"][0]["status"] == "succeeded"
        assert "CallLost" not in str(list(follow(owner, run["id"])))


def test_a_missing_extra_gives_the_command_that_installs_it():
    source = "import sys; sys.modules['fastapi'] = None; from handrail.cli import main; main()"
    assert "pip install 'handrail[console]'" in python(source, "serve", status=2).stderr


TRACED = """
from fastapi.testclient import TestClient
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export

from handrail import Agent, Principal
from handrail.console import create_app

trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
passes = {"Secret": Principal("ann", ["audit"])}
with TestClient(create_app(Agent("local"), passes=passes, hosts="testserver")) as client:
    client.get("/signin?token=Secret")
    assert client.get("/api/runs?q=Secret").status_code == client.get("/api/me").status_code == 200
"""


def test_an_applications_traces_hold_no_token_and_no_search():
    spans = python(TRACED).stdout
    assert "/api/me" in spans and "Secret" not in spans
