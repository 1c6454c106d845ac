"""Plans that would run and say `done`, but are almost surely wrong. A model's are sent back; a user's are their own."""

import ast
from collections import Counter
from contextlib import suppress

from langur.errors import PlanError
from langur.graph.nodes import TaskNode
from langur.plan.ast_tools import dotted, stored_names
from langur.plan.compiler.instructions import Invoke, Program
from langur.runtime.context import Run


def refuse_mistakes(run: Run, task: TaskNode, plan: str) -> None:
    """Raise PlanError, worded for the model."""
    program, tree = run.plans.compile(task, plan), ast.parse(plan)
    if not tree.body:
        raise PlanError("The plan has no code. If no action can do the task, raise NotImplementedError(why).")
    if _answer_is_wanted(run, task) and _forgets_its_answer(program):
        raise PlanError("The plan works something out and then drops it. End it with `return` and the answer.")
    if _invents_its_answer(program, tree):
        raise PlanError("The plan drops what it reads, and returns a fixed value. Compute that from what it reads.")
    if text := _loop_over_text(program, tree):
        raise PlanError(
            f"{ast.unparse(text)} is one text, so this loop goes over its characters. "
            "Use .splitlines() for its lines, or list(...) if you mean the characters.",
            text.lineno,
        )
    if test := _match_in_the_wrong_case(tree):
        raise PlanError(f"`{ast.unparse(test)}` can never match. Put both sides in the same case.", test.lineno)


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


def _invents_its_answer(program: Program, tree: ast.Module) -> bool:
    """Whether it only reads, keeps no result, and returns figures or records that it spells out.

    A text or a bool may just say that the reads worked.
    """
    if not program.sites or any(site.effect != "read" or site.result_used for site in program.sites):
        return False
    match [node for node in ast.walk(tree) if isinstance(node, ast.Return)]:
        case [ast.Return(ast.expr() as value)]:
            with suppress(ValueError, TypeError):
                return not isinstance(ast.literal_eval(value), str | bool | None)
    return False


def _loop_over_text(program: Program, tree: ast.Module) -> ast.expr | None:
    """Find what a `for` statement goes over, if that is a result which its action declares as text."""
    actions = {site.action for site in program.sites if site.signature.returns == {"type": "string"}}
    actions |= {name.rpartition(".")[2] for name in actions}
    assignments = Counter(stored_names(tree))
    variables = set()

    def is_text(node: ast.expr) -> bool:
        return dotted(node.func) in actions if isinstance(node, ast.Call) else dotted(node) in variables

    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Name(name)], value) if assignments[name] == 1 and is_text(value):
                variables.add(name)
    return next((node.iter for node in ast.walk(tree) if isinstance(node, ast.For) and is_text(node.iter)), None)


def _match_in_the_wrong_case(tree: ast.Module) -> ast.Compare | None:
    """Find a test of lower-cased text against a literal with capitals, or the other way round."""

    def clash(literal: ast.expr, converted: ast.expr) -> bool:
        match literal, converted:
            case ast.Constant(str(text)), ast.Call(ast.Attribute(attr="lower" | "casefold")):
                return text != text.lower()
            case ast.Constant(str(text)), ast.Call(ast.Attribute(attr="upper")):
                return text != text.upper()
        return False

    for node in ast.walk(tree):
        match node:
            case ast.Compare(left, [ast.In() | ast.NotIn()], [right]) if clash(left, right):
                return node
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]) if clash(left, right) or clash(right, left):
                return node
    return None
