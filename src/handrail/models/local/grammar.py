"""The GBNF grammars that hold a local model to the protocol's lines, and to well-formed calls.

They enforce names, keys, types and closed lists. Bounds and patterns are left to the gate, which
can tell the model what was wrong; a grammar would silently bend the value until it fitted.

The engine's own JSON Schema grammars are not used: it drops one that it cannot compile without
a word, and under them some models cannot end a text.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from handrail.core.values import Schema, ToolSpec
from handrail.formats import adapt
from handrail.formats.wire import Dialect
from handrail.text import exact_json

MAX_CALLS = 16
DONE, CANNOT = '"Done"', '"Cannot"'
BY_CODE = ("Done", "Cannot", "")
_ACTION = re.compile(r"(?m)^(?:(?:Answer|Ask) in \w+: ?|(?=Call: |Done\Z|Cannot\Z))")
_LINE = re.compile(r"\n(?:Call|Think|Result|Language):")
# A line has no equals sign, which would lead the model to do a sum in its head.
_COMMON = r"""
line ::= [^\n=]{0,300} [^\n=:] "\n"
question ::= [^\n?]{1,400} "?"
any ::= object | array | string | number | boolean | null
object ::= "{" (string ": " any (", " string ": " any)*)? "}"
array ::= "[" (any (", " any)*)? "]"
string ::= "\"" ([^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
number ::= integer ("." [0-9]{1,30})? ("e" [-+]? [0-9]{1,2})?
integer ::= "-"? ("0" | [1-9] [0-9]{0,29})
boolean ::= "true" | "false"
null ::= "null"
"""
# With references inlined, no rule can be left-recursive, which llama.cpp refuses.
_INLINED = Dialect("local", inlines_references=True)


def for_reading(may_be_chat: bool) -> str:
    """Return a grammar for a message's language, meaning and kind."""
    root = r'root ::= " " [A-Z] [a-z]{2,15} "\nMeaning: " [^\n]{1,400} "\nKind: " kind "\n"'
    return root + '\nkind ::= "question" | "change"' + ' | "chat"' * may_be_chat


def for_effects(names: Sequence[str]) -> str:
    """Return a grammar for the rest of a thought, and then the names of some effects, or none."""
    root = r'root ::= line "Tool: " ("none" | name (", " name){0,7} "\n")'
    return f"{root}\nname ::= {' | '.join(map(_literal, names))}{_COMMON}"


def for_step(tools: Sequence[ToolSpec], endings: Sequence[str], barred: str, thinks: bool) -> str:
    """Return a grammar for the rest of a thought if it `thinks`, and then calls or an ending."""
    rules = _Rules()
    schemas = (rules.value(adapt.adapted(spec.input_schema, _INLINED)) for spec in tools)
    calls = [f"{_literal(f'Call: {x.name} ')} {y}" for x, y in zip(tools, schemas, strict=True)]
    calling = [rf'call ("\n" call){{0,{MAX_CALLS - 1}}}'] * bool(calls)
    root = "line " * thinks + f"({' | '.join([*calling, *endings])})"
    lines = [f"root ::= {root}", rf"text ::= [^{{< \n{barred}] [^\x00{barred}]*"]
    lines += [f"call ::= {' | '.join(calls)}"] * bool(calls)
    return "\n".join([*lines, *rules.lines]) + _COMMON


def answer(language: str, by_code: bool = False) -> str:
    return f'"Answer in {language}:"' + ("" if by_code else ' " " text')


def ask(language: str) -> str:
    return f'"Ask in {language}: " question'


def split(written: str) -> tuple[str, list[tuple[str, dict[str, Any]]], str]:
    """Split a step into its reasoning, its calls and its words for the user."""
    found = _ACTION.search(written)
    assert found  # the grammar allows nothing else
    reasoning, action = written[: found.end()], written[found.end() :]
    if not found[0] and action.startswith("Call: "):
        calls = (line.removeprefix("Call: ").split(" {", 1) for line in action.split("\n"))
        return reasoning, [(name, exact_json.loads("{" + rest)) for name, rest in calls], ""
    return reasoning, [], _LINE.split(action)[0].strip()  # the model may run on after its answer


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
