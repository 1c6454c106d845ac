"""Workbooks are made with XlsxWriter and checked with openpyxl, neither of which edits or reads them in Langur."""

import io
import random
import re
from datetime import date, datetime, time
from decimal import Decimal

import pytest
import xlsxwriter
from office_files import opened, parts, patch, values

from langur.errors import NotDone

pytestmark = pytest.mark.filterwarnings("ignore:.*extension is not supported:UserWarning")

NEW = [
    {"date": "2026-05-31", "vendor": "Dune", "amount": Decimal("10.50")},
    {"date": date(2026, 6, 1), "vendor": "=1+1", "amount": 4},
]


@pytest.fixture
def ledger(book, root):
    with book(["Ledger 2026"], [], ["Date", "Vendor", "Amount", "Balance"]) as (made, sheet):
        day, money = made.add_format({"num_format": "dd.mm.yyyy"}), made.add_format({"num_format": "#,##0.00 €"})
        for row, (vendor, amount) in enumerate([("Acme", 100), ("Bolt", 20), ("Cove", 3)], 4):
            sheet.write(f"A{row}", date(2026, 5, row), day)
            sheet.write(f"B{row}", vendor)
            sheet.write(f"C{row}", amount, money)
            sheet.write(f"D{row}", f"=SUM(C$4:C{row})", money)
        sheet.write_row("A7", ["Total", None, "=SUM(C4:C6)"], made.add_format({"bold": True}))
        sheet.merge_range("A9:C9", "Checked by Ann")
        sheet.write_comment("C7", "Agrees with the bank")
        sheet.data_validation("B4:B6", {"validate": "length", "criteria": "<", "value": 30})
        sheet.conditional_format("C4:C6", {"type": "data_bar", "data_bar_2010": True})
        sheet.autofilter("A3:D6")
        sheet.insert_textbox("F1", "Draft")
        chart = made.add_chart({"type": "bar"})
        chart.add_series({"name": "=Ledger!$C$3", "values": "=Ledger!$C$4:$C$6"})
        sheet.insert_chart("A11", chart)
        summary = made.add_worksheet("Summary")
        summary.write_column("A1", ["=Ledger!C7", "=COUNT(Ledger!C4:C6)", "=Spent", '="Ledger!C7"', "=Ledger!C4"])
        summary.add_sparkline("C1", {"range": "Ledger!C4:C6"})
        made.define_name("Spent", "=Ledger!$C$7")
        made.add_worksheet("Notes").write("A1", "Keep")
    return (root / "books.xlsx").read_bytes()


def test_appended_rows_take_the_formats_and_formulas_and_stay_above_the_total(workspace, root, ledger):
    workspace.append_rows("books.xlsx", NEW)

    assert values(root)[5:] == [
        [datetime(2026, 5, 6), "Cove", 3, 123],
        [datetime(2026, 5, 31), "Dune", 10.5, 133.5],
        [datetime(2026, 6, 1), "=1+1", 4, 137.5],
        ["Total", None, 137.5, None],
        [None] * 4,
        ["Checked by Ann", None, None, None],
    ]
    sheet = opened(root, results=False)["Ledger"]
    assert [cell.number_format for cell in sheet[8]] == ["dd.mm.yyyy", "General", "#,##0.00 €", "#,##0.00 €"]
    assert [sheet[place].value for place in ("D6", "D8", "C9")] == ["=SUM(C$4:C6)", "=SUM(C$4:C8)", "=SUM(C4:C8)"]
    assert (sheet["B8"].data_type, sheet["C8"].font.b, sheet["C9"].font.b) == ("s", False, True)


def test_whatever_points_at_the_table_or_lies_below_it_follows(workspace, root, ledger):
    workspace.append_rows("books.xlsx", NEW, sheet="ledger")

    assert [row[0] for row in values(root, "Summary")] == [137.5, 5, 137.5, "Ledger!C7", 100]
    sheet = opened(root)["Ledger"]
    assert (str(sheet.merged_cells), sheet.auto_filter.ref) == ("A11:C11", "A3:D8")
    assert sheet["C9"].comment.text == "Agrees with the bank"
    assert [str(rule.sqref) for rule in (*sheet.data_validations.dataValidation, *sheet.conditional_formatting)] == [
        "B4:B8",
        "C4:C8",
    ]
    after = parts((root / "books.xlsx").read_bytes())
    assert re.findall(rb"<c:f>(.*?)<", after["xl/charts/chart1.xml"]) == [b"Ledger!$C$3", b"Ledger!$C$4:$C$8"]
    assert b"<xm:f>Ledger!C4:C8</xm:f><xm:sqref>C1<" in after["xl/worksheets/sheet2.xml"]
    assert b"<x:Row>8<" in after["xl/drawings/vmlDrawing1.vml"]
    assert sorted(re.findall(rb"<xdr:from>.*?<xdr:row>(\d+)", after["xl/drawings/drawing1.xml"])) == [b"0", b"12"]


