"""Pictures of a cognition graph. Each is a function of the graph alone, made offline, with nothing bound."""

from typing import TYPE_CHECKING

from langur.system.lazy import lazy_exports

__all__ = ["Row", "html", "inline", "mermaid", "rows", "snapshot", "svg", "tree", "widget"]

if TYPE_CHECKING:
    from langur.view.diagram import mermaid
    from langur.view.document import html
    from langur.view.drawing import svg
    from langur.view.notebook import inline, widget
    from langur.view.outline import Row, rows, tree
    from langur.view.snapshots import snapshot
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "diagram": ["mermaid"],
            "document": ["html"],
            "drawing": ["svg"],
            "notebook": ["inline", "widget"],
            "outline": ["Row", "rows", "tree"],
            "snapshots": ["snapshot"],
        },
    )
