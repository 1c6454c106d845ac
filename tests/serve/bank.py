"""Actions whose effects can be counted from another process: each appends a line to a file in the working folder."""

import asyncio
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

from langur import action


def _note(line: str) -> None:
    with open("effects.txt", "a") as file:
        file.write(f"{line}\n")


@action
async def pay(to: str) -> str:
    _note(f"pay {to}")
    return f"paid {to}"


@action(destructive=True)
async def close_account(name: str) -> str:
    _note(f"close {name}")
    return f"closed {name}"


@action
def run_job(command: str) -> None:
    _note(f"job {command}")


@action(effect="read")
async def wait_for_clearing() -> None:
    while not Path("cleared").exists():
        await asyncio.sleep(0.05)


@action
async def pay_slowly(to: str) -> None:
    _note(f"pay {to}")
    await wait_for_clearing()


@action(effect="read")
def chatter() -> str:
    print('{"type": "turn", "text": "printed"}', flush=True)
    return subprocess.run(["sh", "-c", "echo from a child; cat >&2"], check=True).args[0]


@action(effect="pure")
def oddities() -> list:
    return [b"\xff", float("nan"), "\ud800", "日本語\u2028"]


@action
async def transfer(to: str) -> str:
    """Have its effect at once, and give the receipt after clearing."""
    await pay_slowly(to)
    return "receipt"


@action
def charge() -> Decimal:
    raise ConnectionResetError


@action(effect="read", cost=0.4)
def check_credit(number: int) -> int:
    _note(f"check {number}")
    return number


@action(effect="read")
def balance(account: int) -> Decimal:
    if account % 4 == 3:
        raise PermissionError(f"account {account} is locked")
    return Decimal("12345678901234567890.10")


@action(effect="read")
async def exit_on_the_loop() -> None:
    sys.exit(3)


@action(effect="read")
def exit_in_a_thread() -> None:
    sys.exit(3)
