"""Annotations from which a type checker infers the type of `deps` that a list of tools needs."""

from collections.abc import Callable, Iterable
from typing import Any, Concatenate, TypeAlias

from typing_extensions import TypeVar

from handrail.tools.context import Context

DepsT = TypeVar("DepsT", default=Any, contravariant=True)
"""The type of `deps` that the tools need. It is Any if none of them says."""
OtherT = TypeVar("OtherT", default=Any)
"""A tool without a Context. As a Callable it would match every tool, and hide `DepsT` from mypy."""
_ResultT = TypeVar("_ResultT", default=Any)

# Python's types cannot say "a parameter in any position", so the positions are listed.
_Taking: TypeAlias = (
    Callable[Concatenate[Context[DepsT], ...], _ResultT]
    | Callable[Concatenate[Any, Context[DepsT], ...], _ResultT]
    | Callable[Concatenate[Any, Any, Context[DepsT], ...], _ResultT]
    | Callable[Concatenate[Any, Any, Any, Context[DepsT], ...], _ResultT]
    | Callable[Concatenate[Any, Any, Any, Any, Context[DepsT], ...], _ResultT]
    | Callable[Concatenate[Any, Any, Any, Any, Any, Context[DepsT], ...], _ResultT]
    | Callable[Concatenate[Any, Any, Any, Any, Any, Any, Context[DepsT], ...], _ResultT]
    | Callable[Concatenate[Any, Any, Any, Any, Any, Any, Any, Context[DepsT], ...], _ResultT]
)

# The first member takes the tools with a bare Context, whose Any would spread to `DepsT` in
# pyright. It allows any result, but makes the alias recursive. Only for a recursive alias does mypy
# look at each tool of a mixed list, and try the other members of a union before a bare variable.
Tools: TypeAlias = Iterable[
    _Taking[object, "object | Tools[Any, Any]"] | _Taking[DepsT, Any] | OtherT
]
"""Tools, functions and methods, with or without a `Context` parameter."""
