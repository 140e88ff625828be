"""The stage in which an encoder has its say on sentiment, after the fast model."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from aspectra.config import Config
from aspectra.engine.base import State
from aspectra.models.base import WHOLE_REVIEW, Labels, SpanTable, Stage, Training
from aspectra.models.sentiment.model import NEGATIVE, NEUTRAL, NONE, OPINION, POSITIVE, PRAISE
from aspectra.teachers.encoder import Pretrained
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, Segments, split_at

HEADS = PRAISE, OPINION
# The prior's precision on each weight, for vectors of unit spread.
PRECISION = 0.05
# What the fast model's own reading of a clause counts as a label, and unmarked text as a neutral one.
OWN_WEIGHT, UNMARKED = 0.3, 0.3


@dataclass(frozen=True)
class EncodedSentimentConfig(Config):
    """For praise and for opinion: the weights of the fast model's log-odds and of the encoder's."""

    fast: tuple[float, ...] = (0.6, 0.7)
    encoded: tuple[float, ...] = (0.6, 0.4)
    # The fast model's log-odds count up to this size. It is `certain` of what stands in a column of cons.
    loudest: float = 4.0
    certain: float = 1e-7


TUNED = EncodedSentimentConfig(fast=(0.45, 0.55), encoded=(0.55, 0.45))
# Outside English, frozen encoders know less.
FOREIGN = EncodedSentimentConfig(fast=(0.9, 0.9), encoded=(0.3, 0.2))


@dataclass(frozen=True)
class EncodedSentiment:
    """`dense` is float32[dimensions, HEADS] and `bias` float64[HEADS]."""

    config: EncodedSentimentConfig
    pretrained: Pretrained
    dense: np.ndarray
    bias: np.ndarray

    def __call__(self, batch: Batch, spans: SpanTable) -> SpanTable:
        odds, given = self._odds(batch, spans), spans.sentiment_probabilities
        praise, opinion = expit(odds[:, PRAISE]), expit(odds[:, OPINION])
        probabilities = np.column_stack([opinion * (1 - praise), 1 - opinion, opinion * praise])
        sentiments = np.where(opinion < 0.5, NEUTRAL, np.where(praise > 0.5, POSITIVE, NEGATIVE))
        kept = (spans.sentiments == NEGATIVE) & (given[:, NEUTRAL] + given[:, POSITIVE] < self.config.certain)
        kept |= spans.requests
        sentiments = np.where(kept, spans.sentiments, sentiments).astype(np.int8)
        reasons = spans.sentiment_reasons and [
            words if same else ()
            for words, same in zip(spans.sentiment_reasons, sentiments == spans.sentiments, strict=True)
        ]
        return spans._replace(
            sentiments=sentiments,
            sentiment_probabilities=np.where(kept[:, None], given, probabilities).astype(np.float32),
            sentiment_reasons=reasons,
        )

    def _odds(self, batch: Batch, spans: SpanTable) -> np.ndarray:
        """[S, HEADS]. The spans of one aspect in one clause are read together."""
        (first, last), config = spans.segments, self.config
        opens = batch.shard.gaps[first] >= CONJUNCTION
        opens[0] = True
        opens[1:] |= (first[1:] != last[:-1]) | (spans.aspects[1:] != spans.aspects[:-1])
        vectors = self.pretrained.model.vectors(
            batch, Segments(first[opens], last[np.append(opens[1:], True)])
        )
        # Not BLAS, whose rounding depends on a row's place in the batch.
        encoded = np.einsum("sd,dh->sh", vectors, self.dense)[np.cumsum(opens) - 1]
        fast = logit(_targets(spans.sentiment_probabilities)).clip(-config.loudest, config.loudest)
        return fast * config.fast + encoded * config.encoded + self.bias

    def state(self) -> tuple[dict[str, Any], State]:
        values = {"name": self.pretrained.name, "fingerprint": self.pretrained.fingerprint}
        return values | {"config": asdict(self.config)}, {"dense": self.dense, "bias": self.bias}

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: State, scorer: Any) -> Self:
        """The aspects' `scorer`, if there is one, holds the tuned weights for both."""
        config, dense, bias = (
            EncodedSentimentConfig.restore(values["config"]),
            arrays["dense"],
            arrays["bias"],
        )
        shapes = {dense.shape[1:], bias.shape, np.shape(config.fast), np.shape(config.encoded)}
        if shapes != {(len(HEADS),)} or not np.isfinite(dense.sum() + bias.sum()):
            raise ValueError("the encoder's sentiment weights do not fit the model")
        pretrained = scorer.pretrained if scorer else Pretrained(values["name"], values["fingerprint"])
        return cls(config, pretrained, dense, bias)


