"""The same key gives the same run, however the requests overlap."""

import asyncio
import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from handrail import Agent, File, Limits, Principal, events, tool
from handrail.agent import keys
from handrail.core.errors import KeyReused, ModelError, NotFoundError, UsageError
from handrail.core.fold import fold
from handrail.core.messages import Reply
from handrail.core.values import Lease
from handrail.models import Model
from handrail.testing import call
from tests.support.processes import python
from tests.support.tools import Bank, wait_until

ANN = Principal("ann")
NOTE, REFUND = call("add_note", client="Bo"), call("refund", client="Bo", amount=5)


class Slow(Model):
    """Asks for `first`, and then answers. Each request takes long enough for others to arrive."""

    name = "slow"

    def __init__(self, first=NOTE):
        self.first, self.asked = first, 0

    async def reply(self, request, on_text=None):
        self.asked += 1
        await asyncio.sleep(0.15)
        if isinstance(self.first, Exception):
            raise self.first
        return Reply("Done.") if len(request.messages) > 1 else Reply(calls=(self.first,))


def test_every_way_in_gives_the_one_run(scripted):
    agent = scripted([(bank := Bank()).add_note], NOTE, "Done.")
    begun = agent.start("Go.", key="k")
    done = agent.run("Go.", key="k")
    *updates, streamed = agent.stream("Go.", key="k")
    assert done.id == begun.id and len(bank.notes) == 1
    assert done == streamed == agent.submit("Go.", key="k") == agent.run("Go.", key="k")
    assert updates == [*done.events, events.TextDelta("Done.")]


@pytest.mark.parametrize(("first", "status", "asked"), [(NOTE, "done", 2), (REFUND, "waiting", 1)])
@pytest.mark.both_databases
def test_racing_threads_share_each_request_and_effect(first, status, asked):
    bank, barrier = Bank(), threading.Barrier(6)
    agent = Agent(Slow(first), [bank.add_note, bank.refund])

    def retry(_):
        barrier.wait()
        return agent.run("Go.", key="k", principal=ANN)

    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(retry, range(6)))
    assert {(run.id, run.status) for run in runs} == {(runs[0].id, status)}
    assert (agent.model.asked, len(bank.notes)) == (asked, asked - 1)


def test_a_retry_waits_for_an_effect_and_a_delegate():
    @tool(effect="write")
    async def work() -> str:
        """Work."""
        await asyncio.sleep(0.2)
        return "ok"

    inner = Agent(Slow(call("work")), [work], name="clerk")
    agent = Agent(Slow(call("clerk", task="Work.")), [inner.as_tool("Works.")])

    async def both():
        return await asyncio.gather(*[agent.arun("Go.", key="k") for _ in range(2)])

    assert [run.text for run in asyncio.run(both())] == ["Done."] * 2
    assert (agent.model.asked, inner.model.asked) == (2, 2)


def test_a_waiting_caller_takes_over_from_one_that_was_cancelled():
    agent = Agent(Slow(), [(bank := Bank()).add_note])

    async def overlap():
        first = asyncio.create_task(agent.arun("Go.", key="k"))
        await asyncio.to_thread(wait_until, lambda: agent.model.asked)
        second = asyncio.create_task(agent.arun("Go.", key="k"))
        await asyncio.sleep(0.05)
        first.cancel()
        return await second

    assert asyncio.run(overlap()).text == "Done." and len(bank.notes) == 1


def test_a_failure_answers_those_who_waited_and_a_later_retry_tries_again():
    agent = Agent(Slow(ModelError("Overloaded.")), [Bank().add_note])

    async def three():
        return await asyncio.gather(*[agent.arun("Go.", key="k") for _ in range(3)])

    assert {run.error for run in asyncio.run(three())} == {"Overloaded."}
    assert agent.model.asked == 1
    agent.model.first = NOTE
    assert agent.run("Go.", key="k").text == "Done."


PROCESS = """
    import os, sys, time
    from handrail import Agent
    from handrail.testing import ScriptedModel

    def think(request):
        open("asked", "a").write("x")
        time.sleep(0.5) if sys.argv[1] == "lives" else os._exit(9)
        return "Theirs."

    Agent(ScriptedModel(think)).run("Go.", key="k")
"""


@pytest.mark.both_databases
def test_a_caller_in_another_process_is_waited_for(scripted, tmp_path):
    with ThreadPoolExecutor() as pool:
        other = pool.submit(python, PROCESS, "lives")
        wait_until((tmp_path / "asked").exists)
        assert scripted([]).run("Go.", key="k").text == "Theirs."
        other.result()


def test_a_caller_that_died_strands_nothing(scripted):
    python(PROCESS, "dies", status=9)
    assert scripted([], "Ours.").run("Go.", key="k").text == "Ours."


