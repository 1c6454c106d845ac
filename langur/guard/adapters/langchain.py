"""Guard a LangChain tool."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from langchain_core.tools import BaseTool, ToolException
from langchain_core.tools.base import _get_runnable_config_param

from langur.errors import Blocked
from langur.guard.calls import Call
from langur.guard.gate import Guard

T = TypeVar("T", bound=BaseTool)


class _Refused(ToolException):
    pass


def guard_tool(guard: Guard, tool: T, *, cost: float = 0.0) -> T:
    """Return a copy of the tool behind the guard. A refused call gives a ToolMessage whose status is "error".

    Args:
        guard: Judges each call.
        tool: A LangChain tool.
        cost: US dollars a call.
    """

    # The gate sits behind validation, so that it sees the values that the tool will see.
    def describe(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        arguments = dict(zip(tool.args, args, strict=False)) | tool._filter_injected_args(kwargs)
        arguments.pop(_get_runnable_config_param(method) or "", None)
        return Call(tool.name, arguments, cost=cost)

    @wraps(tool._run)
    def run(*args: Any, **kwargs: Any) -> Any:
        try:
            guard.require(describe(tool._run, args, kwargs))
        except Blocked as refusal:
            raise _Refused(str(refusal)) from refusal
        return tool._run(*args, **kwargs)

    @wraps(tool._arun)
    async def arun(*args: Any, **kwargs: Any) -> Any:
        try:
            await guard.arequire(
                describe(tool._run if type(tool)._arun is BaseTool._arun else tool._arun, args, kwargs)
            )
        except Blocked as refusal:
            raise _Refused(str(refusal)) from refusal
        return await tool._arun(*args, **kwargs)

    def handle(error: ToolException) -> Any:
        handler = tool.handle_tool_error
        if isinstance(error, _Refused) or handler is True:
            return str(error)
        if not handler:
            raise error
        return handler(error) if callable(handler) else handler

    return tool.model_copy(update={"_run": run, "_arun": arun, "handle_tool_error": handle})
