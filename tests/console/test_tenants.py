"""Every route, tried by another tenant's person of the same name, with every role.

A route passes if it answers them just as it would if acme had nothing in the journal, and changes
nothing of acme's. The same requests from acme's own person must show a difference.
"""

import contextlib
import itertools
import re

import pytest
from fastapi.testclient import TestClient

from handrail import Journal, Principal
from handrail.console import create_app, limits
from tests.support.agui import Thread
from tests.support.console import reaches
from tests.support.tenants import SECRET, Acme, agent, ann

KEY = {"Idempotency-Key": "order-1"}
FILTERS = ["", "?principal=ann", f"?q={SECRET}", "?q={run_id}", "?after={run_id}", "?tool=look"]
# What each route is sent: query strings, or bodies. Each {name} is filled with all of acme's ids.
REACHING = {
    "GET /api/runs": FILTERS,
    "POST /api/runs": [{"prompt": "Hello"}, {"prompt": "Hello", "continuing": "{run_id}"}],
    "POST /api/ag-ui": [{"threadId": "thread", "runId": "run", "messages": []}],
    "GET /api/runs/{run_id}": [""],
    "GET /api/runs/{run_id}/events": [""],
    "POST /api/runs/{run_id}/resume": [{}],
    "POST /api/runs/{run_id}/cancel": [{}],
    "GET /api/runs/{run_id}/steps/{number}": [""],
    "GET /api/export": [*FILTERS, "?run={run_id}", "?format=csv"],
    "GET /api/conversations": ["", "?after={run_id}"],
    "GET /api/conversations/{run_id}": [""],
    "GET /api/inbox": [""],
    "POST /api/calls/{call_id}/approve": [{}, {"arguments": {"order": "other"}}],
    "POST /api/calls/{call_id}/reject": [{}],
    "POST /api/calls/{call_id}/settle": [{"outcome": "failed"}, {"outcome": "retry"}],
    "POST /api/calls/approve": [{"calls": ["{call_id}"]}],
    "POST /api/calls/reject": [{"calls": ["{call_id}"]}],
    "GET /api/grants": [""],
    "DELETE /api/grants/{call_id}": [""],
    "GET /grants": [""],
    "POST /api/calls/{call_id}/complete": [{"result": "Done."}, {"error": "No."}],
    "GET /api/deferred": ["", "?reference=job"],
    "GET /api/tools": [""],
    "GET /api/simulations/{name}": [""],
    "POST /api/simulations/{name}/cancel": [{}],
    "GET /api/simulations/{name}/steps/{number}": [""],
    "GET /ask": ["?run={run_id}"],
    "GET /inbox": [""],
    "GET /calls/{call_id}": [""],
    "GET /runs": FILTERS,
    "GET /runs/{run_id}": [""],
    "GET /runs/{run_id}/sources/{number}": [""],
    "GET /runs/{run_id}/steps": [""],
    "GET /simulator": ["?scenario={name}"],
    "GET /tools": [""],
}
# These read nothing of a tenant's, so their control is only that they work.
NEUTRAL = {
    "POST /api/session": [{"token": "{own_token}"}],
    "DELETE /api/session": [""],
    "GET /api/me": [""],
    "GET /api/openapi.json": [""],
    "GET /api/safety": [""],
    "POST /api/check": [{"text": '[{"name": "look"}]'}],
    "GET /api/scenarios": [""],
    "POST /api/simulations": [{"scenario": "weather"}],
    "GET /api/self-test": [""],
    "GET /healthz": [""],
    "HEAD /healthz": [""],
    "GET /readyz": [""],
    "HEAD /readyz": [""],
    "GET /": [""],
    "GET /signin": ["?token={own_token}"],
    "POST /tools/check": [{"text": '[{"name": "look"}]'}],
    "GET /static": ["/console.css"],
}
SENT = REACHING | NEUTRAL


def routes_of(router):
    for route in router.routes:
        if inner := getattr(route, "original_router", None):
            yield from routes_of(inner)
        else:
            yield from (f"{x} {route.path}" for x in getattr(route, "methods", ["GET"]))


def test_no_route_is_left_out():
    signed_by_slack = "POST /slack"  # tests/integrations/test_slack.py tries it across tenants
    assert sorted(routes_of(create_app(agent))) == sorted([*SENT, signed_by_slack])


