"""A prompt as it is sent, in no provider's format."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Image:
    media_type: str
    data: bytes


@dataclass(frozen=True)
class Block:
    """A piece of a prompt. `cached` says that a provider may keep the prompt up to the end of this piece."""

    content: str | Image
    cached: bool = False


def has_images(blocks: list[Block]) -> bool:
    return any(isinstance(block.content, Image) for block in blocks)


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    blocks: list[Block]  # the system message, and then the pieces of the user's turn
    max_tokens: int
    turns: list[str] = field(default_factory=list)  # that come before the user's: a question, its reply, and so on
    schema: dict[str, Any] | None = None  # for the provider to hold the reply to
    body: dict[str, Any] = field(default_factory=dict)  # further fields of the request

    @property
    def text(self) -> str:
        return "\n".join([*self.turns, *(block.content for block in self.blocks if isinstance(block.content, str))])
