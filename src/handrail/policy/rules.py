"""Rules that add to the default policy. Deny beats ask beats allow, whatever their order."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal, TypedDict, Unpack, cast

from handrail.core.errors import UsageError
from handrail.core.values import MAX_PERIOD, Principal, ToolSpec
from handrail.policy import conditions
from handrail.policy.conditions import Condition, Values

EVERY_TOOL = "*"
Kind = Literal["allow", "ask", "deny", "confirm", "allow_targets", "approvers", "budget"]
Names = str | Collection[str]


class Who(TypedDict, total=False):
    roles: Names
    """Only for a principal who has one of these roles."""
    unless_roles: Names
    """Not for a principal who has one of these roles."""
    name: str
    """What the record calls the rule."""


class Scope(Who, total=False):
    when: Condition
    """Only for calls of which this holds."""
    unless: Condition
    """Not for calls of which this holds."""


@dataclass(frozen=True)
class Rule:
    kind: Kind
    tools: tuple[str, ...]
    scope: Scope
    reason: str = ""
    targets: frozenset[str] = frozenset()
    approver_roles: tuple[str, ...] = ()
    not_requester: bool = False
    period: timedelta | None = None
    """Until an approval expires, or over which a budget is counted."""
    limit: Decimal = field(default_factory=Decimal)
    of: str = ""

    def __post_init__(self) -> None:
        options = Who if self.kind == "budget" else Scope
        if unknown := sorted(self.scope.keys() - options.__annotations__.keys()):
            raise UsageError(f"{self.kind} takes no option {unknown[0]}.")
        for option in ("roles", "unless_roles"):
            if option in self.scope:
                _names(self.scope.get(option), option)
        if self.period is not None and not (
            isinstance(self.period, timedelta) and timedelta(0) < self.period <= MAX_PERIOD
        ):
            raise UsageError(f"The period in {self.kind} must be a timedelta of up to ten years.")

    @property
    def is_conditional(self) -> bool:
        return "when" in self.scope or "unless" in self.scope

    @property
    def may_wait(self) -> bool:
        """Applying it reads a budget or the disk, or calls a function of the user's."""
        found = (self.scope.get("when"), self.scope.get("unless"))
        return self.kind == "budget" or any(conditions.may_wait(each) for each in found if each)

    def covers(self, tool: str, principal: Principal | None) -> bool:
        held = set(principal.roles if principal else ())
        has = {
            option: bool(held & set(_names(self.scope.get(option), option)))
            for option in ("roles", "unless_roles")
            if option in self.scope
        }
        names_tool = tool in self.tools or EVERY_TOOL in self.tools
        return names_tool and has.get("roles", True) and not has.get("unless_roles", False)

    def matches(self, values: Values, principal: Principal | None) -> bool:
        """Over a list, a call is let off only if every item is, and caught if any item is."""
        permits = self.kind in ("allow", "allow_targets")
        when, unless = self.scope.get("when"), self.scope.get("unless")
        if when is not None and not conditions.holds(
            when, values, principal, _some_and_all if permits else any
        ):
            return False
        return unless is None or not conditions.holds(
            unless, values, principal, any if permits else all
        )

    def check(self, spec: ToolSpec, what: str) -> None:
        for option in ("when", "unless"):
            if option in self.scope:
                condition: Any = self.scope.get(option)
                conditions.check(condition, spec, what)
        if self.of:
            kinds = conditions.json_types(
                conditions.schema_of(self.of, spec, what), spec.input_schema
            )
            if "number" not in kinds or "array" in kinds:
                raise UsageError(f"{what} adds up {self.of} of {spec.name}, which is not a number.")


def allow(tool: Any, **scope: Unpack[Scope]) -> Rule:
    """Let calls run with no approval. An identical repeat still asks."""
    if EVERY_TOOL in (tools := _tools(tool)):
        raise UsageError("An allow rule waives approvals, so it must name each of its tools.")
    return Rule("allow", tools, scope)


def ask(tool: Any, *, reason: str = "", **scope: Unpack[Scope]) -> Rule:
    """Have a person approve calls. The approver reads `reason`."""
    return Rule("ask", _tools(tool), scope, reason)


def deny(tool: Any, *, reason: str = "", **scope: Unpack[Scope]) -> Rule:
    """Refuse calls. The model reads `reason`. With no condition, the tool is not even offered."""
    return Rule("deny", _tools(tool), scope, reason)


def confirm(tool: Any, *, reason: str = "", **scope: Unpack[Scope]) -> Rule:
    """Have the requester, and nobody else, approve calls. `approvers` can add a second person."""
    return Rule("confirm", _tools(tool), scope, reason)


def allow_targets(tool: Any, values: Names, **scope: Unpack[Scope]) -> Rule:
    """Count these targets as if the user had typed them. An irreversible call still asks."""
    return Rule("allow_targets", _tools(tool), scope, targets=frozenset(_names(values, "values")))


def approvers(
    tool: Any,
    by: Names | None = None,
    *,
    not_requester: bool = False,
    expires: timedelta | None = None,
    **scope: Unpack[Scope],
) -> Rule:
    """Say who may decide on calls that wait: someone with one of the roles in `by`."""
    roles = () if by is None else _names(by, "by")
    return Rule(
        "approvers",
        _tools(tool),
        scope,
        approver_roles=roles,
        not_requester=not_requester,
        period=expires,
    )


def budget(
    tool: Any,
    limit: int | float | Decimal,
    *,
    per: timedelta | Literal["run"],
    of: str = "",
    **scope: Unpack[Who],
) -> Rule:
    """Cap calls, or the total `of` an argument: per run, or per principal over time."""
    is_number = isinstance(limit, int | float | Decimal) and not isinstance(limit, bool)
    if not is_number or not (exact := Decimal(str(limit))).is_finite() or exact < 0:
        raise UsageError(f"A budget's limit must be a number from 0 up, not {limit!r}.")
    if per != "run" and not isinstance(per, timedelta):
        raise UsageError('A budget is per="run", or per a timedelta.')
    period = per if isinstance(per, timedelta) else None
    return Rule("budget", _tools(tool), cast(Scope, scope), period=period, limit=exact, of=of)


def _tools(given: Any) -> tuple[str, ...]:
    """A name, a tool, a function, or a list of them."""
    each = given if isinstance(given, list | tuple | set) else [given]
    return _names([getattr(x, "name", None) or getattr(x, "__name__", x) for x in each], "tool")


def _names(given: Any, option: str) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) else given
    is_list = isinstance(names, list | tuple | set | frozenset)
    if not is_list or not names or not all(isinstance(name, str) and name for name in names):
        raise UsageError(f"A rule's {option} must be a name or a list of names, not {given!r}.")
    return tuple(sorted(set(names)))


def _some_and_all(answers: list[bool]) -> bool:
    return bool(answers) and all(answers)
