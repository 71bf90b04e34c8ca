"""Tools with the rules and secrets that govern them, checked against each other at start-up."""

import functools
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

from handrail.core.errors import UsageError
from handrail.core.values import Limits, Principal, ToolSpec
from handrail.gate.callbacks import Callback
from handrail.gate.conversation import Reader
from handrail.policy.fingerprints import fingerprint
from handrail.policy.policy import Policy
from handrail.policy.rules import EVERY_TOOL, Rule
from handrail.tools.schemas import pointers
from handrail.tools.secrets import Secrets
from handrail.tools.tool import Tool, by_name

_DIRECTORY = ToolSpec("a directory", "", {"properties": {"target": {}}})


@dataclass(frozen=True)
class Toolset:
    tools: Mapping[str, Tool[..., Any]]
    policy: Policy
    secrets: Secrets
    limits: Limits
    callbacks: Mapping[int, Callback]
    """The conditions, reasons, checks, previews and reconcilers, by the id of each function."""
    read: Reader
    """Gives the arguments of an earlier call. An agent's delegates use it too."""

    @classmethod
    def of(
        cls,
        tools: Iterable[Any],
        rules: Iterable[Rule],
        secrets: Iterable[str],
        limits: Limits,
    ) -> Self:
        if not isinstance(limits, Limits):
            raise UsageError("Give the limits as Limits(...).")
        named, hidden = by_name(tools), Secrets(secrets)
        for tool in named.values():
            _check_defaults(tool, hidden)
        for own in {tool.secrets for tool in named.values() if tool.secrets}:
            hidden |= own
        policy = Policy.of(rules, {name: tool.spec for name, tool in named.items()})
        return cls(
            MappingProxyType(named),
            policy,
            hidden,
            limits,
            _callbacks(named, policy),
            Reader(named),
        )

    @functools.cached_property
    def effects(self) -> frozenset[str]:
        return frozenset(
            name
            for name, tool in self.tools.items()
            if tool.declaration.effect != "read" and not tool.declaration.delegates
        )

    @functools.cached_property
    def assumed(self) -> frozenset[str]:
        return frozenset(name for name in self.effects if self.tools[name].declaration.assumed)

    @functools.cached_property
    def takes_context(self) -> bool:
        by_rules = any(each.takes_context for each in self.callbacks.values())
        return by_rules or any(each.takes_context for each in self.tools.values())

    @functools.cached_property
    def stateful(self) -> frozenset[str]:
        """The tools whose code names the conversation's state."""
        return frozenset(
            name
            for name, tool in self.tools.items()
            if tool.takes_context and "state" in fingerprint(tool.function).names
        )

    @functools.cached_property
    def ruled(self) -> frozenset[str]:
        """The tools that a rule names, or that have a check."""
        named = {name for _, rule in self.policy.rules for name in rule.tools}
        return frozenset(
            name for name, tool in self.tools.items() if named & {name, EVERY_TOOL} or tool.check
        )

    @functools.cached_property
    def blocking(self) -> frozenset[str]:
        """The tools whose calls cannot be judged on the event loop, since that may block."""

        def blocks(functions: Iterable[Any]) -> bool:
            return any(each and self.callbacks[id(each)].needs_thread for each in functions)

        rules = [x for _, x in self.policy.rules if x.reads_disk or blocks(x.functions)]
        ruled = {name for rule in rules for name in rule.tools}
        return frozenset(
            name
            for name, tool in self.tools.items()
            if ruled & {name, EVERY_TOOL} or blocks([tool.check])
        )

    def under(self, caller: "Toolset") -> "Toolset":
        """The toolset as it applies when its agent is called as a tool."""
        policy, secrets = self.policy.under(caller.policy), self.secrets | caller.secrets
        callbacks = {**caller.callbacks, **self.callbacks}
        return Toolset(self.tools, policy, secrets, caller.limits, callbacks, caller.read)

    def usable_by(self, principal: Principal | None) -> dict[str, ToolSpec]:
        specs = {name: tool.spec for name, tool in self.tools.items() if not tool.is_withheld}
        if not self.policy.rules:
            return specs
        return {
            name: self.policy.as_offered(spec, principal)
            for name, spec in specs.items()
            if not self.policy.barring(name, principal)
        }


def _callbacks(tools: Mapping[str, Tool[..., Any]], policy: Policy) -> dict[int, Callback]:
    """Raises UsageError for a function that names an argument which its tool does not have."""
    found: dict[int, Callback] = {}

    def add(function: Any, what: str, names: Iterable[str]) -> None:
        callback = found.get(id(function)) or Callback(function, what)
        for name in names:
            callback.check(tools[name].spec, what)
        found[id(function)] = callback

    for name, tool in tools.items():
        for what in ("preview", "check", "reconcile"):
            if (function := getattr(tool, what)) is not None:
                add(function, f"The {what} of {name}", [name])
    for name, rule in policy.rules:
        for function in rule.functions:
            add(function, f'"{name}"', tools if EVERY_TOOL in rule.tools else rule.tools)
    directories = [(f'"{name}"', rule.look_up) for name, rule in policy.rules]
    directories += [(f"The directory of {name}", tool.directory) for name, tool in tools.items()]
    for what, function in (pair for pair in directories if pair[1] is not None):
        found[id(function)] = callback = Callback(function, what)
        callback.check(_DIRECTORY, what)
    return found


def _check_defaults(tool: Tool[..., Any], secrets: Secrets) -> None:
    for pointer, part in pointers(tool.spec.input_schema) if secrets else ():
        default = json.dumps(part.get("default", ""))
        if "default" in part and secrets.removed_from(default) != default:
            raise UsageError(
                f"A default of tool {tool.name} ({pointer}) holds a secret, which the model would "
                "see in the schema. Pass the secret through deps, or with functools.partial."
            )
