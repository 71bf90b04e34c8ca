"""The agent's tools, and how their calls have gone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from typing_extensions import TypedDict

from handrail.agent import Agent
from handrail.checks import lint
from handrail.checks.findings import Finding
from handrail.console import access
from handrail.console.desk import AtDesk, Person
from handrail.console.exact import Json
from handrail.console.routes.checks import safety_of
from handrail.console.routing import api_router, page, page_router
from handrail.core.values import Declaration
from handrail.gate.ledger import now
from handrail.gate.toolset import Toolset
from handrail.journal.usage import Day, Tally
from handrail.policy.rules import EVERY_TOOL

api, pages = api_router(), page_router()
DAYS = 14
_MOST_OTHER_NAMES = 20


class ToolData(TypedDict):
    name: str
    description: str
    input_schema: dict[str, Any]
    declaration: Declaration
    findings: list[Finding]
    days: list[Day]


@dataclass(frozen=True)
class Offer:
    """Whether the model is offered a tool."""

    label: str = ""
    """Empty if it always is."""
    reason: str = ""


@dataclass(frozen=True)
class Use:
    """The calls that one agent's model has made under one name."""

    agent: str
    tool: str
    tally: Tally
    offer: Offer
    query: str
    """The filters that find the runs of these calls."""


@pages.get("/tools")
def tools(desk: AtDesk, request: Request, person: Person) -> Response:
    access.need(person, "audit")
    agent = desk.agent
    uses, left_out = _uses(agent, _days()[0])
    return page(
        request,
        "tools",
        tools=tools_of(agent),
        offers={name: _offer(agent.toolset, name) for name in agent.tools},
        uses=uses,
        left_out=left_out,
        safety=safety_of(agent),
        days=DAYS,
    )


@api.get("/tools", response_model=list[ToolData], tags=["tools"])
def list_tools(desk: AtDesk, person: Person) -> Json:
    """Each definition, with its lint findings and the last 14 days' use."""
    access.need(person, "audit")
    return Json(tools_of(desk.agent))


def tools_of(agent: Agent) -> list[ToolData]:
    findings = lint.lint(agent) if agent.tools else []
    return [
        {
            "name": name,
            "description": tool.spec.description,
            "input_schema": tool.spec.input_schema,
            "declaration": tool.declaration,
            "findings": [each for each in findings if f"{each.place}.".startswith(f"{name}.")],
            "days": agent.journal.usage(agent.name, name, _days()),
        }
        for name, tool in agent.tools.items()
    ]


def _days() -> list[date]:
    return [now().date() - timedelta(ago) for ago in reversed(range(DAYS))]


def _uses(agent: Agent, since: date) -> tuple[list[Use], int]:
    """Each name that was called, the worst first, and how many rare unknown names are left out."""
    offers: dict[str, dict[str, Offer]] = {}
    for name, toolset in _agents(agent.name, agent.toolset):  # two agents may share a name
        offers[name] = {x: _offer(toolset, x) for x in toolset.tools} | offers.get(name, {})
    known, others = list[Use](), list[Use]()
    for name, of_agent in offers.items():
        tallies = agent.journal.tallies(name, datetime.combine(since, time(), UTC), now())
        for tool, tally in tallies.items():
            query = urlencode({"tool": tool, "called_by": name, "called_since": since})
            offer = of_agent.get(tool) or Offer("no such tool" * (tally.invalid == tally.calls))
            (known if tool in of_agent else others).append(Use(name, tool, tally, offer, query))
    others.sort(key=lambda use: -use.tally.calls)
    shown = sorted(known + others[:_MOST_OTHER_NAMES], key=_rank)
    return shown, len(others[_MOST_OTHER_NAMES:])


def _rank(use: Use) -> tuple[int, int, int, str]:
    tally = use.tally
    return -tally.failed - tally.unknown, -tally.refused - tally.rejected, -tally.calls, use.tool


def _agents(name: str, toolset: Toolset) -> Iterator[tuple[str, Toolset]]:
    """An agent, and each agent that it can call as a tool."""
    yield name, toolset
    for tool in toolset.tools.values():
        delegate: Any = tool
        if tool.declaration.delegates:
            yield from _agents(delegate.setup.name, delegate.setup.toolset.under(toolset))


def _offer(toolset: Toolset, tool: str) -> Offer:
    """Toolset.usable_by decides this for one person. Here it is summed up for everyone."""
    if toolset.tools[tool].is_withheld:
        return Offer("not offered", "It is withheld for now.")
    denials = {
        name: rule
        for name, rule in toolset.policy.rules
        if rule.kind == "deny" and not rule.is_conditional and {tool, EVERY_TOOL} & {*rule.tools}
    }
    for name, rule in denials.items():
        if rule.scope.keys() <= {"name"}:
            return Offer("not offered", f'The rule "{name}" denies it to everyone.')
    for name in denials:
        return Offer("not offered to some", f'The rule "{name}" denies it to some people.')
    return Offer()
