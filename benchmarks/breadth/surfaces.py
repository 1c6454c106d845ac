"""Tables, pictures and the guard."""

import csv

from benchmarks.breadth.case import Case, Trial
from benchmarks.breadth.runs import inc, lines
from langur import Langur
from langur.connectors import Workspace
from langur.guard import Guard, Policy


def table(trial: Trial) -> None:
    with (trial.folder / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("vendor", "total"), *((f"Vendor {i}", i) for i in range(trial.n))])
    plan = """\
rows = workspace.read_table("in.csv", columns={"vendor": "text", "total": "number"})
workspace.write_table("out.csv", [row for row in rows if row["total"] % 2])
"""
    with trial.clock():
        Langur(plan=plan).use(Workspace(path=trial.folder)).run()
    with (trial.folder / "out.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["total"]) for row in csv.DictReader(file)] == list(range(1, trial.n, 2))


def _chain(n: int) -> Langur:
    agent = Langur(plan=lines(n)).use(inc)
    assert agent.run().value == n
    return agent


def viewer(trial: Trial) -> None:
    agent = _chain(trial.n)
    with trial.clock():
        agent.save_graph_html(trial.folder / "graph.html")
    assert f"inc(s{trial.n - 1})" in (trial.folder / "graph.html").read_text(encoding="utf-8")


def pictures(trial: Trial) -> None:
    agent = _chain(trial.n)
    with trial.clock():
        drawn = [str(agent), agent.to_mermaid(), agent.to_svg()]
    assert all("inc" in picture for picture in drawn)


def guarded_calls(trial: Trial) -> None:
    def shell(command: str) -> int:
        return len(command)

    guard = Guard(trial.folder, policies=[Policy(rate_limit={"max": trial.n, "per": "day"})])
    safe, commands = guard.wrap(shell), [f"grep -c total report-{i}.txt" for i in range(trial.n)]
    with trial.clock():
        lengths = [safe(command) for command in commands]
    assert lengths == list(map(len, commands)) and len(guard.audit) == trial.n and guard.audit.verify()


def long_command(trial: Trial) -> None:
    guard, harmless = Guard(None), " && ".join(f"grep -c total {i}.txt" for i in range(trial.n))
    with trial.clock():
        verdicts = [guard.check("shell", {"command": harmless + end}).verdict for end in ("", " && rm -r old")]
    assert verdicts == ["allow", "ask"], verdicts


CASES = [
    Case("Read, filter and write a table", 500, "rows", table),
    Case("Write the viewer", 30, "steps", viewer),
    Case("Tree, Mermaid and SVG", 20, "steps", pictures),
    Case("Guarded calls, with an audit file", 30, "calls", guarded_calls),
    Case("Guard on a long command", 5, "parts", long_command),
]
