"""What a hosted model needs of the thing that carries its requests."""

import os
from collections.abc import AsyncGenerator
from typing import Protocol
from urllib.parse import urlsplit

from handrail.models.sending import Tries


class Transport(Protocol):
    address: str
    """The server's address, as it may be shown in an error."""
    is_sdk: bool

    @property
    def secrets(self) -> list[str]:
        """The texts that must be taken out of an error before it is recorded."""

    def post(
        self, body: bytes | None, stream: bool, tries: Tries, path: str = ""
    ) -> AsyncGenerator[bytes, None]:
        """Send a body and yield the reply's bytes. Raises Reported, TooLarge or Unreachable.

        `tries` is told each time that the body leaves, and why each try before the last failed.
        `path` replaces the transport's own. With no body, the request is a GET.
        """


class Unreachable(Exception):
    """The connection could not be made, or it broke. Raise it from the error that says why."""

    @property
    def reason(self) -> str:
        error: BaseException = self
        while not self.args and error.__cause__ is not None:
            error = error.__cause__
        # Windows has no text for a socket's error numbers.
        if isinstance(error, ConnectionError) and error.errno and os.name == "posix":
            return os.strerror(error.errno).lower()
        return str(error).rstrip(".") or type(error).__name__


class BrokenOff(Unreachable):
    """The reply had begun, and stopped before its end."""


class Silent(Unreachable):
    """The server took the request, and then sent nothing for too long."""


def is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def shown(url: object) -> str:
    """The address without its user, password and query."""
    parts = urlsplit(str(url))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
