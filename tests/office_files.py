"""Look into Office files and change their parts, with none of the code by which Langur reads and edits them."""

import io
import re
import zipfile

import openpyxl


def opened(root, *, results=True):
    return openpyxl.load_workbook(root / "books.xlsx", data_only=results)


def values(root, sheet="Ledger", **options):
    return [list(row) for row in opened(root, **options)[sheet].values]


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def patch(root, old, new):
    """Replace text in every part, as another program might have written it."""
    members = parts((root / "books.xlsx").read_bytes())
    assert any(re.search(old, data) for data in members.values())
    with zipfile.ZipFile(root / "books.xlsx", "w") as archive:
        for name, data in members.items():
            archive.writestr(name, re.sub(old, new, data))


def change_parts(path, change):
    with zipfile.ZipFile(path) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, data in parts.items():
            new.writestr(name, change(data))


def strict(xml):
    names = rb"http://schemas.openxmlformats.org/(spreadsheetml|wordprocessingml|officeDocument)/2006/"
    return re.sub(names, rb"http://purl.oclc.org/ooxml/\1/", xml)


def save_package(path, parts):
    with zipfile.ZipFile(path, "w") as package:
        for name, text in parts.items():
            package.writestr(name, text)
