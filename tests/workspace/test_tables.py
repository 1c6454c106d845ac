import csv
import random
from decimal import Decimal

import pytest

from langur.errors import NotDone

COLUMNS = {"vendor": "text", "total": "number", "due": "date"}
CLEAN = "vendor,total,due\nCafé Müller,1234.5,2024-01-31\nAcme,-7,2024-02-03\n"
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)
ROWS = [
    {"vendor": "Café Müller", "total": 1234.5, "due": "2024-01-31"},
    {"vendor": "Acme", "total": -7, "due": "2024-02-03"},
]
LAYOUTS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "code page": CLEAN.encode("cp1252"),
    "semicolons": CLEAN.replace(",", ";"),
    "declared separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Invoices, by date\n\n" + CLEAN,
    "padded title": "Vendor,,\n,,\n" + CLEAN,
    "export details": "Exported:,2024-03-01\nBy:,Ann\n" + CLEAN,
    "empty rows": f"\n{HEADER}\n{FIRST},,\n  \n{SECOND},,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "ruler": f"{HEADER}------,-----,---\n{FIRST}{SECOND}",
    "joined files": f"\ufeff{HEADER}{FIRST}\ufeff{HEADER}{SECOND}",
    "notes": CLEAN + '\n\nOpen invoices\n"For your own use, and not for distribution."\n\n2,records\nBy: Ann\n',
    "row count": CLEAN + "\n(2 rows affected)\n",
    "kept as text": CLEAN.replace("Acme", '="Acme"').replace("-7", '"=""-7"""'),
    "footnote": CLEAN + '"Note: some are counted twice, and",,\nso are others.,,\n',
    "no-break space": CLEAN.replace("Café Müller", "Café\u00a0Müller\u200b"),
    "space after quotes": CLEAN.replace("Acme,", '"Acme" \t,').replace("2024-01-31", '"2024-01-31" '),
    "padded with tabs": CLEAN.replace("5,", "5\t,").replace("7,", "7\t,").replace("1\n", "1,\n").replace("3\n", "3,\n"),
    "end-of-file mark": CLEAN + "\n" * 50 + "\x1a",
}
SPELLINGS = {
    "header case": CLEAN.replace(HEADER, " Vendor,TOTAL ,Due\n"),
    "german": "Liste, März\nvendor;total;due\nCafé Müller;1.234,50 €;31.01.2024\nAcme;-7,00 €;03.02.2024\n",
    "american": HEADER + 'Café Müller,"$1,234.50",1/31/24\nAcme,($7.00),2/3/24\n',
    "units": f"{HEADER},EUR,\n{FIRST}{SECOND}",
    **{label: f"{CLEAN}{label},1227.5,\n" for label in ["Total", "Total général", "Total (EUR)", "Razem", "合计金额"]},
    "total with no label": CLEAN + ",1227.5,\n",
    "total with a count": f"{HEADER[:-1]},note\n{FIRST}{SECOND}Total,1227.5,,2 items\n",
    "total on top": f"{HEADER}Total,1227.5,\n{FIRST}{SECOND}",
}


@pytest.mark.parametrize("variant", LAYOUTS | SPELLINGS)
def test_a_table_as_people_save_it_reads_like_a_clean_one(workspace, put, variant):
    assert workspace.read_table(put("a.csv", (LAYOUTS | SPELLINGS)[variant]), COLUMNS) == ROWS


