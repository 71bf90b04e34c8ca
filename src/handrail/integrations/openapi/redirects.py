"""Following the redirects that a document announces, as it does for a download."""

import ipaddress
import time
from dataclasses import dataclass

from yarl import URL

from handrail.core.errors import ToolError
from handrail.integrations.openapi.document import Operation
from handrail.integrations.openapi.requests import Requests
from handrail.text import notices
from handrail.toolbox import web
from handrail.tools.secrets import Secrets

_STATUSES = {"301", "302", "303", "307", "308"}
_MAX_HOPS = 5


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
            seconds = max(round(deadline - time.monotonic(), 2), 0.01)
            reply = web.send(
                self.service, "GET", target, seconds, headers=headers if is_home else {}
            )
        return reply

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
        home, text = URL(self.requests.address).host, str(url)
        if home in web.LOOPBACK and url.host in web.LOOPBACK:
            is_allowed = url.scheme in ("http", "https")
        else:
            is_allowed = url.scheme == "https" and (url.host == home or is_public(url.host or ""))
        return text if is_allowed and self.secrets.removed_from(text) == text else None


def _origin(url: URL) -> tuple[str, str, int | None]:
    return url.scheme, (url.host or "").lower(), url.port


def is_public(host: str) -> bool:
    """A name is not resolved. If it leads to a private address, only TLS stands in the way."""
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        ending = host.lower().rstrip(".").rpartition(".")[2]
        return (
            "." in host
            and ending[:1].isalpha()
            and ending not in ("localhost", "internal", "local")
        )
