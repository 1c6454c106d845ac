"""A model at a provider. BAML writes the prompt, and pydantic-ai sends it."""

import asyncio
import gc
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from langur.data.texts import digest
from langur.data.usage import Usage
from langur.errors import ModelError, ModelUnavailable
from langur.llm import baml
from langur.llm.caching import SharedPrefixes
from langur.llm.concessions import Concessions
from langur.llm.config import LLMConfig
from langur.llm.credentials import VARIABLE, redact
from langur.llm.images import fit_images
from langur.llm.model import ModelResponse, Prompt, PromptRejected, TextCallback, ThinkPrompt
from langur.llm.native import wrapped_schema
from langur.llm.options import chosen_limit, client_options, reply_limit, withheld_advice
from langur.llm.prices import price
from langur.llm.prompts import render
from langur.llm.providers import find_provider
from langur.llm.replies import TEXT
from langur.llm.request import ModelRequest, has_images
from langur.llm.retries import RequestFailure, with_retries
from langur.system.threads import in_thread

if TYPE_CHECKING:
    from langur.llm.wire.connection import Connection

T = TypeVar("T")

_TRANSPORT_OPTIONS = {"api_key", "headers", "query_params", "http"}
_preloaded: set[str] = set()
_loading = threading.Lock()  # two threads that import one package can see it half made


class ProviderModel:
    def __init__(self, config: LLMConfig) -> None:
        self.config = config
        self._provider = find_provider(config.provider, config.model)
        self._prefixes = SharedPrefixes()
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()
        self._concessions = Concessions()

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def configured(self) -> bool:
        try:
            client_options(self.config)
        except ModelError:
            return False
        return True

    def fingerprint(self, prompt: Prompt) -> str:
        return render(prompt).fingerprint(self._identity)

    def ceiling(self, prompt: Prompt, max_tokens: int | None = None) -> Usage:
        read, written = render(prompt).most_tokens(), reply_limit(self.config, max_tokens)
        # Writing to the cache costs more than plain input.
        cost = price(self.config, input_tokens=read, cache_write_tokens=read, output_tokens=written)
        return Usage(model_calls=1, input_tokens=read, output_tokens=written, cost=cost)

    async def reply(
        self, prompt: Prompt, max_tokens: int | None = None, on_text: TextCallback | None = None
    ) -> ModelResponse:
        connection = await self.connect()
        request = await self.write_request(connection, prompt, max_tokens)
        shares = isinstance(prompt, ThinkPrompt)
        async with self._prefixes.turn(request.blocks) if shares else nullcontext(request.blocks) as blocks:
            request = replace(request, blocks=blocks)
            return await self.retrying(connection, partial(self._send, connection, request, on_text))

    def client_registry(self) -> Any:
        return baml.client_registry(self.config, client_options(self.config))

    def preload(self) -> None:
        """Start to load the client, so that it is ready when a call comes. That call reports any error."""

        def load() -> None:
            with suppress(ModelError):
                self.open(client_options(self.config))

        if self.name not in _preloaded:
            _preloaded.add(self.name)
            threading.Thread(target=load, name="langur-preload", daemon=False).start()  # an exit must not cut an import

    def open(self, options: dict[str, Any]) -> "Connection":
        """Import and build all that a call needs. The first time, that takes seconds."""
        with _loading, _collector_paused():
            from langur.llm.wire.connection import Connection

            baml.load_baml()
            price(self.config, input_tokens=1)
            try:
                return Connection(self.config, options)
            except RequestFailure as failure:
                message = self._detail(options, failure)
        raise ModelError(f"No request to {self.name} can be built: {message}")

    async def connect(self) -> "Connection":
        options = await self._options()
        async with self._connecting:
            if self._connection is None or self._connection.options != options:
                self._connection = await in_thread(self.open, options)
            return self._connection

    async def write_request(self, connection: "Connection", prompt: Prompt, max_tokens: int | None) -> ModelRequest:
        blocks = baml.write_blocks(render(prompt))
        if has_images(blocks):
            blocks = await in_thread(fit_images, blocks, self.config.provider)
        schema = None
        if isinstance(prompt, ThinkPrompt) and prompt.schema != TEXT and not prompt.items and connection.takes_schemas:
            schema = wrapped_schema(prompt.schema)
        return ModelRequest(blocks=blocks, max_tokens=reply_limit(self.config, max_tokens), schema=schema)

    async def retrying(self, connection: "Connection", attempt: Callable[[], Awaitable[T]]) -> T:
        """Make a request, with the config's retries and within the model's rate limit."""
        options = connection.options
        key = f"model {self.name} {options.get(self._provider.endpoint, '')}"
        return await with_retries(attempt, key, self._retries, partial(self.explain, options))

    def explain(self, options: dict[str, Any], failure: RequestFailure) -> ModelError:
        """Return the error to raise for a failure, without the credentials that it may quote."""
        endpoint = options.get(self._provider.endpoint)
        place = f" at {self._endpoint_variable or redact(endpoint, {})}" if endpoint else ""
        message = f"The call to {self.name}{place} failed: {self._detail(options, failure)}"
        if failure.kind == "too_long":
            return PromptRejected(f"{message}\nGive it less data or fewer actions at a time.")
        if failure.kind == "content":
            return PromptRejected(message)
        if failure.kind == "unauthorized" and endpoint and self.config.withheld:
            message += f"\n{withheld_advice(self.config)}"
        return ModelUnavailable(message)

    @cached_property
    def _identity(self) -> str:
        options = self.config.without_secrets().options | {"model": self.config.model}
        settings = {name: value for name, value in options.items() if name not in _TRANSPORT_OPTIONS}
        return digest([self.config.provider, settings])

    @property
    def _endpoint_variable(self) -> str | None:
        """`"env.NAME"`, if the endpoint was given so. Its path may then hold a key."""
        found = VARIABLE.fullmatch(self.config.options.get(self._provider.endpoint, ""))
        return found[0] if found else None

    @property
    def _retries(self) -> int:
        return self.config.retries

    async def _options(self) -> dict[str, Any]:
        return client_options(self.config)

    def _detail(self, options: dict[str, Any], failure: RequestFailure) -> str:
        private_url = options[self._provider.endpoint] if self._endpoint_variable else ""
        return " ".join(redact(str(failure), options, private_url).split())[:600]

    async def _send(
        self, connection: "Connection", request: ModelRequest, on_text: TextCallback | None
    ) -> ModelResponse:
        try:
            return await self._concessions.send(connection, request, on_text, may_lower=not chosen_limit(self.config))
        except RequestFailure as failure:
            if failure.kind == "invalid" and has_images(request.blocks) and "image" in str(failure).lower():
                failure.kind = "content"
            raise


@contextmanager
def _collector_paused() -> Iterator[None]:
    """An SDK's thousands of classes all last, and searching them for garbage takes a fifth of its import."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
