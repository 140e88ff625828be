from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspectra import AspectraError, Guidance, read_aspects
from aspectra.formats.aspects import read_stop_words, write_aspects

FILE = """# Our shop
[aspects]
food = [
    "dish",  # the commonest
    "wine list",
]
price = ["cheap"]  # not "free"

[constraints]
must_link = [["waiter", "server"]]
"""
GUIDANCE = Guidance({"food": ["dish", "wine list"], "price": ["cheap"]}, [["waiter", "server"]], [])


def read(folder, text, encoding="utf-8"):
    (folder / "aspects.toml").write_bytes(text.encode(encoding))
    return read_aspects(folder / "aspects.toml")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (FILE, "utf-8-sig"),
        (FILE.replace(" ", "\xa0"), "utf-8"),
        (FILE.replace("\n", "\r\n"), "utf-16"),
        (FILE.replace("[aspects]", "[Aspects]").replace("must_link", "must-link"), "utf-8"),
        (FILE.replace('["cheap"]', '" cheap, "').replace('"dish",', '"dish", "dish ",'), "utf-8"),
        (FILE.replace('"wine list",\n]', ']\n"Food " = ["wine  list"]'), "utf-8"),
    ],
)
def test_as_people_type_it(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == GUIDANCE


def test_tables_and_seeds_are_optional(tmp_path):
    assert read(tmp_path, "") == Guidance({}, [], [])
    assert read(tmp_path, "[aspects]\nfood = []").aspects == {"food": []}


def test_descriptions_excluded_words_and_themes(tmp_path):
    text = (
        '[Descriptions]\nfood = "What is served"\n[not]\nfood = "menu, wine"\n[themes]\ncold = "Cold, again"'
    )
    assert read(tmp_path, text) == Guidance(
        {"food": []},
        [],
        [],
        {"food": "What is served"},
        {"food": ["menu", "wine"]},
        {"cold": ["Cold, again"]},
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[aspects]\nfood = [“dish”]", "line 2.*straight quotes"),
        ('[aspect]\nfood = ["dish"]', "Near matches: aspects"),
        ('food = ["dish"]', r"Under \[aspects\]"),
        ("[aspects]\nfood = [1]", "aspect 'food': expected a list of words"),
        ('[constraints]\nmust_link = ["a", "b"]', "double brackets"),
        ('[constraints]\ncannot_link = [["a", "a"]]', "group 1.*two different words"),
        ('[descriptions]\nfood = ["dish"]', "a line in quotes"),
        ('[homes]\ncold = "food"', "not under"),
        ("[centres]\nfood = {dish = nan}", "weighted words"),
        ("a = " + "[" * 5000, "nest"),
    ],
)
def test_faults(tmp_path, text, cause):
    with pytest.raises(AspectraError, match=cause):
        read(tmp_path, text)


def test_a_theme_can_have_a_home(tmp_path):
    guidance = read(tmp_path, '[themes]\ncold = ["cold"]\nads = ["ad"]\n[homes]\nCold = "food"\nads = ""')
    assert guidance.homes == {"cold": "food", "ads": ""}
    write_aspects(replace(guidance, homes={"ads": "app"}), tmp_path / "aspects.toml")
    assert read_aspects(tmp_path / "aspects.toml").homes == {"ads": "app"}


def test_centres_are_written_a_line_each(tmp_path):
    centres = {"delivery": {"late": 50, "next day": -4}, "ads": {"ad": 9}}
    guidance = Guidance({"delivery": []}, [], [], homes={"ads": ""}, centres=centres)
    write_aspects(guidance, path := tmp_path / "aspects.toml")
    assert read_aspects(path) == guidance
    assert 'delivery = {late = 50, "next day" = -4}' in path.read_text()


def test_writing_keeps_comments(tmp_path):
    read(tmp_path, FILE)
    changed = Guidance({"food": ["dish", "soup"], "price": ["cheap"], "the bar": []}, [], [["a", "b"]])
    write_aspects(changed, tmp_path / "aspects.toml")
    assert read_aspects(tmp_path / "aspects.toml") == changed
    text = (tmp_path / "aspects.toml").read_text()
    assert all(comment in text for comment in ("# Our shop", "# the commonest", '# not "free"'))


WORDS = st.sampled_from(["a", "wine list", 'say "hi"', "é", "😀", "a.b", "\\", "#"])
GROUPS = st.lists(st.lists(WORDS, min_size=2, max_size=3, unique=True), max_size=2)
LISTS = st.dictionaries(WORDS, st.lists(WORDS, max_size=3, unique=True), max_size=3)
GUIDANCES = st.builds(
    Guidance, LISTS, GROUPS, GROUPS, st.dictionaries(WORDS, WORDS, max_size=2), LISTS, LISTS
)


@settings(max_examples=40)
@given(GUIDANCES, GUIDANCES)
def test_any_guidance_can_replace_any_other(tmp_path_factory, first, second):
    path = tmp_path_factory.mktemp("aspects") / "aspects.toml"
    for guidance in (first, second):
        write_aspects(guidance, path)
        listed = {name: [] for name in guidance.descriptions} | guidance.aspects
        assert read_aspects(path) == replace(guidance, aspects=listed)


def test_a_renamed_aspect_keeps_its_line(tmp_path):
    read(tmp_path, FILE)
    renamed = Guidance({"the meal": ["dish", "wine list"], "price": ["cheap"]}, GUIDANCE.must_link)
    write_aspects(renamed, tmp_path / "aspects.toml")
    assert (tmp_path / "aspects.toml").read_text() == FILE.replace("food", '"the meal"')


def test_words_may_be_separated_and_quoted_as_in_a_spreadsheet(tmp_path):
    (tmp_path / "stop.txt").write_bytes('# Ours\r\nthe, "a";café  # and more\r\ndon\'t\r\n'.encode("utf-16"))
    assert read_stop_words(tmp_path / "stop.txt") == ("the", "a", "café", "don't")


@pytest.mark.parametrize("name", ["stop.XLSX", "stop.xlsm", "stop.xls", "stop.ods"])
def test_a_workbook_of_stop_words_is_not_blamed_on_its_encoding(tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\x03\x04\xff\x00")
    with pytest.raises(AspectraError, match="Save it as CSV or text"):
        read_stop_words(tmp_path / name)
