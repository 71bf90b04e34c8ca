"""Cost wherever a person or a program reads a run."""

from datetime import timedelta
from pathlib import Path

from handrail import Price, SpendingCap
from handrail.core.messages import Reply
from handrail.core.values import Usage
from tests.support.console import start
from tests.support.processes import handrail, handrail_json


def test_the_console_the_api_and_show(console):
    steps = Reply("Hi.", usage=Usage(123, 1)), "No usage."
    client = console([], *steps, prices={"scripted": Price(1, 0)}).client()
    known, unknown = start(client), start(client)
    listed = client.get("/runs").text
    for run, exact, shown in ((known, "0.000123", "$0.000123"), (unknown, None, "unknown")):
        assert run["usage"]["cost"] == handrail_json("show", run["id"])["usage"]["cost"] == exact
        assert f"<dt>Cost</dt><dd>{shown}</dd>" in client.get(f"/runs/{run['id']}").text
        assert f'<td class="number">{shown}' in listed
    assert "cost $0.000123" in handrail("show", known["id"]).stdout


def test_a_person_at_their_cap_is_told_so(console):
    options = {"prices": {"scripted": Price(1, 0)}, "caps": [SpendingCap(0, per=timedelta(1))]}
    client = console([], **options).client("ann", "ask")
    run = start(client)
    assert "Your allowance is used up" in client.get(f"/ask?run={run['id']}").text


def test_the_simulator_does_not_spend_past_a_cap(console):
    options = {"prices": {"scripted": Price(1, 0)}, "caps": [SpendingCap(0, per=timedelta(1))]}
    client = console([], "Sunny.", **options).client("ann", "ask")
    refused = client.post("/api/simulations", json={"scenario": "weather"})
    assert refused.status_code == 403 and "spending cap" in refused.text
    assert client.get("/api/simulations/weather").status_code == 200


def test_eval(provider):
    prices = f'prices."{provider.chat}" = {{input = 10, output = 100}}'
    Path("handrail.toml").write_text(f'agent.model = "{provider.chat}"\n{prices}')
    Path("cases.yaml").write_text("- {prompt: Hi, calls: []}\n- {prompt: Ho, calls: []}")
    provider.script("Hi.", "Ho.")
    assert "Cost: $0.004." in handrail("eval", "cases.yaml", "--html", "report.html").stdout
    assert "Cost: $0.004." in Path("report.html").read_text()
    data = handrail_json("eval", "cases.yaml", "--resume")
    assert (data["cost"], data["results"][0]["cost"]) == ("0.004", "0.002")
