import asyncio

from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from scenario import COMMANDS, ashell, guard, report, shell

from langur.guard.adapters.langchain import guard_tool

replies, schemas = [], []
for function in (shell, ashell):
    plain = tool(function)
    guarded = guard_tool(guard, plain)
    schemas.append([convert_to_openai_tool(one) for one in (plain, guarded)])
    for command in COMMANDS:
        call = {"type": "tool_call", "id": "1", "name": plain.name, "args": {"command": command}}
        message = guarded.invoke(call) if function is shell else asyncio.run(guarded.ainvoke(call))
        replies.append([message.status == "error", message.content])
report(replies, schemas)
