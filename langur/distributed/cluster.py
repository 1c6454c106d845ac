"""What a server and its workers share: the store, the way to Temporal, and the answers left for a run's owner."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError

from langur.errors import LangurError, StoreError
from langur.graph import CognitionGraph
from langur.serve.operator import shared_options
from langur.settings import Settings
from langur.store.postgres import PostgresStore

CANCEL = "cancel"  # is left like an answer, under an id that no request has


class Cluster:
    def __init__(self, settings: Settings, address: str) -> None:
        self.options = shared_options(settings)
        store = self.options["store"]
        if not isinstance(store, PostgresStore):
            raise LangurError("Workers share their runs through PostgreSQL. Pass --store postgresql://...")
        self.store, self.address = store, address
        self.queue = f"langur-{store.identity()}"  # so a run never reaches a worker that has another store
        self._client: Client | None = None

    async def client(self) -> Client:
        """Connect once. The namespace, TLS and API key come from Temporal's own variables and profile."""
        if self._client is None:
            with self.explained():
                options = ClientConfig.load_client_connect_config()
                options["target_host"] = self.address
                self._client = await Client.connect(**options)
        return self._client

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (RPCError, RuntimeError, ValueError) as error:
            raise StoreError(f"Temporal at {self.address} cannot be used: {error}") from None

    def leave(self, run_id: str, request_id: str, value: Any = None, detail: Any = None) -> bool:
        """Leave an answer for the run's owner. Say whether it is the request's first, which is the one that counts."""
        try:
            text = json.dumps([value, detail], default=_exact_text)
        except TypeError as error:
            raise LangurError(f"An answer for a worker must be JSON, and {error}.") from None
        return self.store.leave_answer(run_id, request_id, text)

    def left_for(self, graph: CognitionGraph) -> dict[str, tuple[Any, Any]]:
        """Return the answers that this graph has yet to take, and CANCEL if that was asked for."""
        left = self.store.answers(graph.run.id, [CANCEL, *(request.id for request in graph.requests())])
        return {request_id: json.loads(text) for request_id, text in left.items()}


def _exact_text(value: object) -> str:
    """Write a decimal as text. The run's owner reads it back by the request's type."""
    if not isinstance(value, Decimal):
        raise TypeError(f"{type(value).__name__} is not")
    return str(value)
