"""The agent's own model as a connector, for plans that name it."""

from langur.actions import ActionContext
from langur.connector import Connector, action


class LLM(Connector):
    """The agent's own model."""

    stateless = True

    @action(effect="pure")
    async def think(self, ctx: ActionContext, instruction: str | None = None) -> str:
        """Follow the instruction, or else the comment on this line, given the task and all earlier results."""
        return str(await ctx.think(instruction or ctx.purpose, ctx.ctx))
