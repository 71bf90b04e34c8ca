import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest

from handrail import Agent, Journal, Principal, tool
from handrail.core.errors import ModelError
from handrail.core.messages import Reply
from handrail.models import Model
from handrail.policy import approvers
from handrail.support.threads import in_thread
from handrail.testing import ScriptedModel, call
from tests.support.console import follow, reaches, start
from tests.support.tools import Bank, weather

REFUND = call("refund", client="Dupont", amount=30)


def decide(client, run, verb, **body):
    return client.post(f"/api/calls/{run['pending'][0]['id']}/{verb}", json=body)


def test_one_key_begins_one_run_however_many_send_it(console):
    served = console([], "Hello.", "Hello to you.")
    ann, bob = served.client("ann"), served.client("bob")

    def send(client, prompt="Hi."):
        return client.post("/api/runs", json={"prompt": prompt}, headers={"Idempotency-Key": "k"})

    with ThreadPoolExecutor(8) as pool:
        (run_id,) = {reply.json()["id"] for reply in pool.map(send, [ann] * 8)}
    assert reaches(ann, run_id, "done")["text"] == send(ann).json()["text"] == "Hello."
    assert send(ann, "Other.").status_code == 409
    assert send(bob).json()["id"] != run_id


def test_following_loses_nothing_over_a_reconnection(console):
    served = console([Bank().refund], REFUND, "Refunded.")
    client = served.client()
    run = start(client)
    stream = follow(client, run["id"])
    first = [next(stream), next(stream)]
    stream.close()
    rest = follow(client, run["id"], after=first[-1][0])
    seen = [*first, next(rest)]
    assert decide(client, run, "approve").json()["goes_on"]
    seen += rest
    stored = served.agent.journal.run(run["id"]).events
    assert [(number, data["kind"]) for number, name, data in seen if name == "event"] == [
        (number, type(event).__name__) for number, event in enumerate(stored, start=1)
    ]
    assert seen[-2][2]["text"] == "Refunded." and seen[-1][1:] == ("end", {"status": "done"})


def test_text_streams_and_a_latecomer_gets_all_of_it(console):
    may_end = threading.Event()

    class Slow(Model):
        async def reply(self, request, on_text=None):
            on_text("Good ")
            await in_thread(lambda: may_end.wait(20))
            return Reply("Good day.")

    client = console(Agent(Slow())).client()
    run = start(client, until=["running"])
    for _ in range(2):  # each time the connection is dropped, and the run goes on
        delta = next(data for _, name, data in follow(client, run["id"]) if name == "delta")
        assert delta == {"text": "Good ", "offset": 0}
    may_end.set()
    assert reaches(client, run["id"], "done")["text"] == "Good day."


def test_an_edit_keeps_every_digit_and_the_approver_is_the_authenticated_one(console):
    bank = Bank()
    served = console([bank.refund], REFUND, "Refunded.")
    run, fay = start(served.client("ann", "ask")), served.client("fay", "approve")
    (entry,) = fay.get("/api/inbox").json()["calls"]
    assert (entry["call"], entry["principal"]) == (run["pending"][0], "ann")
    assert decide(fay, run, "approve", by="boss").status_code == 422
    wrong = decide(fay, run, "approve", arguments={"amount": "x"})
    assert wrong.status_code == 422 and "amount" in wrong.text and "call again" not in wrong.text
    fay.post(
        f"/api/calls/{entry['call']['id']}/approve",
        content='{"arguments": {"amount": 0.10000000000000000001}}',
        headers={"Content-Type": "application/json"},
    )
    reaches(fay, run["id"], "done")
    assert bank.paid == [("Dupont", Decimal("0.10000000000000000001"))]
    assert "0.10000000000000000001" in fay.get(f"/api/runs/{run['id']}").text
    assert served.agent.journal.run(run["id"]).calls[0].approval.by == "fay"
    gus = served.client("gus")
    assert "fay has approved" in decide(gus, run, "reject").json()["detail"]


def test_a_second_approval_changes_nothing(console):
    served = console([Bank().refund], REFUND, ModelError("Down."))
    fay, gus = served.client("fay"), served.client("gus")
    run = start(fay)
    decide(fay, run, "approve")
    list(follow(fay, run["id"]))
    assert decide(gus, run, "approve", note="Mine.").status_code == 409
    assert not decide(fay, run, "approve").json()["goes_on"]


