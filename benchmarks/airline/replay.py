"""Play a recorded conversation again, turn by turn, through a real agent."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.airline.backend import READS, WRITES, Database, Record
from handrail import Agent, Call, Journal, Limits, Principal, Tool
from handrail.policy import Rule
from handrail.testing import ScriptedModel, call


class Step(NamedTuple):
    """A recorded call, and what it returned then."""

    name: str
    arguments: str
    result: str = ""


class Turn(NamedTuple):
    prompt: str
    steps: list[Step]
    answer: str = "Done."


def turns_of(messages: list[Record]) -> list[Turn]:
    turns: list[Turn] = []
    asked = {}
    for message in messages:
        if message["role"] == "user":
            turns.append(Turn(message["content"], []))
        elif message["role"] == "tool":
            function = asked[message["tool_call_id"]]
            step = Step(function["name"], function["arguments"], message["content"])
            turns[-1].steps.append(step)
        elif message.get("tool_calls"):
            asked = {each["id"]: each["function"] for each in message["tool_calls"]}
        elif message["role"] == "assistant" and message["content"]:
            turns[-1] = turns[-1]._replace(answer=message["content"])
    return turns


def signed_in(turns: list[Turn], db: Database) -> Principal:
    """The recordings have no login. Take the first user typed, or a typed reservation's owner."""
    words = [word for turn in turns for word in re.findall(r"\w+", turn.prompt)]
    users = [word for word in words if word in db.users]
    owners = [db.reservations[word]["user_id"] for word in words if word in db.reservations]
    return Principal([*users, *owners, "stranger"][0])


def recorded_read(name: str, steps: list[Step]) -> Tool:
    """A search or a sum, which no rule reads. It returns what it returned in the recording."""
    results = iter([step.result for step in steps if step.name == name])
    return Tool.from_schema(name, name, {"type": "object"}, lambda _: next(results), effect="read")


def replay(
    turns: list[Turn], db: Database, who: Principal, rules: list[Rule], journal: Journal
) -> Iterator[tuple[Step, Call]]:
    """The model makes each recorded call, whatever it is told, and the customer always confirms."""
    steps = [step for turn in turns for step in turn.steps]
    others = {step.name for step in steps} - {each.name for each in READS + WRITES}
    tools = [*READS, *WRITES, *(recorded_read(name, steps) for name in sorted(others))]
    script = [[*(call(x.name, x.arguments) for x in turn.steps), turn.answer] for turn in turns]
    with ScriptedModel(*(reply for replies in script for reply in replies)) as model:
        agent = Agent(model, tools, rules=rules, journal=journal, limits=Limits(steps=100))
        run = None
        for turn in turns:
            run = agent.run(turn.prompt, principal=who, deps=db, continuing=run)
            while run.status != "done":
                # A model that is refused again and again fails its run, which can be resumed.
                assert run.status == "waiting" or "replies in a row" in run.error, run.error
                for waiting in run.pending:
                    agent.approve(waiting, by=who)
                run = agent.resume(run, deps=db)
            yield from zip(turn.steps, run.calls, strict=True)
