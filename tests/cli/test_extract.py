import csv
import json

import pytest

from aspectra import read_annotations
from aspectra.pipeline.model import FittedModel

ROWS = """id,shop,text
007,North,"Delicious pizza, but the waiter was rude."
008,South,
009,West,Way too expensive.
"""


@pytest.fixture
def extract(run, demo_model, tmp_path):
    (tmp_path / "new.csv").write_text(ROWS)
    return lambda *flags: run("extract", demo_model, tmp_path / "new.csv", *flags)


def test_a_record_for_each_review_that_can_be_fed_back(extract, demo_model, tmp_path):
    assert extract("-o", tmp_path / "spans.jsonl").out == ""
    assert (tmp_path / "spans.jsonl").read_text() == extract().out
    found = read_annotations(tmp_path / "spans.jsonl")
    assert [(review.id, bool(review.spans)) for review in found] == [
        ("007", True),
        ("008", False),
        ("009", True),
    ]
    assert [review.spans for review in found] == FittedModel.load(demo_model).extract(r.text for r in found)


def test_a_row_for_each_review_with_its_columns(extract, tmp_path):
    assert extract("--per-review", "--keep-columns", "-o", tmp_path / "out.csv").code == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["shop"], row["price_mentioned"]) for row in csv.DictReader(file)]
    assert rows == [("North", "0"), ("South", "0"), ("West", "1")]


def test_annotated_reviews_get_their_own_spans(extract, tmp_path):
    span = {"start": 0, "end": 7, "aspect": "tone", "sentiment": "negative"}
    (tmp_path / "own.jsonl").write_text(json.dumps({"text": "Way too expensive.", "spans": [span]}))
    given = ["--annotations", tmp_path / "own.jsonl"]
    first, _, last = extract(*given).out.splitlines()
    assert first == extract().out.splitlines()[0]
    assert [one.items() >= span.items() for one in json.loads(last)["spans"]] == [True]
    rows = map(json.loads, extract(*given, "--per-review").out.splitlines())
    assert [row["tone_complaint"] for row in rows] == [0, 0, 1]
    assert "is also an input" in extract(*given, "-o", tmp_path / "own.jsonl").err


def test_topic_mixtures(extract):
    rows = [json.loads(line) for line in extract("--topic-mixture").out.splitlines()]
    assert [row.pop("id") for row in rows] == ["007", "008", "009"]
    assert [sum(row.values()) for row in rows] == pytest.approx([1, 1, 1])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--min-confidence 80", "from 0 to 1"),
        ("--min-confidence nan", "from 0 to 1"),
        ("--topic-mixture --explain", "writes no spans"),
        ("-o spans.docx", ".parquet"),
    ],
)
def test_bad_flags(flags, cause, extract):
    result = extract(*flags.split())
    assert (result.code, result.out, cause in result.err) == (2, "", True)


def test_a_cut_off_model_spares_the_output(run, demo_model, demo_reviews, tmp_path):
    (tmp_path / "model").write_bytes(demo_model.read_bytes()[:9000])
    (tmp_path / "spans.jsonl").write_text("earlier")
    result = run("extract", tmp_path / "model", demo_reviews, "-o", tmp_path / "spans.jsonl")
    assert (result.code, "model: the model file is cut off" in result.err) == (2, True)
    assert (tmp_path / "spans.jsonl").read_text() == "earlier"
