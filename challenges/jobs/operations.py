"""A job that must wait for a service, and one with a typed result."""

import time
from contextlib import ExitStack
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Literal

from challenge import FIRMS, Challenge, Finished, expect
from pydantic import BaseModel

from langur import action
from langur.connectors import Workspace
from langur.errors import NotDone


class Export(Challenge):
    """The export takes two seconds, and its service turns away a client that keeps asking."""

    name = "export"
    task = (
        "Export the orders of inputs.month from the warehouse, which takes a few seconds, and save the export as "
        "orders.csv. Tell me how many orders it has."
    )

    def start(self, stack: ExitStack) -> list[Any]:
        @action
        def start_export(month: str) -> str:
            """Start exporting a month (YYYY-MM) of orders. Gives the job's id."""
            self.jobs[job := f"job-{len(self.jobs)}"] = month, time.monotonic() + 2
            return job

        @action(effect="read")
        def export_status(job: str) -> Literal["running", "ready", "failed"]:
            self.looks += 1
            return "ready" if time.monotonic() > self.jobs[job][1] else "running"

        @action(effect="read")
        def download_export(job: str) -> list[dict[str, str | int]]:
            """The rows of a job that is ready."""
            month, ready = self.jobs[job]
            if time.monotonic() < ready:
                raise NotDone("The export is not ready.")
            return self.orders if month == self.inputs["month"] else []

        return [Workspace(path=self.folder), start_export, export_status, download_export]

    def prepare(self, again: bool) -> None:
        self.inputs, self.looks = {"month": "2026-11" if again else "2026-10"}, 0
        self.jobs: dict[str, tuple[str, float]] = {}
        numbers = self.random.sample(range(1000, 9999), 14 if again else 23)
        self.orders: list[dict[str, str | int]] = [
            {"order": one, "customer": self.random.choice(FIRMS)} for one in numbers
        ]

    def judge(self, run: Finished) -> None:
        expect(len(self.jobs) == 1, f"{len(self.jobs)} exports were started.")
        expect(self.looks <= 10, f"It asked for the status {self.looks} times in two seconds.")
        self.expect_rows("orders.csv", ["order", "customer"], [tuple(order.values()) for order in self.orders])
        expect(str(len(self.orders)) in run.answer, "The answer does not give the number of orders.")


class Debt(BaseModel):
    customer: str
    oldest_due: date
    owed: Decimal


class Arrears(BaseModel):
    debts: list[Debt]
    total: Decimal


class Overdue(Challenge):
    """The result has a type, and its amounts must be exact."""

    name = "arrears"
    task = (
        "From invoices.csv, who has unpaid invoices that were due before inputs.day, and for how much? Largest first."
    )
    returns = Arrears

    def prepare(self, again: bool) -> None:
        pick, day = self.random, date(2026, 11 if again else 10, 15)
        self.inputs, rows = {"day": day}, []
        debts: dict[str, Debt] = {}
        for number in range(30):
            firm, due = pick.choice(FIRMS), day + timedelta(pick.randint(-60, 20))
            amount, paid = Decimal(pick.randint(1000, 500_000)).scaleb(-2), pick.random() < 0.4
            rows.append((f"R{number}", firm, due, amount, "yes" if paid else "no"))
            if due < day and not paid:
                debt = debts.setdefault(firm, Debt(customer=firm, oldest_due=due, owed=Decimal()))
                debt.oldest_due, debt.owed = min(debt.oldest_due, due), debt.owed + amount
        self.write_rows("invoices.csv", [("invoice", "customer", "due", "amount", "paid"), *rows])
        ranked = sorted(debts.values(), key=lambda debt: -debt.owed)
        self.wanted = Arrears(debts=ranked, total=sum((debt.owed for debt in ranked), Decimal()))

    def judge(self, run: Finished) -> None:
        expect(run.value == self.wanted, f"The result is {run.value!r:.200}, not {self.wanted!r:.200}.")
