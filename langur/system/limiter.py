"""Making calls wait their turn, under a stated rate or under one that is learnt from a service's refusals.

A limiter is shared by every run, thread and event loop of the process.
"""

import asyncio
import math
import re
import threading
import time
import weakref
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from langur.errors import LangurError, NotDone, RetryAfter

T = TypeVar("T")

PATIENCE = 900.0  # seconds without any call getting through, after which a refusal is final
_SHORTEST_PAUSE, _LONGEST_BACKOFF = 0.01, 60.0
_JITTER = 0.015  # seconds by which a call may start late without moving the others
_MARGIN = 1.02  # so that jitter does not put one call too many into a window
_HEADROOM = 1.05  # the same, for a rate that is only estimated
_UNITS = {
    "ms": 0.001,
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
}


class Rate(NamedTuple):
    calls: int
    seconds: float

    @classmethod
    def parse(cls, text: str) -> "Rate":
        """Read a rate such as `20/s`, `100/min` or `5/10s`."""
        found = re.fullmatch(r"(\d+) */ *(\d+(?:\.\d+)?)? *([a-z]+)", str(text).strip().lower())
        if not found or found[3] not in _UNITS or not int(found[1]) or not float(found[2] or 1):
            raise LangurError(f"rate={text!r} is not a rate. Write it like '20/s', '100/min' or '5/10s'.")
        return cls(int(found[1]), float(found[2] or 1) * _UNITS[found[3]])


class LearntPace:
    """The pace that a service allows, worked out from the calls that it accepted between its refusals."""

    def __init__(self) -> None:
        self.accepted: deque[float] = deque(maxlen=10_000)  # when each call began, since the last pause
        self._spacing = 0.0  # seconds between calls; 0 until the first refusal
        self._since = 0.0  # when that spacing took effect
        self._doubling = math.inf  # seconds in which the pace then doubles, in case it is too low
        self._sample = 0, 0.0  # the number of calls that it was learnt from, and when they began

    def spacing(self, at: float) -> float:
        """Return the seconds between calls at that time. They shrink slowly at first, then ever faster."""
        elapsed = max(0.0, at - self._since) / self._doubling
        return float(self._spacing * 0.5 ** (elapsed**2))

    def learn(self, refused_at: float, pause: float, resumed_at: float) -> None:
        """Slow to the pace at which calls got through, counting the pause as part of the time that they took.

        Args:
            refused_at: When the first refused call began.
            pause: The seconds that its refusal asked for.
            resumed_at: When calls go on, after the last refusal of those that were under way.
        """
        before = self.spacing(refused_at)
        window = max(pause, 1.0)  # few limits are counted over less than a second
        recent = max(1, sum(began >= refused_at - window for began in self.accepted))
        if not self.accepted:  # the pause was too short, so the same calls took longer than it seemed
            count, began = self._sample
            spacing = max(before, (resumed_at - began) / count) if count else pause
        elif not self._spacing or refused_at - self._since > 3 * self._doubling:  # the calls were not being paced
            count, began = recent, refused_at - window
            spacing = min(pause, window / count)
        else:
            count, began = len(self.accepted), self._since
            # A pause may be far longer than the service needs, so one refusal slows the pace by only so much.
            slowest = max(before, window / recent)
            spacing = min(max(before, (resumed_at - began) / count), slowest)
        self._spacing, self._since, self._sample = _HEADROOM * spacing, resumed_at, (count, began)
        self._doubling = window * min(1 + count**2 / 4, 120)  # the fewer the calls, the weaker the evidence
        self.accepted.clear()


