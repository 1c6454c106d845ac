"""Everything else that users call, at the usual size and at 10 and 100 times that."""

from subprocess import TimeoutExpired

from benchmarks.breadth.once import CASES, ENOUGH_SECONDS, MEMORY
from benchmarks.suite.figures import distinct, markdown, middle, number
from benchmarks.suite.processes import Row, call, note

MOST_GROWTH, MOST_MEGABYTES, MOST_SECONDS = 20, 500, 90
METHOD = f"""\
- Times are medians of three, or of as many as start within {ENOUGH_SECONDS:g} s. Each result is checked.
- Growth is the processor time of the largest size over that of the one before, so 10 is linear. It is flagged above
  {MOST_GROWTH}, which leaves room for caches and the garbage collector."""


def collect(quick: bool, only: str) -> list[Row]:
    scales = (1, 10) if quick else (1, 10, 100)
    wanted = {name: [case.usual * scale for scale in scales] for name, case in CASES.items()}
    rows = []
    for name, sizes in (wanted | {MEMORY: [1000 if quick else 100_000]}).items():
        if only in name.lower():
            note(f"breadth: {name}")
            try:
                rows += call("Langur", "breadth.once", name, sizes, 1 if quick else 3, timeout=MOST_SECONDS)
            except TimeoutExpired:
                rows.append({"case": name, "error": f"stopped after {MOST_SECONDS} s"})
            except RuntimeError as error:
                note(str(error))
                rows.append({"case": name, "error": str(error).strip().splitlines()[-1]})
    return rows


def report(rows: list[Row]) -> str:
    lines, remarks = [], []
    for name in distinct(rows, "case"):
        mine = [row for row in rows if row["case"] == name]
        if "error" in (last := mine[-1]):
            remarks.append(f"**{name} failed:** {last['error']}")
        elif name == MEMORY:
            verdict = "met" if last["megabytes"] <= MOST_MEGABYTES else "**missed**"
            remarks.append(
                f"A run of {last['n']:,} steps takes {last['seconds']:.1f} s, and the process peaks at "
                f"{last['megabytes']:.0f} MB. Target, {MOST_MEGABYTES} MB: {verdict}."
            )
        else:
            sizes = distinct(mine, "n")
            times = [number(middle(mine, "seconds", n=n) * 1e3) for n in sizes]
            growth = middle(mine, "cpu", n=sizes[-1]) / middle(mine, "cpu", n=sizes[-2])
            flag = f"{growth:.1f}" if growth <= MOST_GROWTH else f"**{growth:.1f}, faster than its job**"
            lines.append([name, f"{sizes[0]:,} {CASES[name].unit}", *[*times, ""][:3], flag])
    header = ["What", "Usual size", "Usual, ms", "10x, ms", "100x, ms", "Growth"]
    return "\n\n".join(["## Breadth", markdown(header, lines), *remarks, METHOD])


def bars(rows: list[Row]) -> dict[str, dict[str, float]]:
    return {}
