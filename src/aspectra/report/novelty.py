"""Finding the subjects that some sentences share, and that the reviews of a model's fit didn't have.

A sentence's meaning is the sum of its words' vectors. A word's excess is the part of its uses that its count
in the baseline doesn't explain. Each of the most surprising words gathers the sentences near to its own, and
such a group is new if the baseline lacks the words that are peculiar to it. `benchmarks/emerging.py` measures
the constants.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from aspectra.kernels.meaning import unit
from aspectra.pipeline.baseline import Baseline, Sentences
from aspectra.teachers.static import word_vectors

# How many words start a group, and how often its centre is moved.
_STARTS, _ROUNDS = 60, 5
# The cosines to its centre at which a group is tested. It is gathered at the first.
_NEAR = (0.3, 0.37, 0.45)
# The log likelihood ratio that makes a group new: that the baseline had only this part of it, or all.
_EVIDENCE, _OLD_PART = 7.5, 0.25
# A sentence is a member if the excess of its words lies this far in the group's direction.
_MEMBER = 0.14
# Groups whose directions have this cosine are one subject.
_SAME = 0.3


class Topic(NamedTuple):
    """A new subject. `members` (bool[S]) are its sentences, and `direction` a unit vector."""

    members: np.ndarray
    direction: np.ndarray


class Novelty:
    """What is new in a sample of sentences."""

    def __init__(self, sample: Sentences, baseline: Baseline) -> None:
        self._sample = sample
        self._now, self._then = sample.counts(), baseline.counts_of(sample.words)
        # By words and not by reviews, since longer reviews have more of every word.
        self._ratio = baseline.all_words / self._now.sum()
        # A third of a use is put down to chance, or every rare word would be half new.
        explained = (self._then / self._ratio + 1 / 3) / self._now.clip(1)
        self.excess = np.clip(1 - explained, 0, 1).astype(np.float32)
        self._rarity = np.log((baseline.reviews + sample.reviews[-1] + 2) / (self._now + self._then))
        self._vectors = _vectors(sample)
        self._vectors -= self._vectors.mean(axis=0)
        self._novel = _meanings(sample, self._vectors, _damped(self.excess))

    def topics(self) -> list[Topic]:
        """The surest first."""
        plain = unit(self._sample.holds @ (self._vectors * self._rarity[:, None].astype(np.float32)))
        plain = unit(plain - plain.mean(axis=0))
        surprise = betainc(self._now, self._then + 1, 1 / (1 + self._ratio))
        starts = np.argsort(np.where(self._now > 1, surprise, 1), kind="stable")[:_STARTS]
        members = self._sample.holds[:, starts].T
        for _ in range(_ROUNDS):
            # New words pull the centre, but membership goes by all words: else any group would look new.
            cosines = unit(members @ (plain + 3 * self._novel)) @ plain.T
            members = (cosines > _NEAR[0]).astype(np.float32)
        groups = [row > near for row in {row.tobytes(): row for row in cosines}.values() for near in _NEAR]
        evidence = np.array([self._evidence(group) for group in groups])

        found: list[Topic] = []
        taken = np.zeros(len(plain), bool)
        for number in np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence >= _EVIDENCE)]:
            if self._evidence(core := groups[number] & ~taken) >= _EVIDENCE:
                topic = self._grown(core)
                twins = [n for n, other in enumerate(found) if other.direction @ topic.direction > _SAME]
                if twins:
                    found[twins[0]] = self._grown(found[twins[0]].members | topic.members)
                else:
                    found.append(topic)
                taken |= core | topic.members
        return found

    def _evidence(self, group: np.ndarray) -> float:
        """Of the words that the group has a third of: how much likelier their counts are if it is new."""
        inside = self._sample.counts(group)
        own = (inside > 1) & (3 * inside >= self._now)
        now, then = self._now[own], self._then[own]
        old = 1 - (1 - _OLD_PART) * inside[own] / now
        ratios = then * np.log(old) - (then + now) * np.log((1 + self._ratio * old) / (1 + self._ratio))
        # Words that always come together, as in a canned sentence, count once, and so does a long review.
        holds, rows = self._sample.holds[group][:, own], self._sample.reviews[group]
        together = (holds.T @ holds).power(2)
        uses = holds.sum(axis=0)
        weights = uses / (together @ (1 / uses)) * len(np.unique(rows)) / max(len(rows), 1)
        return float(ratios @ weights)

    def _grown(self, core: np.ndarray) -> Topic:
        """Sentences near to the group count in part, which draws in its other wordings."""
        weights = core.astype(np.float32)
        for _ in range(_ROUNDS):
            direction = unit(weights @ self._novel)
            reach = self._novel @ direction
            weights = np.clip((reach - _MEMBER / 3) / _MEMBER, 0, 1)
        return Topic(reach > _MEMBER, direction)

    def belonging(self, topic: Topic) -> np.ndarray:
        """float32[W]: how new each word is, and how near to the topic."""
        return self.excess**1.5 * (unit(self._vectors) @ topic.direction)

    def members(self, sentences: Sentences, topics: list[Topic]) -> np.ndarray:
        """int64[S]: the topic of each of any sentences, or -1."""
        excess = np.zeros(len(sentences.words), np.float32)
        _, here, there = np.intersect1d(sentences.words, self._sample.words, True, return_indices=True)
        vectors = _vectors(sentences)
        excess[here], vectors[here] = self.excess[there], self._vectors[there]
        novel = _meanings(sentences, vectors, _damped(excess))
        reach = novel @ np.array([topic.direction for topic in topics]).T
        return np.where(reach.max(axis=1) > _MEMBER, reach.argmax(axis=1), -1)


def _vectors(sentences: Sentences) -> np.ndarray:
    """A word that the table spells in many pieces has a long vector, but means no more for that."""
    vectors = word_vectors(sentences.spellings)
    return vectors / np.sqrt(np.linalg.norm(vectors, axis=1, keepdims=True))


def _damped(excess: np.ndarray) -> np.ndarray:
    """A word that is no commoner than before still says a little."""
    return 0.1 + 0.9 * excess


def _meanings(sentences: Sentences, vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """float32[S, D]: each sentence's unit vector, with each word's part in it multiplied by its weight."""
    lengths = np.linalg.norm(sentences.holds @ vectors, axis=1, keepdims=True)
    return sentences.holds @ (vectors * weights[:, None]) / np.maximum(lengths, 1e-9)
