"""Write into a Word file's text what Word draws there by itself: numbers, check boxes, choices and symbols.

Hidden text gets a mark, or it would pass for part of the text beside it.
"""

import re
import zipfile
from collections.abc import Iterator

from langur.connectors.workspace.readers.style_inheritance import xml_styles_with
from langur.connectors.workspace.readers.word_numbers import Numbering, attribute, is_on, setting
from langur.connectors.workspace.workbook.package import Element, parse_xml
from langur.system.extras import require

DRAWN = re.compile(rb"[<:](?:ffData|sym|numPr|[pr]Style|vanish)\b")


def spelt_out(xml: bytes, package: zipfile.ZipFile) -> bytes:
    """Return a part of the document with all of these as plain text."""
    if not DRAWN.search(xml):
        return xml
    root = parse_xml(xml)
    for symbol in list(root.iter("{*}sym")):
        symbol.addprevious(_text(symbol, f"[symbol: {attribute(symbol, 'font')} {attribute(symbol, 'char')}]"))
    styles = _part(package, "word/styles.xml")
    for run in _hidden_runs(root, xml_styles_with([] if styles is None else styles.iter("{*}style"), _hides)):
        for text in run.iterfind("{*}t"):
            text.text = f"[hidden: {text.text}]" if (text.text or "").strip() else ""
    for field in list(root.iter("{*}ffData")):
        if value := _value(field):
            run = field.getparent().getparent()
            run.addprevious(_run(run, value))
    if (numbering := _part(package, "word/numbering.xml")) is not None:
        _write_numbers(root, Numbering(numbering, styles))
    return bytes(require("lxml.etree", "documents").tostring(root, encoding="UTF-8"))


def _hides(owner: Element) -> bool | None:
    """Return the setting of a style or a run, or None if it has none of its own."""
    return None if owner.find("{*}rPr/{*}vanish") is None else is_on(owner.find("{*}rPr"), "vanish")


def _hidden_runs(root: Element, styles: set[str]) -> Iterator[Element]:
    """A run's own setting wins. A paragraph's style and a run's each reverse it (ECMA-376 part 1, 17.7.3)."""
    for run in root.iterfind(".//{*}r" if styles else ".//{*}r/{*}rPr/{*}vanish/../.."):
        if (is_hidden := _hides(run)) is None:
            paragraph = next(run.iterancestors("{*}p"), run)
            is_hidden = (setting(run, "rPr/rStyle") in styles) != (setting(paragraph, "pPr/pStyle") in styles)
        if is_hidden:
            yield run


def _value(field: Element) -> str | None:
    """Return what a check box or a drop-down list shows. A text field's value is ordinary text already."""
    if (box := field.find("{*}checkBox")) is not None:
        return "[x]" if is_on(box, "default" if box.find("{*}checked") is None else "checked") else "[ ]"
    if (choice := field.find("{*}ddList")) is not None:
        entries = dict(enumerate(choice.iterfind("{*}listEntry")))
        return attribute(entries.get(int(setting(choice, "result") or setting(choice, "default") or 0)), "val")
    return None


def _write_numbers(root: Element, numbering: Numbering) -> None:
    for paragraph in list(root.iter("{*}p")):
        properties = paragraph.find("{*}pPr")
        if properties is None:
            continue
        if not _is_counted(paragraph):
            _take_out_of_list(properties)
        elif numbered := numbering.next_label(paragraph):
            depth, label = numbered
            _take_out_of_list(properties)
            properties.addnext(_run(paragraph, label and f"{'  ' * depth}{label} "))


def _take_out_of_list(properties: Element) -> None:
    for old in properties.findall("{*}numPr"):
        properties.remove(old)
    properties.append(place := _element(properties, "numPr"))
    place.append(instance := _element(properties, "numId"))
    instance.set(_name(properties, "val"), "0")


def _is_counted(paragraph: Element) -> bool:
    """Leave out a paragraph that a tracked change removes, and the copy of a text box that is kept for old programs."""
    is_removed = any(paragraph.find(f"{{*}}pPr/{{*}}rPr/{{*}}{change}") is not None for change in ("del", "moveFrom"))
    return not is_removed and next(paragraph.iterancestors("{*}Fallback"), None) is None


def _part(package: zipfile.ZipFile, name: str) -> Element | None:
    return parse_xml(package.read(name)) if name in package.namelist() else None


def _run(beside: Element, text: str) -> Element:
    run = _element(beside, "r")
    run.append(_text(beside, text))
    return run


def _text(beside: Element, text: str) -> Element:
    element = _element(beside, "t")
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    element.text = text
    return element


def _element(beside: Element, name: str) -> Element:
    return beside.makeelement(_name(beside, name))


def _name(beside: Element, name: str) -> str:
    """Return a name in the namespace of another element. A Strict file has a namespace of its own."""
    return f"{beside.tag.rpartition('}')[0]}}}{name}"
