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
    """What `check_agent` found out about an agent."""

    answers: tuple[Answer, ...]
    """The answers to the five questions."""
    paths: tuple[Path, ...]
    """One path for each tool through which private data could leave."""
    findings: tuple[Finding, ...]
    """The findings behind the answers, followed by those about the paths."""


def check_agent(agent: "Agent") -> Checklist:
    """Answer five questions about an agent's safety from its configuration. Nothing is run.

    A number whose name ends in `id`, `ids`, `number` or `year` needs no bound.

    Args:
        agent: The agent to check. If it uses other agents as tools, their tools are included, under
            names such as `helper/tool`.
    """
    tools = list(reachable(agent))
    given = tuple(answers(tools, agent.journal))
    ways, dangers = paths(tools)
    return Checklist(given, tuple(ways), (*(f for each in given for f in each.findings), *dangers))
