import pytest

from aspectra import AspectraError, limits
from aspectra.formats import decoding, files
from aspectra.formats.decoding import parse_json, parse_xml


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Das Essen war köstlich, aber die Bedienung unfreundlich. Große Portionen für 12 €.", "cp1252"),
        ("Ótimo atendimento, preço justo e não demorou.", "cp1252"),
        ("It’s lovely — a bit pricey at £20.", "cp1252"),
        ("Jedzenie było pyszne, obsługa miła, ale cena zbyt wysoka.", "cp1250"),
        ("Еда вкусная, но обслуживание медленное.", "cp1251"),
        ("料理は美味しかったですが、接客が悪かったです。", "cp932"),
        ("ok 😀👍 ★★★★★ Ã©\r\n", "utf-8"),
        ("Slow \x1b[1m café.\x1a", "utf-8"),
        ("\x1b[31mid,text\x1b[0m\n1,Cold soup\n", "utf-8"),
        ("It was lovely, a real café", "cp1252"),
        ("plain words", "utf-16-le"),
        ("é", "utf-8-sig"),
        ("é", "utf-16"),
    ],
)
def test_the_encoding_is_found(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert decoding.read_text(tmp_path / "a") == text


@pytest.mark.parametrize("shift", ["", "a", "aa"])
def test_utf8_is_found_wherever_the_sample_cuts_a_character(tmp_path, shift):
    text = shift + "好吃" * 800_000
    (tmp_path / "a").write_bytes(text.encode())
    assert decoding.read_text(tmp_path / "a") == text


def test_a_late_accent_in_a_windows_file_is_found(tmp_path):
    text = "The food was good and the staff were kind.\n" * 30_000 + "The crème brûlée wasn’t.\n"
    (tmp_path / "a").write_bytes(text.encode("cp1252"))
    assert decoding.read_text(tmp_path / "a") == text


def test_a_wrong_encoding_is_named_by_its_line(tmp_path):
    (tmp_path / "a").write_bytes(b"plain\n" * 5000 + b"caf\xe9\n")
    with pytest.raises(AspectraError, match=r"line 5001: is not valid utf-8.*`encoding`"):
        decoding.read_text(tmp_path / "a", "utf-8")
    with pytest.raises(AspectraError, match="line 5001"), files.open_bytes(tmp_path / "a") as file:
        list(decoding.read_lines(file, "a", "utf-8"))
    with pytest.raises(AspectraError, match="no such encoding"):
        decoding.read_text(tmp_path / "a", "base64")


@pytest.mark.parametrize(("parse", "start", "end"), [(parse_json, "[", "]"), (parse_xml, "<a>", "</a>")])
def test_nesting_is_allowed_up_to_the_limit(parse, start, end):
    assert len(parse(start * limits.MAX_NESTING + end * limits.MAX_NESTING, "a")) == 1
    for depth in (limits.MAX_NESTING + 1, 100_000):
        with pytest.raises(AspectraError, match="nested more than"):
            parse(start * depth + end * depth, "a")


def test_syntax_errors_name_their_line():
    with pytest.raises(AspectraError, match="a, line 2, column 3: is not valid JSON"):
        parse_json("[1,\n2 3]", "a")
    with pytest.raises(AspectraError, match="a, line 2: is not valid XML"):
        parse_xml("<a>\n<b></a>", "a")
    with pytest.raises(AspectraError, match="defines entities"):
        parse_xml('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "a")
