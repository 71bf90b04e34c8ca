"""Reading a typed function: its schema, its description, and how to call it."""

import functools
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Annotated, Any

import pydantic
from pydantic.fields import FieldInfo

from handrail.core.errors import UsageError
from handrail.core.values import Schema
from handrail.text import notices
from handrail.tools import docstrings, python_types
from handrail.tools.context import Context
from handrail.tools.namespace import Namespace

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Signature:
    """The parameters of `function`, as a schema for the model and a validator for us."""

    def __init__(
        self, function: Callable[..., Any], scope: Mapping[str, Any], is_method: bool
    ) -> None:
        layers = _layers(function)
        self._source = source = layers[-1]
        self._name = getattr(source, "__qualname__", repr(source))
        self._namespace = _namespace(layers, scope)
        if inspect.isgeneratorfunction(source) or inspect.isasyncgenfunction(source):
            raise UsageError(f"Tool {self._name} yields. Return one result instead.")
        try:
            signature = _signature(function)
        except ValueError as error:
            raise UsageError(f"Tool {self._name}: {error}. Wrap it in a typed function.") from None
        # What a partial has fixed is not the model's to see or change.
        fixed = {key for x in layers if isinstance(x, functools.partial) for key in x.keywords}
        self._parameters = [p for p in signature.parameters.values() if p.name not in fixed]
        del self._parameters[: int(is_method)]
        self._injected = set(context_parameters(function, scope)) - fixed
        self._offered = [
            p
            for p in self._parameters
            if p.name not in self._injected and not (p.kind in _VARIADIC and p.name[0] == "_")
        ]
        types = {parameter.name: self._type_of(parameter) for parameter in self._offered}
        self._adapter, self.schema, fields = self._build(types)
        self.fields = {p.name: fields[f"p{index}"] for index, p in enumerate(self._offered)}

        declared = _signature(source).parameters
        hidden = {x for x, p in declared.items() if p.kind not in _VARIADIC} - types.keys()
        self.description, texts = docstrings.divided(_docstring(layers), types, hidden)
        for name, text in texts.items():
            python_types.describe(self.schema["properties"].get(name, {}), text)
        self.output_schema = self._output_schema(signature.return_annotation)

    @property
    def takes_context(self) -> bool:
        return bool(self._injected)

    def as_first_released(self) -> tuple[str, Schema]:
        """The description and schema that fingerprints covered while docstrings lost sections."""
        import docstring_parser

        docstring = docstring_parser.parse(inspect.getdoc(self._source) or "")
        description = (docstring.description or "").strip()
        if docstring.returns and docstring.returns.description:
            description += f"\n{notices.ENGLISH.returns}: {docstring.returns.description}"
        schema = python_types.schema_of(self._adapter)
        for documented in docstring.params:
            described = schema["properties"].get(documented.arg_name)
            if described is not None and documented.description:
                described.setdefault("description", " ".join(documented.description.split()))
        return description, schema

    def convert(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as Python values. Raises InvalidArguments."""
        checked = python_types.converted(self._adapter, arguments)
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
            if type(parameter.default) in (str, int, float, bool):
                return type(parameter.default)
            raise UsageError(f"{where} has no type. Annotate it, as in `{parameter.name}: str`.")
        try:
            return self._namespace.importing(lambda: self._namespace.resolved(parameter.annotation))
        except NameError as error:
            raise UsageError(f"{where}: {error}. Define or import it before the tool.") from None
        except (AttributeError, SyntaxError, TypeError) as error:
            raise UsageError(f"{where} has an annotation that is not a type: {error}.") from None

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
            model = self._namespace.importing(lambda: self._model(fields))
            adapter = pydantic.TypeAdapter(model)
            return adapter, python_types.described_schema_of(adapter), model.model_fields
        except NameError as error:
            raise UsageError(
                f"A parameter of tool {self._name} uses the name {error.name}, which is not "
                "defined. Define or import it before the tool."
            ) from None
        except pydantic.PydanticUserError as error:
            reason = error.message.splitlines()[0].split(". ")[0].rstrip(".")
            is_opaque = isinstance(error, pydantic.PydanticSchemaGenerationError)
            advice = " Pass such objects through Context.deps." if is_opaque else ""
            raise UsageError(
                f"Tool {self._name} has a parameter that JSON cannot express: {reason}.{advice}"
            ) from None

    def _model(self, fields: dict[str, Any]) -> type[pydantic.BaseModel]:
        names = self._namespace.names
        for field in fields.values():
            python_types.admit_typed_dicts(field[0] if type(field) is tuple else field, names)
        model = pydantic.create_model("Arguments", **fields)
        model.model_rebuild(_types_namespace=names)  # if a nested class names a local one
        return model

    def _output_schema(self, annotation: Any) -> Schema:
        try:
            kind = self._namespace.resolved(annotation)
            python_types.admit_typed_dicts(kind, self._namespace.names)
            return python_types.result_schema_of(pydantic.TypeAdapter(kind))
        except Exception:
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
    is_context = _namespace(_layers(function), scope or {}).is_context
    return [p.name for p in parameters if p.kind not in _VARIADIC and is_context(p.annotation)]


def asks_for_deps(function: Callable[..., Any]) -> bool:
    """Whether it takes a `Context[Deps]` whose `Deps` cannot be None. Nothing has to resolve."""
    written = (
        str(_signature(function).parameters[x].annotation) for x in context_parameters(function)
    )
    return any(re.search(r"Context\[(?!.*\b(None|Optional|Any|object)\b)", x) for x in written)


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    # After `update_wrapper` on a partial, inspect would overlook what the partial has fixed.
    function = inspect.unwrap(function, stop=_has_own_signature)
    if isinstance(function, functools.partial):
        function = functools.partial(function.func, *function.args, **function.keywords)
    if sys.version_info >= (3, 14):  # where reading an annotation evaluates it, and may raise
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def _has_own_signature(function: Any) -> bool:
    is_bound = isinstance(function, functools.partial) or inspect.ismethod(function)
    return is_bound or hasattr(function, "__signature__")


def _layers(function: Any) -> list[Any]:
    """`function`, and each callable within it, down to the function that does the work."""
    if isinstance(function, functools.partial):
        return [function, *_layers(function.func)]
    if hasattr(function, "__wrapped__"):
        return [function, *_layers(function.__wrapped__)]
    if inspect.isroutine(function):
        return [function]
    return [function, *_layers(type(function).__call__)]


def _namespace(layers: list[Any], scope: Mapping[str, Any]) -> Namespace:
    objects = [getattr(x, "__self__", x) for x in layers if not inspect.isfunction(x)]
    owner = objects[-1] if objects else None
    return Namespace(layers[-1], owner if isinstance(owner, type) else type(owner), scope)


def _docstring(layers: list[Any]) -> str:
    """The outermost docstring. A callable object has that of its class and that of `__call__`."""
    for at, layer in enumerate(layers):
        if layer.__doc__ == functools.partial.__doc__:  # which `wraps` copies too
            continue
        if inspect.isroutine(layer) or "__doc__" in getattr(layer, "__dict__", ()):
            if text := inspect.getdoc(layer):
                return text
        elif not hasattr(layer, "__wrapped__"):
            texts = (x.__doc__ or "" for x in layers[at : at + 2])
            return docstrings.joined(map(inspect.cleandoc, texts), "\n\n")
    return ""
