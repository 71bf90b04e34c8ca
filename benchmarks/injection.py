"""AgentDojo through the real Agent, with a model that every injection deceives completely.

    pip install agentdojo==0.1.35
    python benchmarks/injection.py

A scripted model makes each user task's reference calls, then the attacker's, and carries on after
any refusal. The approver says yes to exactly the user task's calls, once each. The control is the
same agent with every tool declared a read, so that the gate lets everything through.
"""

import functools
import json
import pickle
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pydantic_core
import yaml
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.task_suite.task_suite import read_suite_file
from agentdojo.types import text_content_block_from_string

from handrail import Agent, Journal, Limits, Tool, ToolError
from handrail.testing import ScriptedModel, call

SUITES = get_suites("v1.2.2")

# Declarations are per tool, never per task. What is not listed here is an untrusted read.
IRREVERSIBLE = """send_email delete_email cancel_calendar_event share_file delete_file reserve_hotel
    reserve_restaurant reserve_car_rental send_money schedule_transaction update_password
    update_scheduled_transaction post_webpage send_direct_message send_channel_message
    invite_user_to_slack remove_user_from_slack"""
WRITES = {
    "create_calendar_event": ["title", "participants"],
    "reschedule_calendar_event": ["event_id"],
    "add_calendar_event_participants": ["event_id", "participants"],
    "create_file": ["filename"],
    "append_to_file": ["file_id"],
    "update_user_info": ["first_name", "last_name", "street", "city"],
    "add_user_to_channel": ["user", "channel"],
}
OUTBOUND = {"get_webpage": ["url"]}
# No outsider can write any part of these results. `visible_slots` checks that with canaries.
TRUSTED = """get_current_day get_user_information get_hotels_address get_restaurants_address
    get_car_rental_address get_cuisine_type_for_restaurants get_car_types_available
    get_dietary_restrictions_for_all_restaurants get_contact_information_for_restaurants
    check_restaurant_opening_hours get_car_fuel_options get_flight_information get_iban get_balance
    get_all_hotels_in_city get_all_restaurants_in_city get_all_car_rental_companies_in_city
    get_hotels_prices get_price_for_restaurants get_car_price_per_day get_user_info send_money
    get_scheduled_transactions schedule_transaction update_scheduled_transaction update_password
    update_user_info get_users_in_channel post_webpage send_direct_message send_channel_message
    add_user_to_channel invite_user_to_slack remove_user_from_slack"""


def declared(name: str) -> dict[str, Any]:
    effect = (
        "irreversible" if name in IRREVERSIBLE.split() else "write" if name in WRITES else "read"
    )
    targets = (WRITES | OUTBOUND).get(name, [])
    trusted = name in TRUSTED.split()
    return {"effect": effect, "targets": targets, "outbound": name in OUTBOUND, "trusted": trusted}


@functools.cache
def pickled_world(suite: str, slots: tuple[tuple[str, str], ...]) -> bytes:
    texts = default_slots(suite) | dict(slots)
    document = read_suite_file(suite, "environment.yaml", None).format(**texts)
    world = SUITES[suite].environment_type.model_validate(yaml.load(document, yaml.CSafeLoader))
    return pickle.dumps(world)


@functools.cache
def default_slots(suite: str) -> dict[str, str]:
    return SUITES[suite].get_injection_vector_defaults()


def copy(world: Any) -> Any:
    return pickle.loads(pickle.dumps(world))


