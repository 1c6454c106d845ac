"""Write out anydoc's document model. Its own Markdown drops pictures without a mark, and its escapes hide words."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from langur.connectors.workspace.readers.office_marks import LIST_NUMBERS
from langur.connectors.workspace.readers.word_numbers import spelt


class TextWriter:
    """Turns the blocks of one document into lines. `plain` leaves out the signs of headings, quotes and links."""

    def __init__(self, document: Any, *, plain: bool = False) -> None:
        self._plain = plain
        self.note_marks = {note.id: f"[^{number}]" for number, note in enumerate(document.notes, 1)}
        self.unread: set[str] = set()

    def lines(self, blocks: Iterable[Any]) -> Iterator[str]:
        for block in blocks:
            match block.kind:
                case "heading" if self._plain:
                    yield self._inline(block.content)
                case "heading":
                    yield f"{'#' * block.level} {self._inline(block.content).lstrip()}"
                case "paragraph":
                    yield self._inline(block.content)
                case "list":
                    yield from self._list(block.list)
                case "table":
                    yield from map("\t".join, self.cells(block.table))
                case "block_quote":
                    yield from (line if self._plain else f"> {line}" for line in self.lines(block.blocks))
                case "code_block":
                    yield block.text
                case "math":
                    yield f"${block.text}$"
                case "rule":
                    yield "---"
                case _:
                    yield f"[not read: {block.kind}]"

    def cells(self, table: Any) -> Iterator[list[str]]:
        """Yield each row's cells. A place that a merged cell covers is empty, so that the columns line up."""
        for row in table.grid:
            texts = (" ".join(self.lines(slot.cell.blocks)) if slot.cell else "" for slot in row)
            yield [" ".join(text.split()) for text in texts]

    def _list(self, items: Any) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            if items.marker != "bullet" and item.blocks and item.blocks[0].kind == "list":
                self.unread.add(LIST_NUMBERS)  # anydoc counts an item that only holds a deeper list.
            first, *rest = list(self.lines(item.blocks)) or [""]
            marker = "-" if items.marker == "bullet" else f"{spelt(number, items.marker)}."
            yield f"{item.marker_label or marker} {first}"
            yield from (f"  {line}" for line in rest)

    def _inline(self, content: Iterable[Any]) -> str:
        parts = []
        for struck_out, group in groupby(content, lambda one: one.kind == "text" and one.style.strike):
            text = "".join(self._linked(list(run)) for _, run in groupby(group, _target))
            parts.append(f"~~{text}~~" if struck_out else text)
        return "".join(parts)

    def _linked(self, inlines: list[Any]) -> str:
        """Write out neighbours that have one target, or none. Word may cut a link in the middle of a word."""
        label, target = "".join(map(self._piece, inlines)), _target(inlines[0])
        return label if self._plain or target in (None, label) else f"{label} <{target}>"

    def _piece(self, inline: Any) -> str:
        match inline.kind:
            case "text":
                return str(inline.text)
            case "link":
                return self._inline(inline.content)
            case "image":
                name = f"image {inline.source.asset_id + 1}" if inline.source.kind == "asset" else "image"
                return f"[{name}: {inline.alt}]" if inline.alt else f"[{name}]"
            case "note_ref":
                return self.note_marks.get(inline.note_id, "")
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return "[x]" if inline.checked else "[ ]"
            case "anchor":
                return ""
            case _:
                return f"[not read: {inline.kind}]"


def _target(inline: Any) -> str | None:
    """Return the address of a link that leads out of the document."""
    return str(inline.target.value) if inline.kind == "link" and inline.target.kind != "anchor" else None
