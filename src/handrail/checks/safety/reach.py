"""Every tool that an agent can reach, its delegates' included, with the rules that cover it."""

import functools
import inspect
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from handrail.checks.lint import dangers
from handrail.checks.lint.definitions import Definition, Parameter
from handrail.checks.safety import wording
from handrail.core.values import Declaration
from handrail.policy.policy import terms_of
from handrail.policy.rules import EVERY_TOOL, Kind, Rule
from handrail.tools.secrets import Secrets
from handrail.tools.tool import Tool

if TYPE_CHECKING:
    from handrail.agent import Agent
    from handrail.gate.toolset import Toolset

_LISTING = {"equals", "one_of", "equals_principal", "after"}


@dataclass(frozen=True)
class Reached:
    tool: Tool[..., Any]
    place: str
    rules: list[tuple[str, Rule]]
    secrets: Secrets
    """A condition may quote one, so they are removed from whatever describes a rule."""

    @functools.cached_property
    def definition(self) -> Definition:
        return replace(Definition.of(self.tool), place=self.place)

    @property
    def declared(self) -> Declaration:
        return self.tool.declaration

    def described(self, *kinds: Kind) -> list[str]:
        said = (wording.described(name, rule) for name, rule in self.rules if rule.kind in kinds)
        return list(map(self.secrets.removed_from, said))

    def for_everyone(self, kind: Kind) -> list[Rule]:
        """The rules of this kind that hold for every principal who may use the tool."""
        denials = (r for _, r in self.rules if r.kind == "deny" and not r.is_conditional)
        needed = [_roles(r, "unless_roles") for r in denials if "roles" not in r.scope]
        return [
            rule
            for _, rule in self.rules
            if rule.kind == kind and "unless_roles" not in rule.scope
            if "roles" not in rule.scope or any(each <= _roles(rule, "roles") for each in needed)
        ]

    def always(self, kind: Kind) -> list[Rule]:
        """The rules of this kind that hold for every call."""
        return [rule for rule in self.for_everyone(kind) if not rule.is_conditional]

    @property
    def always_asks(self) -> bool:
        return bool(self.always("ask") or self.always("confirm"))

    @property
    def always_waits(self) -> bool:
        return self.always_asks or (self.declared.effect == "irreversible" and not self.waivers)

    @functools.cached_property
    def waivers(self) -> list[str]:
        return [
            self.secrets.removed_from(f'the rule "{name}"{wording.scope(rule) or " (all calls)"}')
            for name, rule in self.rules
            if rule.kind == "allow" and not self.always_asks
        ]

    @functools.cached_property
    def deciders(self) -> str:
        """Say whose yes a call that waits needs, at the least."""
        confirms, asks = bool(self.always("confirm")), bool(self.always("ask"))
        terms = terms_of(self.always("approvers"), confirms, asks)
        needed = ["the requester"] * confirms
        if count := len(terms.seats):
            one = "an approver" if confirms or terms.roles or terms.not_requester else "a person"
            needed.append(f"{count} approvers" if count > 1 else one)
        # A grant stands in for one person's yes, and names targets or an amount.
        can_grant = confirms + count == 1 and self.definition.parameters
        return " and ".join(needed) + (", who may grant later calls like it" if can_grant else "")

    def is_confined(self, parameter: Parameter, by: Collection[str]) -> bool:
        """Whether a `deny` rule admits only listed values, or those that pass a comparison `by`."""
        return any(
            isinstance(unless := rule.scope.get("unless"), Mapping)
            and "when" not in rule.scope
            and unless.get(self._argument(parameter), {}).keys() & {*_LISTING, *by}
            for rule in self.for_everyone("deny")
        )

    def is_capped(self, parameter: Parameter) -> bool:
        """Whether a budget or a `deny` rule's comparison stops every large value."""
        name = self._argument(parameter)
        for rule in self.for_everyone("deny"):
            when = rule.scope.get("when")
            is_alone = (
                isinstance(when, Mapping) and "unless" not in rule.scope and [*when] == [name]
            )
            if is_alone and rule.comparisons[0][name].keys() <= {"above", "at_least"}:
                return True
        is_counted = bool(name) and any(rule.of == name for rule in self.for_everyone("budget"))
        return is_counted or self.is_confined(parameter, ("at_most", "below"))

    def is_judged_by_code(self, parameter: Parameter) -> bool:
        """Whether the tool's check, or a function in a `deny` rule, looks at the parameter."""
        scopes = (rule.scope for rule in self.for_everyone("deny"))
        given = (self.tool.check, *(x.get(option) for x in scopes for option in ("when", "unless")))
        name = self._argument(parameter)
        return any(callable(x) and name in inspect.signature(x).parameters for x in given)

    @functools.cached_property
    def powers(self) -> dict[str, str]:
        """The unrestricted power, such as "SQL", that each parameter gives, by its place."""
        return {
            each.place: power
            for each in self.definition.parameters
            if (power := dangers.power(self.definition, each))
            and not self.is_confined(each, ["inside"] if power == "path" else [])
        }

    @property
    def goes_out(self) -> bool:
        """Whether the tool can send data out, as it declares or as its parameters suggest."""
        return self.declared.outbound or bool({*self.powers.values()} & {"URL", "command", "code"})

    def _argument(self, parameter: Parameter) -> str:
        """The name by which a rule knows the parameter. A nested parameter has none."""
        return parameter.name if parameter.place == f"{self.place}.{parameter.name}" else ""


def reachable(agent: "Agent") -> Iterator[Reached]:
    """Yield the tools that the model can be offered, and the agents that it can call."""
    return _reachable(agent.toolset, "")


def _reachable(toolset: "Toolset", prefix: str) -> Iterator[Reached]:
    for name, tool in toolset.tools.items():
        rules = [pair for pair in toolset.policy.rules if {name, EVERY_TOOL} & {*pair[1].tools}]
        found = Reached(tool, prefix + name, rules, toolset.secrets)
        if found.always("deny") or tool.is_withheld:
            continue
        yield found
        delegate: Any = tool
        if tool.declaration.delegates:
            yield from _reachable(delegate.setup.toolset.under(toolset), f"{found.place}/")


def _roles(rule: Rule, option: str) -> set[str]:
    given: Any = rule.scope.get(option, ())
    return {given} if isinstance(given, str) else set(given)
