"""Prepare a document for anydoc, which skips a damaged part in silence and reads 10² as 102."""

import posixpath
import re
import zipfile
from collections.abc import Iterable
from xml.etree import ElementTree
from xml.parsers import expat

from langur.connectors.workspace.readers.archive import HAS_PASSWORD, with_parts
from langur.connectors.workspace.readers.style_inheritance import xml_styles_with
from langur.connectors.workspace.readers.word import spelt_out
from langur.connectors.workspace.readers.word_numbers import attribute, setting
from langur.connectors.workspace.sheet import Unreadable

TEXT_PARTS = re.compile(r"word/(document\d*|footnotes|endnotes)\.xml|ppt/slides/[^/]+\.xml|content\.xml")
MANIFEST = "META-INF/manifest.xml"
SLIDE_LIST = "ppt/_rels/presentation.xml.rels"
# Each ends where the text of a raised number begins.
RAISED_IN_XML = rb"""
    (?: <w:vertAlign\ w:val="superscript"\s*/> | <w:rStyle\ w:val="%s"\s*/> | <a:rPr\b[^>]*\bbaseline="[1-9][^>]*> )
    (?: <(?!/[wa]:r>|/w:pPr>|/a:fld>|w:vertAlign\ w:val="(?:baseline|subscript))[^>]*> | \s )*?
    <[wa]:t(?:\s[^>]*)?> (?=(?:[-+]|\xe2\x88\x92)?\d)"""
RAISED_IN_RTF = re.compile(rb"\\super(?:\s*\\[a-z]+-?\d*+)*\s(?=-?\d)")
RAISED_IN_CSS = rb"vertical-align\s*:\s*(?:super|[0.]*[1-9])|(?<![\w-])top\s*:\s*-"
RAISED_POSITION = re.compile(r"super|\+?0*[1-9]")
UP_TO_NUMBER = rb"(?:<[^/>][^>]*>)*+(?=(?:[-+]|\xe2\x88\x92)?\d)"  # past the tags that open, to a digit or its sign
OPENDOCUMENT_COMMENT = re.compile(rb"<office:annotation(?:\s[^>]*)?(?<!/)>.*?</office:annotation>", re.DOTALL)
EPUB_CONTAINER = "META-INF/container.xml"
EPUB_PAGES = re.compile(r".+\.(x?html?|xml)", re.IGNORECASE)


def check_parts(package: zipfile.ZipFile) -> None:
    """Refuse a package in which a part that holds text is damaged, missing or encrypted."""
    if damaged := package.testzip():
        raise Unreadable(f"is damaged: its part {damaged} does not match its checksum.")
    parts = package.namelist()
    if MANIFEST in parts and b"encryption-data" in package.read(MANIFEST):
        raise Unreadable(HAS_PASSWORD)
    for part in filter(TEXT_PARTS.fullmatch, parts):
        try:
            expat.ParserCreate().Parse(package.read(part), True)
        except expat.ExpatError as error:
            raise Unreadable(f"is damaged: its part {part} is not valid XML ({error}).") from error
    if SLIDE_LIST in parts:
        for relation in ElementTree.fromstring(package.read(SLIDE_LIST)):
            part = posixpath.normpath(posixpath.join("/ppt", relation.get("Target", "")))[1:]
            if relation.get("Type", "").endswith("/slide") and part not in parts:
                raise Unreadable(f"is damaged: its part {part} is missing.")


def prepared(data: bytes, package: zipfile.ZipFile) -> bytes:
    """Return the document with a ^ before each raised number, Word's numbers and ticks as text, and no comments."""
    if data.startswith(b"{\\rtf"):
        return RAISED_IN_RTF.sub(rb"\g<0>^", data)
    parts = package.namelist()
    if EPUB_CONTAINER in parts:
        pattern, parts = _raised_in_epub(package), list(filter(EPUB_PAGES.fullmatch, parts))
    else:
        pattern = _raised_in_opendocument(package) if "content.xml" in parts else _raised_in_office(package)
        parts = list(filter(TEXT_PARTS.fullmatch, parts))
    changed = {}
    for part in parts:
        original = package.read(part)
        xml = pattern.sub(rb"\g<0>^", OPENDOCUMENT_COMMENT.sub(b"", original))
        if part.startswith("word/"):
            xml = spelt_out(xml, package)
        if xml != original:
            changed[part] = xml
    return with_parts(package, changed) if changed else data


def _raised_in_office(package: zipfile.ZipFile) -> re.Pattern[bytes]:
    def raises(style: ElementTree.Element) -> bool | None:
        position = setting(style, "rPr/vertAlign")
        return position == "superscript" if position else None

    names = _any_of(name.encode() for name in xml_styles_with(_styles(package, "word/styles.xml"), raises))
    return re.compile(RAISED_IN_XML % names, re.VERBOSE)


def _raised_in_opendocument(package: zipfile.ZipFile) -> re.Pattern[bytes]:
    def raises(style: ElementTree.Element) -> bool | None:
        position = attribute(style.find("{*}text-properties"), "text-position")
        return bool(RAISED_POSITION.match(position)) if position else None

    styles = [*_styles(package, "styles.xml"), *_styles(package, "content.xml")]  # The content's own win.
    by_name = {attribute(one, "name"): one for one in styles if attribute(one, "family") == "text"}
    names = _any_of(name.encode() for name in xml_styles_with(by_name.values(), raises))
    return re.compile(rb"""<text:span\s[^>]*text:style-name=["']%s["'][^>]*(?<!/)>%s""" % (names, UP_TO_NUMBER))


def _raised_in_epub(package: zipfile.ZipFile) -> re.Pattern[bytes]:
    classes = set()
    for part in package.namelist():
        if part.lower().endswith(".css") or EPUB_PAGES.fullmatch(part):
            for rule in package.read(part).split(b"}"):
                selectors, _, body = rule.rpartition(b"{")
                if selectors and re.search(RAISED_IN_CSS, body):
                    classes.update(re.findall(rb"\.([\w-]+)\s*(?:,|$)", selectors))
    by_class = rb"""class=["'](?:[^"'>]*\s)?%s["'\s]""" % _any_of(classes)
    opening = rb"<(?:sup\b|\w+\s[^>]*(?:%s|%s))[^>]*(?<!/)>" % (by_class, RAISED_IN_CSS)
    return re.compile(opening + UP_TO_NUMBER)


def _styles(package: zipfile.ZipFile, part: str) -> list[ElementTree.Element]:
    return ElementTree.fromstring(package.read(part)).findall(".//{*}style") if part in package.namelist() else []


def _any_of(names: Iterable[bytes]) -> bytes:
    """Return a pattern for any of these names, which matches nothing if there is none."""
    return b"(?:%s)" % (b"|".join(map(re.escape, names)) or b"(?!)")
