"""Cases run with no real write, and fail when the plan is wrong."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

from langur import Connector, Langur, action
from langur.connectors import Workspace
from langur.errors import LangurError, ModelError, ModelUnavailable, NotDone
from langur.evaluation import Case, check_case, evaluate, load_cases
from langur.testing import ScriptedModel

PLAN = """rows = workspace.read_table("in.csv", columns={"who": "text", "due": "number"})
late = [row["who"] for row in rows if row["due"] > inputs.limit]
for who in late:
    desk.send(who, "Pay")
workspace.write_file("late.txt", ",".join(late))
workspace.append_file("late.txt", "!")
return {"late": len(late), "share": Decimal("0.10")}
"""
GOOD = {
    "name": "one late",
    "inputs": {"limit": 5},
    "files": {"in.csv": "who,due\nada,9\nbo,1\n"},
    "value": {"late": 1, "share": 0.1},
    "writes": [
        {"action": "desk.send", "arguments": {"to": "ada"}},
        {"action": "workspace.write_file"},
        {"action": "workspace.append_file"},
    ],
    "files_after": {"late.txt": "ada!"},
}


class Desk(Connector):
    touched: list[str] = []

    @action(effect="read")
    def ticket(self, id: int) -> dict[str, Any]:
        self.touched.append("ticket")
        if id == 2:
            raise NotDone("no such ticket") from KeyError(id)
        return {"text": "long " * 200, "fee": Decimal("1.50"), "scan": b"\xff"}

    @action(needs_approval=True)
    def send(self, to: str, text: str) -> None:
        self.touched.append("send")

    @action
    def create(self, text: str) -> int:
        self.touched.append("create")
        return len(self.touched)

    async def debrief(self, task, plan, result, **flags):
        self.touched.append("debrief")


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def agent(desk, tmp_path):
    return Langur(plan=PLAN, inputs={"limit": 0}, store=tmp_path / "runs.db").use(desk, Workspace(path=tmp_path))


def test_a_case_passes_with_no_real_write(agent, desk, tmp_path):
    result = check_case(agent, Case(**GOOD))

    assert result.writes[0].arguments == {"to": "ada", "text": "Pay"}
    assert (desk.touched, list(tmp_path.glob("*.txt")), agent.graph.run.steps) == ([], [], 0)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"value": {"late": 2, "share": 0.1}}, "it returned"),
        ({"value": {"late": True, "share": 0.1}}, "it returned"),
        ({"value": None}, "not null"),
        ({"writes": []}, "write 1 is desk.send.*where nothing is expected"),
        ({"writes": [{"action": "desk.send", "arguments": {"to": "bo"}}]}, 'where desk.send.to="bo"'),
        ({"writes": [*GOOD["writes"], {"action": "desk.send"}]}, "write 4 is nothing"),
        ({"files_after": {"late.txt": "bo!"}}, 'late.txt holds "ada!"'),
        ({"files_after": {"other.txt": ""}}, "no file other.txt"),
        ({"files": {}}, "it failed: .*no such file"),
        ({"error": "boom"}, "it was done"),
        ({"caught": 1}, "caught 0 errors"),
    ],
)
def test_each_expectation_can_fail(agent, change, problem):
    with pytest.raises(AssertionError, match=problem):
        check_case(agent, Case(**GOOD | change))


def test_a_write_whose_result_is_used_takes_it_from_the_case(desk):
    agent = Langur(plan='sleep(9999)\nreturn desk.create(ask("Text?")) + 1').use(desk)
    answer = {"action": "ask", "result": "hi"}
    created = {"action": "desk.create", "arguments": {"text": "hi"}, "result": 41}

    given, lacking = evaluate(
        agent, [Case(name="a", calls=[answer, created], value=42), Case(name="b", calls=[answer], value=42)]
    ).results

    assert given.passed
    assert 'no result for desk.create(text="hi")' in lacking.error
    assert desk.touched == []


@action(effect="read")
def convert(amount: Decimal, account: str = "") -> Decimal:
    raise AssertionError("The read was really made.")


@pytest.mark.parametrize("amount", [10.5, "10.5", "10.50", Decimal("10.5")])
def test_a_read_takes_its_result_however_a_case_spells_a_decimal(amount):
    agent = Langur(plan='return [convert(Decimal("10.50"), one) * Decimal(2) for one in ["007", "7"]]').use(convert)
    calls = [
        {"action": "convert", "arguments": {"amount": amount, "account": "7"}, "result": 0.1},
        {"action": "convert", "arguments": {"amount": amount, "account": "007"}, "result": "0.3"},
    ]

    assert check_case(agent, Case(name="a", calls=calls, writes=[])).value == [Decimal("0.6"), Decimal("0.2")]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ({"action": "ticket"}, "'ticket', which is no action.*'desk.ticket'"),
        ({"action": "desk.ticket", "arguments": {"number": 1}}, "'number', which it does not take"),
    ],
)
def test_a_misspelt_call_does_not_let_a_real_read_through(desk, call, cause):
    with pytest.raises(AssertionError, match=cause):
        check_case(Langur(plan="desk.ticket(1)").use(desk), Case(name="a", calls=[call], writes=[]))

    assert desk.touched == []


def test_a_stored_run_becomes_a_case_that_touches_nothing(desk, tmp_path):
    plan = """fees = 0
