"""Fix a failing test in a small repository. The tests run in a sandbox, and the model writes the edit."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from langur import Langur, Result, Signal
from langur.connectors import Shell, Workspace
from langur.errors import LangurError
from langur.llm import LLMConfig, Model

HERE = Path(__file__).resolve().parent
TASK = "`python -m unittest` fails. Fix the code, not the tests, and confirm that they pass."


def fix_test(folder: Path, llm_config: LLMConfig | Model | None = None) -> Result:
    agent = Langur(TASK, llm_config=llm_config).use(Workspace(path=folder), Shell(path=folder, programs=["python"]))
    agent.run(until=Signal.PLAN_DONE)
    print(f"{agent.plan}\n")
    return agent.run()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(HERE / "workspace", Path(scratch, "workspace"))
        try:
            result = fix_test(folder)
        except LangurError as error:
            sys.exit(str(error))
        if result.status == "waiting":
            sys.exit("The run waits for approval. Commands need it where bubblewrap is not installed.")
        print((folder / "stats.py").read_text(encoding="utf-8"))
    print(result.value)
