import itertools
import subprocess
import sys
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from handrail import Gate, Journal, Principal, ToolError, allow, tool
from handrail.gate.ledger import Draft, now
from handrail.policy import budget
from handrail.support.threads import blocking
from handrail.testing import call
from tests.support.database import on_both_databases
from tests.support.tools import Bank, statuses

pytestmark = on_both_databases

ANN = Principal("ann")
DAY = timedelta(days=1)
RUNS = (f"run{number}" for number in itertools.count())


@tool(effect="write", trusted=True)
def pay(amount: Decimal | None, how: str = "") -> None:
    if how:
        raise ToolError("Declined.") if how == "cleanly" else OSError


def spend(gate, amount, who="ann", **arguments):
    calls = [call("pay", amount=amount, **arguments)]
    return gate.submit(calls, run_id=next(RUNS), key="k", principal=Principal(who)).calls[0]


def test_a_total_per_principal_over_time(monkeypatch):
    gate = Gate([pay], rules=[budget(pay, 0.3, of="amount", per=DAY)])
    assert [spend(gate, 0.1).status for _ in range(4)] == ["succeeded"] * 3 + ["refused"]
    assert spend(gate, 0.3, "bob").status == "succeeded"
    raised = Gate([pay], rules=[budget(pay, 1, of="amount", per=DAY)])
    assert "0.7 of 1 in amount left" in spend(raised, 0.8).result
    monkeypatch.setattr("handrail.gate.ledger.Draft", lambda run, *_: Draft(run, now() + DAY))
    assert spend(gate, 0.3).status == "succeeded"
    assert Journal().verify().problems == {}


@pytest.mark.parametrize("amount", [-5, None])
def test_what_cannot_be_counted_is_refused(amount):
    assert (
        spend(Gate([pay], rules=[budget(pay, 9, of="amount", per=DAY)]), amount).refusal == "budget"
    )


def test_a_clean_failure_costs_nothing_and_an_unknown_outcome_does():
    gate = Gate([pay], rules=[budget(pay, 1, per=DAY)])
    assert spend(gate, 1, how="cleanly").status == "failed"
    lost = spend(gate, 1, how="badly")
    assert (lost.status, spend(gate, 1).status) == ("unknown", "refused")
    gate.settle(lost, by="alice", retry=True)
    again = gate.submit(
        [call("pay", amount=1, how="badly")],
        run_id=lost.run_id,
        key="k",
        principal=Principal("ann"),
    )
    assert again.calls[0].attempt != lost.attempt  # the retry is not charged a second time
    gate.settle(lost, by="alice", outcome="failed")
    assert spend(gate, 1).status == "succeeded"


def test_per_run_and_nobody_is_asked_about_what_will_not_fit(scripted):
    bank = Bank()
    calls = [call("refund", client=name, amount=60) for name in "AB"]
    agent = scripted(
        [bank.refund], calls, calls, rules=[budget("refund", 100, of="amount", per="run")]
    )
    assert statuses(agent.run("Go.")) == statuses(agent.run("Again.")) == ["waiting", "refused"]


def test_it_is_checked_again_when_an_approved_call_starts(scripted):
    bank = Bank()
    refund = call("refund", client="A", amount=60)
    agent = scripted(
        [bank.refund],
        refund,
        refund,
        "ok",
        "ok",
        rules=[budget("refund", 100, of="amount", per=DAY)],
    )
    runs = [agent.approve(agent.run("Go.").pending[0], by="alice") for _ in range(2)]
    assert [agent.resume(run).calls[0].refusal for run in runs] == [None, "budget"]


def test_tools_can_share_a_budget(scripted):
    bank = Bank()
    calls = [
        call("add_note", client="A"),
        call("refund", client="A", amount=1),
        call("add_note", client="B"),
    ]
    rules = [allow("refund"), budget(["refund", "add_note"], 2, per="run")]
    run = scripted([bank.refund, bank.add_note], *calls, "ok", rules=rules).run("Go.")
    assert statuses(run) == ["succeeded", "succeeded", "refused"]


RACER = """
import os
from datetime import timedelta
from handrail import Gate, Principal, tool
from handrail.policy import budget
from handrail.testing import call

@tool(effect="write")
def mail() -> None:
    with open("sent", "a") as file:
        file.write("x")

gate = Gate([mail], rules=[budget(mail, 10, per=timedelta(days=1))])
print(flush=True), input()
for n in range(8):
    gate.submit([call("mail")], run_id=f"{os.getpid()}-{n}", key="k", principal=Principal("ann"))
"""


def test_it_is_atomic_across_processes():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", RACER], **pipes) for _ in range(4)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)
    assert [racer.wait() for racer in racers] == [0] * 4
    assert len(Path("sent").read_text()) == 10


def test_a_start_that_relied_on_an_old_total_does_not_land(monkeypatch):
    """The race above, made certain: another run spends between this one's check and its commit."""
    rules = [budget(pay, 1, per=DAY)]
    gate, submit = Gate([pay], rules=rules), Journal.submit

    def overtaken(journal, run, *rest, **options):
        if journal is gate.journal and any(each.status == "started" for each in run.calls):
            other = Gate([pay], rules=rules)
            blocking(other.asubmit([call("pay", amount=1)], run_id="other", key="1", principal=ANN))
        return submit(journal, run, *rest, **options)

    monkeypatch.setattr(Journal, "submit", overtaken)
    assert spend(gate, 1).refusal == "budget"


def test_a_budget_on_every_tool_counts_a_delegates_too(scripted):
    clerk = scripted(
        [Bank().add_note], [call("add_note", client=name) for name in "AB"], "ok", name="clerk"
    )
    steps = [call("pay", amount=1), call("clerk", task="Go."), "ok"]
    run = scripted([pay, clerk.as_tool("Chores.")], *steps, rules=[budget("*", 3, per="run")]).run(
        "Go."
    )
    assert statuses(run.delegates[0]) == ["succeeded", "refused"]
