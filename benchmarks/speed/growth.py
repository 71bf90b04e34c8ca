"""How Handrail's costs grow: over one long run, and over many runs.

python benchmarks/speed/growth.py rounds|size|memory|rate [--journal URL]
"""

import argparse
import asyncio
import contextlib
import os
import resource
import sqlite3
import statistics
import tempfile
import time
from pathlib import Path

import sample
from contenders import handrail
from stub import prompt, running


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
    measures = {each.__name__: each for each in (rounds, size, memory, rate)}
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
