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
from handrail.console.learning.scenarios import Scenario
from handrail.core.run import Run
from handrail.core.values import Limits, Principal
from handrail.models import Model
from handrail.testing import ScriptedModel
from handrail.views.plain import RunData, run_data

_KEPT, _AT_ONCE = 50, 4
_APPROVER = "a simulated approver"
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

    def view(self, number: int, wire_format: steps.Format) -> steps.View:
        return steps.view([self.run], number, self.model, None if self.model else wire_format)


class Simulator:
    def __init__(self, model: Model, driver: Driver) -> None:
        self._model, self._driver = model, driver
        self._scripted: dict[str, Trial] = {}
        self._trials: dict[str, Trial] = {}

    async def find(self, name: str, person: Principal) -> Trial:
        if name in scenarios.ALL and name not in self._scripted:
            agent, trial = _begun(name, _script(scenarios.ALL[name]))
            await _play(agent, trial)
            self._scripted[name] = trial
        found = self._scripted.get(name) or self._trials.get(name)
        if found is None or found.owner not in ("", person.id):
            raise HTTPException(404, f"There is no such simulation. The last {_KEPT} are kept.")
        return found

    def start(self, name: str, person: Principal) -> Trial:
        """Start a scenario on the configured model."""
        if name not in scenarios.ALL:
            raise HTTPException(404, f"The scenarios are: {', '.join(scenarios.ALL)}.")
        if sum(each.is_running for each in self._trials.values()) >= _AT_ONCE:
            raise HTTPException(429, f"{_AT_ONCE} simulations are running. Wait for one to end.")
        agent, trial = _begun(name, self._model)
        trial.id, trial.model, trial.owner = secrets.token_hex(8), self._model, person.id
        self._trials = dict([*self._trials.items(), (trial.id, trial)][-_KEPT:])
        self._driver.spawn(_play(agent, trial))
        return trial


def _script(scenario: Scenario) -> ScriptedModel:
    ids = (f"call_{number}" for number in itertools.count(1))
    return ScriptedModel(
        *(
            step if isinstance(step, str) else [replace(each, wire_id=next(ids)) for each in step]
            for step in scenario.script
        )
    )


def _begun(name: str, model: Model) -> tuple[Agent, Trial]:
    scenario = scenarios.ALL[name]
    tools = [sample.TOOLS[each] for each in scenario.tools]
    agent = Agent(model, tools, journal=":memory:", limits=Limits(steps=8), name="simulator")
    trial = Trial(name, scenario, agent.start(scenario.prompt, tool_choice=scenario.tool_choice))
    agent.journal.subscribe(lambda run, _: setattr(trial, "run", run))
    return agent, trial


async def _play(agent: Agent, trial: Trial) -> None:
    try:
        while pending := (await agent.aresume(trial.run)).pending:
            for call in pending:
                agent.reject(call, by=_APPROVER, note="The user did not ask for this.")
    except Exception:
        _log.exception("A simulation failed.")
    finally:
        trial.is_running = False
        agent.journal.close()
