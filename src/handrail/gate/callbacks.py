"""Users' conditions, reasons, checks and previews, with what each of them asks to be given."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from handrail.core.errors import UsageError
from handrail.core.values import ToolSpec
from handrail.policy import conditions
from handrail.policy.conditions import Facts
from handrail.policy.fingerprints import fingerprint
from handrail.tools.context import Context
from handrail.tools.signature import context_parameters


class Callback:
    """A function that names the arguments that it needs, and `principal` or a `Context`."""

    def __init__(self, function: Any, what: str) -> None:
        if not callable(function):
            raise UsageError(f"{what} must be a function of the tool's arguments.")
        self._function = function
        self.digest, self.is_live, _, may_block = fingerprint(function)
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self.needs_thread = may_block and not self.is_async
        """One that only computes is quicker than the switch to a thread."""
        found = inspect.signature(function).parameters.values()
        self._takes_all = any(each.kind is each.VAR_KEYWORD for each in found)
        # What a partial has fixed must not give way to a model's argument of the same name.
        self._fixed = function.keywords if isinstance(function, functools.partial) else {}
        self._named = {
            each.name: each
            for each in found
            if each.kind is not each.VAR_KEYWORD and each.name not in self._fixed
        }
        self._typed = context_parameters(function)
        self.takes_context = bool(self._typed)

    def check(self, spec: ToolSpec, what: str) -> None:
        """Raise UsageError if the function names what a call of this tool cannot give it."""
        properties = spec.input_schema.get("properties", ())
        for name, parameter in self._named.items():
            if name == "principal" and name in properties:
                raise UsageError(
                    f"{what}: principal is also an argument of {spec.name}. Rename that."
                )
            self.takes_context |= name == "context" and name not in properties
            is_ours = name in ("principal", "context", *self._typed)
            if not is_ours and parameter.default is parameter.empty:
                conditions.schema_of(name, spec, what)

    def __call__(self, facts: Facts, context: Callable[[], Context]) -> Any:
        values = facts.values
        given = dict(values) if self._takes_all else {}
        for name in self._named:
            # A lambda cannot have annotations, so it names its `context` instead.
            if name in self._typed or (name == "context" and name not in values):
                given[name] = context()
            elif name in values or name == "principal":
                given[name] = values.get(name, facts.principal)
        return self._function(**given | self._fixed)
