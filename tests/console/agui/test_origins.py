"""Who reaches the endpoint, and from which pages."""

import json

import pytest
from fastapi import FastAPI

from handrail import Agent, Principal
from handrail.console import create_app, limits
from handrail.core.errors import UsageError
from handrail.testing import ScriptedModel
from tests.support.agui import Thread
from tests.support.console import client, serving

SITE = "http://localhost:3000"


def test_it_takes_a_sign_in_the_role_and_the_usual_limits(console, monkeypatch):
    monkeypatch.setattr(limits, "COSTLY_A_MINUTE", 1)
    served = console([], "Hello.")
    with client(served.url) as nobody:
        assert Thread(nobody).post().status_code == 401
    assert Thread(served.client("fay", "approve", "audit")).post().status_code == 403
    assert Thread(served.client()).say().send().add("More.").post().status_code == 429


def test_a_named_origin_reaches_only_this_endpoint_and_without_cookies():
    def authenticate(request):
        name = request.headers.get("x-user") or request.cookies.get("user")
        return Principal(name, ["ask"]) if name else None

    app, agent = FastAPI(), Agent(ScriptedModel("Hello."))
    app.mount("/help", create_app(agent, authenticate=authenticate, origins=[f"{SITE}/"]))
    with serving(app) as url, client(f"{url}/help") as page:
        page.headers.update({"Origin": SITE, "Cookie": "user=ann"})
        asking = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "x-user",
        }
        allowed = page.options("/api/ag-ui", headers=asking).headers
        assert allowed["access-control-allow-origin"] == SITE
        assert "access-control-allow-credentials" not in allowed
        refused = Thread(page).post()
        assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, SITE)
        page.headers["X-User"] = "ann"
        assert Thread(page).say().of("assistant") == ["Hello."]
        # A browser sends these with cookies and no preflight, and outer middleware may read them.
        body = json.dumps(Thread(page).body())
        for headers in ({}, {"Content-Type": "text/plain"}):
            assert page.post("/api/ag-ui", content=body, headers=headers).status_code == 422
        assert page.get("/api/me").status_code == 403
        page.headers["Origin"] = "http://localhost:3001"
        assert Thread(page).post().status_code == 403
        assert page.options("/api/ag-ui", headers=asking).status_code == 403


@pytest.mark.parametrize("origin", ["*", "null", "app.example.com", "https://a.example/path"])
def test_an_origin_must_be_exact(origin):
    with pytest.raises(UsageError, match="not an origin"):
        create_app(Agent(ScriptedModel()), origins=[origin])
