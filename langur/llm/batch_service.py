"""A provider's batch service, which answers within a day at half the price."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from langur.errors import ModelError, ModelUnavailable
from langur.llm.caching import SharedPrefixes
from langur.llm.client import ProviderModel
from langur.llm.model import ModelResponse, Prompt, PromptRejected
from langur.llm.retries import RequestFailure

if TYPE_CHECKING:
    from pydantic_ai.models.batch import EncodedBatchRequest

    from langur.llm.wire.batches import Batches
    from langur.llm.wire.connection import Connection

T = TypeVar("T")

# The options that mean the same to both of OpenAI's APIs.
_COMMON_OPTIONS = {"model", "base_url", "api_key", "headers", "query_params", "http", "max_tokens", "temperature"}


class BatchLost(ModelError):
    """The provider knows no such batch, or no longer has its results."""


@dataclass(frozen=True)
class Outcome:
    replies: dict[str, ModelResponse]  # by the name of each prompt that got one
    stopped: str | None  # says that the batch was cancelled, or failed as a whole


class BatchService:
    """Every method raises `ModelError` if the service cannot be used."""

    def __init__(self, model: ProviderModel) -> None:
        self._model = _through_responses(model) if model.config.provider == "openai" else model

    async def encode(self, prompts: Mapping[str, Prompt], max_tokens: int | None) -> list[list["EncodedBatchRequest"]]:
        """Split prompts, by name, into as few batches as the service takes. Leave out any that it cannot take."""
        connection, service = await self._connect()
        if service.limits is None:
            raise ModelUnavailable(
                f"Langur knows no batch service for {self._model.name}. Leave out batch_api, or use the provider "
                "anthropic, openai, openai-responses or google-ai."
            )
        most_requests, most_bytes = service.limits
        batches: list[list[EncodedBatchRequest]] = []
        prefixes, used = SharedPrefixes(), 0
        for name, prompt in prompts.items():
            try:
                request = await self._model.write_request(connection, prompt, max_tokens)
            except PromptRejected:
                continue
            request = replace(request, blocks=prefixes.mark(request.blocks)[0])
            encoded, size = await self._model.retrying(connection, partial(service.encode, name, request))
            used += size
            last = batches[-1] if batches else []
            fits = len(last) < most_requests and (most_bytes is None or used <= most_bytes)
            if last and fits and last[0].group == encoded.group:
                last.append(encoded)
            else:
                batches.append([encoded])
                used = size
        return batches

    async def submit(self, requests: list["EncodedBatchRequest"]) -> str | None:
        """Start a batch and return its handle, or None if there is no telling whether it has started."""
        connection, service = await self._connect()
        return await self._model.retrying(connection, _none_in_an_outage(partial(service.submit, requests)))

    async def collect(self, handle: str, prompts: Mapping[str, Prompt], *, patient: bool) -> Outcome | None:
        """Return what a batch gave for these prompts, or None while it is under way. Raise `BatchLost`.

        Args:
            handle: From `submit`.
            prompts: By name.
            patient: Whether to take an outage for a batch that is under way.
        """
        connection, service = await self._connect()
        look = partial(service.look, handle)
        ended = await self._model.retrying(connection, _none_in_an_outage(look) if patient else look)
        if ended is None:
            return None
        if ended.lost:
            raise BatchLost(f"{self._model.name} cannot find the batch.")
        replies = {}
        for result in ended.results:
            if prompt := prompts.get(result.custom_id):
                with suppress(RequestFailure):
                    request = await self._model.write_request(connection, prompt, None)
                    replies[result.custom_id] = service.decode(result, request)
        return Outcome(replies, ended.stopped)

    async def _connect(self) -> tuple["Connection", "Batches"]:
        connection = await self._model.connect()  # which does the slow imports on a thread
        from langur.llm.wire.batches import Batches

        return connection, Batches(connection)


def _none_in_an_outage(request: Callable[[], Awaitable[T | None]]) -> Callable[[], Awaitable[T | None]]:
    """Make a request give None after a transient failure, and not be tried again."""

    async def attempt() -> T | None:
        try:
            return await request()
        except RequestFailure as failure:
            if failure.kind == "transient":
                return None
            raise

    return attempt


def _through_responses(model: ProviderModel) -> ProviderModel:
    """Reach an `openai` model through the Responses API, the only one for which pydantic-ai makes batches."""
    options = dict(model.config.options)
    if "max_completion_tokens" in options:
        options["max_tokens"] = options.pop("max_completion_tokens")
    if others := sorted(options.keys() - _COMMON_OPTIONS):
        raise ModelUnavailable(
            f"Batches go through OpenAI's Responses API, where these options may mean something else: "
            f"{', '.join(others)}. Use the provider openai-responses, with that API's options."
        )
    return ProviderModel(model.config.model_copy(update={"provider": "openai-responses", "options": options}))
