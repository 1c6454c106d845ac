"""`langur mcp`: saved plans, offered as MCP tools."""

import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from langur.agent import Langur
from langur.agent.result import Result
from langur.data.schemas import DECIMAL, JSON_TYPES, Schema, checker, conform
from langur.data.texts import preview
from langur.data.values import Untrusted
from langur.errors import LangurError, did_you_mean
from langur.runtime.inputs import declared_inputs, example_inputs
from langur.runtime.signals import Signal
from langur.serve.mapping import to_turn
from langur.settings import Settings

Loader = Callable[[Path, Settings], Langur]


class PlanTool:
    """A saved plan as a tool. Its file is read and checked once, so that what was reviewed is what runs."""

    def __init__(self, path: Path, settings: Settings, load: Loader) -> None:
        self._saved = load(path, settings)
        if any(task.current_plan is None for task in self._saved.graph.roots):
            raise LangurError(f"{path} has no plan yet. Make one with: langur plan {path} --save {path}")
        # The check is not one of the user's runs. Windows cannot delete its store while that is open.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            trial = load(path, settings.model_copy(update={"store": f"{folder}/runs.db"}))
            trial = trial.fresh(example_inputs(trial.graph.run))
            trial.run(until=Signal.PLAN_DONE)
            trial.close()
        graph, plan = trial.graph, trial.plan or ""
        properties = {
            name: _schema_like(value)
            for name, value in graph.run.inputs.items()
            if declared_inputs(graph.run)[name] != "Secret"
        }
        goals = " ".join(task.goal for task in graph.roots)
        self.listing = types.Tool(
            name=re.sub(r"[^A-Za-z0-9_-]", "_", path.stem)[:64],
            description=f"{preview(goals)}\n\nIt runs this plan:\n{preview(plan)}",
            input_schema={
                "type": "object",
                "properties": properties,
                "required": list(properties),  # or a call would quietly get the value that was saved
                "additionalProperties": False,
            },
            annotations=types.ToolAnnotations(read_only_hint=all(step.effect != "write" for step in graph.steps())),
        )

    async def call(self, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            checker(self.listing.input_schema)(arguments, self.listing.input_schema)
        except ValueError as error:
            raise LangurError(f"The arguments do not fit {self.listing.name}: {error}") from None
        for name, schema in self.listing.input_schema["properties"].items():
            if schema == DECIMAL:
                arguments = arguments | {name: _decimal(name, arguments[name])}
        # The caller is a model, which may have read anything.
        agent = self._saved.fresh({name: Untrusted(value) for name, value in arguments.items()})
        try:
            result = await agent.arun()
            if result.wake_at and not result.requests and agent.stateful_connectors:  # another process would lack them
                result = await agent.arun(max_sleep=math.inf)
        finally:
            await agent.aclose()
        if result.status != "done":
            raise LangurError(
                f"The run {agent.run_id} is not finished: {_why_waiting(result)}\n"
                f"Do not call this tool again for it. Ask the user to run: langur resume {agent.run_id}"
            )
        done = to_turn(agent.graph)
        content: list[types.ContentBlock] = [types.TextContent(text=done.text or "Done.")]
        structured = {"result": done.value, "run_id": done.run_id}
        if done.errors:
            first = preview(done.errors[0].message, 500)
            content.append(types.TextContent(text=f"Part of it was not done: {done.error_summary}. The first: {first}"))
            structured["error_summary"] = done.error_summary
        return types.CallToolResult(content=content, structured_content=structured)


def _decimal(name: str, value: Any) -> Any:
    try:
        return conform(value, DECIMAL)
    except ValueError as error:
        raise LangurError(f"The argument {name} must be a decimal number: {error}") from None


def _why_waiting(result: Result) -> str:
    if result.wake_at and not result.requests:
        return f"it sleeps until {result.wake_at.isoformat(timespec='seconds')}."
    return "it waits for a person. " + " ".join(preview(request.message, 500) for request in result.requests)


def _schema_like(value: Any) -> Schema:
    """Derive a schema from a saved value's type, without revealing the value."""
    if isinstance(value, Decimal):
        return DECIMAL
    schema: Schema = {"type": JSON_TYPES[type(value)]} if type(value) in JSON_TYPES else {}
    if isinstance(value, list):
        kinds = {JSON_TYPES.get(type(item)) for item in value}
        schema["items"] = {"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}
    return schema


def load_tools(paths: Iterable[Path], settings: Settings, load: Loader) -> dict[str, PlanTool]:
    tools: dict[str, PlanTool] = {}
    for path in paths:
        tool = PlanTool(path, settings, load)
        if tools.setdefault(tool.listing.name, tool) is not tool:
            raise LangurError(f"Two plans would both be the tool {tool.listing.name!r}. Rename {path}.")
    return tools


async def offer(tools: dict[str, PlanTool]) -> None:
    """Serve on standard streams, which the library keeps from whatever an action prints or reads."""

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.listing for tool in tools.values()])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in tools:
                raise LangurError(f"There is no tool {params.name!r}.{did_you_mean(params.name, tools)}")
            return await tools[params.name].call(params.arguments or {})
        except LangurError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)

    server = Server("langur", version=version("langur"), on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
