"""Each step fills its own columns, whatever the size of the span table."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspectra import Annotation, Span
from aspectra.pipeline.fit import fit
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.spans import placed
from aspectra.pipeline.steps import classified, joined
from aspectra.settings import Settings
from tests.fits import annotations, texts

PARTS = [
    "Pros:",
    "Cons: none",
    "N/A",
    "\n",
    ". ",
    ", ",
    "rude waiter",
    "great pizza",
    "but",
    "qqq",
    "🙂",
    " ",
]


@pytest.fixture(scope="module")
def model(demo_model):
    return FittedModel.load(demo_model)


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(PARTS), max_size=5).map(" ".join), max_size=3), st.booleans(), st.data()
)
def test_every_step_takes_an_empty_or_a_tiny_table(model, some, explain, data):
    batch = model.vocabulary.batch(some)
    spans = classified(batch, model.model, model.space, model.naming.general, explain)
    for step in (model.sentiment, model.themes, lambda *both: joined(*both, model.themes, model.naming)):
        size = len(spans.aspects)
        kept = data.draw(st.lists(st.booleans(), min_size=size, max_size=size))
        spans = step(batch, spans.where(np.array(kept, bool)))
        assert len({len(column) for column in (*spans.segments, *spans[1:7])}) == 1
        assert (spans.segments.first < spans.segments.last).all()
    assert placed(batch, spans, model.sentiment.answered(batch)).edges[-1] == len(spans.aspects)


def test_no_step_changes_the_column_of_an_earlier_one(model):
    batch = model.vocabulary.batch(texts())

    def by_word(spans, column):
        words = np.full(batch.shard.n_words, -9)
        for first, last, value in zip(*spans.segments, getattr(spans, column), strict=True):
            words[first:last] = value
        return words

    found = classified(batch, model.model, model.space, model.naming.general)
    felt = model.sentiment(batch, found)
    themed = model.themes(batch, felt)
    final = model.find(batch)
    shown = by_word(final, "aspects") >= 0
    assert shown.mean() > 0.7 and (final.themes >= 0).mean() > 0.4
    for column, owner in (("aspects", found), ("sentiments", felt), ("themes", themed)):
        expected, last = by_word(owner, column)[shown], by_word(final, column)[shown]
        if column == "themes":
            expected, last = model.themes.theme_of[expected], model.themes.theme_of[last]
        assert (last == expected).all()


def test_a_fold_of_cross_validation_may_have_no_span():
    # Only the first of the ten has any text that is not skipped.
    blank = [Annotation(str(n), "Cons: none" + "!" * n, [Span(6, 10, "food", "negative")]) for n in range(9)]
    model = fit([], [annotations()[0], *blank], settings=Settings(iterations=2))
    assert model.model.estimate["reviews"] == 10