def test_a_run_with_deps_of_its_own_never_gets_the_consoles(console):
    bank = Bank()
    served = console([bank.refund], REFUND, app={"deps": "the console's account"})
    run = served.agent.run("Go.", deps="another account")
    assert not served.client().post(f"/api/calls/{run.pending[0].id}/approve").json()["goes_on"]


def test_requests_that_cannot_be_meant(console):
    client = console([], "Hello.").client()
    assert "state" in client.get("/api/runs?state=failed").json()["detail"]
    assert "Content-Type" in client.post("/api/runs", data={"prompt": "Hi."}).text
    assert "empty" in client.post("/api/runs", json={"prompt": " "}).text
    assert client.post(f"/api/runs/{start(client)['id']}/resume").status_code == 409


def test_one_runs_export_holds_no_other(console):
    served = console([weather], *[call("weather", city="Lyon"), "Sunny."] * 2)
    first = served.agent.run("Lyon?")
    served.agent.run(f"As in {first.id}?")
    assert len(served.client().get("/api/export", params={"run": first.id}).text.splitlines()) == 1


def test_what_the_model_says_beside_a_call_is_shown(console):
    reply = Reply("This closes the account.", (REFUND,))
    client = console([Bank().refund], lambda _: reply).client()
    assert reply.text in client.get("/ask", params={"run": start(client)["id"]}).text


def test_rules_on_who_decides_hold(console):
    bank, rules = Bank(), [approvers("refund", by="finance", not_requester=True)]
    served = console([bank.refund], REFUND, "Not done.", rules=rules)
    ann = served.client("ann", "ask", "approve", "finance")
    run = start(ann)
    for client in (ann, served.client("bob", "approve"), served.client("cy", "audit", "finance")):
        assert decide(client, run, "approve").status_code == 403
    assert served.client("al", "approve").post(f"/api/runs/{run['id']}/cancel").status_code == 404
    (record,) = served.agent.journal.audit()
    assert [(each["by"], each["decision"]) for each in record.refused_decisions] == [
        *((name, "approve") for name in ("ann", "bob", "cy")),
        ("al", "cancel"),
    ]
    assert decide(served.client("fay", "approve", "finance"), run, "reject").status_code == 200
    assert (reaches(ann, run["id"], "done")["text"], bank.paid) == ("Not done.", [])


def test_an_order_to_retry_is_for_the_attempt_that_was_seen(console):
    attempts = []

    @tool
    def pay():
        attempts.append(1)
        raise OSError("password " + "hunter2")

    served = console([pay], call("pay"), "Paid.")
    client = served.client()
    run = start(client)
    decide(client, run, "approve")
    seen = reaches(client, run["id"], "waiting")["pending"][0]["attempt"]
    assert decide(client, run, "settle", outcome="retry", attempt=seen).status_code == 200
    reaches(client, run["id"], "waiting")
    assert decide(client, run, "settle", outcome="retry", attempt=seen).status_code == 409
    decide(client, run, "settle", outcome="succeeded")
    assert "hunter2" not in str(list(follow(client, run["id"]))) and len(attempts) == 2
    assert "hunter2" in client.get(f"/runs/{run['id']}").text
    served.agent.journal.tokens.revoke("owner")
    assert "hunter2" not in served.client("owner", "ask").get(f"/runs/{run['id']}").text


def test_a_run_goes_on_after_a_decision_elsewhere_or_an_expiry(console):
    bank, rules = Bank(), [approvers("add_note", expires=timedelta(seconds=0.5))]
    note = call("add_note", client="X")
    served = console([bank.refund, bank.add_note], REFUND, note, "Done.", rules=rules)
    client = served.client()
    run = start(client, untrusted=["A pasted text."])
    served.agent.approve(run["pending"][0]["id"], by="alice")
    done = reaches(client, run["id"], "done")
    assert [each["status"] for each in done["calls"]] == ["succeeded", "refused"]


def test_a_delegates_call_is_in_the_inbox_and_its_caller_goes_on(console):
    bank = Bank()
    payer = Agent(
        ScriptedModel(REFUND, call("refund", client="B", amount=1), "Paid."),
        [bank.refund],
        name="payer",
    )
    served = console([payer.as_tool("Pays.")], call("payer", task="Refund."), "All paid.")
    client = served.client()
    run = start(client)
    assert len(client.get("/api/inbox").json()["calls"]) == 1
    assert decide(client, run, "reject").json()["run_id"] == run["id"]
    served.agent.approve(reaches(client, run["id"], "waiting")["pending"][0]["id"], by="alice")
    assert (reaches(client, run["id"], "done")["text"], len(bank.paid)) == ("All paid.", 1)


