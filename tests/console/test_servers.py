"""Two servers on one journal, in this process. test_fleet.py kills and pauses real processes."""

import asyncio
import queue
import threading
from dataclasses import replace

import pytest

from handrail import Agent, Context, Journal, Principal, tool
from handrail.console import limits
from handrail.core.errors import ModelError
from handrail.core.values import Lease
from handrail.journal.claims import Claims
from handrail.testing import ScriptedModel, call
from tests.support.console import client, follow, reaches, start
from tests.support.database import on_both_databases
from tests.support.tools import wait_until

pytestmark = on_both_databases
ELSEWHERE = Lease("another host", 1, "token", 600)


class Dictated(ScriptedModel):
    """It streams the pieces that the test puts in. None lets the script's next step follow."""

    def __init__(self, *steps):
        super().__init__(*steps)
        self.pieces, self.asked, self.ended = queue.SimpleQueue(), 0, 0

    async def reply(self, request, on_text=None):
        self.asked += 1
        try:
            while True:
                if self.pieces.empty():
                    await asyncio.sleep(0.01)
                elif (piece := self.pieces.get()) is None:
                    return await super().reply(request, None)
                elif isinstance(piece, Exception):
                    raise piece
                else:
                    on_text(piece)
        finally:
            self.ended += 1


@pytest.fixture
def pair(console, monkeypatch):
    """Clients of two servers. With no sweep, a run moves only if its wake-up arrives."""
    monkeypatch.setattr("handrail.console.driver.Driver._due", lambda _: [])
    monkeypatch.setattr(limits, "CLAIM_SECONDS", 600)

    def make(model, *tools):
        token = Journal().tokens.create(Principal("owner", ["ask", "approve"]))
        servers = [console(Agent(model, tools)) for _ in range(2)]
        return [each._stack.enter_context(client(each.url, token)) for each in servers]

    return make


def asking(server, model):
    run_id = start(server, until=["running"])["id"]
    wait_until(lambda: model.asked)
    return run_id


def page(server, run_id):
    return server.get("/ask", params={"run": run_id}).text


def next_named(stream, wanted):
    return next(data for _, name, data in stream if name == wanted)


def test_any_server_shows_the_text_and_the_progress(pair):
    may_end = threading.Event()

    @tool(effect="read")
    def look(context: Context):
        context.progress("Counting", 1, 4)
        may_end.wait(60)

    first, second = pair(model := Dictated(call("look"), "Seen."), look)
    run_id = asking(first, model)
    model.pieces.put("Let me ")
    wait_until(lambda: "Let me" in page(first, run_id))
    renewals = Journal().claims.on(run_id).renewals
    wait_until(lambda: Journal().claims.on(run_id).renewals > renewals + 1)
    assert Journal().claims.on(run_id).activity is None  # no other server has asked

    stream = follow(second, run_id)
    assert next_named(stream, "delta") == {"text": "Let me ", "offset": 0}
    model.pieces.put("peek.")
    assert next_named(stream, "delta") == {"text": "peek.", "offset": 7}
    assert "Let me peek." in page(second, run_id)
    model.pieces.put(None)
    assert next_named(stream, "progress")["label"] == "Counting"
    assert "Counting: 25%" in page(second, run_id)
    assert "peek" not in Journal().claims.on(run_id).activity
    may_end.set()
    model.pieces.put("Se")
    assert next_named(stream, "delta") == {"text": "Se", "offset": 0}
    model.pieces.put(None)
    assert next_named(stream, "end") == {"status": "done"}
    wait_until(lambda: not Journal().claims.all())


def test_shared_text_stays_in_its_tenant_and_journal_and_goes_with_its_run(pair):
    first, second = pair(model := Dictated())
    run_id, journal = asking(first, model), Journal()
    model.pieces.put("A secret")
    wait_until(lambda: "A secret" in page(second, run_id))
    assert journal.of_tenant("acme").claims.on(run_id) is None
    journal.copy_to(copy := Journal("copy.db"))
    assert copy.claims.all() == []
    journal.erase(by="dpo", run_id=run_id)
    assert journal._found(lambda x, _: x.execute("SELECT 1 FROM handrail_claims").fetchall()) == []
    wait_until(lambda: model.ended)


@pytest.mark.parametrize("is_served", [True, False])
def test_retry_and_stop_reach_the_server_that_drives(is_served, pair, monkeypatch):
    first, second = pair(model := Dictated())
    agent = Agent(model)
    run_id = (agent.submit if is_served else agent.start)("Go.", principal=Principal("owner")).id
    first.post(f"/api/runs/{run_id}/resume")
    wait_until(lambda: model.asked)
    monkeypatch.setattr(limits, "SLOW_SECONDS", 0)
    assert ">Retry<" in page(second, run_id)
    second.post(f"/api/runs/{run_id}/resume").raise_for_status()
    wait_until(lambda: (model.asked, model.ended) == (2, 1))
    second.post(f"/api/runs/{run_id}/cancel").raise_for_status()
    wait_until(lambda: not Journal().claims.all())
    assert (model.asked, model.ended) == (2, 2)


