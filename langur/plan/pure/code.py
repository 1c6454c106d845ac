"""Compile checked statements to code objects in which every risky operation is bounded.

Each such operation becomes a call of a runtime helper. In code that repeats, a call for each operator would take most
of the time, so the usual case is tested in line: `a + b` becomes `v if type(v := a + b) in SMALL else made(v)`.
"""

import ast
import re
from types import CodeType
from typing import Any

from langur.plan.ast_tools import (
    Comprehension,
    call,
    children,
    copy_tree,
    load,
    located,
    spelled,
    store,
    stored_names,
    unsupported,
    walk,
)
from langur.plan.pure.dates import parse_iso
from langur.plan.pure.hidden_names import HELPERS
from langur.plan.pure.methods import METHOD_SEMANTICS
from langur.plan.pure.text import FEW_FIELDS, WIDE

FILENAME = "<plan>"
FIELD_OWNER = "%owner of "  # with a field's name: the variable that holds what the field was last read from

_RUN_AS_WRITTEN = (
    *(ast.Expr, ast.Delete, ast.If, ast.Break, ast.Continue, ast.Pass, ast.Raise, ast.ExceptHandler),
    *(ast.Name, ast.Constant, ast.BoolOp, ast.UnaryOp, ast.IfExp, ast.NamedExpr, ast.Slice),
    *(ast.List, ast.ListComp, ast.GeneratorExp, ast.keyword, ast.arguments, ast.arg),
    *(ast.operator, ast.boolop, ast.unaryop, ast.cmpop, ast.expr_context),
)
_CHECKED_BEFORE: dict[type, str] = {ast.Mult: "%Mult", ast.Pow: "%Pow", ast.LShift: "%LShift", ast.Mod: "%Mod"}
_IN_PLACE = _CHECKED_BEFORE | {ast.Mult: "%Mult=", ast.BitOr: "%BitOr="}
_CHECKED_AFTER = (ast.Add, ast.Sub, ast.Div, ast.BitAnd, ast.BitOr, ast.BitXor)
_MAX_LOOPS_FOLLOWED = 4  # one inside another. Following one uses up some of the 20 blocks that Python can nest
_VALUE = "%value"


def compile_pure(statement: ast.stmt) -> CodeType:
    """Compile a statement to code that reads and assigns the variables in the dict that it is run with."""
    repeats = any(isinstance(node, ast.For | ast.Lambda | Comprehension) for node in walk(statement))
    module = ast.Module([copy_tree(statement)], [])
    follows = not isinstance(statement, ast.For) and _follow_comprehensions(module)
    _BoundingRewriter(in_line=repeats).generic_visit(module)
    if follows:
        item = ast.Call(ast.Attribute(load("%tracker"), "item", ast.Load()), [], [])
        module.body = [ast.Assign([store("%tracker")], call("%ItemTracker")), _noting(item, module.body)]
    if repeats:
        module.body = _as_function(module.body, sorted(set(stored_names(statement))))
    return compile(located(module, statement), FILENAME, "exec", dont_inherit=True)


def _as_function(body: list[ast.stmt], assigned: list[str]) -> list[ast.stmt]:
    """Run the statements in a function, where variables are fastest and `text += more` takes linear time."""
    take: list[ast.stmt] = [
        ast.If(
            ast.Compare(ast.Constant(name), [ast.In()], [call("%globals")]),
            [ast.Assign([store(name)], ast.Subscript(call("%globals"), ast.Constant(name), ast.Load()))],
            [],
        )
        for name in assigned
    ]
    give_back = ast.Call(ast.Attribute(call("%globals"), "update", ast.Load()), [call("%locals")], [])
    function: Any = ast.parse("def run(): pass").body[0]
    function.name, function.body = "%run", [*take, ast.Try(body, [], [], [ast.Expr(give_back)])]
    del function.lineno
    return [function, ast.Expr(call("%run"))]


def _follow_comprehensions(node: ast.AST) -> bool:
    """Make each outermost comprehension report its items to `%tracker`, and say whether there is one."""
    if isinstance(node, Comprehension):
        first = node.generators[0]
        line, name = ast.Constant(getattr(node, "lineno", 1)), ast.Constant(_as_written(first.target))
        first.iter = call("%follow", load("%tracker"), first.iter, line, name)
        return True
    found = [_follow_comprehensions(child) for child in children(node) if not isinstance(child, ast.Lambda | ast.For)]
    return any(found)


def _noting(item: ast.expr, body: list[ast.stmt]) -> ast.stmt:
    """Note a loop's item on any error that leaves these statements."""
    note = ast.Expr(call("%note_item", load("%error"), item))
    return ast.Try(body, [ast.ExceptHandler(load("%Exception"), "%error", [note, ast.Raise(None, None)])], [], [])


