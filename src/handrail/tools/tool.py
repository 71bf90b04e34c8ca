"""A tool: what the model is told, what its author declares, and the code behind it."""

import copy
import functools
import hashlib
import inspect
import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import (
    Any,
    Concatenate,
    Generic,
    NamedTuple,
    Protocol,
    Self,
    Unpack,
    overload,
)

import jsonschema_rs
import pydantic
from typing_extensions import ParamSpec, TypeVar

from handrail.core.errors import ToolError, UsageError
from handrail.core.values import Declaration, Schema, ToolSpec
from handrail.text import exact_json, notices
from handrail.text.references import resolved
from handrail.text.strings import clean
from handrail.tools import blanks, likeness
from handrail.tools.arguments import Checker, InvalidArguments, parse, with_decimals
from handrail.tools.context import Context
from handrail.tools.options import Options, declaration, timeout
from handrail.tools.readback import as_recorded
from handrail.tools.secrets import NO_SECRETS, Secrets
from handrail.tools.settled import settled
from handrail.tools.signature import Signature

_NAME = re.compile(r"[\w.:/-]{1,128}")
_SCHEMA_KEYS = {"type", "properties", "required", "$ref", "$schema", "allOf", "anyOf", "oneOf"}

P = ParamSpec("P", default=...)
Rest = ParamSpec("Rest")
R = TypeVar("R", default=Any)


class Validated(NamedTuple):
    text: str
    digests: tuple[str, ...]


class Binder(Protocol):
    """Turns checked JSON into Python values, and those into a call."""

    def convert(self, arguments: dict[str, Any]) -> dict[str, Any]: ...

    def call(
        self, function: Callable[..., Any], values: dict[str, Any], context: Context
    ) -> Any: ...


