"""A case is a function of a size. It sets up, times one thing with `clock`, and asserts that the result is right."""

import gc
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass
class Trial:
    n: int
    folder: Path
    seconds: float | None = None
    cpu: float | None = None

    @contextmanager
    def clock(self) -> Iterator[None]:
        gc.collect()
        others, start, own = _children_cpu(), time.perf_counter(), time.process_time()
        yield
        self.seconds, self.cpu = time.perf_counter() - start, time.process_time() - own + _children_cpu() - others


@dataclass(frozen=True)
class Case:
    name: str
    usual: int
    unit: str
    run: Callable[[Trial], None]


def _children_cpu() -> float:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    living = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return ended.ru_utime + ended.ru_stime + living
