from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from handrail import Context, DecisionError, Journal, events, tool
from handrail.core.errors import ModelError, NotFoundError, UsageError
from handrail.core.fold import fold
from handrail.gate import decisions
from handrail.gate.ledger import Draft, now
from handrail.testing import call
from tests.support.database import on_both_databases
from tests.support.tools import statuses, weather

pytestmark = on_both_databases

REFUND = call("refund", client="Dupont", amount=28.8)


def rewritten(run, change):
    """A journal in which `run` happened differently, with a chain that still verifies."""
    journal = Journal(":memory:")
    journal.append(fold(map(change, run.events)), expected=0)
    return journal


def test_an_approval_is_a_stored_pause(bank, scripted):
    run = scripted([bank.refund], REFUND).run("Refund Dupont.")
    (waiting,) = run.pending
    assert (run.status, waiting.arguments) == ("waiting", {"client": "Dupont", "amount": 28.8})
    assert decisions.inbox(Journal()) == [waiting]

    later = scripted([bank.refund], "Refunded.")
    assert later.resume(run.id) == run
    later.approve(waiting.id, by="alice")
    assert bank.paid == []
    done = later.resume(run.id)
    assert (done.text, done.calls[0].approval.by) == ("Refunded.", "alice")
    later.approve(waiting.id, by="bob")
    assert later.resume(run.id) == done
    assert bank.paid == [("Dupont", Decimal("28.8"))]
    assert decisions.inbox(Journal()) == []


def test_the_first_decision_stands(bank, scripted):
    agent = scripted([bank.refund], [REFUND, call("refund", client="Martin", amount=5)], "ok")
    first, second = agent.run("Go.").pending
    agent.approve(second.id, by="alice")
    assert (agent.resume(first.run_id).pending, bank.paid) == ((first,), [])
    agent.reject(first.id, by="bob", note="Too much.")
    with pytest.raises(DecisionError, match="rejected by bob"):
        agent.approve(first.id, by="alice")
    with pytest.raises(DecisionError, match="alice has approved"):
        agent.reject(second.id, by="bob")
    assert statuses(agent.resume(first.run_id)) == ["refused", "succeeded"]
    assert bank.paid == [("Martin", 5)]
    assert "Too much." in agent.model.results[0].text


def test_nobody_is_asked_about_an_invalid_call_or_one_already_rejected(bank, scripted):
    agent = scripted([bank.refund], REFUND, [REFUND, call("refund", client="Dupont")], "ok")
    run = agent.run("Go.")
    agent.reject(run.pending[0].id, by="alice")
    assert [each.refusal for each in agent.resume(run.id).calls] == [
        "rejected",
        "denied",
        "invalid",
    ]


def test_reads_do_not_wait_for_an_approval(bank, scripted):
    run = scripted([bank.refund, weather], [REFUND, call("weather", city="Lyon")]).run("Go.")
    assert statuses(run) == ["waiting", "succeeded"]


def test_a_stored_result_is_replayed_after_the_model_fails(bank, scripted):
    agent = scripted([bank.refund], REFUND, ModelError("down"), "ok")
    run = agent.run("Go.")
    agent.approve(run.pending[0].id, by="alice")
    assert agent.resume(run.id).status == "failed"
    assert (agent.resume(run.id).text, len(bank.paid)) == ("ok", 1)
    assert agent.model.requests[1] == agent.model.requests[2]


def test_a_tool_that_changed_during_the_wait_is_refused(bank, scripted):
    @tool(effect="irreversible")
    def refund(client: str, amount: Decimal) -> str:
        """Charge a client."""
        raise AssertionError("must not run")

    run = scripted([bank.refund], REFUND).run("Go.")
    later = scripted([refund], "ok")
    later.approve(run.pending[0].id, by="alice")
    assert later.resume(run.id).calls[0].refusal == "changed"


def test_arguments_that_changed_after_the_approval_are_refused(bank, scripted):
    agent = scripted([bank.refund], REFUND, "ok")
    run = agent.approve(agent.run("Go.").pending[0].id, by="alice")

    def richer(event):
        is_arguments = isinstance(event, events.CallValidated)
        return (
            replace(event, arguments=event.arguments.replace("28", "928"))
            if is_arguments
            else event
        )

    assert agent.using(journal=rewritten(run, richer)).resume(run.id).calls[0].refusal == "changed"
    assert bank.paid == []


@pytest.mark.parametrize("approved_in_time", [False, True])
def test_an_approval_expires_after_seven_days(approved_in_time, bank, scripted, monkeypatch):
    agent = scripted([bank.refund], REFUND, "ok")
    (waiting,) = agent.run("Go.").pending
    if approved_in_time:
        agent.approve(waiting.id, by="alice")
    monkeypatch.setattr(
        "handrail.gate.ledger.Draft", lambda run, *_: Draft(run, now() + timedelta(days=7))
    )
    with pytest.raises(DecisionError, match="expired"):
        agent.approve(waiting.id, by="alice")
    assert (agent.resume(waiting.run_id).calls[0].refusal, bank.paid) == ("expired", [])


def test_cancelling_refuses_what_has_not_started(bank, scripted):
    agent = scripted([bank.refund], REFUND)
    run = agent.run("Go.")
    agent.approve(run.pending[0].id, by="alice")
    assert agent.cancel(run.id, by="bob").calls[0].refusal == "cancelled"
    assert (agent.resume(run.id).status, bank.paid) == ("cancelled", [])


def test_a_decision_needs_a_real_call_a_person_and_one_meaning(bank, scripted):
    agent = scripted([bank.refund], REFUND)
    (waiting,) = agent.run("Go.").pending
    for missing in ("nope", waiting.run_id, f"{waiting.run_id}-2"):
        with pytest.raises(NotFoundError, match="no call"):
            agent.approve(missing, by="alice")
    with pytest.raises(UsageError, match="who decides"):
        agent.approve(waiting.id, by=" ")
    with pytest.raises(UsageError, match="one of"):
        agent.settle(waiting.id, by="alice", outcome="failed", retry=True)
    with pytest.raises(DecisionError, match="has not started"):
        agent.settle(waiting.id, by="alice", retry=True)


def test_resuming_with_the_wrong_parts_does_not_use_up_an_approval(scripted):
    @tool
    def pay(context: Context) -> str:
        return context.deps

    agent = scripted([pay], call("pay"), "ok")
    run = agent.approve(agent.run("Go.", deps="bank").pending[0], by="alice")
    with pytest.raises(UsageError, match="needs the tool pay"):
        scripted([weather]).resume(run, deps="bank")
    with pytest.raises(UsageError, match="pass deps= again"):
        agent.resume(run)
    assert agent.resume(run, deps="bank").calls[0].result == "bank"


def test_a_named_agent_that_has_lost_a_tool_refuses_its_call(bank, scripted):
    run = scripted([bank.refund], REFUND, name="billing").run("Go.")
    later = scripted([], "ok", name="billing")
    assert later.resume(later.approve(run.pending[0], by="alice")).calls[0].refusal == "changed"
