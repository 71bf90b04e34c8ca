"""Serving over Streamable HTTP, to whoever holds one of the journal's tokens."""

import asyncio
import contextlib
import socket
from collections.abc import Iterable

import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import InstanceOf
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handrail.core.values import Principal
from handrail.integrations.mcp import exact
from handrail.integrations.mcp.gateway.serving import Gateway
from handrail.journal import Journal
from handrail.support.threads import in_thread

PATH = "/mcp"
MAX_REQUEST_BYTES = 4 * 2**20


class _Holder(AccessToken):
    principal: InstanceOf[Principal]


class _Tokens:
    def __init__(self, journal: Journal) -> None:
        self._tokens = journal.tokens

    async def verify_token(self, token: str) -> AccessToken | None:
        person = await in_thread(lambda: self._tokens.person(token.strip(), sessions=False))
        if person is None:
            return None
        # The SDK lets only the same `client_id` into a session, so that names the tenant too.
        who = ascii((person.tenant, person.id))
        return _Holder(token=token, client_id=who, scopes=list(person.roles), principal=person)


def _exactly(app: ASGIApp) -> ASGIApp:
    """Pass each message through `exact`. A body is read only once its token has been checked."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_whole() -> Message:
            body = bytearray()
            while (message := await receive())["type"] == "http.request":
                body += message.get("body", b"")
                if len(body) > MAX_REQUEST_BYTES:
                    raise HTTPException(
                        413, f"A request can have up to {MAX_REQUEST_BYTES:,} bytes."
                    )
                if not message.get("more_body"):
                    with contextlib.suppress(UnicodeDecodeError):  # the SDK refuses that
                        body = bytearray(exact.for_sdk(body.decode()).encode())
                    return {**message, "body": bytes(body)}
            return message

        async def send_exact(message: Message) -> None:
            if headers := message.get("headers"):
                message["headers"] = [pair for pair in headers if pair[0] != b"content-length"]
            if body := message.get("body"):  # the SDK never splits a message
                message["body"] = exact.for_wire(body.decode()).encode()
            await send(message)

        await app(scope, receive_whole, send_exact)

    return wrapped


async def serve(gateway: Gateway, listener: socket.socket, hosts: Iterable[str]) -> None:
    """Until it is cancelled. `hosts` are the names that it is reached by, beside loopback."""
    names = [f"[{x}]" if x.count(":") > 1 else x for x in ("localhost", "127.0.0.1", "::1", *hosts)]
    allowed = [name + port for name in names for port in ("", ":*")]
    origins = [f"{scheme}://{host}" for scheme in ("http", "https") for host in allowed]
    app = gateway.server.streamable_http_app(
        streamable_http_path=PATH,
        transport_security=TransportSecuritySettings(
            allowed_hosts=allowed, allowed_origins=origins
        ),
        max_request_body_size=10 * MAX_REQUEST_BYTES,  # `exact` adds to what a client sent
        token_verifier=_Tokens(gateway.journal),
        # There is no authorization server, and with no resource URL none is advertised.
        auth=AuthSettings.model_construct(resource_server_url=None, required_scopes=["ask"]),
    )
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        _exactly(app),
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        server.should_exit = True
        await asyncio.wait([serving])
        await gateway.aclose()
