"""The instructions that make values: pure code, calls and lists. Each starts at once, and waits for what it needs."""

from dataclasses import replace
from datetime import datetime
from functools import reduce
from typing import Any, NamedTuple

from langur.data.texts import is_small
from langur.data.values import to_data
from langur.graph.nodes import Fault, TaskNode
from langur.plan.compiler.instructions import MAX_SOURCES, Compute, Invoke
from langur.plan.compiler.regions import Access, Region
from langur.plan.frontend.sites import CallSite
from langur.plan.interpreter.failures import (
    Failure,
    Iteration,
    Position,
    Thrown,
    code_fault,
    describe_item,
    earlier_failure,
    is_catchable,
    spell_turns,
)
from langur.plan.interpreter.frames import Frame
from langur.plan.interpreter.futures import DONE, MISSING, PENDING, Dependencies, Fiber, Future, Origin, merge
from langur.plan.interpreter.machine import Machine, StepCall
from langur.plan.pure.explain import explain
from langur.plan.pure.hidden_names import UNBOUND, Returned

_QUICK_SECONDS = 0.005


class Place(NamedTuple):
    """Where an instruction was reached. The frame has moved on by the time that it runs."""

    position: Position
    line: int
    lanes: tuple[Position, ...]
    turn: Iteration | None
    in_try: bool


