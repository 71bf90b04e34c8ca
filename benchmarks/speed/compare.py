"""Handrail, with its checks and its journal on disk, against runtimes that have neither.

    python benchmarks/speed/compare.py [--repeats 5] [--chart docs/performance.svg]

It needs the `benchmarks` extra. Each sample is a new process. Contenders take turns, so that a slow
spell of the machine falls on all of them. Each ratio is to the best of the four peers in its
column. The bare loop is the floor, and is not a peer.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import chart
from contenders import CONTENDERS
from stub import running

PEERS = ("Pydantic AI", "OpenAI Agents", "LangChain", "Agno")
# Rounds, tools, runs at once, and the milliseconds that the model takes.
LOADS = {"short": (10, 5, 1, 0), "long": (100, 100, 1, 0), "many": (5, 5, 500, 50)}
COLUMNS = {
    "10 rounds, 5 tools (ms)": ("short", "cpu"),
    "100 rounds, 100 tools (ms)": ("long", "cpu"),
    "500 runs at once (runs/s)": ("many", "rate"),
    "Their memory (MiB)": ("many", "memory"),
    "Cold start (s)": ("short", "cold"),
    "Clock time of a short round (ms)": ("short", "wall"),
}
QUIET = {
    "OPENAI_API_KEY": "unused",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "AGNO_TELEMETRY": "false",
    "OTEL_SDK_DISABLED": "true",
    "PYTHONDONTWRITEBYTECODE": "",
}


def sample(name: str, url: str, load: tuple[int, ...]) -> dict[str, float]:
    command = [sys.executable, Path(__file__).with_name("sample.py"), name, url, *map(str, load)]
    # Not in the system's temporary folder, which may be in memory.
    with tempfile.TemporaryDirectory(dir=".") as folder:
        env, began = os.environ | QUIET | {"HANDRAIL_JOURNAL": f"{folder}/journal.db"}, time.time()
        done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    found = json.loads(done.stdout.splitlines()[-1])
    return found | {"cold": found["answered"] - began}


def help_seconds() -> float:
    def once() -> float:
        began, command = time.perf_counter(), [sys.executable, "-m", "handrail", "--help"]
        subprocess.run(command, env=os.environ | QUIET, check=True, capture_output=True)
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(11))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--chart", type=Path)
    given, samples = parser.parse_args(), defaultdict(list)
    with running() as url:
        for name in CONTENDERS:  # so that its bytecode is cached
            sample(name, url, (1, 1, 1, 1000))
        for repeat in range(given.repeats):
            for load in ("short", "long", "short", "many", "short"):  # it is quick, and noisy
                if load != "many" or repeat % 2 == 0:  # which is slow, and steadier
                    for name in CONTENDERS:
                        samples[name, load].append(sample(name, url, LOADS[load]))
    table = {
        title: {x: statistics.median(s[key] for s in samples[x, load]) for x in CONTENDERS}
        for title, (load, key) in COLUMNS.items()
    }
    print("| |", " | ".join(table), "|\n" + "|---" * (len(table) + 1) + "|")
    for name in CONTENDERS:
        print(f"| {name} |", " | ".join(f"{each[name]:.3g}" for each in table.values()), "|")
    best = {
        title: (max if COLUMNS[title][1] == "rate" else min)(PEERS, key=column.__getitem__)
        for title, column in table.items()
    }
    print("| The best peer |", " | ".join(best.values()), "|")
    for name in ("Handrail", "Handrail, writes"):
        ratios = (table[title][name] / table[title][peer] for title, peer in best.items())
        print(f"| {name}, against the best peer |", " | ".join(f"{x:.3f}" for x in ratios), "|")
    print(f"handrail --help: {help_seconds():.2f} s")
    if given.chart:
        given.chart.write_text(chart.bars(dict(list(table.items())[:3])))


if __name__ == "__main__":
    main()
