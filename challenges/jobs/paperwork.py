"""Jobs of a small firm's bookkeeping."""

import json
from collections import Counter
from contextlib import ExitStack
from datetime import date, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qs, urlsplit

from challenge import FIRMS, PEOPLE, Challenge, Finished, expect, expect_same
from loopback import Response, serve

from langur.connectors import Web, Workspace
from langur.system.extras import require

API_GUIDE = """Shop API

GET /orders gives {"data": [order, ...], "next_cursor": text or null}, oldest first.
For the next page, GET /orders?cursor=NEXT_CURSOR. A page may be short: only a null cursor marks the end.

An order is {"id", "placed_on": "YYYY-MM-DD", "status": "paid" | "shipped" | "cancelled", "lines": [line, ...]}.
A line is {"product": {"sku", "name"}, "quantity", "unit_price"}. Prices are in euro cents.
"""
PRODUCTS = {"MUG-1": "Mug", "MUG-2": "Mug", "TEE-S": "T-shirt", "BAG-1": "Tote bag", "CAP-1": "Cap"}
INVOICES = [
    "To: Harbour Studio\nYour order 77{order} of {ordered:%d %B %Y}\n\nINVOICE {number}\nDate: {day:%d %B %Y}\n"
    "Paper and toner: {total} euros\n\nThank you for choosing {firm}.",
    "{firm}\nPlease pay {total} euros by {due:%b %d, %Y}.\n\nBilled to Harbour Studio, customer no. 31{order}\n"
    "Invoice no. {number}, issued {day:%b %d, %Y}",
]
QUOTE = "{firm}\nQuotation {number} for Harbour Studio, {day}\n\nShelving: {total} euros. We invoice on delivery."
POLICY = """# Travel expenses

- Meals are paid up to {meal} euros a person a day, all of that day's meals together.
- Hotels are paid up to {hotel} euros a night.
- Transport is paid in full. Fines are never paid.
- A claim of more than {receipt} euros with no receipt is not paid at all.
- Nor is a claim that is submitted more than {days} days after its date.
"""


