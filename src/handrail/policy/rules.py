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
    """The keyword arguments that every rule takes."""

    roles: Names
    """The rule applies only if the requester has one of these roles."""
    unless_roles: Names
    """The rule does not apply if the requester has one of these roles."""
    name: str
    """The rule's name in `call.rule` and in the journal."""


class Scope(Who, total=False):
    """The keyword arguments that restrict a rule. Every rule but `budget` takes them all."""

    when: Condition
    """The rule applies only to calls for which this function or these comparisons hold.

    A plain function that may block runs in a thread. An async function runs on the event loop of
    whoever drives the run. If a function fails when an approved call is due at a `Gate`, the gate
    raises `RuleError`, and you submit the same key again.

    `domain` and `inside` each take one value or a list. For `equals_principal`, an attribute that
    is a list matches any of its items. For `domain`, a form such as `Eve <eve@example.com>` cannot
    be compared, and counts against the call. For `inside`, links are followed on Handrail's
    machine. A relative path, `..`, a different case, a broken link or a link that leads out of the
    folder counts against the call.
    """
    unless: Condition
    """The rule does not apply to calls for which this holds. It is written like `when`."""


@dataclass(frozen=True)
class Rule:
    """What `allow`, `deny` and the other rule functions return. Pass a list of them as `rules`."""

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
    """Let calls run with no approval. An identical repeat of an effect still waits.

    Args:
        tool: A tool, its name, or a list of them. Unlike other rules, it may not be `"*"`.
        **scope: The roles and conditions that restrict the rule.
    """
    if EVERY_TOOL in (tools := _tools(tool)):
        raise UsageError("An allow rule waives approvals, so it must name each of its tools.")
    return Rule("allow", tools, scope)


def ask(tool: Any, *, reason: Reason = "", **scope: Unpack[Scope]) -> Rule:
    """Make calls wait for a person's approval, even if they only read.

    Args:
        tool: A tool, its name, a list of them, or `"*"` for every tool.
        reason: What the approver reads, as text or as a function of the call's arguments.
        **scope: The roles and conditions that restrict the rule.
    """
    return Rule("ask", _tools(tool), scope, reason)


def deny(tool: Any, *, reason: Reason = "", **scope: Unpack[Scope]) -> Rule:
    """Refuse calls. With no condition, the tool is not even offered to the model.

    Denials are tried before other rules, in the order given, and the first that matches ends the
    search. A later rule can therefore rely on what an earlier denial guards.

    Args:
        tool: A tool, its name, a list of them, or `"*"` for every tool.
        reason: What the model reads, as text or as a function of the call's arguments. It may tell
            the model what to do first.
        **scope: The roles and conditions that restrict the rule.
    """
    return Rule("deny", _tools(tool), scope, reason)


def confirm(tool: Any, *, reason: Reason = "", **scope: Unpack[Scope]) -> Rule:
    """Make calls wait until the requester confirms them. Nobody else can confirm for them.

    The model is told that the tool asks for confirmation by itself, so that the user is not asked
    twice. If another rule requires a second person, they may approve before or after the requester.

    Args:
        tool: A tool, its name, a list of them, or `"*"` for every tool.
        reason: What the requester reads, as text or as a function of the call's arguments.
        **scope: The roles and conditions that restrict the rule.
    """
    return Rule("confirm", _tools(tool), scope, reason)


def allow_targets(tool: Any, values: Names, **scope: Unpack[Scope]) -> Rule:
    """Count some targets as if the user had typed them. An irreversible call still waits.

    Args:
        tool: A tool, its name, a list of them, or `"*"` for every tool.
        values: A target, or a list of targets.
        **scope: The roles and conditions that restrict the rule.
    """
    return Rule("allow_targets", _tools(tool), scope, targets=frozenset(_names(values, "values")))


def directory(
    tool: Any, values: Names | Callable[..., bool | Awaitable[bool]], **scope: Unpack[Scope]
) -> Rule:
    """Name the targets and links that you know, so that they raise no alarm. Calls still wait.

    Args:
        tool: A tool, its name, a list of them, or `"*"` for every tool.
        values: The known targets. `"@example.com"` covers a domain, and `"https://example.com/"`
            covers a site. It can also be a function, sync or async, of `target`, which is text, and
            of a `Context` if it needs one.
        **scope: The roles and conditions that restrict the rule.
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
    """Say who must approve the calls that wait.

    If several of these rules match a call, different people must satisfy each.

    An escalation is recorded, and covers only its own rule. People with the roles in `by` may still
    decide. If the rule has stopped escalating by the time the call is about to start, the call
    waits again.

    Args:
        tool: A tool, its name, a list of them, or `"*"` for every tool.
        by: A role or a list of roles. Each approver must have one of them.
        count: How many different people must approve, up to 20.
        not_requester: Whether the requester is barred from approving.
        expires: How long a call may wait before it is refused. The default is 7 days.
        remind_before: How long before a call expires the notifiers send a reminder. By default they
            send it when a quarter of the time is left.
        escalate_to: The roles that may also decide once a call has waited for `escalate_after`.
        escalate_after: How long a call waits before it is escalated.
        **scope: The roles and conditions that restrict the rule.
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
    """Cap the number of calls, or the total of an argument. A call past the cap is refused.

    A call is charged in the same commit as its start. A call whose outcome is unknown, or that got
    an error from another system, stays charged.

    Args:
        tool: A tool, its name, a list of them, or `"*"` for every tool.
        limit: The most calls, or the highest total.
        per: `"run"`, or a sliding window over which each principal's calls are counted.
        of: The numeric argument to add up. By default, calls are counted.
        **scope: The roles that restrict the rule, and its name.
    """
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
