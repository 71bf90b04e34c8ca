"""The safety checklist, and the checker of pasted text."""

from typing import Literal

from fastapi import Request, Response
from typing_extensions import TypedDict

from handrail.agent import Agent
from handrail.checks import lint, safety, transcript
from handrail.checks.findings import Finding
from handrail.checks.lint.definitions import entries
from handrail.checks.safety import Path
from handrail.console import access
from handrail.console.desk import AtDesk, Person
from handrail.console.exact import Json
from handrail.console.routing import api_router, page, page_router
from handrail.console.shapes import Body
from handrail.core.errors import UsageError
from handrail.formats.transcript import mapping
from handrail.tools.data_files import parse_data

api, pages = api_router(), page_router()


class Pasted(Body):
    text: str
    """Tool definitions or a transcript, in JSON or YAML."""


class AnswerData(TypedDict):
    question: str
    yes: bool
    evidence: tuple[str, ...]
    findings: tuple[Finding, ...]


class Safety(TypedDict):
    answers: list[AnswerData]
    paths: tuple[Path, ...]


class Checked(TypedDict):
    kind: Literal["definitions", "transcript"]
    findings: list[Finding]


@pages.post("/tools/check")
def check_page(desk: AtDesk, request: Request, person: Person, body: Pasted) -> Response:
    desk.costly.spend(person.id)
    return page(request, "checked", checked=_checked(body.text))


@api.get("/safety", response_model=Safety, tags=["tools"])
def get_safety(desk: AtDesk, person: Person) -> Json:
    access.need(person, "audit")
    return Json(safety_of(desk.agent))


@api.post("/check", response_model=Checked, tags=["tools"])
def check_text(desk: AtDesk, person: Person, body: Pasted) -> Json:
    """Lint tool definitions, or check a transcript. Nothing is kept."""
    desk.costly.spend(person.id)
    return Json(_checked(body.text))


def safety_of(agent: Agent) -> Safety:
    checklist = safety.check_agent(agent)
    answers: list[AnswerData] = [
        {"question": a.question, "yes": a.is_yes, "evidence": a.evidence, "findings": a.findings}
        for a in checklist.answers
    ]
    return {"answers": answers, "paths": checklist.paths}


def _checked(text: str) -> Checked:
    try:
        data = parse_data(text)
    except ValueError as error:
        raise UsageError(f"That cannot be read as JSON or YAML: {error}.") from None
    is_request = bool(mapping(data).keys() & {"messages", "input"})
    has_roles = isinstance(data, list) and any(
        mapping(x).keys() & {"role", "call_id"} for x in data
    )
    if not (is_request or has_roles):
        return {"kind": "definitions", "findings": lint.lint(data)}
    offered = mapping(data).get("tools")
    own = any("name" in mapping(x) or "function" in mapping(x) for x in entries(offered))
    findings = transcript.check_transcript(data) + (lint.lint(offered) if own else [])
    return {"kind": "transcript", "findings": findings}
