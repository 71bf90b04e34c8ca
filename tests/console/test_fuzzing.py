"""Schemathesis, on the API's own OpenAPI document."""

import subprocess
from pathlib import Path

import pytest

from handrail import Agent
from handrail.console import limits
from handrail.core.messages import Reply
from handrail.models import Model
from handrail.testing import ScriptedModel, call
from tests.support.tools import Bank, weather

CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"


class Polite(Model):
    async def reply(self, request, on_text=None):
        return Reply("Hello, 42.")


@pytest.mark.fuzzer
def test_no_request_gives_a_server_error(console, monkeypatch, caplog):
    for name in ("REQUESTS_A_MINUTE", "COSTLY_A_MINUTE", "FAILED_SIGN_INS_A_MINUTE"):
        monkeypatch.setattr(limits, name, 10**6)
    served = console(Agent(Polite(), [weather, Bank().refund]))
    waiting = Agent(ScriptedModel(call("refund", client="A", amount=1)), [Bank().refund]).run("Go.")
    finished = served.agent.run("Hi.")
    Path("schemathesis.toml").write_text(f"""
        [[operations]]
        include-path-regex = "/calls/.+/"
        parameters.call_id = "{waiting.pending[0].id}"
        [[operations]]
        include-path-regex = "/events"  # that of a run which waits never ends
        parameters.run_id = "{finished.id}"
        [[operations]]
        include-path-regex = "/simulations/"
        parameters.name = "injection"
    """)
    command = ["schemathesis", "run"]
    command += [f"{served.url}/api/openapi.json", "-H", f"Authorization: Bearer {served.token()}"]
    command += ["--checks", CHECKS, "--max-examples", "15", "--seed", "1", "--no-color"]
    command += ["--phases", "coverage,fuzzing", "--generation-database", "none"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(served.agent.journal.run_ids()) > 2 and served.agent.journal.verify().problems == {}
    assert [each.message for each in caplog.records if each.levelname == "ERROR"] == []
