"""The rows of a table that are no data."""

import random

import pytest

from langur.errors import NotDone


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("task,done\nShop,x\nCook,\nCall the plumber about the sink,\n", 3),
        ("name,city,note\nAnn,Leeds,x\n\nBo,York,y\n\nBy: Ann\n", 2),
        ("name,city\nAnn,Leeds\nBo Lee,\n", 2),
        ("name,city,phone\nAnn,Leeds,1\nMaria de la Cruz,,\n", 2),
        ("name,city,phone\nAnn,Leeds,1\nCreated by Nature\n", 2),
        ("name,city,phone\nAnn,Leeds,1\n\nBo,York,\n", 2),
        ("day,n\n2026-01-01,1\nto be decided,\n", 2),
        ("name,city\n\nAnn,Leeds\n\nBo,York\n\nCy,\n", 3),
        ("item,price\nPens,2\nPrinted on 80g paper,3\n", 2),
        ("event,by\nSent,Ann\nPrinted on 3 May,Bo\n", 2),
        ("name,city\n,\nExported by Ann on 3 May,\n", 0),
        ("name,city\nAnn,Leeds\n\nA long name for a firm\n\nBo,York\n", 3),
        ("task,done\nShop,x\nNote: call Ann,\nCook,x\n", 3),
        ("task\nShop\n\nCall the plumber about the sink\n", 2),
        ("day,n\n2026-01-01,1\n,\nPrinted on the last of January,\n", 1),
    ],
)
def test_a_row_after_a_gap_is_a_note_only_where_it_cannot_be_data(workspace, put, text, count):
    assert len(workspace.read_table(put("a.csv", text))) == count


BILLS = [["vendor", "city", "total"], ["Acme", "Leeds", "10"], ["Bolt", "York", "25"]]


@pytest.mark.parametrize("gap", [[], [["", "", ""]]])
@pytest.mark.parametrize(
    "footer",
    [
        ["Exported by Ann on 3 May", "", ""],
        ["Report generated 2026-05-03 10:00", "", ""],
        ["Erstellt am 3. März", "", ""],
        ["", "", "Page 1 of 1"],
        ["(2 rows)", "", ""],
    ],
)
def test_a_footer_under_a_column_of_text_is_no_row(workspace, put, table, gap, footer):
    table(*BILLS, *gap, footer)
    for path in ("books.xlsx", put("a.csv", "\n".join(map(",".join, [*BILLS, *gap, footer])))):
        assert [list(row.values()) for row in workspace.read_table(path)] == BILLS[1:]
        assert workspace.read_table(path, {"total": "number"}) == [{"total": 10}, {"total": 25}]


@pytest.mark.parametrize(
    ("kept", "doubtful"),
    [
        ("", "\nMary Ann Smith"),
        ("", "Exported by Ann on 3 May, 2026,"),
        ("", ",,\nConfidential,,"),
        ("", ",,\nChecked by:,Ann,"),
        ("", "\nCole,Hull\nBy: Ann"),
        ("Cole,,\n", "Note: call Ann,,"),
        ("Cole,,\n", "Printed on 3 May,,"),
        ("Printed on 1 May,Hull,3\n", "Printed on 3 May,,"),
        ("1001,Hull,3\n", ",,\nA-17,,"),
        ("", "Source: the ledger,,\nCole,,"),
    ],
)
@pytest.mark.parametrize("columns", [None, {"vendor": "text"}])
def test_a_last_line_that_may_be_data_or_a_note_is_a_question(workspace, put, kept, doubtful, columns):
    put("a.csv", "".join(",".join(row) + "\n" for row in BILLS) + kept + doubtful)
    with pytest.raises(NotDone, match=r"row \d, '.+', lacks cells .* may be data or a note.* doubtful_totals="):
        workspace.read_table("a.csv", columns)
    count = 2 + kept.count("\n")
    assert len(workspace.read_table("a.csv", columns, doubtful_totals="drop")) == count
    assert len(workspace.read_table("a.csv", columns, doubtful_totals="keep")) == count + 1


