"""Find the formulas in a SQLite table's definition that compute decimals: in generated columns and CHECKs."""

from functools import lru_cache

from sqlglot.tokenizer_core import TokenType

from langur.connectors.sql.analysis import TableColumn, computes_decimals
from langur.connectors.sql.statements import Statement, Tokens, cut, items, quoted


@lru_cache(maxsize=128)
def decimal_formulas(table_sql: str, columns: tuple[TableColumn, ...]) -> dict[str, str]:
    """Return the formula of each generated column that computes decimals, in terms of the ordinary columns."""
    generated = {column.name: column for column in columns if column.is_generated}
    if not generated:
        return {}
    table = Statement.of_sqlite(table_sql)
    definitions = items(_in_brackets(list(table.tokens)))
    written = {one[0].text.lower(): _in_brackets(cut(one, TokenType.ALIAS)[1]) for one in reversed(list(definitions))}

    def formula(name: str) -> str:
        tokens = written[name]
        text, position = "", tokens[0].start
        for token, following in zip(tokens, [*tokens[1:], None], strict=True):
            is_call = following is not None and following.token_type == TokenType.L_PAREN
            if token.text.lower() in generated and token.token_type != TokenType.STRING and not is_call:
                text += table.source[position : token.start] + formula(token.text.lower())
                position = token.end + 1
        text += table.source[position : tokens[-1].end + 1]
        return f"CAST({text} AS {generated[name].declared})" if generated[name].is_decimal else f"({text})"

    formulas = {name: formula(name) for name in generated}
    return {name: text for name, text in formulas.items() if _computes(text, columns)}


def checks_decimals(table_sql: str, columns: tuple[TableColumn, ...]) -> bool:
    """Tell whether a CHECK constraint of the table computes with decimals."""
    table = Statement.of_sqlite(table_sql)
    tokens = list(table.tokens)
    starts = [place for place, token in enumerate(tokens) if table.text_of([token]).upper() == "CHECK"]
    return any(_computes(table.text_of(_in_brackets(tokens[place:])), columns) for place in starts)


def with_clause(columns: tuple[TableColumn, ...], formulas: dict[str, str]) -> str:
    """Return an entry of a WITH clause that stands in for the table."""
    table = quoted(columns[0].table)
    selected = (f"{formulas.get(column.name, quoted(column.name))} AS {quoted(column.written)}" for column in columns)
    return f"{table} AS (SELECT {', '.join(selected)} FROM main.{table})"


def _computes(formula: str, columns: tuple[TableColumn, ...]) -> bool:
    return computes_decimals(Statement.of_sqlite(f"SELECT {formula} FROM {quoted(columns[0].table)}"), columns)


def _in_brackets(tokens: Tokens) -> Tokens:
    """Return what the first pair of brackets holds."""
    return cut(cut(tokens, TokenType.L_PAREN)[1][1:], TokenType.R_PAREN)[0]
