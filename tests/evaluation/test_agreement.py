import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from aspectra import Annotation, AspectraError, AspectraWarning, Span
from aspectra.evaluation.agreement import Disagreement, agreement, kappa

NAMES = ("one.jsonl", "two.jsonl")


def test_kappa_equals_scikit_learns():
    first, noise = np.random.default_rng(0).integers(4, size=(2, 200))
    second = np.where(np.arange(200) % 2, first, noise)
    assert kappa(first, second) == pytest.approx(cohen_kappa_score(first, second))
    assert kappa(np.ones(5), np.ones(5)) is None


def test_a_worked_case():
    first = [
        Annotation("1", "a b c d", [Span(0, 3, "food", "positive")]),
        Annotation("2", "e f g h", unscored=[(4, 7)]),
    ]
    second = [Annotation("1", "a b c d", [Span(0, 7, "Food", "negative")]), Annotation("2", "e f g h")]
    result = agreement(first, second, NAMES)
    # Of six words they agree on four, and would on 4/9 by chance.
    assert result.aspects == {"food": pytest.approx((1, (4 / 6 - 4 / 9) / (1 - 4 / 9)))}
    assert result.disagreements == [
        Disagreement("1", 0, 3, "a b", "sentiment", "positive", "negative"),
        Disagreement("1", 4, 7, "c d", "aspect", None, "food"),
    ]


def test_reviews_match_by_their_words_whatever_the_ids_spacing_and_accents():
    first = [Annotation("1", "Café, then soup", [Span(11, 15, "food")]), Annotation("2", "Only here")]
    second = [
        Annotation("1", "Only there"),
        Annotation("9", " Cafe\u0301 ,\r\nthen soup", [Span(15, 19, "food")]),
    ]
    with pytest.warns(AspectraWarning, match="left out 1 review") as caught:
        result = agreement(first, second, NAMES)
    assert (len(caught), result.reviews, result.overall, result.disagreements) == (2, 1, 1, [])


def test_ids_tell_identical_texts_apart():
    reviews = [Annotation("a", "Good", [Span(0, 4, "food")]), Annotation("b", "Good")]
    assert agreement(reviews, reviews[::-1], NAMES).mean == (1, 1)


def test_files_with_nothing_in_common_are_refused():
    with pytest.raises(AspectraError, match="no review's text in common"):
        agreement([Annotation("1", "a")], [Annotation("1", "b")], NAMES)


def test_coders_who_differ_inside_a_chinese_clause_do_not_agree():
    text = "房间很大服务不好，早餐一般"
    one = Annotation("1", text, [Span(0, 4, "room"), Span(4, 8, "service")])
    other = Annotation("1", text, [Span(0, 8, "room")])
    result = agreement([one], [other], ("a", "b"))
    assert result.overall == pytest.approx(0.5)
    assert [each.text for each in result.disagreements] == ["服务不好"]


def test_an_aspect_that_was_only_asked_about_is_no_mention():
    cold = Annotation("1", "Cold soup", [Span(0, 9, "food")])
    asked, unasked = Annotation("2", "Fine", asked=["food", "price"]), Annotation("2", "Fine")
    assert agreement([cold, asked], [cold, unasked], NAMES).aspects == {"food": (1, 1)}


def test_whole_text_labels_agree_by_review():
    def coded(*labels):
        return [
            Annotation("", f"text {n}", [], [(0, 6)], review_labels=dict.fromkeys(each))
            for n, each in enumerate(labels)
        ]

    result = agreement(coded("ab", "a", "b", "b"), coded("ab", "a", "a", "b"), ("a", "b"))
    assert result.aspects == {"a": (0.5, None), "b": (0.5, None)}
