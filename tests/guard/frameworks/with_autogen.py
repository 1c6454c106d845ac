import asyncio

from autogen_core.tools import FunctionTool, StaticWorkbench
from scenario import COMMANDS, ashell, guard, report, shell

from langur.guard.adapters.autogen import guard_tool

replies, schemas = [], []
for function in (shell, ashell):
    plain = FunctionTool(function, "Run a command.")
    guarded = guard_tool(guard, plain)
    schemas.append([plain.schema, guarded.schema])
    for command in COMMANDS:
        result = asyncio.run(StaticWorkbench([guarded]).call_tool(plain.name, {"command": command}))
        replies.append([result.is_error, result.to_text()])
report(replies, schemas)
