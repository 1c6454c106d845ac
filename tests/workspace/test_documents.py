import io
from pathlib import Path

import docx
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from office_files import change_parts, save_package, strict
from PIL import Image

from langur.errors import NotDone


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
        ("tracked.doc", "[not read: tracked changes (deleted text is read above)]"),
        ("hidden.doc", "[not read: which text is hidden (it is read above)]"),
        ("full.ppt", "Area 102\n[raised numbers: 102 is 10^2]\n[not read: pictures]"),
        ("full.xls", "1\t\n1\t0\n\n[not read: charts, comments, pictures]\n"),  # with true results of "" and 0
    ],
)
def test_an_old_office_file_names_what_is_left_out(workspace, sample, name, end):
    assert workspace.read_file(sample(name)).endswith(end)


def test_a_raised_number_never_changes_an_amount_in_an_old_word_table(workspace, sample):
    with pytest.raises(NotDone, match=r"5\^3, which would read as 53"):
        workspace.read_table(sample("full.doc"))


def test_deleted_or_hidden_text_never_changes_an_amount(workspace, root, put, sample):
    row = r"\trowd\cellx900\cellx1800\intbl {}\cell {}\cell\row".format
    rtf = r"{\rtf1{\stylesheet{\s1\v Form;}}" + row("vendor", "total") + row("Acme", "{%s 99}10") + "}"
    assert workspace.read_table(put("a.rtf", rtf % r"\v0"), {"total": "number"}) == [{"total": 9910}]
    olds = [sample("tracked.doc"), sample("hidden.doc"), put("b.rtf", rtf % r"\deleted"), put("c.rtf", rtf % r"\v")]
    for name in olds:
        with pytest.raises(NotDone, match="deleted or hidden text"):
            workspace.read_table(name)

    document = docx.Document()
    paragraph = document.add_paragraph("10")
    paragraph.add_run("77").font.hidden = True
    paragraph.add_run(" EUR").font.hidden = False
    document.save(root / "a.docx")
    assert workspace.read_file("a.docx") == "10[hidden: 77] EUR"


def test_a_word_table_gives_its_values_however_it_is_laid_out(workspace, root):
    document = docx.Document()
    table = document.add_table(1, 1).cell(0, 0).add_table(3, 4)
    for place, name in enumerate(["region", "fee", "vendor", "total"]):
        table.cell(0, place).paragraphs[0].add_run(name)
        table.cell(0, place).paragraphs[0].style = "Heading 2"
    for place, text in enumerate(["East", "5"]):
        table.cell(1, place).merge(table.cell(2, place)).text = text
    target = document.part.relate_to("mailto:a@example.com", docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK, True)
    link = f'<w:hyperlink {docx.oxml.ns.nsdecls("w", "r")} r:id="{target}"><w:r><w:t>Acme</w:t></w:r></w:hyperlink>'
    table.cell(1, 2).paragraphs[0]._p.append(docx.oxml.parse_xml(link))
    table.cell(2, 2).text, table.cell(1, 3).text, table.cell(2, 3).text = "Bolt", "10", "25"
    table.cell(2, 2).paragraphs[0].style = "Quote"
    document.save(root / "a.docx")

    rows = workspace.read_table("a.docx", {"region": "text", "fee": "number", "vendor": "text", "total": "number"})
    assert [list(row.values()) for row in rows] == [["East", 5, "Acme", 10], ["East", None, "Bolt", 25]]


def test_a_hidden_slide_leaves_a_mark(workspace, root):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Old prices"
    slide.element.set("show", "0")
    deck.save(root / "a.pptx")
    assert workspace.read_file("a.pptx").endswith(
        "Old prices\n[not read: which slides are hidden (they are read above)]"
    )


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


def test_word_text_that_a_style_hides_is_marked(workspace, root):
    document = docx.Document()
    for name, kind in [("Aside", WD_STYLE_TYPE.CHARACTER), ("Guidance", WD_STYLE_TYPE.PARAGRAPH)]:
        base = document.styles.add_style(f"Unseen{name}", kind)
        base.font.hidden = True
        document.styles.add_style(name, kind).base_style = base
    paragraph = document.add_paragraph("10")
    paragraph.add_run("77", style="Aside")
    paragraph.add_run(" EUR", style="Aside").font.hidden = False
    document.add_paragraph("Fill in", style="Guidance").add_run(" shown", style="Aside")
    document.save(root / "a.docx")
    assert workspace.read_file("a.docx") == "10[hidden: 77] EUR\n[hidden: Fill in] shown"


@pytest.mark.parametrize("name", ["hidden_run", "hidden_paragraph", "hidden_unused"])
@pytest.mark.parametrize("ending", ["doc", "odt"])
def test_other_formats_say_that_a_style_hides_text_if_it_is_used(workspace, sample, name, ending):
    assert ("which text is hidden" in workspace.read_file(sample(f"{name}.{ending}"))) == (name != "hidden_unused")
