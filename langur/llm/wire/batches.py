"""Single tries of the requests to a provider's batch service."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.batch import Batch, BatchResult, EncodedBatchRequest

from langur.llm.model import ModelResponse
from langur.llm.request import ModelRequest
from langur.llm.wire.connection import Connection
from langur.llm.wire.errors import as_request_failure
from langur.llm.wire.models import body_of
from langur.llm.wire.responses import read_response

_HANDLE = TypeAdapter(Batch)
# pydantic-ai reads OpenAI's files back with str.splitlines, which also splits at these.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_ENDED_EARLY = {"JOB_STATE_CANCELLED", "JOB_STATE_EXPIRED", "JOB_STATE_FAILED"}  # Gemini's


@dataclass(frozen=True)
class Ended:
    results: list[BatchResult] = field(default_factory=list)  # of the requests that succeeded
    stopped: str | None = None  # says that it was cancelled, or failed as a whole
    lost: bool = False  # the provider knows no such batch, or no longer has its results


class Batches:
    """Every method raises `RequestFailure`, whose message may still hold a credential."""

    def __init__(self, connection: Connection) -> None:
        self._body: dict[str, Any] = {}
        if connection.config.provider == "google-ai":
            # Its SDK would add the body's options to the upload and the job, and not to the requests in them.
            self._body = body_of(connection.options)
            options = {name: value for name, value in connection.options.items() if name not in self._body}
            connection = Connection(connection.config, options)
        self._connection, self._model = connection, connection.model

    @property
    def limits(self) -> tuple[int, int | None] | None:
        """The most requests and bytes in a batch, or None if the provider has no batch service."""
        requests = self._model.batch_max_requests
        return (requests, self._model.batch_max_bytes) if requests else None

    async def encode(self, name: str, request: ModelRequest) -> tuple[EncodedBatchRequest, int]:
        """Return a request in the form of the batch service, and its size there."""
        encoded = await self._connection.run(self._model.batch_encode, self._connection.translate(request, name))
        body = json.dumps(_merged(json.loads(encoded.body), self._body)) if self._body else encoded.body
        encoded = replace(encoded, body=body.translate(_LINE_BREAKS))
        return encoded, self._model.batch_request_size(encoded)

    async def submit(self, requests: list[EncodedBatchRequest]) -> str:
        """Start a batch, and return its handle as JSON. The handle holds no credential."""
        return _HANDLE.dump_json(await self._connection.run(self._model.batch_create, requests)).decode()

    async def look(self, handle: str) -> Ended | None:
        """Return how a batch ended, or None while it is under way."""
        return await self._connection.run(self._look, handle)

    def decode(self, result: BatchResult, request: ModelRequest) -> ModelResponse:
        with as_request_failure():
            response = self._model.batch_decode(result, self._connection.translate(request, result.custom_id))
        return read_response(response, self._connection.config, request.text)

    async def _look(self, handle: str) -> Ended | None:
        try:
            batch = await self._model.batch_status(_HANDLE.validate_json(handle))
            if batch.status != "ended":
                return None
            results = await self._results(batch)
        except ModelHTTPError as error:
            if error.status_code == 404:
                return Ended(lost=True)
            raise
        return Ended([one for one in results if one.status == "succeeded"], _why_stopped(batch, results))

    async def _results(self, batch: Batch) -> list[BatchResult]:
        try:
            return await self._model.batch_results(batch)
        except ModelHTTPError as error:
            # For a Gemini job that wrote no results, pydantic-ai makes up an HTTP error, which has no headers.
            if error.headers is None and (batch.provider_details or {}).get("state") in _ENDED_EARLY:
                return []
            raise


def _why_stopped(batch: Batch, results: list[BatchResult]) -> str | None:
    match batch.provider_details:
        case {"status": "failed", "errors": [{"message": reason}, *_]}:
            return f"The batch {batch.id} failed: {reason}"
        case {"status": "failed"} | {"state": "JOB_STATE_FAILED"}:
            return f"The batch {batch.id} failed"
        case {"state": "JOB_STATE_CANCELLED"}:
            cancelled = True
        case _:
            cancelled = any(one.status == "canceled" for one in results)
    return f"The batch {batch.id} was cancelled" if cancelled else None


def _merged(base: Any, more: Any) -> Any:
    if isinstance(base, dict) and isinstance(more, dict):
        return base | {name: _merged(base.get(name), value) for name, value in more.items()}
    return more
