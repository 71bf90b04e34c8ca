"""Many writers at once, and what a run costs to keep."""

import asyncio
import sqlite3
import time
from datetime import timedelta
from pathlib import Path

import pytest

from handrail import Agent, HandrailError, Journal, Limits, Principal, Tool, events
from handrail.core.errors import JournalError
from handrail.core.fold import fold
from handrail.journal import Conflict, appending, copying, writing
from handrail.support import threads
from handrail.testing import ScriptedModel, call
from tests.support.database import on_both_databases, only_on_sqlite, sql
from tests.support.tools import weather

pytestmark = on_both_databases


def together(journal, appends):
    """In one commit. Returns each one's error."""
    with journal._database.lock:
        landings = [journal.submit(run, expected) for run, expected in appends]
    return [landing.exception(20) for landing in landings]


def test_runs_at_once_share_commits_and_lose_nothing(monkeypatch):
    sizes, commit = [], appending.Writer._commit

    def slowly(writer, appends, **how):
        sizes.append(len(appends))
        time.sleep(0.02)
        return commit(writer, appends, **how)

    def reply(request):
        return call("weather", city="Lyon") if len(request.messages) == 1 else "Sunny."

    async def many():
        return await asyncio.gather(*(agent.arun("Go.") for _ in range(100)))

    monkeypatch.setattr(appending.Writer, "_commit", slowly)
    agent = Agent(ScriptedModel(*[reply] * 200), [weather])
    runs = asyncio.run(many())
    assert [Journal().run(run.id) for run in runs] == runs and {x.text for x in runs} == {"Sunny."}
    assert sum(sizes) == 400 > 2 * len(sizes) and Journal().verify().problems == {}


@only_on_sqlite
def test_another_programs_lock_does_not_hold_up_the_event_loop(scripted):
    async def lock(_):
        other = sqlite3.connect("journal.db", isolation_level=None)
        other.execute("BEGIN IMMEDIATE")
        asyncio.get_running_loop().call_later(0.2, other.close)  # which a blocked loop never would
        return "Locked."

    agent = scripted([Tool.from_schema("lock", "", {}, lock, effect="read")], call("lock"), "Done.")
    assert agent.run("Go.").text == "Done."


def test_of_two_appends_to_one_run_in_one_commit_the_first_lands(scripted):
    run, other = (scripted([]).start("Go.") for _ in range(2))
    failed = [
        fold([events.RunFailed(x.start.at, why)], x)
        for x, why in zip([run, run, other], "abc", strict=True)
    ]
    first, second, third = together(Journal(), [(each, 1) for each in failed])
    assert (first, type(second), third) == (None, Conflict, None)
    assert [Journal().run(each.id).error for each in (run, other)] == ["a", "c"]


def test_an_append_that_the_database_refuses_does_not_take_the_others_with_it(scripted):
    journal, model = Journal(), scripted([], journal=":memory:")
    journal.length("")
    if driver := getattr(journal._database, "_connection", None):
        driver.setlimit(0, 5000)  # SQLITE_LIMIT_LENGTH
    names = ["ann", "".join(f"{hash(str(n)):x}" for n in range(2000)), "bob"]
    runs = [model.start("Go.", principal=Principal(name)) for name in names]
    first, second, third = together(journal, [(run, 0) for run in runs])
    assert (first, type(second), third) == (None, JournalError, None)
    assert set(Journal().run_ids()) == {runs[0].id, runs[2].id}


def test_an_append_that_had_landed_unanswered_is_no_conflict(scripted):
    run, journal = scripted([], journal=":memory:").start("Go."), Journal()
    append = writing.Append(run, 0, ())
    assert [journal._writer._commit([append]) for _ in range(2)] == [[None], [None]]
    assert journal.run(run.id) == run


