"""Recall and tokens saved by tool search, over the definitions in the `bfcl-eval` package.

pip install "tokenizers>=1"
pip download --no-deps bfcl-eval==2026.3.23
python benchmarks/tool_search.py bfcl_eval-2026.3.23-py3-none-any.whl
"""

import argparse
import json
import statistics
import time
import zipfile
from collections import defaultdict
from typing import Any

from bfcl_data import SPLITS, as_json_schema, cases
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from handrail import Agent, Tool
from handrail.core.messages import Request
from handrail.formats import chat
from handrail.formats.bodies import Bodies
from handrail.formats.wire import Dialect
from handrail.testing import ScriptedModel, call

TOKENIZER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
QUESTIONS = ("simple_python", "multiple", "live_simple", "live_multiple")
DISTRACTORS = ("parallel", "parallel_multiple", "irrelevance", "live_irrelevance")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=zipfile.ZipFile)
    parser.add_argument("--split", choices=SPLITS, default="report")
    arguments = parser.parse_args()
    tokenizer = Tokenizer.from_file(hf_hub_download(TOKENIZER, "tokenizer.json")).compile()

    def tokens(request: Request) -> int:
        body = Bodies(chat, Dialect("chat"), {}).as_data(request, stream=False)
        return len(tokenizer.encode(json.dumps(body)).ids)

    definitions: dict[str, Any] = {}
    for category in (*QUESTIONS, *DISTRACTORS):
        for case in cases(arguments.wheel, category, "89abcdef"):
            for function in case["function"]:
                definitions.setdefault(function["name"], function)
    tools = [
        Tool.from_schema(name, each["description"], as_json_schema(each["parameters"]), str)
        for name, each in definitions.items()
    ]
    whole = tokens(Request("", (), tuple(tool.spec for tool in tools)))

    agent = Agent(ScriptedModel(), tools, journal=":memory:")
    hits, used, seconds = defaultdict(list), [], []
    for category in QUESTIONS:
        digits = SPLITS[arguments.split]
        answers = cases(arguments.wheel, category, digits, "possible_answer/")
        wanted = {answer["id"]: next(iter(answer["ground_truth"][0])) for answer in answers}
        for case in cases(arguments.wheel, category, digits):
            question = [m["content"] for m in case["question"][0] if m["role"] == "user"][-1]
            model = ScriptedModel(call("search_tools", query=question), "Done.")
            began = time.perf_counter()
            agent.using(model=model).run(question)
            seconds.append(time.perf_counter() - began)
            hits[category].append(wanted[case["id"]] in [t.name for t in model.requests[1].tools])
            used.append(sum(map(tokens, model.requests)))

    print(f"{len(tools):,} definitions, {whole:,} tokens if all are sent")
    for category, found in (
        *hits.items(),
        ("all", [hit for each in hits.values() for hit in each]),
    ):
        print(f"recall at 5, {category}: {statistics.mean(found):.1%} of {len(found)}")
    mean = statistics.mean(used)
    print(
        f"tokens for the search and the request after it: {mean:,.0f}, {1 - mean / whole:.1%} saved"
    )
    print(f"median time of a run with one search: {1000 * statistics.median(seconds):.0f} ms")


if __name__ == "__main__":
    main()
