"""Pictures of a cognition graph. Each is a function of the graph alone, made offline, with nothing bound."""

from langur.view.diagram import mermaid
from langur.view.document import html, snapshot
from langur.view.drawing import svg
from langur.view.notebook import inline, widget
from langur.view.outline import Row, rows, tree

__all__ = ["Row", "html", "inline", "mermaid", "rows", "snapshot", "svg", "tree", "widget"]
