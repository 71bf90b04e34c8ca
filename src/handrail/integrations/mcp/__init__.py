"""The Model Context Protocol, through its official SDK."""

import importlib.util

from handrail.core.errors import UsageError

if importlib.util.find_spec("mcp") is None:
    raise UsageError("MCP needs an extra. Install it with: pip install 'handrail[mcp]'")

from handrail.integrations.mcp.listing import list_tools
from handrail.integrations.mcp.server import McpServer

__all__ = ["McpServer", "list_tools"]
