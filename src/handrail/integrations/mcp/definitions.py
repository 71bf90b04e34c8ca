"""Reading a server's lists entry by entry, so that one odd entry does not spoil the others."""

import collections
import json
import secrets
from typing import Any

import jsonschema_rs
import mcp_types as types
import pydantic

from handrail.core.values import Schema
from handrail.integrations.mcp.pins import Definition
from handrail.text.strings import is_unicode
from handrail.tools import patterns
from handrail.tools.arguments import Checker
from handrail.tools.data_files import as_data
from handrail.tools.schemas import pointers

Skipped = dict[str, str]
"""Why each tool cannot be used, by its name."""

_KEY = f"handrail{secrets.token_hex(12)}"
_OTHER_LISTS: dict[str, type[pydantic.BaseModel]] = {
    "resources": types.Resource,
    "resourceTemplates": types.ResourceTemplate,
    "prompts": types.Prompt,
}
_OLDER_DRAFTS = [f"http://json-schema.org/draft-0{number}/schema#" for number in (7, 4)]
_NOTHING: tuple[Any, ...] = (None, [])  # how Go and PHP write an empty map


def screened(text: str) -> str:
    """Prepare a message for the SDK, which would refuse a whole page for one odd entry.

    It gets only what it needs of each tool. The definitions pass it in `_meta`, for `on_page`.
    """
    if not any(f'"{field}"' in text for field in ("tools", *_OTHER_LISTS)):
        return text
    try:
        message = json.loads(text)
    except (ValueError, RecursionError):
        return text
    page = message.get("result") if isinstance(message, dict) else None
    if not isinstance(page, dict) or page.keys() & {"content", "structuredContent"}:
        return text
    fields = [x for x in ("tools", *_OTHER_LISTS) if isinstance(page.get(x, 0), list | None)]
    for field in fields:
        entries = page[field] or []
        if field != "tools":
            page[field] = [x for each in entries if (x := _valid(_OTHER_LISTS[field], each))]
            continue
        page["_meta"] = {_KEY: (read := list(map(_read, entries)))}
        page[field] = [
            {"name": x["name"], "inputSchema": x["inputSchema"]} for x in read if "problem" not in x
        ]
    return json.dumps(message) if fields else text


def on_page(page: types.ListToolsResult) -> list[Definition]:
    """Return a page's definitions. One that cannot be read has only a name and a `problem`."""
    kept = {tool.name for tool in page.tools}  # 2026-07-28 has the SDK drop the others
    dropped = {"problem": "its schema has an invalid x-mcp-header"}
    return [
        each if "problem" in each or each["name"] in kept else {"name": each["name"], **dropped}
        for each in (page.meta or {})[_KEY]
    ]


def usable(entries: list[Definition]) -> tuple[dict[str, Definition], Skipped]:
    """Sort a whole list into the tools that can be used and the others."""
    by_name = collections.defaultdict(list)
    for each in entries:
        by_name[each["name"]].append(each)
    skipped: Skipped = {}
    for name, (first, *others) in by_name.items():
        if any(other != first for other in others):
            skipped[name] = "the server gives several different tools this name"
        elif "problem" in first:
            skipped[name] = first["problem"]
        else:
            try:
                with_draft(first["inputSchema"])
            except ValueError as error:
                skipped[name] = f"its inputSchema is invalid{error}"
    return {name: same[0] for name, same in by_name.items() if name not in skipped}, skipped


def with_draft(schema: Schema) -> Schema:
    """Name the draft of a schema that names none and is valid only in an older one.

    Raises ValueError, whose message continues the words "is invalid".
    """
    errors = []
    for candidate in (schema, *({"$schema": draft} | schema for draft in _OLDER_DRAFTS)):
        try:
            Checker(candidate)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            errors.append(error)
        else:
            return candidate
    where = "/".join(map(str, getattr(errors[0], "instance_path", ())))
    raise ValueError(f"{where and ' at '}{where}: {str(errors[0]).splitlines()[0]}")


def for_clients(schema: Schema) -> Schema:
    """Spell out `true` and `false`, for which the TypeScript SDK would refuse the whole list."""
    spelled: Schema = {
        name: {} if part else {"not": {}}
        for name, part in schema.get("properties", {}).items()
        if isinstance(part, bool)
    }
    return schema | {"properties": schema["properties"] | spelled} if spelled else schema


def output_for_clients(definition: Definition) -> Schema | None:
    """Return the output schema, unless a client's validator would refuse the list because of it."""
    schema = definition.get("outputSchema", {})
    if schema.get("type") != "object" or not _has_the_protocols_shape(schema):
        return None
    try:
        Checker(schema | {"$schema": _OLDER_DRAFTS[0]})  # the TypeScript SDK assumes draft 7
        return None if any(_upsets_ajv(x) for _, x in pointers(schema)) else for_clients(schema)
    except (ValueError, TypeError, jsonschema_rs.ReferencingError):
        return None


def _upsets_ajv(part: Schema) -> bool:
    """Ajv, the TypeScript SDK's validator, reads every pattern with the `u` flag."""
    sources = [part.get("pattern"), *(part.get("patternProperties") or ())]
    return (
        any(isinstance(x, str) and patterns.compiled(x).dialect != "unicode" for x in sources)
        or isinstance(part.get("id"), str)
        or (isinstance(part.get("nullable"), bool) and "type" not in part)
    )


def _read(entry: Any) -> Definition:
    name = entry.get("name") if isinstance(entry, dict) else None
    if not (isinstance(name, str) and name and is_unicode(name)):
        return {"name": ascii(name or entry), "problem": "it has no usable name"}
    schema = entry.get("inputSchema")
    schema = {} if schema is True or schema in _NOTHING else schema
    kind = schema.get("type") or "object" if isinstance(schema, dict) else None
    if "object" not in (kind if isinstance(kind, list) else [kind]):
        return {"name": name, "problem": "its inputSchema does not describe an object"}
    schema = {
        key: value
        for key, value in (schema | {"type": "object"}).items()
        if not (key == "properties" and value in _NOTHING)
        and not (key in ("required", "$schema") and value is None)
    }
    if not _is_json(schema):
        return {"name": name, "problem": "its inputSchema is too deep, or is not valid JSON"}
    if not _has_the_protocols_shape(schema):
        return {"name": name, "problem": "its inputSchema has invalid properties or required"}
    return _valid(types.Tool, entry | {"inputSchema": schema}) or {}


def _has_the_protocols_shape(schema: Schema) -> bool:
    properties, required = schema.get("properties", {}), schema.get("required", [])
    return (
        isinstance(properties, dict)
        and isinstance(required, list)
        and all(isinstance(each, dict | bool) for each in properties.values())
        and all(isinstance(each, str) for each in (*required, schema.get("$schema", "")))
    )


def _valid(model: type[pydantic.BaseModel], entry: Any) -> dict[str, Any] | None:
    """Return the entry without its invalid fields, or None if it cannot do without them."""
    if not isinstance(entry, dict):
        return None
    entry = {key: value for key, value in entry.items() if _is_json(value)}
    for _ in range(2):
        try:
            read = model.model_validate(entry, by_name=False)
        except pydantic.ValidationError as error:
            bad = {each["loc"][0] for each in error.errors() if each["loc"]}
            entry = {key: value for key, value in entry.items() if key not in bad}
        else:
            return read.model_dump(mode="json", by_alias=True, exclude_none=True)
    return None


def _is_json(value: Any) -> bool:
    try:
        json.dumps(as_data(value), ensure_ascii=False).encode()
    except ValueError:
        return False
    return True
