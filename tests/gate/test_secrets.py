import base64
import json
from pathlib import Path
from urllib.parse import urlencode

import pytest

from handrail import Agent, File, Limits, Tool, ToolError, tool
from handrail.core.errors import UsageError
from handrail.integrations.openapi import openapi_tools
from handrail.testing import call

SECRET = 'hunter2/"é\\ +key'


def fail(kind):
    raise kind(f"bad key {SECRET}")


@pytest.mark.parametrize(
    "handler",
    [
        lambda: f"key={SECRET}",
        lambda: {SECRET: [SECRET]},
        lambda: {"raw": json.dumps({"key": SECRET})},
        lambda: repr({"key": SECRET}),
        lambda: urlencode({"key": SECRET}),
        lambda: urlencode({"key": SECRET}).lower(),
        lambda: "x" * 490 + SECRET + "x" * 900,
        lambda: [
            File(SECRET.encode(), "text/plain"),
            File(b"%PDF" + SECRET.encode(), "application/pdf"),
        ],
        lambda: fail(ToolError),
        lambda: fail(KeyError),
    ],
)
def test_a_declared_secret_reaches_neither_the_model_nor_the_journal(handler, scripted):
    leak = Tool.from_schema("leak", "", {}, lambda _: handler(), effect="read")
    agent = scripted([leak], call("leak"), "ok", secrets=[SECRET], limits=Limits(result_bytes=600))
    run = agent.run("Go.")
    stored = b"".join(file.read_bytes() for file in Path().glob("journal.db*"))
    assert b"hunter2" not in stored and "hunter2" not in repr(agent.model.requests)
    assert b"[secret removed]" in stored and not run.calls[0].attachments


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_inside_base64_at_any_offset(user, scripted):
    header = base64.b64encode(f"{user}:{SECRET}".encode()).decode()
    leak = Tool.from_schema("leak", "", {}, lambda _: header, effect="read")
    assert (
        "[secret removed]"
        in scripted([leak], call("leak"), "ok", secrets=[SECRET]).run("Go.").calls[0].result
    )


def test_a_delegate_keeps_its_callers_secrets(scripted):
    leak = Tool.from_schema("leak", "", {}, lambda _: SECRET, effect="read")
    clerk = scripted([leak], call("leak"), "ok", name="clerk")
    scripted(
        [clerk.as_tool("Chores.")], call("clerk", task="Go."), "ok", secrets={"KEY": SECRET}
    ).run("Go.")
    assert clerk.model.results[0].text == "[secret removed]"


@pytest.mark.parametrize("secret", [None, "", "ab"])
def test_a_secret_that_is_missing_fails_at_start_up(secret):
    with pytest.raises(UsageError, match="Each secret"):
        Agent("local", secrets=[secret])


def test_a_secret_is_never_offered_as_a_default():
    @tool(effect="read")
    def balance(key: str = "sk_live_123"): ...

    with pytest.raises(UsageError, match="properties/key") as raised:
        Agent("local", [balance], secrets=["sk_live_123"])
    assert "sk_live" not in str(raised.value)


def test_a_tools_own_credentials_are_removed_from_other_tools_results(scripted):
    document = {"openapi": "3.1.0", "info": {"title": "x"}, "paths": {"/a": {"get": {}}}}
    options = {"base_url": "https://api.example.com", "headers": {"X-Key": "sk_live_123"}}
    settings = Tool.from_schema("settings", "", {}, lambda _: "key=sk_live_123", effect="read")
    tools = [*openapi_tools(document, ["GET /a"], **options), settings]
    run = scripted(tools, call("settings"), "ok").run("Go.")
    assert run.calls[0].result == "key=[secret removed]"
