"""`ollama:NAME`: each request gets a context that holds it, and a cut request is never answered."""

import contextlib
import json
import os
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from handrail.core.errors import ContextOverflow, FilesRefused, UsageError
from handrail.core.messages import Message, Reply, Request
from handrail.formats import ollama
from handrail.formats.memo import Memo
from handrail.formats.ollama_context import Server, size_of
from handrail.formats.wire import Json
from handrail.models import reading
from handrail.models.base import OnText
from handrail.models.hosted import ChatModel
from handrail.models.remote import Settings, checked
from handrail.models.sending import Tries
from handrail.models.transport import Transport, is_http, shown

_REPLY_TOKENS = 4096
_RUNAWAY_TOKENS = 32_000

# A context never shrinks, or agents that share a model would make Ollama load it at each turn.
_contexts: dict[tuple[str, str], int] = {}


class OllamaModel(ChatModel):
    """A model on Ollama's own API. The name `ollama:NAME` or `ollama:NAME@BASE_URL` makes one.

    Handrail asks for a context that holds the request, and never shrinks it while the process
    lives. A `num_ctx` in the Modelfile is used for as long as it is enough. If the prompt or the
    reply does not fit, Handrail asks again with twice the context. If half a reply has been
    streamed by then, the new reply follows it whole. At the model's maximum, the history is
    shortened.

    Before Ollama 0.13, or if the version is unknown, Handrail allows a token for every byte. It
    also discards any reply whose token counts show that the request may have been cut. That may
    shorten the history early.

    In schemas, references are written out, `oneOf` becomes `anyOf`, `const` becomes `enum`, and
    `allOf` is merged. Bounds, formats, defaults and other keywords that Ollama drops move to the
    description.

    Args:
        model: Ollama's name for the model, such as `qwen3`.
        base_url: The server's address, with or without `/v1`. The default is `OLLAMA_BASE_URL`,
            then `OLLAMA_HOST`, then `http://localhost:11434`.
        preset: Leave this as it is. It lets `ChatModel(preset="ollama")` make an `OllamaModel`.
        api_key: The key to send. The default is `OLLAMA_API_KEY`, or no key if that is not set.
        client: An async client of OpenAI's SDK. It may point to Ollama's `/v1`, and its requests
            then go to `/api/chat`. Handrail adds a response hook to the client, to limit the size
            of replies. The hook acts only on Handrail's requests.
        settings: `think`, `format` and `keep_alive` are sent as fields of the request, and other
            settings as its `options`. The Chat Completions names `max_tokens`, `reasoning_effort`
            and `response_format` work too. `num_ctx` fixes the size of the context. `max_tokens`
            replaces the 4,096 tokens that are kept for the reply.
    """

    format = ollama
    address_hint = "For a server that has only /v1, use chat:NAME@BASE_URL."
    read_stream = staticmethod(reading.streamed_lines)

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        preset: str = "ollama",
        api_key: str | None = None,
        client: Any = None,
        settings: Settings = None,
    ) -> None:
        fields = ollama.fields(checked(settings))
        super().__init__(
            model, base_url, preset=preset, api_key=api_key, client=client, settings=fields
        )
        if client is not None:
            self._base_url = shown(client.base_url)
        elif not base_url and not os.environ.get("OLLAMA_BASE_URL"):
            self._base_url = _from_ollama_host() or self._base_url
        self._base_url = self._base_url.removesuffix("/v1").removesuffix("/api")
        self._options: Json = fields["options"]
        self._sizes = Memo[Message, int](size_of)
        self._server: Server | None = None

    async def _ask(self, request: Request, on_text: OnText, fields: Json | None = None) -> Reply:
        server = self._server or await self._inquire()
        if not server.sees_images and any(map(_has_image, request.messages)):
            raise FilesRefused(f"{self.name} cannot see images.")  # Ollama would drop them
        fixed = server.added + len(self._bodies.as_bytes(replace(request, messages=()), False))
        sizes = self._sizes.map(request.messages)
        most, room = fixed + sum(sizes), max(self._options.get("num_predict", 0), 0)
        chosen, key = self._options.get("num_ctx"), (self._base_url, self.model)
        longest = min(filter(None, [chosen, server.longest]), default=None)
        context = chosen or max(
            _contexts.get(key, 0), server.context_for(most, room or _REPLY_TOKENS)
        )
        while True:
            context = min(context, longest or context)
            options = {"options": self._options | {"num_ctx": context}}
            try:
                reply = await super()._ask(request, on_text, options)
            except ContextOverflow:
                if context == longest or context >= most:
                    raise
            else:
                if not chosen:
                    _contexts[key] = max(context, _contexts.get(key, 0))
                if not server.may_have_cut(reply, context, fixed, sizes):
                    self._server = server
                    return reply
                if reply.usage.output_tokens >= _RUNAWAY_TOKENS:
                    return replace(reply, stop="truncated")
                if context == longest or context > most + reply.usage.output_tokens:
                    raise ContextOverflow(
                        f"The conversation and its reply do not fit the context of {self.name}."
                    )
                if on_text:  # the next reply is passed on whole, and not joined to this one's text
                    on_text = _ignore
            context *= 2

    async def _inquire(self) -> Server:
        """A proxy may hide these two routes. Any other fault shows in the request that follows."""
        about = await self._fetch("/api/show", json.dumps({"model": self.model}).encode())
        version = await self._fetch("/api/version", None) if about else {}
        with contextlib.suppress(AttributeError, TypeError, ValueError):
            return Server.read(about, version)
        return Server()

    async def _fetch(self, path: str, body: bytes | None) -> Any:
        transport = await self._transport()
        with contextlib.suppress(Exception):  # a client's credential library may raise anything
            return reading.parsed(await reading.joined(transport.post(body, False, Tries(), path)))
        return {}

    def _through_client(self) -> Transport:
        from handrail.models.sdk import SdkTransport

        return SdkTransport(self._client, self.sdk_name, self.format.PATH, self._base_url)


def _ignore(text: str) -> None:
    pass


def _has_image(message: Message) -> bool:
    return not isinstance(message, Reply) and any(x.is_image for x in message.attachments)


def _from_ollama_host() -> str | None:
    """OLLAMA_HOST as Ollama reads it: the scheme, the host and the port may each be left out."""
    if not (given := os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")):
        return None
    with contextlib.suppress(ValueError):
        bare = f"[{given}]" if given.count(":") > 1 and "[" not in given else given
        parts = urlsplit(given if "://" in given else f"//{bare}")
        host = parts.hostname or "0.0.0.0"
        # A server may listen on every interface, but a client must name one.
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        host = f"[{host}]" if ":" in host else host
        port = f":{parts.port or 11434}" if parts.port or not parts.scheme else ""
        url = f"{parts.scheme or 'http'}://{host}{port}{parts.path}".rstrip("/")
        if is_http(url) and "@" not in parts.netloc:
            return url
    raise UsageError("OLLAMA_HOST must be an address such as 127.0.0.1:11434, with no password.")
