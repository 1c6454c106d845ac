"""The scripted model. It replies from what the request holds, so a side that loses data gets a wrong answer."""

import json
import re
from collections.abc import Callable
from typing import Any

from benchmarks.jobs.exact import Calculation, Invoices, Lookup
from benchmarks.jobs.job import Job, Turns
from benchmarks.jobs.judged import Inbox, Quizzes, Reviews

JOBS: dict[str, type[Job]] = {job.__name__: job for job in (Calculation, Invoices, Quizzes, Lookup, Inbox, Reviews)}
INPUTS = "\nInputs: "
BATCH, ALONE = "Batch.", "Judge alone."  # standing instructions that make the planner always batch, and never
Block = dict[str, Any]


def blocks(content: str | list[Block]) -> list[Block]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(content: str | list[Block]) -> str:
    return "\n".join(block["text"] for block in blocks(content))


def reply(key: str, request: dict[str, Any]) -> tuple[str, list[Block]]:
    """The kind of call, and the reply's content."""
    job = JOBS[key]
    if tools := request.get("tools"):
        writes_code = any(tool["name"] == "run_code" for tool in tools)
        return "turn", _next_turn(job.programs if writes_code else job.turns, request["messages"])
    prompt = "\n".join(text_of(message["content"]) for message in request["messages"])
    if job.task in prompt and all(f"{name}(" in prompt for name in job.reads):
        return "plan", blocks(f"```python\n{_as_instructed(job.plan, text_of(request['system']))}```")
    data = re.findall(r"<data[^>]*>\n(.*?)\n</data", prompt, re.DOTALL)
    numbers = re.findall(r"^Item (\d+):", prompt, re.MULTILINE)
    first_item = len(data) - (len(numbers) or 1)
    answers = [job.judge("".join(data[:first_item]), _value(item)) for item in data[first_item:]]
    answer = dict(zip(numbers, answers, strict=True)) if numbers else answers[0]
    return "think", blocks(json.dumps({"ANSWER": answer} if output_schema(request) else answer))


def _as_instructed(plan: str, system: str) -> str:
    alone = plan.replace(", batch=50", "")
    if BATCH in system:
        return alone.replace(", returns=", ", batch=50, returns=")
    return alone if ALONE in system else plan


def output_schema(request: dict[str, Any]) -> Any:
    """The schema that the reply must follow, if the request has one."""
    return request.get("output_config", {}).get("format", {}).get("schema")


def _next_turn(script: Callable[[dict[str, Any]], Turns], messages: list[dict[str, Any]]) -> list[Block]:
    sent = [block for message in messages for block in blocks(message["content"])]
    results = {one["tool_use_id"]: _result(one["content"]) for one in sent if one["type"] == "tool_result"}
    turns, turn = script(json.loads(sent[0]["text"].partition(INPUTS)[2] or "{}")), 0
    calls = next(turns)
    while True:
        ids = [f"toolu_{turn:012}{at:012}" for at in range(len(calls))]
        if ids[0] not in results:
            return [
                {"type": "tool_use", "id": key, "name": name, "input": arguments}
                for key, (name, arguments) in zip(ids, calls, strict=True)
            ]
        try:
            calls, turn = turns.send([results[key] for key in ids]), turn + 1
        except StopIteration as end:
            return blocks(end.value)


def _result(content: str | list[Block]) -> Any:
    """A framework may send a list as one block for each item. No job has a list of one."""
    values = [_value(block["text"]) for block in blocks(content)]
    return values if values[1:] else values[0]


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
