"""A model on this machine, called like any other once its engine is up."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from langur.errors import ModelError
from langur.llm import baml
from langur.llm.client import ProviderModel
from langur.llm.engine import start_engine
from langur.llm.grammars import grammar_of
from langur.llm.model import Prompt, PromptRejected
from langur.llm.options import client_options
from langur.llm.request import Block, ModelRequest, has_images
from langur.llm.retries import RequestFailure
from langur.llm.small_models import as_chat, first_try
from langur.system.threads import in_thread

if TYPE_CHECKING:
    from langur.llm.wire.connection import Connection

_TOO_LONG = re.compile(r"\((\d+) tokens\) exceeds the available context size \((\d+) tokens\)")
_LIKE_A_CONTROL_TOKEN = re.compile(r"<[^\s<>]{1,60}>|\[[^\s\[\]<>]{1,60}\]")


class LocalModel(ProviderModel):
    def client_registry(self) -> Any:
        return baml.client_registry(self.config, self._start())

    def preload(self) -> None:
        """Leave it to the first call, since loading may mean a download."""

    async def write_request(self, connection: "Connection", prompt: Prompt, max_tokens: int | None) -> ModelRequest:
        small = client_options(self.config)["small"]
        request = await super().write_request(connection, first_try(prompt) if small else prompt, max_tokens)
        if has_images(request.blocks):
            raise PromptRejected(f"{self.name} was given an image, and Langur runs local models on text only.")
        if small:
            request = as_chat(request, prompt)
        controls = await in_thread(self._control_tokens, request.text, connection.options)

        def split(found: re.Match[str]) -> str:
            return f"{found[0][0]} {found[0][1:]}" if found[0] in controls else found[0]

        blocks = [Block(_LIKE_A_CONTROL_TOKEN.sub(split, str(block.content))) for block in request.blocks]
        turns = [_LIKE_A_CONTROL_TOKEN.sub(split, turn) for turn in request.turns]
        return replace(request, blocks=blocks, turns=turns, body={"grammar": grammar_of(prompt, small=small)})

    def explain(self, options: dict[str, Any], failure: RequestFailure) -> ModelError:
        if sizes := _TOO_LONG.search(str(failure)):
            needed, window = map(int, sizes.groups())
            wider = ', or raise the option "context"' if window >= client_options(self.config)["context"] else ""
            return PromptRejected(
                f"The prompt has {needed:,} tokens, and the context window of {self.name} holds {window:,}. "
                f"Give it less data or fewer actions at a time{wider}."
            )
        return super().explain(options, failure)

    @property
    def _retries(self) -> int:
        return 0  # an engine in this process has no transient failures

    async def _options(self) -> dict[str, Any]:
        return await in_thread(self._start)

    def _start(self) -> dict[str, Any]:
        """Start the engine if it is not up, and return the options that reach it."""
        options = client_options(self.config)
        del options["small"]
        engine = start_engine(options["model"], options.pop("context"), options.pop("threads", None))
        return options | {"base_url": f"{engine.url}/v1", "api_key": engine.key}

    def _control_tokens(self, text: str, options: dict[str, Any]) -> set[str]:
        """Find what llama.cpp would take for a mark of the chat itself, by which data could speak as the system."""
        import httpx2

        def pieces(parse_special: bool) -> set[str]:
            response = client.post(
                options["base_url"].removesuffix("/v1") + "/tokenize",
                headers={"Authorization": f"Bearer {options['api_key']}"},
                json={"content": "\n".join(suspects), "with_pieces": True, "parse_special": parse_special},
            )
            return {str(token["piece"]) for token in response.raise_for_status().json()["tokens"]}

        suspects = set(_LIKE_A_CONTROL_TOKEN.findall(text)) - {"<data>", "</data>", "<data...>"}
        if not suspects:
            return set()
        try:
            with httpx2.Client(trust_env=False, timeout=None) as client:
                return pieces(True) - pieces(False)
        except httpx2.HTTPError as error:
            raise self.explain(options, RequestFailure(f"no response: {error}", "final")) from None
