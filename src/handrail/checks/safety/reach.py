"""Every tool that an agent can reach, its delegates' included, with the rules that cover it."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from handrail.checks.lint import dangers
from handrail.checks.lint.definitions import Definition
from handrail.core.values import Declaration
from handrail.policy.rules import EVERY_TOOL, Kind, Rule

if TYPE_CHECKING:
    from handrail.agent import Agent
    from handrail.gate.toolset import Toolset


@dataclass(frozen=True)
class Reached:
    definition: Definition
    declared: Declaration
    rules: list[tuple[str, Rule]]

    @property
    def place(self) -> str:
        return self.definition.place

    def always(self, kind: Kind) -> bool:
        """Whether a rule of this kind holds for every call and every principal."""
        return any(r.kind == kind and r.scope.keys() <= {"name"} for _, r in self.rules)

    @property
    def always_asks(self) -> bool:
        return self.always("ask") or self.always("confirm")

    @functools.cached_property
    def waivers(self) -> list[str]:
        return [
            f'the rule "{name}" ({"some" if rule.scope.keys() - {"name"} else "all"} calls)'
            for name, rule in self.rules
            if rule.kind == "allow" and not self.always_asks
        ]

    @functools.cached_property
    def goes_out(self) -> bool:
        """Whether the tool can send data out, as it declares or as its parameters suggest."""
        powers = {dangers.power(self.definition, each) for each in self.definition.parameters}
        return self.declared.outbound or bool(powers & {"URL", "command", "code"})


def reachable(agent: "Agent") -> Iterator[Reached]:
    return _reachable(agent._setup.toolset, "")


def _reachable(toolset: "Toolset", prefix: str) -> Iterator[Reached]:
    for name, tool in toolset.tools.items():
        rules = [pair for pair in toolset.policy.rules if {name, EVERY_TOOL} & {*pair[1].tools}]
        found = Reached(replace(Definition.of(tool), place=prefix + name), tool.declaration, rules)
        if found.always("deny"):
            continue
        delegate: Any = tool
        if tool.declaration.delegates:
            yield from _reachable(delegate.setup.toolset.under(toolset), f"{found.place}/")
        else:
            yield found
