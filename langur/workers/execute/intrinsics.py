"""`think`, `ask`, `sleep` and `subtask`: the steps that the run carries out itself."""

from contextlib import suppress
from time import time
from typing import Any

from langur.data.schemas import Schema, shown_keys
from langur.data.secret import redact
from langur.data.usage import Usage
from langur.data.values import to_data
from langur.graph.events import TaskAdded
from langur.graph.nodes import TaskNode
from langur.llm.replies import TEXT
from langur.plan.interpreter.machine import StepCall
from langur.runtime.context import Run
from langur.runtime.inputs import input_types
from langur.runtime.requests import ask_in_turn
from langur.workers.execute.failures import Failed
from langur.workers.execute.recorder import StepRecorder
from langur.workers.execute.think import think


async def ask(run: Run, recorder: StepRecorder, call: StepCall) -> None:
    question, schema = call.arguments["question"], call.arguments.get("returns", TEXT)
    if recorder.state(call) != "running":
        recorder.start(call)
    answer = await _get_answer(run, call.id, question, schema)
    call.answered = time()
    recorder.finish(call, answer)


async def _get_answer(run: Run, step: str, question: str, schema: Schema) -> Any:
    request = run.graph.run.requests.get(f"question:{step}")
    if run.interactive and not (request and request.answered):
        run.journal.flush()
        with suppress(EOFError):
            return redact(await ask_in_turn(question, schema))
    return run.request("question", step, question, action="ask", arguments={"question": question}, schema=schema).answer


async def sleep(run: Run, recorder: StepRecorder, call: StepCall) -> None:
    if recorder.state(call) != "running":
        recorder.start(call)
    started = run.graph.step(call.id).started or time()
    run.sleep_until(call.id, started + float(call.arguments["seconds"]))
    call.answered = time()
    recorder.finish(call, None)


async def subtask(run: Run, recorder: StepRecorder, call: StepCall) -> None:
    """Add the task, for Plan to find. The step stays running until that task is done."""
    given, parent = call.arguments, call.task_run.task
    if run.graph.subtask(call.id):
        if recorder.state(call) != "running":
            recorder.start(call, budgeted=False)
        return
    using = [given["using"]] if isinstance(given.get("using"), str) else given.get("using")
    try:
        run.plans.catalog_of(parent).only(using or ())
    except ValueError as error:
        raise Failed(f"using= is wrong: {error}") from None
    run.budget.afford(Usage(), subtasks=1)
    recorder.start(call)
    values = to_data(given.get("inputs") or {})
    if not isinstance(values, dict) or not all(isinstance(name, str) for name in values):
        raise Failed("inputs= must be a dict of names and values", severity="bug")
    inputs, seen = input_types(run.graph, values), ["goal", "data", "returns", "using"]
    spelled = run.plans.compile(parent, parent.plan or "").texts
    keys = [*values, *(key for value in values.values() for key in shown_keys(value))]
    if not spelled.issuperset(keys):  # then the data chose what the planner reads
        seen.append("inputs")
    sources = (origin.untrusted for name, origin in (call.tainted or {}).items() if name in seen)
    task = TaskNode(
        id=f"task:{call.id}",
        goal=given["goal"],
        prefix=f"{call.id}/",
        step=call.id,
        data=to_data(given.get("data", [])),
        inputs=inputs,
        returns=given.get("returns"),
        using=using,
        granted=using is not None
        and not parent.untrusted
        and ("using" in call.site.literals or not call.origin.untrusted),
        untrusted=next(sources, parent.untrusted),
    )
    run.journal.emit(TaskAdded(task))


INTRINSIC_STEPS = {"think": think, "ask": ask, "sleep": sleep, "subtask": subtask}
