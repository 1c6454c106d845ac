"""Keep the decimals of one SQLite transaction exact: in its statements, and in the views, generated columns and
triggers that they reach.
"""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, cast

from sqlalchemy import Connection
from sqlglot.tokenizer_core import TokenType

from langur.connectors.sql import decimals, generated, triggers, views
from langur.connectors.sql.analysis import DecimalUse, TableColumn, analyse, computes_decimals
from langur.connectors.sql.statements import Statement
from langur.errors import NotDone

_DEFINITIONS = "SELECT type, name, tbl_name, sql FROM sqlite_master WHERE type != 'index' ORDER BY rowid"
_COLUMNS = "SELECT name, type, hidden > 1 FROM pragma_table_xinfo(?) WHERE hidden != 1"


@dataclass
class _Reach:
    """What SQLite itself says that a statement uses, through all views, triggers and foreign keys."""

    columns: set[tuple[str, str]] = field(default_factory=set)  # that it reads, each after its table
    sources: set[str] = field(default_factory=set)  # views and triggers
    written: set[str] = field(default_factory=set)  # the tables that it inserts into or updates


def uses_rows(statement: Statement) -> bool:
    """Tell whether a statement computes with rows. Any other may change the schema."""
    is_copy = statement.verb == "CREATE" and statement.has(TokenType.SELECT)
    makes_table = any(token.token_type == TokenType.TABLE for token in statement.tokens[1:3])
    return statement.is_of_rows or (is_copy and makes_table)


def _ignores(statement: Statement) -> bool:
    return ("OR", "IGNORE") in pairwise(token.text.upper() for token in statement.tokens)


def driver_of(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


class ExactDecimals:
    """Valid until the schema changes. Call `restore_triggers` before that, and before the commit."""

    def __init__(self, connection: Connection, explain: Callable[[Statement], None]) -> None:
        self._connection, self._explain = connection, explain
        self._tables: dict[str, str] = {}
        self._views: dict[str, str] = {}
        self._triggers: dict[str, triggers.Trigger] = {}
        for kind, name, table, sql in connection.exec_driver_sql(_DEFINITIONS):
            if kind == "trigger":
                self._triggers[name] = triggers.Trigger(name, table.lower(), sql)
            else:
                (self._views if kind == "view" else self._tables)[name.lower()] = sql
        self._columns: dict[str, tuple[TableColumn, ...]] = {}
        self._uses: dict[Statement, DecimalUse] = {}
        self._wanted: dict[str, str] = {}  # the edited triggers that the statements so far would fire
        self._installed: dict[str, str] = {}

    def use_of(self, statement: Statement) -> DecimalUse:
        """Raise NotDone if the statement's decimals cannot be made exact."""
        if statement not in self._uses:
            reach = self._reach(statement)
            whole = self._spelt_out(statement, reach)
            self._uses[statement] = self._analyse(whole, self._columns_named(whole), "this SQL")
            fired = [self._triggers[name] for name in sorted(reach.sources & self._triggers.keys())]
            for trigger in fired:
                self._edit_trigger(trigger)
            if any(map(_ignores, [statement, *(Statement.of_sqlite(trigger.sql) for trigger in fired)])):
                self._refuse_float_checks(reach.written)
        return self._uses[statement]

    def install_triggers(self) -> None:
        """Put the edited triggers in place of the database's own. No other connection ever sees them."""
        self._replace_triggers(dict(self._wanted))

    def restore_triggers(self) -> None:
        self._replace_triggers({})

    def _replace_triggers(self, edits: dict[str, str]) -> None:
        tables = {self._triggers[name].table for name in edits.keys() ^ self._installed.keys()}
        triggers.recreate(self._connection, [one for one in self._triggers.values() if one.table in tables], edits)
        self._installed = edits

    def _reach(self, statement: Statement) -> _Reach:
        reach = _Reach()

        def note(action: int, table: Any, column: Any, _: Any, source: str | None) -> int:
            if action == sqlite3.SQLITE_READ:
                reach.columns.add((table.lower(), column.lower()))
            elif action in (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE):
                reach.written.add(table.lower())
            if source:
                reach.sources.add(source)
            return sqlite3.SQLITE_OK

        driver_of(self._connection).set_authorizer(note)
        try:
            self._explain(statement)
        finally:
            driver_of(self._connection).set_authorizer(None)
        return reach

    def _spelt_out(self, statement: Statement, reach: _Reach) -> Statement:
        """Return the statement with the views and generated columns that compute decimals in its WITH clause."""
        named = views.named_by(statement, self._views)
        computing = [f"view {name}" for name in self._computing_views(named)]
        clauses = []
        for table in sorted({table for table, _ in reach.columns} & self._tables.keys()):
            columns = self._columns_of(table)
            formulas = generated.decimal_formulas(self._tables[table], columns)
            if read := [name for name in formulas if (table, name) in reach.columns]:
                computing.append(f"generated column {table}.{read[0]}")
                clauses.append(generated.with_clause(columns, formulas))
        if not computing:
            return statement
        if not statement.is_select or (whole := views.inlined(statement, named, clauses)) is None:
            raise NotDone(
                f"SQLite would compute the decimals of the {computing[-1]} as floats in this statement, or in a "
                "trigger that it fires. Read them with a plain SELECT of its own, and pass the values in params."
            )
        return whole

    def _refuse_float_checks(self, tables: set[str]) -> None:
        """A CHECK is left in floats, or the table would hold rows that SQLite's integrity check and restores refuse."""
        for table in sorted(tables & self._tables.keys()):
            if generated.checks_decimals(self._tables[table], self._columns_of(table)):
                raise NotDone(
                    f"SQLite computes a CHECK of {table} in floats, so OR IGNORE could skip a row whose decimals are "
                    "right. Write ON CONFLICT DO NOTHING in its place."
                )

    def _computing_views(self, named: dict[str, Statement]) -> list[str]:
        return [name for name, view in named.items() if computes_decimals(view, self._columns_named(view))]

    def _edit_trigger(self, trigger: triggers.Trigger) -> None:
        definition = Statement.of_sqlite(trigger.sql)
        named = views.named_by(definition, self._views)
        if computing := self._computing_views(named):
            raise NotDone(
                f"The trigger {trigger.name} uses the view {computing[-1]}, whose decimals SQLite would compute as "
                "floats there. Write the view's query into the trigger."
            )
        columns = self._columns_named(definition)
        edited = triggers.edited(
            definition, lambda part: self._analyse(part, columns, f"the trigger {trigger.name}").exact
        )
        if edited != trigger.sql:
            self._wanted[trigger.name] = edited

    def _analyse(self, statement: Statement, columns: tuple[TableColumn, ...], title: str) -> DecimalUse:
        if (use := analyse(statement, columns)).unreadable:
            raise NotDone(
                f"Langur cannot follow {title}, so SQLite would take its decimal columns for floats. "
                "Write it in a more standard form, with less nesting, or as several statements."
            )
        if any(column.is_decimal for column in columns) and not self._connection.info.get("has functions"):
            decimals.add_functions(driver_of(self._connection))
            self._connection.info["has functions"] = True
        return use

    def _columns_named(self, statement: Statement) -> tuple[TableColumn, ...]:
        names = statement.words & (self._tables.keys() | self._views.keys())
        return tuple(column for name in sorted(names) for column in self._columns_of(name))

    def _columns_of(self, table: str) -> tuple[TableColumn, ...]:
        if table not in self._columns:
            rows = self._connection.exec_driver_sql(_COLUMNS, (table,))
            self._columns[table] = tuple(TableColumn(table, *row) for row in rows)
        return self._columns[table]
