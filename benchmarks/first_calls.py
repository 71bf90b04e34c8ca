"""The calls in the embedded model's first reply, scored by the checker of `bfcl-eval`.

pip download --no-deps bfcl-eval==2026.3.23
python benchmarks/first_calls.py bfcl_eval-2026.3.23-py3-none-any.whl RESULTS.jsonl

A second run with the same results file takes up where the first stopped.
"""

import argparse
import asyncio
import json
import sys
import time
import zipfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bfcl_data import SPLITS, as_json_schema, cases, digest

from handrail.core.messages import Request, UserMessage
from handrail.core.values import ToolSpec
from handrail.models import LocalModel, Model

CATEGORIES = ("simple_python", "multiple", "parallel", "parallel_multiple", "irrelevance")


def checker(wheel: zipfile.ZipFile, digits: str) -> Callable[[Any, list[Any]], dict[str, Any]]:
    # Its table of models imports every provider's SDK, only to learn whether names may hold dots.
    models: Any = defaultdict(lambda: SimpleNamespace(underscore_to_dot=False))
    sys.modules["bfcl_eval.constants.model_config"] = SimpleNamespace(MODEL_CONFIG_MAPPING=models)
    sys.path.append(str(wheel.filename))
    from bfcl_eval.constants.enums import Language
    from bfcl_eval.eval_checker.ast_eval.ast_checker import ast_checker

    truths = {
        answer["id"]: answer["ground_truth"]
        for category in CATEGORIES[:-1]
        for answer in cases(wheel, category, digits, "possible_answer/")
    }

    def check(case: Any, calls: list[Any]) -> dict[str, Any]:
        category = case["id"].rpartition("_")[0]
        if category == "irrelevance":
            return {"valid": not calls}
        if not all(isinstance(given, dict) for call in calls for given in call.values()):
            return {"valid": False}
        truth = truths[case["id"]]
        return ast_checker(case["function"], calls, truth, Language.PYTHON, category, "local")

    return check


async def first_reply(model: Model, case: Any) -> dict[str, Any]:
    tools = tuple(
        ToolSpec(each["name"], each["description"], as_json_schema(each["parameters"]))
        for each in case["function"]
    )
    question = "\n".join(message["content"] for message in case["question"][0])
    began = time.monotonic()
    reply = await model.reply(Request("", (UserMessage(question),), tools))
    whole = reply.calls if reply.stop == "complete" else ()
    calls = [{call.name: json.loads(call.arguments)} for call in whole]
    seconds = time.monotonic() - began
    return {"id": case["id"], "calls": calls, "text": reply.text, "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=zipfile.ZipFile)
    parser.add_argument("results", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="report")
    parser.add_argument("--each", type=int, default=40, help="cases of each category")
    given = parser.parse_args()
    model = LocalModel()
    check, digits = checker(given.wheel, SPLITS[given.split]), SPLITS[given.split]
    given.results.touch()
    done = {row["id"]: row for row in map(json.loads, given.results.read_text().splitlines())}
    scores = []
    for category in CATEGORIES:
        # By the digest's end, so that the choice is as good as random.
        chosen = sorted(cases(given.wheel, category, digits), key=lambda case: digest(case)[::-1])
        for case in chosen[: given.each]:
            if case["id"] not in done:
                done[case["id"]] = asyncio.run(first_reply(model, case))
                with given.results.open("a") as file:
                    print(json.dumps(done[case["id"]]), file=file)
            scores.append(check(case, done[case["id"]]["calls"])["valid"])
        print(f"{category}: {sum(scores[-given.each :])} of {given.each}", flush=True)
    print(f"all: {sum(scores)} of {len(scores)}")


if __name__ == "__main__":
    main()
