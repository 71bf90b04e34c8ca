"""Plain requests, sent the way that the SDK sent the last one.

An SDK works out the address and the headers anew for each request, which costs about as much as
all the rest of a round. So only the first goes through it. Anything but a 200 is handed to the SDK
as the outcome of its own first try, so that it alone decides on retries and errors.
"""

import contextvars
import urllib.request
from collections.abc import Awaitable, Callable
from types import ModuleType
from typing import Any

import aiohttp
import httpx2

from handrail.models.reading import capped

_PER_REQUEST = (
    "content-length",
    "content-encoding",
    "accept-encoding",
    "cookie",
    "idempotency-key",
)
_first_try = contextvars.ContextVar[list[httpx2.Response | Exception]]("first try")


class Pool:
    """The SDK's HTTP client, and the session for requests that go round it."""

    def __init__(self, sdk: ModuleType) -> None:
        class Client(sdk.DefaultAioHttpClient):  # type: ignore[name-defined,misc]
            async def send(self, request: httpx2.Request, **options: Any) -> Any:
                if not (tried := _first_try.get(None)):
                    return await super().send(request, **options)
                if isinstance(outcome := tried.pop(), Exception):
                    raise outcome
                outcome.request = request
                return outcome

        trust = httpx2.create_ssl_context()
        self.client = Client(verify=trust, follow_redirects=False)  # one would resend the talk
        waits, limits = sdk.DEFAULT_TIMEOUT, sdk.DEFAULT_CONNECTION_LIMITS
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                ssl=trust, limit=limits.max_connections, keepalive_timeout=limits.keepalive_expiry
            ),
            timeout=aiohttp.ClientTimeout(total=waits.read, sock_connect=waits.connect),
        )

    async def close(self) -> None:
        await self.session.close()
        await self.client.aclose()


class Shortcut:
    """For one client, whose key does not change."""

    def __init__(self, pool: Pool) -> None:
        self._session = pool.session
        self._way: tuple[str, dict[str, str]] | None = None

    async def post(self, content: bytes, by_sdk: Callable[[], Awaitable[httpx2.Response]]) -> bytes:
        if self._way is None:
            self._learn((response := await by_sdk()).request)
            return response.content
        if isinstance(outcome := await self._try(*self._way, content), bytes):
            return outcome
        token = _first_try.set([outcome])
        try:
            return (await by_sdk()).content
        finally:
            _first_try.reset(token)

    def _learn(self, sent: httpx2.Request) -> None:
        proxies = urllib.request.getproxies().keys() & {sent.url.scheme, "all"}
        is_direct = not proxies or urllib.request.proxy_bypass(sent.url.host)
        if (
            is_direct
            and not sent.url.userinfo
            and sent.headers.get("x-stainless-retry-count") == "0"
        ):
            self._way = str(sent.url), _lasting(sent.headers)

    async def _try(
        self, url: str, headers: dict[str, str], content: bytes
    ) -> bytes | httpx2.Response | Exception:
        try:
            async with self._session.post(
                url, data=content, headers=headers, allow_redirects=False
            ) as response:
                body = b"".join([part async for part in capped(response.content.iter_any())])
        except (aiohttp.ClientError, OSError) as error:
            kind = httpx2.ReadTimeout if isinstance(error, TimeoutError) else httpx2.NetworkError
            failure = kind(str(error))
            failure.__cause__ = error
            return failure
        if response.status == 200:
            return body
        said = _lasting(httpx2.Headers(response.raw_headers))
        return httpx2.Response(response.status, headers=said, content=body)


def _lasting(headers: httpx2.Headers) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name not in _PER_REQUEST}
