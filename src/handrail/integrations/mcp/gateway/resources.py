"""The resources and prompts of the servers behind a gateway."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Sequence
from operator import attrgetter
from typing import Any

import mcp_types as types
from mcp import Client, MCPError
from mcp.shared.uri_template import UriTemplate

from handrail.core.errors import ToolError
from handrail.integrations.mcp import redaction
from handrail.integrations.mcp.connection import Connection, every
from handrail.integrations.mcp.gateway.access import Access
from handrail.integrations.mcp.server import McpServer
from handrail.support.threads import in_thread
from handrail.text import escape, mcp_notices
from handrail.tools.secrets import Secrets

_SECONDS = 60
_MAX_LINKS = 10_000
_KEYS: dict[str, Callable[[McpServer, Any], str]] = {
    "resources": lambda _, item: item.uri,
    "resource_templates": lambda _, item: item.uri_template,
    "prompts": lambda server, item: server.prefix + item.name,
}
_log = logging.getLogger("handrail")


class KeptBack(MCPError):
    def __init__(self, rule: str) -> None:
        super().__init__(types.INVALID_PARAMS, mcp_notices.NOT_PERMITTED)
        self.rule = rule


class Resources:
    """A URI goes to the one server that has named it, and is never tried on the others."""

    def __init__(self, servers: Sequence[McpServer], secrets: Secrets) -> None:
        self._servers, self._secrets = servers, secrets
        self._homes: dict[str, dict[str, tuple[McpServer, Any]]] = {}
        """By kind, and by URI or name: the server, and its own description."""
        self._links: dict[str, McpServer] = {}

    async def resources(self, access: Access) -> list[types.Resource]:
        found = await self._list("resources")
        return await in_thread(  # a rule may follow links on the disk
            lambda: [x for uri, (server, x) in found.items() if not access.barring(server, uri)]
        )

    async def templates(self, access: Access) -> list[types.ResourceTemplate]:
        found = await self._list("resource_templates")
        return [x for uri, (server, x) in found.items() if not access.barring(server, uri)]

    async def prompts(self, access: Access) -> list[types.Prompt]:
        found = await self._list("prompts")
        return [
            x.model_copy(update={"name": name})
            for name, (server, x) in found.items()
            if not access.barring(server)
        ]

    async def read(self, uri: str, access: Access) -> Any:
        _check(access, server := await self._holder(uri), uri)
        answer = await self._ask(server, lambda client: client.read_resource(uri))
        for content in answer.contents:  # a folder's resource may hold the files below it
            _check(access, server, content.uri)
        return answer

    async def prompt(self, name: str, arguments: dict[str, str] | None, access: Access) -> Any:
        server, own = await self._prompter(name)
        _check(access, server)
        return await self._ask(server, lambda client: client.get_prompt(own, arguments))

    async def complete(self, params: types.CompleteRequestParams, access: Access) -> Any:
        if isinstance(reference := params.ref, types.PromptReference):
            server, own = await self._prompter(reference.name)
            reference = reference.model_copy(update={"name": own})
        else:
            server = await self._holder(reference.uri)
        _check(access, server)
        argument = {"name": params.argument.name, "value": params.argument.value}
        others = params.context.arguments if params.context else None
        return await self._ask(server, lambda client: client.complete(reference, argument, others))

    def note_links(self, connection: Connection, result: types.CallToolResult) -> None:
        """A result can point at resources that no list holds."""
        for server in (each for each in self._servers if each.connection is connection):
            for block in (x for x in result.content if isinstance(x, types.ResourceLink)):
                self._links.setdefault(block.uri, server)
        while len(self._links) > _MAX_LINKS:
            del self._links[next(iter(self._links))]

    async def _holder(self, uri: str) -> McpServer:
        if len(self._servers) == 1:
            return self._servers[0]
        if "resources" not in self._homes or not self._known_holder(uri):
            await asyncio.gather(self._list("resources"), self._list("resource_templates"))
        if server := self._known_holder(uri):
            return server
        raise MCPError(types.INVALID_PARAMS, "No server has this resource.")

    def _known_holder(self, uri: str) -> McpServer | None:
        if listed := self._homes["resources"].get(uri):
            return listed[0]
        for template, (server, _) in self._homes.get("resource_templates", {}).items():
            with contextlib.suppress(ValueError):
                if template == uri or UriTemplate.parse(template).match(uri) is not None:
                    return server
        return self._links.get(uri)

    async def _prompter(self, name: str) -> tuple[McpServer, str]:
        if name not in self._homes.get("prompts", ()):
            await self._list("prompts")
        if found := self._homes["prompts"].get(name):
            return found[0], found[1].name
        raise MCPError(types.INVALID_PARAMS, "No server has this prompt.")

    async def _list(self, kind: str) -> dict[str, tuple[McpServer, Any]]:
        async def fetch(client: Client) -> list[Any]:
            offers = getattr(
                client.server_capabilities, "prompts" if kind == "prompts" else "resources"
            )
            return await every(getattr(client, f"list_{kind}"), attrgetter(kind)) if offers else []

        found: dict[str, tuple[McpServer, Any]] = {}
        asked = (self._ask(server, fetch) for server in self._servers)
        lists = await asyncio.gather(*asked, return_exceptions=True)
        for server, items in zip(self._servers, lists, strict=True):
            if isinstance(items, BaseException):  # the others' are still of use
                _log.info("%s", escape.exact(f"No {kind} from {server.name}: {items}"))
                continue
            for item in items:
                found.setdefault(_KEYS[kind](server, item), (server, item))
        self._homes[kind] = found
        return found

    async def _ask(self, server: McpServer, ask: Callable[[Client], Awaitable[Any]]) -> Any:
        def cleared(model: Any) -> Any:
            return redaction.without(
                self._secrets, redaction.without(connection.way.secrets, model)
            )

        connection = server.connection
        try:
            async with asyncio.timeout(_SECONDS):
                answer = await ask(await connection.ready())
        except Exception as error:
            said = str(error) if isinstance(error, ToolError) else connection.cause_of(error)
            code = error.code if isinstance(error, MCPError) else types.INTERNAL_ERROR
            raise MCPError(code, self._secrets.removed_from(said)) from None
        if isinstance(answer, list):
            return list(map(cleared, answer))
        answer = cleared(answer)
        # The server's own stamp and its advice on caching are not ours to repeat.
        kept = answer.model_dump(
            by_alias=True, exclude={"meta", "ttl_ms", "cache_scope"}, exclude_unset=True
        )
        return type(answer).model_validate(kept)


def _check(access: Access, server: McpServer, uri: str = "") -> None:
    if rule := access.barring(server, uri):
        raise KeptBack(rule)
