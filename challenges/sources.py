"""Where replies come from: a live model, files that someone else's model writes, or a recording."""

import asyncio
import json
from base64 import b64decode
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from calls import Names, kind_of
from loopback import Response, serve

from langur import Usage
from langur.errors import ModelError
from langur.llm import LLMConfig, Model
from langur.llm.client import ProviderModel
from langur.llm.config import DEFAULT_MODEL
from langur.llm.model import ModelResponse, PlanPrompt, Prompt, TextCallback

CHARACTERS_PER_TOKEN = 4


class Watched:
    """A model whose replies are noted, for the report and for a recording."""

    def __init__(self, model: Model, names: Names) -> None:
        self.model, self.names = model, names
        self.replies: dict[str, dict[str, str]] = {}
        self.first_tries: dict[str, bool] = {}  # for each plan, whether the first reply was accepted
        self.calls = 0  # under way
        self.lacking: dict[int, tuple[str, Path]] = {}  # the kind and the file of each call that cannot go on

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def configured(self) -> bool:
        return self.model.configured

    def fingerprint(self, prompt: Prompt) -> str:
        return self.model.fingerprint(prompt)

    def ceiling(self, prompt: Prompt, max_tokens: int | None = None) -> Usage:
        return self.model.ceiling(prompt, max_tokens)

    def client_registry(self) -> Any:
        return self.model.client_registry()

    async def reply(
        self, prompt: Prompt, max_tokens: int | None = None, on_text: TextCallback | None = None
    ) -> ModelResponse:
        plan = self.names.key(replace(prompt, refusal=None)) if isinstance(prompt, PlanPrompt) else None
        if plan in self.first_tries and getattr(prompt, "refusal", None):
            self.first_tries[plan] = False
        self.calls += 1
        try:
            reply = await self._ask(prompt, max_tokens)
        finally:
            self.calls -= 1
        if on_text:
            on_text(reply.text, 0)
        if plan:
            self.first_tries.setdefault(plan, not reply.fault)
        if not reply.fault:
            self.replies[self.names.key(prompt)] = {"kind": kind_of(prompt), "text": self.names.stable(reply.text)}
        return reply

    async def _ask(self, prompt: Prompt, max_tokens: int | None) -> ModelResponse:
        return await self.model.reply(prompt, max_tokens)


class Written(Watched):
    """Replies that are written down, served on loopback so that prompts are rendered and sent as to a provider."""

    def __init__(self, names: Names, stack: ExitStack) -> None:
        self._url = f"http://127.0.0.1:{stack.enter_context(serve(self._respond))}"
        super().__init__(self._client("unnamed"), names)

    def look_up(self, key: str, request: dict[str, Any]) -> str | None:
        raise NotImplementedError

    async def _ask(self, prompt: Prompt, max_tokens: int | None) -> ModelResponse:
        return await self._client(self.names.key(prompt)).reply(prompt, max_tokens)

    def _client(self, key: str) -> Model:
        options = {"model": DEFAULT_MODEL, "base_url": f"{self._url}/{key}", "api_key": "loopback-only"}
        return ProviderModel(LLMConfig(options=options, retries=0))

    def _respond(self, path: str, body: bytes) -> Response:
        request = json.loads(body)
        if (text := self.look_up(path.split("/")[1], request)) is None:
            error = {"type": "invalid_request_error", "message": "No reply to this prompt has been written."}
            return 400, "application/json", json.dumps({"type": "error", "error": error})
        read = sum(len(part.get("text", "")) for _, part in _parts(request))
        usage = {"input_tokens": read // CHARACTERS_PER_TOKEN, "output_tokens": len(text) // CHARACTERS_PER_TOKEN}
        message = {"id": "1", "type": "message", "role": "assistant", "model": request["model"], "usage": usage}
        content = [{"type": "text", "text": self.names.actual(text)}]
        return 200, "application/json", json.dumps(message | {"content": content, "stop_reason": "end_turn"})


class Replayed(Written):
    def __init__(self, names: Names, stack: ExitStack, recorded: dict[str, dict[str, str]]) -> None:
        super().__init__(names, stack)
        self._recorded = recorded

    def look_up(self, key: str, request: dict[str, Any]) -> str | None:
        return self._recorded[key]["text"]

    async def _ask(self, prompt: Prompt, max_tokens: int | None) -> ModelResponse:
        if self.names.key(prompt) not in self._recorded:
            raise ModelError(f"The recording has no reply to this {kind_of(prompt)} prompt. Record it again.")
        return await super()._ask(prompt, max_tokens)


class Exchanged(Written):
    def __init__(self, names: Names, stack: ExitStack, folder: Path, wait: bool) -> None:
        super().__init__(names, stack)
        self._folder, self._wait = folder, wait
        folder.mkdir(parents=True, exist_ok=True)

    def look_up(self, key: str, request: dict[str, Any]) -> str | None:
        reply, prompt = self._read(key), self._folder / f"{key}.prompt"
        if reply is None or not prompt.exists():  # a prompt that was answered stays as its reader saw it
            draft = prompt.with_suffix(f".{id(request)}")
            draft.write_text(self.names.stable(self._transcribe(key, request)), encoding="utf-8")
            draft.replace(prompt)
        return reply

    async def _ask(self, prompt: Prompt, max_tokens: int | None) -> ModelResponse:
        if self._read(key := self.names.key(prompt)) is None:
            file = self._folder / f"{key}.prompt"
            try:
                return await super()._ask(prompt, max_tokens)
            except ModelError:
                if not file.exists():  # it never reached the server
                    raise
            if not self._wait:
                self.lacking[id(prompt)] = kind_of(prompt), file
                await asyncio.Event().wait()
            print(f"Waiting for {file.with_suffix('.reply')}", flush=True)
            seen = None
            while (text := self._read(key)) is None or text != seen:  # until it has stopped growing
                seen = text
                await asyncio.sleep(0.2)
        return await super()._ask(prompt, max_tokens)

    def _read(self, key: str) -> str | None:
        file = self._folder / f"{key}.reply"
        return (file.read_text(encoding="utf-8", errors="replace") or None) if file.exists() else None

    def _transcribe(self, key: str, request: dict[str, Any]) -> str:
        lines, speaker, images = [], None, 0
        for role, part in _parts(request):
            if role != speaker:
                lines.append(f"=== {role} ===")
            speaker = role
            if source := part.get("source"):
                images += 1
                image = self._folder / f"{key}.{images}.{source['media_type'].partition('/')[2]}"
                image.write_bytes(b64decode(source["data"]))
                lines.append(f"[attached: {image.name}]")
            else:
                lines.append(part["text"])
        return "\n\n".join(lines) + "\n"


def _parts(request: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    turns = [("system", request.get("system", [])), *((turn["role"], turn["content"]) for turn in request["messages"])]
    return [(role, part) for role, parts in turns for part in parts]
