"""A journal written by each released format must open whole, for ever.

The files are SQL dumps that Handrail wrote at the time. Never edit or regenerate one.
"""

import contextlib
import sqlite3
from decimal import Decimal
from pathlib import Path

import pytest

from handrail import Agent, Journal, events
from handrail.gate import decisions
from handrail.gate.ledger import Draft
from handrail.journal import chain, upgrades
from tests.support.tools import Bank

FOLDER = Path(__file__).with_name("formats")
FORMATS = range(1, len(upgrades.UPGRADES) + 2)


def restored(version):
    with contextlib.closing(sqlite3.connect("journal.db")) as database:
        database.executescript((FOLDER / f"{version}.sql").read_text())
        stored = "handrail_payloads" if version == 1 else "handrail_events"
        (count,) = database.execute(f"SELECT count(body) FROM {stored}").fetchone()
    runs = {run.start.prompt: run for run in Journal().runs()}
    assert sum(len(run.events) for run in runs.values()) == count - 1  # the erased run's last
    assert Journal().verify().problems == {}
    return runs


@pytest.mark.parametrize("version", FORMATS)
def test_it_opens_whole(version):
    runs = restored(version)
    first = runs["Look at everything."]
    assert [each.status for each in first.calls] == ["succeeded", "failed", "refused", "succeeded"]
    assert (first.text, first.principal.roles) == ("Voilà.", ("support",))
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
    monkeypatch.setattr("handrail.gate.ledger.Draft", lambda run: Draft(run, run.events[-1].at))
    provider.script("Refunded.")
    bank = Bank()
    assert Agent("anthropic:test", [bank.refund]).resume(run).text == "Refunded."
    assert bank.paid == [("Dupont", Decimal("28.8"))]
    assert decisions.inbox(Journal()) == []


@pytest.mark.parametrize("version", FORMATS)
def test_it_can_be_searched(version):
    first = restored(version)["Look at everything."]
    assert Journal().run_ids(text="EVERYTHING", outcome="refused") == [first.id]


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
