"""Following the redirects that a document announces, as it does for a download."""

import contextlib
import ipaddress
import socket
import time
from dataclasses import dataclass

from yarl import URL

from handrail.core.errors import ToolError
from handrail.integrations.openapi.document import Operation
from handrail.integrations.openapi.requests import Requests
from handrail.models.network import proxy_for
from handrail.text import notices
from handrail.toolbox import web
from handrail.tools.secrets import Secrets

_STATUSES = {"301", "302", "303", "307", "308"}
_MAX_HOPS = 5
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")


def announced(operation: Operation) -> set[str]:
    """Return the statuses to follow. Any other redirect may well lead to a sign-in page."""
    responses = operation.node.get("responses")
    if operation.method != "GET" or not isinstance(responses, dict):
        return set()
    return _STATUSES if "3XX" in responses else _STATUSES & responses.keys()


@dataclass(frozen=True)
class Redirects:
    service: str
    requests: Requests
    secrets: Secrets

    def follow(
        self, reply: web.WebReply, sent: str, headers: dict[str, str], deadline: float
    ) -> web.WebReply:
        """Return the last reply. Credentials stop at the first hop that leaves the service."""
        url, is_home = URL(sent, encoded=True), True
        for _ in range(_MAX_HOPS):
            if str(reply.status) not in _STATUSES or not reply.headers.get("location"):
                break
            try:
                url = url.join(URL(reply.headers["location"], encoded=True))
                is_home = is_home and _origin(url) == _origin(URL(sent))
                target = self._at_home(url) if is_home else self._elsewhere(url)
            except ValueError:
                target = None
            if target is None:
                raise ToolError(notices.redirect_refused(self.service))
            if is_home or self._is_own_host(url):
                sending = headers if is_home else {}
                reply = web.send(self.service, "GET", target, _left(deadline), headers=sending)
            else:
                reply = self._get_if_public(url, deadline)
        return reply

    def _get_if_public(self, url: URL, deadline: float) -> web.WebReply:
        """Connect to an address that was checked, since a second look-up could give another."""
        try:
            found = socket.getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise ToolError(notices.redirect_unresolved(self.service)) from None
        addresses = [str(each[4][0]) for each in found]
        if not all(map(is_public, addresses)):
            raise ToolError(notices.redirect_refused(self.service))
        *others, last = [None] if proxy_for(url) else addresses  # a proxy is given the name
        for address in others:
            with contextlib.suppress(ToolError):
                return web.send(self.service, "GET", str(url), _left(deadline), at=address)
        return web.send(self.service, "GET", str(url), _left(deadline), at=last)

    def _is_own_host(self, url: URL) -> bool:
        home = URL(self.requests.address).host
        return url.host == home or (home in web.LOOPBACK and url.host in web.LOOPBACK)

    def _at_home(self, url: URL) -> str | None:
        base = URL(self.requests.address).raw_path.rstrip("/")
        path = URL(str(url)).raw_path  # without dot segments, as it will be sent
        if url.user or self.requests.path.other_operation(path.removeprefix(base)):
            return None
        secrets = self.requests.access.values.items()
        keys = {
            name: x for (place, name), x in secrets if place == "query" and name not in url.query
        }
        return str(url.extend_query(keys))

    def _elsewhere(self, url: URL) -> str | None:
        text, is_local = str(url), url.host in web.LOOPBACK and self._is_own_host(url)
        is_allowed = url.host and url.scheme in (("https", "http") if is_local else ("https",))
        return text if is_allowed and self.secrets.removed_from(text) == text else None


def _left(deadline: float) -> float:
    return max(round(deadline - time.monotonic(), 2), 0.01)


def _origin(url: URL) -> tuple[str, str, int | None]:
    return url.scheme, (url.host or "").lower(), url.port


def is_public(address: str) -> bool:
    """An IPv6 address that stands for an IPv4 address is judged as that one."""
    found = ipaddress.ip_address(address)
    if isinstance(found, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(found.packed[-4:]) if found in _NAT64 else None
        if inner := translated or found.ipv4_mapped or found.sixtofour:
            return is_public(str(inner))
        if found.is_site_local:
            return False
    return found.is_global and not (found.is_multicast or found.is_reserved)
