"""Run a program: top to bottom as Python would, but ahead of the values that are not known yet.

Running it again with the same results brings the machine to the same state, which is how a run resumes.

Outside a `try`, a failure leaves its future unfilled, so nothing that needs it starts. Inside one, each instruction is
waited for, and a failure travels up through the blocks as a `Thrown`, like a `break`.
"""

from collections.abc import Sized
from dataclasses import replace
from itertools import chain
from typing import Any

from langur.graph.nodes import TaskNode
from langur.plan.ast_tools import spelled, unsupported
from langur.plan.compiler.instructions import (
    Block,
    Compute,
    DeferredBlock,
    For,
    If,
    Invoke,
    Jump,
    ListAppend,
    ListBuild,
    Program,
    Try,
)
from langur.plan.compiler.placeholders import check_not_placeholder
from langur.plan.interpreter.failures import Iteration, Position, Thrown, describe_item, earlier_failure
from langur.plan.interpreter.frames import Attempt, Frame
from langur.plan.interpreter.futures import (
    MISSING,
    NOWHERE,
    PENDING,
    Dependencies,
    Fiber,
    Fork,
    Future,
    Origin,
    merge,
    steer,
)
from langur.plan.interpreter.machine import Machine, StepCall
from langur.plan.interpreter.operations import Operations
from langur.plan.pure.bounds import LimitReached, LongRange

MAX_STEPS = 250_000
MAX_WHILE_TURNS = 10_000  # of a `while` loop that calls actions

# How a block was left early: "break", "continue", the future of a returned value, or an exception for a `try`.
Leaving = Future | Thrown | str | None


