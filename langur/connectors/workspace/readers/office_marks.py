"""What anydoc leaves out of a document, or may get wrong."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from langur.connectors.workspace.readers import legacy
from langur.connectors.workspace.readers.findings import DELETED_TEXT, FORM_FIELDS, HIDDEN_TEXT, Findings
from langur.connectors.workspace.readers.style_inheritance import xml_styles_with
from langur.connectors.workspace.readers.word import spelt_out
from langur.connectors.workspace.readers.word_numbers import attribute

# Text outside the body: its label, the parts that hold it, and the elements whose text it is.
MARGINS = (
    ("header", r"word/header\d*\.xml", ".//{*}p"),
    ("footer", r"word/footer\d*\.xml", ".//{*}p"),
    ("comment", r"word/comments\.xml", ".//{*}comment"),
    ("comment", r"ppt/comments/[^/]+\.xml", ".//{*}cm"),
    ("header", r"styles\.xml", ".//{*}master-page/{*}header"),
    ("footer", r"styles\.xml", ".//{*}master-page/{*}footer"),
    ("comment", r"content\.xml", ".//{*}annotation"),
)
RTF_MARGINS = re.compile(rb"\{(?:\\\*)?\\(header|footer|annotation)[lrf]?\b")
RTF_LIST_USES = re.compile(rb"\\listoverride\s*\\listid(-?\d+)")
CHOICES = re.compile(rb"FORM(?:CHECKBOX|DROPDOWN)|<form:(?:checkbox|radio|listbox|combobox)\b")
# An entry in the list of styles ends with a semicolon, and formats no text yet.
RTF_UNSEEN = re.compile(rb"(?<!\\)\\(deleted|v)1?(?![a-z\d])[^{}]*+(?<!;)")
HIDDEN_STYLE = re.compile(rb'<style:text-properties\b[^>]*text:display="none"')
STYLE_USES = re.compile(rb'[:-]style-name="([^"]*)"')
HIDDEN_SLIDE = re.compile(rb'<p:sld\b[^>]*\sshow="(?:0|false)"|presentation:visibility="hidden"')
SLIDES = re.compile(r"ppt/slides/[^/]+\.xml|content\.xml")
LIST_NUMBERS = "how lists continue each other (their numbers above may be wrong)"
NOT_SHOWN = {"instrText", "delText", "drawing", "pict"}  # field codes, deleted text, and the sizes of shapes


def survey(data: bytes, package: zipfile.ZipFile) -> Findings:
    found = legacy.survey(data)
    parts = package.namelist()
    if data.startswith(b"{\\rtf"):
        found.unread.update(name.decode() for name in RTF_MARGINS.findall(data))
        found.unread.update(HIDDEN_TEXT if word == b"v" else DELETED_TEXT for word in RTF_UNSEEN.findall(data))
        if len(uses := RTF_LIST_USES.findall(data)) > len(set(uses)):
            found.unread.add(LIST_NUMBERS)
        if CHOICES.search(data):
            found.unread.add(FORM_FIELDS)
    elif "content.xml" in parts:
        content = package.read("content.xml")
        if CHOICES.search(content):
            found.unread.add(FORM_FIELDS)
        if HIDDEN_STYLE.search(content) or _uses_hidden_style(content, package):
            found.unread.add(HIDDEN_TEXT)
    if any(HIDDEN_SLIDE.search(package.read(part)) for part in filter(SLIDES.fullmatch, parts)):
        found.unread.add("which slides are hidden (they are read above)")
    return found


def _uses_hidden_style(content: bytes, package: zipfile.ZipFile) -> bool:
    """Tell whether an OpenDocument file's content has one of the named styles that hide their text."""

    def hides(style: ElementTree.Element) -> bool | None:
        display = attribute(style.find("{*}text-properties"), "display")
        return display == "none" if display else None

    if "styles.xml" not in package.namelist() or not HIDDEN_STYLE.search(xml := package.read("styles.xml")):
        return False
    hidden = xml_styles_with(ElementTree.fromstring(xml).iterfind("{*}styles/{*}style"), hides)
    return any(name.decode() in hidden for name in STYLE_USES.findall(content))


def margins(package: zipfile.ZipFile) -> Iterator[str]:
    for label, parts, elements in MARGINS:
        for part in sorted(filter(re.compile(parts).fullmatch, package.namelist())):
            xml = spelt_out(package.read(part), package) if part.startswith("word/") else package.read(part)
            for element in ElementTree.fromstring(xml).iterfind(elements):
                if words := " ".join("".join(_element_text(element)).split()):
                    yield f"[{label}: {words}]"


def _element_text(element: ElementTree.Element) -> Iterator[str]:
    tag = element.tag.rpartition("}")[2]
    if tag in NOT_SHOWN:
        return
    if tag in ("p", "tab", "br", "s"):
        yield " "
    yield element.text or ""
    for child in element:
        yield from _element_text(child)
        yield child.tail or ""
