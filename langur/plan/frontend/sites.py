"""Call sites: the places where a plan calls an action."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from langur.data.error_values import error_sign
from langur.data.schemas import Schema
from langur.data.signatures import Signature
from langur.graph.nodes import Effect


class Callee(Protocol):
    @property
    def signature(self) -> Signature: ...
    @property
    def effect(self) -> Effect: ...
    @property
    def takes_context(self) -> bool: ...


class Offering(Protocol):
    @property
    def actions(self) -> Mapping[str, Callee]: ...


class ActionTable(Offering, Protocol):
    """The actions on offer, as far as the compiler needs to know them."""

    @property
    def bare_names(self) -> Mapping[str, list[str]]: ...
    def withheld(self) -> list[str]: ...
    def only(self, labels: Iterable[str]) -> "ActionTable": ...
    def everyone(self) -> Iterable["Offering"]: ...


@dataclass(frozen=True)
class Intrinsic:
    """`think`, `subtask` or `ask`: called like an action, carried out by the run itself."""

    signature: Signature
    effect: Effect
    takes_context: bool = False


def _intrinsic(effect: Effect, first: str, *, takes_data: bool, **options: Schema) -> Intrinsic:
    properties = {first: {"type": "string"}, **({"data": {}} if takes_data else {}), "returns": {}, **options}
    signature = Signature({"type": "object", "properties": properties, "required": [first]}, None)
    signature.positional = [first] if takes_data else [first, "returns"]
    signature.rest = "data" if takes_data else None
    return Intrinsic(signature, effect)


INTRINSICS = {
    "think": _intrinsic(
        "pure", "instruction", takes_data=True, model={"type": "string"}, batch={"type": "integer", "minimum": 1}
    ),
    "ask": _intrinsic("write", "question", takes_data=False),
    "subtask": _intrinsic(
        "write",
        "goal",
        takes_data=True,
        inputs={"type": ["object", "null"]},
        using={"type": ["array", "string", "null"], "items": {"type": "string"}},
    ),
}
# Unlike the others, this name is free for an action or a variable to take.
SLEEP = Intrinsic(
    Signature(
        {"properties": {"seconds": {"type": "number", "minimum": 0, "maximum": 400 * 86400}}, "required": ["seconds"]},
        {"type": "null"},
    ),
    "write",
)
TRUSTED_INPUTS = "inputs%"  # the same dict as `inputs`, where only a trusted one is taken from it
RESERVED = frozenset({*INTRINSICS, "optional", "parallel", "inputs"})


@dataclass(eq=False)
class CallSite:
    action: str
    callee: Any
    signature: Signature
    effect: Effect
    waits_for_all: bool
    line: int
    text: str
    purpose: str
    # Each parameter's place among the call's expressions. Where `*` or `**` hides the names until the
    # run, the keys are "*" for a list and "**" for a dict.
    layout: dict[str, int | list[int]]
    literals: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # the text of each other argument
    optional: bool = False
    result_used: bool = True
    only_returned: bool = False  # whether the plan hands the result on as its answer, without a look
    id: str = ""  # with `[*]` for each enclosing loop

    def __post_init__(self) -> None:
        self.intrinsic = self.action if isinstance(self.callee, Intrinsic) else None  # if the run carries it out itself

    @property
    def takes_sources(self) -> bool:
        """Whether it can take in untrusted data that is not among its arguments."""
        return self.callee.takes_context or self.intrinsic == "subtask"

    def would_overlook(self, result: Any) -> bool:
        """Whether the plan would miss an error in this result. What a failing command printed may be the answer."""
        return not self.result_used or (self.only_returned and error_sign(result) != "exit_code")


class SiteCall(ast.expr):
    """A call of an action, in a tree. `args` are in the order that Python evaluates them."""

    _fields = ("args",)
    args: list[ast.expr]
    site: CallSite
