"""Asking the model for a plan."""

import ast
from contextlib import suppress
from dataclasses import replace
from datetime import date

from langur.catalog.results import write_shapes
from langur.data.results import describe_result
from langur.data.schemas import describe
from langur.errors import PlanError
from langur.graph.nodes import TaskNode
from langur.llm.model import PlanPrompt
from langur.llm.replies import read_plan
from langur.plan.compiler.instructions import Invoke, Program
from langur.runtime.context import Run
from langur.runtime.inputs import input_types, spell_input
from langur.runtime.review import check_calls, first_blocked
from langur.workers.model_calls import call_model, collect_overviews


async def plan_prompt(run: Run, task: TaskNode) -> PlanPrompt:
    catalog = run.plans.catalog_of(task)
    actions = catalog.stubs(f"{task.goal_in_context}\n{task.plan or ''}")
    prompt = PlanPrompt(task=task.goal, actions=actions, models=run.models.choices, assumptions=task.assumptions or [])
    prompt = replace(prompt, shapes=write_shapes(run.shapes.known(catalog.shown_in(actions))))
    if task.step:  # no date and no overview, so that the same data gets the same plan another day
        *_, root = run.graph.lineage(task)
        returns = describe(task.returns) if task.returns else "str"
        if catalog.member and task.using == [catalog.member.name]:  # its lead cannot see what it has
            role = [f"You are {catalog.member.name}. {catalog.member.role}"]
            prompt = replace(prompt, assumptions=role, overviews=await collect_overviews(run, task))
        return replace(prompt, parent_task=root.goal_in_context, data=task.data, inputs=task.inputs, returns=returns)
    run.models.preload_planner(task)  # while the overviews are made
    # The planner needs no type for a value that it is shown.
    inputs, context = run.graph.run.inputs, "\n".join(task.context)
    if context:
        inputs = {name: one for name, one in inputs.items() if spell_input(name, one) not in context}
    return replace(
        prompt,
        history=list(task.context),
        overviews=await collect_overviews(run, task),
        inputs=input_types(run.graph, inputs, run.graph.run.untrusted_inputs),
        returns=describe_result(task.returns) if task.returns else None,
        today=f"{date.today():%A, %Y-%m-%d}",
        deliver=next((name for name, action in catalog.actions.items() if "deliver" in action.tags), None),
    )


async def write_plan(run: Run, task: TaskNode, prompt: PlanPrompt) -> str:
    def read(reply: str) -> str:
        try:
            plan = read_plan(reply)
        except ValueError as error:
            raise PlanError(str(error)) from None
        if not plan.strip():
            raise PlanError("The plan is empty.")
        try:
            blocked = first_blocked(run, task, plan)
            check_calls(run, task, plan)
        except PlanError as error:  # show in full any action that it knew only by name
            error.args = (f"{error}{run.plans.catalog_of(task).stubs_beyond(prompt.actions, plan)}",)
            raise
        if blocked:
            raise blocked[0]
        if _answer_is_wanted(run, task) and _forgets_its_answer(run.plans.compile(task, plan)):
            raise PlanError("The plan works something out and then drops it. End it with `return` and the answer.")
        if _invents_its_answer(run.plans.compile(task, plan)):
            raise PlanError("The plan drops what it reads, and returns a fixed value. Compute that from what it reads.")
        return plan

    return str(await call_model(run, task, task.id, prompt, read, reusable=bool(task.step) and not prompt.breakdown))


def _answer_is_wanted(run: Run, task: TaskNode) -> bool:
    if task.step is None:
        return True
    step = run.graph.step(task.step)
    parent = run.graph.task(step.task)
    sites = run.plans.compile(parent, parent.plan or "").sites
    return any(site.result_used and parent.prefix + site.id in (step.id, step.parent) for site in sites)


def _forgets_its_answer(program: Program) -> bool:
    """Whether it never returns, and either changes nothing or ends by working something out."""
    if "return" in program.effects.exits or not program.body:
        return False
    if (last := program.body[-1]).effects.exits:  # a check, whose answer is that the run did not fail
        return False
    ends_with_value = last.site.effect == "pure" if isinstance(last, Invoke) else not last.effects.calls
    return ends_with_value or not program.effects.writes


def _invents_its_answer(program: Program) -> bool:
    """Whether it only reads, keeps no result, and returns figures or records that it spells out.

    A text or a bool may just say that the reads worked.
    """
    if not program.sites or any(site.effect != "read" or site.result_used for site in program.sites):
        return False
    match [node for node in ast.walk(ast.parse(program.text)) if isinstance(node, ast.Return)]:
        case [ast.Return(ast.expr() as value)]:
            with suppress(ValueError, TypeError):
                return not isinstance(ast.literal_eval(value), str | bool | None)
    return False
