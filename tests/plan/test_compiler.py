"""What the compiler makes of a few plans, and that no pass skips what it does not know."""

import ast
from textwrap import dedent

import pytest
from plan_driver import Driver
from world import World

from langur import Langur
from langur.connectors import Workspace
from langur.errors import PlanError
from langur.plan.compiler.aliases import AliasAnalysis
from langur.plan.compiler.instructions import Effects, Instruction
from langur.plan.compiler.listing import listing
from langur.plan.compiler.outline import Outline
from langur.plan.frontend import syntax
from langur.plan.pure.code import compile_pure

ACTIONS = World().actions()

LISTINGS = {
    "return note(count() + same(2))": """
        1  invoke %1 = count()  [read step count]
        1  invoke %2 = same(value=2)  [pure step same]
        1  compute %3 = %1 + %2
        1  invoke %4 = note(value=%3)  [write step note]
        1  compute %copy4 = %snapshot(%4)
        1  return %copy4
    """,
    "return [same(p['age']) for p in people() if p['pets']]": """
        1  compute %1 = None
        1  invoke %2 = people()  [read step people]
        1  compute %3 = %2
        1  defer, giving %1
        1    for p%1 in %3
        1      compute %4 = %bool(p%1['pets'])
        1      defer, giving %1
        1        if %4
        1          compute %5 = p%1['age']
        1          invoke %6 = same(value=%5)  [pure step p[*].same]
        1          append %6 to %1
        1  build %7 from %1
        1  compute %copy10 = %snapshot(%7)
        1  return %copy10
    """,
    "out = []\nfor n in parallel([1, 2]):\n    out.append(note(n))\nreturn out": """
        1  compute out = []
        2  compute %1 = [1, 2]
        2  defer, giving n
        2    for n in parallel %1
        3      compute %method(out, 'append')
        3      invoke %2 = note(value=n)  [write step n[*].note]
        3      compute out.append(%2)  [changes @1]
        4  compute %copy6 = %snapshot(out)  [reads @1]
        4  return %copy6
    """,
    "for n in [1, 2]:\n    if count() > n:\n        break\n    note(n)": """
        1  compute %1 = [1, 2]
        1  defer, giving n
        1    for n in %1
        2      invoke %2 = count()  [read step n[*].count]
        2      compute %3 = %bool(%2 > n)
        2      if %3
        3        break
        4      invoke %4 = note(value=n)  [write step n[*].note]
    """,
    "total = 0\nfor p in people():\n    total += p['age']\nassert total": """
        1  compute total = 0
        2  invoke %1 = people()  [read step people]
        2  compute for p in %1: ...
        4  compute %2 = %bool(total)
        4  defer
        4    if %2
        4    else
        4      compute %fail('total')
    """,
}


@pytest.mark.parametrize(("plan", "expected"), LISTINGS.items())
def test_a_plan_compiles_to_its_listing(plan, expected):
    assert dedent(listing(Driver(plan, ACTIONS).program)) == dedent(expected).strip("\n")


@pytest.mark.parametrize(
    "plan", ["with same(1):\n    note(2)", "for n in [1]:\n    global x", "x = yield", "x = yield note(1)"]
)
def test_syntax_that_only_the_parser_allows_is_an_error_in_the_compiler(plan, monkeypatch):
    monkeypatch.setattr(syntax, "_ALLOWED", (ast.AST,))
    with pytest.raises(NotImplementedError, match="no rule for"):
        Driver(plan, ACTIONS)


@pytest.mark.parametrize("code", ["with a: a.append(1)", "a.append((yield))"])
def test_the_alias_analysis_and_pure_code_fail_on_an_unknown_node(code):
    (statement,) = ast.parse(code).body
    with pytest.raises(NotImplementedError, match="no rule for"):
        AliasAnalysis([statement], {"a"}, ())
    with pytest.raises(NotImplementedError, match="no rule for"):
        compile_pure(statement)


def test_the_outline_the_listing_and_the_interpreter_fail_on_an_unknown_instruction():
    driver = Driver("pass")
    driver.program.body.append(Instruction(0, 1, Effects()))
    for use in (lambda: Outline(driver.program, "task", ""), lambda: listing(driver.program), driver.ready):
        with pytest.raises(NotImplementedError, match="no rule for Instruction"):
            use()


@pytest.mark.parametrize(
    "plan",
    [
        "import workspace\nreturn workspace.read_file('a.txt')",
        "from workspace import list_files, read_file\nreturn read_file('a.txt')",
    ],
)
def test_a_connector_may_be_imported(plan, tmp_path):
    (tmp_path / "a.txt").write_text("hello")
    assert Langur(plan=plan).use(Workspace(path=tmp_path)).run().value == "hello"


@pytest.mark.parametrize(
    ("plan", "message"),
    [("import workspace as files", "Remove `as files`"), ("from workspace import read", "unknown action")],
)
def test_an_import_gives_a_connector_no_other_names(plan, message, tmp_path):
    with pytest.raises(PlanError, match=message):
        Langur(plan=plan).use(Workspace(path=tmp_path)).run()
