"""The gateway's own process, used by the Codex CLI and by the TypeScript SDK's client."""

import contextlib
import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from handrail import Journal, Principal
from handrail.cli.mcp import proxy
from handrail.gate import decisions
from tests.support.codex import call, codex
from tests.support.mcp_peers import Plain, over_http
from tests.support.processes import HANDRAIL, ROOT
from tests.support.tools import wait_until

pytestmark = pytest.mark.node
YES = {"action": "accept", "content": {"approve": True}}


def returning(**properties):
    return {"outputSchema": {"type": "object", "properties": properties}}


# If the gateway passed one of these on as it came, a client would refuse every tool.
ODD = {
    "anything": {"inputSchema": {"type": "object", "properties": {"path": True, "no": False}}},
    "untyped": {"inputSchema": {}},
    "listing": {"outputSchema": {"type": "array"}},
    "remote": returning(a={"$ref": "other.json"}),
    "dashed": returning(a={"pattern": r"^[\w-.]+$"}),
    "nullable": returning(a={"nullable": True}),
    "mistyped": returning(a={"type": "str"}),
    "free": returning(a=True),
}
OFFERED = sorted(["look", "pay", *ODD])


@pytest.fixture
def plain():
    plain = Plain(look={}, pay={}, broken={"inputSchema": {"type": "string"}}, **ODD)
    reads = "".join(f'options.{name}.effect = "read"\n' for name in ("look", *ODD))
    Path("handrail.toml").write_text(
        f'[mcp.shop]\ncommand = {json.dumps(plain.command)}\nprefix = ""\ntools = ["*"]\n{reads}'
        'options.pay.effect = "write"'
    )
    return plain


def paid(plain):
    calls = (message["params"] for message in plain.heard())
    return [each["arguments"]["path"] for each in calls if each["name"] == "pay"]


def approve_later(plain, seconds):
    """Leave a call waiting for a while, see that it has not run, and approve it in the inbox."""
    before = paid(plain) if Path("plain.log").exists() else []
    wait_until(lambda: decisions.inbox(Journal()))
    time.sleep(seconds)
    (waiting,) = decisions.inbox(Journal())
    assert paid(plain) == before
    decisions.approve(Journal(), waiting.id, by="bob")


@pytest.mark.parametrize("policy", ["never", "on-request"])
def test_codex(policy, plain):
    """With nobody to ask, Codex itself declines our prompt, or cancels it, by its policy."""
    gateway = [*HANDRAIL, "mcp", "proxy", "--wait", "50"]
    with codex(gateway, call("look", path="a"), call("pay", path="b"), policy=policy) as finish:
        approve_later(plain, 1)
        requests = finish()
    (listed,) = (each["tools"] for each in requests[0]["tools"] if each.get("name") == "mcp__gate")
    assert sorted(each["name"] for each in listed) == OFFERED
    read, written = (x["output"][-1]["text"] for x in requests[-1]["input"] if "output" in x)
    assert json.loads(read) == ["plain", "look", {"path": "a"}]
    assert json.loads(written) == ["plain", "pay", {"path": "b"}]
    assert paid(plain) == ["b"]


@contextlib.contextmanager
def typescript(transport, *arguments, prompts):
    """Yields `send(name, path, **how)`. With no name, it lists the tools."""

    def send(name=None, path=None, **how):
        print(
            json.dumps({"name": name, "args": {"path": path}, **how}), file=node.stdin, flush=True
        )
        return json.loads(node.stdout.readline())

    token = Journal().tokens.create(Principal("ann", ["ask", "approve"]))
    modules = Path(shutil.which("conformance")).parents[1] / "lib" / "node_modules"
    with contextlib.ExitStack() as stack:
        way = {"command": [*HANDRAIL, "mcp", "proxy", *arguments], "prompts": prompts}
        if transport == "http":
            way |= {"url": stack.enter_context(over_http("proxy", *arguments)), "token": token}
        command = ["node", ROOT / "tests" / "support" / "sdk_client.cjs", json.dumps(way)]
        env = os.environ | {"NODE_PATH": str(modules)}
        node = stack.enter_context(
            subprocess.Popen(command, stdin=-1, stdout=-1, text=True, env=env)
        )
        yield send


def text(result):
    return result["content"][-1]["text"]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_typescript_without_a_prompt(transport, plain):
    with typescript(transport, "--wait", "0.2", prompts=False) as send:
        listed = send()
        assert sorted(each["name"] for each in listed["tools"]) == OFFERED
        assert [each["name"] for each in listed["tools"] if "outputSchema" in each] == ["free"]
        assert listed["defaultTimeout"] >= 2 * next(
            x.default for x in proxy.params if x.name == "wait"
        )
        assert json.loads(text(send("look", "é"))) == ["plain", "look", {"path": "é"}]
        assert "its server's definition of it is invalid" in send("broken")["error"]
        assert "approval is pending" in text(send("pay", "a"))
        approve_later(plain, 0)
        assert not send("pay", "a")["isError"]
    assert paid(plain) == ["a"]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_typescript_with_a_prompt(transport, plain):
    with typescript(transport, prompts=True) as send, ThreadPoolExecutor() as pool:
        done = send("pay", "a", answer=YES)
        assert not done["isError"] and 'path: "a"' in done["asked"][0]
        assert "rejected" in text(send("pay", "b", answer=YES | {"content": {"approve": False}}))

        # The client gives up before the person answers. Only its retry runs the call.
        assert "timed out" in send("pay", "c", timeout=2000)["error"]
        assert len(send()["tools"]) == len(OFFERED)
        approve_later(plain, 0.3)
        assert not send("pay", "c")["isError"]

        # Progress keeps a client waiting past its timeout.
        waiting = pool.submit(send, "pay", "d", timeout=5000, progress=True)
        approve_later(plain, 5.2)
        assert not waiting.result()["isError"]
        assert "Waiting for" in waiting.result()["progress"][0]["message"]
    assert paid(plain) == ["a", "c", "d"]
