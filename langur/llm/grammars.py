"""The replies that `replies.py` can read, as grammars for llama.cpp's sampler, LLGuidance."""

import json
from typing import Any

from langur.llm.model import AssumePrompt, PlanPrompt, Prompt
from langur.llm.plan_grammar import plan_rules
from langur.llm.replies import TEXT

_HEADER = "%llguidance {}\n"
_ONE_BLOCK = r"start: /```python\n([ \t]*([^` \t\n][^\n]*)?\n)+```/"
_NO_ANSWER = r"/NO_ANSWER: [^\n]{1,300}/"
# Free white space lets a weak model pad for ever. Without `lenient`, one unknown keyword voids the whole grammar.
_STYLE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


def grammar_of(prompt: Prompt, *, small: bool) -> str:
    """Return the grammar of a valid reply, or an empty string where any text will do."""
    if isinstance(prompt, PlanPrompt):
        return _HEADER + (plan_rules(prompt) if small else _ONE_BLOCK)
    if isinstance(prompt, AssumePrompt):
        return _value("value", {"type": "array", "items": TEXT, "maxItems": 5})
    schema = prompt.schema
    if prompt.items:
        numbers = (str(number) for number in range(1, len(prompt.items) + 1))
        schema = {"type": "object", "properties": dict.fromkeys(numbers, schema), "additionalProperties": False}
    return "" if schema == TEXT else _value(f"value | {_NO_ANSWER}", schema)


def _value(start: str, schema: dict[str, Any]) -> str:
    return f"{_HEADER}start: {start}\nvalue: %json {json.dumps(schema | {'x-guidance': _STYLE})}"
