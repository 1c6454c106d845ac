"""Book a bank export into a ledger workbook, and draw the spending. The plan is given, so this needs no model."""

import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from openpyxl import Workbook  # type: ignore[import-untyped]
from openpyxl.styles import Font  # type: ignore[import-untyped]

from langur import Langur
from langur.connectors import Workspace
from langur.errors import LangurError

PLAN = """
columns = {"reference": "text", "date": "date", "vendor": "text", "amount": "decimal"}
booked = workspace.read_table("books.xlsx", columns, sheet="Ledger")
known = {row["reference"] for row in booked}
new = [row for row in workspace.read_table(inputs.export, columns) if row["reference"] not in known]
# The rows go above the total, and the VAT column fills itself in
workspace.append_rows("books.xlsx", new, sheet="Ledger")
spent = {}
for row in booked + new:
    spent[row["vendor"]] = spent.get(row["vendor"], 0) + row["amount"]
rows = [{"vendor": vendor, "spent": amount} for vendor, amount in sorted(spent.items())]
workspace.write_table("books.xlsx", rows, sheet="Vendors")
workspace.write_chart("spending.svg", rows, "bar", "vendor", "spent")
return workspace.read_table("books.xlsx", {"figure": "text", "value": "number"}, sheet="Summary")
"""

EXPORT = """\
Reference;Date;Vendor;Amount
R-102;28.04.2026;Elm Tools;80,00
R-103;14.05.2026;Brightwater Hosting;1.160,50
R-104;29.05.2026;Elm Tools;39,50
"""


def make_books(folder: Path) -> None:
    """Save a ledger with a formula in each row, a total row and a summary that refers to it, and a bank export."""
    book = Workbook()
    ledger = book.active
    ledger.title = "Ledger"
    ledger.append(["Reference", "Date", "Vendor", "Amount", "VAT"])
    ledger.append(["R-101", date(2026, 4, 14), "Brightwater Hosting", 1160, "=D2*0.2"])
    ledger.append(["R-102", date(2026, 4, 28), "Elm Tools", 80, "=D3*0.2"])
    ledger.append(["Total", None, None, "=SUM(D2:D3)", "=SUM(E2:E3)"])
    for cell in (*ledger[1], *ledger[4]):
        cell.font = Font(bold=True)
    for cell in (*ledger["D"], *ledger["E"]):
        cell.number_format = "#,##0.00"
    for column in "BC":
        ledger.column_dimensions[column].width = 20
    summary = book.create_sheet("Summary")
    for row in (
        ["Figure", "Value"],
        ["Spent", "=Ledger!D4"],
        ["VAT", "=Ledger!E4"],
        ["Entries", "=COUNT(Ledger!D2:D3)"],
    ):
        summary.append(row)
    book.save(folder / "books.xlsx")
    (folder / "may.csv").write_text(EXPORT, encoding="utf-8")


def bookkeeper(folder: Path, export: str) -> Langur:
    return Langur(plan=PLAN, inputs={"export": export}).use(Workspace(path=folder))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        make_books(Path(scratch))
        agent = bookkeeper(Path(scratch), "may.csv")
        try:
            agent.run()
        except LangurError as error:
            sys.exit(str(error))
        print(Workspace(path=scratch).read_file("books.xlsx"))
        print("Undone:", agent.undo())
