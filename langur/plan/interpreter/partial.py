"""Run a program in which some results will never be known, as in a preview.

An unknown value has `Origin.unknown`, which spreads as taint does: through data, changed objects and conditions. Code
that it reaches is passed over, and all that this code could store becomes unknown. Under an unknown condition both
branches are passed over, and a loop once, so that every call that might be made is listed in `skipped`.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any

from langur.data.values import Unsavable, to_data
from langur.graph.nodes import Step, TaskNode
from langur.plan.compiler.instructions import Block, Compute, For, If, Jump, Program, Try
from langur.plan.compiler.placeholders import check_not_placeholder
from langur.plan.compiler.regions import Access, Region
from langur.plan.interpreter.failures import Position, Thrown
from langur.plan.interpreter.frames import Frame
from langur.plan.interpreter.futures import MISSING, Dependencies, Fiber, Future, Origin, merge
from langur.plan.interpreter.interpreter import Interpreter
from langur.plan.interpreter.machine import Machine, RunMeter, StepCall
from langur.plan.interpreter.operations import Place
from langur.plan.pure.hidden_names import UNBOUND

NOT_KNOWN: Any = object()  # the result of a step that was not taken
_UNKNOWN = Origin(unknown=True)


class PartialMachine(Machine):
    def __init__(self, limits: RunMeter) -> None:
        super().__init__(limits)
        self.skipped: deque[StepCall] = deque()  # the calls that cannot be made yet, with the arguments that are known
        self.returned: dict[str, Future] = {}  # by the user's tasks, which never end here

    def finish(self, call: StepCall, value: Any, step: Step | None = None) -> None:
        may_fail_quietly = call.site.optional and call.site.effect == "write"
        if value is NOT_KNOWN and call.site.intrinsic == "sleep":
            self.fill(call.result, None, Origin((call.id,), clock=inf))
        elif value is NOT_KNOWN or may_fail_quietly:
            self.leave_unknown(call, moves_clock=call.site.intrinsic is not None)
        else:
            super().finish(call, value, step)

    def leave_unknown(self, call: StepCall, *, moves_clock: bool) -> None:
        self.fill(call.result, NOT_KNOWN, Origin((call.id,), clock=inf if moves_clock else call.clock, unknown=True))


class PartialInterpreter(Interpreter):
    _machine: PartialMachine

    def __init__(
        self, machine: Machine, program: Program, task: TaskNode, given: dict[str, Future], caller: StepCall | Position
    ) -> None:
        super().__init__(machine, program, task, given, caller)
        self._caller = caller

    def _end(self) -> None:
        if not isinstance(self._caller, StepCall):
            self._machine.returned[self.task.id] = self.value
        elif self.value.origin.unknown:
            self._machine.leave_unknown(self._caller, moves_clock=self.value.origin.clock == inf)
        else:
            super()._end()

    def _block(self, block: Block, frame: Frame, gates: list[Future] | None = None) -> Fiber:
        for one in block:
            if type(one) is If:
                yield (test := frame.variables[one.test])
                if test.origin.unknown or frame.origin.unknown:
                    yield from self._pass_over([one.body, one.orelse], frame)
                    continue
            if type(one) is Jump and frame.origin.unknown:
                continue
            left = yield from super()._block([one], frame, gates)
            if isinstance(left, Future) and frame.origin.unknown:
                continue
            if left:
                return left
        return None

    def _pass_over(self, blocks: list[Block], frame: Frame) -> Fiber:
        frame.origin = merge(frame.origin, _UNKNOWN)
        for block in blocks:
            yield from self._block(block, frame)

    def _outcome(self, future: Future, frame: Frame) -> Fiber:
        left = yield from super()._outcome(future, frame)
        if future.origin.unknown:  # whether it raises or returns is not known, so neither is whether the rest runs
            frame.origin = merge(frame.origin, _UNKNOWN)
        return left

    def _for(self, loop: For, frame: Frame) -> Fiber:
        def turns() -> Iterator[Any]:
            known = None if frame.origin.unknown else iter(check_not_placeholder(items.value))
            while known is not None and not frame.origin.unknown:
                if (item := next(known, MISSING)) is MISSING:
                    return
                yield item
            yield NOT_KNOWN

        yield (items := frame.variables[loop.items])
        frame.variables[name := f"%turns{loop.number}"] = Future(turns(), items.origin)
        return (yield from super()._for(replace(loop, items=name), frame))

    def _try(self, one: Try, frame: Frame) -> Fiber:
        """A write in the body may yet fail, so what the handlers would do, and all that follows, is not known."""
        last_write = frame.world.write
        left = yield from super()._try(one, frame)
        has_written = frame.world.write is not last_write and any(part.effects.writes for part in one.body)
        if not (has_written or frame.origin.unknown):
            return left
        yield from self._pass_over([handler.body for handler in one.handlers], frame)
        return left if isinstance(left, Thrown) else None

    def _order(self, frame: Frame, region: Region, access: Access) -> Dependencies:
        if frame.variables.get(access.through or "", MISSING).origin.unknown:  # it may be any object of its region
            access = access._replace(through=None)
        return super()._order(frame, region, access)

    def _evaluate(
        self,
        one: Compute,
        inputs: list[tuple[str, Future]],
        waits: list[Future],
        clock: Future,
        outputs: list[tuple[str, Future, Future]],
        done: Future,
        place: Place,
        origin: Origin,
    ) -> Fiber:
        needed = [future for _, future in inputs]
        yield from (*waits, *needed, clock)
        if origin.unknown or clock.origin.clock == inf or any(future.origin.unknown for future in needed):
            for _, _, future in outputs:
                self._machine.fill(future, NOT_KNOWN, _UNKNOWN)
            self._machine.fill(done, None, _UNKNOWN)
        else:
            yield from super()._evaluate(one, inputs, waits, clock, outputs, done, place, origin)

    def _gather(self, link: Future, target: Future) -> Fiber:
        last = link
        while True:
            yield link
            if link.origin.unknown or link.value is None:
                break
            earlier, item = link.value
            yield item
            link = item if item.origin.unknown else earlier
        if link.origin.unknown:
            self._machine.fill(target, NOT_KNOWN, _UNKNOWN)
        else:
            yield from super()._gather(last, target)

    def _prepare(self, call: StepCall, futures: list[Future], write: Future) -> None:
        if not (call.origin.unknown or any(future.origin.unknown for future in futures)):
            super()._prepare(call, futures, write)
            return
        call.arguments, call.clock = call.invoke.constants.copy(), write.origin.clock
        for (key, _), future in zip(call.invoke.variables, futures, strict=True):
            del call.arguments[key]
            if not (call.origin.unknown or future.origin.unknown or future.value is UNBOUND):
                with suppress(Unsavable):
                    call.arguments[key] = to_data(future.value, self._machine.meter.tick)
        self._machine.skipped.append(call)
        self._machine.leave_unknown(call, moves_clock=call.site.effect == "write" and call.site.intrinsic is not None)
