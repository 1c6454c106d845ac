"""Time and peak memory of `Workspace.read_table`, at two sizes. Each read has a process of its own."""

import random
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from langur.connectors import Workspace

COLUMNS = {"vendor": "text", "total": "number", "due": "date"}


def make(path: Path, rows: int) -> None:
    rng = random.Random(0)
    with path.open("w") as file:
        file.write("invoice,vendor,total,due\n")
        for number in range(rows):
            due = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
            file.write(f"{number},Vendor {rng.randrange(1000)},{rng.uniform(1, 9999):.2f},{due}\n")


def measure(path: Path) -> None:
    started, used = time.perf_counter(), time.process_time()
    rows = Workspace(path=path.parent).read_table(path.name, COLUMNS)
    seconds, cpu = time.perf_counter() - started, time.process_time() - used
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    size = path.stat().st_size / 2**20
    print(f"{len(rows):>9,} rows, {size:.0f} MB: {seconds:.1f} s ({cpu:.1f} s of CPU), peak {peak:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(Path(sys.argv[1]))
    else:
        with TemporaryDirectory() as scratch:
            for count in (100_000, 1_000_000):
                make(Path(scratch, "table.csv"), count)
                subprocess.run([sys.executable, __file__, Path(scratch, "table.csv")], check=True)
