"""The two transports to an MCP server: a command to start, and a URL."""

import contextlib
import logging
import os
import shlex
import threading
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from handrail.core.errors import UsageError
from handrail.integrations.mcp import commands, wires
from handrail.integrations.mcp.redaction import secrets_among
from handrail.text import escape

_LAST_WORDS = 500
_log = logging.getLogger("handrail.mcp")


class Command:
    """A server to start with no shell. It gets `env` and a few basic variables, such as PATH."""

    def __init__(
        self,
        command: str | Sequence[str],
        env: Mapping[str, str],
        cwd: str | os.PathLike[str] | None = None,
        *,
        plain: Collection[str] = (),
        secrets: Iterable[str] = (),
    ) -> None:
        try:
            words = (
                commands.split(command)
                if isinstance(command, str)
                else list(map(os.fspath, command))
            )
            self._parameters = StdioServerParameters(
                command=commands.program(words, cwd),
                args=words[1:],
                env=dict(env),
                cwd=os.fspath(cwd) if cwd else None,
                encoding=wires.STDIO_ENCODING,
            )
        except (ValueError, TypeError, IndexError):
            raise UsageError(
                "Give a server's command as a list of words, and env as text."
            ) from None
        self.identity, self.label = shlex.join(words), words[0]  # an argument may be secret
        self.secrets = secrets_among(env, words[1:], plain, secrets)
        self.reach = ascii([words, sorted(env.items()), os.path.realpath(cwd or ".")])
        """A key made of everything that decides what the server's calls act on."""
        self._written, self._listener = "", threading.Thread()

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        # The server's stderr is piped, or it could draw over a request for approval.
        reading, writing = os.pipe()
        self._written = ""
        self._listener = threading.Thread(target=self._listen, args=(reading,), daemon=True)
        self._listener.start()
        with os.fdopen(writing, "w") as errors:
            async with stdio_client(self._parameters, errlog=errors) as streams:
                yield streams

    def last_words(self) -> str:
        """Return the end of what the process wrote to stderr before it exited."""
        if self._listener.is_alive():
            self._listener.join(0.5)
        return self._written.strip()

    def _listen(self, descriptor: int) -> None:
        with open(descriptor, encoding="utf-8", errors="replace") as lines:
            while line := self.secrets.removed_from(lines.readline(100_000)):
                self._written = (self._written + line)[-_LAST_WORDS:]
                _log.info("%s: %s", self.label, escape.exact(line.rstrip()))


class Endpoint:
    def __init__(
        self,
        url: str,
        headers: Mapping[str, str] | None = None,
        auth: httpx2.Auth | None = None,
        *,
        plain: Collection[str] = (),
        secrets: Iterable[str] = (),
    ) -> None:
        self._headers, self._auth = dict(headers or {}), auth
        # A URL's credentials, path and query may all be secret.
        self.identity, self.label = url, host_of(url)
        if not all(x.isascii() and x.isprintable() for pair in self._headers.items() for x in pair):
            raise UsageError(f"A header for {self.label} holds characters that no header has.")
        self.secrets = secrets_among(self._headers, [url], plain, secrets)
        self.reach = ascii([url, sorted(self._headers.items())])
        if (self._headers or auth) and not is_private(url):
            raise UsageError(f"Credentials go to {self.label} only over https://.")

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        waits = httpx2.Timeout(30, read=None)  # the gate has each call's own limit
        async with (
            wires.HttpClient(headers=self._headers, auth=self._auth, timeout=waits) as client,
            streamable_http_client(
                self.identity,
                http_client=client,
                max_sse_event_size=None,  # our client has limited it
                keep_open_on_network_error=True,  # or one failed call would fail the others too
            ) as streams,
        ):
            yield streams

    def last_words(self) -> str:
        return ""


def host_of(url: str) -> str:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.netloc.rpartition("@")[2]
    raise UsageError("Write a server's URL as https://HOST/PATH.")


def is_private(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" or parts.hostname in ("localhost", "127.0.0.1", "::1")
