"""The requester's own yes, alone and beside an approver's."""

import itertools

import pytest

from handrail import Agent, DecisionError, Principal, allow, ask, tool
from handrail.core.errors import UsageError
from handrail.policy import approvers, confirm
from handrail.testing import ScriptedModel, call
from tests.support.tools import statuses, weather

ANN = Principal("ann", ["finance"], tenant="acme")
FAY, GUS = (Principal(name, ["finance"], tenant="acme") for name in ("fay", "gus"))
STRANGERS = [Principal("bob", ["approve"], "acme"), Principal("ann", ["finance"], "bolt"), "ann"]
RULES = [confirm("refund"), approvers("refund", by="finance", when={"amount": {"above": 500}})]


def asked(bank, amount, rules=RULES, principal=ANN):
    model = ScriptedModel(call("refund", client="Ann", amount=amount), "Done.")
    agent = Agent(model, [bank.refund, weather], rules=rules)
    return agent, agent.run("Refund me.", principal=principal)


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_nobody_else_decides(decision, bank):
    agent, run = asked(bank, 10, [*RULES, allow("refund")])
    for person in [*STRANGERS, FAY]:
        with pytest.raises(DecisionError):
            getattr(agent, decision)(run.pending[0], by=person)
    getattr(agent, decision)(run.pending[0], by=Principal("ann", tenant="acme"))
    assert agent.resume(run).status == "done" and len(bank.paid) == (decision == "approve")


@pytest.mark.parametrize("people", list(itertools.product([ANN, FAY, GUS], repeat=3)))
def test_a_large_refund_needs_the_customer_and_someone_else_in_any_order(people, bank):
    agent, run = asked(bank, 600)
    for count, person in enumerate(people, start=1):
        agent.approve(run.calls[0], by=person)
        is_complete = ANN in people[:count] and len(set(people[:count])) > 1
        assert agent.resume(run).status == ("done" if is_complete else "waiting")
        assert len(bank.paid) == is_complete


def test_an_edit_voids_the_other_yes(bank):
    agent, run = asked(bank, 600)
    agent.approve(run.pending[0], by=ANN)
    agent.approve(run.pending[0], by=FAY, arguments={"amount": 550})
    with pytest.raises(DecisionError, match="changed after you saw them"):
        agent.approve(run.pending[0], by=ANN)
    agent.resume(agent.approve(agent.resume(run).pending[0], by=ANN))
    assert bank.paid == [("Ann", 550)]


def test_the_customer_cannot_edit_their_way_past_the_approver(bank):
    agent, run = asked(bank, 10)
    run = agent.resume(agent.approve(run.pending[0], by=ANN, arguments={"amount": 9000}))
    assert run.missing(run.pending[0]) == ["approver"] and not bank.paid


def test_a_yes_from_before_the_rule_does_not_stand_in_for_the_customers(bank):
    agent, run = asked(bank, 10, rules=[])
    agent.approve(run.pending[0], by=FAY)
    run = Agent(ScriptedModel(), [bank.refund, weather], rules=RULES).resume(run)
    assert run.missing(run.pending[0]) == ["requester"] and not bank.paid


def test_nobody_can_confirm_for_an_unknown_user(bank):
    assert statuses(asked(bank, 10, principal=None)[1]) == ["refused"]


def test_the_model_is_told_that_the_tool_asks_by_itself(bank):
    agent, _ = asked(bank, 10)
    told = ["without asking the user" in spec.description for spec in agent.model.requests[0].tools]
    assert told == [True, False]


def test_the_customer_cannot_start_a_lost_call_again(scripted):
    @tool
    def refund() -> None:
        raise ConnectionError

    agent = scripted([refund], call("refund"), rules=[confirm(refund)])
    run = agent.resume(agent.approve(agent.run("Go.", principal=ANN).pending[0], by=ANN))
    with pytest.raises(DecisionError, match="someone else"):
        agent.settle(run.pending[0], by=ANN, retry=True)
    assert agent.settle(run.pending[0], by=FAY, outcome="failed").calls[0].status == "failed"


@pytest.mark.parametrize(
    "wrong",
    [{"tenant": ""}, {"tenant": 7}, {"attributes": ["a"]}, {"attributes": {"a": object()}}],
)
def test_a_principal_holds_only_what_can_be_stored(wrong):
    with pytest.raises(UsageError):
        Principal("ann", **wrong)


def test_a_principal_comes_back_from_the_journal_unchanged(bank):
    ann = Principal("ann", tenant="acme", attributes={"ids": (1, 2.5), "vip": True, "é": None})
    agent, run = asked(bank, 10, principal=ann)
    assert {agent.journal.run(run.id).principal} == {ann}
    assert agent.resume(agent.approve(run.pending[0], by=ann)).status == "done" and bank.paid


def test_the_customer_alone_does_not_meet_an_ask_rule(bank):
    agent, run = asked(bank, 900, [confirm("refund"), ask("refund", reason="Staff must check")])
    assert agent.resume(agent.approve(run.pending[0], by=ANN)).status == "waiting"
    assert agent.resume(agent.approve(run.pending[0], by=FAY)).status == "done"
