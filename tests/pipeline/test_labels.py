import numpy as np
import pytest

from aspectra import Annotation, AspectraWarning, Guidance, Review, Span
from aspectra.models.base import UNSCORED
from aspectra.pipeline import corpus
from aspectra.pipeline.fit import fit, prepare
from aspectra.settings import Settings
from tests.fits import MODELS, annotations, reviews


def prepared(annotations=(), guidance=None, source=None):
    with prepare(
        reviews() if source is None else source, annotations, guidance or Guidance(), Settings()
    ) as training:
        return training


def test_words_take_the_class_of_a_span_that_covers_any_of_them():
    text = "Great sushi, rude staff. See you soon"
    spans = [Span(2, 8, "food", "positive"), Span(13, 24, "service")]
    annotated = prepared([Annotation("1", text, spans, unscored=[(18, 28)])]).annotated
    assert annotated.word_classes().tolist() == [0, 0, 1, 1, UNSCORED, 2, 2]
    assert annotated.batch.strings(annotated.segments) == ["Great sushi", "rude staff", "you soon"]
    assert annotated.sentiments.tolist() == [[0, 0, 1], [0, 0, 0], [0, 0, 0]]


def test_an_annotated_review_counts_once_however_it_is_spaced_and_accented():
    same = ["Café was fine today", " " * 99 + "Cafe\u0301\r\nwas  fine today\n"]
    others = ["Café was fine yesterday", "Café was", ""]
    source = [Review("", text) for text in same + others]
    training = prepared([Annotation("1", same[0], [Span(0, 4, "food")])], source=source)
    assert [review.text for review in training.sample.reviews] == others


def test_a_span_without_words_is_reported():
    with pytest.warns(AspectraWarning, match="'!!' in review r7"):
        prepared([Annotation("r7", "Good food !!", [Span(0, 9, "food"), Span(10, 12, "food")])])


def test_seeds_include_the_name_and_survive_the_stop_list():
    training = prepared(guidance=Guidance({"wine_price": ["before", "Wine List"]}))
    assert {"wine", "before", "wine list"} <= {
        training.vocabulary.labels[term] for term in training.seed_terms[0]
    }


def test_an_unknown_seed_gets_near_matches():
    with pytest.warns(AspectraWarning, match="'waitres' of 'service'.*waitress"):
        prepared(guidance=Guidance({"service": ["waitres"]}))


@pytest.mark.parametrize(("limit", "value"), [("SAMPLE_REVIEWS", 40), ("SAMPLE_CHARS", 4000)])
def test_the_sample_is_bounded_even_and_the_same_for_any_shards(limit, value, monkeypatch):
    monkeypatch.setattr(corpus, limit, value)
    numbered = [Review(str(number), review.text) for number, review in enumerate(reviews())]
    whole = prepared(source=numbered).sample.reviews
    monkeypatch.setattr(corpus, "SHARD_CHARS", 12_000)
    assert prepared(source=numbered).sample.reviews == whole
    assert 25 < len(whole) <= 45
    assert np.diff([int(review.id) for review in whole]).max() < 2 * len(numbered) / len(whole)


@pytest.mark.parametrize("model", MODELS)
def test_neither_the_order_of_annotated_reviews_nor_a_repeat_changes_the_model(model):
    settings = Settings(model=model, n_topics=10, iterations=4)
    one, other = (
        fit(reviews()[:60], given, settings=settings).to_bytes()
        for given in (annotations(), annotations()[::-1] + annotations()[:3])
    )
    assert one == other


def test_one_review_repeated_gives_no_estimate():
    assert fit(reviews()[:60], annotations()[:1] * 20, settings=Settings(iterations=4)).model.estimate is None
