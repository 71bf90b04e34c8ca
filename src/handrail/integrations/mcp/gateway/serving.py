"""The MCP server whose every call passes the gate. Nothing that it offers can approve one."""

import asyncio
import contextlib
import hashlib
import logging
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext

from handrail.core.errors import HandrailError, RuleError, ToolError
from handrail.core.values import Limits, Principal
from handrail.gate.toolset import Toolset
from handrail.integrations.mcp import definitions, exact, redaction
from handrail.integrations.mcp.gateway import answering
from handrail.integrations.mcp.gateway.access import Access
from handrail.integrations.mcp.gateway.client_runs import Identity
from handrail.integrations.mcp.gateway.dispatch import Dispatcher
from handrail.integrations.mcp.gateway.requests import Request
from handrail.integrations.mcp.gateway.resources import KeptBack, Resources
from handrail.integrations.mcp.server import McpServer
from handrail.integrations.mcp.tools import McpTool, mcp_name
from handrail.journal import Journal
from handrail.text import mcp_notices
from handrail.text.strings import clean, shorten
from handrail.tools.secrets import Secrets
from handrail.tools.tool import Tool

Context = ServerRequestContext[Any]
# A client has no way to page through a result, and its runs are kept short anyway.
_LIMITS = Limits(calls=10**6, seconds=10**9, result_bytes=10_000_000)
_RELIST_SECONDS = 5
_KEPT_BACK = (
    'The rule "%s" keeps back the prompts of %s, and the resources that it cannot judge. '
    "To pass them on, set resources = true."
)
_log = logging.getLogger("handrail")


