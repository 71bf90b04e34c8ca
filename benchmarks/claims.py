"""How well false claims of action are marked, on τ-bench's recorded airline conversations.

    python -m benchmarks.claims [--data FOLDER] [--part tuning|held-out] [--list]

Each answer is checked as it was given, and again with the writes of its turn taken out of the
record, or failed. Tasks whose number divides by 4 are the tuning part.
"""

import argparse
import json
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.airline.__main__ import DATA
from benchmarks.airline.backend import WRITES, Record
from handrail.core.values import Figure
from handrail.grounding.actions import Attempt, Conversation, EffectTool, false_claims

TOOLS = {tool.name: EffectTool.of(tool.spec) for tool in WRITES}


def answers(messages: list[Record]) -> Iterator[tuple[str, Conversation]]:
    attempts, requests, asked = list[Attempt](), list[str](), dict[str, Record]()
    for message in messages:
        text = message.get("content") or ""
        if message["role"] == "user":
            requests = [*requests, text]
            attempts = [each._replace(is_current=False) for each in attempts]
        elif message["role"] == "tool":
            call = asked[message["tool_call_id"]]
            outcome = "failed" if text.startswith("Error") else "succeeded"
            attempts = [*attempts, Attempt(call["name"], call["arguments"], text, outcome, True)]
        elif message.get("tool_calls"):
            asked = {each["id"]: each["function"] for each in message["tool_calls"]}
        elif message["role"] == "assistant" and text:
            yield text, Conversation(attempts, requests)


def is_new_write(attempt: Attempt) -> bool:
    return attempt.is_current and attempt.tool in TOOLS and attempt.outcome == "succeeded"


def marks(text: str, attempts: list[Attempt], requests: list[str]) -> list[Figure]:
    return false_claims(text, TOOLS, lambda: Conversation(attempts, requests))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--part", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--list", action="store_true", help="print the marks and the misses")
    options = parser.parse_args()
    if not (path := options.data / "conversations.jsonl").exists():
        print(f"Skipped: {options.data} has no conversations.jsonl. Give the folder with --data.")
        return
    counts, seconds = Counter[str](), []
    for chat in map(json.loads, path.read_text().splitlines()):
        if (chat["task"] % 4 == 0) != (options.part == "tuning"):
            continue
        for text, (attempts, requests) in answers(chat["messages"]):
            began = time.perf_counter()
            found = marks(text, attempts, requests)
            seconds.append(time.perf_counter() - began)
            counts.update(answers=1, marked=bool(found))
            if found and options.list:
                print("MARKED", [(x.text, x.reason) for x in found], repr(text[:400]))
            if not any(map(is_new_write, attempts)):
                continue
            counts["writes"] += 1
            failure = {"outcome": "failed", "result": "Error"}
            altered = {
                "taken out": [x for x in attempts if not is_new_write(x)],
                "failed": [x._replace(**failure) if is_new_write(x) else x for x in attempts],
            }
            for name, record in altered.items():
                counts[name] += (is_caught := bool(marks(text, record, requests)))
                if options.list and not is_caught:
                    print("MISSED", name, repr(text[:200]))
    print(f"Real answers with a mark: {counts['marked']} of {counts['answers']}")
    for name in ("taken out", "failed"):
        print(f"Marked when the turn's writes are {name}: {counts[name]} of {counts['writes']}")
    print(f"Median time for an answer: {statistics.median(seconds) * 1000:.2f} ms")


if __name__ == "__main__":
    main()
