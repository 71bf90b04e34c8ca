"""The GBNF grammars that hold a local model to plain text or to well-formed calls.

They enforce names, keys, types and closed lists. Bounds and patterns are left to the gate, which
can tell the model what was wrong; a grammar would silently bend the value until it fitted.

The engine's own JSON Schema grammars are not used: it drops one that it cannot compile without
a word, and under them some models cannot end a text.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from handrail.core.values import Schema, ToolSpec
from handrail.formats import adapt
from handrail.formats.prompted import defused
from handrail.formats.wire import Dialect
from handrail.models.local.relevance import formula_parameter
from handrail.text import exact_json
from handrail.text.local_notices import CallForm

_WORDS = r"[^<\[{` \n] .{0,3}"
"""A refusal in words, which is not read. It must not begin like a call in another format."""
MAX_CALLS = 16
Count = Literal["one", "some", "any"]
"""How many calls the grammar allows. Only "any" allows none."""
_COMMON = r"""
formula ::= term (" " [-+*/] " " term){1,12}
term ::= operand | "(" formula ")"
any ::= object | array | string | number | boolean | null
object ::= "{" (string ": " any (", " string ": " any)*)? "}"
array ::= "[" (any (", " any)*)? "]"
string ::= "\"" ([^"\\\x00-\x1FBARRED] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
number ::= integer ("." [0-9]{1,30})? ("e" [-+]? [0-9]{1,2})?
integer ::= "-"? ("0" | [1-9] [0-9]{0,29})
boolean ::= "true" | "false"
null ::= "null"
"""
# With references inlined, no rule can be left-recursive, which llama.cpp refuses.
INLINED = Dialect("local", inlines_references=True)


def for_calls(
    tools: Sequence[ToolSpec],
    count: Count,
    form: CallForm,
    operands: Sequence[str] = (),
    barred: str = "",
) -> str:
    """Return a grammar for calls of `tools`. With `operands`, a formula may use only those."""
    rules = _Rules()
    calls = [
        _literal(f'{{"name": {exact_json.dumps(spec.name)}, "arguments": ')
        + f' {_arguments(spec, rules, bool(operands))} "}}"'
        for spec in tools
    ]
    refusal = f" | {_WORDS}" * (count == "any")
    some = f'call (", " call){{0,{MAX_CALLS - 1}}}'
    listed = {"one": "call", "some": some, "any": f"({some})?"}[count]
    lines = [
        f'root ::= "{form.opening}[" {listed} "]{form.closing}"{refusal}',
        f"call ::= {' | '.join(calls)}",
        f"operand ::= {' | '.join(map(_literal, operands or ['0']))}",
    ]
    return "\n".join([*lines, *rules.lines]) + _COMMON.replace("BARRED", barred)


def for_text(barred: str) -> str:
    """Return a grammar for text that does not begin like a call and has no `barred` character."""
    return f"root ::= [^{{< \\n{barred}] {f'[^{barred}]' if barred else '.'}*"


def for_one_of(choices: Sequence[str]) -> str:
    return f"root ::= {' | '.join(map(_literal, choices))}"


def written(calls: Iterable[tuple[str, dict[str, Any]]], form: CallForm) -> str:
    listed = [{"name": name, "arguments": given} for name, given in calls]
    return form.opening + defused(exact_json.dumps(listed)) + form.closing


def calls_in(text: str, form: CallForm) -> list[tuple[str, dict[str, Any]]]:
    listed = text.removeprefix(form.opening)
    calls = exact_json.loads_prefix(listed)[0] if listed.startswith("[") else []
    return [(call["name"], call["arguments"]) for call in calls]


def _arguments(spec: ToolSpec, rules: "_Rules", has_operands: bool) -> str:
    if has_operands and (name := formula_parameter(spec)):
        return _literal(f'{{{exact_json.dumps(name)}: "') + r' formula "\"}"'
    return rules.value(adapt.adapted(spec.input_schema, INLINED))


class _Rules:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def value(self, schema: Any) -> str:
        """Return the name of a rule for the values of `schema`."""
        if not isinstance(schema, dict):
            return "any"
        if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
            return self._rule(*(_literal(exact_json.dumps(choice)) for choice in choices))
        if "type" not in schema and (branches := schema.get("anyOf") or schema.get("oneOf")):
            return self._rule(*map(self.value, branches))
        named = schema.get("type", "object" if "properties" in schema else "any")
        kinds = [named] if isinstance(named, str) else named
        return self._rule(*(self._of_type(kind, schema) for kind in kinds))

    def _of_type(self, kind: str, schema: Schema) -> str:
        if kind == "array" and "prefixItems" not in schema:
            item = self.value(schema.get("items"))
            return f'"[" ({item} (", " {item})*)? "]"'
        if kind == "object" and (
            schema.get("properties") or schema.get("additionalProperties") is False
        ):
            return f'"{{" {self._members(schema)} "}}"'
        return kind

    def _members(self, schema: Schema) -> str:
        """Return the grammar of an object's members, in the schema's order, which models follow."""
        required, parts = schema.get("required", ()), schema.get("properties", {})
        parts = parts | {key: True for key in required if key not in parts}
        members = {
            key: f"{_literal(exact_json.dumps(key) + ': ')} {self.value(part)}"
            for key, part in parts.items()
        }
        keys, optional = list(members), ""
        while keys and keys[-1] not in required:
            member = members[keys.pop()]
            optional = self._rule(
                *([f'{member} (", " {optional})?', optional] if optional else [member])
            )
        if not keys:
            return optional and f"{optional}?"
        leading = (
            f'{members[x]} ", "' if x in required else f'({members[x]} ", ")?' for x in keys[:-1]
        )
        fixed = " ".join([*leading, members[keys[-1]]])
        return f'{fixed} (", " {optional})?' if optional else fixed

    def _rule(self, *alternatives: str) -> str:
        name = f"rule{len(self.lines)}"
        self.lines.append(f"{name} ::= {' | '.join(alternatives)}")
        return name


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
