"""Handrail's own transport, on aiohttp. It waits and retries as the providers' SDKs do."""

import asyncio
import contextlib
import random
import socket
import time
from collections.abc import AsyncGenerator, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
from aiohttp.abc import AbstractStreamWriter
from yarl import URL

from handrail.formats import failures
from handrail.formats.wire import Reported
from handrail.models import connections, network, reading
from handrail.models.sending import Tries
from handrail.models.transport import BrokenOff, Silent, Unreachable, is_http, shown

BACKOFF_SECONDS = (0.5, 1.0)
"""The wait before each retry, unless the server names one."""
MAX_WAIT_SECONDS = 120
TIMEOUT = aiohttp.ClientTimeout(sock_connect=5, sock_read=600)

_JSON = "application/json"
_HEADERS = {"accept": _JSON, "content-type": _JSON, "user-agent": "handrail"}


class HttpTransport:
    """Posts to one address with one key. The names in `headers` are in lower case."""

    is_sdk = False

    def __init__(self, base_url: str, path: str, key: str, headers: dict[str, str]) -> None:
        base = URL(base_url)
        proxy = network.proxy_for(base)
        if not all(is_http(str(url)) for url in (base, proxy) if url is not None):
            raise ValueError("not an http or https address")
        self.address, self.secrets = shown(base_url), [key]
        self._base, self._url = base, _under(base, path)
        self._headers = _HEADERS | ({"authorization": f"Bearer {key}"} if key else {}) | headers
        if base.user or base.password:  # these are sent as the Authorization header instead
            self._headers.pop("authorization", None)
        # A redirect would send the conversation to a server that nobody chose.
        self._options: dict[str, Any] = {"proxy": proxy, "allow_redirects": False}
        if "https" in (base.scheme, proxy and proxy.scheme):
            self._options["ssl"] = network.trusted()

    async def post(
        self, body: bytes | None, stream: bool, tries: Tries, path: str = ""
    ) -> AsyncGenerator[bytes, None]:
        method = "GET" if body is None else "POST"
        url = _under(self._base, path) if path else self._url
        session = await connections.pool(_session)
        for backoff in (*BACKOFF_SECONDS, None):
            told: Mapping[str, str] = {}
            data = None if body is None else _Body(body, tries)
            try:
                async with session.request(
                    method, url, data=data, headers=self._headers, timeout=TIMEOUT, **self._options
                ) as response:
                    told, chunks = response.headers, reading.capped(response.content.iter_any())
                    if response.status >= 300:
                        raise Reported(
                            reading.parsed(await reading.joined(chunks)), response.status
                        )
                    if not stream:
                        yield await reading.joined(chunks)
                        return
                    backoff = None  # text that has been passed on cannot be taken back
                    async for chunk in chunks:
                        yield chunk
                    return
            except Reported as error:
                failure = failures.read(error.body, error.status, self.secrets)
                tries.failed(failure.message, error.status)
                is_too_long = failure.kind == "overflow"
                if is_too_long or (wait := _wait(error.status, told, backoff)) is None:
                    raise
            except aiohttp.ClientHttpProxyError as error:  # its text holds the proxy's password
                if (wait := _wait(error.status, told, backoff)) is None:
                    raise Unreachable(f"the proxy answered {error.status}") from None
            except (aiohttp.ClientError, OSError) as error:
                if (wait := _wait(None, told, backoff)) is None:
                    if isinstance(error, aiohttp.SocketTimeoutError):
                        raise Silent from error
                    raise (BrokenOff if told else Unreachable) from error
                tries.broke()
            await asyncio.sleep(wait)


class _Body(aiohttp.BytesPayload):
    """A body is written only once there is a connection, so that is when it counts as sent."""

    def __init__(self, body: bytes, tries: Tries) -> None:
        super().__init__(body, content_type=_JSON)
        self._tries = tries

    async def write_with_length(
        self, writer: AbstractStreamWriter, content_length: int | None
    ) -> None:
        self._tries.sent()
        await super().write_with_length(writer, content_length)


def _under(base: URL, path: str) -> URL:
    return base.with_path(base.raw_path.rstrip("/") + path, encoded=True, keep_query=True)


def _wait(status: int | None, headers: Mapping[str, str], backoff: float | None) -> float | None:
    """The seconds until the next try, or None to give up. A broken connection has no status."""
    may_pass = status is None or status in (408, 409, 429) or status >= 500
    should_retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), may_pass)
    asked = _retry_after(headers)
    if backoff is None or not should_retry or asked > MAX_WAIT_SECONDS:
        return None
    return asked if asked > 0 else backoff * random.uniform(0.75, 1)


def _retry_after(headers: Mapping[str, str]) -> float:
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0


def _session() -> aiohttp.ClientSession:
    # All models share it, so it holds no key and no cookie. It does not read .netrc either.
    connector = aiohttp.TCPConnector(limit=1000, keepalive_timeout=5, socket_factory=_socket)
    jar = aiohttp.DummyCookieJar()
    return aiohttp.ClientSession(connector=connector, cookie_jar=jar)


def _socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A plain reply can take minutes, and a router drops a connection that looks idle."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    if idle := getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE", None):
        made.setsockopt(socket.IPPROTO_TCP, idle, 60)
    return made
