"""Pure code says which item it failed on, and reports what its handlers catch."""

import ast
from contextvars import Context

import pytest
from plan_driver import NOW, NoLimits

from langur.plan.frontend.control_flow import ControlFlow
from langur.plan.pure.bounds import LimitReached, meter
from langur.plan.pure.code import compile_pure
from langur.plan.pure.explain import explain
from langur.plan.pure.hidden_names import HELPERS
from langur.plan.pure.items import LoopItem, item_of
from langur.plan.pure.library import PROVIDED


class Recorder(NoLimits):
    def __init__(self):
        super().__init__(NOW)
        self.errors, self.counts = [], []

    def caught(self, error, line, item):
        self.errors.append((explain(error), line, item))

    def count_items(self, line, turns):
        self.counts.append((line, turns))


def run(code, **names):
    context, recorder = Context(), Recorder()
    context.run(meter.set, recorder)
    names["__builtins__"] = PROVIDED | HELPERS
    context.run(exec, compile_pure(ControlFlow().visit(ast.parse(code)).body[0]), names)
    return names, recorder


@pytest.mark.parametrize(
    ("code", "item"),
    [
        ("x = [1 / n for n in [2, 1, 0]]", (1, "n", 2, 0)),
        ("x = {k: 1 / v for k, v in {'a': 1, 'b': 0, 'c': 1}.items()}", (1, "k, v", 1, ("b", 0))),
        ("x = sum(n for n in [1, 'a', 2])", (1, "n", 1, "a")),
        ("x = [[1 / n for n in row] for row in [[1], [0]]]", (1, "row", 1, [0])),
        ("x = [n for n in [1]] + [1 / m for m in range(2)]", (1, "m", 0, 0)),
        ("x = [n for n in [1]][5]", None),
        ("for a, b in [(1, 2), (3,)]:\n    pass", (1, "a, b", 1, (3,))),
        ("for row in [[1], [2, 0]]:\n    for n in row:\n        1 / n", (2, "n", 1, 0)),
        ("for row in [[1], []]:\n    for n in row:\n        pass\n    row[0]", (1, "row", 1, [])),
        ("for n in map(int, ['1', 'a']):\n    pass", None),
    ],
)
def test_an_error_names_the_item_that_it_came_from(code, item):
    with pytest.raises((ArithmeticError, LookupError, TypeError, ValueError)) as failure:
        run(code)
    assert item_of(failure.value) == item


def test_a_handler_reports_what_it_caught_and_the_loop_counts_its_items():
    code = "for r in rows:\n    try:\n        total += r['n']\n    except:\n        continue"
    names, recorder = run(code, rows=[{"n": 1}, {"m": 2}, {"n": 3}], total=0)
    assert names["total"] == 4
    assert recorder.errors == [("KeyError: no field 'n' among ['m'].", 2, LoopItem(1, "r", 1, {"m": 2}))]
    assert recorder.counts == [(1, 3)]


def test_a_handler_never_catches_a_limit():
    with pytest.raises(LimitReached):
        run("try:\n    x = 7 ** 7 ** 77\nexcept Exception:\n    pass")
