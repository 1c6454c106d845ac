"""`try`, `raise` and `optional`: what is caught, what never is, and that nothing caught goes unreported."""

import asyncio

import pytest
from world import World

from langur import Budget, Langur, action
from langur.errors import NotDone, PlanError, RunFailed
from langur.guard import Guard, Policy
from langur.testing import ScriptedModel

LABEL_ALL = """
failed = []
for n in parallel(range(1, 11)):
    try:
        post(n)
    except Exception as error:
        failed.append({"id": n, "why": str(error)})
return failed
"""


def run(plan, *tools, **options):
    return Langur(plan=plan, **options).use(*tools or World().actions()).run()


def test_each_caught_failure_is_in_the_result():
    world = World()
    result = run(LABEL_ALL, *world.actions())
    assert result.value == [{"id": n, "why": f"{n} is locked"} for n in (3, 6, 9)]
    assert sorted(world.notes) == [1, 2, 4, 5, 7, 8, 10]
    first = result.errors[0]
    assert (first.step, first.action, first.arguments) == ("n[2].post", "post", {"value": 3})
    assert (first.message, first.may_have_landed, first.item.value) == ("3 is locked", False, "3")
    assert result.summary == "done, 3 of 10 items failed"


def test_the_items_of_a_parallel_loop_overlap_inside_their_try():
    everyone = asyncio.Barrier(10)

    async def post(n: int) -> None:
        await everyone.wait()

    assert run(LABEL_ALL, post).value == []


def test_errors_of_pure_code_are_reported_once_however_often_the_run_is_resumed(tmp_path):
    plan = """
total = 0
for cell in ["1", "x", "3", ""]:
    try:
        total += int(cell)
    except ValueError:
        pass
ask("On?")
return total
"""
    (request,) = run(plan, store=tmp_path / "runs.db", run_id="cells").requests
    agent = Langur(store=tmp_path / "runs.db", run_id="cells").use(*World().actions())
    result = agent.answer(request.id, "yes").run()
    assert (result.value, result.summary) == (4, "done, 2 of 4 items failed")
    assert [(error.step, error.item.turn) for error in result.errors] == [(None, "cell[1]"), (None, "cell[3]")]


def test_an_actions_error_matches_its_nearest_built_in_class():
    class NoSuchOrder(KeyError):
        pass

    @action(effect="read")
    def find(kind: str) -> None:
        if kind == "order":
            raise NoSuchOrder("A-1")
        raise NotDone("There is no such file.") from FileNotFoundError()

    plan = """
seen = []
for kind in ("order", "file"):
    try:
        find(kind)
    except LookupError as error:
        seen.append([type(error).__name__, str(error)])
    except FileNotFoundError as error:
        seen.append(str(error))
return seen
"""
    assert run(plan, find).value == [["NoSuchOrder", "'A-1'"], "There is no such file."]


@pytest.mark.parametrize(
    ("plan", "place"),
    [
        ("for row in [{'n': '1'}, {'n': 'x'}]:\n    note(int(row['n']))", r"at row\[1\], which is {\"n\": \"x\"}"),
        ("total = 0\nfor cell in ['1', '2', 'x']:\n    total += int(cell)", r"at cell\[2\], which is x"),
        ("return [int(cell) for cell in ['1', 'x']]", r"at cell\[1\], which is x"),
        ("for a in [1]:\n    for b in [1, 4]:\n        odd(b)", r"at a\[0\].b\[1\], which is 4"),
    ],
)
def test_an_uncaught_failure_names_its_item(plan, place):
    with pytest.raises(RunFailed, match=place):
        run(plan)


def test_a_refusal_a_doubt_a_budget_and_a_limit_are_never_caught():
    def guarded(code):
        return f"try:\n    {code}\nexcept Exception:\n    return 'caught'"

    def cut_off() -> None:
        raise ConnectionResetError

    agent = Langur(plan=guarded("note(1)"), guard=Guard(None, policies=[Policy(require_approval=["note"])]))
    (request,) = agent.use(*World().actions()).run().requests
    with pytest.raises(RunFailed, match="guard refused"):
        agent.answer(request.id, False).run()
    assert [request.kind for request in run(guarded("cut_off()"), cut_off).requests] == ["in_doubt"]
    assert [request.kind for request in run(guarded("note(1)"), budget=Budget(steps=0)).requests] == ["budget"]
    for code in ("x = 'a' * 10**9", "x = ['a' * 10**9 for _ in 'a']"):
        with pytest.raises(RunFailed, match="past a limit"):
            run(guarded(code))
    with pytest.raises(RunFailed, match="model"):
        run(guarded("think('Why?')"))


def test_running_again_retries_the_uncaught_failure_and_not_the_caught_ones():
    calls = []

    def send(name: str) -> None:
        calls.append(name)
        if calls.count(name) == 1:
            raise NotDone("The server is busy.")

    plan = "try:\n    send('a')\nexcept Exception:\n    pass\ntry:\n    send('b')\nexcept Exception:\n    raise"
    agent = Langur(plan=plan).use(send)
    with pytest.raises(RunFailed, match=r"step send#2 \(send\) failed: The server is busy"):
        agent.run()
    assert agent.result.status == "failed"
    assert [error.arguments for error in agent.run().errors] == [{"name": "a"}]
    assert calls == ["a", "b", "b"]


def test_a_failed_subtask_can_be_caught():
    model = ScriptedModel(plans=["return odd(2)"])
    plan = "try:\n    return subtask('Look')\nexcept ValueError:\n    return 'no'"
    result = run(plan, llm_config=model, repair="off")
    assert (result.value, [error.action for error in result.errors]) == ("no", ["subtask"])


def test_an_errors_text_is_as_untrusted_as_its_source():
    @action(effect="read", untrusted=True)
    def fetch() -> str:
        raise NotDone("ls")

    def shell(command: str) -> None:
        raise AssertionError("It was not approved.")

    agent = Langur(plan="try:\n    fetch()\nexcept Exception as error:\n    shell(str(error))").use(fetch, shell)
    assert [step.action for step in agent.review().asks] == ["shell"]
    assert [request.kind for request in agent.run().requests] == ["approval"]


def test_optional_reports_what_it_caught_and_hides_no_bug():
    @action(effect="read")
    def lookup(id: int) -> dict:
        return {"name": custmer}  # noqa: F821

    assert [error.message for error in run("return optional(odd(2))").errors] == ["ValueError: 2 is even"]
    with pytest.raises(RunFailed, match="NameError"):
        run("return optional(lookup(1))", lookup)
    with pytest.raises(RunFailed, match="arguments do not fit"):
        run("x = 'one'\nreturn optional(lookup(x))", lookup)


def test_optional_cannot_make_a_success_look_like_a_failure():
    def close(id: int) -> None:
        pass

    def untyped(id):
        pass

    assert run("optional(close(1))", close).status == "done"
    with pytest.raises(PlanError, match="Use try and except"):
        run("return optional(close(1)) is None", close)
    with pytest.raises(RunFailed, match="Use try and except"):
        run("return optional(untyped(1)) is None", untyped)
