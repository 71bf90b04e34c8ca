"""A tool: what the model is told, what its author declares, and the code behind it."""

import copy
import functools
import hashlib
import inspect
import json
import math
import re
import sys
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import (
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    Self,
    TypedDict,
    TypeVar,
    Unpack,
    overload,
)

import jsonschema_rs

from handrail.core import exact_json
from handrail.core.errors import UsageError
from handrail.core.values import Declaration, Effect, Schema, ToolSpec
from handrail.tools.arguments import Checker, InvalidArguments, parse
from handrail.tools.context import Context
from handrail.tools.signature import Signature

DEFAULT_TIMEOUT = 30.0
_NAME = re.compile(r"[\w.:/-]{1,128}")

P = ParamSpec("P")
Rest = ParamSpec("Rest")
R = TypeVar("R")


class Options(TypedDict, total=False):
    """What `@tool` and `Tool.from_schema` take."""

    effect: Effect
    """`read` changes nothing, `write` can be undone, `irreversible` (the default) cannot."""
    trusted: bool
    """The result cannot hold text from outsiders, such as mail, web pages or clients' notes."""
    outbound: bool
    """A read whose arguments choose where data goes, such as a URL."""
    targets: Sequence[str]
    """The parameters that say whom or what the call affects."""
    idempotent: bool
    """Running it twice with one idempotency key has the effect of running it once."""
    timeout: float
    """Seconds that the gate waits for a result."""


class Binder(Protocol):
    """Turns checked JSON into Python values, and those into a call."""

    def defaults(self) -> dict[str, Any]: ...

    def convert(self, arguments: dict[str, Any]) -> dict[str, Any]: ...

    def call(
        self, function: Callable[..., Any], values: dict[str, Any], context: Context
    ) -> Any: ...


