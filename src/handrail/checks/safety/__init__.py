"""Five questions about an agent, answered from its configuration. Nothing is run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from handrail.checks.findings import Finding
from handrail.checks.safety.paths import Path, paths
from handrail.checks.safety.questions import Answer, answers
from handrail.checks.safety.reach import reachable

if TYPE_CHECKING:
    from handrail.agent import Agent

__all__ = ["Answer", "Checklist", "Path", "check_agent"]


@dataclass(frozen=True)
class Checklist:
    answers: tuple[Answer, ...]
    paths: tuple[Path, ...]
    findings: tuple[Finding, ...]
    """The findings behind the answers, followed by those about the paths."""


def check_agent(agent: "Agent") -> Checklist:
    tools = list(reachable(agent))
    given = tuple(answers(tools, agent.journal))
    ways, dangers = paths(tools)
    return Checklist(given, tuple(ways), (*(f for each in given for f in each.findings), *dangers))
