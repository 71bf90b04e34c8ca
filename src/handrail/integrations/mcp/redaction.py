"""Finding the secrets among what a server is given, and taking them out of what it says."""

import base64
import contextlib
import itertools
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import pydantic
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS

from handrail.integrations.mcp import exact
from handrail.text import notices
from handrail.tools.secrets import Secrets

M = TypeVar("M", bound=pydantic.BaseModel)
LONG = 8
"""A value of this many characters does not turn up in other text by chance."""
_ALWAYS_PLAIN = {*DEFAULT_INHERITED_ENV_VARS, "PWD"}
_SWITCH = re.compile(r"(?i).?|true|false|yes|no|on|off")
_SECRET = re.compile(
    r"key|token|secret|pass|[_-]pwd|auth|credential|cookie|_pat(?![a-z])"
    r"|(?<![a-z])(?:pwd?|sig|signature)(?![a-z])"
)
_PASSWORD = re.compile(r"(?i)pass|pw|secret")
# Only listed words are excused, so that an oddly written name errs towards hiding.
_OTHER_WORDS = re.compile(
    r"author(?!i[sz])|key(board|map|space|word)|tokeni[sz]er|(by|com)pass|pass(enger|ive|through)"
)
_NOT_SECRET = re.compile(
    r"[_.-](dir|path|file|sock|mode|type|method|url|host|name|prefix)$"
    r"|^-*no[_-]|(sort|primary|partition|cache|public)[_-]?key"
)
_PAIR = re.compile(r"""(?<![\w.-])([\w.-]+)["']?(?: *=|:) *["']?(?=([^&;]+))""")
# A connection string's value may hold an ampersand, and anything at all in braces or quotes.
_SETTING = re.compile(
    r"""(?<![\w.-])([\w.-]+) *= *(?=(\{(?:[^}]|\}\})+\}|"[^"]+"|'[^']+'|[^;]+))"""
)
_URL_PASSWORD = re.compile(r"(?<!\w)(\w*)://[^/:@\s]*:(\S+)@")
_URL_USER = re.compile(r"://([^/:@\s]+)[:@]")
# This is user:password or user/password@host, but not host:port, a URL or a Windows path.
_LOGIN = re.compile(r"(?:[\w.@+\\-]{2,})?(?::|/(?=.+@))(?!\d{1,5}(?:[/,;]|$)|.*://)(\S.*)")
_SEPARATORS = (r"[\s,;]", r"""[\s,;|&?=:@"'()<>{}\[\]]""", r"""[\s,;|&?=:@"'()<>{}\[\]/\\]""")
_WORD = re.compile(r"\w{0,3}|\d{1,7}|(?:[A-Z]{0,15}|[a-z]{1,15})(?:[A-Z][a-z]{1,15}){0,5}")
_DATE_HOST_OR_FILE = re.compile(r"\d{4}-\d\d-\d\d(?:T.*)?|[\w./-]+\.[a-z]{2,7}")
_URL_PATH = re.compile(r"^https?://[^/]+/(\S{12,})")  # a webhook's secret is its path
_AFTER_ESCAPE = r"(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})"
_PROTOCOLS_OWN = {
    *("type", "role", "mimeType", "method", "level", "mode", "required", "resultType"),
    *("audience", "includeContext", "theme", "taskSupport", "$ref", "$schema"),
}


class ServerSecrets(Secrets):
    """A server's secrets. Short ones match only as whole words, so `test` leaves `latest` alone."""

    def __init__(self, values: Iterable[str]) -> None:
        kept = {value for value in map(str.strip, values) if not _SWITCH.fullmatch(value)}
        short = set(filter(_is_ordinary, kept))
        super().__init__(kept - short)
        self._short = re.compile("|".join(map(_standing_whole, sorted(short)))) if short else None
        self.long = Secrets(value for value in kept if len(value) >= LONG)
        """The secrets that are long enough to remove from other tools' results too."""

    def removed_from(self, text: str) -> str:
        parts = super().removed_from(text).split(notices.SECRET)
        if self._short:  # the notice is left alone, even if a password is one of its words
            parts = [self._short.sub(notices.SECRET, part) for part in parts]
        return notices.SECRET.join(parts)

    def __bool__(self) -> bool:
        return bool(self._short) or super().__bool__()


