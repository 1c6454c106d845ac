"""What Word draws by itself: the numbers of clauses, check boxes, choices and symbols."""

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from office_files import change_parts, save_package, strict

W = nsdecls("w")
CLAUSES = [("decimal", "%1.", ""), ("decimal", "%1.%2", ""), ("lowerLetter", "(%3)", "")]


def with_list(levels):
    """Make a document with one list, whose instances are 101, 102, and 103, which starts again at 1."""
    document = docx.Document()
    numbering = document.part.numbering_part.element
    xml = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
        f'{more}<w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (kind, text, more) in enumerate(levels)
    )
    numbering.insert(0, parse_xml(f'<w:abstractNum {W} w:abstractNumId="99">{xml}</w:abstractNum>'))
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    for number, override in ((101, ""), (102, ""), (103, restart)):
        numbering.append(parse_xml(f'<w:num {W} w:numId="{number}"><w:abstractNumId w:val="99"/>{override}</w:num>'))
    return document


def put_in_list(element, instance, depth):
    place = element.get_or_add_pPr().get_or_add_numPr()
    place.get_or_add_ilvl().val, place.get_or_add_numId().val = depth, instance


@pytest.mark.parametrize(
    ("levels", "items", "labels"),
    [
        (CLAUSES, [(101, 0), (101, 0), (102, 1), (102, 2), (102, 0), (101, 1)], "1. 2. 2.1 (a) 3. 3.1"),
        (CLAUSES, [(101, 0), (101, 0), (103, 0), (101, 0), (103, 0)], "1. 2. 1. 2. 3."),
        ([("upperRoman", "%1", ""), ("decimal", "%1.%2", "<w:isLgl/>")], [(101, 0), (101, 0), (101, 1)], "I II 2.1"),
        (
            [("decimal", "%1.", ""), ("decimalZero", "%2", '<w:lvlRestart w:val="0"/>')],
            [(101, 0), (101, 1), (101, 0), (101, 1)],
            "1. 01 2. 02",
        ),
    ],
)
def test_clauses_have_the_numbers_that_word_shows(workspace, root, levels, items, labels):
    document = with_list(levels)
    for instance, depth in items:
        put_in_list(document.add_paragraph("Clause")._p, instance, depth)
    document.save(root / "a.docx")
    assert workspace.read_file("a.docx").replace("Clause", "").split() == labels.split()


def test_a_heading_is_numbered_on_the_level_of_its_style(workspace, root):
    document = with_list(CLAUSES)
    for depth in (0, 1):
        put_in_list(document.styles[f"Heading {depth + 1}"].element, 101, depth)
    for text, level in (("Terms", 1), ("Price", 2), ("Delivery", 2), ("Law", 1)):
        document.add_heading(text, level)
    document.save(root / "a.docx")
    assert workspace.read_file("a.docx") == "# 1. Terms\n## 1.1 Price\n## 1.2 Delivery\n# 2. Law"


def test_a_deleted_clause_takes_no_number(workspace, root):
    document = with_list(CLAUSES)
    paragraphs = [document.add_paragraph(text)._p for text in ("Price", "", "Law")]
    for paragraph in paragraphs:
        put_in_list(paragraph, 101, 0)
    paragraphs[1].pPr.append(parse_xml(f'<w:rPr {W}><w:del w:id="1" w:author="A"/></w:rPr>'))
    document.save(root / "a.docx")
    assert workspace.read_file("a.docx").split() == ["1.", "Price", "2.", "Law"]


@pytest.mark.parametrize("change", [bytes, strict])
def test_a_form_gives_its_ticks_choices_and_symbols(workspace, root, change):
    document = docx.Document()
    entries = '<w:listEntry w:val="Sales"/><w:listEntry w:val="Legal"/>'
    for label, code, field in (
        ("Urgent", "FORMCHECKBOX", '<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'),
        ("Paid", "FORMCHECKBOX", '<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'),
        ("Signed", "FORMCHECKBOX", '<w:checkBox><w:default w:val="1"/></w:checkBox>'),
        ("Team", "FORMDROPDOWN", f'<w:ddList><w:result w:val="1"/>{entries}</w:ddList>'),
    ):
        paragraph = document.add_paragraph(f"{label}: ")
        for xml in (
            f'<w:fldChar {W} w:fldCharType="begin"><w:ffData>{field}</w:ffData></w:fldChar>',
            f"<w:instrText {W}>{code}</w:instrText>",
            f'<w:fldChar {W} w:fldCharType="end"/>',
        ):
            paragraph.add_run()._r.append(parse_xml(xml))
    document.add_paragraph().add_run("Done: ")._r.append(parse_xml(f'<w:sym {W} w:font="Wingdings" w:char="F0FE"/>'))
    document.save(root / "a.docx")
    change_parts(root / "a.docx", change)

    expected = "Urgent: [x]\nPaid: [ ]\nSigned: [x]\nTeam: Legal\nDone: [symbol: Wingdings F0FE]"
    assert workspace.read_file("a.docx") == expected


def test_a_link_that_is_cut_in_two_reads_as_one(workspace, root):
    document = docx.Document()
    paragraph = document.add_paragraph("See ")
    link = document.part.relate_to("https://example.com/a", docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK, True)
    for part in ("INV-10", "42"):
        xml = f'<w:hyperlink {nsdecls("w", "r")} r:id="{link}"><w:r><w:t>{part}</w:t></w:r></w:hyperlink>'
        paragraph._p.append(parse_xml(xml))
    document.save(root / "a.docx")
    assert workspace.read_file("a.docx") == "See INV-1042 <https://example.com/a>"


def test_rtf_names_its_check_boxes_and_its_doubtful_numbers(workspace, put):
    box = r"{\field{\*\fldinst FORMCHECKBOX}{\fldrslt}}"
    uses = r"{\*\listoverridetable{\listoverride\listid7\ls1}{\listoverride\listid7\ls2}}"
    assert workspace.read_file(put("a.rtf", rf"{{\rtf1 Urgent{box}}}")).endswith("check boxes and drop-down lists]")
    assert "numbers above may be wrong" in workspace.read_file(put("b.rtf", rf"{{\rtf1{uses} Terms}}"))


def test_opendocument_names_its_check_boxes_and_its_doubtful_numbers(workspace, root):
    names = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text", "form", "style")
    )
    levels = "".join(f'<text:list-level-style-number text:level="{n}" style:num-format="1"/>' for n in (1, 2))
    inner = "<text:list><text:list-item><text:p>Price</text:p></text:list-item></text:list>"
    content = f"""<office:document-content {names}>
        <office:automatic-styles><text:list-style style:name="L">{levels}</text:list-style></office:automatic-styles>
        <office:body><office:text><office:forms><form:form><form:checkbox/></form:form></office:forms>
        <text:list text:style-name="L"><text:list-item>{inner}</text:list-item></text:list>
        </office:text></office:body></office:document-content>"""
    parts = {"mimetype": "application/vnd.oasis.opendocument.text", "META-INF/manifest.xml": "<manifest/>"}
    save_package(root / "a.odt", parts | {"content.xml": content})
    assert "[not read: check boxes and drop-down lists, how lists continue" in workspace.read_file("a.odt")
