"""Which model to call, and how."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from langur.errors import ModelError, did_you_mean
from langur.llm.credentials import VARIABLE, split_secrets
from langur.llm.providers import PROVIDERS

DEFAULT_MODEL = "claude-sonnet-5-6"
DEFAULT_LOCAL_MODEL = "unsloth/Qwen3.5-4B-GGUF:Qwen3.5-4B-Q4_K_M.gguf"

_MODEL_OPTIONS = ("model", "model_id", "deployment_id")
_URL = (r"https?://([^\s/?#\[\]]*@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?([/?]\S*)?|env\.\w+", "an http or https URL")
_HOST_PART = r"[\w.-]+", "a plain name, since it becomes part of a host name"
_ADDRESS_OPTIONS = {
    "base_url": _URL,
    "endpoint_url": _URL,
    "resource_name": _HOST_PART,
    "location": _HOST_PART,
    "region": _HOST_PART,
}


class LLMConfig(BaseModel):
    """A model, and how to reach it.

    Attributes:
        provider: One of BAML's providers, or `local`.
        options: The provider's options, as BAML names them. A value `"env.NAME"` is read from that variable.
        retries: Further tries after a transient failure. Waiting out a rate limit uses none.
        fallbacks: Models to try in order when this one is down, as configs or as `provider/model`.
        withheld: The names of the secrets that were left out when this was saved.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)

    provider: str = "anthropic"
    options: dict[str, Any] = Field(default_factory=dict)
    retries: int = Field(default=3, ge=0, description="Further tries after a transient failure.")
    fallbacks: Sequence["LLMConfig"] = Field(
        default=(), exclude_if=lambda models: not models, description="Tried in order when this model is down."
    )
    withheld: tuple[str, ...] = Field(default=(), description="The secrets that were left out, by name.")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `provider/model`, or `local`. `LANGUR_BASE_URL` gives the endpoint of any other than a local model.

        Args:
            text: Such as "ollama/qwen3".
        """
        return cls._parse(text, os.environ.get("LANGUR_BASE_URL"))

    @classmethod
    def _parse(cls, text: str, url: str | None) -> Self:
        provider, _, model = text.strip().partition("/")
        if provider == "local":
            return cls(provider=provider, options={"model": model or DEFAULT_LOCAL_MODEL})
        if not model:
            raise ModelError(
                f"Name a model as provider/model, such as anthropic/{DEFAULT_MODEL}, or as local: got {text!r}."
            )
        options = {"model": model}
        if provider in PROVIDERS and url:
            options[PROVIDERS[provider].endpoint] = url
        try:
            return cls(provider=provider, options=options)
        except ValidationError as error:
            raise ModelError(str(error.errors()[0]["ctx"]["error"])) from None

    @classmethod
    def from_environment(cls) -> Self:
        """Read `LANGUR_MODEL` and `LANGUR_BASE_URL`. Without them, use Anthropic's default model."""
        return cls.parse(os.environ.get("LANGUR_MODEL") or f"anthropic/{DEFAULT_MODEL}")

    @property
    def model(self) -> str:
        """The model's own name, without its provider."""
        default = {"anthropic": DEFAULT_MODEL, "local": DEFAULT_LOCAL_MODEL}.get(self.provider, "")
        model = next((str(self.options[name]) for name in _MODEL_OPTIONS if self.options.get(name)), default)
        variable = VARIABLE.fullmatch(model)
        return (variable and os.environ.get(variable[1])) or model

    @property
    def name(self) -> str:
        """The model, as `provider/model`."""
        return f"{self.provider}/{self.model}"

    def without_secrets(self) -> Self:
        """Return a copy that is safe to save. It lists what was removed, so that no other key is used instead."""
        options, secrets = split_secrets(self.options)
        withheld = tuple(sorted({*self.withheld, *secrets}))
        fallbacks = tuple(fallback.without_secrets() for fallback in self.fallbacks)
        return self.model_copy(update={"options": options, "withheld": withheld, "fallbacks": fallbacks})

    def powers(self) -> list[str]:
        """List what this needs beyond the user's own account with a provider, for a person to approve."""
        options, secrets = split_secrets(self.options)
        endpoints = [options[name] for name in ("base_url", "endpoint_url", "resource_name") if name in options]
        return [
            *([f"the local model {self.model!r}, to download or load"] if self.provider == "local" else []),
            *(f"the model endpoint {endpoint}" for endpoint in endpoints),
            *(f"the environment variable {name}" for name in VARIABLE.findall(str(options))),
            *(f"its own model credential ({name})" for name in secrets),
            *(power for fallback in self.fallbacks for power in fallback.powers()),
        ]

    @field_validator("fallbacks", mode="wrap")
    @classmethod
    def _parse_fallbacks(cls, value: Any, validate: Callable[[Any], Any]) -> tuple[Self, ...]:
        if isinstance(value, list | tuple):
            value = [cls._parse(one, None) if isinstance(one, str) else one for one in value]
        return tuple(validate(value))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.provider not in PROVIDERS:
            raise ValueError(
                f"There is no provider {self.provider!r}.{did_you_mean(self.provider, PROVIDERS)} "
                f"The providers are {', '.join(PROVIDERS)}."
            )
        if not self.model:
            raise ValueError(f'The provider {self.provider!r} needs options={{"model": ...}}.')
        for name, (pattern, kind) in _ADDRESS_OPTIONS.items():
            if name in self.options and not re.fullmatch(pattern, str(self.options[name])):
                raise ValueError(f"The option {name!r} must be {kind}.")
        if self.provider == "local":
            self._check_local()
        return self

    def _check_local(self) -> None:
        if self.options.keys() & {"base_url", "api_key"}:
            raise ValueError("Langur serves a local model itself. For your own server, use 'openai-generic'.")
        for name in ("context", "threads"):
            if type(value := self.options.get(name, 1)) is not int or value < 1:
                raise ValueError(f"The option {name!r} must be a whole number above 0.")
        if not isinstance(self.options.get("small", True), bool):
            raise ValueError("The option 'small' must be true or false.")

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        yield from self.without_secrets().model_dump(exclude_defaults=True).items()
