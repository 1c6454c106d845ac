"""From a prompt to the arguments of its function in baml_src/, which holds the wording."""

import json
import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from langur.data.schemas import describe
from langur.data.texts import preview, to_text
from langur.data.values import map_leaves
from langur.llm.model import (
    AssumePrompt,
    PlanPrompt,
    Prompt,
    PromptRejected,
    RejectedReply,
    ThinkPrompt,
)
from langur.llm.replies import TEXT
from langur.llm.request import Image

MAX_CHARACTERS = 2_000_000  # of the data of one `think`
MAX_IMAGES = 100
PREVIEW_CHARACTERS = 20_000  # of each value that a planner is shown

_IMAGE_TOKENS = 5_000  # providers scale a large image down to less
_WORDING_TOKENS = {"Assume": 400, "Plan": 2_500, "Answer": 700}
_SIGNATURES = {
    rb"\x89PNG\r\n\x1a\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
}


@dataclass(frozen=True)
class BamlCall:
    """A BAML function and its arguments, which are JSON values and images."""

    function: str
    arguments: dict[str, Any]

    def fingerprint(self, model: str) -> str:
        seen = json.dumps([model, _wording(), self.function, self.arguments], default=_image_hash)
        return sha256(seen.encode()).hexdigest()

    def most_tokens(self) -> int:
        """Bound the size of the prompt. No tokenizer makes more than one token of a byte."""
        images: list[Image] = []
        text = json.dumps(self.arguments, ensure_ascii=False, default=images.append)
        return _WORDING_TOKENS[self.function] + len(text.encode()) + _IMAGE_TOKENS * len(images)

    def baml_arguments(self, image: Callable[[str, str], object]) -> dict[str, Any]:
        def convert(leaf: Any) -> Any:
            return image(leaf.media_type, b64encode(leaf.data).decode()) if isinstance(leaf, Image) else leaf

        return dict(map_leaves(self.arguments, convert))


def render(prompt: Prompt) -> BamlCall:
    """Raise `PromptRejected` for data that a model cannot be shown."""
    match prompt:
        case AssumePrompt():
            function, arguments = "Assume", _setting(prompt)
        case PlanPrompt():
            function, arguments = "Plan", _plan(prompt)
        case ThinkPrompt():
            function, arguments = "Answer", _think(prompt)
    return BamlCall(function, map_leaves(arguments | {"system": prompt.system}, _defuse))


def _setting(prompt: AssumePrompt | PlanPrompt) -> dict[str, Any]:
    overviews = [(name, _mark(text)) for name, text in prompt.overviews.items()]
    return {"task": prompt.task, "actions": prompt.actions, "overviews": overviews}


def _plan(prompt: PlanPrompt) -> dict[str, Any]:
    breakdown = prompt.breakdown and {
        "plan": _mark(prompt.breakdown.plan),
        "error": _mark(_clip(prompt.breakdown.error)),
        "finished": _mark(_clip("\n".join(prompt.breakdown.finished) or "none")),
        "shapes": prompt.breakdown.shapes,
    }
    return _setting(prompt) | {
        "history": prompt.history,
        "shapes": prompt.shapes,
        "models": prompt.models,
        "assumptions": prompt.assumptions,
        "inputs": list(prompt.inputs.items()),
        "today": prompt.today,
        "deliver": prompt.deliver,
        "parent_task": prompt.parent_task,
        "data": _data(prompt.data, whole=False),
        "returns": prompt.returns,
        "breakdown": breakdown,
        "refusal": _refusal(prompt.refusal),
    }


def _think(prompt: ThinkPrompt) -> dict[str, Any]:
    data = _data([*prompt.data, *prompt.items], whole=True)
    size = len(prompt.instruction) + sum(len(datum["text"]) for datum in data)
    if size > MAX_CHARACTERS:
        raise PromptRejected(
            f"think was given {size:,} characters, and reads at most {MAX_CHARACTERS:,}. "
            "Filter the data with code first, or think about one part at a time."
        )
    return {
        "task": prompt.task,
        "instruction": prompt.instruction,
        "returns": None if prompt.schema == TEXT else describe(prompt.schema),
        "today": prompt.today,
        "data": data[: len(prompt.data)],
        "items": data[len(prompt.data) :],
        "refusal": _refusal(prompt.refusal),
    }


def _refusal(refusal: RejectedReply | None) -> dict[str, str] | None:
    if refusal is None:
        return None
    return {"reply": _mark(_clip(refusal.reply)), "error": _mark(_clip(refusal.error))}


def _data(values: list[Any], *, whole: bool) -> list[dict[str, Any]]:
    images: list[Image] = []
    names: dict[bytes, str] = {}

    def lift(leaf: Any) -> Any:
        if not isinstance(leaf, bytes):
            return leaf
        if leaf in names:
            return names[leaf]
        media_type = next((kind for start, kind in _SIGNATURES.items() if re.match(start, leaf, re.DOTALL)), None)
        if media_type and len(images) < MAX_IMAGES:
            images.append(Image(media_type, leaf))
            return names.setdefault(leaf, f"[image {len(images)}]")
        if not whole:
            return f"[{len(leaf):,} bytes, not shown]"
        if media_type:
            raise PromptRejected(f"think reads at most {MAX_IMAGES} images. Think about one at a time.")
        raise PromptRejected(
            f"think was given {len(leaf):,} bytes that are not a PNG, JPEG, WebP or GIF image. "
            "Use an action that reads them as text first."
        )

    data = []
    for value in values:
        earlier = len(images)
        plain = map_leaves(value, lift)
        text, attribute = (plain, "") if isinstance(plain, str) else (to_text(plain), " json")
        shown = text if whole else _clip(plain)
        data.append({"text": _mark(shown, attribute), "images": images[earlier:]})
    return data


def _image_hash(image: Image) -> str:
    return sha256(image.data).hexdigest()


def _clip(value: Any) -> str:
    return preview(value, PREVIEW_CHARACTERS)


def _mark(text: str, attribute: str = "") -> str:
    """Put text between tags that it does not hold. Escaping would change what a model copies from it."""
    tag = "data"
    while re.search(rf"<\s*/\s*{tag}", text, re.IGNORECASE):
        tag = "data-" + sha256(ascii(tag + text).encode()).hexdigest()[:8]
    return f"<{tag}{attribute}>\n{text}\n</{tag}>"


def _defuse(leaf: Any) -> Any:
    """Make text safe for BAML, which takes its delimiter for a new role or image, and fails on a lone surrogate."""
    if not isinstance(leaf, str):
        return leaf
    text = leaf.encode(errors="backslashreplace").decode()
    return text.replace("MAGIC_STRING_DELIMITER", "MAGIC-STRING-DELIMITER")


@cache
def _wording() -> str:
    """Hash baml_src/. It is read as a file because importing it would load BAML."""
    source = files("langur").joinpath("baml_client", "inlinedbaml.py").read_text(encoding="utf-8")
    return sha256(source.encode()).hexdigest()