class Limiter:
    """Paces calls, bounds how many are under way, and waits out `RetryAfter`."""

    def __init__(self, rate: Rate | None = None, concurrency: int | None = None) -> None:
        self._rate, self._free = rate, concurrency
        self._is_open = rate is None and concurrency is None  # and nothing has been refused, so nothing waits
        self._lock = threading.Lock()
        self._queue: deque[Future[None]] = deque()  # the calls that wait for a free place
        self._starts: deque[float] = deque(maxlen=rate.calls if rate else 1)  # the latest times that were handed out
        self._slipped = 0.0  # the seconds by which all of those times have been put back
        self._pace = LearntPace()
        self._round = 0  # rises at each pause, which voids the times that were handed out
        self._refusal: tuple[float, float] | None = None  # a refused call's start and pause, until it is learnt from
        self._resume_at = 0.0
        self._stuck_since: float | None = None  # the first refusal since a call last got through

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Make the attempt when its turn comes, and again after each `RetryAfter`.

        Raises:
            NotDone: The service would have let no call through for `PATIENCE` seconds.
        """
        if self._is_open:
            self._pace.accepted.append(began := time.monotonic())
            try:
                return await attempt()
            except RetryAfter as refusal:
                self._slow_down(refusal, 0, began)
        await self._take_place()
        try:
            while True:
                round_, began = await self._wait_for_turn()
                try:
                    result = await attempt()
                except RetryAfter as refusal:
                    self._slow_down(refusal, round_, began)
                    continue
                except Exception:
                    self._stuck_since = None  # it got through, although it failed
                    raise
                self._stuck_since = None
                return result
        finally:
            self._give_up_place()

    async def _take_place(self) -> None:
        with self._lock:
            if self._free is None:
                return
            if self._free:
                self._free -= 1
                return
            self._queue.append(place := Future[None]())
        try:
            await asyncio.wrap_future(place)
        except asyncio.CancelledError:
            if not place.cancel():  # it was handed over just as this call was cancelled
                self._give_up_place()
            raise

    def _give_up_place(self) -> None:
        with self._lock:
            while self._queue:
                if (place := self._queue.popleft()).set_running_or_notify_cancel():
                    place.set_result(None)
                    return
            if self._free is not None:
                self._free += 1

    async def _wait_for_turn(self) -> tuple[int, float]:
        while True:
            while (pause := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            with self._lock:
                round_, start, slipped = self._round, self._next_start(), self._slipped
            booked, waited = start - slipped, False
            while (wait := booked + self._slipped - time.monotonic()) > 0:
                await asyncio.sleep(wait)
                waited = True
            with self._lock:
                if round_ == self._round:
                    if waited and -wait > _JITTER:
                        self._slip(-wait)
                    self._pace.accepted.append(start := booked + self._slipped)
                    return round_, start

    def _slip(self, seconds: float) -> None:
        """Put every later call back after one that started late, or those that a stall held up would go together."""
        self._slipped += seconds
        self._starts = deque((start + seconds for start in self._starts), self._starts.maxlen)

    def _next_start(self) -> float:
        start = time.monotonic()
        if self._refusal:
            self._pace.learn(*self._refusal, self._resume_at)
            self._refusal = None
        spacing = self._pace.spacing(max(start, self._starts[-1]) if self._starts else start)
        if self._rate:
            spacing = max(spacing, _MARGIN * min(self._rate.seconds, 1) / self._rate.calls)
            if len(self._starts) == self._rate.calls:
                start = max(start, self._starts[0] + _MARGIN * self._rate.seconds)
        if self._starts:
            start = max(start, self._starts[-1] + spacing)
        self._starts.append(start)
        return start

    def _slow_down(self, refusal: RetryAfter, round_: int, began: float) -> None:
        with self._lock:
            now, self._is_open = time.monotonic(), False
            self._pace.accepted = deque(self._pace.accepted, self._pace.accepted.maxlen)  # open calls may still append
            if began in self._pace.accepted:
                self._pace.accepted.remove(began)
            if self._stuck_since is None or now - self._resume_at > PATIENCE:
                self._stuck_since = now
            if now + refusal.seconds - self._stuck_since > PATIENCE:
                self._pace = LearntPace()  # so that the other calls fail as quickly
                raise NotDone(f"{refusal}. No call would have got through for {PATIENCE / 60:g} minutes") from refusal
            # A service that keeps refusing asked for too short a pause, or named none.
            pause = max(refusal.seconds, min((now - self._stuck_since) / 4, _LONGEST_BACKOFF), _SHORTEST_PAUSE)
            self._resume_at = max(self._resume_at, now + pause)
            if round_ == self._round:
                self._round += 1
                self._refusal = began, pause
                while self._starts and self._starts[-1] > now:
                    self._starts.pop()


_limiters: dict[object, Limiter] = {}


def service_limiter(name: str) -> Limiter:
    """Return the limiter of a service that many callers share, such as a host or a model."""
    return _limiters.get(name) or _limiters.setdefault(name, Limiter())


def action_limiter(owner: object, name: str, rate: Rate | None, concurrency: int | None) -> Limiter:
    """Return the limiter of an action. It lasts as long as `owner`: the action's function, or its connector."""
    key = id(owner), name, rate, concurrency
    if key not in _limiters:
        _limiters.setdefault(key, Limiter(rate, concurrency))
        weakref.finalize(owner, _limiters.pop, key, None)
    return _limiters[key]