class Operations:
    """One task's part in a machine."""

    def __init__(self, machine: Machine, task: TaskNode, builtins: dict[str, Any], at: Position) -> None:
        self.task, self.value = task, Future()
        self._machine, self._builtins, self._at = machine, builtins, at

    def _place(self, frame: Frame, line: int, *number: int) -> Place:
        return Place((*self._at, *frame.path, *number), line, frame.lanes, frame.turn, frame.attempt is not None)

    def _throw(self, error: Exception, place: Place, origin: Origin) -> Thrown | None:
        """Return the error for a `try` to catch. If none can, fail the plan."""
        failure = earlier_failure(error)
        if failure is None:
            fault = code_fault(error, place.line, place.position, place.turn, origin.untrusted or self.task.untrusted)
            failure = Failure(self.task.id, fault, place.lanes if is_catchable(error) else ())
        else:
            failure = failure._replace(fault=replace(failure.fault, position=place.position), lanes=place.lanes)
        if place.in_try and is_catchable(error):
            return Thrown(error, failure, origin)
        self._machine.fail(failure)
        return None

    def _note_caught(self, fault: Fault, ordinal: int = 0) -> None:
        turns = ".".join(map(str, fault.position[len(self._at) :][1::2]))
        self._machine.caught.append((self.task.id, f"{fault.line}:{turns}:{ordinal}", fault))

    def _order(self, frame: Frame, region: Region, access: Access) -> Dependencies:
        order = frame.heap.get(region) or frame.heap.setdefault(region, Dependencies(self._machine))
        future = frame.variables.get(access.through or "", MISSING)
        if isinstance(future.value, str | int | float):  # as in `text += more`, which changes no object after all
            return Dependencies(self._machine)
        identity = access.through and self._machine.identity(future)
        return order.lane(identity) if identity else order.whole()

    # Pure code

    def _compute(self, one: Compute, frame: Frame) -> Future:
        """Return a future of how the statement ends: with None, a `Returned` or a `Thrown`."""
        variables, done = frame.variables, Future()
        inputs = [(name, variables[name]) for name in one.effects.reads if name in variables]
        waits: list[Future] = []
        for region, access in one.effects.heap.items():
            order = self._order(frame, region, access)
            inputs.append(("%heap", order.write))
            if access.changes:
                waits += order.take_all(done, writes=True)
            else:
                order.since.append(done)
        outputs = [(name, variables.get(name, MISSING), Future()) for name in one.effects.stores]
        for name, _, future in outputs:
            variables[name] = future
        # Any write may have slept, or waited for an answer.
        clock = frame.world.write if one.effects.reads_clock else DONE
        failures, place = self._machine.failures, self._place(frame, one.line, one.number)
        self._machine.start(self._evaluate(one, inputs, waits, clock, outputs, done, place, frame.origin))
        if done.value is PENDING:
            (frame.world_of(one) if failures == self._machine.failures else frame.world).since.append(done)
        return done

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
        machine, names = self._machine, {"__builtins__": self._builtins}
        yield from waits
        for name, future in inputs:
            if future.value is PENDING:
                yield future
            origin = merge(origin, future.origin)
            if future.value is not UNBOUND:
                names[name] = future.value
        if clock.value is PENDING:
            yield clock
        if one.may_be_slow and (thread := machine.wait_for_thread(one)):
            yield thread
        if machine.failure and machine.halted(place.position):
            return
        if one.effects.reads_clock:
            started, moved = machine.meter.started, clock.origin.clock
            machine.meter.now = max(started, datetime.fromtimestamp(moved, started.tzinfo)) if moved else started
        ending: Returned | Thrown | None
        try:
            ending = self._execute(one, names)
        except Exception as error:
            if (ending := self._throw(error, place, origin)) is None:
                return
        finally:
            if machine.meter.errors or machine.meter.turns:
                self._collect_caught(place, origin)
        for name, old, future in outputs:
            if name in names:
                machine.fill(future, names[name], origin)
            else:
                machine.link(old, future, origin)
        machine.fill(done, ending, origin)

    def _execute(self, one: Compute, names: dict[str, Any]) -> Returned | None:
        machine = self._machine
        began = machine.meter.seconds() if one.may_be_slow else 0.0
        machine.meter.tick()
        try:
            exec(one.code, names)
        except Returned as early:
            return Returned(to_data(early.args[0], machine.meter.tick))
        finally:
            if began and machine.meter.seconds() - began < _QUICK_SECONDS:
                machine.quick.add(one)
            elif began:
                machine.quick.discard(one)
        return None

    def _collect_caught(self, place: Place, origin: Origin) -> None:
        """Take over what the statement's own handlers caught."""
        meter, untrusted = self._machine.meter, origin.untrusted or self.task.untrusted
        for ordinal, (error, line, inner) in enumerate(meter.errors):
            item = describe_item(place.turn, inner)
            fault = Fault(error=explain(error), line=line, untrusted=untrusted, item=item, position=place.position)
            self._note_caught(fault, ordinal)
        self._machine.turns[self.task.id].update(meter.turns)
        meter.errors.clear()
        meter.turns.clear()

    def _gather(self, link: Future, target: Future) -> Fiber:
        items, origins = [], []
        while True:
            yield link
            origins.append(link.origin)
            if link.value is None:
                break
            link, item = link.value
            yield item
            items.append(item.value)
            origins.append(item.origin)
        tainted = {origin.taint: origin for origin in origins if origin.untrusted}
        self._machine.fill(target, items[::-1], reduce(merge, [*tainted.values(), *origins[: 2 * MAX_SOURCES][::-1]]))

    # Calls

    def _invoke(self, one: Invoke, frame: Frame) -> Future:
        """Return a future of the call's result. Inside a `try` it may get a `Thrown` instead."""
        machine, variables, world, path = self._machine, frame.variables, frame.world, frame.path
        site, result = one.site, Future(fresh=True)
        futures = [variables.get(name, MISSING) for _, name in one.variables]
        write = DONE if site.effect == "pure" else world.write
        if one.effects.waits_for_all:
            waits = world.take_all(result, writes=one.effects.writes) + futures
        else:
            waits = [write, *futures]
            world.since.append(result)
        machine.steps += 1
        machine.meter.pieces += 1
        name = self.task.prefix + (spell_turns(site.id, path) if path else site.id)
        position, in_try = (*self._at, *path, one.number), frame.attempt is not None
        call = StepCall(name, one, site, self, position, frame.origin, frame.lanes, result, frame.turn, in_try)
        for future in waits:
            if future.value is PENDING:
                machine.start(self._prepare_after(waits, call, futures, write))
                return result
        self._prepare(call, futures, write)
        return result

    def _prepare_after(self, waits: list[Future], call: StepCall, futures: list[Future], write: Future) -> Fiber:
        for future in waits:
            if future.value is PENDING:
                yield future
        self._prepare(call, futures, write)

    def _prepare(self, call: StepCall, futures: list[Future], write: Future) -> None:
        one, conditions = call.invoke, call.origin
        call.arguments = arguments = one.constants.copy()
        call.flat = one.flat
        try:
            for place, (key, name) in enumerate(one.variables):
                if not is_small(value := (future := futures[place]).value):
                    if value is UNBOUND:
                        raise NameError(name=name)
                    value, call.flat = to_data(value, self._machine.meter.tick, dates=True), False
                arguments[key], call.origin = value, merge(call.origin, future.origin)
            if call.origin.untrusted:
                own = {
                    key: merge(future.origin, conditions)
                    for (key, _), future in zip(one.variables, futures, strict=True)
                }
                origins = dict.fromkeys(arguments, conditions) | own
                call.tainted = {key: origin for key, origin in origins.items() if origin.untrusted}
            if "**" in arguments and "*" in arguments:
                call.arguments = _bind(call.site, arguments["*"], arguments["**"])
                call.tainted = dict.fromkeys(call.arguments, call.origin) if call.origin.untrusted else None
        except Exception as error:
            where = Place(call.position, one.line, call.lanes, call.turn, call.in_try)
            if thrown := self._throw(error, where, call.origin):
                self._machine.fill(call.result, thrown, write.origin)
            return
        call.after, call.clock = write.origin.steps, write.origin.clock
        call.untrusted = call.origin.untrusted or self.task.untrusted
        self._machine.ready.append(call)


def _bind(site: CallSite, given: list[Any], named: dict[str, Any]) -> dict[str, Any]:
    try:
        arguments = site.signature.bind(given, named.items())
        site.signature.require(arguments)
    except ValueError as error:
        raise TypeError(f"{site.action} {error}") from None
    return arguments
