"""Processor time of a plan's own code over rows, beside CPython running the same lines in a function."""

import json
import math
import random
import re
import sys
import textwrap
import time
from collections import Counter, defaultdict
from datetime import date
from decimal import Decimal

from langur import Langur, action

WORKLOADS = {
    "Filter and total": """
out = sum(r["total"] for r in rows if r["status"] == "paid")""",
    "Total by key": """
out = {}
for r in rows:
    out[r["vendor"]] = out.get(r["vendor"], 0) + r["total"] * r["count"]""",
    "Group and average": """
groups = defaultdict(list)
for r in rows:
    groups[r["vendor"]].append(r["total"])
out = {vendor: round(sum(totals) / len(totals), 2) for vendor, totals in groups.items()}""",
    "Clean text": """
out = [{"id": r["id"], "email": r["email"].strip().lower(), "domain": r["email"].split("@")[1]} for r in rows]""",
    "Sort and take": """
out = sorted(rows, key=lambda r: (r["vendor"], -r["total"]))[:100]""",
    "Drop duplicates": """
seen, out = set(), []
for r in rows:
    key = (r["vendor"], r["due"])
    if key not in seen:
        seen.add(key)
        out.append(r["id"])""",
    "Join": """
by_id = {r["id"]: r for r in rows}
out = [by_id[r["parent"]]["vendor"] for r in rows if r["parent"] in by_id and r["count"] > 2]""",
    "Write a report": """
out = "\\n".join(f"{i + 1}. {r['vendor']}: {r['total']:,.2f}" for i, r in enumerate(rows))""",
    "Dates and money": """
out = Decimal(0)
for r in rows:
    if (date(2027, 1, 1) - date.fromisoformat(r["due"])).days > 90:
        out += Decimal(str(r["total"]))""",
    "Total by date": """
out = {}
for r in rows:
    day = date.fromisoformat(r["due"])
    out[day] = out.get(day, 0) + r["count"]""",
    "Patterns": """
out = Counter(m[1] for r in rows if (m := re.search(r"@(\\w+)", r["email"]))).most_common(3)""",
}


def make_rows(count: int) -> list[dict]:
    rng = random.Random(0)
    return [
        {
            "id": number,
            "parent": rng.randrange(2 * count),
            "vendor": f"Vendor {rng.randrange(500)}",
            "email": f" Person{number}@Example{rng.randrange(9)}.org",
            "status": rng.choice(["paid", "open", "void"]),
            "due": f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
            "total": round(rng.uniform(1, 9999), 2),
            "count": rng.randint(1, 5),
        }
        for number in range(count)
    ]


def measure(code: str, rows: list[dict], repeats: int = 5) -> tuple[float, float]:
    """Give CPython's least time and Langur's, taking turns. Langur's is that between two steps, within one run."""
    names = {"Counter": Counter, "Decimal": Decimal, "date": date, "defaultdict": defaultdict}
    names |= {"json": json, "math": math, "re": re}
    exec(f"def run(rows):{textwrap.indent(code, '    ')}\n    return out", names)
    cpython, langur, started, expected = [], [], 0.0, None

    @action(effect="write")
    async def start() -> bool:
        nonlocal started, expected
        began = time.process_time()
        expected = names["run"](rows)
        started = time.process_time()
        cpython.append(started - began)
        return True

    @action(effect="write")
    async def stop() -> None:
        langur.append(time.process_time() - started)

    turn = f"rows = inputs.rows if start() else []{code}\nstop()\n"
    value = Langur(plan=f"{turn * repeats}return repr(out)", inputs={"rows": rows}).use(start, stop).run().value
    assert value == repr(expected)
    return min(cpython), min(langur)


if __name__ == "__main__":
    rows = make_rows(int(sys.argv[1]) if sys.argv[1:] else 100_000)
    print("| Workload | CPython, ms | Langur, ms | Ratio |\n|---|--:|--:|--:|")
    for name, code in WORKLOADS.items():
        cpython, langur = measure(code, rows)
        print(f"| {name} | {cpython * 1000:.0f} | {langur * 1000:.0f} | {langur / cpython:.1f} |", flush=True)
