"""The list of runs, its export, a run's page and the tools' counts, over HTTP."""

import csv
import html
import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from handrail import Agent, Principal, events
from handrail.console import indexing, limits
from handrail.core.fold import fold
from handrail.policy import approvers, deny
from handrail.testing import ScriptedModel, call
from tests.support.database import on_both_databases, sql
from tests.support.tools import wait_until, weather

REFUND = call("refund", client="A", amount=1)
ANN = Principal("ann")


def listed(client, **query):
    found = client.get("/api/runs", params=query).json()
    assert found["count"] == len(found["runs"]) + len(found["altered"])
    return [run["id"] for run in found["runs"]]


def exported(client, **query):
    return list(map(json.loads, client.get("/api/export", params=query).text.splitlines()))


def clerk(bank, *steps, **options):
    agent = Agent(ScriptedModel(*steps), [bank.refund], name="clerk", **options)
    return agent.as_tool(name="clerk", description="Chores.")


@on_both_databases
def test_the_count_covers_every_page_and_only_ones_own_runs(console, monkeypatch):
    monkeypatch.setattr(limits, "PAGE", 2)
    served = console([], *["Yes."] * 5)
    for name in ("ann", "ann", "ann", "Joanna", "bob"):
        served.agent.run("Parcel 12,400.00", principal=Principal(name))
    auditor, ann, eve = served.client(), served.client("ann", "ask"), served.client("eve", "ask")

    def counts(**query):
        return [x.get("/api/runs", params=query).json()["count"] for x in (auditor, ann, eve)]

    after = auditor.get("/api/runs").json()["next"]
    assert counts() == counts(q="12400") == counts(q="parcel", after=after) == [5, 3, 0]
    assert (counts(person="ANN"), counts(person="bob")) == ([4, 3, 0], [1, 0, 0])
    assert "4 runs match" in auditor.get("/runs?person=ann").text


def test_the_export_is_the_list_with_its_delegates(console, bank):
    served = console([clerk(bank, REFUND, "Paid.")], call("clerk", task="Pay."), "Done.", "Hi.")
    run = served.agent.run("Zanzibar.")
    run = served.agent.resume(served.agent.approve(run.pending[0], by="alice"))
    chat, delegate, client = served.agent.run("Hello."), run.delegates[0], served.client()
    whole = [(run.id, "clerk", None, None), (delegate.id, "refund", run.id, "alice")]

    def rows(**query):
        keys = ("run_id", "tool", "delegate_of", "approved_by")
        return [tuple(map(row.get, keys)) for row in exported(client, **query)]

    assert rows(q="zanzibar") == rows(tool="clerk") == rows(run=run.id) == whole
    assert rows() == [*whole, (chat.id, None, None, None)]
    assert (listed(client, q="alice"), rows(q="alice")) == ([delegate.id], whole[1:])
    assert "delegate clerk" in client.get("/runs").text
    assert exported(served.client("bob", "ask"), run=run.id) == []


@pytest.mark.parametrize("table", ["events SET body = body || ' '", "calls SET status = 'failed'"])
def test_an_altered_run_is_flagged_in_the_export(console, table):
    served = console([weather], *[call("weather", city="Lyon"), "Sunny."] * 3)
    ids = [served.agent.run("Go.").id for _ in range(3)]
    sql(f"UPDATE handrail_{table} WHERE run_id = '{ids[1]}'")
    text = served.client().get("/api/export?format=csv").text.removeprefix("\ufeff")
    rows = [(x["run_id"], "altered" in x["altered"]) for x in csv.DictReader(text.splitlines())]
    assert rows == list(zip(ids, [False, True, False], strict=True))


@pytest.mark.parametrize("column", ["principal", "status", "title", "tenant"])
def test_an_edited_index_row_shows_on_the_runs_page(console, column):
    served = console([], "Yes.")
    run, client = served.agent.run("Go.", principal=ANN), served.client()
    assert ">intact<" in client.get(f"/runs/{run.id}").text
    sql(f"UPDATE handrail_runs SET {column} = 'x'")
    text = client.get(f"/runs/{run.id}").text
    assert "was altered" in text and ">intact<" not in text
    assert run.id in served.agent.journal.verify().problems
    assert served.client("bob", "ask").get(f"/runs/{run.id}").status_code == 404