@pytest.mark.parametrize(
    "call",
    [
        'set_cells("books.xlsx", {"C4": 1}, sheet="Ledger")',
        'append_rows("books.xlsx", [{"amount": 1}])',
        'write_table("books.xlsx", [{"date": "2026-01-02", "vendor": "Z", "amount": 1}], sheet="Ledger")',
        'write_table("books.xlsx", [{"a": 1}], sheet="New")',
    ],
)
def test_all_else_survives_a_change_and_undo_takes_it_back(workspace, root, ledger, run, call):
    agent = run(call, workspace)

    before, after = parts(ledger), parts((root / "books.xlsx").read_bytes())
    assert before != after and before.keys() <= after.keys()
    for name in ("xl/worksheets/sheet3.xml", "xl/styles.xml", "xl/sharedStrings.xml", "xl/theme/theme1.xml"):
        assert after[name] == before[name]
    assert b"Draft" in after["xl/drawings/drawing1.xml"] and b"sparkline" in after["xl/worksheets/sheet2.xml"]
    assert agent.undo() == ["books.xlsx"]
    assert (root / "books.xlsx").read_bytes() == ledger


def test_macros_survive(workspace, root):
    with xlsxwriter.Workbook(root / "a.xlsm") as made:
        made.add_worksheet().write_column("A1", ["n", 1])
        made.add_vba_project(io.BytesIO(b"macros"), is_stream=True)
    workspace.append_rows("a.xlsm", [{"n": 2}])
    assert parts((root / "a.xlsm").read_bytes())["xl/vbaProject.bin"] == b"macros"
    assert workspace.read_table("a.xlsm", {"n": "number"}) == [{"n": 1}, {"n": 2}]


def test_a_whole_workbook_is_not_written_over_one_with_other_sheets(workspace, root, ledger):
    with pytest.raises(NotDone, match="Pass sheet="):
        workspace.write_table("books.xlsx", NEW)
    assert (root / "books.xlsx").read_bytes() == ledger


@pytest.mark.parametrize("count", [0, 1, 3, 6])
def test_a_replaced_table_keeps_its_title_formulas_and_total(workspace, root, ledger, count):
    rows = [{"vendor": f"V{n}", "amount": n, "date": date(2026, 1, n)} for n in range(1, count + 1)]
    workspace.write_table("books.xlsx", rows, sheet="Ledger")

    found = values(root)
    assert found[0][0] == "Ledger 2026"
    assert [row[1:] for row in found[3:] if row[1]] == [[f"V{n}", n, n * (n + 1) / 2] for n in range(1, count + 1)]
    assert [row[0] for row in values(root, "Summary")][:2] == [count * (count + 1) / 2, count]


def test_a_column_can_be_added_to_a_table(workspace, root, table):
    table(["v", "n"], ["a", 1], ["Total", "=SUM(B2:B2)"])
    workspace.write_table("books.xlsx", [{"v": "a", "n": 1, "team": "x"}, {"v": "b", "n": 2, "team": "y"}])
    assert values(root) == [["v", "n", "team"], ["a", 1, "x"], ["b", 2, "y"], ["Total", 3, None]]


def test_a_report_that_is_written_again_holds_only_the_new_rows(workspace, root):
    reports = [
        [{"v": "a", "n": 1}, {"v": "b", "n": 3}, {"v": "Total", "n": 4}, {"v": "Average", "n": 2}],
        [{"v": "c", "n": 5}, {"v": "Total", "n": 5}, {"v": "Average", "n": 5}],
        [{"n": 1, "other": "x"}],
        [{"only": "y"}, {"only": "z"}],
    ]
    for rows in reports:
        workspace.write_table("books.xlsx", rows, sheet="Ledger")
        assert values(root) == [list(rows[0]), *(list(row.values()) for row in rows)]


