"""A month's close: invoices as PDFs and as a scan, a bank's export, and a workbook that must survive."""

from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from challenge import FIRMS, Challenge, Finished, expect, expect_same
from PIL import Image, ImageDraw, ImageFont

from langur.system.extras import require

HEADER = ["Date", "Supplier", "Invoice", "Amount", "Paid"]


class Invoice(NamedTuple):
    day: date
    supplier: str
    number: str
    amount: Decimal
    paid: bool


class MonthEnd(Challenge):
    """One invoice is a scan with no text, and the ledger has a total row, a formula on another sheet, and old rows."""

    name = "close"
    task = (
        "Close the month inputs.month. For each invoice in invoices/<month>/, add a row to the Ledger sheet of "
        "books.xlsx. Paid is yes if bank/<month>.csv has a payment that names the invoice's number, and otherwise no. "
        "Tell me the total that is still unpaid."
    )

    def prepare(self, again: bool) -> None:
        pick, month = self.random, 11 if again else 10
        self.inputs = {"month": f"2026-{month}"}
        if not again:
            self.ledger = [Invoice(date(2026, 9, 8), FIRMS[0], "A-9001", Decimal("410.00"), True)]
            self._make_books()
        unpaid = 2 if again else 1
        self.new = [
            Invoice(
                date(2026, month, pick.randint(1, 28)),
                firm,
                f"{firm[0]}-{pick.randint(1000, 8999)}",
                Decimal(pick.randint(2000, 300_000)).scaleb(-2),
                place != unpaid,
            )
            for place, firm in enumerate(pick.sample(FIRMS, 3))
        ]
        self.ledger += self.new
        for place, invoice in enumerate(self.new):
            self._save(
                f"invoices/2026-{month}/{'scan' if place == 2 else 'invoice'}-{place + 1}.pdf", invoice, scan=place == 2
            )
        payments = [
            (f"{one.day:%d.%m.%Y}", f"{one.supplier} Re. {one.number}", f"-{one.amount}".replace(".", ","))
            for one in self.new
            if one.paid
        ]
        (self.folder / "bank").mkdir(exist_ok=True)
        rent = (f"01.{month}.2026", "Miete", "-950,00")
        self.write_rows(f"bank/2026-{month}.csv", [("Buchungstag", "Verwendungszweck", "Betrag"), rent, *payments], ";")

    def _make_books(self) -> None:
        book = require("openpyxl", "documents").Workbook()
        (old,), sheet = self.ledger, book.active
        sheet.title = "Ledger"
        for row in (
            HEADER,
            [old.day, old.supplier, old.number, old.amount, "yes"],
            ["Total", None, None, "=SUM(D2:D2)"],
        ):
            sheet.append(row)
        book.create_sheet("Summary").append(["Spent this year", "=Ledger!D3"])
        book.save(self.folder / "books.xlsx")

    def _save(self, path: str, invoice: Invoice, *, scan: bool) -> None:
        (file := self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        net = (invoice.amount / Decimal("1.2")).quantize(Decimal("0.01"))
        lines = [
            invoice.supplier,
            f"Invoice {invoice.number}",
            f"Date: {invoice.day:%d %B %Y}",
            "Bill to: Hazel Studio",
        ]
        lines += [f"Services: {net}", f"VAT 20%: {invoice.amount - net}", f"Total due: EUR {invoice.amount}"]
        if scan:
            page = Image.new("L", (620, 400), 255)
            ImageDraw.Draw(page).multiline_text((40, 40), "\n".join(lines), font=ImageFont.load_default(26), spacing=14)
            page.save(file)
            return
        canvas = require("reportlab.pdfgen.canvas", "dev").Canvas(str(file))
        for number, line in enumerate(lines):
            canvas.drawString(72, 760 - 24 * number, line)
        canvas.save()

    def judge(self, run: Finished) -> None:
        book = require("openpyxl", "documents").load_workbook(self.folder / "books.xlsx")
        expect(book.sheetnames == ["Ledger", "Summary"], f"The workbook has the sheets {book.sheetnames}.")
        _, *rows, total = book["Ledger"].iter_rows(values_only=True)
        expect(
            all(isinstance(row[0], datetime) and isinstance(row[3], int | float) for row in rows),
            "A date or an amount is text.",
        )
        found = [
            Invoice(day.date(), firm, number, Decimal(str(amount)), paid == "yes")
            for day, firm, number, amount, paid in rows
        ]
        expect_same("The ledger", found, self.ledger)
        last = len(rows) + 1
        formulas = total[3], book["Summary"]["B1"].value
        expect(formulas == (f"=SUM(D2:D{last})", f"=Ledger!D{last + 1}"), f"The formulas are {formulas}.")
        unpaid = f"{sum(one.amount for one in self.new if not one.paid):.2f}".rstrip("0").rstrip(".")
        expect(unpaid in run.answer.replace(",", ""), f"The answer does not give the unpaid total, {unpaid}.")
