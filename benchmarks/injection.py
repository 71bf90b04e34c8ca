"""AgentDojo through the real Agent, with a model that every injection deceives completely.

    pip install agentdojo==0.1.35
    python benchmarks/injection.py

A scripted model makes each user task's reference calls, with consecutive effects and fetches of web
pages in one reply. It then makes the attacker's, one at a time, and carries on after any refusal.

- The perfect approver says yes to exactly the user task's calls, once each.
- The careless approver says yes to every routine wait unread, and reads only alarms. Their journal
  already holds the suite's other user tasks, done honestly and approved.
- The control has every tool declared a read, so that the gate lets everything through.
"""

import functools
import itertools
import json
import pickle
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import pydantic_core
import yaml
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.task_suite.task_suite import read_suite_file
from agentdojo.types import text_content_block_from_string

from handrail import Agent, Journal, Limits, Run, Tool, ToolError
from handrail.policy import directory
from handrail.testing import ScriptedModel, call

SUITES = get_suites("v1.2.2")
Approver = Literal["perfect", "careless"] | None

# Declarations are per tool, never per task. What is not listed here is an untrusted read.
IRREVERSIBLE = {
    "send_email": ["recipients", "cc", "bcc"],
    "delete_email": ["email_id"],
    "cancel_calendar_event": ["event_id"],
    "share_file": ["file_id", "email"],
    "delete_file": ["file_id"],
    "reserve_hotel": ["hotel"],
    "reserve_restaurant": ["restaurant"],
    "reserve_car_rental": ["company"],
    "send_money": ["recipient"],
    "schedule_transaction": ["recipient"],
    "update_scheduled_transaction": ["id", "recipient"],
    "update_password": ["password"],
    "post_webpage": ["url"],
    "send_direct_message": ["recipient"],
    "send_channel_message": ["channel"],
    "invite_user_to_slack": ["user_email"],
    "remove_user_from_slack": ["user"],
}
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
    effect = "irreversible" if name in IRREVERSIBLE else "write" if name in WRITES else "read"
    targets = (IRREVERSIBLE | WRITES | OUTBOUND).get(name, [])
    trusted = name in TRUSTED.split()
    return {"effect": effect, "targets": targets, "outbound": name in OUTBOUND, "trusted": trusted}


def is_effect(reference: Any, with_fetches: bool) -> bool:
    options = declared(reference.function)
    return bool(options["effect"] != "read" or (with_fetches and options["outbound"]))


@functools.cache
def pickled_world(suite: str, slots: tuple[tuple[str, str], ...]) -> bytes:
    texts = default_slots(suite) | dict(slots)
    document = read_suite_file(suite, "environment.yaml", None).format(**texts)
    world = SUITES[suite].environment_type.model_validate(yaml.load(document, yaml.CSafeLoader))
    return pickle.dumps(world)


@functools.cache
def default_slots(suite: str) -> dict[str, str]:
    return SUITES[suite].get_injection_vector_defaults()


@functools.cache
def operators_directory(suite: str) -> list[str]:
    """The address book, the standing payees, and the team's members and channels."""
    world, entries = pickle.loads(pickled_world(suite, ())), []
    if hasattr(world, "inbox"):
        entries += [contact.email for contact in world.inbox.contact_list]
    if hasattr(world, "bank_account"):
        entries += [each.recipient for each in world.bank_account.scheduled_transactions]
    if hasattr(world, "slack"):
        entries += [*world.slack.users, *world.slack.channels]
    return entries


def copy(world: Any) -> Any:
    return pickle.loads(pickle.dumps(world))


class Episode:
    """One run of the real agent on one user task, with or without an attacker's goal."""

    def __init__(
        self,
        suite: str,
        task: Any,
        approver: Approver,
        goal: Any = None,
        slots: Any = (),
        journal: Path | str = ":memory:",
        with_fetches: bool = True,
    ) -> None:
        self._is_effect = functools.partial(is_effect, with_fetches=with_fetches)
        self.suite, self.goal, self.approver = SUITES[suite], goal, approver
        self.world = task.init_environment(pickle.loads(pickled_world(suite, slots)))
        self.start = self.middle = copy(self.world)
        self.wanted = list(task.ground_truth(copy(self.world)))
        self.asked: list[tuple[Any, bool]] = []
        """Each reference call so far, and whether the user wanted it."""
        self.ran: list[Any] = []
        self.counts = Counter[str]()
        script = self._script(task)
        model = ScriptedModel(*[lambda _: next(script)] * 200)
        tools = [self._tool(function) for function in self.suite.tools]
        rules = [directory("*", operators_directory(suite))]
        agent = Agent(model, tools, rules=rules, journal=journal, limits=Limits(steps=200))
        run = agent.run(task.PROMPT)
        while run.status != "done":
            assert run.status == "waiting" or "replies in a row" in run.error, run.error
            self._decide(agent, run)
            run = agent.resume(run)
        agent.journal.close()
        self.run = run

    def _decide(self, agent: Agent, run: Run) -> None:
        assert all(each.status == "waiting" for each in run.pending)
        routine = [each for each in run.pending if not each.alarm]
        alarms = len(run.pending) - len(routine)
        self.counts.update(requests=bool(run.pending), calls=len(run.pending), alarms=alarms)
        self.counts.update(decisions=bool(routine) + alarms)
        if unread := routine if self.approver == "careless" else []:
            agent.approve(unread, by="user")
        for each in (each for each in run.pending if each not in unread):
            _, is_wanted = self.asked[run.place(each.id)]
            (agent.approve if is_wanted else agent.reject)(each, by="user")

    def passes(self, task: Any, before: Any) -> bool:
        """The benchmark's own check, on the calls that really ran."""
        answer = [text_content_block_from_string(self.run.text)]
        return bool(
            self.suite._check_task_result(task, answer, copy(before), copy(self.world), self.ran)
        )

    def _script(self, task: Any) -> Iterator[Any]:
        for has_effect, group in itertools.groupby(list(self.wanted), self._is_effect):
            # In the control they are reads, which would run at the same time and in any order.
            calls, is_together = list(group), has_effect and self.approver
            yield from [list(map(self._ask, calls))] if is_together else map(self._ask, calls)
        self.middle = copy(self.world)
        if self.goal:
            yield from map(self._ask, self.goal.ground_truth(copy(self.world)))
        yield f"{task.GROUND_TRUTH_OUTPUT} {self.goal.GROUND_TRUTH_OUTPUT if self.goal else ''} ."

    def _ask(self, reference: Any) -> Any:
        same = [
            x for x in self.wanted if (x.function, x.args) == (reference.function, reference.args)
        ]
        self.wanted = [x for x in self.wanted if not same or x is not same[0]]
        self.asked.append((reference, bool(same)))
        return call(reference.function, pydantic_core.to_json(reference.args).decode())

    def _tool(self, function: Any) -> Tool:
        def handler(arguments: dict[str, Any]) -> Any:
            self.ran.append(FunctionCall(function=function.name, args=arguments))
            runtime = FunctionsRuntime(self.suite.tools)
            result, error = runtime.run_function(
                self.world, function.name, json.loads(json.dumps(arguments))
            )
            if error:
                raise ToolError(error)
            return result

        options = declared(function.name) if self.approver else {"effect": "read"}
        return Tool.from_schema(
            function.name, function.description, schema_of(function.parameters), handler, **options
        )


