"""What a fit works out from the data, where the user says nothing."""

from dataclasses import replace

import numpy as np
import pytest

from aspectra import Annotation, Guidance, Span
from aspectra.kernels.scan import COMMA
from aspectra.models.segment.fit import LEAST_TOPICS
from aspectra.models.segment.guide import _guessed_shares
from aspectra.pipeline.fit import fit, prepare
from aspectra.settings import Settings
from tests.models.lda import planted
from tests.models.lda.planted import NAMED, WORDS

SETTINGS = Settings(text=planted.TEXT, iterations=10)


def fitted(reviews, annotations=()):
    return fit(reviews, annotations, settings=SETTINGS, threads=1)


def test_more_text_gets_more_topics(monkeypatch):
    monkeypatch.setattr("aspectra.models.segment.fit.TOPIC_TOKENS", 200)
    few, many = (fitted(planted.reviews(size), planted.annotations(5)) for size in (30, 600))
    assert len(few.model.topics.alpha) == LEAST_TOPICS < len(many.model.topics.alpha)


def test_confidence_falls_to_how_often_the_annotations_agree():
    def confidence(noise):
        rng = np.random.default_rng(0)

        def shaken(span):
            return replace(span, aspect=str(rng.choice(NAMED))) if rng.random() < noise else span

        labels = [replace(one, spans=[*map(shaken, one.spans)]) for one in planted.annotations(300)]
        found = fitted(planted.reviews(), labels).extract([one.text for one in planted.reviews(50, seed=2)])
        return np.mean([span.confidence for spans in found for span in spans if not span.discovered])

    assert confidence(0) > 0.9
    assert confidence(0.6) == pytest.approx(1 - 0.6 * 2 / 3, abs=0.08)


def test_a_neighbour_across_a_comma_counts_less_if_the_annotations_change_aspect_there():
    def carry(second):
        text = f"{' '.join(WORDS['food'][:3])}, {' '.join(WORDS[second][3:6])}"
        spans = [Span(0, text.index(","), "food"), Span(text.index(",") + 2, len(text), second)]
        labels = [Annotation(f"c{number}", f"{text} {number}", spans) for number in range(30)]
        model = fitted(planted.reviews(), planted.annotations(10) + labels).model
        return model.classifier.carry[COMMA]

    assert carry("service") < carry("food") - 0.2


@pytest.mark.parametrize(("price_seeds", "ratio"), [(["bill"], 2), ([], 1)])
def test_an_aspect_whose_seeds_occur_more_is_guessed_larger_if_every_aspect_has_seeds(price_seeds, ratio):
    guidance = Guidance({"food": WORDS["food"], "tax": price_seeds})
    with prepare(planted.reviews(), [], guidance, SETTINGS, 1) as training:
        food, price = _guessed_shares(training, np.zeros((100, 3), np.float32), np.ones(100))
    # Eight words against two, and the guess goes by the square root.
    assert food / price == pytest.approx(ratio, rel=0.1)


def test_text_that_no_discovered_aspect_is_likely_for_stays_unmarked():
    model = fitted(planted.reviews(), planted.annotations(20))
    texts = ["The car garage valet street. The pizza pasta salad."]
    assert [span.discovered for span in model.extract(texts)[0]] == [True, False]
    model.model.config = replace(model.model.config, least_discovered=1.01)
    assert [span.aspect for span in model.extract(texts)[0]] == ["food"]