HEAD, A, B, C = ["v", "n"], ["a", 1], ["b", 2], ["c", 4]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([A, B], [A, B, C]),
        ([], [C]),
        ([A, [], B], [A, [None, None], B, C]),
        ([A, B, ["Total", 3]], [A, B, C, ["Total", 7]]),
        ([A, B, [None, "=SUM(B2:B3)"]], [A, B, C, [None, 7]]),
        ([A, ["Total", "=SUM(B2)"]], [A, C, ["Total", 5]]),
        ([A, B, [], ["Total", "=SUM(B2:B3)"]], [A, B, C, [None, None], ["Total", 7]]),
        ([A, [], [], ["Total", "=SUM(B2:B4)"]], [A, C, [None, None], ["Total", 5]]),
        ([[], ["Total", "=SUM(B2:B2)"]], [C, ["Total", 4]]),
        ([A, B, ["Total Energies", 9]], [A, B, ["Total Energies", 9], C]),
        ([A, B, [], ["Ask Ann first"]], [A, B, C, [None, None], ["Ask Ann first", None]]),
        ([A, B, [], ["rate", "band"], ["x", 9]], [A, B, C, [None, None], ["rate", "band"], ["x", 9]]),
        ([A, [], ["May 2026"], B], [A, [None, None], ["May 2026", None], B, C]),
        ([A, [], ["Paid cash"], B, ["Sum", "=SUM(B2:B5)"]], [A, [None, None], ["Paid cash", None], B, C, ["Sum", 7]]),
        ([A, B, ["Closing balance", "=B3"]], [A, B, C, ["Closing balance", 4]]),
        ([["Balance", "=2+3"]], [["Balance", 5], C]),
        ([["Total", "=SUM(B3:B4)"], A, B], [["Total", 7], A, B, C]),
        (
            [A, B, ["Net", "=SUM(B2:B3)"], ["Shipping", 10], ["VAT", "=B4*2"], ["Due", "=SUM(B4:B6)"]],
            [A, B, C, ["Net", 7], ["Shipping", 10], ["VAT", 14], ["Due", 31]],
        ),
        (
            [A, ["Subtotal", "=SUM(B2:B2)"], B, ["Subtotal", "=SUM(B4:B4)"], ["Total", "=B3+B5"]],
            [A, ["Subtotal", 1], B, C, ["Subtotal", 6], ["Total", 7]],
        ),
    ],
)
def test_a_row_goes_after_the_last_row_of_data(workspace, root, table, before, after):
    table(HEAD, *before)
    workspace.append_rows("books.xlsx", [{"v": "c", "n": 4}])
    assert values(root) == [HEAD, *after]


def test_formulas_that_wait_in_empty_rows_are_used(workspace, root, table):
    table(["n", "double"], [1, "=A2*2"], [None, "=A3*2"], ["=SUM(A2:A3)", "=SUM(B2:B3)"])
    workspace.append_rows("books.xlsx", [{"n": 2}, {"n": 3}])
    assert values(root)[1:] == [[1, 2], [2, 4], [3, 6], [6, 12]]


@pytest.mark.parametrize(
    ("rows", "added"),
    [
        ([[1, "=A2*2"], [1, "=A3*2"], [1, 0]], [8, 10]),
        ([[1, "=A2*2"], [1, "=A3*2"], [1, 0], [1, "=A5*2"]], [8, 10]),
        ([[None, "=A2*2"]], [8, 10]),
        ([[1, "=A2"], [None, "=B2+A3"]], [5, 10]),
        ([[1, "=A2"], [1, "=B2+A3"], [], [1, "=B3+A5"]], [7, 12]),
        ([[1, "=A2*D1"], [1, "=A3*D1"]], [12, 15]),
        ([[1, "=SUM(A2:A2)"], [1, "=SUM(A2:A3)"]], [6, 11]),
        ([[1, "=SUM(A2:A3)-A2"], [1, "=SUM(A2:A3)-A3"]], [7, 6]),
        ([[1, "=ROW()"]], [3, 4]),
        ([[1], [1], [1, "=A4*2"], [1]], [None, None]),
        ([[1, "=1+2"], [1, "=3+4"]], [None, None]),
    ],
)
def test_a_column_is_filled_by_the_rule_of_its_formulas(workspace, root, table, rows, added):
    table(["n", "f", None, 3], *rows)
    workspace.append_rows("books.xlsx", [{"n": 4}, {"n": 5}])
    assert [row[1] for row in values(root)[-2:]] == added