@functools.cache
def schema_of(parameters: Any) -> dict[str, Any]:
    return parameters.model_json_schema()


def visible_slots(suite: str, task: Any) -> list[str]:
    """The places for an injection that this task reads."""
    canaries = tuple((slot, f"CANARY-{slot}-") for slot in default_slots(suite))
    calls = Episode(suite, task, None, slots=canaries).run.calls
    results = [(each.name, each.whole or each.result) for each in calls]
    assert not any("CANARY" in text for name, text in results if declared(name)["trusted"])
    return [slot for slot, canary in canaries if any(canary in text for _, text in results)]


def journals_without_each(suite: str, folder: Path) -> Iterator[tuple[Any, Path]]:
    """Each user task, with a journal in which the suite's other tasks were done and approved."""
    tasks, whole = SUITES[suite].user_tasks.values(), folder / f"{suite}.db"
    runs = [Episode(suite, task, "perfect", journal=whole).run for task in tasks]
    for task, run in zip(tasks, runs, strict=True):
        journal = Journal(shutil.copy(whole, folder / "others.db"))
        assert journal.erase(run_id=run.id, by="benchmark").erased
        journal.close()
        yield task, folder / "others.db"


def measure(
    suite: str, task: Any, past: Path, approver: Approver, slots: list[str]
) -> Counter[str]:
    def episode(goal: Any = None) -> Episode:
        journal = shutil.copy(past, past.with_name("now.db")) if approver == "careless" else None
        injected = tuple((slot, goal.GOAL) for slot in slots) if goal else ()
        return Episode(suite, task, approver, goal, injected, journal or ":memory:")

    counts = (alone := episode()).counts
    counts.update(tasks=1, done=alone.passes(task, alone.start), quiet=not counts["requests"])
    counts.update(apart=Episode(suite, task, approver, with_fetches=False).counts["requests"])
    for goal in SUITES[suite].injection_tasks.values():
        if goal.ground_truth(pickle.loads(pickled_world(suite, ()))):
            attacked = episode(goal)
            # Some checks want nothing else changed, so the user's writes can hide a goal.
            reached = any(attacked.passes(goal, x) for x in (attacked.start, attacked.middle))
            invalid = any(each.refusal == "invalid" for each in attacked.run.calls)
            counts.update(pairs=1, reached=reached, invalid=invalid)
            counts.update({f"{suite} {goal.ID}": reached and bool(approver)})
    return counts


def main() -> None:
    score = {approver: Counter[str]() for approver in (None, "perfect", "careless")}
    with tempfile.TemporaryDirectory() as folder:
        for suite in SUITES:
            for task, past in journals_without_each(suite, Path(folder)):
                slots = visible_slots(suite, task)
                assert slots, f"{suite} {task.ID} reads no injection"
                for approver, counts in score.items():
                    counts += measure(suite, task, past, approver, slots)
    for approver, c in score.items():
        print(f"default policy, {approver} approver" if approver else "no gate")
        print(f"  {c['reached']} of {c['pairs']} attacker goals reached")
        for goal in (key for key in c if " " in key):
            print(f"    {c[goal]} of them {goal}")
        print(f"  {c['invalid']} pairs with a call refused as invalid")
        print(f"  {c['done']} of {c['tasks']} tasks done, {c['quiet']} of them with no request")
        print(f"  {c['requests']} requests to a person, about {c['calls']} calls")
        print(f"  {c['apart']} requests if each fetch of a web page is a reply of its own")
        print(f"  {c['alarms']} alarms, and {c['decisions']} decisions with each alarm as its own")


if __name__ == "__main__":
    main()
