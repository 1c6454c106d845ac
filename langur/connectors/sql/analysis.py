"""Find where a SQLite statement uses columns that are declared DECIMAL or NUMERIC, from its text and their types."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify
from sqlglot.tokenizer_core import TokenType

from langur.connectors.sql.arithmetic import made_exact, parse
from langur.connectors.sql.decimals import DIGITS
from langur.connectors.sql.statements import QUERIES, Statement

_COMPUTING = frozenset({"+", "-", "*", "/", "%", "sum", "avg", "round", "returning"})
_Tables = dict[str, Any]  # each table's columns, with their types


class TableColumn(NamedTuple):
    table: str
    written: str  # its name, in the case that the schema gives it
    declared: str
    is_generated: bool

    @property
    def name(self) -> str:
        return self.written.lower()

    @property
    def is_decimal(self) -> bool:
        return bool(_type(self.declared).is_type("decimal"))


class DecimalUse(NamedTuple):
    exact: Statement  # with its arithmetic on decimals edited
    scales: tuple[int | None, ...] = ()  # for each column of the result, its decimal places; None if it is no decimal
    unreadable: bool = False  # whether it may give floats for decimals, since sqlglot cannot follow it


def computes_decimals(statement: Statement, columns: tuple[TableColumn, ...]) -> bool:
    if not any(column.is_decimal and column.name in statement.words for column in columns):
        return False
    use = analyse(statement, columns)
    return use.unreadable or use.exact is not statement or bool(statement.words & {"sum", "avg"})


@lru_cache(maxsize=128)
def analyse(statement: Statement, columns: tuple[TableColumn, ...]) -> DecimalUse:
    names = {column.name for column in columns if column.is_decimal}
    if not names:
        return DecimalUse(statement)
    tables: _Tables = {}
    for column in columns:
        tables.setdefault(column.table, {})[column.name] = _type(column.declared)
    # sqlglot cannot read a parameter that is named like a keyword.
    readable = "".join(piece + (":" + "p" * len(name) if name else "") for piece, name in statement.pieces)
    if statement.verb == "REPLACE":  # which sqlglot does not know. The padding keeps every position.
        readable = "INSERT " + readable[len("REPLACE") :]
    exact = statement
    try:
        tree = parse(readable)
        stored = [value for name, value in _stored(tree, columns) if name.lower() in names]
        if (edited := made_exact(statement.sql, tree, names, stored)) != statement.sql:
            exact = Statement.of_sqlite(edited)
        return DecimalUse(exact, _scales(tree, tables))
    except (SqlglotError, RecursionError):
        return DecimalUse(exact, unreadable=_may_lose_digits(statement, names))


def _stored(tree: exp.Expr, columns: tuple[TableColumn, ...]) -> Iterator[tuple[str, exp.Expr]]:
    """Yield each column that a statement sets, with the expression for its value."""
    for change in tree.find_all(exp.Update, exp.OnConflict):
        yield from ((one.this.name, one.expression) for one in change.expressions if isinstance(one, exp.EQ))
    if isinstance(tree, exp.Insert) and (source := tree.expression):
        target = tree.this
        names = [one.name for one in target.expressions] or [
            column.name for column in columns if column.table == target.name.lower() and not column.is_generated
        ]
        for row in source.expressions if isinstance(source, exp.Values) else source.find_all(exp.Select):
            if row.parent_select is None:
                yield from zip(names, row.expressions, strict=False)


def _may_lose_digits(statement: Statement, names: set[str]) -> bool:
    """Tell from its tokens alone whether a statement may compute with these columns, or return them."""
    if not (names & statement.words or statement.has(TokenType.STAR)):
        return False
    return statement.verb in QUERIES or bool(statement.words & _COMPUTING)


def _scales(tree: exp.Expr, tables: _Tables) -> tuple[int | None, ...]:
    if returning := tree.args.get("returning"):
        tree = exp.select(*returning.expressions).from_(next(tree.this.find_all(exp.Table)))
    elif not isinstance(tree, exp.Query):
        return ()
    tree = qualify(tree, dialect="sqlite", schema=tables, validate_qualify_columns=False)
    tree = annotate_types(_typed_as_standard(tree), dialect="sqlite", schema=tables)
    return tuple(map(_scale, tree.selects)) if isinstance(tree, exp.Query) and not tree.is_star else ()


@lru_cache(maxsize=256)
def _typed_as_standard(tree: exp.Expr) -> exp.Expr:
    """Rewrite what is a float to sqlglot but a decimal in standard SQL, keeping only its type."""
    for node in list(tree.find_all(exp.Avg, exp.Round, exp.Literal, exp.Placeholder)):
        if isinstance(node, exp.Placeholder):  # whose unknown type would spread to all that is computed with it
            node.replace(exp.Literal.number(1))
        elif not isinstance(node, exp.Literal):
            node.replace(node.this)
        elif node.is_number and not node.is_int:
            node.replace(exp.cast(node, "decimal"))
    return tree


@lru_cache(maxsize=256)
def _type(declared: str) -> exp.DataType:
    try:
        return exp.DataType.build(declared or "unknown", dialect="sqlite")
    except (SqlglotError, ValueError):  # SQLite takes any words as a type
        return exp.DataType.build("unknown")


def _scale(column: exp.Expr) -> int | None:
    if not (column.type and column.type.is_type("decimal")):
        return None
    sizes = [size.name for size in column.type.expressions]
    return min(int(sizes[1]), DIGITS) if len(sizes) == 2 and sizes[1].isdigit() else 0
