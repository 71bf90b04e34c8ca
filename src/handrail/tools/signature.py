"""Reading a typed function: its schema, its description, and how to call it."""

import ast
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from inspect import Parameter
from types import SimpleNamespace, UnionType
from typing import Annotated, Any

import docstring_parser
import pydantic
from pydantic.fields import FieldInfo

from handrail.core.errors import UsageError
from handrail.core.values import Schema
from handrail.text import notices
from handrail.tools.context import Context
from handrail.tools.python_types import converted, schema_of

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Signature:
    """The parameters of `function`, as a schema for the model and a validator for us."""

    def __init__(
        self, function: Callable[..., Any], scope: Mapping[str, Any], is_method: bool
    ) -> None:
        source = _source(function)
        self._name = getattr(source, "__qualname__", repr(source))
        self._scope = {**getattr(source, "__globals__", {}), **scope}
        if inspect.isgeneratorfunction(source) or inspect.isasyncgenfunction(source):
            raise UsageError(f"Tool {self._name} yields. Return one result instead.")
        signature = _signature(function)
        # What a partial has fixed is not the model's to see or change.
        fixed = function.keywords if isinstance(function, functools.partial) else {}
        self._parameters = [p for p in signature.parameters.values() if p.name not in fixed]
        del self._parameters[: int(is_method)]
        self._injected = set(context_parameters(function, scope)) - fixed.keys()
        self._offered = [p for p in self._parameters if p.name not in self._injected]
        types = {parameter.name: self._type_of(parameter) for parameter in self._offered}

        docstring = docstring_parser.parse(inspect.getdoc(source) or "")
        self.description = (docstring.description or "").strip()
        if docstring.returns and docstring.returns.description:
            self.description += f"\n{notices.ENGLISH.returns}: {docstring.returns.description}"
        self._adapter, self.schema, fields = self._build(types)
        self.fields = {p.name: fields[f"p{index}"] for index, p in enumerate(self._offered)}
        for documented in docstring.params:
            described = self.schema["properties"].get(documented.arg_name)
            if described is not None and documented.description:
                described.setdefault("description", " ".join(documented.description.split()))
        self.output_schema = self._output_schema(signature.return_annotation)

    @property
    def takes_context(self) -> bool:
        return bool(self._injected)

    def convert(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as Python values. Raises InvalidArguments."""
        checked = converted(self._adapter, arguments)
        return {p.name: getattr(checked, f"p{index}") for index, p in enumerate(self._offered)}

    def call(self, function: Callable[..., Any], values: dict[str, Any], context: Context) -> Any:
        values = values | dict.fromkeys(self._injected, context)
        positional = [values.pop(p.name) for p in self._parameters if p.kind is p.POSITIONAL_ONLY]
        return function(*positional, **values)

    def _type_of(self, parameter: Parameter) -> Any:
        where = f"Parameter {parameter.name} of tool {self._name}"
        if parameter.kind in _VARIADIC:
            raise UsageError(f"{where} takes any arguments. Name each, or use Tool.from_schema.")
        if parameter.annotation is Parameter.empty:
            raise UsageError(f"{where} has no type. Annotate it, as in `{parameter.name}: str`.")
        try:
            return self._resolve(parameter.annotation)
        except NameError as error:
            raise UsageError(f"{where}: {error}. Define or import it before the tool.") from None

    def _resolve(self, annotation: Any) -> Any:
        holder = SimpleNamespace(__annotations__={"it": annotation})
        return typing.get_type_hints(holder, self._scope, include_extras=True)["it"]

    def _build(self, types: dict[str, Any]) -> tuple[pydantic.TypeAdapter[Any], Schema, Any]:
        # Fields are numbered and aliased, so that a name like `schema` or `_id` is not special.
        fields: dict[str, Any] = {}
        for index, parameter in enumerate(self._offered):
            annotation, default = types[parameter.name], parameter.default
            if isinstance(default, FieldInfo):
                annotation, default = Annotated[annotation, default], Parameter.empty
            aliased = Annotated[annotation, pydantic.Field(alias=parameter.name)]  # type: ignore[valid-type]
            fields[f"p{index}"] = aliased if default is Parameter.empty else (aliased, default)
        try:
            adapter = pydantic.TypeAdapter(model := pydantic.create_model("Arguments", **fields))
            return adapter, schema_of(adapter), model.model_fields
        except pydantic.PydanticUserError as error:
            reason = error.message.splitlines()[0].split(". ")[0].rstrip(".")
            is_opaque = isinstance(error, pydantic.PydanticSchemaGenerationError)
            advice = " Pass such objects through Context.deps." if is_opaque else ""
            raise UsageError(
                f"Tool {self._name} has a parameter that JSON cannot express: {reason}.{advice}"
            ) from None

    def _output_schema(self, annotation: Any) -> Schema:
        try:
            adapter = pydantic.TypeAdapter(self._resolve(annotation))
            return adapter.json_schema(mode="serialization")
        except (NameError, pydantic.PydanticUserError):
            return {}  # only a hint for the model; results are not checked against it


def context_parameters(
    function: Callable[..., Any], scope: Mapping[str, Any] | None = None
) -> list[str]:
    """The names of the parameters that are annotated as `Context`, alone or in a union.

    `scope` holds the local names that postponed annotations may use. Nothing has to resolve.
    """
    try:
        parameters = _signature(function).parameters.values()
    except (TypeError, ValueError):  # some builtins have no signature
        return []
    names = {**getattr(_source(function), "__globals__", {}), **(scope or {})}
    return [
        p.name for p in parameters if p.kind not in _VARIADIC and _is_context(p.annotation, names)
    ]


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):  # where reading an annotation evaluates it, and may raise
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def _source(function: Callable[..., Any]) -> Any:
    """The function whose docstring and globals describe `function`."""
    while isinstance(function, functools.partial):
        function = function.func
    is_function = inspect.isroutine(function) or hasattr(function, "__wrapped__")
    inner = inspect.unwrap(function if is_function else type(function).__call__)
    return _source(inner) if isinstance(inner, functools.partial) else inner


def _is_context(annotation: Any, names: dict[str, Any]) -> bool:
    annotation = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(annotation, str):
        try:
            return _spells_context(ast.parse(annotation.strip(), mode="eval").body, names)
        except (SyntaxError, RecursionError):
            return False
    origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (Annotated, typing.Union, UnionType):
        return any(_is_context(x, names) for x in (inner[:1] if origin is Annotated else inner))
    return (origin or annotation) is Context


def _spells_context(node: ast.expr, names: dict[str, Any]) -> bool:
    """Reads an annotation piece by piece, since a name may exist only for type checkers."""
    if isinstance(node, ast.BinOp):
        return _spells_context(node.left, names) or _spells_context(node.right, names)
    if isinstance(node, ast.Subscript):
        inner = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        wrappers = {"Annotated": inner[:1], "Optional": inner, "Union": inner}
        found = wrappers.get(ast.unparse(node.value).rpartition(".")[2], [node.value])
        return any(_spells_context(each, names) for each in found)
    text = ast.unparse(node)
    try:
        return _is_context(eval(text, names), names)
    except Exception:
        return text in ("Context", "handrail.Context")
