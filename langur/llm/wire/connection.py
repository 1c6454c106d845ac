"""Single tries of the requests to one provider's model. They run on the background loop, which owns the sockets."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar

from pydantic_ai import direct, exceptions, messages
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.batch import BatchRequest
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import CacheConfig, ModelSettings

from langur.llm.config import LLMConfig
from langur.llm.model import ModelResponse, TextCallback
from langur.llm.reasoning import answer_so_far
from langur.llm.request import Block, ModelRequest
from langur.llm.wire.errors import as_request_failure
from langur.llm.wire.http import timeouts
from langur.llm.wire.models import build_model
from langur.llm.wire.responses import read_response, text_of
from langur.system.threads import on_background_loop

T = TypeVar("T")


class Connection:
    """Every method raises `RequestFailure`, whose message may still hold a credential."""

    def __init__(self, config: LLMConfig, options: dict[str, Any]) -> None:
        self.config, self.options = config, options
        self._streams: bool = options.get("supports_streaming", True)
        with as_request_failure():
            self.model = build_model(config.provider, options)

    @property
    def takes_schemas(self) -> bool:
        return self.model.profile.get("supports_json_schema_output", False)

    def check(self, request: ModelRequest) -> None:
        """Go as far with a request as is possible without sending it."""
        sent = self.translate(request)
        with as_request_failure():
            self.model.prepare_request(sent.model_settings, sent.model_request_parameters)

    async def send(self, request: ModelRequest, on_text: TextCallback | None = None) -> ModelResponse:
        sent = self.translate(request)
        if on_text:
            loop = asyncio.get_running_loop()
            response = await self.run(self._show, sent, lambda *piece: loop.call_soon_threadsafe(on_text, *piece))
        else:
            response = await self.run(direct.model_request, self.model, sent.messages, **_arguments(sent))
        reply = read_response(response, self.config, request.text)
        return await self._checked_for_a_cut(reply, request) if self.config.provider == "ollama" else reply

    async def _checked_for_a_cut(self, reply: ModelResponse, request: ModelRequest) -> ModelResponse:
        from langur.llm.wire import ollama  # it imports the OpenAI SDK, which other providers do without

        context = await on_background_loop(ollama.context_length(self.model))
        return replace(reply, fault=ollama.cut_fault(request.text, reply.usage, context) or reply.fault)

    async def run(self, work: Callable[..., Awaitable[T]], *arguments: Any, **keywords: Any) -> T:
        """Call the model on the background loop, within the time limit."""

        async def attempt() -> T:
            with as_request_failure():
                async with asyncio.timeout(timeouts(self.options)[1]):
                    return await work(*arguments, **keywords)

        return await on_background_loop(attempt())

    async def _show(self, sent: BatchRequest, on_text: TextCallback) -> messages.ModelResponse:
        """Stream the reply if the server can. Once it could not, ask for whole ones, so as not to pay twice again."""
        if self._streams and (response := await self._stream(sent, on_text)):
            return response
        response = await direct.model_request(self.model, sent.messages, **_arguments(sent))
        self._streams = False
        on_text(answer_so_far(text_of(response)), 0)
        return response

    async def _stream(self, sent: BatchRequest, on_text: TextCallback) -> messages.ModelResponse | None:
        """Return None if a stream was refused or never came, or if it named no end and so may have broken off."""
        shown = 0
        try:
            async with direct.model_request_stream(self.model, sent.messages, **_arguments(sent)) as stream:
                async for _ in stream:
                    if piece := answer_so_far(text_of(stream.get()))[shown:]:
                        on_text(piece, shown)
                        shown += len(piece)
                response = stream.get()
        except exceptions.ModelEmptyResponseError:
            return None
        except exceptions.ModelRequestRejectedError as error:
            if re.search(r"\bstream|WithResponseStream", str(error), re.IGNORECASE):  # the second is a right on Bedrock
                return None
            raise
        ended = response.finish_reason == "content_filter" or "finish_reason" in (response.provider_details or {})
        return response if ended else None

    def translate(self, request: ModelRequest, name: str = "") -> BatchRequest:
        """Return a request in pydantic-ai's terms."""
        system, *blocks = request.blocks
        marks = self.model.profile.get("supports_cache", False)
        settings = ModelSettings(max_tokens=request.max_tokens)
        if marks and any(block.cached for block in request.blocks):
            settings["cache"] = CacheConfig(messages=False)  # the system message, and after it only what is marked
        if request.body:
            standing: Any = (self.model.settings or {}).get("extra_body", {})
            settings["extra_body"] = standing | request.body
        parameters = ModelRequestParameters()
        if request.schema:
            output = OutputObjectDefinition(request.schema, name="answer", strict=True)
            parameters = replace(parameters, output_mode="native", output_object=output, prompted_output_template=False)
        turns: list[messages.ModelMessage] = []
        for question, reply in zip(request.turns[::2], request.turns[1::2], strict=True):
            turns.append(messages.ModelRequest.user_text_prompt(question))
            turns.append(messages.ModelResponse([messages.TextPart(reply)]))
        last = messages.UserPromptPart(_content(blocks, marks))
        turns.append(messages.ModelRequest([last], instructions=str(system.content)))
        return BatchRequest(
            custom_id=name, messages=turns, model_settings=settings, model_request_parameters=parameters
        )


def _arguments(sent: BatchRequest) -> dict[str, Any]:
    """pydantic-ai's own tracing is off: it would export prompts to whoever instruments an agent in this process."""
    return {
        "model_settings": sent.model_settings,
        "model_request_parameters": sent.model_request_parameters,
        "instrument": False,
    }


def _content(blocks: list[Block], marks: bool) -> str | list[messages.UserContent]:
    """Keep the pieces apart for a provider with cache marks. Others get one text, which every server takes."""
    content: list[messages.UserContent] = []
    for block in blocks:
        if not isinstance(block.content, str):
            content.append(messages.BinaryContent(block.content.data, media_type=block.content.media_type))
        elif not marks and content and isinstance(content[-1], str):
            content[-1] += f"\n\n{block.content}"
        else:
            content.append(block.content)
        if marks and block.cached:
            content.append(messages.CachePoint())
    return content[0] if len(content) == 1 and isinstance(content[0], str) and not marks else content
