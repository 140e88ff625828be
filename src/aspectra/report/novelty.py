"""Finding the subjects that some sentences share, and that the reviews of a model's fit didn't have.

One word that has grown is often chance, but many of one meaning are not. So each of the most surprising
words starts a subject, which other words join as far as they are near to it and have grown too. Its evidence
is the log Bayes factor Σ log(1 − π + π · B), where π is the prior that a word belongs, and B says how much
likelier its counts are if it has grown. `benchmarks/emerging.py --dev` measures the constants.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaln

from aspectra.kernels.meaning import unit
from aspectra.pipeline.baseline import Baseline, Sentences
from aspectra.teachers.static import word_vectors

# How many words start a subject, and how often its direction is moved.
_STARTS, _ROUNDS = 50, 3
# A word of a new subject is at least this many times as common as it was.
_GROWTH = 3
# π rises from nothing to a half between these cosines.
_FAR, _NEAR = 0.25, 0.65
# The evidence that makes a subject worth a look, that makes it new, and that does so if it is pooled.
_HINT, _EVIDENCE, _POOLED = 2, 7, 14
# Chance pools words that are only alike. In a real subject, this part of the sentences have two of its words.
_PAIRED = 0.08
# The log B that makes a word new by itself.
_ALONE = 10
# A sentence is a member if the excess of its words reaches this far in the subject's direction, and this part
# as far as its typical member's.
_MEMBER, _TYPICAL = 0.1, 0.28
# Subjects are one if the same words are near to both, with this cosine.
_SAME = 0.6


class Topic(NamedTuple):
    """A new subject, among S sentences of W words.

    members   bool[S]
    uses      float32[W]  the uses of each word that are new, and that are the evidence for it
    nearness  float32[W]  each word's cosine to it
    bar       how far a member must reach
    """

    members: np.ndarray
    uses: np.ndarray
    nearness: np.ndarray
    bar: float


class Novelty:
    """The new `topics` in a sample. A word's `excess` is the part of its uses that the baseline lacks."""

    def __init__(self, sample: Sentences, baseline: Baseline) -> None:
        self._sample, now, then = sample, sample.counts(), baseline.counts_of(sample.words)
        # By words and not by reviews, since longer reviews have more of every word.
        ratio = baseline.all_words / now.sum()
        # A third of a use is put down to chance, or every rare word would be half new.
        self.excess = np.clip(1 - (then / ratio + 1 / 3) / now.clip(1), 0, 1).astype(np.float32)
        rarity = np.log((baseline.reviews + sample.reviews[-1] + 2) / (now + then)).astype(np.float32)
        vectors, self._sizes = _meanings(sample, rarity)
        # A word that is no commoner than before still says a little.
        self._weights = self._sizes * (0.05 + 0.95 * self.excess**2)
        self._lengths = np.sqrt(sample.holds @ self._sizes**2).clip(1e-9)
        self._surprise = _log_bayes_factors(now, then, ratio)
        self.topics = self._topics(vectors, now)

    def _topics(self, vectors: np.ndarray, now: np.ndarray) -> list[Topic]:
        """The surest first. Wordings of one subject, such as "bot" and "captcha", pool their evidence."""
        shared, extra = now > 1, (self.excess * now).astype(np.float32)
        pulls, surprise = np.sqrt(extra[shared]), self._surprise[shared]
        subjects = np.zeros((min(_STARTS, len(pulls)), 2, len(now)), np.float32)
        subjects[:, :, shared] = _subjects(vectors[shared], pulls, surprise)
        pools: list[np.ndarray] = []
        topics: list[Topic] = []
        sure = set()
        for subject in sorted(subjects, key=self._evidence, reverse=True):
            if (evidence := self._evidence(subject)) < _HINT:
                break
            topic = self._grown(vectors, subject[0] * extra)
            twins = (n for n, each in enumerate(topics) if unit(each.nearness) @ unit(topic.nearness) > _SAME)
            if (number := next(twins, len(topics))) == len(topics):
                pools.append(subject)
                topics.append(topic)
            else:
                pools[number] = np.where(subject[0] > pools[number][0], subject, pools[number])
                topics[number] = self._grown(vectors, pools[number][0] * extra)
            if evidence >= _EVIDENCE:
                sure.add(number)
        return [each for n, each in enumerate(topics) if n in sure or self._adds_up(pools[n], each)]

    def _adds_up(self, pool: np.ndarray, topic: Topic) -> bool:
        own = self._sample.holds[topic.members] @ np.sign(topic.uses)
        return self._evidence(pool) >= _POOLED and (own > 1).sum() >= _PAIRED * len(own)

    def _evidence(self, subject: np.ndarray) -> float:
        """Of one of `_subjects`. Words that always come together, as in a canned sentence, count once."""
        belongs, gains = subject
        own = (belongs > 0) & (gains > 0)
        holds = self._sample.holds[:, own]
        together, uses = (holds.T @ holds).power(2), holds.sum(axis=0)
        return float(gains[~own].sum() + gains[own] @ (uses / (together @ (1 / uses))))

    def _grown(self, vectors: np.ndarray, uses: np.ndarray) -> Topic:
        """Sentences near to it draw in its other wordings. Its own words keep it from drifting."""
        holds, own = self._sample.holds, unit(np.sqrt(uses) @ vectors)
        # A word that is new for reasons of its own would take over a smaller subject.
        allowed = (uses > 0) | (self._surprise < _ALONE)
        nearness, pulls = vectors @ own * allowed, self._sizes * self.excess**2 * allowed
        for _ in range(_ROUNDS):
            parts = np.clip(holds @ (self._weights * nearness) / self._lengths / _MEMBER - 1 / 3, 0, 1)
            drawn = unit((parts / self._lengths) @ holds * pulls @ vectors)
            nearness = vectors @ unit(own / 2 + drawn) * allowed
        reach = holds @ (self._weights * nearness) / self._lengths
        near = reach[reach > _MEMBER]
        bar = max(_MEMBER, _TYPICAL * float(near @ near / max(near.sum(), _MEMBER)))
        return Topic(reach > bar, uses, nearness, bar)

    def members(self, sentences: Sentences, topics: list[Topic]) -> np.ndarray:
        """int64[S]: the topic of each of any sentences, or -1."""
        _, here, there = np.intersect1d(sentences.words, self._sample.words, True, return_indices=True)
        sizes = np.full(len(sentences.words), np.median(self._sizes))
        sizes[here] = self._sizes[there]
        weights = np.array([self._weights * topic.nearness / topic.bar for topic in topics]).T[there]
        reach = sentences.holds[:, here] @ weights
        lengths = np.sqrt(sentences.holds @ sizes**2)
        return np.where(reach.max(axis=1) > lengths, reach.argmax(axis=1), -1)


