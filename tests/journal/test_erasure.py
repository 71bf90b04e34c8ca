import contextlib
import sqlite3
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from handrail import Journal, Principal, Tool
from handrail.core.errors import JournalError, NotFoundError, UsageError
from handrail.journal.tables import metadata
from handrail.policy import budget
from handrail.testing import call
from tests.support.database import is_postgresql, on_both_databases, only_on_sqlite, sql
from tests.support.tools import Bank, statuses, weather

pytestmark = on_both_databases

ECHO = Tool.from_schema(
    "echo", "For Zelda.", {}, lambda given: given["text"] * 20_000, effect="read"
)


def on_disk(text):
    if is_postgresql():  # whose log and free space are out of our reach
        return any(text in str(sql(f"SELECT * FROM {table}")) for table in metadata.tables)
    return any(text.encode() in file.read_bytes() for file in Path().glob("journal.db*"))


@pytest.mark.parametrize("key", [None, "a key kept somewhere else"])
@pytest.mark.parametrize("by", ["run_id", "principal", "before"])
def test_nothing_is_left_in_the_files_and_the_chain_verifies(by, key, scripted):
    journal = Journal(key=key)
    clerk = scripted(
        [ECHO],
        call("echo", text="Zelda"),
        "Zelda",
        name="clerk",
        rules=[budget(ECHO, 9, per=timedelta(1))],
    )
    steps = [call("clerk", task="Zelda"), call("refund", client="Zelda", amount=1)]
    gone = scripted([clerk.as_tool("Chores."), Bank().refund], *steps, journal=journal).run(
        "Zelda", principal=Principal("Zelda")
    )
    kept = scripted([], "Yorick", journal=journal).run("Yorick", principal=Principal("Yorick"))
    heads, other_process = journal.heads(), Journal(key=key)
    assert other_process.run(gone.id) and on_disk("Zelda")

    chosen = {"run_id": gone.delegates[0].id, "principal": "Zelda", "before": kept.start.at}
    done = journal.erase(by="alice", **{by: chosen[by]})
    assert set(done.erased) == {each.id for each in gone.tree()}
    assert not on_disk("Zelda") and on_disk("Yorick")
    assert (journal.verify(heads).problems, list(other_process.runs())) == ({}, [kept])
    with pytest.raises(NotFoundError, match=r"was erased on .* by alice"):
        scripted([], journal=journal).approve(gone.pending[0], by="bob")
    assert journal.erase(by="alice", **{by: chosen[by]}).erased == ()


def test_a_conversation_goes_on_after_an_erased_run_and_stays_wary(scripted):
    agent = scripted(
        [weather, Bank().add_note],
        "Zero.",
        call("weather", city="Zelda"),
        "One.",
        "Two.",
        call("add_note", client="Zelda"),
    )
    first = agent.run("Zelda", continuing=agent.run("Before"))
    second = agent.run("Second", continuing=first)
    agent.journal.erase(run_id=first.id, by="alice")
    assert statuses(agent.run("Third", continuing=second)) == ["waiting"]
    shown = str(agent.model.requests[-1].messages)
    assert "Zelda" not in shown and "Before" in shown


def test_an_unknown_outcome_is_not_erased(scripted):
    agent = scripted(
        [Tool.from_schema("pay", "", {}, lambda _: 1 / 0, effect="write")], call("pay")
    )
    run = agent.run("Go.")
    assert agent.journal.erase(before=datetime.now(UTC), by="alice").kept == (run.id,)
    assert agent.journal.run(run.id) == run


def test_an_altered_run_is_erased_and_still_reported(scripted):
    clerk = scripted([], "Zelda", name="clerk").as_tool("Chores.")
    run = scripted([clerk], call("clerk", task="Ask."), "Zelda").run("Go.")
    sql("UPDATE handrail_events SET body = replace(body, 'Go', 'No')")
    Journal().erase(run_id=run.id, by="alice")
    assert not on_disk("Zelda") and run.id in Journal().verify().problems


@only_on_sqlite
def test_a_reader_that_keeps_the_old_pages_alive_is_reported(scripted, monkeypatch):
    monkeypatch.setattr("handrail.journal.sqlite._BUSY_SECONDS", 0.1)
    run = scripted([], "Zelda").run("Go.")
    with contextlib.closing(sqlite3.connect("journal.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM handrail_runs")
        with pytest.raises(JournalError, match="erase again"):
            Journal().erase(run_id=run.id, by="alice")
    Journal().erase(run_id=run.id, by="alice")
    assert not on_disk("Zelda")


@pytest.mark.parametrize(
    "chosen",
    [{}, {"principal": "", "before": datetime.now(UTC)}, {"run_id": "a", "principal": "b"}],
)
def test_it_never_guesses_what_to_erase(chosen):
    with pytest.raises(UsageError, match="Say what"):
        Journal().erase(by="alice", **chosen)


def test_an_old_run_with_new_events_is_not_old(scripted):
    agent = scripted([], "ok")
    run, cut_off = agent.start("Go."), datetime.now(UTC)
    agent.resume(run)
    assert agent.journal.erase(before=cut_off, by="alice").erased == ()


def test_what_was_erased_before_a_failure_is_still_scrubbed(scripted):
    keyed = Journal(key="a key kept somewhere else")
    scripted([], "ok").run("Unsigned.", principal=Principal("ann"))
    scripted([], "Zelda", journal=keyed).run("Go.", principal=Principal("ann"))
    with pytest.raises(JournalError, match="after 1 runs"):
        keyed.erase(principal="ann", by="alice")
    assert not on_disk("Zelda")
