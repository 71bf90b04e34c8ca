"""Finding the secrets among what a server is given, and taking them out of what it says.

They go by their names: to take a folder or "production" out of results would harm those.
"""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import unquote

import pydantic

from handrail.core.secrets import Secrets

M = TypeVar("M", bound=pydantic.BaseModel)
_SHORTEST = 8
_SECRET = re.compile(r"key|token|secret|pass|[_-]pwd|auth|credential|cookie|_pat(?![a-z])")
# Only listed words are excused, so that an oddly written name errs towards hiding.
_OTHER_WORDS = re.compile(
    r"author(?!i[sz])|key(board|map|space|word)|tokeni[sz]er|(by|com)pass|pass(enger|ive|through)"
)
_NOT_SECRET = re.compile(
    r"[_.-](dir|path|file|sock|mode|type|method|url|host|name|prefix)$"
    r"|^-*no[_-]|(sort|primary|partition|cache|public)[_-]?key"
)
_PAIR = re.compile(r"""(?<![\w.-])([\w.-]+)["']?[=:] *["']?(?=([^&;]+))""")
_URL_LOGIN = re.compile(r"://([^/:@\s]*):(\S+)@")
_PROTOCOLS_OWN = {"type", "role", "mimeType", "method", "level", "mode", "required", "resultType"}
_SERVERS_OWN = {"structuredContent", "_meta", "data"}


def secrets_among(named: Mapping[str, str], words: Sequence[str]) -> Secrets:
    """Of variables or headers, and of a command's words or a URL."""
    texts = [*named.values(), *words]
    pairs = [
        *named.items(),
        *(pair for pair in itertools.pairwise(words) if re.fullmatch(r"--[\w-]+", pair[0])),
        *(pair for text in texts for pair in _PAIR.findall(text)),
        *((name, x) for name, x in os.environ.items() if any(x in text for text in texts)),
    ]
    logins = (found for text in texts for found in _URL_LOGIN.findall(text))
    passwords = (password for user, password in logins if password != user)
    found = {form for x in (*_secret_values(pairs), *passwords) for form in (x, unquote(x))}
    return Secrets(value for value in found if len(value.strip()) >= _SHORTEST)


def without(secrets: Secrets, model: M) -> M:
    if not secrets:
        return model
    data = model.model_dump(mode="json", by_alias=True, exclude_none=True)
    return type(model).model_validate(cleared(secrets, data))


def cleared(secrets: Secrets, value: Any, key: str = "", is_free: bool = False) -> Any:
    """Outside what `is_free` to have any shape, the keys and kinds are the protocol's, and stay."""
    if isinstance(value, dict):
        is_free = is_free or key in _SERVERS_OWN
        return {
            secrets.removed_from(name) if is_free else name: cleared(secrets, item, name, is_free)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [cleared(secrets, item, key, is_free) for item in value]
    if not isinstance(value, str) or (key in _PROTOCOLS_OWN and not is_free):
        return value
    text = secrets.removed_from(value)
    may_be_base64 = key in ("data", "blob") and " " not in value
    return "" if may_be_base64 and text != value else text


def _names_a_secret(name: str) -> bool:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    is_named = _SECRET.search(_OTHER_WORDS.sub("x", parted))
    return bool(is_named) and not _NOT_SECRET.search(parted)


def _secret_values(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    for name, value in pairs:
        is_other = value.startswith("--") or (os.path.isabs(value) and os.path.exists(value))  # noqa: PTH110, PTH117
        if _names_a_secret(name) and not is_other:
            yield (bare := re.sub(r"(?i)^(bearer|basic|token) ", "", value))
            yield re.split(r"""[\s"']""", bare)[0]  # other settings may follow it
