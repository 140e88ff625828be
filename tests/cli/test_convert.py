import json

import pytest

PAPER = "[t] r1\nF+#Fine soup,\nS-|Wait#but slow staff.\n"
SPANS = [
    {"start": 0, "end": 10, "aspect": "food", "sentiment": "positive"},
    {"start": 11, "end": 26, "aspect": "service", "sentiment": "negative"},
]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "notes.txt").write_text(PAPER)
    return tmp_path / "notes.txt"


@pytest.mark.parametrize(("name", "flags"), [("tasks.json", []), ("out.jsonl.gz", ["--to", "doccano"])])
def test_to_a_tool_and_back(run, source, name, flags):
    there = run("convert", source, "-o", source.with_name(name), *flags)
    assert "can't hold: fine labels and rationales (1 review)" in there.err
    assert "Wrote 1 review with 2 spans" in there.err
    back = run("convert", source.with_name(name))
    assert json.loads(back.out) == {"id": "r1", "text": "Fine soup, but slow staff.", "spans": SPANS}


def test_from_standard_input_to_standard_output(run):
    assert run("convert", "-", "--to", "paper", stdin=PAPER.encode()) == (0, PAPER + "\n", "")


@pytest.mark.parametrize(
    ("output", "flags", "cause"),
    [
        ("notes.txt", [], "also an input"),
        ("a.csv", [], "can't be written as .csv"),
        ("a", ["--to", "docano"], "Near matches"),
    ],
)
def test_refusals_write_nothing(run, source, output, flags, cause):
    result = run("convert", source, "-o", source.with_name(output), *flags)
    assert (result.code, cause in result.err) == (2, True)
    assert [path.read_text() for path in source.parent.iterdir()] == [PAPER]


def test_a_brat_text_is_an_input_too(run, tmp_path):
    (tmp_path / "r.txt").write_text("Fine soup")
    (tmp_path / "r.ann").write_text("T1\tfood 0 4\tFine")
    assert "also an input" in run("convert", tmp_path / "r.ann", "-o", tmp_path / "r.txt").err


@pytest.mark.parametrize("format", ["paper", "jsonl", "label-studio", "doccano"])
def test_a_review_cannot_steer_the_terminal(run, tmp_path, format):
    text = "Fine\x1b[2J soup\x9b31m \u202eevil\x07"
    record = json.dumps({"id": "\x1b]0;", "text": text, "spans": SPANS[:1]}).encode()
    printed = run("convert", "-", "--to", format, stdin=record).out
    assert printed.replace("\n", "").isprintable() and "\\u001b[2J" in printed
    run("convert", "-", "--to", format, "-o", tmp_path / "out", stdin=record)
    assert set(text) <= set(json.loads(run("convert", tmp_path / "out").out)["text"])


def test_a_file_of_reviews_is_not_replaced(run, source):
    content = '{"text": "Fine soup"}\n{"text": "Slow staff"}\n'
    (reviews := source.with_name("reviews.jsonl")).write_text(content)
    assert "would be replaced" in run("convert", source, "-o", reviews).err
    assert reviews.read_text() == content