def _as_written(target: ast.expr) -> str:
    if isinstance(target, ast.Tuple | ast.List):
        return ", ".join(
            f"({_as_written(one)})" if isinstance(one, ast.Tuple) else _as_written(one) for one in target.elts
        )
    return re.sub(r"%\d+", "", ast.unparse(target))


def _is_constant(node: ast.AST, kinds: Any = object) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, kinds)


def _is_plain_key(node: ast.AST | None) -> bool:
    """Whether this is a constant that is not the text of a date or a time, which a lookup could miss."""
    return isinstance(node, ast.Constant) and not (isinstance(node.value, str) and parse_iso(node.value) is not None)


def _has_type(value: ast.expr, kinds: str) -> ast.expr:
    return ast.Compare(call("%class", value), [ast.In()], [load(kinds)])


def _ticking(value: ast.expr) -> ast.expr:
    return ast.BoolOp(ast.And(), [call("%next", call("%ticks")), value])


def _metered(items: ast.expr) -> ast.expr:
    return call("%compress", items, call("%ticks"))


def _key_checks(targets: list[ast.expr]) -> list[ast.stmt]:
    """Make each `owner[key]` among the targets keep its parts, and return the statements that check a new key."""
    checks: list[ast.stmt] = []
    for node in (part for target in targets for part in walk(target)):
        match node:
            case ast.Subscript(_, index, ast.Store()) if not (_is_plain_key(index) or isinstance(index, ast.Slice)):
                owner, key, size = (f"%{part}{len(checks)}" for part in ("owner", "key", "size"))
                node.value = ast.NamedExpr(store(owner), node.value)
                kept = [ast.NamedExpr(store(key), index), ast.NamedExpr(store(size), _dated_size(owner))]
                node.slice = ast.Subscript(ast.Tuple(list(kept), ast.Load()), ast.Constant(0), ast.Load())
                grew = ast.Compare(_dated_size(owner), [ast.NotEq()], [load(size)])
                checks.append(ast.If(grew, [ast.Expr(call("%check_key", load(key), load(owner)))], []))
    return checks


def _dated_size(owner: str) -> ast.expr:
    """The size of a container, or False until the run has date keys."""
    return ast.BoolOp(ast.And(), [call("%has_date_keys"), call("%size", load(owner))])


