"""The GBNF grammar that holds a local model to plain text or one well-formed call.

It enforces names, keys, types and closed lists. Bounds and patterns are left to the gate, which
can tell the model what was wrong; a grammar would silently bend the value until it fitted.

The engine's own JSON Schema grammars are not used: it drops one that it cannot compile without
a word, and under them some models cannot end a text.
"""

import json
from collections.abc import Sequence
from typing import Any

from handrail.core import exact_json
from handrail.core.values import Schema, ToolSpec
from handrail.formats import adapt, prompted
from handrail.formats.wire import Dialect

_COMMON = r"""
text ::= [^{ \t\r\n] .*
any ::= object | array | string | number | boolean | null
object ::= "{" (string ": " any (", " string ": " any)*)? "}"
array ::= "[" (any (", " any)*)? "]"
string ::= "\"" ([^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
number ::= integer ("." [0-9]{1,30})?
integer ::= "-"? ("0" | [1-9] [0-9]{0,29})
boolean ::= "true" | "false"
null ::= "null"
"""
# With references inlined, no rule can be left-recursive, which llama.cpp refuses.
_INLINED = Dialect("local", inlines_references=True)


def for_reply(tools: Sequence[ToolSpec], *, text: bool) -> str:
    """A call of one of `tools` or, if `text`, anything that does not begin like a call."""
    rules = _Rules()
    choices = ["text"] if text else []
    for spec in tools:
        schema = adapt.adapted(spec.input_schema, _INLINED)
        before, after = _literal(prompted.call_prefix(spec.name)), _literal(prompted.CALL_SUFFIX)
        choices.append(f"{before} {rules.value(schema)} {after}")
    return "\n".join([f"root ::= {' | '.join(choices)}", *rules.lines]) + _COMMON


class _Rules:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def value(self, schema: Any) -> str:
        """The name of a rule for the values of `schema`."""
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
        """The required keys, then any of the optional ones, in order."""
        required = dict.fromkeys(schema.get("required", ()), True)
        members = {
            key: f"{_literal(exact_json.dumps(key) + ': ')} {self.value(part)}"
            for key, part in (required | schema.get("properties", {})).items()
        }
        optional = ""
        for key in (key for key in reversed(members) if key not in required):
            member = members[key]
            optional = self._rule(
                *([f'{member} (", " {optional})?', optional] if optional else [member])
            )
        fixed = ' ", " '.join(members[key] for key in required)
        if not optional:
            return fixed
        return f'{fixed} (", " {optional})?' if fixed else f"{optional}?"

    def _rule(self, *alternatives: str) -> str:
        name = f"rule{len(self.lines)}"
        self.lines.append(f"{name} ::= {' | '.join(alternatives)}")
        return name


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
