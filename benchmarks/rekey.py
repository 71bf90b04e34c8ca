"""How long it takes to change a journal's key, and how long a live writer waits meanwhile.

python -m benchmarks.rekey [RUNS] [POSTGRESQL_URL]
"""

import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.console_lists import fill
from handrail import Agent, Journal
from handrail.testing import ScriptedModel

KEYS = [f"key number {each} of the benchmark" for each in range(3)]


def change(location: str, old: str, new: str, leaked: bool) -> str:
    began = time.perf_counter()
    done = Journal(location, key=new, fallback_key=old).rekey(leaked=leaked)
    return f"{done.runs:,} signed, {len(done.problems):,} left, {time.perf_counter() - began:.1f} s"


def main(count: int, url: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        location = url or str(Path(folder, "journal.db"))
        os.environ["HANDRAIL_JOURNAL_KEY"] = KEYS[0]
        fill(location, Path(folder), count)
        for old, new, leaked in ((*KEYS[:2], False), (*KEYS[1:], True)):
            journal, seconds = Journal(location, key=new, fallback_key=old), []
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                changing = pool.submit(change, location, old, new, leaked)
                while not changing.done():
                    agent, began = Agent(ScriptedModel("ok"), journal=journal), time.perf_counter()
                    agent.run("Go.")
                    seconds.append(time.perf_counter() - began)
                    time.sleep(0.05)
            print(
                f"{'After a leak' if leaked else 'Planned'}: {changing.result()}. "
                f"{len(seconds)} live runs: median {statistics.median(seconds) * 1e3:.0f} ms, "
                f"slowest {max(seconds) * 1e3:.0f} ms.",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000, next(iter(sys.argv[2:]), None))
