"""Several server processes on PostgreSQL, of which one is killed or paused."""

import signal
from collections import Counter

import pytest

from tests.support.fleet import TOOLS, Fleet
from tests.support.tools import statuses, wait_until

pytestmark = [
    pytest.mark.postgres,
    pytest.mark.parametrize("journal_location", ["postgresql"], indirect=True),
]
STANDING_STILL = ["0 model", "1 look", "2 note"]


@pytest.fixture
def fleet(provider):
    with Fleet(provider) as made:
        yield made


def begin(server, job):
    return server.post("/api/runs", json={"prompt": job}).raise_for_status().json()["id"]


def stand_still(fleet, server):
    """Gives the server a request to the model, a read and an effect that are all under way."""
    run_ids = [begin(server, job) for job in STANDING_STILL]
    wait_until(lambda: {"look 1 look", "note 2 note"} <= fleet.started().keys())
    wait_until(lambda: ("0 model", 0) in fleet.asked)
    return run_ids


def wait_for(fleet, **counts):
    wait_until(lambda: all(fleet.journal.count(status=x) == counts[x] for x in counts), 120)


def approve(fleet, server, run_id):
    (waiting,) = fleet.journal.run(run_id).pending
    server.post(f"/api/calls/{waiting.id}/approve").raise_for_status()


def test_two_servers_take_200_runs_while_one_is_killed(fleet):
    victim, first = fleet.serve()
    *cut_short, cut_effect = stand_still(fleet, first)
    servers = first, second = first, fleet.serve()[1]
    jobs = [str(number) for number in range(3, 200)]
    run_ids = [begin(servers[at % 2], job) for at, job in enumerate(jobs)]
    wait_for(fleet, waiting=197)
    for at, run_id in enumerate(run_ids[:100]):  # each on the server that did not get its start
        approve(fleet, servers[1 - at % 2], run_id)
    wait_for(fleet, done=100)

    victim.kill()
    victim.wait()
    for run_id in run_ids[100:]:
        approve(fleet, second, run_id)
    wait_for(fleet, done=197, waiting=3)
    for run_id in cut_short:
        approve(fleet, second, run_id)
    wait_for(fleet, done=199, waiting=1)
    (unknown,) = fleet.journal.run(cut_effect).pending
    assert (unknown.name, unknown.status) == ("note", "unknown")
    second.post(f"/api/calls/{unknown.id}/settle", json={"outcome": "succeeded"}).raise_for_status()
    wait_until(lambda: statuses(fleet.journal.run(cut_effect))[-1] == "waiting")
    approve(fleet, second, cut_effect)
    wait_for(fleet, done=200)

    jobs += STANDING_STILL
    requests = [(job, step) for job in jobs for step in range(4)]
    assert Counter(fleet.asked) == Counter([*requests, ("0 model", 0)])
    starts = [f"{name} {job}" for job in jobs for name in TOOLS]
    assert fleet.started() == Counter([*starts, "look 1 look"])
    wait_until(lambda: not fleet.journal.claims.all())
    assert fleet.journal.verify().problems == {}


def test_a_server_on_another_host_stands_still_and_wakes_again(fleet):
    """To the others, that is the same as a kill. No call's timeout of 600 s is waited for."""
    sleeper, first = fleet.serve(host="there", claim_seconds=1)
    run_ids = stand_still(fleet, first)
    sleeper.send_signal(signal.SIGSTOP)
    fleet.serve()
    wait_for(fleet, waiting=3)
    fleet.may_answer.set()
    sleeper.send_signal(signal.SIGCONT)

    def has_let_go():
        return b'data-pace="working"' not in first.get("/ask", params={"run": run_ids[0]}).content

    wait_until(has_let_go)
    assert [step for job, step in fleet.asked if job == "0 model"] == [0, 0, 1, 2]
    found = [statuses(fleet.journal.run(run_id)) for run_id in run_ids]
    assert found == [["succeeded", "succeeded", "waiting"]] * 2 + [["succeeded", "unknown"]]
    assert [line for line, count in fleet.started().items() if count > 1] == ["look 1 look"]
