"""Writing a call's defaults into its arguments, so that what is approved is what runs."""

from collections.abc import Callable
from typing import Any

from handrail.text import exact_json
from handrail.tools.arguments import InvalidArguments


def completed(
    given: dict[str, Any], whole: dict[str, Any], means_the_same: Callable[[str, Any], bool]
) -> dict[str, Any]:
    """`given`, with what it leaves out at any depth taken from `whole`.

    A default that would not read back as itself, such as a secret or `x: str = None`, stays out.
    """
    arguments = dict(given)
    for name, value in whole.items():
        for nulls in (True, False):
            fuller = _merged(given[name], value, nulls) if name in given else value
            if name in given and fuller == given[name]:
                break
            try:
                if exact_json.is_plain(fuller) and means_the_same(name, fuller):
                    arguments[name] = fuller
                    break
            except InvalidArguments:
                continue
    return arguments


def _merged(given: Any, whole: Any, nulls: bool) -> Any:
    if isinstance(given, dict) and isinstance(whole, dict):
        kept = {key: _merged(item, whole.get(key), nulls) for key, item in given.items()}
        omitted = (pair for pair in whole.items() if pair[0] not in given)
        return kept | {key: item for key, item in omitted if nulls or item is not None}
    if isinstance(given, list) and isinstance(whole, list) and len(given) == len(whole):
        return [_merged(item, other, nulls) for item, other in zip(given, whole, strict=True)]
    return given
