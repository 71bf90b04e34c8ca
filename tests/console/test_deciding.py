"""Alarms, batches and grants over HTTP."""

import pytest

from handrail.policy import approvers, confirm
from handrail.testing import call
from tests.support import mailing
from tests.support.console import reaches, start
from tests.support.mailing import EVE, TOOLS, TYPED, sent


def test_a_mailing_is_one_request_and_an_alarm_is_never_part_of_it(console):
    served = console(TOOLS, *mailing.steps())
    run = start(client := served.client(), mailing.PROMPT)
    inbox = client.get("/api/inbox").json()
    (table,), (alarm,) = inbox["batches"], [x["call"] for x in inbox["calls"] if x["call"]["alarm"]]
    ids = [row["call_id"] for row in table["rows"]]
    for verb in ("approve", "reject"):
        refused = client.post(f"/api/calls/{verb}", json={"calls": [*ids, alarm["id"]]})
        assert refused.status_code == 409 and "alarm" in refused.text
    assert client.post("/api/calls/approve", json={"calls": [*ids, "x-1"]}).status_code == 404
    assert len(client.get("/api/inbox").json()["calls"]) == 41
    answers = client.post("/api/calls/approve", json={"calls": ids}).json()
    assert ["after the alarm" in x["progress"] for x in answers] == [False] * 20 + [True] * 20
    assert client.post(f"/api/calls/{alarm['id']}/reject").status_code == 200
    reaches(client, run["id"], "done")
    assert sent(served.agent.journal) == TYPED


@pytest.mark.parametrize("rules", [[], [confirm("mail")]])
def test_an_alarm_takes_typing_its_target(rules, console):
    served = console(TOOLS, *mailing.steps([EVE]), rules=rules)
    (alarm,) = start(client := served.client())["pending"]
    path = f"/api/calls/{alarm['id']}/approve"
    for body in (None, {"acknowledge": "yes"}, {"arguments": {"text": "Hi"}}, {"grant": {}}):
        refused = client.post(path, json=body)
        assert refused.status_code == 409 and "type eve@ev" in refused.text
    assert client.post("/api/calls/approve", json={"calls": [alarm["id"]]}).status_code == 409
    assert len(list(served.agent.journal.audit())[-1].refused_decisions) == 5
    assert client.post(path, json={"acknowledge": EVE, "arguments": {"text": "Hi"}}).is_success
    assert reaches(client, alarm["run_id"], "done")["calls"][1]["alarm"] == alarm["alarm"]


def test_a_batch_needs_the_right_to_each_call_and_the_arguments_that_were_shown(console):
    calls = [call("pay", to="Ann", amount=each) for each in (1, 2)]
    served = console(TOOLS, calls, rules=[approvers("pay", count=2)])
    ann, fay = served.client("ann", "ask"), served.client("fay", "approve")
    run = start(ann)
    body = {"calls": [each["id"] for each in run["pending"]]}
    assert ann.post("/api/calls/approve", json=body).status_code == 403
    served.agent.approve(body["calls"][1], by="gus", arguments={"amount": 900})
    assert fay.post("/api/calls/approve", json=body).status_code == 409
    assert not served.agent.journal.run(run["id"]).calls[0].signatures
    assert fay.get("/api/inbox").json()["batches"] == []


@pytest.mark.parametrize("giver", ["ann", "fay"])
def test_who_gives_sees_and_revokes_a_grant(giver, console):
    steps = [call("pay", to="Ann", amount=each) for each in (1, 2)]
    served = console(TOOLS, *steps, "Paid.", rules=[confirm("pay")] * (giver == "ann"))
    roles = {"ann": "ask", "bob": "ask", "fay": "approve", "cy": "audit"}
    people = {name: served.client(name, role) for name, role in roles.items()}
    (first,) = start(people["ann"])["pending"]
    path, body = f"/api/calls/{first['id']}/approve", {"grant": {"limit": 2.10, "of": "amount"}}
    assert {people[x].post(path, json=body).status_code for x in roles if x != giver} == {403}
    for bad in ({"limit": 5}, {"limit": "NaN", "of": "amount"}, {"until": "2030-01-01T00:00"}):
        assert people[giver].post(path, json={"grant": bad}).status_code == 422
    assert people[giver].post(path, json=body).is_success
    assert reaches(people["ann"], first["run_id"], "done")["calls"][1]["is_granted"]
    seen = {name: [x["left"] for x in people[name].get("/api/grants").json()] for name in roles}
    assert seen == {name: ["0.1"] * (name in ("ann", "cy", giver)) for name in roles}
    tried = [
        people[x].delete(f"/api/grants/{first['id']}").status_code for x in ("bob", "cy", giver)
    ]
    assert tried == [404, 403, 204] and served.agent.grants() == []
