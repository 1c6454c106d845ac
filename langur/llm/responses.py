"""What providers send back, read from the raw body.

BAML's own reading loses the stop reason, and every Anthropic text block but the first.
"""

from dataclasses import dataclass
from typing import Any

Body = dict[str, Any]

_FAULTS = {
    "max_tokens length max_output_tokens": "The reply was cut off at the token limit",
    "model_context_window_exceeded": "The reply was cut off because the model's context window is full",
    "refusal": "The model refused to answer",
    "content_filter content_filtered guardrail_intervened safety recitation blocklist prohibited_content": (
        "The provider's content filter stopped the reply"
    ),
}
_FINISHED = {"end_turn", "stop", "stop_sequence", "completed", "eos"}


@dataclass(frozen=True)
class Completion:
    """`input_tokens` includes those read from and written to the cache. None is a count that was not sent."""

    text: str
    stop: str | None
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None

    @property
    def fault(self) -> str | None:
        stop = str(self.stop).lower()
        if stop in _FINISHED:
            return None
        known = (fault for stops, fault in _FAULTS.items() if stop in stops.split())
        return f"{next(known, 'The model stopped for an unknown reason')} (stop reason: {self.stop})."


def anthropic(body: Body) -> Completion:
    usage = body.get("usage") or {}
    cache = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    return Completion(
        _text(body["content"]),
        body.get("stop_reason"),
        _total(usage.get("input_tokens"), *cache),
        usage.get("output_tokens"),
        *cache,
    )


def openai_chat(body: Body) -> Completion:
    choice, usage = body["choices"][0], body.get("usage") or {}
    content = choice["message"].get("content") or ""
    cache = usage.get("prompt_tokens_details") or {}
    return Completion(
        content if isinstance(content, str) else _text(content),
        "refusal" if choice["message"].get("refusal") else choice.get("finish_reason"),
        usage.get("prompt_tokens"),
        usage.get("completion_tokens"),
        cache.get("cached_tokens"),
        cache.get("cache_write_tokens"),
    )


def openai_responses(body: Body) -> Completion:
    parts = [part for item in body["output"] if item["type"] == "message" for part in item["content"]]
    stop = (body.get("incomplete_details") or {}).get("reason") or body.get("status")
    usage = body.get("usage") or {}
    cache = usage.get("input_tokens_details") or {}
    return Completion(
        _text(parts),
        "refusal" if any(part["type"] == "refusal" for part in parts) else stop,
        usage.get("input_tokens"),
        usage.get("output_tokens"),
        cache.get("cached_tokens"),
        cache.get("cache_write_tokens"),
    )


def gemini(body: Body) -> Completion:
    blocked = body.get("promptFeedback", {}).get("blockReason")
    candidate = {"finishReason": blocked} if blocked else body["candidates"][0]
    usage = body.get("usageMetadata") or {}
    return Completion(
        _text(candidate.get("content", {}).get("parts", [])),
        candidate.get("finishReason"),
        usage.get("promptTokenCount"),
        _total(usage.get("candidatesTokenCount"), usage.get("thoughtsTokenCount")),
        usage.get("cachedContentTokenCount"),
    )


def bedrock(body: Body) -> Completion:
    usage = body.get("usage") or {}
    cache = usage.get("cacheReadInputTokens"), usage.get("cacheWriteInputTokens")
    return Completion(
        _text(body["output"]["message"]["content"]),
        body.get("stopReason"),
        _total(usage.get("inputTokens"), *cache),
        usage.get("outputTokens"),
        *cache,
    )


def _text(parts: list[Body]) -> str:
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


def _total(*counts: int | None) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
