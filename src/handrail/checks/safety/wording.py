"""Rules in words, with their conditions, for a person who reviews them."""

import ast
import contextlib
import functools
import inspect
import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from decimal import Decimal
from types import CodeType, FunctionType
from typing import Any

from handrail.policy.rules import Rule

_MOST_VALUES = 20
_COMPARISONS = {
    "equals": "is",
    "domain": "is an address at",
    "equals_principal": "equals the principal's",
    "after": "was in an earlier, successful call of",
}
_DOES = {
    "allow": "waives the approval",
    "ask": "asks a person",
    "deny": "refuses the call",
    "confirm": "has the requester confirm",
}


def described(name: str, rule: Rule) -> str:
    return f'the rule "{name}" {_action(rule)}{scope(rule)}'


def scope(rule: Rule) -> str:
    """Say for whom and when the rule holds. It is empty if the rule always holds."""
    given, said = rule.scope, ""
    if "roles" in given:
        said += f" for the role {_either(given['roles'])}"
    if "unless_roles" in given:
        said += f" for anyone without the role {_either(given['unless_roles'])}"
    if "when" in given:
        said += f" when {_condition(given['when'])}"
    if "unless" in given:
        said += f" unless {_condition(given['unless'])}"
    return said


def _condition(given: Any) -> str:
    if not isinstance(given, Mapping):
        return _function(given)
    return " and ".join(
        f"{_code(name)} {_COMPARISONS.get(key, 'is ' + key.replace('_', ' '))} {_value(operand)}"
        for name, comparisons in given.items()
        for key, operand in comparisons.items()
    )


def _action(rule: Rule) -> str:
    if rule.kind == "budget":
        what = f"the total of {_code(rule.of)}" if rule.of else "the number of calls"
        within = f"for each principal in {_period(rule.period)}" if rule.period else "in each run"
        return f"caps {what} at {rule.limit:f} {within}"
    if rule.kind == "approvers":
        return f"gives a call that waits to {_approvers(rule)}"
    if rule.kind == "allow_targets":
        return f"counts {_value(sorted(rule.targets))} as typed by the user"
    if rule.kind == "directory":
        known = f"a target if {_function(rule.look_up)}" if rule.look_up else ""
        return f"raises no alarm for {known or _value(sorted(rule.targets))}"
    return _DOES[rule.kind]


def _approvers(rule: Rule) -> str:
    said = f"{rule.count} people" if rule.count > 1 else "one person"
    said += f" with the role {_either(rule.approver_roles)}" if rule.approver_roles else ""
    if rule.escalate_after:
        said += f" (or {_either(rule.escalate_to)}, after {_period(rule.escalate_after)})"
    said += " other than the requester" * rule.not_requester
    return said + (f", to decide within {_period(rule.period)}" if rule.period else "")


def _period(period: timedelta) -> str:
    seconds = period.total_seconds()
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    unit, size = next((each for each in units if seconds % each[1] == 0), ("second", 1))
    return f"{seconds / size:g} {unit}{'s' * (seconds != size)}"


def _either(roles: str | Iterable[str]) -> str:
    return " or ".join([roles] if isinstance(roles, str) else sorted(roles))


def _value(value: Any) -> str:
    if isinstance(value, Decimal):
        return _code(f"{value:f}")
    if isinstance(value, list | tuple) and len(value) > _MOST_VALUES:
        return f"{_value(value[:_MOST_VALUES])} and {len(value) - _MOST_VALUES:,} more"
    return _code(
        json.dumps(value, ensure_ascii=False, default=lambda x: getattr(x, "name", str(x)))
    )


def _code(text: str) -> str:
    return "`" + text.replace("`", r"\x60") + "`"


def _function(function: Any) -> str:
    """Show a function that is one expression as that expression, and any other by its name."""
    if isinstance(function, FunctionType) and (expression := _expression(function.__code__)):
        numbers = ", ".join(f"{name} = {value}" for name, value in _numbers(function))
        return _code(expression) + (f" (with {_code(numbers)})" if numbers else "")
    inner = getattr(function, "func", function)
    return f"the function {_code(getattr(inner, '__name__', type(inner).__name__))} says so"


def _numbers(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Yield the numbers that it takes from outside. Other values may be private."""
    with contextlib.suppress(ValueError):  # a variable that has no value yet
        outside = inspect.getclosurevars(function)
        named = sorted({**outside.globals, **outside.nonlocals}.items())
        yield from (each for each in named if isinstance(each[1], int | float | Decimal))


@functools.lru_cache(1000)
def _expression(code: CodeType) -> str:
    """Return the source of the one expression that the function consists of, if it has one."""
    try:
        tree = ast.parse("".join(inspect.findsource(code)[0]))
        compiled = compile(tree, code.co_filename, "exec", dont_inherit=True)
    except (OSError, SyntaxError):
        return ""
    if code not in _nested(compiled):  # the file was edited after it was imported
        return ""
    places = [(line, at) for line, _, at, end in code.co_positions() if line and at and end]
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
            body = node.body
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == code.co_name:
            first = node.body[ast.get_docstring(node) is not None :][:1]
            if not (first and isinstance(first[0], ast.Return) and first[0].value):
                continue
            body = first[0].value
        else:
            continue
        # One line can hold several lambdas, so the columns must match too.
        begins = min(x.lineno for x in (node, *getattr(node, "decorator_list", ())))
        start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
        if begins == code.co_firstlineno and places and all(start <= x <= end for x in places):
            return ast.unparse(body)
    return ""


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        yield from _nested(each) if isinstance(each, CodeType) else ()
