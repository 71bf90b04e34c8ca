"""Tools with the rules and secrets that govern them, checked against each other at start-up."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

from handrail.core.errors import UsageError
from handrail.core.values import Limits, Principal, ToolSpec
from handrail.policy import Rule, conditions
from handrail.policy.policy import Policy
from handrail.tools.schemas import pointers
from handrail.tools.secrets import Secrets
from handrail.tools.tool import Tool, by_name


@dataclass(frozen=True)
class Toolset:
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
        named, hidden = by_name(tools), Secrets(secrets)
        for name, tool in named.items():
            _check_defaults(tool, hidden)
            for what, function in (("preview", tool.preview), ("check", tool.check)):
                if function is not None:
                    conditions.check_names(function, tool.spec, f"The {what} of {name}")
        for own in {tool.secrets for tool in named.values() if tool.secrets}:
            hidden |= own
        policy = Policy.of(rules, {name: tool.spec for name, tool in named.items()})
        return cls(MappingProxyType(named), policy, hidden, limits)

    @functools.cached_property
    def effects(self) -> frozenset[str]:
        return frozenset(
            name
            for name, tool in self.tools.items()
            if tool.declaration.effect != "read" and not tool.declaration.delegates
        )

    @functools.cached_property
    def may_block(self) -> bool:
        """Assessing a call may read a budget or the disk, or call a function of the user's."""
        waits = any(rule.may_wait for _, rule in self.policy.rules)
        return waits or any(tool.check or tool.preview for tool in self.tools.values())

    def under(self, caller: "Toolset") -> "Toolset":
        """The toolset as it applies when its agent is called as a tool."""
        policy, secrets = self.policy.under(caller.policy), self.secrets | caller.secrets
        return Toolset(self.tools, policy, secrets, caller.limits)

    def usable_by(self, principal: Principal | None) -> dict[str, ToolSpec]:
        specs = {name: tool.spec for name, tool in self.tools.items() if not tool.is_withheld}
        if not self.policy.rules:
            return specs
        return {
            name: self.policy.as_offered(spec, principal)
            for name, spec in specs.items()
            if not self.policy.barring(name, principal)
        }


def _check_defaults(tool: Tool[..., Any], secrets: Secrets) -> None:
    for pointer, part in pointers(tool.spec.input_schema) if secrets else ():
        default = json.dumps(part.get("default", ""))
        if "default" in part and secrets.removed_from(default) != default:
            raise UsageError(
                f"A default of tool {tool.name} ({pointer}) holds a secret, which the model would "
                "see in the schema. Pass the secret through deps, or with functools.partial."
            )
