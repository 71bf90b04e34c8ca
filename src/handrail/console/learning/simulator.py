"""Scenarios run through the real loop and gate, on sample tools and a journal in memory."""

import itertools
import logging
import secrets
from dataclasses import dataclass, replace

from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from handrail.agent import Agent
from handrail.console.driver import Driver
from handrail.console.learning import sample, scenarios, steps
from handrail.console.learning.bodies import BodyMaker
from handrail.console.learning.scenarios import Scenario
from handrail.core.run import Run
from handrail.core.values import Limits, Principal
from handrail.formats.transcript import Format
from handrail.models import Model
from handrail.testing import ScriptedModel
from handrail.views.plain import RunData, run_data

_KEPT, _AT_ONCE = 50, 4
_APPROVER = "a simulated approver"
GONE = (
    "That simulation is no longer here. Simulations are kept only until the server restarts, "
    f"and only the last {_KEPT}."
)
_log = logging.getLogger("handrail")


class Simulation(TypedDict):
    id: str
    scenario: str
    is_scripted: bool
    run: RunData


@dataclass
class Trial:
    id: str
    scenario: Scenario
    agent: Agent
    run: Run
    model: Model | None = None
    """The model that the trial runs on, or None if it is scripted."""
    owner: str = ""
    is_running: bool = True

    def data(self) -> Simulation:
        return {
            "id": self.id,
            "scenario": self.scenario.name,
            "is_scripted": self.model is None,
            "run": run_data(self.run),
        }

    def view(
        self, number: int, wire_format: Format, or_nearest: bool = False
    ) -> steps.MoveInDetail:
        bodies = BodyMaker(self.model, None if self.model else wire_format)
        return steps.view([self.run], number, bodies, or_nearest=or_nearest)

    def stop(self) -> None:
        if self.is_running:  # once it has ended, its journal is closed
            self.run = self.agent.cancel(self.run)

    @property
    def is_working(self) -> bool:
        """False as soon as it is stopped, while `is_running` holds until its request is dropped."""
        return self.is_running and not self.run.is_over


class Simulator:
    def __init__(self, model: Model, driver: Driver) -> None:
        self._model, self._driver = model, driver
        self._scripted: dict[str, Trial] = {}
        self._trials: dict[str, Trial] = {}

    async def find(self, name: str, person: Principal) -> Trial:
        if name in scenarios.ALL and name not in self._scripted:
            await _play(trial := _begun(name, _script(scenarios.ALL[name])))
            self._scripted[name] = trial
        found = self._scripted.get(name) or self._trials.get(name)
        if found is None or found.owner not in ("", person.id):
            raise HTTPException(404, GONE)
        return found

    async def find_or_script(self, name: str, person: Principal) -> Trial:
        """The simulation or, if it is gone, the script of its scenario."""
        trial, scenario = self._trials.get(name), name.partition(".")[0]
        return await self.find(name if trial and trial.owner == person.id else scenario, person)

    def start(self, name: str, person: Principal) -> Trial:
        """Start a scenario on the configured model, unless the person already has it running."""
        if name not in scenarios.ALL:
            raise HTTPException(404, f"The scenarios are: {', '.join(scenarios.ALL)}.")
        for each in self._trials.values():
            if each.is_working and (each.owner, each.scenario.name) == (person.id, name):
                return each
        if sum(each.is_running for each in self._trials.values()) >= _AT_ONCE:
            raise HTTPException(429, f"{_AT_ONCE} simulations are running. Wait for one to end.")
        trial = _begun(name, self._model)
        trial.id = f"{name}.{secrets.token_hex(8)}"
        trial.model, trial.owner = self._model, person.id
        self._trials = dict([*self._trials.items(), (trial.id, trial)][-_KEPT:])
        self._driver.spawn(_play(trial))
        return trial


def _script(scenario: Scenario) -> ScriptedModel:
    ids = (f"call_{number}" for number in itertools.count(1))
    return ScriptedModel(
        *(
            step if isinstance(step, str) else [replace(each, wire_id=next(ids)) for each in step]
            for step in scenario.script
        )
    )


def _begun(name: str, model: Model) -> Trial:
    scenario = scenarios.ALL[name]
    tools = [sample.TOOLS[each] for each in scenario.tools]
    agent = Agent(model, tools, journal=":memory:", limits=Limits(steps=8), name="simulator")
    run = agent.start(scenario.prompt, tool_choice=scenario.tool_choice)
    trial = Trial(name, scenario, agent, run)
    agent.journal.subscribe(lambda run, _: setattr(trial, "run", run))
    return trial


async def _play(trial: Trial) -> None:
    agent = trial.agent
    try:
        while pending := (await agent.aresume(trial.run)).pending:
            for call in pending:
                agent.reject(call, by=_APPROVER, note="The user did not ask for this.")
    except Exception:
        _log.exception("A simulation failed.")
    finally:
        trial.run, trial.is_running = agent.journal.run(trial.run.id), False
        agent.journal.close()
