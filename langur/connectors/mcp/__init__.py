"""The tools of a Model Context Protocol server, as actions."""

from langur.connectors.mcp.connector import MCP

__all__ = ["MCP"]
