"""A response in each provider's wire format, and the options that reach it."""

from langur.llm import LLMConfig

CLAUDE = {
    "content": [{"type": "thinking", "thinking": "hm"}, *({"type": "text", "text": t} for t in "hi")],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 10},
}
RESPONSES = {
    "id": "1",
    "model": "m",
    "created_at": 1,
    "status": "completed",
    "error": None,
    "tools": [],
    "output": [
        {"type": "reasoning", "id": "1", "summary": []},
        *(
            {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text, "annotations": []}]}
            for phase, text in [("commentary", "Let me see."), ("final_answer", "hi")]
        ),
    ],
    "usage": {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 40}, "output_tokens": 10},
}
GEMINI = {
    "candidates": [
        {
            "content": {"parts": [{"text": "hm", "thought": True}, {"text": "hi", "annotations": []}]},
            "finishReason": "STOP",
        }
    ],
    "usageMetadata": {
        "promptTokenCount": 100,
        "cachedContentTokenCount": 40,
        "candidatesTokenCount": 3,
        "thoughtsTokenCount": 7,
    },
}
BEDROCK = {
    "output": {"message": {"role": "assistant", "content": [{"text": "h"}, {"text": "i"}]}},
    "stopReason": "end_turn",
    "usage": {"inputTokens": 60, "cacheReadInputTokens": 40, "outputTokens": 10, "totalTokens": 110},
}
VERTEX = {"query_params": {"key": "k"}, "project_id": "p", "location": "global"}
GEMINI_LIMIT = {"generationConfig": {"maxOutputTokens": 7, "responseModalities": ["TEXT"]}}
AWS = {"region": "us-east-1", "access_key_id": "id", "secret_access_key": "secret"}


def chat(message, stop="stop"):
    choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": stop}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


def bedrock(server, **options):
    return LLMConfig(provider="aws-bedrock", options=AWS | {"model": "m", "endpoint_url": server.url} | options)
