"""Find the rows of a table that records stand for, by their key columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from langur.connectors.workspace.layout import Table, place_of
from langur.connectors.workspace.sheet import Row, to_cell
from langur.data.json_output import as_text

Records = Sequence[Mapping[str, object]]
Changes = dict[int, dict[str, object]]  # the new values by their columns' names, under the number of their row


def find_changes(table: Table, records: Records, keys: Sequence[str]) -> Changes:
    """Return the values that differ from the table's. Records that share a key stand for as many rows, in order."""
    if not keys:
        raise ValueError("needs a key: the name of a column that tells its rows apart.")
    names = dict.fromkeys([*keys, *(name for record in records for name in record)])
    places = {name: place_of(table.header, name) for name in names}

    def cell(row: Row, name: str) -> str:
        return as_text(row[places[name]]) if places[name] < len(row) else ""

    given = defaultdict(list)
    for record in records:
        if missing := [name for name in keys if name not in record]:
            raise ValueError(f"one of the rows lacks the key {missing[0]!r}. It has {list(record)[:50]}.")
        given[tuple(_as_read(record[name]) for name in keys)].append(record)
    found = defaultdict(list)
    for number, row in table.body:
        if (values := tuple(cell(row, name) for name in keys)) in given:
            found[values].append((number, row))

    changes: Changes = {}
    for values, group in given.items():
        if len(group) != len(found[values]):
            raise ValueError(_mismatch(dict(zip(keys, values, strict=True)), len(group), len(found[values])))
        for record, (number, row) in zip(group, found[values], strict=True):
            if changed := {name: value for name, value in record.items() if _as_read(value) != cell(row, name)}:
                changes[number] = changed
    return changes


def _as_read(value: object) -> str:
    return as_text(to_cell(value))


def _mismatch(key: Mapping[str, str], given: int, found: int) -> str:
    if not found:
        return f'has no row with {key!r:.200}. Give each key as read_table gives it for a "text" column.'
    return f"has {found} row(s) with {key!r:.200}, and {given} were given. Add a column to the key, or give as many."
