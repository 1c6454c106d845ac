"""`langur worker`"""

import signal
from typing import Annotated

from typer import Option, echo

from langur.cli import options
from langur.cli.exits import Exit, exit_on_error


@options.takes_settings()
def worker(
    settings: "options.Settings",
    temporal: Annotated[str, Option(metavar="HOST:PORT", help="Temporal's address.")],
    runs: Annotated[int, Option(min=1, metavar="N", help="How many runs to work on at once.")] = 50,
) -> None:
    """Work on the runs that `langur serve --temporal` hands out."""
    import asyncio

    async def main() -> None:
        from langur.distributed import work

        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        await work(settings, temporal, stop, runs=runs, ready=lambda: echo(f"Taking runs from {temporal}."))

    with exit_on_error(Exit.FAILED):
        asyncio.run(main())
