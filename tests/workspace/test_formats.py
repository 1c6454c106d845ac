import bz2
import gzip
import io
import lzma
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from email.message import EmailMessage

import openpyxl
import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet
from PIL import Image

from langur import Untrusted
from langur.connectors.untrusted_files import mark
from langur.connectors.workspace.readers import process
from langur.errors import NotDone

COLUMNS = {"vendor": "text", "total": "number"}
ROWS = [{"vendor": "Café", "total": 1.234}, {"vendor": "NO", "total": 20}]
CSV = "vendor,total\nCafé,1.234\nNO,20.0\n".encode()
PAGE = "<table><tr><th>vendor<th>total<tr><td>Caf&eacute;<td><b>1.234</b><tr><td>NO<td>20.0</table>"


def parquet():
    columns = {"vendor": Array(["Café", "NO"], DataType.string()), "total": Array([1.234, 20.0], DataType.float64())}
    write_parquet(Table.from_pydict(columns), file := io.BytesIO())
    return file.getvalue()


TABLES = {
    "a.csv.gz": gzip.compress(CSV),
    "a.csv.bz2": bz2.compress(CSV),
    "a.csv.xz": lzma.compress(CSV),
    "a.json": '[{"vendor": "Café", "total": 1.234}, {"total": 20, "vendor": "NO"}]',
    "reply.json": '{"count": 2, "items": [{"vendor": "Café", "total": 1.234}, {"vendor": "NO", "total": 20}]}',
    "a.jsonl": '{"vendor": "Café", "total": 1.234}\n{"vendor": "NO", "total": 20}\n',
    "a.yaml": "- &first {vendor: Café, total: 1.234}\n- <<: *first\n  vendor: NO\n  total: 20\n",
    "a.html": PAGE,
    "web export.xls": PAGE,
    "text export.xls": CSV.replace(b",", b"\t"),
    "a.parquet": parquet(),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_reads_the_same_in_every_format(workspace, put, name):
    assert workspace.read_table(put(name, TABLES[name]), COLUMNS) == ROWS


def test_every_record_of_a_list_is_data(workspace, put):
    text = '[{"name": "a", "n": 1}, {"name": "b", "n": 2}, {}, {"name": "Total", "n": 3}]'
    assert [row["n"] for row in workspace.read_table(put("a.json", text), {"n": "number"})] == [1, 2, None, 3]


def test_yaml_values_stay_as_they_are_written(workspace, put):
    rows = workspace.read_table(put("a.yml", "- {zip: 010, version: 1.10, at: 12:30, note: null}"))
    assert rows == [{"zip": "010", "version": "1.10", "at": "12:30", "note": ""}]


def test_a_json_number_that_no_float_holds_stays_exact(workspace, put):
    value = workspace.read_json(put("a.json", "[0.1, 1.50, 1e3, 12345678901234567.89, 1e999]"))
    assert value == [0.1, 1.5, 1000, Decimal("12345678901234567.89"), Decimal("1e999")]
    assert [type(number) for number in value[:3]] == [float] * 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", "<a>1,2</a>", r"is a \.xml file, not a table"),
        ("a.json", '{"a": 1}', "no list of records"),
        ("a.yaml", "- {a: 1, a: 2}", "'a' is given twice"),
        ("a.html", "<p>1,2</p>", "holds no table"),
        ("a.numbers", b"PK", "Apple Numbers"),
        ("a.csv", b"SQLite format 3\0" + bytes(100), "sqlite3"),
        ("a.csv.gz", gzip.compress(CSV)[:-9], r"cannot be read as a \.gz file"),
        ("a.parquet", parquet()[:-20], r"cannot be read as a \.parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused_by_name(workspace, put, name, content, message):
    with pytest.raises(NotDone, match=message):
        workspace.read_table(put(name, content))


def test_a_page_reads_as_text_and_is_searched_and_edited_as_source(workspace, put):
    source = "<script>var a</script>\n<h1>Fish &amp; chips</h1><p>10<sup>2</sup></p>"
    notice, *lines = workspace.read_file(put("a.html", source)).splitlines()
    assert "raw=True" in notice
    assert lines == ["# Fish & chips", "", "10^2^"]
    assert workspace.read_file("a.html", raw=True) == source
    assert [hit["line"] for hit in workspace.search_files("<h1>")] == [2]


@pytest.mark.parametrize(
    ("style", "shown"),
    [
        ("color: red", "2495"),
        ("margin: 0 0 0 4px", "24 95"),
        ("display: block", "24 95"),
        ("float: right", "24 95"),
        ("vertical-align: super", "24^95^"),
    ],
)
def test_a_page_keeps_apart_what_its_css_keeps_apart(workspace, put, style, shown):
    cell = "24<span class=cents>95</span>"
    put("a.html", f"<style>td > .cents {{ {style} }}</style><table><tr><th>price<tr><td>{cell}</table>")
    assert f"| {shown} |" in workspace.read_file("a.html")
    assert workspace.read_table("a.html") == [{"price": shown.rstrip("^")}]


def test_a_space_is_marked_as_a_guess_where_the_css_is_in_another_file(workspace, put):
    body = "<p><span class=n>1.1</span>1972</p><p><span class=big>T</span>he ye<span lang=en>ar</span></p>"
    assert workspace.read_file(put("a.html", f"<link rel=stylesheet href=a.css>{body}")).splitlines()[1:] == [
        "1.1 1972",
        "",
        "The year",
        '[not read: the page\'s style sheets, so spaces like those in "1.1 1972" are a guess]',
    ]


def test_spanning_cells_of_a_page_keep_the_others_in_their_columns(workspace, put):
    rows = "<tr><th>a<th>b<th>c<tr><td rowspan=2>East<td>x<td rowspan=2>5<tr><td>y<tr><td colspan=2>Post<td>7"
    read = [list(row.values()) for row in workspace.read_table(put("a.html", f"<table>{rows}</table>"))]
    assert read == [["East", "x", "5"], ["East", "y", ""], ["Post", "", "7"]]


def picture(size=(30, 20), kind="PNG", **options):
    Image.new("RGB", size, "red").save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.fixture
def mail(put):
    earlier = EmailMessage()
    earlier["Subject"] = "Bills"
    earlier.set_content("<p>See <b>below</b></p>", subtype="html")
    earlier.add_attachment(CSV, "text", "csv", filename="bills.csv")
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <zoe@example.com>", "Fwd: März"
    message.set_content("Grüße", charset="latin-1")
    message.add_alternative("<p>Grüße</p>", subtype="html")
    message.add_attachment(picture(), "image", "png", filename="receipt.png")
    message.add_attachment(earlier, filename="earlier.eml")
    return put("a.eml", message.as_bytes())


def test_an_email_is_read_with_its_attachments(workspace, mail):
    text = workspace.read_file(mail)
    assert text.startswith(
        "From: Zoë <zoe@example.com>\nSubject: Fwd: März\n\nGrüße\n\n[not read: the attachment receipt"
    )
    assert "See **below**\n\n[attachment: bills.csv]\nvendor,total\nCafé,1.234" in text


@pytest.mark.parametrize(
    "header",
    [
        "Content-Disposition: attachment; filename==?utf-8?B?bcOkeSBiaWxsLnR4dA==?=",
        "Content-Type: text/plain;\n name==?utf-8?Q?m=C3=A4y_bill.txt?=",
        "Content-Disposition: attachment; filename=mäy bill.txt",
        'Content-Disposition: attachment; filename="=?utf-8?Q?m=C3=A4y?=\n =?utf-8?Q?_bill.txt?="',
        "Content-Disposition: attachment; filename*=utf-8''m%C3%A4y%20bill.txt",
    ],
)
def test_an_attachment_keeps_its_name_however_the_sender_wrote_it(workspace, put, header):
    put("a.eml", f"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nHello\n--b\n{header}\n\n12\n--b--\n")
    assert workspace.read_json("a.eml")["attachments"] == ["mäy bill.txt"]


@pytest.mark.parametrize(
    ("encoding", "body"), [("base64 ", "MTIgRVVS"), ("Quoted-Printable (by a script)", "12=20EUR")]
)
def test_a_body_is_decoded_whatever_stands_beside_the_name_of_its_encoding(workspace, put, encoding, body):
    assert workspace.read_json(put("a.eml", f"Content-Transfer-Encoding: {encoding}\n\n{body}"))["body"] == "12 EUR"


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.rtf", "a.pdf"])
def test_a_document_of_no_bytes_is_called_empty(workspace, put, name):
    with pytest.raises(NotDone, match="is empty"):
        workspace.read_file(put(name, b""))


def test_a_short_float_in_parquet_keeps_its_digits(workspace, root):
    prices = Array([19.99, None, float("nan")], DataType.float32())
    write_parquet(Table.from_pydict({"price": prices}), root / "a.parquet")
    assert [row["price"] for row in workspace.read_table("a.parquet", {"price": "number"})] == [19.99, None, None]


def test_an_email_that_was_saved_as_utf_16_is_read(workspace, put):
    assert workspace.read_json(put("a.eml", "Subject: März\n\nHello".encode("utf-16")))["subject"] == "März"


def test_a_plan_can_list_attachments_and_read_each_in_its_own_way(workspace, mail):
    assert workspace.read_json(mail)["attachments"] == ["receipt.png", "earlier.eml"]
    assert workspace.read_table("a.eml#earlier.eml#bills.csv", COLUMNS) == ROWS
    assert Image.open(io.BytesIO(workspace.read_image("a.eml#receipt.png"))).size == (30, 20)
    assert '"attachments": ["receipt.png", "earlier.eml"]' in workspace.overview()
    with pytest.raises(NotDone, match=r"Did you mean 'receipt\.png'"):
        workspace.read_image("a.eml#reciept.png")


def test_an_attachment_of_an_untrusted_email_is_untrusted(workspace, root, mail):
    mark(root / mail)
    assert workspace.read_table("a.eml#earlier.eml#bills.csv", COLUMNS) == Untrusted(ROWS)


def test_a_photo_is_turned_upright_and_loses_its_metadata(workspace, put):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "Ann"  # orientation and artist
    shown = Image.open(io.BytesIO(workspace.read_image(put("a.jpg", picture((3000, 1500), "JPEG", exif=exif)))))
    assert (shown.size, dict(shown.getexif())) == ((1000, 2000), {})
    assert workspace.overview() == "a.jpg (a picture: use read_image)"


def test_a_detailed_picture_is_made_small_enough_for_any_provider(workspace, root):
    Image.frombytes("RGB", (1500, 1500), random.Random(0).randbytes(1500 * 1500 * 3)).save(root / "a.bmp")
    assert len(workspace.read_image("a.bmp")) <= 2**20


@pytest.mark.parametrize(("mode", "colour", "seen"), [("RGBA", (0, 0, 0, 0), 255), ("I;16", 25_700, 100)])
def test_transparent_and_deep_pictures_keep_their_brightness(workspace, root, mode, colour, seen):
    Image.new(mode, (4, 4), colour).save(root / "a.png")
    assert Image.open(io.BytesIO(workspace.read_image("a.png"))).getpixel((0, 0)) == (seen,) * 3


def test_more_pages_than_a_model_takes_are_refused_with_their_number(workspace, put):
    put("fax.tif", picture(kind="TIFF", save_all=True, append_images=[Image.new("1", (8, 9))] * 20))
    with pytest.raises(NotDone, match="has 21 pages"):
        workspace.read_image("fax.tif")
    assert Image.open(io.BytesIO(workspace.read_image("fax.tif", page=21))).size == (8, 9)


def save_corners(path, far_corner):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[far_corner] = "n", 1
    book.save(path)


def test_a_file_that_needs_too_much_memory_is_refused_and_the_next_one_is_read(workspace, root, monkeypatch):
    monkeypatch.setattr(process, "MAX_MEMORY", 150 * 2**20)
    save_corners(root / "large.xlsx", "Z1000000")
    save_corners(root / "vast.xlsx", "XFD1048576")
    save_corners(root / "small.xlsx", "A2")
    with pytest.raises(NotDone, match="needs over 150 MB of memory"):
        workspace.read_table("large.xlsx")
    with pytest.raises(NotDone, match="limit exceeded"):
        workspace.read_table("vast.xlsx")
    assert workspace.read_table("small.xlsx") == [{"n": "1"}]


def test_a_file_that_takes_too_long_is_refused(workspace, root, monkeypatch):
    monkeypatch.setattr(process, "MAX_SECONDS", 0.001)
    save_corners(root / "large.xlsx", "Z1000000")
    with pytest.raises(NotDone, match=r"takes over 0\.001 seconds"):
        workspace.read_table("large.xlsx")


def test_a_file_that_unpacks_past_the_limit_is_refused(workspace, put):
    with pytest.raises(NotDone, match="unpacks to over 256 MB"):
        workspace.read_file(put("a.log.gz", gzip.compress(b"a" * 2**20) * 257))


def test_a_damaged_workbook_gives_its_rows_or_an_error(workspace, root, put):
    save_corners(root / "a.xlsx", "A2")
    whole, rng = (root / "a.xlsx").read_bytes(), random.Random(0)
    refused = 0
    for _ in range(40):
        start = rng.randrange(len(whole))
        try:
            assert workspace.read_table(put("a.xlsx", whole[:start] + bytes(8) + whole[start + 8 :])) == [{"n": "1"}]
        except NotDone:
            refused += 1
    assert refused


def test_reads_at_the_same_time_each_get_their_own_file(workspace, put):
    names = [put(f"{number}.yaml", f"- n: {number}") for number in range(24)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(workspace.read_table, names)) == [[{"n": str(number)}] for number in range(24)]
