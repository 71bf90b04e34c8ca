"""What a tool's author declares about it."""

import typing
from collections.abc import Awaitable, Callable, Collection
from typing import Any, TypedDict

from handrail.core.errors import UsageError
from handrail.core.values import Declaration, Effect, ToolSpec

DEFAULT_TIMEOUT = 30.0
_MAX_TIMEOUT = 7 * 24 * 3600


class Options(TypedDict, total=False):
    """The keyword arguments that `@tool` and `Tool.from_schema` take."""

    effect: Effect
    """What the tool does to the world. The default is `irreversible`.

    A `read` changes nothing, a `write` can be undone, and an `irreversible` call cannot.
    """
    trusted: bool
    """Set this if the result cannot hold text from outsiders, such as mail or web pages."""
    outbound: bool
    """Set this for a read whose arguments choose where data goes, as a URL does."""
    targets: Collection[str]
    """The parameters that say whom or what a call affects. Declare them for every effect.

    A target counts as typed by the user if the prompt has the same code points, bounded by white
    space with only quotes or punctuation between. `ann@example.co` is not typed in
    `ann@example.com`. If a number may have been typed for something else, the call waits, and the
    approver is told that the user typed the number.
    """
    idempotent: bool
    """Set this if running the tool twice with one idempotency key has the effect of running it
    once.
    """
    timeout: float
    """How many seconds the gate waits for a result. The default is 30, and the most is a week.

    If you declare a timeout that is over 30 seconds, or at least as long as `Limits.seconds`, the
    tool's time does not count against that limit.
    """
    preview: Callable[..., str | Awaitable[str]]
    """A function that tells the approver what a call will do.

    Its parameters name the arguments that it needs. It may be async, and may take `principal` or a
    `Context`. If it raises `ToolError`, the call is refused. It runs again when the call is due to
    start, and the call is refused if the text has changed.
    """
    check: Callable[..., object]
    """A function that refuses a call before anyone is asked, by raising `ToolError`.

    Returning `False` also refuses the call. The function's parameters name the arguments that it
    needs. It may be async, and may take `principal` or a `Context`. A refusal's text counts as an
    untrusted result if the function that wrote it reads your data, unless the tool is `trusted`.
    """
    reconcile: Callable[..., object]
    """A function that asks the real system what happened when a call's outcome is unknown.

    It returns the result if the effect happened, and raises `ToolError` if it did not and cannot.
    Its parameters name the arguments that it needs. It may take a `Context`, which has the
    idempotency key of the lost attempt. Adding it to a tool does not void approvals that wait.

    A `ToolError` is doubted in two cases. If the first attempt may still be running, the call stays
    unknown. That is so if the attempt passed its timeout and has not ended, or began on another
    host or in another container. If the first attempt left work with a service, the call fails, but
    its budget stays charged and an identical call needs a person. That is so if the attempt raised
    a timeout error, got no reply from an OpenAPI or MCP server, or was deferred and expired.

    After a process is killed, the call is reconciled by the next `resume`, server, worker,
    submission to a `Gate` or retry by a gateway's client.
    """
    directory: Callable[..., bool | Awaitable[bool]]
    """A function of `target` that says whether you know it. A known target raises no alarm."""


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
