"""Values keep their meaning between steps, through a save, and into a typed result."""

import functools
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

import pytest
from pydantic import BaseModel, Field, SecretStr

from langur import Action, Langur, action
from langur.errors import LangurError, PlanError, RunFailed
from langur.testing import ScriptedModel


def giving(value):
    return Action.from_function(action(effect="read")(lambda: value), "give")


def value_of(plan, *tools, **options):
    return Langur(plan=plan, **options).use(*tools).run().value


class Line(BaseModel):
    day: date
    amount: Decimal
    discount: int = Field(default=0, serialization_alias="discountPercent")


@pytest.mark.parametrize(
    "value",
    [
        Decimal("12345678901234567890.10"),
        {101: Decimal("9.50"), 2.5: {(1, "a"): b"x"}, "101": None, Decimal("1.10"): [{True: float("inf")}]},
    ],
)
def test_decimals_and_keys_survive_a_store_and_a_save(value, tmp_path):
    options = {"store": tmp_path / "runs.db", "run_id": "one"}
    agent = Langur(plan="x = give()\nask('On?')\nreturn [x, inputs.y]", inputs={"y": value}, **options)
    (request,) = agent.use(giving(value)).run().requests
    loaded = Langur.from_json(Langur(**options).to_json(), use=[giving(None)])
    assert repr(loaded.answer(request.id, "yes").run().value) == repr([value, value])


def test_the_planner_is_told_of_decimals_and_number_keys():
    def stock(price: Decimal) -> dict[int, Decimal]:
        return {}

    model = ScriptedModel(plans=["return 1"])
    Langur("Count", llm_config=model, inputs={"by_id": {1: Decimal(1)}}).use(stock).run()
    assert "stock(price: Decimal) -> dict[int, Decimal]" in model.prompts[0].actions
    assert model.prompts[0].inputs == {"by_id": "dict[int, Decimal]"}


def test_an_argument_keeps_its_type_unless_the_action_asks_for_another():
    got = []

    def take(cell: Any, text: str, number: float) -> None:
        got.append((cell, text, number))

    schema = {"properties": {"n": {"type": "number"}, "exact": {}, "day": {"type": "string"}}}
    wire = Action.from_schema("wire", schema, got.append)
    plan = "d, n = date(2027, 1, 5), Decimal('9.50')\ntake([d, n], d, n)\nwire(n, n, d)"
    value_of(plan, take, wire)
    assert got == [
        ([date(2027, 1, 5), Decimal("9.50")], "2027-01-05", 9.5),
        {"n": 9.5, "exact": "9.50", "day": "2027-01-05"},
    ]
    assert type(got[0][0][0]) is date


def test_a_model_passes_from_one_action_to_the_next_whole():
    line = Line(day=date(2027, 1, 5), amount=Decimal("9.50"), discount=15)

    def same(lines: dict[str, list[Line]] | None) -> bool:
        return lines == {"a": [line]}

    assert value_of("return [same({'a': [give()]}), give().amount + 1]", giving(line), same) == [True, Decimal("10.50")]


def test_a_hidden_value_is_refused_and_never_replaced():
    class Account(BaseModel):
        password: SecretStr

    with pytest.raises(RunFailed, match=r"at \['password'\] cannot be saved: it is a SecretStr"):
        value_of("return give()", giving(Account(password="made-up")))


@pytest.mark.slow
def test_numpy_and_pandas_values_pass_with_their_meaning():
    import numpy as np
    import pandas as pd

    table = pd.DataFrame({"no": pd.array([1, None]), "paid": pd.to_datetime(["2026-03-02", None])})
    given = [np.array([2, 3]).sum(), np.array([[0.5]]), {np.int64(1): np.True_}, table["paid"].to_numpy("M8[ns]")]
    given += [table, table.groupby("no")["no"].count(), table["no"]]
    assert value_of("return give()", giving(given)) == [
        *(5, [[0.5]], {1: True}, ["2026-03-02T00:00:00", None]),
        *([{"no": 1, "paid": "2026-03-02T00:00:00"}, {"no": None, "paid": None}], {1: 1}, [1, None]),
    ]


def test_an_async_generator_gives_a_list():
    async def pages(count: int) -> AsyncIterator[int]:
        for number in range(count):
            yield number

    assert value_of("return pages(2)", pages) == [0, 1]


