import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks import never_lost
from handrail import Journal, Principal
from handrail.gate import leases
from handrail.integrations.notifying import courier
from handrail.integrations.webhook import Webhook
from handrail.journal import outbox
from handrail.testing import call
from handrail.views.notifications import Interest
from tests.support.database import on_both_databases, only_on_sqlite, sql
from tests.support.processes import handrail, python
from tests.support.receivers import SECRET, Receiver
from tests.support.tools import wait_until

pytestmark = [on_both_databases, pytest.mark.usefixtures("notifying")]
REFUND = call("refund", client="Zoé", amount=1)


def rows():
    return sql("SELECT * FROM handrail_outbox")


def register(receiver):
    """As a process does that subscribes, and exits."""
    (journal := Journal()).subscribe(Webhook(receiver.url, SECRET))
    journal.close()


def test_a_process_with_no_notifier_stores_news_for_the_next_that_has_one(scripted, bank):
    agent = scripted([bank.refund], "Hello.", REFUND, "Done.")
    agent.run("Hello.")  # the journal is open before any notifier is known
    with Receiver() as receiver:
        register(receiver)
        run = agent.run("Go.")
        handrail("reject", run.pending[0].id)
        agent.resume(run.id)
        assert not receiver.tried and "Zo" not in str(rows())
        Journal().subscribe(Webhook(receiver.url, SECRET))
        wait_until(lambda: not rows())
    assert receiver.types == ["call.waiting", "call.rejected", "run.finished"]


def test_a_journal_with_no_notifier_runs_no_statement_for_one(scripted, bank, monkeypatch):
    looked = []
    monkeypatch.setattr(outbox, "_notifiers", looked.append)
    agent = scripted([bank.refund], REFUND, "Done.")
    assert agent.resume(agent.approve(agent.run("Go.").pending[0], by="bob")).status == "done"
    assert not looked


def test_a_receiver_that_hangs_or_refuses_holds_up_nothing_else(scripted, bank):
    agent, released = scripted([bank.refund], "Hello.", REFUND), threading.Event()
    hung = Receiver(lambda _: released.wait(20) and 200)
    with hung, Receiver(lambda x: 200 if x["type"] == "call.waiting" else 400) as choosy:
        for each in (hung, choosy):
            agent.journal.subscribe(Webhook(each.url, SECRET))
        agent.run("Hello.")
        agent.run("Go.")
        wait_until(lambda: choosy.taken)
        assert len(choosy.tried) == 2 and not hung.taken
        released.set()
        wait_until(lambda: len(hung.taken) == 2)


def test_each_tenants_notifier_hears_only_of_that_tenant(scripted):
    agent = scripted([], "A.", "B.", "C.")
    with Receiver() as acme, Receiver() as nobody:
        for tenant, each in (("acme", acme), (None, nobody)):
            agent.journal.of_tenant(tenant).subscribe(Webhook(each.url, SECRET, content=True))
        for tenant in ("acme", "bolt", None):
            agent.run("Hello.", principal=Principal("ann", tenant=tenant))
        wait_until(lambda: not rows())
    assert [[x["data"]["text"] for x in each.taken] for each in (acme, nobody)] == [["A."], ["C."]]


def test_erasing_clears_the_outbox_and_copying_takes_it_along(scripted, bank):
    agent = scripted([bank.refund], REFUND, "Hello.")
    with Receiver() as receiver:
        register(receiver)
        erased, kept = agent.run("Go."), agent.run("Hello.")
        agent.journal.erase(by="dpo", run_id=erased.id)
        assert [row.run_id for row in rows()] == [kept.id]
        assert not agent.journal.verify().problems
        agent.journal.copy_to(copy := Journal("copy.db"))
        copy.subscribe(Webhook(receiver.url, SECRET))
        wait_until(lambda: receiver.types == ["run.finished"])


def test_after_a_copy_each_notification_is_due_in_one_journal(scripted, bank):
    def take_all(journal):
        box, later, taken = journal.outbox("test"), datetime.now(UTC) + timedelta(seconds=5), []
        with leases.hold(60) as lease:
            while claim := box.claim(lease, later, leases.is_held, together=False):
                taken.append(claim.run_id)
                box.complete(claim, None, None)
        assert box.next_due(later) is None
        return taken

    agent = scripted([bank.refund], REFUND, "Hello.", "Hello again.")
    agent.journal.outbox("test").register(Interest(), datetime.now(UTC))
    waiting, done = agent.run("Go."), agent.run("Hello.")
    agent.journal.copy_to(copy := Journal("copy.db"))
    agent.journal.copy_to(second := Journal("second.db"))
    new = agent.run("Hello.", continuing=done)
    assert (take_all(agent.journal), take_all(second)) == ([new.id], [])
    assert take_all(copy) == [waiting.id, done.id]


def test_old_news_and_notifiers_that_are_gone_are_dropped(scripted):
    agent, now = scripted([], "A.", "B.", "C."), datetime.now(UTC)
    box, past = agent.journal.outbox("test"), outbox.RETENTION + timedelta(minutes=1)
    box.register(Interest(), now)
    agent.run("Hello.")
    assert box.register(Interest(), now + past) == 1 and not rows()
    agent.run("Hello.")
    box.register(Interest(), now - past)
    agent.run("Hello.")
    assert not rows() and not sql("SELECT * FROM handrail_notifiers")


@only_on_sqlite
def test_pauses_grow_and_subscribing_again_adds_no_thread(scripted):
    agent, times = scripted([], "Hello."), []
    with Receiver(lambda _: times.append(time.monotonic()) or 503) as receiver:
        for _ in range(3):
            agent.journal.subscribe(Webhook(receiver.url, SECRET))
        agent.run("Hello.")
        wait_until(lambda: len(times) == 7)
    assert len(courier._couriers) == 1
    assert times[6] - times[5] >= 32 * courier._FIRST_PAUSE


SCRIPT = """
    import sys
    from handrail import Agent
    from handrail.integrations.webhook import Webhook
    from handrail.support import shutdown
    from handrail.testing import ScriptedModel
    shutdown.GRACE_SECONDS = float(sys.argv[3])
    agent = Agent(ScriptedModel("Hello."), [])
    agent.journal.subscribe(Webhook(*sys.argv[1:3]))
    agent.run("Hello.")
"""


@only_on_sqlite
def test_a_script_delivers_before_it_exits_or_else_leaves_it_to_the_next():
    released = threading.Event()
    with Receiver(lambda _: released.wait(60) and 503) as receiver:
        python(SCRIPT, receiver.url, SECRET, "0.5")
        assert len(rows()) == 1
        receiver.status = lambda _: 200
        python(SCRIPT, receiver.url, SECRET, "30")
        released.set()
    assert receiver.types == ["run.finished"] * 2 and not rows()


def test_no_notification_is_lost_when_processes_are_killed(journal_location):
    tally = never_lost.trial(journal_location, kills=2, seed=1)
    assert tally.due > 0 and tally.lost == []
