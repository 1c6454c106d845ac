"""Guard a CrewAI tool."""

import asyncio
from typing import Any

from crewai.tools import BaseTool
from crewai.tools.tool_failure import ToolFailure

from langur.errors import Blocked
from langur.guard.calls import Call
from langur.guard.gate import Guard


def guard_tool(guard: Guard, tool: BaseTool, *, cost: float = 0.0) -> BaseTool:
    """Return the tool behind the guard. A refused call returns a ToolFailure; CrewAI would retry an exception.

    Args:
        guard: Judges each call.
        tool: A CrewAI tool, which itself stays unguarded.
        cost: US dollars a call.
    """

    def describe(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        return Call(tool.name, dict(zip(tool.args_schema.model_fields, args, strict=False)) | kwargs, cost=cost)

    class GuardedCrewAITool(BaseTool):  # type: ignore[misc]
        def _run(self, *args: Any, **kwargs: Any) -> Any:
            try:
                guard.require(describe(args, kwargs))
            except Blocked as refusal:
                return ToolFailure(message=str(refusal))
            result = tool._run(*args, **kwargs)
            return asyncio.run(result) if asyncio.iscoroutine(result) else result

        async def _arun(self, *args: Any, **kwargs: Any) -> Any:
            try:
                await guard.arequire(describe(args, kwargs))
            except Blocked as refusal:
                return ToolFailure(message=str(refusal))
            return await tool._arun(*args, **kwargs)

        def format_output_for_agent(self, raw_result: Any) -> str:
            return str(tool.format_output_for_agent(raw_result))

    settings = {name: getattr(tool, name) for name in BaseTool.model_fields}
    return GuardedCrewAITool(**settings | {"cache_function": _never})


def _never(arguments: object = None, result: object = None) -> bool:
    """A cached result would be handed out without the guard being asked."""
    return False
