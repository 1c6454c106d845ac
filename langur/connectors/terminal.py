"""Showing values at the user's terminal, and reading lines there."""

from typing import Any

from langur.connector import Connector, action
from langur.data.texts import to_text
from langur.errors import NotDone
from langur.runtime.requests import ask_in_turn
from langur.system.terminal import printable, terminal


class Terminal(Connector):
    """The user's terminal."""

    stateless = True

    @action(tags=["output", "deliver"], idempotent=True)
    def output(self, content: Any) -> None:
        """Show any value to the user."""
        with terminal:
            print("[OUTPUT]", printable(content if isinstance(content, str) else to_text(content)), flush=True)

    @action(tags=["input"], idempotent=True)
    async def input(self, prompt: str = "") -> str:
        """Read a line that the user types."""
        try:
            return str(await ask_in_turn(prompt, {"type": "string"}))
        except (EOFError, OSError):
            raise NotDone("There is no input to read. Use ask(...), which can wait for an answer.") from None
