"""Draw rows as a PNG or SVG chart, which needs the `charts` extra."""

import io
import math
import threading
import warnings
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, Literal

from langur.connectors.workspace.formats import suffix_of
from langur.connectors.workspace.workbook.values import date_or_text
from langur.data.json_output import as_text
from langur.errors import did_you_mean
from langur.system.extras import require

ChartKind = Literal["bar", "line", "pie", "scatter"]
Rows = Sequence[Mapping[str, object]]

MAX_POINTS, MAX_LABELS, MAX_SERIES, LABEL_CHARACTERS = 200_000, 200, 10, 40
_SETTINGS = {
    "text.parse_math": False,  # or "$5 to $9" would be set as a formula
    "svg.fonttype": "none",  # Text stays text, which the viewer's own fonts draw.
    "svg.hashsalt": "langur",  # The same rows give the same bytes.
    "date.converter": "concise",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 12),
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_drawing = threading.Lock()  # Matplotlib's settings belong to the whole process.


def chart_bytes(path: str, rows: Rows, kind: ChartKind, x: str, y: str | Sequence[str], title: str | None) -> bytes:
    form = suffix_of(path).removeprefix(".")
    if form not in ("png", "svg"):
        raise ValueError("is not a name for a chart. Use .png or .svg.")
    names = [y] if isinstance(y, str) else list(y)
    if not rows or not names:
        raise ValueError("there is nothing to draw: no rows, or no y.")
    if len(names) > MAX_SERIES or len(rows) * len(names) > MAX_POINTS:
        raise ValueError(f"a chart holds {MAX_SERIES} series and {MAX_POINTS:,} points. Sum the rows up first.")
    series = {name: [_number(value, name) for value in _column(rows, name)] for name in names}
    positions = _column(rows, x)

    with _drawing, warnings.catch_warnings(), require("matplotlib.style", "charts").context(["default", _SETTINGS]):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A PNG is checked, and an SVG needs no glyphs.
        figure = require("matplotlib.figure", "charts").Figure(figsize=(8, 4.5), dpi=150, layout="constrained")
        axes = figure.subplots()
        if kind == "pie":
            labels = _draw_pie(axes, positions, series)
        else:
            labels = _draw_series(axes, kind, positions, series)
            axes.set(xlabel=_short(x), ylabel=_short(names[0]) if len(names) == 1 else "")
        axes.set_title(title or "", wrap=True)
        if form == "png":
            _check_glyphs("".join([*labels, *names, x, title or ""]))
        output = io.BytesIO()
        figure.savefig(output, format=form, metadata={"Date": None} if form == "svg" else None)
    return output.getvalue()


def _draw_pie(axes: Any, positions: list[object], series: dict[str, list[float]]) -> list[str]:
    values, *others = series.values()
    if others or not all(value >= 0 for value in values) or not sum(values):
        raise ValueError("a pie takes one y, whose numbers are 0 or more and are not all 0. Use a bar chart.")
    labels = _labels(positions)
    axes.pie(values, labels=labels, autopct="%.0f%%", startangle=90, counterclock=False)
    return labels


def _draw_series(axes: Any, kind: ChartKind, positions: list[object], series: dict[str, list[float]]) -> list[str]:
    """Draw bars, lines or points, and return the labels along the x axis."""
    scale = None if kind == "bar" else _scale(positions)
    labels = [] if scale else _labels(positions)
    places = scale or list(range(len(positions)))
    order = sorted(range(len(places)), key=places.__getitem__)
    drawn = []
    for index, values in enumerate(series.values()):
        if kind == "bar":
            width = 0.8 / len(series)
            drawn.append(axes.bar([place - 0.4 + width * (index + 0.5) for place in places], values, width))
        elif kind == "scatter":
            drawn.append(axes.scatter(places, values, s=16))
        else:
            marker = "o" if len(places) <= 50 else None
            drawn += axes.plot([places[one] for one in order], [values[one] for one in order], marker=marker)
    if labels:
        axes.figure.set_figwidth(max(8, len(labels) / 5))
        slanted = len(labels) * max(map(len, labels)) > 70
        axes.set_xticks(places, labels, rotation=45 if slanted else 0, ha="right" if slanted else "center")
    elif all(isinstance(value, int) for value in positions):
        axes.locator_params(axis="x", integer=True)  # There is no year 2025.5.
    if len(series) > 1:
        axes.legend(drawn, list(map(_short, series)), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return labels


def _column(rows: Rows, name: str) -> list[object]:
    if not any(name in row for row in rows):
        raise ValueError(f"the rows have no key {name!r}.{did_you_mean(name, rows[0])}")
    return [row.get(name) for row in rows]


def _number(value: object, name: str) -> float:
    if value is None:
        return math.nan  # which is drawn as a gap
    if not isinstance(value, int | float | Decimal) or not abs(float(Decimal(value))) < 1e300:
        raise ValueError(f'{name!r} holds {as_text(value)[:40]!r}, which is not a number. Read it as "number".')
    return float(value)


def _scale(positions: list[object]) -> list[Any] | None:
    """Return the positions as numbers or as dates, or None if they are labels."""
    if all(isinstance(value, int | float | Decimal) for value in positions):
        return [_number(value, "x") for value in positions]
    days = [date_or_text(value) if isinstance(value, str) else value for value in positions]
    kinds = {(type(day), getattr(day, "tzinfo", None) is None) for day in days}  # Two kinds cannot be put in order.
    return days if len(kinds) == 1 and isinstance(days[0], date) else None


def _labels(positions: list[object]) -> list[str]:
    if len(positions) > MAX_LABELS:
        raise ValueError(f"a chart holds {MAX_LABELS} labels, and there are {len(positions):,}. Sum the rows up first.")
    return [_short(as_text(value)) for value in positions]


def _short(text: str) -> str:
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return text if len(text) <= LABEL_CHARACTERS else text[: LABEL_CHARACTERS - 1] + "…"


def _check_glyphs(text: str) -> None:
    """Refuse letters that would be drawn as empty boxes."""
    fonts = require("matplotlib.font_manager", "charts")
    known = fonts.get_font(fonts.findfont(fonts.FontProperties())).get_charmap()
    if missing := sorted(letter for letter in set(text) if letter.isprintable() and ord(letter) not in known):
        raise ValueError(f"the font for PNG charts has no {missing[0]!r}. Write an .svg file.")
