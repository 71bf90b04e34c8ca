"""What a tool's author declares about it."""

import typing
from collections.abc import Awaitable, Callable, Collection
from typing import Any, TypedDict

from handrail.core.errors import UsageError
from handrail.core.values import Declaration, Effect, ToolSpec

DEFAULT_TIMEOUT = 30.0
_MAX_TIMEOUT = 7 * 24 * 3600


class Options(TypedDict, total=False):
    """What `@tool` and `Tool.from_schema` take."""

    effect: Effect
    """`read` changes nothing, `write` can be undone, `irreversible` (the default) cannot."""
    trusted: bool
    """The result cannot hold text from outsiders, such as mail, web pages or clients' notes."""
    outbound: bool
    """A read whose arguments choose where data goes, such as a URL."""
    targets: Collection[str]
    """The parameters that say whom or what the call affects."""
    idempotent: bool
    """Running it twice with one idempotency key has the effect of running it once."""
    timeout: float
    """Seconds that the gate waits for a result. No limit of the run cuts them short."""
    preview: Callable[..., str | Awaitable[str]]
    """Says what a call will do, for the approver. It names the arguments that it needs."""
    check: Callable[..., object]
    """Raises ToolError to refuse a call before anyone is asked. It names the arguments it needs."""
    reconcile: Callable[..., object]
    """Asks the real system when an outcome is unknown. It names the arguments that it needs.

    It returns the result if the effect happened, and raises ToolError if it did not and cannot.
    """
    directory: Callable[..., bool | Awaitable[bool]]
    """Says whether you know its argument `target`, so that a call to it raises no alarm."""


def declaration(spec: ToolSpec, options: Options) -> Declaration:
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        known = ", ".join(Options.__annotations__)
        raise UsageError(f"Tool {spec.name} has no option {unknown[0]}. Use {known}.")
    effect = options.get("effect", "irreversible")
    if effect not in typing.get_args(Effect):
        raise UsageError(
            f'The effect of tool {spec.name} must be "read", "write" or "irreversible", '
            f"not {effect!r}."
        )
    if effect == "read" and options.get("reconcile"):
        raise UsageError(f"Tool {spec.name} only reads, so it has no effect to reconcile.")
    given = options.get("targets", ())
    targets = (given,) if isinstance(given, str) else tuple(sorted(given))
    for target in targets:
        if target not in spec.input_schema.get("properties", {}):
            raise UsageError(f"Tool {spec.name} has no parameter {target} to be its target.")
    flags: dict[str, Any] = {
        flag: options.get(flag, False) for flag in ("trusted", "outbound", "idempotent")
    }
    if not all(isinstance(value, bool) for value in flags.values()):
        raise UsageError(f"{', '.join(flags)} of tool {spec.name} must each be True or False.")
    return Declaration(effect, targets=targets, assumed="effect" not in options, **flags)


def timeout(spec: ToolSpec, options: Options) -> float:
    seconds = options.get("timeout", DEFAULT_TIMEOUT)
    if not isinstance(seconds, int | float) or not 0 < seconds <= _MAX_TIMEOUT:
        raise UsageError(f"The timeout of tool {spec.name} must be finite: above 0, up to a week.")
    return seconds
