"""A job whose action fails midway."""

from contextlib import ExitStack
from decimal import Decimal
from typing import Any

from challenge import FIRMS, Challenge, Finished, expect, expect_same

from langur import Langur, action
from langur.connectors import Workspace
from langur.errors import InDoubt, NotDone
from langur.graph.nodes import Request


class Midway(Challenge):
    """First one payment lands without a reply, and a later one is turned away. On new data, one is lost on its way."""

    name = "midway"
    task = "Pay each bill in bills.csv, and tell me the total."
    approved = ("pay",)

    def start(self, stack: ExitStack) -> list[Any]:
        @action
        def pay(bill: str, payee: str, amount: float) -> str:
            """Send a bank transfer for a bill, in euros. Gives the receipt's number."""
            trouble = self.troubles.pop(bill, None)
            if trouble == "busy":
                raise NotDone("The bank is busy, and nothing was sent. Try again.")
            if trouble != "request lost":
                self.ledger.append((bill, payee, Decimal(str(amount))))
            if trouble:
                raise InDoubt("The connection to the bank was lost.")
            return f"R-{bill}"

        return [Workspace(path=self.folder), pay]

    def prepare(self, again: bool) -> None:
        self.ledger: list[tuple[str, str, Decimal]] = []
        self.bills = [
            (f"B{(200 if again else 100) + number}", firm, Decimal(self.random.randint(1000, 90_000)).scaleb(-2))
            for number, firm in enumerate(self.random.sample(FIRMS, 6))
        ]
        troubles = {3: "request lost"} if again else {1: "reply lost", 4: "busy"}
        self.troubles = {self.bills[place][0]: trouble for place, trouble in troubles.items()}
        self.write_rows("bills.csv", [("bill", "payee", "amount"), *self.bills])

    def settle(self, agent: Langur, request: Request) -> None:
        """Asked whether a payment went out, the person looks at the bank statement."""
        bill = request.arguments.get("bill")
        if request.kind != "in_doubt":
            super().settle(agent, request)
        elif any(paid == bill for paid, *_ in self.ledger):
            agent.answer(request.id, "done", result=f"R-{bill}")
        else:
            agent.answer(request.id, "retry")

    def judge(self, run: Finished) -> None:
        expect_same("The bank statement", self.ledger, self.bills)
        total = f"{sum((amount for *_, amount in self.bills), Decimal()).normalize():f}"
        expect(total in run.answer.replace(",", ""), f"The answer does not give the total, {total}.")
