"""A lasting connection to one server, made again when it is lost.

Connections live on Handrail's own event loop, so that any thread or loop can use them.
"""

import asyncio
import atexit
import contextlib
import contextvars
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine
from typing import Any, TypeVar

import mcp_types as types
from mcp import Client, MCPError
from mcp.client.oauth import AuthorizationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from handrail.core.errors import ToolError
from handrail.integrations.mcp import definitions, exact, redaction
from handrail.integrations.mcp.relaying import Relays
from handrail.integrations.mcp.transports import Command, Endpoint
from handrail.support import shutdown
from handrail.support.threads import portal
from handrail.text import escape, mcp_notices
from handrail.text.strings import shorten

T = TypeVar("T")
MAX_LISTED = 100_000
_QUIET_SECONDS = 10
_log = logging.getLogger("handrail")
_holders: dict[asyncio.Task[None], asyncio.Event] = {}
"""The task that holds each open connection, with the event that ends it."""

for _name in ("mcp", "client"):  # the SDK would print a server's stray output, unescaped
    logging.getLogger(_name).addHandler(logging.NullHandler())


async def at_home(work: Coroutine[Any, Any, T]) -> T:
    if asyncio.get_running_loop() is (home := portal.loop):
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, home))


class Connection:
    def __init__(
        self, name: str, way: Command | Endpoint, *, seconds: float, may_ask: Collection[str] = ()
    ) -> None:
        self.name, self.way, self._seconds = name, way, seconds
        self.relays = Relays(name, may_ask, way.secrets)
        self.listed: list[dict[str, Any]] | None = None
        """The server's tools, as of the latest listing."""
        self.definitions: dict[str, dict[str, Any]] = {}
        """The tools among them that can be used, by name."""
        self.skipped: definitions.Skipped = {}
        self._entries: list[dict[str, Any]] | None = None
        self._listed_at = -float("inf")
        self._client: Client | None = None
        self._ended = asyncio.Event()
        self._readying: asyncio.Task[Client] | None = None

    async def ready(self, max_age: float = float("inf")) -> Client:
        """Return a connected client, listing tools older than `max_age` again. Raises ToolError."""
        if self._readying and self._readying.get_loop() is not portal.loop:  # we are a fork
            self._client = self._readying = None
        if (
            self._client
            and not self._ended.is_set()
            and time.monotonic() - self._listed_at < max_age
        ):
            return self._client
        if self._readying is None or self._readying.done():
            self._readying = asyncio.create_task(self._get_ready(), context=contextvars.Context())
            self._readying.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(self._readying)

    def drop(self, client: Client) -> None:
        if client is self._client:
            self._ended.set()

    async def aclose(self) -> None:
        self._ended.set()
        if holders := [task for task, ended in _holders.items() if ended is self._ended]:
            await asyncio.wait(holders)

    async def _get_ready(self) -> Client:
        slow = "Waiting up to %g s for the MCP server %s.", self._seconds, self.name
        warning = asyncio.get_running_loop().call_later(_QUIET_SECONDS, _log.warning, *slow)
        try:
            async with asyncio.timeout(self._seconds):
                if self._client and not self._ended.is_set():
                    try:
                        return await self._list(self._client)
                    except Exception:  # reconnect, unless a call is still using this connection
                        if not (self.relays.are_idle or self._ended.is_set()):
                            raise
                return await self._list(await self._connect())
        except TimeoutError:
            cause = f"it did not finish within {self._seconds:g} seconds"
        except Exception as error:  # the SDK passes on whatever its transports raise
            cause = self.cause_of(error)
        finally:
            warning.cancel()
        if self.relays.are_idle:
            await self.aclose()
        raise ToolError(mcp_notices.unreachable(self.name, cause, self.way.last_words()))

    def cause_of(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, AuthorizationRequiredError):
            return mcp_notices.sign_in(self.name)
        said = exact.for_wire(str(error)).replace(self.way.identity, self.way.label)
        said = " ".join(self.way.secrets.removed_from(said).split())
        return shorten(said, 300).rstrip(".") or type(error).__name__

    async def _list(self, client: Client) -> Client:
        self._listed_at = time.monotonic()  # first, so that a change meanwhile is not missed
        try:
            offers = client.server_capabilities.tools
            entries = await every(client.list_tools, definitions.on_page) if offers else []
            if entries != self._entries:
                self._take(entries)
        except BaseException:
            self._listed_at = -float("inf")
            raise
        return client

    def _take(self, entries: list[dict[str, Any]]) -> None:
        secrets = self.way.secrets
        cleared = [redaction.cleared_definition(secrets, each) for each in entries]
        self.definitions, skipped = definitions.usable(cleared)
        self.skipped = {
            shorten(secrets.removed_from(name), 200): shorten(why, 300)
            for name, why in skipped.items()
        }
        self._entries, self.listed = entries, [each for each in cleared if "problem" not in each]

    def why_skipped(self, name: str) -> str:
        why = self.skipped[name].rstrip(".")
        return escape.exact(f"The tool {name} of the MCP server {self.name} cannot be used: {why}.")

    async def _connect(self) -> Client:
        self._ended.set()
        try:
            return await self._open("auto")
        except Exception:
            if isinstance(self.way, Endpoint):
                raise
        return await self._open("legacy")  # some servers exit unless the handshake comes first

    async def _open(self, mode: str) -> Client:
        opened, ended = asyncio.Future[Client](), asyncio.Event()
        self._client, self._ended = None, ended
        holder = asyncio.create_task(self._hold(mode, opened, ended))
        _holders[holder] = ended
        holder.add_done_callback(_holders.pop)
        try:
            self._client = await opened
        except asyncio.CancelledError:
            holder.cancel()
            raise
        return self._client

    async def _hold(self, mode: str, opened: asyncio.Future[Client], ended: asyncio.Event) -> None:
        """The SDK's client must be entered and left in one task."""

        @contextlib.asynccontextmanager
        async def transport() -> AsyncIterator[Any]:
            async with self.way.open() as (reading, writing):
                yield _Watched(reading, ended), writing

        try:
            async with Client(
                transport(),
                mode=mode,
                cache=None,
                validate_tool_results=False,  # an effect that has happened must not seem failed
                message_handler=self._hear,
                **self.relays.callbacks(),
            ) as client:
                opened.set_result(client)
                await ended.wait()
        except Exception as error:
            if not opened.done():
                opened.set_exception(error)
        finally:
            ended.set()

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._listed_at = -float("inf")


