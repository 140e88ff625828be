import json
import random
import runpy
from dataclasses import replace
from itertools import pairwise

import pytest

from aspectra import Annotation, Span, read_annotations
from aspectra.evaluation.f1 import Figures, score
from aspectra.evaluation.words import word_ranges
from aspectra.formats.annotations.jsonl import to_record

#       0    5    10   15   20   25   30   35
TEXT = "aaaa bbbb cccc dddd eeee ffff gggg hhhh"
GOLD = Annotation(
    "1", TEXT, [Span(0, 14, "food", "positive"), Span(15, 24, "service", "negative")], [(20, 34)]
)
PREDICTED = [
    Span(0, 9, "Food", "positive"),
    Span(10, 19, "service", "neutral"),
    Span(20, 24, "parking", "negative"),
    Span(25, 39, "food"),
]


def test_a_worked_case_by_word():
    scores = score([GOLD], [PREDICTED])
    assert scores.aspects == {
        "food": Figures(200 / 3, 200 / 3, 200 / 3, 3),
        "service": Figures(50, 50, 50, 2),
    }
    assert (scores.micro, scores.macro) == pytest.approx((60, 175 / 3))
    assert (scores.sentiment, scores.sentiment_words) == (60, 5)
    assert scores.confusion == {
        "food": {"food": 2, "service": 1, None: 0},
        "service": {"food": 0, "service": 1, None: 1},
        None: {"food": 1, "service": 0, None: 0},
    }


def test_a_segment_is_found_by_a_span_with_over_half_of_their_joint_words():
    segments = score([GOLD], [PREDICTED]).segments
    assert segments.aspects == {"food": Figures(50, 100, 200 / 3, 1), "service": Figures(0, 0, 0, 1)}
    halves = [Span(15, 19, "service"), Span(20, 24, "service")]
    assert score([GOLD], [halves]).segments.micro.f1 == 0


def test_the_extremes():
    perfect, silent = score([GOLD], [GOLD.spans]), score([GOLD], [[]])
    assert (perfect.micro, perfect.macro, perfect.segments.macro.f1, perfect.sentiment) == (
        100,
        100,
        100,
        100,
    )
    assert (silent.micro, silent.macro, silent.sentiment) == (0, 0, None)
    assert score([], []).macro == 0


def test_a_word_belongs_to_the_span_that_it_begins_in():
    assert score([Annotation("1", TEXT, [Span(2, 7, "food")])], [[Span(5, 6, "food")]]).micro == 100


@pytest.mark.parametrize("task", ["restaurants", "tv", "phones-vi"])
def test_the_figures_equal_those_of_the_datas_own_scorer(data_dir, task):
    script = data_dir.parent / "score.py"
    if not script.exists():
        pytest.skip("needs score.py, beside the ASPECTRA_DATA folder")
    path = data_dir / "tasks" / task / "pool.jsonl"
    gold = read_annotations(path)[:200]
    raw = [json.loads(line) for line in path.read_bytes().splitlines()[:200]]
    chance = random.Random(0)
    aspects = [*sorted({span.aspect for review in gold for span in review.spans}), "unnamed"]
    predicted = []
    for review, record in zip(gold, raw, strict=True):
        edges = sorted(chance.sample(range(len(review.text) + 1), min(8, len(review.text))))
        review.unscored = record["unscored"] = [tuple(edges[1:4:2])] if len(edges) > 3 else []
        spans = [
            Span(*bounds, chance.choice(aspects), chance.choice(["positive", "negative", "neutral"]))
            for bounds in pairwise(edges)
        ]
        predicted.append(spans[::2] if chance.random() < 0.6 else review.spans)
    records = [to_record(replace(review, spans=spans)) for review, spans in zip(gold, predicted, strict=True)]
    expected = runpy.run_path(str(script))["score"](
        raw, {record["id"]: record["spans"] for record in records}
    )
    scores = score(gold, predicted)
    assert 20 < scores.micro < 80
    assert {name: getattr(scores, name) for name in expected} == pytest.approx(expected, abs=1e-9)


def test_complaints_are_pairs_of_a_review_and_an_aspect():
    happy = [
        Span(0, 4, "food", "positive"),
        Span(5, 9, "price", "positive"),
        Span(10, 19, "service", "negative"),
    ]
    gold = [Annotation("1", TEXT, happy), Annotation("1", TEXT, [Span(0, 4, "food", "negative")], [(20, 39)])]
    predicted = [
        [
            Span(0, 4, "food", "negative"),
            Span(10, 14, "service", "negative"),
            Span(15, 19, "service", "positive"),
        ],
        [Span(0, 4, "Food", "negative"), Span(5, 9, "food", "negative"), Span(20, 24, "price", "negative")],
    ]
    scores = score(gold, predicted)
    assert (scores.complaints, scores.overcount, scores.against, scores.against_words) == (80, 150, 50, 2)
    assert scores.mention_pairs.micro == Figures(100, 75, 600 / 7, 4)
    praise = score([Annotation("1", TEXT, happy[:1])], predicted[:1])
    assert (praise.complaints, praise.overcount, praise.against) == (None, None, None)


def test_whole_text_labels_are_scored_by_review():
    gold = Annotation("1", TEXT, [], [(0, 39)], review_labels={"food": "positive", "price": "negative"})
    scores = score([gold], [[Span(0, 9, "food", "negative"), Span(10, 14, "price", "negative")]])
    assert (scores.mention_pairs.micro.f1, scores.overcount, scores.aspects) == (100, 200, {})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("房间很大，服务不好", ["房间", "很大", "服务", "不好"]),
        ("อาหารอร่อยมาก", ["อาหาร", "อร่อย", "มาก"]),
        ("खाना अच्छा है", ["खाना", "अच्छा", "है"]),
        ("décor isn't 5.5 ❤️", ["décor", "isn", "t", "5", "5"]),
    ],
)
def test_words_in_any_script(text, words):
    assert [text[start:end] for start, end in word_ranges(text)] == words


def test_half_of_a_chinese_clause_is_not_all_of_it():
    assert (
        score([Annotation("1", "房间很大服务不好", [Span(0, 8, "room")])], [[Span(0, 4, "room")]]).micro
        == 200 / 3
    )
