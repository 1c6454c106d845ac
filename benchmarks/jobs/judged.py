"""Jobs that need judgement. Langur judges each item alone, as its planner is told to; the peers judge all at once."""

from random import Random
from typing import Any, Literal

from typing_extensions import TypedDict

from benchmarks.jobs.job import Job, Turns, run_code

# A question, the words that earn its points, a right answer and a wrong one.
QUESTIONS = [
    (
        "Why do we have seasons?",
        "tilt",
        "The axis has a tilt, so each half gets more direct sunlight for part of the year.",
        "The Earth moves closer to the Sun in summer and further away in winter.",
    ),
    (
        "What makes the tides?",
        "gravity",
        "Mostly the gravity of the Moon, which pulls the oceans into two bulges.",
        "Strong winds push the water towards the coast twice a day.",
    ),
    (
        "Why is the sky blue?",
        "scatter",
        "Molecules in the air scatter short blue waves more than the long red ones.",
        "It reflects the colour of the oceans, which cover most of the planet.",
    ),
    (
        "How do clouds form?",
        "condenses",
        "Warm air rises and cools, and its vapour condenses on specks of dust.",
        "Smoke and steam collect high up until there is enough of it to see.",
    ),
    (
        "What causes earthquakes?",
        "plates",
        "Stress builds up where two plates meet, and is let go when they slip.",
        "Very hot weather dries out the ground until it cracks open.",
    ),
]
RUBRIC = (
    "Earth science, quiz 3. Each question is worth 2 points, and there are no half marks. Ignore spelling and grammar. "
    "An answer that gives the right cause and a wrong one earns nothing, and so does one that restates the question.\n"
) + "\n".join(
    f'{at}. {question} Give the points for the idea "{idea}". A full answer: {right} A common mistake: {wrong}'
    for at, (question, idea, right, wrong) in enumerate(QUESTIONS, 1)
)


class Grade(TypedDict):
    student: str
    points: int


class Quizzes(Job):
    name = "Quizzes"
    task = "Grade every quiz by the rubric, save the grades, and say how many you graded."
    reads, writes, size = ("read_rubric", "list_quizzes", "read_quiz"), ("save_grades",), 30
    plan = """\
rubric = read_rubric()
files = list_quizzes()
assert files, "Found no quizzes"
grades = [
    think("Grade this quiz by the rubric.", rubric, read_quiz(file), returns={"student": str, "points": int})
    for file in files
]
save_grades(grades)  # Save the grades
return f"Graded {len(grades)} quizzes."
"""

    def read_rubric(self) -> str:
        """The grading rubric."""
        return RUBRIC

    def list_quizzes(self) -> list[str]:
        """The file names of all quizzes."""
        return list(self.quizzes)

    def read_quiz(self, file: str) -> str:
        """One student's answers."""
        return self.quizzes[file]

    def save_grades(self, grades: list[Grade]) -> str:
        """Save all grades."""
        self.written.update({grade["student"]: grade["points"] for grade in grades})
        return "saved"

    def make(self, rng: Random) -> tuple[str, dict[str, Any]]:
        self.quizzes, points = dict[str, str](), {}
        for serial in rng.sample(range(1000, 9999), self.size):
            knows = [rng.random() < 0.7 for _ in QUESTIONS]
            lines = [f"{at + 1}. {one[0]} {one[2 if knows[at] else 3]}" for at, one in enumerate(QUESTIONS)]
            self.quizzes[f"quiz-{serial}.txt"] = "\n".join([f"Student: S{serial}", *lines])
            points[f"S{serial}"] = 2 * sum(knows)
        return f"Graded {self.size} quizzes.", points

    @staticmethod
    def judge(shared: str, item: Any) -> Grade:
        return Grade(student=item.split()[1], points=2 * sum(idea in item for idea in shared.split('"')[1::2]))

    @classmethod
    def turns(cls, inputs: dict[str, Any]) -> Turns:
        rubric, files = yield [("read_rubric", {}), ("list_quizzes", {})]
        quizzes = yield [("read_quiz", {"file": file}) for file in files]
        yield [("save_grades", {"grades": [cls.judge(rubric, quiz) for quiz in quizzes]})]
        return f"Graded {len(quizzes)} quizzes."

    @classmethod
    def programs(cls, inputs: dict[str, Any]) -> Turns:
        code = "[await read_rubric(), [await read_quiz(file=file) for file in await list_quizzes()]]"
        ((rubric, quizzes),) = yield run_code(code)
        points = {grade["student"]: grade["points"] for grade in (cls.judge(rubric, quiz) for quiz in quizzes)}
        yield run_code(f"""\
points = {points}
await save_grades(grades=[{{"student": student, "points": n}} for student, n in points.items()])
final_result(response=f"Graded {{len(points)}} quizzes.")
""")
        return None


# For each folder: the words that give a message away, its subject and its body.
MAIL = {
    "urgent": (
        "cannot",
        "Checkout is failing",
        "Since about nine this morning our customers cannot pay. We have restarted everything on our side and still "
        "see the same error on every order. Please call us as soon as somebody has looked at it.",
    ),
    "reply": (
        "Could you",
        "Renewal terms",
        "Our contract ends next quarter and we are planning the budget. Could you send the prices for twenty more "
        "seats, and tell me whether the notice period stays the same? There is no hurry.",
    ),
    "archive": (
        "unsubscribe",
        "This month's product news",
        "Read about our new dashboard, three stories from customers, and the dates of the spring webinars. You get "
        "this letter because you signed up on our site, and you may unsubscribe at any time.",
    ),
}


