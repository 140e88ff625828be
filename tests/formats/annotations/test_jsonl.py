import gzip
import json

import numpy as np
import pytest

from aspectra import Annotation, AspectraError, AspectraWarning, Review, Span, limits, read_annotations
from aspectra.formats.annotations import validate
from aspectra.formats.annotations.jsonl import from_record, to_record
from tests.formats.annotations.helpers import marked, read
from tests.results import write_results

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "Crème brûlée 😀, rude staff."
FOOD = {"start": 0, "end": 14, "aspect": "food", "sentiment": "positive"}
SERVICE = {"start": 16, "end": 27, "aspect": "service"}
RECORD = {"id": "007", "text": TEXT, "spans": [FOOD, SERVICE]}
MARKED = [("Crème brûlée 😀", "food", "positive"), ("rude staff.", "service", None)]
LINE = json.dumps(RECORD, ensure_ascii=False)


@pytest.mark.parametrize(
    "data",
    [
        f"{LINE}\n{LINE}".encode(),
        f"\r\n{LINE}\r\n\r\n{LINE}\r\n".encode("utf-8-sig"),
        f"{LINE}\r{LINE}\r".encode("utf-16"),
        gzip.compress(f"{LINE}\n{LINE}\n".encode()),
        json.dumps([RECORD, RECORD], indent=1).encode(),
        (json.dumps(RECORD, indent=1) + "\n").encode() * 2,
    ],
    ids=["plain", "windows", "utf-16", "gzip", "array", "indented"],
)
def test_every_way_of_saving_reads_the_same(tmp_path, data):
    (tmp_path / "labels").write_bytes(data)
    assert [(each.id, marked(each)) for each in read_annotations(tmp_path / "labels")] == [
        ("007", MARKED)
    ] * 2


def test_spans_are_sorted_and_ids_default_to_numbers(tmp_path):
    first, second = read(
        tmp_path, [{"text": TEXT, "spans": [SERVICE, FOOD]}, {"id": 9, "text": "", "spans": []}]
    )
    assert (first.id, second.id, marked(first)) == ("1", "9", MARKED)


def test_an_aspect_takes_its_commonest_spelling(tmp_path):
    names = ["Food", "food ", "FOOD", " food"]
    reviews = read(tmp_path, [RECORD | {"spans": [FOOD | {"aspect": name}]} for name in names])
    assert {review.spans[0].aspect for review in reviews} == {"food"}


def test_unknown_keys_are_kept():
    record = RECORD | {
        "spans": [FOOD | {"note": "sure", "label": "x"}],
        "unscored": [[16, 20]],
        "shop": {"n": 1},
    }
    assert to_record(from_record(record, "here")) == record


def test_line_separators_and_half_an_emoji_keep_their_offsets(tmp_path):
    line = '{"text": "a\u2028b\\ud83d cold", "spans": [{"start": 5, "end": 9, "aspect": "food"}]}'
    assert marked(read(tmp_path, line)[0]) == [("cold", "food", None)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"spans": [FOOD, SERVICE | {"start": 13}]}, r"0–14 \('food'\) and 13–27 \('service'\) overlap"),
        ({"spans": [SERVICE | {"end": 28}]}, "16–28 lies outside the text, which has 27"),
        ({"spans": [FOOD | {"start": -1}]}, "outside the text"),
        ({"spans": [FOOD | {"end": 0}]}, "holds no text"),
        ({"spans": [FOOD | {"end": 2.5}]}, "whole number"),
        ({"spans": [FOOD | {"start": True}]}, "whole number"),
        ({"spans": [FOOD | {"aspect": " "}]}, "has no aspect"),
        ({"spans": [FOOD | {"sentiment": "happy"}]}, "'happy'"),
        ({"spans": [FOOD | {"confidence": 7}]}, "from 0 to 1"),
        ({"unscored": [3, 4]}, "pairs"),
        ({"unscored": [[3, 40]]}, "unscored range 3–40"),
        ({"text": None}, '"text" is missing'),
        ({"text": "a" * (limits.MAX_REVIEW_CHARS + 1)}, "limit"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, change, cause):
    with pytest.raises(AspectraError, match=f"labels, line 2: .*{cause}"):
        read(tmp_path, [RECORD, RECORD | change])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "no annotated reviews"),
        ("[]", "no annotated reviews"),
        (f"{LINE}\n{LINE[:30]}", "line 2.*not valid JSON"),
        (f"{LINE[:30]}\n{LINE}", "line 1.*not valid JSON"),
        ('{\n"text": "a", "spans": []}\n{\n"text": "b",\noops}', "line 5.*not valid JSON"),
        (f"```json\n{LINE}\n```", "starts with '```json', which is not JSON"),
        ('{"text": "A review."}', "file of reviews"),
        ("Just some prose.\nAnd more of it.", "no annotation format"),
    ],
)
def test_files_that_are_not_annotations(tmp_path, content, cause):
    with pytest.raises(AspectraError, match=cause):
        read(tmp_path, content)


