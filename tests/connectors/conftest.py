from contextlib import ExitStack

import pytest
from connectors.mcp_servers import ADD, Server, tool


@pytest.fixture
def start(tmp_path):
    """Start an MCP server with these tools."""

    def another(*tools, http=False, **options):
        folder = tmp_path / f"server{len(list(tmp_path.glob('server*')))}"
        return Server(folder, tools or [tool("look"), tool("add", ADD)], http, stack, **options)

    with ExitStack() as stack:
        yield another