def test_a_start_or_a_resume_that_reaches_both_asks_once(pair, monkeypatch):
    take, taken = Claims.take, []
    monkeypatch.setattr(Claims, "take", lambda *x: taken.append(got := take(*x)) or got)
    first, second = pair(model := Dictated("Hello."))
    sent = {"json": {"prompt": "Go."}, "headers": {"Idempotency-Key": "one"}}
    run_id = first.post("/api/runs", **sent).json()["id"]
    wait_until(lambda: model.asked)
    for path, options in (("/api/runs", sent), (f"/api/runs/{run_id}/resume", {})):
        refused = taken.count(False)
        second.post(path, **options).raise_for_status()
        wait_until(lambda refused=refused: taken.count(False) > refused)
    model.pieces.put(None)
    assert reaches(second, run_id, "done") and model.asked == 1


@pytest.mark.parametrize("wake_up", ["decision", "resume"])
def test_a_wake_up_just_as_the_other_server_lets_go(wake_up, pair, bank, monkeypatch):
    take, release, was_refused = Claims.take, Claims.release, threading.Event()
    monkeypatch.setattr(Claims, "take", lambda *x: take(*x) or was_refused.set())
    monkeypatch.setattr(Claims, "release", lambda *x: was_refused.wait(60) and release(*x))
    refund = call("refund", client="Dupont", amount=1)
    steps = [refund, "Done."] if wake_up == "decision" else ["Done."]
    first, second = pair(model := Dictated(*steps), bank.refund)
    model.pieces.put(None if wake_up == "decision" else ModelError("It is down."))
    model.pieces.put(None)
    run = start(first)
    path = (
        f"calls/{run['pending'][0]['id']}/approve" if run["pending"] else f"runs/{run['id']}/resume"
    )
    second.post(f"/api/{path}").raise_for_status()
    assert reaches(second, run["id"], "done") and was_refused.is_set() and model.asked == 2


def test_a_server_that_has_lost_its_claim_drops_its_request(pair):
    first, _ = pair(model := Dictated())
    run_id, claims = asking(first, model), Journal().claims
    with Journal()._database.transient() as cursor:
        cursor.execute("UPDATE handrail_claims SET token = 'of another server'")
    wait_until(lambda: model.ended)
    assert (model.asked, Journal().run(run_id).status, len(claims.all())) == (1, "running", 1)


@pytest.mark.parametrize("outcome", [None, ModelError("It timed out.")], ids=["reply", "error"])
def test_a_server_that_wakes_from_a_pause_does_no_more_until_it_is_sure(outcome, pair, monkeypatch):
    looks = []

    @tool(effect="read")
    def look():
        looks.append(1)

    monkeypatch.setattr("handrail.console.claimant._RENEW_SECONDS", 600)
    first, _ = pair(model := Dictated(call("look")), look)
    run_id, claims = asking(first, model), Journal().claims
    assert claims.revoke(claims.on(run_id)) and claims.take(run_id, ELSEWHERE)
    monkeypatch.setattr(limits, "CLAIM_SECONDS", 0)
    monkeypatch.setattr(Claims, "take", lambda *_: tried_again.set())
    tried_again = threading.Event()
    model.pieces.put(outcome)
    assert tried_again.wait(60)
    assert (model.asked, looks, Journal().run(run_id).status) == (1, [], "running")


def test_a_claim_has_one_holder_and_is_revoked_only_as_it_was_seen():
    run, claims = Agent(ScriptedModel()).submit("Go."), Journal().claims
    other = replace(ELSEWHERE, token="other")
    assert claims.take(run.id, ELSEWHERE) and not claims.take(run.id, other)
    claims.release(run.id, other)
    (seen,) = claims.all()
    assert list(claims.renew(["token", "other"], {})) == ["token"]
    assert not claims.revoke(seen) and claims.revoke(claims.on(run.id))
    assert claims.renew(["token"], {"token": "text"}) == {} and claims.all() == []


def test_later_commits_wait_for_the_disk_again():
    database = Journal()._database
    query = {"sqlite": "PRAGMA synchronous", "postgresql": "SHOW synchronous_commit"}
    with pytest.raises(KeyError), database.transient() as cursor:
        assert cursor.execute(query[database.dialect]).fetchone()[0] in (1, "off")
        raise KeyError
    with database.transaction(write=True) as cursor:
        assert cursor.execute(query[database.dialect]).fetchone()[0] in (2, "on")


def test_a_run_that_is_accepted_after_a_leak_goes_on_without_a_restart(
    console, monkeypatch, caplog
):
    monkeypatch.setattr("handrail.console.driver._SWEEP_SECONDS", 0.02)
    monkeypatch.setattr("handrail.console.driver._STUCK_SECONDS", 0)
    old, new = "the key that has leaked", "the key that replaces it"
    run = Agent(ScriptedModel(), journal=Journal(key=old)).submit("Go.")
    changing = Journal(key=new, fallback_key=old)
    assert list(changing.rekey(leaked=True).problems) == [run.id]
    console([], "Done.", journal=Journal(key=new))
    wait_until(lambda: run.id in caplog.text)
    changing.rekey(run_ids=[run.id])
    wait_until(lambda: changing.run(run.id).status == "done")
    assert caplog.text.count(run.id) == 1
