import re
import zipfile
from datetime import date, timedelta

import docx
import openpyxl
import pypdf
import pytest

from langur.errors import NotDone


def save_book(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_a_workbook_reads_as_it_is_shown(workspace, root):
    rows = [["Report"], [], [None, "Zip", "Total", "Due"], [None, 501, 0.1 + 0.2, date(2024, 1, 2)]]
    book = save_book(root / "a.xlsx", Data=rows)
    book["Data"]["B4"].number_format = "00000"
    book.save(root / "a.xlsx")

    assert workspace.read_table("a.xlsx") == [{"Zip": "00501", "Total": "0.3", "Due": "2024-01-02"}]
    assert workspace.read_table("a.xlsx", {"total": "number"}) == [{"total": 0.3}]
    assert "00501\t0.3\t2024-01-02" in workspace.read_file("a.xlsx")
    assert 'sheet "Data", columns ["", "Zip", "Total", "Due"]' in workspace.overview()


def test_a_merged_label_holds_for_each_of_its_rows_and_a_merged_amount_counts_once(workspace, root):
    rows = [["Region", "Note", "Time", "Fee"], ["East", "a_x000D_\nb", timedelta(hours=26.5), 5], [None, "c"]]
    book = save_book(root / "a.xlsx", Data=rows)
    for cells in ("A2:A3", "D2:D3"):
        book["Data"].merge_cells(cells)
    book.save(root / "a.xlsx")

    read = [list(row.values()) for row in workspace.read_table("a.xlsx")]
    assert read == [["East", "a\nb", "26:30:00", "5"], ["East", "c", "", ""]]


def test_a_sheet_is_chosen_by_its_columns_or_its_name_and_never_guessed(workspace, root):
    save_book(root / "a.xlsx", Jan=[["n", "tax"], [1, 2]], Feb=[["n"], [3]])
    assert workspace.read_table("a.xlsx", {"tax": "number"}) == [{"tax": 2}]
    assert workspace.read_table("a.xlsx", sheet="feb") == [{"n": "3"}]
    with pytest.raises(NotDone, match=r"sheet= one of \['Jan', 'Feb'\]"):
        workspace.read_table("a.xlsx", {"n": "number"})


def test_a_formula_gives_its_saved_result_and_never_passes_for_empty(workspace, root):
    save_book(root / "a.xlsx", Data=[["n"], [1], ["=A2+1"], [5]])
    with pytest.raises(NotDone, match=r"row 3, column 'n': '=A2\+1'"):
        workspace.read_table("a.xlsx", {"n": "number"})

    with zipfile.ZipFile(root / "a.xlsx") as old, zipfile.ZipFile(root / "calculated.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"</f>(<v></v>|<v ?/>)", b"</f><v>2</v>", old.read(name)))
    assert workspace.read_table("calculated.xlsx", {"n": "number"}) == [{"n": 1}, {"n": 2}, {"n": 5}]


def test_a_written_workbook_holds_no_formula(workspace, root):
    workspace.write_table("a.xlsx", [{"a": "=1+1", "b": -5}])
    cells = openpyxl.load_workbook(root / "a.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s"), (-5, "n")]


def test_text_too_long_for_excel_is_refused_rather_than_cut(workspace):
    with pytest.raises(NotDone, match="Excel cannot hold"):
        workspace.write_table("a.xlsx", [{"a": "x" * 40_000}])


def test_a_word_file_gives_paragraphs_and_tables_in_order(workspace, root):
    document = docx.Document()
    document.add_paragraph("Dear ").add_run("Zoë")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["Pens", "12"], strict=True):
        cell.text = text
    document.add_paragraph("Bye")
    document.save(root / "a.docx")
    assert workspace.read_file("a.docx") == "Dear Zoë\nPens\t12\nBye"


def test_a_text_box_is_read_once_and_line_by_line(workspace, root):
    lines = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in (12, 34))
    copies = "".join(f"<mc:{tag}><w:txbxContent>{lines}</w:txbxContent></mc:{tag}>" for tag in ("Choice", "Fallback"))
    names = f'{docx.oxml.ns.nsdecls("w")} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    document = docx.Document()
    box = docx.oxml.parse_xml(f"<mc:AlternateContent {names}>{copies}</mc:AlternateContent>")
    document.add_paragraph().add_run("Due").element.append(box)
    document.save(root / "a.docx")
    assert workspace.read_file("a.docx") == "Due\n12\n34"


def test_a_pdf_gives_its_text_and_a_scan_says_that_it_has_none(workspace, root):
    writer = pypdf.PdfWriter()
    page = writer.add_blank_page(200, 200)
    writer.write(root / "scan.pdf")
    objects, name = pypdf.generic.DictionaryObject, pypdf.generic.NameObject
    font = objects({name("/Subtype"): name("/Type1"), name("/BaseFont"): name("/Helvetica")})
    page[name("/Resources")] = objects({name("/Font"): objects({name("/F"): font})})
    content = pypdf.generic.ContentStream(None, writer)
    content.set_data(b"BT /F 12 Tf 10 100 Td (Invoice 17) Tj ET")
    page.replace_contents(content)
    writer.write(root / "a.pdf")

    assert workspace.read_file("a.pdf") == "Invoice 17"
    with pytest.raises(NotDone, match="OCR"):
        workspace.read_file("scan.pdf")


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.xlsx"])
def test_a_document_s_name_is_never_taken_for_plain_text(workspace, put, name):
    with pytest.raises(NotDone, match="not a name for plain text"):
        workspace.write_file(name, "hello")
    with pytest.raises(NotDone, match=f"{name}: cannot be read as"):
        workspace.read_file(put(name, "hello"))
    assert workspace.overview() == name
