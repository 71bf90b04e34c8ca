"""The checks, as the console offers them: on the agent's tools, and on pasted text."""

from datetime import timedelta

from handrail.agent import Agent
from handrail.checks import lint, safety, transcript
from handrail.checks.lint.definitions import entries
from handrail.console import shapes
from handrail.core.errors import UsageError
from handrail.formats.transcript import mapping
from handrail.gate.ledger import now
from handrail.tools.data_files import parse_data

DAYS = 14


def tools_of(agent: Agent) -> list[shapes.ToolData]:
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


def safety_of(agent: Agent) -> shapes.Safety:
    checklist = safety.check_agent(agent)
    answers: list[shapes.AnswerData] = [
        {"question": a.question, "yes": a.is_yes, "evidence": a.evidence, "findings": a.findings}
        for a in checklist.answers
    ]
    return {"answers": answers, "paths": checklist.paths}


def check(text: str) -> shapes.Checked:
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