def fit_encoded_sentiment(training: Training, fast: Stage, probe: Batch) -> EncodedSentiment | None:
    """Logistic regression on the labels, and on what the fast model reads in the `probe`.

    So it learns in any language and with no label. The probe's shares of praise and of opinions stay the fast
    model's, which keeps out the base rates of the labels' samples.
    """
    from aspectra.models.sentiment.fit import Examples, fit_logistic

    pretrained, clauses = training.encoder, split_at(probe.shard, CONJUNCTION)
    assert pretrained
    spans = fast(probe, SpanTable.of(clauses, np.zeros_like(clauses.first), np.ones(len(clauses.first))))
    spans = spans.where(spans.sentiments != NONE)
    own = Labels.of(probe, spans.segments, np.zeros((len(spans.aspects), 1), np.float32), WHOLE_REVIEW)
    own = own._replace(sentiments=spans.sentiment_probabilities, weights=own.weights * OWN_WEIGHT)
    if not len(spans.aspects):
        return None
    parts = [_examples(labels, pretrained) for labels in (own, training.annotated, *training.taught)]
    vectors, targets, counts = map(np.concatenate, zip(*parts, strict=True))

    centre, spread = vectors.mean(axis=0), max(float(np.sqrt(vectors.var(axis=0).sum())), 0.1)
    features = sparse.csr_array(np.column_stack([(vectors - centre) / spread, np.ones(len(vectors))]))
    dense, nothing = np.zeros((len(centre), len(HEADS)), np.float32), np.zeros(len(centre) + 1)
    for head in HEADS:
        examples = Examples(features, np.zeros(len(vectors)), targets[:, head], counts[:, head])
        dense[:, head] = fit_logistic(examples, nothing, nothing + PRECISION, 40)[:-1] / spread

    frozen = EncodedSentimentConfig() if training.vocabulary.language == "en" else FOREIGN
    config = TUNED if pretrained.adapters else frozen
    stage = EncodedSentiment(config, pretrained, dense, np.zeros(len(HEADS)))
    odds, polar = stage._odds(probe, spans), spans.sentiments != NEUTRAL
    bias = np.zeros(len(HEADS))
    bias[OPINION] = _matching(odds[:, OPINION], polar)
    bias[PRAISE] = _matching(odds[polar, PRAISE], spans.sentiments[polar] == POSITIVE)
    return replace(stage, bias=bias)


def _matching(odds: np.ndarray, chosen: np.ndarray) -> float:
    """What to add to the log-odds for about as many to be positive as are `chosen`."""
    return -float(np.quantile(odds, 1 - (chosen.sum() + 1) / (len(chosen) + 2))) if len(odds) else 0.0


def _targets(sentiments: np.ndarray) -> np.ndarray:
    """[S, HEADS]: the probability of praise in an opinion, and of an opinion; 1/2 if unknown."""
    sentiments = sentiments.astype(np.float64) + 1e-9 * np.array([1, 2, 1])
    polar = sentiments[:, NEGATIVE] + sentiments[:, POSITIVE]
    return np.column_stack([sentiments[:, POSITIVE] / polar, polar / sentiments.sum(axis=1)])


def _examples(labels: Labels, pretrained: Pretrained) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labels' vectors, and for each head their targets and what they count."""
    sentiments = labels.sentiments.copy()
    sentiments[:, NEUTRAL] += UNMARKED * labels.aspects[:, -1] * ~sentiments.any(axis=1)
    labels = labels._replace(sentiments=sentiments).where(sentiments.sum(axis=1) > 0)
    total = labels.sentiments.sum(axis=1)
    counts = np.column_stack([total - labels.sentiments[:, NEUTRAL], total])
    vectors = pretrained.model.vectors(labels.batch, labels.segments)
    return vectors, _targets(labels.sentiments), counts * labels.weights[:, None]
