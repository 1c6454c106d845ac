"""A plan file works wherever a saved agent does."""

import asyncio
import sys

from mcp import Client, StdioServerParameters

from langur import Langur
from langur.connectors import Shell, Workspace

NOTE = "workspace.write_file('note.txt', inputs.text)\nreturn len(inputs.text)"


def test_the_server_runs_a_plan_file_with_its_own_connectors_alone(api, tmp_path):
    text = Langur("Leave a note", plan=NOTE, inputs={"text": "x"}).use(Workspace(path=tmp_path)).to_plan_file()
    greedy = Langur(plan="shell.run('true')").use(Shell(path=tmp_path)).to_plan_file()

    run = api.settled(api.start(text, inputs={"text": "hi"}))

    assert (run["status"], run["task"]) == ("done", "Leave a note")
    assert ((api.place.folder / "note.txt").read_text(), list(tmp_path.iterdir())) == ("hi", [])
    assert "needs a value for text (str). Give it with `inputs`" in api.post("/v1/runs", json={"plan": text}).text
    assert api.settled(api.start(greedy))["status"] == "failed"


def test_a_plan_file_is_an_mcp_tool(place):
    (place.folder / "notes").mkdir()
    agent = Langur("Leave a note", plan=NOTE, inputs={"text": "x"}).use(Workspace(path=place.folder / "notes"))
    agent.export(place.folder / "note.py")
    arguments = ["-m", "langur", "mcp", "note.py"]

    async def use():
        server = StdioServerParameters(command=sys.executable, args=arguments, cwd=place.folder, env=place.env)
        async with Client(server) as client:
            return (await client.list_tools()).tools, await client.call_tool("note", {"text": "hello"})

    (tool,), called = asyncio.run(use())

    assert tool.input_schema["properties"] == {"text": {"type": "string"}}
    assert called.structured_content["result"] == 5
