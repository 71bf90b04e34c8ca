"""The preview is part of what a person approves."""

import pytest

from handrail import DecisionError, Gate, tool
from handrail.testing import call
from tests.support.tools import statuses


class Shop:
    def __init__(self):
        self.price, self.charged, self.is_down = 10, [], False

        @tool(preview=lambda count: f"You will be charged ${count * self.price}")
        def buy(count: int) -> None:
            if self.is_down:
                raise OSError
            self.charged.append(count * self.price)

        self.buy = buy


BUY = call("buy", count=1)


@pytest.mark.parametrize("edit", [None, {"count": 2}])
def test_a_call_does_not_start_under_another_preview(edit, scripted):
    agent = scripted([(shop := Shop()).buy], BUY, BUY)
    run = agent.approve(agent.run("Buy.").pending[0], by="ann", arguments=edit)
    shop.price = 900
    run = agent.resume(run)
    assert (statuses(run), run.calls[0].refusal) == (["refused", "waiting"], "changed")
    assert shop.charged == [] and run.pending[0].preview != run.calls[0].preview


def test_an_edit_is_bound_to_its_own_preview_and_needs_the_old_one_to_hold(scripted):
    agent = scripted([(shop := Shop()).buy], BUY, "ok")
    (waiting,) = agent.run("Buy.").pending
    shop.price = 900
    with pytest.raises(DecisionError, match="has changed"):
        agent.approve(waiting, by="ann", arguments={"count": 2})
    shop.price = 10
    run = agent.resume(agent.approve(waiting, by="ann", arguments={"count": 2}))
    assert (run.calls[0].preview, shop.charged) == ("You will be charged $20", [20])


def test_a_retry_is_under_the_same_preview():
    gate, whose = Gate([(shop := Shop()).buy]), {"run_id": "chat", "key": "1"}
    gate.approve(waiting := gate.submit([BUY], **whose).pending[0], by="ann")
    shop.is_down = True
    gate.submit([BUY], **whose)
    shop.is_down, shop.price = False, 900
    gate.settle(waiting, by="ann", retry=True)
    assert (statuses(gate.submit([BUY], **whose)), shop.charged) == (["unknown"], [])


def test_the_part_of_a_preview_that_is_cut_counts_too(scripted):
    lines = ["A long list."] * 1000

    @tool(preview=lambda: "\n".join(lines))
    def order(): ...

    agent = scripted([order], call("order"), "No.")
    run = agent.approve(agent.run("Order.").pending[0], by="ann")
    lines[-1] = "Total: $900"
    assert agent.resume(run).calls[0].refusal == "changed"