for id in [1, 2]:
    try:
        ticket = desk.ticket(id)
    except KeyError:
        continue
    fees += ticket["fee"] + desk.create(think("Sum up", ticket["text"]) * 200)
return {1: fees}"""
    where = {"store": tmp_path / "runs.db", "run_id": "may"}
    Langur(plan=plan, llm_config=ScriptedModel(think=lambda *_: "old"), **where).use(desk).run()
    Case.from_run(Langur(**where)).save(tmp_path / "may.json")
    desk.touched.clear()

    def on(text, answer):
        agent = Langur(plan=text, llm_config=ScriptedModel(think=lambda *_: answer)).use(desk)
        return evaluate(agent, load_cases(tmp_path / "may.json"))

    same, other = on(plan, "old"), on(plan, "new")

    assert (same.passed, same.usage.model_calls, other.passed) == (True, 1, False)
    assert "no result for desk.ticket(id=3)" in on(plan.replace("[1, 2]", "[3]"), "old").results[0].error
    assert desk.touched == []


def test_a_comparison_names_the_cases_that_changed(agent, desk, tmp_path):
    cases = [
        Case(**GOOD),
        Case(name="at the limit", inputs={"limit": 9}, files=GOOD["files"], files_after={"late.txt": "ada!"}),
    ]
    newer = Langur(plan=PLAN.replace(">", ">="), inputs={"limit": 0}).use(desk, Workspace(path=tmp_path))

    (change,) = evaluate(newer, cases).changes(evaluate(agent, cases))

    assert str(change).splitlines()[0] == "fixed  at the limit"
    assert change.differences[0].startswith('value: {"late": 0')


def test_a_model_that_is_down_is_no_verdict_on_the_plan():
    def down(*_):
        raise ModelError("overloaded")

    with pytest.raises(ModelUnavailable, match="could not be judged"):
        evaluate(
            Langur(plan='return think("Hi")', llm_config=ScriptedModel(think=down)), [Case(name="a", error="over")]
        )


def test_a_plan_files_own_workspace_need_not_exist(tmp_path):
    (tmp_path / "live").mkdir()
    (tmp_path / "cases/sample").mkdir(parents=True)
    (tmp_path / "cases/sample/a.txt").write_text("hi")
    (tmp_path / "cases/one.toml").write_text('folder = "sample"\nvalue = "hi"')
    plan = 'text = workspace.read_file("a.txt")\nworkspace.delete_file("a.txt")\nreturn text'
    Langur(plan=plan).use(Workspace(path=tmp_path / "live")).export(tmp_path / "plans/p.py")
    (tmp_path / "live").rmdir()

    assert evaluate(Langur.load(tmp_path / "plans/p.py"), load_cases(tmp_path / "cases")).passed
    assert (tmp_path / "cases/sample/a.txt").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[inputs]\na = 1", "expects nothing"),
        ("value = 1\nwrite = []", r"not permitted.*'write'"),
        ("value = 1\nfiles = {'../x' = ''}", "inside the workspace"),
        ("value = ", "Invalid value"),
        ("cases = []", "holds no case"),
        ("cases = [{name = 'a', value = 1}, {name = 'a', value = 2}]", "Two cases"),
    ],
)
def test_a_faulty_case_is_refused_with_its_cause(tmp_path, text, message):
    Path(tmp_path / "cases.toml").write_text(text)

    with pytest.raises(LangurError, match=message):
        load_cases(tmp_path / "cases.toml")
