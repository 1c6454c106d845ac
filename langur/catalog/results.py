"""What actions were seen to return, as the text that a planner reads."""

from collections.abc import Mapping

from langur.catalog.stubs import name_repeated_types
from langur.data.shapes import Shape
from langur.data.texts import preview

MAX_LINE, MAX_CHARS = 2_000, 16_000


def write_shapes(shapes: Mapping[str, Shape]) -> str:
    """Describe the shapes, in an order and with names that depend on nothing else."""
    names = sorted(shapes)
    records = {str(record): "Seen" for name in names for record in shapes[name].all_records()}
    lines = "\n".join(name_repeated_types([f"{name} -> {shapes[name]}" for name in names], records)).splitlines()
    if any("JSONText[" in line for line in lines):
        lines.insert(0, "# JSONText[T] is a str, which json.loads turns into T.")
    return preview("\n".join(preview(line, MAX_LINE) for line in lines), MAX_CHARS)
