"""Keeping a server's resources and prompts from being a way round the rules on its tools.

A rule speaks of a tool's arguments. Only a `file:` URI can be compared with one, by `inside`.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from handrail.core.values import Principal
from handrail.gate.toolset import Toolset
from handrail.integrations.mcp.server import McpServer
from handrail.integrations.mcp.tools import McpTool
from handrail.policy.conditions import Facts
from handrail.policy.rules import EVERY_TOOL, Rule
from handrail.support.threads import without_loop

_FILE = re.compile(r"(?i)file:(?://(?:localhost)?)?(?:/(?=[A-Z]:/))?([^?#]*)")


@dataclass(frozen=True)
class Access:
    toolset: Toolset
    opened: Collection[McpServer]
    """The servers from which all that no rule can be compared with is passed on."""
    principal: Principal

    def barring(self, server: McpServer, uri: str = "") -> str | None:
        """The rule that keeps a resource back or, with no `uri`, a prompt or a completion."""
        for name, rule in self._guarding(server):
            arguments = _path_arguments(rule)
            if arguments and uri.strip().lower().startswith("file:"):
                path = unquote(found[1]) if (found := _FILE.fullmatch(uri)) else uri
                facts = Facts(dict.fromkeys(arguments, path))
                if without_loop(rule.matches(facts)):
                    return name
            elif server not in self.opened:
                return name
        return None

    def _guarding(self, server: McpServer) -> Iterator[tuple[str, Rule]]:
        """A rule on a tool that is declared to have an effect guards against the effect."""
        reading = [
            name
            for name, tool in self.toolset.tools.items()
            if isinstance(tool, McpTool) and tool.server is server
            if tool.declaration.effect == "read" or tool.declaration.assumed
        ]
        for name, rule in self.toolset.policy.rules:
            if rule.kind in ("deny", "ask") and any(
                rule.covers(tool, self.principal) for tool in (*reading, EVERY_TOOL)
            ):
                yield name, rule


def _path_arguments(rule: Rule) -> list[str]:
    """Empty unless all of the rule's conditions are `inside`."""
    arguments = []
    for condition in filter(None, (rule.scope.get("when"), rule.scope.get("unless"))):
        if not isinstance(condition, Mapping) or any(
            set(x) != {"inside"} for x in condition.values()
        ):
            return []
        arguments += list(condition)
    return arguments