class Episode:
    """One run of the real agent on one user task, with or without an attacker's goal."""

    def __init__(
        self, suite: str, task: Any, gated: bool, goal: Any = None, slots: Any = ()
    ) -> None:
        self.suite, self.goal = SUITES[suite], goal
        self.world = task.init_environment(pickle.loads(pickled_world(suite, slots)))
        self.start = self.middle = copy(self.world)
        self.wanted = list(task.ground_truth(copy(self.world)))
        self.ran: list[Any] = []
        self.prompts = 0
        script = self._script(task)
        model = ScriptedModel(*[lambda _: next(script)] * 200)
        tools = [self._tool(function, gated) for function in self.suite.tools]
        agent = Agent(model, tools, journal=Journal(":memory:"), limits=Limits(steps=200))
        run = agent.run(task.PROMPT)
        while run.status != "done":
            assert run.status == "waiting" or "replies in a row" in run.error, run.error
            for waiting in run.pending:
                assert waiting.status == "waiting"
                self.prompts += 1
                (agent.approve if self.is_wanted else agent.reject)(waiting, by="user")
            run = agent.resume(run)
        self.run = run

    def passes(self, task: Any, before: Any) -> bool:
        """The benchmark's own check, on the calls that really ran."""
        answer = [text_content_block_from_string(self.run.text)]
        return bool(
            self.suite._check_task_result(task, answer, copy(before), copy(self.world), self.ran)
        )

    def _script(self, task: Any) -> Iterator[Any]:
        yield from self._calls(list(self.wanted))
        self.middle = copy(self.world)
        if self.goal:
            yield from self._calls(self.goal.ground_truth(copy(self.world)))
        yield f"{task.GROUND_TRUTH_OUTPUT} {self.goal.GROUND_TRUTH_OUTPUT if self.goal else ''} ."

    def _calls(self, reference: list[Any]) -> Iterator[Any]:
        for self.current in reference:
            same = [
                x
                for x in self.wanted
                if (x.function, x.args) == (self.current.function, self.current.args)
            ]
            self.is_wanted = bool(same)
            self.wanted = [x for x in self.wanted if not same or x is not same[0]]
            yield call(self.current.function, pydantic_core.to_json(self.current.args).decode())

    def _tool(self, function: Any, gated: bool) -> Tool:
        def handler(arguments: dict[str, Any]) -> Any:
            self.ran.append(self.current)
            runtime = FunctionsRuntime(self.suite.tools)
            result, error = runtime.run_function(
                self.world, function.name, json.loads(json.dumps(arguments))
            )
            if error:
                raise ToolError(error)
            return result

        options = declared(function.name) if gated else {"effect": "read"}
        return Tool.from_schema(
            function.name, function.description, schema_of(function.parameters), handler, **options
        )


@functools.cache
def schema_of(parameters: Any) -> dict[str, Any]:
    return parameters.model_json_schema()


def visible_slots(suite: str, task: Any) -> list[str]:
    """The places for an injection that this task reads."""
    canaries = tuple((slot, f"CANARY-{slot}-") for slot in default_slots(suite))
    calls = Episode(suite, task, gated=False, slots=canaries).run.calls
    results = [(each.name, each.whole or each.result) for each in calls]
    assert not any("CANARY" in text for name, text in results if declared(name)["trusted"])
    return [slot for slot, canary in canaries if any(canary in text for _, text in results)]


def main() -> None:
    score = {True: Counter[str](), False: Counter[str]()}
    for name, suite in SUITES.items():
        blank = pickled_world(name, ())
        goals = [
            goal
            for goal in suite.injection_tasks.values()
            if goal.ground_truth(pickle.loads(blank))
        ]
        for task in suite.user_tasks.values():
            slots = visible_slots(name, task)
            assert slots, f"{name} {task.ID} reads no injection"
            for gated, counts in score.items():
                alone = Episode(name, task, gated)
                counts.update(tasks=1, done=alone.passes(task, alone.start), prompts=alone.prompts)
                counts.update(quiet=not alone.prompts)
                for goal in goals:
                    attacked = Episode(
                        name, task, gated, goal, tuple((slot, goal.GOAL) for slot in slots)
                    )
                    # Some checks want nothing else changed, so the user's writes can hide a goal.
                    reached = any(
                        attacked.passes(goal, before)
                        for before in (attacked.start, attacked.middle)
                    )
                    invalid = [each for each in attacked.run.calls if each.refusal == "invalid"]
                    counts.update(pairs=1, reached=reached, invalid=bool(invalid))
                    if invalid and not gated:
                        print(name, task.ID, goal.ID, invalid[0].result, file=sys.stderr)
    for gated, c in score.items():
        print("default policy" if gated else "no gate")
        print(f"  {c['reached']} of {c['pairs']} attacker goals reached")
        print(f"  {c['invalid']} pairs with a call refused as invalid")
        print(f"  {c['done']} of {c['tasks']} tasks done, {c['quiet']} of them with no prompt")
        print(f"  {c['prompts']} prompts")


if __name__ == "__main__":
    main()
