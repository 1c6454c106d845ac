"""What actions can take and give, and how connectors offer them."""

import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date
from enum import Enum
from pathlib import Path
from typing import Any, Literal

import pytest
from model_server import ModelServer
from pydantic import BaseModel, ConfigDict, Field

from langur import Action, ActionContext, Connector, Langur, Signal, action
from langur.connectors import LLM, Terminal
from langur.errors import LangurError, PlanError, RunFailed
from langur.testing import ScriptedModel


class Colour(Enum):
    RED = "red"


class Parcel(BaseModel):
    model_config = ConfigDict(strict=True)
    colour: Colour
    due: date = Field(alias="dueDate")


@dataclass
class Size:
    width: float


class Calculator(Connector):
    """Does sums."""

    offset: int = 0

    @action(effect="pure", tags=["basic"])
    def add(self, a: float, b: float) -> float:
        """Add two numbers."""
        return a + b + self.offset

    @action(effect="pure")
    async def negate(self, a: float) -> float:
        return -a


def run(plan, *things, **options):
    return Langur(plan=plan, **options).use(*things).run().value


def offered(*things):
    model = ScriptedModel(plans=["pass"])
    Langur("Look", llm_config=model).use(*things).run()
    return model.prompts[0]


def test_arguments_arrive_as_their_declared_types():
    seen = []

    def ship(parcel: Parcel, size: Size, level: Literal[1, 2], ratio: float, count: int | None, to: Path | int):
        seen.extend([parcel, size, level, ratio, count, to])

    run("ship({'colour': 'red', 'dueDate': date(2024, 5, 1)}, {'width': 2}, 2, 3, None, 'a/b')", ship)
    assert seen == [Parcel(colour=Colour.RED, dueDate=date(2024, 5, 1)), Size(2.0), 2, 3.0, None, Path("a/b")]
    assert type(seen[3]) is float


def test_a_model_that_one_action_returns_fits_the_next():
    def make() -> Parcel:
        return Parcel(colour=Colour.RED, dueDate=date(2024, 5, 1))

    def weekday(parcel: Parcel) -> int:
        return parcel.due.isoweekday()

    assert run("parcel = make()\nreturn [weekday(parcel), parcel.colour]", make, weekday) == [3, "red"]
    assert '"dueDate": str(format=date)}' in offered(make).actions  # so that a plan can pick a field


def test_postponed_annotations_give_the_same_schema():
    def eager(parcel: Parcel, ctx: ActionContext, level: Literal[1, 2] | None = None, to: Path = Path()): ...

    def postponed(
        parcel: "Parcel", ctx: "ActionContext", level: "Literal[1, 2] | None" = None, to: "Path" = Path()
    ): ...

    assert offered(postponed).actions == offered(eager).actions.replace("eager", "postponed")
    assert "ctx" not in offered(eager).actions


def test_a_hint_that_cannot_be_resolved_fails_at_registration():
    def broken(thing: "Nowhere"): ...  # noqa: F821

    with pytest.raises(LangurError, match=r"'broken'.*Nowhere"):
        Langur().use(broken)


def test_parameters_may_have_any_name_and_kind():
    def odd(first, /, config, name, args, schema, model_config, _id, self, *rest: int, ctx=0, **more):
        return [first, config, name, args, schema, model_config, _id, self, rest, ctx, more]

    assert run("return odd(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ctx=11, **{'a-b': 12})", odd) == [
        *range(1, 9), [9, 10], 11, {"a-b": 12},
    ]  # fmt: skip


def test_an_omitted_argument_stays_omitted_and_null_stays_null_after_a_reload():
    seen = []
    schema = {"properties": {"from": {"type": ["string", "null"]}, "cc": {"type": "string", "default": "x"}}}
    send = Action.from_schema("mail.send-now", schema, seen.append)
    agent = Langur(plan="mail.send_now(**{'from': None})\nmail.send_now()").use(send)
    agent.run(until=Signal.PLAN_DONE)
    Langur.from_json(agent.to_json(), use=[send]).run()
    assert seen == [{"from": None}, {}]


def test_a_computed_argument_that_does_not_fit_fails_before_the_call():
    with pytest.raises(RunFailed, match=r"valid number.*'seven'.*\['b'\]"):
        run("add(1, 'seven'.lower())", Calculator())


