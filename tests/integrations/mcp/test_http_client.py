"""Servers over Streamable HTTP, with the SDK's own authorization server."""

import contextlib
import gzip
import secrets
import socket
import threading
import time

import httpx2
import pytest
import uvicorn
from mcp.server.auth import provider
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken
from starlette.responses import JSONResponse, Response
from starlette.routing import Match, Route

from handrail.config import Config
from handrail.core.errors import UsageError
from handrail.core.messages import ToolCall
from handrail.testing import call
from tests.support import sdk_server
from tests.support.servers import free_port
from tests.support.tools import statuses, wait_until

WANTED = {"test_simple_text": {"effect": "write"}}


class Authority:
    """It signs everyone in."""

    def __init__(self):
        self.clients, self.codes, self.tokens = {}, {}, {"a-fixed-token"}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        asked = params.model_dump(exclude={"state", "scopes"})
        code = provider.AuthorizationCode(
            code="code", scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **asked
        )
        self.codes[code.code] = code
        return provider.construct_redirect_uri(
            str(params.redirect_uri), code="code", state=params.state
        )

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        self.tokens.add(token := secrets.token_hex())
        return OAuthToken(access_token=token)

    async def verify_token(self, token):
        if token in self.tokens:
            return provider.AccessToken(token=token, client_id="client", scopes=[])


@contextlib.contextmanager
def serving(port, routes=None, running=None):
    authority, origin = Authority(), f"http://127.0.0.1:{port}"
    settings = AuthSettings(
        issuer_url=origin,
        resource_server_url=f"{origin}/mcp",
        validate_token_resource=False,
        client_registration_options=ClientRegistrationOptions(enabled=True),
    )
    app = sdk_server.server().streamable_http_app(
        auth=settings, token_verifier=authority, auth_server_provider=authority
    )
    app.routes[:0] = routes or []
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0.2))
    if running is not None:
        running.append(server)
    thread = threading.Thread(
        target=server.run, args=([socket.create_server(("127.0.0.1", port))],)
    )
    thread.start()
    try:
        wait_until(lambda: server.started)
        yield f"{origin}/mcp"
    finally:
        server.should_exit = True
        thread.join()


def outcome(scripted, tools):
    return statuses(scripted(tools, call(tools[0].name), "Hm.").run("Go."))


def test_a_bearer_token_and_a_server_that_goes_and_comes_back(connect, scripted):
    with serving(port := free_port()) as url:
        with pytest.raises(UsageError, match=r"Cannot reach.*401 Unauthorized") as raised:
            connect("crm", url=url, token="a-wrong-token").tools(WANTED)
        assert "a-wrong-token" not in str(raised.value)
        tools = connect("crm", url=url, token="a-fixed-token").tools(WANTED)
        assert outcome(scripted, tools) == ["succeeded"]
    assert outcome(scripted, tools) == ["failed"]  # and not unknown: nothing was sent
    with serving(port):
        assert outcome(scripted, tools) == ["succeeded"]


class Calls(Route):
    """It answers in the server's place."""

    def __init__(self, answer):
        super().__init__("/mcp", answer, methods=["POST"])

    def matches(self, scope):
        is_call = (b"mcp-method", b"tools/call") in scope["headers"]
        return super().matches(scope) if is_call else (Match.NONE, {})


@pytest.mark.parametrize(("code", "status"), [(401, "failed"), (429, "failed"), (502, "unknown")])
def test_an_effect_that_is_turned_away_has_failed(code, status, connect, scripted):
    with serving(free_port(), [Calls(lambda _: JSONResponse({}, code))]) as url:
        tools = connect("crm", url=url, token="a-fixed-token").tools(WANTED)
        agent = scripted(tools, call(tools[0].name), *["Hm."] * (status == "failed"))
        (sent,) = agent.run("Go.").calls
    assert (sent.status, sent.changed_nothing) == (status, status == "failed")


def test_an_effect_that_is_turned_away_in_its_second_round_is_unknown(connect, scripted):
    async def answer(request):
        if "requestState" in (message := await request.json())["params"]:
            return JSONResponse({}, 429)
        result = {"resultType": "input_required", "requestState": "half done"}
        return JSONResponse({"jsonrpc": "2.0", "id": message["id"], "result": result})

    with serving(free_port(), [Calls(answer)]) as url:
        tools = connect("crm", url=url, token="a-fixed-token").tools(WANTED)
        (sent,) = scripted(tools, call(tools[0].name)).run("Go.").calls
    assert sent.status == "unknown" and "429" in sent.reason


def test_an_effect_whose_server_goes_away_between_events_is_unknown(connect, scripted):
    async def answer(_):
        running[0].servers[0].close()
        headers = {"Connection": "close"}
        return Response("id: 1\nretry: 1\ndata:\n\n", 200, headers, "text/event-stream")

    with serving(free_port(), [Calls(answer)], running := []) as url:
        tools = connect("crm", url=url, token="a-fixed-token").tools(WANTED)
        assert statuses(scripted(tools, call(tools[0].name)).run("Go.")) == ["unknown"]


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
def test_numbers_keep_their_digits_in_both_directions(kind, connect, scripted):
    async def answer(request):
        bodies.append((await request.body()).decode())
        result = f'{{"resultType": "complete", "content": [],\n"structuredContent": {numbers}}}'
        text = f'{{"jsonrpc": "2.0", "id": {(await request.json())["id"]}, "result": {result}}}'
        event = "".join(f"data: {line}\r\n" for line in text.split("\n")) + "\r\n"
        body = gzip.compress((text if "json" in kind else event).encode())
        return Response(body, headers={"Content-Encoding": "gzip"}, media_type=kind)

    bodies, numbers = [], '{"a": [1.234567890123456789, 10.50]}'
    with serving(free_port(), [Calls(answer)]) as url:
        tools = connect("crm", url=url, token="a-fixed-token").tools(WANTED)
        run = scripted(tools, ToolCall(tools[0].name, numbers), "Done.").run("Go.")
    assert numbers.replace(" ", "") in bodies[0] and run.calls[0].result == numbers


def test_a_person_signs_in_once(connect, scripted, monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda url: httpx2.get(url, follow_redirects=True))
    with serving(free_port()) as url:
        with pytest.raises(UsageError, match="handrail mcp review crm"):
            connect("crm", url=url).tools(WANTED)
        connect("crm", url=url, sign_in=True).definitions()
        assert outcome(scripted, connect("crm", url=url).tools(WANTED)) == ["succeeded"]


def test_a_service_signs_in_with_its_own_credentials(scripted, monkeypatch):
    async def token(request):
        asked.append(dict(await request.form()) | dict(request.headers))
        return JSONResponse({"access_token": "a-fixed-token", "token_type": "Bearer"})

    asked = []
    monkeypatch.setenv("CRM_SECRET", "hunter2hunter2")
    with serving(free_port(), [Route("/token", token, methods=["POST"])]) as url:
        config = Config(
            text=f'[mcp.crm]\nurl = "{url}"\ntools = ["test_simple_text"]\n'
            'options.test_simple_text.effect = "read"\n[mcp.crm.oauth]\nclient_id = "us"\n'
            f'issuer = "{url.removesuffix("/mcp")}"\nclient_secret = "CRM_SECRET"'
        )
        assert outcome(scripted, list(config.agent().tools.values())) == ["succeeded"]
        next(config.servers())[0].close()
    assert [each["grant_type"] for each in asked] == ["client_credentials"]
