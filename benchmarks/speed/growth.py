"""How Handrail's costs grow: over a long run, a long chat, many delegations and many runs.

python benchmarks/speed/growth.py rounds|turns|delegations|size|memory|rate [--journal URL]
"""

import argparse
import asyncio
import contextlib
import os
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import chat
import sample
from contenders import STEPS, handrail
from stub import prompt, running, scripted, teach

from handrail import Agent, Limits

SAMPLES = 9


async def rounds(url: str) -> None:
    """A short run takes turns with the end of a long one, so that both meet the same machine."""
    ask = handrail(url, sample.adders(5))
    await ask(prompt(10))
    early, late = [], []
    for _ in range(9):
        for count, costs in ((1020, late), (30, early)):
            sample.calls.clear()
            await ask(prompt(count))
            costs.append(1000 * (sample.calls[-1] - sample.calls[-21]) / 20)
    for name, costs in (("10 to 30", early), ("1,000 to 1,020", late)):
        print(f"rounds {name}: {statistics.median(costs):.2f} ms of CPU each")
    print(f"median ratio {statistics.median(b / a for a, b in zip(early, late, strict=True)):.2f}")


async def turns(url: str) -> None:
    """Compare turn 200 of a chat with turn 20, in this process and in new ones.

    The samples are the successive turns around those two, so no turn is ever taken twice in one
    process. The two chats take turns, so that both meet the same machine.
    """
    model, firsts = scripted(url), [middle - SAMPLES // 2 for middle in (20, 200)]
    teach(url, dict(map(chat.script, range(firsts[-1] + SAMPLES))))
    agent, starts = chat.agent(model), []
    for first in firsts:
        run = None
        for number in range(1, first):
            run, _ = await chat.turn(agent, number, run)
        starts.append(run)

    runs, costs = list(starts), ([], [])
    for offset in range(SAMPLES):
        for at, first in enumerate(firsts):
            runs[at], cpu = await chat.turn(agent, first + offset, runs[at])
            costs[at].append(cpu)
    report("in one process", ("turn 20", "turn 200"), costs)

    for title, mode in (("the turn alone", "warm"), ("the whole process", "cold")):
        ids, costs = [run.id for run in starts], ([], [])
        for offset in range(SAMPLES):
            for at, first in enumerate(firsts):
                ids[at], alone, whole = turn_elsewhere(model, first + offset, ids[at], mode)
                costs[at].append(alone if mode == "warm" else whole)
        report(f"in a new process, {title}", ("turn 20", "turn 200"), costs)


def turn_elsewhere(model: str, number: int, last: str, mode: str) -> tuple[str, float, float]:
    """Return the new run's id, the CPU seconds of its turn, and those of its whole process."""
    command = [sys.executable, chat.__file__, model, str(number), last, mode]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run_id, cpu = subprocess.check_output(command, text=True).split()
    return run_id, float(cpu), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


async def delegations(url: str) -> None:
    """Compare a reply that hands 100 tasks to another agent with one that hands over 10."""
    counts, tasks = (10, 100), [f"File order {number}." for number in range(100)]
    calls = [("clerk", {"task": task}) for task in tasks]
    teach(url, {task: ["Filed."] for task in tasks})
    teach(url, {f"File {count} orders.": [calls[:count], "Finished."] for count in counts})
    clerk = Agent(scripted(url), name="clerk").as_tool("Files an order.")
    agent = Agent(scripted(url), [clerk], limits=Limits(steps=STEPS, calls=STEPS))
    await agent.arun("File 10 orders.")
    costs = ([], [])
    for _ in range(SAMPLES):
        for count, taken in zip(counts, costs, strict=True):
            began = time.process_time()
            run = await agent.arun(f"File {count} orders.")
            taken.append(time.process_time() - began)
            assert run.text == "Finished.", run.error
            assert [call.result for call in run.calls] == ["Filed."] * count
    report("delegations", ("10", "100"), costs)


def report(title: str, names: tuple[str, str], costs: tuple[list[float], list[float]]) -> None:
    small, large = (1000 * statistics.median(each) for each in costs)
    figures = f"{small:,.1f} ms of CPU for {names[0]}, {large:,.1f} for {names[1]}"
    print(f"{title}: {figures}, {large / small:.2f} times", flush=True)


async def size(url: str) -> None:
    for count in (100, 1000):
        os.environ["HANDRAIL_JOURNAL"] = f"{count}.db"
        ask = handrail(url, sample.adders(100))
        for turn in ("first", "second"):
            await ask(prompt(count))
            print(f"{kilobytes(f'{count}.db'):,.0f} kB after the {turn} run of {count} rounds")


def kilobytes(path: str) -> float:
    """With its write-ahead log folded in, as it is when the journal is closed."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return Path(path).stat().st_size / 1000


async def memory(url: str) -> None:
    ask = handrail(url, sample.adders(5))
    for done in range(100, 100_001, 100):
        assert set(await asyncio.gather(*(ask(prompt(1)) for _ in range(100)))) == {"Finished."}
        sample.calls.clear()
        if done in (1000, 10_000, 50_000, 100_000):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{done:,} runs: a peak of {peak:.1f} MiB", flush=True)


async def rate(url: str) -> None:
    """With 200 runs of 20 rounds at once."""
    ask = handrail(url, sample.adders(5))
    await ask(prompt(1))
    cpu, wall = time.process_time(), time.perf_counter()
    assert set(await asyncio.gather(*(ask(prompt(20)) for _ in range(200)))) == {"Finished."}
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    print(f"{4000 / wall:.0f} calls a second, {cpu / 4:.2f} ms of CPU each")


def main() -> None:
    measures = {each.__name__: each for each in (rounds, turns, delegations, size, memory, rate)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--journal", default="journal.db", metavar="URL")
    given = parser.parse_args()
    os.environ["HANDRAIL_JOURNAL"] = given.journal
    with (
        running() as url,
        tempfile.TemporaryDirectory(dir=Path.cwd()) as folder,
        contextlib.chdir(folder),
    ):
        asyncio.run(measures[given.measure](url))


if __name__ == "__main__":
    main()
