"""Make the pictures in this folder: python static/make_pictures.py. It needs Playwright, and chromium on PATH.

The runs are real, on the examples' files. The model is a scripted one that takes a set time to answer.
"""

import asyncio
import re
import runpy
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from langur import Langur, Signal, view
from langur.connectors import Workspace
from langur.testing import ScriptedModel

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
QUIZ_PLAN = """rubric = workspace.read_file("rubric.txt")
grades = []
for path in workspace.list_files("quizzes/*.txt"):
    quiz = workspace.read_file(path)
    grade = think("Grade this quiz.", rubric, quiz,
                  returns={"student": str, "points": int})
    grades.append(grade)
workspace.write_table("grades.csv", grades)
return f"Graded {len(grades)} quizzes."
"""


async def grade(instruction: str, data: list[str]) -> dict[str, object]:
    points = len(re.findall("mercury|56|fifty-six|co2|carbon dioxide", data[1].lower()))
    await asyncio.sleep(0.3 + 0.1 * points)
    return {"student": data[1].split()[1], "points": points}


def workspace(example: str, scratch: Path) -> Workspace:
    return Workspace(path=shutil.copytree(EXAMPLES / example / "workspace", scratch / example))


def graded_quizzes(scratch: Path) -> Langur:
    task = runpy.run_path(str(EXAMPLES / "quiz_grader/quiz_grader.py"))["TASK"]
    model = ScriptedModel(plans=[QUIZ_PLAN], think=grade)
    agent = Langur(task, llm_config=model).use(workspace("quiz_grader", scratch))
    agent.run()
    return agent


def planned_invoices(scratch: Path) -> Langur:
    agent = Langur.load(EXAMPLES / "invoices/agent.json", use=[workspace("invoices", scratch)])
    agent.run(until=Signal.PLAN_DONE)
    return agent


def main() -> None:
    with TemporaryDirectory() as scratch:
        graded_quizzes(Path(scratch, "first"))  # so that loading the model's runtime is not in the timeline
        quizzes, invoices = graded_quizzes(Path(scratch)), planned_invoices(Path(scratch))
    (HERE / "invoices.svg").write_text(view.svg(invoices.graph), encoding="utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, agent, scheme, step in [
            ("viewer", quizzes, "light", "path[0].grade"),
            ("viewer-dark", quizzes, "dark", "path[0].grade"),
            ("plan", invoices, "light", ""),
        ]:
            size = {"width": 1280, "height": 860}
            page = browser.new_page(viewport=size, device_scale_factor=1.5, color_scheme=scheme, offline=True)
            page.set_content(view.html(agent.graph))
            if step:
                page.fill("#search", step)
                page.press("#search", "Enter")
                page.press("#search", "Escape")
                page.evaluate("document.activeElement.blur()")
            page.screenshot(path=HERE / f"{name}.png")


if __name__ == "__main__":
    main()
