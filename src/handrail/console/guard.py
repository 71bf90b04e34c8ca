"""Middleware that checks each request's host and origin, and adds the security headers."""

import re
from collections.abc import Iterable, Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handrail.core.errors import UsageError

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PROBES = ("/healthz", "/readyz")
_HOST = re.compile(r"(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_OPEN_TO_ORIGINS = "/api/ag-ui"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, hosts: Iterable[str], origins: Sequence[str] = ()) -> None:
        self._app, self._origins = app, origins
        self._shared = CORSMiddleware(
            app, origins, ["POST"], allow_headers=["*"], expose_headers=["Retry-After"]
        )
        self._hosts = {*LOOPBACK, *(_name(host.lower()) or host.lower() for host in hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        # A probe names the server by whatever address it has, and learns nothing secret.
        if scope["method"] in ("GET", "HEAD") and _path(scope) in _PROBES:
            return await self._app(scope, receive, with_headers)
        refusal = self._refusal(Headers(scope=scope), scope["method"])
        if refusal and refusal[0] == 403 and self._is_invited(scope):
            # Another site's page acts with a token that it was given, never with a cookie.
            headers = [each for each in scope["headers"] if each[0] != b"cookie"]
            return await self._shared({**scope, "headers": headers}, receive, with_headers)
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app
        await app(scope, receive, with_headers)

    def _is_invited(self, scope: Scope) -> bool:
        origin = Headers(scope=scope).get("origin")
        return _path(scope) == _OPEN_TO_ORIGINS and origin in self._origins

    def _refusal(self, headers: Headers, method: str) -> tuple[int, str] | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        # Otherwise a web page could point a name of its own at this address, and read from it.
        if _name(host) not in self._hosts:
            return 400, "This host name is not allowed. Add it with --allow-host, or hosts=."
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if origin not in ("", f"http://{host}", f"https://{host}") or (
            is_foreign and method not in ("GET", "HEAD")
        ):
            return 403, "A request from another site's page is refused."
        return None


def checked_origins(given: Iterable[str]) -> list[str]:
    """Return each origin as a browser writes it."""
    origins = []
    for each in [given] if isinstance(given, str) else given:
        scheme, _, host = each.lower().removesuffix("/").partition("://")
        if scheme not in ("http", "https") or not _name(host):
            raise UsageError(f"{each!r} is not an origin. Write it as https://app.example.com.")
        origins.append(f"{scheme}://{host.removesuffix(':80' if scheme == 'http' else ':443')}")
    return origins


def _path(scope: Scope) -> str:
    return str(scope["path"]).removeprefix(scope.get("root_path", "").rstrip("/"))


def _name(host: str) -> str | None:
    found = _HOST.fullmatch(host)
    return found and (found[1] or found[2])