def test_a_list_of_tools_is_stored_once_and_is_part_of_each_chain(scripted):
    agent = scripted([weather], "One.", "Two.")
    runs = [agent.run("Go.") for _ in range(2)]
    assert len(sql("SELECT * FROM handrail_tool_lists")) == 1
    assert Journal().run(runs[1].id).start.tools == (weather.spec,)
    sql("UPDATE handrail_tool_lists SET body = replace(body, 'city', 'town')")
    assert set(Journal().verify().problems) == {run.id for run in runs}


@only_on_sqlite
def test_a_hundred_rounds_take_under_330_kb(scripted):
    schema = {"properties": {name: {"type": "integer"} for name in "ab"}, "required": ["a", "b"]}
    tools = [Tool.from_schema(f"add_{n}", "Add.", schema, len, effect="read") for n in range(100)]
    rounds = [call("add_0", a=n, b=1) for n in range(100)]
    agent = scripted(tools, *rounds, "Done.", limits=Limits(steps=101, listed_tools=100))
    assert agent.run("Go.").status == "done"
    agent.journal.close()
    assert sum(file.stat().st_size for file in Path().glob("journal.db*")) < 330_000


def test_a_copy_verifies_and_unfinished_runs_go_on_there_alone(scripted):
    paid, key = [], "a key kept somewhere else"
    pay = Tool.from_schema("pay", "", {}, paid.append)
    source, target = Journal("source.db", key=key), Journal(key=key)
    agent = scripted([pay], "Zelda.", "Kept.", call("pay"), "Paid.", journal=source)
    gone, kept, waiting = (agent.run("Go.") for _ in range(3))
    source.erase(run_id=gone.id, by="alice")
    agent.approve(waiting.pending[0], by="alice")
    token = source.tokens.create(Principal("fay", ["audit"]))

    assert source.copy_to(target) == 3
    assert target.verify(source.heads()).problems == source.verify().problems == {}
    assert (target.run(kept.id), target.tokens.person(token).id) == (kept, "fay")
    with pytest.raises(JournalError, match="was copied to"):
        agent.resume(waiting)
    assert (agent.using(journal=target).resume(waiting).text, paid) == ("Paid.", [{}])
    with pytest.raises(ValueError, match="not empty"):
        source.copy_to(target)

    source.copy_to(third := Journal("third.db", key=key))
    with pytest.raises(JournalError, match="was copied to"):
        agent.using(journal=third).resume(waiting)


@pytest.mark.parametrize("has_landed", [False, True])
def test_after_an_interrupted_copy_a_run_goes_on_in_one_journal(has_landed, scripted, monkeypatch):
    def interrupted(*journals):
        if has_landed:
            copy_rows(*journals)
        raise KeyboardInterrupt

    paid, copy_rows = [], copying._copy_rows
    pay = Tool.from_schema("pay", "", {}, paid.append)
    agent = scripted([pay], call("pay"), "Paid.", journal="source.db")
    run = agent.approve(agent.run("Go.").pending[0], by="alice")
    monkeypatch.setattr(copying, "_copy_rows", interrupted)
    with pytest.raises(KeyboardInterrupt):
        agent.journal.copy_to(Journal())
    copied = agent.using(journal=Journal())
    able, unable = (copied, agent) if has_landed else (agent, copied)
    with pytest.raises(HandrailError):
        unable.resume(run)
    assert (able.resume(run).text, paid) == ("Paid.", [{}])


def test_a_commit_lands_when_no_thread_can_be_started(scripted, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    run = scripted([], journal=":memory:").start("Go.")
    monkeypatch.setattr(threads, "_idle", {})
    monkeypatch.setattr("threading.Thread.start", refuse)
    assert together(Journal(), [(run, 0)]) == [None] and Journal().run(run.id) == run


def test_a_tools_use_by_day(scripted):
    run = scripted([weather], call("weather", city="Lyon"), "Sunny.").run("Go.")
    today = run.calls[0].requested_at.date()
    days = Journal().usage("agent", "weather", [today - timedelta(1), today])
    assert [day.calls for day in days] == [0, 1]
