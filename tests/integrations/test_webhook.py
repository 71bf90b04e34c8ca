import base64
import json

import pytest
import standardwebhooks

from handrail import Principal, Tool
from handrail.core.errors import UsageError
from handrail.integrations.webhook import Webhook
from handrail.testing import call
from tests.support.processes import python
from tests.support.provider import Raw
from tests.support.tools import Bank, wait_until, weather

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


def received(provider, count):
    wait_until(lambda: len(provider.paths) == count)
    pairs = zip(provider.raw_requests, provider.headers, strict=True)
    return [standardwebhooks.Webhook(SECRET).verify(body, headers) for body, headers in pairs]


@pytest.mark.parametrize("content", [False, True])
def test_a_wait_is_announced_signed_and_retried_under_one_id(
    content, provider, scripted, monkeypatch
):
    monkeypatch.setattr("handrail.integrations.webhook._PAUSES", (0, 0, 0))
    provider.strict = False
    provider.script(Raw({}, 503), Raw({}))
    agent = scripted(
        [Bank().refund, weather],
        [call("weather", city="A"), call("refund", client="Zoé", amount=1)],
    )
    agent.journal.subscribe(Webhook(f"{provider.origin}/hook", SECRET, content=content))
    (waiting,) = agent.run("Go.", principal=Principal("ann", tenant="acme")).pending
    first, second = received(provider, 2)
    assert first == second and len({headers["webhook-id"] for headers in provider.headers}) == 1
    assert (first["type"], first["data"]["call_id"]) == ("call.waiting", waiting.id)
    assert ("Zo" in json.dumps(first)) == content
    assert first["data"].get("tenant") == ("acme" if content else None)


def test_an_unknown_outcome_is_announced(provider, scripted):
    provider.strict = False
    provider.script(Raw({}))
    agent = scripted(
        [Tool.from_schema("pay", "", {}, lambda _: 1 / 0, effect="write")], call("pay")
    )
    agent.journal.subscribe(Webhook(provider.origin, SECRET))
    agent.run("Go.")
    assert received(provider, 1)[0]["type"] == "call.unknown"


def test_a_process_that_exits_at_once_still_delivers(provider, monkeypatch, tmp_path):
    provider.strict = False
    provider.script(Raw({}))
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    (tmp_path / "handrail.toml").write_text(
        f'[agent]\ntools = "sample_shop"\n'
        f'[webhook]\nurl = "{provider.origin}"\nsecret = "HOOK_SECRET"'
    )
    python("""
        from handrail.config import Config
        from handrail.testing import ScriptedModel, call
        model = ScriptedModel(call("send_email", to="a@example.com", subject="", body=""))
        Config().agent().using(model=model).run("Go.")
    """)
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("url", "secret"), [("http://example.com", SECRET), ("https://example.com", "hunter2")]
)
def test_an_unsafe_setting_is_refused(url, secret):
    with pytest.raises(UsageError):
        Webhook(url, secret)
