"""Spell out the characters of a PDF, which says where each one stands and may say nothing of words."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

# Distances, as parts of a character's height.
TOUCHING = 0.05
KERNED = 0.07  # by which the digits of "11" may overlap
SHIFTED = 0.1
TIGHT_SPACE = 0.08  # the least by which a space is wider than the gaps between letters
NARROW_SPACE = 0.15
THIN_SPACE = 0.2
SPACE = 0.25
RAISED = (0.15, 0.6)
SMALLER = 0.9

FEW_LETTERS = 2

SPACING_ACCENTS = dict(
    zip("`ˆ˜¯˘˙¨˚˝ˇ¸˛´", "\u0300\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328\u0301", strict=True)
)
LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


@dataclass(slots=True)
class Glyph:
    """One character, on a page that is turned so that it stands level. `baseline` grows down the page."""

    text: str
    left: float
    right: float
    baseline: float
    height: float
    number: int = 0  # in the order of drawing
    instruction: int | None = None  # the address of the instruction that draws it
    after_space: bool = False  # The file has a space before it.
    after_gap: bool = False  # PDFium supposes one.


def spell(glyphs: Sequence[Glyph]) -> str:
    """Write out glyphs that stand side by side, with spaces between words and a ^ before a raised number."""
    glyphs = _with_accents_joined(glyphs)
    gaps = [gap_between(*pair) for pair in pairwise(glyphs)]
    letter_spacing = median(gaps) if len(gaps) > 2 else max(gaps, default=0)  # One kerned pair would halve it.
    parts, was_raised = [glyphs[0].text], False
    level = glyphs[0]  # the latest that stands on the line itself
    for (before, glyph), gap in zip(pairwise(glyphs), gaps, strict=True):
        raised = is_raised(glyph, level)
        if raised and not was_raised and glyph.text.isdigit():
            parts.append("^")  # or a footnote's number would become a digit of the amount before it
        elif _has_space(before, glyph, gap, letter_spacing):
            parts.append(" ")
        parts.append(glyph.text)
        was_raised = raised
        if glyph.height >= SMALLER * level.height:
            level = glyph
    # PDFium gives an emoji, and any other character past U+FFFF, as two halves.
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(LIGATURES)


def close_false_gaps(glyphs: Sequence[Glyph]) -> None:
    """Widen the letters whose font gives them too little room, as when bold type is imitated.

    Tight lines have narrow spaces after all sorts of letters. On a page where they follow few, they are none.
    """
    narrow = [(before, glyph) for before, glyph in pairwise(glyphs) if _is_narrow_gap(before, glyph)]
    letters = {before.text for before, glyph in narrow if glyph.text.islower()}
    if len(letters) <= FEW_LETTERS and len(narrow) > 1:
        for before, glyph in narrow:
            if before.text in letters and glyph.left - before.right < NARROW_SPACE * glyph.height:
                before.right = glyph.left


def interleave(glyphs: Iterable[Glyph]) -> list[Glyph] | None:
    """Sort the glyphs of one line from left to right, or return None if one text is printed over another.

    Bold type is often drawn several times, and a printer's driver may draw "19" first and the point of "1.9" later.
    """
    ordered: list[Glyph] = []
    last = None  # the latest that is no accent
    for glyph in sorted(glyphs, key=lambda one: (one.left, one.number)):
        if any(_is_copy(glyph, other) for other in ordered[-3:]):
            continue
        if glyph.text not in SPACING_ACCENTS:
            if last and last.instruction != glyph.instruction and _collide(last, glyph):
                return None
            last = glyph
        ordered.append(glyph)
    return ordered


def has_overlapping_digits(glyphs: Sequence[Glyph]) -> bool:
    """Tell whether a number reaches into the next. It may also be one number, in a font that is too wide."""
    return any(
        before.instruction != glyph.instruction
        and (before.text + glyph.text).isdigit()
        and gap_between(before, glyph) < -KERNED * glyph.height
        for before, glyph in pairwise(glyphs)
    )


def gap_between(one: Glyph, other: Glyph) -> float:
    """Return the width of the gap, whichever is on the left. It is below zero where they overlap."""
    return max(other.left - one.right, one.left - other.right)


def is_raised(glyph: Glyph, beside: Glyph) -> bool:
    rise = beside.baseline - glyph.baseline
    return glyph.height < SMALLER * beside.height and RAISED[0] * beside.height < rise < RAISED[1] * beside.height


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)


def _is_narrow_gap(before: Glyph, glyph: Glyph) -> bool:
    if not TIGHT_SPACE * glyph.height < glyph.left - before.right < THIN_SPACE * glyph.height:
        return False
    if glyph.after_space or glyph.instruction != before.instruction:
        return False
    return before.text.isalpha() and before.text != "f"  # An f reaches over the space after it.


def _has_space(before: Glyph, glyph: Glyph, gap: float, letter_spacing: float) -> bool:
    height = max(before.height, glyph.height) or 1
    gap /= height
    drawn_next, drawn_together = glyph.number == before.number + 1, glyph.instruction == before.instruction
    if gap > SPACE or (glyph.after_space and (drawn_next or gap > TOUCHING)):
        return True
    if before.text.isdigit() and glyph.text in ".," and abs(gap) < THIN_SPACE:
        return False
    if glyph.after_gap:
        is_hidden = before.text == "f" and drawn_together  # An f reaches past its own place, over the gap.
        if gap > TOUCHING or (drawn_next and (gap < -TOUCHING or is_hidden)):
            return True
    pair = before.text + glyph.text
    if pair.isdigit():  # One may be an index, or the end of a text that overflows its cell into an amount.
        shift = abs(glyph.baseline - before.baseline) / height
        return not drawn_together and (gap < -KERNED or max(gap, shift) > SHIFTED)
    if gap <= TOUCHING or gap - letter_spacing / height <= TIGHT_SPACE:
        return False
    is_word = any(map(str.isalpha, pair)) and (drawn_together or not drawn_next)  # PDFium judges the other gaps well.
    return (is_word or before.text == ",") and _is_spaced_script(pair)


def _is_spaced_script(text: str) -> bool:
    return all(unicodedata.east_asian_width(letter) not in "WF" for letter in text)


def _is_copy(glyph: Glyph, other: Glyph) -> bool:
    """The two letters of the ligature "ff" also stand in one place, but one instruction draws them there."""
    if glyph.text != other.text or (glyph.instruction == other.instruction and glyph.left == other.left):
        return False
    reach = min(SHIFTED * glyph.height, (glyph.right - glyph.left) / 2)
    return abs(glyph.left - other.left) <= reach and abs(glyph.baseline - other.baseline) <= SHIFTED * glyph.height


def _collide(one: Glyph, other: Glyph) -> bool:
    return -gap_between(one, other) > min(one.right - one.left, other.right - other.left) / 2 > 0


def _with_accents_joined(glyphs: Sequence[Glyph]) -> Sequence[Glyph]:
    """Put each accent that is drawn by itself onto the letter that it stands over."""
    if not any(glyph.text in SPACING_ACCENTS for glyph in glyphs):
        return glyphs
    joined = list(glyphs)
    for index in reversed(range(len(joined))):
        accent = joined[index]
        if accent.text not in SPACING_ACCENTS:
            continue
        for place in (index - 1, index + 1):
            letter = joined[place] if 0 <= place < len(joined) else accent
            if letter is not accent and letter.text.isalpha() and _collide(letter, accent):
                text = letter.text.replace("ı", "i") + SPACING_ACCENTS[accent.text]
                joined[place] = replace(letter, text=unicodedata.normalize("NFC", text))
                del joined[index]
                break
    return joined
