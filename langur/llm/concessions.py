"""Ask a server for less, when it refuses what Langur added to a request unasked."""

from dataclasses import replace
from typing import TYPE_CHECKING

from langur.data.texts import digest
from langur.llm.model import ModelResponse, TextCallback
from langur.llm.request import ModelRequest
from langur.llm.retries import RequestFailure

if TYPE_CHECKING:
    from langur.llm.wire.connection import Connection

_LOWER_LIMITS = (8_192, 4_096, 2_048)


class Concessions:
    """Gateways refuse a schema that their model takes, and many models refuse the default limit on a reply.

    The limit is lowered, never left out, since a budget relies on it. One that the user chose stays as it is.
    """

    def __init__(self) -> None:
        self._refused_schemas: set[str] = set()
        self._limit: int | None = None

    async def send(
        self, connection: "Connection", request: ModelRequest, on_text: TextCallback | None, *, may_lower: bool
    ) -> ModelResponse:
        """Make one try, and remember for later ones what had to be given up."""
        schema, limit = digest(request.schema), min(request.max_tokens, self._limit or request.max_tokens)
        request = replace(request, max_tokens=limit, schema=None if schema in self._refused_schemas else request.schema)
        refusal = None
        while True:
            try:
                response = await connection.send(request, on_text)
                break
            except RequestFailure as failure:
                refusal = failure.kind
                if refusal == "invalid" and request.schema:
                    request = replace(request, schema=None)
                elif may_lower and (lower := _lower_limit(failure, request.max_tokens)):
                    request = replace(request, max_tokens=lower)
                else:
                    raise
        if refusal == "invalid":  # "too_long" says nothing of the next prompt
            if request.max_tokens < limit:
                self._limit = request.max_tokens
            else:
                self._refused_schemas.add(schema)
        return response


def _lower_limit(failure: RequestFailure, limit: int) -> int | None:
    """Return the next limit to try, if this one may be above the model's own, or leave no room for the prompt."""
    message = str(failure).lower()
    named = str(limit) in message
    if (failure.kind == "invalid" and (named or "token" in message)) or (failure.kind == "too_long" and named):
        return next((lower for lower in _LOWER_LIMITS if lower < limit), None)
    return None
