"""The functions that the benchmark calls. They do next to nothing, so the time is Handrail's.

As a program, `python shop.py REPORTS` offers them as a plain MCP server for the gateway to guard.
"""

import sys
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel


class Line(BaseModel):
    sku: str
    label: str
    quantity: int


def get_balance(client: int) -> int:
    """Look up a client's balance."""
    return 5000 + 13 * client


def list_lines(count: int) -> list[dict[str, Any]]:
    """List the latest order lines."""
    return [
        {"sku": f"SKU-{x:05}", "label": "Oak shelf with brass brackets", "quantity": 1000 + 7 * x}
        for x in range(count)
    ]


def save_order(reference: str, lines: list[Line]) -> str:
    """Save a draft order."""
    return f"Saved {len(lines)} lines."


def ship_order(reference: str, lines: list[Line]) -> str:
    """Ship an order."""
    return f"Shipped {len(lines)} lines."


def report(number: int) -> Callable[..., str]:
    def read(region: str, year: int, detailed: bool = False) -> str:
        return f"Report {number} is ready."

    read.__name__ = read.__qualname__ = f"report_{number}"
    read.__doc__ = f"Read the yearly sales report of depot{number}. Use it for one region."
    return read


def effects(reports: int) -> dict[Callable[..., Any], str]:
    """Return each function with its effect. `reports` is the number of extra reads."""
    reads = dict.fromkeys([get_balance, list_lines, *map(report, range(reports))], "read")
    return reads | {save_order: "write", ship_order: "irreversible"}


def tools(reports: int, model: str) -> list[Any]:
    """Return the functions as Handrail's tools, with a second agent to delegate to."""
    from handrail import Agent, tool

    clerk = Agent(model, name="clerk").as_tool("Files an order.")
    return [clerk, *(tool(each, effect=effect) for each, effect in effects(reports).items())]


if __name__ == "__main__":
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("shop", log_level="WARNING")
    for function in effects(int(sys.argv[1])):
        server.tool()(function)
    server.run()