def not_plain(named: Mapping[str, str], plain: Collection[str]) -> dict[str, str]:
    """Return the variables or headers that count as secret."""
    excused = {name.upper() for name in (*plain, *_ALWAYS_PLAIN)}
    return {
        name: value
        for name, value in named.items()
        if name.upper() not in excused and not _SWITCH.fullmatch(value.strip())
    }


def secrets_among(
    named: Mapping[str, str],
    words: Sequence[str],
    plain: Collection[str] = (),
    others: Iterable[str] = (),
) -> ServerSecrets:
    """Collect the `named` values that are not `plain`, and any secrets in a command or URL."""
    hidden = not_plain(named, plain)
    wholes = [*hidden.values(), *others, *_from_environment(words, plain)]
    listed = (x for name in filter(_names_a_secret, hidden) for x in hidden[name].split(","))
    options = (pair for pair in itertools.pairwise(words) if re.fullmatch(r"--[\w-]+", pair[0]))
    found = [
        *wholes,
        *(item for item in listed if len(item.strip()) >= LONG),
        *(part for whole in wholes for part in _parts(whole)),
        *(value for word in words for value in _credentials_in(word)),
        *_secret_values(options),
    ]
    return ServerSecrets(form for value in found for form in (value, unquote(value)))


def looks_secret(name: str, value: str) -> bool:
    return any(_secret_values([(name, value)])) or any(_credentials_in(value))


def without(secrets: Secrets, model: M) -> M:
    if not secrets:
        return model
    data = model.model_dump(mode="json", by_alias=True, exclude_none=True)
    return type(model).model_validate(cleared(secrets, data))


def cleared_definition(secrets: Secrets, definition: dict[str, Any]) -> dict[str, Any]:
    """Remove secrets from a definition, except from its name, by which the tool is called."""
    return cleared(secrets, definition) | {"name": definition["name"]} if secrets else definition


