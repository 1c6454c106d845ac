"""Put the text on a PDF page into reading order. A PDF may draw it in any order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from statistics import median

from langur.connectors.workspace.readers.pdf_words import (
    SPACE,
    TOUCHING,
    Glyph,
    close_false_gaps,
    gap_between,
    has_overlapping_digits,
    interleave,
    is_raised,
    is_right_to_left,
    spell,
)

PIECE_GAP = 1.2  # as a part of the line's height
PROSE_WORDS = 5  # in a piece that is a line of prose, and no table's cell
COLUMN_LINES = 5  # of prose side by side, which make a page one of columns
MAX_INDENT = 400


@dataclass(frozen=True)
class Piece:
    """Glyphs on one line, with no wide gap between them."""

    glyphs: list[Glyph]
    order: int  # in which the page draws its pieces

    @cached_property
    def text(self) -> str:
        return spell(self.glyphs)

    @cached_property
    def left(self) -> float:
        return min(glyph.left for glyph in self.glyphs)

    @cached_property
    def right(self) -> float:
        return max(glyph.right for glyph in self.glyphs)

    @property
    def baseline(self) -> float:
        return self.glyphs[0].baseline

    @property
    def height(self) -> float:
        return self.glyphs[0].height


@dataclass(frozen=True)
class Layout:
    lines: list[str]
    has_overprint: bool  # Where one text covers another, nothing tells whether they are one word or two.


def arrange(glyphs: Sequence[Glyph], fields: Iterable[Glyph] = ()) -> Layout:
    """Return lines from top to bottom. Columns of prose come one after the other.

    Spaces keep each piece at its place in the line: only its place tells a debit from a credit.
    `fields` are the values of a form, each of which is given as one glyph.
    """
    close_false_gaps(glyphs)
    runs = chain(_runs(glyphs), ([field] for field in fields))
    pieces = [Piece(run, order) for order, run in enumerate(runs)]
    if not pieces:
        return Layout([], has_overprint=False)
    margin = min(piece.left for piece in pieces)
    letter_width = max(median((piece.right - piece.left) / len(piece.text) for piece in pieces), 1)
    lines = _lines(sorted(pieces, key=lambda piece: piece.baseline))
    side_by_side = [line for line in lines if _spans_columns(line)]
    if len(side_by_side) >= COLUMN_LINES:
        orders = [piece.order for line in side_by_side for piece in line]
        first, last = min(orders), max(orders)
        columns = [piece for piece in pieces if first <= piece.order <= last]
        others = sorted((piece for piece in pieces if not first <= piece.order <= last), key=lambda one: one.baseline)
        top = columns[0].baseline
        above = _lines(piece for piece in others if piece.baseline < top)
        below = _lines(piece for piece in others if piece.baseline >= top)
        lines = above + _lines(columns) + below
    lines = list(map(_merged, lines))
    has_overprint = any(_is_overprinted(*pair) for line in lines for pair in pairwise(line))
    has_overprint |= any(has_overlapping_digits(piece.glyphs) for line in lines for piece in line)
    return Layout([_line_text(line, margin, letter_width) for line in lines], has_overprint)


def _runs(glyphs: Iterable[Glyph]) -> Iterator[list[Glyph]]:
    """Group the glyphs that are drawn one after the other along a line."""
    run: list[Glyph] = []
    for glyph in glyphs:
        if run and not _goes_on(run, glyph):
            yield run
            run = []
        run.append(glyph)
    if run:
        yield run


def _goes_on(run: Sequence[Glyph], glyph: Glyph) -> bool:
    first, last = run[0], run[-1]
    if gap_between(last, glyph) >= PIECE_GAP * max(first.height, glyph.height):
        return False
    if is_raised(glyph, first) and glyph.right > last.left - first.height:
        return True
    if not _on_one_line(first, glyph):
        return False
    steps_back = glyph.left < (last.left + last.right) / 2 and glyph.instruction != last.instruction
    if steps_back or glyph.left < last.left:
        return is_right_to_left("".join(one.text for one in (*run[-20:], glyph)))
    return True


def _on_one_line(one: Piece | Glyph, other: Piece | Glyph) -> bool:
    return abs(one.baseline - other.baseline) <= min(one.height, other.height) / 2


def _lines(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Group the pieces that follow each other on one line."""
    lines: list[list[Piece]] = []
    for piece in pieces:
        if lines and _on_one_line(lines[-1][0], piece):
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return lines


def _spans_columns(line: Sequence[Piece]) -> bool:
    """Tell whether a line is all prose, in pieces that were drawn far apart. A table's row is drawn in one go."""
    orders = [piece.order for piece in line]
    all_prose = all(len(piece.text.split()) >= PROSE_WORDS for piece in line)
    return all_prose and max(orders) - min(orders) >= COLUMN_LINES


def _line_text(line: Sequence[Piece], margin: float, letter_width: float) -> str:
    text, previous = "", None
    for piece in line:
        place = min(round((piece.left - margin) / letter_width), MAX_INDENT)
        if previous is None:
            text = " " * place + piece.text
        elif piece.left - previous.right > piece.height / 2:
            text = f"{text}  ".ljust(place) + piece.text
        else:
            text += f" {piece.text}"
        previous = piece
    return text


def _merged(line: Sequence[Piece]) -> list[Piece]:
    """Sort a line's pieces from left to right, and make one of those that touch or reach into each other."""
    merged: list[Piece] = []
    for piece in sorted(line, key=lambda piece: piece.left):
        if merged and (both := _merge(merged[-1], piece)):
            merged[-1] = both
        else:
            merged.append(piece)
    return merged


def _is_overprinted(one: Piece, other: Piece) -> bool:
    glyphs = one.glyphs + other.glyphs
    are_words = all(any(map(str.isalnum, piece.text)) for piece in (one, other))  # A sign may stand over a letter.
    return are_words and other.left < one.right and _can_interleave(glyphs) and interleave(glyphs) is None


def _can_interleave(glyphs: Iterable[Glyph]) -> bool:
    """The value of a field has no glyphs of its own, and right-to-left text must stay in the order of drawing."""
    return not any(glyph.instruction is None or is_right_to_left(glyph.text) for glyph in glyphs)


def _merge(one: Piece, other: Piece) -> Piece | None:
    gap = other.left - one.right
    in_line = abs(other.baseline - one.baseline) <= TOUCHING * other.height or is_raised(other.glyphs[0], one.glyphs[0])
    if gap > (SPACE if in_line else -SPACE) * other.height:
        return None
    glyphs = one.glyphs + other.glyphs
    if not _can_interleave(glyphs):
        return one if one.text == other.text and other.left - one.left <= other.height / 10 else None
    ordered = interleave(glyphs)
    return Piece(ordered, one.order) if ordered else None
