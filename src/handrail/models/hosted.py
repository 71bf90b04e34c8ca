"""The three wire formats, each over its maker's SDK.

All take `client`, an async SDK client of your own, which is how Bedrock, Vertex and Azure work,
and `settings`, fields added to each request as they are, such as `max_tokens`.
"""

import os
from collections.abc import Mapping
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from handrail.core.errors import ModelError, UsageError
from handrail.formats import chat, messages, responses
from handrail.formats.wire import Dialect, Json
from handrail.models import presets
from handrail.models.remote import RemoteModel

Settings = Mapping[str, Any] | None


class AnthropicModel(RemoteModel):
    """`anthropic:NAME`"""

    sdk_name = "anthropic"
    format = messages

    def __init__(self, model: str, *, client: Any = None, settings: Settings = None) -> None:
        super().__init__(model, presets.ANTHROPIC, "ANTHROPIC_API_KEY", client, settings)

    def _connect(self, sdk: ModuleType, http_client: Any) -> Any:
        try:
            key = self._key() or None  # the SDK also looks for a token and for profiles
            client = sdk.AsyncAnthropic(api_key=key, http_client=http_client, open_telemetry=False)
        except sdk.AnthropicError as error:
            raise ModelError(f"{self._missing_key()} The SDK says: {error}") from None
        if not (client.api_key or client.auth_token or client.credentials):
            raise self._missing_key()
        return client


class OpenAIModel(RemoteModel):
    """`openai:NAME`, by the Responses API."""

    sdk_name = "openai"
    format = responses

    def __init__(self, model: str, *, client: Any = None, settings: Settings = None) -> None:
        super().__init__(model, presets.OPENAI, "OPENAI_API_KEY", client, settings)

    def _connect(self, sdk: ModuleType, http_client: Any) -> Any:
        if not self._key():
            raise self._missing_key()
        return sdk.AsyncOpenAI(api_key=self._key(), http_client=http_client)

    def _options(self, sdk: ModuleType) -> Json:
        return {"security": {"bearer_auth": True}}  # never the admin key


class ChatModel(RemoteModel):
    """`chat:NAME@BASE_URL`, or a `preset` such as `ollama:NAME`.

    A server that is not a preset gets `api_key`, else `HANDRAIL_CHAT_API_KEY`, else no key.
    """

    sdk_name = "openai"
    format = chat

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

    def _connect(self, sdk: ModuleType, http_client: Any) -> Any:
        if self._needs_key and not self._key():
            raise self._missing_key()
        key = self._key() or "unused"
        client = sdk.AsyncOpenAI(api_key=key, base_url=self._base_url, http_client=http_client)
        # The SDK has read these from OPENAI_* variables, and this server is not OpenAI's.
        client.organization = client.project = client.admin_api_key = None
        client._custom_headers = {}  # it has no public way to ignore OPENAI_CUSTOM_HEADERS
        return client

    def _options(self, sdk: ModuleType) -> Json:
        keyless = self._given_client is None and not self._key()
        headers = {"Authorization": sdk.omit} if keyless else {}
        return {"security": {"bearer_auth": True}, "headers": headers}


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise UsageError("Give the server's address, as in chat:NAME@http://localhost:8080/v1.")
    if "@" in parts.netloc or parts.query:
        raise UsageError(
            "A server's address is recorded with each run, so it may hold no password or query. "
            "Put the key in HANDRAIL_CHAT_API_KEY, or pass a client of your own."
        )
    return url.rstrip("/")
