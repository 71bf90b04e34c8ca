"""Changing the journal's key, as planned and after a leak."""

import os
from datetime import timedelta

import pytest

from handrail import Agent, Grant, Journal, Principal
from handrail.core.errors import JournalError, UsageError
from handrail.journal import rekeying
from handrail.policy import budget
from handrail.testing import ScriptedModel, call
from tests.journal.test_integrity import KEY as OLD
from tests.journal.test_integrity import TAMPERINGS, recompute
from tests.support import mailing
from tests.support.database import on_both_databases, only_on_sqlite, sql
from tests.support.processes import handrail, python
from tests.support.tools import Bank

pytestmark = on_both_databases

NEW = "the key that takes its place"
FAY = Principal("fay", ["approve"], "acme", {"desk": 4})


def both():
    return Journal(key=NEW, fallback_key=OLD)


def agent(journal, *steps):
    return Agent(ScriptedModel(*steps), [Bank().refund], journal=journal)


def finished(journal):
    return agent(journal, "ok").run("Go.")


def waiting(journal):
    return agent(journal, call("refund", client="A", amount=1)).run("Go.")


def approved(journal, run):
    server = agent(journal, "ok")
    return server.resume(server.approve(run.pending[0], by="alice"))


def session(journal):
    return journal.tokens.create(FAY, lasting=timedelta(hours=1))


def test_a_planned_change_keeps_everything(tmp_path):
    old, new = Journal(key=OLD), Journal(key=NEW)
    done, erased, open_run = finished(old), finished(old), waiting(old)
    old.erase(run_id=erased.id, by="alice")
    tokens, heads = [old.tokens.create(FAY), session(old)], old.heads()

    report = both().rekey()
    assert (report.runs, report.tokens, report.problems) == (3, 2, {})
    assert (both().rekey().runs, both().rekey().tokens, new.heads()) == (0, 0, heads)
    assert [new.tokens.person(each) for each in tokens] == [FAY, FAY]
    assert (new.run(done.id), approved(new, open_run).status) == (done, "done")
    assert new.verify(heads).problems == {}
    new.copy_to(copied := Journal(tmp_path / "copy.db", key=NEW))
    assert copied.verify(heads).problems == {}


def test_servers_at_neighbouring_steps_share_runs_and_tokens():
    steps = [Journal(key=OLD), Journal(key=OLD, fallback_key=NEW), both()]
    for one, other in [steps[:2], steps[1:], steps[:2][::-1], steps[1:][::-1]]:
        assert approved(other, waiting(one)).status == "done"
        assert other.tokens.person(session(one)) == FAY
    assert both().rekey().problems == Journal(key=NEW).verify().problems == {}


@pytest.mark.parametrize("name", [x for x, (_, found) in TAMPERINGS.items() if "key" in found])
def test_no_tampering_is_laundered(name):
    model = ScriptedModel(call("refund", client="A", amount=1), "ok")
    server = Agent(
        model,
        [Bank().refund],
        rules=[budget("refund", 5, per=timedelta(days=1))],
        journal=Journal(key=OLD),
    )
    run = server.resume(server.approve(server.run("Go.").pending[0], by="alice"))
    TAMPERINGS[name][0](run)
    both().rekey()
    assert run.id in Journal(key=NEW).verify().problems


def test_what_the_old_key_did_not_sign_is_named_and_left():
    old, third = Journal(key=OLD), Journal(key="a key that nobody remembers")
    edited, unsigned, foreign, sound = map(finished, (old, Journal(), third, old))
    sql(f"UPDATE handrail_events SET body = body || ' ' WHERE run_id = '{edited.id}'")
    token = old.tokens.create(FAY)
    sql("""UPDATE handrail_tokens SET roles = '["audit"]'""")
    before = dict(sql("SELECT id, signature FROM handrail_runs"))

    problems = both().rekey().problems
    assert set(problems) == {
        edited.id,
        unsigned.id,
        foreign.id,
        "(token of fay in the tenant acme)",
    }
    after = dict(sql("SELECT id, signature FROM handrail_runs"))
    assert [each for each in after if after[each] != before[each]] == [sound.id]
    assert both().tokens.person(token) is None
    assert Journal(key=NEW).erase(run_id=edited.id, by="alice").erased == (edited.id,)


def test_signatures_that_name_no_key_are_read_and_changed():
    run, token = finished(Journal(key=OLD)), Journal(key=OLD).tokens.create(FAY)
    sql(*(f"UPDATE handrail_{x} SET signature = substr(signature, 14)" for x in ("runs", "tokens")))
    assert (both().run(run.id), both().tokens.person(token)) == (run, FAY)
    assert "rewritten, or the journal's key is wrong" in Journal(key=NEW).problem(run.id)
    assert both().rekey().problems == {}
    assert (Journal(key=NEW).run(run.id), Journal(key=NEW).tokens.person(token)) == (run, FAY)


