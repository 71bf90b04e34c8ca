"""Rules that add to the default policy. Deny beats ask beats allow, whatever their order."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal, TypedDict, Unpack, cast

from handrail.core.errors import UsageError
from handrail.core.values import MAX_PERIOD, Principal, ToolSpec
from handrail.policy import conditions
from handrail.policy.conditions import Comparisons, Condition, Facts

EVERY_TOOL = "*"
MAX_APPROVERS = 20
Kind = Literal[
    "allow", "ask", "deny", "confirm", "allow_targets", "directory", "approvers", "budget"
]
Names = str | Collection[str]
Reason = str | Callable[..., str | Awaitable[str]]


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
    reason: Reason = ""
    targets: frozenset[str] = frozenset()
    look_up: Callable[..., bool | Awaitable[bool]] | None = None
    approver_roles: tuple[str, ...] = ()
    count: int = 1
    not_requester: bool = False
    period: timedelta | None = None
    """Until an approval expires, or over which a budget is counted."""
    limit: Decimal = field(default_factory=Decimal)
    of: str = ""
    escalate_to: tuple[str, ...] = ()
    escalate_after: timedelta | None = None
    remind_before: timedelta | None = None

    def __post_init__(self) -> None:
        options = Who if self.kind == "budget" else Scope
        if unknown := sorted(self.scope.keys() - options.__annotations__.keys()):
            raise UsageError(f"{self.kind} takes no option {unknown[0]}.")
        for option in ("roles", "unless_roles"):
            if option in self.scope:
                _names(self.scope.get(option), option)
        within = {"escalate_after": self.escalate_after, "remind_before": self.remind_before}
        for option, period in {"period": self.period, **within}.items():
            if period is not None and not (
                isinstance(period, timedelta) and timedelta(0) < period <= MAX_PERIOD
            ):
                raise UsageError(
                    f"The {option} in {self.kind} must be a timedelta of up to ten years."
                )
            if option in within and period and self.period and period >= self.period:
                raise UsageError(f"The {option} in {self.kind} must be shorter than expires.")

    @property
    def is_conditional(self) -> bool:
        return "when" in self.scope or "unless" in self.scope

    @property
    def functions(self) -> list[Any]:
        """The user's code in it."""
        given = [x for option, x in self.scope.items() if option in ("when", "unless")]
        found = [each for each in given if not isinstance(each, Mapping)]
        return found if isinstance(self.reason, str) else [*found, self.reason]

    @property
    def comparisons(self) -> list[Comparisons]:
        found = (self.scope.get("when"), self.scope.get("unless"))
        return [each for each in found if isinstance(each, Mapping)]

    @property
    def reads_disk(self) -> bool:
        return self.kind == "budget" or any(map(conditions.reads_disk, self.comparisons))

    def covers(self, tool: str, principal: Principal | None) -> bool:
        if tool not in self.tools and EVERY_TOOL not in self.tools:
            return False
        held = set(principal.roles if principal else ())
        return all(
            held.isdisjoint(_names(self.scope.get(option), option)) is is_exception
            for option, is_exception in (("roles", False), ("unless_roles", True))
            if option in self.scope
        )

    async def matches(
        self, facts: Facts, ask: Callable[[Any], Awaitable[bool]] | None = None
    ) -> bool:
        """Over a list, a call is let off only if every item is, and caught if any item is.

        `ask` gets the answer of a condition that is a function.
        """

        async def holds(condition: Condition, over: Callable[[list[bool]], bool]) -> bool:
            if isinstance(condition, Mapping):
                return conditions.holds(condition, facts, over)
            assert ask is not None
            return await ask(condition)

        permits = self.kind in ("allow", "allow_targets", "directory")
        when, unless = self.scope.get("when"), self.scope.get("unless")
        if when is not None and not await holds(when, _some_and_all if permits else any):
            return False
        return unless is None or not await holds(unless, any if permits else all)

    def check(self, spec: ToolSpec, specs: Mapping[str, ToolSpec], what: str) -> None:
        for each in self.comparisons:
            conditions.check(each, spec, specs, what)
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


def ask(tool: Any, *, reason: Reason = "", **scope: Unpack[Scope]) -> Rule:
    """Have a person approve calls. The approver reads `reason`."""
    return Rule("ask", _tools(tool), scope, reason)


def deny(tool: Any, *, reason: Reason = "", **scope: Unpack[Scope]) -> Rule:
    """Refuse calls. The model reads `reason`. With no condition, the tool is not even offered."""
    return Rule("deny", _tools(tool), scope, reason)


def confirm(tool: Any, *, reason: Reason = "", **scope: Unpack[Scope]) -> Rule:
    """Have the requester, and nobody else, approve calls. `approvers` can add a second person."""
    return Rule("confirm", _tools(tool), scope, reason)


def allow_targets(tool: Any, values: Names, **scope: Unpack[Scope]) -> Rule:
    """Count these targets as if the user had typed them. An irreversible call still asks."""
    return Rule("allow_targets", _tools(tool), scope, targets=frozenset(_names(values, "values")))


def directory(
    tool: Any, values: Names | Callable[..., bool | Awaitable[bool]], **scope: Unpack[Scope]
) -> Rule:
    """Name the targets and links that you know, so that they raise no alarm. Calls still ask.

    `values` may be a function of `target`, which is text, and of a Context if it needs one.
    """
    if callable(values):
        return Rule("directory", _tools(tool), scope, look_up=values)
    return Rule("directory", _tools(tool), scope, targets=frozenset(_names(values, "values")))


def approvers(
    tool: Any,
    by: Names | None = None,
    *,
    count: int = 1,
    not_requester: bool = False,
    expires: timedelta | None = None,
    remind_before: timedelta | None = None,
    escalate_to: Names | None = None,
    escalate_after: timedelta | None = None,
    **scope: Unpack[Scope],
) -> Rule:
    """Say who must approve calls that wait: `count` people, each with one of the roles in `by`.

    Each such rule that matches a call is met by different people. Once a call has waited for
    `escalate_after`, the roles in `escalate_to` may decide too. Notifiers send a reminder
    `remind_before` the call expires, or by default when a quarter of its time is left.
    """
    if (escalate_to, escalate_after) != (None, None) and None in (by, escalate_to, escalate_after):
        raise UsageError("An escalation needs all of by, escalate_to and escalate_after.")
    if type(count) is not int or not 1 <= count <= MAX_APPROVERS:
        raise UsageError(
            f"The count of approvers must be from 1 to {MAX_APPROVERS}, not {count!r}."
        )
    roles = () if by is None else _names(by, "by")
    return Rule(
        "approvers",
        _tools(tool),
        scope,
        approver_roles=roles,
        count=count,
        not_requester=not_requester,
        period=expires,
        escalate_to=() if escalate_to is None else _names(escalate_to, "escalate_to"),
        escalate_after=escalate_after,
        remind_before=remind_before,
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
