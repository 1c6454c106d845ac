"""One case at several sizes. To profile it, call `measure("Save", [10_000], 1)`."""

import logging
import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.breadth import outside, runs, surfaces
from benchmarks.breadth.case import Case, Trial
from langur.runtime.programs import _shared_slot

CASES = {case.name: case for case in [*runs.CASES, *surfaces.CASES, *outside.CASES]}
MEMORY = "Peak memory"
ENOUGH_SECONDS = 1.0  # a size that has taken this long, with its setup, is not repeated


def measure(name: str, sizes: list[int], repeats: int) -> list[dict[str, Any]]:
    logging.getLogger("langur").setLevel(logging.ERROR)
    if name == MEMORY:
        return [_peak(n) for n in sizes]
    case, rows = CASES[name], []
    _trial(case, case.usual)  # keeps imports out of the timings
    for n in sizes:
        deadline = time.monotonic() + ENOUGH_SECONDS
        for _ in range(repeats):
            rows.append(_trial(case, n))
            if time.monotonic() > deadline:
                break
    return rows


def _trial(case: Case, n: int) -> dict[str, Any]:
    _shared_slot.cache_clear()  # or only the first trial would compile its plan
    with TemporaryDirectory() as folder:
        case.run(trial := Trial(n, Path(folder)))
    return {"case": case.name, "n": n, "seconds": trial.seconds, "cpu": trial.cpu}


def _peak(n: int) -> dict[str, Any]:
    start = time.perf_counter()
    runs.finished(n)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"case": MEMORY, "n": n, "seconds": time.perf_counter() - start, "megabytes": peak / 1e6}
