"""Actions: the things that a plan can do."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol, Self, TypedDict, TypeVar, Unpack, get_args, overload
from weakref import WeakKeyDictionary

from langur.data.schemas import Schema
from langur.data.signatures import FunctionSignature, Signature
from langur.data.values import Unsavable, Untrusted, to_data
from langur.errors import LangurError
from langur.graph import CognitionGraph
from langur.graph.nodes import Effect
from langur.system import registry
from langur.system.limiter import Limiter, Rate, action_limiter

__all__ = ["Action", "ActionContext", "Traits", "Untrusted", "action", "traits_of"]

F = TypeVar("F", bound=Callable[..., Any])
_MARK = "__langur_action__"
_signatures: WeakKeyDictionary[Any, dict[bool, Signature]] = WeakKeyDictionary()


class Traits(TypedDict, total=False):
    """What `@action` can say about an action. `Action` documents each."""

    tags: Iterable[str]
    effect: Effect
    idempotent: bool
    destructive: bool
    needs_approval: bool
    untrusted: bool
    timeout: float | None
    retries: int
    cost: float
    rate: str | None
    concurrency: int | None
    thread: Literal["any", "caller"]
    example: Any


class _StepServices(Protocol):
    def history(self) -> str: ...
    async def think(self, instruction: str, data: list[Any], schema: Schema) -> Any: ...


@dataclass(frozen=True)
class ActionContext:
    """Given to any parameter annotated with this class, and hidden from the model."""

    purpose: str
    """The comment on the plan's line, or else the call's text."""
    key: str
    """An idempotency key: the same for every attempt at this step, and for no other step."""
    cg: CognitionGraph
    """The run's graph."""
    untrusted: bool
    """Whether the arguments, or the decision to call, come from untrusted data."""
    _step: _StepServices = field(repr=False)

    @cached_property
    def ctx(self) -> str:
        """The task and the results of the earlier steps, as prompt text."""
        return self._step.history()

    async def think(self, instruction: str, *data: Any, schema: Schema | None = None) -> Any:
        """Ask the agent's model. The call is counted, budgeted and reused like a plan's `think`.

        Args:
            instruction: What to decide or write.
            *data: The values that the model is shown.
            schema: A JSON Schema for the answer. By default the answer is text.
        """
        return await self._step.think(instruction, list(data), schema or {"type": "string"})


