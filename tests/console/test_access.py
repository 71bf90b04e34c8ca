import sqlite3
from pathlib import Path

import pytest
from fastapi import FastAPI

from handrail import Agent, Journal, Principal
from handrail.console import create_app, limits
from handrail.policy import approvers
from handrail.testing import ScriptedModel, call
from tests.support.console import client, serving, start
from tests.support.tools import Bank

PAGES = ["/", "/ask", "/inbox", "/runs", "/runs/x", "/runs/x/steps", "/tools", "/simulator"]


def test_everything_needs_a_token(console, monkeypatch):
    monkeypatch.setattr(limits, "FAILED_SIGN_INS_A_MINUTE", 1000)
    served = console()
    paths = served.client().get("/api/openapi.json").json()["paths"]
    calls = [(method, path) for path, methods in paths.items() for method in methods]
    calls = [each for each in calls if each[1] != "/api/session"]
    calls += [("get", page) for page in (*PAGES, "/api/openapi.json")] + [("post", "/tools/check")]
    for token in (None, "hr_wrong"):
        with client(served.url, token) as stranger:
            assert {stranger.request(*each).status_code for each in calls} == {401}


def test_each_role_opens_only_its_own(console):
    served = console([Bank().refund], call("refund", client="A", amount=1), "Hello.")
    ann, bob = served.client("ann", "ask"), served.client("bob", "ask")
    fay, cy = served.client("fay", "approve"), served.client("cy", "audit")
    waiting, chat = start(ann, "Private one."), start(ann, "Private two.")

    def statuses(path, method="GET", **options):
        return [each.request(method, path, **options).status_code for each in (ann, bob, fay, cy)]

    for path in ("/api/runs/{}", "/runs/{}", "/runs/{}/steps", "/api/runs/{}/steps/1"):
        assert statuses(path.format(waiting["id"])) == [200, 404, 200, 200]
        assert statuses(path.format(chat["id"])) == [200, 404, 404, 200]
    assert statuses(f"/api/runs/{chat['id']}/events") == [200, 404, 404, 200]
    assert statuses(f"/ask?run={chat['id']}") == [200, 404, 403, 403]
    assert statuses(f"/api/runs/{chat['id']}/cancel", "POST") == [200, 404, 404, 403]
    assert statuses("/api/inbox") == statuses("/inbox") == [200, 200, 200, 403]
    assert "refund" not in bob.get("/inbox").text + bob.get("/api/inbox").text
    assert statuses("/api/tools") == statuses("/api/safety") == [403, 403, 403, 200]
    for path in ("/runs", "/api/runs?principal=ann", "/api/export", f"/api/runs?q={chat['id']}"):
        assert "Private" not in bob.get(path).text and 'refund"' not in bob.get(path).text
    assert (
        bob.post("/api/runs", json={"prompt": "x", "continuing": waiting["id"]}).status_code == 404
    )
    assert statuses(f"/api/calls/{waiting['pending'][0]['id']}/reject", "POST") == [
        403,
        403,
        200,
        403,
    ]


def test_an_approver_sees_only_what_they_may_decide(console):
    bank = Bank()
    rules = [approvers("refund", by=x, when={"client": {"equals": x}}) for x in ("acme", "bolt")]
    acme, bolt = (call("refund", client=x, amount=n) for x, n in (("acme", 1771), ("bolt", 2882)))
    served = console([bank.refund], *[acme] * (limits.PAGE + 1), [acme, bolt], rules=rules)
    ann, bob = served.client("ann", "ask"), served.client("bob", "approve", "bolt")
    *_, private = (start(ann, "Acme's words.") for _ in range(limits.PAGE + 1))
    shared = start(ann, "For both.")
    assert bob.post(f"/api/calls/{private['pending'][0]['id']}/approve").status_code == 403
    inbox = bob.get("/api/inbox").json()
    assert [each["call"]["id"] for each in inbox["calls"]] == [shared["pending"][1]["id"]]
    page = bob.get("/inbox").text
    assert "For both." in page and "acme" not in page.lower() and "/runs/" not in page
    for path in ("/api/runs/{}", "/runs/{}", "/runs/{}/steps", "/api/runs/{}/events"):
        assert {bob.get(path.format(run["id"])).status_code for run in (private, shared)} == {404}
    assert bob.post(f"/api/calls/{shared['pending'][1]['id']}/approve").status_code == 200


def test_an_approver_sees_earlier_turns_only_while_a_call_needs_them(console):
    served = console([Bank().refund], "Noted.", call("refund", client="A", amount=1))
    ann, fay = served.client("ann", "ask"), served.client("fay", "approve")
    run = start(ann, continuing=start(ann, "Private.")["id"])
    for path in (f"/api/runs/{run['id']}/steps/1", f"/runs/{run['id']}/steps"):
        assert "Private" in ann.get(path).text and fay.get(path).status_code == 403
    assert "Private" in fay.get(f"/runs/{run['id']}").text
    served.agent.cancel(run["id"], by="fay")
    page = fay.get(f"/runs/{run['id']}")
    assert page.status_code == 200 and "Private" not in page.text


