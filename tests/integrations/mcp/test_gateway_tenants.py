"""Every call that a gateway serves, tried over HTTP by another tenant's person of the same name."""

import asyncio
import contextlib
import socket

import httpx2
import mcp_types as types
import pytest
from mcp import Client, MCPError
from mcp.client.oauth import BearerAuth

from handrail import Agent, Context, Journal, Principal, tool
from handrail.gate import decisions
from handrail.integrations.mcp.gateway import Gateway, client_runs, http
from handrail.policy import confirm
from handrail.support.threads import in_thread
from tests.integrations.mcp.test_gateway import answering, at_home, generations
from tests.support.mcp_peers import Plain, does, said
from tests.support.tenants import Acme

LINK = {"type": "resource_link", "uri": "report://of-acme", "name": "report"}
GREET = types.PromptReference(name="a_greet")
# These give every tenant the same: what the servers behind the gateway offer to all.
SHARED = {
    "ping": lambda client: client.session.send_ping(),
    "server/discover": lambda client: client.session.discover(),
    "logging/setLevel": lambda client: client.session.set_logging_level("error"),
    "tools/list": lambda client: client.list_tools(),
    "resources/list": lambda client: client.list_resources(),
    "resources/templates/list": lambda client: client.list_resource_templates(),
    "resources/read": lambda client: client.read_resource("a://one"),
    "prompts/list": lambda client: client.list_prompts(),
    "prompts/get": lambda client: client.get_prompt("a_greet"),
    "completion/complete": lambda client: client.complete(GREET, {"name": "a", "value": ""}),
}


@tool(effect="irreversible")
def pay(context: Context) -> str:
    return f"Paid for {context.principal.tenant}, {context.principal.attributes['customer']}."


@contextlib.asynccontextmanager
async def gateway_for(connect, *rules):
    """Yields the gateway and its URL."""
    plains = [Plain("a", report=does(result={"content": [LINK]})), Plain("b")]
    plains[0].answer("completion/complete", completion={"values": ["one"]})
    servers = list(map(connect, plains))
    tools = await in_thread(lambda: servers[0].tools({"report": {"effect": "read"}}))
    agent = Agent("local", [pay, *tools], rules=rules)
    identity = client_runs.Identity("mcp:test", "here")
    gateway = Gateway(agent.toolset, agent.journal, identity, passing=servers, wait=0)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}{http.PATH}"
        serving = asyncio.create_task(http.serve(gateway, listener, []))
        try:
            yield gateway, url
        finally:
            serving.cancel()
            await asyncio.wait([serving])


def ann(tenant):
    return Principal("ann", ["ask"], tenant, {"customer": 7})


@pytest.fixture
def tokens():
    return {tenant: Journal().tokens.create(ann(tenant)) for tenant in ("acme", "bolt", None)}


def client(url, token, mode, answer=None):
    return Client(url, auth=BearerAuth(token), mode=mode, elicitation_callback=answer, cache=None)


def of_acme():
    journal = Journal()
    return Acme(journal.location, {x: x for x in journal.run_ids(tenant="acme")}, "").rows()


@generations
@at_home
async def test_a_namesake_joins_no_call_and_uses_no_approval(mode, connect, tokens):
    async def paying(tenant):
        async with client(url, tokens[tenant], mode) as each:
            return said(await each.call_tool("pay"))

    async with gateway_for(connect) as (_, url):
        assert "pending" in await paying("acme")
    (held,) = decisions.inbox(Journal())
    await in_thread(lambda: decisions.approve(Journal(), held, by=ann("acme")))
    async with gateway_for(connect) as (_, url):  # a restart, which looks for calls left open
        for expected in ("Paid for acme, 7.", "pending"):  # the second is a repeat
            before = of_acme()
            for other in ("bolt", None):
                assert "pending" in (told := await paying(other)) and held.run_id not in told
            assert of_acme() == before
            assert expected in await paying("acme")
    reasons = {x: decisions.inbox(Journal(), tenant=x)[0].rule for x in tokens}
    assert reasons == {"acme": "repeat", "bolt": "default", None: "default"}


@pytest.mark.filterwarnings("ignore:The logging capability")
@at_home
async def test_every_other_call_is_the_same_for_all_and_changes_nothing(connect, tokens):
    async with gateway_for(connect) as (gateway, url):
        assert sorted(gateway.server._request_handlers) == sorted([*SHARED, "tools/call"])
        for method, send in SHARED.items():
            mode = "2026-07-28" if method == "server/discover" else "legacy"
            async with client(url, tokens["acme"], mode) as acme:
                own = await send(acme)
            before = of_acme()
            async with client(url, tokens["bolt"], mode) as bolt:
                assert await send(bolt) == own
            assert of_acme() == before
    assert [len(Journal().run_ids(tenant=x)) for x in tokens] == [1, 1, 0]


@at_home
async def test_a_link_in_a_result_leads_only_its_tenant_to_the_resource(connect, tokens):
    async with (
        gateway_for(connect) as (_, url),
        client(url, tokens["acme"], "auto") as acme,
        client(url, tokens["bolt"], "auto") as bolt,
    ):
        await acme.call_tool("a_report")
        assert (await acme.read_resource(LINK["uri"])).contents
        with pytest.raises(MCPError, match="No server has"):
            await bolt.read_resource(LINK["uri"])


@at_home
async def test_a_namesake_cannot_enter_a_session(connect, tokens):
    def post(tenant, method, params, **headers):
        headers |= {"Authorization": f"Bearer {tokens[tenant]}"}
        headers |= {"Accept": "application/json, text/event-stream"}
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return web.post(url, json=body, headers=headers)

    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    async with gateway_for(connect) as (_, url), httpx2.AsyncClient(trust_env=False) as web:
        session = (await post("acme", "initialize", hello)).headers["mcp-session-id"]
        pings = [await post(x, "ping", {}, **{"mcp-session-id": session}) for x in tokens]
    assert [each.status_code for each in pings] == [200, 404, 404]


@generations
@at_home
async def test_the_requester_confirms_at_the_prompt_with_only_the_role_ask(mode, connect, tokens):
    async with (
        gateway_for(connect, confirm(pay)) as (_, url),
        client(url, tokens["acme"], mode, answer := answering("accept", approve=True)) as acme,
    ):
        assert said(await acme.call_tool("pay")) == "Paid for acme, 7."
    assert "needs your confirmation" in answer.asked[0]