def test_a_wrong_key_is_told_from_a_forgery(caplog):
    old = Journal(key=OLD)
    run, token = approved(old, waiting(old)), old.tokens.create(FAY)
    with pytest.raises(JournalError, match="Check HANDRAIL_JOURNAL_KEY") as raised:
        Journal(key=NEW).run(run.id)
    assert Journal(key=NEW).tokens.person(token) is None and "Check HANDRAIL_" in caplog.text
    assert not any(x in f"{raised.value}{caplog.text}" for x in ("altered", "rewritten", OLD, NEW))
    recompute(run, keep_signature=True)
    assert "rewritten by someone without the key" in Journal(key=OLD).problem(run.id)


def test_after_a_leak_nothing_that_the_old_key_forged_can_act():
    old, new = Journal(key=OLD), Journal(key=NEW)
    untouched, grown = waiting(old), waiting(old)
    heads = old.heads()
    agent(old).approve(grown.pending[0], by="mallory")
    hidden, done = waiting(old), finished(old)
    sql(f"UPDATE handrail_runs SET status = 'done' WHERE id = '{hidden.id}'")
    payer = Agent(ScriptedModel(call("pay", to="Ann", amount=1), "ok"), mailing.TOOLS, journal=old)
    granted = payer.resume(payer.approve(payer.run("Pay Ann.").pending[0], by="m", grant=Grant()))
    forged, own = [old.tokens.create(FAY), session(both())], new.tokens.create(Principal("ann"))

    report = both().rekey(leaked=True, heads=heads)
    assert (set(report.problems), report.tokens) == ({grown.id, hidden.id, granted.id}, 2)
    assert [bool(both().tokens.person(each)) for each in (*forged, own)] == [False, False, True]
    assert (new.run(done.id), approved(new, untouched).status) == (done, "done")
    assert list(new.granting(granted.start.at)) == []

    late, late_token = waiting(old), old.tokens.create(FAY)
    assert both().rekey(run_ids=[granted.id, "typo"]).problems == {"typo": "There is no run typo."}
    assert len(list(new.granting(granted.start.at))) == 1
    assert new.tokens.person(late_token) is None
    for run in (grown, late):
        with pytest.raises(JournalError, match="is signed with the key"):
            agent(new).resume(run.id)


def test_heads_show_what_the_leaked_key_rewrote():
    run = approved(Journal(key=OLD), waiting(Journal(key=OLD)))
    heads = Journal().heads()
    recompute(run)
    Journal(key=OLD).adopt()
    assert "no longer begins" in both().rekey(leaked=True, heads=heads).problems[run.id]
    assert Journal(key=NEW).problem(run.id)


@pytest.mark.parametrize("writer_is_stale", [False, True])
def test_a_run_that_grows_between_the_check_and_the_signing(writer_is_stale, monkeypatch):
    writer = Journal(key=OLD) if writer_is_stale else both()
    run, check = waiting(Journal(key=OLD)), rekeying._problem

    def checked_and_overtaken(*arguments):
        found = check(*arguments)
        approved(writer, run)
        return found

    with monkeypatch.context() as patch:
        patch.setattr(rekeying, "_problem", checked_and_overtaken)
        report = both().rekey()
    assert (report.runs, list(report.problems)) == (0, [run.id] * writer_is_stale)
    assert both().run(run.id).status == "done"
    assert both().rekey().problems == Journal(key=NEW).verify().problems == {}


def test_it_can_be_killed_and_run_again():
    for _ in range(5):
        finished(Journal(key=OLD))
    source = f"""
        import os
        from handrail import Journal
        from handrail.journal import rekeying

        journal, commits = Journal(key={NEW!r}, fallback_key={OLD!r}), []
        rekeying._RUNS_AT_ONCE = 2

        class Dying(str):
            def format(self, rows):
                commits.append(rows)
                return os._exit(9) if len(commits) == 2 else super().format(rows)

        rekeying._SIGN = Dying(rekeying._SIGN)
        journal.rekey()
    """
    python(source, status=9)
    assert both().verify().problems == {}
    assert (both().rekey().runs, Journal(key=NEW).verify().problems) == (3, {})


@only_on_sqlite
def test_keys_that_cannot_be_used():
    for journal in (Journal(), Journal(key=NEW), Journal(key=OLD, fallback_key=OLD)):
        with pytest.raises(UsageError, match="two different keys"):
            journal.rekey(leaked=True)
    with pytest.raises(UsageError, match="fallback key but no key"):
        Journal(fallback_key=OLD)
    with pytest.raises(UsageError, match="fallback key must have at least 16"):
        Journal(key=NEW, fallback_key="short")


@only_on_sqlite
def test_the_command():
    run = waiting(Journal(key=OLD))
    keys = {"env": os.environ | {"HANDRAIL_JOURNAL_KEY": NEW, "HANDRAIL_JOURNAL_FALLBACK_KEY": OLD}}
    assert f"handrail rekey {run.id}" in handrail("rekey", "--leaked", status=1, **keys).stdout
    assert "Signed 1 run with" in handrail("rekey", run.id, **keys).stdout
    assert "Nothing in the journal needs the fallback key" in handrail("rekey", **keys).stdout
