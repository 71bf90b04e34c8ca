"""What is particular to PostgreSQL. The tests that run on both databases cover the rest."""

import threading

import psycopg
import pytest

from handrail import Journal, Tool
from handrail.core.errors import JournalError, UsageError
from handrail.testing import call
from tests.support.processes import handrail, handrail_json, python
from tests.support.servers import PostgreSQL, free_port, new_schema


@pytest.mark.parametrize(
    "address", ["ann:hunter2@127.0.0.1:{}/db", "ann@127.0.0.1:{}/db?password=hunter2"]
)
def test_a_server_that_is_not_there_is_named_without_its_password(address, scripted):
    journal = Journal("postgresql://" + address.format(free_port()))
    with pytest.raises(JournalError, match=r"ann@127\.0\.0\.1.*refused") as raised:
        scripted([], journal=journal).run("Go.")
    assert "hunter2" not in f"{raised.value} {journal!r}"


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann:x@hunter2@127.0.0.1/db",
        "postgresql://ann:x@a?hunter2@127.0.0.1/db",
        "postgresql://ann:x@127.0.0.1:hunter2/db",
        "postgresql://ann@127.0.0.1/db?port=hunter2",
        "postgresql:/ann:hunter2@127.0.0.1/db",
        '"postgresql://ann:hunter2@127.0.0.1/db"',
        "ann:hunter2@127.0.0.1/db",
        "host=127.0.0.1 user=ann password=hunter2",
    ],
)
def test_a_url_that_cannot_be_read_is_not_repeated(address):
    with pytest.raises(UsageError) as raised:
        Journal(address)
    assert "hunter2" not in str(raised.value)


def test_only_settings_that_are_known_to_be_harmless_are_shown():
    journal = Journal("postgresql://ann@127.0.0.1/db?Pasword=hunter2&sslmode=require")
    assert journal.location == "postgresql://ann@127.0.0.1/db?sslmode=require"


@pytest.mark.postgres
def test_a_database_that_cannot_hold_every_text_is_refused(cluster):
    with psycopg.connect(cluster, autocommit=True) as connection:
        connection.execute("CREATE DATABASE old ENCODING 'SQL_ASCII' TEMPLATE template0")
    with pytest.raises(JournalError, match="is in SQL_ASCII"):
        Journal(cluster.removesuffix("postgres") + "old").length("")


def test_a_missing_extra_gives_the_command_that_installs_it():
    source = "import sys; sys.modules['psycopg'] = None; from handrail.cli import main; main()"
    done = python(source, "runs", "--journal", "postgresql://127.0.0.1/db", status=2)
    assert "handrail[postgres]" in done.stderr


@pytest.mark.postgres
def test_a_result_waits_for_a_server_that_restarts(scripted):
    with PostgreSQL() as server:
        restart = threading.Timer(0.5, server.start)

        def pay(_):
            server.crash()
            restart.start()
            return "paid"

        tool = Tool.from_schema("pay", "", {}, pay, effect="write")
        idle = Journal(server.url)
        idle.length("")
        run = scripted([tool], call("pay"), "Done.", journal=server.url).run("Go.")
        restart.join()
        assert (run.text, idle.run(run.id).calls[0].result) == ("Done.", "paid")


@pytest.mark.postgres
def test_commits_are_durable_whatever_the_servers_setting(cluster):
    journal = Journal(new_schema(cluster) + "%20-csynchronous_commit%3Doff")
    with journal._database.transaction(write=False) as connection:
        assert connection.execute("SHOW synchronous_commit").fetchone() == ("on",)


@pytest.mark.postgres
def test_the_copy_command(cluster, scripted, monkeypatch):
    run, url = scripted([], "ok").run("Go."), new_schema(cluster)
    monkeypatch.setenv("NEW_JOURNAL", url)
    assert "Copied 1 run" in handrail("copy", "NEW_JOURNAL").stdout
    assert [each["id"] for each in handrail_json("runs", "--journal", "NEW_JOURNAL")] == [run.id]
    assert "in capitals" in handrail("copy", "new_journal", status=2).stderr
    assert "not empty" in handrail("copy", url, status=2).stderr