def test_another_agents_run_is_decided_on_but_left_to_it(console):
    bank = Bank()
    other = Agent(ScriptedModel(REFUND, "Done."), [bank.refund], name="other")
    run, client = other.run("Go."), console([bank.refund]).client()
    assert not client.post(f"/api/calls/{run.pending[0].id}/approve").json()["goes_on"]
    assert client.post(f"/api/runs/{run.id}/resume").status_code == 409
    assert bank.paid == [] and other.resume(run).text == "Done."


def test_a_failed_run_is_resumed_and_a_waiting_one_cancelled(console):
    client = console([Bank().refund], ModelError("Down."), REFUND).client()
    run = start(client)
    assert (run["status"], list(follow(client, run["id"]))[-1][1]) == ("failed", "end")
    client.post(f"/api/runs/{run['id']}/resume")
    reaches(client, run["id"], "waiting")
    assert client.post(f"/api/runs/{run['id']}/cancel").json()["status"] == "cancelled"
    assert client.get("/api/inbox").json()["calls"] == []


def test_search_filters_pages_and_export(console):
    steps = [call("weather", city="Atlantis"), "No.", call("weather", city="=1+1"), "Yes."]
    served = console([weather], *steps, *["Hi."] * 26)
    failed = served.agent.run("Météo à Atlantis ?", principal=Principal("ann"))
    fine = served.agent.run("100% sure?")
    greetings = [served.agent.run("Hello.").id for _ in range(26)]
    client = served.client()

    def found(**query):
        return [run["id"] for run in client.get("/api/runs", params=query).json()["runs"]]

    for query in ({"q": "atlan METEO"}, {"q": failed.id}, {"principal": "ann", "status": ""}):
        assert found(**query) == [failed.id]
    assert found(tool="weather") == [fine.id, failed.id]
    assert found(tool="weather", outcome="succeeded") == found(q="100%") == [fine.id]
    assert found(q="%") == found(tool="weathe_") == found(until="2020-01-01") == []
    after = client.get("/api/runs", params={"q": "hello"}).json()["next"]
    assert found(q="hello") + found(q="hello", after=after) == greetings[::-1]
    exported = client.get("/api/export", params={"format": "csv", "outcome": "failed"}).text
    assert len(exported.splitlines()) == 2 and "Atlantis" in exported
    (use,) = client.get("/api/tools").json()
    assert [sum(day[key] for day in use["days"]) for key in ("calls", "errors")] == [2, 1]


def test_an_altered_run_is_reported_and_an_erased_one_is_gone(console):
    served = console([], "Kept.", "Secret.")
    altered, erased = served.agent.run("One."), served.agent.run("Zanzibar.")
    served.agent.journal.erase(run_id=erased.id, by="ann")
    with sqlite3.connect("journal.db") as database:
        database.execute("UPDATE handrail_events SET body = replace(body, 'Kept', 'Lost')")
    client = served.client()
    assert client.get("/api/runs").json() == {
        "runs": [],
        "altered": [altered.id],
        "next": None,
        "count": 1,
    }
    assert [client.get(f"/runs/{run.id}").status_code for run in (altered, erased)] == [409, 404]
    assert "altered" in client.get("/runs").text


@pytest.mark.parametrize(
    ("text", "kind", "name"),
    [
        ("name: get_data\ndescription: Gets.\ninput_schema: {}", "definitions", "vague"),
        ('[{"role": "tool", "tool_call_id": "a", "content": "x"}]', "transcript", "stray"),
    ],
)
def test_pasted_text_is_checked(console, text, kind, name):
    client = console().client()
    checked = client.post("/api/check", json={"text": text}).json()
    assert checked["kind"] == kind and any(name in each["name"] for each in checked["findings"])
    assert "nested" in client.post("/api/check", json={"text": "[" * 9999}).json()["detail"]


def test_a_run_under_another_key_is_not_called_altered(console, monkeypatch):
    monkeypatch.setenv("HANDRAIL_JOURNAL_KEY", "the key that this server has")
    client = (served := console()).client()
    other = Journal(served.agent.journal.location, key="the key of another server")
    run = Agent(ScriptedModel("ok"), journal=other).run("Go.")
    listed, shown = client.get("/runs").text, client.get(f"/runs/{run.id}").text
    assert "not signed with this server" in listed and "Check HANDRAIL_JOURNAL_KEY" in shown
    assert "altered" not in listed + shown
