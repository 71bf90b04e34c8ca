"""The simulator, the step view and the self-test."""

import json

import pytest

from handrail import Agent, Gate
from handrail.checks.transcript import check_transcript
from handrail.console.learning import quiz, scenarios
from handrail.console.routes import checks
from handrail.core.errors import ModelError
from handrail.testing import call
from tests.support.tools import Bank, wait_until, weather


def every_step(client, path, **query):
    first = client.get(f"{path}/steps/1", params=query).json()
    numbers = range(1, len(first["steps"]) + 1)
    views = [client.get(f"{path}/steps/{number}", params=query).json() for number in numbers]
    return list(zip(first["steps"], views, strict=True))


def requests(steps):
    return [view["json"] for step, view in steps if step["target"] == "model"]


@pytest.mark.parametrize("model", ["anthropic:test", "openai:test", "{chat}", "prompted:{chat}"])
def test_a_step_shows_exactly_what_was_sent(console, provider, model):
    asked = [call("weather", city="Lyon"), call("weather", city="Atlantis")]
    written = '{"tool_call": {"name": "weather", "arguments": {"city": "Lyon"}}}'
    provider.script("Hello.", written if "prompted" in model else asked, "Sunny.")
    agent = Agent(model.format(chat=provider.chat), [weather], instructions="Be brief.")
    run = agent.run("Weather?", continuing=agent.run("Hi."))
    steps = every_step(console().client(), f"/api/runs/{run.id}")
    assert requests(steps) == provider.requests[1:]
    assert list(dict.fromkeys(step["phase"] for step, _ in steps)) == [1, 2, 3, 4, 5]
    sizes = [len(view["history"]) for _, view in steps]
    assert sizes == sorted(sizes) and sizes[0] == 3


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
