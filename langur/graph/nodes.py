"""What a cognition graph holds. A node's fields are also its networkx attributes."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from langur.data.texts import call_digest
from langur.data.usage import Usage
from langur.graph.preview import Preview
from langur.graph.transitions import StepState, TaskState

Effect = Literal["pure", "read", "write"]
RequestKind = Literal["approval", "question", "in_doubt", "repair", "budget"]
Landed = Literal["no", "maybe", "yes"]
# `except` catches an "ordinary" failure or a "bug", and `optional` only the first. All but an "outage" can be repaired.
Severity = Literal["ordinary", "bug", "firm", "outage"]

GIVEN_PLAN_GOAL = "Run the given plan."  # the task of a plan that was given without one


@dataclass(frozen=True, kw_only=True)
class CachedReply:
    """A model's accepted answer, under the fingerprint of its prompt."""

    key: str
    node: str
    value: Any
    reused: bool = False
    untrusted: str | None = None  # of a subtask's plan, as for `TaskNode`


@dataclass(frozen=True, kw_only=True)
class Raised:
    """An action's exception, as a plan's `except` sees it."""

    name: str  # of its class
    builtin: str  # the nearest built-in class
    text: str


@dataclass(frozen=True, kw_only=True)
class Item:
    """The item of a loop that a failure happened in."""

    turn: str  # as step ids spell it: "row[137]", or "page[2].row[5]"
    line: int  # of the loop
    value: str  # a preview


@dataclass(kw_only=True)
class Step:
    """One use of an action. In a loop, a `template` stands for the steps that it unfolds into."""

    id: str
    """Its id, which comes from the plan, such as "grades[0].think"."""
    kind: Literal["step"] = "step"
    task: str
    """The id of its task."""
    parent: str  # its task, loop or branch; for an unfolded step, its template
    line: int
    """Its line in the plan."""
    text: str
    action: str
    """The action's name, as plans spell it."""
    effect: Effect
    """One of "pure", "read" and "write"."""
    optional: bool = False
    state: StepState = "pending"
    """One of "template", "pending", "running", "done", "failed", "in_doubt" and "skipped"."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """Its arguments. A large one is kept as its start and a hash."""
    sources: dict[str, str] | None = None  # the text of each argument that is not a literal
    result: Any = None
    """What the action returned."""
    error: str | None = None
    """Why it failed."""
    raised: Raised | None = None
    caught: bool = False  # whether `except` or `optional` caught its failure
    item: Item | None = None  # of a failure that was caught
    landed: Landed = "no"  # whether an attempt that failed had its effect all the same
    severity: Severity = "ordinary"
    position: tuple[int, ...] = ()  # sorts in plan order
    after: tuple[str, ...] = ()  # the writes just before it
    untrusted: str | None = None  # an untrusted step that its result comes from
    selected: bool = False  # whether a subtask's result holds something that untrusted data chose to read
    seen: dict[str, str] | None = None  # the version of each resource, such as a file, that it read or wrote
    clock: float | None = None  # what the plan's clock moved on to, if it slept or waited for a person
    tainted: bool = False  # known before the run: its arguments may come from untrusted data
    does: Literal["write", "delete", "run", "send"] | None = None
    will_ask: str | None = None  # why the guard may ask first
    blocked: str | None = None  # why the guard is sure to refuse it
    agent: str | None = None  # the member of the team whose action it is
    key: str | None = None  # its idempotency key, if its action takes one
    was: str | None = None  # the step of a former plan whose result it took
    started: float | None = None
    """When it started, in Unix time."""
    ended: float | None = None
    """When it ended, in Unix time."""
    usage: Usage | None = None
    """Its model calls and its cost."""
    replies: tuple[CachedReply, ...] = ()
    notes: dict[str, Any] | None = None
    """What `Noted` events have kept here."""

    @property
    def fingerprint(self) -> str:
        return call_digest(self.action, self.arguments)

    @property
    def is_write(self) -> bool:
        """Whether it calls an action that changes something. Steps that only keep their place among writes do not."""
        return self.effect == "write" and self.action not in ("subtask", "ask", "sleep")


@dataclass(kw_only=True)
class Group:
    """A loop, a branch or a `try` that holds steps or can end the plan, or the plan's result."""

    id: str
    kind: Literal["loop", "branch", "try", "result"]
    task: str
    parent: str
    line: int
    text: str


@dataclass(kw_only=True)
class Note:
    """What the planner was told: an assumption, or a connector's overview."""

    id: str
    kind: Literal["assumption", "overview"]
    text: str


@dataclass(frozen=True, kw_only=True)
class Fault:
    """Why a task failed, or what its code caught."""

    error: str
    """What went wrong. A repair is told this."""
    line: int | None = None
    """The line of the plan."""
    step: str | None = None
    """The id of the step that failed."""
    untrusted: str | None = None
    severity: Severity = "ordinary"
    given_up: bool = False  # whether a repair was considered, and none came of it
    item: Item | None = None
    position: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class FormerPlan:
    """A plan that was repaired or edited, and the writes that it and its subtasks started."""

    plan: str
    fault: Fault | None
    writes: list[Step]  # without their results