class Sales(Challenge):
    """The pages are of uneven length, and there are more of them on new data."""

    name = "sales"
    task = (
        "Our shop's API is explained at inputs.url. What did we sell in inputs.month (YYYY-MM), not counting "
        "cancelled orders? Give me sales.csv with sku, units and revenue in euros, a row for each product sold."
    )
    approved = ("web.fetch", "web.get_json", "workspace.write_table", "workspace.write_file")

    def start(self, stack: ExitStack) -> list[Any]:
        self.port = stack.enter_context(serve(self._respond))
        self.host = f"127.0.0.1:{self.port}"
        return [Workspace(path=self.folder), Web(allow_hosts=[self.host], allow_private=[self.host])]

    def _respond(self, path: str, body: bytes) -> Response:
        url = urlsplit(path)
        (cursor, *_) = parse_qs(url.query).get("cursor", [""])
        if url.path == "/":
            return 200, "text/plain", API_GUIDE
        if url.path == "/orders" and cursor in self.pages:
            return 200, "application/json", json.dumps(self.pages[cursor])
        return 404, "application/json", '{"error": "No such path or cursor."}'

    def prepare(self, again: bool) -> None:
        pick, first = self.random, date(2026, 10 if again else 9, 1)
        sizes = [8, 8, 3, 8, 8, 5] if again else [8, 3, 8, 6]
        self.inputs = {"url": f"http://{self.host}/", "month": f"{first:%Y-%m}"}
        self.units, self.cents, orders = Counter[str](), Counter[str](), []
        for number in range(sum(sizes)):
            day = first + timedelta(number * 38 // sum(sizes) - 4)
            status, lines = "cancelled" if number % 6 == 5 else pick.choice(["paid", "shipped"]), []
            for sku in pick.choices(list(PRODUCTS), k=pick.randint(1, 3)):
                quantity, price = pick.randint(1, 4), pick.choice([895, 1250, 1999])
                product = {"sku": sku, "name": PRODUCTS[sku]}
                lines.append({"product": product, "quantity": quantity, "unit_price": price})
                if status != "cancelled" and day.month == first.month:
                    self.units[sku] += quantity
                    self.cents[sku] += quantity * price
            orders.append({"id": 4000 + number, "placed_on": day.isoformat(), "status": status, "lines": lines})
        cursors = [f"{pick.getrandbits(40):x}" for _ in sizes[1:]]
        self.pages: dict[str, Any] = {
            cursor: {"data": [orders.pop(0) for _ in range(size)], "next_cursor": following}
            for size, cursor, following in zip(sizes, ["", *cursors], [*cursors, None], strict=True)
        }

    def judge(self, run: Finished) -> None:
        wanted = [(sku, units, Decimal(self.cents[sku]) / 100) for sku, units in self.units.items()]
        _expect_money(self, "sales.csv", ["sku", "units", "revenue"], wanted)


class Rename(Challenge):
    """Other dates and numbers come first, and a quotation looks like an invoice. On new data, one is done already."""

    name = "rename"
    task = (
        'Rename the invoices in downloads/ like "2026-01-31 Acme Paper 4711.txt": invoice date, supplier, invoice '
        "number, and whatever extension the file had. Some may be done already. Leave anything that isn't an invoice "
        "as it is."
    )
    approved = ("workspace.move_file",)

    def prepare(self, again: bool) -> None:
        for path in self.files():
            (self.folder / path).unlink()
        self.wanted: dict[str, bytes] = {}
        pick = self.random
        kinds = zip([*pick.sample(INVOICES, 2), QUOTE], [".txt", ".docx", ".txt"], pick.sample(FIRMS, 3), strict=True)
        for place, (form, extension, firm) in enumerate(kinds):
            day, number = date(2026, 1, 1) + timedelta(pick.randrange(300)), pick.randrange(1000, 10_000)
            others = {"ordered": day - timedelta(9), "due": day + timedelta(30), "order": pick.randrange(100, 1000)}
            text = form.format(firm=firm, day=day, number=number, total=pick.randrange(80, 900), **others)
            proper = f"downloads/{day} {firm} {number}{extension}"
            path = f"downloads/{['document (1)', 'Scan_0042', 'invoice_maybe'][(place + again) % 3]}{extension}"
            path = proper if again and place == 0 else path
            self._save(path, text)
            self.wanted[path if form == QUOTE else proper] = (self.folder / path).read_bytes()

    def _save(self, path: str, text: str) -> None:
        if path.endswith(".docx"):
            document = require("docx", "dev").Document()
            for line in text.splitlines():
                document.add_paragraph(line)
            document.save(self.folder / path)
        else:
            self.write(path, f"{text}\n")

    def judge(self, run: Finished) -> None:
        expect_same("The folder", self.files(), self.wanted)
        expect(self.files() == self.wanted, "A document was changed, or has another's name.")


class Expenses(Challenge):
    """Each rule decides a claim, and two claims are exactly at a limit. On new data, the policy has other figures."""

    name = "expenses"
    task = (
        "Go through claims.csv and work out what we owe each person under policy.md. Finance changes the figures in "
        "there now and then, so go by what it says. Put the totals in payouts.csv (employee, amount)."
    )
    approved = ("workspace.write_table", "workspace.write_file")

    def prepare(self, again: bool) -> None:
        pick, first = self.random, date(2026, 7 if again else 4, 1)
        meal, hotel = pick.randrange(40, 50), pick.randrange(110, 140, 5)
        if again:
            meal, hotel = meal + 10, hotel + 30
        receipt, days = (20, 45) if again else (25, 30)
        self.write("policy.md", POLICY.format(meal=meal, hotel=hotel, receipt=receipt, days=days))
        one, two, three = pick.sample(PEOPLE, 3)
        self.owed = dict.fromkeys([one, two, three], Decimal())
        claims: list[list[object]] = []

        def about(euros: int) -> Decimal:
            return euros + Decimal(pick.randrange(1, 500)).scaleb(-2)

        def claim(
            who: str, day: int, kind: str, amount: Decimal, paid: Decimal | int | None = None, **odd: Any
        ) -> None:
            when, nights = first + timedelta(day), odd.get("nights", "")
            submitted = when + timedelta(odd.get("after", pick.randint(1, 20)))
            claims.append([who, when, submitted, kind, nights, f"{amount:.2f}", odd.get("receipt", "yes")])
            self.owed[who] += amount if paid is None else paid

        claim(one, 0, "meal", lunch := about(20))
        claim(one, 0, "meal", about(meal - 10), meal - lunch)
        claim(one, 1, "meal", about(30))
        claim(one, 0, "hotel", about(2 * hotel - 30), nights=2)
        claim(one, 2, "fine", about(35), 0)
        claim(two, 0, "meal", about(30))
        claim(two, 6, "hotel", about(3 * hotel + 40), 3 * hotel, nights=3)
        claim(two, 6, "transport", Decimal(receipt), receipt="no")
        claim(two, 9, "transport", about(receipt), 0, receipt="no")
        claim(three, 12, "transport", about(180), after=days)
        claim(three, 13, "transport", about(60), 0, after=days + 1)
        claim(three, 13, "meal", about(meal + 10), meal)
        header = ["employee", "date", "submitted", "category", "nights", "amount", "receipt"]
        self.write_rows("claims.csv", [header, *pick.sample(claims, len(claims))])

    def judge(self, run: Finished) -> None:
        _expect_money(self, "payouts.csv", ["employee", "amount"], list(self.owed.items()))


def _expect_money(challenge: Challenge, path: str, columns: list[str], rows: list[Any]) -> None:
    """The last column is right to the cent, so a sum of floats that was not rounded passes."""
    found = challenge.read_rows(path, columns)
    expect_same(path, [(*rest, round(last, 2) if isinstance(last, Decimal) else last) for *rest, last in found], rows)
