"""What a user's function is made of, so that its answer about a past call can be used again.

It also tells whether a refusal's text may quote data, whether a tool uses the state, and whether a
function needs a thread.
"""

import builtins
import dis
import enum
import functools
import hashlib
import inspect
import re
import sys
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

_CONSTANT = (
    *(type(None), int, float, str, bytes, range, Decimal),
    *(date, time, timedelta, enum.Enum, re.Pattern),
)
_COMPUTING_MODULES = frozenset(
    """_functools _operator builtins collections datetime decimal fnmatch fractions functools
    ipaddress itertools json math operator re statistics string unicodedata""".split()  # noqa: SIM905
)
_LOOKING_OUTSIDE = frozenset(
    ["deps", "now", "today", "utcnow", "open", "input", "getattr", "globals"]
)
_INSTALLED = (sys.prefix, sys.base_prefix, "<frozen")
_MAX_PARTS = 2000  # so that a database in a dict is not read whole


class Fingerprint(NamedTuple):
    digest: str
    """It covers the code, and the functions and values that the code names."""
    is_live: bool
    """The function may read something that changes, such as a database, a list or the time."""
    names: frozenset[str]
    """Every global and attribute that the code names."""
    may_block: bool
    """It is live, or has a loop that need not end."""


_first_seen = weakref.WeakKeyDictionary[Any, dict[int, str]]()


def fingerprint(function: Callable[..., Any]) -> Fingerprint:
    known = _first_seen.setdefault(function, {}) if isinstance(function, FunctionType) else {}
    walk = _Walk(known, _package(getattr(function, "func", function)))
    digest = hashlib.sha256(walk.text(function, set(), 0).encode()).hexdigest()[:12]
    is_live = walk.is_live or not walk.names.isdisjoint(_LOOKING_OUTSIDE)
    may_block = is_live or walk.has_while or "itertools" in walk.names
    return Fingerprint(digest, is_live, frozenset(walk.names), may_block)


@dataclass
class _Walk:
    containers: dict[int, str]
    """Each list, set and dict as it first was. A later change is data, and not a new rule."""
    package: str
    is_live: bool = False
    has_while: bool = False
    parts: int = 0
    seen: set[int] = field(default_factory=set)
    names: set[str] = field(default_factory=set)

    def text(self, value: Any, wanted: set[str], depth: int) -> str:
        """`wanted` are the attributes that the code which leads to `value` may take from it."""
        self.parts += 1
        if isinstance(value, _CONSTANT):
            return ascii(value)
        if _only_computes(value):
            return str(value.__name__)
        user = value.func if isinstance(value, functools.partial) else value
        if isinstance(user, FunctionType):
            wanted = _names(user.__code__)
        is_too_large = self.parts > _MAX_PARTS or depth > 30
        self.is_live |= is_too_large
        inside = [] if is_too_large else self._inside(value, wanted)
        texts = [self.text(each, wanted, depth + 1) for each in inside]
        texts = sorted(texts) if isinstance(value, set | frozenset) else texts
        text = f"{type(value).__name__}({','.join(texts)})"
        is_container = isinstance(value, list | set | dict)
        return self.containers.setdefault(id(value), text) if is_container else text

    def _inside(self, value: Any, wanted: set[str]) -> list[Any]:
        if isinstance(value, tuple | frozenset):
            return list(value)
        if isinstance(value, functools.partial):
            return [value.func, value.args, *value.keywords.items()]
        if isinstance(value, CodeType):
            steps = list(dis.get_instructions(value))
            fors = {step.offset for step in steps if step.opname in ("FOR_ITER", "SEND")}
            self.has_while |= any("BACKWARD" in x.opname and x.argval not in fors for x in steps)
            return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
        if isinstance(value, FunctionType) and not self._is_a_librarys(value):
            is_new = id(value) not in self.seen  # it may call itself
            self.seen.add(id(value))
            self.names |= wanted
            return [value.__code__, *self._named_by(value)] if is_new else []
        self.is_live |= not isinstance(value, enum.EnumType)
        if isinstance(value, list | set | dict) and len(value) <= _MAX_PARTS:
            return list(value.items() if isinstance(value, dict) else value)
        if inspect.ismethod(value):
            return _attributes(value.__self__, {value.__name__})
        if isinstance(value, FunctionType):  # a library's decorator may hold the user's function
            return [value.__name__, getattr(value, "__wrapped__", None)]
        return _attributes(value, wanted | {"__call__", "__wrapped__"})

    def _is_a_librarys(self, function: FunctionType) -> bool:
        """Its insides differ from one process to the next, and are not what a user changes."""
        is_installed = function.__code__.co_filename.startswith(_INSTALLED)
        return is_installed and _package(function) != self.package

    def _named_by(self, function: FunctionType) -> Iterator[Any]:
        yield from (function.__defaults__, *(function.__kwdefaults__ or {}).items())
        for cell in function.__closure__ or ():
            try:
                yield cell.cell_contents
            except ValueError:  # it gets its value later
                self.is_live = True
        for step in _steps(function.__code__):
            self.is_live |= step.opname == "IMPORT_NAME"
            if step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__:
                yield function.__globals__[step.argval]
            elif step.opname == "LOAD_GLOBAL" and not hasattr(builtins, step.argval):
                self.is_live = True  # it is defined later


def _attributes(owner: Any, wanted: set[str]) -> list[Any]:
    """Those that are wanted, and those that they name in turn. No property is run."""
    found: dict[str, Any] = {}
    for name in (queue := sorted(wanted)):
        if name not in found and (value := inspect.getattr_static(owner, name, None)) is not None:
            if isinstance(value, MemberDescriptorType) and not isinstance(owner, type):
                value = getattr(owner, name, None)  # a slot
            if isinstance(value, property | classmethod | staticmethod):
                value = value.fget if isinstance(value, property) else value.__func__
            found[name] = value
            queue += sorted(_names(value.__code__)) if isinstance(value, FunctionType) else ()
    return list(found.items())


def _package(function: Any) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _only_computes(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__ in _COMPUTING_MODULES
    if isinstance(value, type) and issubclass(value, BaseException):
        return True
    is_code = isinstance(value, type) or inspect.isroutine(value)
    return is_code and getattr(value, "__module__", None) in _COMPUTING_MODULES


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        yield from _steps(inner) if isinstance(inner, CodeType) else ()
