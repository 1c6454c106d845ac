"""Tell whether Ollama dropped part of a prompt, which its OpenAI endpoint does without an error."""

import re
from typing import cast

import openai
from pydantic import BaseModel, ValidationError
from pydantic_ai.models import Model
from pydantic_ai.models.ollama import OllamaModel

from langur.data.usage import Usage

_WORD = re.compile(r"[^\s!-/:-@\[-`{-~]+")  # between spaces and ASCII punctuation, so at least one token
_KEPT_TOKENS = (4, 5)  # at the start of a prompt that is cut: `num_keep`, and the start token if the model has one
_LISTING_SECONDS = 10


class _LoadedModel(BaseModel):
    name: str
    context_length: int


class _Listing(BaseModel):
    models: list[_LoadedModel]


async def context_length(model: Model) -> int | None:
    """Ask for the context length with which the model is loaded. A gateway, or a model in the cloud, gives none."""
    client = cast(OllamaModel, model).client
    url = str(client.base_url).removesuffix("/").removesuffix("/v1") + "/api/ps"
    headers = (model.settings or {}).get("extra_headers", {})
    try:
        reply = await client.get(url, cast_to=object, options={"headers": headers, "timeout": _LISTING_SECONDS})
        listing = _Listing.model_validate(reply)
    except (openai.APIError, ValidationError):
        return None
    names = {model.model_name.lower(), f"{model.model_name.lower()}:latest"}
    return next((loaded.context_length for loaded in listing.models if loaded.name.lower() in names), None)


def cut_fault(prompt: str, usage: Usage, context: int | None) -> str | None:
    """Return the fault of a reply that was written without the whole prompt in view."""
    read = usage.input_tokens
    if 0 < read < (words := len(_WORD.findall(prompt))):
        cause = f"it read {read:,} tokens of {words:,} words"
    elif context and read + usage.output_tokens > context:
        cause = f"the prompt and its reply do not fit in the context of {context:,} tokens"
    elif context and read in _halved_sizes(context) and len(prompt.encode(errors="replace")) >= context:
        cause = f"it read {read:,} tokens, which is what it keeps of a prompt of over {context:,}"
    else:
        return None
    return (
        f"Ollama cut the prompt: {cause}. Start it with a higher OLLAMA_CONTEXT_LENGTH, or give it less data at a time."
    )


def _halved_sizes(context: int) -> list[int]:
    """Some versions cut a long prompt to the whole context. Others free half of what follows the kept start."""
    return [context - (context - kept) // 2 for kept in _KEPT_TOKENS]
