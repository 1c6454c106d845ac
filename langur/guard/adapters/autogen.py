"""Guard an AutoGen tool."""

from collections.abc import Mapping
from typing import Any

from autogen_core import CancellationToken
from autogen_core.tools import BaseTool, ToolSchema
from pydantic import BaseModel

from langur.guard.calls import Call
from langur.guard.gate import Guard


def guard_tool(guard: Guard, tool: BaseTool[Any, Any], *, cost: float = 0.0) -> BaseTool[Any, Any]:
    """Return the tool behind the guard. A refused call raises Blocked, which AutoGen gives the model as an error.

    Args:
        guard: Judges each call.
        tool: An AutoGen tool, which itself stays unguarded.
        cost: US dollars a call.
    """

    class GuardedAutoGenTool(BaseTool[Any, Any]):  # type: ignore[misc]
        @property
        def schema(self) -> ToolSchema:
            return tool.schema

        async def run(self, args: BaseModel, cancellation_token: CancellationToken) -> Any:
            await guard.arequire(Call(tool.name, dict(args), cost=cost))
            return await tool.run(args, cancellation_token)

        def return_value_as_string(self, value: Any) -> str:
            return str(tool.return_value_as_string(value))

        async def save_state_json(self) -> Mapping[str, Any]:
            return dict(await tool.save_state_json())

        async def load_state_json(self, state: Mapping[str, Any]) -> None:
            await tool.load_state_json(state)

    return GuardedAutoGenTool(tool.args_type(), tool.return_type(), tool.name, tool.description)