def test_subclasses_inherit_and_override_actions_and_two_of_a_kind_keep_apart():
    class Loud(Calculator):
        def negate(self, a: float) -> float:
            return -10 * a

    plan = "return [loud.add(1, 2), loud.negate(1), tipped.add(1, 2)]"
    assert run(plan, Loud(), Calculator(name="tipped", offset=100)) == [3, -10, 103]
    with pytest.raises(PlanError, match=r"ambiguous. Write loud.add or tipped.add"):
        run("add(1, 2)", Loud(), Calculator(name="tipped"))
    with pytest.raises(LangurError, match="name="):
        Langur().use(Calculator(), Calculator(offset=1))


def test_enable_and_disable_chain_and_refuse_a_typo():
    actions = offered(Calculator().disable("basic", "negate").enable("negate")).actions
    assert "calculator.negate" in actions
    assert "calculator.add" not in actions
    with pytest.raises(LangurError, match="Did you mean 'negate'"):
        Calculator().disable("negat")


def test_the_terminal_prints_any_value_and_the_planner_is_told_to_deliver_through_it(capsys):
    terminal = Terminal().disable("input")
    run("terminal.output({'n': 1})\noutput('a\\x1b[2J')", terminal)
    assert capsys.readouterr().out == '[OUTPUT] {"n": 1}\n[OUTPUT] a\\x1b[2J\n'
    assert offered(terminal).deliver == "terminal.output"
    assert offered(Calculator()).deliver is None


def test_an_action_with_a_context_sees_its_purpose_and_every_earlier_result():
    seen = []

    @action(effect="read")
    def peek(ctx: ActionContext) -> None:
        seen.append((ctx.purpose, ctx.ctx, ctx.key))

    Langur("Sum up", plan="add(40, 2)\npeek()  # Check the sum\npeek()\nnegate(7)").use(Calculator(), peek).run()
    (purpose, history, key), (text, _, other_key) = seen
    assert (purpose, text) == ("Check the sum", "peek()")
    assert "Sum up" in history and "42" in history and "-7" not in history
    assert key != other_key


def test_the_llm_connector_thinks_over_the_history_and_is_counted():
    model = ScriptedModel(think=lambda instruction, data: f"{instruction}: {'42' in data[0]}")
    result = Langur(plan="add(40, 2)\nreturn llm.think()  # Explain", llm_config=model).use(Calculator(), LLM()).run()
    assert (result.value, result.usage.model_calls) == ("Explain: True", 1)


def test_an_action_can_call_baml_with_the_agents_registry():
    import langur.baml_client as baml

    async def ponder(ctx: ActionContext) -> str:
        options = {"client_registry": ctx.cg.get_client_registry()}
        return await baml.b.Think(context=ctx.ctx, description=ctx.purpose, baml_options=options)

    with ModelServer("Deep.") as server:
        assert run("return ponder()  # Muse", ponder, llm_config=server.config()) == "Deep."
    assert "Muse" in server.requests[0].text


def test_an_action_can_run_on_the_callers_thread_and_context_variables_reach_every_action():
    user = ContextVar("user")
    user.set("kim")
    with closing(sqlite3.connect(":memory:")) as database:

        @action(thread="caller")
        def query() -> Any:
            return database.execute("SELECT ?", [user.get()]).fetchone()[0]

        def elsewhere() -> list:
            return [user.get(), threading.current_thread() is threading.main_thread()]

        assert run("return [query(), elsewhere()]", query, elsewhere) == ["kim", ["kim", False]]


def test_an_action_cannot_change_the_plans_values():
    def spoil(rows: Any) -> None:
        rows.clear()

    assert run("rows = [1]\nspoil(rows)\nreturn rows", spoil) == [1]


def test_connectors_stay_open_while_paused_and_close_at_the_end():
    log = []

    class Line(Calculator):
        async def open(self):
            log.append("open")

        async def close(self):
            log.append("close")

    agent = Langur(plan="return add(1, 2)").use(Line())
    agent.run(until=Signal.PLAN_DONE)
    assert log == ["open"]
    agent.run()
    assert log == ["open", "open", "close"]


@pytest.mark.parametrize("collecting", [True, False])
def test_importing_leaves_the_garbage_collector_as_it_was(collecting):
    program = (
        f"import gc\n{collecting} or gc.disable()\nfrom langur import Langur\nassert gc.isenabled() is {collecting}"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
