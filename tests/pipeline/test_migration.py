from pathlib import Path

import numpy as np
import pytest

from aspectra.formats import archive
from aspectra.pipeline.model import FittedModel

RELEASED = Path(__file__).parents[1] / "released"


def stored(release):
    path = RELEASED / release / "guided.aspectra"
    document, arrays, _ = archive.unpack(path.read_bytes(), str(path))
    return document, arrays, FittedModel.load(path).sentiment


def test_what_2_0_learnt_of_words_and_of_the_corpus_is_kept():
    document, arrays, sentiment = stored("2.0")
    assert np.array_equal(sentiment.tokens, arrays["sentiment.tokens"][: len(sentiment.tokens)])
    then = document["config"]["sentiment"]
    assert sentiment.config.base_rate == then["base_rate"]
    assert sentiment.config.praise[1:3] == pytest.approx(then["praise"][1:3])


def test_what_1_0_learnt_is_kept_without_its_lexicon():
    document, arrays, sentiment = stored("1.0")
    forms, words = document["vocabulary"]["forms"], arrays["sentiment.words"][:, 0]
    learnt = dict(zip(forms, sentiment.tokens[::3, 0], strict=True))
    for form in ("parking", "driver", "pizza"):
        assert learnt[form] == pytest.approx(0.6 * words[forms.index(form)]) != 0
    # Today's lexicon gives "good" its weight, which must not count twice.
    assert abs(learnt["good"]) < 0.3 * words[forms.index("good")]


@pytest.mark.parametrize("release", ["1.0", "2.0"])
def test_an_old_model_knows_a_non_answer(release):
    *_, sentiment = stored(release)
    batch = sentiment.vocabulary.batch(["Did not answer", "Cold soup"])
    assert sentiment.answered(batch).tolist() == [False, True]
