"""The state that a run's interpreters share.

It does no I/O: a call that may start is put on `ready`, and whoever carries it out gives the result to `finish`.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from contextvars import Context
from dataclasses import dataclass, field
from datetime import datetime
from decimal import setcontext
from typing import Any, Protocol

from langur.data.values import copy_data
from langur.graph.nodes import Fault, Raised, Step, TaskNode
from langur.plan.compiler.instructions import Compute, Invoke
from langur.plan.compiler.taint import SELECTED, result_taint
from langur.plan.frontend.sites import CallSite
from langur.plan.interpreter.failures import Failure, Iteration, Position, Thrown, describe_item, exception_of
from langur.plan.interpreter.futures import NOWHERE, PENDING, Dependencies, Fibers, Future, Origin
from langur.plan.pure.bounds import Meter, meter
from langur.plan.pure.items import LoopItem
from langur.plan.pure.library import DECIMALS


class RunMeter(Meter, Protocol):
    """A meter that also keeps what the statement being evaluated reports."""

    started: datetime  # when the run did
    errors: list[tuple[Exception, int, LoopItem | None]]  # that its own handlers caught, each with the handler's line
    turns: Counter[int]  # of its loops that hold a `try`, by line

    def seconds(self) -> float:
        """Read a clock that only goes forward."""


class TaskRun(Protocol):
    task: TaskNode
    value: Future


@dataclass(slots=True, eq=False)
class StepCall:
    """One use of a call site, with its arguments as data, but for dates."""

    id: str
    invoke: Invoke
    site: CallSite
    task_run: TaskRun
    position: Position
    origin: Origin  # of its arguments, and of the conditions that led here
    lanes: tuple[Position, ...]  # the items of parallel loops that it is in
    result: Future
    turn: Iteration | None
    in_try: bool
    arguments: dict[str, Any] = field(init=False)
    brief: dict[str, Any] | None = None  # the arguments as the graph keeps them, once that is needed
    flat: bool = False  # whether all its arguments are small and cannot be changed
    tainted: dict[str, Origin] | None = None  # of each argument that depends on untrusted data
    untrusted: str | None = None  # such a source of its arguments, of the conditions that led to it, or of the plan
    after: tuple[str, ...] = ()  # the writes just before it
    clock: float = 0.0  # the plan's clock after those writes
    answered: float | None = None  # when it went on, if it waited for a person

    @property
    def template(self) -> str:
        """The id of its site's step, which in a loop stands for the steps of all the items."""
        return self.task_run.task.prefix + self.site.id


class Machine(Fibers):
    def __init__(self, limits: RunMeter) -> None:
        super().__init__()
        self.meter = limits
        self.ready: deque[StepCall] = deque()
        self.ended: deque[TaskRun] = deque()
        self.caught: deque[tuple[str, str, Fault]] = deque()  # what `except` caught: its task, a lasting key, and it
        self.turns: dict[str, Counter[int]] = defaultdict(Counter)  # each task's loops' items, by line
        self.failure: Failure | None = None  # the first in plan order
        self.failures = 0
        self.horizon: Position | None = None
        self.steps = 0
        self.world = Dependencies(self)
        self.quick: set[Compute] = set()  # the statements with loops that took no time when they last ran
        self.thread_wanted: Future | None = None  # filled by the next `advance(may_block=True)`
        self._may_block = False
        self._context = Context()  # so that pure code has its meter, and none of the caller's Decimal settings
        self._context.run(meter.set, limits)
        self._context.run(setcontext, DECIMALS.copy())
        self._born: dict[int, Future] = {}

    def advance(self, *, may_block: bool = True) -> None:
        """Run all the pure code that can run. Unless it may block, code that could be slow sets `thread_wanted`."""
        self._may_block = may_block
        if may_block and self.thread_wanted:
            self.fill(self.thread_wanted, None, NOWHERE)
            self.thread_wanted = None
        while self.runnable:
            self._context.run(self.start, self.runnable.popleft())

    def wait_for_thread(self, one: Compute) -> Future | None:
        """Return what a statement must wait for if it should not run on this thread."""
        if self._may_block or one in self.quick:
            return None
        self.thread_wanted = self.thread_wanted or Future()
        return self.thread_wanted

    def finish(self, call: StepCall, value: Any, step: Step | None = None) -> None:
        """Give a call its result. `step` has what else the graph knows of it."""
        if call.invoke.changes_result:
            value = copy_data(value)
            self._born[id(value)] = call.result
        self.fill(call.result, value, _origin_after(call, step))

    def fail_step(self, call: StepCall, step: Step) -> None:
        """Raise a step's failure at its place in the plan."""
        fault = Fault(
            error=step.error or "",
            line=step.line,
            step=step.id,
            untrusted=step.untrusted,
            severity=step.severity,
            item=describe_item(call.turn),
            position=call.position,
        )
        failure = Failure(step.task, fault, call.lanes)
        if call.in_try and step.severity in ("ordinary", "bug"):
            error = exception_of(step.raised or Raised(name="Exception", builtin="Exception", text=fault.error))
            origin = _origin_after(call, step)
            self.fill(call.result, Thrown(error, failure, origin), origin)
        else:
            self.fail(failure)

    def fail(self, failure: Failure) -> None:
        if self.failure is None or failure.fault.position < self.failure.fault.position:
            self.failure = failure
        self.horizon = failure.horizon if self.horizon is None else min(self.horizon, failure.horizon)
        self.failures += 1

    def halted(self, position: Position) -> bool:
        return self.horizon is not None and position > self.horizon

    def identity(self, future: Future) -> Hashable | None:
        """Return a key for the object in a future, or None if it cannot be told from others yet."""
        if future.value is PENDING:
            return future if future.fresh else None
        return self._born.setdefault(id(future.value), future)  # holding the future keeps the id from being reused


def _origin_after(call: StepCall, step: Step | None) -> Origin:
    """Return the origin of a step's result, or of its error."""
    clock = max(call.clock, step.clock) if step and step.clock else call.clock
    if step is None or step.untrusted is None:
        return Origin((call.id,), None, 0, clock)
    is_source = step.untrusted != call.origin.untrusted or call.site.takes_sources
    taint = result_taint(call.site, call.origin.taint, is_source=is_source)
    if step.untrusted == call.task_run.task.untrusted:  # its planner read untrusted data, and chose every argument
        taint |= result_taint(call.site, taint, is_source=False)
    return Origin((call.id,), step.untrusted, taint | SELECTED if step.selected else taint, clock)
