"""Finding what would mislead a model, or a provider would refuse, in tool definitions."""

from typing import Any

from handrail.checks.documents import is_transcript
from handrail.checks.findings import Finding
from handrail.checks.lint import dangers, descriptions, names, parameters, rules, schemas
from handrail.checks.lint.definitions import Definition, definitions
from handrail.core.errors import UsageError
from handrail.formats.transcript import listed, mapping

__all__ = ["lint"]


def lint(source: Any) -> list[Finding]:
    """Find what would mislead a model, or what a provider would refuse, in tool definitions.

    No tool is called. Raises `UsageError` if `source` holds no definitions.

    Args:
        source: A tool, a list of tools, a request or an `Agent`. Each tool may be a `Tool` or a
            definition as plain data.
    """
    if not (lists := offered(source)):
        raise UsageError("It holds no tool definitions. Give a tool, a list or a request.")
    first, *later = (
        [*(finding for tool in tools for finding in findings_of(tool)), *names.clashes(tools)]
        for tools in lists
    )
    seen = set(first)
    return first + list(dict.fromkeys(x for found in later for x in found if x not in seen))


def offered(source: Any) -> list[list[Definition]]:
    """Return the lists of definitions in `source`. A transcript may have one for each request."""
    if not is_transcript(source):
        return list(filter(None, [definitions(source)]))
    holders = map(mapping, listed(source) or [source])
    lists = {repr(x): x for each in holders if (x := each.get("tools") or each.get("functions"))}
    return list(filter(None, map(definitions, lists.values())))


def findings_of(tool: Definition) -> list[Finding]:
    return [
        *names.check(tool),
        *descriptions.check(tool),
        *parameters.check(tool),
        *schemas.check(tool),
        *dangers.check(tool),
        rules.TOKEN_COST.at(tool.place, f"About {tool.tokens:,} tokens in every request."),
    ]