def cleared(secrets: Secrets, value: Any, key: str = "", is_free: bool = False) -> Any:
    """Remove secrets from a message. The protocol's keys and keywords stay, unless `is_free`."""
    if isinstance(value, dict):
        if is_free:
            return {secrets.removed_from(k): cleared(secrets, x, k, True) for k, x in value.items()}
        file_key = "data" if value.get("type") in ("image", "audio") else "blob"
        free_keys = ("structuredContent", "_meta", "data" if "level" in value else "")
        return {
            name: _cleared_file(secrets, item)
            if name == file_key and isinstance(item, str)
            else cleared(secrets, item, name, name in free_keys and key != "properties")
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [cleared(secrets, item, key, is_free) for item in value]
    if isinstance(plain := exact.unmarked(value), str):
        return value if key in _PROTOCOLS_OWN and not is_free else secrets.removed_from(value)
    is_number = is_free and not isinstance(plain, bool | None)  # which may be a PIN
    return notices.SECRET if is_number and secrets.removed_from(str(plain)) != str(plain) else value


def _cleared_file(secrets: Secrets, encoded: str) -> str:
    """Remove secrets from the decoded file. In base64, a short secret could match by chance."""
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return secrets.removed_from(encoded)
    with contextlib.suppress(UnicodeDecodeError):
        data = secrets.removed_from(data.decode()).encode()
    return "" if secrets.are_in(data) else base64.b64encode(data).decode()


def _is_ordinary(value: str) -> bool:
    """Whether the value is short and plain enough to occur in other text by chance."""
    return len(value) < 4 or (len(value) < LONG and (value.isalpha() or value.isdigit()))


def _standing_whole(value: str) -> str:
    forms = "|".join(map(re.escape, {value, json.dumps(value)[1:-1], quote(value, safe="")}))
    if value.isdigit():
        return rf"(?:(?<!\d)(?<!\d\.)|{_AFTER_ESCAPE})(?:{forms})(?!\.?\d)"
    return rf"(?:(?<![^\W\d_])|{_AFTER_ESCAPE})(?:{forms})(?![^\W\d_])"


def _from_environment(words: Sequence[str], plain: Collection[str]) -> Iterator[str]:
    """Yield the environment's values that a shell or a program has expanded into the words."""
    line = "\0".join(words)
    for name, value in not_plain(os.environ, plain).items():
        if value in line and (len(value) >= LONG or _names_a_secret(name)) and not _is_file(value):
            yield from re.findall(rf"(?<![\w.-]){re.escape(value)}(?![\w.-])", line)
            yield from _secret_values([(name, value)] if len(value) >= LONG else [])


def _parts(secret: str) -> Iterator[str]:
    """Yield the parts of a secret that a server might repeat on their own."""
    yield _without_scheme(secret)
    yield from _URL_PATH.findall(secret)
    yield from (line for line in secret.splitlines() if len(line.strip()) >= LONG)
    for name, text in _texts_in(secret):
        yield from _secret_values([(name, text)])
        yield from _credentials_in(text)
        yield from _passwords_of_logins(text)
        # A key may hold a separator itself, so the text is cut both coarsely and finely.
        bare = "" if _is_file(text) else re.sub(r"[\w+]{1,30}://", " ", text)
        pieces = (piece for marks in _SEPARATORS for piece in re.split(marks, bare))
        yield from filter(_looks_like_a_key, pieces)


def _texts_in(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield the value with its name, or what it holds if it is JSON or a Basic credential."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            if value.lstrip().startswith(("{", "[")):
                value = json.loads(value, parse_int=str, parse_float=str)
            elif value.lower().startswith("basic "):
                yield "", base64.b64decode(value[6:], validate=True).decode()
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from [("", key), *_texts_in(item, key)]
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item, name)


def _passwords_of_logins(text: str) -> Iterator[str]:
    items = re.split(r"[\s,;]+", text)
    for item in {text, *items}:
        if login := _LOGIN.fullmatch(item):
            forms = login[1], login[1].rpartition("@")[0], login[1].rpartition(":")[2]
            # In a list, a short word is more often a setting, as in read:user,read:org.
            yield from (form for form in forms if len(items) == 1 or not _is_ordinary(form))


def _looks_like_a_key(piece: str) -> bool:
    """Whether the piece is long and is more than words, small numbers, a date, a host or a file."""
    is_words = all(map(_WORD.fullmatch, re.split(r"[-_./\\=:@]", piece)))
    return len(piece) >= LONG and not (is_words or _DATE_HOST_OR_FILE.fullmatch(piece))


def _credentials_in(text: str) -> Iterator[str]:
    # The password of postgres://postgres:postgres@db is a word that results are full of.
    yield from (x for scheme, x in _URL_PASSWORD.findall(text) if not scheme.startswith(x))
    yield from filter(_looks_like_a_key, _URL_USER.findall(text))
    settings = ((name, _unquoted(value)) for name, value in _SETTING.findall(text))
    yield from _secret_values([*_PAIR.findall(text), *settings])


def _unquoted(value: str) -> str:
    return value[1:-1].replace("}}", "}") if value[0] + value[-1] in ("{}", '""', "''") else value


def _names_a_secret(name: str) -> bool:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    is_named = _SECRET.search(_OTHER_WORDS.sub("x", parted))
    return bool(is_named) and not _NOT_SECRET.search(parted)


def _secret_values(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    for name, value in pairs:
        bare = _without_scheme(value)
        first = re.split(r"""[\s"']""", bare)[0]  # other settings may follow it
        if _names_a_secret(name) and not (value.startswith("--") or _is_file(value)):
            # A short word or number is most often a setting, as in --max-tokens 4096.
            yield from (x for x in (bare, first) if _PASSWORD.search(name) or not _is_ordinary(x))


def _without_scheme(value: str) -> str:
    return re.sub(r"(?i)^(bearer|basic|token) ", "", value)


def _is_file(value: str) -> bool:
    return os.path.isabs(value) and os.path.exists(value)  # noqa: PTH110, PTH117
