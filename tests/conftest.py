import os
import re
from datetime import timedelta
from unittest import mock

import platformdirs
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from handrail import Agent
from handrail.journal import forks
from handrail.testing import ScriptedModel
from tests.support.provider import Provider
from tests.support.servers import PostgreSQL, new_schema
from tests.support.services import Services
from tests.support.tools import Bank

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws the constants of whichever of our modules are loaded, so its examples would
# depend on which tests ran before. It has no setting for that.
mock.patch.object(providers, "is_local_module_file", lambda _: False).start()

MODEL_CACHE = os.environ.get("HANDRAIL_CACHE") or platformdirs.user_cache_dir("handrail")
FULL_ONLY = {
    "model": "needs a downloaded model: run scripts/test --full",
    "peers": "needs other agent frameworks: run scripts/test --full",
    "server": "needs llama.cpp's llama-server on the PATH: run scripts/test --full",
    "ollama": "needs Ollama on the PATH: run scripts/test --full",
    "postgres": "needs PostgreSQL's server programs: run scripts/test --full",
    "temporal": "needs the temporal command on the PATH: run scripts/test --full",
    "node": "needs Node 22 and MCP's reference servers: run scripts/test --full",
    "browser": "needs Chromium on the PATH: run scripts/test --full",
    "fuzzer": "needs schemathesis on the PATH: run scripts/test --full",
    "install": "builds and installs the package: run scripts/test --full",
}


def pytest_addoption(parser):
    parser.addoption(
        "--full", action="store_true", help="Also download models and install packages."
    )


def pytest_collection_modifyitems(config, items):
    for item in items:
        for marker, reason in FULL_ONLY.items():
            if item.get_closest_marker(marker) and not config.getoption("--full"):
                item.add_marker(pytest.mark.skip(reason=reason))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With --full nothing may skip, but for the recordings, which are not part of the project."""
    report = yield
    if (
        report.skipped
        and item.config.getoption("--full")
        and not item.get_closest_marker("recordings")
    ):
        report.outcome, report.longrepr = "failed", f"Skipped under --full: {report.longrepr}"
    return report


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    if marked("both_databases") and not marked("only_sqlite"):
        kinds = ["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)]
        metafunc.parametrize("journal_location", kinds, indirect=True)


@pytest.fixture(scope="session")
def cluster():
    with PostgreSQL() as server:
        yield server.url


@pytest.fixture
def journal_location(request, tmp_path):
    if getattr(request, "param", "") != "postgresql":
        yield str(tmp_path / "journal.db")
        return
    yield new_schema(request.getfixturevalue("cluster"))
    for database in list(forks.closed_first):  # or they would use up the server's connections
        database.close()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, journal_location):
    """No test sees the developer's keys, journal or sample shop."""
    for name in list(os.environ):
        if re.match(
            r"HANDRAIL_(?!THREADS)|(OPENAI|ANTHROPIC|OLLAMA|OTEL)_|.*_(API_KEY|BASE_URL)$", name
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path / "anthropic"))
    monkeypatch.setenv("HANDRAIL_JOURNAL", journal_location)
    monkeypatch.setenv("HANDRAIL_CACHE", MODEL_CACHE)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("OPEN_METEO_BASE_URL", "http://127.0.0.1:9")  # never the real one
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def notifying(monkeypatch):
    """Notifiers pause only briefly, and stop with the test."""
    from handrail.integrations.notifying import courier

    monkeypatch.setattr(courier, "_couriers", started := {})
    monkeypatch.setattr(courier, "_POLL_SECONDS", 0.04)
    monkeypatch.setattr(courier, "_FIRST_PAUSE", 0.01)
    monkeypatch.setattr("handrail.journal.outbox.GATHERING", timedelta(0))
    yield
    for each in started.values():
        each.stop()


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
def scripted():
    """Makes agents on scripts, and fails the test if a step goes unused."""
    models = []

    def make(tools, *steps, **options):
        models.append(ScriptedModel(*steps))
        return Agent(models[-1], tools, **options)

    yield make
    for model in models:
        model.assert_finished()


@pytest.fixture
def provider(monkeypatch):
    with Provider() as server:
        for name, path in (("ANTHROPIC", ""), ("OPENAI", "/v1")):
            monkeypatch.setenv(f"{name}_BASE_URL", server.origin + path)
            monkeypatch.setenv(f"{name}_API_KEY", f"{name.lower()}-test-key")
        yield server
    assert not server.complaints


@pytest.fixture
def services(monkeypatch):
    with Services() as server:
        monkeypatch.setenv("OPEN_METEO_BASE_URL", server.url)
        monkeypatch.setenv("FINNHUB_BASE_URL", server.url)
        yield server
