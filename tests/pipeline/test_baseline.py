import datetime

import numpy as np
import pytest

from aspectra import Review, Span
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.baseline import Baseline, Sentences, checksums
from aspectra.pipeline.spans import found_of
from aspectra.text.vocabulary import Analyser

ENGLISH = Analyser("en", stem=True, stop_words=frozenset({"the", "was", "were"}))


def baseline_of(reviews, complaining=()):
    spans = [[Span(0, 1, "food", "negative")] * 2 * (row in complaining) for row in range(len(reviews))]
    found = found_of(spans, [Aspect("food", False)], [])
    return Baseline.of(reviews, found._replace(classes=found.aspects, patterns=found.themes), ENGLISH)


def test_a_word_is_its_stem_and_counts_once_in_a_review():
    sentences = Sentences.of(["The soups were cold. Cold soups!", "", "The soup, 12"], ENGLISH)
    assert dict(zip(sentences.spellings, sentences.counts(), strict=True)) == {"soups": 2, "cold": 1}
    assert (sentences.reviews.tolist(), sentences.starts.tolist()) == ([0, 0, 2], [0, 21, 0])


def test_nothing_is_kept_of_a_word_that_one_review_has():
    baseline = baseline_of([Review("1", "cold soup, Zbigniew, Zbigniew"), Review("2", "cold tea")])
    assert baseline.words.tolist() == checksums(["cold"]).tolist()
    assert baseline.counts_of(checksums(["zbigniew", "cold", "unseen"])).tolist() == [0.5, 2, 0.5]


def test_a_person_with_two_answers_counts_once():
    baseline = baseline_of([Review("", "cold", respondent=who) for who in "aab"], complaining={0, 1})
    assert (baseline.reviews, baseline.complaints.tolist()) == (2, [[0, 0, -1]])


@pytest.mark.parametrize("texts", [[], [""], ["12"], ["cold soup", "cold tea"]])
def test_a_baseline_is_restored_as_it_was(texts):
    baseline = baseline_of([Review("", text, date=datetime.date(2024, 1, 2)) for text in texts], {1})
    assert all(map(np.array_equal, Baseline.restore(*baseline.state()), baseline))
