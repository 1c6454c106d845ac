"""Look into books.xlsx with openpyxl, which plays no part in how Langur edits or reads it."""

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
