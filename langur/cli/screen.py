"""All that a command prints: its result on stdout, the rest on stderr. Data is never markup or a control code."""

import json
import sys
from typing import Any

from rich.console import Console
from rich.syntax import Syntax
from rich.text import Text

from langur.cli.options import for_programs
from langur.errors import LoadError
from langur.terminal import printable
from langur.values import to_text

stderr = Console(stderr=True, soft_wrap=True)


def say(text: str, style: str = "") -> None:
    stderr.print(Text(printable(text), style))


def complain(error: Exception) -> None:
    say(f"Error: {error}", "red")
    if isinstance(error, LoadError) and "use=[" in str(error):
        say("On the command line, those are --trust, --import and --use.", "red")


def one_line(text: str, width: int = 100) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 3]}..."


def highlighted(plan: str) -> Text:
    text = Syntax("", "python", theme="ansi_dark").highlight(printable(plan))
    text.rstrip()
    return text


def report(data: Any, text: Any = None) -> None:
    """A command's outcome: `data` as one line of JSON under `--json`, and otherwise `text`."""
    if for_programs.get():
        print(json.dumps(json.loads(to_text(data), parse_constant=str)), flush=True)
    else:
        deliver(text)


def columns(rows: list[list[str]]) -> str:
    """One line a row, lined up with spaces."""
    cells = [[printable(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def deliver(value: Any) -> None:
    """Print text as it is, None as nothing, and any other value as JSON."""
    if value is None:
        return
    text = printable(value).removesuffix("\n") if isinstance(value, str) else _json(value)
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _json(value: Any) -> str:
    """JSON leaves some control characters bare, and has no `\\x` escape to write them with."""
    return "".join(one if one.isprintable() or ord(one) > 0xFFFF else f"\\u{ord(one):04x}" for one in to_text(value))
