import io
import re
import zipfile
from datetime import date, timedelta
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
import xlwt
from docx.enum.style import WD_STYLE_TYPE
from PIL import Image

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


def change_parts(path, change):
    with zipfile.ZipFile(path) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, data in parts.items():
            new.writestr(name, change(data))


def strict(xml):
    names = rb"http://schemas.openxmlformats.org/(spreadsheetml|wordprocessingml|officeDocument)/2006/"
    return re.sub(names, rb"http://purl.oclc.org/ooxml/\1/", xml)


@pytest.mark.parametrize("change", [strict, lambda xml: re.sub(b"<fills.*</fills>", b"<fills><fill/></fills>", xml)])
def test_a_workbook_from_another_program_is_read(workspace, root, change):
    save_book(root / "a.xlsx", Data=[["vendor", "n"], ["Fern", 2.5]])
    change_parts(root / "a.xlsx", change)
    assert workspace.read_table("a.xlsx") == [{"vendor": "Fern", "n": "2.5"}]


def save_package(path, parts):
    with zipfile.ZipFile(path, "w") as package:
        for name, text in parts.items():
            package.writestr(name, text)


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


@pytest.mark.parametrize(
    ("name", "kind", "body"),
    [
        ("a.odt", "text", "{}"),
        ("a.odp", "presentation", "<draw:page><draw:frame><draw:text-box>{}</draw:text-box></draw:frame></draw:page>"),
    ],
)
def test_a_raised_number_in_opendocument_stays_apart(workspace, root, name, kind, body):
    spaces = {"office": "office", "text": "text", "style": "style", "draw": "drawing"}
    names = " ".join(f'xmlns:{a}="urn:oasis:names:tc:opendocument:xmlns:{b}:1.0"' for a, b in spaces.items())
    positions = {"A": "super 58%", "B": "33% 58%", "C": "0% 100%"}
    styles = "".join(
        f'<style:style style:name="{style}" style:family="text">'
        f'<style:text-properties style:text-position="{position}"/></style:style>'
        for style, position in positions.items()
    )
    styles += '<style:style style:name="D" style:family="text" style:parent-style-name="A"/>'
    line = " ".join(f'10<text:span text:style-name="{style}">2</text:span>' for style in "ABCD")
    line += "<office:annotation><text:p>7</text:p></office:annotation>"
    content = f"<office:document-content {names}><office:automatic-styles>{styles}</office:automatic-styles>"
    content += f"<office:body><office:{kind}>{body.format(f'<text:p>{line}</text:p>')}</office:{kind}></office:body>"
    parts = {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "META-INF/manifest.xml": "<manifest/>"}
    save_package(root / name, parts | {"content.xml": f"{content}</office:document-content>"})

    assert workspace.read_file(name).endswith("10^2 10^2 102 10^2\n[comment: 7]")


def test_a_raised_number_in_a_book_stays_apart(workspace, root):
    line = '10<sup><i>2</i></sup> 10<span class="a up">3</span> 10<b style="vertical-align: super">4</b> 1<b>5</b>'
    line += ' 10<span class="moved">6</span> 1<span class="low">7</span>'
    item = '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/>'
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="a.opf"/></rootfiles></container>',
        "a.opf": f'<package><manifest>{item}</manifest><spine><itemref idref="a"/></spine></package>',
        "a.css": "p { margin: 0 } span.up { vertical-align: super }",
        "b.css": ".moved { position: relative; top: -0.33em } .low { margin-top: -1px; vertical-align: 0 }",
        "a.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body><p>{line}</p></body></html>',
    }
    save_package(root / "a.epub", parts)

    assert workspace.read_file("a.epub").strip() == "10^2 10^3 10^4 15 10^6 17"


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


@pytest.fixture
def sample(put):
    """Give a file that was made for these tests, and saved in its old format by LibreOffice."""
    return lambda name: put(f"{name}.xz", (Path(__file__).parent / "samples" / f"{name}.xz").read_bytes())


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("plain.doc", "Plain 102"),
        ("full.doc", "[raised numbers: 102 is 10^2, 53 is 5^3]\n[not read: comments, headers and footers]"),
        ("styled.doc", "102 103 104 105\n[raised numbers: 102 is 10^2, 103 is 10^3]"),
        ("full.ppt", "Area 102\n[raised numbers: 102 is 10^2]\n[not read: pictures]"),
        ("full.xls", "1\t\n1\t0\n\n[not read: charts, comments, pictures]\n"),  # with true results of "" and 0
    ],
)
def test_an_old_office_file_names_what_is_left_out(workspace, sample, name, end):
    assert workspace.read_file(sample(name)).endswith(end)


def test_a_raised_number_never_changes_an_amount_in_an_old_word_table(workspace, sample):
    with pytest.raises(NotDone, match=r"5\^3, which would read as 53"):
        workspace.read_table(sample("full.doc"))