@dataclass(kw_only=True)
class TaskNode:
    """A task or a subtask."""

    id: str
    """Its id, such as "task:1"."""
    kind: Literal["task"] = "task"
    goal: str
    """The task, in words."""
    context: tuple[str, ...] = ()
    """What came before it, such as a conversation's earlier turns."""
    prefix: str = ""  # of its steps' ids
    state: TaskState = "new"
    """One of "new", "planned", "running", "failed" and "done"."""
    assumptions: list[str] | None = None
    """What `Assume` wrote down."""
    plan: str | None = None
    """The text of its accepted plan."""
    draft: str | None = None  # a plan that was given and has not been checked yet
    shape: str | None = None  # a hash of the plan as it was compiled
    result: Any = None
    """What the plan returned."""
    result_untrusted: bool = False
    fault: Fault | None = None
    """Why it failed."""
    untrusted: str | None = None  # an untrusted step whose result its planner saw
    trusted_calls: list[str] = field(default_factory=list)  # hashes of what its plan called while it was trusted
    earlier: dict[str, Step] = field(default_factory=dict)  # what former plans did, for this one to match
    history: list[FormerPlan] = field(default_factory=list)
    caught: dict[str, Fault] = field(default_factory=dict)  # the errors of its own code that `except` caught
    turns: dict[str, int] = field(default_factory=dict)  # by line, the items of each loop in which something was caught
    planning: list[tuple[float, float]] = field(default_factory=list)  # when each planning call started and ended
    returns: dict[str, Any] | None = None  # the schema of its result
    usage: Usage | None = None
    notes: dict[str, Any] | None = None
    """What `Noted` events have kept here."""
    # A subtask has these too.
    step: str | None = None
    data: list[Any] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)  # name to type
    using: list[str] | None = None
    granted: bool = False  # whether a trusted plan chose `using`
    reply: CachedReply | None = None  # where its plan came from; the text is in `plan`

    @property
    def current_plan(self) -> str | None:
        """The plan that the next run will follow: the draft if there is one, else the accepted plan."""
        return self.plan if self.draft is None else self.draft

    @property
    def goal_in_context(self) -> str:
        """The task and what came before it, for a prompt that has no place of its own for that."""
        return "\n\n".join([self.goal, *self.context])

    def plan_as_reply(self) -> CachedReply | None:
        """A subtask's plan, as repaired if it was, to be used again for the same prompt."""
        return replace(self.reply, value=self.plan, untrusted=self.untrusted) if self.reply and self.plan else None


def root_task(number: int, goal: str, **fields: Any) -> TaskNode:
    """Make the user's task with this number, from 1."""
    return TaskNode(id=f"task:{number}", goal=goal, prefix=f"task:{number}/" if number > 1 else "", **fields)


Node = TaskNode | Step | Group | Note


class Edge(NamedTuple):
    source: str
    target: str
    kind: Literal["data", "order", "part", "context"]


@dataclass(kw_only=True)
class Request:
    """Something that the run waits for a person to settle."""

    id: str
    """What `Langur.answer` takes."""
    kind: RequestKind
    """What is asked, which decides the form of the answer."""
    node: str
    """The id of the step or task that waits for it."""
    message: str
    """The request, for a person to read."""
    action: str | None = None
    """The action that it is about, or the limit that was reached."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """That action's arguments, or a repaired plan under `"plan"`."""
    schema: dict[str, Any] | None = None
    """The JSON Schema of a question's answer, or of the result of a step in doubt."""
    answered: bool = False
    """Whether it has been settled."""
    answer: Any = None
    """What it was settled with."""
    detail: Any = None
    """The result of a step that was in doubt, or the reason for a refusal."""


@dataclass(frozen=True, kw_only=True)
class Grant:
    """A secret's name, and the connectors and actions that may have its value."""

    name: str
    to: tuple[str, ...]
    by_value: bool = False  # whether the value was given outright, so that the environment's must not take its place


@dataclass(kw_only=True)
class RunState:
    """What belongs to the whole run."""

    id: str = ""
    inputs: dict[str, Any] = field(default_factory=dict)
    from_plan_file: bool = False
    input_types: dict[str, str] = field(default_factory=dict)  # the inputs that a plan file asks for
    untrusted_inputs: list[str] = field(default_factory=list)
    secrets: dict[str, Grant] = field(default_factory=dict)  # by the text that stands for each in the inputs
    foreign: str | None = None  # set if it came from someone else's file: that file's folder, or ""
    denied: dict[str, str] = field(default_factory=dict)  # the action of each call that a person refused, by hash
    given: str | None = None  # a hash of the plan that it was made with, if any
    now: str | None = None  # what the plan's clock says, from the first step on
    zone: str | None = None  # the name of its time zone; without one, the offset in `now` holds all year
    usage: Usage = field(default_factory=Usage)
    planning: Usage = field(default_factory=Usage)  # what the saved plan that this run began from had cost
    steps: int = 0
    subtasks: int = 0
    seconds: float = 0.0
    repairs: int = 0
    reported: bool = False  # whether it last stopped by raising its failure to the caller
    options: dict[str, Any] | None = None  # in a store, if they have changed since its first entry
    reviewed: bool = False  # whether a person gave the plan, or could stop to look at it
    budget: dict[str, Any] = field(default_factory=dict)  # as it stands, after any answers
    budget_given: dict[str, Any] = field(default_factory=dict)
    requests: dict[str, Request] = field(default_factory=dict)  # by kind and node
    remembered: dict[str, list[CachedReply]] = field(default_factory=dict)  # from the run before, not used yet
    timers: dict[str, float] = field(default_factory=dict)  # the Unix time at which each sleeping node goes on
    excerpts: dict[str, str] = field(default_factory=dict)  # more of each long argument, by the text that steps keep
    claims: dict[str, int] = field(default_factory=dict)  # once it has been saved, how often it began each write
    preview: Preview | None = None  # what the run is held to
    preview_approved: bool = False
