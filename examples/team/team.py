"""A team of two. The researcher can only read the archive, the writer has only the drafts, and the lead has neither."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from langur import Budget, Langur, Result, Signal
from langur.connectors import Workspace
from langur.errors import LangurError
from langur.llm import LLMConfig, Model

HERE = Path(__file__).resolve().parent
TASK = "Find out the history of the Mill Lane footbridge, and have two sentences for its plaque written to plaque.txt."


def write_plaque(
    drafts: Path, llm_config: LLMConfig | Model | None = None, writer_config: LLMConfig | Model | None = None
) -> Result:
    # A member without a model of its own uses the lead's. The lead's budget covers all three.
    researcher = Langur("Finds facts in the town's archive.", name="researcher")
    researcher.use(Workspace(path=HERE / "archive", read_only=True))
    writer = Langur("Writes short, plain texts and files them.", llm_config=writer_config, name="writer")
    writer.use(Workspace(path=drafts))

    lead = Langur(TASK, llm_config=llm_config, budget=Budget(model_calls=12)).use(researcher, writer)
    lead.run(until=Signal.PLAN_DONE)
    print(f"{lead.plan}\n")
    return lead.run()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        try:
            result = write_plaque(Path(scratch))
            if result.requests:
                sys.exit(result.requests[0].message)
            print(Workspace(path=scratch).read_file("plaque.txt"))
        except LangurError as error:
            sys.exit(str(error))
    print(f"The three agents made {result.usage.model_calls} model calls.")
