"""Dates as people write them."""

import re
import unicodedata
from datetime import date, timedelta

# English, German, French, Spanish, Italian, Portuguese and Dutch, without accents. Any start of three
# letters or more that fits one month names it.
MONTHS = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
MONTH = "|".join(f"{name}|{name[:3]}" for names in MONTHS for name in names.split())
DATE_IN_TEXT = re.compile(rf"\d[-/.]\d\d?[-/.]\d|\d(st|nd|rd|th)?\W+({MONTH})\b|\b({MONTH})\W+\d")
WEEKDAY = re.compile(r"mo|tu|we|th|fr|sa|su|di|mi|do|so|lu|ma|me|je|ve|ju|vi|gi|se|te|qu|wo|vr|za|zo")
# With what leads up to it, and "p.m.", "Uhr" or the time zone after it.
TIME = re.compile(r"(t|,? (at |as? |a las |um |om )?)\d\d?[:h]\d\d(:\d\d([.,]\d+)?)?[^\d+-]*([+-][\d:]{1,5}\D*)?$")
FILLER = re.compile(r"(?<=\d)(st|nd|rd|th|er)\b|\b(of|de)\b")
SPREADSHEET_EPOCH = date(1899, 12, 30)


def read_date(text: str) -> tuple[str | None, str | None]:
    """Return the ISO date read day first, and read month first. A reading that is no date is None."""
    text = FILLER.sub(" ", TIME.sub("", _plain(text)))
    if serial := re.fullmatch(r"([1-7]\d{4})([.,]\d+)?", text):
        only: str | None = (SPREADSHEET_EPOCH + timedelta(int(serial[1]))).isoformat()
        return only, only
    parts = re.findall(r"[^-/.,\s年月日]+", text)
    match parts[1:] if len(parts) == 4 and WEEKDAY.match(parts[0]) else parts:
        case [digits] if len(digits) == 8:
            only = _day(digits[:4], digits[4:6], digits[6:])
        case [year, month, day] if len(year) == 4 and year.isdecimal():
            only = _day(year, month, day)
        case [day, month, year] if month.isalpha():
            only = _day(year, month, day)
        case [month, day, year] if month.isalpha():
            only = _day(year, month, day)
        case [first, second, year]:
            return _day(year, second, first), _day(year, first, second)
        case _:
            only = None
    return only, only


def mentions_date(text: str) -> bool:
    """Tell whether a sentence has a date in it, such as 3.5.2026 or "3 May"."""
    return DATE_IN_TEXT.search(_plain(text)) is not None


def _plain(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(c))


def _day(year: str, month: str, day: str) -> str | None:
    if not re.fullmatch(r"\d\d|[1-9]\d{3}", year):
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return date(century + int(year), _month(month), int(day)).isoformat()
    except (ValueError, OverflowError):
        return None


def _month(name: str) -> int:
    fitting = [number for number, names in enumerate(MONTHS, 1) if f" {name}" in f" {names}"]
    return fitting[0] if len(name) >= 3 and len(fitting) == 1 else int(name)
