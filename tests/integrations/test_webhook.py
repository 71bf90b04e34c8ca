import json
from datetime import timedelta

import pytest

from handrail import Deferred, Principal, Tool
from handrail.core.errors import UsageError
from handrail.integrations.webhook import Webhook
from handrail.policy import approvers, confirm
from handrail.testing import call
from tests.support.receivers import SECRET, Receiver
from tests.support.tools import wait_until, weather

pytestmark = pytest.mark.usefixtures("notifying")
REFUND = call("refund", client="Zoé", amount=1)


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.mark.parametrize("content", [False, True])
def test_a_wait_is_announced_signed_and_retried_unchanged(content, receiver, scripted, bank):
    receiver.status = lambda _: 503 if len(receiver.tried) == 1 else 200
    script = [call("weather", city="A"), REFUND]
    agent = scripted([bank.refund, weather], script, rules=[confirm("refund")])
    hook = Webhook(receiver.url, SECRET, content=content, console_url="https://ops.example/h/")
    agent.journal.subscribe(hook)
    (waiting,) = agent.run("Go.", principal=Principal("ann", tenant="acme")).pending
    wait_until(lambda: receiver.taken)
    first, second = receiver.tried
    assert first == second
    assert (first["type"], first["data"]["call_id"]) == ("call.waiting", waiting.id)
    assert first["data"]["link"] == f"https://ops.example/h/calls/{waiting.id}"
    assert first["data"]["confirm"] is True
    assert ("Zo" in json.dumps(first)) == content
    assert first["data"].get("tenant") == ("acme" if content else None)


def test_decisions_and_ends_of_runs_are_announced(receiver, scripted, bank):
    rules = [approvers("refund", count=2)]
    agent = scripted([bank.refund], REFUND, "Done.", REFUND, REFUND, rules=rules)
    agent.journal.subscribe(Webhook(receiver.url, SECRET, content=True))
    (waiting,) = agent.run("Go.").pending
    agent.approve(waiting, by="bob")
    agent.resume(agent.approve(waiting, by="cy"))
    agent.reject(agent.run("Go.").pending[0], by="bob")
    agent.cancel(agent.run("Go."))
    wait_until(lambda: len(receiver.taken) == 9)
    assert receiver.types == [
        *("call.waiting", "call.signed", "call.approved", "run.finished"),
        *("call.waiting", "call.rejected", "call.waiting", "call.refused", "run.cancelled"),
    ]
    assert (receiver.taken[2]["data"]["by"], receiver.taken[3]["data"]["text"]) == ("cy", "Done.")
    assert len({message["id"] for message in receiver.taken}) == 9


def test_an_unknown_outcome_is_announced_and_events_can_be_chosen(receiver, scripted):
    pay = Tool.from_schema("pay", "", {}, lambda _: 1 / 0, effect="write")
    agent = scripted([pay], "Hello.", call("pay"))
    agent.journal.subscribe(Webhook(receiver.url, SECRET, events=["call.unknown", "call.settled"]))
    agent.run("Hello.")
    agent.settle(agent.run("Go.").pending[0], by="bob", outcome="failed")
    wait_until(lambda: receiver.types == ["call.unknown", "call.settled"])


def test_only_what_neither_a_completion_nor_reconcile_ends_is_announced(receiver, scripted):
    def begin(_):
        return Deferred("job", expires=timedelta(seconds=0.5))

    pay = Tool.from_schema(
        "pay", "", {}, lambda _: 1 / 0, effect="write", trusted=True, reconcile=lambda: "Found."
    )
    export = Tool.from_schema("export", "", {}, begin, effect="write")
    agent = scripted([pay, export], call("pay"), call("export"))
    agent.journal.subscribe(Webhook(receiver.url, SECRET))
    (job,) = agent.run("Go.").deferred
    wait_until(lambda: receiver.taken)
    assert [(x["type"], x["data"]["call_id"]) for x in receiver.taken] == [("call.unknown", job.id)]


def test_escalation_reminder_and_expiry_come_with_nobody_at_work(receiver, scripted, bank):
    times = {"escalate_after": timedelta(seconds=0.1), "expires": timedelta(seconds=2)}
    rule = approvers("refund", "finance", escalate_to="cfo", **times)
    agent = scripted([bank.refund], REFUND, rules=[rule])
    agent.journal.subscribe(Webhook(receiver.url, SECRET))
    run = agent.run("Go.")
    wait_until(lambda: "call.expired" in receiver.types)
    assert receiver.types == ["call.waiting", "call.escalated", "call.reminder", "call.expired"]
    assert receiver.taken[1]["data"]["approver_roles"] == [["cfo", "finance"]]
    assert agent.journal.run(run.id).calls[0].refusal == "expired"
    assert not agent.journal.verify().problems


@pytest.mark.parametrize(
    "given",
    [
        {"url": "http://example.com"},
        {"secret": "hunter2"},
        {"events": "call.wating"},
        {"events": []},
        {"console_url": "javascript:alert(1)"},
        {"console_url": "https://example.com/signin?token=1"},
    ],
)
def test_an_unsafe_or_mistaken_setting_is_refused(given):
    with pytest.raises(UsageError):
        Webhook(**{"url": "https://example.com", "secret": SECRET} | given)
