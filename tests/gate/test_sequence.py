"""What becomes of a reply's later effects when an earlier one does not happen."""

import pytest

from handrail import Gate, ToolError, allow, deny, tool
from handrail.testing import call
from tests.support.tools import statuses, weather


@tool(effect="irreversible", trusted=True)
def debit(account: str) -> None:
    if account in ("empty", "down"):
        raise ToolError("Insufficient funds.") if account == "empty" else OSError


@tool(effect="irreversible", trusted=True)
def credit(account: str) -> None: ...


TOOLS, UNASKED = [debit, credit, weather], [allow([debit, credit])]
CREDIT = call("credit", account="B")


def test_only_later_effects_of_other_tools_are_skipped_and_the_model_can_ask_again(scripted):
    reply = [
        call("credit", account="first"),
        call("debit", account="empty"),
        CREDIT,
        call("weather", city="Lyon"),
        call("debit", account="full"),
    ]
    run = scripted(TOOLS, reply, CREDIT, "ok", rules=UNASKED).run("Go.")
    assert statuses(run) == ["succeeded", "failed", "refused", *["succeeded"] * 3]
    assert "debit, which came before it in the same reply, failed" in run.calls[2].result
    submitted = Gate(TOOLS, rules=UNASKED).submit(reply, run_id="chat", key="1")
    assert statuses(submitted) == statuses(run)[:-1]


@pytest.mark.parametrize(
    "first", [call("debit", account=7), call("debit", account="frozen"), call("debit_account")]
)
def test_nobody_is_asked_about_an_effect_after_one_that_was_refused(first, scripted):
    rules = [deny(debit, when={"account": {"equals": "frozen"}})]
    run = scripted(TOOLS, [first, CREDIT], "No.", rules=rules).run("Go.")
    assert (run.status, run.calls[1].refusal, run.calls[1].held_at) == ("done", "skipped", None)


@pytest.mark.parametrize("account", ["empty", "down"])
def test_a_waiting_effect_leaves_the_inbox_when_the_one_before_it_fails(account, scripted):
    agent = scripted(TOOLS, [call("debit", account=account), CREDIT], "No.")
    run = agent.resume(agent.approve(agent.run("Go.").pending[0], by="fay"))
    if account == "down":
        run = agent.resume(agent.settle(run.calls[0], by="fay", outcome="failed"))
    assert (run.status, run.calls[1].refusal) == ("done", "skipped")


@pytest.mark.parametrize(("rules", "status"), [([], "succeeded"), ([allow(credit)], "refused")])
def test_after_a_rejection_only_what_a_person_approved_runs(rules, status, scripted):
    agent = scripted(TOOLS, [call("debit", account="A"), CREDIT], "ok", rules=rules)
    run = agent.reject(agent.run("Go.").pending[0], by="fay")
    for waiting in run.pending:
        agent.approve(waiting, by="fay")
    assert statuses(agent.resume(run)) == ["refused", status]


@pytest.mark.parametrize(
    ("accounts", "status"), [(["empty"], "refused"), (["empty", "A"], "succeeded")]
)
def test_an_agent_whose_effect_failed_has_not_done_its_task(accounts, status, scripted):
    debits = [call("debit", account=account) for account in accounts]
    clerk = scripted([debit], *debits, "I tried.", rules=[allow(debit)], name="clerk")
    reply = [call("clerk", task="Debit."), CREDIT]
    run = scripted([clerk.as_tool("Debits."), credit], reply, "ok", rules=[allow(credit)]).run(
        "Go."
    )
    assert statuses(run) == ["succeeded", status]
