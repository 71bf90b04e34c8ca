import asyncio
import threading
import time
from datetime import timedelta

import pytest

from handrail import Context, DecisionError, Deferred, Gate, Journal, ToolError, tool
from handrail.agent import due
from handrail.core.errors import UsageError
from handrail.gate import decisions, leases, upkeep
from handrail.gate.ledger import now
from handrail.testing import call
from handrail.tools.results import RemoteError
from tests.support.processes import python
from tests.support.tools import statuses, wait_until

PAY = call("pay", client="Ann")


def raising(error):
    def fail():
        raise error

    return fail


def payer(reconcile, work=raising(OSError()), **options):
    @tool(effect="write", trusted=True, reconcile=reconcile, **options)
    def pay(client: str) -> str:
        return work()

    return pay


not_found = raising(ToolError("The bank has no such payment."))


@pytest.fixture
def killed():
    """A run whose process died in the tool."""
    python("""
        import os
        from handrail import Agent, tool
        from handrail.testing import ScriptedModel, call

        @tool(effect="write", trusted=True, reconcile=lambda: None)
        def pay(client: str) -> str:
            os._exit(0)

        Agent(ScriptedModel(call("pay", client="Ann")), [pay]).run("Go.")
    """)
    return next(Journal().runs())


@pytest.mark.parametrize("is_async", [False, True])
def test_a_result_is_found_and_nobody_is_ever_needed(is_async, scripted):
    def find(client, context: Context):
        return {"paid": client, "key": context.idempotency_key, "token": "hunter2"}

    async def find_later(client, context: Context):
        return find(client, context)

    agent = scripted([payer(find_later if is_async else find)], PAY, "Paid.", secrets=["hunter2"])
    pending = []
    agent.journal.subscribe(lambda run, _: pending.extend(run.pending))
    run = agent.run("Go.")
    assert run.calls[0].result == f'{{"paid":"Ann","key":"{run.id}-1","token":"[secret removed]"}}'
    assert not pending and next(agent.journal.audit()).result_source == "reconcile"


@pytest.mark.parametrize(("error", "again"), [(OSError(), "failed"), (TimeoutError(), "waiting")])
def test_an_effect_that_did_not_happen_fails(error, again, scripted):
    """After a timeout the service may still act, so a repeat needs a person."""
    steps = [PAY, PAY, "Sorry."] if again == "failed" else [PAY, PAY]
    run = scripted([payer(not_found, raising(error))], *steps).run("Go.")
    assert statuses(run) == ["failed", again] and "no such payment" in run.calls[0].result


async def hang():
    await asyncio.Event().wait()


def stop_part_way():
    yield "half"
    raise ToolError("No more.")


@pytest.mark.parametrize(
    "reconcile",
    [
        *(lambda: None, lambda: False, lambda: [], lambda: (x for x in ())),
        *(raising(KeyError()), raising(RemoteError("500")), hang, stop_part_way),
    ],
)
def test_anything_else_cannot_tell(reconcile, scripted):
    agent = scripted([payer(reconcile, timeout=0.2)], PAY)
    run = agent.run("Go.")
    (lost,) = run.pending
    assert lost.status == "unknown" and "reconcile could not tell" in lost.reason
    assert not due.can_move(run) and agent.resume(run).events == run.events


def test_a_resume_asks_again(scripted):
    answers = [None, "Found."]
    agent = scripted([payer(lambda: answers.pop(0))], PAY, "Paid.")
    assert (run := agent.run("Go.")).pending
    assert agent.resume(run).calls[0].result == "Found."


@pytest.mark.parametrize("ends_during_the_lookup", [False, True])
def test_no_is_not_believed_while_the_attempt_may_still_act(ends_during_the_lookup, scripted):
    release, ended = threading.Event(), threading.Event()

    def work():
        release.wait()
        ended.set()
        raise OSError

    def find():
        if ends_during_the_lookup:
            release.set()
            ended.wait()
            time.sleep(0.02)
        not_found()

    run = scripted([payer(find, work, timeout=0.3)], PAY).run("Go.")
    assert "may still be running" in run.pending[0].reason
    release.set()