def test_a_page_that_is_left_open_does_not_close_the_sign_in_page(console):
    with client(console().url) as browser:
        assert {browser.get("/inbox").status_code for _ in range(40)} == {401}


def test_a_session_ends_by_signing_out_or_revoking(console):
    served = console()
    token = served.token("ann", "ask")
    with client(served.url) as first, client(served.url) as second:
        signed = first.get("/signin", params={"token": token})
        assert signed.headers["location"] == "/" and token not in signed.headers["set-cookie"]
        assert "HttpOnly" in signed.headers["set-cookie"]
        (session,) = first.cookies.values()
        assert second.post("/api/session", json={"token": session}).status_code == 401
        second.post("/api/session", json={"token": token})
        first.delete("/api/session")
        assert served.agent.journal.tokens.person(session) is None
        assert second.get("/api/me").json().items() >= {"id": "ann", "roles": ["ask"]}.items()
        assert all(token.encode() not in file.read_bytes() for file in Path().glob("journal.db*"))
        Journal().tokens.revoke("ann")
        assert second.get("/api/me").status_code == 401


def test_under_a_key_a_token_cannot_be_given_roles_in_the_file():
    tokens = Journal(key="a key kept somewhere else").tokens
    token = tokens.create(Principal("ann", ["ask"]))
    assert tokens.person(token).roles == ("ask",)
    with sqlite3.connect("journal.db") as database:
        database.execute("""UPDATE handrail_tokens SET roles = '["approve"]'""")
    assert tokens.person(token) is None


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 400),
        ({"Host": "localhost.rebound.example"}, 400),
        ({"Host": "console.example", "Origin": "https://console.example"}, 200),
        ({"Host": "[::1]:80"}, 200),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_hosts_and_origins(console, headers, status):
    owner = console(app={"hosts": ["Console.example"]}).client()
    response = owner.post("/api/check", json={"text": '{"name": "x"}'}, headers=headers)
    assert response.status_code == status, response.text
    assert "default-src 'none'" in response.headers["content-security-policy"]


def test_sizes_and_rates(console, monkeypatch):
    monkeypatch.setattr(limits, "COSTLY_A_MINUTE", 2)
    served = console()
    owner, as_json = served.client(), {"Content-Type": "application/json"}
    for body, status in (
        (b" " * (limits.MESSAGE_BYTES + 1), 413),
        (b'{"prompt": "%s"}' % (b"x" * (limits.PROMPT_CHARACTERS + 1)), 422),
        (b'{"prompt": "a", "prompt": "b"}', 400),
        (b'{"prompt": "\\ud800"}', 400),
        (b"[" * 100_000, 400),
    ):
        assert owner.post("/api/runs", content=body, headers=as_json).status_code == status
    for body in (b" " * (limits.BODY_BYTES + 1), iter([b" " * 100_000] * 21)):
        assert owner.post("/api/check", content=body, headers=as_json).status_code == 413
    checks = [owner.post("/api/check", json={"text": '{"name": "x"}'}) for _ in range(3)]
    assert [each.status_code for each in checks] == [200, 200, 429]
    assert int(checks[-1].headers["retry-after"]) <= 60
    with client(served.url, "wrong") as stranger:
        assert [stranger.get("/api/me").status_code for _ in range(31)][-2:] == [401, 429]
    assert owner.get("/api/me").status_code == 200


@pytest.mark.parametrize("has_lifespan", [False, True])
def test_mounted_in_another_application_with_its_authentication(has_lifespan):
    async def authenticate(request):
        return Principal(name, ["ask"]) if (name := request.headers.get("x-user")) else None

    agent = Agent(ScriptedModel("Hello."))
    inner = create_app(agent, authenticate=authenticate)
    outer = FastAPI(lifespan=inner.router.lifespan_context if has_lifespan else None)
    outer.mount("/ops/agent", inner)
    token = agent.journal.tokens.create(Principal("eve", ["audit"]))
    with serving(outer) as url, client(f"{url}/ops/agent", token) as ann:
        assert [ann.get(path).status_code for path in ("/runs", "/api/me")] == [401, 401]
        ann.headers["X-User"] = "ann"
        run = start(ann)
        assert (run["principal"], run["text"]) == ("ann", "Hello.")
        assert f'href="/ops/agent/runs/{run["id"]}"' in ann.get("/runs").text
        assert ann.get("/static/console.js").status_code == 200
        assert ann.get("/api/runs/none").json()["detail"]
