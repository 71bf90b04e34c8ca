"""Removing declared secrets from what tools give back."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, quote_plus

from handrail.core.errors import UsageError
from handrail.text import notices

_SHORTEST = 4


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        values = values.values() if isinstance(values, Mapping) else values
        self._values = [values] if isinstance(values, str) else list(values)
        if not all(
            isinstance(each, str) and len(each.strip()) >= _SHORTEST for each in self._values
        ):
            raise UsageError(f"Each secret must be text of at least {_SHORTEST} characters.")
        forms = {form for value in self._values for form in _forms(value.strip())}
        longest_first = sorted(forms, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first))) if forms else None

    def removed_from(self, text: str) -> str:
        return self._pattern.sub(notices.SECRET, text) if self._pattern else text

    def are_in(self, data: bytes) -> bool:
        return any(value.strip().encode() in data for value in self._values)

    def __bool__(self) -> bool:
        return bool(self._values)

    def __or__(self, other: "Secrets") -> "Secrets":
        return Secrets([*self._values, *other._values])


def _forms(secret: str) -> Iterator[str]:
    """The ways in which a secret turns up by accident: in JSON, a repr, a URL or base64."""
    for text in (secret, repr(secret)[1:-1], json.dumps(secret)[1:-1]):
        yield text
        yield json.dumps(text, ensure_ascii=False)[1:-1]
    for quoted in (quote(secret), quote(secret, safe=""), quote_plus(secret)):
        yield from (quoted, re.sub("%..", lambda escape: escape[0].lower(), quoted))
    data = secret.encode()
    # Inside longer data it can start at any of three offsets. Only whole groups are its own.
    for skip in range(3):
        whole_groups = data[skip : skip + (len(data) - skip) // 3 * 3]
        if len(whole_groups) >= 6:
            yield base64.b64encode(whole_groups).decode()
            yield base64.urlsafe_b64encode(whole_groups).decode()


NO_SECRETS = Secrets()
