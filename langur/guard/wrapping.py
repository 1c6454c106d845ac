"""Putting a gate in front of a function of any kind, keeping its signature."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from functools import partial, wraps
from typing import Any

from langur.guard.calls import Call

Cost = float | Callable[..., float]


def gated(
    function: Callable[..., Any],
    name: str | None,
    cost: Cost,
    enter: Callable[[Call], None],
    aenter: Callable[[Call], Awaitable[None]],
) -> Callable[..., Any]:
    if isinstance(function, partial):  # what it has bound must be judged too
        inner = gated(function.func, name, cost, enter, aenter)
        return wraps(function)(partial(inner, *function.args, **function.keywords))
    signature = inspect.signature(function)
    action = name or str(getattr(function, "__name__", type(function).__name__))
    extras = next((one.name for one in signature.parameters.values() if one.kind is one.VAR_KEYWORD), None)
    owner = next((first for first in list(signature.parameters)[:1] if first in ("self", "cls")), None)

    def describe(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = bound.arguments
        if owner:
            del arguments[owner]
        if extras and arguments.keys().isdisjoint(arguments[extras]):
            arguments.update(arguments.pop(extras))
        return Call(action, arguments, cost=cost(*args, **kwargs) if callable(cost) else cost)

    def call(*args: Any, **kwargs: Any) -> Any:
        enter(describe(args, kwargs))
        return function(*args, **kwargs)

    async def acall(*args: Any, **kwargs: Any) -> Any:
        await aenter(describe(args, kwargs))
        return await function(*args, **kwargs)

    async def stream(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        await aenter(describe(args, kwargs))
        async with aclosing(function(*args, **kwargs)) as items:
            async for item in items:
                yield item

    if inspect.isasyncgenfunction(function):
        return wraps(function)(stream)
    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    return wraps(function)(acall if is_async else call)
