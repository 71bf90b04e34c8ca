"""Never twice, between real processes."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from handrail import Agent, Journal
from handrail.gate import decisions
from tests.support.database import on_both_databases, only_on_sqlite
from tests.support.processes import ROOT, python
from tests.support.tools import statuses, wait_until

pytestmark = on_both_databases

APP = """
import os, signal, sys, time
from handrail import Agent, tool
from handrail.testing import ScriptedModel, call

@tool(effect=os.environ.get("EFFECT", "irreversible"))
def pay() -> str:
    with open("effects", "a") as file:
        file.write("x")
    if "die" in sys.argv:
        os.kill(os.getpid(), signal.SIGKILL)
    while "hang" in sys.argv and not os.path.exists("release"):
        time.sleep(0.01)
    return "paid"

def reply(request):
    return call("pay") if len(request.messages) == 1 else "ok"

agent = Agent(ScriptedModel(reply, reply), [pay])
"""
RESUME = APP + "print(agent.resume(sys.argv[1]).status)"


def effects():
    return len(Path("effects").read_text()) if Path("effects").exists() else 0


def spawn(source, *arguments):
    command = [sys.executable, "-c", source, *arguments]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


@pytest.fixture
def waiting():
    python(APP + "agent.run('Pay.')")
    return decisions.inbox(Journal())[0]


def test_racing_approvers_and_resumers_cause_one_execution(waiting):
    source = APP + (
        "print(flush=True); input()\n"
        "agent.resume(agent.approve(sys.argv[1], by=str(os.getpid())).id)"
    )
    racers = [spawn(source, waiting.id) for _ in range(6)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)
    assert [racer.communicate()[1] for racer in racers] == [""] * 6
    assert (effects(), Journal().run(waiting.run_id).status) == (1, "done")


def test_a_kill_after_the_effect_leaves_it_unknown_and_never_repeated(waiting):
    decisions.approve(Journal(), waiting.id, by="alice")
    python(RESUME, waiting.run_id, "die", status=-signal.SIGKILL)
    assert [each.status for each in decisions.inbox(Journal())] == ["unknown"]
    assert python(RESUME, waiting.run_id).stdout == "waiting\n"
    decisions.settle(Journal(), waiting.id, by="alice", outcome="succeeded")
    assert (python(RESUME, waiting.run_id).stdout, effects()) == ("done\n", 1)


def test_a_read_whose_process_died_is_started_again(monkeypatch):
    monkeypatch.setenv("EFFECT", "read")
    python(APP + "agent.run('Look.')", "die", status=-signal.SIGKILL)
    assert (python(RESUME, Journal().run_ids()[0]).stdout, effects()) == ("done\n", 2)


def test_a_call_running_elsewhere_is_left_alone(waiting):
    decisions.approve(Journal(), waiting.id, by="alice")
    first = spawn(RESUME, waiting.run_id, "hang")
    wait_until(effects)
    assert python(RESUME, waiting.run_id).stdout == "running\n"
    Path("release").touch()
    assert (first.communicate()[0], effects()) == ("done\n", 1)


@pytest.mark.parametrize(
    ("effect", "status", "told"),
    [("read", "failed", "interrupted"), ("write", "unknown", "unknown")],
)
def test_ctrl_c_during_a_tool_leaves_a_valid_history(effect, status, told, provider, monkeypatch):
    monkeypatch.setenv("EFFECT", effect)
    handler = "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = spawn(APP + handler + "agent.run('Pay.')", "hang")
    wait_until(effects)
    process.send_signal(signal.SIGINT)
    assert "\nKeyboardInterrupt\n" in process.communicate()[1]
    (run,) = Journal().runs()
    assert statuses(run) == [status]

    provider.script("Hello.")
    assert Agent(provider.chat).run("Are you there?", continuing=run).text == "Hello."
    assert told in provider.requests[0]["messages"][2]["content"]


def test_a_forked_child_can_use_the_parents_agent():
    done = python(
        APP
        + """
run = agent.run("Pay.")
if (child := os.fork()) == 0:
    agent.resume(agent.approve(run.pending[0].id, by="child").id)
    os._exit(0)
os.waitpid(child, 0)
print(agent.resume(run.id).status)
"""
    )
    assert (done.stdout, effects()) == ("done\n", 1)


def test_a_kill_at_every_write_and_a_few_races(journal_location):
    """The short, seeded form of the benchmark."""
    command = [
        sys.executable,
        ROOT / "benchmarks" / "never_twice.py",
        "--kills",
        "1" if "://" in journal_location else "30",  # which is one kill at each moment
        "--races",
        "3",
        "--runtime",
        "handrail",
    ]
    if "://" in journal_location:
        command += ["--postgres", journal_location.partition("?")[0]]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "unfinished 0, repeated 0, lost 0" in done.stdout and "{1: 3}" in done.stdout
    assert "unknown 0" not in done.stdout  # some kills did land between an effect and its result


@only_on_sqlite
@pytest.mark.parametrize("scenario", ["reconcile", "signatures", "batch", "complete"])
def test_with_reconcile_no_kill_or_race_leaves_a_call_to_settle(scenario):
    kills = int(scenario != "reconcile")  # the others reconcile after their kills too
    command = [sys.executable, ROOT / "benchmarks" / "never_twice.py", "--runtime", scenario]
    done = subprocess.run(
        [*command, f"--kills={kills}", "--races=1"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "") and "{1: 1}" in done.stdout
    assert not kills or "unfinished 0, repeated 0, lost 0, unknown 0" in done.stdout
