"""The examples give the right values. Where one needs a model, its replies are scripted here."""

import csv
import json
import re
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from model_server import ModelServer, fenced

from langur import Langur
from langur.testing import ScriptedModel

EXAMPLES = Path(__file__).parent.parent / "examples"
SAVED = EXAMPLES / "invoices/agent.json"


def example(name):
    return runpy.run_path(str(EXAMPLES / name / f"{name}.py"))


def script(name, folder, *arguments):
    command = [sys.executable, EXAMPLES / name / f"{name}.py", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))[1:]


def check_tables(folder, limit):
    totals, large = Counter(), []
    for path in sorted(folder.glob("invoices/*.csv")):
        for number, vendor, _, written in rows(path):
            amount = Decimal(written.replace(",", ""))
            totals[vendor] += amount
            large += [(number, amount)] if amount > limit else []
    assert large
    assert [(vendor, Decimal(total)) for vendor, total in rows(folder / "totals.csv")] == totals.most_common()
    assert [(number, Decimal(amount)) for number, _, amount in rows(folder / "large.csv")] == large


@pytest.fixture
def invoices(tmp_path):
    return shutil.copytree(EXAMPLES / "invoices/workspace", tmp_path / "workspace")


def test_the_saved_invoice_plan_totals_new_data_without_a_model(invoices):
    (invoices / "invoices/2026-12.csv").write_text("Invoice,Vendor,Date,Amount\n0121,Elm Tools,2026-12-01,700.10\n")

    result = example("invoices")["total_invoices"](invoices, limit=700)

    check_tables(invoices, 700)
    assert result.usage.model_calls == 0


def test_the_invoices_are_planned_once_when_a_model_is_configured(invoices, capsys):
    with ModelServer(fenced(Langur.load(SAVED).plan)) as server:
        example("invoices")["total_invoices"](invoices, server.config())

    check_tables(invoices, 1000)
    assert len(server.requests) == 1
    assert "saved plan" not in capsys.readouterr().out


def test_the_saved_invoice_plan_is_for_the_examples_task_and_travels_with_it():
    saved = json.loads(SAVED.read_text(encoding="utf-8"))

    assert [task["goal"] for task in saved["tasks"]] == [example("invoices")["TASK"]]
    assert [connector["paths"] for connector in saved["connectors"]] == [{"path": "workspace"}]


def test_the_demo_says_that_its_plan_is_saved_and_leaves_only_its_picture(tmp_path):
    before, picture = set(EXAMPLES.rglob("*.csv")), tmp_path / "demo.html"

    ended = script("invoices", tmp_path, picture.name)

    assert ended.returncode == 0, ended.stderr
    assert "runs the example's saved plan" in ended.stdout
    assert "Brightwater Hosting,3480.00" in ended.stdout
    assert set(EXAMPLES.rglob("*.csv")) == before
    assert list(tmp_path.iterdir()) == [picture]
    assert picture.as_uri() in ended.stdout


def test_the_calculator_takes_one_model_call_and_none_from_its_saved_plan(tmp_path):
    plan = "tip = calculator.multiply(inputs.bill, 0.15)\nreturn divide(add(inputs.bill, tip), inputs.people)"
    with ModelServer(fenced(plan)) as server:
        results = example("calculator")["share_bills"](tmp_path, server.config())

    assert [result.value for result in results] == pytest.approx([120 * 1.15 / 4, 300 * 1.15 / 6])
    assert [result.usage.model_calls for result in results] == [1, 0]


def test_each_quiz_is_judged_with_the_rubric_and_gets_its_own_grade(tmp_path):
    folder = shutil.copytree(EXAMPLES / "quiz_grader/workspace", tmp_path / "workspace")
    plan = """rubric = workspace.read_file("rubric.txt")
grades = [
    think("Grade this quiz.", rubric, workspace.read_file(path), returns={"student": str, "points": int})
    for path in workspace.list_files("quizzes/*.txt")
]
workspace.write_table("grades.csv", grades)"""

    def grade(instruction, data):
        rubric, quiz = data
        assert "One point for each right answer" in rubric
        right = re.findall("mercury|56|fifty-six|co2|carbon dioxide", quiz.lower())
        return {"student": quiz.split()[1], "points": len(right)}

    result = example("quiz_grader")["grade_quizzes"](folder, ScriptedModel(plans=[plan], think=grade))

    assert rows(folder / "grades.csv") == [["Ines", "3"], ["Kofi", "2"], ["Mei", "1"]]
    assert result.usage.model_calls == 4


def test_the_ledger_books_each_payment_once_and_its_summary_follows(tmp_path):
    ledger = example("ledger")
    ledger["make_books"](tmp_path)
    expected = [{"figure": "Spent", "value": 2440}, {"figure": "VAT", "value": 488}, {"figure": "Entries", "value": 4}]

    assert ledger["bookkeeper"](tmp_path, "may.csv").run().value == expected
    assert ledger["bookkeeper"](tmp_path, "may.csv").run().value == expected
    assert "Elm Tools" in (tmp_path / "spending.svg").read_text()


def test_the_researchers_facts_reach_the_writer_who_alone_can_write(tmp_path):
    lead = """years = subtask("Find the bridge's key years.", using="researcher", returns=list[int])
return subtask("Write plaque.txt.", years, using="writer")"""
    research = r'return [int(re.search(r"\d{4}", read_file(path))[0]) for path in list_files()]'
    write = 'write_file("plaque.txt", think("Word the plaque.", data[0]))\nreturn "Written."'
    model = ScriptedModel(plans=[lead, research])
    writer = ScriptedModel(plans=[write], think=lambda _, data: "Opened in {}. Restored in {}.".format(*data[0]))

    result = example("team")["write_plaque"](tmp_path, model, writer)

    assert (tmp_path / "plaque.txt").read_text() == "Opened in 1890. Restored in 1953."
    assert (result.value, result.usage.model_calls) == ("Written.", 4)
    assert ["write_file" in prompt.actions for prompt in [*model.prompts, writer.prompts[0]]] == [False, False, True]


@pytest.mark.parametrize("name", ["calculator", "quiz_grader", "team"])
def test_an_example_that_needs_a_model_says_how_to_set_one(name, tmp_path):
    ended = script(name, tmp_path)

    assert ended.returncode == 1
    assert "LANGUR_MODEL" in ended.stderr
    assert "Traceback" not in ended.stderr
