"""What it takes to make a request's body again, so that no body need be stored."""

import json
import re
import zlib
from typing import Any

import msgspec

from handrail.core.messages import Request, SentRequest
from handrail.formats import chat, messages, ollama, prompted, responses
from handrail.formats.bodies import Bodies
from handrail.formats.wire import Dialect, Format, Json
from handrail.text.notices import Wording

NOT_RECORDED = "[a secret, not recorded]"
_SECRET = re.compile(r"key|token|secret|password|authorization|credential|connection", re.I)
_FORMATS: dict[str, Format] = {each.NAME: each for each in (chat, messages, ollama, responses)}


class Recipe(msgspec.Struct, frozen=True, omit_defaults=True):
    format: str
    dialect: Json
    """The fields of the dialect that do not have their default."""
    fields: Json
    """The model's name and its settings."""
    stream: bool = False
    by_sdk: bool = False
    """An SDK's client carried the body, and may have rewritten it."""


def write(format: Format, dialect: Dialect, fields: Json, stream: bool, by_sdk: bool) -> str:
    usual = vars(Dialect(""))
    own = {name: value for name, value in vars(dialect).items() if value != usual[name]}
    recipe = Recipe(format.NAME, own, _without_secrets(fields), stream, by_sdk)
    return json.dumps(msgspec.to_builtins(recipe), separators=(",", ":"))


def read(sent: SentRequest) -> Recipe:
    return msgspec.convert(json.loads(sent.recipe), Recipe)


def body(sent: SentRequest, request: Request) -> bytes:
    """The body of `request`, encoded in the way that `sent` was."""
    recipe = read(sent)
    bodies = Bodies(
        _FORMATS[recipe.format], msgspec.convert(recipe.dialect, Dialect), recipe.fields
    )
    return bodies.as_bytes(worded(sent, request), recipe.stream)


def worded(sent: SentRequest, request: Request) -> Request:
    """The request with its tools in the prompt, if that is how `sent` had them."""
    return prompted.Encoder(Wording(*sent.wording)).encode(request) if sent.wording else request


def checksum(body: bytes) -> int:
    return zlib.crc32(body)


def _without_secrets(value: Any, name: str = "") -> Any:
    """Some gateways take a key as a field of the body."""
    if isinstance(value, dict):
        return {key: _without_secrets(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_secrets(each, name) for each in value]
    return NOT_RECORDED if isinstance(value, str) and _SECRET.search(name) else value
