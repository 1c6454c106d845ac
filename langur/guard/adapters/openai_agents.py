"""Guard a function tool of openai-agents."""

import json
from copy import copy

from agents import FunctionTool, ToolGuardrailFunctionOutput, ToolInputGuardrail, ToolInputGuardrailData

from langur.errors import Blocked, LangurError
from langur.guard.calls import Call
from langur.guard.gate import Guard


def guard_tool(guard: Guard, tool: FunctionTool, *, cost: float = 0.0) -> FunctionTool:
    """Return a copy of the tool with the guard as its last input guardrail. The model reads a refusal as the output.

    Args:
        guard: Judges each call.
        tool: A function tool of openai-agents.
        cost: US dollars a call.
    """
    if not isinstance(tool, FunctionTool):
        raise LangurError(f"Only a FunctionTool can be guarded, not a {type(tool).__name__}.")
    parameters = tool.params_json_schema.get("properties", {})
    defaults = {name: one["default"] for name, one in parameters.items() if isinstance(one, dict) and "default" in one}

    async def admit(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        try:
            arguments = defaults | json.loads(data.context.tool_arguments or "{}")
        except (ValueError, TypeError, RecursionError):
            return ToolGuardrailFunctionOutput.reject_content(f"The arguments of {tool.name} must be a JSON object.")
        try:
            await guard.arequire(Call(tool.name, arguments, aliases=(tool.qualified_name,), cost=cost))
        except Blocked as refusal:
            return ToolGuardrailFunctionOutput.reject_content(str(refusal))
        return ToolGuardrailFunctionOutput.allow()

    guarded = copy(tool)
    guarded.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), ToolInputGuardrail(admit, name="langur")]
    return guarded
