"""The `langur` command.

Each module in `commands` is one command. It imports the agent only when called, so that `--help` is quick.
"""

import typer

from langur.cli.commands.run import run

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(run)


@app.callback()
def langur() -> None:
    """LLM agents that plan once."""


def main() -> None:
    app(prog_name="langur")
