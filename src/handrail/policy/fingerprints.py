"""What a user's function is made of, so that its answer about a past call can be used again.

Only rehearsal and the trust in a refusal's text rest on this. No call is let through by it.
"""

import builtins
import dis
import enum
import functools
import hashlib
import inspect
import re
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

_CONSTANT = (
    *(type(None), int, float, str, bytes, range, Decimal),
    *(date, time, timedelta, enum.Enum, re.Pattern),
)
_COMPUTING_MODULES = frozenset(
    """_functools _operator builtins collections datetime decimal fnmatch fractions functools
    ipaddress itertools json math operator re statistics string unicodedata""".split()  # noqa: SIM905
)
_LOOKING_OUTSIDE = frozenset(["deps", "now", "today", "utcnow", "open", "getattr", "globals"])
_MAX_PARTS = 2000  # so that a database in a dict is not read whole


class Fingerprint(NamedTuple):
    digest: str
    """It covers the code, the functions that it names, and the values that it names as they are."""
    is_live: bool
    """The function may read something that changes, such as a database, a list or the time."""


_first_seen = weakref.WeakKeyDictionary[Any, dict[int, str]]()


def fingerprint(function: Callable[..., Any]) -> Fingerprint:
    known = _first_seen.setdefault(function, {}) if isinstance(function, FunctionType) else {}
    text = (walk := _Walk(known)).text(function)
    return Fingerprint(hashlib.sha256(text.encode()).hexdigest()[:12], walk.is_live)


@dataclass
class _Walk:
    containers: dict[int, str]
    """Each list, set and dict as it first was. A later change is data, and not a new rule."""
    is_live: bool = False
    parts: int = 0
    seen: set[int] = field(default_factory=set)

    def text(self, value: Any, depth: int = 0) -> str:
        self.parts += 1
        if isinstance(value, _CONSTANT):
            return ascii(value)
        if _only_computes(value):
            return str(value.__name__)
        is_too_large = self.parts > _MAX_PARTS or depth > 30
        self.is_live |= is_too_large
        texts = [self.text(x, depth + 1) for x in ([] if is_too_large else self._inside(value))]
        texts = sorted(texts) if isinstance(value, set | frozenset) else texts
        text = f"{type(value).__name__}({','.join(texts)})"
        is_container = isinstance(value, list | set | dict)
        return self.containers.setdefault(id(value), text) if is_container else text

    def _inside(self, value: Any) -> list[Any]:
        if isinstance(value, tuple | frozenset):
            return list(value)
        if isinstance(value, functools.partial):
            return [value.func, value.args, *value.keywords.items()]
        if isinstance(value, CodeType):
            names = (value.co_names, value.co_varnames)
            return [value.co_code, *names, value.co_consts]
        if isinstance(value, FunctionType):
            is_new = id(value) not in self.seen  # it may call itself
            self.seen.add(id(value))
            return [value.__code__, *self._named_by(value)] if is_new else []
        self.is_live = True
        if isinstance(value, list | set | dict) and len(value) <= _MAX_PARTS:
            return list(value.items() if isinstance(value, dict) else value)
        if isinstance(value, ModuleType | type):
            return [value.__name__]
        code = getattr(value, "__func__", None) if inspect.ismethod(value) else None
        code = code or (type(value).__call__ if callable(value) else None)
        return [code] if isinstance(code, FunctionType) else []

    def _named_by(self, function: FunctionType) -> Iterator[Any]:
        yield from (function.__defaults__, *(function.__kwdefaults__ or {}).items())
        for cell in function.__closure__ or ():
            try:
                yield cell.cell_contents
            except ValueError:  # it gets its value later
                self.is_live = True
        for step in _steps(function.__code__):
            name = step.argval if step.opcode in dis.hasname else None
            self.is_live |= name in _LOOKING_OUTSIDE or step.opname == "IMPORT_NAME"
            if step.opname == "LOAD_GLOBAL" and name in function.__globals__:
                yield function.__globals__[name]
            elif step.opname == "LOAD_GLOBAL" and not hasattr(builtins, str(name)):
                self.is_live = True  # it is defined later


def _only_computes(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__ in _COMPUTING_MODULES
    if isinstance(value, type) and issubclass(value, BaseException | enum.Enum):
        return True
    is_code = isinstance(value, type) or inspect.isroutine(value)
    return is_code and getattr(value, "__module__", None) in _COMPUTING_MODULES


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        yield from _steps(inner) if isinstance(inner, CodeType) else ()
