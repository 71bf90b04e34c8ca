"""Offering tools to MCP clients, through the gate."""

from handrail.integrations.mcp.gateway.serving import Gateway

__all__ = ["Gateway"]
