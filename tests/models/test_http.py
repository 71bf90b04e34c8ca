"""Handrail's own transport: what it sends, beside the SDKs, and when it tries again."""

import asyncio
import socket
import threading
from types import SimpleNamespace

import aiohttp
import anthropic
import openai
import pytest

from handrail import Agent
from handrail.core.errors import ModelError
from handrail.core.messages import Request, UserMessage
from handrail.models import http, resolve
from tests.support.provider import Raw
from tests.support.tools import weather

REQUEST = Request("Be brief.", (UserMessage("Où ?"),), (weather.spec,))
SDKS = {
    "anthropic": lambda: anthropic.Anthropic().messages,
    "openai": lambda: openai.OpenAI().responses,
    "groq": lambda: openai.OpenAI().chat.completions,
}
CUSTOM = "X-Team: a: b\nno colon\n Anthropic-Version : 2023-06-01\nAuthorization: Custom c"


def ask(name, on_text=None):
    return asyncio.run(resolve(name).reply(REQUEST, on_text))


def meaningful(headers):
    """Without the headers that describe the client library or the bytes of the body."""
    own = ("x-stainless", "user-agent", "accept-encoding", "connection", "content-length")
    return {name: value for name, value in headers.items() if not name.startswith(own)}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("kind", "variables"),
    [
        ("anthropic", {}),
        ("anthropic", {"ANTHROPIC_AUTH_TOKEN": "unused"}),
        ("anthropic", {"ANTHROPIC_AUTH_TOKEN": "token", "ANTHROPIC_API_KEY": ""}),
        ("anthropic", {"ANTHROPIC_CUSTOM_HEADERS": CUSTOM, "OPENAI_ORG_ID": "unused"}),
        ("anthropic", {"ANTHROPIC_BASE_URL": "http://HOST/a%2Fb/"}),
        ("anthropic", {"ANTHROPIC_BASE_URL": "http://ann:p%40ss@HOST"}),
        ("openai", {"OPENAI_ADMIN_KEY": "unused", "ANTHROPIC_CUSTOM_HEADERS": CUSTOM}),
        ("openai", {"OPENAI_ORG_ID": "org", "OPENAI_PROJECT_ID": "project"}),
        ("openai", {"OPENAI_CUSTOM_HEADERS": CUSTOM}),
        ("groq", {"GROQ_BASE_URL": "http://HOST/v1", "GROQ_API_KEY": "openai-test-key"}),
    ],
)
def test_a_request_is_the_one_that_the_sdk_sends(kind, variables, stream, provider, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.replace("HOST", provider.origin.removeprefix("http://")))
    provider.script("ok", "ok")
    assert ask(f"{kind}:test", len if stream else None).text == "ok"
    list(SDKS[kind]().create(**provider.requests[0], timeout=60))
    assert provider.paths[0] == provider.paths[1]
    assert provider.requests[0] == provider.requests[1]
    assert meaningful(provider.headers[0]) == meaningful(provider.headers[1])


def test_the_default_addresses_and_time_limits_are_those_of_the_sdks():
    for kind, client in (("anthropic", anthropic.Anthropic), ("openai", openai.OpenAI)):
        theirs, limits = client(api_key="key"), http.TIMEOUT
        assert resolve(f"{kind}:test")._connect("key").address == str(theirs.base_url).rstrip("/")
        assert (limits.sock_connect, limits.sock_read) == (
            theirs.timeout.connect,
            theirs.timeout.read,
        )
        assert len(http.BACKOFF_SECONDS) == theirs.max_retries


