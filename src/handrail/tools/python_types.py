"""Between Python types and JSON, by way of pydantic."""

import contextlib
import functools
import sys
import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

import pydantic
import typing_extensions
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticSerializationError, core_schema

from handrail.core.errors import ToolError
from handrail.core.values import Schema
from handrail.text import exact_json
from handrail.tools.arguments import InvalidArguments
from handrail.tools.containers import fields_of, json_keys, types_in
from handrail.tools.docstrings import joined


def schema_of(adapter: pydantic.TypeAdapter[Any]) -> Schema:
    return adapter.json_schema(schema_generator=_Plain)


def described_schema_of(adapter: pydantic.TypeAdapter[Any]) -> Schema:
    """Like `schema_of`, with each field's `Annotated` text in its description."""
    return adapter.json_schema(schema_generator=_Described)


def result_schema_of(adapter: pydantic.TypeAdapter[Any]) -> Schema:
    return adapter.json_schema(mode="serialization", schema_generator=_Result)


def admit_typed_dicts(annotation: Any, names: Mapping[str, Any]) -> None:
    """Let pydantic read each `typing.TypedDict` in `annotation`, which it refuses on Python 3.11.

    The class gets pydantic's own hook, which works wherever the class is nested.
    """
    for kind in types_in(annotation, names, is_strict=True) if sys.version_info < (3, 12) else ():
        if typing.is_typeddict(kind) and not hasattr(kind, "__get_pydantic_core_schema__"):
            kind.__get_pydantic_core_schema__ = functools.partial(_schema_of_twin, _twin(kind))


def _twin(kind: Any) -> Any:
    """The same class as a `typing_extensions.TypedDict`."""
    generic = (typing.Generic[kind.__parameters__],) if typing.Generic in kind.__mro__ else ()  # type: ignore[index]
    twin = types.new_class(kind.__name__, (typing_extensions.TypedDict, *generic))
    for name in vars(kind).keys() - {"__dict__", "__weakref__", "__orig_bases__"}:
        setattr(twin, name, vars(kind)[name])
    return twin


def _schema_of_twin(twin: Any, source: Any, handler: pydantic.GetCoreSchemaHandler) -> Any:
    arguments = typing.get_args(source)
    return handler(twin[arguments] if arguments else twin)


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


class _Described(_Plain):
    def generate_inner(self, schema: Any) -> Schema:
        found = super().generate_inner(schema)
        if schema.get("type") in ("model", "dataclass", "typed-dict") and "cls" in schema:
            properties = self.resolve_ref_schema(found).get("properties", {})
            for name, field in _fields(schema["cls"]).items():
                key = next((x for x in json_keys(name, field) if x in properties), None)
                notes = [*_texts(field.metadata), *_notes(field.annotation)]
                if key is not None and notes:
                    describe(properties[key], *notes)
        return found


class _Result(GenerateJsonSchema):
    def named_tuple_schema(self, schema: core_schema.NamedTupleSchema) -> Schema:
        """A result keeps the names of a named tuple."""
        properties = {x["name"]: self.generate_inner(x["schema"]) for x in schema["fields"]}
        return {"type": "object", "properties": properties, "required": list(properties)}


def describe(schema: Schema, *texts: str) -> None:
    """Add to a description the `texts` that it does not hold yet."""
    said = schema.get("description", "")
    if whole := joined([said, *(text for text in texts if f" {text} " not in f" {said} ")]):
        schema["description"] = whole


def _fields(kind: type) -> Mapping[str, FieldInfo]:
    if typing_extensions.is_typeddict(kind):
        with contextlib.suppress(NameError):
            hints = typing.get_type_hints(kind, include_extras=True)
            return {name: FieldInfo(annotation=hint) for name, hint in hints.items()}
    return fields_of(kind)


def _notes(annotation: Any) -> Iterator[str]:
    """The texts in each `Annotated` within a type."""
    inner = typing.get_args(annotation)
    if typing.get_origin(annotation) is Annotated:
        yield from _texts(inner[1:])
    for each in inner:
        yield from _notes(each)


def _texts(metadata: Iterable[Any]) -> list[str]:
    found = (getattr(each, "documentation", each) for each in metadata)  # from `Doc`
    return [" ".join(text.split()) for text in found if isinstance(text, str)]
