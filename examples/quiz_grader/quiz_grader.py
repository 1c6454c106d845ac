"""Grade quizzes by a rubric. Code reads and writes the files, and the model judges each quiz."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from langur import Langur, Result, Signal
from langur.connectors import Workspace
from langur.errors import LangurError
from langur.llm import LLMConfig, Model

HERE = Path(__file__).resolve().parent
TASK = "Grade each quiz by the rubric, and write grades.csv (student, points)."


def grade_quizzes(folder: Path, llm_config: LLMConfig | Model | None = None) -> Result:
    agent = Langur(TASK, llm_config=llm_config).use(Workspace(path=folder))
    agent.run(until=Signal.PLAN_DONE)
    print(f"{agent.plan}\n")
    return agent.run()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(HERE / "workspace", Path(scratch, "workspace"))
        try:
            result = grade_quizzes(folder)
            print(Workspace(path=folder).read_file("grades.csv"))
        except LangurError as error:
            sys.exit(str(error))
    print(f"Graded with {result.usage.model_calls} model calls.")
