"""JSON as a value, and the lists of records in JSON or YAML as sheets."""

import json
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any, NoReturn

from langur.connectors.workspace.sheet import Sheet, Unreadable, check_cells, sheet_of_records
from langur.data.values import unique_fields
from langur.system.extras import require

_fields = partial(unique_fields, allow_equal=True)


def parse_json(text: str, read_float: Callable[[str], object], *, by_line: bool) -> Any:
    """Parse strict JSON, or JSON Lines."""
    check_cells(text.count(",") + text.count("\n"))
    if by_line:
        return [_parse(line, read_float, above) for above, line in enumerate(text.split("\n")) if line.strip()]
    return _parse(text, read_float, 0)


def sheets(value: Any) -> list[Sheet]:
    """Find the tables: the value itself if it is a list of records, or else such lists under its keys."""
    if _is_records(value):
        return [sheet_of_records(value)]
    fields = value.items() if isinstance(value, dict) else []
    found = [sheet_of_records(item, str(name)) for name, item in fields if _is_records(item)]
    if not found:
        raise Unreadable("holds no list of records, so it is not a table. Use read_json or read_file.")
    return found


def yaml_sheets(text: str) -> list[Sheet]:
    yaml = require("yaml", "documents")

    class Loader(yaml.SafeLoader):  # type: ignore[misc, name-defined]
        """Keeps values as they are written. YAML 1.1 makes False of the country NO, and 8 of the code 010."""

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            try:
                unique_fields([(str(key.value), None) for key, _ in node.value if not key.tag.endswith(":merge")])
            except ValueError as error:
                raise Unreadable(f"is not valid YAML at line {node.start_mark.line + 1}. {error}") from None
            return super().construct_mapping(node, deep)

    for kind in ("bool", "int", "timestamp"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda _, node: node.value)
    Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: _decimal_or_text(node.value))
    documents = [document for document in yaml.load_all(text, Loader) if document is not None]
    return sheets(documents[0] if len(documents) == 1 else documents)


def _decimal_or_text(text: str) -> Decimal | str:
    with suppress(InvalidOperation):
        return Decimal(text)
    return text


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _parse(text: str, read_float: Callable[[str], object], lines_above: int) -> Any:
    try:
        return json.loads(text, parse_float=read_float, parse_constant=_refuse_constant, object_pairs_hook=_fields)
    except json.JSONDecodeError as error:
        near = text[max(error.pos - 20, 0) : error.pos + 20]
        where = f"line {lines_above + error.lineno}, column {error.colno}"
        raise ValueError(f"is not valid JSON at {where}, near {near!r}: {error.msg}.") from error
    except InvalidOperation as error:
        raise ValueError("holds a number whose exponent is too large.") from error
    except ValueError as error:
        raise ValueError(f"is not valid JSON. {error}") from error
    except RecursionError as error:
        raise ValueError("is nested too deeply.") from error


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"It holds {name}. Write null in its place.")
