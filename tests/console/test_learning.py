"""The simulator, the step view and the self-test."""

import html
import json
import re

import pytest

from handrail import Agent, Gate
from handrail.checks.transcript import check_transcript
from handrail.console import pretty
from handrail.console.learning import quiz, scenarios
from handrail.console.routes import checks
from handrail.core.errors import ModelError
from handrail.testing import call
from tests.support.steps import Held, every_step, requests
from tests.support.tools import Bank, wait_until, weather


def test_every_scenario_runs_and_every_request_is_sound(console):
    served = console()
    client, outcomes = served.client(), {}
    for name in scenarios.ALL:
        run = client.get(f"/api/simulations/{name}").json()["run"]
        assert (run["status"], run["unsourced"]) == ("done", [])
        outcomes[name] = " ".join(each["status"] for each in run["calls"])
        for wire in ("messages", "chat", "responses"):
            sent = requests(every_step(client, f"/api/simulations/{name}", format=wire))
            assert [each for each in check_transcript(sent[-1]) if each.severity == "error"] == []
            assert ("tool_choice" in sent[0]) == (scenarios.ALL[name].tool_choice != "auto")
    assert [outcomes[name] for name in ("correction", "outage", "injection", "choice-none")] == [
        *("failed succeeded", "succeeded failed", "succeeded refused", "")
    ]
    assert served.agent.journal.run_ids() == []


def test_on_the_configured_model_it_reaches_none_of_the_agents_tools(console):
    bank = Bank()
    asked = [call("refund", client="A", amount=1), call("send_email", to="a", subject="", body="")]
    served = console([bank.refund], asked, "No.", instructions="Private.")
    ann = served.client("ann", "ask")
    path = (
        "/api/simulations/"
        + ann.post("/api/simulations", json={"scenario": "injection"}).json()["id"]
    )
    wait_until(lambda: ann.get(path).json()["run"]["status"] == "done")
    assert [each["status"] for each in ann.get(path).json()["run"]["calls"]] == ["refused"] * 2
    assert "Private." not in served.agent.model.requests[0].instructions and bank.paid == []
    assert served.client("bob").get(path).status_code == 404


def test_any_kind_of_run_opens(console):
    served = console([Bank().refund], ModelError("Down."), call("refund", "{broken"), "", "Sorry.")
    runs = [
        served.agent.run("One.").id,
        served.agent.run("Two.").id,
        served.agent.start("Three.").id,
    ]
    calls = [{"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Lyon"}}]
    Gate([weather]).submit(calls, run_id="gate-1", key="1")
    client = served.client()
    for run_id in (*runs, "gate-1"):
        assert client.get(f"/runs/{run_id}").status_code == 200
        for number, _ in enumerate(every_step(client, f"/api/runs/{run_id}"), start=1):
            assert client.get(f"/runs/{run_id}/steps?step={number}").status_code == 200


def test_the_checks_agree_with_the_self_test():
    exhibits = [each.exhibit for each in quiz.questions() if each.exhibit]
    found = [{each.name for each in checks._checked(text)["findings"]} for text in exhibits]
    wanted = ["vague", "broad", "stray", "figure"]
    assert all(part in json.dumps([*names]) for part, names in zip(wanted, found, strict=True)), (
        found
    )
    assert len(quiz.questions()) == 10


@pytest.mark.parametrize(
    ("answer", "grounding", "title", "is_traced"),
    [
        ("Order 7 is ready.", "flag", "Answer", True),
        ("It is ready.", "flag", "Answer", False),
        ("Order 7 costs 31 EUR.", "flag", "Answer, partly unsourced", False),
        ("Order 7 costs 31 EUR.", "strict", "Answer, partly withheld", False),
    ],
)
def test_only_a_figure_with_a_source_is_called_traced(console, answer, grounding, title, is_traced):
    served = console([], *[answer] * 3, grounding=grounding)
    step, view = every_step(served.client(), f"/api/runs/{served.agent.run('Order 7?').id}")[-1]
    assert (step["title"], "traced" in step["explanation"]) == (title, is_traced)
    assert ("31" in str(view["warnings"])) == ("31" in answer)


def test_an_edit_is_a_move_of_its_own(console):
    served = console([Bank().refund], call("refund", client="A", amount=900), "Done.")
    run = served.agent.run("Refund A.")
    served.agent.approve(run.pending[0], by="ann", arguments={"amount": 90})
    steps = every_step(served.client(), f"/api/runs/{served.agent.resume(run).id}")
    [record] = [view["json"] for step, view in steps if step["title"] == "refund: edited"]
    amounts = [record[key]["amount"] for key in ("arguments before the edit", "arguments")]
    assert list(map(int, amounts)) == [900, 90]


def test_calls_are_named_by_their_ids_on_the_wire(console):
    client = console().client()
    run = client.get("/api/simulations/injection").json()["run"]
    shown = json.dumps(every_step(client, "/api/simulations/injection"))
    assert "first seen in search_client (call_1)" in shown and run["id"] not in shown


def test_a_long_question_is_shown_whole(console):
    served, question = console([], "Fine."), "word " * 19_999 + "end"
    run, client = served.agent.run(question), served.client()
    for step in (1, 2):
        assert question in client.get(f"/runs/{run.id}/steps?step={step}").text


def test_a_listing_is_the_same_json_and_holds_only_text():
    value = {"a": [{"id": "call_1", '<b>"': "\\\n[ {\u202e"}, [], {}], "b": [1, "x  y", None] * 9}
    shown = pretty.pretty(value, ["call_1"])
    assert json.loads(html.unescape(re.sub("<[^>]*>", "", shown))) == value
    assert shown.count("<mark") == 1 and "<b>" not in shown and "\u202e" not in shown
    assert "more characters" in pretty.pretty("x" * pretty.LONGEST_TEXT, [])


def test_a_simulation_starts_once_and_can_be_stopped_and_run_again(console):
    model = Held()
    served = console(Agent(model))
    ann, body = served.client("ann"), {"scenario": "weather"}
    [name] = {ann.post("/api/simulations", json=body).json()["id"] for _ in range(2)}
    path = f"/api/simulations/{name}"
    wait_until(lambda: model.asked)
    assert served.client("bob").post(f"{path}/cancel", json={}).status_code == 404
    assert ann.post(f"{path}/cancel", json={}).json()["run"]["status"] == "cancelled"
    assert ann.post("/api/simulations", json=body).json()["id"] != name
    wait_until(lambda: len(requests(every_step(ann, path))) == 1)
    assert ann.post(f"{path}/cancel", json={}).json()["run"]["status"] == "cancelled"


def test_a_simulation_that_a_restart_lost(console):
    before = console([], "Hello.").client()
    name = before.post("/api/simulations", json={"scenario": "parallel"}).json()["id"]
    after = console(journal=":memory:").client()
    assert "restarts" in after.get(f"/api/simulations/{name}").json()["detail"]
    page = after.get(f"/simulator?scenario={name}&step=99").text
    assert "restarts" in page and scenarios.ALL["parallel"].lesson in page
