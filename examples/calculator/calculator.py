"""A connector of your own. The model plans once, and the saved plan then runs on other numbers without it."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from langur import Connector, Langur, Result, action
from langur.errors import LangurError
from langur.llm import LLMConfig, Model

TASK = "With the calculator, share a bill of inputs.bill and a 15% tip among inputs.people. Return one share."


class Calculator(Connector):
    """Arithmetic on two numbers."""

    @action(effect="pure")
    def add(self, x: float, y: float) -> float:
        return x + y

    @action(effect="pure")
    def multiply(self, x: float, y: float) -> float:
        return x * y

    @action(effect="pure")
    def divide(self, x: float, y: float) -> float:
        """Divide x by y."""
        return x / y


def share_bills(folder: Path, llm_config: LLMConfig | Model | None = None) -> list[Result]:
    agent = Langur(TASK, llm_config=llm_config, inputs={"bill": 120, "people": 4}).use(Calculator())
    first = agent.run()
    print(f"{agent.plan}\n")
    agent.save(folder / "agent.json")
    second = Langur.load(folder / "agent.json").fresh({"bill": 300, "people": 6}).run()
    return [first, second]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        try:
            for result in share_bills(Path(scratch)):
                print(f"Each pays {result.value}. Model calls: {result.usage.model_calls}")
        except LangurError as error:
            sys.exit(str(error))
