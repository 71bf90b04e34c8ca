"""Resolving a function's annotations, whose names may be local or exist only for type checkers."""

import ast
import contextlib
import copy
import functools
import inspect
import linecache
import typing
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, TypeVar

from handrail.tools.context import Context

T = TypeVar("T")


class Namespace:
    """The names that the annotations of `function` can use.

    `owner` is its class, if it is a method. `fallback` holds the names where it was made a tool.
    """

    def __init__(self, function: Any, owner: type, fallback: Mapping[str, Any]) -> None:
        self._globals: dict[str, Any] = getattr(function, "__globals__", {})
        self._file = getattr(getattr(function, "__code__", None), "co_filename", "")
        self._tried: set[str | None] = set()
        self.names = {**fallback, **self._globals, **_locals_around(function)}
        for base in owner.__mro__:
            if base.__qualname__ == getattr(function, "__qualname__", "").rpartition(".")[0]:
                self.names |= {k: v for k, v in vars(base).items() if isinstance(v, type)}
        self.names |= {x.__name__: x for x in getattr(function, "__type_params__", ())}

    def resolved(self, annotation: Any) -> Any:
        """Raises NameError for a name that is not defined at run time."""
        holder = SimpleNamespace(__annotations__={"it": annotation})
        return typing.get_type_hints(holder, self.names, dict(self.names), True)["it"]

    def importing(self, work: Callable[[], T]) -> T:
        """Do `work`, and fetch each name that it misses from under `if TYPE_CHECKING:`."""
        while True:
            try:
                return work()
            except NameError as error:
                statements = _for_type_checkers(self._source()).get(error.name or "")
                if not statements or error.name in self._tried:
                    raise
                self._tried.add(error.name)
                for statement in statements:
                    with contextlib.suppress(Exception):  # then the name is missed again
                        self.importing(functools.partial(exec, statement, self.names))

    def is_context(self, annotation: Any) -> bool:
        """Whether `annotation` is `Context`, alone or in a union. It need not resolve."""
        annotation = getattr(annotation, "__forward_arg__", annotation)
        if isinstance(annotation, str):
            try:
                return self._spells_context(ast.parse(annotation.strip(), mode="eval").body)
            except (SyntaxError, RecursionError):
                return False
        origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
        if origin in (Annotated, typing.Union, UnionType):
            return any(map(self.is_context, inner[:1] if origin is Annotated else inner))
        with contextlib.suppress(AttributeError, NameError, RecursionError):
            return self.is_context(annotation.__value__)  # from a `type` statement
        return (origin or annotation) is Context

    def _spells_context(self, node: ast.expr) -> bool:
        if isinstance(node, ast.BinOp):
            return self._spells_context(node.left) or self._spells_context(node.right)
        if isinstance(node, ast.Subscript):
            inner = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            wrappers = {"Annotated": inner[:1], "Optional": inner, "Union": inner}
            found = wrappers.get(ast.unparse(node.value).rpartition(".")[2], [node.value])
            return any(map(self._spells_context, found))
        text = ast.unparse(node)
        try:
            return self.is_context(self.importing(lambda: eval(text, self.names)))
        except Exception:
            is_imported = text in _for_type_checkers(self._source())  # from a missing library
            return text in ("Context", "handrail.Context") and not is_imported

    def _source(self) -> str:
        return "".join(linecache.getlines(self._file, self._globals))


def _locals_around(function: Any) -> dict[str, Any]:
    """The local names of the functions and classes that are still running around a definition."""
    found: dict[str, Any] = {}
    frame, name = inspect.currentframe(), getattr(function, "__qualname__", "")
    while frame := frame and frame.f_back:
        is_near = frame.f_globals is getattr(function, "__globals__", None)
        if is_near and name.startswith(f"{frame.f_code.co_qualname}."):
            found = {**frame.f_locals, **found}
    cells = getattr(function, "__closure__", None) or ()
    for free, cell in zip(function.__code__.co_freevars if cells else (), cells, strict=True):
        with contextlib.suppress(ValueError):  # it is not assigned yet
            found[free] = cell.cell_contents
    return found


@functools.lru_cache(16)
def _for_type_checkers(source: str) -> dict[str, list[str]]:
    """For each name, the imports or aliases that define it under `if TYPE_CHECKING:`."""
    found: dict[str, list[str]] = {}
    with contextlib.suppress(SyntaxError):
        for block in ast.walk(ast.parse(source if "TYPE_CHECKING" in source else "")):
            test = ast.unparse(block.test) if isinstance(block, ast.If) else ""
            if isinstance(block, ast.If) and test.rpartition(".")[2] == "TYPE_CHECKING":
                for name, statement in _definitions(block.body):
                    found.setdefault(name, []).append(ast.unparse(statement))
    return found


def _definitions(statements: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt]]:
    for each in statements:
        if isinstance(each, ast.Import | ast.ImportFrom):
            for alias in each.names:
                alone = copy.copy(each)
                alone.names = [alias]
                yield alias.asname or alias.name.partition(".")[0], alone
        elif isinstance(each, ast.Assign | ast.AnnAssign):
            yield (
                ast.unparse(each.targets[0] if isinstance(each, ast.Assign) else each.target),
                each,
            )
