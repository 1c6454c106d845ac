"""The actions that the frozen samples were made with."""

calls = []


def scan() -> list:
    calls.append("scan")
    return [b"\x89\xff", float("inf")]


def pay(name: str, pin: str) -> None:
    calls.append("pay")


def refund(name: str) -> None:
    calls.append(f"refund {name}")
