import pytest

from handrail import Agent, Gate, Journal, Principal
from handrail.testing import ScriptedModel, call
from tests.support.database import on_both_databases

pytestmark = on_both_databases
ANN = Principal("ann")


def say(prompt, after=None, by=ANN, name="desk"):
    agent = Agent(ScriptedModel("Yes."), name=name)
    return agent.run(prompt, continuing=after, principal=by)


def listed(by=ANN, limit=10, **page):
    return [(x.title, x.turns) for x in Journal().conversations(by, "desk", limit=limit, **page)]


def test_the_conversation_with_the_newest_turn_comes_first():
    first, second, _ = say("One"), say("Two"), say("Three")
    last = say("More", say("Again", first))
    assert listed() == [("One", 3), ("Three", 1), ("Two", 1)]
    (top,) = Journal().conversations(ANN, "desk", limit=1)
    assert (top.id, top.last_at, top.is_waiting) == (first.id, last.start.at, False)
    assert listed(limit=1, after=first.id) == [("Three", 1)]
    assert listed(after=second.id) == listed(after="nothing") == []


def test_only_that_persons_chats_with_that_agent_are_listed(bank):
    namesake = Principal("ann", tenant="acme")
    theirs = say("Namesake", by=namesake)
    say("Bob", by=Principal("bob")), say("Other agent", name="other")
    Gate([bank.refund], name="desk").submit([], key="k", run_id="g", principal=ANN, prompt="Gate")
    clerk = Agent(
        ScriptedModel(call("refund", client="A", amount=1)), [bank.refund], name="desk"
    ).as_tool(name="clerk", description="Chores.")
    boss = Agent(ScriptedModel(call("clerk", task="Refund A.")), [clerk], name="desk")
    run = boss.run("Delegate", principal=ANN)
    assert (listed(), listed(namesake)) == ([("Delegate", 1)], [("Namesake", 1)])
    assert Journal().conversations(ANN, "desk", limit=1)[0].is_waiting
    assert Journal().turns(run.id) == [(run.id, len(run.events), "waiting")]
    assert Journal().turns(run.delegates[0].id) == []
    assert Journal().of_tenant(None).turns(theirs.id) == []


@pytest.mark.parametrize("tenant", [None, "acme"])
def test_a_conversation_outlives_its_first_turn(tenant):
    ann = Principal("ann", tenant=tenant)
    first = say("Secret", by=ann)
    second, fork = say("Second", first, ann), say("Fork", first, ann)
    Journal().erase(run_id=first.id, by="dpo")
    third = say("Third", second, ann)
    assert listed(ann) == [("Second", 3)]
    for turn in (first, fork, third):
        found = Journal().of_tenant(tenant).turns(turn.id)
        assert [each.id for each in found] == [first.id, second.id, fork.id, third.id]
        assert [each.status for each in found] == ["erased", "done", "done", "done"]
    assert Journal().of_tenant("other").turns(first.id) == []
    assert Journal().verify().problems == {}
