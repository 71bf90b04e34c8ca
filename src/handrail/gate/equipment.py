"""Tools with the rules and secrets that govern them, checked against each other at start-up."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

from handrail.core.errors import UsageError
from handrail.core.secrets import Secrets
from handrail.core.values import Limits, Principal, ToolSpec
from handrail.policy import Rule, conditions
from handrail.policy.policy import Policy
from handrail.tools.tool import Tool, by_name


@dataclass(frozen=True)
class Equipment:
    tools: Mapping[str, Tool[..., Any]]
    policy: Policy
    secrets: Secrets
    limits: Limits

    @classmethod
    def of(
        cls,
        tools: Iterable[Callable[..., Any]],
        rules: Iterable[Rule],
        secrets: Iterable[str],
        limits: Limits,
    ) -> Self:
        if not isinstance(limits, Limits):
            raise UsageError("Give the limits as Limits(...).")
        named = by_name(tools)
        for name, tool in named.items():
            for what, function in (("preview", tool.preview), ("check", tool.check)):
                if function is not None:
                    conditions.check_names(function, tool.spec, f"The {what} of {name}")
        policy = Policy.of(rules, {name: tool.spec for name, tool in named.items()})
        return cls(MappingProxyType(named), policy, Secrets(secrets), limits)

    @functools.cached_property
    def effects(self) -> frozenset[str]:
        return frozenset(
            name
            for name, tool in self.tools.items()
            if tool.declaration.effect != "read" and not tool.declaration.delegates
        )

    @functools.cached_property
    def is_quick(self) -> bool:
        """Judging a call reads no budget, and runs no rule, check or preview that might wait."""
        rules = [rule for _, rule in self.policy.rules]
        waits = any(x.kind == "budget" or any(map(callable, x.scope.values())) for x in rules)
        return not waits and not any(tool.check or tool.preview for tool in self.tools.values())

    def under(self, caller: "Equipment") -> "Equipment":
        """For an agent called as a tool."""
        policy, secrets = self.policy.under(caller.policy), self.secrets | caller.secrets
        return Equipment(self.tools, policy, secrets, caller.limits)

    def usable_by(self, principal: Principal | None) -> dict[str, ToolSpec]:
        specs = {name: tool.spec for name, tool in self.tools.items() if not tool.is_withheld}
        if not self.policy.rules:
            return specs
        return {
            name: spec for name, spec in specs.items() if not self.policy.barring(name, principal)
        }
