"""Between Python types and JSON, by way of pydantic."""

from typing import Any

import pydantic
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticSerializationError, core_schema

from handrail.core.errors import ToolError
from handrail.core.values import Schema
from handrail.text import exact_json
from handrail.tools.arguments import InvalidArguments


def schema_of(adapter: pydantic.TypeAdapter[Any]) -> Schema:
    return adapter.json_schema(schema_generator=_Plain)


def converted(adapter: pydantic.TypeAdapter[Any], checked: dict[str, Any]) -> Any:
    """Python values from JSON that the schema has passed. Raises InvalidArguments."""
    try:
        return adapter.validate_python(checked, strict=False)
    except pydantic.ValidationError as error:
        raise InvalidArguments({found["loc"]: found["msg"] for found in error.errors()}) from None
    except ToolError as error:
        raise InvalidArguments({(): str(error)}) from None


class _Plain(GenerateJsonSchema):
    """Schemas with no titles, which only cost tokens, and no room for undeclared keys."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def encode_default(self, dft: Any) -> Any:
        default = super().encode_default(dft)
        if not exact_json.is_plain(default):  # infinity, which would fail every request
            raise PydanticSerializationError("JSON cannot hold this default")
        return default

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> Schema:
        number: Schema = super().decimal_schema(schema)["anyOf"][0]  # our parser keeps every digit
        return number

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        for part in (value, *value.get("$defs", {}).values()):
            part.pop("title", None)
            if "properties" in part:
                part.setdefault("additionalProperties", False)
        return value
