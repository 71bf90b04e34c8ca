"""A deleted run is found with no key and no heads."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from handrail import Gate, Journal
from handrail.journal.integrity import ROSTER
from tests.support.database import is_postgresql, on_both_databases, sql

pytestmark = on_both_databases


def delete(run_id, *more):
    tables = ("events", "calls", "spending", *more)
    statements = [f"DELETE FROM handrail_{table} WHERE run_id = '{run_id}'" for table in tables]
    sql(*statements, f"DELETE FROM handrail_runs WHERE id = '{run_id}'")


@pytest.mark.parametrize("gone", [[0], [1], [2], [1, 2], [0, 1, 2]])
def test_each_deleted_run_is_named(gone, scripted):
    run_ids = [scripted([], "ok").run("Go.").id for _ in range(3)]
    for place in gone:
        delete(run_ids[place])
    scripted([], "ok").run("Afterwards.")
    assert set(Journal().verify().problems) == {run_ids[place] for place in gone}


@pytest.mark.parametrize("then", ["SELECT 1", "DELETE FROM handrail_lanes WHERE length > 0"])
def test_deleting_it_from_the_roster_too_is_found(then, scripted):
    delete(scripted([], "ok").run("Go.").id, "roster")
    sql(then)
    assert list(Journal().verify().problems) == [ROSTER]


def test_beginning_it_again_does_not_hide_a_deletion():
    for _ in range(2):
        delete("chat") if Journal().exists() else None
        Gate([]).submit([], run_id="chat", key="1")
    assert "begun again" in Journal().verify().problems["chat"]


def test_writers_that_begin_runs_together_leave_it_whole(scripted):
    agents = [scripted([]) for _ in range(4)]
    agents[0].start("Go.")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: agents[number % 4].start("Go."), range(80)))
    report = Journal().verify()
    assert (report.runs, report.problems) == (81, {})
    if is_postgresql():  # and a writer that holds a lane holds up no other
        with sa.create_engine(
            os.environ["HANDRAIL_JOURNAL"], poolclass=sa.NullPool
        ).begin() as other:
            other.exec_driver_sql("SELECT * FROM handrail_lanes WHERE lane < 40 FOR UPDATE")
            run = agents[0].start("Go.")
        assert sql(f"SELECT lane FROM handrail_roster WHERE run_id = '{run.id}'") == [(40,)]
