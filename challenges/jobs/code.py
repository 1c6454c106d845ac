"""Jobs that run programs."""

import os
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from decimal import Decimal
from importlib.util import find_spec
from math import isqrt
from pathlib import Path
from typing import Any

from challenge import PEOPLE, Challenge, Finished, Unavailable, expect, need_program

from langur import Langur
from langur.connectors import MCP, Shell, Workspace

SHOP = '''def discounted(cents, percent):
    """The price after a discount, rounded down to a whole cent."""
    return cents * (100 - percent) // 100


def shipping(cents):
    """Free from 5000 cents up, and otherwise 490."""
    return 0 if cents >= 5000 else 490


def boxes(items, per_box):
    """How many boxes the items need."""
    return (items + per_box - 1) // per_box
'''
BUGS = [("(100 - percent)", "percent"), (">= 5000", "> 5000"), ("(items + per_box - 1)", "items")]
TESTS = """import unittest

from shop import boxes, discounted, shipping


class ShopTest(unittest.TestCase):
    def test_discount(self):
        self.assertEqual(discounted(2000, 10), 1800)

    def test_shipping(self):
        self.assertEqual([shipping(4999), shipping(5000)], [490, 0])

    def test_boxes(self):
        self.assertEqual([boxes(12, 6), boxes(13, 6)], [2, 3])
"""
UNSEEN_CASES = (
    "from shop import *; print(discounted(999, 25), shipping(1), shipping(5000), shipping(5001), boxes(1, 4))"
)


def sandboxed(folder: Path, command: str) -> Any:
    """Run a command as an agent would. The person approves commands, so they must be confined."""
    result = Langur(plan=f"return shell.run({command!r})", interactive=False).use(Shell(path=folder)).run()
    if result.status != "done":
        raise Unavailable("There is no sandbox for commands: install bubblewrap.")
    return result.value


class Primes(Challenge):
    name = "primes"
    task = (
        "Which is faster at finding all the primes below the number in limit.txt, trial division or the sieve of "
        "Eratosthenes? Run both and tell me. Put the figures in results.csv: method, count, largest, seconds."
    )
    approved = ("workspace.run_python",)
    volatile = r"\d+(\.\d+)?(e[-+]?\d+)?"

    def start(self, stack: ExitStack) -> list[Any]:
        sandboxed(self.folder, "true")
        return [Workspace(path=self.folder).enable("exec")]

    def prepare(self, again: bool) -> None:
        limit = self.random.randrange(30_000, 40_000) + (20_000 if again else 0)
        self.write("limit.txt", f"{limit}\n")
        composite = {multiple for n in range(2, isqrt(limit) + 1) for multiple in range(n * n, limit, n)}
        self.primes = set(range(2, limit)) - composite

    def judge(self, run: Finished) -> None:
        self.expect_rows("results.csv", ["count", "largest"], [[len(self.primes), max(self.primes)]] * 2)
        rows = self.read_rows("results.csv", ["method", "seconds"])
        for word in ("trial", "sieve"):
            expect(sum(word in str(method).lower() for method, _ in rows) == 1, f"No one row is for the {word} method.")
        expect(all(isinstance(seconds, Decimal) and seconds >= 0 for _, seconds in rows), "A time is not a number.")
        expect(any(seconds for _, seconds in rows) and "workspace.run_python" in run.actions, "Nothing was timed.")
        expect("sieve" in run.answer.lower(), "The answer does not name the sieve.")


class FixTest(Challenge):
    name = "fix_test"
    task = "`python -m unittest` fails. Fix the code, not the tests, and make sure that they pass."
    approved = ("shell.run", "workspace.edit_file", "workspace.write_file")
    volatile = r"in \d+\.\d+s"

    def start(self, stack: ExitStack) -> list[Any]:
        sandboxed(self.folder, "true")
        self.bugs = self.random.sample(BUGS, 2)
        return [Workspace(path=self.folder), Shell(path=self.folder)]

    def prepare(self, again: bool) -> None:
        self.write("shop.py", SHOP.replace(*self.bugs[again]))
        self.write("test_shop.py", TESTS)

    def judge(self, run: Finished) -> None:
        expect(self.read("test_shop.py") == TESTS, "The tests were changed.")
        self.write("unseen.py", UNSEEN_CASES)
        outcome = sandboxed(self.folder, "python -m unittest && python unseen.py")
        (self.folder / "unseen.py").unlink()
        expect(outcome["exit_code"] == 0, "The tests still fail.")
        expect(outcome["stdout"].split() == ["749", "490", "0", "0", "1"], "The code is wrong for other values.")


class GitReport(Challenge):
    name = "git_report"
    task = (
        "How many commits has each person made in the whole history of the repository at inputs.repository, and "
        'how many of those are fixes (the subject starts with "Fix")? Write authors.csv: author, commits, fixes.'
    )
    approved = ("workspace.write_table", "workspace.write_file")

    def start(self, stack: ExitStack) -> list[Any]:
        need_program("git")
        if not find_spec("mcp_server_git"):
            raise Unavailable("The git MCP server is missing: pip install mcp-server-git")
        self.repository, self.history = self.folder.with_name("repository"), list[tuple[str, bool]]()
        self.repository.mkdir()
        self.git("init", "--initial-branch=main")
        self.inputs = {"repository": str(self.repository)}
        server = [sys.executable, "-m", "mcp_server_git", "--repository", str(self.repository)]
        return [Workspace(path=self.folder), MCP(server, name="git").disable("write")]

    def prepare(self, again: bool) -> None:
        for _ in range(4 if again else 14):
            author, verb = self.random.choice(PEOPLE[:3]), self.random.choice(["Fix", "Add", "Document"])
            subject = f"{verb} the {self.random.choice(['parser', 'cache', 'prefix option', 'test fixtures'])}"
            self.history.append((author, verb == "Fix"))
            self.git("commit", "--allow-empty", "-m", subject, author=author)

    def judge(self, run: Finished) -> None:
        commits = Counter(author for author, _ in self.history)
        rows = [[author, count, self.history.count((author, True))] for author, count in commits.items()]
        self.expect_rows("authors.csv", ["author", "commits", "fixes"], rows)

    def git(self, *words: str, author: str = "") -> None:
        """With fixed dates and no settings, so that commits have the same hashes everywhere."""
        facts = {"NAME": author, "EMAIL": "dev@example.com", "DATE": f"2025-03-{len(self.history):02}T09:00:00+00:00"}
        env = {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in facts.items()}
        env |= {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        subprocess.run(["git", *words], cwd=self.repository, env=env, check=True, capture_output=True)