class Message(TypedDict):
    id: str
    sender: str
    subject: str
    body: str


class Inbox(Job):
    name = "Inbox triage"
    task = "Triage my inbox: outages are urgent, questions need a reply, the rest is archived. Say how many are urgent."
    reads, writes, size = ("list_messages",), ("move_message",), 20
    plan = """\
messages = list_messages()
folders = [
    think("Which folder does this message belong in?", message, returns=Literal["urgent", "reply", "archive"])
    for message in messages
]
for message, folder in zip(messages, folders):
    move_message(message["id"], folder)  # File the message
return f"{folders.count('urgent')} messages are urgent."
"""

    def list_messages(self) -> list[Message]:
        """Every message in the inbox, whole."""
        return self.messages

    def move_message(self, id: str, folder: Literal["urgent", "reply", "archive"]) -> str:
        """Move a message to a folder."""
        self.written[id] = folder
        return "moved"

    def make(self, rng: Random) -> tuple[str, dict[str, Any]]:
        folders = {f"m{serial}": rng.choice(list(MAIL)) for serial in rng.sample(range(1000, 9999), self.size)}
        self.messages = [
            Message(id=key, sender=f"{key}@example.com", subject=MAIL[folder][1], body=MAIL[folder][2])
            for key, folder in folders.items()
        ]
        return f"{list(folders.values()).count('urgent')} messages are urgent.", folders

    @staticmethod
    def judge(shared: str, item: Any) -> str:
        return next(folder for folder, (cue, _, _) in MAIL.items() if cue in item["body"])

    @classmethod
    def turns(cls, inputs: dict[str, Any]) -> Turns:
        (messages,) = yield [("list_messages", {})]
        folders = {message["id"]: cls.judge("", message) for message in messages}
        yield [("move_message", {"id": key, "folder": folder}) for key, folder in folders.items()]
        return f"{list(folders.values()).count('urgent')} messages are urgent."

    @classmethod
    def programs(cls, inputs: dict[str, Any]) -> Turns:
        (messages,) = yield run_code("messages = await list_messages()\nmessages")
        yield run_code(f"""\
folders = {[cls.judge("", message) for message in messages]}
for message, folder in zip(messages, folders):
    await move_message(id=message["id"], folder=folder)
final_result(response=f"{{folders.count('urgent')}} messages are urgent.")
""")
        return None


PRODUCTS = ("kettle", "desk lamp", "rucksack", "keyboard", "umbrella", "blender", "doormat", "bicycle bell")
REMARKS = {
    "good": ("works very well, and I would buy it again", "is better than I had hoped for at this price"),
    "bad": ("broke within a week, and nobody answers my mail", "looks nothing like the picture in the shop"),
    "neutral": ("came on Tuesday, and is still in its box", "was a present, so I have not tried it myself"),
}


class Review(TypedDict):
    id: str
    text: str


class Reviews(Job):
    name = "Short reviews"
    task = "Label every review as good, bad or neutral, save the labels, and say how many are bad."
    reads, writes, size = ("list_reviews",), ("save_labels",), 500
    plan = """\
labels = {
    one["id"]: think("How does the reviewer feel?", one["text"], batch=50, returns=Literal["good", "bad", "neutral"])
    for one in list_reviews()
}
save_labels(labels)  # Save the labels
return f"{list(labels.values()).count('bad')} reviews are bad."
"""

    def list_reviews(self) -> list[Review]:
        """Every review."""
        return self.reviews

    def save_labels(self, label_by_id: dict[str, Literal["good", "bad", "neutral"]]) -> str:
        """Save all labels."""
        self.written.update(label_by_id)
        return "saved"

    def make(self, rng: Random) -> tuple[str, dict[str, Any]]:
        labels = {f"r{serial}": rng.choice(list(REMARKS)) for serial in rng.sample(range(1000, 9999), self.size)}
        orders = rng.sample(range(10**6, 10**7), self.size)  # so that no two texts are the same
        self.reviews = [
            Review(id=key, text=f"The {rng.choice(PRODUCTS)} of order {order} {rng.choice(REMARKS[label])}.")
            for (key, label), order in zip(labels.items(), orders, strict=True)
        ]
        return f"{list(labels.values()).count('bad')} reviews are bad.", labels

    @staticmethod
    def judge(shared: str, item: Any) -> str:
        return next(label for label, remarks in REMARKS.items() if any(remark in item for remark in remarks))

    @classmethod
    def turns(cls, inputs: dict[str, Any]) -> Turns:
        (reviews,) = yield [("list_reviews", {})]
        labels = {review["id"]: cls.judge("", review["text"]) for review in reviews}
        yield [("save_labels", {"label_by_id": labels})]
        return f"{list(labels.values()).count('bad')} reviews are bad."

    @classmethod
    def programs(cls, inputs: dict[str, Any]) -> Turns:
        (texts,) = yield run_code('reviews = await list_reviews()\n[review["text"] for review in reviews]')
        yield run_code(f"""\
labels = {[cls.judge("", text) for text in texts]}
await save_labels(label_by_id={{review["id"]: label for review, label in zip(reviews, labels)}})
final_result(response=f"{{labels.count('bad')}} reviews are bad.")
""")
        return None
