"""The requester's own yes, through the pages and the API."""

import pytest

from handrail import Agent, DecisionError, tool
from handrail.policy import approvers, confirm
from handrail.testing import ScriptedModel, call
from tests.support.console import reaches, start
from tests.support.tools import wait_until

REFUND = call("refund", amount=900)


@tool(effect="irreversible", preview=lambda amount: f"Refund {amount} to your card?")
def refund(amount: int) -> str:
    """Refund an order."""
    if amount == 13:
        raise OSError("The line went dead.")
    return f"Sent {amount}."


ALONE = [confirm(refund)]
WITH_FINANCE = [confirm(refund), approvers(refund, by="finance")]


def waiting(client):
    run = start(client)
    return run["id"], run["pending"][0], f"/api/calls/{run['pending'][0]['id']}"


def inbox(client):
    return [each["call"]["needs"] for each in client.get("/api/inbox").json()["calls"]]


@pytest.mark.parametrize("is_delegated", [False, True])
@pytest.mark.parametrize(("verb", "status"), [("approve", "succeeded"), ("reject", "refused")])
def test_the_requester_alone_decides_with_only_the_role_ask(verb, status, is_delegated, console):
    agent = Agent(ScriptedModel(REFUND, "Done."), [refund], rules=ALONE, name="clerk")
    if is_delegated:
        agent = Agent(
            ScriptedModel(call("clerk", task="Go."), "Done."), [agent.as_tool("Refunds.")]
        )
    served = console(agent)
    ann, bob, boss = served.client("ann", "ask"), served.client("bob", "ask"), served.client()
    run_id, held, path = waiting(ann)
    page = ann.get("/ask", params={"run": run_id}).text
    assert '<p class="asked">Refund 900 to your card?</p>' in page and ">Confirm<" in page
    assert "<button value" not in boss.get(f"/runs/{run_id}").text and inbox(boss) == []
    for other in (bob, boss):
        assert other.post(f"{path}/{verb}").status_code == 403
    assert boss.post(f"/api/runs/{run_id}/cancel").status_code == 403
    assert ann.post(f"{path}/approve", json={"arguments": {"amount": 1}}).status_code == 403

    assert ann.post(f"{path}/{verb}").json()["needs"] == []
    reaches(ann, run_id, "done")
    assert ann.post(f"{path}/{verb}").status_code == 200  # as a retry would send it
    assert ann.get(f"/api/runs/{held['run_id']}").json()["calls"][0]["status"] == status


@pytest.mark.parametrize("order", [("ann", "fay"), ("fay", "ann")])
def test_a_first_yes_of_two_succeeds_and_leaves_the_call_waiting(order, console):
    served = console([refund], REFUND, "Done.", rules=WITH_FINANCE)
    people = {name: served.client(name, "ask", "approve", "finance") for name in order}
    first, second = people.values()
    run_id, _, path = waiting(people["ann"])
    assert inbox(first) == inbox(second) == [["requester", "approver"]]
    left = ["approver" if order[0] == "ann" else "requester"]
    for _ in range(2):
        said = first.post(f"{path}/approve").json()
        assert (said["status"], said["needs"]) == ("waiting", left)
    assert (inbox(first), inbox(second)) == ([], [left])
    assert f"{order[0]} said yes. It still needs" in second.get("/inbox").text
    assert second.post(f"{path}/approve").json()["needs"] == []
    reaches(first if order[0] == "ann" else second, run_id, "done")
    (record,) = served.agent.journal.audit()
    assert (record.outcome, tuple(x["by"] for x in record.signatures)) == ("succeeded", order)


def test_a_yes_does_not_cover_an_edit_that_came_after_the_question(console):
    served = console([refund], REFUND, rules=WITH_FINANCE)
    ann, fay = served.client("ann", "ask"), served.client("fay", "approve", "finance")
    run_id, seen, path = waiting(ann)
    (shown,) = (run := served.agent.journal.run(run_id)).pending
    assert fay.post(f"{path}/approve", json={"arguments": {"amount": 1}}).status_code == 200
    stale = ann.post(f"{path}/approve", json={"version": seen["version"]})
    assert stale.status_code == 409 and "changed after you saw them" in stale.text
    with pytest.raises(DecisionError, match="changed after you saw them"):
        served.agent.approve(shown, by=run.principal)
    assert ann.get(f"/api/runs/{run_id}").json()["pending"][0]["needs"] == ["requester"]


def test_confirming_gives_no_right_to_settle(console):
    served = console([refund], call("refund", amount=13), "Done.", rules=ALONE)
    ann, fay = served.client("ann", "ask"), served.client("fay", "approve")
    run_id, _, path = waiting(ann)
    ann.post(f"{path}/approve")
    wait_until(lambda: inbox(fay))
    assert ann.post(f"{path}/settle", json={"outcome": "retry"}).status_code == 403
    assert "<button value" not in ann.get("/ask", params={"run": run_id}).text
    assert fay.post(f"{path}/settle", json={"outcome": "failed"}).status_code == 200
    reaches(ann, run_id, "done")
