"""The safety checklist, and the checker of pasted text."""

from typing import Literal

from fastapi import Request, Response
from typing_extensions import TypedDict

from handrail.agent import Agent
from handrail.checks import lint, safety, transcript
from handrail.checks.documents import is_transcript
from handrail.checks.findings import Finding
from handrail.checks.lint.definitions import entries
from handrail.checks.safety import Path
from handrail.console import access
from handrail.console.desk import AtDesk, Person
from handrail.console.exact import Json
from handrail.console.routing import api_router, page, page_router
from handrail.console.shapes import Body
from handrail.core.errors import UsageError
from handrail.tools.data_files import parse_data

api, pages = api_router(), page_router()


class Pasted(Body):
    text: str
    """Tool definitions or a transcript, in JSON, JSON Lines or YAML, with or without a fence."""


class AnswerData(TypedDict):
    question: str
    yes: bool
    evidence: tuple[str, ...]
    findings: tuple[Finding, ...]
    digest: str
    """It changes whenever a tool, a rule or a setting that bears on the answer does."""


class Safety(TypedDict):
    answers: list[AnswerData]
    paths: tuple[Path, ...]
    findings: tuple[Finding, ...]
    """All that `handrail check` gives: those of the answers, and then those about the paths."""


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
        {
            "question": a.question,
            "yes": a.is_yes,
            "evidence": a.evidence,
            "findings": a.findings,
            "digest": a.digest,
        }
        for a in checklist.answers
    ]
    return {"answers": answers, "paths": checklist.paths, "findings": checklist.findings}


def _checked(text: str) -> Checked:
    try:
        data = parse_data(text)
    except ValueError as error:
        raise UsageError(f"That cannot be read: {error}.") from None
    if not is_transcript(data):
        if not entries(data):
            raise UsageError(
                "That holds neither tool definitions nor messages, in Anthropic's, OpenAI's or "
                "MCP's shape. If other text surrounds the JSON, put the JSON in a code fence."
            )
        return {"kind": "definitions", "findings": lint.lint(data)}
    findings = transcript.check_transcript(data) + (lint.lint(data) if lint.offered(data) else [])
    return {"kind": "transcript", "findings": findings}