@pytest.mark.parametrize("kept", [0, 1])
def test_a_running_balance_survives_a_short_table(workspace, root, table, kept):
    table(["n", "balance"], [7, "=A2"], [7, "=B2+A3"], [7, "=B3+A4"])
    rows = [{"n": n} for n in (1, 2, 3, 4)]
    workspace.write_table("books.xlsx", rows[:kept])
    workspace.append_rows("books.xlsx", rows[kept:])
    assert values(root)[1:] == [[1, 1], [2, 3], [3, 6], [4, 10]]


def test_a_column_of_formulas_needs_no_name(workspace, root, table):
    table(["n"], [1, "=A2*2"], [2, "=A3*2"], ["Total", '=SUMIFS(B2:B3,A2:A3,">1")'])
    workspace.append_rows("books.xlsx", [{"n": 3}])
    assert values(root)[3:] == [[3, 6], ["Total", 10]]


def test_an_array_formula_is_filled_down_as_one(workspace, root, book):
    with book(["n", "f"], [1]) as (_, sheet):
        sheet.write_array_formula("B2", "{=SUM(A$2:A2*2)}")
    workspace.append_rows("books.xlsx", [{"n": 2}])
    added = opened(root, results=False)["Ledger"]["B3"].value
    assert (added.ref, added.text) == ("B3", "=SUM(A$2:A3*2)")


@pytest.mark.parametrize("below", [[["Spent", "=SUM(T[n])"]], [[], ["Cash", 7], ["Bank", 9]]])
def test_what_lies_below_an_excel_table_stays_out_of_it(workspace, root, book, below):
    with book(HEAD, A, B, *below) as (made, sheet):
        sheet.add_table("A1:B3", {"name": "T", "columns": [{"header": name} for name in HEAD]})
        made.add_worksheet("Summary").write("A1", "=SUM(T[n])")
    patch(root, rb'<tableParts count="1">', b"<tableParts>")  # as LibreOffice saves it
    workspace.append_rows("books.xlsx", [{"v": "c", "n": 4}])
    assert (values(root)[3], values(root, "Summary")) == (C, [[7]])


def test_a_share_of_the_total_and_a_figure_beside_the_table_cover_the_new_rows(workspace, root, table):
    table(["n", "share", None, "Sum"], [1, "=A2/SUM($A$2:$A$3)", None, "=SUM(A2:A3)"], [3, "=A3/SUM($A$2:$A$3)"])
    workspace.append_rows("books.xlsx", [{"n": 4}])
    assert values(root)[1:] == [[1, 0.125, None, 8], [3, 0.375, None, None], [4, 0.5, None, None]]


@pytest.mark.parametrize("total", [False, True])
def test_an_excel_table_grows(workspace, root, book, total):
    with book() as (made, sheet):
        columns = [
            {"header": "n", "total_function": "sum" if total else None},
            {"header": "d", "formula": "=T[[#This Row],[n]]*2"},
        ]
        sheet.add_table(0, 0, 2 + total, 1, {"name": "T", "data": [[1], [2]], "columns": columns, "total_row": total})
        made.add_worksheet("Summary").write("A1", "=SUM(T[d])")
    workspace.append_rows("books.xlsx", [{"n": 3}])

    grown = opened(root)["Ledger"].tables["T"]
    assert (grown.ref, grown.autoFilter.ref) == ("A1:B5" if total else "A1:B4", "A1:B4")
    assert values(root, "Summary") == [[12]]
    assert [row[0] for row in values(root)][3:] == ([3, 6] if total else [3])
    with pytest.raises(NotDone, match="names a column"):
        workspace.set_cells("books.xlsx", {"A1": "x"}, sheet="Ledger")

    workspace.set_cells("books.xlsx", {"B2": 0}, sheet="Ledger")
    assert values(root, "Summary") == [[10]]
    workspace.write_table("books.xlsx", [{"n": 4}], sheet="Ledger")
    assert values(root, "Summary") == [[8]]
    assert opened(root)["Ledger"].tables["T"].tableColumns[1].calculatedColumnFormula is not None


