"""The viewer's own files, in `page/`."""

from importlib.resources import files


def asset(*names: str) -> str:
    return "\n".join(files("langur.view").joinpath("page", name).read_text("utf-8") for name in names)
