"""The Model Context Protocol, through its official SDK."""

from handrail.integrations.mcp.listing import list_tools

__all__ = ["list_tools"]
