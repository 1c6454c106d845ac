"""LangChain tools and toolkits as actions and connectors. `use()` adapts them by itself."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack, get_args, get_type_hints
from uuid import uuid4

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool, BaseToolkit, InjectedToolCallId, StructuredTool, Tool
from langchain_core.tools.base import get_all_basemodel_annotations
from langchain_core.utils.pydantic import get_fields, model_json_schema
from pydantic import InstanceOf, PydanticUserError, TypeAdapter

from langur.actions import Action, Traits, traits_of
from langur.connector import Connector
from langur.data.schemas import Schema
from langur.data.texts import preview, snake_case
from langur.errors import LangurError, NotDone

MAX_DESCRIPTION = 2000


class Toolkit(Connector):
    tools: list[InstanceOf[Action]]  # not data, so a saved agent asks for the toolkit again

    def actions(self) -> Iterable[Action]:
        return self.tools


def adapt(
    thing: Any, *, name: str | None = None, inject: Mapping[str, Any] | None = None, **traits: Unpack[Traits]
) -> Action | Connector:
    """Turn a tool into an action, or a toolkit into a connector.

    Args:
        thing: A LangChain tool or toolkit.
        name: What plans call it.
        inject: The values of injected arguments.
        **traits: The options of `@action`, for each tool.
    """
    if isinstance(thing, BaseTool):
        return _action(thing, name or thing.name, inject or {}, traits)
    if isinstance(thing, BaseToolkit):
        title = type(thing).__name__.removesuffix("Toolkit") or "Toolkit"
        name = name or snake_case(title)
        return Toolkit(name=name, tools=[_action(tool, tool.name, inject or {}, traits) for tool in thing.get_tools()])
    raise LangurError(
        f"use() takes LangChain's tools and toolkits, not a {type(thing).__name__}. "
        "A runnable becomes a tool with .as_tool(), and a retriever with create_retriever_tool()."
    )


def _action(tool: BaseTool, name: str, inject: Mapping[str, Any], traits: Traits) -> Action:
    parameters = _parameters(tool)
    hidden, wants_id = _injected(tool)
    given = {key: value for key, value in inject.items() if key in hidden}
    # Only as a message can a tool be given its call's id, or tell a result from an error that it handled.
    as_message = wants_id or bool(tool.handle_tool_error or tool.handle_validation_error)

    def request(arguments: dict[str, Any]) -> Any:
        if missing := [key for key, required in hidden.items() if required and key not in given]:
            raise NotDone(f"{name} needs its injected {missing[0]!r}. Use adapt(tool, inject={{{missing[0]!r}: ...}}).")
        if "config" in arguments and isinstance(tool, StructuredTool | Tool):
            raise NotDone(f"LangChain would drop the argument 'config' of {name}. Give that parameter another name.")
        if as_message or arguments.get("type") == "tool_call":  # which `invoke` would take for a call itself
            return ToolCall(type="tool_call", name=tool.name, args=arguments | given, id=uuid4().hex)
        return arguments | given

    def call(arguments: dict[str, Any]) -> Any:
        return _value(tool.invoke(request(arguments)))

    async def acall(arguments: dict[str, Any]) -> Any:
        return _value(await tool.ainvoke(request(arguments)))

    blocking, coroutine = getattr(tool, "func", None), getattr(tool, "coroutine", None)
    marked = traits_of(coroutine or blocking)
    # Nothing on a tool says where its results come from, and many search the web or read mail.
    known: Traits = {"untrusted": True} if marked is None else marked
    return Action.from_schema(
        name,
        parameters,
        call if blocking and not coroutine else acall,
        description=preview(tool.description, MAX_DESCRIPTION),
        returns={"type": "string"} if as_message else _returns(tool, coroutine or blocking),
        **(known | traits),
    )


def _parameters(tool: BaseTool) -> Schema:
    if isinstance(tool, Tool) and not tool.args_schema:  # it takes one text
        return {"type": "object", "properties": tool.args, "required": list(tool.args)}
    schema = tool.tool_call_schema
    return schema if isinstance(schema, dict) else model_json_schema(schema)


def _injected(tool: BaseTool) -> tuple[dict[str, bool], bool]:
    """Return the hidden arguments, each with whether it is required, and whether the tool takes its call's id."""
    if isinstance(tool.args_schema, dict) or (isinstance(tool, Tool) and not tool.args_schema):
        return {}, False
    model = tool.get_input_schema()
    ids = {
        key
        for key, hint in get_all_basemodel_annotations(model).items()
        if any(note is InjectedToolCallId or isinstance(note, InjectedToolCallId) for note in get_args(hint))
    }
    shown = get_fields(tool.tool_call_schema)  # type: ignore[arg-type]
    fields: dict[str, Any] = {key: one for key, one in get_fields(model).items() if key not in {*shown, *ids}}
    # A field of pydantic 1, which LangChain still takes, has `required` in place of the method.
    hidden = {key: one.is_required() if hasattr(one, "is_required") else one.required for key, one in fields.items()}
    return hidden, bool(ids)


def _returns(tool: BaseTool, function: Any) -> Schema | None:
    try:
        hint = get_type_hints(function)["return"]
        hint = get_args(hint)[0] if tool.response_format == "content_and_artifact" else hint
        return TypeAdapter(hint).json_schema(mode="serialization")
    except (LookupError, NameError, TypeError, PydanticUserError):
        return None


def _value(result: Any) -> Any:
    if isinstance(result, ToolMessage) and result.status == "error":
        raise LangurError(result.text)
    return result.content if isinstance(result, ToolMessage) else result
