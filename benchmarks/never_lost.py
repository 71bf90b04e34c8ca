"""Kill processes that run, decide and notify, and count the notifications that never arrive.

    python -m benchmarks.never_lost [--kills 200] [--seed 0] [--journal URL]

Two processes share a journal, and only one has the webhook. The receiver fails one request in five.
`lost(journal, receiver)` is the whole check, for any benchmark whose journal has that webhook.
"""

import argparse
import itertools
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handrail import Agent, Journal, tool
from handrail.core import events as e
from handrail.integrations.webhook import Webhook
from handrail.testing import ScriptedModel, call
from tests.support.receivers import SECRET, Receiver

_TYPES = {
    e.CallHeld: "call.waiting",
    e.CallSigned: "call.signed",
    e.CallApproved: "call.approved",
    e.RunFinished: "run.finished",
}
_QUIET_SECONDS = 20
Key = tuple[str, str]


@dataclass(frozen=True)
class Tally:
    due: int
    lost: list[Key]
    repeated: int


def subscribe(journal: Journal, url: str) -> None:
    journal.subscribe(Webhook(url, SECRET))


def due(journal: Journal) -> Counter[Key]:
    """Read from the events, and not from the outbox: each type, with its call or run."""
    return Counter(
        (_TYPES[type(event)], getattr(event, "call_id", run.id))
        for run in journal.runs()
        for event in run.events
        if type(event) in _TYPES and not (isinstance(event, e.RunFinished) and run.start.parent)
    )


def lost(journal: Journal, receiver: Any) -> list[Key]:
    """Deliver what is left, as the next process would. Returns what has then still not arrived."""
    receiver.status, wanted = lambda _: 200, due(journal)
    subscribe(journal, receiver.url)
    missing, changed = wanted, time.monotonic()
    while missing and time.monotonic() - changed < _QUIET_SECONDS:
        time.sleep(0.05)
        once = {x["id"]: (x["type"], x["data"]) for x in list(receiver.taken)}.values()
        left = wanted - Counter((kind, x.get("call_id", x["run_id"])) for kind, x in once)
        missing, changed = left, changed if left == missing else time.monotonic()
    journal.close()
    return sorted(missing)


def trial(location: str, kills: int, seed: int) -> Tally:
    chance, failing = random.Random(seed), random.Random(seed)
    with Receiver(lambda _: 503 if failing.random() < 0.2 else 200) as receiver:
        subscribe(journal := Journal(location), receiver.url)
        journal.close()
        for _ in range(kills // 2):
            workers = [_start(location, url) for url in (receiver.url, "")]
            for worker in workers:
                assert worker.stdout and worker.stdout.readline(), "A worker did not start."
            for worker in chance.sample(workers, 2):
                time.sleep(chance.uniform(0, 0.3))
                worker.kill()
                worker.communicate()
        missing = lost(journal, receiver)
    repeated = len(receiver.taken) - len({message["id"] for message in receiver.taken})
    return Tally(due(journal).total(), missing, repeated)


def _start(location: str, url: str) -> subprocess.Popen[bytes]:
    code = "import sys; from benchmarks.never_lost import work; work(*sys.argv[1:])"
    command, root = [sys.executable, "-c", code, location, url], Path(__file__).parents[1]
    return subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def work(location: str, url: str) -> None:
    @tool(effect="irreversible")
    def pay(invoice: int) -> str:
        """Pay an invoice."""
        return "Paid."

    journal = Journal(location)
    if url:
        subscribe(journal, url)
    for number in itertools.count():
        model = ScriptedModel([call("pay", invoice=1), call("pay", invoice=2)], "Done.")
        agent = Agent(model, [pay], journal=journal)
        agent.resume(agent.approve(agent.run("Pay.").pending, by="bob"))
        if not number:
            print("at work", flush=True)
        time.sleep(0.05)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--journal", help="An empty journal. The default is a temporary file.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally = trial(options.journal or f"{folder}/journal.db", options.kills, options.seed)
    print(f"{tally.due} due, {len(tally.lost)} lost, {tally.repeated} delivered more than once")
    sys.exit(bool(tally.lost))