def test_the_run_keeps_its_time_zone_by_name(monkeypatch):
    def move_to(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    try:
        move_to("Europe/Berlin")
        agent = Langur(plan="ask('On?')\nreturn [str(datetime.fromtimestamp(t)) for t in (1782858600, 1769898600)]")
        wanted = [str(datetime.fromtimestamp(t)) for t in (1782858600, 1769898600)]
        (request,) = agent.run().requests
        move_to("Asia/Tokyo")
        assert Langur.from_json(agent.to_json()).answer(request.id, "yes").run().value == wanted
    finally:
        monkeypatch.undo()
        time.tzset()


def test_a_variable_that_is_a_type_has_no_other_use():
    with pytest.raises(PlanError, match="line 3: 'fields' is a type"):
        value_of("fields = {'name': str}\nrow = think('Who?', returns=fields)\nreturn list(fields)")


def test_a_misnamed_input_is_refused_even_if_the_plan_holds_its_name():
    agent = Langur(plan="return inputs.customer_id  # the customer", inputs={"customer_id": "ann"})
    with pytest.raises(LangurError, match="Did you mean 'customer_id'"):
        agent.fresh({"customer": "bob"})


def test_what_a_partial_binds_reaches_neither_the_planner_nor_the_plan():
    def forecast(town: str, api_key: str, **more: str) -> str:
        return api_key[:2]

    tool = Action.from_function(functools.partial(forecast, api_key="sk-made-up"), "forecast")
    model = ScriptedModel(plans=["return forecast('Visby')"])
    assert Langur("Weather", llm_config=model).use(tool).run().value == "sk"
    assert "api_key" not in model.prompts[0].actions
    with pytest.raises(RunFailed, match="no parameter 'api_key'"):
        value_of("return forecast('Visby', api_key='mine')", tool)


@dataclass
class Report:
    kind: Literal["month", "year"]
    lines: list[Line]
    note: str = ""


def test_a_typed_result_is_an_instance_and_its_names_work_in_think():
    plan = "return Report(kind='month', lines=think('Read it', 'text', returns=list[Line]))"
    model = ScriptedModel(plans=[plan], think=lambda *_: [{"day": "2027-01-05", "amount": "9.50"}])
    agent = Langur("Report", llm_config=model, returns=Report)
    wanted = Report("month", [Line(day=date(2027, 1, 5), amount=Decimal("9.50"))])
    assert agent.run().value == agent.fresh().run().value == wanted
    assert Langur.from_json(agent.to_json(), returns=Report).result.value == wanted
    assert model.prompts[0].returns.startswith("Report") and "Line = {" in model.prompts[0].returns


@pytest.mark.parametrize("wrong", ["{'kind': 'week', 'lines': []}", "{'kind': 'year', 'lines': [], 'notes': 'x'}"])
def test_a_result_that_does_not_fit_is_a_failure_that_can_be_repaired(wrong):
    model = ScriptedModel(plans=[f"return {wrong}", "return {'kind': 'year', 'lines': []}"])
    assert Langur("Report", llm_config=model, returns=Report).run().value == Report("year", [])
    assert "the plan must return" in model.prompts[1].breakdown.error


def test_think_gives_exact_decimals_and_checked_dates():
    answers = iter([{"sum": 9.5, "day": "5 January"}, {"sum": "9.50", "day": "2027-01-05"}])
    model = ScriptedModel(think=lambda *_: next(answers))
    plan = "return think('Read it', 'text', returns={'sum': Decimal, 'day': date})"
    assert repr(value_of(plan, llm_config=model)) == repr({"sum": Decimal("9.50"), "day": "2027-01-05"})


def test_a_duration_equals_its_iso_text():
    plan = "return [give() == timedelta(minutes=90), give() != timedelta(hours=1), repr(timedelta(1))]"
    assert value_of(plan, giving(timedelta(hours=1.5))) == [True, True, "datetime.timedelta(days=1)"]


def test_a_decimal_that_a_schema_wants_as_text_has_no_exponent():
    schema = {"properties": {"amounts": {"type": "array", "items": {"type": "string"}}}}
    send = Action.from_schema("send", schema, lambda arguments: arguments["amounts"])
    plan = "return send([Decimal('100').normalize(), Decimal('0.00000001')])"
    assert Langur(plan=plan).use(send).run().value == ["100", "0.00000001"]
