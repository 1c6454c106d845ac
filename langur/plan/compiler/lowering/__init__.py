"""Lowering: move each action call out of its expression into a statement of its own, in Python's order.

What is left has only these forms: `name = <SiteCall of names and constants>`, pure statements, `if name:`,
`for name in name:`, `try`, `return`, `break`, `continue`, and the markers that collect a comprehension.
"""

import ast
from copy import copy
from typing import Any

from langur.plan.ast_tools import call, load, refuse, spelled, store, stored_names, unsupported
from langur.plan.compiler.lowering.comprehensions import Comprehensions
from langur.plan.compiler.lowering.emitter import Block, Branch, Loop, listed
from langur.plan.compiler.lowering.slots import get_at, put_at, slots_of
from langur.plan.frontend.control_flow import FOREVER
from langur.plan.frontend.scopes import callee
from langur.plan.frontend.sites import SiteCall

__all__ = ["Branch", "Loop", "Lowering", "listed"]


class Lowering(Comprehensions):
    def __init__(self, tree: ast.Module, variables: set[str]) -> None:
        super().__init__(tree, variables)
        self._on_break: Block = []
        self.block = self._block(tree.body)

    def _block(self, statements: Block) -> Block:
        block: Block = []
        with self._into(block):
            for statement in statements:
                self._line, self._label = statement.lineno, ""
                self._statement(statement)
        return block

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([ast.Name(name)], SiteCall() as value):
                self._site_call(value, name)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if node in self._calls and _pairs(targets, values):
                names = [self._assign(value) for value in self._in_order(values)]  # so that none waits for another
                for target, name in zip(targets, names, strict=True):
                    self._store(target, load(name))
            case ast.Assign(targets, value):
                self._label = spelled(next(iter(stored_names(targets[0])), ""))
                value = self._expression(value)
                if any(target in self._calls for target in targets):
                    value = load(self._assign(value))
                    for target in targets:
                        self._store(target, value)
                else:
                    self._emit(ast.Assign(targets, value))
            case ast.AugAssign():
                self._augment(node)
            case ast.Expr(SiteCall() as value):
                self._site_call(value)
            case ast.Expr(value):
                if isinstance(value, ast.ListComp) and isinstance(value.elt, SiteCall):
                    value.elt.site.result_used = False
                self._emit(ast.Expr(self._expression(value)))
            case ast.Delete(targets):
                for target in targets:
                    self._emit(ast.Delete([self._expression(target)]))
            case ast.Return(value):
                self._emit(ast.Return(self._atom(self._expression(value or ast.Constant(None)))))
            case ast.If(test, body, orelse):
                branch = self._branch(self._expression(test))
                branch.body, branch.orelse = self._block(body), self._block(orelse)
            case ast.Assert(test, message):
                with self._into(self._branch(self._expression(test), asserts=True).orelse):
                    self._emit(ast.Expr(call("%fail", self._expression(message or ast.Constant(None)))))
            case ast.For():
                self._for(node)
            case ast.Try():
                self._try(node)
            case ast.Raise(error, cause) if error:
                error, *causes = self._in_order([error, cause] if cause else [error])
                self._emit(ast.Raise(error, causes[0] if causes else None))
            case ast.Break():
                self._out += [*map(copy, self._on_break), node]
            case ast.Continue():
                self._emit(node)
            case ast.Pass():
                pass
            case _:
                raise unsupported(node)

    def _try(self, node: ast.Try) -> None:
        self._emit(made := ast.Try([], [], [], []))
        made.body = self._block(node.body)
        for handler in node.handlers:
            if handler.type in self._calls:
                refuse(handler, "`except` takes a class of errors, such as `Exception`.")
            made.handlers.append(
                ast.ExceptHandler(handler.type, handler.name, self._block(handler.body), lineno=handler.lineno)
            )
        made.orelse = self._block(node.orelse)

    def _for(self, node: ast.For) -> None:
        completed = self._assign(ast.Constant(True)) if node.orelse else None
        names = "_".join(map(spelled, stored_names(node.target)))
        loop = self._loop(node, names or "item", any(part in self._calls for part in (node.target, *node.body)))
        if isinstance(loop, Loop) and callee(node.iter) == FOREVER:
            loop.label, loop.is_while = "while", True
        outer, self._on_break = self._on_break, []
        if completed:
            with self._into(self._on_break):
                self._assign(ast.Constant(False), completed)
        loop.body += self._block(node.body)
        self._on_break = outer
        if callee(node.iter) == "%parallel" and (found := _leaves(loop.body)):
            refuse(found, "`break` and `return` cannot leave a parallel loop. Collect results, and decide after it.")
        if completed:
            self._branch(load(completed)).body = self._block(node.orelse)

    def _augment(self, node: ast.AugAssign) -> None:
        target: Any = node.target
        if isinstance(target, ast.Name):
            current, value = self._in_order([load(target.id), node.value])
            name = current.id if isinstance(current, ast.Name) else target.id
            self._emit(ast.AugAssign(store(name), node.op, value))
            if name != target.id:
                self._assign(load(name), target.id)
            return
        target = self._expression(target)
        for owner, field in slots_of(target):
            put_at(owner, field, self._atom(get_at(owner, field)))
        reading = copy(target)
        reading.ctx = ast.Load()
        if isinstance(getattr(reading, "slice", None), ast.Slice):
            reading.slice = copy(reading.slice)
        name = self._assign(reading)
        self._emit(ast.AugAssign(store(name), node.op, self._expression(node.value)))
        self._emit(ast.Assign([target], load(name)))


def _leaves(block: Block, inner: bool = False) -> ast.stmt | None:
    """The first statement that could leave the loop whose body this is."""
    for node in block:
        if isinstance(node, ast.Return) or (isinstance(node, ast.Break) and not inner):
            return node
        nested = [*getattr(node, "body", ()), *getattr(node, "orelse", ())]
        nested += [part for handler in getattr(node, "handlers", ()) for part in handler.body]
        if found := _leaves(nested, inner or isinstance(node, ast.For)):
            return found
    return None


def _pairs(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    return len(targets) == len(values) and not any(isinstance(one, ast.Starred) for one in targets + values)
