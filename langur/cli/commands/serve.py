"""Langur for other programs: `langur serve`, and `langur --json` or `langur --schema` with no command."""

import gc
import os
import sys
from typing import Annotated

import typer
from typer import Option

from langur.cli import options
from langur.cli.exits import Exit, exit_on_error
from langur.cli.output import say
from langur.errors import LangurError

Yolo = Annotated[bool, Option("--yolo", help="Approve all that the guard would ask about. It still blocks.")]
ConversationId = Annotated[
    str | None, Option("--conversation", metavar="ID", help="Keep the conversation in the store, or go on with it.")
]
_OPERATOR = (
    "workspace",
    "model",
    "models",
    "connectors",
    "mcp",
    "imports",
    "budget",
    "policies",
    "guard",
    "repair",
    "store",
)
STRONG_TOKEN = 16  # characters

stdio = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def wants_stdio(arguments: list[str]) -> bool:
    """Whether there is `--json` or `--schema`, and no command."""
    first = next((word for word in arguments if word != "--json"), "-")
    return bool({"--json", "--schema"} & set(arguments)) and first.startswith("-") and first != "--version"


@stdio.command()
@options.takes_settings(*_OPERATOR)
def converse(
    settings: "options.Settings",
    json: Annotated[bool, Option("--json", help="Hold a conversation on stdin and stdout.")] = False,
    schema: Annotated[bool, Option("--schema", help="Describe that protocol, and exit.")] = False,
    yolo: Yolo = False,
    system_prompt: Annotated[str, Option(metavar="TEXT", help="Instructions for every turn.")] = "",
    append_system_prompt: Annotated[str, Option(metavar="TEXT", help="More of them.")] = "",
    conversation_id: ConversationId = None,
) -> None:
    """Speak JSON, one object a line. The workspace is the current folder unless another is named."""
    import asyncio
    from json import dumps

    from langur.conversation import Conversation
    from langur.serve import stdio as wire
    from langur.serve.description import describe
    from langur.serve.operator import completed, keep_requests_out_of_the_log, shared_options
    from langur.serve.sessions import Session

    with wire.private_streams() as (incoming, outgoing):
        keep_requests_out_of_the_log()
        settings = completed(settings)
        description = describe(settings, _flags())  # always, so that faulty settings end the process at once
        if schema:
            outgoing.write(f"{dumps(description)}\n".encode())
            return
        system_prompt = "\n".join(filter(None, (system_prompt, append_system_prompt)))
        conversation = Conversation(settings, system_prompt, id=conversation_id, **shared_options(settings, yolo=yolo))
        asyncio.run(wire.converse(Session(conversation), incoming, outgoing))


def _flags() -> dict[str, str]:
    return {one.opts[0]: getattr(one, "help", "") for one in typer.main.get_command(stdio).params}


@options.takes_settings(*_OPERATOR)
def serve(
    settings: "options.Settings",
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8765,
    token: Annotated[
        str | None, Option(envvar="LANGUR_TOKEN", help="What clients must send. Without it, one is made and kept.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name that clients call it by. May be repeated.")
    ] = None,
    max_runs: Annotated[int, Option(min=1, help="How many runs go on at once. The others queue.")] = 64,
    yolo: Yolo = False,
    temporal: Annotated[str | None, Option(metavar="ADDRESS", help="Hand runs to `langur worker`s.")] = None,
) -> None:
    """Serve runs and conversations over HTTP, with a page to follow and approve them."""
    from importlib import import_module
    from urllib.parse import quote

    from langur.data.secret import hide_from_all_agents
    from langur.system.extras import require

    require("fastapi", "serve"), require("uvicorn", "serve")
    from langur.serve.middleware import LOOPBACK, own_token
    from langur.serve.operator import completed, keep_requests_out_of_the_log
    from langur.serve.server import Server, listen

    os.environ.pop("LANGUR_TOKEN", None)  # a command that a plan runs must not be able to approve its own requests
    token, file = (token, None) if token else own_token()
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise LangurError("A token is ASCII text with no spaces.")
    if len(token) >= STRONG_TOKEN:
        hide_from_all_agents("LANGUR_TOKEN", token)
    elif host not in LOOPBACK or allow_host:
        raise LangurError(f"Beyond loopback, a token needs at least {STRONG_TOKEN} characters.")
    if temporal and yolo:
        raise LangurError("--yolo cannot reach the workers of --temporal, which have their own guard.")
    keep_requests_out_of_the_log()
    settings = completed(settings)
    runner = import_module("langur.distributed").TemporalRunner(settings, temporal) if temporal else None
    hosts = [host, *(allow_host or ())]
    with listen(host, port) as listener:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        is_direct = not allow_host and host not in ("0.0.0.0", "::")  # otherwise people reach it by another address
        server = Server(
            settings,
            token=token,
            hosts=hosts,
            url=url if is_direct else None,
            max_runs=max_runs,
            yolo=yolo,
            runner=runner,
            flags=_flags(),
        )
        say(f"Serving at {url}")
        if file:
            say(f"The token is in {file}", "dim")
        if sys.stderr.isatty():  # and so not a log
            say(f"Open {url}/#token={quote(token, safe='')}")
        gc.freeze()
        with exit_on_error(Exit.FAILED):
            server.run([listener])
