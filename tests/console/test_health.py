from pathlib import Path

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from handrail import Agent, Journal
from handrail.console import create_app, driver, limits
from handrail.testing import ScriptedModel

READY = {"ready": True, "journal": True, "sweep": True, "accepting": True}


@pytest.fixture
def agent(monkeypatch):
    monkeypatch.setattr(limits, "PROBE_SECONDS", 60)
    return Agent(ScriptedModel())


@pytest.mark.parametrize("base", ["", "/console"])
def test_a_probe_needs_no_sign_in_and_no_known_host(base, agent):
    console = create_app(agent)
    (app := FastAPI(lifespan=console.router.lifespan_context)).mount(base, console)
    with TestClient(app, "http://10.1.2.3:8420") as probe:
        assert probe.get(f"{base}/healthz").json() == {"alive": True}
        assert probe.get(f"{base}/readyz").json() == READY
        assert probe.head(f"{base}/readyz").status_code == 200
        for path in ("/api/me", "/runs/readyz", "/readyz/"):
            assert probe.get(base + path).status_code == 400


def failing(probe):
    response = probe.get("/readyz")
    assert response.status_code == 503 and probe.get("/healthz").status_code == 200
    assert response.json().keys() == READY.keys()
    return [name for name, is_well in response.json().items() if not is_well][1:]


def test_each_cause_of_not_being_ready(agent, monkeypatch):
    with TestClient(app := create_app(agent)) as probe:
        with monkeypatch.context() as patch, agent.journal._database.lock:  # the database hangs
            patch.setattr(limits, "PROBE_SECONDS", 0.01)
            assert failing(probe) == failing(probe) == ["journal"]
        with monkeypatch.context() as patch:
            patch.setattr(driver, "_SWEEP_IS_LATE_SECONDS", 0)
            assert failing(probe) == ["sweep"]
        assert probe.get("/readyz").json() == READY
        app.state.office.driver.is_closing = True
        assert failing(probe) == ["accepting"]


def test_a_journal_that_cannot_be_read(agent):
    Path("broken.db").write_text("This is no database. " * 100)
    with TestClient(create_app(agent.using(journal=Journal("broken.db")))) as probe:
        assert failing(probe) == ["journal"]
