"""Values that may not be known yet, and the fibers that wait for them."""

from collections import deque
from collections.abc import Generator, Hashable, Iterable
from typing import Any, NamedTuple

from langur.plan.compiler.instructions import MAX_SOURCES
from langur.plan.compiler.taint import as_condition
from langur.plan.pure.hidden_names import UNBOUND

PENDING: Any = object()


class Origin(NamedTuple):
    """Where a value came from: the latest steps that fed it, and one untrusted source if there is any."""

    steps: tuple[str, ...] = ()
    untrusted: str | None = None
    taint: int = 0  # the flags of `langur.plan.compiler.taint`
    clock: float = 0.0  # of a write: the Unix time of the latest sleep or answer up to it, if there was one
    unknown: bool = False  # in a preview: whether it depends on a step that was not taken


NOWHERE = Origin()


def merge(first: Origin, second: Origin) -> Origin:
    if first is NOWHERE or first is second:
        return second
    if second is NOWHERE or first == second:
        return first
    steps = tuple(dict.fromkeys(first.steps + second.steps))[-MAX_SOURCES:]
    untrusted, clock = first.untrusted or second.untrusted, max(first.clock, second.clock)
    return Origin(steps, untrusted, first.taint | second.taint, clock, first.unknown or second.unknown)


def steer(conditions: Origin, condition: Origin) -> Origin:
    """Add one more condition to those that lead to a place."""
    if condition.taint:
        condition = condition._replace(taint=as_condition(condition.taint))
    return merge(conditions, condition)


class Future:
    """A value that is set once. If its step or code fails it stays pending, so nothing that needs it starts."""

    __slots__ = ("fresh", "origin", "value", "waiters")

    def __init__(self, value: Any = PENDING, origin: Origin = NOWHERE, fresh: bool = False) -> None:
        self.value, self.origin = value, origin
        self.waiters: list[Fiber] | None = None
        self.fresh = fresh  # whether its value will be an object that nothing else holds


Fiber = Generator[Future, None, Any]  # yields each pending future that it needs
DONE, MISSING = Future(None), Future(UNBOUND)


class Fibers:
    def __init__(self) -> None:
        self.runnable: deque[Fiber] = deque()

    def start(self, fiber: Fiber) -> None:
        """Run a fiber until it has to wait."""
        for future in fiber:
            if future.value is PENDING:
                if future.waiters is None:
                    future.waiters = [fiber]
                else:
                    future.waiters.append(fiber)
                return

    def fill(self, future: Future, value: Any, origin: Origin) -> None:
        future.value, future.origin = value, origin
        if future.waiters:
            self.runnable += future.waiters
            future.waiters = None

    def link(self, source: Future, target: Future, origin: Origin = NOWHERE) -> None:
        if source.value is PENDING:
            self.start(self._follow(source, target, origin))
        else:
            self.fill(target, source.value, merge(origin, source.origin))

    def _follow(self, source: Future, target: Future, origin: Origin) -> Fiber:
        yield source
        self.link(source, target, origin)

    def join(self, futures: Iterable[Future], joined: Future | None = None, *, traced: bool = False) -> Future:
        """Return a future that is filled once all of these are."""
        joined = joined or Future()
        self.start(self._await_all(futures, joined, traced))
        return joined

    def _await_all(self, futures: Iterable[Future], joined: Future, traced: bool) -> Fiber:
        origin = NOWHERE
        for future in futures:
            if future.value is PENDING:
                yield future
            origin = merge(origin, future.origin) if traced else origin
        self.fill(joined, None, origin)


class Dependencies:
    """Keeps plan order on one thing, be it the world or a region of the heap.

    A read waits for `write`. A write waits for `write` and for everything `since`. Parts of the thing that are
    known to be independent (the items of a parallel loop, single objects) each get a `lane`.
    """

    __slots__ = ("_fibers", "_lanes", "since", "write")

    def __init__(self, fibers: Fibers, write: Future = DONE, since: Iterable[Future] = ()) -> None:
        self._fibers, self.write, self.since = fibers, write, list(since)
        self._lanes: dict[Hashable, Dependencies] | None = None

    def take_all(self, done: Future, *, writes: bool) -> list[Future]:
        """Return every earlier access, for an operation to wait for, and record that operation as `done`."""
        before, self.since = self.since, [] if writes else [done]
        before.append(self.write)
        if writes:
            self.write = done
        return before

    def branch(self, *, waits_for_all: bool = True) -> "Dependencies":
        """Return a copy that continues from the current state."""
        if waits_for_all and len(self.since) > 1:
            self.since = [self._fibers.join(self.since)]
        return Dependencies(self._fibers, self.write, self.since if waits_for_all else ())

    def lane(self, key: Hashable) -> "Dependencies":
        self._lanes = self._lanes or {}
        if key not in self._lanes:
            self._lanes[key] = self.branch()
        return self._lanes[key]

    def whole(self) -> "Dependencies":
        """Merge the lanes, so that the next access waits for all of them."""
        if self._lanes:
            lanes, self._lanes = self._lanes.values(), None
            if written := [lane.write for lane in lanes if lane.write is not self.write]:
                self.write = self._fibers.join(written, traced=True)
            self.since += [future for lane in lanes for future in lane.since]
        return self


class Fork:
    """The dependencies of a deferred block. The parent continues with futures for the block's completion."""

    __slots__ = ("_ended", "_fibers", "_written", "order")

    def __init__(self, fibers: Fibers, parent: Dependencies, *, writes: bool, waits_for_all: bool) -> None:
        self._fibers, self.order = fibers, parent.branch(waits_for_all=waits_for_all)
        self._ended, self._written = Future(), Future() if writes else None
        parent.since.append(self._ended)
        parent.write = self._written or parent.write

    def join(self, origin: Origin = NOWHERE) -> None:
        order = self.order.whole()
        self._fibers.join([*order.since, order.write], self._ended)
        if self._written:
            self._fibers.link(order.write, self._written, origin)
