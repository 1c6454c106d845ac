"""Asking the model for a plan."""

from dataclasses import replace
from datetime import date

from langur.catalog.results import write_shapes
from langur.data.results import describe_result
from langur.data.schemas import describe
from langur.errors import PlanError
from langur.graph.nodes import TaskNode
from langur.llm.model import PlanPrompt
from langur.llm.replies import read_plan
from langur.runtime.context import Run
from langur.runtime.inputs import input_types, spell_input
from langur.runtime.review import check_calls, first_blocked
from langur.workers.mistakes import refuse_mistakes
from langur.workers.model_calls import call_model, collect_overviews


async def plan_prompt(run: Run, task: TaskNode) -> PlanPrompt:
    catalog = run.plans.catalog_of(task)
    actions = catalog.stubs(f"{task.goal_in_context}\n{task.plan or ''}")
    prompt = PlanPrompt(
        task=task.goal,
        actions=actions,
        action_names=list(catalog.actions),
        shapes=write_shapes(run.shapes.known(catalog.shown_in(actions))),
        models=run.models.choices,
        assumptions=task.assumptions or [],
    )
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
        refuse_mistakes(run, task, plan)
        return plan

    return str(await call_model(run, task, task.id, prompt, read, reusable=bool(task.step) and not prompt.breakdown))
