"""Keep the results of formulas true: calculate them, or take them away."""

import html
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from langur.connectors.workspace.sheet import NO_RESULT
from langur.connectors.workspace.workbook.book import Book
from langur.connectors.workspace.workbook.calculable import FormulaCheck, NotCalculable
from langur.connectors.workspace.workbook.package import Package, is_true
from langur.connectors.workspace.workbook.rewriting import UNKNOWN_ORDER, Rewriter
from langur.connectors.workspace.workbook.worksheet import Worksheet
from langur.errors import LangurError
from langur.system.extras import require

# Searched for in the raw XML, since parsing a large sheet only to find no formula would slow down every read.
_MAY_HOLD_FORMULA = re.compile(rb"[<:]f[\s>/]")
_FORMULA = re.compile(rb"<(?:\w+:)?f(?:\s[^>]*)?(?:(?<=/)>|/>|>([^<]*)</[^>]+>)\s*(?:<(?:\w+:)?v(?:\s[^>]*)?>([^<])|)")
_FORMULA_TEXT = re.compile(rb"(<(?:\w+:)?f(?:\s[^>]*)?(?<!/)>)([^<]+)")
# Without these, a formula differs from Excel's only where a sum should be zero, which shows as a tiny result.
_MAY_DIFFER = re.compile(
    rb"[=<>&]|\b(CEILING|CONCAT|EXACT|FIND|FLOOR|INT|LEFT|LEN|MID|REP|RIGHT|SEARCH|SUBS|SWITCH|TEXT|TRIM|VALUE)\w*\(",
    re.IGNORECASE,
)
_TINY_RESULT = re.compile(rb"v>-?(?:0\.000|[\d.]+[eE]-)")
_DIGITS = re.compile(rb"(?<![#\d])\d++(?![\w.]*\()")  # but not those of a function's name
_BARE_TABLE_REFERENCE = re.compile(rb"(?<![\w\[])(?<!\],)\[")
_COLUMN_FORMULA = re.compile(rb"<((?:\w+:)?calculatedColumnFormula)[^>]*>[^<]*</\1>")
_READS_UNNAMED_SHEETS = re.compile(rb"INDIRECT|:[^!(),]*!", re.IGNORECASE)  # as Jan:Dec!A1 reads Feb
_TEXT_RESULT = re.compile(rb"""\st=["']str["']""")
_ERROR_RESULT = re.compile(rb"""\st=["']e["']""")


def with_fresh_results(data: bytes) -> bytes:
    """Return a workbook in which each formula has a true result, or the text `NO_RESULT`.

    Plain arithmetic is always calculated, since a program that edits a cell need not say that results are out of date.
    Other saved results stand, unless the file shows that they are placeholders.
    """
    with opening(data) as book:
        survey = FormulaSurvey(book)
        if not survey.formulas:
            return data
        check = _checked(book, survey)
        if survey.results_usable and not check.exact:
            return data
        result = _calculate(book, survey, check) if check.calculable else None
        # A new error more likely comes from the engine, as when it meets "1,5" + 1, than from an edit.
        if survey.results_usable and (result is None or result["summary"]["errors"] > survey.errors):
            return data
        return bytes(result["bytes"]) if result else _with_results_replaced(book, NO_RESULT)


def save_calculated(book: Book, *, inputs_changed: bool) -> bytes:
    """Return the bytes of a changed workbook, with new results or, if they cannot be calculated, with none.

    `inputs_changed` says whether the changed sheet has formulas, or any formula names it.
    """
    survey = FormulaSurvey(book)
    if survey.results_usable and not inputs_changed and not any(map(_READS_UNNAMED_SHEETS.search, survey.formulas)):
        return book.package.to_bytes()
    book.calculate_on_opening()
    if not survey.formulas:
        return book.package.to_bytes()
    check = _checked(book, survey)
    result = _calculate(book, survey, check) if check.calculable else None
    return bytes(result["bytes"]) if result else _with_results_replaced(book, None)


@contextmanager
def opening(data: bytes) -> Iterator[Book]:
    """Open a workbook, and report damage that is met while it is in use as a ValueError."""
    try:
        yield Book(data)
    except (ValueError, LangurError):
        raise
    except Exception as error:  # Damage shows as errors of zipfile, zlib and lxml, and as parts that are missing.
        raise ValueError(
            f"cannot be read as an Excel workbook ({type(error).__name__}: {error}). "
            "If it has a password or another format, save a plain copy."
        ) from error


class FormulaSurvey:
    """A workbook's formulas, and whether their saved results may be believed."""

    def __init__(self, book: Book) -> None:
        self.formulas: dict[bytes, bytes] = {}  # one of each kind: copies differ only in their numbers
        self.errors = 0
        self.results_usable = not _asks_for_calculation(book)
        for sheet in book.worksheets:
            xml = book.package.read(sheet.part)
            if _MAY_HOLD_FORMULA.search(xml):
                self._add_formulas(xml)
                self.errors += len(_ERROR_RESULT.findall(xml))

    def _add_formulas(self, xml: bytes) -> None:
        # After the cells come the formulas of sparklines and the like, which have no results.
        for match in _FORMULA.finditer(xml, 0, xml.rfind(b"sheetData>")):
            text = match[1] or b"0"  # A copy of a shared formula has no text.
            self.formulas.setdefault(_DIGITS.sub(b"", text), text)
            if match[2] is None:
                cell = xml[xml.rfind(b"<", 0, match.start()) : match.start()]
                if not _TEXT_RESULT.search(cell):  # whose result may be empty text
                    self.results_usable = False


