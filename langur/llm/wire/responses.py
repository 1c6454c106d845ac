"""Read pydantic-ai's response: the answer's text, what it cost, and why it must not be used, if so."""

from pydantic_ai import messages

from langur.data.usage import Usage
from langur.llm.config import LLMConfig
from langur.llm.model import ModelResponse
from langur.llm.prices import price
from langur.llm.reasoning import without_reasoning
from langur.llm.retries import RequestFailure

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_NORMAL_STOPS = {"stop", "eos", "eos_token", "stop_sequence", "end_turn"}  # as gateways and other servers say it


def read_response(response: messages.ModelResponse, config: LLMConfig, prompt: str) -> ModelResponse:
    """Raise `RequestFailure` if the response says that the provider failed, or says nothing."""
    text, fault = text_of(response), _fault(response)
    try:
        text = without_reasoning(text, prompt)
    except ValueError as error:
        fault = fault or str(error)
    return ModelResponse(text, _usage(response, config), fault, config.name)


def text_of(response: messages.ModelResponse) -> str:
    """Join the text of a response, without the commentary that may come before its final answer."""
    return "".join(
        part.content
        for part in response.parts
        if isinstance(part, messages.TextPart) and (part.provider_details or {}).get("phase") != "commentary"
    )


def _fault(response: messages.ModelResponse) -> str | None:
    details = response.provider_details or {}
    stop = details.get("finish_reason") or details.get("block_reason") or response.finish_reason
    if response.finish_reason == "stop" or str(stop).lower() in _NORMAL_STOPS:
        return None
    if stop == "error" or not (stop or response.parts):
        raise RequestFailure("the provider gave up on the reply", "transient")
    if stop == "model_context_window_exceeded":
        reason = "The reply was cut off because the model's context window is full"
    elif response.finish_reason == "length":
        reason = "The reply was cut off at the token limit"
    elif stop == "refusal" or "refusal" in details:
        reason = "The model refused to answer"
    elif response.finish_reason == "content_filter":
        reason = "The provider's content filter stopped the reply"
    else:
        reason = "The model stopped for an unknown reason"
    return f"{reason} (stop reason: {stop})."


def _usage(response: messages.ModelResponse, config: LLMConfig) -> Usage:
    used = response.usage
    if used.cost is not None:  # the provider's own figure
        cost: float | None = float(used.cost)
    elif used.input_tokens:
        cost = price(config, response.provider_details, **{name: getattr(used, name) for name in _COUNTS})
    else:
        cost = None
    return Usage(1, used.input_tokens, used.output_tokens, used.cache_read_tokens, cost)
