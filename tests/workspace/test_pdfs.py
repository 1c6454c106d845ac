import io
import random

import pypdf
import pytest
from model_server import ModelServer
from PIL import Image
from pypdf.annotations import Highlight, Rectangle
from pypdf.generic import ArrayObject, DecodedStreamObject, NameObject, NumberObject
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from langur import Langur
from langur.errors import NotDone


@pytest.fixture
def canvas(root):
    return Canvas(str(root / "a.pdf"), pagesize=(600, 800))


def draw_scan(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (60, 80), 200)), 0, 0, 600, 800)


def words(text):
    return [line.split() for line in text.splitlines()]


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_a_table_reads_row_by_row_in_whatever_order_it_was_drawn(workspace, canvas, angle):
    rng = random.Random(angle)
    rows = [[f"{rng.uniform(1, 999):.2f}" for _ in range(4)] for _ in range(8)]
    cells = [(x, y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)]
    canvas.translate(300, 400)
    canvas.rotate(angle)
    for x, y, cell in rng.sample(cells, len(cells)):
        canvas.drawString(50 * x, -16 * y, cell)
    canvas.save()
    assert words(workspace.read_file("a.pdf")) == rows


def test_an_amount_stays_under_its_heading_when_the_cell_before_it_is_empty(workspace, canvas):
    for y, row in enumerate([["Text", "Debit", "Credit"], ["Rent", "900.00", ""], ["Wages", "", "750.00"]]):
        for x, cell in enumerate(row):
            canvas.drawString(50 + 150 * x, 700 - 20 * y, cell)
    canvas.save()
    header, rent, wages = workspace.read_file("a.pdf").splitlines()
    assert (rent.index("900.00"), wages.index("750.00")) == (header.index("Debit"), header.index("Credit"))


