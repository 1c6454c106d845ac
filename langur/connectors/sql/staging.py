"""A preview's diffs. A plain INSERT, UPDATE or DELETE is rewritten as a SELECT, which runs read-only."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlglot.tokenizer_core import TokenType

from langur.connector import StagedWrite
from langur.connectors.sql.backend import Backend
from langur.connectors.sql.statements import Statement, cut, items, split
from langur.data.diffs import MAX_LINES
from langur.data.texts import digest, preview, to_text
from langur.data.values import to_data
from langur.errors import NotDone

MAX_QUERIES = 1000  # for one call


@dataclass(frozen=True)
class _Selection:
    verb: str
    table: str
    query: str
    columns: list[str]  # that an UPDATE sets, whose new values end each row; or that an INSERT names


class SQLStage:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._written: set[str] = set()

    def write(self, action: str, arguments: Mapping[str, Any]) -> StagedWrite | None:
        if action != "execute":
            return None
        params = arguments.get("params")
        param_sets = params if isinstance(params, list) else [params or {}]
        statements = split(arguments["sql"], self._backend.dialect)
        selections = list(filter(None, map(_select_for, statements)))
        if len(selections) != len(statements) or len(selections) * len(param_sets) > MAX_QUERIES:
            return None
        diffs, versions = [], {}
        for selection in selections:
            try:
                found = [row for one in param_sets for row in self._backend.query(selection.query, one)]
            except NotDone:  # it may be a SELECT's fault alone, as with DEFAULT or a sequence
                return None
            rows = [_before_and_after(selection, to_data(row)) for row in found]
            diffs.append(self._diff(selection, rows))
            name = f"A row of {selection.table} for {preview(to_text([selection.query, params]), 100)}"
            versions[f"{name} ({digest([selection.query, params])[:8]})"] = digest(
                sorted(digest(old) for old, _ in rows)
            )
        return StagedWrite("\n".join(diffs), [selection.table for selection in selections], versions)

    def resources_read(self, action: str, arguments: Mapping[str, Any]) -> Collection[str] | None:
        return None  # through views and triggers, a query may see any change

    def _diff(self, selection: _Selection, rows: list[tuple[Any, Any]]) -> str:
        done = {"INSERT": "added", "UPDATE": "changed", "DELETE": "deleted"}[selection.verb]
        title = f"{selection.table}: {len(rows):,} {'row' if len(rows) == 1 else 'rows'} {done}"
        if selection.verb != "INSERT" and selection.table.lower() in self._written:
            title += ", leaving aside the earlier writes to it"
        self._written.add(selection.table.lower())
        lines = (sign + to_text(row) for pair in rows for sign, row in zip("-+", pair, strict=True) if row is not None)
        shown = [title, *islice(lines, MAX_LINES)]
        return "\n".join([*shown, "[cut]"] if next(lines, None) else shown)


def _before_and_after(selection: _Selection, row: dict[str, Any]) -> tuple[Any, Any]:
    values = list(row.values())
    if selection.verb == "DELETE":
        return row, None
    if selection.verb == "INSERT":
        return None, dict(zip(selection.columns, values, strict=False)) or values
    old = dict(islice(row.items(), len(row) - len(selection.columns)))
    spelt = {name.lower(): name for name in old}
    new = zip(selection.columns, values[len(old) :], strict=True)
    return old, old | {spelt.get(name.lower(), name): value for name, value in new}


def _select_for(statement: Statement) -> _Selection | None:
    """Return the query for the rows that a statement touches, or None if it is not one of the three plain forms."""
    text = statement.text_of
    tokens, _ = cut(list(statement.tokens), TokenType.RETURNING)
    kinds = [token.token_type for token in tokens[:2]]
    head, where = cut(tokens, TokenType.WHERE)
    if kinds == [TokenType.DELETE, TokenType.FROM] and not cut(head, TokenType.USING)[1]:
        return _Selection("DELETE", text(head[2:]), f"SELECT * FROM {text(tokens[2:])}", [])
    if kinds[:1] == [TokenType.UPDATE] and TokenType.OR not in kinds and not cut(head, TokenType.FROM)[1]:
        table, settings = cut(head[1:], TokenType.SET)
        parts = list(items(settings[1:]))
        if not parts or any(len(part) < 3 or part[1].token_type != TokenType.EQ for part in parts):
            return None
        values = ", ".join(f'({text(part[2:])}) AS "new value {number}"' for number, part in enumerate(parts))
        query = f"SELECT *, {values} FROM {text(table)} {text(where)}"
        return _Selection("UPDATE", text(table), query, [part[0].text for part in parts])
    if kinds == [TokenType.INSERT, TokenType.INTO] and not cut(tokens, TokenType.ON)[1]:
        target, source = cut(tokens[2:], TokenType.VALUES, TokenType.SELECT)
        table, named = cut(target, TokenType.L_PAREN)
        if source:
            return _Selection("INSERT", text(table), text(source), [text(part) for part in items(named[1:-1])])
    return None
