"""Cancelling from outside, while a run is being driven."""

import asyncio
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from handrail import Agent, Journal, Tool
from handrail.gate import decisions
from handrail.journal import Conflict
from handrail.models import Model
from handrail.testing import call
from tests.support.database import on_both_databases
from tests.support.tools import statuses

pytestmark = on_both_databases


def cancelled_once(began, agent, then=lambda: None):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(agent.run, "Go.")
        assert began.wait(20)
        decisions.cancel(Journal(), Journal().run_ids()[0], by="alice")
        then()
        return running.result(20)


def test_a_request_to_the_model_is_dropped():
    began = threading.Event()

    class Silent(Model):
        async def reply(self, request, on_text=None):
            began.set()
            await asyncio.Event().wait()

    assert cancelled_once(began, Agent(Silent())).status == "cancelled"


@pytest.mark.parametrize(("effect", "expected"), [("read", "failed"), ("write", "succeeded")])
def test_a_read_is_dropped_and_an_effect_finishes(effect, expected, scripted):
    began, release = threading.Event(), threading.Event()
    slow = Tool.from_schema("slow", "", {}, lambda _: began.set() or release.wait(), effect=effect)
    later = Tool.from_schema("later", "", {}, str, effect="write")
    agent = scripted([slow, later], [call("slow"), call("later")])
    run = cancelled_once(began, agent, release.set if effect == "write" else lambda: None)
    assert (run.status, statuses(run)) == ("cancelled", [expected, "refused"])


def test_an_interruption_during_a_commit_that_does_not_land(scripted):
    """The reply and the start of its call are one commit, so then there is no such call."""

    def beaten(journal, run, expected, balances):
        if not run.calls:
            return submit(journal, run, expected, balances)
        monkeypatch.undo()
        asyncio.current_task().cancel()
        landing = Future()
        asyncio.get_running_loop().call_later(0.01, landing.set_exception, Conflict())
        return landing

    submit = Journal.submit
    agent = scripted([Tool.from_schema("look", "", {}, str, effect="read")], call("look"))
    with pytest.MonkeyPatch.context() as monkeypatch, pytest.raises(asyncio.CancelledError):
        monkeypatch.setattr(Journal, "submit", beaten)
        asyncio.run(agent.arun("Go."))