def test_a_silent_caller_on_another_machine_is_taken_for_dead(scripted):
    agent = scripted([], "Ours.")
    start = agent.using(journal=":memory:").start("Go.", key="k").start
    lease = Lease("elsewhere", 1, "token", keys.SILENT_SECONDS)
    long_ago = start.at - timedelta(seconds=2 * keys.SILENT_SECONDS)
    agent.journal.append(fold([replace(start, at=long_ago, lease=lease)]), 0)
    assert agent.run("Go.", key="k").text == "Ours."


def test_a_retry_after_an_approval_goes_on(scripted):
    agent = scripted([(bank := Bank()).refund], REFUND, "Paid.")
    waiting = agent.run("Go.", key="k")
    assert agent.run("Go.", key="k") == waiting
    agent.approve(waiting.pending[0], by="boss")
    assert agent.run("Go.", key="k").text == "Paid." and len(bank.paid) == 1


def test_a_key_is_scoped_to_the_agent_principal_and_tenant(scripted):
    people = [None, ANN, Principal("bo"), *(Principal("ann", tenant=x) for x in "ab")]
    agents = [scripted([], name=name) for name in "xy"]
    ids = [agent.submit("Go.", key="k", principal=who).id for agent in agents for who in people]
    assert len(set(ids)) == 10
    assert ids[1] == hashlib.sha256(json.dumps(["x", "ann", "k"]).encode()).hexdigest()[:16]
    firsts = [agents[0].start("Hi.", principal=who) for who in people[1:]]
    following = [agents[0].start("More.", key="next", continuing=run) for run in firsts]
    assert [run.principal for run in following] == people[1:]


def test_a_stored_key_that_was_not_scoped_to_the_kept_principal_still_holds(scripted):
    agent = scripted([], "Hello.")
    first = agent.run("Hi.", principal=ANN)
    start = agent.using(journal=":memory:").submit("More.", key="k").start
    start = replace(start, principal=ANN, continues=events.Earlier(first.id, len(first.events)))
    agent.journal.append(fold([start]), 0)
    assert agent.submit("More.", key="k", continuing=first).id == start.run_id


@pytest.mark.parametrize(
    "other",
    [
        {"untrusted": "An e-mail."},
        {"tool_choice": "none"},
        {"instructions": "Be brief."},
        {"limits": Limits(steps=25)},
        {"history": [{"role": "user", "content": "Hi."}]},
        {"files": File(b"PNG", "image/png")},
        {"output": int},
    ],
)
def test_a_key_with_another_request_is_refused(scripted, other):
    agent = scripted([])
    agent.start("Go.", key="plain")
    assert agent.start("Go.", key="k", **other) == agent.start("Go.", key="k", **other)
    for prompt, key, options in (("Go.", "plain", other), ("Go.", "k", {}), ("No.", "k", other)):
        with pytest.raises(KeyReused):
            agent.run(prompt, key=key, **options)


def test_a_retry_is_known_after_the_agents_settings_have_changed(scripted):
    options = {"key": "k", "files": File(b"a" * 5000, "text/plain"), "instructions": "Be brief."}
    first = scripted([], instructions="Old.").start("Go.", **options)
    changed = scripted([], instructions="New.", limits=Limits(result_bytes=1000))
    assert changed.start("Go.", **options) == first
    with pytest.raises(KeyReused):
        changed.start("Go.", **options | {"files": File(b"a" * 4999 + b"b", "text/plain")})


def test_a_refused_request_cancels_nothing(scripted):
    agent = scripted([Bank().refund], "Hello.", REFUND)
    agent.run("Hi.", key="k")
    waiting = agent.run("Refund.")
    for options in ({"key": "k"}, {"files": "missing.pdf"}, {"key": b"k"}):
        with pytest.raises(UsageError):
            agent.run("Hi.", continuing=waiting, **options)
    assert agent.journal.run(waiting.id) == waiting


def test_an_erased_run_keeps_its_key(scripted):
    agent = scripted([], "Hello.")
    agent.journal.erase(by="dpo", run_id=agent.run("Hi.", key="k").id)
    with pytest.raises(NotFoundError, match="erased"):
        agent.run("Hi.", key="k")


@pytest.mark.parametrize(("theirs", "ours"), [("a", "b"), ("a", None), (None, "b")])
def test_another_tenants_run_seems_not_to_exist(scripted, theirs, ours):
    agent = scripted([])
    run, erased = (agent.start("Hi.", principal=Principal("ann", tenant=theirs)) for _ in "12")
    agent.journal.erase(by="dpo", run_id=erased.id)
    said = set()
    for run_id in (run.id, erased.id, "0" * 16):
        with pytest.raises(NotFoundError) as refused:
            agent.run("More.", continuing=run_id, principal=Principal("ann", tenant=ours))
        said.add((refused.type, str(refused.value).replace(run_id, "")))
    assert len(said) == 1 and agent.journal.run(run.id) == run