@pytest.mark.parametrize("variant", LAYOUTS)
def test_the_header_is_found_without_being_named(workspace, put, variant):
    expected = [{name: str(value) for name, value in row.items()} for row in ROWS]
    assert workspace.read_table(put("a.csv", LAYOUTS[variant])) == expected


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('\ufeff"Name, full",zip\r\n"Ann\r\nLee",00501\r\n', [{"Name, full": "Ann\nLee", "zip": "00501"}]),
        (",name\nx,Ann\n", [{"column 1": "x", "name": "Ann"}]),
        ("a,a,b\n1,2\n", [{"a": "1", "a 2": "2", "b": ""}]),
        (
            "name,tags\nAnn,a;b;c\nBo,d;e;f\n",
            [{"name": "Ann", "tags": "a;b;c"}, {"name": "Bo", "tags": "d;e;f"}],
        ),
        ("Sales\nland,2023,2024\nUK,1,2\n", [{"land": "UK", "2023": "1", "2024": "2"}]),
        ("Sales\nland,2026-01-01\nUK,1\n", [{"land": "UK", "2026-01-01": "1"}]),
        ("pupil,1,2\nAnn,7,9\n", [{"pupil": "Ann", "1": "7", "2": "9"}]),
        ("team,R1,R3\nA,7,9\n", [{"team": "A", "R1": "7", "R3": "9"}]),
        ("0,Name\n1,Ida\n", [{"0": "1", "Name": "Ida"}]),
        ('a,b\n"say ""hi"" , twice" ,2\n', [{"a": 'say "hi" , twice', "b": "2"}]),
        ("a,b\n", []),
        ("", []),
    ],
)
def test_cells_stay_text_under_the_right_names(workspace, put, text, rows):
    assert workspace.read_table(put("a.csv", text)) == rows


def test_a_table_with_no_header_keeps_its_first_row(workspace, put):
    kinds = {f"column {place}": kind for place, kind in enumerate(COLUMNS.values(), 1)}
    rows = workspace.read_table(put("a.csv", FIRST + SECOND), kinds)
    assert [list(row.values()) for row in rows] == [list(row.values()) for row in ROWS]
    assert len(workspace.read_table("a.csv")) == 2
    assert 'columns ["column 1", "column 2", "column 3"]' in workspace.overview()


def column(workspace, put, kind, *cells):
    text = "id;x\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells))
    return [row["x"] for row in workspace.read_table(put("a.csv", text), {"x": kind})]


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("number", ["1.234", "5,5"], [1234, 5.5]),
        ("number", ["1.234", "0.125"], [1.234, 0.125]),
        ("number", ["1\u202f234,5", "−3", "4-", "１２"], [1234.5, -3, -4, 12]),
        ("number", ["CHF 1'234.50", "1,23,456.5", ".5"], [1234.5, 123456.5, 0.5]),
        ("number", ["7%", "1.5E3", "", "n/a"], [0.07, 1500, None, None]),
        ("number", ["12345678901234567891"], [12345678901234567891]),
        ("number", ["12.-", "7.--", "3.50-", "\u200e-1.5"], [12, 7, -3.5, -1.5]),
        ("number", ["1 234,50 руб.", "-   руб.", "--", "\\N"], [1234.5, None, None, None]),
        ("number", ["US $5.50", "-US $7"], [5.5, -7]),
        ("number_comma", ["1.234"], [1234]),
        ("number_point", ["1.234"], [1.234]),
        ("date", ["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        ("date", ["01.02.2024", ""], ["2024-02-01", None]),
        ("date", ["Fri, March 1st, 2024", "1-Mar-24", "1. März 2024", "2024年3月1日"], ["2024-03-01"] * 4),
        ("date", ["45352", "20240301", "2024-03-01T23:30:00+01:00", "2024/3/1 9:05 PM"], ["2024-03-01"] * 4),
        ("date", ["ven. 1 mars 2024 à 10h30", "Fr, 01.03.2024 10:00 Uhr"], ["2024-03-01"] * 2),
        ("date", ["Mar 1, 2024 1:02:03 AM PST", "Fri Mar 01 2024 10:00:00 GMT+0100 (CET)"], ["2024-03-01"] * 2),
        ("date_dmy", ["26/01/15", "26/01/16", "26/02/03"], ["2015-01-26", "2016-01-26", "2003-02-26"]),
        ("date_mdy", ["01/02/2024"], ["2024-01-02"]),
    ],
)
def test_a_column_settles_how_its_values_are_written(workspace, put, kind, cells, values):
    assert column(workspace, put, kind, *cells) == values