class Tool(Generic[P, R]):
    """A function that a model may ask for, with its schema and its declarations.

    Make a tool with `@tool` or `Tool.from_schema`. Calling it yourself just calls your function,
    with no checks and no record.
    """

    inner_tools: "Sequence[Tool[..., Any]]" = ()
    """The tools of an agent that serves as this tool."""
    earlier_fingerprints: Sequence[str] = ()
    """The fingerprints of earlier definitions, whose waiting calls this tool may still run."""

    def __init__(
        self,
        spec: ToolSpec,
        function: Callable[P, R],
        options: Options,
        signature: Binder | None = None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        if not isinstance(spec.name, str) or not _NAME.fullmatch(spec.name):
            raise UsageError(
                f"{spec.name!r} cannot name a tool. Use up to 128 letters, digits and _.:/-"
            )
        self.spec = spec
        """The name, description and schema that the model is told."""
        self.declaration, self.timeout = declaration(spec, options), timeout(spec, options)
        self.takes_context = isinstance(signature, Signature) and signature.takes_context
        self.preview, self.check = options.get("preview"), options.get("check")
        self.reconcile, self.declares_timeout = options.get("reconcile"), "timeout" in options
        self.directory = options.get("directory")
        self._stub: Callable[[dict[str, Any]], Any] | None = None
        self._alias_of: Tool[..., Any] | None = None
        self._options, self._signature = options, signature
        self._function: Callable[..., R] = function
        self._needs_self = False
        self._last_passed: str | None = None
        try:
            json.dumps(spec.input_schema, allow_nan=False, ensure_ascii=False).encode()
            self._checker = Checker(spec.input_schema, typed=signature is not None)
        except (ValueError, TypeError, jsonschema_rs.ReferencingError) as error:
            where = "/".join(map(str, getattr(error, "instance_path", ())))
            raise UsageError(
                f"The schema of tool {spec.name} is invalid{where and ' at '}{where}: "
                f'{str(error).splitlines()[0]}. For a draft older than 2020-12, give "$schema".'
            ) from None

    @staticmethod
    def from_schema(
        name: str,
        description: str,
        input_schema: Mapping[str, Any],
        handler: Callable[[dict[str, Any]], R],
        **options: Unpack[Options],
    ) -> "Tool[[dict[str, Any]], R]":
        """Make a tool from a ready-made JSON Schema.

        The schema's defaults are not filled in, so the model must give any target that has a
        default.

        A `pattern` matches as it does in JavaScript, with the `u` flag if it is valid with that
        flag. Other languages' syntax, such as `[[:alpha:]]`, `(?i)` and the anchors for the start
        and end of the text, keeps its author's meaning. So does a Unicode property in a pattern
        that is not valid with the flag. All the patterns of a call have one second between them,
        and a call that needs longer is refused. So is a key of over 1,000 characters under
        `patternProperties`. The validator also matches keys with its own engine, which has no time
        limit and may read a backreference, or the class of non-spaces in brackets, differently. The
        same holds for MCP and OpenAPI tools.

        Args:
            name: The tool's name, of up to 128 letters, digits and `_.:/-`.
            description: The text that tells the model what the tool does.
            input_schema: The JSON Schema of the arguments, which must describe an object.
            handler: The function to run, sync or async. It takes the arguments as one dict.
            **options: The tool's `effect` and the other fields of `Options`.
        """
        if not isinstance(input_schema, Mapping) or input_schema.get("type", "object") != "object":
            raise UsageError(f'The schema of tool {name} must have "type": "object".')
        if input_schema and not input_schema.keys() & _SCHEMA_KEYS:  # it would check nothing
            raise UsageError(f'The schema of tool {name} must list its parameters in "properties".')
        schema: Schema = {"type": "object", **copy.deepcopy(dict(input_schema))}
        return Tool(ToolSpec(name, clean(description or ""), schema), handler, options)

    @property
    def name(self) -> str:
        """The name by which the model asks for the tool."""
        return self.spec.name

    @property
    def function(self) -> Callable[..., R]:
        """The function that the tool runs."""
        return self._function

    @property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(self._stub or self._function)

    @property
    def is_withheld(self) -> bool:
        """Whether the tool is, for now, neither offered to the model nor run."""
        return False

    @property
    def remark(self) -> str:
        """A note that approvers see with every call of this tool."""
        return ""

    @property
    def secrets(self) -> Secrets:
        """The tool's credentials, which are removed from the results of every tool."""
        return NO_SECRETS

    def declaration_for(self, arguments: str) -> Declaration:
        """The declaration that applies to a call with these validated arguments."""
        return self.declaration

    def stubbed(self, handler: Callable[[dict[str, Any]], Any]) -> "Tool[..., Any]":
        """A copy of the tool that validates as usual but runs `handler` instead."""
        other = copy.copy(self)
        other.__class__, other._stub, other.reconcile = Tool, handler, None
        other.declaration = replace(self.declaration, delegates=False)
        other.__dict__.pop("fingerprint", None)
        return other

    def alias(self, name: str) -> "Tool[..., R]":
        """The same tool under another name. Given both, an agent offers only the original."""
        spec = replace(self.spec, name=name)
        other: Tool[..., R] = Tool(spec, self._function, self._options, self._signature)
        other._alias_of = self._alias_of or self
        return other

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of the definition, to which approvals are bound. Moving the code keeps it."""
        return self._fingerprint(self.spec.description, self.spec.input_schema)

    def has_fingerprint(self, stored: str) -> bool:
        """Whether a call that was recorded with `stored`, by any release, is for this tool."""
        return stored in (self.fingerprint, *self.earlier_fingerprints) or (
            isinstance(self._signature, Signature)
            and stored == self._fingerprint(*self._signature.as_first_released())
        )

    def _fingerprint(self, description: str, schema: Schema) -> str:
        # Defaults are left out, so that a new kind of declaration changes no stored fingerprint.
        plain = asdict(Declaration())
        declared = {key: v for key, v in asdict(self.declaration).items() if v != plain[key]}
        covered = [self.name, description, _in_any_order(schema), declared]
        return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()

    def validate(self, text: str) -> str:
        """Check a call's arguments, and return them as they will be shown, approved and used.

        Empty text, `""` or `null` in place of all the arguments is taken as `{}`. At any depth,
        `null` or `""` for an optional field whose type does not allow that value is taken as left
        out. A number too large for a float, such as `1e999`, is refused.

        A repeated key is refused even inside a `Json` string. An undeclared key is refused at any
        depth, unless the schema has `additionalProperties` or has no `properties`. A key that
        belongs to another alternative of a union is refused. Keys or items that would merge, such
        as `"1"` and `"01"` in a `dict[int, int]`, are refused.

        The function's defaults, at any depth, are written into the recorded arguments. A default
        that JSON would change, such as `math.inf` or a `SecretStr`, is left out of the record and
        reaches the tool as it is. If conversion changes a value, as when a `float` rounds it or a
        validator sorts a list, the record holds the changed value. A validator whose result would
        change again if it were read back, such as one that turns euros into cents, counts as part
        of the tool's function.

        A repeat is judged on converted values. `10.5` and `10.50`, one instant in two time zones,
        and a set in another order are each the same value. It makes no difference whether a default
        is written out, and a fresh id from a `default_factory` does not hide a repeat. With a
        ready-made schema, a string is compared by value if the schema also allows a number there,
        or if its `format` is `date-time`, `time`, `duration`, `decimal`, `email`, `ipv6` or `uuid`.

        Args:
            text: The arguments as JSON, as a model would write them.

        Raises:
            InvalidArguments: The arguments do not fit. The error names each bad field.
        """
        return self.validated(text).text

    def validated(self, text: str) -> Validated:
        """Like `validate`, with the digests by which a repeat of the call is known."""
        checked, values = self._settled(text)
        arguments, fields = checked, {}

        def reads_back(name: str, json: Any) -> bool:
            _, again = self._settled(exact_json.dumps(checked | {name: json}))
            return bool(again[name] == values[name])

        if isinstance(self._signature, Signature):
            arguments, fields = as_recorded(checked, values, reads_back), self._signature.fields
        # The policy must see every target that the tool will act on.
        for name in (name for name in self.declaration.targets if name not in arguments):
            if values.get(name, self._default(name)) not in (None, "", []):
                raise InvalidArguments({(name,): notices.NO_DEFAULT})
        text = exact_json.dumps(arguments)
        self._last_passed = text if arguments == checked else None
        if self.declaration.effect == "read":
            return Validated(text, ())
        if self._signature is None:
            checked = arguments = values = likeness.typed(arguments, self._checker.shape)
        recorded = {name: values[name] for name in arguments}
        return Validated(text, likeness.digests(checked, recorded, fields))

    def values(self, text: str) -> dict[str, Any]:
        """Return the converted arguments, as previews, checks and rules receive them.

        A missing argument is None. Sets, at any depth, iterate in the same sorted order in every
        process. An `Iterable` is given as a list.

        Args:
            text: The arguments as JSON.
        """
        arguments, values = self._settled(text)
        declared = resolved(self.spec.input_schema, self.spec.input_schema).get("properties", {})
        return dict.fromkeys(declared) | (values if self._signature else with_decimals(arguments))

    def invoke(self, text: str, context: Context) -> Any:
        """Run the tool. Only the gate calls this, after it has recorded the start."""
        arguments, values = self._read(text)
        if self._stub or self._signature is None:
            return (self._stub or self._function)(arguments)
        return self._signature.call(self._function, values, context)

    def _settled(self, text: str) -> tuple[dict[str, Any], dict[str, Any]]:
        arguments, values = self._read(text)
        for name, value in values.items() if self._signature else ():
            try:
                values[name] = settled(value, {})
            except (pydantic.ValidationError, ToolError) as error:  # from an item of an Iterable
                why = str(error) if isinstance(error, ToolError) else error.errors()[0]["msg"]
                raise InvalidArguments({(name,): why}) from None
        return arguments, values

    def _read(self, text: str) -> tuple[dict[str, Any], dict[str, Any]]:
        given = parse(text)
        if self._signature and type(given) is dict:  # null is fine for `x: str = None`
            given = {
                k: v for k, v in given.items() if v is not None or self._default(k, ...) is not None
            }
        # A call is read again when it is judged and when it runs, mostly straight afterwards.
        is_known = text == self._last_passed
        arguments, problems = (
            (given, {}) if is_known else self._checker.check(given, drops_blanks=True)
        )
        try:
            values = self._signature.convert(arguments) if self._signature else arguments
        except InvalidArguments as error:
            refused = blanks.blamed_by_pydantic(error.problems, arguments, self._checker.shape)
            if not problems and blanks.drop(arguments, self._checker.shape, refused):
                return self._read(exact_json.dumps(arguments))  # only pydantic checks patterns
            named = {path[:1] for path in problems}
            problems |= {path: why for path, why in error.problems.items() if path[:1] not in named}
        if problems:
            raise InvalidArguments(problems)
        return arguments, values

    def _default(self, name: str, otherwise: object = None) -> Any:
        described = self.spec.input_schema.get("properties", {}).get(name)
        return described.get("default", otherwise) if isinstance(described, dict) else otherwise

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(
        self: "Tool[Concatenate[Any, Rest], R]", instance: object, owner: type | None = None
    ) -> "Tool[Rest, R]": ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None or not self._needs_self:
            return self
        bound = copy.copy(self)
        bound._function, bound._needs_self = functools.partial(self._function, instance), False
        bound.__dict__["__wrapped__"] = bound._function
        return bound

    def __repr__(self) -> str:
        return f"<Tool {self.name}: {self.declaration.effect}>"


@overload
def tool(
    function: Callable[P, R], /, *, name: str | None = None, **options: Unpack[Options]
) -> Tool[P, R]: ...
@overload
def tool(
    *, name: str | None = None, **options: Unpack[Options]
) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    **options: Unpack[Options],
) -> Any:
    """Make a tool of a typed function or method, sync or async.

    **The description.** A parameter's docstring entry becomes that parameter's description.
    Everything else stays in the tool's description, including notes, examples and entries whose
    name matches no parameter. Only plain types such as `(int, optional)`, and the entries of
    parameters that the model does not see, are left out. A parameter's `Field(description=...)`,
    its `Annotated[int, "text"]` and its docstring entry are joined in that order.

    **Types.** `typing.TypedDict` works on Python 3.11 too. A parameter with no type takes the type
    of its default, if that is a string, number or boolean. A type that is imported under `if
    TYPE_CHECKING:` is imported when the tool is defined, except for a return type and the `Deps` in
    `Context[Deps]`. Under `from __future__ import annotations`, a type that is local to a function
    is found if the tool is made before that function returns. `*args` and `**kwargs` are an error
    unless their names begin with an underscore, as in `**_`, in which case they are left empty. A
    default that holds one of the agent's declared secrets is an error at start-up.

    **The result.** A value is never shown as its `repr`. NUL and lone surrogates become U+FFFD.
    Handrail imports no library in order to read that library's values. A named tuple, an attrs
    class, a msgspec `Struct` or a `SimpleNamespace` becomes an object. The last three leave out
    names that start with `_`, and attrs leaves out fields with `repr=False`.

    **Tables.** A masked NumPy value becomes `null`. In a database row, a second column named `id`
    becomes `id_2`. A pandas index comes first, unless it only counts from 0, and pandas' NaN, NaT
    and NA become `null`. A series gives its values, under its name if it has one. A series with a
    named or repeating index becomes a table. A SQLAlchemy ORM object leaves out relationships,
    deferred columns and names that start with `_`.

    **Lazy results.** Iterables, async iterables, awaitables and futures anywhere in a result are
    run to their end as part of the call, and so are a pydantic model's computed fields and
    serializers. Each item is kept as it was when it was yielded. If that code raises, even a
    `ToolError`, the outcome of an effect is unknown. The size limit does not cover an iterator that
    a computed field or serializer returns, because pydantic reads it.

    Args:
        function: The function. A decorated function, a bound method, a partial or a callable object
            is read like the function inside it.
        name: The tool's name. The default is the name of the function, or of a callable object's
            class. It is adapted to what each provider accepts.
        **options: The tool's `effect` and the other fields of `Options`.
    """
    scope = dict(sys._getframe(1).f_locals)  # postponed annotations may name local classes

    def define(function: Callable[..., Any]) -> Tool[..., Any]:
        if not callable(function) or inspect.isclass(function):
            raise UsageError(f'{function!r} is not a function. Write @tool(effect="read") on one.')
        is_method = _is_unbound_method(function)
        signature = Signature(function, scope, is_method)
        inner = _wrapped_tool(function)
        own_name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        named = name or (inner.name if inner else own_name)
        spec = ToolSpec(named, signature.description, signature.schema, signature.output_schema)
        made = Tool(spec, function, inner._options | options if inner else options, signature)
        made._needs_self = is_method
        return made

    return define if function is None else define(function)


def by_name(tools: Iterable[Any]) -> dict[str, Tool[..., Any]]:
    """Index tools by name. A plain function becomes an irreversible tool."""
    if not isinstance(tools, Iterable):
        raise UsageError("Give the tools as a list, even if there is only one.")
    found: dict[str, Tool[..., Any]] = {}
    for given in tools:
        each = given if isinstance(given, Tool) else tool(given)
        if each._needs_self:
            raise UsageError(f"Tool {each.name} is a method. Take it from an instance.")
        if found.setdefault(each.name, each) is not each:
            raise UsageError(f"Two tools are named {each.name}. Rename one with @tool(name=...).")
    return {
        name: each
        for name, each in found.items()
        if not each._alias_of or found.get(each._alias_of.name) is not each._alias_of
    }


def _wrapped_tool(function: Any) -> Tool[..., Any] | None:
    """The tool inside a decorator or a partial, whose declarations still hold."""
    while function is not None and not isinstance(function, Tool):
        is_partial = isinstance(function, functools.partial)
        function = function.func if is_partial else getattr(function, "__wrapped__", None)
    return function


def _in_any_order(schema: Any, is_default: bool = False) -> Any:
    """The schema with the lists in its defaults sorted, since a set's order varies by process."""
    if isinstance(schema, dict):
        return {k: _in_any_order(v, is_default or k == "default") for k, v in schema.items()}
    if isinstance(schema, list):
        items = [_in_any_order(item, is_default) for item in schema]
        return sorted(items, key=repr) if is_default else items
    return schema


def _is_unbound_method(function: Callable[..., Any]) -> bool:
    """In a class body a method is still a plain function, known only by its name and `self`."""
    owner = getattr(function, "__qualname__", "").rpartition(".")[0]
    in_class = bool(owner) and not owner.endswith("<locals>") and not inspect.ismethod(function)
    return in_class and next(iter(inspect.signature(function).parameters), "") in ("self", "cls")
