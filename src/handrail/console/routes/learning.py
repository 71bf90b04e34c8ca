"""The step view of a run, the simulator and the self-test."""

from fastapi import Request, Response
from typing_extensions import TypedDict

from handrail.console import access
from handrail.console.desk import AtDesk, Person
from handrail.console.exact import Json
from handrail.console.learning import quiz, scenarios, steps
from handrail.console.learning.simulator import Simulation
from handrail.console.routing import Number, api_router, page, page_router
from handrail.console.shapes import Body, Short

api, pages = api_router(), page_router()


class NewSimulation(Body):
    scenario: Short


class ScenarioData(TypedDict):
    name: str
    title: str
    lesson: str
    prompt: str


@pages.get("/runs/{run_id}/steps")
def run_steps(
    desk: AtDesk, request: Request, person: Person, run_id: str, step: int = 1
) -> Response:
    found = desk.run(person, run_id)
    view = steps.view(desk.conversation(person, found), step, desk.agent.model)
    return page(request, "steps", place="runs", run=found, view=view, phases=steps.PHASES)


@pages.get("/simulator")
async def simulator(
    desk: AtDesk,
    request: Request,
    person: Person,
    scenario: str = "weather",
    format: steps.Format = "messages",
    step: int = 1,
) -> Response:
    trial = await desk.simulator.find(scenario, person)
    return page(
        request,
        "simulator",
        trial=trial,
        view=trial.view(step, format),
        format=format,
        phases=steps.PHASES,
        formats=steps.FORMATS,
        scenarios=scenarios.ALL.values(),
        questions=quiz.questions(),
    )


@api.get("/runs/{run_id}/steps/{number}", response_model=steps.View, tags=["runs"])
def get_run_step(desk: AtDesk, person: Person, run_id: str, number: Number) -> Json:
    """Every step's title, and the JSON of one."""
    conversation = desk.conversation(person, desk.run(person, run_id))
    return Json(steps.view(conversation, number, desk.agent.model))


@api.get("/scenarios", response_model=list[ScenarioData], tags=["simulator"])
def list_scenarios(_: Person) -> Json:
    """A scenario's name is also the id of its scripted simulation."""
    keys = ScenarioData.__annotations__
    return Json([{key: getattr(each, key) for key in keys} for each in scenarios.ALL.values()])


@api.post("/simulations", response_model=Simulation, status_code=202, tags=["simulator"])
async def start_simulation(desk: AtDesk, person: Person, body: NewSimulation) -> Json:
    """Run a scenario on the configured model, with sample tools only."""
    access.need(person, "ask")
    desk.costly.spend(person.id)
    return Json(desk.simulator.start(body.scenario, person).data(), 202)


@api.get("/simulations/{name}", response_model=Simulation, tags=["simulator"])
async def get_simulation(desk: AtDesk, person: Person, name: str) -> Json:
    return Json((await desk.simulator.find(name, person)).data())


@api.get("/simulations/{name}/steps/{number}", response_model=steps.View, tags=["simulator"])
async def get_simulation_step(
    desk: AtDesk, person: Person, name: str, number: Number, format: steps.Format = "messages"
) -> Json:
    """`format` is for a scripted simulation. A model's is shown in that model's own."""
    trial = await desk.simulator.find(name, person)
    return Json(trial.view(number, format))


@api.get("/self-test", response_model=list[quiz.Question], tags=["simulator"])
def get_self_test(_: Person) -> Json:
    return Json(quiz.questions())