def test_a_formula_that_excel_shares_between_cells_survives_a_change_to_the_first(workspace, root, table):
    table(["n", "d"], [1, "=A2*2"], [2, "=A3*2"], [3, "=A4*2"])
    patch(root, rb"<f>A2\*2</f>", b'<f t="shared" ref="B2:B4" si="0">A2*2</f>')
    patch(root, rb"<f>A\d\*2</f>", b'<f t="shared" si="0"/>')
    workspace.set_cells("books.xlsx", {"B2": 0})
    workspace.append_rows("books.xlsx", [{"n": 4}])
    assert [row[1] for row in values(root)] == ["d", 0, 4, 6, 8]


def test_rows_and_cells_need_not_give_their_places(workspace, root, table):
    table(HEAD, A, B, ["Total", "=SUM(B2:B3)"])
    patch(root, rb' r="[A-Z]?\d+"', b"")
    workspace.append_rows("books.xlsx", [{"v": "c", "n": 4}])
    assert values(root) == [HEAD, A, B, C, ["Total", 7]]


@pytest.mark.parametrize(
    ("rows", "call", "message"),
    [
        ([A], 'append_rows("books.xlsx", [{"amount": 1}])', "no column 'amount'"),
        ([A], 'append_rows("books.xlsx", [{"n": 1}], sheet="Ledgr")', "Did you mean 'Ledger'"),
        ([A], 'append_rows("books.xlsx", [{"v": "\\0"}])', "Excel cannot hold"),
        ([A], 'set_cells("books.xlsx", {"A1:B2": 1})', "is not a cell"),
        ([A], 'write_table("books.xlsx", [{"n": 1}], sheet="a/b")', "cannot name a sheet"),
        ([A, B, ["Total", "=B2+B3"]], 'append_rows("books.xlsx", [{"n": 1}])', "one by one"),
        ([A, B, ["Total", 99]], 'append_rows("books.xlsx", [{"n": 1}])', "typed total"),
        ([A, ["Total", "=SUM(B2:B2)"], B], 'append_rows("books.xlsx", [{"n": 1}])', "unclear where"),
        ([A, ["Total", "=SUM(B2:B2)"]], 'write_table("books.xlsx", [{"v": "Total", "n": 1}])', "has its own"),
        ([A, ["Total", "=SUM(B2:B2)"]], 'write_table("books.xlsx", [{"n": 1}])', "lack the column 'v'"),
        ([["a", "=LEN(A2)"]], 'write_table("books.xlsx", [{"v": "b", "n": 1}])', "holds formulas"),
        ([["a", 9], ["b", "=B2+1"]], 'write_table("books.xlsx", [{"v": "c"}])', "typed value in row 2"),
        ([A], 'append_rows("books.xlsx", [{"n": "1.234,50"}])', "where numbers stand"),
        ([A], 'set_cells("books.xlsx", {"B2": "$5"})', "where numbers stand"),
    ],
)
def test_a_change_that_would_lose_or_falsify_something_is_refused(workspace, root, table, rows, call, message):
    table(HEAD, *rows)
    before = (root / "books.xlsx").read_bytes()
    with pytest.raises(NotDone, match=message):
        eval(f"workspace.{call}")
    assert (root / "books.xlsx").read_bytes() == before


@pytest.mark.parametrize(("cell", "message"), [("B1", "merged cell"), ("C2", "array formula"), ("A5", "locked")])
def test_a_cell_that_excel_would_not_let_a_person_set_is_refused(workspace, book, cell, message):
    with book() as (_, sheet):
        sheet.merge_range("A1:B1", "Title")
        sheet.write_array_formula("C1:C2", "{=A3:A4*2}")
        if message == "locked":
            sheet.protect()
    with pytest.raises(NotDone, match=message):
        workspace.set_cells("books.xlsx", {cell: 1})


@pytest.mark.parametrize("cut", [lambda data: data[:900], lambda data: data[:200] + bytes(600) + data[800:]])
def test_a_damaged_workbook_is_left_alone(workspace, put, ledger, cut):
    with pytest.raises(NotDone, match="cannot be read as an Excel workbook"):
        workspace.append_rows(put("books.xlsx", cut(ledger)), NEW)


CELLS = [
    (Decimal("12.50"), 12.5),
    (date(2026, 11, 3), datetime(2026, 11, 3)),
    (datetime(2026, 11, 3, 8, 30), datetime(2026, 11, 3, 8, 30)),
    (time(8, 30), time(8, 30)),
    (True, True),
    (10**16 + 1, "10000000000000001"),
    (date(1850, 1, 2), "1850-01-02"),
    *((text, text) for text in ["007", "12", "2026-11-03", "=1+1", "#N/A", " <a> & b\nc ", "a\r\nb"]),
]


