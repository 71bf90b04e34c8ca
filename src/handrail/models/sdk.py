"""A provider's SDK as the transport, for addresses and credentials that only it can work out."""

import contextlib
import importlib
import json
from collections.abc import AsyncGenerator
from contextvars import ContextVar
from typing import Any

import httpx2

from handrail.formats.wire import Reported
from handrail.models import connections, reading
from handrail.models.sending import Tries
from handrail.models.transport import BrokenOff, Silent, Unreachable, shown

_too_large: ContextVar[type[reading.TooLarge] | None] = ContextVar("too_large", default=None)
_tries: ContextVar[Tries | None] = ContextVar("tries", default=None)


class SdkTransport:
    """Sends through an SDK's async client, with that client's retries and time limits.

    Paths are under `base_url` if it is given, and otherwise under the client's own address.
    """

    is_sdk = True

    def __init__(self, client: Any, sdk_name: str, path: str, base_url: str = "") -> None:
        self._base_url = base_url
        self._client, self._path, self.address = client, path, shown(client.base_url)
        self._sdk = importlib.import_module(sdk_name)
        is_openai = sdk_name == "openai"
        self._options = {"security": {"bearer_auth": True}} if is_openai else {}  # no admin key
        # An SDK passes its own errors on, and may take any other as a reason to try again.
        own_error = self._sdk.OpenAIError if is_openai else self._sdk.AnthropicError
        self._too_large = type("TooLarge", (reading.TooLarge, own_error), {})

    @property
    def secrets(self) -> list[str]:
        keys = (getattr(self._client, x, None) for x in ("api_key", "auth_token", "access_token"))
        return [key.strip() for key in keys if isinstance(key, str)]

    async def post(
        self, body: bytes | None, stream: bool, tries: Tries, path: str = ""
    ) -> AsyncGenerator[bytes, None]:
        response = None
        try:
            url = self._base_url + (path or self._path)
            response = await self._send(self._client, url, body, stream, tries)
            async with contextlib.aclosing(response):
                chunks = response.aiter_bytes()
                if "amazon.eventstream" in response.headers.get("content-type", ""):
                    # Bedrock streams in a binary form, which only its client's decoder reads.
                    async for event in self._client._make_sse_decoder().aiter_bytes(chunks):
                        yield b"data: %b\n\n" % event.data.replace("\n", " ").encode()
                else:
                    async for chunk in chunks:
                        yield chunk
        except (self._sdk.APIConnectionError, httpx2.TransportError) as error:
            if any(isinstance(x, httpx2.ReadTimeout) for x in (error, error.__cause__)):
                raise Silent from error
            raise (Unreachable if response is None else BrokenOff) from error
        except self._sdk.APIError as error:
            raise Reported(error.body, getattr(error, "status_code", None)) from None

    async def _send(
        self, client: Any, path: str, body: bytes | None, stream: bool, tries: Tries
    ) -> Any:
        # An SDK reads a plain reply or an error whole, so only a hook can limit its size.
        # It also tries again by itself, which only a hook can see.
        hooks = getattr(getattr(client, "_client", None), "event_hooks", {})
        if not hooks:
            tries.sent()
        elif _cap not in hooks["response"]:
            hooks["response"][:0] = _cap, _note_status
            hooks["request"].append(_note_sending)
        token, noting = _too_large.set(self._too_large), _tries.set(tries)
        try:
            if body is None:
                return await client.get(path, cast_to=httpx2.Response, options=self._options)
            data = json.loads(body)  # the clients for Bedrock, Vertex and Azure rewrite it
            return await client.post(
                path, cast_to=httpx2.Response, body=data, options=self._options, stream=stream
            )
        finally:
            _too_large.reset(token)
            _tries.reset(noting)


class ProfileTransport(SdkTransport):
    """Signs in by an Anthropic profile or workload identity. Raises LookupError if it cannot."""

    def __init__(self, path: str) -> None:
        try:
            import anthropic
        except ImportError:
            raise LookupError(
                "A profile or workload identity needs an extra: pip install 'handrail[anthropic]'"
            ) from None
        try:
            client = anthropic.AsyncAnthropic(open_telemetry=False)
        except anthropic.AnthropicError as error:
            raise LookupError(f"The SDK says: {error}") from None
        if not client.credentials:
            raise LookupError("No profile or workload identity was found either.")
        super().__init__(client, "anthropic", path)

    async def _send(
        self, client: Any, path: str, body: bytes | None, stream: bool, tries: Tries
    ) -> Any:
        on_this_loop = client.with_options(http_client=await connections.pool(_anthropic_pool))
        return await super()._send(on_this_loop, path, body, stream, tries)


def _anthropic_pool() -> httpx2.AsyncClient:
    import anthropic

    return anthropic.DefaultAsyncHttpxClient(follow_redirects=False)


async def _note_sending(request: Any) -> None:
    if tries := _tries.get():

        async def trace(name: str, _: object) -> None:
            if name.endswith(("connect_tcp.failed", "start_tls.failed")):
                tries.withdraw()

        tries.broke()
        tries.sent()
        request.extensions.setdefault("trace", trace)


async def _note_status(response: Any) -> None:
    if (tries := _tries.get()) and response.status_code >= 300:
        tries.failed(response.reason_phrase or "An error", response.status_code)


async def _cap(response: Any) -> None:
    """Limit the response if the request is Handrail's. The client's other uses are left alone."""
    if error := _too_large.get():
        read = response.aiter_bytes
        response.aiter_bytes = lambda *args, **options: reading.capped(
            read(*args, **options), error
        )
