"""The program that an `Engine` runs: fetch a model, and serve it until the parent goes.

It reads one line of JSON, and answers with one that holds the `url` or an `error`.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from typing import Any

from langur.errors import ModelError
from langur.llm.weights import find_weights


def main() -> None:
    order = json.loads(sys.stdin.readline())
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    threading.Thread(target=_end_with_parent, args=(order["log"],), daemon=True).start()
    try:
        server = _serve(**order)
        answer = {"url": server.listening_address}
    except Exception as error:  # the hub's client raises errors of every type
        answer = {"error": str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"}
    print(json.dumps(answer), file=answers, flush=True)
    threading.Event().wait()


def _end_with_parent(log: str) -> None:
    """Even a parent that was killed closes its end of the pipe."""
    sys.stdin.read()
    with suppress(OSError):
        os.unlink(log)
    os._exit(0)


def _serve(model: str, context: int, threads: int, key: str, log: str) -> Any:
    weights = find_weights(model)
    with open(log, "ab") as file:  # until here, the terminal had the progress bar
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)

    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.n_ctx = context
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui = params.endpoint_slots = params.warmup = False
    params.enable_reasoning = 0  # a grammar binds the reply from its first token
    params.cache_ram_mib = 1024
    params.verbosity = 1  # errors
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        raise ModelError(f"llama.cpp cannot load {weights}.") from None


if __name__ == "__main__":
    main()