@pytest.mark.parametrize("change", [bytes, strict])
def test_a_word_file_gives_paragraphs_and_tables_in_order(workspace, root, change):
    document = docx.Document()
    document.add_paragraph("Dear ").add_run("Zoë_*").bold = True
    table = document.add_table(2, 3)
    for cell, text in zip(table.row_cells(0), ["Item", "Qty", "Amount"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(1, 1)).text = "Shipping"
    table.cell(1, 2).text = "12"
    document.add_paragraph("Bye")
    document.save(root / "a.docx")
    change_parts(root / "a.docx", change)

    assert workspace.read_file("a.docx") == "Dear Zoë_*\nItem\tQty\tAmount\nShipping\t\t12\nBye"
    assert workspace.read_table("a.docx", {"amount": "number"}) == [{"amount": 12}]


def test_a_word_file_keeps_what_gives_its_words_their_meaning(workspace, root):
    Image.new("RGB", (30, 20), "red").save(root / "stamp.png")
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Contract 17"
    document.add_paragraph("Pay in 30 days.", style="List Number")
    clause = document.add_paragraph("Delivery is ", style="List Number")
    clause.add_run("not ").font.strike = True
    document.add_comment(clause.add_run("free."), text="Agreed?")
    equation = f"<m:oMath {docx.oxml.ns.nsdecls('m')}><m:r><m:t>3x=12</m:t></m:r></m:oMath>"
    document.add_paragraph("Solve ")._p.append(docx.oxml.parse_xml(equation))
    document.add_picture(str(root / "stamp.png"))
    document.save(root / "a.docx")

    assert workspace.read_file("a.docx").splitlines() == [
        "1. Pay in 30 days.",
        "2. Delivery is ~~not ~~free.",
        "Solve $3x=12$",
        "[image 1]",
        "[header: Contract 17]",
        "[comment: Agreed?]",
    ]
    assert Image.open(io.BytesIO(workspace.read_image("a.docx", page=1))).size == (30, 20)


def test_a_text_box_is_read_once_and_line_by_line(workspace, root):
    lines = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in (12, 34))
    box = f"<w:txbxContent>{lines}</w:txbxContent>"
    names = (
        f'{docx.oxml.ns.nsdecls("w")} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
        'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape"'
    )
    copies = f'<mc:Choice Requires="wps"><w:drawing>{box}</w:drawing></mc:Choice>'
    copies += f"<mc:Fallback><w:pict>{box}</w:pict></mc:Fallback>"
    document = docx.Document()
    both = docx.oxml.parse_xml(f"<mc:AlternateContent {names}>{copies}</mc:AlternateContent>")
    document.add_paragraph().add_run("Due").element.append(both)
    document.save(root / "a.docx")
    assert workspace.read_file("a.docx") == "Due\n12\n34"


def test_slides_give_their_titles_text_and_notes(workspace, root):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "Results"
    slide.placeholders[1].text = "Sales rose"
    slide.notes_slide.notes_text_frame.text = "Say why"
    deck.save(root / "a.pptx")
    assert workspace.read_file("a.pptx") == "## Results\n- Sales rose\n> Say why"


def test_rich_text_is_read_without_its_markup(workspace, put):
    source = r"{\rtf1\ansi\ansicpg1252{\header Draft}Caf\'e9 {\b open}\par}"
    assert workspace.read_file(put("a.rtf", source)) == "Café open\n[not read: header]"
    assert workspace.read_file("a.rtf", raw=True) == source


def test_a_raised_number_does_not_become_a_digit(workspace, root, put):
    document = docx.Document()
    paragraph = document.add_paragraph("10")
    paragraph.add_run("2").font.superscript = True
    paragraph.add_run(" and 5")
    document.save(root / "a.docx")
    deck = pptx.Presentation()
    title = deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text_frame.paragraphs[0]
    for text, baseline in (("10", "0"), ("2", "30000"), (" and 5", "0")):
        run = title.add_run()
        run.text = text
        run.font._element.set("baseline", baseline)
    deck.save(root / "a.pptx")
    put("a.rtf", r"{\rtf1 10{\super\fs20 2} and 5}")

    for name in ("a.docx", "a.pptx", "a.rtf"):
        assert workspace.read_file(name).endswith("10^2 and 5")


def test_a_number_that_a_word_style_raises_stays_apart(workspace, root):
    document = docx.Document()
    raised, child, plain = (
        document.styles.add_style(name, WD_STYLE_TYPE.CHARACTER) for name in ("Up", "Child", "Flat")
    )
    raised.font.superscript, child.base_style = True, raised
    paragraph = document.add_paragraph()
    for number, style in enumerate((raised, child, plain, raised), 2):
        paragraph.add_run(" 10")
        last = paragraph.add_run(str(number), style)
    last.font.subscript = True
    document.save(root / "a.docx")
    assert workspace.read_file("a.docx").split() == ["10^2", "10^3", "104", "105"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: xml.partition(b"Second!")[0], r"slide2\.xml is not valid XML"),
        (lambda xml: xml.replace(b'"slides/slide2', b'"slides/slide9'), r"slide9\.xml is missing"),
    ],
)
def test_a_damaged_slide_is_not_skipped(workspace, root, change, message):
    deck = pptx.Presentation()
    for title in ("Opening", "Second!"):
        deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = title
    deck.save(root / "a.pptx")
    change_parts(root / "a.pptx", change)
    with pytest.raises(NotDone, match=message):
        workspace.read_file("a.pptx")
