"""Total a folder of bills: a PDF, an email with a CSV statement, a web page and a picture of a receipt.

The plan is given, and only the picture needs a model. Pass --pictures to have one read it.
"""

import sys
from pathlib import Path

from langur import Langur, Result
from langur.connectors import Workspace
from langur.errors import LangurError
from langur.llm import LLMConfig, Model

HERE = Path(__file__).resolve().parent

PLAN = """
totals = {}
# A PDF's text keeps each amount on the line of its label
for path in workspace.list_files("*.pdf"):
    lines = [line for line in workspace.read_file(path).splitlines() if "Total due" in line]
    totals[path] = Decimal(lines[0].split()[-1])
# An attachment is read like a file. Titles, total rows and amounts such as "1.080,00 EUR" need no code
tables = workspace.list_files("*.html")
for path in workspace.list_files("*.eml"):
    tables = tables + [f"{path}#{name}" for name in workspace.read_json(path)["attachments"]]
for path in tables:
    totals[path] = sum(row["amount"] for row in workspace.read_table(path, {"amount": "decimal"}))
for path in workspace.list_files("*.png"):
    if inputs.pictures:
        totals[path] = think("What is the total of this receipt?", workspace.read_image(path), returns=Decimal)
    else:
        totals[path] = None
return totals
"""


def total_bills(folder: Path, *, pictures: bool = False, llm_config: LLMConfig | Model | None = None) -> Result:
    agent = Langur(plan=PLAN, inputs={"pictures": pictures}, llm_config=llm_config)
    return agent.use(Workspace(path=folder, read_only=True)).run()


if __name__ == "__main__":
    try:
        result = total_bills(HERE / "workspace", pictures="--pictures" in sys.argv[1:])
    except LangurError as error:
        sys.exit(str(error))
    for name, total in result.value.items():
        print(f"{name}: {'not read without --pictures' if total is None else total}")