class Interpreter(Operations):
    """One task's program on a machine. `value` gets what it returns, once all of it has succeeded."""

    def __init__(
        self, machine: Machine, program: Program, task: TaskNode, given: dict[str, Future], caller: StepCall | Position
    ) -> None:
        """`caller` is a subtask's step. The user's own tasks have a position instead, and share the world's order."""
        if isinstance(caller, StepCall):
            at, lanes = caller.position, caller.lanes
            world = Dependencies(machine, Future(None, Origin(clock=caller.clock)))
        else:
            at, lanes, world = caller, (), machine.world
        super().__init__(machine, task, program.builtins, at)
        fork = Fork(machine, world, writes=program.effects.writes, waits_for_all=True)
        machine.runnable.append(self._run(program, Frame(given, fork.order, {}, (), NOWHERE, lanes), fork))

    def _run(self, program: Program, frame: Frame, fork: Fork) -> Fiber:
        left = yield from self._block(program.body, frame)
        returned = left if isinstance(left, Future) else Future(None)
        fork.join()
        yield self._machine.join([*frame.world.since, frame.world.write, returned])
        origin = merge(frame.origin, returned.origin)._replace(clock=frame.world.write.origin.clock)
        self._machine.fill(self.value, returned.value, origin)
        self._end()

    def _end(self) -> None:
        self._machine.ended.append(self)

    def _block(self, block: Block, frame: Frame, gates: list[Future] | None = None) -> Fiber:
        """Run a block, and return how it was left. `gates` collects what only the end of a parallel loop waits for."""
        variables, machine = frame.variables, self._machine
        for one in block:
            left: Leaving = None
            if type(one) is Invoke:
                result = self._invoke(one, frame)
                if frame.attempt or one.effects.exits:
                    left = yield from self._outcome(result, frame)
                if left is None:
                    variables[one.target] = result
            elif type(one) is Compute:
                if one.may_be_slow and (thread := machine.wait_for_thread(one)):
                    yield thread
                done = self._compute(one, frame)
                if frame.attempt or one.effects.exits:
                    left = yield from self._outcome(done, frame)
                    if left is None and done.value:
                        left = Future(done.value.args[0], done.origin)
                    if "return" in one.effects.exits:
                        frame.origin = steer(frame.origin, done.origin)
            elif type(one) is ListAppend:
                variables[one.chain] = Future((variables[one.chain], variables[one.item]), frame.origin)
            elif type(one) is ListBuild:
                last, variables[one.target] = variables[one.chain], Future()
                machine.start(self._gather(last, variables[one.target]))
            elif type(one) is DeferredBlock and _decided(one, variables):
                origin = frame.origin
                left = yield from self._block(one.body, frame)
                frame.origin = origin
            elif type(one) is DeferredBlock:
                finished = self._defer(one, frame)
                if frame.attempt or (one.effects.exits and gates is None):
                    left = yield from self._outcome(finished, frame)
                elif one.effects.exits and gates is not None:
                    gates.append(finished)
            elif type(one) is If:
                yield (test := variables[one.test])
                frame.origin = steer(frame.origin, test.origin)
                left = yield from self._block(one.body if test.value else one.orelse, frame)
            elif type(one) is For:
                left = yield from self._for(one, frame)
            elif type(one) is Try:
                left = yield from self._try(one, frame)
            elif type(one) is Jump and one.exit == "return":
                name, constant = one.value
                left = variables[name] if name else Future(constant)
            elif type(one) is Jump:
                left = one.exit
            else:
                raise unsupported(one)
            if left:
                return left
        return None

    def _for(self, loop: For, frame: Frame) -> Fiber:
        machine, path, world, lanes, outer_turn = self._machine, frame.path, frame.world, frame.lanes, frame.turn
        yield (items := frame.variables[loop.items])
        origin = items.origin
        gates: list[Future] | None = [] if loop.parallel else None
        if loop.parallel:
            frame.shared = {**(frame.shared or {}), loop.number: (shared := Dependencies(machine))}
        iterator, turn, before = None, 0, machine.steps
        left: Leaving = None
        while left is None or left == "continue":
            for region, access in loop.next_item.items():
                order = self._order(frame, region, access)
                if access.changes:
                    yield from order.take_all(Future(None), writes=False)
                else:
                    yield order.write
                origin = merge(origin, order.write.origin)
            frame.origin = steer(frame.origin, origin)
            frame.path, frame.turn = (*path, loop.number, turn), outer_turn
            try:
                machine.meter.tick()
                _check_limits(loop, items.value, turn, machine.steps, before)
                iterator = iterator or iter(check_not_placeholder(items.value))
                item = next(iterator, MISSING)
            except Exception as error:
                if left := self._throw(error, self._place(frame, loop.line), merge(frame.origin, origin)):
                    break
                yield Future()
            if machine.failure and machine.halted(self._at + frame.path + (0,)):
                yield Future()
            if item is MISSING:
                break
            frame.variables[loop.target] = Future(item, merge(frame.origin, origin))
            if not loop.is_while:
                frame.turn = Iteration(self.task.prefix + loop.id, loop.line, frame.path, item)
            if loop.parallel:
                frame.world, frame.lanes = world.lane(turn), (*lanes, self._at + frame.path)
            left = yield from self._block(loop.body, frame, gates)
            turn += 1
        frame.path, frame.world, frame.lanes, frame.turn = path, world.whole(), lanes, outer_turn
        machine.turns[self.task.id][loop.line] += turn
        if loop.parallel:
            world.since = [machine.join(chain(world.since, shared.since))]  # which is whole once the items end
        yield from gates or ()
        return None if isinstance(left, str) else left

    def _try(self, one: Try, frame: Frame) -> Fiber:
        outer, frame.attempt = frame.attempt, (attempt := Attempt())
        left = yield from self._block(one.body, frame)
        frame.attempt, frame.origin = outer, steer(frame.origin, attempt.origin)
        if left is None:
            return (yield from self._block(one.orelse, frame))
        if not isinstance(left, Thrown):
            return left
        frame.origin = steer(frame.origin, left.origin)
        is_new = earlier_failure(left.error) is None
        for handler in one.handlers:
            frame.variables[handler.error] = Future(left.error, merge(frame.origin, left.origin))
            if failed_test := (yield from self._block([handler.test], frame)):
                return failed_test
            yield (matches := frame.variables[handler.matches])
            frame.origin = steer(frame.origin, matches.origin)
            if matches.value:
                if is_new:
                    self._note_caught(replace(left.failure.fault, item=describe_item(frame.turn)))
                left.mark_caught()
                left = yield from self._block(handler.body, frame)
                if name := spelled(handler.error):
                    frame.variables[name] = MISSING
                return left
        if outer is None:
            self._machine.fail(left.failure._replace(lanes=frame.lanes))
            yield Future()
        return left

    def _defer(self, deferred: DeferredBlock, frame: Frame) -> Future:
        """Run a block in a fiber of its own. Return a future of its end, which may hold a `Thrown`."""
        machine, effects, variables = self._machine, deferred.effects, frame.variables
        machine.meter.pieces += 1
        world = Fork(machine, frame.world_of(deferred), writes=effects.writes, waits_for_all=effects.waits_for_all)
        if deferred.shared_in is not None and effects.reads_clock:  # the clock is still the item's
            world.order.write = frame.world.write
        heap = {
            region: Fork(
                machine, self._order(frame, region, access), writes=access.changes, waits_for_all=access.changes
            )
            for region, access in effects.heap.items()
        }
        own = {name: variables[name] for name in (*effects.reads, *deferred.exports) if name in variables}
        orders = {region: fork.order for region, fork in heap.items()}
        inner = Frame(
            own, world.order, orders, frame.path, frame.origin, frame.lanes, frame.shared, frame.turn, frame.attempt
        )
        exports = {name: Future() for name in deferred.exports}
        variables.update(exports)
        finished = Future()

        def run() -> Fiber:
            left = yield from self._block(deferred.body, inner)
            for name, future in exports.items():
                machine.link(own.get(name, MISSING), future, inner.origin)
            world.join()
            for fork in heap.values():
                fork.join(inner.origin)
            machine.fill(finished, left if isinstance(left, Thrown) else None, inner.origin)

        machine.start(run())
        return finished

    def _outcome(self, future: Future, frame: Frame) -> Fiber:
        """Wait for an instruction, and return its exception if it has one."""
        yield future
        if frame.attempt and future.origin.untrusted:
            frame.attempt.origin = merge(frame.attempt.origin, future.origin)
        return future.value if isinstance(future.value, Thrown) else None


