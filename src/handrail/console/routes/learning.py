"""The step view of a run, the simulator and the self-test."""

from fastapi import Request, Response
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from handrail.console import access
from handrail.console.desk import AtDesk, Person
from handrail.console.exact import Json
from handrail.console.learning import bodies, moves, quiz, scenarios, steps
from handrail.console.learning.bodies import BodyMaker
from handrail.console.learning.simulator import GONE, Simulation
from handrail.console.routing import Number, api_router, page, page_router
from handrail.console.shapes import Body, Short
from handrail.formats.transcript import Format
from handrail.views import failures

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
    conversation = desk.conversation(person, found)
    view = steps.view(conversation, step, BodyMaker(desk.agent.model), or_nearest=True)
    return page(request, "steps", place="runs", run=found, view=view, phases=moves.PHASES)


@pages.get("/simulator")
async def simulator(
    desk: AtDesk,
    request: Request,
    person: Person,
    scenario: str = "weather",
    format: Format = "messages",
    step: int = 1,
) -> Response:
    trial = await desk.simulator.find_or_script(scenario, person)
    return page(
        request,
        "simulator",
        trial=trial,
        view=trial.view(step, format, or_nearest=True),
        gone=GONE if trial.id != scenario else "",
        failure=failures.explain(trial.run).text if trial.run.error else "",
        format=format,
        formats=bodies.FORMATS,
        scenarios=scenarios.ALL.values(),
        questions=quiz.questions(),
        phases=moves.PHASES,
    )


@api.get("/runs/{run_id}/steps/{number}", response_model=steps.MoveInDetail, tags=["runs"])
def get_run_step(desk: AtDesk, person: Person, run_id: str, number: Number) -> Json:
    """Every step's title, and the JSON of one."""
    conversation = desk.conversation(person, desk.run(person, run_id))
    return Json(steps.view(conversation, number, BodyMaker(desk.agent.model)))


@api.get("/scenarios", response_model=list[ScenarioData], tags=["simulator"])
def list_scenarios(_: Person) -> Json:
    """A scenario's name is also the id of its scripted simulation."""
    keys = ScenarioData.__annotations__
    return Json([{key: getattr(each, key) for key in keys} for each in scenarios.ALL.values()])


@api.post("/simulations", response_model=Simulation, status_code=202, tags=["simulator"])
async def start_simulation(desk: AtDesk, person: Person, body: NewSimulation) -> Json:
    """Run a scenario on the configured model, with sample tools only.

    If you already have that scenario running, you get that simulation.
    """
    access.need(person, "ask")
    if desk.agent.caps:  # a simulation has a journal of its own, so no cap would count it
        said = "The agent has a spending cap, so the simulator plays only its scripts."
        raise HTTPException(403, said)
    desk.costly.spend(person.id)
    return Json(desk.simulator.start(body.scenario, person).data(), 202)


@api.get("/simulations/{name}", response_model=Simulation, tags=["simulator"])
async def get_simulation(desk: AtDesk, person: Person, name: str) -> Json:
    return Json((await desk.simulator.find(name, person)).data())


@api.post("/simulations/{name}/cancel", response_model=Simulation, tags=["simulator"])
async def cancel_simulation(desk: AtDesk, person: Person, name: str) -> Json:
    """Stop your simulation. One that has ended stays as it is."""
    trial = await desk.simulator.find(name, person)
    trial.stop()
    return Json(trial.data())


@api.get(
    "/simulations/{name}/steps/{number}", response_model=steps.MoveInDetail, tags=["simulator"]
)
async def get_simulation_step(
    desk: AtDesk, person: Person, name: str, number: Number, format: Format = "messages"
) -> Json:
    """`format` is for a scripted simulation. A model's is shown in that model's own."""
    trial = await desk.simulator.find(name, person)
    return Json(trial.view(number, format))


@api.get("/self-test", response_model=list[quiz.Question], tags=["simulator"])
def get_self_test(_: Person) -> Json:
    return Json(quiz.questions())
