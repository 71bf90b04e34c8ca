"""What the gateway adds to a call, with its journal on disk.

    python benchmarks/gateway.py [CALLS]

The official client calls `mcp-server-filesystem`, which must be on the PATH, directly and through
`handrail mcp proxy` in turn. The write is let through by an `allow` rule, beside a `deny` rule.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

CONFIG = """
agent.journal = "journal.db"
allow = [{ tool = "write_file" }]
deny = [{ tool = ["read_text_file", "write_file"], when.path.inside = "/etc" }]

[mcp.files]
command = ["mcp-server-filesystem", "."]
prefix = ""
tools = ["read_text_file", "write_file"]
options.read_text_file.effect = "read"
"""


async def measure(folder: str, calls: int) -> None:
    def client(command: str, *words: str) -> Client:
        started = StdioServerParameters(
            command=command, args=words, cwd=folder, env=dict(os.environ)
        )
        return Client(started)

    async with (
        client("mcp-server-filesystem", ".") as direct,
        client(sys.executable, "-m", "handrail", "mcp", "proxy") as gated,
    ):
        for tool in ("write_file", "read_text_file"):
            times: list[list[float]] = [[], []]
            for number in range(calls):
                content = {"content": f"Line {number}.\n" * 50} if tool == "write_file" else {}
                for each, taken in zip((direct, gated), times, strict=True):
                    began = time.perf_counter()
                    result = await each.call_tool(tool, {"path": f"{folder}/notes.txt", **content})
                    taken.append(1000 * (time.perf_counter() - began))
                    assert not result.is_error, result
            alone, behind = map(statistics.median, times)
            tails = " and ".join(f"{statistics.quantiles(x, n=100)[-1]:.1f}" for x in times)
            print(f"{tool}: {alone:.2f} ms alone, {behind:.2f} behind, {behind - alone:.2f} more")
            print(f"  99th percentiles: {tails} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as made:
        Path(made, "handrail.toml").write_text(CONFIG)
        asyncio.run(measure(made, int(sys.argv[1]) if sys.argv[1:] else 2000))
