"""What a guarded call costs as the audit grows, beside grimdall. Both write each entry to a file, without fsync."""

import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from langur.guard import Guard, Policy

LARGE = 100_000
LIMITS = {"rate_limit": {"max": 10**9, "per": "day"}, "budget": {"max_spend": 1e9, "period": "day"}}


def search(text: str, limit: int = 10) -> str:
    return text


def shell(command: str) -> str:
    return command


def timed(function, calls, text="quarterly report"):
    times = []
    for number in range(calls):
        argument = f"{text} {number}"
        start = time.perf_counter()
        function(argument)
        times.append((time.perf_counter() - start) * 1e6)
    return times


def report(label, times):
    # On a busy machine the best call says most about the code, and the mean about the machine.
    figures = {"best": min(times), "median": statistics.median(times), "mean": statistics.mean(times)}
    columns = "   ".join(f"{name} {micros:>9,.0f} µs" for name, micros in figures.items())
    print(f"{label:<48}{columns}   ({len(times):,} calls)")


def main(folder):
    import grimdall  # which makes a folder in the working directory

    makers = {
        "grimdall": lambda path: grimdall.Guard(str(path)).wrap(search),
        "langur": lambda path: Guard(path).wrap(search),
        "langur, rate limit and budget": lambda path: Guard(path, policies=[Policy(**LIMITS)]).wrap(search, cost=0.02),
    }
    small = {name: [] for name in makers}
    for round_ in range(60):  # in turns, so that the machine's load falls on all alike
        for name, make in makers.items():
            small[name] += timed(make(folder / f"{name} {round_}"), 13)[8:]
    for name, times in small.items():
        report(f"{name}, 10 entries", times)

    for name in list(makers)[1:]:
        guarded = makers[name](folder / name)
        timed(guarded, LARGE)
        report(f"{name}, {LARGE:,} entries", timed(guarded, 3000))
    guard = Guard(folder / "langur")
    report(f"langur, a shell pipeline, {LARGE:,} entries", timed(guard.wrap(shell), 1000, "ls -l | grep"))
    report(f"langur, 10 kB of text, {LARGE:,} entries", timed(guard.wrap(search), 300, "some words " * 900))

    guard.audit.export(folder / "export.json")
    (folder / "large/.grimdall").mkdir(parents=True)
    entries = json.loads((folder / "export.json").read_bytes())[:LARGE]
    (folder / "large/.grimdall/audit.json").write_text(json.dumps(entries))
    report(f"grimdall, {LARGE:,} entries", timed(makers["grimdall"](folder / "large"), 3))

    start = time.perf_counter()
    guard.audit.verify()
    print(f"langur verifies {len(guard.audit):,} entries in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(temporary)
        main(Path(temporary))
