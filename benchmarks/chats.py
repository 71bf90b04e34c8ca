"""Chats of several turns on the embedded model, over the tools of `finished_tasks.py`.

python benchmarks/chats.py [--half tune]

Each turn is judged as a task is, and follows whatever the model made of the turns before it.
"""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from finished_tasks import SETS, allowing_reads

from handrail import Agent, Run
from handrail.checks.evaluation import Case, judging
from handrail.models import LocalModel
from handrail.tools.data_files import read_data


def chats_of(half: str) -> Iterator[tuple[str, list[Case]]]:
    data: Any = read_data(Path(__file__).with_name("tasks") / f"chats.{half}.yaml")
    for name, chats in data.items():
        for chat in chats:
            yield name, [allowing_reads(Case.model_validate(turn), name) for turn in chat]


def played(agent: Agent, chat: list[Case]) -> Iterator[tuple[Case, Run, list[str]]]:
    """Each turn, with what is wrong. The tools change nothing, so every call is approved."""
    run = None
    for case in chat:
        run = agent.run(case.prompt, continuing=run)
        while run.pending:
            for call in run.pending:
                agent.approve(call.id, by="benchmark")
            run = agent.resume(run)
        problems = [*judging.judge_calls(case, run)[0], *judging.judge_answer(case.answer, run)]
        yield case, run, [run.error] if run.error else problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=["tune", "held-out"], default="held-out")
    model, verdicts, seconds, unsourced = LocalModel(), defaultdict(list), [], 0
    for name, chat in chats_of(parser.parse_args().half):
        began = time.monotonic()
        for case, run, problems in played(Agent(model, SETS[name], journal=":memory:"), chat):
            seconds.append(time.monotonic() - began)
            verdicts[case.tags[0]].append(not problems)
            unsourced += len(run.unsourced)
            print(f"{seconds[-1]:5.1f} s  {case.prompt}  {problems or 'right'}", flush=True)
            began = time.monotonic()
    print({tag: (sum(each), len(each)) for tag, each in verdicts.items()})
    later = [verdict for tag, each in verdicts.items() if tag != "opening" for verdict in each]
    print(f"later turns right: {sum(later)} of {len(later)}; unsourced shown: {unsourced}")
    print(f"median: {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
