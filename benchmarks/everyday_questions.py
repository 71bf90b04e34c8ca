"""Everyday questions on the embedded model, over the three businesses in `everyday/`.

python benchmarks/everyday_questions.py [--half tune] [--business NAME] [--tag TAG] > TURNS.jsonl

A turn is right if its answer passes its checks, the effects in `calls` are asked for, and no other
effect is. Any read is allowed. Unsourced figures are counted apart. Each turn is written as a line
of JSON when it ends, and the totals go to standard error.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from chats import played
from everyday import bakery, bikes, lettings
from everyday.phrases import expanded

from handrail import Agent
from handrail.checks.evaluation import Case
from handrail.models import LocalModel, Model
from handrail.tools.data_files import read_data

SETS = {"bakery": bakery.tools, "bikes": bikes.tools, "lettings": lettings.tools}


def case_of(turn: dict[str, Any], business: str) -> Case:
    reads = [tool.name for tool in SETS[business] if tool.declaration.effect == "read"]
    answer = turn["answer"] | {"may_be_unsourced": True}
    if "matches" in answer:
        answer["matches"] = expanded(answer["matches"])
    return Case.model_validate({"calls": []} | turn | {"may_call": reads, "answer": answer})


def turns(
    model: Model, half: str, business: str | None = None, tag: str | None = None
) -> Iterator[dict[str, Any]]:
    """Play each chat in which some turn has the tag, and give a record of every turn."""
    data: Any = read_data(Path(__file__).with_name("everyday") / f"{half}.yaml")
    for name in [business] if business else data:
        for given in data[name]:
            chat = [case_of(turn, name) for turn in given]
            if tag and not any(tag in case.tags for case in chat):
                continue
            agent = Agent(model, SETS[name], journal=":memory:")
            began = time.monotonic()
            for case, run, problems in played(agent, chat):
                yield {
                    "business": name,
                    "tags": case.tags,
                    "question": case.prompt,
                    "calls": [
                        {"name": x.name, "arguments": x.arguments_json, "result": x.result}
                        for x in run.calls
                    ],
                    "answer": run.text,
                    "unsourced": [figure.text for figure in run.unsourced],
                    "pass": not problems,
                    "problems": [problem[:120] for problem in problems],
                    "seconds": round(time.monotonic() - began, 2),
                }
                began = time.monotonic()


def summary(records: list[dict[str, Any]]) -> str:
    def share(some: list[dict[str, Any]]) -> str:
        return f"{sum(each['pass'] for each in some)} of {len(some)}"

    groups: dict[str, list[dict[str, Any]]] = {}
    for record in records:
        for label in (record["business"], *record["tags"]):
            groups.setdefault(label, []).append(record)
    right = [each for each in records if each["pass"]]
    return "\n".join(
        [
            "; ".join(f"{label}: {share(some)}" for label, some in sorted(groups.items())),
            f"right: {share(records)} ({len(right) / len(records):.0%})",
            f"right, but with an unsourced mark: {sum(bool(x['unsourced']) for x in right)}",
            f"median: {statistics.median(each['seconds'] for each in records):.1f} s",
        ]
    )


def main(model: Model | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=["tune", "held-out"], default="tune")
    parser.add_argument("--business", choices=list(SETS))
    parser.add_argument("--tag", help="a kind or a language; a chat that has it is played whole")
    given = parser.parse_args()
    records = []
    for record in turns(model or LocalModel(), given.half, given.business, given.tag):
        records.append(record)
        print(json.dumps(record, ensure_ascii=False), flush=True)
    if not records:
        parser.error(f"no turn has the tag {given.tag}")
    print(summary(records), file=sys.stderr)


if __name__ == "__main__":
    main()
