"""What rules and tools see of a conversation: its earlier calls, and its state."""

from datetime import date
from decimal import Decimal

import pytest

from handrail import Agent, Context, Gate, Journal, Principal, ToolError, allow, deny, tool
from handrail.testing import ScriptedModel, call
from tests.support.tools import statuses


@tool(effect="read", trusted=True)
def get_order(order: int, day: date | None = None) -> dict:
    if order == 404:
        raise ToolError("No such order.")
    return {"paid": 100.10, "lines": "x" * 50_000}


@tool(effect="write", trusted=True)
def refund(order: int, amount: Decimal) -> str:
    return "Paid."


@tool(effect="read", trusted=True)
def verify(pin: str, context: Context) -> str:
    context.state["verified"] = True
    context.state.setdefault("pins", []).append(pin)
    if pin == "crash":
        raise OSError
    if pin != "1234":
        raise ToolError("Wrong.")
    return "Verified."


@tool(effect="read", trusted=True)
def forget(context: Context) -> None:
    del context.state["verified"]


@tool(effect="read", trusted=True)
def peek(context: Context) -> dict:
    return dict(context.state)


TOOLS = [get_order, refund, verify, forget, peek]
LOOK, PAY = call("get_order", order=1), call("refund", order=1, amount="60.05")
VERIFIED = deny(refund, unless=lambda context: context.state.get("verified", False))
ONCE = deny(
    refund, when=lambda order, context: bool(context.calls.done_or_pending(refund, order=order))
)


def turns(rules, *scripts, tools=TOOLS):
    """Each turn has a new agent and journal object, as after a restart."""
    runs = []
    for steps in scripts:
        agent = Agent(ScriptedModel(*steps, "Done."), tools, rules=rules, journal=Journal())
        runs.append(agent.run("Go.", continuing=runs[-1] if runs else None))
    return runs


def test_earlier_calls_have_typed_arguments_and_whole_results():
    seen = []

    def spy(context: Context):
        seen[:] = context.calls
        return False

    first = [
        call("get_order", order=1, day="2026-01-02"),
        call("get_order", order="many"),
        call("nothing"),
        call("get_order", order=404),
    ]
    turns([deny(refund, when=spy)], [first], [PAY, call("refund", order=2, amount=1)])
    assert [(each.name, each.arguments, each.status) for each in seen] == [
        ("get_order", {"order": 1, "day": date(2026, 1, 2)}, "succeeded"),
        ("get_order", {"order": 404, "day": None}, "failed"),
        ("refund", {"order": 1, "amount": Decimal("60.05")}, "succeeded"),
    ]
    assert seen[0].data == {"paid": Decimal("100.1"), "lines": "x" * 50_000}
    assert seen[1].result == "No such order."


@pytest.mark.parametrize(
    "looked_up",
    [
        lambda order, context: bool(context.calls.succeeded(get_order, order=order)),
        {"order": {"after": "get_order"}},
        {"order": {"after": {"tool": "get_order", "argument": "order"}}},
    ],
)
def test_the_order_is_looked_up_first(looked_up):
    other, missing = call("refund", order=2, amount=1), call("refund", order=404, amount=1)
    first, second = turns(
        [deny(refund, unless=looked_up)],
        [PAY, [LOOK, PAY], call("get_order", order=404)],
        [other, missing, PAY],
    )
    assert statuses(first) == ["refused", "succeeded", "refused", "failed"]
    assert statuses(second) == ["refused", "refused", "succeeded"]


def test_only_once_holds_within_a_reply_and_over_turns():
    again = call("refund", order=1, amount=2)
    first, second = turns([ONCE], [[PAY, again]], [again, call("refund", order=2, amount=2)])
    assert statuses(first) + statuses(second) == ["succeeded", "refused", "refused", "succeeded"]


def test_no_more_than_was_paid():
    def too_much(order, amount, context: Context):
        before = context.calls.done_or_pending(refund, order=order)
        paid = context.calls.succeeded(get_order, order=order)[-1].data["paid"]
        return amount + sum(each.arguments["amount"] for each in before) > paid

    rest = [call("refund", order=1, amount=amount) for amount in ("40.06", "40.05")]
    _, second = turns([deny(refund, when=too_much)], [LOOK, PAY], rest)
    assert statuses(second) == ["refused", "succeeded"]


def test_a_later_call_that_ran_first_counts_as_earlier():
    @tool
    def pay(order: int, amount: int) -> None: ...

    rules = [
        allow(pay, when={"amount": {"below": 10}}),
        deny(pay, when=lambda order, context: bool(context.calls.succeeded(pay, order=order))),
    ]
    gate, large = Gate([pay], rules=rules), [call("pay", order=1, amount=50)]
    (waiting,) = gate.submit(large, key="a", run_id="r").pending
    gate.submit([call("pay", order=1, amount=5)], key="b", run_id="r")
    gate.approve(waiting, by="ann")
    assert gate.submit(large, key="a", run_id="r").calls[0].status == "refused"


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        (lambda context: context.calls.succeeded(get_order, ordr=1), "refused"),
        (lambda context: context.calls.succeeded("get_ordr"), "refused"),
        (lambda context: context.calls.succeeded([peek, get_order]), "refused"),
        (lambda context: context.calls.succeeded([peek, "forget"]), "succeeded"),
    ],
)
def test_a_misspelt_name_lets_nothing_through(condition, status):
    assert statuses(turns([deny(refund, when=condition)], [LOOK, PAY])[0])[1] == status


