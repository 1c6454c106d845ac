"""Numbers as people write them."""

import math
import re
import unicodedata

CURRENCY = (
    r"[A-Z]{0,2}[$£¥¢฿\u20a0-\u20c0]|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|lei|円|元|원"
    r"|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|INR|BRL|MXN|ZAR|SGD|HKD|KRW|TRY|AED"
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
PLAIN = re.compile(r"-?\d{1,15}(\.(\d\d?|\d{4,}))?")


def read_number(text: str) -> tuple[int | float | None, int | float | None]:
    """What the text means with a decimal point, and with a decimal comma, where it means anything."""
    if plain := PLAIN.fullmatch(text):
        value = _value(text)
        return value, None if plain[1] else value
    match = NUMBER.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-"))
    # Normalising turns "10²" into "102".
    if match is None or any(unicodedata.category(character) == "No" for character in text):
        return None, None
    sign = SIGNS.get("".join(match.group("a", "b", "c", "d")))
    if sign is None:
        return None, None
    exponent = int((match["exponent"] or "e0")[1:]) - 2 * len(match["percent"])

    def reading(mark: str) -> int | float | None:
        if not (digits := DIGITS[mark].fullmatch(match["digits"])):
            return None
        whole = sign + re.sub(r"\D", "", digits[1])
        value = _value(f"{whole}.{digits[2] or 0}e{exponent}") if digits[2] or exponent else int(whole)
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return reading("."), reading(",")


def _value(text: str) -> int | float:
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
