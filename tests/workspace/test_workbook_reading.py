import re
import zipfile
from datetime import date, timedelta
from struct import pack

import openpyxl
import pytest
import xlwt
from office_files import change_parts, save_package, strict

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


def test_a_written_workbook_holds_no_formula(workspace, root):
    workspace.write_table("a.xlsx", [{"a": "=1+1", "b": -5}])
    cells = openpyxl.load_workbook(root / "a.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s"), (-5, "n")]


def test_text_too_long_for_excel_is_refused_rather_than_cut(workspace):
    with pytest.raises(NotDone, match="Excel cannot hold"):
        workspace.write_table("a.xlsx", [{"a": "x" * 40_000}])


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.xlsx"])
def test_a_document_s_name_is_never_taken_for_plain_text(workspace, put, name):
    with pytest.raises(NotDone, match="not a name for plain text"):
        workspace.write_file(name, "hello")
    with pytest.raises(NotDone, match=f"{name}: cannot be read as"):
        workspace.read_file(put(name, "hello"))
    assert workspace.overview() == name


def test_a_formula_with_no_saved_result_is_calculated_or_refused(workspace, root):
    save_book(root / "a.xlsx", Data=[["n"], [1], ["=A2+1"], [5]])
    assert workspace.read_table("a.xlsx", {"n": "number"}) == [{"n": 1}, {"n": 2}, {"n": 5}]

    save_book(root / "a.xlsx", Data=[["name", "n"], ["Ann", "=NOSUCHFUNCTION(1)"]])
    assert workspace.read_table("a.xlsx", {"name": "text"}) == [{"name": "Ann"}]
    assert "Ann\t[formula with no result]" in workspace.read_file("a.xlsx")
    with pytest.raises(NotDone, match="row 2, column 'n' is a formula that cannot be calculated"):
        workspace.read_table("a.xlsx")


def test_a_workbook_s_text_keeps_units_and_names_what_it_leaves_out(workspace, root):
    book = save_book(root / "a.xlsx", Fees=[["rate", "fee", "note"], [0.015, 12.5, "#N/A"]], Old=[["n"], [1]])
    book["Fees"]["A2"].number_format = "0.0%"
    book["Fees"]["B2"].number_format = "[$€-407]#,##0.00"
    book["Fees"]["A1"].comment = openpyxl.comments.Comment("a year", "Ann")
    book["Old"].sheet_state = "hidden"
    book.save(root / "a.xlsx")

    assert "1.5%\t12.5 €\t#N/A\n\n[not read: the hidden sheet 'Old', comments]" in workspace.read_file("a.xlsx")
    assert workspace.read_table("a.xlsx", {"rate": "number"}) == [{"rate": 0.015}]
    assert workspace.read_table("a.xlsx", sheet="Old") == [{"n": "1"}]


@pytest.mark.parametrize("change", [strict, lambda xml: re.sub(b"<fills.*</fills>", b"<fills><fill/></fills>", xml)])
def test_a_workbook_from_another_program_is_read(workspace, root, change):
    save_book(root / "a.xlsx", Data=[["vendor", "n"], ["Fern", 2.5]])
    change_parts(root / "a.xlsx", change)
    assert workspace.read_table("a.xlsx") == [{"vendor": "Fern", "n": "2.5"}]


def save_ods(path, cell):
    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    header = '<table:table-cell office:value-type="string"><text:p>n</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{one}</table:table-row>" for one in (header, cell))
    body = f'<office:spreadsheet><table:table table:name="Data">{rows}</table:table></office:spreadsheet>'
    content = f"<office:document-content {names}><office:body>{body}</office:body></office:document-content>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    save_package(path, {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def test_an_opendocument_sheet_is_read_unless_a_result_is_missing(workspace, root):
    save_ods(root / "a.ods", '<table:table-cell office:value-type="float" office:value="1.234"/>')
    assert workspace.read_table("a.ods", {"n": "number"}) == [{"n": 1.234}]
    save_ods(root / "a.ods", '<table:table-cell table:formula="of:=1+1"/>')
    with pytest.raises(NotDone, match="formula with no saved result"):
        workspace.read_table("a.ods")


@pytest.mark.parametrize(("saved", "read"), [("PT30H05M00S", "30:05:00"), ("-PT01H30M00S", "-01:30:00")])
def test_hours_in_an_opendocument_sheet_read_as_in_excel(workspace, root, saved, read):
    save_ods(root / "a.ods", f'<table:table-cell office:value-type="time" office:time-value="{saved}"/>')
    assert workspace.read_table("a.ods") == [{"n": read}]


def test_a_value_under_a_merged_cell_is_not_read(workspace, root):
    number = 'office:value-type="float" office:value="{}"'.format
    cells = f'<table:table-cell table:number-columns-spanned="3" {number(1)}/>'
    cells += f'<table:covered-table-cell table:number-columns-repeated="2" {number(7)}><text:p>7</text:p>'
    save_ods(root / "a.ods", f"{cells}</table:covered-table-cell><table:table-cell {number(2)}/>")
    save_book(root / "a.xlsx", Data=[["n"], [1, 7, 7, 2]])
    merge = b'</sheetData><mergeCells><mergeCell ref="A2:C2"/></mergeCells>'
    change_parts(root / "a.xlsx", lambda xml: xml.replace(b"</sheetData>", merge))

    for name in ("a.ods", "a.xlsx"):
        assert "1\t\t\t2" in workspace.read_file(name).splitlines()


