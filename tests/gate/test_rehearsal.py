from datetime import timedelta

from handrail import Agent, Journal, Principal, ToolError, allow, ask, deny, tool
from handrail.policy import budget
from handrail.testing import call
from tests.support.tools import Bank, weather


def test_a_new_policy_is_tried_on_past_runs_and_runs_no_tool(scripted):
    bank = Bank()
    tools = [weather, bank.refund, bank.add_note]
    for amount in (10, 200, 20, 30):
        steps = [
            call("weather", city="A"),
            call("nothing"),
            call("refund", client="A", amount=amount),
            "ok",
        ]
        agent = scripted(tools, *steps)
        agent.resume(
            agent.approve(agent.run("Go.", principal=Principal("ann")).pending[0], by="bob")
        )
    scripted(tools, call("weather", city="A"), call("add_note", client="Eve")).run("Go.")
    scripted(tools, call("refund", client="B", amount=1), name="other").run("Go.")
    before = Journal().heads()

    def changes(rules, tools=tools, **wanted):
        found = Agent("local", tools, rules=rules).rehearse(**wanted)
        return [(each.arguments.get("amount", each.tool), each.was, each.now) for each in found]

    assert changes([]) == []
    small, large = {"amount": {"at_most": 10}}, {"amount": {"above": 100}}
    assert changes([allow("refund", when=small), deny("refund", when=large)]) == [
        (10, "ask", "allow"),
        (200, "ask", "deny"),
    ]
    assert changes([budget("refund", 40, of="amount", per=timedelta(1))]) == [
        (200, "ask", "deny"),
        (30, "ask", "deny"),
    ]
    assert changes([ask("weather")], principal="ann") == [("weather", "allow", "ask")] * 4
    assert changes([], [tool(weather, trusted=True), *tools[1:]]) == [("add_note", "ask", "allow")]
    assert (len(bank.paid), bank.notes, Journal().heads()) == (4, [], before)


def test_what_a_rule_denied_shows_when_the_rule_goes(scripted):
    scripted([weather], call("weather", city="A"), "ok", rules=[deny("weather")]).run("Go.")
    assert [(each.was, each.now) for each in Agent("local", [weather]).rehearse()] == [
        ("deny", "allow")
    ]


def test_unchanged_budgets_show_no_difference_after_an_edit_or_a_rejection(scripted):
    def refund(client, amount):
        return call("refund", client=client, amount=amount)

    steps = [[refund("A", 80), refund("B", 80)], refund("C", 80), refund("D", 50)]
    agent = scripted([Bank().refund], *steps, rules=[budget("refund", 100, of="amount", per="run")])
    run = agent.resume(agent.reject(agent.run("Go.").pending[0], by="alice"))
    agent.resume(agent.approve(run.pending[0], by="alice", arguments={"amount": 30}))
    assert agent.rehearse() == []
    assert Agent("local", [Bank().refund], rules=[deny("refund")]).rehearse(tool="mail") == []


def test_a_condition_that_reads_live_data_keeps_its_recorded_answer(scripted):
    state = {1: "pending", 2: "sent"}

    def is_known(order):
        if state[order] == "cancelled":
            raise ToolError("It is cancelled.")

    @tool(check=is_known)
    def cancel(order: int) -> None:
        state[order] = "cancelled"

    def differences(*rules):
        found = Agent("local", [cancel], rules=rules).rehearse()
        return [(each.arguments["order"], each.was, each.now) for each in found]

    pending = deny(cancel, unless=lambda order: state[order] == "pending")
    calls = [call("cancel", order=order) for order in (1, 2, 3)]
    agent = scripted([cancel], calls, "Done.", rules=[pending])
    agent.resume(agent.approve(agent.run("Cancel.").pending[0], by="ann"))
    state.update({2: "pending", 3: "pending"})

    assert differences(pending) == []
    assert differences(pending, deny(cancel, when=lambda order: order < 2)) == [(1, "ask", "deny")]
    unrecorded = deny(cancel, when=lambda order, context: context.deps.is_closed)
    assert differences(pending, unrecorded) == [(1, "ask", "unknown")]