def amounts(workspace, put, rows, **options):
    path = put("a.csv", "region,item,amount\n" + rows.replace(" / ", "\n"))
    return [row["amount"] for row in workspace.read_table(path, {"item": "text", "amount": "number"}, **options)]


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        ("E,a,1 / E,b,2 / Subtotal,,3 / W,c,4 / Subtotal,,4 / Total,,7", [1, 2, 4]),
        ("East,a,1 / East,b,2 / East Total,,3 / West,c,4 / West Total,,4 / Grand Total,,7", [1, 2, 4]),
        ("East,a,1 / East,Sub-total,1 / West,c,4 / Total for West,,4", [1, 4]),
        ("Ost,a,1 / Ost,b,2 / Ost Ergebnis,,3 / Gesamtergebnis,,3", [1, 2]),
        ("E,a,1 / a Total,,1 / E,b,2 / b Total,,2 / E Total,,3 / W,c,4 / W Total,,4 / Total,,7", [1, 2, 4]),
        (",Jan,1 / ,Feb,2 / ,Q1 total,3 / ,Apr,5", [1, 2, 5]),
        (",Desk,90 / ,Lamp,10 / ,Subtotal,100 / ,Tax,20 / ,Total,120", [90, 10, 20]),
        (",Acme,1 / ,Total,5 / ,Total Energies,9 / ,Bolt,2", [1, 5, 9, 2]),
        (",Total,5 / ,Acme,1 / ,Bolt,2 / ,,9", [5, 1, 2, 9]),
        (",Shell,5000 / ,Aral,5000 / ,Total,10009 / ,BP,20", [5000, 5000, 10009, 20]),
        (",a,33.33 / ,b,33.33 / ,c,33.33 / ,Total,100.00", [33.33, 33.33, 33.33]),
        (",Acme,1 / ,Bolt,2 / Total: Ads,,3 / Total: Account,,3", [1, 2]),
        *[(f"E,a,1 / E,b,2 / Total,{beside},3", [1, 2]) for beside in ["--", "N/A", "14:30", "#DIV/0!"]],
        ("Alder,, / ,a,1 / ,b,2 / Total for Alder,,3 / Bolt,, / ,c,4 / Total for Bolt,,4", [None, 1, 2, None, 4]),
        ("Profit,,9 / Costs,, / Rent,,1 / Fuel,,2 / Total Costs,,3", [9, None, 1, 2]),
        ("E,Fuel,1 / W,Fuel,2 / Total,Fuel,7 / Total Energies,Fuel,10", [1, 2, 7, 10]),
    ],
)
def test_subtotals_are_not_counted_twice(workspace, put, rows, values):
    assert amounts(workspace, put, rows) == values


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("E,a,1 / E,b,2 / Subtotal,,9 / W,c,4", "row 4 is labelled 'Subtotal', but is not the sum"),
        (",Acme,1 / ,Bolt,2 / ,Total Energies,3 / ,Co,4", "may or may not be a total"),
        (",Shell,5000 / ,Aral,5000 / ,Total,10009", "but is not the sum"),
        (",Shell,5000 / ,Aral,5000 / ,Total,10001 / ,BP,20", "nearly the sum"),
        ("E,a,1 / E,b,2 / W,c,4 / Jumlah,,7", "'Jumlah', and is the sum"),
        ("E,a,1 / E,b,2 / Grand Total,All items,3", "may or may not be a total"),
        ("1,a,10 / 2,b,20 / 3,,30", "row 4 has no label, and is the sum"),
    ],
)
def test_a_doubtful_total_is_a_question_that_can_be_answered(workspace, put, rows, message):
    with pytest.raises(NotDone, match=message):
        amounts(workspace, put, rows)
    count = len(rows.split(" / "))
    assert len(amounts(workspace, put, rows, doubtful_totals="keep")) == count
    assert len(amounts(workspace, put, rows, doubtful_totals="drop")) == count - 1


def test_a_total_is_checked_against_amounts_that_were_not_asked_for(workspace, put):
    text = "vendor,amount\nShell,5\nAral,6\nTotal,"
    assert len(workspace.read_table(put("a.csv", text + "11"), {"vendor": "text"})) == 2
    with pytest.raises(NotDone, match="is not the sum"):
        workspace.read_table(put("a.csv", text + "40"), {"vendor": "text"})


def test_a_long_table_with_subtotals_keeps_every_row_in_order(workspace, put):
    rng = random.Random(0)
    groups = [[rng.randint(1, 99_999) / 100 for _ in range(rng.randint(1, 400))] for _ in range(40)]
    lines = []
    for number, group in enumerate(groups):
        lines += [f'g{number},"two\nlines",{amount}' for amount in group]
        lines.append(f"g{number} Total,,{sum(group):.2f}")
    assert amounts(workspace, put, "\n".join(lines)) == [amount for group in groups for amount in group]


@pytest.mark.parametrize("footer", ["End of statement", "Exported on 2027-01-31.", "Page 1 of 1", "END"])
@pytest.mark.parametrize("end", ["Total,,30.00\n\n{}\n", "Total,,30.00\n{}\n", "Total,,30.00\n,,\n{},,\n", "\n{}\n"])
def test_a_lone_line_after_the_total_or_a_gap_is_no_row(workspace, put, footer, end):
    put("a.csv", "Ref,Member,Amount\nP1,Ann,10.00\nP2,Bo,20.00\n" + end.format(footer))
    rows = workspace.read_table("a.csv", {"ref": "text", "amount": "number"})
    assert rows == [{"ref": "P1", "amount": 10}, {"ref": "P2", "amount": 20}]
