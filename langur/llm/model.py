"""What Langur asks of a model, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from langur.data.usage import Usage
from langur.errors import ModelError

TextCallback = Callable[[str, int], object]  # a piece of a reply, and how many characters came before it


class PromptRejected(ModelError):
    """The model cannot take this prompt, as it is too long or filtered. That is no outage: another may do better."""


@dataclass(frozen=True, kw_only=True)
class RejectedReply:
    """The model's previous reply, and why it was not accepted."""

    reply: str
    error: str


@dataclass(frozen=True, kw_only=True)
class RepairContext:
    """A plan that failed while it ran."""

    plan: str
    error: str
    finished: list[str]  # one line per finished step, in plan order
    shapes: str = ""  # of this run's results, where they add to those of earlier runs


@dataclass(frozen=True, kw_only=True)
class AssumePrompt:
    task: str
    actions: str  # signatures and descriptions, as Python stubs
    overviews: dict[str, str]  # by connector name
    system: str = ""  # the user's standing instructions


@dataclass(frozen=True, kw_only=True)
class PlanPrompt:
    task: str
    actions: str
    action_names: list[str] = field(default_factory=list)  # of all that the plan may call, shown in full or not
    system: str = ""
    history: list[str] = field(default_factory=list)  # a conversation's earlier turns, oldest first
    shapes: str = ""  # what actions were seen to return; a plan is reused whatever this says
    models: list[str] = field(default_factory=list)  # the names that `think(model=)` takes
    overviews: dict[str, str] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)  # name to type, never the value
    today: str | None = None  # left out for a subtask, so that its plan can be reused another day
    deliver: str | None = None  # the action that shows the user an answer, if one is offered
    parent_task: str | None = None  # set for a subtask, like the next two
    data: list[Any] = field(default_factory=list)  # shown as marked previews; bytes may be images
    returns: str | None = None
    breakdown: RepairContext | None = None
    refusal: RejectedReply | None = None


@dataclass(frozen=True, kw_only=True)
class ThinkPrompt:
    task: str
    instruction: str
    data: list[Any]  # JSON values, shown whole; bytes may be images
    schema: dict[str, Any]  # JSON Schema of the answer
    system: str = ""
    today: str | None = None  # given only where the answer depends on it
    items: list[Any] = field(default_factory=list)  # of a batch: each is answered as if it came last in `data`
    refusal: RejectedReply | None = None


Prompt = AssumePrompt | PlanPrompt | ThinkPrompt


@dataclass(frozen=True)
class ModelResponse:
    """`fault` says why the text must not be used (cut off, refused); the call is paid for either way."""

    text: str
    usage: Usage
    fault: str | None = None
    model: str | None = None  # which one answered, where that may be a fallback


class Model(Protocol):
    """What an agent needs of a model. `choose_model` makes one from a config, and `ScriptedModel` is another."""

    @property
    def name(self) -> str:
        """`provider/model`."""

    @property
    def configured(self) -> bool:
        """Whether a call could be made at all: there is a key, or none is needed."""

    def fingerprint(self, prompt: Prompt) -> str:
        """Return a hash that is equal only if the same model would see exactly the same.

        Args:
            prompt: What would be asked.
        """

    def ceiling(self, prompt: Prompt, max_tokens: int | None = None) -> Usage:
        """Return the most that `reply` can consume.

        Args:
            prompt: What would be asked.
            max_tokens: A lower limit on the reply than the model's own.
        """

    async def reply(
        self, prompt: Prompt, max_tokens: int | None = None, on_text: TextCallback | None = None
    ) -> ModelResponse:
        """Make one call, with its transport retries.

        Args:
            prompt: What to ask.
            max_tokens: A lower limit on the reply than the model's own.
            on_text: Is called on the caller's loop with each piece of the reply as it arrives, unchecked.
                The offset starts at 0 again when a reply that broke off is tried anew.
        """

    def client_registry(self) -> Any:
        """Return the BAML `ClientRegistry` for this model."""
