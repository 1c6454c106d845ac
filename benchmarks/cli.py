"""How long `langur --help` takes, beside Python and Typer alone. CPU time is the steadier figure on a busy machine."""

import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

RUNS = 11
COMMANDS = {
    "python": [sys.executable, "-c", "pass"],
    "import typer": [sys.executable, "-c", "import typer"],
    "langur --help": [str(Path(sys.executable).with_name("langur")), "--help"],
}


def cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(command: list[str]) -> tuple[float, float]:
    began, used = time.perf_counter(), cpu()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - began) * 1000, (cpu() - used) * 1000


if __name__ == "__main__":
    for name, command in COMMANDS.items():
        walls, cpus = zip(*(measure(command) for _ in range(RUNS)), strict=True)
        print(f"{name:<14} wall: best {min(walls):.0f} ms, median {median(walls):.0f} ms; CPU: {median(cpus):.0f} ms")
