"""An encoder's say on sentiment: a linear reading of its vectors, blended with the fast model's log-odds."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import logit

from aspectra.engine.base import State
from aspectra.models.base import WHOLE_REVIEW, Labels, SpanTable, Training
from aspectra.models.sentiment.logistic import Examples, fit_logistic
from aspectra.teachers.encoder import Pretrained
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, Segments

# The prior's precision on each weight, for vectors of unit spread.
PRECISION = 0.05
# What the fast model's own reading of a clause counts as a label, and unmarked text as a neutral one.
OWN_WEIGHT, UNMARKED = 0.3, 0.3
# The fast model's log-odds count up to this size.
LOUDEST = 4.0
# The weights of the fast model's log-odds and then the encoder's. Outside English, frozen encoders know less.
FROZEN, TUNED, FOREIGN = [(0.6, 0.7), (0.6, 0.4)], [(0.45, 0.55), (0.55, 0.45)], [(0.9, 0.9), (0.3, 0.2)]


@dataclass(frozen=True)
class EncodedSentiment:
    """`dense` is float32[dimensions, 2], `bias` float64[2] and `blend` float64[2, 2].

    Every last axis here is praise against complaint, then opinion against fact.
    """

    pretrained: Pretrained
    dense: np.ndarray
    bias: np.ndarray
    blend: np.ndarray

    def blended(self, batch: Batch, spans: SpanTable, fast: np.ndarray) -> np.ndarray:
        """[S, 2]: the log-odds. The spans of one aspect in one clause are read together."""
        first, last = spans.segments
        opens = batch.shard.gaps[first] >= CONJUNCTION
        opens[0] = True
        opens[1:] |= (first[1:] != last[:-1]) | (spans.aspects[1:] != spans.aspects[:-1])
        together = Segments(first[opens], last[np.append(opens[1:], True)])
        vectors = self.pretrained.model.vectors(batch, together)
        # Not BLAS, whose rounding depends on a row's place in the batch.
        encoded = np.einsum("sd,dh->sh", vectors, self.dense)[np.cumsum(opens) - 1]
        return fast.clip(-LOUDEST, LOUDEST) * self.blend[0] + encoded * self.blend[1] + self.bias

    def state(self) -> tuple[dict[str, Any], State]:
        values = {"name": self.pretrained.name, "fingerprint": self.pretrained.fingerprint}
        return values, {"dense": self.dense, "bias": self.bias, "blend": self.blend}

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: State, pretrained: Pretrained | None) -> Self:
        dense, bias, blend = arrays["dense"], arrays["bias"], arrays["blend"]
        fitting = (dense.shape[1:], bias.shape, blend.shape) == ((2,), (2,), (2, 2))
        if not (fitting and np.isfinite(dense.sum() + bias.sum() + blend.sum())):
            raise ValueError("the encoder's sentiment weights do not fit the model")
        return cls(pretrained or Pretrained(values["name"], values["fingerprint"]), dense, bias, blend)


def fit_encoded(training: Training, probe: Batch, spans: SpanTable) -> EncodedSentiment:
    """Logistic regression on the labels, and on the `spans` that the fast model reads in the `probe`.

    So it learns in any language and with no label. The probe's shares of praise and of opinions stay the fast
    model's, which keeps out the base rates of the labels' samples.
    """
    pretrained = training.encoder
    assert pretrained
    own = Labels.of(probe, spans.segments, np.zeros((len(spans.aspects), 1), np.float32), WHOLE_REVIEW)
    own = own._replace(sentiments=spans.sentiment_probabilities, weights=own.weights * OWN_WEIGHT)
    parts = [_examples(labels, pretrained) for labels in (own, training.annotated, *training.taught)]
    vectors, targets, counts = map(np.concatenate, zip(*parts, strict=True))

    centre, spread = vectors.mean(axis=0), max(float(np.sqrt(vectors.var(axis=0).sum())), 0.1)
    features = sparse.csr_array(np.column_stack([(vectors - centre) / spread, np.ones(len(vectors))]))
    dense, precision = np.zeros((len(centre), 2), np.float32), np.full(len(centre) + 1, PRECISION)
    for head in range(2):
        examples = Examples(features, np.zeros(len(vectors)), targets[:, head], counts[:, head])
        dense[:, head] = fit_logistic(examples, precision, 40)[:-1] / spread

    frozen = FROZEN if training.vocabulary.language == "en" else FOREIGN
    stage = EncodedSentiment(
        pretrained, dense, np.zeros(2), np.array(TUNED if pretrained.adapters else frozen)
    )
    fast = logit(_targets(spans.sentiment_probabilities))
    (praise, opinion), (praised, polar) = stage.blended(probe, spans, fast).T, fast.T > 0
    return replace(
        stage, bias=np.array([_matching(praise[polar], praised[polar]), _matching(opinion, polar)])
    )


def _matching(odds: np.ndarray, chosen: np.ndarray) -> float:
    """What to add to the log-odds for about as many to be positive as are `chosen`."""
    return -float(np.quantile(odds, 1 - (chosen.sum() + 1) / (len(chosen) + 2))) if len(odds) else 0.0


def _targets(sentiments: np.ndarray) -> np.ndarray:
    """[S, 2]: the probability of praise in an opinion, and of an opinion; 1/2 if unknown."""
    negative, neutral, positive = (sentiments.astype(np.float64) + 1e-9 * np.array([1, 2, 1])).T
    polar = negative + positive
    return np.column_stack([positive / polar, polar / (polar + neutral)])


def _examples(labels: Labels, pretrained: Pretrained) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labels' vectors, and for each head their targets and what they count."""
    sentiments = labels.sentiments.copy()
    sentiments[:, 1] += UNMARKED * labels.aspects[:, -1] * ~sentiments.any(axis=1)
    labels = labels._replace(sentiments=sentiments).where(sentiments.sum(axis=1) > 0)
    total = labels.sentiments.sum(axis=1)
    counts = np.column_stack([total - labels.sentiments[:, 1], total])
    vectors = pretrained.model.vectors(labels.batch, labels.segments)
    return vectors, _targets(labels.sentiments), counts * labels.weights[:, None]
