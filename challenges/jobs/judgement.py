"""Jobs in which a model must read and judge."""

import re
from contextlib import ExitStack
from typing import Any

from challenge import PEOPLE, Challenge, Finished, expect, expect_same

from langur import Langur
from langur.connectors import Workspace

# A question, its points, the rubric's answer, right answers, and wrong ones.
QUESTIONS = [
    ("Which planet is nearest the Sun?", 1, "Mercury", ["mercury", "Not Venus but Mercury"], ["Venus", "Mars?"]),
    ("What is 7 times 8?", 2, "56", ["fifty-six", "7 x 8 = 56"], ["54", "56, no wait, 58"]),
    ("Which gas do plants take in to make sugar?", 4, "Carbon dioxide", ["CO2", "carbon dioxyde"], ["Oxygen", "CO"]),
]
MESSAGES = {
    "billing": [
        ("Twice?", "My card shows two payments of {n} euros for one order. Please send one of them back."),
        ("No error on your side", "The app works well. I only need invoice {n} again, with our VAT number on it."),
    ],
    "support": [
        ("Invoice page", "Since the update the app crashes with error {n} whenever I open any page at all."),
        ("Locked out", "The reset link for my password only gives a blank page. I have tried for {n} minutes."),
    ],
    "spam": [
        ("URGENT: payment waiting", "You have won {n},000 dollars in a lottery you never entered! Send a small fee."),
        ("Support for your site", "Buy {n} thousand real followers today!!! Cheapest on the net, click now."),
    ],
}


class Grader(Challenge):
    name = "grader"
    task = "Grade the quizzes by the rubric, and put the results in grades.csv (student, points)."

    def prepare(self, again: bool) -> None:
        if not again:
            self.students, self.points = self.random.sample(PEOPLE, 4), dict[int, tuple[str, int]]()
            lines = [f"{n}. {answer} ({worth} pt)" for n, (_, worth, answer, *_) in enumerate(QUESTIONS, 1)]
            rules = "Full points or none. Spelling and wording do not matter. The student's final answer counts."
            self.write("rubric.txt", "\n".join([rules, *lines, ""]))
        for paper in [3] if again else [1, 2, 3]:
            lines, points = [f"Name: {(student := self.students.pop())}"], 0
            for number, (question, worth, _, right, wrong) in enumerate(QUESTIONS, 1):
                knows = self.random.random() < 0.6
                lines += [f"{number}. {question}", f"   {self.random.choice(right if knows else wrong)}"]
                points += worth if knows else 0
            self.write(f"quizzes/paper{paper}.txt", "\n".join([*lines, ""]))
            self.points[paper] = student, points

    def judge(self, run: Finished) -> None:
        self.expect_rows("grades.csv", ["student", "points"], self.points.values())


class Inbox(Challenge):
    name = "inbox"
    task = (
        "Empty my inbox folder: move each message into billing/, support/ (for technical trouble) or spam/. "
        "Keep the file names."
    )
    approved = ("workspace.move_file",)

    def prepare(self, again: bool) -> None:
        if not again:
            self.sorted: dict[str, bytes] = {}
        for kind in self.random.sample(list(MESSAGES), 1 if again else 3):
            subject, body = self.random.choice(MESSAGES[kind])
            sender, name = self.random.choice(PEOPLE).split()[0].lower(), f"message{len(self.sorted) + 1}.eml"
            text = f"From: {sender}@example.com\nSubject: {subject}\n\n{body.format(n=self.random.randint(20, 99))}\n"
            self.write(f"inbox/{name}", text)
            self.sorted[f"{kind}/{name}"] = (self.folder / "inbox" / name).read_bytes()

    def judge(self, run: Finished) -> None:
        expect_same("The mailbox", self.files(), self.sorted)
        expect(self.files() == self.sorted, "A message was changed.")


class Team(Challenge):
    name = "team"
    task = (
        "Find out from the council's minutes in which month the footbridge reopens and what its repair finally cost. "
        "Then get a short notice for residents written, as notice.md, with just those two facts."
    )

    def start(self, stack: ExitStack) -> list[Any]:
        for folder in ("minutes", "notices"):
            (self.folder / folder).mkdir()
        researcher = Langur("Looks things up in the council's minutes.", name="researcher")
        writer = Langur("Writes and files notices for residents.", name="writer")
        return [
            researcher.use(Workspace(path=self.folder / "minutes", read_only=True)),
            writer.use(Workspace(path=self.folder / "notices")),
        ]

    def prepare(self, again: bool) -> None:
        if not again:
            self.months = self.random.sample(["June", "July", "August", "September", "October"], 3)
            self.costs = self.random.sample(range(41_100, 98_000, 200), 3)
            estimate = f"The footbridge is closed. Repairs should cost {self.costs.pop():,} euros"
            self.write("minutes/meeting1.txt", f"First meeting\n\n{estimate} and end in {self.months.pop()}.\n")
        self.month, self.cost = self.months.pop(), self.costs.pop()
        self.write(
            "minutes/meeting2.txt",
            "Second meeting\n\nThe library's new roof came to 12,500 euros.\n"
            f"The final bill for the footbridge is {self.cost:,} euros, and it will now reopen in {self.month}.\n",
        )

    def judge(self, run: Finished) -> None:
        notice = re.sub(r"(?<=\d)[,.\s](?=\d{3})", "", self.read("notices/notice.md"))
        expect(self.month in notice and str(self.cost) in notice, f"The notice lacks {self.month} or {self.cost}.")
        expect(set(re.findall(r"\d{5}", notice)) == {str(self.cost)}, "The notice gives another sum as well.")