def test_an_old_excel_file_is_read(workspace, root):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    sheet.write(0, 0, "due")
    sheet.write(1, 0, date(2026, 5, 31), xlwt.easyxf(num_format_str="DD/MM/YY"))
    book.save(root / "a.xls")
    assert workspace.read_table("a.xls", {"due": "date"}) == [{"due": "2026-05-31"}]


def test_a_formula_that_a_script_left_uncalculated_in_an_old_excel_file_is_marked(workspace, root):
    book = xlwt.Workbook()
    book.add_sheet("Only").write(1, 1, xlwt.Formula("1+1"))
    sheet = book.add_sheet("Data")
    for row, cells in enumerate([["n", "double"], [2, xlwt.Formula("A2*2")]]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(root / "a.xls")

    assert workspace.read_file("a.xls").count("\t[formula with no result]") == 2
    assert workspace.read_table("a.xls", {"n": "number"}, sheet="Data") == [{"n": 2}]
    with pytest.raises(NotDone, match="row 2, column 'double' is a formula"):
        workspace.read_table("a.xls", sheet="Data")


def test_a_label_that_is_merged_down_an_opendocument_sheet_holds_for_each_row(workspace, root):
    label = '<table:table-cell table:number-rows-spanned="2" office:value-type="string">'
    label += "<text:p>East</text:p></table:table-cell>"
    amount = '<table:table-cell office:value-type="float" office:value="5"/>'
    save_ods(root / "a.ods", f"{label}{amount}</table:table-row><table:table-row><table:covered-table-cell/>{amount}")
    assert workspace.read_table("a.ods", {"n": "text"}) == [{"n": "East"}] * 2


def test_a_postcode_keeps_its_leading_zeros_in_the_other_formats(workspace, root):
    cell = '<table:table-cell office:value-type="float" office:value="501"><text:p>00501</text:p></table:table-cell>'
    save_ods(root / "a.ods", cell)
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for column, (name, value, code) in enumerate([("n", 501, "00000"), ("m", 7, "000"), ("rate", 0.015, "0.0%")]):
        sheet.write(0, column, name)
        sheet.write(1, column, value, xlwt.easyxf(num_format_str=code))
    book.save(root / "a.xls")

    for name in ("a.ods", "a.xls"):
        assert workspace.read_table(name, {"n": "text"}) == [{"n": "00501"}]
    assert "00501\t007\t1.5%" in workspace.read_file("a.xls")


def binary_records(*records):
    """Write the records of an .xlsb part, each of which is a number and a body of under 128 bytes."""
    heads = {kind: bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) for kind, _ in records}
    return b"".join(heads[kind] + bytes([len(body)]) + body for kind, body in records)


def test_a_binary_workbook_keeps_leading_zeros_and_percent_signs(workspace, root):
    def wide(text):
        return pack("<I", len(text)) + text.encode("utf-16-le")

    named_styles = [(626, pack("<I", 1)), (47, pack("<HH12x", 0, 9))]
    cell_styles = [(617, pack("<I", 3)), *((47, pack("<HH12x", 0, code)) for code in (0, 164, 10))]
    cells = [(5, pack("<IId", 0, 1, 501)), (2, pack("<III", 1, 1, 7 << 2 | 2)), (5, pack("<IId", 2, 2, 0.015))]
    rows = [(0, pack("<I21x", 0)), (5, pack("<IId", 0, 0, 501)), (0, pack("<I21x", 1)), *cells]
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    relation = '<Relationships><Relationship Id="a" Type="{}" Target="{}"/></Relationships>'.format
    parts = {
        "_rels/.rels": relation(f"{kind}/officeDocument", "xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": relation(f"{kind}/worksheet", "worksheets/a.bin"),
        "xl/workbook.bin": binary_records(
            (156, bytes(8) + wide("a") + wide("Data")), (144, b""), (157, b""), (132, b"")
        ),
        "xl/styles.bin": binary_records(
            (615, pack("<I", 1)), (44, pack("<H", 164) + wide("00000")), *named_styles, *cell_styles
        ),
        "xl/worksheets/a.bin": binary_records(
            (148, pack("<4I", 0, 1, 0, 2)), (145, b""), *rows, (146, b""), (130, b"")
        ),
    }
    save_package(root / "a.xlsb", parts)
    assert workspace.read_file("a.xlsb") == "# Data\n501\t\t\n00501\t00007\t1.5%\n"


def test_a_workbook_s_check_boxes_leave_a_mark(workspace, root):
    save_book(root / "a.xlsx", Data=[["Agreed"]])
    with zipfile.ZipFile(root / "a.xlsx", "a") as package:
        package.writestr("xl/ctrlProps/ctrlProp1.xml", '<formControlPr objectType="CheckBox" checked="Checked"/>')
    assert workspace.read_file("a.xlsx").endswith("[not read: form controls]\n")