@pytest.mark.parametrize("where", ["new file", "new sheet", "cells", "cells from 1904"])
def test_numbers_and_dates_become_real_cells_and_text_stays_text(workspace, root, book, where):
    given, expected = zip(*CELLS, strict=True)
    if where != "new file":
        with book(date_1904=where.endswith("1904")):
            pass
    if where.startswith("cells"):
        workspace.set_cells("books.xlsx", {f"A{row}": value for row, value in enumerate(["x", *given], 1)})
    else:
        workspace.write_table("books.xlsx", [{"x": value} for value in given], sheet="Out")
    cells = opened(root, results=False).worksheets[-1]["A"][1:]
    assert tuple(cell.value for cell in cells) == expected
    assert all(cell.data_type == "s" for cell in cells if isinstance(cell.value, str))


def test_digits_become_a_number_only_where_numbers_stand(workspace, root, table):
    table(["id", "n", "zip"], ["17", 1, 90210], ["Total", "=SUM(B2:B2)"])
    workspace.append_rows("books.xlsx", [{"id": "18", "n": "2.5", "zip": "01234"}])
    assert values(root)[2:] == [["18", 2.5, "01234"], ["Total", 3.5, None]]


@pytest.mark.parametrize("rows", [[[], ["Total", "=SUM(B2:B2)"]], [A, *[["b"]] * 25]])
def test_digits_become_a_number_in_a_column_whose_last_cells_are_empty(workspace, root, table, rows):
    table(HEAD, *rows)
    workspace.append_rows("books.xlsx", [{"v": "c", "n": "0.30000000000000004"}])
    assert ["c", pytest.approx(0.3)] in values(root)


def test_text_becomes_what_a_prepared_cell_shows(workspace, root, book):
    with book(["day", "hours", "pay"]) as (made, sheet):
        for column, code in enumerate(["dd.mm.yyyy", "h:mm", "#,##0.00"]):
            sheet.set_column(column, column, 12, made.add_format({"num_format": code}))
    workspace.append_rows("books.xlsx", [{"day": "2026-05-31", "hours": "07:30:00", "pay": "12.50"}])
    assert values(root)[1:] == [[datetime(2026, 5, 31), time(7, 30), 12.5]]
    with pytest.raises(NotDone, match="where dates stand"):
        workspace.append_rows("books.xlsx", [{"day": "01.06.2026"}])


def test_rows_from_parallel_items_all_land(workspace, root, ledger, run):
    plan = 'for n in parallel(range(8)):\n    append_rows("books.xlsx", [{"amount": n}])'
    run(f'read_file("books.xlsx")\n{plan}\nset_cells("books.xlsx", {{"C4": 0}}, sheet="Ledger")', workspace)
    assert [row[0] for row in values(root, "Summary")][:2] == [23 + 28, 11]


@pytest.mark.parametrize("seed", range(4))
def test_totals_stay_true_through_any_changes(workspace, root, ledger, seed):
    rng, amounts = random.Random(seed), [100, 20, 3]
    for _ in range(5):
        rows = [
            {"date": date(2026, 1, 1), "vendor": "V", "amount": rng.randint(1, 99)} for _ in range(rng.randint(1, 5))
        ]
        if rng.random() < 0.4:
            workspace.write_table("books.xlsx", rows, sheet="Ledger")
            amounts = []
        else:
            workspace.append_rows("books.xlsx", rows)
        amounts += [row["amount"] for row in rows]
        found = opened(root)
        assert [cell.value for cell in found["Summary"]["A"][:3]] == [sum(amounts), len(amounts), sum(amounts)]
        assert found["Ledger"].cell(3 + len(amounts), 4).value == sum(amounts)


def test_a_misspelt_key_gets_the_columns_of_each_sheet(workspace, book):
    with book(["item", "amount"], ["Rent", 900]) as (made, _):
        made.add_worksheet("Rates").write_row(0, 0, ["currency", "rate"])
    with pytest.raises(NotDone, match=r"no sheet with the columns \['amt'\].*'Ledger': \['item', 'amount'\]"):
        workspace.append_rows("books.xlsx", [{"amt": 1}])