@pytest.mark.parametrize("address", ["localhost:1", "http://ann:hunter2@127.0.0.1:port", "http://"])
def test_a_broken_address_in_the_environment_fails_the_run(address, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    said = Agent("openai:test").run("Go.").error
    assert "_BASE_URL" in said and "hunter2" not in said


def test_one_connection_is_kept_but_no_cookie_and_netrc_is_not_read(
    provider, monkeypatch, tmp_path
):
    (tmp_path / "netrc").write_text("default login ann password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    answer = {"choices": [{"message": {"content": "ok"}}]}
    provider.script(Raw(answer, headers={"set-cookie": "who=ann"}), "ok", "ok")
    agent = Agent(provider.chat.replace("127.0.0.1", "localhost"))  # a jar ignores an IP address
    assert agent.run("Go.").text == list(agent.stream("Go."))[-1].text == agent.run("Go.").text
    assert not any({"cookie", "authorization"} & each.keys() for each in provider.headers)
    assert len(set(provider.peers)) == 1


def test_first_requests_that_come_together_share_one_transport(provider):
    async def together(model):
        return await asyncio.gather(*(model._transport() for _ in range(20)))

    assert len(set(asyncio.run(together(resolve(provider.chat))))) == 1


@pytest.fixture
def waits(monkeypatch):
    """The pauses between tries, which are noted instead of taken. The clock stands at 1970."""
    noted = []

    async def sleep(seconds):
        noted.append(seconds)

    monkeypatch.setattr(http, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(http, "random", SimpleNamespace(uniform=max))
    monkeypatch.setattr(http, "time", SimpleNamespace(time=lambda: 0))
    return noted


@pytest.mark.parametrize("on_text", [None, len], ids=["plain", "streamed"])
@pytest.mark.parametrize(
    ("status", "headers", "expected"),
    [
        *((status, {}, [0.5, 1]) for status in (408, 409, 429, 500, 529)),
        *((status, {}, []) for status in (307, 400, 401, 404)),
        (400, {"x-should-retry": "true"}, [0.5, 1]),
        (503, {"x-should-retry": "false"}, []),
        (429, {"Retry-After": "7"}, [7, 7]),
        (429, {"Retry-After": "7", "retry-after-ms": "20"}, [0.02, 0.02]),
        (429, {"Retry-After": "Thu, 01 Jan 1970 00:00:30 GMT"}, [30, 30]),
        *((429, {"Retry-After": value}, [0.5, 1]) for value in ("soon", "-1", "nan", "")),
        (429, {"Retry-After": "121"}, []),
    ],
)
def test_retries(status, headers, expected, on_text, provider, waits):
    provider.script(*[Raw("Busy", status, headers=headers)] * 3)
    with pytest.raises(ModelError, match=f"{status}: Busy"):
        ask(provider.chat, on_text)
    assert (waits, len(provider.requests)) == (expected, len(expected) + 1)


def test_a_reply_that_breaks_off_is_asked_for_again_unless_it_was_streamed(provider, waits):
    def broken():
        piece = b'data: {"choices": [{"delta": {"content": "Half"}}]}\n\n'
        return Raw(iter([piece]), headers={"content-length": 999})

    provider.script(broken(), "Whole.", broken())
    assert ask(provider.chat).text == "Whole."
    with pytest.raises(ModelError, match="was cut off"):
        ask(provider.chat, len)
    assert (waits, len(provider.requests)) == ([0.5], 3)


def test_a_silent_server_is_given_up_on(waits, monkeypatch):
    monkeypatch.setattr(http, "TIMEOUT", aiohttp.ClientTimeout(sock_read=0.01))
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(ModelError, match="sent nothing for too long"),
    ):
        ask(f"chat:test@http://127.0.0.1:{silent.getsockname()[1]}")
    assert waits == [0.5, 1]


def test_text_is_passed_on_before_the_stream_ends(provider):
    heard = threading.Event()

    def pieces():
        yield b'data: {"choices": [{"delta": {"content": "First"}}]}\n\n'
        if heard.wait(60):
            yield b'data: {"choices": [{"finish_reason": "stop"}]}\n\n'

    provider.script(Raw(pieces()))
    assert ask(provider.chat, lambda _: heard.set()).text == "First"
