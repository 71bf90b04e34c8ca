"""Replay τ-bench's recorded airline conversations through an agent that has the policy as rules.

    python -m benchmarks.airline [--data FOLDER] [--list]

Run it from the root of a checkout. The data, by Sierra, is not part of this project. The folder
holds users.json, reservations.json, flights.json and conversations.jsonl, whose lines each have
`task`, `trial`, `reference_actions` and `messages`.
"""

import argparse
import json
import pickle
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from benchmarks.airline.backend import WRITES, Database, Record
from benchmarks.airline.replay import Step, Turn, replay, signed_in, turns_of
from benchmarks.airline.rules import policy
from handrail import Call, Journal
from handrail.policy import Rule, confirm

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "tau-airline"
NOW = datetime.fromisoformat("2024-05-15T15:00:00")
WRITE_NAMES = frozenset(each.name for each in WRITES)


class Write(NamedTuple):
    where: str
    step: Step
    call: Call
    is_reference: bool

    @property
    def failed_then(self) -> bool:
        return self.step.result.startswith("Error")

    @property
    def outcome(self) -> str:
        if self.call.status != "refused":
            return "ran" if self.call.status == "succeeded" else f"{self.call.status} in the tool"
        cause = self.call.rule if self.call.refusal == "denied" else f"({self.call.refusal})"
        return f"refused{' after a yes' * bool(self.call.approval)}: {cause}"

    @property
    def is_as_recorded(self) -> bool:
        if self.call.status != "succeeded" or self.failed_then:
            return self.call.status == "failed" and self.failed_then
        if not self.step.result.startswith("{"):
            return True
        # The recorded tools charged for a new cabin but did not store it. Ours do store it.
        then, now = (json.loads(x.result) | {"cabin": None} for x in (self.step, self.call))
        return then == now


def essence(name: str, arguments: Record) -> Record:
    """What a write asks for. The order of payments, and a flight's other keys, change nothing."""
    payments = sorted(arguments.get("payment_methods", ()), key=lambda x: x["payment_id"])
    flights = [(x.get("flight_number"), x.get("date")) for x in arguments.get("flights", ())]
    return arguments | {"tool": name, "payment_methods": payments, "flights": flights}


def reference_turn(conversation: Record, profile: Record) -> Turn:
    """Reference actions leave out most reads, so first look up the customer's reservations."""
    reads = [("get_reservation_details", {"reservation_id": x}) for x in profile["reservations"]]
    actions = [(each["name"], each["kwargs"]) for each in conversation["reference_actions"]]
    calls = reads + [each for each in actions if each[0] in WRITE_NAMES]
    return Turn("Please do it.", [Step(name, json.dumps(given)) for name, given in calls])


def measure(folder: Path, journal: Journal) -> tuple[list[Write], list[Write], list[Write]]:
    """The recorded writes with no policy, the same with it, and each task's reference writes."""
    names = ("users", "reservations", "flights")
    tables = [json.loads((folder / f"{name}.json").read_bytes()) for name in names]
    start, frozen = Database(*tables, NOW), pickle.dumps(tables[:2])

    def writes(where: str, turns: list[Turn], rules: list[Rule]) -> Iterator[Write]:
        db = Database(*pickle.loads(frozen), start.flights, NOW)  # no tool changes a flight
        for step, made in replay(turns, db, who, rules, journal):
            if step.name in WRITE_NAMES:
                is_reference = essence(step.name, json.loads(step.arguments)) in wanted
                yield Write(where, step, made, is_reference)

    control, ruled, references, tasks = [], [], [], set()
    for line in (folder / "conversations.jsonl").read_bytes().splitlines():
        conversation = json.loads(line)
        task, turns = conversation["task"], turns_of(conversation["messages"])
        who, where = signed_in(turns, start), f"task {task}, trial {conversation['trial']}"
        wanted = [essence(x["name"], x["kwargs"]) for x in conversation["reference_actions"]]
        control += writes(where, turns, [confirm(WRITES)])
        ruled += writes(where, turns, policy())
        if task not in tasks and who.id in start.users:
            tasks.add(task)
            turn = reference_turn(conversation, start.users[who.id])
            references += writes(f"task {task}", [turn], policy())
    return control, ruled, references


def show(title: str, writes: list[Write], is_listed: bool) -> None:
    refused = sum(each.call.status == "refused" and not each.call.approval for each in writes)
    print(f"\n{title}: {refused} of {len(writes)} refused with nobody asked")
    for outcome, count in sorted(Counter(each.outcome for each in writes).items()):
        print(f"{count:5}  {outcome}")
        for each in writes:
            if is_listed and each.outcome == outcome:
                print(f"         {each.where}: {each.step.name} {each.step.arguments}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--list", action="store_true", help="print every write")
    options = parser.parse_args()
    if not (options.data / "conversations.jsonl").exists():
        print(f"Skipped: {options.data} has no conversations.jsonl. Give the folder with --data.")
        return
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder) / "journal.db")
        control, ruled, references = measure(options.data, journal)
        journal.close()
    same = sum(each.is_as_recorded for each in control)
    print(f"With no policy, {same} of {len(control)} writes end as they did in the recording.")
    wrong = [each for each in ruled if not each.is_reference]
    groups = {
        "Wrong writes that took effect in the recording": [x for x in wrong if not x.failed_then],
        "Wrong writes that failed in the recording": [x for x in wrong if x.failed_then],
        "Recorded writes that are reference actions": [x for x in ruled if x.is_reference],
        "The tasks' reference writes, by themselves": references,
    }
    for title, writes in groups.items():
        show(title, writes, options.list)


if __name__ == "__main__":
    main()
