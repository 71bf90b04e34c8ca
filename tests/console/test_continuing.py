"""Writing on while a call waits, through the pages and the API."""

from handrail.policy import approvers
from handrail.testing import call
from tests.support.console import reaches, start

REFUND = call("refund", client="Dupont", amount=30)


def test_the_call_of_an_earlier_turn_is_shown_decided_and_reported(console, bank):
    steps = ["Shall I refund <b>30</b>?", REFUND, "It waits.", "Refunded.", "It is done."]
    served = console([bank.refund], *steps, rules=[approvers("refund", by="finance")])
    ann, fay = served.client("ann", "ask"), served.client("fay", "approve", "finance")
    first = start(ann, "Yes, go ahead.", continuing=start(ann, "It broke.")["id"])
    second = start(ann, "Any news?", continuing=first["id"])
    assert second["open_turns"] == [first["id"]]
    page = ann.get("/ask", params={"run": second["id"]}).text
    assert "refund still waits" in page and ">Withdraw<" in page

    (entry,) = fay.get("/api/inbox").json()["calls"]
    assert [x["text"] for x in entry["conversation"]] == ["It broke.", steps[0], "Yes, go ahead."]
    assert "Shall I refund &lt;b&gt;30" in fay.get("/inbox").text
    assert "It broke." not in served.client("al", "audit").get(f"/runs/{first['id']}").text

    fay.post(f"/api/calls/{entry['call']['id']}/approve")
    reaches(ann, first["id"], "done")
    page = ann.get("/ask", params={"run": second["id"]}).text
    assert page.count("Refunded.") == 2
    third = start(ann, "And now?", continuing=second["id"])
    assert "payment 1" in ann.get(f"/api/runs/{third['id']}/steps/2").text