@on_both_databases
@pytest.mark.parametrize("is_delegated", [False, True])
def test_an_expired_approval_has_one_status_and_one_time(console, bank, is_delegated):
    rules = [approvers("refund", expires=timedelta(microseconds=1))]
    if is_delegated:
        served = console([clerk(bank, REFUND, rules=rules)], call("clerk", task="Pay."))
    else:
        served = console([bank.refund], REFUND, rules=rules)
    run = served.agent.run("Go.")
    waits = Agent(ScriptedModel(REFUND), [bank.refund]).run("Wait.")
    client, holder = served.client(), list(run.tree())[-1]
    assert served.agent.journal.run(run.id).status == "waiting"
    assert listed(client, status="waiting") == listed(client, ending="waiting") == [waits.id]
    assert set(listed(client, status="running")) == {run.id, holder.id}
    assert listed(client, ending="refused") == [holder.id]
    assert client.get(f"/api/runs/{run.id}").json()["status"] == "running"
    page = client.get(f"/runs/{holder.id}").text
    assert holder.calls[0].expires.isoformat() in page and "approval expired" in page
    assert page == client.get(f"/runs/{holder.id}").text


def test_dates_are_in_the_given_zone_and_a_bad_one_is_explained(console):
    served = console()
    start = events.RunStarted(datetime(2026, 6, 30, 23, tzinfo=UTC), "late", "Go.", "agent", "m")
    served.agent.journal.append(fold([start]), 0)
    client, july = served.client(), {"since": "2026-07-01", "until": "2026-07-01"}
    assert (listed(client, **july), listed(client, **july, zone="Europe/Paris")) == ([], ["late"])
    for query, said in {
        "since=0026-01-01": "From must be a date",
        "until=soon": "To must be a date",
        "since=2026-02-01&until=2026-01-01": "must not be later",
        "zone=../etc": "time zone",
        "status=odd": "The filter status",
    }.items():
        page = client.get(f"/runs?q=kept&{query}")
        assert page.status_code == 422 and said in page.text and 'value="kept"' in page.text


def test_an_earlier_turn_is_linked_only_if_it_would_open(console, bank):
    served = console([bank.refund], "Sure?", REFUND)
    first = served.agent.run("Refund.", principal=ANN)
    path, link = f"/runs/{served.agent.run('Yes.', continuing=first).id}", f"/runs/{first.id}"
    for client in (served.client("ann", "ask"), served.client("al", "approve"), served.client()):
        assert (f'{link}"' in client.get(path).text) == (client.get(link).status_code == 200)
    served.agent.journal.erase(run_id=first.id, by="dpo")
    assert link not in client.get(path).text


@on_both_databases
def test_each_count_on_tools_leads_to_exactly_its_runs(console, bank):
    atlantis = call("weather", city="Atlantis")
    steps = [REFUND, call("refund"), call("invented"), atlantis, call("weather", city="Lyon")]
    script = [each for step in steps for each in (step, "So.")]
    tools = [bank.refund, weather, clerk(bank, call("refund"), "No.")]
    served = console(tools, *script, call("clerk", task="Pay."), "So.")
    agent = served.agent
    rejected = agent.resume(agent.reject(agent.run("Go.").pending[0], by="alice"))
    invalid, invented, failed, fine, boss = (agent.run("Go.") for _ in range(5))
    other = Agent(ScriptedModel(atlantis, "No."), [weather], name="other").run("Go.")
    old = [replace(x, at=x.at - timedelta(20)) for x in other.events]
    old = [replace(x, call_id="old-1") if hasattr(x, "call_id") else x for x in old]
    agent.journal.append(fold([replace(old[0], run_id="old", agent=agent.name), *old[1:]]), 0)

    client = served.client()
    page = client.get("/tools").text
    links = re.findall(r'href="(/runs\?[^"]+)" aria-label="([^"]+)"', page)
    got = [
        (label, {run["id"] for run in client.get("/api" + html.unescape(url)).json()["runs"]})
        for url, label in links
    ]
    assert got[:5] == [
        ("2 calls: weather", {failed.id, fine.id}),
        ("1 failed: weather", {failed.id}),
        ("2 calls: refund", {rejected.id, invalid.id}),
        ("1 refused: refund", {invalid.id}),
        ("1 rejected: refund", {rejected.id}),
    ]
    assert ("1 refused: invented", {invented.id}) in got and "no such tool" in page
    assert ("1 refused: refund", {boss.delegates[0].id}) in got and "delegate clerk" in page


@pytest.mark.parametrize(
    ("scope", "labels"),
    [
        ({}, ["not offered"]),
        ({"roles": ["temp"]}, ["not offered to some"]),
        ({"when": lambda city: city == "Lyon"}, []),
    ],
)
def test_a_denied_tool_is_shown_as_not_offered(console, scope, labels):
    page = console([weather], rules=[deny("weather", **scope)]).client().get("/tools").text
    assert re.findall(r'badge open">(not offered[^<]*)<', page) == labels


def test_the_console_indexes_a_backlog_by_itself(console, monkeypatch):
    monkeypatch.setattr(indexing, "_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(indexing, "_BACKLOG", 1)
    served = console([], "Yes.")
    served.agent.run("Go.")
    served.client().get("/api/me")
    wait_until(lambda: sql("SELECT is_indexed FROM handrail_runs") == [(1,)])
