"""What is said of each aspect with each sentiment, from a sample of its spans."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aspectra.pipeline.model import FittedModel
from aspectra.records import SENTIMENTS
from aspectra.report.quotes import Candidate, choose_quotes, merit
from aspectra.report.sampling import Reservoir
from aspectra.report.statistics import contrast
from aspectra.report.tally import LEANING, NEGATIVE, NEUTRAL, POSITIVE, Block
from aspectra.text.shard import REVIEW, split_at

POOL_SIZE = 2_000
WORDS = 8
# Standard errors by which a word must lean to a side before it is shown as that side's.
CLEAR_LEAN = 2.0


class Voice(NamedTuple):
    """Quotes, best first, and the words that mark this side out from the opposite one."""

    quotes: list[Candidate]
    words: list[str]


class Pool:
    """Spans, each read alone: its set of terms, its length in words and its log-odds of being praise."""

    def __init__(self, candidates: list[Candidate], model: FittedModel) -> None:
        self.candidates = candidates
        batch = model.vocabulary.batch([candidate.text for candidate in candidates])
        self._vocabulary, self._shard = model.vocabulary, batch.shard
        terms, starts = batch.shard.terms.tolist(), batch.shard.review_start
        self.terms = [frozenset(terms[first:last]) - {-1} for first, last in pairwise(starts.tolist())]
        self.counts = Counter(term for terms in self.terms for term in terms)
        self.lengths = np.diff(starts)
        self.leanings = np.zeros(len(candidates))
        if terms:
            self.leanings[self.lengths > 0] = model.sentiment.leaning(batch, split_at(batch.shard, REVIEW))

    def clarity(self, side: int) -> np.ndarray:
        """For each span, the share of the pool that takes this side no more plainly.

        A span can owe its sentiment to the rest of its review, but a quote has to show it by itself.
        """
        toward = -np.abs(self.leanings) if side == NEUTRAL else self.leanings * (side - NEUTRAL)
        return np.searchsorted(np.sort(toward), toward, side="right") / len(toward)

    def spelling(self, term: int) -> str:
        """As these spans write it: "friendly", where the whole corpus would call the stem "friend"."""
        forms = self._shard.forms[(self._shard.terms == term) & (self._shard.forms >= 0)]
        if " " in self._vocabulary.terms[term] or not forms.size:
            return self._vocabulary.labels[term]
        return self._vocabulary.forms[np.bincount(forms).argmax()]

    def excess(self, counts: Counter[int], spans: int) -> np.ndarray:
        """For each term in `self.counts`, by how many standard errors it is commoner than in other spans.

        `counts` and `spans` are those of this pool and the other spans together.
        """
        own, together = np.array(list(self.counts.values())), np.array([counts[t] for t in self.counts])
        commoner = own * spans > together * len(self.terms)
        return np.sqrt(contrast(own, len(self.terms), together, spans)) * commoner


class VoiceCollector:
    """Samples the spans of each aspect and sentiment as they stream past."""

    def __init__(self, index: Mapping[str, int], seed: int) -> None:
        self._index = index
        self._samples: dict[tuple[int, int], Reservoir[Candidate]] = {
            (aspect, side): Reservoir(POOL_SIZE, seed)
            for aspect in index.values()
            for side in range(len(SENTIMENTS))
        }

    def add(self, block: Block) -> None:
        for review, spans in zip(block.reviews, block.spans, strict=True):
            for span in spans:
                sample = self._samples[self._index[span.aspect], NEUTRAL + LEANING[span.sentiment]]
                sample.add(Candidate.of(review, span))

    def voices(self, model: FittedModel) -> dict[tuple[int, int], Voice]:
        """The voice of each (aspect, sentiment)."""
        pools = {key: Pool(sample.items(), model) for key, sample in self._samples.items()}
        counts = Counter(term for pool in pools.values() for terms in pool.terms for term in terms)
        spans = sum(len(pool.terms) for pool in pools.values())
        ratings = [c.rating for pool in pools.values() for c in pool.candidates if c.rating is not None]
        scale = (min(ratings, default=0.0), max(ratings, default=0.0))

        voices = {}
        for (aspect, side), pool in pools.items():
            opposite = pools[aspect, NEGATIVE + POSITIVE - side]
            leans = pool.excess(pool.counts + opposite.counts, len(pool.terms) + len(opposite.terms))
            # In a small pool nothing stands out by a test, and plain frequency has to decide.
            weights = leans + pool.excess(counts, spans) + np.log(list(pool.counts.values()))
            typical = dict(zip(pool.counts, weights.tolist(), strict=True))
            readings = zip(pool.candidates, pool.lengths.tolist(), pool.clarity(side).tolist(), strict=True)
            merits = [merit(*reading, side, scale) for reading in readings]
            clear = [term for term, lean in zip(pool.counts, leans, strict=True) if lean > CLEAR_LEAN]
            words = sorted(clear, key=lambda term: -typical[term])[:WORDS]
            voices[aspect, side] = Voice(
                choose_quotes(pool.candidates, pool.terms, merits, typical),
                [pool.spelling(term) for term in words],
            )
        return voices
