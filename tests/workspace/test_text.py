import codecs

import pytest

from langur.connectors.workspace import Workspace
from langur.errors import NotDone


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("It’s a café in São Paulo – £5\n", "cp1252"),
        ("Müller;12,50 €\n", "cp1252"),
        ("vendor,total\nAcme,£12\n", "cp1252"),
        ("vendor,total\nJosé García,12\nCafé Müller,5\nSão Paulo,7\n", "mac-roman"),
        ("Привет, мир\n", "cp1251"),
        ("姓名,金额\n张三,12\n李四,5\n", "gbk"),
        ("名前,金額\n田中,12\n", "shift_jis"),
        ("é\n", "utf-8-sig"),
        ("hello, wörld\n", "utf-16"),
        ("hello, wörld\n", "utf-16-le"),
        ("key +ZeVnLIqe- and ~{abcd~}\n", "ascii"),
        ("", "ascii"),
        pytest.param("a" * 199_999 + "é😀", "utf-8", id="late accent"),
    ],
)
def test_text_is_read_in_the_encoding_that_it_was_saved_in(workspace, put, text, encoding):
    assert workspace.read_file(put("a.txt", text.replace("\n", "\r\n").encode(encoding))) == text


def test_a_named_code_page_settles_a_file_too_short_to_tell(root, put):
    workspace = Workspace(path=root, code_page="cp850")
    assert workspace.read_file(put("dos.txt", "naïve".encode("cp850"))) == "naïve"
    assert workspace.read_file(put("new.txt", "naïve")) == "naïve"


def test_a_picture_is_not_read_as_text(workspace, put):
    with pytest.raises(NotDone, match=r"logo\.png: is a binary file"):
        workspace.read_file(put("logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))))


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (b"", "cp1252"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_an_edit_changes_no_other_byte(workspace, root, put, mark, encoding):
    put("a.txt", mark + "Le café est fermé\none\r\ntwo\r\nthree\rend  ".encode(encoding))
    workspace.edit_file("a.txt", "one\ntwo", "1\nété\n\\2")
    expected = "Le café est fermé\n1\r\nété\r\n\\2\r\nthree\rend  "
    assert (root / "a.txt").read_bytes() == mark + expected.encode(encoding)


def test_an_edit_finds_accents_as_macos_stores_them(workspace, root, put):
    assert workspace.read_file(put("a.txt", "cafe\u0301 the\u0301")) == "café thé"
    workspace.edit_file("a.txt", "café", "tea")
    assert (root / "a.txt").read_bytes() == "tea the\u0301".encode()


def test_an_accent_added_to_plain_text_is_utf8(workspace, root, put):
    workspace.edit_file(put("a.txt", "cafe"), "e", "é")
    assert (root / "a.txt").read_bytes() == "café".encode()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("tea", "", "does not hold"),
        ("aa", "", "more than once"),
        ("", "x", "empty"),
        ("Le", "中", "has no '中'"),
    ],
)
def test_a_doubtful_edit_changes_nothing(workspace, root, put, old, new, cause):
    data = "Le café est fermé aaa".encode("cp1252")
    with pytest.raises(NotDone, match=cause):
        workspace.edit_file(put("a.txt", data), old, new)
    assert (root / "a.txt").read_bytes() == data


@pytest.mark.parametrize("name", ["out/a.json", "out/a.jsonl"])
def test_json_round_trips(workspace, name):
    workspace.write_json(name, [{"name": "Zoë\u2028", "n": 1.5}, None])
    assert workspace.read_json(name) == [{"name": "Zoë\u2028", "n": 1.5}, None]


@pytest.mark.parametrize("data", ['{"a": "é"}'.encode("utf-16"), '\ufeff{"a": "é"}', '```json\n{"a": "é"}\n```\n'])
def test_json_is_read_as_people_save_it(workspace, put, data):
    assert workspace.read_json(put("a.json", data)) == {"a": "é"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1,\n2 3]", "line 2"),
        ("[NaN]", "NaN"),
        ('{"a": 1, "a": 2}', "'a' is given twice"),
        pytest.param("[" * 500_000, "nested too deeply", id="deep"),
    ],
)
def test_broken_json_names_its_fault(workspace, put, text, cause):
    with pytest.raises(NotDone, match=rf"a\.json: .*{cause}"):
        workspace.read_json(put("a.json", text))


def test_a_key_repeated_with_its_value_is_read_once(workspace, put):
    assert workspace.read_json(put("a.json", '{"a": 1, "b": 2, "a": 1}')) == {"a": 1, "b": 2}


def test_a_log_full_of_colour_codes_is_text(workspace, put):
    log = "\x1b[1;32mok\x1b[0m \x1b[31mcafé\x1b(B\x1b[m\n" * 50
    workspace.edit_file(put("run.log", log + "end"), "end", "done")
    assert workspace.read_file("run.log") == log + "done"


@pytest.mark.parametrize(
    ("rows", "encoding"),
    [
        ("Chloé Lefèvre;Orléans\nNoël Bègue;Besançon\nZoé Rivière;Nîmes\n", "mac-roman"),
        ("Jürgen Möller;Görlitz\nBärbel Süß;Würzburg\n", "mac-roman"),
        ("Şükrü Yılmaz;Muğla\nGül Çelik;Aydın\n", "cp1254"),
        ("Jiří Dvořák;Plzeň\nŠárka Němcová;Třebíč\n", "cp1250"),
    ],
)
def test_a_short_list_of_names_keeps_its_letters(workspace, put, rows, encoding):
    assert workspace.read_file(put("a.csv", f"Name;City\n{rows}".encode(encoding))) == f"Name;City\n{rows}"
