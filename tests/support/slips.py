"""A program for mypy and pyright, which is never run.

Each line that ends in `# wrong` must be an error for both, and no other line may be.
"""

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol, assert_type

from pydantic import BaseModel

import handrail
import handrail.models
import handrail.policy
import handrail.toolbox
from handrail import Agent, Context, Gate, Grant, Principal, Run, Tool, deny, tool
from handrail.console import create_app
from handrail.toolbox import calculator, weather_tool


@dataclass
class Shop:
    url: str


class Branch(Shop):
    def __len__(self) -> int:
        return 0


class HasUrl(Protocol):
    url: str


class Order(BaseModel):
    number: int


class Refusal(BaseModel):
    reason: str


shop = Shop("sqlite://")


@tool(effect="read")
def find(number: int, context: Context[Shop]) -> str:
    return context.deps.uri  # wrong


@tool
async def refund(ctx: Context[Shop], number: int, amount: float = 0) -> None: ...


@tool
def greet(name: str) -> str:
    return name


def whoami(context: Context) -> None:
    print(context.deps.anything)


def ping(context: Context[HasUrl]) -> None: ...
def plain(text: str, extra: Any = None) -> None: ...
def ship(a: str, b: str, c: str, d: str, e: str, f: str, g: str, ctx: Context[Shop]) -> None: ...
def by_keyword(*, context: Context[Shop], text: str) -> None: ...
def count(context: Context[Sized]) -> None: ...
def optional(context: Context[Shop | None]) -> None: ...
def in_branch(context: Context[Branch]) -> None: ...


class Desk:
    @tool(effect="write")
    def note(self, text: str, context: Context[Shop]) -> None: ...

    def close(self, context: Context[Shop]) -> None: ...


def deps_are_inferred() -> None:
    assert_type(Agent("local", [find]), Agent[Shop])
    assert_type(Agent("local", (greet, refund)), Agent[Shop])
    assert_type(Agent("local", [plain, ship]), Agent[Shop])
    assert_type(Agent("local", [greet, Desk().note]), Agent[Shop])
    assert_type(Agent("local", [Desk().close, greet]), Agent[Shop])
    assert_type(Agent("local", [whoami, find, ping]), Agent[Shop])
    assert_type(Agent("local", [find, whoami]), Agent[Shop])
    assert_type(Agent("local", [find, in_branch]), Agent[Branch])
    assert_type(Agent("local", [weather_tool(), calculator, plain, find, greet]), Agent[Shop])
    assert_type(Agent("local", [find, partial(plain, "a"), weather_tool()]), Agent[Shop])
    assert_type(Agent("local", [greet, Agent("local", [find]).as_tool("Finds.")]), Agent[Shop])
    assert_type(Agent("local", [Agent("local").as_tool("Talks."), find]), Agent[Shop])
    assert_type(Agent("local", [find]).using(model="local"), Agent[Shop])
    assert_type(Agent[Shop]("local", [greet]), Agent[Shop])
    assert_type(Gate([greet, find]), Gate[Shop])


def deps_are_optional(tools: list[Callable[..., Any]], typed: Sequence[Tool]) -> None:
    Agent("local").run("Go.")
    Agent("local", []).run("Go.", deps=shop)
    Agent("local", [greet, plain, calculator, weather_tool()]).run("Go.")
    Agent("local", [greet, plain]).run("Go.", deps=shop)  # a rule may need them
    Agent("local", [whoami]).run("Go.")
    Agent("local", [whoami]).run("Go.", deps=shop)
    Agent("local", [optional]).run("Go.")
    Agent("local", [optional]).run("Go.", deps=shop)
    Agent("local", tools).run("Go.", deps=shop)
    Agent("local", [*typed, greet]).run("Go.")
    Agent("local", [by_keyword]).run("Go.", deps=shop)
    Agent[Branch]("local", [find, count]).run("Go.", deps=Branch(""))
    mixed = [greet, find, plain]
    Agent("local", mixed).run("Go.", deps=shop)


agent = Agent("local", [greet, find, refund], rules=[deny(refund, when=lambda amount: amount > 9)])
gate = Gate([find])


