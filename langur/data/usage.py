"""What model calls consumed."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Usage:
    """What a run has used."""

    model_calls: int = 0
    """The calls to a model."""
    input_tokens: int = 0
    """The tokens sent, `cached_tokens` included."""
    output_tokens: int = 0
    """The tokens received."""
    cached_tokens: int = 0
    """The input tokens that the provider read from its cache."""
    cost: float | None = 0.0
    """US dollars, or None if a price is unknown."""

    @property
    def tokens(self) -> int:
        """Input and output tokens together."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.model_calls + other.model_calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )
