"""Numbers as people write them."""

import math
import re
import unicodedata
from decimal import Decimal

CURRENCY = (
    r"(?:[A-Z]{1,2}[ ]?)?[$£¥¢฿\u20a0-\u20c0]|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|Rp\.?|RM|R|TL|lei|руб\.?|грн\.?|лв\.?|円|元|원"
    r"|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|INR|BRL|MXN|ZAR|SGD|HKD|KRW|TRY|AED"
    r"|RUB|UAH|RON|BGN|ISK|ILS|SAR|EGP|NGN|KES|IDR|MYR|THB|PHP|VND|TWD|RMB|ARS|CLP|COP|PEN"
)
NUMBER = re.compile(
    rf"""(?P<a>[-+(]?) \s*+ (?:{CURRENCY})? \s*+ (?P<b>[-+(]?) \s*
    (?P<digits>[.,]?\d(?:[\d.,'’\ ]*\d)?\.?) (?P<exponent>[eE][-+]?\d{{1,3}})? \s*+ (?P<percent>%?)
    (?P<c>[-)]?) \s*+ (?:{CURRENCY})? \s*+ (?P<d>[-)]?)""",
    re.VERBOSE,
)
# Thousands come in threes, or in India in twos before the last three.
DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?:[,'’ ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?:[.'’ ]\d{3})+)(?:,(\d+))?"),
}
SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
# "12,-" and "12.--" are whole amounts, not negative ones.
NO_CENTS = re.compile(r"(?<=\d)([.,])--?")
# Right-to-left exports put marks of direction around a sign.
RESPELT = str.maketrans("−–—", "---", "\u200e\u200f\u061c")
PLAIN = re.compile(r"-?\d{1,15}(\.(\d\d?|\d{4,}))?")


def read_number(text: str) -> tuple[int | float | None, int | float | None]:
    """Return the number read with a decimal point, and with a decimal comma. A reading that fails is None."""
    point, comma = _spellings(text)
    return _number(point), _number(comma)


def read_decimal(text: str) -> tuple[Decimal | None, Decimal | None]:
    """Like `read_number`, with every digit kept."""
    point, comma = _spellings(text)
    return Decimal(point) if point else None, Decimal(comma) if comma else None


def plain_value(text: str) -> int | float:
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def written_number(text: str) -> float | Decimal:
    """Return a float if it prints exactly as the text, else a `Decimal`, which keeps the last zero of 1.50."""
    value = float(text)
    return value if repr(value) == text else Decimal(text)


def exact_number(text: str) -> float | Decimal:
    """Return a float if it prints as the number that is written, else a `Decimal`."""
    value = float(text)
    return value if repr(value) == text or Decimal(repr(value)) == Decimal(text) else Decimal(text)


def _number(spelling: str | None) -> int | float | None:
    if spelling is None:
        return None
    value = int(spelling) if spelling.lstrip("-").isdecimal() else plain_value(spelling)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _spellings(text: str) -> tuple[str | None, str | None]:
    """Spell a number as Python does, if it has a decimal point and if it has a decimal comma."""
    if plain := PLAIN.fullmatch(text):
        return text, None if plain[1] else text
    match = NUMBER.fullmatch(NO_CENTS.sub(r"\g<1>00", unicodedata.normalize("NFKC", text).translate(RESPELT)))
    # Normalising turns "10²" into "102".
    if match is None or any(unicodedata.category(character) == "No" for character in text):
        return None, None
    sign = SIGNS.get("".join(match.group("a", "b", "c", "d")))
    if sign is None:
        return None, None
    exponent = int((match["exponent"] or "e0")[1:]) - 2 * len(match["percent"])

    def spelling(mark: str) -> str | None:
        if not (digits := DIGITS[mark].fullmatch(match["digits"])):
            return None
        whole, fraction = re.sub(r"\D", "", digits[1]), f".{digits[2]}" if digits[2] else ""
        return sign + whole + fraction + (f"e{exponent}" if exponent else "")

    return spelling("."), spelling(",")
