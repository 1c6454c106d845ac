"""Langur for other programs: over standard streams, HTTP and MCP."""
