"""Finding what would mislead a model, or a provider would refuse, in tool definitions."""

from typing import Any

from handrail.checks.findings import Finding
from handrail.checks.lint import dangers, descriptions, names, parameters, rules, schemas
from handrail.checks.lint.definitions import Definition, definitions
from handrail.core.errors import UsageError

__all__ = ["findings_of", "lint"]


def lint(source: Any) -> list[Finding]:
    """Lint a tool, a list of tools, a request or an Agent. Tools may be data or Tool objects."""
    tools = definitions(source)
    if not tools:
        raise UsageError("It holds no tool definitions. Give a tool, a list or a request.")
    return [*(finding for tool in tools for finding in findings_of(tool)), *names.clashes(tools)]


def findings_of(tool: Definition) -> list[Finding]:
    return [
        *names.check(tool),
        *descriptions.check(tool),
        *parameters.check(tool),
        *schemas.check(tool),
        *dangers.check(tool),
        rules.TOKEN_COST.at(tool.place, f"About {tool.tokens:,} tokens in every request."),
    ]
