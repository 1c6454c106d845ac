"""Spell out SQLite's views in a statement, so that their arithmetic can be made exact along with its own."""

from collections.abc import Mapping

from sqlglot.tokenizer_core import TokenType

from langur.connectors.sql.statements import Statement


def named_by(statement: Statement, views: Mapping[str, str]) -> dict[str, Statement]:
    """Return the definitions of the views that a statement names, and that those name, each before its users."""
    sources = dict(views)
    found: dict[str, Statement] = {}

    def visit(user: Statement) -> None:
        for name in sorted(user.words & sources.keys()):
            if source := sources.pop(name, None):
                visit(definition := Statement.of_sqlite(source))
                found[name] = definition

    visit(statement)
    return found


def inlined(statement: Statement, views: dict[str, Statement], tables: list[str]) -> Statement | None:
    """Add the views, after these entries for tables, to a WITH clause. Return None if a name could change meaning."""
    tokens = statement.tokens
    taken = {word for view in views.values() for word in view.words}
    if taken & _own_tables(statement) or any("main" in one.words for one in (statement, *views.values())):
        return None
    # SQLite stores each as CREATE VIEW name [(columns)] AS query.
    clauses = list(tables)
    for view in views.values():
        keyword = next(token for token in view.tokens if token.token_type == TokenType.ALIAS)
        head = view.source[view.tokens[2].start : keyword.end + 1]
        clauses.append(f"{head} ({view.source[keyword.end + 1 : view.tokens[-1].end + 1]})")
    if statement.verb != "WITH":
        return Statement.of_sqlite(f"WITH {', '.join(clauses)} {statement.sql}")
    first = tokens[2 if tokens[1].token_type == TokenType.RECURSIVE else 1].start
    before, after = statement.source[tokens[0].start : first], statement.source[first : tokens[-1].end + 1]
    return Statement.of_sqlite(f"{before}{', '.join(clauses)}, {after}")


def _own_tables(statement: Statement) -> set[str]:
    """Return the names that the statement's first WITH clause defines."""
    names: set[str] = set()
    if statement.verb != "WITH":
        return names
    depth = 0
    for before, token in zip(statement.tokens, statement.tokens[1:], strict=False):
        depth += {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}.get(token.token_type, 0)
        if depth == 0 and token.token_type == TokenType.SELECT:
            break
        if depth == 0 and before.token_type in (TokenType.WITH, TokenType.RECURSIVE, TokenType.COMMA):
            names.add(token.text.lower())
    return names - {"recursive"}