@pytest.fixture
def serve():
    """Gives a client of the console over a journal. Its tokens are "acme", "bolt" and "none"."""
    passes = {tenant or "none": ann(tenant) for tenant in ("acme", "bolt", None)}
    with contextlib.ExitStack() as stack:

        def client(path):
            app = create_app(agent.using(journal=path), passes=passes, hosts=["testserver"])
            return stack.enter_context(TestClient(app, headers=bearing("acme")))

        yield client


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def requests(route, values):
    method, path = route.split()
    for sent in SENT[route]:
        names = sorted(set(re.findall(r"\{(\w+)\}", f"{path} {sent}")))
        for chosen in itertools.product(*(values[name] for name in names)):
            filled = dict(zip(names, chosen, strict=True))
            if isinstance(sent, str):
                yield method, (path + sent).format(**filled), None
            else:
                yield method, path.format(**filled), {k: fill(x, filled) for k, x in sent.items()}


def fill(value, filled):
    if isinstance(value, list):
        return [fill(each, filled) for each in value]
    return filled.get(str(value).strip("{}"), value)


@pytest.mark.parametrize("route", SENT)
def test_another_tenant_gets_nothing_and_changes_nothing(route, serve):
    def answers(client, token):
        sent = requests(route, values | {"own_token": [token]})
        got = [client.request(*x[:2], json=x[2], headers=bearing(token) | KEY) for x in sent]
        return [(each.status_code, acme.steady(each.text)) for each in got]

    acme = Acme.fill("full.db")
    acme.alter()
    full, empty = serve("full.db"), serve("empty.db")
    keyed = full.post("/api/runs", json={"prompt": f"look {SECRET}"}, headers=KEY).json()["id"]
    acme.runs["keyed"] = reaches(full, keyed, "done")["id"]
    if route == "POST /api/ag-ui":
        Thread(full).say(f"look {SECRET}")
    simulation = full.post("/api/simulations", json={"scenario": "weather"}).json()["id"]
    endless = ("waiting", "unknown", "deferred") if route.endswith("/events") else ()
    run_ids = [run_id for state, run_id in acme.runs.items() if state not in endless]
    values = {"run_id": run_ids, "call_id": acme.calls, "name": [simulation], "number": [1]}

    before = acme.rows()
    for other in ("bolt", "none"):
        assert answers(full, other) == answers(empty, other)
    assert acme.rows() == before

    own = answers(full, "acme")
    if route == "POST /api/runs":  # acme has used the key, for another request
        assert own[0][0] == 409 and answers(empty, "acme")[0][0] == 202
    else:
        assert any(status < 300 for status, _ in own)
    assert route in NEUTRAL or own != answers(empty, "acme")


def test_a_page_of_runs_cannot_be_placed_by_another_tenants_run(serve):
    agent.using(journal="full.db").run("Hello", principal=ann("bolt"))
    after = {"after": Acme.fill("full.db").runs["done"]}
    listed = serve("full.db").get("/api/runs", params=after, headers=bearing("bolt"))
    assert listed.json()["runs"] == []


def test_a_tenant_hears_of_its_own_erased_and_altered_runs(serve):
    (acme := Acme.fill("full.db")).alter()
    client = serve("full.db")
    assert "was erased" in client.get(f"/api/runs/{acme.runs['erased']}").text
    assert client.get(f"/api/runs/{acme.runs['altered']}").status_code == 409


@pytest.mark.parametrize("limit", ["REQUESTS_A_MINUTE", "COSTLY_A_MINUTE"])
def test_a_namesake_has_limits_of_their_own(limit, serve, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    client = serve("full.db")
    codes = [client.get("/api/export", headers=bearing(x)) for x in ("acme", "acme", "bolt")]
    assert [each.status_code for each in codes] == [200, 429, 200]


def test_a_session_keeps_its_tokens_tenant_and_attributes(serve):
    token = Journal("full.db").tokens.create(Principal("ann", ["ask"], "bolt", {"customer": 7}))
    (client := serve("full.db")).headers.clear()
    client.post("/api/session", json={"token": token})
    me = {"id": "ann", "roles": ["ask"], "tenant": "bolt", "attributes": {"customer": 7}}
    assert client.get("/api/me").json() == me


def test_a_console_over_one_tenant_admits_no_other(serve):
    token = Acme.fill("full.db").token
    client = serve(Journal("full.db").of_tenant("bolt"))
    codes = [client.get("/runs", headers=bearing(x)).status_code for x in ("bolt", "acme", token)]
    assert codes == [200, 403, 401]