@pytest.mark.parametrize(
    ("kind", "cells", "message"),
    [
        ("number", ["5", "1.234"], '"number_point" for 1.234 or "number_comma" for 1234'),
        ("date", ["", "01/02/2024"], '"date_dmy" for 2024-02-01 or "date_mdy" for 2024-01-02'),
        ("number", ["1.5", "2,5"], "another style than '1.5'"),
        ("date", ["13/01/2024", "01/13/2024"], "another style"),
        ("number", ["$5", "€5"], "another currency"),
        *[("number", ["1", bad], "not a number") for bad in ["about 5", "#REF!", "1,2,3", "10²", "(5", "1e999"]],
        *[("date", ["", bad], "not a date") for bad in ["2024-02-30", "March 2024", "1 jui 2024", "01021012"]],
        *[("date", ["", bad], "not a date") for bad in ["12", "before 1 May 2024", "1.5.2024 9:00 - 2.5.2024 9:00"]],
    ],
)
def test_a_doubtful_value_is_named_with_its_place_and_the_fix(workspace, put, kind, cells, message):
    with pytest.raises(NotDone) as caught:
        column(workspace, put, kind, *cells)
    assert str(caught.value).startswith(f"a.csv: row 3, column 'x': {cells[1]!r} ")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("total", "totals"), "no column 'total'. Did you mean 'totals'"),
        (CLEAN + "Bolt, Inc,5,2024-01-01\n", "row 4 has 4 cells"),
        (CLEAN + '"Bolt,5,2024-01-01\nCo,6,2024-01-01\n', "line 4 has a stray or unclosed quote"),
        (CLEAN + "Total,99,\n", "row 4 is labelled 'Total', but is not the sum"),
        (CLEAN + "\nRefunds\n" + CLEAN, "row 6, column 'total': 'total' is not a number"),
        (HEADER + "a,1,26/01/15\nb,1,26/01/16\nc,1,26/02/03\n", "may start with the year"),
        ("vendor,total,due,total\n", "2 columns named 'total'"),
    ],
)
def test_a_broken_table_is_refused_rather_than_misread(workspace, put, text, message):
    with pytest.raises(NotDone, match=message):
        workspace.read_table(put("a.csv", text), COLUMNS)


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("decimal", ["1234.50", "7", "", "12345678901234567.89"], ["1234.50", "7", None, "12345678901234567.89"]),
        ("decimal", ["1.234,50 €", "(0,10)", "12,-", "7,5%"], ["1234.50", "-0.10", "12.00", "0.075"]),
        ("decimal_comma", ["15.000"], ["15000"]),
        ("decimal_point", ["15.000"], ["15.000"]),
    ],
)
def test_a_decimal_keeps_every_digit(workspace, put, kind, cells, values):
    assert repr(column(workspace, put, kind, *cells)) == repr([value and Decimal(value) for value in values])


def test_a_doubtful_decimal_is_a_question(workspace, put):
    with pytest.raises(NotDone, match=r'"decimal_point" for 15\.000 or "decimal_comma" for 15000'):
        column(workspace, put, "decimal", "15.000")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "item,sum due\na,1234.50\nb,1234.5\nc,3\nTotal,2472.00\n"),
        ("a.jsonl", '{"sum due": 1234.50}\n{"sum due": 1234.5}\n{"sum due": 3}'),
        ("a.yaml", "- sum due: 1234.50\n- sum due: 1234.5\n- sum due: 3"),
    ],
)
def test_a_plan_writes_decimals_back_as_they_were(workspace, root, put, run, name, text):
    run(f'write_table("b.csv", read_table("{put(name, text)}", {{"sum due": "decimal"}}))', workspace)
    assert (root / "b.csv").read_text() == "sum due\n1234.50\n1234.5\n3\n"


def test_the_decimals_of_a_workbook_are_the_numbers_that_it_shows(workspace):
    workspace.write_table("a.xlsx", [{"n": 0.1 + 0.2}, {"n": Decimal("19.99")}, {"n": 5}])
    read = [row["n"] for row in workspace.read_table("a.xlsx", {"n": "decimal"})]
    assert repr(read) == repr([Decimal("0.3"), Decimal("19.99"), Decimal(5)])


def test_rows_above_a_gap_are_not_dropped_as_a_title(workspace, put):
    with pytest.raises(NotDone, match="row 4 has 3 cells"):
        workspace.read_table(put("a.csv", "name,city\nAnn,Leeds\n\nSmith, Bob,York\n"))


