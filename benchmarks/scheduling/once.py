"""One engine on one workload. To profile it, call `measure("Langur", "chain", 1000, False)`."""

import asyncio
import time
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scheduling.workload import Workload


def measure(side: str, shape: str, n: int, durable: bool) -> dict[str, float]:
    _once(side, shape, 2, durable)  # keeps imports out of the timings
    return _once(side, shape, n, durable)


def _once(side: str, shape: str, n: int, durable: bool) -> dict[str, float]:
    module = side if side == "floor" else "in_" + side.lower().replace("-", "_")
    build = import_module(f"benchmarks.scheduling.{module}").build
    with TemporaryDirectory() as folder, closing(asyncio.new_event_loop()) as loop:
        with ExitStack() as stack:
            work = Workload(shape, n, f"{folder}/state.db" if durable else None, loop.run_until_complete, stack)
            expected, critical = work.oracle()
            start = time.perf_counter()
            run = build(work)
            built, cpu = time.perf_counter(), time.process_time()
            answer = run()
            times = {"build": built - start, "run": time.perf_counter() - built, "cpu": time.process_time() - cpu}
        disk = sum(path.stat().st_size for path in Path(folder).rglob("*"))
    assert answer == expected, f"{side} gave {answer!r}, not {expected}"
    assert disk >= 10 * n * durable, f"{side} left only {disk} bytes on disk"
    return times | {"critical": critical, "disk": disk}
