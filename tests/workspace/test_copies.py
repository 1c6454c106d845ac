"""Copying files, and asking about them."""

import os
from datetime import datetime
from email.message import EmailMessage
from gzip import compress

import pytest

from langur import Langur, Untrusted
from langur.connectors.untrusted_files import mark
from langur.errors import NotDone


def test_a_copy_has_the_same_bytes_and_never_replaces_another_file(workspace, root, put):
    put("in/a.bin", b"\0\xff")
    assert [workspace.copy_file("in/a.bin", "out/") for _ in range(2)] == ["out/a.bin"] * 2
    with pytest.raises(NotDone, match=r"out/a\.bin already exists"):
        workspace.copy_file(put("b.bin", b"other"), "out/a.bin")
    assert (root / "out/a.bin").read_bytes() == (root / "in/a.bin").read_bytes() == b"\0\xff"


def test_an_attachment_is_saved_as_it_was_sent_and_keeps_its_email_s_mark(workspace, root, put):
    message, packed = EmailMessage(), compress(b"n\n1\n")
    message["Subject"] = "May"
    message.add_attachment(packed, maintype="application", subtype="gzip", filename="bill #2.csv.gz")
    mark(root / put("may.eml", message.as_bytes()))
    assert workspace.copy_file("may.eml#bill #2.csv.gz", "out/") == "out/bill #2.csv.gz"
    assert (root / "out/bill #2.csv.gz").read_bytes() == packed
    assert workspace.read_table("out/bill #2.csv.gz") == Untrusted([{"n": "1"}])


def test_a_form_is_copied_filled_in_previewed_and_undone(workspace, root, table):
    table(["Customer:"])
    plan = "copy_file('books.xlsx', 'out/1.xlsx')\nset_cells('out/1.xlsx', {'B1': 'Acme'})"
    agent = Langur(plan=plan).use(workspace)
    assert "+Customer:\tAcme" in agent.preview().writes[1].diff
    assert not (root / "out").exists()
    agent.run()
    assert ["Acme" in workspace.read_file(name) for name in ("out/1.xlsx", "books.xlsx")] == [True, False]
    assert agent.undo() == ["out/1.xlsx"]


def test_a_file_s_size_and_local_time(workspace, root, put):
    then = datetime(2026, 5, 4, 9, 30).timestamp()
    os.utime(root / put("a.txt", "four"), (then, then))
    assert workspace.file_info("a.txt") == {"size": 4, "modified": "2026-05-04T09:30:00"}


def test_the_visible_sheets_are_listed_in_order(workspace, book, put):
    with book(["n"], [1]) as (made, _):
        made.add_worksheet("Old").hide()
        made.add_worksheet("Empty")
    assert workspace.list_sheets("books.xlsx") == ["Ledger", "Empty"]
    assert workspace.list_sheets(put("a.csv", "n\n1\n")) == []
