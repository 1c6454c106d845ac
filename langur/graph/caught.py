"""The failures that a run's plans went on from."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from langur.data.error_values import error_sign, reported_error
from langur.graph.cognition import CognitionGraph
from langur.graph.nodes import Item, Step, TaskNode


@dataclass(frozen=True, kw_only=True)
class CaughtError:
    """A failure that `except` or `optional` caught, or an error that a write returned and the plan never looked for.

    Attributes:
        step: The step that failed, or None for an error of the plan's own code, as is `action`.
        action: The step's action.
        arguments: The step's arguments, with large ones as previews.
        message: What went wrong.
        may_have_landed: Whether it is a write that may have had its effect all the same.
        task: The id of the task whose plan caught it.
        line: The line of that plan.
        item: The loop item that it happened in, if any.
    """

    step: str | None
    action: str | None
    arguments: dict[str, Any]
    message: str
    may_have_landed: bool
    task: str
    line: int | None
    item: Item | None


def caught_errors(graph: CognitionGraph) -> list[CaughtError]:
    """List them in plan order."""
    found = [
        (step.position, _of_step(step, step.error, landed=step.landed != "no"))
        for step in graph.failed_once.values()
        if step.error is not None and (step.caught or step.state == "done")
    ]
    for task in graph.tasks():
        if task.state == "done":
            found += ((step.position, _of_step(step, said, landed=True)) for step, said in _overlooked(graph, task))
        for fault in task.caught.values():
            error = CaughtError(
                step=None,
                action=None,
                arguments={},
                message=fault.error,
                may_have_landed=False,
                task=task.id,
                line=fault.line,
                item=fault.item,
            )
            found.append((fault.position, error))
    return [error for _, error in sorted(found, key=lambda pair: pair[0])]


def _of_step(step: Step, message: str, *, landed: bool) -> CaughtError:
    return CaughtError(
        step=step.id,
        action=step.action,
        arguments=step.arguments,
        message=message,
        may_have_landed=landed,
        task=step.task,
        line=step.line,
        item=step.item,
    )


def _overlooked(graph: CognitionGraph, task: TaskNode) -> Iterator[tuple[Step, str]]:
    """Give the writes that returned an error by a key or word which the plan never names.

    A command's exit code is left out, since a plan often wants only what a failing command printed.
    """
    names = None
    for step in graph.parts(task):
        if not (type(step) is Step and isinstance(step.result, (dict, str)) and step.is_write):
            continue
        if (sign := error_sign(step.result)) in (None, "exit_code"):
            continue
        names = _names_in(task.plan or "") if names is None else names
        if sign not in names and (said := reported_error(step.result, step.arguments)):
            yield step, said


def _names_in(plan: str) -> set[str]:
    names = set()
    for node in ast.walk(ast.parse(plan)):
        match node:
            case ast.Constant(str(name)) | ast.Attribute(_, name):
                names.add(name.lower().rstrip(": "))
    return names


def summarize_errors(graph: CognitionGraph) -> str | None:
    """Say how much failed, as in "3 of 500 items failed". Return None if nothing did."""
    if not (errors := caught_errors(graph)):
        return None
    items = {(one.task, one.item.line, one.item.turn) for one in errors if one.item}
    totals = [graph.task(task).turns.get(str(line), 0) for task, line in {(task, line) for task, line, _ in items}]
    others = sum(one.item is None for one in errors)
    parts = []
    if items and all(totals):
        parts.append(f"{len(items):,} of {sum(totals):,} items failed")
    elif items:
        parts.append(f"{len(items):,} {'item' if len(items) == 1 else 'items'} failed")
    if others:
        parts.append(f"{others:,} {'other ' if items else ''}{'error was' if others == 1 else 'errors were'} caught")
    return ", and ".join(parts)
