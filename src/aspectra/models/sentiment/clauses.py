"""Clauses in their context: the evidence that each is praise or an opinion, and that its review complains."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from aspectra.kernels.arrays import run_sums
from aspectra.text.shard import CONJUNCTION, REVIEW, SENTENCE, Segments, Shard

# What is learnt of a clause: praise or complaint, opinion or fact, request or not.
PRAISE, OPINION, REQUEST = HEADS = range(3)
TYPICAL_WORDS = 5.0  # the length that a clause's learnt sum is scaled to
STATEMENT_WORDS = 16  # without a cue, a shorter statement tends to be a fact, and a longer one an opinion
LOUDEST = 3.0  # the most log-odds that one clause passes on to others
FIRM = 2.0  # a clause whose cues are this loud heeds its context half as much as a vague one


class Clauses(NamedTuple):
    """C clauses that cover a shard's words. A statement is a sentence, or one side of its "but".

    edges       int64[C + 1]  clause c is the words edges[c] : edges[c + 1]
    statements  int64[C]      each clause's statement
    reviews     int64[C]      each clause's review, counting only those that have words
    """

    edges: np.ndarray
    statements: np.ndarray
    reviews: np.ndarray

    @classmethod
    def of(cls, shard: Shard, contrasts: np.ndarray, segments: Segments | None = None) -> Self:
        """No clause crosses the edge of one of the `segments`."""
        cuts = np.append((shard.gaps >= CONJUNCTION) | contrasts, True)
        if segments is not None:
            cuts[segments.first] = cuts[segments.last] = True
        edges = np.flatnonzero(cuts)
        gaps = shard.gaps[edges[:-1]]
        opens = (gaps >= SENTENCE) | contrasts[edges[:-1]]
        return cls(edges, np.cumsum(opens) - 1, np.cumsum(gaps == REVIEW) - 1)

    @property
    def damping(self) -> np.ndarray:
        """What a clause's learnt sum is multiplied by, since its words repeat each other's evidence."""
        return np.sqrt(TYPICAL_WORDS / (np.diff(self.edges) + 1))

    def total(self, words: np.ndarray) -> np.ndarray:
        return run_sums(words, self.edges)

    def in_statement(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.statements, values)[self.statements]

    def by_review(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.reviews, values)

    def highest(self, values: np.ndarray) -> np.ndarray:
        """Each review's highest value."""
        return np.maximum.reduceat(values, np.flatnonzero(np.diff(self.reviews, prepend=-1)))

    def pooling(self, segments: Segments) -> sparse.csr_array:
        """[S, C]: each clause's share of each segment's words. They are the segments of `Clauses.of`."""
        at_word = np.empty(self.edges[-1] + 1, np.int64)
        at_word[self.edges] = np.arange(len(self.edges))
        low, high = at_word[segments.first], at_word[segments.last]
        rows = np.append(0, np.cumsum(high - low))
        inside = np.arange(rows[-1]) + np.repeat(low - rows[:-1], high - low)
        shares = np.diff(self.edges)[inside] / np.repeat(segments.last - segments.first, high - low)
        return sparse.csr_array((shares, inside, rows), shape=(len(low), len(self.reviews)))


class Reading(NamedTuple):
    """C clauses, each with the lexicon's log-odds of praise (`rules`) and the `learnt` ones, [C, HEADS].

    loudness   the lexicon's weights in the clause, whatever their signs
    narration  its cues of plain telling: "we went", "on Tuesday"
    asked      whether it is part of a request that a cue announces
    """

    clauses: Clauses
    rules: np.ndarray
    learnt: np.ndarray
    loudness: np.ndarray
    narration: np.ndarray
    asked: np.ndarray

    @property
    def own(self) -> np.ndarray:
        """Each clause's log-odds of praise by its own words."""
        return self.rules + self.learnt[:, PRAISE]

    def context(self) -> tuple[np.ndarray, np.ndarray]:
        """What the rest of each clause's statement says, and the rest of its review."""
        (_, statements, reviews), own = self.clauses, self.own
        voice = own / np.sqrt(1 + (own / LOUDEST) ** 2)
        others = np.sqrt(np.maximum(np.bincount(statements) - 1, 1))[statements]
        return (
            (self.clauses.in_statement(voice) - voice) / others,
            (self.clauses.by_review(voice)[reviews] - voice) / (np.bincount(reviews) + 1)[reviews],
        )

    def for_praise(self, base_rate: float) -> np.ndarray:
        """[C, 6]: the evidence that an opinion is praise. The louder its cues, the less the rest counts."""
        near, far = heed(self.loudness), heed(self.clauses.in_statement(self.loudness))
        statement, review = self.context()
        own = [np.ones(len(near)), self.rules, self.learnt[:, PRAISE]]
        return np.array([*own, near * statement, far * review, np.sqrt(near) * base_rate]).T

    def for_opinion(self, praise: np.ndarray) -> np.ndarray:
        """[C, 5]: the evidence that a clause is an opinion at all, given its log-odds of `praise`."""
        in_statement = self.clauses.in_statement
        quiet = 1 / (1 + in_statement(self.loudness))
        columns = [
            np.ones(len(praise)),
            np.log1p(np.abs(praise)),
            quiet * np.log2(1 + in_statement(self.narration)),
            quiet * np.log(in_statement(np.diff(self.clauses.edges)).clip(TYPICAL_WORDS) / STATEMENT_WORDS),
            in_statement(self.learnt[:, OPINION]) / np.sqrt(in_statement(np.ones(len(praise)))),
        ]
        return np.array(columns).T

    def for_complaint(self) -> np.ndarray:
        """[reviews, 3]: the evidence that a review complains at all: how much of it praises, and blames."""
        sides = [np.log1p(self.clauses.by_review(np.maximum(sign * self.own, 0))) for sign in (1, -1)]
        return np.array([np.ones(len(sides[0])), *sides]).T


def chances(praise: np.ndarray, opinion: np.ndarray) -> np.ndarray:
    """[n, 3]: the probabilities of SENTIMENTS, from the log-odds of praise and of an opinion."""
    opines, blames = expit(opinion), expit(-praise)
    return np.array([opines * blames, 1 - opines, opines * (1 - blames)]).T


def heed(loudness: np.ndarray) -> np.ndarray:
    """From 1 to 0: how much words with cues this loud leave to other evidence."""
    return 1 / (1 + (loudness / FIRM) ** 2)


def weighed(evidence: np.ndarray, weights: "tuple[float, ...] | np.ndarray") -> np.ndarray:
    """`evidence @ weights` without BLAS, whose rounding depends on the size of the batch."""
    return np.einsum("ij,j->i", evidence, np.array(weights, float))
