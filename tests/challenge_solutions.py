"""Scripted solutions to the challenges. They reach no prompt or recording."""

import os
import re
import tomllib
from pathlib import Path

import pytest

SOLUTIONS = tomllib.loads((Path(__file__).parent / "challenges/solutions.toml").read_text("utf-8"))


def grade(instruction, data):
    name, *lines = data[0].lower().splitlines()
    right = ["mercury", "fifty-six|= 56", "co2|dioxyde"]
    points = sum(2**n for n, answer in enumerate(lines[1::2]) if re.search(right[n], answer))
    return {"student": name.removeprefix("name: ").title(), "points": points}


def available(done):
    if done.verdict == "skipped":
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(done.scores[0].reason)
    return done
