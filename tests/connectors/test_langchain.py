"""LangChain's own tool classes, given to `use()`."""

import os
from typing import Annotated

import pytest
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import (
    BaseTool,
    BaseToolkit,
    InjectedToolArg,
    InjectedToolCallId,
    StructuredTool,
    Tool,
    ToolException,
    tool,
)
from pydantic import BaseModel

from langur import Langur, action
from langur.connectors.langchain import adapt
from langur.errors import LangurError, LoadError, PlanError, RunFailed
from langur.testing import ScriptedModel


@pytest.fixture(autouse=True)
def untraced(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)


class Point(BaseModel):
    x: int
    y: int = 0


@tool
def shift(point: Point, by: int = 1) -> Point:
    """Move a point to the right."""
    return Point(x=point.x + by, y=point.y)


@tool
async def shout(text: str) -> str:
    """Raise the voice."""
    return text.upper()


@tool
def orders(limit: int, user: Annotated[str, InjectedToolArg], config: RunnableConfig) -> list[str]:
    """The user's orders."""
    return [user] * limit


class Count(BaseTool):
    name: str = "count-up"
    description: str = "Add to the count."
    total: int = 0

    def _run(self, by: int, run_manager=None) -> int:
        self.total += by
        return self.total


class DrawingToolkit(BaseToolkit):
    licence: str = "made-up-licence"

    def get_tools(self):
        return [shift, shout]


def run(plan, *things):
    return Langur(plan=plan).use(*things).run().value


def test_every_kind_of_tool_runs_and_keeps_its_result_type():
    schema = {"type": "object", "properties": {"from": {"type": "string"}, "type": {"type": "string"}}}
    echo = StructuredTool(name="echo", description="Echo.", args_schema=schema, func=lambda **given: given)
    reverse, count = Tool("reverse", lambda text: text[::-1], "Reverse a text."), Count()
    plan = 'return shift({"x": 1}), shout("a"), reverse("ab"), count_up(2), count_up(3), echo(**{"from": "x"})'

    assert run(plan, shift, shout, reverse, count, echo) == [{"x": 2, "y": 0}, "A", "ba", 2, 5, {"from": "x"}]
    assert count.total == 5


def test_the_planner_reads_types_and_descriptions_but_no_injected_argument():
    model = ScriptedModel(plans=["return 1"])

    Langur("Look", llm_config=model).use(shift, orders).run()

    shown = model.prompts[0].actions
    assert "orders(limit: int) -> list[str]" in shown
    assert 'by: int = 1) -> {"x": int, "y"?: int}' in shown and "Move a point to the right." in shown


def test_an_injected_argument_comes_from_the_user_and_never_from_the_plan():
    assert run("return orders(2)", adapt(orders, inject={"user": "kim"})) == ["kim", "kim"]
    with pytest.raises(PlanError, match="no parameter 'user'"):
        run('return orders(2, user="ana")', adapt(orders, inject={"user": "kim"}))
    with pytest.raises(RunFailed, match=r"adapt\(tool, inject="):
        run("return orders(2)", orders)


def test_an_argument_that_langchain_would_drop_is_refused():
    @tool
    def deploy(config: str = "production") -> str:
        """Deploy."""
        return config

    assert deploy.invoke({"config": "staging"}) == "production"
    with pytest.raises(RunFailed, match="would drop the argument 'config'"):
        run('return deploy("staging")', deploy)


def test_a_tool_gets_its_call_id_and_gives_its_content():
    @tool(response_format="content_and_artifact")
    def note(text: str, call_id: Annotated[str, InjectedToolCallId]) -> tuple[str, object]:
        """Take a note."""
        return f"{text} {bool(call_id)}", object()

    assert run('return note("a")', note) == "a True"


@pytest.mark.parametrize("handled", [False, True])
def test_a_tools_error_fails_the_step_even_if_the_tool_would_return_it_as_text(handled):
    def pay(amount: int) -> str:
        """Pay."""
        raise ToolException("No funds")

    with pytest.raises(RunFailed, match="No funds"):
        run("return pay(5)", StructuredTool.from_function(pay, handle_tool_error=handled))


def test_a_tool_is_an_untrusted_write_unless_the_user_says_otherwise():
    @tool
    @action(effect="pure")
    def double(n: int) -> int:
        """Double."""
        return 2 * n

    actions = [adapt(shout), adapt(shout, effect="read", untrusted=False), adapt(double)]

    assert [(one.effect, one.untrusted) for one in actions] == [("write", True), ("read", False), ("pure", False)]


def test_a_saved_agent_asks_for_its_tools_and_toolkits_again():
    saved = Langur(plan='return drawing.shout("a"), count_up(1)').use(DrawingToolkit(), Count()).to_json()

    assert "made-up-licence" not in saved
    with pytest.raises(LoadError, match=r"(?s)drawing.*count-up"):
        Langur.from_json(saved).run()
    assert Langur.from_json(saved, use=[DrawingToolkit(), Count()]).run().value == ["A", 1]


def test_a_toolkit_can_be_renamed_and_trimmed():
    pen = adapt(DrawingToolkit(), name="pen").disable("shout")

    assert run('return pen.shift({"x": 0}).x', pen) == 1
    with pytest.raises(PlanError, match="shout"):
        run('pen.shout("a")', pen)


def test_a_runnable_that_is_no_tool_is_refused_with_the_way_out():
    with pytest.raises(LangurError, match="as_tool"):
        Langur("Look").use(RunnableLambda(str))
