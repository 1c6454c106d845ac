"""What a command asks a person, and what their typed answers mean."""

import sys
from typing import Any, Literal

from langur.agent import Langur
from langur.cli.inputs import guess
from langur.cli.options import pairs
from langur.cli.output import say, say_diff
from langur.data.schemas import Schema, describe
from langur.errors import LangurError, StoreError
from langur.graph import CognitionGraph
from langur.graph.nodes import Request, TaskNode
from langur.runtime.requests import YES_OR_NO, ask_at_terminal, read_typed, schema_of
from langur.settings import Settings
from langur.system.terminal import drop_typed_ahead

Choice = Literal["yes", "no", "preview"]

_END_OF_INPUT = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
_SPEAKING = ("ask", "terminal.input", "terminal.output")


def first_write_is_ahead(graph: CognitionGraph) -> bool:
    """Say whether the plan may write and has not yet. A subtask that may write changes nothing just by starting."""
    writes = [step for step in graph.steps() if step.effect == "write" and step.action not in _SPEAKING]
    earlier = [step for step in graph.earlier_steps() if step.effect == "write"]
    return bool(writes) and not any(step.started and step.action != "subtask" for step in writes + earlier)


def choose(question: str, *, again: bool) -> Choice:
    """Ask for yes, no or a preview. The end of the input means no."""
    drop_typed_ahead()
    question = f"{question} [y/n] (or p to preview {'again' if again else 'its writes'})"
    while True:
        try:
            text = ask_at_terminal(question, {"type": "string"})
            if text.strip().lower() in ("p", "preview"):
                return "preview"
            return "yes" if read_typed(text, YES_OR_NO) else "no"
        except EOFError:
            say("")
            return "no"
        except ValueError as error:
            say(str(error))


def settle_requests(agent: Langur) -> bool:
    """Ask for each answer that the run waits for. Return False if the person leaves one open."""
    for request in agent.requests:
        drop_typed_ahead()
        say_request(agent, request)
        while True:
            try:
                text = ask_at_terminal(f"Answer ({hint(request)}; {_END_OF_INPUT} for later):", {"type": "string"})
                answer, result = read_answer(request, text), None
                if request.kind == "in_doubt" and answer == "done" and request.schema:
                    result = ask_at_terminal(f"What did {request.action} give?", request.schema)
                agent.answer(request.id, answer, result=result)
                break
            except EOFError:
                say("")
                return False
            except StoreError:
                raise
            except LangurError as error:
                say(str(error), "red")
    return True


def say_request(agent: Langur, request: Request, prefix: str = "") -> None:
    task = agent.graph.by_id.get(request.node)
    if (
        request.kind == "repair"
        and isinstance(task, TaskNode)
        and task.fault
        and task.plan != request.arguments["plan"]
    ):
        say(f"{prefix}The plan failed: {agent.graph.explain(task.fault)}", "yellow")
        say_diff(task.plan or "", request.arguments["plan"])
        say("Run the repaired plan instead?", "yellow")
    else:
        say(prefix + request.message.removesuffix(" Answer with a larger Budget."), "yellow")


def hint(request: Request) -> str:
    by_kind = {"in_doubt": "retry, done or fail", "budget": "new limits, such as steps=500 cost=2"}
    schema = schema_of(request)
    if request.kind in by_kind:
        return by_kind[request.kind]
    if schema.get("type") == "boolean":
        return "yes or no"
    return "your reply" if schema == {"type": "string"} else f"a value of {describe(schema)}"


def read_answer(request: Request, text: str) -> Any:
    if request.kind != "budget":
        return _read(text, schema_of(request))
    words = text.replace(",", " ").split() if "=" in text else [f"{request.action}={text}"]
    return Settings(budget=dict(pairs("A budget", "steps=500", words))).budget


def read_result(request: Request, text: str) -> Any:
    """Read what a step in doubt gave, as the type that its action returns."""
    return _read(text, request.schema) if request.schema else guess(text)


def _read(text: str, schema: Schema) -> Any:
    try:
        return read_typed(text, schema)
    except ValueError as error:
        raise LangurError(str(error)) from None
