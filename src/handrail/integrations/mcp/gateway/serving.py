"""The MCP server whose every call passes the gate. Nothing that it offers can approve one."""

import asyncio
import contextlib
import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext

from handrail.core import mcp_notices
from handrail.core.errors import HandrailError, ToolError
from handrail.core.secrets import Secrets
from handrail.core.text import clean, shorten
from handrail.core.values import Limits, Principal
from handrail.gate.assess import Assessor
from handrail.gate.equipment import Equipment
from handrail.integrations.mcp import hiding
from handrail.integrations.mcp.gateway import answering
from handrail.integrations.mcp.gateway.passing import Passing
from handrail.integrations.mcp.gateway.session import Session
from handrail.integrations.mcp.gateway.stretches import Identity
from handrail.integrations.mcp.server import McpServer
from handrail.integrations.mcp.tools import McpTool, mcp_name
from handrail.journal import Journal
from handrail.tools.tool import Tool

Context = ServerRequestContext[Any]
# A client has no way to page through a result, and stretches keep a run short.
_LIMITS = Limits(calls=10**6, seconds=10**9, result_bytes=10_000_000)
_RELIST_SECONDS = 5
_log = logging.getLogger("handrail")


class Gateway:
    """Make and serve it on Handrail's own event loop, where the connections to servers are."""

    def __init__(
        self,
        equipment: Equipment,
        journal: Journal,
        identity: Identity,
        *,
        passing: Sequence[McpServer] = (),
        user: Principal | None = None,
        wait: float = 20,
        prompts: bool = True,
    ) -> None:
        """`user` is the only client there is. Without one, each request names its principal."""
        self._equipment = equipment = replace(equipment, limits=_LIMITS)
        self._assessor = Assessor(equipment, equipment.tools, (), journal.spent)
        tools = equipment.tools.values()
        self._connections = {tool.connection for tool in tools if isinstance(tool, McpTool)}
        # An approval is for these servers, and not for the same command in another folder.
        reach = hashlib.sha256(ascii(sorted(x.way.reach for x in self._connections)).encode())
        origin = f"{identity.origin} {reach.hexdigest()[:16]}"
        self.journal, self._identity = journal, replace(identity, origin=origin)
        self._user, self._wait, self._prompts = user, wait, prompts
        self._names = {mcp_name(name): name for name in equipment.tools}
        self._passing = Passing(passing, equipment.secrets)
        self._sessions: dict[Principal, tuple[Session, asyncio.Task[None]]] = {}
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
        await asyncio.gather(*(session.close() for session, _ in self._sessions.values()))

    async def _list_tools(self, context: Context, _: object) -> types.ListToolsResult:
        tools, connections = self._equipment.tools, self._connections
        with contextlib.suppress(TimeoutError):  # a server that is down keeps its pinned tools
            async with asyncio.timeout(_RELIST_SECONDS):
                await asyncio.gather(*(x.ready(0) for x in connections), return_exceptions=True)
        usable = self._equipment.usable_by(self._principal(context))
        secrets = self._equipment.secrets
        return types.ListToolsResult(tools=[_described(tools[name], secrets) for name in usable])

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        name, arguments = self._names.get(params.name, params.name), params.arguments or {}
        try:
            session = await self._session(context)
            job = await session.job(name, arguments, params.request_state)
        except (ToolError, HandrailError) as error:
            return answering.error(_told(error))
        # Over HTTP, deciding takes the role that it takes in the console.
        may_decide = self._prompts and (
            self._user is not None or "approve" in session.principal.roles
        )
        job.may_prompt = may_decide and answering.can_answer(context, types.ElicitRequest)
        answering.take_answer(job, params)
        secrets, level = self._equipment.secrets, self._levels.get(session.principal, "info")
        try:
            with job.listening() as updates:
                session.start(job, arguments)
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
        if (tool := self._equipment.tools.get(name)) is None:
            raise MCPError(types.INVALID_PARAMS, call.result or "")
        if isinstance(tool, McpTool) and job.result:
            self._passing.note_links(tool.connection, job.result)
        return answering.result_of(job, call, secrets, _output_schema(tool) is not None)

    async def _set_level(self, context: Context, params: Any) -> types.EmptyResult:
        self._levels[self._principal(context)] = params.level
        return types.EmptyResult()

    def _passed_on(self) -> dict[str, Any]:
        passing = self._passing

        async def resources(*_: object) -> Any:
            return types.ListResourcesResult(resources=await passing.resources())

        async def templates(*_: object) -> Any:
            return types.ListResourceTemplatesResult(resource_templates=await passing.templates())

        async def prompts(*_: object) -> Any:
            return types.ListPromptsResult(prompts=await passing.prompts())

        async def read(context: Context, params: types.ReadResourceRequestParams) -> Any:
            await self._note(context, "resource", params.uri)  # first: an error is its text too
            return await passing.read(params.uri)

        async def prompt(context: Context, params: types.GetPromptRequestParams) -> Any:
            await self._note(context, "prompt", params.name)
            return await passing.prompt(params.name, params.arguments)

        return {
            "on_list_resources": resources,
            "on_list_resource_templates": templates,
            "on_list_prompts": prompts,
            "on_read_resource": read,
            "on_get_prompt": prompt,
            "on_completion": lambda _, params: passing.complete(params),
        }

    async def _note(self, context: Context, kind: str, name: str) -> None:
        what = mcp_notices.was_read(kind, clean(shorten(name, 2000)))
        try:
            stretches = (await self._session(context)).stretches
            await asyncio.shield(stretches.note_reading(what))
        except HandrailError as error:
            raise MCPError(types.INTERNAL_ERROR, _told(error)) from None

    def _principal(self, context: Context) -> Principal:
        if self._user:
            return self._user
        token = context.request.user.access_token  # type: ignore[union-attr]
        return Principal(token.client_id, tuple(token.scopes))

    async def _session(self, context: Context) -> Session:
        if (principal := self._principal(context)) not in self._sessions:
            session = Session(self._assessor, self.journal, self._identity, principal, self._wait)
            self._sessions[principal] = session, asyncio.create_task(session.recover())
        session, recovery = self._sessions[principal]
        try:
            await asyncio.shield(recovery)
        except HandrailError:
            self._sessions.pop(principal, None)
            raise
        return session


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
        input_schema=tool.spec.input_schema,
        output_schema=_output_schema(tool),
        annotations=hints,
    )
    return hiding.without(secrets, described).model_copy(update={"name": mcp_name(tool.name)})


def _output_schema(tool: Tool[..., Any]) -> dict[str, Any] | None:
    """Not for an effect: a person may settle one, and a client would then take it for failed."""
    is_promised = isinstance(tool, McpTool) and tool.declaration.effect == "read"
    return tool.pinned.get("outputSchema") if is_promised else None  # type: ignore[attr-defined]


def _told(error: BaseException | None) -> str:
    """The journal's own errors name its place, which is not the client's business."""
    if isinstance(error, ToolError):
        return str(error)
    _log.error("%s", error, exc_info=None if isinstance(error, HandrailError) else error)
    return mcp_notices.NOT_RECORDED
