"""The viewer's light colours, for pictures that cannot use its style sheet."""

import re
from functools import cache

from langur.view.assets import asset


@cache
def _colours() -> dict[str, str]:
    return dict(re.findall(r"--([\w-]+): light-dark\((#\w+)", asset("graph.css")))


def colour(name: str) -> str:
    """The colour of a state or an effect."""
    return _colours().get("waiting" if name == "in_doubt" else name, _colours()["faint"])
