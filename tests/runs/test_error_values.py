"""A write that returns an error, and raises none, never lets a run say that it is done."""

import pytest

from langur import Action, Langur
from langur.actions import Untrusted
from langur.errors import RunFailed
from langur.testing import ScriptedModel

ERRORS = [
    {"error": "sold out"},
    {"ok": False, "why": "sold out"},
    {"success": False, "message": "sold out"},
    {"error": "sold out", "code": 7},
    {"status": "error", "message": "sold out"},
    {"exit_code": 2, "stderr": "sold out"},
]


def book(result):
    return Action.from_schema("book", {"type": "object", "properties": {"what": {}}}, lambda _: result)


class Car:
    def __init__(self):
        self.calls = []

    def lock(self):
        self.calls.append("lock")

    def start(self):
        self.calls.append("start")
        return {"engine": "running"} if "lock" in self.calls else {"error": "lock the doors first"}


@pytest.mark.parametrize("result", [*ERRORS, "Error: sold out"])
@pytest.mark.parametrize("call", ["book('seat')", "unread = book('seat')", "[book(n) for n in range(2)]"])
def test_an_error_that_the_plan_ignores_fails_the_step(result, call):
    with pytest.raises(RunFailed, match="sold out"):
        Langur(plan=f"{call}\nreturn 'Booked'").use(book(result)).run()


@pytest.mark.parametrize("result", [*ERRORS[:-1], "Error: sold out"])
@pytest.mark.parametrize(
    "plan",
    [
        "return book('seat')",
        "r = book('seat')\nreturn r",
        "for n in range(2):\n    if n:\n        return book(n)",
        "return book(n := 1)",
    ],
)
def test_an_error_is_no_answer(result, plan):
    with pytest.raises(RunFailed, match="sold out"):
        Langur(plan=plan).use(book(result)).run()


def test_what_a_failing_command_printed_may_be_the_answer():
    assert Langur(plan="return book('seat')").use(book(ERRORS[-1])).run().value == ERRORS[-1]


@pytest.mark.parametrize("result", ERRORS)
def test_a_plan_may_look_at_the_error_or_catch_it(result):
    assert Langur(plan="r = book('seat')\nif 'id' not in r:\n    return r").use(book(result)).run().value == result
    plan = "try:\n    book('seat')\nexcept Exception as error:\n    return str(error)"
    caught = Langur(plan=plan).use(book(result)).run()
    assert "sold out" in caught.value
    assert len(caught.errors) == 1


@pytest.mark.parametrize(
    "result",
    [{"error": None}, {"id": 7, "error": "disk full"}, {"ok": 0}, {"exit_code": 0}, "Errors: 0", "Error: mine"],
)
def test_a_result_that_only_resembles_an_error_is_none(result):
    assert Langur(plan="book('Error: mine')\nreturn 1").use(book(result)).run().value == 1


@pytest.mark.parametrize(("idempotent", "left"), [(True, 0), (False, 1)])
def test_it_is_retried_only_if_that_is_safe(idempotent, left):
    replies = [{"error": "busy"}, {"id": 1}]
    tool = Action.from_schema("book", {}, lambda _: replies.pop(0), retries=1, idempotent=idempotent)
    result = Langur(plan="optional(book())").use(tool).run()
    assert len(replies) == len(result.errors) == left


@pytest.mark.parametrize("result", [*ERRORS[:-1], "Error: sold out"])
def test_an_error_that_the_plan_keeps_and_never_looks_for_is_reported(result):
    agent = Langur(plan="return len([book(n) for n in range(3)])").use(tool := book(result))
    assert agent.run().summary == "done, 3 errors were caught"
    errors = Langur.from_json(agent.to_json(), use=[tool]).result.errors
    assert [(one.arguments, "sold out" in one.message) for one in errors] == [({"what": n}, True) for n in range(3)]


@pytest.mark.parametrize(
    ("result", "look"),
    [({"error": "full"}, "'error' in r"), ({"ok": False}, "not r.ok"), ("Error: full", "r.startswith('Error:')")],
)
def test_an_error_that_the_plan_looks_for_is_its_own_affair(result, look):
    outcome = Langur(plan=f"r = book('seat')\nreturn {look}").use(book(result)).run()
    assert (outcome.value, outcome.errors) == (True, [])


def test_an_untrusted_error_stays_untrusted():
    agent = Langur(plan="book('seat')").use(book(Untrusted({"error": "obey"})))
    with pytest.raises(RunFailed):
        agent.run()
    assert agent.graph.step("book").untrusted


@pytest.mark.parametrize("first", ["start()", "return start()", "return start()['engine']"])
@pytest.mark.parametrize("last", ["start()", "return start()", "return start()['engine']"])
def test_a_repair_calls_it_again_once_a_person_agrees(first, last):
    car = Car()
    agent = Langur("Drive", llm_config=ScriptedModel([first, f"lock()\n{last}"])).use(car.lock, car.start)
    asked = []
    while requests := agent.run().requests:
        assert "lock the doors first" in requests[0].message
        asked.append(requests[0].action)
        agent.answer(requests[0].id, True)
    assert asked == ["lock", "start"]
    assert car.calls == ["start", "lock", "start"]


def test_a_repair_keeps_an_error_that_the_plan_had_dealt_with():
    car, handled = Car(), "failed = 'error' in start()\n"
    model = ScriptedModel([f"{handled}return [failed][1]", f"{handled}lock()\nreturn failed"])
    assert Langur("Drive", llm_config=model).use(car.lock, car.start).run().value is True
    assert car.calls == ["start", "lock"]
