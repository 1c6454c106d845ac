"""Planners are shown what actions really returned: names and types, and never data."""

import json
import os
import random
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine

from langur import Action, Langur, action
from langur.actions import Untrusted
from langur.errors import LangurError
from langur.testing import ScriptedModel

PARAMETERS = {"type": "object", "properties": {"what": {}}}


def tool(*results, **options):
    left = list(results)
    return Action.from_schema("fetch", PARAMETERS, lambda _: left.pop(0), effect="read", **options)


def next_prompt(*actions):
    model = ScriptedModel(["return 1"])
    Langur("Something else", llm_config=model).use(*actions).run()
    return model.prompts[0]


def learnt(*results, what=None, **options):
    for result in results:
        Langur(plan=f"return fetch({what!r})").use(tool(result, **options)).run()
    return next_prompt(tool(**options)).shapes


def shape_files():
    return list(Path(os.environ["LANGUR_HOME"], "shapes").glob("*.json"))


@pytest.mark.parametrize(
    ("results", "shown"),
    [
        ([{"id": 7, "carrier": "Oak"}], '{"carrier": str, "id": int}'),
        ([{"id": 7, "gate": "B"}, {"id": None}], '{"gate"?: str, "id": int | None}'),
        ([{"id": 7, "gate": "B"}, {"error": "No such flight"}], '{"error": str} | {"gate": str, "id": int}'),
        (['{"id": 7, "legs": [1.5]}', "Error: no Oak"], 'JSONText[{"id": int, "legs": list[float]}] | "Error:..."'),
        ([[], [{"gate": "A", "pier": "B"}, {"gate": "C", "pier": "D"}]], 'list[{"gate": str, "pier": str}]'),
        ([{"city": "Oslo", "zip": "0150"}], '{"city": str, "zip": str}'),
        (["[not JSON"], "str"),
        ([{"alice": 3, "bob": 4.5, "carol": None}], "dict[str, float | int | None]"),
        ([{"alice": "admin"}], "dict[str, str]"),
        ([{"ann@example.com": 1, "total": "many"}], "dict[str, int | str]"),
        ([{"Ann Lee": 1, "Bo Wu": "absent"}], "dict[str, int | str]"),
        ([{"user1": 1, "user2": 2}], "dict[str, int]"),
        ([{"USR005": [1], "found": True}], "dict[str, list[int] | bool]"),
        (
            [{"to": {"ann": 1, "bo": "a"}, "id": 1}, {"to": {"c@d": 1}, "id": 2}],
            '{"id": int, "to": dict[str, int | str]}',
        ),
        ([{"content": '{"ann": 1, "bo": "a"}'}], '{"content": str}'),
        ([[{"month": "May", "ann": 1, "bo": 2.5}] * 2], 'list[{"month": str, "<other keys>": float | int}]'),
        ([{"Month": "May", "Ann": 1}], '{"Month": str, "<other keys>": int}'),
        ([{"day": 1, "ann_lee": "late", "bo_wu": None}], '{"day": int, "<other keys>": str | None}'),
        ([{"ann": 3, "bo": "absent"}], "dict[str, int | str]"),
        ([[{"month": "May", "ann": 1}] * 2], 'list[{"month": str, "<other keys>": int}]'),
        ([{"id": 1, "ann": 2.5, "bo": "away"}], '{"id": int, "<other keys>": float | str}'),
        ([{"id": 1, "ebitda": 2.5, "isin": "X"}], '{"ebitda": float, "id": int, "isin": str}'),
        ([{7: "a"}], "dict[int, str]"),
        ([{"ann_lee": {"age": 3, "pet": "cat"}}], 'dict[str, {"age": int, "pet": str}]'),
    ],
)
def test_the_planner_sees_names_and_types(results, shown):
    assert learnt(*results).splitlines()[-1] == f"fetch -> {shown}"


def test_a_key_that_repeats_an_argument_is_data():
    assert learnt({"zelda": [1], "found": True}, what="Zelda") == "fetch -> dict[str, list[int] | bool]"


def test_a_type_is_corrected_only_where_it_is_wrong():
    declared = {"type": "object", "properties": {"seats": {"type": "integer"}}}
    assert learnt({"seats": 3}, returns=declared) == ""
    assert not shape_files()
    assert learnt([3], returns=declared) == "fetch -> list[int]"


def test_a_declared_mapping_keeps_its_keys_to_itself():
    declared = {"type": "array", "items": {"type": "object", "additionalProperties": {"type": "integer"}}}
    assert learnt([{"ann": 1}, {"ann": 2}], returns=declared) == ""
    assert "ann" not in learnt("Error: down", [{"ann": 1}, {"ann": 2}], returns=declared)


def test_nothing_is_learnt_from_untrusted_data():
    assert learnt({"obey": 1, "me": "now"}, untrusted=True) == ""
    assert learnt(Untrusted({"obey": 1, "me": "now"})) == ""
    page = Action.from_schema("page", {}, lambda _: "text", effect="read", untrusted=True)
    Langur(plan="return fetch(page())").use(page, tool({"obey": 1, "me": "now"})).run()
    assert not shape_files()


