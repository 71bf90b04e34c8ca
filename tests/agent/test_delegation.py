import pytest

from handrail import Agent, Context, Journal, Limits, Principal, tool
from handrail.core.errors import ModelError
from handrail.core.messages import Reply
from handrail.core.values import Usage
from handrail.gate import decisions
from handrail.testing import ScriptedModel, call
from tests.support.database import on_both_databases
from tests.support.tools import statuses, weather

pytestmark = on_both_databases

TASK = call("clerk", task="Look after Eve.")
LYON = call("weather", city="Lyon")
REFUND = call("refund", client="A", amount=1)


@pytest.fixture
def pair(bank, scripted):
    """A caller and its clerk, with the same tools."""

    def make(caller_steps, clerk_steps, **options):
        tools = [weather, bank.refund, bank.add_note]
        clerk = scripted(tools, *clerk_steps, name="clerk", journal=":memory:")
        return scripted([*tools, clerk.as_tool("Does chores.")], *caller_steps, **options)

    return make


def test_the_delegate_shares_principal_deps_journal_and_usage_but_not_history(scripted):
    @tool(effect="read")
    def who(context: Context) -> str:
        return f"{context.principal.id} {context.deps}"

    answer = Reply("It is Ann.", usage=Usage(5, 1))
    clerk = scripted([who], call("who"), answer, name="clerk", journal=":memory:")
    caller = scripted([clerk.as_tool("Does chores.")], TASK, Reply("Done.", usage=Usage(7, 2)))
    run = caller.run("Secret.", principal=Principal("ann"), deps="db")
    assert (run.calls[0].result, run.usage) == ("It is Ann.", Usage(12, 3))
    assert run.delegates[0].calls[0].result == "ann db"
    assert [message.text for message in clerk.model.requests[0].messages] == ["Look after Eve."]
    assert (Journal().run(run.id), clerk.journal.run_ids()) == (run, [])


def test_its_approvals_surface_in_the_caller_and_survive_a_restart(pair, bank):
    run = pair([[TASK, LYON, call("add_note", client="B")]], [REFUND]).run("Go.")
    assert (run.status, statuses(run)) == ("waiting", ["delegated", "succeeded", "ready"])
    assert decisions.inbox(Journal()) == list(run.pending) and run.pending[0].name == "refund"
    assert run.id in Journal().run_ids(status="waiting")

    later = pair(["Done."], ["Refunded."])
    assert later.resume(run.id) == run
    assert later.approve(run.pending[0].id, by="alice").id == run.id
    done = later.resume(run.pending[0].run_id)
    assert (done.id, done.text, len(bank.paid), len(bank.notes)) == (run.id, "Done.", 1, 1)


@pytest.mark.parametrize(
    ("caller_steps", "clerk_steps", "waits"),
    [
        ([TASK, "ok"], [call("add_note", client="Eve"), "ok"], False),
        ([LYON, TASK], [call("add_note", client="Eve")], True),  # the task is not the user's words
        ([LYON, TASK, "ok"], [call("add_note", client="Ann"), "ok"], False),
        ([TASK, call("add_note", client="Eve")], [LYON, "ok"], True),
        ([TASK, call("add_note", client="Eve"), "ok"], ["ok"], False),
        ([TASK, TASK], [LYON, "ok", call("add_note", client="Eve")], True),
        ([call("add_note", client="Ann"), TASK], [call("add_note", client="Ann")], True),
        ([TASK, call("add_note", client="Ann")], [call("add_note", client="Ann"), "ok"], True),
    ],
)
def test_trust_and_repeats_pass_both_ways(caller_steps, clerk_steps, waits, pair):
    assert pair(caller_steps, clerk_steps).run("Help Ann.").status == (
        "waiting" if waits else "done"
    )


def test_what_a_delegate_read_still_counts_in_the_next_turn(pair):
    agent = pair([TASK, "ok", call("add_note", client="Eve")], [LYON, "ok"])
    assert agent.run("Again.", continuing=agent.run("Go.")).status == "waiting"


def test_a_rejection_cannot_be_got_round_by_delegating(pair, bank):
    agent = pair([REFUND, TASK, "ok"], [REFUND, "ok"])
    run = agent.resume(agent.reject(agent.run("Go.").pending[0].id, by="alice").id)
    assert (run.delegates[0].calls[0].refusal, bank.paid) == ("denied", [])


def test_the_limits_are_shared(pair):
    run = pair([LYON, TASK], [LYON, LYON], limits=Limits(steps=4)).run("Go.")
    assert run.status == "failed" and "limit of 4 steps" in run.error


def test_a_failure_inside_is_resumed_where_it_stopped(pair, bank):
    agent = pair([TASK, "Done."], [call("add_note", client="A"), ModelError("Down."), "Noted."])
    run = agent.run("Go.")
    assert run.error == "Agent clerk failed: Down."
    assert (agent.resume(run.id).text, len(bank.notes)) == ("Done.", 1)


def test_three_levels_deep_and_cancelled_from_the_top(bank):
    agent = Agent(ScriptedModel(REFUND), [bank.refund], name="clerk")
    for _ in range(2):
        agent = Agent(ScriptedModel(TASK), [agent.as_tool("Does chores.")], name="clerk")
    run = agent.run("Go.")
    agent.approve(run.pending[0].id, by="alice")
    cancelled = agent.cancel(run.id)
    assert [each.status for each in cancelled.tree()] == ["cancelled"] * 3
    assert (agent.resume(run.id).status, bank.paid) == ("cancelled", [])


def nested(bank, middle_steps, leaf_steps, **options):
    leaf = Agent(ScriptedModel(*leaf_steps), [bank.add_note, weather], name="clerk")
    tools = [bank.add_note, weather, leaf.as_tool("Does chores.")]
    middle = Agent(ScriptedModel(*middle_steps), tools, name="clerk")
    return Agent(ScriptedModel(TASK), [middle.as_tool("Does chores.")], **options).run("Go.")


def test_the_agent_in_the_middle_counts_for_repeats_and_limits(bank):
    note = call("add_note", client="A")
    assert (nested(bank, [note, TASK], [note]).status, len(bank.notes)) == ("waiting", 1)
    run = nested(bank, [LYON, LYON, TASK], [LYON] * 9, limits=Limits(steps=6))
    assert sum(each.steps for each in run.tree()) == 6