async def deps_are_checked(run: Run) -> None:
    agent.run("Go.", deps=Branch("sqlite://"))
    agent.run("Go.", deps="sqlite://")  # wrong
    agent.run("Go.", deps=None)  # wrong
    agent.run("Go.")  # wrong
    await agent.arun("Go.", deps=1)  # wrong
    await agent.arun("Go.")  # wrong
    agent.stream("Go.", deps=1)  # wrong
    agent.stream("Go.")  # wrong
    agent.astream("Go.", deps=1)  # wrong
    agent.astream("Go.")  # wrong
    agent.resume(run)  # the run may be over
    agent.resume(run, deps=1)  # wrong
    await agent.aresume(run, deps=1)  # wrong
    agent.step(run, deps=1)  # wrong
    await agent.astep(run, deps=1)  # wrong
    agent.approve(run.pending, by="ann", deps=shop)
    agent.approve(run.pending, by="ann", deps=1)  # wrong
    gate.submit([], key="k", run_id="r", deps=shop)
    gate.submit([], key="k", run_id="r", deps=1)  # wrong
    await gate.asubmit([], key="k", run_id="r", deps=1)  # wrong
    create_app(agent, deps=shop)
    create_app(agent, deps=1)  # wrong


async def output_is_typed(maybe: type[Order] | None) -> None:
    run = agent.run("Go.", output=Order, deps=shop)
    assert_type(run, Run[Order])
    print(run.output.number)
    print(run.output.nubmer)  # wrong
    slipped = agent.run("Go.", output=Order, deps=1)  # wrong
    print(slipped.output.nubmer)  # wrong
    assert_type(Agent("local").run("Go.", output=list[Order]).output, list[Order])
    assert_type(await agent.arun("Go.", output=int, deps=shop), Run[int])
    assert_type(agent.start("Go.", output=Order), Run[Order])
    assert_type(agent.resume(run), Run[Order])
    assert_type(agent.resume(run.id, output=Order), Run[Order])
    assert_type(await agent.aresume(run, output=Order), Run[Order])
    assert_type(agent.step(run), Run[Order])
    assert_type(await agent.astep(run.id, output=Order), Run[Order])
    for update in agent.stream("Go.", output=Order, deps=shop):
        if isinstance(update, Run):
            assert_type(update.output, Order)
    async for update in agent.astream(resuming=run, deps=shop):
        if isinstance(update, Run):
            assert_type(update.output, Order)
    print(agent.run("Go.", deps=shop).output.anything, agent.resume(run.id).output.anything)
    run = agent.resume(agent.approve(run.pending, by="ann"), output=Order)
    agent.run("Go.", output=maybe, deps=shop)
    agent.run("Go.", output=None, deps=shop)
    agent.run("Go.", output=Literal["yes", "no"], deps=shop)
    either = agent.run("Go.", output=Order | Refusal, deps=shop).output
    print(either.number if isinstance(either, Order) else either.reason)


def bare_annotations_take_anything() -> None:
    any_agent: Agent = agent
    any_run: Run = any_agent.run("Go.", output=Order)
    any_tools: list[Tool] = [find, greet, calculator]
    any_gate: Gate = gate
    print(any_run.output.anything, any_tools, any_gate)


def names_and_options_are_checked() -> None:
    print(handrail.Agent, handrail.models.LocalModel)
    print(handrail.Agnet)  # wrong
    print(handrail.models.LocalModle)  # wrong
    print(handrail.policy.aprovers)  # wrong
    print(handrail.toolbox.calculater)  # wrong
    tool(effect="reed")  # wrong
    greet(1)  # wrong
    agent.run("Go.", deps=shop, principle=Principal("ann"))  # wrong
    assert_type(Principal("ann", roles=["support"]).roles, tuple[str, ...])
    Principal("ann", {"support"}, tenant="acme", attributes={"number": 7})
    Principal("ann", roles=[1])  # wrong
    Grant(targets=["ann@example.org"], limit=500, of="amount")
    Grant(limit="500", of="amount")  # wrong