def _decided(deferred: DeferredBlock, variables: dict[str, Future]) -> bool:
    """Whether this is a branch that can be run in place: it will not wait, nor taint what it leaves alone."""
    first = deferred.body[0]
    if type(first) is not If or len(deferred.body) > 1 or first.effects.exits:
        return False
    test = variables[first.test]
    return test.value is not PENDING and not (test.origin.untrusted and (deferred.exports or deferred.effects.heap))


def _check_limits(loop: For, items: Any, turn: int, steps: int, steps_before: int) -> None:
    if loop.is_while and turn > MAX_WHILE_TURNS:
        raise LimitReached(f"a `while` loop that calls actions can have at most {MAX_WHILE_TURNS:,} turns")
    if steps > MAX_STEPS or (turn < 2 and _endless(loop, items, turn * (steps - steps_before))):
        raise LimitReached(f"a run can have at most {MAX_STEPS:,} steps")


def _endless(loop: For, items: Any, first_turn: int) -> bool:
    """Whether a loop that nothing ends early plainly has too many steps, so that it need not unfold to show it."""
    if any(one.effects.exits for one in loop.body) or not isinstance(items, Sized):
        return False
    if isinstance(items, range | LongRange) and first_turn * len(items) > 100 * MAX_STEPS:
        return True
    return len(items) > MAX_STEPS and any(type(one) is Invoke for one in loop.body)