def test_formulas_are_written_as_text_and_negative_numbers_as_numbers(workspace, root):
    workspace.write_table("a.csv", [{"=a": "=1+1", "b": "@x", "c": "-1+2", "d": -5, "e": "-5.5"}])
    written = list(csv.reader((root / "a.csv").read_text().splitlines()))
    assert written == [["'=a", "b", "c", "d", "e"], ["'=1+1", "'@x", "'-1+2", "-5", "-5.5"]]


def test_a_table_is_not_written_under_a_name_for_json(workspace):
    with pytest.raises(NotDone, match="write_json"):
        workspace.write_table("a.json", ROWS)


def test_rows_with_different_keys_share_one_header(workspace, root):
    workspace.write_table("a.csv", [{"a": None, "b": [1]}, {"c": 2}])
    assert (root / "a.csv").read_text() == "a,b,c\n,[1],\n,,2\n"


@pytest.mark.parametrize(("name", "trials"), [("a.csv", 150), ("a.tsv", 50), ("a.xlsx", 15)])
def test_any_written_table_reads_back_the_same(workspace, name, trials):
    rng = random.Random(0)

    def text():
        return "".join(rng.choices("ab0é中,;|\t\n\"'=+-@ .", k=rng.randint(1, 6))).strip() or "x"

    def number():
        return rng.choice([rng.randint(-9999, 9999), round(rng.uniform(-99, 99), 3), 1e-9, 10**20])

    for _ in range(trials):
        kinds = {f"c{n}{rng.choice(['', ';x', ',x'])}": rng.choice([text, number]) for n in range(rng.randint(1, 4))}
        rows = [{key: make() for key, make in kinds.items()} for _ in range(rng.randint(0, 5))]
        workspace.write_table(name, rows)
        assert (
            workspace.read_table(name, {key: "text" if make is text else "number_point" for key, make in kinds.items()})
            == rows
        )
        assert workspace.read_table(name) == [{key: str(value) for key, value in row.items()} for row in rows]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x,y\n15.000,a\n23.500,b\n", None),
        ('x,y\n"1,234",a\n987,b\n', None),
        ('x,y\n500,a\n734,b\n"1,234",Total\n', [500, 734]),
        ("x\ty\n1.234\t9.99\n5\t1.50\n", [1.234, 5]),
        ("x\ty\n1,234\t9.99\n", [1234]),
        ("x\ty\n1.234\ta\n5000\tb\n", None),
        ("x\ty\n1.234\ta\n2.500\tb\n", None),
        ("x,y\n1.234,a\n987,b\n", None),
        ("x,y\n1.234 €,a\n", None),
        ('x,y\n1.234,"9,99"\n', None),
        ('x,y\n"1,234",31.05.2026\n', None),
    ],
)
def test_three_digits_after_a_mark_are_read_only_where_the_table_tells_how(workspace, put, text, values):
    if values is None:
        with pytest.raises(NotDone, match="can be read in two ways"):
            workspace.read_table(put("a.csv", text), {"x": "number"})
    else:
        assert [row["x"] for row in workspace.read_table(put("a.csv", text), {"x": "number"})] == values


def test_columns_give_the_header_even_with_no_rows(workspace, root):
    workspace.write_table("none.csv", [], columns=["b", "a"])
    workspace.write_table("some.csv", [{"a": 1, "b": 2, "c": 3}], columns=["b", "a"])
    assert [(root / name).read_text() for name in ("none.csv", "some.csv")] == ["b,a\n", "b,a\n2,1\n"]
    with pytest.raises(NotDone, match="do not fit the rows' keys"):
        workspace.write_table("typo.csv", [{"total": 1}], columns=["Total"])


def test_a_vendor_called_total_is_kept(workspace, put):
    rows = workspace.read_table(put("a.csv", CLEAN + "Total,1227.5,2024-03-01\n"), COLUMNS)
    assert rows == [*ROWS, {"vendor": "Total", "total": 1227.5, "due": "2024-03-01"}]
