"""LDA and SS-LDA as aspect models."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from aspectra.config import WordModelConfig
from aspectra.engine.base import State
from aspectra.models.base import Labelled, Topics, Training
from aspectra.models.lda import labelling
from aspectra.models.lda.inference import Posterior, method
from aspectra.models.lda.options import check_guidance, check_settings
from aspectra.models.lda.problem import inherited_classes, inherited_counts, pose
from aspectra.models.lda.reader import Reader
from aspectra.models.lda.spans import label_clauses
from aspectra.text.batch import Batch
from aspectra.text.vocabulary import Vocabulary

# An aspect's seeds say as much about the topics as this many annotated tokens.
_SEED_TOKENS = 10
# A topic with less than this part of an even share of the tokens is too small to be an aspect.
_LEAST_SHARE = 0.05


@dataclass
class WordModel:
    """Each term has a topic and each topic a class. If `soft`, a topic votes for classes by its γ."""

    topics: Topics
    unit: str
    soft: bool
    config: WordModelConfig = WordModelConfig()  # noqa: RUF009 (it is frozen)
    estimate: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        self._reader = Reader(self.topics.beta, self.topics.alpha, self.unit, self.config.rounds)

    @classmethod
    def fit(cls, training: Training) -> Self:
        settings, previous = training.settings, training.previous
        check_settings(settings)
        check_guidance(training)
        posterior = method(settings.inference.method)(training, pose(training))
        counts = posterior.word_topic + inherited_counts(previous, *posterior.word_topic.shape)
        alpha, eta, _ = posterior.priors
        topics = Topics(counts.astype(np.float32), alpha, eta, np.empty(0), np.empty(0), posterior.trace)
        rule = settings.inference.labelling or "soft"
        topics.gamma = _gamma(rule, topics, posterior, training)
        sizes = counts.sum(axis=0)
        earlier = (previous.model.topics.classes - len(previous.aspects) - 1).tolist() if previous else []
        topics.classes = labelling.assign(topics.gamma, sizes >= _LEAST_SHARE * sizes.mean(), earlier)
        return cls(topics, settings.unit, soft=rule in ("soft", "classes"))

    def label(self, batch: Batch, explain: bool = False) -> Labelled:
        votes = self._votes()
        n_aspects = self.topics.gamma.shape[1] - 1
        by_word = self._reader.project(batch.shard, votes)
        return label_clauses(batch.shard, by_word, n_aspects, self.config.sentence_votes, explain)

    def word_topics(self, batch: Batch) -> np.ndarray:
        return self._reader.word_topics(batch.shard)

    def mixture(self, batch: Batch) -> np.ndarray:
        return self._reader.mixture(batch.shard)

    def state(self) -> tuple[dict[str, Any], State]:
        return {"unit": self.unit, "soft": self.soft, "config": asdict(self.config)}, {}

    @classmethod
    def restore(cls, topics: Topics, values: dict[str, Any], arrays: State, vocabulary: Vocabulary) -> Self:
        return cls(topics, values["unit"], values["soft"], WordModelConfig.restore(values["config"]))

    def _votes(self) -> np.ndarray:
        """float32[K, classes]: what a token in each topic gives to each class, discovered ones included."""
        gamma, classes = self.topics.gamma, self.topics.classes
        none, each = gamma.shape[1] - 1, np.arange(len(classes))
        votes = np.zeros((len(classes), max(none, classes.max()) + 1), np.float32)
        if self.soft:
            votes[:, :none] = gamma[:, :none]
            votes[each, np.maximum(classes, none)] = gamma[:, none]
        else:
            votes[each, classes] = 1
        return votes


def _gamma(rule: str, topics: Topics, posterior: Posterior, training: Training) -> np.ndarray:
    """float64[K, A + 1]: each topic's distribution over classes, by one of the labelling rules."""
    shard, classes = training.annotated.batch.shard, training.annotated.word_classes()
    n_classes = len(training.aspects) + 1
    seeded = labelling.seed_evidence(topics.counts, training.seed_terms)
    if rule in labelling.DISTANCES:
        words = labelling.class_words(shard.terms, classes, len(topics.counts), n_classes)
        gaps = labelling.distances(rule, words, topics.beta)
        nearest = np.where(np.isfinite(gaps).any(axis=1), gaps.argmin(axis=1), n_classes - 1)
        # An aspect with no annotated words has no distance, and keeps the topics that its seeds claim.
        claims = seeded.argmax(axis=1)
        by_seeds = (words.sum(axis=0)[claims] == 0) & (claims < n_classes - 1)
        return np.eye(n_classes)[np.where(by_seeds, claims, nearest)]

    if rule == "classes":
        evidence = posterior.class_topic.T.copy()
    else:
        reader = Reader(topics.beta, topics.alpha, training.settings.unit)
        evidence = reader.class_counts(shard, classes, n_classes)
    evidence += _SEED_TOKENS * seeded
    if previous := training.previous:
        earlier = previous.model.topics.gamma
        evidence[: len(earlier), inherited_classes(training, previous)] += earlier
    evidence[~evidence.any(axis=1), -1] = 1
    return evidence / evidence.sum(axis=1, keepdims=True)
