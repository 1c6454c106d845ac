"""The output of lowering, and the helpers that append to it."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from langur.plan.ast_tools import call, children, load, store
from langur.plan.frontend.sites import SiteCall

Block = list[ast.stmt]


class Loop(ast.For):
    """A loop that holds action calls. A plain `ast.For` is pure code."""

    label: str
    parallel: bool
    is_while: bool = False


class Branch(ast.If):
    """A condition that the interpreter decides."""

    asserts: bool


class Emitter:
    """The statements that are being made, and which nodes still hold a call."""

    def __init__(self, tree: ast.Module, variables: set[str]) -> None:
        self._variables = variables
        self._calls: dict[ast.AST, bool] = {}  # for each node that holds a call: whether one is a write
        self._walrus = False
        self._mark(tree)
        self._numbers = count(1)
        self._out: Block = []
        self._line, self._label = 1, ""

    def _mark(self, node: ast.AST) -> None:
        for child in children(node):
            self._mark(child)
            if child in self._calls:
                self._calls[node] = self._calls.get(node, False) or self._calls[child]
        if isinstance(node, SiteCall):
            self._calls[node] = self._calls.get(node, False) or node.site.effect == "write"
        elif isinstance(node, ast.NamedExpr):
            self._walrus = True

    def _emit(self, statement: ast.stmt) -> None:
        statement.lineno = self._line
        self._out.append(statement)

    def _name(self) -> str:
        return f"%{next(self._numbers)}"

    def _assign(self, value: ast.expr, name: str | None = None) -> str:
        name = name or self._name()
        self._emit(ast.Assign([store(name)], value))
        return name

    def _atom(self, value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Constant):
            return value
        if isinstance(value, ast.Name) and (not self._walrus or "%" in value.id):  # `:=` sets only the plan's own names
            return load(value.id)
        return load(self._assign(value))

    @contextmanager
    def _into(self, block: Block) -> Iterator[None]:
        outer, line, self._out = self._out, self._line, block
        yield
        self._out, self._line = outer, line

    def _branch(self, test: ast.expr, *, asserts: bool = False) -> Branch:
        branch = Branch(load(self._assign(call("%bool", test))), [], [])
        branch.asserts = asserts
        self._emit(branch)
        return branch


def listed(*items: ast.expr) -> ast.List:
    return ast.List(list(items), ast.Load())
