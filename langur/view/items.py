"""A node as it is shown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from langur.data.usage import Usage
from langur.graph.nodes import Group, Item, Request, Step, TaskNode
from langur.graph.preview import PREVIEW_NODE

UNDER_WAY = ("failed", "in_doubt", "waiting", "running", "sleeping")  # the states that pass up to a group, worst first
URGENT = (*UNDER_WAY, "caught")  # those that a summary must not hide
MARKS = ("model", "untrusted", "will ask", "blocked", "may have landed")
FREE = Usage()
_TURN = re.compile(r"\[\d+\]")


@dataclass(kw_only=True)
class Extra:
    """Something to show that the graph has no node for: plan code that failed, its loop, or a former plan."""

    id: str
    kind: Literal["code", "loop", "former"]
    task: str
    parent: str
    line: int
    text: str
    plan: str | None = None  # a former plan's text
    successor: str | None = None  # the text that replaced it


@dataclass(frozen=True)
class ShownFailure:
    """An error, where it was raised, and the loop's item that it was raised on."""

    error: str
    line: int | None = None
    item: Item | None = None
    caught: bool = False


@dataclass
class Additions:
    """What a scene shows besides the graph's nodes, by id."""

    below: dict[str, list[Step | Group | Extra]]  # what each node holds, from the graph and added
    follows: dict[str, str] = field(default_factory=dict)  # the node that one is drawn after
    failures: dict[str, ShownFailure] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)  # the former writes whose results the present plan took


@dataclass(slots=True, eq=False)
class SceneItem:
    """A node as it is shown. A loop, a branch or a task holds `parts`, and so does a step that began a subtask."""

    id: str
    node: TaskNode | Step | Group | Extra
    owner: "SceneItem | None" = None
    parts: Sequence["SceneItem"] = ()
    runs: Sequence["SceneItem"] = ()  # what a template unfolded into
    task: TaskNode | None = None  # whose plan `parts` is
    request: Request | None = None
    failure: ShownFailure | None = None
    state: str = "pending"
    arm: str | None = None  # "else" or "except", if it lies in that part of its group
    marks: frozenset[str] = frozenset()
    steps: int = 0  # that have started, in it or below it
    caught: int = 0  # errors that the plan caught, in it or below it
    started: float | None = None
    ended: float | None = None
    wakes: float | None = None  # the Unix time until which it sleeps
    usage: Usage = FREE

    @property
    def kind(self) -> str:
        return self.node.kind

    @property
    def label(self) -> str:
        return self.node.goal if isinstance(self.node, TaskNode) else self.node.text

    @property
    def seconds(self) -> float | None:
        """The time from the first start to the last end."""
        return None if self.started is None or self.ended is None else max(0.0, self.ended - self.started)

    @property
    def is_run(self) -> bool:
        """Whether a template unfolded into it."""
        return self.owner is not None and bool(self.owner.runs)

    @property
    def mark_list(self) -> list[str]:
        marks = [mark for mark in MARKS if mark in self.marks] if self.marks else []
        if self.caught and self.runs:
            marks.append(f"{self.caught:,} failed")
        return [self.arm, *marks] if self.arm else marks

    @property
    def shown(self) -> "SceneItem":
        """Of a template's subtasks, the one to draw: the one in most need of a look, or else the first."""
        return min((run for run in self.runs if run.parts), key=urgency, default=self)


def effect_of(step: Step) -> str:
    """Return what a step does to the world. A sleep is ordered like a write, but changes nothing."""
    return "pure" if step.action == "sleep" else step.effect


def is_about_the_run(request: Request) -> bool:
    """Say whether a request is for a budget or for a preview's approval, so that no one node waits for it."""
    return request.kind == "budget" or request.node == PREVIEW_NODE


def template_id(step: str) -> str:
    """Return the id of the template that a step was unfolded from, or its own if there is none."""
    prefix, slash, rest = step.rpartition("/")
    return prefix + slash + _TURN.sub("[*]", rest)


def turns_of(step: str) -> str:
    """Return which turn of each loop around it a step was made in, as in "[0][2]"."""
    return "".join(_TURN.findall(step.rpartition("/")[2]))


def urgency(item: SceneItem) -> int:
    """Return a sort key that puts the worst state first."""
    return URGENT.index(item.state) if item.state in URGENT else len(URGENT)
