"""The agent's tools, and how their calls have gone."""

from datetime import timedelta
from typing import Any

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
from handrail.journal.usage import Day

api, pages = api_router(), page_router()
DAYS = 14


class ToolData(TypedDict):
    name: str
    description: str
    input_schema: dict[str, Any]
    declaration: Declaration
    findings: list[Finding]
    days: list[Day]


@pages.get("/tools")
def tools(desk: AtDesk, request: Request, person: Person) -> Response:
    access.need(person, "audit")
    found, safety = tools_of(desk.agent), safety_of(desk.agent)
    return page(request, "tools", tools=found, safety=safety, days=DAYS)


@api.get("/tools", response_model=list[ToolData], tags=["tools"])
def list_tools(desk: AtDesk, person: Person) -> Json:
    """Each definition, with its lint findings and the last 14 days' use."""
    access.need(person, "audit")
    return Json(tools_of(desk.agent))


def tools_of(agent: Agent) -> list[ToolData]:
    findings = lint.lint(agent) if agent.tools else []
    days = [now().date() - timedelta(ago) for ago in reversed(range(DAYS))]
    return [
        {
            "name": name,
            "description": tool.spec.description,
            "input_schema": tool.spec.input_schema,
            "declaration": tool.declaration,
            "findings": [each for each in findings if f"{each.place}.".startswith(f"{name}.")],
            "days": agent.journal.usage(agent.name, name, days),
        }
        for name, tool in agent.tools.items()
    ]
