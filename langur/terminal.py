"""The one terminal that questions and output share."""

import re
import sys
import threading

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
terminal = threading.RLock()  # held while a question is on the screen


def printable(text: str) -> str:
    """Text that cannot move the cursor, recolour the screen or reorder what is read."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def at_terminal() -> bool:
    return all(stream is not None and not stream.closed and stream.isatty() for stream in (sys.stdin, sys.stderr))