class Gateway:
    """Make and serve it on Handrail's own event loop, where the connections to servers are."""

    def __init__(
        self,
        toolset: Toolset,
        journal: Journal,
        identity: Identity,
        *,
        passing: Sequence[McpServer] = (),
        opened: Collection[McpServer] = (),
        user: Principal | None = None,
        wait: float = 20,
        prompts: bool = True,
    ) -> None:
        """`user` is the only client there is. Without one, each request names its principal.

        The resources and prompts of `passing` are offered too: see `Access` for `opened`.
        """
        tools, secrets = toolset.tools.values(), toolset.secrets
        self._connections = {tool.connection for tool in tools if isinstance(tool, McpTool)}
        for server in passing:
            secrets |= server.connection.way.secrets.long  # one server may come upon another's
        self._toolset = toolset = replace(toolset, limits=_LIMITS, secrets=secrets)
        # An approval is for these servers, and not for the same command in another folder.
        reach = hashlib.sha256(ascii(sorted(x.way.reach for x in self._connections)).encode())
        origin = f"{identity.origin} {reach.hexdigest()[:16]}"
        self.journal, self._identity = journal, replace(identity, origin=origin)
        self._user, self._wait, self._prompts = user, wait, prompts
        self._names = {mcp_name(name): name for name in toolset.tools}
        servers = [*passing, *(tool.server for tool in tools if isinstance(tool, McpTool))]
        self._skipped = {mcp_name(x.prefix + y) for x in servers for y in x.connection.skipped}
        self._resources, self._opened = Resources(passing, secrets), opened
        for server in passing:
            if rule := Access(toolset, opened, user or Principal("anyone")).barring(server):
                _log.info(_KEPT_BACK, rule, server.name)
        self._dispatchers: dict[Principal, tuple[Dispatcher, asyncio.Task[None]]] = {}
        self._levels: dict[Principal, str] = {}
        self.server: Server[Any] = Server(
            "handrail",
            version=version("handrail"),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            **(self._passed_on() if passing else {}),
        )
        self.server.middleware.clear()  # its tracing. Ours is made from the journal.
        self.server.add_request_handler(
            "logging/setLevel", types.SetLevelRequestParams, self._set_level
        )

    async def aclose(self) -> None:
        await asyncio.gather(*(dispatcher.close() for dispatcher, _ in self._dispatchers.values()))

    async def _list_tools(self, context: Context, _: object) -> types.ListToolsResult:
        tools, connections = self._toolset.tools, self._connections
        with contextlib.suppress(TimeoutError):  # a server that is down keeps its pinned tools
            async with asyncio.timeout(_RELIST_SECONDS):
                await asyncio.gather(*(x.ready(0) for x in connections), return_exceptions=True)
        usable = self._toolset.usable_by(self._principal(context))
        secrets = self._toolset.secrets
        return types.ListToolsResult(tools=[_described(tools[name], secrets) for name in usable])

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        request = Request.of(name := self._names.get(params.name, params.name), params)
        try:
            dispatcher = await self._dispatcher(context)
            job = await dispatcher.job(request, params.request_state)
        except (ToolError, HandrailError) as error:
            return answering.error(_told(error))
        # Over HTTP, deciding takes the role that it takes in the console.
        job.may_approve = self._user is not None or "approve" in dispatcher.principal.roles
        job.may_prompt = self._prompts and answering.can_answer(context, types.ElicitRequest)
        answering.take_answer(job, params)
        secrets, level = self._toolset.secrets, self._levels.get(dispatcher.principal, "info")
        try:
            with job.listening() as updates:
                dispatcher.start(job, request)
                ended = await answering.follow(context, updates, secrets, level)
        except asyncio.CancelledError:
            job.abandon()
            raise
        if isinstance(ended, types.InputRequiredResult):
            return ended
        # The request before this one may have cancelled it, or left it just before it could start.
        if ended.cancelled() or (not ended.exception() and job.call and job.call.may_start):
            return await self._call_tool(context, params)
        if (failure := ended.exception()) or (call := job.call) is None:
            return answering.error(_told(failure))
        if (tool := self._toolset.tools.get(name)) is None:
            why = mcp_notices.skipped(name) if name in self._skipped else call.result
            raise MCPError(types.INVALID_PARAMS, why or "")
        if isinstance(tool, McpTool) and job.result:
            self._resources.note_links(tool.connection, job.result, dispatcher.principal.tenant)
        result = answering.result_of(job, call, secrets, _output_schema(tool) is not None)
        if not exact.written(params.meta):  # no wire will take the marks off
            result.structured_content = exact.unmarked(result.structured_content)
        return result

    async def _set_level(self, context: Context, params: Any) -> types.EmptyResult:
        self._levels[self._principal(context)] = params.level
        return types.EmptyResult()

    def _passed_on(self) -> dict[str, Any]:
        passing = self._resources

        def access(context: Context) -> Access:
            return Access(self._toolset, self._opened, self._principal(context))

        async def resources(context: Context, _: object) -> Any:
            return types.ListResourcesResult(resources=await passing.resources(access(context)))

        async def templates(context: Context, _: object) -> Any:
            found = await passing.templates(access(context))
            return types.ListResourceTemplatesResult(resource_templates=found)

        async def prompts(context: Context, _: object) -> Any:
            return types.ListPromptsResult(prompts=await passing.prompts(access(context)))

        async def read(context: Context, params: types.ReadResourceRequestParams) -> Any:
            get = partial(passing.read, params.uri, access(context))
            return await self._recorded(context, "resource", params.uri, get)

        async def prompt(context: Context, params: types.GetPromptRequestParams) -> Any:
            get = partial(passing.prompt, params.name, params.arguments, access(context))
            return await self._recorded(context, "prompt", params.name, get)

        return {
            "on_list_resources": resources,
            "on_list_resource_templates": templates,
            "on_list_prompts": prompts,
            "on_read_resource": read,
            "on_get_prompt": prompt,
            "on_completion": lambda context, params: passing.complete(params, access(context)),
        }

    async def _recorded(
        self, context: Context, kind: str, name: str, get: Callable[[], Awaitable[Any]]
    ) -> Any:
        """The client gets nothing, not even an error, until the request is on record."""
        name = clean(shorten(self._toolset.secrets.removed_from(name), 2000))
        what = mcp_notices.was_read(kind, name)
        try:
            return await get()
        except KeptBack as refusal:
            what = mcp_notices.was_kept_back(kind, name, refusal.rule)
            raise
        finally:
            await self._note(context, what)

    async def _note(self, context: Context, what: str) -> None:
        try:
            runs = (await self._dispatcher(context)).runs
            await asyncio.shield(runs.note_reading(what))
        except HandrailError as error:
            raise MCPError(types.INTERNAL_ERROR, _told(error)) from None

    def _principal(self, context: Context) -> Principal:
        if self._user:
            return self._user
        principal: Principal = context.request.user.access_token.principal  # type: ignore[union-attr]
        return principal

    async def _dispatcher(self, context: Context) -> Dispatcher:
        if (principal := self._principal(context)) not in self._dispatchers:
            dispatcher = Dispatcher(
                self._toolset, self.journal, self._identity, principal, self._wait
            )
            self._dispatchers[principal] = dispatcher, asyncio.create_task(dispatcher.recover())
        dispatcher, recovery = self._dispatchers[principal]
        try:
            await asyncio.shield(recovery)
        except HandrailError:
            self._dispatchers.pop(principal, None)
            raise
        return dispatcher


def _described(tool: Tool[..., Any], secrets: Secrets) -> types.Tool:
    declared = tool.declaration
    hints = types.ToolAnnotations(
        read_only_hint=declared.effect == "read",
        destructive_hint=declared.effect == "irreversible",
        idempotent_hint=declared.idempotent or declared.effect == "read",
        open_world_hint=declared.outbound or not declared.trusted,
    )
    described = types.Tool(
        name="",
        title=tool.pinned.get("title") if isinstance(tool, McpTool) else None,
        description=tool.spec.description,
        input_schema=definitions.for_clients(tool.spec.input_schema),
        output_schema=_output_schema(tool),
        annotations=hints,
    )
    return redaction.without(secrets, described).model_copy(update={"name": mcp_name(tool.name)})


def _output_schema(tool: Tool[..., Any]) -> dict[str, Any] | None:
    return tool.promised_output if isinstance(tool, McpTool) else None


def _told(error: BaseException | None) -> str:
    """The journal's own errors name its place, which is not the client's business."""
    if isinstance(error, ToolError):
        return str(error)
    _log.error("%s", error, exc_info=None if isinstance(error, HandrailError) else error)
    return mcp_notices.NOT_CHECKED if isinstance(error, RuleError) else mcp_notices.NOT_RECORDED
