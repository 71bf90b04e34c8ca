"""Whether a schema is valid, and whether providers take it."""

from collections.abc import Iterator

import jsonschema_rs

from handrail.checks.findings import Finding
from handrail.checks.lint import rules
from handrail.checks.lint.definitions import Definition, types
from handrail.core.values import Schema
from handrail.formats.transcript import listed, mapping
from handrail.text.strings import shorten

_SHAPES = ("input_schema", "inputSchema", "parameters", "handrail", "")
_NOT_AT_ROOT = ("anyOf", "oneOf", "allOf", "enum", "not")
_NOT_STRICT = {"oneOf", "patternProperties", "propertyNames", "minProperties", "maxProperties"}
_NOT_STRICT |= {"unevaluatedProperties", "unevaluatedItems", "contains", "uniqueItems"}
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_BOUNDS |= {"minLength", "maxLength", "maxItems"}


def check(tool: Definition) -> Iterator[Finding]:
    if tool.shape == "handrail":
        return  # it was validated when it was made, and is adapted to each provider
    if tool.shape not in _SHAPES:
        message = f"No provider reads a schema under {shorten(tool.shape, 60)}."
        yield rules.SCHEMA_INVALID.at(tool.place, message, "Use input_schema or parameters.")
    elif problem := _problem(tool):
        yield rules.SCHEMA_INVALID.at(tool.place, shorten(problem, 300))
    for keyword in (key for key in _NOT_AT_ROOT if key in mapping(tool.schema)):
        message = f"Providers refuse {keyword} at the top of a schema."
        yield rules.SCHEMA_REFUSED.at(tool.place, message, "Put it under a property.")
    for place, node in tool.nodes:
        if "array" in types(node) and "items" not in node:
            yield rules.SCHEMA_REFUSED.at(
                place, "OpenAI refuses an array without items.", 'Add "items" with their type.'
            )
        for problem in _against_strict(node, tool.shape == "parameters") if tool.is_strict else ():
            yield rules.SCHEMA_REFUSED.at(place, f"Strict mode {problem}.")


def _problem(tool: Definition) -> str:
    schema = tool.schema
    if schema == {} and tool.shape == "parameters":
        return ""
    if not isinstance(schema, dict) or schema.get("type") != "object":
        return 'The schema must have "type": "object".'
    try:
        jsonschema_rs.validator_for(schema, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        where = "/".join(map(str, getattr(error, "instance_path", ())))
        return f"The schema is invalid{where and ' at '}{where}: {str(error).splitlines()[0]}."
    if "properties" in schema and not schema.keys() & {*_NOT_AT_ROOT, "$ref", "patternProperties"}:
        for name in (n for n in schema.get("required", ()) if n not in schema["properties"]):
            return f"required names {name}, which is not in properties."
    return ""


def _against_strict(node: Schema, is_openai: bool) -> Iterator[str]:
    refused = _NOT_STRICT if is_openai else _NOT_STRICT | _BOUNDS
    yield from (f"does not take {key}" for key in node if key in refused)
    if "object" in types(node):
        if node.get("additionalProperties") is not False:
            yield 'needs "additionalProperties": false'
        optional = mapping(node.get("properties")).keys() - map(str, listed(node.get("required")))
        if optional and is_openai:
            yield f"needs every property in required, also {shorten(min(optional), 60)}"
