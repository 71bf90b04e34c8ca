"""Real workers, on a real Temporal server and PostgreSQL."""

import asyncio
import contextlib
import os
import runpy
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from temporalio import activity
from temporalio.client import Client

from handrail import Agent, Deferred, Journal, Tool
from handrail.integrations.temporal import Workers, work
from handrail.support.threads import portal
from handrail.testing import ScriptedModel, call
from tests.support.processes import HANDRAIL, ROOT, handrail, handrail_json
from tests.support.servers import free_port, new_schema, temporal
from tests.support.tools import statuses, wait_until

pytestmark = [pytest.mark.temporal, pytest.mark.postgres]
APP = """
import os
from datetime import timedelta
from handrail import Deferred, Agent, tool
from handrail.core.errors import ModelError
from handrail.policy import approvers
from handrail.testing import ScriptedModel, call

@tool
def pay(client: str) -> str:
    with open("effects", "a") as file:
        file.write(client)
    return f"paid {client}"

def reply(request):
    open("asked", "a").write("?")
    if os.path.exists("down"):
        raise {"model": ModelError, "bug": KeyError}[open("down").read()]("Zelda")
    return call("pay", client=request.messages[0].text) if len(request.messages) == 1 else "Zelda"

soon = approvers(pay, when={"client": {"equals": "Late"}}, expires=timedelta(seconds=2))
agent = Agent(ScriptedModel(*[reply] * 99), [pay], rules=[soon], name=os.environ["AGENT"])
"""


@pytest.fixture(scope="module")
def address():
    with temporal() as listening:
        yield listening


@pytest.fixture
def agent(address, cluster, monkeypatch):
    monkeypatch.setenv("HANDRAIL_JOURNAL", new_schema(cluster))
    monkeypatch.setenv("AGENT", os.urandom(4).hex())
    Path("app.py").write_text(APP)
    Path("handrail.toml").write_text(f'[temporal]\naddress = "{address}"')
    made = runpy.run_path("app.py")["agent"]
    yield made
    made.journal.close()


@contextlib.contextmanager
def working(agent, address, **options):
    async def start():
        return asyncio.create_task(work(agent, Workers(address), **options))

    async def stop():
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task

    task = portal.call(start)
    try:
        yield Workers(address)
    finally:
        portal.call(stop)


def reaches(agent, run_id, status):
    wait_until(lambda: agent.journal.run(run_id).status == status, 60)
    return agent.journal.run(run_id)


def history(address, run_id):
    async def fetch():
        handle = (await Client.connect(address)).get_workflow_handle(f"handrail-{run_id}")
        await asyncio.wait_for(handle.result(), 60)
        return b"".join(x.SerializeToString() for x in (await handle.fetch_history()).events)

    return asyncio.run(fetch())


def test_the_commands_hand_a_run_to_a_worker_and_no_content_goes_with_it(agent, address):
    with subprocess.Popen([*HANDRAIL, "worker", "--agent", "app:agent"]) as worker:
        try:
            asked = handrail_json("ask", "Zelda", "--agent", "app:agent", "--hand-over")
            (waiting,) = reaches(agent, asked["id"], "waiting").pending
            assert "workers have been told" in handrail("approve", waiting.id).stderr
            assert reaches(agent, asked["id"], "done").calls[0].attempt.lease.pid == worker.pid
        finally:
            worker.terminate()
    assert (worker.returncode, Path("effects").read_text()) == (0, "Zelda")
    kept = history(address, asked["id"])
    assert asked["id"].encode() in kept and b"Zelda" not in kept and b"pay" not in kept


def test_a_waiting_run_holds_no_worker_and_its_timer_ends_the_wait(agent, address):
    with working(agent, address, runs_at_once=1, sweep=3600) as workers:
        patient, late = agent.submit("Ann"), agent.submit("Late")
        assert workers.hand_over(patient) and reaches(agent, patient.id, "waiting")
        assert workers.hand_over(late)
        assert reaches(agent, late.id, "done").calls[0].refusal == "expired"
        workers.hand_over(agent.cancel(patient))
        assert history(address, patient.id)


