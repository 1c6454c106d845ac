from typing import Any

from langur.answers import ask_in_turn
from langur.connector import Connector, action
from langur.errors import NotDone
from langur.terminal import printable, terminal
from langur.values import to_text


class Terminal(Connector):
    """The user's terminal."""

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
