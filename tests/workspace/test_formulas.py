"""A formula is read with the result that Excel gives, or with none."""

import pytest
from office_files import opened, patch, values

from langur.errors import NotDone


@pytest.mark.parametrize("saved", ["placeholder", "none", "stale"])
def test_a_formula_is_read_with_its_true_result(workspace, root, table, saved):
    table(["qty", "total"], [2, "=A2*5"], [3, "=ROUND(A3*7,0)"])
    if saved != "placeholder":
        patch(root, rb' fullCalcOnLoad="1"', b"")
        patch(root, rb"</f><v>0</v>", b"</f>" if saved == "none" else b"</f><v>99</v>")
    assert workspace.read_table("books.xlsx", {"total": "number"}) == [{"total": 10}, {"total": 21}]


def test_a_result_that_cannot_be_calculated_is_read_only_until_the_workbook_changes(workspace, root, book):
    with book(["n", "rate"], [1]) as (_, sheet):
        sheet.write_formula("B2", "=IFERROR(MyMacro(A2),0)", value=7)
    patch(root, rb' fullCalcOnLoad="1"', b"")
    assert workspace.read_table("books.xlsx", {"rate": "number"}) == [{"rate": 7}]
    workspace.write_table("books.xlsx", [{"other": 1}], sheet="New")
    assert workspace.read_table("books.xlsx", {"rate": "number"}) == [{"rate": 7}]

    workspace.set_cells("books.xlsx", {"A2": 2}, sheet="Ledger")
    assert values(root)[1] == [2, None]
    assert "[formula with no result]" in workspace.read_file("books.xlsx")
    assert workspace.read_table("books.xlsx", {"n": "number"}) == [{"n": 2}]
    with pytest.raises(NotDone, match="formula"):
        workspace.read_table("books.xlsx", {"rate": "text"})


@pytest.mark.parametrize(
    ("formula", "result"),
    [
        ('=SUMIFS(A2:A3,A2:A3,">1")', "2"),
        ("=SUMPRODUCT((A2:A3>1)*A2:A3)", "2"),
        ("=_xlfn.XLOOKUP(2,A2:A3,A2:A3)", "2"),
        ('=TEXT(DATE(2026,A3,1),"yyyy-mm")', "2026-02"),
        ("=SUMPRODUCT(--ISNUMBER(A2:A3))", None),
        ("=SUMPRODUCT(--ISNUMBER(Both))", None),
        ("=B2+1", None),
        pytest.param("=" + "(" * 4000 + "1" + ")" * 4000, None, id="deep"),
    ],
)
def test_a_formula_is_calculated_rightly_or_not_at_all(workspace, book, formula, result):
    with book(["n", "f"], [1, formula], [2]) as (made, _):
        made.define_name("Both", "=Ledger!$A$2:$A$3")
    assert workspace.read_file("books.xlsx").splitlines()[2] == f"1\t{result or '[formula with no result]'}"


@pytest.mark.parametrize(
    ("formula", "result"),
    [("=Data!A1", 5), ("=SUM(Ledger:Last!A1)", None), ('=INDIRECT("Da"&"ta!A1")', 5), ("=Rate", 5)],
)
def test_a_formula_keeps_no_old_result_however_it_reaches_a_changed_cell(workspace, root, book, formula, result):
    with book() as (made, sheet):
        sheet.write_formula("B1", formula, value=1)
        made.add_worksheet("Data").write("A1", 1)
        made.add_worksheet("Last")
        if formula == "=Rate":
            made.define_name("Rate", "=Data!$A$1")
    patch(root, rb' fullCalcOnLoad="1"', b"")
    workspace.set_cells("books.xlsx", {"A1": 5}, sheet="Data")
    assert values(root) == [[None, result]]


AS_IN_EXCEL = {
    "0.1+0.2=0.3": True,
    "0.1+0.2>0.3": False,
    "IF(B1<>0.3,1,2)": 2,
    "(1/3)*3=1": True,
    "0.3=0.30000000000001": False,
    "AND(Z9=0,Z9=Z8,-2^2=4,50%=0.5,1-(2-3)=2)": True,
    "0.3-0.1-0.2": 0,
    "SUM(0.3,-0.1,-0.2)": 0,
    "1E-20-2E-20": -1e-20,
    "DATE(2026,1,31)+1=DATE(2026,2,1)": True,
    "YEAR(DATE(2026,1,1)-1)": 2025,
    'B1&"<""x"': '0.3<"x',
    "LEN(B1)": 3,
    "INT(4.35*100)": 435,
    "FLOOR(0.3,0.1)=0.3": True,
    "CEILING(B1,0.1)=0.3": True,
    'A1="école"': True,
    'A1="ecole"': False,
    'EXACT(A1,"école")': False,
    'SEARCH("É","café")': 4,
    '_xlfn.SWITCH(A1,"école","É","no")': "É",
    "SUMPRODUCT(--(B1:B2=0.3))": 1,
    "SUMPRODUCT(--(0.3<B1:B2))": 1,
    "SUMPRODUCT((B1:B2<>B2)*10)": 10,
    'SUMPRODUCT((A1:A2="X")*B1:B2)': 2,
    "SUM(B1:INDEX(B1:B2,2))+SUM({1,2;3,4})+IF(TRUE,,1)=12.3": True,
}


def test_formulas_give_excel_s_results_and_stay_as_they_were_written(workspace, root, book):
    with book(["École", "=0.1+0.2"], ["x", 1]) as (_, sheet):
        sheet.write_column("D1", [f"={formula}" for formula in AS_IN_EXCEL])

    def written():
        return [getattr(cell.value, "text", cell.value) for cell in opened(root, results=False)["Ledger"]["D"]]

    before = written()
    workspace.set_cells("books.xlsx", {"B2": 2})

    assert dict(zip(AS_IN_EXCEL, [row[3] for row in values(root)], strict=True)) == AS_IN_EXCEL
    assert written() == before


def test_a_balance_that_is_paid_off_is_zero(workspace, table):
    table(["owed", "paid", "left"], [0.3, "=0.1+0.2", "=A2-B2"])
    assert workspace.read_table("books.xlsx", {"left": "number"}) == [{"left": 0}]


@pytest.mark.parametrize(
    "formula",
    [
        'A2<"f"',
        'IFERROR(A2<"f",0)',
        'SUMPRODUCT(--(A2:A3="école"))',
        "SUMPRODUCT(--(A2:A3=A3))",
        "SUMPRODUCT(--(A2:A3=A3:A4))",
        'TEXT(45000,"TT.MM.JJJJ")',
        "Same",
    ],
)
def test_a_formula_that_would_differ_from_excel_has_no_result(workspace, book, formula):
    with book(["n", "f"], ["École", f"={formula}"], ["école"]) as (made, _):
        if formula == "Same":
            made.define_name("Same", "=Ledger!$A$2=Ledger!$A$3")
    assert "École\t[formula with no result]" in workspace.read_file("books.xlsx")


def test_a_comparison_that_excel_saved_is_not_overruled(workspace, root, book):
    with book(["check"]) as (_, sheet):
        sheet.write_formula("A2", '=IF(0.1+0.2=0.3,"OK","Off")', value="OK")
    patch(root, rb' fullCalcOnLoad="1"', b"")
    assert workspace.read_table("books.xlsx") == [{"check": "OK"}]
