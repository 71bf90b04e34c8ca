"""The protocol's own client, which verifies every event, against the real command."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from subprocess import PIPE

import pytest

from handrail.toolbox import SampleShop
from tests.console.test_serve import EMAIL, serve
from tests.support.processes import handrail


@pytest.mark.node
def test_an_approval_across_a_restart(provider):
    provider.script(EMAIL, "Sent, for €999.", "You are welcome.")
    token = handrail("token", "add", "fay", "--role", "ask,approve").stdout.strip()
    modules = Path(shutil.which("conformance")).parents[1] / "lib" / "node_modules"
    command = ["node", Path(__file__).with_name("client.cjs")]
    env = os.environ | {"NODE_PATH": str(modules)}
    with subprocess.Popen(
        command, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True, env=env
    ) as node:

        def run(server, **given):
            line = json.dumps({"url": f"{server['url']}/api/ag-ui", "token": token, **given})
            print(line, file=node.stdin, flush=True)
            return json.loads(node.stdout.readline() or pytest.fail(node.stderr.read()))

        with serve(provider) as (_, first):
            (interrupt,) = run(first, say="Write to ann@example.com.")["interrupts"]
        assert "send_email needs approval" in interrupt["message"]
        with serve(provider) as (_, second):
            edit = json.loads(interrupt["metadata"]["arguments"]) | {"to": 5}
            refused = run(second, answer={"approved": True, "editedArgs": edit})
            approved = run(second, answer={"approved": True})
            thanked = run(second, say="Thanks.")
        assert node.communicate()[1] == ""  # it warns of whatever it has to strip
    assert refused["interrupts"] == [interrupt] and approved["interrupts"] == []
    roles = ["user", "assistant", "tool", "assistant", "assistant", "activity"]
    assert [each["role"] for each in approved["messages"]] == roles
    *_, answer, marks, summary = (each.get("content") for each in approved["messages"])
    assert answer == "Sent, for €999." and marks.startswith("Unsourced: €999")
    assert summary["changes"].startswith("Done: send_email")
    assert thanked["messages"][-2]["content"] == "You are welcome."
    assert len(list(SampleShop().outbox.iterdir())) == 1
