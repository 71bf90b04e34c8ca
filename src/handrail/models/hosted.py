"""The hosted models, one for each wire format, and what each reads from the environment."""

import os
from typing import Any, Self, cast
from urllib.parse import urlsplit

from handrail.core.errors import UsageError
from handrail.formats import chat, messages, responses
from handrail.formats.wire import Dialect, Format
from handrail.models import presets
from handrail.models.remote import RemoteModel, Settings
from handrail.models.transport import Transport, is_http


class AnthropicModel(RemoteModel):
    """A model on Anthropic's Messages API. The name `anthropic:NAME` makes one.

    Anthropic refuses parameter names such as `prénom` or `$top`, so they get an alias, at any
    depth. The keys of a free-form object stay as they are. The same holds for `openrouter:` and for
    `Gate.definitions("anthropic")`.

    Args:
        model: Anthropic's name for the model.
        client: An async client of Anthropic's SDK, as Bedrock and Vertex need. Without it, Handrail
            sends the requests itself, with `ANTHROPIC_API_KEY`. Handrail adds a response hook to
            the client, to limit the size of replies. The hook acts only on Handrail's requests.
        settings: Fields to add to each request, such as `max_tokens`. They must be plain JSON, and
            cannot set the messages or the tools.
    """

    sdk_name = "anthropic"
    format = messages
    address_hint = "Check the address: Handrail adds /v1/messages to it."

    def __init__(self, model: str, *, client: Any = None, settings: Settings = None) -> None:
        super().__init__(model, presets.ANTHROPIC, "ANTHROPIC_API_KEY", client, settings)

    def _key(self) -> str:
        return super()._key() or os.environ.get("ANTHROPIC_AUTH_TOKEN", "")

    def _connect(self, key: str) -> Transport:
        if not key:
            from handrail.models.sdk import ProfileTransport

            try:
                return ProfileTransport(self.format.PATH)
            except LookupError as error:
                raise self._missing_key(f" {error}") from None
        headers = {"anthropic-version": messages.VERSION} | _headers_in("ANTHROPIC_CUSTOM_HEADERS")
        return self._over_http(key, headers)

    def _address(self) -> str:
        return os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"


class OpenAIModel(RemoteModel):
    """A model on OpenAI's Responses API. The name `openai:NAME` makes one.

    Args:
        model: OpenAI's name for the model.
        client: An async client of OpenAI's SDK, as Azure needs. Without it, Handrail sends the
            requests itself, with `OPENAI_API_KEY`. Handrail adds a response hook to the client, to
            limit the size of replies. The hook acts only on Handrail's requests.
        settings: Fields to add to each request, such as `max_output_tokens`. They must be plain
            JSON, and cannot set the messages or the tools.
    """

    sdk_name = "openai"
    format = responses

    def __init__(self, model: str, *, client: Any = None, settings: Settings = None) -> None:
        super().__init__(model, presets.OPENAI, "OPENAI_API_KEY", client, settings)

    def _connect(self, key: str) -> Transport:
        if not key:
            raise self._missing_key()
        variables = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
        headers = {name: os.environ[x].strip() for name, x in variables.items() if x in os.environ}
        return self._over_http(key, headers | _headers_in("OPENAI_CUSTOM_HEADERS"))

    def _address(self) -> str:
        return os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"


class ChatModel(RemoteModel):
    """A model on a Chat Completions server. `chat:NAME@BASE_URL` or `mistral:NAME` makes one.

    For Gemini, schemas are adapted as they are for `OllamaModel`, but inclusive bounds and patterns
    stay. A list of types becomes `anyOf`, and an enum that is not of strings moves to the
    description. A parameter gets an alias unless its name is made of ASCII letters, digits and `_`.

    Args:
        model: The server's name for the model.
        base_url: The server's address, which often ends in `/v1`. It is recorded with each run, so
            it may hold no password or query. You need none with a `preset` or a `client`.
        preset: A known provider: `mistral`, `groq`, `deepseek`, `gemini`, `openrouter` or `ollama`.
            It sets the address and adapts the requests to that provider.
        api_key: The key to send. The default is the preset's variable, such as `MISTRAL_API_KEY`.
            With no preset, it is `HANDRAIL_CHAT_API_KEY`, or no key if that is not set.
        client: An async client of OpenAI's SDK, whose address and key are then used. Handrail adds
            a response hook to the client, to limit the size of replies. The hook acts only on
            Handrail's requests.
        settings: Fields to add to each request, such as `max_tokens`. They must be plain JSON, and
            cannot set the messages or the tools.
    """

    sdk_name = "openai"
    format: Format = chat

    def __new__(cls, *_: Any, preset: str | None = None, **__: Any) -> Self:
        if cls is ChatModel and preset == "ollama":  # its Chat Completions cuts long requests
            from handrail.models.ollama import OllamaModel

            return cast(Self, super().__new__(OllamaModel))
        return super().__new__(cls)

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        preset: str | None = None,
        api_key: str | None = None,
        client: Any = None,
        settings: Settings = None,
    ) -> None:
        self._api_key, self._needs_key = api_key, False
        if preset is None and client is not None:
            super().__init__(model, Dialect("chat"), "HANDRAIL_CHAT_API_KEY", client, settings)
        elif preset is None:
            self._base_url = _checked(base_url or "")
            dialect = Dialect(f"chat@{self._base_url}")
            super().__init__(model, dialect, "HANDRAIL_CHAT_API_KEY", None, settings)
            self.name = f"chat:{model}@{self._base_url}"
        elif known := presets.PRESETS.get(preset):
            address = base_url or os.environ.get(f"{preset.upper()}_BASE_URL") or known.base_url
            self._base_url, self._needs_key = _checked(address), known.needs_key
            super().__init__(model, known.dialect, f"{preset.upper()}_API_KEY", client, settings)
            self.name += f"@{self._base_url}" if base_url and client is None else ""
        else:
            raise UsageError(f"There is no preset {preset}. Use {', '.join(presets.PRESETS)}.")

    def _connect(self, key: str) -> Transport:
        if self._needs_key and not key:
            raise self._missing_key()
        return self._over_http(key, {})

    def _address(self) -> str:
        return self._base_url


def _headers_in(variable: str) -> dict[str, str]:
    """Read headers that are written as `Name: value`, one to a line."""
    lines = (line.partition(":") for line in os.environ.get(variable, "").splitlines())
    return {name.strip().lower(): value.strip() for name, colon, value in lines if colon}


def _checked(url: str) -> str:
    if not is_http(url):
        raise UsageError("Give the server's address, as in chat:NAME@http://localhost:8080/v1.")
    if "@" in urlsplit(url).netloc or urlsplit(url).query:
        raise UsageError(
            "A server's address is recorded with each run, so it may hold no password or query. "
            "Put the key in HANDRAIL_CHAT_API_KEY, or pass a client of your own."
        )
    return url.rstrip("/")
