"""Changing the rows that a table already has."""

import csv
import io
import random
from datetime import date, datetime
from decimal import Decimal

import pytest
from office_files import opened, values

from langur import Langur
from langur.connectors.untrusted_files import is_marked, mark
from langur.errors import NotDone

BANK = (
    "\ufeffKonto;DE01\r\n\r\nId;Tag;Text;Betrag;Status\r\n"
    '"007";13.05.2026;"a;\r\nb" ;-1.200,50;\r\n8;14.05.2026;5" disk;3,00'
)


@pytest.fixture
def invoices(book):
    rows = [["Invoices"], [], ["", "No", "Net", "Gross", "Paid"], ["", 1, 10, "=C4*2"], [], ["", 2, 20, "=C6*2"]]
    with book(*rows, ["", "Total", 30, "=SUM(D4:D6)"]) as (made, sheet):
        sheet.write("E4", date(2026, 5, 1), made.add_format({"num_format": "dd.mm.yyyy"}))
        made.add_worksheet("Notes").write("A1", "=Ledger!D7")
    return "books.xlsx"


def test_a_workbook_s_row_is_found_by_its_key_past_titles_and_gaps(workspace, root, invoices):
    workspace.update_rows(invoices, [{"no": "2", "net": Decimal("25.50"), "paid": "2026-06-02"}], key="no")
    assert values(root)[3:7] == [
        [None, 1, 10, 20, datetime(2026, 5, 1)],
        [None] * 5,
        [None, 2, 25.5, 51, datetime(2026, 6, 2)],
        [None, "Total", 35.5, 71, None],
    ]
    sheet = opened(root, results=False)["Ledger"]
    assert (sheet["D6"].value, sheet["E6"].number_format) == ("=C6*2", "dd.mm.yyyy")


def test_whole_rows_can_be_given_back_but_a_formula_cannot_change(workspace, root, invoices):
    rows = workspace.read_table(invoices, sheet="Ledger")
    before = (root / invoices).read_bytes()
    workspace.update_rows(invoices, rows, key="No")
    with pytest.raises(NotDone, match="'Gross' of 'Ledger' holds formulas"):
        workspace.update_rows(invoices, [rows[0] | {"Gross": 1}], key="No")
    assert (root / invoices).read_bytes() == before
    workspace.update_rows(invoices, [rows[0] | {"Paid": None}], key="No")
    assert values(root)[3] == [None, 1, 10, 20, None]


def test_a_csv_file_changes_in_those_cells_alone(workspace, root, put):
    rows = [{"id": "007", "status": "=a;b"}, {"id": 8, "tag": "2026-06-01", "betrag": Decimal("4.50"), "status": "ok"}]
    workspace.update_rows(put("a.csv", BANK), rows, key="id")
    expected = BANK.replace("50;\r", '50;"\'=a;b"\r').replace('14.05.2026;5" disk;3,00', '01.06.2026;5" disk;4,50;ok')
    assert (root / "a.csv").read_bytes() == expected.encode()


def test_rows_that_share_a_key_are_taken_in_order(workspace, root, put):
    put("a.csv", "day,shop,kind\n1,Cafe,\n1,Fuel,\n1,Cafe,\n")
    rows = [{"day": 1, "shop": "Cafe", "kind": kind} for kind in ("own", "guest")]
    workspace.update_rows("a.csv", rows, key=["day", "shop"])
    assert (root / "a.csv").read_text() == "day,shop,kind\n1,Cafe,own\n1,Fuel,\n1,Cafe,guest\n"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"id": "c", "note": "x"}, "has no row with {'id': 'c'}"),
        ({"id": "b", "note": "x"}, r"has 2 row\(s\) with {'id': 'b'}, and 1 were given"),
        ({"note": "x"}, "lacks the key 'id'"),
        ({"id": "a", "notes": "x"}, "has no column 'notes'"),
        ({"id": "a", "cost": 2}, "has a total in row 5, which the change would make wrong"),
    ],
)
def test_an_update_that_does_not_fit_changes_nothing(workspace, root, put, row, message):
    text = "id,cost,note\na,1,\nb,2,\nb,4,\nTotal,7,\n"
    with pytest.raises(NotDone, match=message):
        workspace.update_rows(put("a.csv", text), [row], key="id")
    assert (root / "a.csv").read_text() == text


