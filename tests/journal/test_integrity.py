"""Each way of tampering, against each way of verifying. docs/audit.md has the same table."""

from dataclasses import replace
from datetime import timedelta

import pytest

from handrail import Agent, Journal, Principal, events
from handrail.core.errors import JournalError, UsageError
from handrail.core.fold import fold
from handrail.policy import budget
from handrail.testing import ScriptedModel, call
from tests.support.database import on_both_databases, only_on_sqlite, sql
from tests.support.tools import Bank

pytestmark = on_both_databases

KEY = "a key kept somewhere else"
TABLES = {"runs": "id", "events": "run_id", "spending": "run_id", "calls": "run_id"}


def delete(run, and_from_the_roster=False):
    if and_from_the_roster:
        sql("DELETE FROM handrail_roster", "UPDATE handrail_lanes SET length = 0, head = ''")
    sql(
        *(f"DELETE FROM handrail_{table} WHERE {key} = '{run.id}'" for table, key in TABLES.items())
    )


def recompute(run, keep_signature=False):
    ((signature,),) = sql("SELECT signature FROM handrail_runs")
    delete(run, and_from_the_roster=True)
    forged = (
        replace(x, by="mallory") if isinstance(x, events.CallApproved) else x for x in run.events
    )
    Journal().append(fold(forged), expected=0)
    if keep_signature:
        sql(f"UPDATE handrail_runs SET signature = '{signature}'")


def cut_tail(run):
    length = len(run.events) - 2
    ((link,),) = sql(f"SELECT link FROM handrail_events WHERE seq = {length}")
    sql(
        f"DELETE FROM handrail_events WHERE seq > {length}",
        f"UPDATE handrail_runs SET status = 'running', length = {length}, head = '{link.hex()}'",
    )


def swap(run):
    moves = [(2, 99), (3, 2), (99, 3)]
    sql(*(f"UPDATE handrail_events SET seq = {b} WHERE seq = {a}" for a, b in moves))


def put_back(run):
    delete(run)
    sql(*(f"INSERT INTO handrail_{table} SELECT * FROM older_{table}" for table in TABLES))


def fake_erasure(run):
    sql("UPDATE handrail_runs SET signature = NULL")
    Journal().erase(run_id=run.id, by="mallory")


def unsearchable(run):
    Journal().index_for_search()
    sql("DELETE FROM handrail_search")


ALL = {"plain", "key", "heads"}
TAMPERINGS = {
    "edited": (
        lambda _: sql("UPDATE handrail_events SET body = replace(body, 'alice', 'eve')"),
        ALL,
    ),
    "removed": (lambda _: sql("DELETE FROM handrail_events WHERE seq = 4"), ALL),
    "emptied": (lambda _: sql("UPDATE handrail_events SET body = NULL"), ALL),
    "reordered": (swap, ALL),
    "unlisted": (lambda _: sql("DELETE FROM handrail_runs"), ALL),
    "hidden": (lambda _: sql("UPDATE handrail_runs SET status = 'erased'"), ALL),
    "unsearchable": (unsearchable, ALL),
    "in another chat": (lambda _: sql("UPDATE handrail_runs SET conversation = 'x'"), ALL),
    "out of the inbox": (lambda _: sql("UPDATE handrail_calls SET status = 'refused'"), ALL),
    "refunded": (lambda _: sql("DELETE FROM handrail_spending"), ALL),
    "recomputed": (recompute, {"key", "heads"}),
    "recomputed, signature kept": (lambda run: recompute(run, True), {"key", "heads"}),
    "tail cut": (cut_tail, {"key", "heads"}),
    "erased by a stranger": (fake_erasure, {"key"}),
    "older copy": (put_back, {"heads"}),
    "deleted": (delete, ALL),
    "deleted, and the roster recomputed": (lambda run: delete(run, True), {"heads"}),
}


