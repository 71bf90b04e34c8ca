"""Asking a provider through its SDK. The SDK does the retries, and nothing here adds any."""

import asyncio
import importlib
import inspect
import json
import os
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from handrail.core.errors import (
    ChoiceRefused,
    ContextOverflow,
    FilesRefused,
    ModelError,
    UsageError,
)
from handrail.core.messages import Reply, Request, ToolResult
from handrail.formats import adapt, failures, text_calls
from handrail.formats.bodies import Bodies
from handrail.formats.wire import Dialect, Format, Json, Reported
from handrail.models import connections, reading
from handrail.models.base import Model, OnText, Report
from handrail.support.threads import in_thread
from handrail.text import exact_json
from handrail.views.history import with_stale_reasoning

if TYPE_CHECKING:
    from handrail.models.shortcut import Shortcut

_MAKERS_HOSTS = ("api.anthropic.com", "api.openai.com")
_NOT_SETTINGS = {
    *("model", "messages", "input", "system", "instructions", "stream", "previous_response_id"),
    *("tools", "tool_choice", "mcp_servers"),
}


class _StaleThinking(ModelError):
    pass


class RemoteModel(Model):
    sdk_name: ClassVar[str]
    format: Format
    _api_key: str | None = None

    def __init__(
        self,
        model: str,
        dialect: Dialect,
        key_variable: str,
        client: Any,
        settings: Mapping[str, Any] | None,
    ) -> None:
        if not model.strip():
            raise UsageError(f"Name the model, as in {dialect.provider}:NAME.")
        if client is not None and not inspect.iscoroutinefunction(getattr(client, "post", None)):
            raise UsageError(
                f"Pass the SDK's async client, such as Async{type(client).__name__}. "
                "It serves blocking calls too."
            )
        self.name = f"{dialect.provider}:{model}"
        if client is not None and client.base_url.host not in _MAKERS_HOSTS:
            # Another cloud or server cannot read this provider's reasoning, nor stand in for it.
            self.name += f"@{_address(client)}"
            dialect = replace(dialect, provider=f"{dialect.provider}@{_address(client)}")
        self.model, self.dialect, self.key_variable = model, dialect, key_variable
        self._bodies = Bodies(self.format, dialect, {"model": model, **_checked(settings)})
        self._given_client = client
        self._clients: dict[asyncio.AbstractEventLoop, tuple[str, Any, Shortcut | None]] = {}
        self._sdk: ModuleType | None = None

    @abstractmethod
    def _connect(self, sdk: ModuleType, http_client: Any) -> Any:
        """The SDK's client. Raises ModelError when a key is missing."""

    def _options(self, sdk: ModuleType) -> Json:
        return {}

    async def prepare(self, report: Report) -> None:
        await self._imported_sdk()

    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        if not self.dialect.takes(request, self.model):
            raise ChoiceRefused(f"{self.name} does not take this tool_choice.")
        held = text_calls.HeldText(on_text) if on_text else None
        try:
            reply = await self._ask(request, held.add if held else None)
        except _StaleThinking:  # a different request, without the blocks that were refused
            stale = replace(request, messages=tuple(with_stale_reasoning(request.messages)))
            reply = await self._ask(stale, held.add if held else None)
        if reply.stop != "malformed":
            reply = text_calls.from_native(reply, [adapt.wire_name(x.name) for x in request.tools])
        if held:
            held.finish(reply)
        return adapt.incoming(reply, request)

    def body(self, request: Request) -> Json:
        return self._bodies.as_data(request, stream=False)

    async def _ask(self, request: Request, on_text: OnText) -> Reply:
        import httpx2  # comes with the SDKs, and is as slow to import

        sdk = await self._imported_sdk()
        (client, shortcut), stream = await self._client(sdk), on_text is not None
        # The clients for Bedrock, Vertex and Azure rewrite a body, so they need it as data.
        body: Json = (
            {"body": self._bodies.as_data(request, stream)}
            if self._given_client
            else {"content": self._bodies.as_bytes(request, stream)}
        )

        def post(cast_to: type = httpx2.Response, **how: Any) -> Any:
            options = self._options(sdk)
            return client.post(self.format.PATH, cast_to=cast_to, options=options, **body, **how)

        try:
            with reading.limited(client, sdk):
                if on_text:
                    events = await post(object, stream=True, stream_cls=reading.exact_stream(sdk))
                    return self.format.decode(await self._read(events, on_text), self.dialect)
                data = (
                    await shortcut.post(body["content"], post)
                    if shortcut
                    else (await post()).content
                )
            return self.format.decode(exact_json.loads(data.decode(errors="replace")), self.dialect)
        except reading.TooLarge:
            raise ModelError(
                f"The reply of {self.name} passed the limit of {reading.MAX_REPLY_BYTES / 1e6:g} "
                f"MB or {reading.MAX_EVENTS:,} events, and was dropped. "
                "Check the server, or lower max_tokens, then resume."
            ) from None
        except (sdk.APIConnectionError, httpx2.TransportError, EOFError) as error:
            reason = failures.redacted(_root_cause(error), _secrets(client))
            raise ModelError(
                f"Cannot reach {self.name} at {_address(client)}: {reason}. "
                "Check the address and that the server is running, then resume."
            ) from None
        except (sdk.APIError, Reported) as error:
            status = getattr(error, "status_code", 200)
            return self._failed(error.body, None if status == 200 else status, request, client)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ModelError(
                f"The server at {_address(client)} did not answer in the {self.format.NAME} "
                "format. Check the address: it often ends in /v1."
            ) from error
        except Exception as error:  # the SDKs' own, and those of the clouds' credential libraries
            reason = failures.redacted(str(error), _secrets(client))
            raise ModelError(f"{self.name} failed: {type(error).__name__}: {reason}") from None

    async def _read(self, events: Any, on_text: Callable[[str], None]) -> Json:
        stream = self.format.Stream()
        async with events:
            async for event in events:
                on_text(stream.add(event))
        if (whole := stream.body()) is None:
            raise EOFError("the stream ended before the reply did")
        return whole

    def _failed(self, body: Any, status: int | None, request: Request, client: Any) -> Reply:
        failure = failures.read(body, status, _secrets(client))
        message = failure.message.rstrip(".")
        said = f"{self.name} answered {f'{status}: ' if status else 'with an error: '}{message}."
        if failure.kind == "bad_call":
            return Reply(failure.message, stop="malformed")
        if failure.kind == "overflow":
            raise ContextOverflow(said)
        if failure.kind == "stale_thinking":
            raise _StaleThinking(said)
        if failure.kind == "choice" and request.tool_choice != "auto":
            raise ChoiceRefused(said)
        results = (each for each in request.messages if isinstance(each, ToolResult))
        if failure.kind == "files" and any(result.attachments for result in results):
            raise FilesRefused(said)
        remedy = "Resume when that is put right."
        if status in (401, 403):
            remedy = f"Check the key in {self.key_variable}."
        elif status == 404 or failure.kind == "unknown_model":
            remedy = "Check the model's name and the server's address."
        elif status and 300 <= status < 400:
            remedy = "Redirects are not followed: give the final address."
        elif status is None or status == 429 or status >= 500:
            remedy = "Wait a little, then resume."
        raise ModelError(f"{said} {remedy}")

    def _missing_key(self) -> ModelError:
        return ModelError(f"{self.name} needs a key. Set {self.key_variable}, then resume.")

    def _key(self) -> str:
        key = (self._api_key or os.environ.get(self.key_variable, "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise ModelError(
                f"{self.key_variable} holds characters that no key has. Copy it again."
            )
        return key

    async def _imported_sdk(self) -> ModuleType:
        def load() -> ModuleType:
            importlib.import_module("handrail.models.shortcut")
            return importlib.import_module(self.sdk_name)

        # The import takes a second, which would stall every other task on the loop.
        self._sdk = self._sdk or await in_thread(load)
        return self._sdk

    async def _client(self, sdk: ModuleType) -> tuple[Any, "Shortcut | None"]:
        if self._given_client is not None:
            return self._given_client, None
        loop, key = asyncio.get_running_loop(), self._key()
        if loop not in self._clients or self._clients[loop][0] != key:  # a key can be corrected
            from handrail.models.shortcut import Shortcut

            for closed in [other for other in list(self._clients) if other.is_closed()]:
                self._clients.pop(closed, None)
            client = self._connect(sdk, (pool := await connections.pool(sdk)).client)
            # With no key of its own, a client has a token that the SDK may renew.
            self._clients[loop] = key, client, Shortcut(pool) if client.api_key else None
        return self._clients[loop][1:]


def _checked(settings: Mapping[str, Any] | None) -> Json:
    if reserved := sorted(_NOT_SETTINGS & set(settings or ())):
        raise UsageError(
            f"{reserved[0]} cannot be a setting. Handrail builds the conversation and its tool "
            "list, and a tool that the provider ran itself would pass no gate."
        )
    try:
        return dict(json.loads(json.dumps(dict(settings or {}), allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise UsageError(f"A model's settings must be plain JSON: {error}.") from None


def _address(client: Any) -> str:
    return str(client.base_url.copy_with(userinfo=b"", query=None)).rstrip("/")


def _secrets(client: Any) -> list[str]:
    keys = (getattr(client, name, None) for name in ("api_key", "auth_token", "access_token"))
    return [key.strip() for key in keys if isinstance(key, str) and len(key.strip()) > 7]


def _root_cause(error: BaseException) -> str:
    while error.__cause__ is not None:
        error = error.__cause__
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno).lower()
    return str(error).rstrip(".") or type(error).__name__
