"""Keys, addresses and failures."""

import socket

import pytest

from handrail import Agent, File, Tool
from handrail.core.errors import UsageError
from handrail.models import resolve
from handrail.testing import call
from tests.support.processes import python
from tests.support.provider import Raw, error


def test_a_chat_server_gets_no_other_providers_secrets(provider, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: hunter2\nAuthorization: Bearer hunter2")
    provider.script("ok", "ok")
    Agent(provider.chat).run("Go.")
    monkeypatch.setenv("HANDRAIL_CHAT_API_KEY", "its-own\n")
    Agent(provider.chat).run("Go.")
    assert "hunter2" not in str(provider.headers)
    assert [headers.get("authorization") for headers in provider.headers] == [
        None,
        "Bearer its-own",
    ]


@pytest.mark.parametrize(
    "kind", ["anthropic", "openai", "mistral", "groq", "deepseek", "gemini", "openrouter"]
)
def test_each_provider_needs_its_own_key_and_the_run_resumes_with_it(kind, provider, monkeypatch):
    variable = f"{kind.upper()}_API_KEY"
    monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv(
        f"{kind.upper()}_BASE_URL", provider.origin if kind == "anthropic" else provider.url
    )
    agent = Agent(f"{kind}:test")
    run = agent.run("Go.")
    assert (run.status, provider.requests) == ("failed", [])
    assert f"Set {variable}" in run.error
    monkeypatch.setenv(variable, "the-right-key")
    provider.script("ok")
    assert agent.resume(run.id).text == "ok"
    assert provider.headers[0]["authorization"] == "Bearer the-right-key"


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (
            error(401, "Bad key: my-secret-key"),
            "Bad key: [the key]. Check the key in HANDRAIL_CHAT_API_KEY",
        ),
        (error(404, "No such model"), "No such model. Check the model's name"),
        (Raw({"detail": "Slow down"}, 429), "429: Slow down. Wait"),
        (Raw([{"error": {"message": "Listed"}}], 500), "500: Listed"),
        (Raw("<html>" + "x" * 9000, 502, "text/html"), "502: <html>"),
        (Raw("<html>", 200, "text/html"), "did not answer in the Chat Completions format"),
        (Raw({"choices": []}), "did not answer in the Chat Completions format"),
        (Raw({"error": {"message": "Late"}}), "with an error: Late"),
        (Raw("", 307, headers={"location": "/elsewhere"}), "Redirects are not followed"),
    ],
)
def test_a_failure_is_short_and_names_cause_and_remedy(response, message, provider, monkeypatch):
    monkeypatch.setenv("HANDRAIL_CHAT_API_KEY", "my-secret-key")
    provider.script(response)
    run = Agent(provider.chat).run("Go.")
    assert (run.status, len(provider.requests)) == ("failed", 1)
    assert message in run.error and len(run.error) < 600


def test_an_unreachable_server():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        run = Agent(f"chat:test@http://127.0.0.1:{unused.getsockname()[1]}/v1").run("Go.")
    assert "connection refused. Check the address" in run.error


@pytest.mark.parametrize(
    "name",
    [
        "gpt-6",
        "claude:x",
        "openai:",
        "chat:x",
        "chat:x@localhost:80",
        "chat:x@http://a:hunter2@b/v1",
        "prompted:",
        "",
    ],
)
def test_a_wrong_name_is_refused_at_once(name):
    with pytest.raises(UsageError) as raised:
        Agent(name)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "name",
    [
        "local",
        "local:a/b",
        "ollama:qwen3:8b",
        "chat:@cf/m@http://localhost:1/v1",
        "prompted:groq:a/b",
        "openai:a or local",
    ],
)
def test_a_recorded_name_gives_the_same_model(name):
    assert resolve(name).name == name


def test_connections_close_quietly(provider):
    provider.script("a", "b", "c")
    source = """
        import asyncio, sys
        from handrail import Agent
        agent = Agent(sys.argv[1])
        print(*(asyncio.run(agent.arun("Go.")).text for _ in range(2)), agent.run("Go.").text)
    """
    done = python(source, provider.chat)
    assert (done.stdout, done.stderr) == ("a b c\n", "")


def test_a_corrected_key_is_used_in_the_same_process(provider, monkeypatch):
    provider.script(error(401, "No key"), "ok")
    agent = Agent(provider.chat)
    run = agent.run("Go.")
    monkeypatch.setenv("HANDRAIL_CHAT_API_KEY", "right")
    assert agent.resume(run).text == "ok"
    assert provider.headers[1]["authorization"] == "Bearer right"


def test_a_file_that_the_model_refuses_is_named_instead(provider):
    photo = Tool.from_schema("photo", "", {}, lambda _: File(b"PNG", "image/png"), effect="read")
    provider.script(call("photo"), error(500, "image input is not supported"), "ok", "ok")
    agent = Agent(provider.chat, [photo])
    assert agent.run("Thanks.", continuing=agent.run("Go.")).text == "ok"
    assert ["image_url" in str(each) for each in provider.requests] == [False, True, False, False]
    assert "which you cannot be shown" in str(provider.requests[-1])
