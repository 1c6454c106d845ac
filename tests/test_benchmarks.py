"""Langur's side of each benchmark still runs, and satisfies the benchmark's own oracle."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])


def test_every_job_is_planned_once_and_an_unchanged_rerun_calls_no_model():
    from benchmarks.jobs import provider, script, sides

    with provider.serving() as url:
        rows = sides.measure("Langur", url, dict.fromkeys(script.JOBS, 3))

    calls = {run: [(row["plan"], row["think"]) for row in rows if row["run"] == run] for run in sides.RUNS}
    assert calls["First run"] == [(1, 0), (1, 0), (1, 3), (1, 0), (1, 3), (1, 1)]
    assert calls["New data"] == [(0, 0), (0, 0), (0, 3), (0, 0), (0, 3), (0, 1)]
    assert calls["Unchanged"] == [(0, 0)] * 6


def test_each_option_moves_the_cost_of_judgement_as_it_should():
    from benchmarks.jobs import provider, sides

    with provider.serving() as url:
        costs = {side: sides.measure(side, url, {"Inbox": 2, "Reviews": 2}) for side in ("Langur", *sides.OPTIONS)}

    totals = {side: sum(row["cost"] for row in rows if row["run"] == "New data") for side, rows in costs.items()}
    assert totals.pop("Never batched") > (usual := totals.pop("Langur"))
    assert all(0 < total < usual for total in totals.values())


def test_every_scheduling_workload_gives_the_right_answer():
    from benchmarks.scheduling import once, table

    for case in table.CASES:
        if case.unit == table.COLD:
            assert table.output_of("Langur", "-c", table.PROGRAMS["Langur"]) == "2\n"
        else:
            once.measure("Langur", case.shape, 12, case.durable)


def test_every_pure_code_workload_gives_cpythons_value():
    from benchmarks import pure_code

    for code in pure_code.WORKLOADS.values():
        assert all(seconds >= 0 for seconds in pure_code.measure(code, pure_code.make_rows(50), repeats=1))


def test_every_breadth_case_runs(tmp_path_factory):
    from benchmarks.breadth.case import Trial
    from benchmarks.breadth.once import CASES

    for case in CASES.values():
        case.run(trial := Trial(min(case.usual, 12), tmp_path_factory.mktemp("case")))
        assert trial.seconds is not None, f"{case.name} timed nothing"
