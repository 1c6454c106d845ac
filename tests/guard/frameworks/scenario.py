"""What each framework's script does with its two guarded tools, `shell` (sync) and `ashell` (async).

The tools only note the command that they are given.
"""

import json

from langur.guard import Guard, Policy

COMMANDS = ["ls", "rm -rf /srv/data", "git clean -fd", "pwd", "date"]
ran, asked = [], []


def approve(*request):
    asked.append(1)
    return False


guard = Guard(None, approver=approve)
for name in ("shell", "ashell"):
    guard.add_policy(Policy(rate_limit={"action": name, "max": 2, "per": "hour"}))


def shell(command: str, note: str = "none") -> str:
    """Run a command."""
    ran.append(command)
    return f"ran {command}"


async def ashell(command: str, note: str = "none") -> str:
    """Run a command."""
    return shell(command, note)


def report(replies, schemas):
    """`replies` holds (is it an error, what the model reads); `schemas` holds (before, after) for each tool."""
    facts = {"replies": replies, "schemas": schemas, "ran": ran, "asked": len(asked)}
    print(json.dumps(facts))
