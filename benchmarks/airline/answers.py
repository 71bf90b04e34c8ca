"""Trace the answers in τ-bench's successful airline conversations, then spoil their figures.

    python -m benchmarks.airline.answers [--data FOLDER] [--part tuning|held-out] [--list]

Run it from the root of a checkout. The data, by Sierra, is not part of this project. The folder
holds policy.md and conversations.jsonl. Tasks whose number divides by four are the tuning part.
"""

import argparse
import json
import random
import re
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.airline.backend import Record
from handrail.core.messages import Message, Reply, Request, ToolCall, ToolResult, UserMessage
from handrail.core.values import Figure
from handrail.grounding import gathering
from handrail.grounding.evidence import Evidence

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "tau-airline"
CHANGES_FOR_EACH_FIGURE = 3


def as_message(entry: Record) -> Message:
    text = entry["content"] or ""
    if entry["role"] == "user":
        return UserMessage(text)
    if entry["role"] == "tool":
        return ToolResult(entry["tool_call_id"], entry["name"], text, text.startswith("Error"))
    calls = [(x["function"], x["id"]) for x in entry.get("tool_calls") or ()]
    return Reply(text, tuple(ToolCall(x["name"], x["arguments"], at) for x, at in calls))


def answers(folder: Path, part: str) -> Iterator[tuple[str, str, Evidence]]:
    """Yield where each answer stands, its text, and the evidence that the model had by then."""
    policy = (folder / "policy.md").read_text(encoding="utf-8")
    for line in (folder / "conversations.jsonl").read_bytes().splitlines():
        chat = json.loads(line)
        if chat["reward"] != 1 or (chat["task"] % 4 == 0) != (part == "tuning"):
            continue
        messages = [as_message(x) for x in chat["messages"] if x["role"] != "system"]
        for at, message in enumerate(messages):
            if isinstance(message, Reply) and message.text and not message.calls:
                evidence = gathering.from_messages(Request(policy, tuple(messages[:at])))
                yield f"task {chat['task']}, trial {chat['trial']}", message.text, evidence


def with_one_digit_changed(text: str, figure: Figure, dice: random.Random) -> tuple[str, int]:
    at = dice.choice([at for at in range(figure.start, figure.end) if text[at].isdigit()])
    digit = dice.choice([each for each in "0123456789" if each != text[at]])
    return text[:at] + digit + text[at + 1 :], at


def invented(text: str, figure: Figure, dice: random.Random) -> tuple[str, int]:
    """Put a random number of the same length in the figure's place."""
    digits = re.sub(r"\d", lambda _: dice.choice("123456789"), figure.text)
    at = figure.start + next(at for at, each in enumerate(digits) if each.isdigit())
    return text[: figure.start] + digits + text[figure.end :], at


def verdict(evidence: Evidence, text: str, at: int) -> str:
    there = [each for each in evidence.trace(text) if each.start <= at < each.end]
    return (there[0].source or "marked") if there else "no claim"


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / max(whole, 1):.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--part", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--list", action="store_true", help="print every mark and every working")
    options = parser.parse_args()
    if not (options.data / "conversations.jsonl").exists():
        print(f"Skipped: {options.data} has no conversations.jsonl. Give the folder with --data.")
        return
    dice, marked, seconds = random.Random(0), [], []
    changed: Counter[str] = Counter()
    longer: Counter[str] = Counter()
    made_up: Counter[str] = Counter()
    for where, text, evidence in answers(options.data, options.part):
        if not (figures := evidence.trace(text)):  # this also indexes the sources
            continue
        began = time.process_time()
        evidence.trace(text + " ")  # another text, so that no cache answers for it
        seconds.append(time.process_time() - began)
        marked.append(any(not each.source for each in figures))
        for each in figures:
            if options.list and (each.working or not each.source):
                around = text[max(0, each.start - 70) : each.end + 30]
                print(f"{where}: {each.text} [{each.working or each.reason}] in {around!r}")
            if not each.source or not re.search(r"\d", each.text):
                continue
            for _ in range(CHANGES_FOR_EACH_FIGURE):
                outcome = verdict(evidence, *with_one_digit_changed(text, each, dice))
                changed[outcome] += 1
                longer[outcome] += len(re.findall(r"\d", each.text)) > 2
            if each.kind in ("number", "amount") and (new := invented(text, each, dice))[0] != text:
                made_up[verdict(evidence, *new)] += 1
    print(f"Answers with figures that get a mark: {share(sum(marked), len(marked))}")
    print(f"With one digit changed, marked: {share(changed['marked'], changed.total())}")
    print(f"  of three digits or more: {share(longer['marked'], longer.total())}")
    elsewhere = changed.total() - changed["marked"] - changed["worked out"] - changed["no claim"]
    print(f"  turned into another figure of the sources: {share(elsewhere, changed.total())}")
    print(f"  taken for a sum: {share(changed['worked out'], changed.total())}")
    print(f"Invented numbers taken for a sum: {share(made_up['worked out'], made_up.total())}")
    median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=10)[-1]
    print(f"Tracing an answer: median {median * 1000:.2f} ms, 9 in 10 under {slow * 1000:.2f} ms")


if __name__ == "__main__":
    main()