@pytest.fixture
def agent():
    model = ScriptedModel(call("refund", client="A", amount=1), "ok")
    rules = [budget("refund", 5, per=timedelta(days=1))]
    return Agent(model, [Bank().refund], rules=rules, journal=Journal(key=KEY))


@pytest.mark.parametrize("name", TAMPERINGS)
def test_what_each_mode_finds(name, agent):
    run = agent.run("Go.", principal=Principal("ann"))
    sql(*(f"CREATE TABLE older_{table} AS SELECT * FROM handrail_{table}" for table in TABLES))
    run = agent.resume(agent.approve(run.pending[0], by="alice"))
    heads = agent.journal.heads()
    assert agent.journal.verify(heads).problems == {}
    agent.journal.close()

    tamper, expected = TAMPERINGS[name]
    tamper(run)
    reports = {
        "plain": Journal().verify(),
        "key": Journal(key=KEY).verify(),
        "heads": Journal().verify(heads),
    }
    assert {mode for mode, report in reports.items() if run.id in report.problems} == expected


def test_heads_still_hold_after_a_run_has_grown(agent):
    run = agent.run("Go.")
    heads = agent.journal.heads()
    agent.resume(agent.approve(run.pending[0], by="alice"))
    assert agent.journal.verify(heads).problems == {}
    with pytest.raises(UsageError, match="export --heads"):
        agent.journal.verify({"run": 1})


def test_a_forged_approval_is_not_acted_on(agent):
    (waiting,) = agent.run("Go.").pending
    with pytest.raises(JournalError, match="Set HANDRAIL_JOURNAL_KEY"):
        Agent("local").approve(waiting, by="mallory")
    sql("UPDATE handrail_runs SET signature = NULL")
    Agent("local").approve(waiting, by="mallory")
    with pytest.raises(JournalError, match="not signed"):
        agent.resume(waiting.run_id)


def test_runs_from_before_the_key_are_adopted_on_request_only(scripted):
    run = scripted([], "ok").run("Go.")
    keyed = Journal(key=KEY)
    assert "--adopt" in keyed.verify().problems[run.id]
    assert (keyed.adopt(), keyed.verify().problems, keyed.run(run.id)) == (1, {}, run)
    wrong = Journal(key="some other key of enough length")
    assert wrong.adopt() == 0 and "Check HANDRAIL_JOURNAL_KEY" in wrong.verify().problems[run.id]
    with pytest.raises(JournalError, match="Check HANDRAIL_JOURNAL_KEY"):
        wrong.erase(run_id=run.id, by="alice")


def test_a_run_that_waits_on_a_delegate_cannot_be_hidden(agent, scripted):
    caller = scripted([agent.as_tool("Chores.")], call("agent", task="Go."))
    run = caller.run("Go.")
    assert Journal().verify().problems == {}
    sql(f"UPDATE handrail_runs SET status = 'erased' WHERE id = '{run.id}'")
    assert list(Journal().verify().problems) == [run.id]


def test_nothing_can_be_filed_under_an_erased_run(scripted):
    run = scripted([], "ok").run("Go.")
    Journal().erase(run_id=run.id, by="alice")
    sql(f"INSERT INTO handrail_spending VALUES ('{run.id}', 'c', 'account', '2999', '-1000')")
    assert list(Journal().verify().problems) == [run.id]


@only_on_sqlite
def test_a_damaged_byte_is_one_runs_problem(scripted):
    damaged, sound = (scripted([], "ok").run("Go.") for _ in range(2))
    sql(f"UPDATE handrail_events SET body = CAST(x'ff' AS TEXT) WHERE run_id = '{damaged.id}'")
    assert (list(Journal().verify().problems), list(Journal().runs())) == ([damaged.id], [sound])


def test_adopting_signs_nothing_but_a_link(scripted):
    scripted([], "ok").run("Go.")
    sql("""UPDATE handrail_runs SET head = '["token", "planted"]'""")
    assert Journal(key=KEY).adopt() == 0
