"""An exception from pure code, in words that a repair can act on."""

import re
from decimal import DecimalException
from itertools import islice
from traceback import walk_tb

from langur.data.texts import preview
from langur.errors import did_you_mean
from langur.plan.ast_tools import spelled
from langur.plan.pure.bounds import UNCATCHABLE
from langur.plan.pure.code import FIELD_OWNER, FILENAME
from langur.plan.pure.members import field_of

_INTERNALS = re.compile(r" at 0x[0-9a-f]+|(?:%?\w+\.<locals>\.)+|%\d+(?=')")
_QUOTED = re.compile(r"'([^']+)'")


def explain(error: Exception) -> str:
    kind = type(error).__name__
    if isinstance(error, NameError) and (name := _unbound_name(error)) is not None:
        return f"NameError: {repr(name) if name else 'a variable'} has no value here"
    if isinstance(error, UNCATCHABLE):
        return f"past a limit: {str(error) or 'out of memory'}"
    if isinstance(error, StopIteration):
        return "StopIteration: next() found no item"
    if isinstance(error, DecimalException) and not (error.args and isinstance(error.args[0], str)):
        return f"decimal.{kind}"
    if isinstance(error, KeyError) and (missing := _missing_field(error)):
        return f"KeyError: {missing}"
    text = _INTERNALS.sub("", preview(str(error), 2000))
    return f"{kind}: {text}" if text else kind


def _unbound_name(error: NameError) -> str | None:
    if isinstance(error, UnboundLocalError) and (quoted := _QUOTED.search(str(error))):  # it has no `name`
        return spelled(quoted[1])
    return error.name and spelled(error.name)


def _missing_field(error: KeyError) -> str | None:
    """List the fields of the record that lacked one, if the traceback still holds it."""
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    if not frames or len(error.args) != 1 or not isinstance(name := error.args[0], str):
        return None
    frame, owner = frames[-1], None
    if frame.f_code is field_of.__code__:
        owner = frame.f_locals["owner"]
    elif frame.f_code.co_filename == FILENAME:
        owner = frame.f_locals.get(FIELD_OWNER + name)
    if not isinstance(owner, dict) or name in owner:
        return None
    names = [key for key in islice(owner, 100) if isinstance(key, str)]
    return f"no field {name!r} among {str(names)[:600]}.{did_you_mean(name, names)}"