def test_extracted_output_reads_back(tmp_path):
    why = {"aspect": ["staff"], "sentiment": []}
    spans = [Span(16, 27, "staff", "negative", confidence=0.5, discovered=True, explanation=why)]
    write_results(
        [(Review("a", TEXT), spans), (Review("b", ""), [])], tmp_path / "out.jsonl", aspects=["staff"]
    )
    assert read_annotations(tmp_path / "out.jsonl") == [
        Annotation("a", TEXT, spans, []),
        Annotation("b", "", [], []),
    ]


def test_corrected_offsets_win_over_an_extracted_spans_text(tmp_path):
    (review,) = read(tmp_path, [RECORD | {"spans": [SERVICE | {"text": "staff", "confidence": 0.4}]}])
    assert to_record(review)["spans"][0]["text"] == "rude staff."


@pytest.mark.parametrize("slip", ["food.", "ｆｏｏｄ", "Food,", "food。", '"food"', "food\u200b"])
def test_a_slip_of_the_keyboard_is_the_same_aspect_under_its_plain_name(tmp_path, slip):
    reviews = read(tmp_path, [RECORD | {"spans": [FOOD | {"aspect": name}]} for name in (slip, slip, "food")])
    assert {review.spans[0].aspect for review in reviews} == {"food"}


def named(tmp_path, *names):
    return read(tmp_path, [RECORD | {"spans": [FOOD | {"aspect": name}]} for name in names])


@pytest.mark.parametrize(
    "names", [("room", "rooms"), ("service", "servcie"), ("décor", "decor"), ("wi fi", "wi_fi")]
)
def test_names_that_nearly_match_get_a_warning(tmp_path, names):
    with pytest.warns(AspectraWarning, match="count as different aspects"):
        named(tmp_path, *names)


def test_names_that_are_meant_to_differ_get_none(tmp_path):
    names = [
        "C",
        "C#",
        "C++",
        ".NET",
        "food",
        "mood",
        "room 1",
        "room 2",
        "option a",
        "option b",
        "?",
        "!",
    ]
    assert [review.spans[0].aspect for review in named(tmp_path, *names)] == names


def test_a_span_that_cuts_a_word_gets_a_warning_where_spaces_show_words(tmp_path):
    for change in ({"start": 1}, {"end": 3}):
        with pytest.warns(
            AspectraWarning, match=r"1 span starting or ending inside a word, such as .* in review 007"
        ):
            read(tmp_path, [RECORD | {"spans": [FOOD | change]}])
    assert marked(
        read(
            tmp_path,
            [{"text": "WiFi很好服务差", "spans": [FOOD | {"end": 4}, SERVICE | {"start": 6, "end": 9}]}],
        )[0]
    )


def test_offsets_from_a_data_frame_are_whole_numbers():
    review = validate(
        Annotation("1", TEXT, [Span(0.0, np.int64(5), "food")], [(np.float32(6), 12.0)]), "here"
    )
    assert (
        json.dumps(to_record(review)["spans"] + review.unscored)
        == '[{"start": 0, "end": 5, "aspect": "food"}, [6, 12]]'
    )
    for span in (Span(0.5, 5, "food"), Span(0, None, "food"), Span(0, float("nan"), "food"), Span(0, 5, 7)):
        with pytest.raises(AspectraError, match=r"^here: the span"):
            validate(Annotation("1", TEXT, [span]), "here")


def test_whole_text_labels_need_no_spans_and_other_uses_of_their_key_are_kept(tmp_path):
    other = RECORD | {"review_labels": ["spam"], "labelled_by": "Ana"}
    whole, kept = read(tmp_path, [{"text": TEXT, "review_labels": {"food": "positive"}}, other])
    assert (whole.review_labels, whole.unscored, to_record(kept)) == ({"food": "positive"}, [(0, 27)], other)
