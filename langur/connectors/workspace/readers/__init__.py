"""One module for each family of file formats. `workspace.formats` chooses among them."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["html", "mail", "office", "parquet", "pdf", "pictures", "structured", "workbook"]

if TYPE_CHECKING:
    from langur.connectors.workspace.readers import html, mail, office, parquet, pdf, pictures, structured, workbook
else:

    def __getattr__(name: str) -> ModuleType:
        """Load a reader on first use. Most programs need few of them."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(f"{__name__}.{name}")
