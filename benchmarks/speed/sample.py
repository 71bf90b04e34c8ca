"""One measurement, in a process of its own. It prints JSON.

python sample.py CONTENDER URL ROUNDS TOOLS RUNS_AT_ONCE MILLISECONDS
"""

import asyncio
import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from contenders import CONTENDERS

_SECONDS, _BATCHES = 2, 30
calls: list[float] = []
"""The process's CPU time at each call."""


def adders(count: int) -> list[Callable[..., Any]]:
    def adder(number: int) -> Callable[..., Any]:
        async def add(a: int, b: int) -> int:
            """Add two integers."""
            calls.append(time.process_time())
            return a + b

        add.__name__ = add.__qualname__ = f"add_{number}"
        return add

    return [adder(number) for number in range(count)]


async def measure(name: str, url: str, rounds: int, tools: int, width: int, wait: int) -> None:
    ask = CONTENDERS[name](url, adders(tools))

    async def batch(rounds: int, width: int) -> tuple[float, float]:
        calls.clear()
        cpu, wall = time.process_time(), time.perf_counter()
        answers = await asyncio.gather(*(ask(f"todo{rounds}wait{wait}") for _ in range(width)))
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        assert set(answers) == {"Finished."} and len(calls) == rounds * width, set(answers)
        return cpu, wall

    await batch(1, 1)
    answered, batches, end = time.time(), [], time.monotonic() + _SECONDS
    while time.monotonic() < end and len(batches) < _BATCHES:
        batches.append(await batch(rounds, width))
    cpu, wall = map(statistics.median, zip(*batches, strict=True))
    found = {
        "answered": answered,
        "cpu": 1000 * cpu / (rounds * width),
        "wall": 1000 * wall / (rounds * width),
        "rate": width / wall,
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    print(json.dumps(found))


if __name__ == "__main__":
    asyncio.run(measure(*sys.argv[1:3], *map(int, sys.argv[3:])))
