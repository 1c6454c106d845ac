"""Rewriting `while` and `except`, so that the later passes have fewer forms to know."""

import ast
from itertools import count
from typing import Any

from langur.plan.ast_tools import call, load, refuse, store

FOREVER = "%forever"  # what a `while` loop goes through, once it is a `for`


class ControlFlow(ast.NodeTransformer):
    """Turn each `while` into a `for`, and give each handler's exception a variable of its own.

    That of `except ... as e` is spelled `e`, which tells later passes what to unbind when the handler ends.
    """

    def __init__(self) -> None:
        self._numbers = count(1)
        self._errors: list[str] = []

    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, ast.expr) else super().visit(node)

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        self.generic_visit(node)
        number = next(self._numbers)
        ended = f"%ended{number}"
        leave: list[ast.stmt] = [ast.Assign([store(ended)], ast.Constant(True))] if node.orelse else []
        is_endless = isinstance(node.test, ast.Constant) and node.test.value and not node.orelse
        test = [] if is_endless else [ast.If(ast.UnaryOp(ast.Not(), node.test), [*leave, ast.Break()], [])]
        made: list[ast.stmt] = [ast.For(store(f"%turn{number}"), call(FOREVER), [*test, *node.body], [])]
        if node.orelse:
            made = [ast.Assign([store(ended)], ast.Constant(False)), *made, ast.If(load(ended), node.orelse, [])]
        return [ast.fix_missing_locations(ast.copy_location(one, node)) for one in made]

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self._errors.append(error := f"{node.name or ''}%error{next(self._numbers)}")
        self.generic_visit(node)
        self._errors.pop()
        if node.name:
            node.body.insert(0, ast.Assign([store(node.name)], load(error)))
        node.name, node.type = error, node.type or load("Exception")
        return ast.fix_missing_locations(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if node.exc is None and not self._errors:
            refuse(node, "`raise` alone can only be used in an `except` block.")
        node.exc = node.exc or ast.copy_location(load(self._errors[-1]), node)
        return node
