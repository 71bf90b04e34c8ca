"""Carrying exact JSON through the SDK, whose parser rounds numbers and drops a repeated key.

Every message passes `for_sdk` on its way in and `for_wire` on its way out. In between, a number
that a float would change travels as a marked string, and a tool call has its own text in `_meta`.
"""

import json
import math
import re
import secrets
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from handrail.text import exact_json
from handrail.text.exact_json import Ambiguous, Number

_MARK = f"exact{secrets.token_hex(12)}"  # no peer can write it, since it never leaves the process
_MARKED = re.compile(rf'"{_MARK}([-+.\deE]+)"|{_MARK}')
# Where a message holds other people's data. Elsewhere the SDK insists on real numbers.
_DATA = [
    ("result", "structuredContent"),
    ("result", "content", "*"),  # the answer to a form
    ("params", "inputResponses", "*", "content"),
    ("params", "data"),
]


class Written(NamedTuple):
    """A tool call as its client wrote it."""

    arguments: str
    repeated: list[str]
    """The keys around the arguments that were given twice, such as `name`."""


def for_sdk(text: str) -> str:
    """Prepare a peer's message for the SDK's parser. Invalid JSON is left for the SDK to refuse."""
    try:
        message = exact_json.loads(text)
        is_changed = _keep_written(message)
        for holder, key in (place for path in _DATA for place in _places(message, path)):
            before, holder[key] = holder[key], marked(holder[key])
            is_changed |= holder[key] != before
        return json.dumps(message) if is_changed else text
    except (ValueError, RecursionError):
        return text


def for_wire(text: str) -> str:
    """Restore each marked number in a message that the SDK has serialised."""
    return _MARKED.sub(lambda found: found[1] or "", text) if _MARK in text else text


def written(meta: Mapping[str, Any] | None) -> Written | None:
    """Return the call as its client wrote it, or None if the request did not pass `for_sdk`."""
    return Written(*meta[_MARK]) if meta and _MARK in meta else None


def marked(value: Any) -> Any:
    """Replace each number that the SDK would round with a marked string."""
    return _mapped(value, lambda x: _MARK + x.text if _needs_mark(x) else x)


def unmarked(value: Any) -> Any:
    """The inverse of `marked`."""

    def restored(item: Any) -> Any:
        is_marked = isinstance(item, str) and item.startswith(_MARK)
        return Number(item.removeprefix(_MARK)) if is_marked else item

    return _mapped(value, restored)


def _needs_mark(value: Any) -> bool:
    if not isinstance(value, Number) or math.isnan(value) or value.text.endswith("Infinity"):
        return False
    return "e" in value.text or value.text != float.__repr__(value)


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    return [_mapped(item, change) for item in value] if isinstance(value, list) else change(value)


def _places(value: Any, path: tuple[str, ...]) -> Iterator[tuple[dict[str, Any], str]]:
    for key in list(value) if isinstance(value, dict) else ():
        if path[0] in (key, "*"):
            yield from _places(value[key], path[1:]) if path[1:] else [(value, key)]


def _keep_written(message: Any) -> bool:
    is_call = isinstance(message, dict) and message.get("method") == "tools/call"
    if not is_call or not isinstance(params := message.get("params"), dict):
        return False
    if not isinstance(meta := params.get("_meta") or {}, dict):
        return False
    repeated = [key for x in (message, params) if isinstance(x, Ambiguous) for key in x.repeated]
    arguments = exact_json.dumps(params.get("arguments") or {})
    params["_meta"] = meta | {_MARK: Written(arguments, repeated)}
    return True
