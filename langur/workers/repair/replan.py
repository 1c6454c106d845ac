"""Planning a failed task again."""

from dataclasses import replace

from langur.catalog.results import write_shapes
from langur.data.diffs import unified_diff
from langur.data.texts import preview, to_text
from langur.errors import ModelError, PlanError
from langur.graph import CognitionGraph
from langur.graph.events import RepairTried, TaskFailed
from langur.graph.nodes import Fault, Step, TaskNode
from langur.llm.model import RepairContext
from langur.runtime.context import Run
from langur.runtime.review import accept
from langur.workers.planner import plan_prompt, write_plan

MAX_REPAIRS = 3  # in a run


async def repair(task: TaskNode, fault: Fault, run: Run) -> None:
    """Replace a failed task's plan with a repaired one, or give up on it."""
    graph = run.graph

    def give_up(reason: str = "") -> None:
        error = f"{fault.error}\n{reason}".strip()
        run.journal.emit(TaskFailed(task.id, replace(fault, error=error, given_up=True)))

    seen = _seen(graph, task)
    untrusted = fault.untrusted or next((step.untrusted for step in seen if step.untrusted), None)
    if proposal := graph.run.requests.get(f"repair:{task.id}"):
        plan = proposal.arguments["plan"]
    elif run.repair == "off" or not run.models.of(task).configured or _is_impossible(fault):
        return give_up()
    elif graph.run.repairs >= MAX_REPAIRS:
        return give_up(f"The plan was repaired {MAX_REPAIRS} times, which is the most for one run.")
    else:
        shapes = write_shapes(run.shapes.new(run.plans.catalog_of(task).actions))
        context = RepairContext(
            plan=task.plan or "", error=graph.explain(fault), finished=_finished(seen), shapes=shapes
        )
        try:
            plan = await write_plan(run, task, replace(await plan_prompt(run, task), breakdown=context))
        except (PlanError, ModelError) as error:
            return give_up(f"It could not be repaired: {error}")
        run.journal.emit(RepairTried(task.id))
    if proposal or run.repair == "ask":
        changes = unified_diff(f"{(task.plan or '').rstrip()}\n", f"{plan.rstrip()}\n", "failed plan", "repaired plan")
        message = (
            f"The plan failed: {graph.explain(fault)}\nRun the repaired plan instead?\n{changes or 'It is the same.'}"
        )
        if not run.request("repair", task.id, message, arguments={"plan": plan}).answer:
            return give_up("The repaired plan was declined.")
    accept(run, task, plan, untrusted)
    return None


def _is_impossible(fault: Fault) -> bool:
    """Whether the plan itself says that no action can do the task. A repair would have the same actions."""
    return fault.step is None and fault.error.startswith(NotImplementedError.__name__)


def _seen(graph: CognitionGraph, task: TaskNode) -> list[Step]:
    """The finished steps that a repair is told of."""
    steps = [step for member in graph.family(task) for step in (*member.earlier.values(), *graph.steps(member))]
    return sorted((step for step in steps if step.state == "done"), key=lambda step: step.position)


def _finished(steps: list[Step]) -> list[str]:
    """The first few and the last few uses of each line: a long loop must not crowd out the rest."""
    by_line: dict[tuple[str, int, str], list[Step]] = {}
    for step in steps:
        by_line.setdefault((step.task, step.line, step.action), []).append(step)
    lines = []
    for uses in by_line.values():
        shown = [
            f"{step.action}(**{preview(to_text(step.arguments), 400)}) -> {preview(to_text(step.result), 600)}"
            for step in (uses if len(uses) <= 6 else uses[:3] + uses[-2:])
        ]
        lines += shown if len(uses) <= 6 else [*shown[:3], f"[{len(uses) - 5:,} more such calls]", *shown[3:]]
    return lines