def _asks_for_calculation(book: Book) -> bool:
    if (settings := book.root.find("{*}calcPr")) is None:
        return False
    manual = settings.get("calcMode") == "manual" and not is_true(settings.get("calcOnSave", "1"))
    return manual or is_true(settings.get("fullCalcOnLoad")) or not is_true(settings.get("calcCompleted", "1"))


def _checked(book: Book, survey: FormulaSurvey) -> FormulaCheck:
    names: dict[str, list[str]] = {}
    for name in book.root.iterfind("{*}definedNames/{*}definedName"):
        names.setdefault(name.get("name").lower(), []).append(name.text or "")
    check = FormulaCheck(names)
    if any(not is_true(one.get("fullPrecision", "1")) for one in book.root.iterfind("{*}calcPr")):
        check.calculable = False  # Excel rounds each number as it is shown.
    for formula in survey.formulas.values():
        check.add(html.unescape(formula.decode()))
    return check


def _calculate(book: Book, survey: FormulaSurvey, check: FormulaCheck) -> dict[str, Any] | None:
    """Return formualizer's report, with the new file as "bytes", or None if it refuses."""
    package = book.package
    _spell_out_tables(book, survey)
    # It refuses a table's column that has a formula which one of its cells lacks. So it sees only those of the cells.
    tables = {part: package.read(part) for sheet in book.worksheets for part in package.related(sheet.part, "table")}
    plain = {part: _COLUMN_FORMULA.sub(b"", xml) for part, xml in tables.items()}
    result = _calculate_bytes(package.to_bytes(plain), book, survey, check)
    if result and plain != tables:
        result["bytes"] = Package(bytes(result["bytes"])).to_bytes(tables)
    return result


def _calculate_bytes(data: bytes, book: Book, survey: FormulaSurvey, check: FormulaCheck) -> dict[str, Any] | None:
    formualizer = require("formualizer", "documents")
    try:
        if not any(map(_MAY_DIFFER.search, [*survey.formulas, *map(str.encode, _definitions(book))])):
            result = dict(formualizer.recalculate_xlsx_bytes(data))
            calculated = Package(bytes(result["bytes"]))
            if not any(_TINY_RESULT.search(calculated.read(sheet.part)) for sheet in book.worksheets):
                return result
        return _calculate_rewritten(Book(data), check)
    # OSError is how it refuses circular references, data tables and whatever else it does not support.
    except (OSError, NotCalculable, RecursionError, formualizer.ParserError, formualizer.TokenizerError):
        return None


def _spell_out_tables(book: Book, survey: FormulaSurvey) -> None:
    """Add what formualizer needs and files may leave out: a sheet's count of tables, and their names in formulas."""
    lacks_names = any(map(_BARE_TABLE_REFERENCE.search, survey.formulas))
    for sheet in book.worksheets:
        if not book.package.related(sheet.part, "table"):
            continue
        if lacks_names:
            Worksheet(book, sheet).qualify_table_references()
        if b"<tableParts>" in book.package.read(sheet.part):
            tables = book.package.tree(sheet.part).find("{*}tableParts")
            tables.set("count", str(len(tables)))
            book.package.touch(sheet.part)


def _calculate_rewritten(book: Book, check: FormulaCheck) -> dict[str, Any]:
    """Calculate a copy of the workbook with its formulas rewritten, and then put its own formulas back."""
    package, parts = book.package, [sheet.part for sheet in book.worksheets]
    with_text = [*parts, package.main, *package.related(package.main, "sharedStrings")]
    texts = (html.unescape(package.read(part).decode(errors="ignore")) for part in with_text)
    rewriter = Rewriter(check, {one for text in texts if not text.isascii() for one in set(text) if not one.isascii()})
    if any(map(rewriter.changes, _definitions(book))):
        raise NotCalculable

    originals: dict[str, list[bytes]] = {part: [] for part in parts}

    def rewritten(part: str, formula: bytes) -> bytes:
        originals[part].append(formula)
        return html.escape(rewriter.rewrite(html.unescape(formula.decode())), quote=False).encode()

    for part in parts:
        _replace_formulas(package, part, partial(rewritten, part))
    result = dict(require("formualizer", "documents").recalculate_xlsx_bytes(package.to_bytes()))
    if UNKNOWN_ORDER in result["summary"].get("error_summary", ()):
        raise NotCalculable
    calculated = Package(bytes(result["bytes"]))
    for part in parts:
        _replace_formulas(calculated, part, partial(next, iter(originals[part])))
    return result | {"bytes": calculated.to_bytes()}


def _replace_formulas(package: Package, part: str, change: Callable[[bytes], bytes]) -> None:
    cells, end, rest = package.read(part).rpartition(b"sheetData>")
    package.replace(part, _FORMULA_TEXT.sub(lambda match: match[1] + change(match[2]), cells) + end + rest)


def _definitions(book: Book) -> list[str]:
    """Return the formulas of the defined names that compute something."""
    texts = (name.text or "" for name in book.root.iterfind("{*}definedNames/{*}definedName"))
    return [text for text in texts if _MAY_DIFFER.search(text.encode())]


def _with_results_replaced(book: Book, text: str | None) -> bytes:
    for sheet in book.worksheets:
        Worksheet(book, sheet).replace_results(text)
    return book.package.to_bytes()