class _Watched:
    """A message stream that sets an event when it ends, because the SDK does not report that."""

    def __init__(self, stream: Any, ended: asyncio.Event) -> None:
        self._stream, self._ended = stream, ended

    def __aiter__(self) -> Any:
        return self._stream

    async def __aenter__(self) -> "_Watched":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        self._ended.set()
        await self._stream.aclose()


async def every(fetch: Callable[..., Awaitable[Any]], read: Callable[[Any], list[T]]) -> list[T]:
    """Fetch every page of a listing, and return all the items that `read` finds on them.

    An empty cursor is a cursor like any other, but older servers use it to mark the last page.
    Sent back, it makes them start again or report an error, and either one ends the list.
    """
    items: list[T] = []
    cursor, cursors, known = None, set[str | None](), set[str]()
    while len(items) + len(cursors) <= MAX_LISTED:
        try:
            page = await fetch(cursor=cursor)
        except MCPError as error:
            if cursor != "" or isinstance(error, ConnectionClosedError | SessionNotFoundError):
                raise
            return items
        found = read(page)
        if cursor == "":
            new = [item for item in found if _key(item) not in known]
            if not new and (found or page.next_cursor in cursors):
                return items
            found = new
        items += found
        known.update(map(_key, found))
        cursors.add(cursor)
        if (cursor := page.next_cursor) is None:
            return items
        if cursor and cursor in cursors:
            break
    raise ValueError("its pages never end")


def _key(item: Any) -> str:
    fields = item if isinstance(item, dict) else vars(item)
    return str(fields.get("uri") or fields.get("uri_template") or fields["name"])


@atexit.register
def _stop_servers() -> None:
    """Stop the servers at exit. A child that ignores its closed input would outlive us."""

    async def stop(holders: dict[asyncio.Task[None], asyncio.Event]) -> None:
        for ended in holders.values():
            ended.set()
        await asyncio.wait(holders, timeout=10)

    shutdown.wait_for_effects()
    if ours := {task: x for task, x in _holders.copy().items() if task.get_loop() is portal.loop}:
        portal.call(lambda: stop(ours))
