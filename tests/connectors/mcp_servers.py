"""MCP servers for the tests, as real processes, over stdio and streamable HTTP."""

import asyncio
import json
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from langur import Langur

HERE = Path(__file__).parent
READ = {"readOnlyHint": True, "openWorldHint": False}
ADD = {"destructiveHint": False, "openWorldHint": False}
both_transports = pytest.mark.parametrize("http", [False, True], ids=["stdio", "http"])


def tool(name, hints=READ, schema=None, **more):
    return {"name": name, "annotations": hints, "inputSchema": {"type": "object", **(schema or {})}, **more}


def words(text):
    return {"type": "text", "text": text}


class Server:
    def __init__(self, folder, tools, http, stack, script="mcp_plain_server.py"):
        self.folder, self._stack = folder, stack
        folder.mkdir()
        (folder / "ledger").touch()
        self.offer(*tools)
        self.words = [sys.executable, str(HERE / script), str(folder)]
        self.address, self._port = shlex.join(self.words), 0
        if http:
            self.start()

    def start(self):
        command = [*self.words, "--http", str(self._port)]
        self.process = self._stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self._stack.callback(self.process.kill)
        self._port = int(self.process.stdout.readline())
        self.address = f"http://127.0.0.1:{self._port}/mcp"

    def offer(self, *tools):
        (self.folder / "tools.json").write_text(json.dumps(tools))

    @property
    def ledger(self):
        return (self.folder / "ledger").read_text().split()

    @property
    def children(self):
        alive = [one for one in psutil.Process().children() if one.status() != psutil.STATUS_ZOMBIE]
        return [one for one in alive if str(self.folder) in one.cmdline()]


def run(plan, *connectors):
    return Langur(plan=plan).use(*connectors).run().value


def listed(connector):
    run("return 1", connector)
    return {one.name: one for one in connector.actions() if connector.offers(one)}


def call(connector, name, **arguments):
    return asyncio.run(next(one for one in connector.actions() if one.name == name).function(arguments))