def test_a_late_result_agrees_with_what_was_found(scripted):
    release = threading.Event()
    agent = scripted([payer(lambda: "Found.", release.wait, timeout=0.2)], PAY, "Paid.")
    run = agent.run("Go.")
    release.set()
    wait_until(lambda: not upkeep.shutdown.is_delayed())
    assert agent.journal.run(run.id).calls == run.calls and statuses(run) == ["succeeded"]


@pytest.mark.parametrize(
    ("find", "status"), [(lambda: "Found.", "succeeded"), (not_found, "failed")]
)
def test_the_process_that_resumes_after_a_kill_asks(find, status, killed, scripted):
    assert due.can_move(killed) and not decisions.inbox(Journal())
    run = scripted([payer(find)], "Done.").resume(killed)
    assert statuses(run) == [status] and run.calls[0].changed_nothing == (status == "failed")


def test_a_server_takes_up_a_run_whose_other_call_waits_for_a_person(scripted):
    agent = scripted([payer(lambda: "Found."), tool(lambda: None, name="ask")], [PAY, call("ask")])
    agent.journal.subscribe(lambda run, _: served.append(due_now(run)))
    served = []

    def due_now(run):
        ids = agent.journal.served_run_ids(agent.name, now())
        return run.status == "waiting" and statuses(run)[0] == "unknown" and ids == [run.id]

    agent.resume(agent.submit("Go."))
    assert any(served)


def test_a_process_in_another_container_is_not_known_to_be_dead(killed, scripted, monkeypatch):
    monkeypatch.setattr(leases, "_NAMESPACE", 1)
    assert "may still be running" in scripted([payer(not_found)]).resume(killed).pending[0].reason


def test_people_see_a_call_that_no_process_takes_up(killed, scripted, monkeypatch):
    monkeypatch.setattr("handrail.core.run.RECONCILE_WITHIN", timedelta(minutes=-1))
    assert "no process has resumed" in decisions.inbox(Journal())[0].reason
    run = scripted([payer(lambda: "Found.")], "Done.").resume(killed)
    assert run.status == "done" and "could not tell" not in repr(run.events)


def test_a_tool_that_has_lost_its_reconcile_leaves_the_call_to_a_person(killed, scripted):
    assert "has changed" in scripted([payer(None)]).resume(killed).pending[0].reason


def test_work_that_is_under_way_is_deferred(killed, scripted):
    agent = scripted([payer(lambda: Deferred("job"))], "Done.")
    (job,) = agent.resume(killed).deferred
    assert agent.resume(agent.complete(job, result="Paid.")).status == "done"


def test_expired_work_that_is_not_found_may_yet_happen(scripted):
    pay = payer(not_found, lambda: Deferred("job", expires=timedelta(microseconds=1)))
    agent = scripted([pay], PAY, PAY)
    assert statuses(agent.resume(agent.run("Go."))) == ["failed", "waiting"]


def test_a_gate_reconciles():
    calls = [{"id": "1", "name": "pay", "arguments": {"client": "Ann"}}]
    submission = Gate([payer(lambda client: client)]).submit(calls, key="1", run_id="chat")
    assert submission.results[0].text == "Ann"


def test_it_is_checked_at_the_start_and_is_no_part_of_the_fingerprint():
    assert payer(not_found).fingerprint == payer(None).fingerprint
    assert payer(not_found).stubbed(str).reconcile is None  # an evaluation asks no real system
    with pytest.raises(UsageError, match="reconcile of pay"):
        Gate([payer(lambda customer: None)])
    with pytest.raises(UsageError, match="only reads"):
        tool(not_found, effect="read", reconcile=not_found)


def test_a_person_settles_with_a_result(scripted):
    agent = scripted([payer(None)], PAY, "Paid.", secrets=["hunter2"])
    (lost,) = agent.run("Go.").pending
    for _ in range(2):
        run = agent.settle(lost, by="ann", result={"id": "hunter2"}, note="On the statement.")
    with pytest.raises(DecisionError, match="another result"):
        agent.settle(lost, by="ann", result={"id": 2})
    assert agent.resume(run).calls[0].result == '{"id":"[secret removed]"}'
    assert "On the statement." in agent.model.results[0].text
