"""Floors on the bundled sample, a little under what the model gets. The public tasks are the real measure."""

import pytest

from aspectra import AspectExtractor, demo, read_aspects
from aspectra.evaluation.f1 import score
from tests.fits import annotations, texts


@pytest.mark.parametrize(("guide", "floor"), [("annotations", 65), ("seeds", 50)])
def test_unseen_reviews_get_their_aspects_and_sentiment(guide, floor):
    held_out, given = annotations()[::2], annotations()[1::2]
    unseen = {review.text for review in held_out}
    model = AspectExtractor(read_aspects(demo.ASPECTS) if guide == "seeds" else None)
    model.fit(
        [text for text in texts() if text not in unseen], annotations=None if guide == "seeds" else given
    )
    scores = score(held_out, model.extract(held_out))
    assert min(scores.micro, scores.macro) > floor
    assert scores.sentiment > 72
