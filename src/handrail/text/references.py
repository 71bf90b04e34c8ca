"""Following a JSON Schema's local `$ref`."""

from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]


def target(schema: Schema, root: Schema) -> Schema | None:
    reference = schema.get("$ref")
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    found: Any = root
    for step in unquote(reference).split("/")[1:]:
        if isinstance(found, list):
            found = {str(index): item for index, item in enumerate(found)}
        key = step.replace("~1", "/").replace("~0", "~")
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else None


def resolved(schema: Any, root: Schema) -> Schema:
    """Return `schema` with its top-level `$ref` replaced by the schema that it points to."""
    if not isinstance(schema, dict):
        return {}
    siblings = {key: value for key, value in schema.items() if key != "$ref"}
    return (target(schema, root) or {}) | siblings
