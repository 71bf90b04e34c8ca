"""One HTTP request on a tool's behalf, bounded in time and size, with failures told plainly."""

import contextvars
import functools
import json
import logging
import ssl
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from handrail.core.errors import ToolError, UsageError

MAX_REPLY_BYTES = 10_000_000
LOOPBACK = ("localhost", "127.0.0.1", "::1")

# The client logs each URL, and some services take their key in it.
_is_sending = contextvars.ContextVar("is_sending", default=False)
logging.getLogger("httpx2").addFilter(lambda _: not _is_sending.get())


class NoReply(Exception):
    """The request may have arrived, but no whole reply came. Its text holds no address or key."""


@dataclass(frozen=True)
class WebReply:
    status: int
    headers: Mapping[str, str]
    body: bytes


def checked_url(url: str, service: str) -> str:
    """Refuse plain HTTP to another machine, which would expose keys and users' data."""
    parts = urlsplit(url)
    schemes = ("https", "http") if parts.hostname in LOOPBACK else ("https",)
    if not parts.hostname or parts.scheme not in schemes:
        raise UsageError(f"The address of {service} must begin with https://, unless it is local.")
    return url.rstrip("/")


def send(
    service: str, method: str, url: str, seconds: float, at: str | None = None, **options: Any
) -> WebReply:
    """Send a request, with no redirects. Raises ToolError if unsent, and NoReply if in doubt.

    With `at`, it goes straight to that IP address, and the URL's host is not looked up.
    """
    import httpx2  # slow to import

    deadline = time.monotonic() + seconds
    # The client takes Windows' proxy but not its exceptions, and a local request has no TLS.
    may_use_proxy = not at and urlsplit(url).hostname not in LOOPBACK

    def bounded(pieces: Iterable[bytes]) -> Iterator[bytes]:
        size = 0
        for piece in pieces:
            if (size := size + len(piece)) > MAX_REPLY_BYTES:
                raise NoReply(f"{service} sent more than {MAX_REPLY_BYTES:,} bytes.")
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("")
            yield piece

    sending = _is_sending.set(True)
    try:
        if at:
            named = httpx2.URL(url)
            url = str(named.copy_with(host=at))
            options["headers"] = {**options.get("headers", {}), "Host": named.netloc.decode()}
            options["extensions"] = {"sni_hostname": named.raw_host.decode()}
        # A client for each request, so that no cookie passes from one user's call to another's.
        with (
            httpx2.Client(timeout=seconds, verify=_trust(), trust_env=may_use_proxy) as client,
            client.stream(method, url, **options) as reply,
        ):
            # Limit both the compressed and the expanded body, since either can be huge alone.
            packed = httpx2.Response(200, headers=reply.headers, content=bounded(reply.iter_raw()))
            body = b"".join(bounded(packed.iter_bytes()))
            return WebReply(reply.status_code, reply.headers, body)
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
        raise ToolError(f"{service} is unavailable: it cannot be reached.") from None
    except (httpx2.InvalidURL, httpx2.LocalProtocolError, UnicodeEncodeError):
        raise ToolError(f"{service} was not asked: its address or key is not valid.") from None
    except httpx2.TimeoutException:
        raise NoReply(f"{service} did not answer within {seconds:g} seconds.") from None
    except httpx2.HTTPError:
        raise NoReply(f"{service} broke off its answer.") from None
    finally:
        _is_sending.reset(sending)


def get_object(service: str, url: str, seconds: float, **options: Any) -> dict[str, Any]:
    """Fetch the JSON object at `url`. Every failure is a ToolError."""
    try:
        reply = send(service, "GET", url, seconds, **options)
    except NoReply as error:
        raise ToolError(str(error)) from None
    if reply.status != 200:
        raise ToolError(failure(service, reply))
    try:
        found = json.loads(reply.body)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise unreadable(service)
    return found


def failure(service: str, reply: WebReply) -> str:
    if reply.status == 429:
        wait = reply.headers.get("retry-after", "")
        when = f"in {wait} seconds" if wait.isdecimal() and len(wait) < 7 else "later"
        return f"{service} has reached its rate limit. Try again {when}."
    if reply.status in (401, 403):
        return f"{service} refused access (HTTP {reply.status}). Its key may be wrong or limited."
    state = "is unavailable" if reply.status >= 500 else "did not accept the request"
    return f"{service} {state} (HTTP {reply.status})."


def unreadable(service: str) -> ToolError:
    return ToolError(f"{service} gave an answer that cannot be read.")


@functools.cache
def _trust() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()
