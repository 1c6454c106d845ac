"""All that a command prints: its result on stdout, the rest on stderr. Data is never markup or a control code.

Every command imports this, so Rich and the core are loaded only where they are used.
"""

import os
import shlex
import sys
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from langur.system.terminal import printable

if TYPE_CHECKING:
    from rich.console import Console

    from langur.graph.preview import Preview

for_programs: ContextVar[bool] = ContextVar("for_programs", default=False)  # whether there is `--json`
repeated_flags: ContextVar[tuple[str, ...]] = ContextVar("repeated_flags", default=())  # which no run keeps
_DIFF_STYLES = {"same": (" ", ""), "removed": ("-", "red"), "added": ("+", "green"), "gap": ("…", "dim")}


def next_command(name: str, *arguments: str) -> str:
    """Spell a command that goes on with a run, with the flags that it needs again."""
    return shlex.join(["langur", name, *repeated_flags.get(), *arguments])


def can_draw() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM", "").lower() not in ("dumb", "unknown")


def console() -> "Console":
    from rich.console import Console

    return Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False)


def say(text: str, style: str = "", *, end: str = "\n") -> None:
    if can_draw():
        console().print(printable(text), style=style, end=end)
    else:
        print(printable(text) + end, end="", file=sys.stderr, flush=True)


def say_plan(plan: str) -> None:
    """Print a plan with line numbers, since reviews and errors name lines."""
    say("Plan:", "bold")
    if can_draw():
        from rich.syntax import Syntax
        from rich.text import Text

        lines = Syntax("", "python", theme="ansi_dark").highlight(printable(plan).rstrip()).split()
        console().print(*(Text.assemble((f"{n:>3}  ", "dim"), line) for n, line in enumerate(lines, 1)), "", sep="\n")
    else:
        say("".join(f"{n:>3}  {line}\n" for n, line in enumerate(plan.rstrip().split("\n"), 1)))


def say_diff(old: str, new: str) -> None:
    """Show how a plan changed, with the changed words marked: in reverse video, or else with carets below them."""
    from rich.cells import cell_len
    from rich.text import Text

    from langur.view.diff import plan_diff

    for line in plan_diff(old, new, context=3):
        sign, colour = _DIFF_STYLES[line.kind]
        margin = f"{sign} {line.new or line.old or '':>3}  "
        if can_draw():
            parts = [(text, "bold reverse" if changed else "") for text, changed in line.parts]
            console().print(Text.assemble(margin, *parts, style=colour))
            continue
        say(margin + "".join(text for text, _ in line.parts))
        if carets := "".join(("^" if changed else " ") * cell_len(text) for text, changed in line.parts).rstrip():
            say(" " * len(margin) + carets)


def say_preview(preview: "Preview") -> None:
    for line in str(preview).split("\n"):
        say(line, {"    +": "green", "    -": "red"}.get(line[:5], ""))


def complain(error: Exception) -> None:
    say(f"Error: {error}", "red")


def columns(rows: list[list[str]]) -> str | None:
    """Return a line for each row, lined up with spaces."""
    cells = [[printable(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells) or None


def report(data: Any, value: Any = None) -> None:
    """Print a command's outcome: under `--json` it is `data`, and otherwise `value`, as text or as JSON."""
    import json

    from langur.data.texts import to_text

    if for_programs.get():
        text = json.dumps(json.loads(to_text(data), parse_constant=str))
    elif isinstance(value, str):
        text = printable(value).removesuffix("\n")
    elif value is not None:
        text = to_text(value)
        if not text.isprintable():
            text = "".join(map(_escaped, text))
    else:
        return
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _escaped(letter: str) -> str:
    """Escape, in JSON's way, a control character that JSON leaves bare."""
    return letter if letter.isprintable() or ord(letter) > 0xFFFF else f"\\u{ord(letter):04x}"