def test_neither_a_lost_start_nor_a_lost_signal_strands_a_run(agent, address):
    with working(agent, address, sweep=0.2):
        run = agent.submit("Ann")
        assert not Workers(f"127.0.0.1:{free_port()}").hand_over(run)
        agent.approve(reaches(agent, run.id, "waiting").pending[0], by="alice")
        assert statuses(reaches(agent, run.id, "done")) == ["succeeded"]


@pytest.mark.parametrize("fault", ["model", "bug"])
def test_a_failed_run_waits_to_be_resumed_and_its_error_stays_out_of_the_history(
    fault, agent, address
):
    Path("down").write_text(fault)
    with working(agent, address, sweep=3600) as workers:
        workers.hand_over(run := agent.submit("Ann"))
        assert b"Zelda" not in history(address, run.id) and agent.journal.run(run.id).error
        Path("down").unlink()
        workers.hand_over(agent.resubmit(run))
        reaches(agent, run.id, "waiting")


def test_a_worker_that_may_not_write_does_not_ask_the_model(agent, address):
    signed = agent.using(journal=Journal(key="a key kept somewhere else"))
    with working(agent, address, sweep=3600) as workers:
        workers.hand_over(run := signed.submit("Ann"))
        assert history(address, run.id) and not Path("asked").exists()


def test_a_worker_that_is_stopping_starts_no_effect(agent, address):
    class Slow(ScriptedModel):
        async def reply(self, *request, **options):
            Path("asked").touch()  # noqa: ASYNC240
            await activity.wait_for_worker_shutdown()
            return await super().reply(*request, **options)

    paid = []
    pay = Tool.from_schema("pay", "", {}, paid.append, effect="write")
    slow = Agent(Slow(call("pay"), "Done."), [pay], name=agent.name)
    with working(slow, address, sweep=3600) as workers:
        workers.hand_over(run := slow.submit("Go."))
        wait_until(Path("asked").exists, 60)
    assert (statuses(agent.journal.run(run.id)), paid) == (["ready"], [])


def test_the_console_hands_its_runs_over(agent, address):
    from fastapi.testclient import TestClient

    from handrail import Principal
    from handrail.console import create_app

    person = Principal("ann", ["ask", "approve"])
    app = create_app(agent, authenticate=lambda _: person, workers=Workers(address))
    with TestClient(app, "http://127.0.0.1") as console:
        run_id = console.post("/api/runs", json={"prompt": "Ann"}).json()["id"]
        wait_until(lambda: not app.state.office.driver.live)
        assert len(Journal().run(run_id).events) == 1
        with working(agent, address, sweep=3600):
            (waiting,) = reaches(agent, run_id, "waiting").pending
            console.post(f"/api/calls/{waiting.id}/approve", json={}).raise_for_status()
            reaches(agent, run_id, "done")


def test_workers_are_killed_and_the_database_restarts():
    """The short form of the benchmark."""
    command = [sys.executable, ROOT / "benchmarks" / "workers.py", "--runs", "40", "--kills", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "kills 1, restarts 1" in done.stdout and "stranded 0, repeated 0, lost 0" in done.stdout


def test_a_timer_ends_deferred_work_and_the_worker_reconciles_it(agent, address):
    def begin(_):
        return Deferred("job", expires=timedelta(seconds=1))

    export = Tool.from_schema("export", "", {}, begin, effect="write", reconcile=lambda: "Found.")
    agent = Agent(ScriptedModel(call("export"), "Done."), [export], name=agent.name)
    with working(agent, address, sweep=3600) as workers:
        workers.hand_over(run := agent.submit("Go."))
        assert reaches(agent, run.id, "done").calls[0].result == "Found."
