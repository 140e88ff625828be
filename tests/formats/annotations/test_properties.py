"""Round trips through the writers, and damaged files through the readers."""

import json
import random
import re
import warnings
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspectra import Annotation, AspectraError, AspectraWarning, Span, read_annotations, read_aspects
from aspectra.formats.annotations import write_annotations
from aspectra.formats.annotations.merging import separate, vote
from aspectra.records import SENTIMENTS

pytestmark = pytest.mark.filterwarnings("ignore::aspectra.AspectraWarning")

ASPECTS = st.sampled_from(["food", "price", "wine list", "giá", "check-in"])
PIECES = [
    "soup",
    "é",
    "e\u0301",
    "😀",
    "👍🏽",
    "好",
    " ",
    " ",
    "\n",
    "\r\n",
    "\u2028",
    ",",
    "#",
    "|",
    " F+#",
    "[t]",
    '"',
    "\\n",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
DETAILS = st.lists(st.sampled_from(["taste", "long wait"]), max_size=2, unique=True).map(tuple)


@st.composite
def annotations(draw):
    text = draw(TEXTS)
    edges = sorted(draw(st.sets(st.integers(0, len(text)), max_size=6)))
    spans = [
        Span(
            *bounds,
            draw(ASPECTS),
            draw(st.sampled_from([*SENTIMENTS, None])),
            fine_labels=draw(DETAILS),
            rationales=draw(DETAILS),
        )
        for bounds in pairwise(edges)
        if draw(st.booleans())
    ]
    return Annotation(draw(st.sampled_from(["007", "r 1", "é"])), text, spans, list(pairwise(edges))[:1])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "labels"


def through(format, reviews, path):
    write_annotations(reviews, path, format)
    return read_annotations(path, encoding="utf-8")


@settings(max_examples=40)
@given(st.lists(annotations(), min_size=1, max_size=3))
def test_json_lines_keeps_everything(path, reviews):
    assert through("jsonl", reviews, path) == reviews


@pytest.mark.parametrize("format", ["label-studio", "doccano"])
@settings(max_examples=60)
@given(st.lists(annotations(), min_size=1, max_size=3))
def test_tools_keep_text_offsets_aspects_and_sentiments(path, format, reviews):
    def essence(review):
        return review.id, review.text, [(s.start, s.end, s.aspect, s.sentiment) for s in review.spans]

    assert list(map(essence, through(format, reviews, path))) == list(map(essence, reviews))


@settings(max_examples=100)
@given(st.lists(annotations(), min_size=1, max_size=3))
def test_the_papers_format_keeps_every_characters_labels(path, reviews):
    def essence(review):
        labels = {
            at: (s.aspect, None if s.sentiment == "neutral" else s.sentiment, s.fine_labels, s.rationales)
            for s in review.spans
            for at in range(s.start, s.end)
        }
        return review.id, [(c, labels.get(at)) for at, c in enumerate(review.text) if not c.isspace()]

    assert list(map(essence, through("paper", reviews, path))) == list(map(essence, reviews))


def test_a_writer_says_what_it_loses_and_nothing_else(path):
    plain = Annotation("1", "Fine soup, slow staff.", [Span(0, 9, "food", "positive")])
    rich = Annotation("2", "Fine\nsoup", [Span(0, 4, "food", "neutral", rationales=("Fine",))], [(5, 9)])
    for format, losses in {
        "paper": "neutral.*spacing.*unscored",
        "doccano": r"rationales \(1 review\); unscored",
    }.items():
        with warnings.catch_warnings(action="error"):
            write_annotations([plain], path, format)
        with pytest.warns(AspectraWarning, match=f"can't hold: .*{losses}"):
            write_annotations([plain, rich], path, format)
    with pytest.raises(AspectraError, match="can't hold the aspect 'c#'"):
        write_annotations([Annotation("1", "Fine", [Span(0, 4, "c#")])], path, "paper")


MARKS = st.lists(
    st.builds(
        lambda a, n, aspect: Span(a, min(a + n, 12), aspect),
        st.integers(0, 11),
        st.integers(1, 6),
        st.sampled_from("xy"),
    ),
    max_size=5,
)


def aspects_at(spans, at):
    return [span.aspect for span in spans if span.start <= at < span.end]


@given(MARKS)
def test_a_character_keeps_its_aspect_unless_two_claim_it(marks):
    spans, disputed = separate("a" * 12, marks)
    for at in range(12):
        claims = set(aspects_at(marks, at))
        assert aspects_at(spans, at) == (list(claims) if len(claims) == 1 else [])
        assert any(start <= at < end for start, end in disputed) == (len(claims) > 1)


@given(st.lists(MARKS, min_size=2, max_size=4))
def test_a_vote_equals_counting_each_character(annotators):
    views = [Annotation("1", "a" * 12, *separate("a" * 12, marks)) for marks in annotators]

    def verdict(view, at):
        return "?" if any(a <= at < b for a, b in view.unscored) else "".join(aspects_at(view.spans, at))

    result = vote(views)
    for at in range(12):
        votes = [label for view in views if (label := verdict(view, at)) != "?"]
        assert verdict(result, at) == next((v for v in votes if 2 * votes.count(v) > len(votes)), "?")


TEXT = "Fine soup 😀, but slow staff."
VALUE = {"start": 0, "end": 9, "text": "Fine soup", "labels": ["food"], "choices": ["neg"]}
SPAN = {"start": 0, "end": 9, "sentiment": "neutral", "fine_labels": ["a"], "explanation": {"aspect": ["b"]}}
RECORDS = {
    "jsonl": {
        "id": "1",
        "text": TEXT,
        "spans": [SPAN | {"aspect": "food", "confidence": 1}],
        "unscored": [[1, 2]],
    },
    "label-studio": {
        "id": 1,
        "data": {"text": TEXT},
        "annotations": [
            {"result": [{"to_name": "text", "value": VALUE}], "completed_by": {"id": n}, "reviews": []}
            for n in (1, 2)
        ],
    },
    "json-min": {"id": 1, "text": TEXT, "tag": [VALUE], "annotator": 1},
    "json-min-choices": {
        "text": TEXT,
        "id": 1,
        "a": {"choices": ["b"]},
        "c": "neg",
        "annotation_id": 1,
        "d": [{"taxonomy": [["e"]]}],
    },
    "our-doccano": {
        "text": TEXT,
        "label": [[0, 9, "food"]],
        "written_by": "aspectra",
        "aspectra": {"review_labels": ["food"], "spans": [{"label": [0, 9, "food"], "theme": "soup"}]},
    },
    "doccano": {
        "id": 1,
        "text": TEXT,
        "label": [[0, 9, "food+"], {"start_offset": 5, "end_offset": 20, "label": 3}],
    },
    "prodigy": {
        "text": TEXT,
        "meta": {"id": 1},
        "spans": [VALUE | {"label": "food"}],
        "answer": "accept",
        "_view_id": "ner",
    },
}
FILES = {name: json.dumps(record) for name, record in RECORDS.items()} | {
    "paper": "[t] 1\nF+|Taste||fine#Fine soup, S-#but slow staff.\n#Bye.\n",
    "hu-liu": "* x\n[t]hi\nsoup[+2],staff[-1][u]##fine soup , slow staff\n##bye\n",
    "semeval": f'<R><Review rid="1"><sentence><text>{TEXT}</text><aspectTerm term="soup" from="5" to="9"/>'
    '<Opinion target="staff" category="S#G" polarity="negative" from="22" to="27"/></sentence></Review></R>',
    "csv": f'id,text,aspect,sentiment,start,end,quote\n1,"{TEXT}",food,pos,0,9,Fine soup\n1,Bye,"a, b",,,,\n',
    "doccano.csv": "id,text,label,Comments\n1,Fine soup,food#price,\n2,Slow staff,service,\n",
    "columns.csv": "text,food,price\nFine soup,pos,1\nSlow staff,,0\n",
    "r.ann": "T1\tfood 0 4;5 9\tFine soup\nA1\tPolarity T1 Positive\n",
    "toml": '[aspects]\nfood = ["a b", "c"]\n[constraints]\nmust_link = [["a", "b"]]\n',
}
JUNK = [
    "",
    " ",
    "\n",
    "\r",
    "#",
    "[",
    "]",
    "{",
    '"',
    ",",
    ";",
    "\t",
    "-1",
    "0",
    "99",
    "1e999",
    "😀",
    "\0",
    "[t]",
    "<",
    "=",
]
VALUES = [
    None,
    True,
    -1,
    0,
    10**30,
    1.5,
    float("nan"),
    "",
    " ",
    "x",
    "\ud83d",
    [],
    [[]],
    [None],
    ["x"],
    [{}],
    {},
    {"a": 1},
]


def survives(path, content):
    """Reads the file, and returns whether it was accepted. Any error but ours fails the test."""
    path.write_bytes(content.encode())
    try:
        if path.name == "toml":
            return read_aspects(path) is not None
        reviews = read_annotations(path, encoding="utf-8")
    except AspectraError as error:
        assert str(path) in str(error)
        return False
    for review in reviews:
        edges = [0, *(edge for span in review.spans for edge in (span.start, span.end)), len(review.text)]
        assert edges == sorted(edges)
    return True


@pytest.mark.parametrize("name", FILES)
def test_damaged_text_is_read_or_refused(tmp_path, name):
    (tmp_path / "r.txt").write_text(TEXT, "utf-8")
    assert survives(tmp_path / name, FILES[name])
    chance = random.Random(name)
    for _ in range(150):
        tokens = re.findall(r"\w+|\W", FILES[name])
        for _ in range(chance.randint(1, 3)):
            tokens[chance.randrange(len(tokens))] = chance.choice([*JUNK, chance.choice(tokens)])
        survives(tmp_path / name, "".join(tokens))


def with_one_value_changed(value):
    yield from VALUES
    if isinstance(value, dict):
        for key, item in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from (value | {key: changed} for changed in with_one_value_changed(item))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from (
                [*value[:index], changed, *value[index + 1 :]] for changed in with_one_value_changed(item)
            )


@pytest.mark.parametrize("name", RECORDS)
def test_any_value_of_the_wrong_type_is_read_or_refused(tmp_path, name):
    outcomes = {
        survives(tmp_path / name, json.dumps([each])) for each in with_one_value_changed(RECORDS[name])
    }
    assert outcomes == {True, False}
