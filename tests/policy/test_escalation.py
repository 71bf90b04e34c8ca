from datetime import timedelta

import pytest

from handrail import Agent, Principal
from handrail.core import events as e
from handrail.core.errors import DecisionError, UsageError
from handrail.gate import ledger
from handrail.policy import approvers
from handrail.testing import ScriptedModel, call

HOUR = timedelta(hours=1)
RULE = approvers("refund", "finance", escalate_to="cfo", escalate_after=HOUR)
REFUND = call("refund", client="Zoé", amount=1)
FIN, CFO = Principal("fin", ["finance"]), Principal("cy", ["cfo", "approve"])


@pytest.fixture
def wait(monkeypatch):
    real = ledger.datetime

    def forward(period):
        class Later(real):
            @classmethod
            def now(cls, tz=None):
                return real.now(tz) + period

        monkeypatch.setattr(ledger, "datetime", Later)

    return forward


def escalations(run):
    return [event.roles for event in run.events if isinstance(event, e.CallEscalated)]


@pytest.mark.parametrize("edit", [None, {"amount": 2}])
def test_the_other_role_may_decide_only_after_the_wait(edit, scripted, bank, wait):
    agent = scripted([bank.refund], REFUND, "Done.", rules=[RULE])
    (waiting,) = agent.run("Go.").pending
    with pytest.raises(DecisionError, match="lacks the role finance"):
        agent.approve(waiting, by=CFO)
    wait(HOUR)
    run = agent.resume(agent.approve(waiting, by=CFO, arguments=edit))
    assert (run.status, len(bank.paid), escalations(run)) == ("done", 1, [("cfo",)])
    assert not agent.journal.verify().problems


@pytest.mark.parametrize(
    "today",
    [
        approvers("refund", "finance"),
        approvers("refund", "finance", escalate_to="cfo", escalate_after=2 * HOUR),
    ],
)
def test_todays_rule_is_checked_at_the_start(today, scripted, bank, wait):
    agent = scripted([bank.refund], REFUND, rules=[RULE])
    (waiting,) = agent.run("Go.").pending
    wait(HOUR)
    approved = agent.approve(waiting, by=CFO)
    assert scripted([bank.refund], rules=[today]).resume(approved).status == "waiting"
    assert not bank.paid


def test_it_reaches_only_its_own_rules_seat_and_only_while_that_is_open(scripted, bank, wait):
    agent = scripted([bank.refund], REFUND, REFUND, rules=[RULE, approvers("refund", "legal")])
    (first,), (second,) = agent.run("Go.").pending, agent.run("Go.").pending
    agent.approve(second, by=FIN)
    wait(HOUR)
    agent.approve(first, by=CFO)
    assert agent.approve(first, by=FIN).status == "waiting"
    assert not escalations(agent.approve(second, by=Principal("lee", ["legal"])))


def test_the_inbox_and_the_api_know_before_anything_has_recorded_it(bank, wait):
    from fastapi.testclient import TestClient

    from handrail.console import create_app

    agent = Agent(ScriptedModel(REFUND, "Done."), [bank.refund], rules=[RULE])
    (waiting,) = agent.run("Go.").pending
    app = create_app(agent, passes={"cy": CFO}, hosts=["testserver"])
    with TestClient(app, headers={"Authorization": "Bearer cy"}) as client:
        assert waiting.id not in client.get("/api/inbox").text
        wait(HOUR)
        assert waiting.id in client.get("/api/inbox").text
        assert client.post(f"/api/calls/{waiting.id}/approve").status_code == 200


@pytest.mark.parametrize(
    "options",
    [
        {"by": "finance", "escalate_to": "cfo"},
        {"by": "finance", "escalate_after": HOUR},
        {"escalate_to": "cfo", "escalate_after": HOUR},
        {"by": "finance", "escalate_to": "cfo", "escalate_after": 3600},
        {"by": "finance", "escalate_to": "cfo", "escalate_after": HOUR, "expires": HOUR},
        {"remind_before": 2 * HOUR, "expires": HOUR},
    ],
)
def test_a_rule_that_could_not_work_is_refused(options):
    with pytest.raises(UsageError, match=r"escalate_|remind_"):
        approvers("refund", **options)