def _meanings(sample: Sentences, rarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's unit vector (float32[W, D]), and how much it says (float32[W]).

    To its static vector it adds those of the words that it comes with here. That ties "QR" to "scan", and
    parts words that only share a piece of their spelling.
    """
    words, holds = sample.spellings, sample.holds
    vectors = np.vstack([word_vectors(words[start : start + 1000]) for start in range(0, len(words), 1000)])
    # A word that the table spells in many pieces has a long vector, but means no more for that.
    sizes = np.sqrt(np.linalg.norm(vectors, axis=1))
    vectors /= sizes[:, None]
    vectors -= vectors.mean(axis=0)
    vectors = unit(vectors)
    scales = 1 / np.sqrt(holds @ rarity**2).clip(1e-9)[:, None]
    itself, uses = holds.T @ scales, holds.sum(axis=0)[:, None]
    # A few dimensions at a time, since a whole vector for every sentence would take much memory.
    for part in np.array_split(vectors, 8, axis=1):
        said = part * rarity[:, None]
        # Two imagined uses with no company keep one sentence from defining a word.
        company = (holds.T @ (holds @ said * scales) - itself * said) / (uses + 2)
        part += company - company.mean(axis=0)
    return unit(vectors), sizes


def _log_bayes_factors(now: np.ndarray, then: np.ndarray, ratio: float) -> np.ndarray:
    """log B. The baseline has its fair part of a word's uses or, if the word has grown, any smaller part."""
    old, most_old = ratio / (1 + ratio), ratio / (_GROWTH + ratio)
    tail = betainc(then + 1, now + 1, most_old)
    grown = betaln(now + 1, then + 1) + np.log(tail.clip(1e-300) / most_old)
    same = now * np.log1p(-old) + then * np.log(old)
    # The tail underflows only for a common word that has surely not grown.
    return np.where(tail > 1e-300, grown - same, -np.inf)


def _subjects(vectors: np.ndarray, pulls: np.ndarray, surprise: np.ndarray) -> np.ndarray:
    """float[starts, 2, W]: the probability that a word belongs to a subject, and its term of the sum."""
    starts = np.argsort(-surprise, kind="stable")[:_STARTS, None] == np.arange(len(vectors))
    belongs, factors = starts.astype(np.float32), np.exp(surprise.clip(max=30))
    for _ in range(_ROUNDS):
        weights = belongs * pulls
        sums = weights @ vectors
        dots = sums @ vectors.T
        # Each word's cosine to the others, so that it can't vouch for itself.
        squares = np.square(sums).sum(axis=1, keepdims=True) - 2 * weights * dots + weights**2
        cosines = (dots - weights) / np.sqrt(squares.clip(1e-4))
        priors = np.where(starts, 1, np.clip((cosines - _FAR) / (_NEAR - _FAR), 0, 1)) / 2
        mixed = 1 - priors + priors * factors
        belongs = (priors * factors / mixed).astype(np.float32)
        belongs[belongs < 0.2] = 0
    return np.stack([belongs, np.log(mixed)], axis=1)
