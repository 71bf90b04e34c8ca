import os
import stat
from pathlib import Path

import pytest

from handrail import Journal, events
from handrail.core.errors import JournalError, NotFoundError, UsageError
from handrail.core.fold import fold
from handrail.journal import Conflict, upgrades
from handrail.testing import call
from tests.support.database import on_both_databases, only_on_sqlite, sql
from tests.support.processes import python
from tests.support.tools import weather

pytestmark = on_both_databases


@pytest.fixture
def run(scripted):
    return scripted([weather], call("weather", city="Lyon"), "Sunny.").run("Go.")


@only_on_sqlite
def test_the_default_is_a_private_durable_file_in_the_data_folder(scripted, monkeypatch):
    monkeypatch.delenv("HANDRAIL_JOURNAL")
    agent = scripted([], "ok")
    agent.run("Go.")
    files = list(Path("data/handrail").iterdir())
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    with agent.journal._database.transaction(write=False) as connection:
        assert connection.execute("PRAGMA synchronous").fetchone() == (2,)  # FULL


@pytest.mark.parametrize(
    "location", ["a b/é?.db", Path("plain.db"), "sqlite:///url.db", ":memory:"]
)
@only_on_sqlite
def test_locations(location, scripted):
    agent = scripted([], "ok", journal=location)
    run = agent.run("Go.")
    assert Journal(location).run_ids() == ([] if location == ":memory:" else [run.id])
    assert agent.journal.run(run.id) == run


@only_on_sqlite
def test_a_url_that_is_refused_is_not_repeated():
    with pytest.raises(UsageError) as raised:
        Journal("mysql://ann:hunter2@localhost/db")
    assert "hunter2" not in str(raised.value)


def test_reading_creates_nothing():
    assert list(Journal().runs()) == []
    with pytest.raises(NotFoundError, match="no run x"):
        Journal().run("x")
    assert not Journal().exists()


def test_an_append_lands_only_on_the_run_that_it_saw(scripted):
    run = scripted([]).start("Go.")
    Journal().append(fold([events.RunFailed(run.start.at, "first")], run), expected=1)
    with pytest.raises(Conflict):
        Journal().append(fold([events.RunCancelled(run.start.at)], run), expected=1)
    assert Journal().run(run.id).error == "first"


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE handrail_events SET body = replace(body, 'Lyon', 'Nice')",
        "UPDATE handrail_events SET kind = 'CallFailed' WHERE kind = 'CallSucceeded'",
        "DELETE FROM handrail_events WHERE seq = 4",
        "UPDATE handrail_events SET body = NULL WHERE seq = 4",
        "DELETE FROM handrail_events WHERE seq > 6",
        "UPDATE handrail_events SET seq = 100 WHERE seq = 2",
    ],
)
def test_an_edited_run_is_not_used(edit, run):
    sql(edit)
    with pytest.raises(JournalError, match="altered or damaged"):
        Journal().run(run.id)


def test_an_upgrade_runs_once_and_wholly_or_not_at_all(run, monkeypatch):
    (current,) = sql("SELECT version FROM handrail_format")[0]

    def add_column(_, connection):
        connection.execute("ALTER TABLE handrail_runs ADD COLUMN extra TEXT")

    def fail(_, connection):
        connection.execute("SELECT nothing")

    released = upgrades.UPGRADES
    monkeypatch.setattr(upgrades, "UPGRADES", (*released, add_column, fail))
    with pytest.raises(JournalError):
        Journal().run(run.id)
    assert sql("SELECT version FROM handrail_format") == [(current,)]

    monkeypatch.setattr(upgrades, "UPGRADES", (*released, add_column))
    assert Journal().run(run.id) == Journal().run(run.id) == run
    assert sql("SELECT extra FROM handrail_runs") == [(None,)]

    monkeypatch.setattr(upgrades, "UPGRADES", released)
    with pytest.raises(JournalError, match="Upgrade Handrail"):
        Journal().run(run.id)


@only_on_sqlite
def test_a_file_that_is_no_journal_is_left_as_it_was(scripted):
    Path("notes.txt").write_text("precious " * 100)
    with pytest.raises(JournalError, match="not a database"):
        scripted([], journal="notes.txt").run("Go.")
    assert Path("notes.txt").read_text() == "precious " * 100


@only_on_sqlite
def test_an_effect_does_not_start_unless_its_start_is_recorded():
    done = python(
        """
        import os, resource
        from handrail import Agent, HandrailError, tool
        from handrail.testing import ScriptedModel, call

        @tool
        def pay() -> None:
            print("paid")

        agent = Agent(ScriptedModel(call("pay"), "ok"), [pay])
        run = agent.approve(agent.run("Go.").pending[0].id, by="alice")
        resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize("journal.db-wal"), -1))
        try:
            agent.resume(run.id)
        except HandrailError as error:
            print(error)
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        print(agent.resume(run.id).status)
        """,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    error, *rest = done.stdout.splitlines()
    assert "disk may be full" in error
    assert rest == ["paid", "done"]


def test_an_altered_run_does_not_hide_the_others(run, scripted, caplog):
    other = scripted([], "ok").run("Hello.")
    sql("UPDATE handrail_events SET body = replace(body, 'Lyon', 'Nice')")
    assert list(Journal().runs()) == [other]
    assert f"run {run.id} was altered" in caplog.text


def test_what_could_not_be_read_back_is_never_written(scripted):
    agent = scripted([])
    agent.model.name = None
    with pytest.raises(JournalError, match="model of a RunStarted"):
        agent.run("Go.")
    assert Journal().run_ids() == []
