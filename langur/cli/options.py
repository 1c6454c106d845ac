"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Target = Annotated[str, Argument(metavar="TASK-OR-FILE", help="A task in words, or a saved agent's file.")]
Workspace = Annotated[
    Path | None, Option("--workspace", "-w", metavar="FOLDER", help="The folder that the plan may read and write.")
]
Model = Annotated[
    str | None, Option("--model", "-m", metavar="PROVIDER/MODEL", help="The model, in place of LANGUR_MODEL.")
]
Inputs = Annotated[
    list[str] | None, Option("--input", "-i", metavar="NAME=VALUE", help="A value for inputs.NAME. May be repeated.")
]
Save = Annotated[Path | None, Option("--save", metavar="FILE", help="Save the agent here, however the run ends.")]
