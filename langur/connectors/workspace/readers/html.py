"""An HTML page as Markdown, and its tables as sheets."""

from html.parser import HTMLParser

from langur.connectors.workspace.readers.html_styles import with_styles_applied
from langur.connectors.workspace.sheet import Row, Sheet, check_cells, repeated_below, to_cell
from langur.system.extras import require

MAX_DEPTH = 256  # of nested elements
MAX_SPAN = 1_000
BREAKS = {"br": " ", "p": " ", "div": " ", "li": " ", "sup": "^"}  # without which 10² would read as 102


def text(page: str, base_url: str | None = None, extra: str = "documents") -> str:
    """Convert a page to Markdown. `extra` is the one to name if the library is missing."""
    library = require("html_to_markdown", extra)
    options = library.ConversionOptions(
        base_url=base_url,
        extract_metadata=False,
        compact_tables=True,
        inline_data_media="alt_text_only",
        sup_symbol="^",  # or a price with raised cents, $24^95^, would read $2495
        sub_symbol="~",
        max_depth=MAX_DEPTH,
        preprocessing=library.PreprocessingOptions(enabled=False),  # It drops forms, and some pages are one form.
    )
    page, marks = with_styles_applied(page, extra)
    converted = library.convert(page, options)
    marks += [f"[not read: {warning.message}]" for warning in converted.warnings[:1]]
    return "\n".join([(converted.content or "").strip(), *marks])


def sheets(page: str) -> list[Sheet]:
    """Read the page's tables, which are named "table 1", "table 2" and so on."""
    parser = TableParser()
    parser.feed(with_styles_applied(page, "documents")[0])
    parser.close()
    return [Sheet(table.rows(), f"table {number}") for number, table in enumerate(parser.tables, 1)]


class HtmlTable:
    """The cells of one table, each with its row span and its column span."""

    def __init__(self) -> None:
        self.cells: list[list[tuple[list[str], int, int]]] = []
        self.open_cell: list[str] | None = None

    def rows(self) -> list[Row]:
        grid: list[dict[int, str]] = [{} for _ in self.cells]
        count = 0
        for top, cells in enumerate(self.cells):
            left = 0
            for parts, height, width in cells:
                check_cells(count := count + height * width)
                while left in grid[top]:
                    left += 1
                words = " ".join("".join(parts).split())
                repeated = repeated_below(words) if height > 1 else ""
                for row in grid[top : top + height]:
                    row.update(dict.fromkeys(range(left, left + width), ""))
                    row[left] = repeated
                grid[top][left] = words
        width = max((max(row) + 1 for row in grid if row), default=0)
        check_cells(width * len(grid))
        return [[to_cell(row.get(place)) for place in range(width)] for row in grid]


class TableParser(HTMLParser):
    """Collects tables as plain text. The converter's own tables hold Markdown, in which a bold amount is no number."""

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[HtmlTable] = []
        self._open: list[HtmlTable] = []
        self._in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._in_code = tag in ("script", "style")
        if tag == "table":
            self.tables.append(HtmlTable())
            self._open.append(self.tables[-1])
        elif self._open and tag in ("tr", "td", "th"):
            table = self._open[-1]
            table.open_cell = None
            if tag == "tr" or not table.cells:
                table.cells.append([])
            if tag != "tr":
                table.open_cell = []
                spans = dict(attrs)
                table.cells[-1].append((table.open_cell, _span(spans.get("rowspan")), _span(spans.get("colspan"))))
        elif tag in BREAKS:
            self.handle_data(BREAKS[tag])

    def handle_endtag(self, tag: str) -> None:
        self._in_code = False
        if self._open and tag == "table":
            self._open.pop()
        elif self._open and tag in ("tr", "td", "th"):
            self._open[-1].open_cell = None

    def handle_data(self, data: str) -> None:
        if not self._in_code:
            for table in self._open:  # A nested table's text also belongs to the cell around it.
                if table.open_cell is not None:
                    table.open_cell.append(data if table is self._open[-1] else f" {data} ")


def _span(value: str | None) -> int:
    return max(1, min(int(value), MAX_SPAN)) if value and value.strip().isdecimal() else 1
