import contextlib
import sqlite3
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from handrail import Gate, Journal, Principal, Tool
from handrail.core.errors import JournalError, ModelError, NotFoundError, UsageError
from handrail.journal import erasure, integrity
from handrail.journal.tables import TABLES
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
        return any(text in str(sql(f"SELECT * FROM {table}")) for table in TABLES)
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
    done = journal.erase(by="alice", unfinished=True, **{by: chosen[by]})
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
    Journal().erase(run_id=first.id, by="alice")  # while the agent's journal still holds it
    assert statuses(agent.run("Third", continuing=second)) == ["waiting"]
    shown = str(agent.model.requests[-1].messages)
    assert "Zelda" not in shown and "Before" in shown


def test_an_unknown_outcome_is_not_erased(scripted):
    agent = scripted(
        [Tool.from_schema("pay", "", {}, lambda _: 1 / 0, effect="write")], call("pay")
    )
    run = agent.run("Go.")
    assert agent.journal.erase(before=datetime.now(UTC), by="alice", unfinished=True).in_doubt == (
        run.id,
    )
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


def test_unfinished_runs_are_kept_unless_they_are_named(scripted):
    ann, refund, tools = Principal("ann"), call("refund", client="A", amount=1), [Bank().refund]
    agent = scripted(tools, refund, refund, ModelError("Down."), "Done.")
    waiting, approved, failed, done = (agent.run("Go.", principal=ann) for _ in range(4))
    agent.approve(approved.pending[0], by="fay")
    for run_id, calls in (("idle", []), ("open", [refund])):
        Gate(tools).submit(calls, run_id=run_id, key="1", principal=ann)
    erasure = agent.journal.erase(before=datetime.now(UTC), by="dpo")
    assert set(erasure.erased) == {done.id, "idle"}
    assert set(erasure.kept) == {waiting.id, approved.id, failed.id, "open"}
    assert agent.journal.erase(principal="ann", by="dpo").erased == ()
    assert agent.journal.erase(run_id=waiting.id, by="dpo").erased == (waiting.id,)


PAY = Tool.from_schema(
    "pay_zelda", "", {"properties": {"n": {"type": "integer"}}}, len, effect="write"
)
BUDGETS = [budget(PAY, 500, of="n", per=per) for per in (timedelta(30), timedelta(1), "run")]


def pay(amount, who="Zelda"):
    run_id = f"run{len(Journal().heads())}"
    gate, calls = Gate([PAY], rules=BUDGETS), [call(PAY.name, n=amount)]
    return gate.submit(calls, run_id=run_id, key="1", principal=Principal(who)).calls[0].status


def test_spending_outlives_erasure_with_no_name_until_its_window_has_passed(monkeypatch):
    class Later(datetime):
        days = 0

        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(cls.days)

    monkeypatch.setattr(erasure, "datetime", Later)
    monkeypatch.setattr(integrity, "datetime", Later)
    assert pay(400) == "succeeded"
    Journal().erase(principal="Zelda", by="dpo")
    assert not on_disk("Zelda") and not on_disk("zelda")
    assert [pay(101), pay(500, "Yorick")] == ["refused", "succeeded"]
    for Later.days, rows in ((29, 1), (31, 0)):
        Journal().erase(principal="nobody", by="dpo")
        assert len(sql("SELECT * FROM handrail_erased_spending")) == rows
        assert Journal().verify().problems == {}


@pytest.mark.parametrize(
    "change", ["DELETE FROM {}", "UPDATE {} SET amount = '1'", "UPDATE {} SET expires = '2000'"]
)
def test_what_an_erased_run_spent_cannot_be_changed_unnoticed(change):
    pay(400)
    (run_id,) = Journal().erase(principal="Zelda", by="dpo").erased
    sql(change.format("handrail_erased_spending"))
    assert "spent" in Journal().verify().problems[run_id]
