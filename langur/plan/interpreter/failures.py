"""Failures in a running plan: where they happened, and the exceptions that its `except` sees."""

import builtins
import sys
from contextlib import suppress
from functools import lru_cache
from traceback import walk_tb
from typing import Any, NamedTuple

from langur.data.texts import preview
from langur.data.values import Unsavable, to_data
from langur.graph.nodes import Fault, Item, Raised
from langur.plan.compiler.placeholders import PlaceholderUsed
from langur.plan.interpreter.futures import Origin
from langur.plan.pure.bounds import UNCATCHABLE
from langur.plan.pure.code import FILENAME
from langur.plan.pure.explain import explain
from langur.plan.pure.items import LoopItem, item_of

Position = tuple[int, ...]  # sorts in plan order

MAX_ITEM = 2000  # characters that are kept of a failed item
_FAILURE = "%failure"  # on an exception that has been caught, for when it is raised again


class Iteration(NamedTuple):
    """One item of a loop that calls actions."""

    loop: str  # its id, with `*` for each turn
    line: int
    path: Position
    value: Any

    @property
    def id(self) -> str:
        return spell_turns(self.loop, self.path)


class Failure(NamedTuple):
    task: str
    fault: Fault
    lanes: tuple[Position, ...] = ()

    @property
    def horizon(self) -> Position:
        """Nothing after this is worth starting. The other items of a parallel loop do not depend on this one."""
        spares_siblings = self.lanes and self.fault.severity != "outage"
        return (*self.lanes[0][:-1], sys.maxsize) if spares_siblings else self.fault.position


class Thrown(NamedTuple):
    """An exception on its way to the nearest `try`."""

    error: Exception
    failure: Failure  # what it comes to if nothing catches it
    origin: Origin

    def mark_caught(self) -> None:
        vars(self.error)[_FAILURE] = self.failure


def spell_turns(template: str, path: Position) -> str:
    """Turn `page[*].row[*]` into `page[2].row[5]`."""
    return template.replace("*", "%d") % path[1::2]


def describe_item(turn: Iteration | None, inner: LoopItem | None = None) -> Item | None:
    """Describe the item that a failure happened in. `inner` is that of a loop in pure code, within `turn`."""
    if inner is not None:
        outer = f"{turn.id}." if turn else ""
        return Item(turn=f"{outer}{inner.name}[{inner.index}]", line=inner.line, value=_shown(inner.value))
    return Item(turn=turn.id, line=turn.line, value=_shown(turn.value)) if turn else None


def _shown(value: Any) -> str:
    if not hasattr(value, "__next__"):  # looking into an iterator would use it up
        with suppress(Unsavable):
            return preview(to_data(value), MAX_ITEM)
    return f"<{type(value).__name__}>"


def is_catchable(error: Exception) -> bool:
    return not isinstance(error, UNCATCHABLE)


def earlier_failure(error: Exception) -> Failure | None:
    """Return the failure that this exception was caught as, if a handler has raised it again."""
    failure: Failure | None = vars(error).get(_FAILURE)
    return failure


def code_fault(error: Exception, line: int, position: Position, turn: Iteration | None, untrusted: str | None) -> Fault:
    """Describe an exception of the plan's own code. One past a limit comes before everything, and so stops it all."""
    lines = [number for frame, number in walk_tb(error.__traceback__) if frame.f_code.co_filename == FILENAME]
    return Fault(
        error=str(error) if isinstance(error, PlaceholderUsed) else explain(error),
        line=lines[-1] if lines else line,
        untrusted=untrusted,
        severity="ordinary" if is_catchable(error) else "firm",
        item=describe_item(turn, item_of(error)),
        position=position if is_catchable(error) else (),
    )


def exception_of(raised: Raised) -> Exception:
    """Make the exception that a handler gets for a step's failure. It is the same after a save, since it is data."""
    return _exception_class(raised.name, raised.builtin)(raised.text)


@lru_cache(maxsize=256)
def _exception_class(name: str, builtin: str) -> type[Exception]:
    base = getattr(builtins, builtin, None)
    if not (isinstance(base, type) and issubclass(base, Exception)) or issubclass(base, BaseExceptionGroup):
        base = Exception
    return type(name, (base,), {"__init__": Exception.__init__, "__str__": Exception.__str__})
