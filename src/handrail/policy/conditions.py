"""Conditions that are given as data: comparisons of a call's arguments."""

import operator
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any, NamedTuple

from handrail.core.errors import UsageError
from handrail.core.values import Principal, Schema, ToolSpec
from handrail.policy import paths
from handrail.text.references import resolved

Values = Mapping[str, Any]
Comparisons = Mapping[str, Mapping[str, Any]]
Condition = Callable[..., bool | Awaitable[bool]] | Comparisons

_ORDER = {
    "at_most": operator.le,
    "at_least": operator.ge,
    "below": operator.lt,
    "above": operator.gt,
}
_COMPARISONS = (*_ORDER, "equals", "one_of", "domain", "inside", "equals_principal", "after")
# One plain address. "%" and "!" are left out because mail servers may route on them.
_ADDRESS = re.compile(r"[\w.+'-]+@([A-Za-z0-9.-]*[A-Za-z0-9])")


class Facts(NamedTuple):
    """What comparisons can see of a call."""

    values: Values
    principal: Principal | None = None
    earlier: Callable[[str, str], Iterable[Any]] = lambda tool, argument: ()
    """The values that an argument had in the conversation's successful calls of a tool."""


def check(condition: Comparisons, spec: ToolSpec, specs: Mapping[str, ToolSpec], what: str) -> None:
    """Raise UsageError if `condition` cannot mean what its author meant, for this tool."""
    for name, comparisons in condition.items() or [("ARGUMENT", None)]:
        if not isinstance(comparisons, Mapping) or not comparisons:
            raise UsageError(f"{what}: give {name} a comparison, such as {{at_most = 100}}.")
        schema = schema_of(name, spec, what)
        kinds, choices = json_types(schema, spec.input_schema), _choices(schema, spec.input_schema)
        for comparison, operand in comparisons.items():
            if comparison not in _COMPARISONS:
                raise UsageError(f"{what}: {comparison} is not one of {', '.join(_COMPARISONS)}.")
            if comparison == "after":
                tool, argument = _earlier_call(operand, name)
                if not (isinstance(tool, str) and tool in specs):
                    raise UsageError(f"{what}: after must name a tool, and {operand!r} does not.")
                schema_of(str(argument), specs[tool], what)
                continue
            named = {"equals": [operand], "one_of": operand}.get(comparison, [])
            if not _fits(comparison, operand, kinds) or (
                choices and not all(_plain(x) in choices for x in named)
            ):
                raise UsageError(
                    f"{what}: {name} cannot be compared by {comparison} with {operand!r}."
                )


def holds(condition: Comparisons, facts: Facts, over: Callable[[list[bool]], bool]) -> bool:
    """`over` says how the items of a list combine.

    A value that cannot be compared goes the way that one bad item would: against the call.
    """

    def compare(item: Any, name: str, comparisons: Mapping[str, Any]) -> bool:
        answers = (_one(_plain(item), *each, name, facts) for each in comparisons.items())
        return all(over is any if answer is None else answer for answer in answers)

    return all(
        over([compare(item, name, each) for item in _items(facts.values[name], each)])
        for name, each in condition.items()
    )


def reads_disk(condition: Comparisons) -> bool:
    return any("inside" in comparisons for comparisons in condition.values())


def has_choices(name: str, spec: ToolSpec) -> bool:
    """Whether the tool's author has listed every value that the argument can have."""
    root = spec.input_schema
    schema = resolved(root, root).get("properties", {}).get(name)
    return isinstance(schema, dict) and bool(_choices(schema, root))


def own_words(name: str, spec: ToolSpec) -> set[str]:
    """The field names and the choices that the tool's author gave to an argument's parts."""
    root, words, seen = spec.input_schema, set[str](), set[int]()
    for part in (queue := [resolved(root, root).get("properties", {}).get(name)]):
        if isinstance(part, dict) and id(part) not in seen:
            seen.add(id(part))
            schema = resolved(part, root)
            fields = schema.get("properties", {})
            words.update(fields, (x for x in schema.get("enum", ()) if isinstance(x, str)))
            queue += (*fields.values(), *schema.get("anyOf", ()), schema.get("items"))
    return words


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
    if comparison == "equals_principal":
        return isinstance(operand, str) and bool(operand)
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


def _one(value: Any, comparison: str, operand: Any, name: str, facts: Facts) -> bool | None:
    if comparison == "after":
        earlier = facts.earlier(*_earlier_call(operand, name))
        return None if value is None else _is_among(value, earlier)
    if comparison == "equals_principal":
        who, is_field = facts.principal, operand in ("id", "tenant")
        own = who and (getattr(who, operand) if is_field else who.attributes.get(operand))
        return None if value is None or own is None else _is_among(value, [own])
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


def _earlier_call(operand: Any, name: str) -> tuple[Any, Any]:
    """The tool that `after` names, and its argument, which by default has the same name."""
    if isinstance(operand, Mapping) and operand.keys() <= {"tool", "argument"}:
        return operand.get("tool"), operand.get("argument", name)
    return getattr(operand, "name", operand), name


def _is_among(value: Any, others: Iterable[Any]) -> bool:
    """For identifiers, which one tool may take as 42 and another as "42". A list is its items."""
    wanted = str(value)
    for other in others:
        if type(other) in (str, int):
            if str(other) == wanted:
                return True
        elif any(x is not None and str(_plain(x)) == wanted for x in _items(other, {})):
            return True
    return False


def _plain(value: Any) -> Any:
    value = value.value if isinstance(value, Enum) else value
    if value is None or isinstance(value, bool | dict | list | tuple):
        return value
    return Decimal(str(value)) if isinstance(value, int | float | Decimal) else str(value)
