"""Make SQLite's arithmetic on decimal columns exact.

SQLite computes 0.8 - 0.7 - 0.1 as a float above zero, divides 10.00 as an integer, and drops the cents before `%`.
Its operators cannot be replaced, so the statement is edited in place: `a - b` and `a % b` become calls of `compute`,
and `a / b` becomes `a *1.0/ b`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError
from sqlglot.parsers.sqlite import SQLiteParser

from langur.connectors.sql.decimals import PREFIX

# Each edit can be taken out of a column's name again. The +0 has SQLite turn text into a number, as it would have.
_OPEN, _BEFORE_SIGN, _AFTER_SIGN, _CLOSE = f" {PREFIX}compute(", "+0,'langur", "langur',", "+0,'langur')"
_AS_REAL = "*1.0000000"
_SUMS = (exp.Add, exp.Sub)
_OPERATORS = (*_SUMS, exp.Mul, exp.Div, exp.Mod)
# What gives a decimal if it is given one.
_TRANSPARENT = (*_OPERATORS, exp.Paren, exp.Neg, exp.Abs, exp.Round, exp.Coalesce, exp.Alias, exp.Distinct)
_AGGREGATES = (exp.Sum, exp.Avg, exp.Min, exp.Max)


class _OperandParser(SQLiteParser):
    """Notes where each operand begins and ends, and where the operator before it is."""

    def _parse_factor_operand(self) -> exp.Expr | None:
        before, first = self._prev, self._curr
        if (operand := super()._parse_factor_operand()) is not None:
            operand.meta["operand"] = before.start, first.start, self._prev.end + 1
        return operand


def parse(sql: str) -> exp.Expr:
    dialect = Dialect.get_or_raise("sqlite")
    tree = _OperandParser(dialect=dialect).parse(dialect.tokenize(sql), sql)[0] or exp.Null()
    if isinstance(tree, exp.Command):  # what sqlglot makes of a statement that it gives up on
        raise ParseError("unsupported syntax")
    return tree


def made_exact(sql: str, tree: exp.Expr, columns: Collection[str], stored: list[exp.Expr]) -> str:
    """Return the SQL with its arithmetic on decimals edited.

    Args:
        sql: One statement.
        tree: What `parse` made of it.
        columns: The names of the decimal columns.
        stored: The expressions whose values go into such columns.
    """
    names = set(columns)
    for alias in reversed(list(tree.find_all(exp.Alias))):  # the innermost first
        if _is_decimal(alias, names):
            names.add(alias.alias.lower())
    inserts: defaultdict[int, str] = defaultdict(str)
    becomes_decimal = {id(part) for value in stored for part in _values_within(value)}
    decimals = [
        node
        for node in tree.find_all(exp.Round, *_OPERATORS)
        if id(node) in becomes_decimal or _is_decimal(node, names)
    ]
    for node in decimals:
        if not _is_operator(node) or _is_operator(node.parent):
            continue
        for part in filter(_is_operator, node.walk(prune=lambda part: not _is_operator(part))):
            sign = _place(part.expression, "this")[0]
            is_remainder = isinstance(part, exp.Mod) and _is_decimal(part, names)
            if part is node or is_remainder:
                end = _place(part, "expression")[2]
                inserts[_place(part, "this")[1]] += _OPEN
                inserts[end] = _CLOSE + inserts[end]
            if isinstance(part, _SUMS) or is_remainder:
                inserts[sign] += _BEFORE_SIGN
                inserts[sign + 1] = _AFTER_SIGN + inserts[sign + 1]
            elif isinstance(part, exp.Div) and _is_decimal(part, names):
                inserts[sign] += _AS_REAL
    for node in decimals:
        if isinstance(node, exp.Round | exp.Mod) and not _is_operator(node):
            inserts[node.meta["start"]] += PREFIX
    for position in sorted(inserts, reverse=True):
        sql = sql[:position] + inserts[position] + sql[position:]
    return sql


def original_name(column: str) -> str:
    """Return the name that a column without AS would have had, which is the text of its expression."""
    for edit in (_CLOSE, _OPEN, _OPEN.lstrip(), _BEFORE_SIGN, _AFTER_SIGN, _AS_REAL):
        column = column.replace(edit, "")
    return re.sub(f"{PREFIX}(?=(?i:round|mod))", "", column)


def _is_operator(node: exp.Expr | None) -> bool:
    """Tell an operator in the text from one that sqlglot made of a function, as it does of mod(a, b)."""
    if not isinstance(node, _OPERATORS) or "operand" in node.meta:
        return False
    return all(isinstance(side, _OPERATORS) or "operand" in side.meta for side in (node.this, node.expression))


def _place(node: exp.Expr, side: str) -> tuple[int, int, int]:
    """Return the positions of the leftmost or the rightmost operand of an expression."""
    while _is_operator(node):
        node = node.args[side]
    place: tuple[int, int, int] = node.meta["operand"]
    return place


def _is_decimal(root: exp.Expr, names: Collection[str]) -> bool:
    return any(
        (isinstance(node, exp.Column) and node.name.lower() in names)
        or (isinstance(node, exp.Cast) and node.to.is_type("decimal"))
        for node in _values_within(root)
    )


def _values_within(root: exp.Expr) -> Iterator[exp.Expr]:
    """Yield the parts of an expression that its value is computed from, leaving out its conditions."""
    pending = [root]
    for node in pending:
        yield node
        if isinstance(node, _TRANSPARENT + _AGGREGATES):
            pending += node.iter_expressions()
        elif isinstance(node, exp.Window | exp.Filter | exp.Subquery | exp.Nullif):
            pending.append(node.this)
        elif isinstance(node, exp.Select):
            pending += node.selects[:1]
        elif isinstance(node, exp.Case | exp.If):
            results = node.args.get("true"), node.args.get("false"), node.args.get("default")
            pending += [*filter(None, results), *node.args.get("ifs", ())]
