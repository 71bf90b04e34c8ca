from pathlib import Path

import pytest

from handrail import Agent, Deferred, Journal, Principal, tool
from handrail.journal import search
from handrail.testing import ScriptedModel, call
from tests.support.database import is_postgresql, on_both_databases, only_on_sqlite, sql
from tests.support.tools import weather

pytestmark = on_both_databases


def found(text, journal=None):
    ids = (journal or Journal()).run_ids(text=text)
    assert (journal or Journal()).count(text=text) == len(ids)
    return ids


def say(prompt, **options):
    return Agent(ScriptedModel("Yes.")).run(prompt, **options)


@tool(effect="read")
def crash() -> str:
    """Fails."""
    raise RuntimeError("hunter")


@tool(effect="read")
def export() -> Deferred:
    """Takes long."""
    return Deferred("JOB-7731")


def test_what_a_run_shows_is_found_as_the_run_grows(scripted, bank):
    say("Something else.")
    refund = call("refund", client="ORD-10023", amount="12400.00")
    agent = scripted([bank.refund], refund, "Settled.", instructions="Confidential.")
    run = agent.run("Météo?")
    assert found("METE") == found("ord10023 12,400") == found(run.id) == [run.id]
    assert found("marguerite") == found("1240") == found("meteo else") == found("'\"*") == []
    agent.resume(agent.approve(run.pending[0], by="marguerite", note="Checked by phone."))
    assert found("marguerite") == found("phone") == found("payment 1") == [run.id]
    assert found("settled") == Journal().run_ids(text="meteo", status="done") == [run.id]
    assert found("confidential") == []
    assert Journal().verify().problems == {}


def test_references_are_found_and_tracebacks_are_not(scripted):
    run = scripted([crash, export], call("crash"), call("export")).run("Go.")
    assert run.calls[0].id in run.calls[0].result
    assert found(run.calls[0].id) == found(run.calls[1].id) == found("job-7731") == [run.id]
    assert found("hunter") == []


def test_a_search_stays_in_its_tenant():
    ours = say("Parcel", principal=Principal("Élodie", tenant="acme"))
    say("Parcel", principal=Principal("elodie"))
    acme = Journal().of_tenant("acme")
    assert len(found("parcel")) == 2
    assert found("parcel", acme) == acme.run_ids(person="ELO") == [ours.id]
    assert acme.run_ids(person="%") == []


def test_a_huge_result_leaves_room_for_a_name(monkeypatch, scripted):
    monkeypatch.setattr(search, "_RUN_BYTES", 300)
    city = " ".join(map(str, range(1000, 2000)))
    run = scripted([weather], call("weather", city=city), "Zanzibar.").run("Go.")
    assert (found("zanzibar"), found("1000"), found("1999")) == ([run.id], [run.id], [])


@pytest.mark.parametrize("is_alone", [True, False])
def test_erasure_clears_the_index(is_alone):
    kept = [] if is_alone else [say("Parcel").id]
    run = say("Parcel for xylophonist", principal=Principal("quetzal"))
    assert found("xylophonist") == [run.id]
    Journal().erase(run_id=run.id, by="dpo")
    assert (found("xylophonist"), found("parcel")) == ([], kept)
    assert Journal().verify().problems == {}
    files = list(Path().glob("journal.db*"))
    if is_postgresql():
        ((folder, name),) = sql(
            "SELECT current_setting('data_directory'), pg_relation_filepath('ix_handrail_search')"
        )
        sql("CHECKPOINT")
        files = [Path(folder, name)]
    held = b"".join(file.read_bytes() for file in files)
    assert b"ylophonist" not in held and b"quetzal" not in held
    assert (b"arcel" in held) == bool(kept)


@pytest.mark.parametrize("meanwhile", ["erased", "grown"])
def test_a_run_that_changes_while_it_is_indexed(meanwhile, monkeypatch, scripted, bank):
    agent = scripted([bank.refund], call("refund", client="A", amount=1))
    run, terms_of = agent.run("Parcel"), search._terms_of

    def change(stored):
        monkeypatch.setattr(search, "_terms_of", terms_of)
        if meanwhile == "erased":
            Journal().erase(run_id=run.id, by="dpo")
        else:
            agent.approve(run.pending[0], by="marguerite")
        return terms_of(stored)

    monkeypatch.setattr(search, "_terms_of", change)
    Journal().index_for_search()
    assert Journal().verify().problems == {}
    assert found("parcel marguerite") == ([] if meanwhile == "erased" else [run.id])


def test_a_count_is_right_while_the_index_is_behind(scripted, bank):
    agent = scripted([bank.refund], call("refund", client="A", amount=1), "Paid.")
    run, _ = agent.run("Go."), say("One")
    Journal().index_for_search()
    agent.resume(agent.approve(run.pending[0], by="alice")), say("Two")
    assert [Journal().count(status=x) for x in (None, "done", "waiting")] == [3, 3, 0]


def test_a_copy_can_be_searched_at_once():
    run = Agent(ScriptedModel("Yes."), journal="old.db").run("Parcel")
    assert found("parcel", Journal("old.db")) == [run.id] and Journal().index_for_search() == 0
    Journal("old.db").copy_to(Journal("between.db"))
    Journal("between.db").copy_to(Journal())
    assert (Journal().index_for_search(), found("parcel")) == (0, [run.id])


@only_on_sqlite
def test_a_commit_indexes_nothing():
    found(say("One").id), say("Two")
    assert sql("SELECT count(*) FROM handrail_search") == [(1,)]