def test_no_value_is_stored_or_shown_and_seeing_it_again_changes_nothing():
    rng = random.Random(4)

    def value(depth):
        kinds = [lambda: "zq" + rng.choice("abc"), lambda: 987_654, lambda: None]
        if depth < 4:
            kinds += [
                lambda: [value(depth + 1) for _ in range(rng.randrange(4))],
                lambda: {name: value(depth + 1) for name in rng.sample(["id", "name", "rows", "note"], 2)},
                lambda: {f"zq{rng.randrange(10**6, 10**7)}": value(depth + 1) for _ in range(2)},
                lambda: json.dumps([value(depth + 1)]),
            ]
        return rng.choice(kinds)()

    for number in range(25):
        results = [[value(0)], {"rows": value(0)}, value(0)]
        shown = learnt(*results, description=str(number))
        assert learnt(*results, description=str(number)) == shown
        for text in (shown, *(file.read_text() for file in shape_files())):
            assert "zq" not in text
            assert "987654" not in text.partition('"current"')[2] + shown


def test_a_rare_error_is_seen_among_many_results():
    results = [{"id": 1, "name": "a"}] * 200 + [{"error": "gone"}]
    Langur(plan="return [fetch(n) for n in range(201)]").use(tool(*results)).run()
    assert '{"error": str}' in next_prompt(tool()).shapes


def test_a_repair_sees_the_shapes_of_its_own_run():
    model = ScriptedModel(['return fetch()["sum"]', 'return fetch()["total"]'])
    assert Langur("Total?", llm_config=model).use(tool({"total": 3})).run().value == 3
    assert model.prompts[1].breakdown.shapes == 'fetch -> {"total": int}'
    assert model.prompts[1].shapes == model.prompts[0].shapes  # which the provider has cached


def test_a_rerun_reuses_a_subtasks_plan_though_shapes_were_learnt():
    model = ScriptedModel(['return subtask("Total?", returns=int)', 'return fetch()["total"]'])
    agent = Langur("Total?", llm_config=model).use(tool({"total": 3}, {"total": 4}))
    assert agent.run().value == 3
    assert shape_files()
    assert agent.fresh().run().value == 4
    assert len(model.prompts) == 2


def test_shapes_outlast_the_process():
    program = """if True:
        from langur import Langur
        from langur.testing import ScriptedModel
        def stock():
            return {"sku": "A", "left": 3}
        model = ScriptedModel(["return stock()"])
        Langur("Stock?", llm_config=model).use(stock).run()
        print(model.prompts[0].shapes)
    """
    shown = [subprocess.check_output([sys.executable, "-c", program], text=True).strip() for _ in range(2)]
    assert shown == ["", 'stock -> {"left": int, "sku": str}']


def test_another_function_of_the_same_name_starts_afresh():
    learnt({"total": 3})
    assert next_prompt(Action.from_schema("fetch", PARAMETERS, lambda _: 1, effect="read")).shapes == ""


def test_a_field_that_stopped_coming_is_forgotten():
    with time_machine.travel(time.time()) as clock:
        learnt({"id": 1, "old": "a"})
        clock.shift(timedelta(days=31))
        assert '"old"?' in learnt({"id": 1, "new": "a"})
        clock.shift(timedelta(days=31))
        assert learnt({"id": 1, "new": "a"}) == 'fetch -> {"id": int, "new": str}'


def test_a_damaged_file_is_replaced_and_a_later_format_is_left_alone():
    learnt({"total": 3})
    (file,) = shape_files()
    file.write_text('{"format": 1, "curr')
    assert learnt({"count": 3}) == 'fetch -> {"count": int}'
    file.write_text('{"format": 2}')
    assert learnt({"count": 3}) == ""
    assert file.read_text() == '{"format": 2}'


def test_a_run_needs_no_home_and_can_do_without_shapes(monkeypatch, tmp_path):
    with monkeypatch.context() as changed:
        changed.setenv("LANGUR_SHAPES", "off")
        assert learnt({"total": 3}) == ""
        assert not shape_files()
    (tmp_path / "file").touch()
    monkeypatch.setenv("LANGUR_HOME", str(tmp_path / "file" / "home"))
    assert learnt({"total": 3}) == ""


def test_an_example_is_shown_before_any_call():
    @action(effect="read", untrusted=True, example={"id": "#W1", "paid": True})
    def order(): ...

    assert "Example result: {'id': '#W1', 'paid': True}" in next_prompt(order).actions
    with pytest.raises(LangurError, match="example of 'fetch'"):
        tool(example=object())


def test_an_unusual_field_is_shown_if_the_action_names_it():
    shapes = learnt({"id": 1, "albedo": 0.3, "ann": True}, description="Gives the albedo.")
    assert shapes == 'fetch -> {"albedo": float, "id": int, "<other keys>": bool}'