@pytest.mark.parametrize("seed", range(20))
def test_an_update_of_any_csv_text_reads_back_as_that_change(workspace, put, seed):
    rng = random.Random(seed)

    def text():
        return "x" + "".join(rng.choices('aé,;\t\n" ', k=4)) + "y"

    rows = [{"id": f"r{number}", "a": text(), "b": text()} for number in range(6)]
    style = {"delimiter": rng.choice(",;\t"), "lineterminator": rng.choice(["\n", "\r\n"])}
    writer = csv.DictWriter(file := io.StringIO(), list(rows[0]), quoting=csv.QUOTE_ALL, **style)
    writer.writeheader()
    writer.writerows(rows)
    changed = rng.sample(rows, 3)
    for row in changed:
        row[rng.choice("ab")] = text()
    workspace.update_rows(put("a.csv", file.getvalue()), changed, key="id")
    assert workspace.read_table("a.csv") == rows


def test_an_update_is_previewed_and_undone(workspace, root, put):
    put("a.csv", "id,n\na,1\n")
    agent = Langur(plan="update_rows('a.csv', [{'id': 'a', 'n': 2}], 'id')").use(workspace)
    assert agent.preview().writes[0].diff.endswith("-a,1\n+a,2")
    assert agent.run().status == "done"
    assert (agent.undo(), (root / "a.csv").read_text()) == (["a.csv"], "id,n\na,1\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_csv_file_that_is_written_back_keeps_its_title_and_style(workspace, root, put, encoding):
    top = "Liste des dépenses réglées à la société\r\n\r\nLibellé;Montant"
    put("a.csv", f"{top}\r\nCafé;-1,50 €\r\nThé;2,00 €\r\n".encode(encoding))
    rows = workspace.read_table("a.csv")
    workspace.write_table("a.csv", [rows[0] | {"TVA": Decimal("0.25")}])
    assert (root / "a.csv").read_bytes() == f"{top};TVA\r\nCafé;-1,50 €;0,25\r\n".encode(encoding)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("other;names\r\n1,5;2\r\n", "name,n\n中,1.5\n"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\0", "name,n\n中,1.5\n"),
        ("name;n\nLe café était fermé à côté;1\n".encode("cp1252"), "\ufeffname;n\n中;1,5\n"),
    ],
)
def test_another_table_or_a_letter_that_the_code_page_lacks_gets_utf_8(workspace, root, put, old, new):
    workspace.write_table(put("a.csv", old), [{"name": "中", "n": 1.5}])
    assert (root / "a.csv").read_bytes() == new.encode()


def test_a_trusted_table_keeps_nothing_of_an_untrusted_file(workspace, root, put):
    mark(root / put("a.csv", "A stranger's title\n\nname;n\nAnn;1\n"))
    workspace.write_table("a.csv", [{"name": "Bo", "n": 2}])
    assert ((root / "a.csv").read_text(), is_marked(root / "a.csv")) == ("name,n\nBo,2\n", False)


@pytest.mark.parametrize(
    ("text", "is_escaped"),
    [
        *[
            (text, False)
            for text in ["-", "-918,50 €", "-$1,200.00", "-1 234,50", "-5 EUR", "+49 30 1234", "+1 (55) 5-1"]
        ],
        *[(text, True) for text in ["+1-555-1234", "-1 -2", "-R5", "+1 +A1", "-5 EUR+1", "- item", "@ann"]],
    ],
)
def test_only_text_that_could_be_a_formula_gets_an_apostrophe(workspace, root, text, is_escaped):
    workspace.write_table("a.tsv", [{"id": "a", "text": text}])
    assert (root / "a.tsv").read_text().endswith("\t" + "'" * is_escaped + text + "\n")


@pytest.mark.parametrize("annotate", ["write_comment", "write_url"])
def test_rows_do_not_move_from_under_a_note_or_a_link(workspace, root, book, annotate):
    with book(["name", "mail", "n"], ["Bo", "", 1], ["Ann", "ann@example.com", 2]) as (_, sheet):
        getattr(sheet, annotate)("B2", "mailto:bo@example.com")
    rows = workspace.read_table("books.xlsx")
    with pytest.raises(NotDone, match="row 2 of 'Ledger' has a note or a link"):
        workspace.write_table("books.xlsx", rows[::-1])
    workspace.write_table("books.xlsx", [row | {"n": 5} for row in rows])
    assert [row[2] for row in values(root)] == ["n", 5, 5]
