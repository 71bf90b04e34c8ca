"""Trace four models' descriptions of data, and compare the marks with the errors that people found.

    python -m benchmarks.quintd [--data FOLDER] [--part tuning|held-out] [--list]

Run it from the root of a checkout. The data, Quintd by Zdeněk Kasner and Ondřej Dušek, is not part
of this project. The folder holds answers.jsonl, whose lines each have `domain`, `table`, `result`,
`answer` and `labels`. Tables whose number divides by four are the tuning part.
"""

import argparse
import json
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from handrail.core.messages import Reply, Request, ToolCall, ToolResult, UserMessage
from handrail.core.values import Figure
from handrail.grounding import gathering
from handrail.grounding.evidence import Evidence

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "quintd"
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
Span = tuple[int, int]


def evidence_of(*results: str) -> Evidence:
    """What an agent has gathered once a tool has given each result."""
    calls = tuple(ToolCall("get_data", "{}", str(at)) for at in range(len(results)))
    given = (ToolResult(str(at), "get_data", text) for at, text in enumerate(results))
    asked = UserMessage("Describe the data.")
    return gathering.from_messages(Request("", (asked, Reply(calls=calls), *given)))


def touches(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def scored(case: dict[str, Any], marks: list[Figure]) -> tuple[list[bool], list[bool]]:
    """Return whether each wrong figure is marked, and whether each unlabelled number is."""
    text, marked = case["answer"], [(each.start, each.end) for each in marks]
    labelled = [(each["start"], each["end"]) for each in case["labels"]]
    wrong = [(x["start"], x["end"]) for x in case["labels"] if x["kind"] == "incorrect"]
    numbers = [each.span() for each in NUMBER.finditer(text)]
    return (
        [touches(span, marked) for span in wrong if NUMBER.search(text, *span)],
        [touches(span, marked) for span in numbers if not touches(span, labelled)],
    )


def share(found: list[bool]) -> str:
    return f"{sum(found):,} of {len(found):,} ({sum(found) / max(len(found), 1):.1%})"


def milliseconds(answer: str, *results: str) -> tuple[float, float]:
    """Return the processor time to read the results and trace the answer, then to trace it only."""
    began = time.process_time()
    (evidence := evidence_of(*results)).trace(answer)
    read = time.process_time()
    evidence.trace(answer + " ")
    return (read - began) * 1000, (time.process_time() - read) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--part", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--list", action="store_true", help="print every mark, with its reason")
    parser.add_argument("--time", action="store_true", help="measure processor time instead")
    options = parser.parse_args()
    if not (file := options.data / "answers.jsonl").exists():
        print(f"Skipped: {options.data} has no answers.jsonl. Give the folder with --data.")
        return
    cases = map(json.loads, file.read_bytes().splitlines())
    chosen = [x for x in cases if (int(x["table"]) % 4 == 0) == (options.part == "tuning")]
    if options.time:
        for copies in 1, 10:
            times = [milliseconds(x["answer"], *[x["result"]] * copies) for x in chosen[::5]]
            first, again = map(statistics.median, zip(*times, strict=True))
            print(f"Results x{copies}: median {first:.2f} ms, or {again:.2f} ms once they are read")
        return
    caught, false = defaultdict[str, list[bool]](list), defaultdict[str, list[bool]](list)
    for case in chosen:
        text = case["answer"]
        marks = [each for each in evidence_of(case["result"]).trace(text) if not each.source]
        wrong, right = scored(case, marks)
        for name in case["domain"], "all":
            caught[name] += wrong
            false[name] += right
        for each in marks if options.list else ():
            kinds = [
                x["kind"] for x in case["labels"] if x["start"] < each.end > each.start < x["end"]
            ]
            around = f"{text[max(0, each.start - 90) : each.start]}[{each}]{text[each.end :][:40]}"
            print(case["domain"], kinds[:1] or "unlabelled", each.reason, repr(around), sep=" | ")
    for name in sorted(caught):
        print(f"{name}: wrong figures marked {share(caught[name])}, others {share(false[name])}")


if __name__ == "__main__":
    main()
