"""Lifting each action call out of its expression into a statement of its own, in Python's order.

What is left has only these forms: `name = <SiteCall of names and constants>`, pure statements, `if name:`,
`for name in name:`, `return`, `break`, `continue`, and the markers that collect a comprehension.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from itertools import count
from typing import Any

from langur.plan.scopes import DRAINS, callee
from langur.plan.sites import SiteCall
from langur.plan.trees import Comprehension, call, children, dotted, load, refuse, spelled, store, stored_names, walk

Block = list[ast.stmt]
_NO_GENERATOR = "a generator that calls actions cannot be used here. Use a list comprehension, in [square brackets]."


class Loop(ast.For):
    """A loop that holds action calls. A plain `ast.For` is pure code."""

    label: str
    parallel: bool


class Branch(ast.If):
    asserts: bool


class Lifter:
    def __init__(self, tree: ast.Module, variables: set[str]) -> None:
        self._variables = variables
        self._calls: dict[ast.AST, bool] = {}  # for each node that holds a call: whether one is a write
        self._mark(tree)
        self._walrus = any(isinstance(node, ast.NamedExpr) for node in walk(tree))
        self._numbers = count(1)
        self._out: Block = []
        self._line, self._label = 1, ""
        self._on_break: list[ast.stmt] = []
        self.block = self._block(tree.body)

    def _mark(self, node: ast.AST) -> None:
        for child in children(node):
            self._mark(child)
            if child in self._calls:
                self._calls[node] = self._calls.get(node, False) or self._calls[child]
        if isinstance(node, SiteCall):
            self._calls[node] = self._calls.get(node, False) or node.site.effect == "write"

    # Output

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
        if isinstance(value, ast.Name) and not self._walrus:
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

    def _loop(self, node: ast.For | ast.comprehension, label: str, has_calls: bool = True) -> ast.For:
        items, parallel = node.iter, callee(node.iter) == "%parallel"
        if parallel:
            items = children(items)[1]  # type: ignore[assignment]
        items = self._expression(items)
        loop: ast.For
        if has_calls:
            plain = isinstance(node.target, ast.Name)
            item = stored_names(node.target)[0] if plain else self._name()
            loop = Loop(store(item), load(self._assign(items)), [], [])
            loop.label, loop.parallel = label, parallel
            if not plain:
                with self._into(loop.body):
                    self._store(node.target, load(item))
        else:
            loop = ast.For(node.target, items, [], [])
        self._emit(loop)
        return loop

    # Statements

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
                self._label = next(iter(stored_names(targets[0])), "")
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
            case ast.Break():
                self._out += [*map(copy, self._on_break), node]
            case ast.Continue():
                self._emit(node)

    def _for(self, node: ast.For) -> None:
        completed = self._assign(ast.Constant(True)) if node.orelse else None
        names = "_".join(map(spelled, stored_names(node.target)))
        loop = self._loop(node, names or "item", any(part in self._calls for part in (node.target, *node.body)))
        outer, self._on_break = self._on_break, []
        if completed:
            with self._into(self._on_break):
                self._assign(ast.Constant(False), completed)
        loop.body += self._block(node.body)
        self._on_break = outer
        if callee(node.iter) == "%parallel" and (found := _leaves(loop.body)):
            refuse(
                found,
                "`break` and `return` cannot leave a parallel loop. Collect results, and decide after it.",
            )
        if completed:
            self._branch(load(completed)).body = self._block(node.orelse)

    def _store(self, target: ast.expr, value: ast.expr) -> None:
        if target in self._calls and not isinstance(target, ast.Subscript | ast.Attribute):
            refuse(target, "call the action on a line of its own, before unpacking.")
        self._emit(ast.Assign([self._expression(target)], value))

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
        for owner, field in _slots(target):
            _put(owner, field, self._atom(_get(owner, field)))
        reading = copy(target)
        reading.ctx = ast.Load()
        if isinstance(getattr(reading, "slice", None), ast.Slice):
            reading.slice = copy(reading.slice)
        name = self._assign(reading)
        self._emit(ast.AugAssign(store(name), node.op, self._expression(node.value)))
        self._emit(ast.Assign([target], load(name)))

    # Expressions

    def _expression(self, node: ast.expr) -> ast.expr:
        """Emit the calls in `node`, and whatever Python evaluates before them. Gives the pure rest."""
        if node not in self._calls:
            return node
        match node:
            case SiteCall():
                return load(self._site_call(node))
            case ast.BoolOp(op, [first, *others]):
                name = self._assign(self._expression(first))
                for other in others:
                    branch = self._branch(load(name))
                    with self._into(branch.body if isinstance(op, ast.And) else branch.orelse):
                        self._assign(self._expression(other), name)
                return load(name)
            case ast.IfExp(test, body, orelse):
                name, branch = self._name(), self._branch(self._expression(test))
                for block, value in ((branch.body, body), (branch.orelse, orelse)):
                    with self._into(block):
                        self._assign(self._expression(value), name)
                return load(name)
            case ast.Compare(left, [op, *ops], [middle, *others]) if any(one in self._calls for one in others):
                left, middle = map(self._atom, self._in_order([left, middle]))
                rest = ast.Compare(copy(middle), ops, others)
                both = ast.BoolOp(ast.And(), [ast.Compare(left, [op], [middle]), rest])
                self._mark(both)
                return self._expression(both)
            case ast.Call(_, [ast.GeneratorExp() as generator, *_]) if self._calls_per_item(generator):
                return self._consume(node, generator)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self._comprehension(node)
            case ast.Dict(keys, values):  # `**x` is copied where it stands, like any operand
                node.values = [value if key else self._copied(value) for key, value in zip(keys, values, strict=True)]
            case ast.Call(_, _, keywords):
                for keyword in keywords:
                    keyword.value = keyword.value if keyword.arg else self._copied(keyword.value)
        slots = _slots(node)
        check = None
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            check = node.func.attr
        values = self._in_order([_get(owner, field) for owner, field in slots], check)
        for (owner, field), value in zip(slots, values, strict=True):
            _put(owner, field, value)
        return node

    def _in_order(self, nodes: Sequence[ast.expr], method: str | None = None) -> list[ast.expr]:
        """Lift from sibling expressions. All that comes before the last call is evaluated before it."""
        last = max((place for place, node in enumerate(nodes) if node in self._calls), default=-1)
        last_write = max((place for place, node in enumerate(nodes) if self._calls.get(node)), default=-1)
        values = []
        for place, node in enumerate(nodes):
            value = self._expression(node)
            if place < last:
                value = self._settle(value)
                if place < last_write and isinstance(value, ast.Name):  # Python would fail here, before the write
                    probe = call("%method", copy(value), ast.Constant(method)) if method and not place else copy(value)
                    self._emit(ast.Expr(probe))
            values.append(value)
        return values

    def _copied(self, mapping: ast.expr) -> ast.expr:
        return mapping if mapping in self._calls else ast.Dict([None], [mapping])

    def _settle(self, value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Starred):
            return ast.Starred(self._atom(_list(value)), ast.Load())
        if isinstance(value, ast.FormattedValue):
            return ast.FormattedValue(self._atom(ast.JoinedStr([value])), -1, None)
        return self._atom(value)

    def _site_call(self, node: SiteCall, name: str | None = None) -> str:
        values = [self._atom(value) for value in self._in_order(node.args)]
        node.args = [
            values[place] if isinstance(place, int) else self._atom(ast.List([values[i] for i in place], ast.Load()))
            for place in node.site.layout.values()
        ]
        return self._assign(node, name)

    # Comprehensions

    def _calls_per_item(self, node: Comprehension) -> bool:
        first = node.generators[0]
        parts = [*(part for part in children(node) if part is not first), first.target, *first.ifs]
        return any(part in self._calls for part in parts)

    def _unroll(self, node: Comprehension, body: Callable[[], None], after: Callable[[], None] | None = None) -> None:
        def nest(generators: list[ast.comprehension]) -> None:
            generator, *inner = generators
            names = "_".join(map(spelled, stored_names(generator.target)))
            label, self._label = self._label or names, ""
            loop = self._loop(generator, label)
            if after and isinstance(loop, Loop) and loop.parallel:
                refuse(node, "any, all and next stop early, so they cannot be parallel. Make a list first.")
            block = loop.body
            for test in generator.ifs:
                with self._into(block):
                    block = self._branch(self._expression(test)).body
            with self._into(block):
                nest(inner) if inner else body()
                if after and inner:
                    after()

        nest(node.generators)

    def _comprehension(self, node: Comprehension) -> ast.expr:
        if not self._calls_per_item(node):
            first = node.generators[0]
            first.iter = self._expression(first.iter)
            return node
        if isinstance(node, ast.GeneratorExp):
            refuse(node, _NO_GENERATOR)
        if isinstance(node, ast.ListComp):
            return self._collect(node, node.elt)
        name = "%set" if isinstance(node, ast.SetComp) else "%dict"
        item = node.elt if isinstance(node, ast.SetComp) else ast.Tuple([node.key, node.value], ast.Load())
        self._mark(item)
        return call(name, self._collect(node, item, lambda one: self._emit(ast.Expr(call(name, _list(one))))))

    def _collect(
        self, node: Comprehension, item: ast.expr, probe: Callable[[ast.expr], object] | None = None
    ) -> ast.expr:
        """The items as a list. Python stops at the first that its consumer rejects, so `probe` tries each one
        before the next item's write."""
        kept = self._assign(ast.Constant(None))

        def keep() -> None:
            value = self._expression(item)
            name = value.id if isinstance(value, ast.Name) and "%" in value.id else self._assign(value)
            if probe and self._calls[node]:
                probe(load(name))
            self._assign(call("%keep", load(kept), load(name)), kept)

        self._unroll(node, keep)
        return load(self._assign(call("%gather", load(kept))))

    def _consume(self, node: ast.Call, generator: ast.GeneratorExp) -> ast.expr:
        """A call whose first argument is a generator that calls actions."""
        name, function = callee(node) or "", node.func
        others = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
        if any(part in self._calls for part in others) or dotted(function) in self._variables:
            refuse(node, _NO_GENERATOR)
        if isinstance(function, ast.Attribute):
            function.value = self._atom(self._expression(function.value))
            self._emit(ast.Expr(call("%method", copy(function.value), ast.Constant(name))))
        node.args[1:] = map(self._settle, node.args[1:])
        for keyword in node.keywords:
            keyword.value = self._atom(keyword.value)

        def on(items: ast.expr) -> ast.Call:
            return ast.Call(copy(function), [items, *deepcopy(node.args[1:])], deepcopy(node.keywords))

        if isinstance(function, ast.Name) and name in ("any", "all", "next") and not node.keywords:
            return self._search(name, generator, node.args[1:])
        if name in ("extend", "update") and not others:  # which a later item may look at
            self._unroll(generator, lambda: self._emit(ast.Expr(on(_list(self._expression(generator.elt))))))
            return ast.Constant(None)
        if name in ("list", "tuple", "sorted", "join") or (name in DRAINS and not self._calls[generator]):
            return on(self._collect(generator, generator.elt))
        if name in ("set", "frozenset", "dict", "Counter", "fsum", "prod"):
            return on(self._collect(generator, generator.elt, lambda one: self._emit(ast.Expr(on(_list(one))))))
        if name not in ("sum", "min", "max"):
            refuse(node, _NO_GENERATOR)
        last = self._assign(_list())  # each item is tried together with the one before it

        def probe(one: ast.expr) -> None:
            self._emit(ast.Expr(on(_list(ast.Starred(load(last), ast.Load()), one))))
            self._assign(_list(copy(one)), last)

        return on(self._collect(generator, generator.elt, probe))

    def _search(self, name: str, generator: ast.GeneratorExp, default: list[ast.expr]) -> ast.expr:
        fallback = [self._atom(value) for value in default]
        found = self._assign(_list())

        def stop() -> None:
            self._branch(load(found)).body.append(ast.copy_location(ast.Break(), generator))

        def look() -> None:
            value = self._expression(generator.elt)
            block = self._out
            if name != "next":
                branch, value = self._branch(value), ast.Constant(name == "any")
                block = branch.body if name == "any" else branch.orelse
            with self._into(block):
                self._assign(_list(value), found)
                self._emit(ast.Break())

        self._unroll(generator, look, stop)
        return call(name, call("%each", load(found)), *fallback)


