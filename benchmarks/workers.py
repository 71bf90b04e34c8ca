"""Three workers take runs while they are killed, and PostgreSQL crashes once.

    python benchmarks/workers.py [--runs 1000] [--kills 12]

It starts its own PostgreSQL and Temporal, whose programs must be on the PATH. Each run reads, then
waits for approval, then pays. One decision in ten is never signalled.
"""

import argparse
import asyncio
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from handrail import Agent, Context, Run, tool
from handrail.core.errors import JournalError
from handrail.core.messages import Reply, Request
from handrail.integrations.temporal import Workers, work
from handrail.journal import appending
from handrail.models import Model
from handrail.support.threads import in_thread
from handrail.testing import call

WORKERS, PATIENCE_SECONDS = 3, 90


def log(name: str, line: str) -> None:
    with Path(name).open("a") as file:
        file.write(line + "\n")


def lines(name: str) -> list[str]:
    return Path(name).read_text().splitlines() if Path(name).exists() else []


@tool(effect="read")
def look() -> str:
    return "It is due."


@tool(effect="irreversible")
def pay(context: Context) -> str:
    log("effects", context.run_id)
    time.sleep(0.2)  # so that kills land between an effect and its result
    return f"paid by {os.getpid()}"


class Stub(Model):
    async def reply(self, request: Request, on_text: Any = None) -> Reply:
        await asyncio.sleep(0.05)
        step = sum(isinstance(message, Reply) for message in request.messages)
        return Reply(calls=(call(("look", "pay")[step]),)) if step < 2 else Reply("Paid.")


def be_a_worker(url: str, address: str) -> None:
    """It notes each commit that it was told had landed, to be looked for afterwards."""

    def noting(writer: appending.Writer, together: list[Any], **how: Any) -> Any:
        for append, error in zip(together, errors := commit(writer, together, **how), strict=True):
            if error is None:
                log("recorded", json.dumps(mark(append.run, len(append.run.events))))
        return errors

    commit, appending.Writer._commit = appending.Writer._commit, noting
    asyncio.run(work(Agent(Stub(), [look, pay], journal=url), Workers(address), sweep=2))


def mark(run: Run, length: int) -> list[Any]:
    return [
        run.id,
        length,
        *(f"{type(x).__name__} {x.at}" for x in run.events[length - 1 : length]),
    ]


class Trial:
    def __init__(self, database: Any, address: str, count: int, kills: int) -> None:
        self.database, self.address, self.count, self.kills = database, address, count, kills
        self.agent, self.workers = (
            Agent(Stub(), [look, pay], journal=database.url),
            Workers(address),
        )
        self.chance, self.score = random.Random(1), Counter(runs=count, kills=0, restarts=0)
        self.processes = [self.start_worker() for _ in range(WORKERS)]

    def start_worker(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, __file__, "--worker", self.database.url, self.address]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL)

    async def submit(self) -> None:
        for number in range(self.count):
            while True:
                with contextlib.suppress(JournalError):
                    run = await in_thread(lambda: self.agent.submit("Pay.", key=str(number)))  # noqa: B023
                    break
            await self.workers.ahand_over(run)

    async def approve(self) -> None:
        journal = self.agent.journal
        while True:
            with contextlib.suppress(JournalError):
                for run_id in await in_thread(lambda: journal.run_ids(outcome="waiting")):
                    run = await in_thread(lambda: self.agent.approve(f"{run_id}-2", by="alice"))  # noqa: B023
                    if self.chance.random() >= 0.1:
                        await self.workers.ahand_over(run)
            await asyncio.sleep(0.2)

    async def do_harm(self) -> None:
        """At even steps of the work, whatever the machine's speed."""
        for step in range(1, self.kills + 1):
            while len(lines("effects")) < step * self.count / (self.kills + 1):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            victim = self.processes.pop(0)
            victim.kill()
            victim.wait()
            self.processes.append(self.start_worker())
            self.score["kills"] += 1
            if step == (self.kills + 1) // 2:
                await in_thread(self.database.crash)
                await in_thread(self.database.start)
                self.score["restarts"] += 1

    async def run(self) -> None:
        began, approving = time.monotonic(), asyncio.create_task(self.approve())
        harming = asyncio.create_task(self.do_harm())
        await self.submit()
        ended, moved = 0, time.monotonic()
        while ended < self.count and time.monotonic() - moved < PATIENCE_SECONDS:
            await asyncio.sleep(0.5)
            with contextlib.suppress(JournalError):
                before, ended = ended, await in_thread(self.ended)
                moved = moved if ended == before else time.monotonic()
        await asyncio.wait([harming], timeout=PATIENCE_SECONDS)
        approving.cancel()
        self.score["seconds"] = round(time.monotonic() - began)

    def ended(self) -> int:
        journal = self.agent.journal
        unknown = journal.run_ids(tool="pay", outcome="unknown")
        return len({*journal.run_ids(status="done"), *unknown})

    def judge(self) -> bool:
        journal, effects = self.agent.journal, Counter(lines("effects"))
        runs = {run.id: run for run in journal.runs()}
        done = [run for run in runs.values() if run.status == "done"]
        unknown = [x for x in runs.values() if [c.status for c in x.pending] == ["unknown"]]
        recorded = list(map(json.loads, lines("recorded")))
        lost = [x for x in recorded if x[0] not in runs or mark(runs[x[0]], x[1]) != x]
        self.score.update(done=len(done), unknown=len(unknown), commits=len(recorded))
        faults = {
            "stranded": self.count - len(done) - len(unknown),
            "repeated": sum(count > 1 for count in effects.values()),
            "lost": len(lost),
            "unpaid": sum(run.id not in effects for run in done),
            "altered": len(journal.verify().problems),
        }
        print(", ".join(f"{name} {count}" for name, count in {**self.score, **faults}.items()))
        return not any(faults.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=12)
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.worker:
        return be_a_worker(*given.worker)
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.support.servers import PostgreSQL, temporal

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        PostgreSQL(durable=True) as database,
        temporal() as address,
    ):
        trial = Trial(database, address, given.runs, given.kills)
        try:
            asyncio.run(trial.run())
        finally:
            for process in trial.processes:
                process.kill()
                process.wait()
        sys.exit(0 if trial.judge() else 1)


if __name__ == "__main__":
    main()