def test_state_follows_the_conversation_through_restarts():
    runs = turns(
        [VERIFIED],
        [PAY, call("verify", pin="1234")],
        [PAY, call("verify", pin="1234"), call("forget")],
        [PAY, call("peek")],
    )
    refunds = [x.status for run in runs for x in run.calls if x.name == "refund"]
    assert refunds == ["refused", "succeeded", "refused"]
    assert runs[-1].calls[-1].result == '{"pins":["1234","1234"]}'
    assert statuses(turns([VERIFIED], [PAY])[0]) == ["refused"]  # another conversation


@pytest.mark.parametrize("pin", ["0000", "crash"])
def test_a_call_that_fails_changes_no_state(pin):
    (run,) = turns([VERIFIED], [call("verify", pin=pin), PAY, call("peek")])
    assert statuses(run)[:2] == ["failed", "refused"] and run.calls[2].result == "{}"


def test_neither_the_model_nor_a_rule_can_write_state():
    def writes(context: Context):
        context.state["verified"] = True
        return False

    forged = call("peek", context={"state": {"verified": True}})
    (run,) = turns([deny(refund, when=writes)], [forged, PAY, call("peek")])
    assert statuses(run)[:2] == ["refused", "refused"] and run.calls[2].result == "{}"


def test_reads_that_run_together_keep_each_others_keys():
    @tool(effect="read")
    def mark(key: str, context: Context) -> None:
        context.state[key] = 1

    marks = [call("mark", key=key) for key in "abc"]
    (run,) = turns([], [marks, call("peek")], tools=[mark, peek])
    assert sorted(run.calls[-1].result) == sorted('{"a":1,"b":1,"c":1}')


@pytest.mark.parametrize(
    ("value", "said"),
    [
        (Decimal(1), "context.state['x'] cannot be stored"),
        ({1: 2}, "cannot be stored"),
        (float("nan"), "cannot be stored"),
        ("x" * 70_000, "up to 64,000"),
        ("key hunter2-hunter2", "holds a secret"),
    ],
    ids=["decimal", "key", "nan", "large", "secret"],
)
def test_state_that_cannot_be_stored_is_an_error(value, said, scripted):
    @tool(effect="read")
    def keep(context: Context) -> None:
        context.state["x"] = value

    run = scripted([keep], call("keep"), "Done.", secrets=["hunter2-hunter2"]).run("Go.")
    assert statuses(run) == ["failed"]
    assert any(said in (getattr(event, "traceback", "") or "") for event in run.events)


def test_an_agent_and_its_delegates_share_calls_and_state():
    helper = Agent(
        ScriptedModel(call("verify", pin="1234"), PAY, "Done.", PAY, "No."), TOOLS, name="helper"
    )
    rules = [VERIFIED, ONCE, deny(refund, unless={"order": {"after": "get_order"}})]
    task = call("helper", task="Refund.")
    tools = [*TOOLS, helper.as_tool("Helps.")]
    first, second = turns(rules, [LOOK, task, PAY], [task, call("peek")], tools=tools)
    assert statuses(first.delegates[0]) == ["succeeded", "succeeded"]
    assert statuses(first)[2:] + statuses(second.delegates[0]) == ["refused", "refused"]
    assert '"verified":true' in second.calls[-1].result


@pytest.mark.parametrize(
    ("compared", "principal", "status"),
    [
        ("id", Principal("7"), "succeeded"),
        ("id", Principal("70"), "refused"),
        ("tenant", Principal("ann", tenant="7"), "succeeded"),
        ("orders", Principal("ann", attributes={"orders": [6, 7]}), "succeeded"),
        ("orders", Principal("ann", attributes={"orders": [67]}), "refused"),
        ("orders", Principal("ann", attributes={"orders": "67"}), "refused"),
        ("orders", Principal("7"), "refused"),
        ("id", None, "refused"),
    ],
)
def test_an_argument_equals_an_attribute_of_the_principal(compared, principal, status, scripted):
    rule = deny(get_order, unless={"order": {"equals_principal": compared}})
    agent = scripted(TOOLS, call("get_order", order=7), "Done.", rules=[rule])
    assert statuses(agent.run("Go.", principal=principal)) == [status]


def test_guesses_in_one_reply_are_each_counted():
    class Door:
        def count(self, context):
            context.state["tries"] = context.state.get("tries", 0) + 1

        @tool(effect="read")
        def guess(self, pin: int, context: Context) -> None:
            self.count(context)

    three = deny("guess", when=lambda context: context.state.get("tries", 0) >= 3)
    (run,) = turns([three], [[call("guess", pin=pin) for pin in range(5)]], tools=[Door().guess])
    assert statuses(run) == ["succeeded"] * 3 + ["refused"] * 2
