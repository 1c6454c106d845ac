import asyncio

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call
from scenario import COMMANDS, ashell, guard, report, shell

from langur.guard.adapters.openai_agents import guard_tool

set_tracing_disabled(True)
replies, schemas = [], []
for function in (shell, ashell):
    plain = function_tool(function)
    guarded = guard_tool(guard, plain)
    schemas.append([[one.name, one.description, one.params_json_schema] for one in (plain, guarded)])
    for command in COMMANDS:
        call = function_call(plain.name, {"command": command}, call_id="1")
        model = ScriptedModel([[call], [assistant_message("done")]])
        result = asyncio.run(Runner.run(Agent("tester", model=model, tools=[guarded]), "go"))
        rejected = result.tool_input_guardrail_results[0].output.behavior["type"] == "reject_content"
        replies.append([rejected, model.calls[-1].input[-1]["output"]])
report(replies, schemas)