@dataclass(frozen=True, eq=False)
class Action:
    """A function, with what a planner and a scheduler need to know about it."""

    name: str
    """What plans call it."""
    function: Callable[..., Any] = field(repr=False)
    """What a call runs. It may be async."""
    signature: Signature = field(repr=False)
    """Its parameters and result, as JSON Schemas."""
    description: str = ""
    """What the planner is told that it does."""
    tags: Iterable[str] = ()
    """Labels for a connector's `enable` and `disable`."""
    effect: Effect = "write"
    """"pure" depends only on its arguments, "read" looks at the world, and "write" changes it."""
    idempotent: bool = False
    """Whether doing it twice is the same as doing it once, so that an interrupted call can be made again."""
    destructive: bool = False
    """Whether it cannot be taken back. Each call then needs approval."""
    needs_approval: bool = False
    """Whether a person must allow each call."""
    untrusted: bool = False
    """Whether its result may hold untrusted content."""
    timeout: float | None = None
    """The seconds that each attempt may take."""
    retries: int = 0
    """Further attempts after it raises. A write that may have landed gets them only if it is `idempotent`."""
    cost: float = 0.0
    """US dollars an attempt, counted in usage and budgets."""
    rate: str | None = None
    """A limit such as "20/s" or "100/min", for all runs in this process together."""
    concurrency: int | None = None
    """The most calls under way at once, for all runs in this process together."""
    thread: Literal["any", "caller"] = "any"
    """With "caller", it runs on the thread that called `run`, as a `sqlite3` connection needs."""
    example: Any = field(default=None, repr=False)
    """A typical result, which the planner is shown as it is."""

    def __post_init__(self) -> None:
        if self.effect not in get_args(Effect):
            raise LangurError(f"The effect of {self.name!r} is {self.effect!r}. Use 'pure', 'read' or 'write'.")
        if self.retries < 0 or self.cost < 0 or (self.timeout is not None and self.timeout <= 0):
            raise LangurError(f"The timeout, retries and cost of {self.name!r} cannot be negative.")
        if self.concurrency is not None and self.concurrency < 1:
            raise LangurError(f"The concurrency of {self.name!r} must be at least 1.")
        if self.rate is not None:
            Rate.parse(self.rate)
        if self.example is not None:
            try:
                object.__setattr__(self, "example", to_data(self.example))
            except Unsavable as error:
                raise LangurError(f"The example of {self.name!r} is no result of an action: {error}.") from None
        object.__setattr__(self, "tags", frozenset([self.tags] if isinstance(self.tags, str) else self.tags))

    @classmethod
    def from_function(cls, function: Callable[..., Any], name: str | None = None) -> Self:
        """Make an action from a function's type hints, docstring and `@action` options.

        Args:
            function: A function or a bound method, sync or async.
            name: What plans call it. By default, the function's name.
        """
        name = name or getattr(function, "__name__", "")
        if not name.isidentifier():
            raise LangurError(f"{function!r} has no name. Pass Action.from_function(function, name=...).")
        signature = _signature(function, name)
        return cls(name, function, signature, inspect.getdoc(function) or "", **traits_of(function) or {})

    @classmethod
    def from_schema(
        cls,
        name: str,
        parameters: Schema,
        call: Callable[[dict[str, Any]], Any],
        *,
        description: str = "",
        returns: Schema | None = None,
        **traits: Unpack[Traits],
    ) -> Self:
        """Make an action from a JSON Schema.

        Args:
            name: What plans call it.
            parameters: The schema of an object, with a property for each argument.
            call: Takes one dict of arguments, without those that the plan left out.
            description: What the planner is told that it does.
            returns: The schema of its result.
            **traits: The options of `@action`.
        """
        return cls(name, call, Signature(parameters, returns), description, **traits)

    @cached_property
    def takes_context(self) -> bool:
        return isinstance(self.signature, FunctionSignature) and self.signature.context is not None

    @cached_property
    def is_built_in(self) -> bool:
        """Whether it is a method of Langur's own connectors, which are typed or else return whatever a file holds."""
        return inspect.ismethod(self.function) and self.function.__module__.startswith("langur.")

    @cached_property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(self.function) or inspect.iscoroutinefunction(type(self.function).__call__)

    @cached_property
    def limiter(self) -> Limiter:
        """What its calls wait their turn at, in every agent that has this function or this connector.

        A stated limit holds for all instances of a class that have one name, since a server makes one for each run.
        """
        rate, name = Rate.parse(self.rate) if self.rate else None, self.name
        owner: Any = self.function.__self__ if inspect.ismethod(self.function) else self.function
        if inspect.ismethod(self.function) and (rate or self.concurrency):
            owner, name = self.function.__func__, f"{getattr(owner, 'name', '')}.{name}"
        can_be_watched = hasattr(owner, "__weakref__") or inspect.isfunction(owner)
        return action_limiter(owner if can_be_watched else self, name, rate, self.concurrency)

    @cached_property
    def repeatable(self) -> bool:
        """Whether an attempt with an unknown outcome can simply be made again."""
        return self.effect != "write" or self.idempotent


def _signature(function: Callable[..., Any], name: str) -> Signature:
    """Building the validators takes a millisecond, so it is done once for each function or method."""
    plain = function.__func__ if inspect.ismethod(function) else function
    known = _signatures.setdefault(plain, {}) if inspect.isfunction(plain) else {}
    if (bound := plain is not function) not in known:
        known[bound] = FunctionSignature(function, name, ActionContext)
    return known[bound]


@overload
def action(function: F, /) -> F: ...
@overload
def action(**traits: Unpack[Traits]) -> Callable[[F], F]: ...
def action(function: F | None = None, /, **traits: Unpack[Traits]) -> F | Callable[[F], F]:
    """Mark a connector's method or a plain function as an action. It stays an ordinary function.

    Write `@action`, or `@action(effect="read", retries=2)`. An action counts as a write unless it says otherwise.

    Args:
        function: The function, when the decorator has no parentheses.
        **traits: Any of `effect`, `idempotent`, `destructive`, `needs_approval`, `untrusted`, `timeout`, `retries`,
            `cost`, `rate`, `concurrency`, `tags`, `thread` and `example`. `Action` describes each.
    """
    if unknown := traits.keys() - Traits.__annotations__.keys():
        raise TypeError(f"@action has no option {min(unknown)!r}. It takes: {', '.join(Traits.__annotations__)}.")

    def mark(function: F) -> F:
        if inspect.ismethod(function) or inspect.isbuiltin(function):
            raise TypeError(f"{function!r} cannot be marked. Wrap it in a function of your own.")
        setattr(function, _MARK, traits)
        registry.remember(function)
        return function

    return mark(function) if function else mark


def traits_of(function: Any) -> Traits | None:
    """Return what `@action` said about a function, or None if it is not marked.

    Args:
        function: Any function or method.
    """
    traits: Traits | None = getattr(function, _MARK, None)
    return traits
