"""Whole tasks on the embedded model, over three unrelated sets of tools.

python benchmarks/finished_tasks.py RESULTS.jsonl [--half tune]

A task is right if the expected calls are made, no other call has an effect, the answer passes its
checks, and it shows no unsourced figure. A further read is allowed where some call is expected.
"""

import argparse
from pathlib import Path

from tasks import servers, travel, vet

from handrail import Agent
from handrail.checks.evaluation import Case, evaluate, read_cases
from handrail.checks.evaluation.outcomes import read_outcomes, summarise
from handrail.models import LocalModel

SETS = {"vet": vet.TOOLS, "travel": travel.TOOLS, "servers": servers.TOOLS}


def allowing_reads(case: Case, name: str) -> Case:
    reads = [tool.name for tool in SETS[name] if tool.declaration.effect == "read"]
    return case.model_copy(update={"may_call": reads if case.calls else []})


def cases_of(name: str, half: str) -> list[Case]:
    cases = read_cases(Path(__file__).with_name("tasks") / f"{name}.{half}.yaml")
    return [allowing_reads(case, name) for case in cases]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--half", choices=["tune", "held-out"], default="held-out")
    given = parser.parse_args()
    model = LocalModel()
    given.results.touch()
    known, outcomes = read_outcomes(given.results), []
    for name, tools in SETS.items():
        agent = Agent(model, tools)
        for outcome in evaluate(agent, cases_of(name, given.half), known=known):
            outcomes.append(outcome)
            with given.results.open("a") as file:
                print(outcome.model_dump_json(), file=file)
            verdict = "right" if outcome.passed else f"wrong: {outcome.reasons}"
            print(f"{outcome.seconds:5.1f} s  {outcome.name}  {verdict}", flush=True)
    summary = summarise(outcomes)
    print(summary.by_tag)
    print(f"right: {summary.passed} of {summary.cases}; unsourced shown: {summary.unsourced}")
    print(f"median: {summary.median_seconds:.1f} s")


if __name__ == "__main__":
    main()