class _BoundingRewriter(ast.NodeTransformer):
    def __init__(self, *, in_line: bool) -> None:
        self._in_line = in_line
        self._loops: list[ast.expr] = []  # for each enclosing `for`, an expression for its LoopItem

    def visit(self, node: ast.AST) -> Any:
        rule = getattr(type(self), f"visit_{type(node).__name__}", None)
        if isinstance(node, _RUN_AS_WRITTEN):
            return self.generic_visit(node)
        if rule is None:
            raise unsupported(node)
        rewritten = rule(self, node)
        return rewritten if isinstance(rewritten, list) else ast.copy_location(rewritten, node)

    def _once(self, value: ast.expr) -> tuple[ast.expr, ast.expr]:
        """Give an expression that evaluates `value`, and one that reads it again straight afterwards."""
        if isinstance(value, ast.Name):
            return value, load(value.id)
        return ast.NamedExpr(store(_VALUE), value), load(_VALUE)

    def _checked(self, value: ast.expr, helper: str, unless: str) -> ast.expr:
        """Pass a value through a helper, unless it has one of these types."""
        if isinstance(value, ast.Constant):
            return value
        if not self._in_line:
            return call(helper, value)
        first, again = self._once(value)
        return ast.IfExp(_has_type(first, unless), again, call(helper, copy_tree(again)))

    # Statements

    def visit_Assign(self, node: ast.Assign) -> Any:
        self.generic_visit(node)
        return [node, *(ast.copy_location(check, node) for check in _key_checks(node.targets))]

    def visit_For(self, node: ast.For) -> Any:
        is_endless = isinstance(node.target, ast.Name) and node.target.id.startswith("%")  # made from a `while`
        if is_endless or len(self._loops) >= _MAX_LOOPS_FOLLOWED:
            self.generic_visit(node)
            node.iter, node.body = _metered(node.iter), [*_key_checks([node.target]), *node.body]
            return node
        index, value = f"%index{len(self._loops)}", f"%item{len(self._loops)}"
        line, holds_try = ast.Constant(node.lineno), any(isinstance(part, ast.Try) for part in walk(node))
        item = call("%LoopItem", line, ast.Constant(_as_written(node.target)), load(index), load(value))
        self._loops.append(item)
        self.generic_visit(node)
        self._loops.pop()
        node.body[:0] = _key_checks([node.target])
        node.body = [_noting(item, [ast.Assign([node.target], load(value)), *node.body])]
        node.target = ast.Tuple([store(index), store(value)], ast.Store())
        node.iter = call("%numbered", _metered(node.iter))
        if not holds_try:
            return node
        count = ast.Expr(call("%count_items", line, ast.BinOp(load(index), ast.Add(), ast.Constant(1))))
        return [ast.Assign([store(index)], ast.Constant(-1)), ast.Try([node], [], [], [count])]

    def visit_Try(self, node: ast.Try) -> ast.AST:
        self.generic_visit(node)
        item = self._loops[-1] if self._loops else ast.Constant(None)
        for handler in node.handlers:
            assert handler.name  # which `ControlFlow` gives each
            handler.body.insert(0, ast.Expr(call("%caught", load(handler.name), ast.Constant(node.lineno), item)))
            if name := spelled(handler.name):  # Python unbinds the local variable, and this the plan's
                outer = ast.Subscript(call("%globals"), ast.Constant(name), ast.Store())
                handler.body[:0] = [
                    ast.Assign([store(handler.name)], load(name)),
                    ast.Assign([outer], load("%unbound")),
                ]
                handler.name = name
        node.handlers.insert(0, ast.ExceptHandler(load("%uncatchable"), None, [ast.Raise(None, None)]))
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        return ast.Expr(call("%return", self.visit(node.value or ast.Constant(None))))

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        if not isinstance(node.target, ast.Name):
            raise unsupported(node.target)
        name, node.value = node.target.id, self.visit(node.value)
        if helper := _IN_PLACE.get(type(node.op)):
            return ast.Assign([store(name)], call(helper, load(name), node.value))
        if not isinstance(node.op, _CHECKED_AFTER) or _is_constant(node.value, int | float):
            return node
        check = ast.If(
            _has_type(load(name), "%small"), [ast.Pass()], [ast.Assign([store(name)], call("%made", load(name)))]
        )
        return [node, ast.copy_location(check, node)]

    # Members

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("%library"), [ast.Constant(str(name))]):
                return load(f"%={name}")
            case ast.Call(ast.Name("%isinstance"), [value, kinds], []) if real := _real_types(kinds):
                return call("%native isinstance", self.visit(value), real)
            case ast.Call(ast.Attribute(owner, name), arguments):
                is_plain_get = name == "get" and bool(arguments) and _is_plain_key(arguments[0])
                node.func = owner
                self.generic_visit(node)
                return self._method_call(node, name, is_plain_get)
        return self.generic_visit(node)

    def _method_call(self, node: ast.Call, name: str, is_plain_get: bool) -> ast.Call:
        """Call a method of `node.func`."""
        if not self._in_line or name not in METHOD_SEMANTICS:
            node.func = call("%method", node.func, ast.Constant(name))
            return node
        first, again = self._once(node.func)
        table = "%plain get" if is_plain_get else f"%.{name}"
        node.func, node.args = ast.Subscript(load(table), call("%class", first), ast.Load()), [again, *node.args]
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner, name = self.visit(node.value), node.attr
        if not isinstance(node.ctx, ast.Load):
            return ast.Subscript(call("%record", owner), ast.Constant(name), node.ctx)
        if not self._in_line or name == "get":
            return call("%attribute", owner, ast.Constant(name))
        held = FIELD_OWNER + name
        return ast.IfExp(
            ast.Compare(call("%class", ast.NamedExpr(store(held), owner)), [ast.Is()], [load("%dict")]),
            ast.Subscript(load(held), ast.Constant(name), ast.Load()),
            call("%attribute", load(held), ast.Constant(name)),
        )

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Subscript(owner, ast.Constant(str(name)), ast.Load()) if self._in_line:
                node.value = ast.NamedExpr(store(FIELD_OWNER + name), owner)
            case ast.Subscript(owner, ast.Constant(str()) as key, ast.Load()):
                return call("%field", owner, key)
        return node

    # Operators

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        numbers = int | float if isinstance(node.op, _CHECKED_AFTER) else float
        if _is_constant(node.left, numbers) or (_is_constant(node.right, numbers) and type(node.op) is not ast.Mod):
            return node
        if type(node.op) in _CHECKED_BEFORE:
            return call(_CHECKED_BEFORE[type(node.op)], node.left, node.right)
        return self._checked(node, "%made", unless="%small") if isinstance(node.op, _CHECKED_AFTER) else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match node:
            case ast.Compare(left, [ast.In() | ast.NotIn()], [ast.List(items) | ast.Tuple(items) | ast.Set(items)]) if (
                all(map(_is_plain_key, items))
            ):
                node.left = self.visit(left)
                return node
        self.generic_visit(node)
        match node:
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [right]):
                if _is_constant(right, bool | None):
                    return node
                return _negated(call("%identical", left, right), isinstance(op, ast.IsNot))
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [right]):
                if _is_plain_key(left) or _is_constant(right):
                    return node
                return _negated(self._contains(left, right), isinstance(op, ast.NotIn))
            case ast.Compare(left, [_], [right]) if _is_constant(left) or _is_constant(right):
                return node
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], _):
                node.left = self._checked(left, "%equated", unless="%flat")
                return node
        operands = (node.left, *node.comparators[:-1])
        node.left, *node.comparators[:-1] = (self._checked(one, "%compared", unless="%flat") for one in operands)
        return node

    def _contains(self, wanted: ast.expr, container: ast.expr) -> ast.expr:
        if not (self._in_line and isinstance(container, ast.Name)):
            return call("%contains", wanted, container)
        first, again = self._once(wanted)
        is_quick = ast.BoolOp(ast.Or(), [_has_type(first, "%flat"), _has_type(container, "%hashed")])
        missed = ast.BoolOp(ast.And(), [call("%has_date_keys"), call("%missed", again, container)])
        found = ast.BoolOp(ast.Or(), [ast.Compare(again, [ast.In()], [container]), missed])
        return ast.IfExp(is_quick, found, call("%contains", again, container))

    # Containers and functions

    def visit_Tuple(self, node: ast.Tuple) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            return node
        if any(isinstance(item, ast.Starred) for item in node.elts):
            return call("%tuple", ast.List(node.elts, ast.Load()))
        node.elts = [self._checked(item, "%tuple_item", unless="%not tuples") for item in node.elts]
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        self.generic_visit(node)
        return node if all(map(_is_plain_key, node.keys)) else call("%unmixed", node)

    def visit_DictComp(self, node: ast.DictComp) -> ast.AST:
        return call("%unmixed", self.generic_visit(node))  # type: ignore[arg-type]

    def visit_Set(self, node: ast.Set) -> ast.AST:
        return call("%set", self.visit(ast.List(node.elts, ast.Load())))

    def visit_SetComp(self, node: ast.SetComp) -> ast.AST:
        return call("%set", self.generic_visit(node))  # type: ignore[arg-type]

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = _metered(node.value)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        in_line, self._in_line = self._in_line, False  # Python allows no `:=` there
        node.iter = _metered(self.visit(node.iter))
        self._in_line = in_line
        node.target, node.ifs = self.visit(node.target), [self.visit(test) for test in node.ifs]
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self.generic_visit(node)
        node.body = _ticking(node.body)
        parameters = {part.arg for part in children(node.args) if isinstance(part, ast.arg)}
        for part in walk(node):  # they get their own names back, since a call may use those
            if isinstance(part, ast.arg):
                part.arg = spelled(part.arg)
            elif isinstance(part, ast.Name) and part.id in parameters:
                part.id = spelled(part.id)
        return node

    # Text

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        fields = [part for part in node.values if isinstance(part, ast.FormattedValue)]
        if not self._in_line or len(fields) > FEW_FIELDS:
            return call("%join", ast.Constant(""), self.visit(ast.List(node.values, ast.Load())))
        for field in fields:
            if field.conversion == -1 and field.format_spec is None:
                field.value = self._checked(self.visit(field.value), "%convert", unless="%printable")
            elif field.conversion == -1 and _is_narrow(field.format_spec):
                field.value = self.visit(field.value)
            else:
                field.value, field.conversion, field.format_spec = self.visit(copy_tree(field)), -1, None
        first, again = self._once(node)
        is_short = ast.Compare(call("%len", first), [ast.Lt()], [load("%large")])
        return ast.IfExp(is_short, again, call("%made", copy_tree(again)))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        self.generic_visit(node)
        shown = call("%convert", node.value, ast.Constant(chr(node.conversion))) if node.conversion > 0 else node.value
        return call("%format", shown, node.format_spec or ast.Constant(""))


def _real_types(kinds: ast.expr) -> ast.expr | None:
    """Name Python's own classes for `isinstance`, if the plan spells out which it means."""
    match kinds:
        case ast.Call(ast.Name("%library"), [ast.Constant(str(name))]) if f"%real {name}" in HELPERS:
            return load(f"%real {name}")
        case ast.Tuple(parts) if len(real := list(filter(None, map(_real_types, parts)))) == len(parts):
            return ast.Tuple(real, ast.Load())
    return None


def _negated(test: ast.expr, negate: bool) -> ast.expr:
    return ast.UnaryOp(ast.Not(), test) if negate else test


def _is_narrow(spec: ast.expr | None) -> bool:
    """Whether this is a fixed format, such as `,.2f`, that adds little to its value."""
    match spec:
        case ast.JoinedStr([ast.Constant(str(text))]):
            return bool(text) and not WIDE.search(text)
    return False
