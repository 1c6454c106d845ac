"""From a command's arguments to an agent."""

import os
from pathlib import Path

from langur.agent import Langur
from langur.cli.inputs import read_inputs
from langur.connectors import Workspace
from langur.errors import LangurError
from langur.llm import LLMConfig


def open_agent(target: str, *, workspace: Path | None, model: str | None, pairs: list[str], fresh: bool) -> Langur:
    config = None if model is None else LLMConfig.parse(model)
    use = [Workspace(path=workspace)] if workspace else []
    if not names_a_file(target):
        return Langur(target, llm_config=config, inputs=read_inputs(pairs, {})).use(use)

    saved = Langur.load(target, use=use, llm_config=config)
    run = saved.graph.run
    inputs = read_inputs(pairs, run.inputs)
    if fresh:
        return saved.fresh(inputs)
    if inputs.items() <= run.inputs.items():
        return saved
    if run.now is not None:
        raise LangurError(f"The run in {target} began with other inputs. Add --fresh for a new run of its plan.")
    return Langur.load(target, use=use, llm_config=config, inputs=inputs)


def names_a_file(target: str) -> bool:
    """A mistyped `plan.json` must not go to the model as a task, but `Summarise sales.json` must."""
    path = os.path.expanduser(target)
    like_a_path = len(target.split()) == 1 or os.path.isdir(os.path.dirname(path))
    return os.path.isfile(path) or (like_a_path and target.lower().endswith(".json"))
