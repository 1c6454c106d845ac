"""Letting the items of a loop share the provider's cache of what their prompts begin with."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from langur.llm.model import Prompt, ThinkPrompt
from langur.values import to_text

MIN_CHARACTERS = 4096  # about 1,024 tokens, below which providers cache nothing


class SharedPrefixes:
    """A prefix can be read from the cache only once a call with it has been answered.

    Calls that start together would each pay to write it. So the first goes alone, and the others follow it.
    """

    def __init__(self) -> None:
        self._written: dict[int, asyncio.Event] = {}

    @asynccontextmanager
    async def turn(self, prompt: Prompt) -> AsyncIterator[None]:
        prefix = to_text([prompt.instruction, prompt.data[:-1]]) if isinstance(prompt, ThinkPrompt) else ""
        mine = asyncio.Event()
        if len(prefix) >= MIN_CHARACTERS and (first := self._written.setdefault(hash(prefix), mine)) is not mine:
            await first.wait()
        try:
            yield
        finally:
            mine.set()
