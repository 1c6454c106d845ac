"""Time and peak memory of `Workspace.read_table`, on CSV files and a workbook. Each read has a process of its own.

A MB is a million bytes.
"""

import random
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import xlsxwriter

from langur.connectors import Workspace

HEADER = ["invoice", "vendor", "total", "due"]
COLUMNS = {"vendor": "text", "total": "number", "due": "date"}
CASES = [("table.csv", 100_000), ("table.csv", 5_550_000), ("table.xlsx", 100_000)]
CALLS = {"no columns": None, "three typed columns": COLUMNS, "with decimals": COLUMNS | {"total": "decimal"}}


def invoices(count: int) -> Iterator[tuple[int, str, float, date]]:
    rng = random.Random(0)
    for number in range(count):
        due = date(2026, rng.randint(1, 12), rng.randint(1, 28))
        yield number, f"Vendor {rng.randrange(1000)}", round(rng.uniform(1, 9999), 2), due


def make(path: Path, count: int) -> None:
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
            sheet = book.add_worksheet()
            for index, row in enumerate([HEADER, *invoices(count)]):
                sheet.write_row(index, 0, row)
    else:
        with path.open("w") as file:
            file.write(",".join(HEADER) + "\n")
            file.writelines(f"{number},{vendor},{total:.2f},{due}\n" for number, vendor, total, due in invoices(count))


def cpu_seconds() -> float:
    """Count this process and the readers' processes, running or ended."""
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [me, *me.children()])


def measure(path: Path, call: str) -> None:
    workspace = Workspace(path=path.parent)
    started, used = time.perf_counter(), cpu_seconds()
    rows = workspace.read_table(path.name, CALLS[call])
    seconds, cpu = time.perf_counter() - started, cpu_seconds() - used
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 2**10) / 1e6
    size = path.stat().st_size / 1e6
    print(f"{path.suffix}, {len(rows):,} rows, {size:.0f} MB, {call}: ", end="")
    print(f"{seconds:.1f} s ({cpu:.1f} s of CPU), peak {peak:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(Path(sys.argv[1]), sys.argv[2])
    else:
        with TemporaryDirectory() as scratch:
            for name, count in CASES:
                make(Path(scratch, name), count)
                for call in CALLS:
                    subprocess.run([sys.executable, __file__, Path(scratch, name), call], check=True)
