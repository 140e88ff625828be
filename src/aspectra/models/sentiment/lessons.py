"""What a fit learns from: a text's clauses as rows of tokens, and labels as votes on those clauses."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from aspectra.models.base import TEACHER, WHOLE_REVIEW, Labels, SpanTable
from aspectra.models.sentiment.clauses import Reading
from aspectra.models.sentiment.layout import IN_PROS, UNDER_PROS
from aspectra.models.sentiment.model import NEGATIVE, NEUTRAL, POSITIVE, SentimentModel
from aspectra.text.batch import Batch
from aspectra.text.shard import COMMA, Segments, split_at

SIDES = 0.5  # the weight of an item in a list of pros or cons
# A whole review's label leaves most clauses as they were read, so it must weigh more to move the others.
WHOLE = 8.0


class Text(NamedTuple):
    """A batch's clauses as the lexicon reads them. Each has a row of tokens, a review and a question."""

    reading: Reading
    rows: sparse.csr_array
    reviews: np.ndarray
    questions: np.ndarray

    @classmethod
    def of(cls, model: SentimentModel, batch: Batch, segments: Segments | None = None) -> Self:
        cues = model.cues(batch)
        reading, known = model.read(batch.shard, cues, segments), np.flatnonzero(cues.tokens >= 0)
        starts, firsts = np.searchsorted(known, reading.clauses.edges), reading.clauses.edges[:-1]
        entries = np.repeat(reading.clauses.damping, np.diff(starts)), cues.tokens[known], starts
        rows = sparse.csr_array(entries, shape=(len(firsts), len(model.tokens)))
        rows.sum_duplicates()
        return cls(reading, rows, batch.shard.review_of(firsts), cues.questions[firsts])

    def under(self, weights: np.ndarray) -> Reading:
        return self.reading._replace(learnt=self.rows @ weights)


class Lesson(NamedTuple):
    """What labels say of a text's C clauses.

    sentiments  [C, 3]  weighted votes for SENTIMENTS
    requests    [C, 2]  likewise, for "no request" and "a request"
    whole       [C]     whether the votes are for the clause's review as a whole
    of_facts            whether they tell facts from opinions, which a classifier's or a list's do not
    """

    text: Text
    sentiments: np.ndarray
    requests: np.ndarray
    whole: np.ndarray
    of_facts: bool

    @classmethod
    def of(cls, model: SentimentModel, labels: Labels) -> Self:
        shard, (first, last) = labels.batch.shard, labels.segments
        text, sentiments = Text.of(model, labels.batch, labels.segments), labels.sentiments.copy()
        covering = last - first == np.diff(shard.review_start)[shard.review_of(first)]
        whole = covering & ((labels.sources == WHOLE_REVIEW) | (labels.aspects[:, -1] > 0))
        # Where other reviews were given sentiments, one with no aspect at all is no complaint.
        sentiments[whole & (labels.aspects[:, -1] == 1) & ~sentiments.any(axis=1), NEUTRAL] = sentiments.any()
        # A span's clauses share its weight, and each of a whole review's has all of it.
        shares = text.reading.clauses.pooling(labels.segments).tocoo()
        shares.data = labels.weights[shares.row] * np.where(whole[shares.row], 1, shares.data)
        given = shares.tocsr().T
        of_facts = TEACHER not in labels.sources
        return cls(text, given @ sentiments, given @ labels.requests, given @ whole > 0, of_facts)

    def votes(self, chances: np.ndarray) -> np.ndarray:
        """[C, HEADS, 2]: the weight against each head and for it, given the clauses' `chances` so far.

        A review has a sentiment if any of its clauses has (a noisy-or), so a whole review's label goes to the
        clauses that are likeliest to hold it. No clause complains in a review that doesn't.
        """
        clauses, said = self.text.reading.clauses, self.sentiments.argmax(axis=1)
        chances, rows = chances.clip(1e-6, 1 - 1e-3), np.arange(len(said))
        chances[said != NEGATIVE, NEGATIVE] = 0
        chances /= chances.sum(axis=1, keepdims=True)
        own = chances[rows, said]
        in_any = -np.expm1(clauses.by_review(np.log1p(-own)))[clauses.reviews]
        held = np.where(said == NEUTRAL, own, own / in_any)
        chances *= ((1 - held) / (1 - own))[:, None]
        chances[rows, said] = held
        chances *= WHOLE * self.sentiments.sum(axis=1, keepdims=True)
        negative, neutral, positive = np.where(self.whole[:, None], chances.clip(0), self.sentiments).T
        opinions = np.column_stack([neutral, negative + positive]) * self.of_facts
        return np.stack([np.column_stack([negative, positive]), opinions, self.requests], axis=1)

    def review_votes(self) -> np.ndarray:
        """[reviews, 2]: the reviews that were labelled with no complaint, and with one."""
        by_review = self.text.reading.clauses.by_review
        labelled, complains = (
            by_review(self.sentiments.sum(axis=1)) > 0,
            by_review(self.sentiments[:, NEGATIVE]) > 0,
        )
        return np.column_stack([labelled & ~complains, complains]).astype(float)


def side_labels(batch: Batch, model: SentimentModel) -> Labels:
    """A label for each item under a heading or in a column of pros or cons, even one beside the text."""
    apart = [r for r in batch.reviews if any(cell and cell not in r.text for cell in (r.pros, r.cons))]
    lists = [replace(review, text=f"{review.pros or ''}\n{review.cons or ''}") for review in apart]
    chosen = np.unique(batch.shard.review_of(np.flatnonzero(model.cues(batch).layout.sides))).tolist()
    batch = model.vocabulary.batch_of([batch.reviews[number] for number in chosen] + lists)
    layout, items = model.cues(batch).layout, split_at(batch.shard, COMMA)
    items = layout.trimmed(SpanTable.of(items, items.first, items.first)).segments
    labels = Labels.of(batch, items, np.zeros((len(items.first), 1), np.float32), TEACHER)
    sides = layout.sides[items.first]
    praised = np.isin(sides, (UNDER_PROS, IN_PROS))
    labels.sentiments[np.arange(len(sides)), np.where(praised, POSITIVE, NEGATIVE)] = 1
    return labels._replace(weights=labels.weights * SIDES).where(sides > 0)
