"""What the model had read when it asked for a call, and where the call's targets came from."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from handrail.core.family import others
from handrail.core.run import Call, Run
from handrail.core.values import Origin
from handrail.policy.typed import typed_by_user
from handrail.text import exact_json
from handrail.text.strings import shorten


def distrust(call: Call, run: Run, earlier: Sequence[Run]) -> str | None:
    """Names something untrusted that the model had read, if there was any."""
    if any(each.untrusted for each in (*earlier, run)):
        return "text that is not the user's own"
    untrusted = (other for other in _answered(call, run, earlier) if not other.declaration.trusted)
    return next((f"an untrusted result from {other.name}" for other in untrusted), None)


def origins(
    call: Call, run: Run, earlier: Sequence[Run], listed: Collection[str]
) -> Iterator[Origin]:
    if not call.declaration.targets:
        return
    words = [text for each in (*earlier, run) for text in each.words]
    for name, value, written in _targets(call):
        text = value if isinstance(value, str) else exact_json.dumps(value)
        shown = shorten(exact_json.dumps(value), 200)
        if any(typed_by_user(each, words) for each in {value, written}):
            yield Origin(name, shown, "user")
        elif text in listed or written in listed:
            yield Origin(name, shown, "listed")
        elif any(text in pasted for each in (*earlier, run) for pasted in each.untrusted):
            yield Origin(name, shown, "attached")
        elif source := _first_holding(text, _answered(call, run, earlier)):
            yield Origin(name, shown, "result", source.name, source.id)
        else:
            yield Origin(name, shown, "none")


def _targets(call: Call) -> Iterator[tuple[str, Any, Any]]:
    """Each target's parameter and value, and the value before its type changed the spelling."""
    arguments = requested = call.arguments
    if not call.edit_notice and call.requested_json != call.arguments_json:
        requested = exact_json.plain_object(call.requested_json) or {}
    for name in call.declaration.targets:
        values, written = (list(_leaves(each.get(name))) for each in (arguments, requested))
        for pair in zip(values, written if len(written) == len(values) else values, strict=True):
            yield name, *pair


def _answered(call: Call, run: Run, earlier: Sequence[Run]) -> list[Call]:
    """The calls whose result, or error, the model had seen."""
    own = [other for other in run.calls if other.step < call.step]
    reported = {other.delegate_id for other in own}
    delegates = [each for top in run.delegates if top.id in reported for each in top.tree()]
    seen = [other for each in (*others(run, earlier), *delegates) for other in each.calls]
    return [other for other in (*seen, *own) if other.status in ("succeeded", "failed")]


def _first_holding(text: str, calls: list[Call]) -> Call | None:
    forms = (text, exact_json.dumps(text)[1:-1])
    holding = (c for c in calls if any(form in (c.whole or c.result or "") for form in forms))
    return min(
        holding, key=lambda c: c.attempt.at.timestamp() if c.attempt else float("inf"), default=None
    )


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        # A key can carry a target too, as in {"eve@example.com": "reader"}.
        for key, item in value.items():
            yield key
            yield from _leaves(item)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    elif value not in (None, ""):
        yield value