class Tool(Generic[P, R]):
    """Made by `@tool` or `Tool.from_schema`. Calling it yourself just calls your function."""

    def __init__(
        self,
        spec: ToolSpec,
        function: Callable[P, R],
        options: Options,
        signature: Binder | None = None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        if not _NAME.fullmatch(spec.name):
            raise UsageError(
                f"{spec.name!r} cannot name a tool. Use up to 128 letters, digits and _.:/-"
            )
        self.spec = spec
        self.declaration = _declaration(spec, options)
        self.timeout = options.get("timeout", DEFAULT_TIMEOUT)
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout < math.inf:
            raise UsageError(f"The timeout of tool {spec.name} must be finite and above 0.")
        self._function: Callable[..., R] = function
        self._signature = signature
        self._defaults = signature.defaults() if signature else {}
        self._needs_self = False
        try:
            self._checker = Checker(spec.input_schema)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            reason = str(error).splitlines()[0]
            raise UsageError(f"The schema of tool {spec.name} is invalid: {reason}") from None

    @staticmethod
    def from_schema(
        name: str,
        description: str,
        input_schema: Mapping[str, Any],
        handler: Callable[[dict[str, Any]], R],
        **options: Unpack[Options],
    ) -> "Tool[[dict[str, Any]], R]":
        """A tool from a ready-made JSON Schema. `handler` takes the arguments as one dict."""
        if not isinstance(input_schema, Mapping) or input_schema.get("type", "object") != "object":
            raise UsageError(f'The schema of tool {name} must have "type": "object".')
        schema: Schema = {"type": "object", **copy.deepcopy(dict(input_schema))}
        return Tool(ToolSpec(name, description, schema), handler, options)

    @property
    def name(self) -> str:
        return self.spec.name

    @functools.cached_property
    def fingerprint(self) -> str:
        """Covers the definition, and never a module or path. An approval is bound to it."""
        # Defaults are left out, so that a new kind of declaration changes no stored fingerprint.
        plain = asdict(Declaration())
        declared = {key: v for key, v in asdict(self.declaration).items() if v != plain[key]}
        covered = [self.name, self.spec.description, self.spec.input_schema, declared]
        return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()

    def validate(self, text: str) -> str:
        """The arguments as they will be shown, approved and used. Raises InvalidArguments."""
        arguments, _ = self._read(text)
        omitted = {name: value for name, value in self._defaults.items() if name not in arguments}
        return exact_json.dumps(arguments | omitted)

    def invoke(self, text: str, context: Context) -> Any:
        """Run the tool. Only the gate calls this, after it has recorded the start."""
        arguments, values = self._read(text)
        if self._signature is None:
            return self._function(arguments)
        return self._signature.call(self._function, values, context)

    def _read(self, text: str) -> tuple[dict[str, Any], dict[str, Any]]:
        given = parse(text)
        for name, default in self._defaults.items():
            # A default need not fit its own type (`x: str = None`), so it is not checked.
            if name in given and _is_default(given, name, default):
                del given[name]
        arguments, problems = self._checker.check(given)
        try:
            values = self._signature.convert(arguments) if self._signature else arguments
        except InvalidArguments as error:
            named = {path[:1] for path in problems}
            problems |= {path: why for path, why in error.problems.items() if path[:1] not in named}
        if problems:
            raise InvalidArguments(problems)
        return arguments, values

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
    """Make a tool of a typed function or method, sync or async. Its docstring describes it."""
    scope = dict(sys._getframe(1).f_locals)  # postponed annotations may name local classes

    def define(function: Callable[..., Any]) -> Tool[..., Any]:
        if not callable(function) or inspect.isclass(function):
            raise UsageError(f'{function!r} is not a function. Write @tool(effect="read") on one.')
        is_method = _is_unbound_method(function)
        signature = Signature(function, scope, is_method)
        named = name or getattr(getattr(function, "func", function), "__name__", "")
        spec = ToolSpec(named, signature.description, signature.schema, signature.output_schema)
        made = Tool(spec, function, options, signature)
        made._needs_self = is_method
        return made

    return define if function is None else define(function)


def by_name(tools: Iterable[Callable[..., Any]]) -> dict[str, Tool[..., Any]]:
    """Index tools by name. A plain function becomes an irreversible tool."""
    found: dict[str, Tool[..., Any]] = {}
    for given in tools:
        each = given if isinstance(given, Tool) else tool(given)
        if each._needs_self:
            raise UsageError(f"Tool {each.name} is a method. Take it from an instance.")
        if found.setdefault(each.name, each) is not each:
            raise UsageError(f"Two tools are named {each.name}. Rename one with @tool(name=...).")
    return found


def _declaration(spec: ToolSpec, options: Options) -> Declaration:
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise UsageError(
            f"Tool {spec.name} has no option {unknown[0]}. "
            f"Use {', '.join(Options.__annotations__)}."
        )
    effect = options.get("effect", "irreversible")
    if effect not in typing.get_args(Effect):
        raise UsageError(
            f'The effect of tool {spec.name} must be "read", "write" or "irreversible", '
            f"not {effect!r}."
        )
    given = options.get("targets", ())
    targets = (given,) if isinstance(given, str) else tuple(given)
    for target in targets:
        if target not in spec.input_schema.get("properties", {}):
            raise UsageError(f"Tool {spec.name} has no parameter {target} to be its target.")
    flags = {flag: options.get(flag, False) for flag in ("trusted", "outbound", "idempotent")}
    if not all(isinstance(value, bool) for value in flags.values()):
        raise UsageError(f"{', '.join(flags)} of tool {spec.name} must each be True or False.")
    return Declaration(effect, targets=targets, assumed="effect" not in options, **flags)  # type: ignore[arg-type]


def _is_default(given: dict[str, Any], name: str, default: Any) -> bool:
    repeated = isinstance(given, exact_json.Ambiguous) and name in given.repeated
    value = given[name]
    if repeated or not exact_json.is_plain(value):
        return False
    return exact_json.dumps(value) == exact_json.dumps(default)


def _is_unbound_method(function: Callable[..., Any]) -> bool:
    """In a class body a method is still a plain function, known only by its name and `self`."""
    owner = getattr(function, "__qualname__", "").rpartition(".")[0]
    in_class = bool(owner) and not owner.endswith("<locals>") and inspect.isfunction(function)
    return in_class and next(iter(inspect.signature(function).parameters), "") in ("self", "cls")
