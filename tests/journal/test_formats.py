"""A journal written by each released format must open whole, for ever.

The files are SQL dumps that Handrail wrote at the time. Never edit or regenerate one.
"""

import contextlib
import os
import sqlite3
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest

from handrail import Agent, DecisionError, Journal, events
from handrail.gate import decisions
from handrail.gate.ledger import Draft
from handrail.journal import chain, upgrades
from handrail.testing import call
from tests.journal.formats import released
from tests.support.database import is_postgresql, on_both_databases
from tests.support.processes import handrail
from tests.support.tools import Bank, statuses

FOLDER = Path(__file__).with_name("formats")
FORMATS = range(1, len(upgrades.UPGRADES) + 2)


def restored(version):
    with contextlib.closing(sqlite3.connect("journal.db")) as database:
        database.executescript((FOLDER / f"{version}.sql").read_text())
        stored = "handrail_payloads" if version == 1 else "handrail_events"
        (count,) = database.execute(f"SELECT count(body) FROM {stored}").fetchone()
    runs = {run.start.prompt: run for run in Journal().runs()}
    erased = len(Journal().heads()) - len(runs)  # each has its last event left
    assert sum(len(run.events) for run in runs.values()) == count - erased
    assert Journal().verify().problems == {}
    return runs


@pytest.mark.parametrize("version", FORMATS)
def test_it_opens_whole(version):
    runs = restored(version)
    first = runs["Look at everything."]
    assert [each.status for each in first.calls] == ["succeeded", "failed", "refused", "succeeded"]
    assert (first.text, first.principal.roles) == ("Voilà.", ("support",))
    assert first.usage.cost is None
    assert (len(first.calls[3].whole), first.calls[3].attachments[0].media_type) == (
        1023,
        "image/png",
    )
    assert runs["Delegate."].delegates[0].calls[0].approval.by == "alice"
    assert runs["Submit."].calls[0].arguments == {"client": "B", "amount": 30}
    assert Journal().spent(runs["Submit."].calls[0].charges[0].account, None) == 30
    assert runs["Count."].output == [1, 2]


@pytest.mark.parametrize("version", FORMATS)
def test_its_approved_call_still_runs(version, provider, monkeypatch):
    run = restored(version)["Refund Dupont."]
    monkeypatch.setattr("handrail.gate.ledger.Draft", lambda run, *_: Draft(run, run.events[-1].at))
    provider.script("Refunded.")
    bank = Bank()
    assert Agent("anthropic:test", [bank.refund]).resume(run).text == "Refunded."
    assert bank.paid == [("Dupont", Decimal("28.8"))]
    assert decisions.inbox(Journal()) == []


@pytest.mark.parametrize("version", FORMATS)
def test_it_can_be_searched(version):
    first = restored(version)["Look at everything."]
    assert version == FORMATS[-1] or Journal().index_for_search() == 0
    assert Journal().run_ids(text="EVERYTHING", outcome="refused") == [first.id]
    assert Journal().tallies(first.start.agent, first.start.at, first.start.at)["nothing"].invalid


def test_the_newest_holds_every_kind_of_event():
    stored = {type(event) for run in restored(FORMATS[-1]).values() for event in run.events}
    assert set(chain._kinds(events.Event)) - stored == {
        events.CallEvent,
        events.CallEnded,
        events.RunErased,
    }


@pytest.mark.parametrize("version", FORMATS[1:])
def test_its_tokens_are_kept(version):
    restored(version)
    assert [each.person.id for each in Journal().tokens.holders()] == ["fay"]


def restore_with_waiting_calls(version):
    """Format 1 had no PostgreSQL, so such a journal gets there by being copied."""
    location = os.environ["HANDRAIL_JOURNAL"]
    if is_postgresql() and version > 1:
        import psycopg

        with psycopg.connect(location) as database:
            database.execute((FOLDER / f"{version}-waiting.postgresql.sql").read_text())
        return
    with contextlib.closing(sqlite3.connect("journal.db")) as database:
        database.executescript((FOLDER / f"{version}-waiting.sql").read_text())
    if is_postgresql():
        Journal("journal.db").copy_to(Journal())


@on_both_databases
@pytest.mark.parametrize("version", [1, 2])
def test_a_released_journal_keeps_its_waiting_calls_and_budgets(version, monkeypatch):
    restore_with_waiting_calls(version)
    runs = {run.start.prompt: run for run in Journal().runs()}
    then = runs["Edited"].events[-1].at

    class Then(datetime):
        now = staticmethod(lambda _: then)

    monkeypatch.setattr("handrail.gate.ledger.datetime", Then)
    monkeypatch.setattr(released, "paid", [])
    assert Journal().verify().problems == {}
    waiting = runs["Waiting"].pending[0]
    assert Journal().pending_run_ids(then, released.FAY) == [waiting.run_id]

    refunds = [call("refund", client="New", amount=amount) for amount in (401, 400)]
    agent = released.agent("Done.", "Done.", refunds)
    with pytest.raises(DecisionError, match="lacks the role finance"):
        agent.approve(waiting, by="eve")
    assert agent.resume(agent.approve(waiting, by=released.FAY)).text == "Done."
    assert agent.resume(runs["Edited"]).text == "Done."
    assert released.paid == [("Waiting", 300), ("Edited", 200)]
    monkeypatch.setattr("handrail.journal.erasure.datetime", Then)
    Journal().erase(run_id=runs["Spent"].id, by="dpo")
    assert statuses(agent.run("More.", principal=released.ANN)) == ["refused", "waiting"]
    assert Journal().verify().problems == {}


@pytest.mark.parametrize("version", [1, 2])
def test_verify_says_that_an_upgrade_made_the_roster(version):
    restored(version)
    assert "misses a run deleted before then" in handrail("verify").stdout


@pytest.mark.parametrize("version", FORMATS)
def test_its_conversations_are_indexed(version):
    runs = restored(version).values()
    assert any(run.start.continues for run in runs)
    for run in runs:
        turns = [each.id for each in Journal().turns(run.id)]
        assert (run.id in turns) == (not run.start.parent)
        assert not run.start.continues or run.start.continues.run_id in turns
    (chat,) = Journal().conversations("ann", next(iter(runs)).start.agent, limit=9)[-1:]
    assert chat.title == "Look at everything."
