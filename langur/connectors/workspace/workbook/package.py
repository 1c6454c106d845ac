"""The zip file of a workbook: its parts, and the relationships between them."""

import codecs
import io
import posixpath
import zipfile
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

from langur.connectors.workspace.readers.archive import check_unpacked_size
from langur.system.extras import require

Element: TypeAlias = Any  # of lxml, which comes with an extra

MAX_PARSED_BYTES = 128 * 2**20  # XML takes about fifteen times its size in memory.
CONTENT_TYPES = "[Content_Types].xml"


class Relationship(NamedTuple):
    id: str
    kind: str  # the last word of its type, such as "worksheet"
    part: str
    element: Element


class Package:
    """A part is parsed on first use, and is written anew only if it was parsed and has changed."""

    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        # Names of parts ignore case.
        self._members = {member.filename.lower(): member for member in self._archive.infolist()}
        check_unpacked_size(self._archive)
        self._trees: dict[str, Element] = {}
        self._changed: set[str] = set()
        self._replaced: dict[str, bytes] = {}
        self._parsed_bytes = 0
        self.main = self.related("", "officeDocument")[0]

    def read(self, part: str) -> bytes:
        """Return the part's bytes, with the changes made so far."""
        name = part.lower()
        if name not in self._changed:
            return self._replaced.get(name) or self._archive.read(self._members[name])
        standalone = None if name.endswith(".vml") else True  # Excel writes VML with no declaration.
        return bytes(
            require("lxml.etree", "documents").tostring(self._trees[name], encoding="UTF-8", standalone=standalone)
        )

    def tree(self, part: str) -> Element:
        """Return the part's root element. Call `touch` after changing it."""
        if part.lower() not in self._trees:
            self._parsed_bytes += self._members[part.lower()].file_size
            if self._parsed_bytes > MAX_PARSED_BYTES:
                raise ValueError(f"is too large to change: over {MAX_PARSED_BYTES // 2**20} MB of XML. Split it.")
            self._trees[part.lower()] = parse_xml(self.read(part))
        return self._trees[part.lower()]

    def replace(self, part: str, data: bytes) -> None:
        """Give a part new bytes, in place of any changes to its tree."""
        self._trees.pop(part.lower(), None)
        self._changed.discard(part.lower())
        self._replaced[part.lower()] = data

    def touch(self, part: str) -> None:
        self._changed.add(part.lower())

    def relationships(self, part: str) -> Iterator[Relationship]:
        """Yield the relationships from this part to others in the package. The package itself is ""."""
        if _relationships_part(part).lower() not in self._members:
            return
        for element in self.tree(_relationships_part(part)).iterfind("{*}Relationship"):
            path = posixpath.join("/", posixpath.dirname(part), unquote(element.get("Target")))
            target = posixpath.normpath(path).lstrip("/")
            if element.get("TargetMode") != "External" and target.lower() in self._members:
                yield Relationship(element.get("Id"), element.get("Type").rpartition("/")[2], target, element)

    def related(self, part: str, *kinds: str) -> list[str]:
        return [one.part for one in self.relationships(part) if one.kind in kinds]

    def add(self, kind: str, stem: str, xml: str) -> Relationship:
        """Add a part that belongs to the workbook, under the first free name that starts with `stem`."""
        folder = posixpath.dirname(self.main)
        targets = (f"{stem}{number}.xml" for number in count(1))
        target = next(name for name in targets if posixpath.join(folder, name).lower() not in self._members)
        part = posixpath.join(folder, target)
        self._members[part.lower()], self._trees[part.lower()] = zipfile.ZipInfo(part), parse_xml(xml.encode())
        content_type = f"application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"
        add_child(self.tree(CONTENT_TYPES), "Override", PartName=f"/{part}", ContentType=content_type)

        links = self.tree(_relationships_part(self.main))
        taken = {link.get("Id") for link in links}
        name = next(f"rId{number}" for number in count(1) if f"rId{number}" not in taken)
        main = next(one for one in self.relationships("") if one.part == self.main)
        family = main.element.get("Type").rpartition("/")[0]  # which is another in Strict Open XML
        element = add_child(links, "Relationship", Id=name, Type=f"{family}/{kind}", Target=target)
        for changed in (part, CONTENT_TYPES, _relationships_part(self.main)):
            self.touch(changed)
        return Relationship(name, kind, part, element)

    def remove(self, kind: str) -> None:
        """Remove the workbook's parts of this kind."""
        for one in [one for one in self.relationships(self.main) if one.kind == kind]:
            del self._members[one.part.lower()]
            one.element.getparent().remove(one.element)
            for override in self.tree(CONTENT_TYPES).findall("{*}Override"):
                if override.get("PartName").lower() == f"/{one.part.lower()}":
                    override.getparent().remove(override)
            self.touch(CONTENT_TYPES)
            self.touch(_relationships_part(self.main))

    def to_bytes(self, instead: Mapping[str, bytes] | None = None) -> bytes:
        """Return the zip file. `instead` has other bytes for some of its parts."""
        others = {part.lower(): data for part, data in (instead or {}).items()}
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for name, member in self._members.items():
                data = others.get(name) or self.read(name)
                if name.endswith((".xml", ".rels")):
                    data = data.removeprefix(codecs.BOM_UTF8)  # formualizer refuses a part that has one.
                archive.writestr(zipfile.ZipInfo(member.filename, member.date_time), data, zipfile.ZIP_DEFLATED)
        return output.getvalue()


def namespace_of(element: Element) -> str:
    """Return an element's namespace, which differs between Strict and Transitional files."""
    return str(element.tag[1:].partition("}")[0])


def new_element(beside: Element, name: str, /, **attributes: str) -> Element:
    """Make an element in the namespace of another."""
    return beside.makeelement(f"{{{namespace_of(beside)}}}{name}", attributes)


def add_child(parent: Element, name: str, /, **attributes: str) -> Element:
    parent.append(child := new_element(parent, name, **attributes))
    return child


def is_true(attribute: str | None) -> bool:
    return attribute in ("1", "true")


def _relationships_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def parse_xml(data: bytes) -> Element:
    etree = require("lxml.etree", "documents")
    root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True))
    if root.getroottree().docinfo.doctype:
        raise ValueError("holds a DTD, which an Office file may not. Open it in Office and save it again.")
    return root
