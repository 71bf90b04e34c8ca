"""Conditions on a call's arguments: a function of them, or comparisons given as data."""

import inspect
import operator
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

from handrail.core.errors import UsageError
from handrail.core.values import Principal, Schema, ToolSpec
from handrail.policy import paths
from handrail.text.references import resolved

Values = Mapping[str, Any]
Condition = Callable[..., bool] | Mapping[str, Mapping[str, Any]]

_ORDER = {
    "at_most": operator.le,
    "at_least": operator.ge,
    "below": operator.lt,
    "above": operator.gt,
}
_COMPARISONS = (*_ORDER, "equals", "one_of", "domain", "inside")
# One plain address. "%" and "!" are left out because mail servers may route on them.
_ADDRESS = re.compile(r"[\w.+'-]+@([A-Za-z0-9.-]*[A-Za-z0-9])")


def bind(function: Callable[..., Any], values: Values, principal: Principal | None) -> Any:
    """Call `function` with the arguments that it names, and the principal if it names that."""
    known = {"principal": principal, **values}
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        named = {each.name for each in parameters}
        return function(**(known if "principal" in named else values))
    return function(**{each.name: known[each.name] for each in parameters if each.name in known})


def check_names(function: Callable[..., Any], spec: ToolSpec, what: str) -> None:
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise UsageError(f"{what} must be a plain function of the tool's arguments.")
    for each in inspect.signature(function).parameters.values():
        if each.name == "principal" and "principal" in spec.input_schema.get("properties", ()):
            raise UsageError(f"{what}: principal is also an argument of {spec.name}. Rename that.")
        if (
            each.name != "principal"
            and each.kind is not each.VAR_KEYWORD
            and each.default is each.empty
        ):
            schema_of(each.name, spec, what)


def check(condition: Condition, spec: ToolSpec, what: str) -> None:
    """Raise UsageError if `condition` cannot mean what its author meant, for this tool."""
    if not isinstance(condition, Mapping):
        return check_names(condition, spec, what)
    for name, comparisons in condition.items() or [("ARGUMENT", None)]:
        if not isinstance(comparisons, Mapping) or not comparisons:
            raise UsageError(f"{what}: give {name} a comparison, such as {{at_most = 100}}.")
        schema = schema_of(name, spec, what)
        kinds, choices = json_types(schema, spec.input_schema), _choices(schema, spec.input_schema)
        for comparison, operand in comparisons.items():
            if comparison not in _COMPARISONS:
                raise UsageError(f"{what}: {comparison} is not one of {', '.join(_COMPARISONS)}.")
            named = {"equals": [operand], "one_of": operand}.get(comparison, [])
            if not _fits(comparison, operand, kinds) or (
                choices and not all(_plain(x) in choices for x in named)
            ):
                raise UsageError(
                    f"{what}: {name} cannot be compared by {comparison} with {operand!r}."
                )


def holds(
    condition: Condition,
    values: Values,
    principal: Principal | None,
    over: Callable[[list[bool]], bool],
) -> bool:
    """`over` says how the items of a list combine. Raises if a function gives no clear answer.

    A value that cannot be compared goes the way that one bad item would: against the call.
    """
    if not isinstance(condition, Mapping):
        answer = bind(condition, values, principal)
        if not isinstance(answer, bool):  # a forgotten `return` must not read as "no objection"
            raise TypeError(f"The condition returned {type(answer).__name__}, not True or False.")
        return answer
    return all(
        over(
            [_compare(item, comparisons, over is any) for item in _items(values[name], comparisons)]
        )
        for name, comparisons in condition.items()
    )


def may_wait(condition: Condition) -> bool:
    return not isinstance(condition, Mapping) or any("inside" in x for x in condition.values())


def schema_of(name: str, spec: ToolSpec, what: str) -> Any:
    properties = resolved(spec.input_schema, spec.input_schema).get("properties", {})
    if name not in properties:
        known = ", ".join(properties) or "none"
        raise UsageError(
            f"{what} names the argument {name}, but those of {spec.name} are: {known}."
        )
    return properties[name]


def json_types(schema: Any, root: Schema, depth: int = 0) -> set[str]:
    """The types of a value or of its items, with integers counted as numbers."""
    schema = resolved(schema, root)
    named = schema.get("type", [])
    kinds = {named} if isinstance(named, str) else set(named)
    for part in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")):
        kinds |= json_types(part, root, depth + 1) if part and depth < 5 else set()
    return {"number" if kind == "integer" else kind for kind in kinds}


def _choices(schema: Any, root: Schema) -> list[Any]:
    """The only values that an argument can have; empty if it can have others."""
    parts = [resolved(part, root) for part in resolved(schema, root).get("anyOf", [schema])]
    listed = [part.get("enum", ()) for part in parts if part.get("type") != "null"]
    return [_plain(value) for values in listed for value in values] if all(listed) else []


def _fits(comparison: str, operand: Any, kinds: set[str]) -> bool:
    if comparison == "one_of":
        return isinstance(operand, list | tuple) and all(_fits("equals", x, kinds) for x in operand)
    if comparison == "domain":
        domains = operand if isinstance(operand, list | tuple) else [operand]
        are_plain = all(isinstance(x, str) and _ADDRESS.fullmatch(f"a@{x}") for x in domains)
        return are_plain and (not kinds or "string" in kinds)
    if comparison == "inside":
        folders = operand if isinstance(operand, list | tuple) else [operand]
        return all(map(paths.steps, folders)) and (not kinds or "string" in kinds)
    plain = _plain(operand)
    kind = {bool: "boolean", str: "string", Decimal: "number"}.get(type(plain))
    if kind is None or (kind == "number" and not plain.is_finite()):
        return False
    return (not kinds or kind in kinds) and (comparison == "equals" or kind == "number")


def _items(value: Any, comparisons: Mapping[str, Any]) -> list[Any]:
    if value in (None, "") and "domain" in comparisons:  # an optional address that was left out
        return []
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def _compare(item: Any, comparisons: Mapping[str, Any], in_doubt: bool) -> bool:
    answers = (_one(_plain(item), name, operand) for name, operand in comparisons.items())
    return all(in_doubt if answer is None else answer for answer in answers)


def _one(value: Any, comparison: str, operand: Any) -> bool | None:
    operands = operand if isinstance(operand, list | tuple) else [operand]
    if comparison in _ORDER:
        return (
            bool(_ORDER[comparison](value, _plain(operand))) if isinstance(value, Decimal) else None
        )
    if comparison == "domain":
        address = _ADDRESS.fullmatch(value) if isinstance(value, str) else None
        return address[1].lower() in [each.lower() for each in operands] if address else None
    if comparison == "inside":
        return paths.is_inside(value, operands)
    return any(type(value) is type(each) and value == each for each in map(_plain, operands))


def _plain(value: Any) -> Any:
    value = value.value if isinstance(value, Enum) else value
    if value is None or isinstance(value, bool | dict | list | tuple):
        return value
    return Decimal(str(value)) if isinstance(value, int | float | Decimal) else str(value)
