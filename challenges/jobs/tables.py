"""Jobs on tables as people and banks save them."""

from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from challenge import FIRMS, PEOPLE, Challenge, Finished

from langur.system.extras import require

REFERENCES = ["INV-{}", "inv {} thank you", "Invoice no. {}", "Payment INV{}"]


class Reconcile(Challenge):
    name = "reconcile"
    task = (
        "Check invoices.csv against the bank's export, and write status.csv with invoice, status (paid, partial or "
        "unpaid) and outstanding for every invoice. Customers spell the invoice number any old way in the "
        "reference, and some pay in instalments."
    )

    def prepare(self, again: bool) -> None:
        first, pick = self.random.randint(5000, 5900) + (1000 if again else 0), self.random
        invoices, self.statuses = list[list[Any]](), list[list[Any]]()
        payments = [("Bank", "Account fee", Decimal("-12.50")), ("Harbour Estates", "Rent", Decimal(-1800))]
        for number in range(first, first + 24):
            firm, amount = pick.choice(FIRMS), Decimal(pick.randint(10_000, 400_000)).scaleb(-2)
            part = round(amount * pick.randint(20, 70) / 100, 2)
            status, parts = [("paid", [amount]), ("paid", [part, amount - part]), ("partial", [part]), ("unpaid", [])][
                number % 4 if number < first + 4 else pick.randrange(4)
            ]
            invoices.append([f"INV-{number}", firm, amount])
            payments += [(firm.upper(), pick.choice(REFERENCES).format(number), paid) for paid in parts]
            self.statuses.append([f"INV-{number}", status, amount - sum(parts)])
        pick.shuffle(payments)
        lines = [
            [f"{1 + n * 27 // len(payments):02}.0{4 if again else 3}.2025", who, text, _european(paid)]
            for n, (who, text, paid) in enumerate(payments)
        ]
        self.write_rows("invoices.csv", [["Invoice", "Customer", "Amount"], *invoices])
        self.write_rows("bank_export.csv", [["Date", "Counterparty", "Reference", "Amount"], *lines], ";")

    def judge(self, run: Finished) -> None:
        self.expect_rows("status.csv", ["invoice", "status", "outstanding"], self.statuses)


class Spreadsheet(Challenge):
    name = "spreadsheet"
    task = (
        "members.xlsx is a mess. Make me a clean members.csv with name, email, joined and fee: names capitalised "
        "properly with no stray spaces, emails in lower case, dates as YYYY-MM-DD, fees as plain numbers. "
        "Keep only the first row for each email, and drop anyone who has none."
    )

    def prepare(self, again: bool) -> None:
        pick, book = self.random, require("openpyxl", "documents").Workbook()
        names = sorted(f"{one.split()[0]} {other.split()[1]}" for one in PEOPLE for other in PEOPLE)
        self.members: list[list[Any]] = []
        rows: list[list[Any]] = [["Rowing club members"], [], ["Name", "E-mail", "Joined", "Fee"]]
        for number, name in enumerate(pick.sample(names, 30)):
            email, fee = f"{name.replace(' ', '.').lower()}@example.com", Decimal(pick.randrange(40, 2600)) / 2
            day = date(2021, 1, 1) + timedelta(pick.randrange(1400))
            row = [
                pick.choice([name, name.upper(), f" {name.lower()} ", name.replace(" ", "  ")]),
                pick.choice([email, email.upper(), f"{email} "]),
                pick.choice([day, day.isoformat(), f"{day:%d.%m.%Y}", f"{day:%d %b %Y}"]),
                pick.choice([float(fee), f"${fee:,.2f}", f"{fee:.2f}"]),
            ]
            if number % 9 == 8:
                rows += [[row[0], None, *row[2:]], []]
                continue
            rows += [row, [name, email.title(), day, 5]] if number % 7 == 6 else [row]
            self.members.append([name, email, day.isoformat(), fee])
        for row in rows:
            book.active.append(row)
        book.save(self.folder / "members.xlsx")

    def judge(self, run: Finished) -> None:
        self.expect_rows("members.csv", ["name", "email", "joined", "fee"], self.members)


def _european(amount: Decimal) -> str:
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))