def test_columns_of_prose_are_read_one_after_the_other(workspace, canvas):
    lines = [f"this is line {number} of it" for number in range(16)]
    for number, line in enumerate(lines):
        canvas.drawString(50 + 250 * (number // 8), 700 - 14 * (number % 8), line)
    canvas.save()
    assert words(workspace.read_file("a.pdf")) == [line.split() for line in lines]


def test_a_footnote_s_number_does_not_become_a_digit(workspace, canvas):
    line = canvas.beginText(50, 700)
    line.textOut("1,250")
    line.setFont("Helvetica", 7)
    line.setRise(4)
    line.textOut("12")
    canvas.drawText(line)
    canvas.save()
    assert workspace.read_file("a.pdf") == "1,250^12"


def test_a_form_s_values_stand_beside_their_labels(workspace, canvas):
    for y, label in ((700, "Name:"), (660, "Urgent:"), (620, "Team:")):
        canvas.drawString(50, y, label)
    canvas.acroForm.textfield(name="name", value="Noor", x=150, y=695, height=18)
    canvas.acroForm.checkbox(name="urgent", checked=True, x=150, y=655, size=14)
    canvas.acroForm.choice(name="team", value="2", options=[("Sales", "1"), ("Legal", "2")], x=150, y=615, height=18)
    canvas.textAnnotation("Check this", Rect=(400, 700, 420, 720))
    canvas.save()
    expected = "Name: Noor\nUrgent: [x]\nTeam: Legal\n[comment: Check this]"
    assert words(workspace.read_file("a.pdf")) == words(expected)


def test_scanned_pages_and_pictures_leave_a_mark(workspace, canvas):
    canvas.drawString(50, 700, "Lease")
    canvas.drawImage(ImageReader(Image.new("L", (5, 5))), 500, 700, 20, 20)
    canvas.showPage()
    draw_scan(canvas)
    canvas.drawString(50, 20, "Copy")
    canvas.save()

    assert workspace.read_file("a.pdf").splitlines() == [
        "Lease",
        "[not read on page 1: 1 image]",
        "",
        "Copy",
        "[not read: page 2 is a scan or a drawing; read_image(path, page=2) shows it]",
    ]
    assert workspace.overview().startswith("a.pdf (scanned pages [2]: use read_image)")


def test_a_scan_is_refused_as_text_and_read_as_pictures(workspace, canvas):
    for _ in range(2):
        draw_scan(canvas)
        canvas.showPage()
    canvas.save()

    with pytest.raises(NotDone, match="read_image"):
        workspace.read_file("a.pdf")
    page = Image.open(io.BytesIO(workspace.read_image("a.pdf", page=2)))
    assert (page.size, page.getpixel((9, 9))) == ((1500, 2000), (200, 200, 200))
    assert len(workspace.read_image("a.pdf")) == 2
    with pytest.raises(NotDone, match=r"has no page 0\. Pass page= from 1 to 2"):
        workspace.read_image("a.pdf", page=0)


def test_the_overview_finds_one_scan_among_many_typed_files(workspace, root, canvas):
    canvas.drawString(50, 700, "Invoice")
    canvas.save()
    for number in range(10):
        (root / f"b{number}.pdf").write_bytes((root / "a.pdf").read_bytes())
    Image.new("L", (60, 80)).save(root / "b7.pdf")
    assert '1 more of them hold scans: use read_image for ["b7.pdf"]' in workspace.overview()


def test_an_encrypted_file_opens_unless_it_needs_a_password(workspace, root, canvas):
    canvas.drawString(50, 700, "Statement")
    canvas.save()
    for name, password in (("open.pdf", ""), ("locked.pdf", "sesame")):
        writer = pypdf.PdfWriter(clone_from=root / "a.pdf")
        writer.encrypt(password, "owner", algorithm="AES-256")
        writer.write(root / name)

    assert workspace.read_file("open.pdf") == "Statement"
    with pytest.raises(NotDone, match="protected by a password"):
        workspace.read_file("locked.pdf")


def test_text_that_overflows_its_cell_is_kept_apart_from_the_next_amount(workspace, canvas):
    canvas.drawString(50, 700, "Paid in 2016")
    canvas.drawString(48 + canvas.stringWidth("Paid in 2016"), 700, "1075")
    canvas.save()
    text, mark = workspace.read_file("a.pdf").splitlines()
    assert text == "Paid in 2016 1075"
    assert "overlapping text" in mark


@pytest.mark.parametrize("seed", range(3))
def test_characters_are_read_once_and_in_place_however_often_and_late_they_are_drawn(workspace, canvas, seed):
    rng, line = random.Random(seed), "All fees: 1,100.25 for May 15"
    strokes = [(index, shift) for index in range(len(line)) for shift in rng.sample([0, 0.1, 0.3], rng.randint(1, 3))]
    for index, shift in rng.sample(strokes, len(strokes)):
        canvas.drawString(50 + canvas.stringWidth(line[:index]) + shift, 700, line[index].strip())
    canvas.save()
    assert workspace.read_file("a.pdf") == line


def test_tight_words_stay_apart_and_spaced_letters_stay_together(workspace, canvas):
    for y, spacing in ((700, -0.2), (650, 1.5)):
        line = canvas.beginText(50, y)
        line.setCharSpace(spacing)
        canvas.drawText(line)
        canvas.addLiteral(f"BT 50 {y} Td [(rate) -105 (due) -105 (today,) -105 (12)] TJ ET")
    canvas.save()
    assert words(workspace.read_file("a.pdf")) == [["rate", "due", "today,", "12"]] * 2


def test_slanted_type_stays_in_its_line(workspace, canvas):
    canvas.drawString(50, 720, "A heading comes first")
    canvas.drawString(50, 680, "and this comes last")
    canvas.transform(1, 0, 0.33, 1, 50, 700)
    canvas.drawString(0, 0, "Credit 1,250")
    canvas.save()
    assert words(workspace.read_file("a.pdf"))[1] == ["Credit", "1,250"]


def test_an_accent_that_is_drawn_by_itself_joins_its_letter(workspace, canvas):
    canvas.drawString(50, 700, "Muller")
    canvas.drawString(51 + canvas.stringWidth("M"), 700, "¨")
    canvas.save()
    assert workspace.read_file("a.pdf") == "Müller"


@pytest.mark.parametrize(("code", "sign"), [(b"0035", "\ufffd"), (b"F0FE", "\uf0fe")])
def test_a_sign_that_its_font_calls_a_digit_or_nothing_is_marked(workspace, root, canvas, code, sign):
    line = canvas.beginText(50, 700)
    for font, text in (("Helvetica", "A "), ("Courier", "_"), ("Helvetica", "15% B "), ("Courier", "=")):
        line.setFont(font, 12)
        line.textOut(text)
    canvas.drawText(line)
    canvas.save()
    writer = pypdf.PdfWriter(clone_from=root / "a.pdf")
    (names := DecodedStreamObject()).set_data(b"2 beginbfchar <5F> <0032> <3D> <%b> endbfchar" % code)
    fonts = (font.get_object() for font in writer.pages[0]["/Resources"]["/Font"].values())
    next(font for font in fonts if font["/BaseFont"] == "/Courier")[NameObject("/ToUnicode")] = writer._add_object(
        names
    )
    writer.write(root / "a.pdf")

    text, mark = workspace.read_file("a.pdf").splitlines()
    assert text == f"A −15% B {sign}"
    assert "whose font does not name them" in mark


def test_texts_that_cover_each_other_are_not_mixed_and_are_marked(workspace, canvas):
    canvas.drawString(50, 700, "Rent for May")
    canvas.drawString(90, 700, "1075")
    canvas.save()
    text, mark = workspace.read_file("a.pdf").splitlines()
    assert text == "Rent for May 1075"
    assert "overlapping text" in mark


def test_text_that_ocr_laid_over_a_scan_is_marked(workspace, canvas):
    canvas.drawString(50, 700, "Total 78.84", mode=3)
    canvas.save()
    assert "comes from OCR and may be wrong" in workspace.read_file("a.pdf")


def test_mirrored_text_is_marked(workspace, canvas):
    canvas.scale(-1, 1)
    canvas.drawString(-300, 700, "Transfer")
    canvas.save()
    assert "mirrored text" in workspace.read_file("a.pdf")


def test_every_page_of_a_scan_reaches_the_model(workspace, canvas):
    for shade in (100, 200):
        canvas.drawImage(ImageReader(Image.new("L", (60, 80), shade)), 0, 0, 600, 800)
        canvas.showPage()
    canvas.save()
    with ModelServer("A lease") as server:
        plan = 'return think("What is this?", workspace.read_image("a.pdf"))'
        assert Langur(plan=plan, llm_config=server.config()).use(workspace).run().value == "A lease"
    assert str(server.requests[0]).count("image/png") == 2


@pytest.mark.parametrize("how", ["off the page", "cropped", "clipped", "covered", "white"])
def test_text_that_the_page_does_not_show_is_named(workspace, canvas, how):
    canvas.drawString(50, 700, "Total 1,100 in all")
    if how == "cropped":
        canvas.setCropBox((20, 650, 600, 800))
    elif how == "clipped":
        (window := canvas.beginPath()).rect(0, 0, 40, 40)
        canvas.clipPath(window, stroke=0)
    canvas.setFillGray(how == "white")
    canvas.drawString(50, -50 if how == "off the page" else 600, "Was 9,500.25")
    if how == "covered":
        canvas.rect(40, 590, 200, 30, fill=1)
    canvas.save()
    assert workspace.read_file("a.pdf").splitlines() == [
        "Total 1,100 in all",
        "Was 9,500.25",
        "[read above, but not visible on page 1: Was 9,500.25]",
    ]


def add_annotation(root, annotation):
    writer = pypdf.PdfWriter(clone_from=root / "a.pdf")
    writer.add_annotation(0, annotation)
    writer.write(root / "a.pdf")


@pytest.mark.parametrize("cover", ["black box", "sticker", "sticker in a form", "picture", "annotation"])
def test_text_under_a_cover_is_named_whatever_the_cover_shows(workspace, root, canvas, cover):
    canvas.drawString(50, 600, "Pay    9,500.25    by May")
    if cover == "picture":
        canvas.drawImage(ImageReader(Image.effect_noise((60, 14), 90)), 81, 596, 56, 15)
    elif cover == "black box":
        canvas.rect(83, 597, 48, 13, fill=1)
    elif cover != "annotation":
        if "form" in cover:
            canvas.beginForm("sticker")
            canvas.translate(0, -40)
        canvas.setFillGray(1)
        canvas.rect(81, 596, 56, 15, fill=1)
        canvas.setFillGray(0)
        canvas.drawString(84, 600, "9,100.25")
        if "form" in cover:
            canvas.endForm()
            canvas.translate(0, 40)
            canvas.doForm("sticker")
    canvas.save()
    if cover == "annotation":
        add_annotation(root, Rectangle((81, 596, 137, 611), interior_color="000000"))
    assert workspace.read_file("a.pdf").endswith("[read above, but not visible on page 1: 9,500.25]")


@pytest.mark.parametrize("over", ["a tint", "a frame", "a highlight", "the same words"])
def test_text_that_shows_through_what_is_drawn_over_it_gets_no_mark(workspace, root, canvas, over):
    canvas.drawString(50, 600, "Pay 9,500.25 in all")
    canvas.setFillGray(0.8, alpha=0.5 if over == "a tint" else 1)
    canvas.rect(40, 590, 200, 30, fill=over in ("a tint", "the same words"))
    if over == "the same words":
        canvas.setFillGray(0)
        canvas.drawString(50, 600, "Pay 9,500.25 in all")
    canvas.save()
    if over == "a highlight":
        corners = ArrayObject(map(NumberObject, [40, 620, 240, 620, 40, 590, 240, 590]))
        add_annotation(root, Highlight(rect=(40, 590, 240, 620), quad_points=corners))
    assert workspace.read_file("a.pdf") == "Pay 9,500.25 in all"


def test_a_drawn_tick_leaves_a_mark_and_a_table_s_lines_leave_none(workspace, canvas):
    for is_ticked in (False, True):
        canvas.drawString(70, 700, "Agreed")
        canvas.grid([50, 62, 200], [698, 712])
        if is_ticked:
            canvas.line(51, 699, 61, 711)
        canvas.showPage()
    canvas.save()
    assert workspace.read_file("a.pdf") == "Agreed\n\nAgreed\n[not read on page 2: drawings]"


def test_a_missing_font_is_measured_by_the_widths_that_the_file_gives(workspace, root, canvas):
    for index, digit in enumerate("1967"):
        canvas.drawString(50 + 3.6 * index, 700, digit)
    canvas.save()
    writer = pypdf.PdfWriter(clone_from=root / "a.pdf")
    font = writer.pages[0]["/Resources"]["/Font"]["/F1"]
    font[NameObject("/BaseFont")], font[NameObject("/FirstChar")] = NameObject("/Narrow"), NumberObject(48)
    font[NameObject("/Widths")] = ArrayObject([NumberObject(300)] * 10)
    writer.write(root / "a.pdf")
    assert workspace.read_file("a.pdf") == "1967"


def test_a_gap_that_follows_only_one_letter_does_not_split_words(workspace, canvas):
    canvas.drawString(50, 720, "To:")
    canvas.addLiteral("BT 50 700 Td [(Ber) -110 (lin Ser) -110 (vices, Mar) -110 (ket Square)] TJ ET")
    canvas.save()
    assert workspace.read_file("a.pdf") == "To:\nBerlin Services, Market Square"
