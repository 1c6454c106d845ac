import asyncio

from crewai.tools import tool
from crewai.tools.tool_failure import ToolFailure
from scenario import COMMANDS, ashell, guard, report, shell

from langur.guard.adapters.crewai import guard_tool

replies, schemas = [], []
for function in (shell, ashell):
    plain = tool(function)
    guarded = guard_tool(guard, plain)
    schemas.append([[one.name, one.description, one.args_schema.model_json_schema()] for one in (plain, guarded)])
    for index, command in enumerate(COMMANDS):
        # Agents call a tool both directly and through its structured form.
        if index % 3 == 0:
            result = guarded.to_structured_tool().invoke({"command": command})
        else:
            result = guarded.run(command) if function is shell else asyncio.run(guarded.arun(command=command))
        replies.append([isinstance(result, ToolFailure), guarded.format_output_for_agent(result)])
report(replies, schemas)