def _leaves(block: Block, inner: bool = False) -> ast.stmt | None:
    """The first statement that could leave the loop whose body this is."""
    for node in block:
        if isinstance(node, ast.Return) or (isinstance(node, ast.Break) and not inner):
            return node
        if isinstance(node, ast.If | ast.For) and (
            found := _leaves(node.body + node.orelse, inner or isinstance(node, ast.For))
        ):
            return found
    return None


def _list(*items: ast.expr) -> ast.List:
    return ast.List(list(items), ast.Load())


def _pairs(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    return len(targets) == len(values) and not any(isinstance(one, ast.Starred) for one in targets + values)


Slot = tuple[Any, str | int]


def _slots(node: ast.AST) -> list[Slot]:
    """Where a node's operands are, in the order that Python evaluates them."""
    if isinstance(node, ast.Dict):
        pairs = [(side, place) for place in range(len(node.keys)) for side in (node.keys, node.values)]
        return [(side, place) for side, place in pairs if side[place] is not None]
    slots: list[Slot] = []
    for field, value in ast.iter_fields(node):
        for owner, key in [(value, i) for i in range(len(value))] if isinstance(value, list) else [(node, field)]:
            part = _get(owner, key)
            is_method = field == "func" and isinstance(part, ast.Attribute)
            if is_method or isinstance(part, ast.keyword | ast.Slice):
                slots += _slots(part)
            elif isinstance(part, ast.expr) and not (field == "func" and isinstance(part, ast.Name)):
                slots += [] if isinstance(node, ast.NamedExpr) and field == "target" else [(owner, key)]
    return slots


def _get(owner: Any, key: str | int) -> Any:
    return owner[key] if isinstance(key, int) else getattr(owner, key)


def _put(owner: Any, key: str | int, value: ast.expr) -> None:
    if isinstance(key, int):
        owner[key] = value
    else:
        setattr(owner, key, value)
