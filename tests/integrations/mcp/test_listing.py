import asyncio
import shlex
import socket
import subprocess
import sys

import pytest

from handrail.core.errors import UsageError
from handrail.integrations.mcp import list_tools
from tests.support import processes
from tests.support.processes import handrail

SERVER = """
import asyncio, os, socket, sys
import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp_types import ListToolsResult, Tool

async def page(context, params):
    is_last = bool(params and params.cursor)
    name = f"get_{os.environ.get('SHARED' if is_last else 'SECRET', 'nothing')}"
    tool = Tool(name=name, input_schema={"type": "object"})
    return ListToolsResult(tools=[tool], next_cursor=None if is_last else "2")

async def main(server):
    if sys.argv[1:]:
        config = uvicorn.Config(server.streamable_http_app(), log_level="error")
        return await uvicorn.Server(config).serve([socket.socket(fileno=int(sys.argv[1]))])
    print("noise", file=sys.stderr)
    print("noise", flush=True)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

asyncio.run(main(Server("test", on_list_tools=page)))
"""


def python(source):
    return shlex.join([sys.executable, "-c", source])


def test_a_command_gives_every_page_and_sees_only_named_variables(monkeypatch):
    monkeypatch.setenv("SECRET", "secret")
    monkeypatch.setenv("SHARED", "shared")
    done = handrail("lint", "--mcp", python(SERVER), "--env", "SHARED", "--select", "T601")
    assert [line.split(": ")[1] for line in done.stdout.splitlines()[:-1]] == [
        "get_nothing",
        "get_shared",
    ]
    assert done.stderr == ""


def test_over_http():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, fd = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", listener.fileno()
        with subprocess.Popen([sys.executable, "-c", SERVER, str(fd)], pass_fds=[fd]) as server:
            try:
                tools = asyncio.run(list_tools(url, timeout=120))
            finally:
                server.kill()
    assert tools == [{"name": "get_nothing", "inputSchema": {"type": "object"}}] * 2


@pytest.mark.parametrize(
    ("command", "timeout", "cause"),
    [
        (python("import sys; sys.exit('no key')"), 60, "It wrote: no key"),
        (python("import sys; sys.stdin.read()"), 0.3, "within 0.3 seconds"),
        ("./absent --token secret", 60, "absent: .*No such file"),
    ],
    ids=["exits", "silent", "absent"],
)
def test_a_failure_names_its_cause(command, timeout, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        asyncio.run(list_tools(command, timeout=timeout))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("module", "command", "extra"),
    [("mcp", ["mcp", "proxy", "--", "server"], "mcp"), ("temporalio", ["worker"], "temporal")],
)
def test_a_missing_extra_gives_its_command(module, command, extra):
    source = f"import sys; sys.modules['{module}'] = None; from handrail.cli import main; main()"
    assert f"pip install 'handrail[{extra}]'" in processes.python(source, *command, status=2).stderr
