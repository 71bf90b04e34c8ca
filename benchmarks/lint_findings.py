"""How well `lint` holds up on other people's definitions, and how fast the checks are.

    python benchmarks/lint_findings.py sample WHEEL [--split tune] [--mcp COMMAND]...
    python benchmarks/lint_findings.py speed

`sample` prints a seeded sample of errors and warnings, each with its definition, to be judged.
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import bfcl_data

from handrail.checks.lint import lint
from handrail.integrations.mcp import list_tools

# Those whose cases carry their definitions, with Python's types.
CATEGORIES = (
    *("simple_python", "multiple", "parallel", "parallel_multiple", "irrelevance", "live_simple"),
    *("live_multiple", "live_parallel", "live_parallel_multiple", "live_irrelevance"),
    "live_relevance",
)
MISSING_PARTS = ("T202", "T203", "T204", "T205")
COUNT = 10_000


def tool_sets(wheel: Path, split: str, servers: list[str]) -> list[list[dict]]:
    with zipfile.ZipFile(wheel) as archive:
        sets = [
            [
                f | {"parameters": bfcl_data.as_json_schema(f["parameters"])}
                for f in case["function"]
            ]
            for category in CATEGORIES
            for case in bfcl_data.cases(archive, category, bfcl_data.SPLITS[split])
        ]
    return [*filter(None, sets), *(asyncio.run(list_tools(server)) for server in servers)]


def sample(options: argparse.Namespace) -> None:
    found, names = {}, set()  # many cases share a definition, which counts once
    for tools in tool_sets(options.wheel, options.split, options.mcp):
        names.update(tool["name"] for tool in tools)
        for finding in (each for each in lint(tools) if each.is_fault):
            owners = (t for t in tools if f"{finding.place}.".startswith(f"{t['name']}."))
            found.setdefault(finding, max(owners, key=lambda tool: len(tool["name"])))
    counts = Counter(finding.code for finding in found)
    print(f"{len(names)} names, {len(found)} findings: {dict(sorted(counts.items()))}")
    pool = [f for f in found if not (options.others and f.code in MISSING_PARTS)]
    drawn = random.Random(options.seed).sample(pool, min(options.size, len(pool)))
    for finding in sorted(drawn, key=lambda finding: finding.code):
        print(json.dumps({**vars(finding), "tool": found[finding]}, ensure_ascii=False))


def definition(n: int) -> dict:
    properties = {
        "city": {"type": "string", "description": f"The city of depot {n}."},
        "unit": {"type": "string", "description": "Either 'kg' or 'lb'."},
        "limit": {"type": "integer", "description": "The most rows to return."},
    }
    return {
        "name": f"get_stock_{n}",
        "description": f"Get the stock of depot {n}. Use it when asked what is left. Returns rows.",
        "input_schema": {"type": "object", "properties": properties, "required": ["city"]},
    }


def exchange(n: int) -> list[dict]:
    """One answer in ten has a figure without a source, which is sought through all the history."""
    use = {"type": "tool_use", "id": f"c{n}", "name": "get_stock_0", "input": {"city": "Lyon"}}
    result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": f'{{"kg": {n}.25}}'}
    return [
        {"role": "user", "content": "What is left in Lyon?"},
        {"role": "assistant", "content": [use]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": f"There are {n}.{25 if n % 10 else 75} kg left."},
    ]


def speed(_: argparse.Namespace) -> None:
    messages = [message for n in range(COUNT // 4) for message in exchange(n)]
    inputs = {
        "lint": [definition(n) for n in range(COUNT)],
        "check": {"tools": [definition(0)], "messages": messages},
    }
    with tempfile.TemporaryDirectory() as folder:
        for command, data in inputs.items():
            path = Path(folder, "input.json")
            path.write_text(json.dumps(data))
            before = sum(os.times()[2:4])
            done = subprocess.run(
                [sys.executable, "-m", "handrail", command, path], capture_output=True, text=True
            )
            seconds, summary = sum(os.times()[2:4]) - before, done.stdout.splitlines()[-1]
            print(f"{command}, {COUNT:,} entries: {seconds:.1f} s of CPU; {summary}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("speed").set_defaults(run=speed)
    sampling = commands.add_parser("sample")
    sampling.set_defaults(run=sample)
    sampling.add_argument("wheel", type=Path)
    sampling.add_argument("--split", choices=bfcl_data.SPLITS, default="report")
    sampling.add_argument("--mcp", action="append", default=[])
    sampling.add_argument("--size", type=int, default=100)
    sampling.add_argument("--seed", type=int, default=0)
    sampling.add_argument("--others", action="store_true", help="Leave out T202 to T205.")
    chosen = parser.parse_args()
    chosen.run(chosen)
