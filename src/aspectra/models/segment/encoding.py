"""What pretrained models give the segment model: an encoder as a scorer, and a teacher's word vectors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from aspectra.engine.base import State
from aspectra.models.base import Training
from aspectra.models.segment.features import Features, unit_rows
from aspectra.teachers.encoder import Pretrained, vector_teacher
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, SENTENCE, Segments, split_at

# The spread of the vectors beside the words' unit length. Outside English, encoders know less.
SCALE, FOREIGN_SCALE, TUNED_SCALE = 3.2, 1.2, 2.0
# The length of a teacher's word vector, in corpora of these many tokens: a small one has poor vectors itself.
WORD_SCALES, CORPUS_TOKENS, FOREIGN_SHARE = (2.5, 0.9), (3_000, 20_000), 0.6
WORD_DIMENSIONS, WORD_WORK = 160, 4e11
ADAPTER = "adapter."


class EncoderScorer(NamedTuple):
    """A linear function of a piece's vector, less the corpus's mean (`centre`), times `scale`.

    `dense` (float32[dimensions, C]) is trained together with the classifier, whose scores it adds to.
    A model of format 1 is not `pooled`: it encodes each clause alone, and then its sentence.
    """

    pretrained: Pretrained
    scale: float
    sentence_share: float
    centre: np.ndarray
    dense: np.ndarray
    pooled: bool = True

    @classmethod
    def around(
        cls, training: Training, sentence_share: float, batch: Batch, segments: Segments
    ) -> "EncoderScorer":
        """An untrained one, centred on these segments."""
        assert training.encoder
        vectors = training.encoder.model.vectors(batch, segments, sentence_share)
        centre = vectors.mean(axis=0)
        scale = SCALE if training.vocabulary.language == "en" else FOREIGN_SCALE
        if training.encoder.adapters:
            scale = TUNED_SCALE
        # Some models keep all their vectors within a narrow cone.
        spread = max(float(np.sqrt(vectors.var(axis=0).sum())), 0.1) if len(vectors) > 10 else 1.0
        return cls(
            training.encoder, scale / spread, sentence_share, centre, np.zeros((len(centre), 1), np.float32)
        )

    def scores(self, batch: Batch, segments: Segments) -> np.ndarray:
        # Not BLAS, whose rounding depends on a row's place in the batch.
        return np.einsum("pd,dc->pc", self.vectors(batch, segments), self.dense)

    def vectors(self, batch: Batch, segments: Segments) -> np.ndarray:
        if self.pooled:
            return self._scaled(self.pretrained.model.vectors(batch, segments, self.sentence_share))
        gaps = batch.shard.gaps[segments.first]
        clauses, sentences = (
            self.of_texts(batch.strings(split_at(batch.shard, gap)))[np.cumsum(gaps >= gap) - 1]
            for gap in (CONJUNCTION, SENTENCE)
        )
        return clauses + np.float32(self.sentence_share) * (sentences - clauses)

    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        return self._scaled(self.pretrained.model.encode(texts))

    def state(self) -> tuple[dict[str, Any], State]:
        pretrained = self.pretrained
        values = {"name": pretrained.name, "fingerprint": pretrained.fingerprint}
        adapters = {f"{ADAPTER}{name}": array for name, array in pretrained.adapters.items()}
        arrays = {"centre": self.centre, "dense": self.dense} | adapters
        return values | {"scale": self.scale, "pooled": self.pooled}, arrays

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: State, sentence_share: float) -> "EncoderScorer":
        adapters = {name.removeprefix(ADAPTER): arrays[name] for name in arrays if name.startswith(ADAPTER)}
        if not all(np.isfinite(array).all() for array in adapters.values()):
            raise ValueError("a tuned weight is not a number")
        pretrained = Pretrained(values["name"], values["fingerprint"], adapters)
        scale, pooled = float(values["scale"]), values.get("pooled", False)
        return cls(pretrained, scale, sentence_share, arrays["centre"], arrays["dense"], pooled)

    def _scaled(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.centre) * np.float32(self.scale)


def with_teacher(
    vectors: np.ndarray, training: Training, features: Features, occurrences: np.ndarray
) -> np.ndarray:
    """Each feature's vector, and beside it the teacher's for its word.

    The classifier folds them into its table, so words that no label or review has still get their scores.
    """
    vocabulary = training.vocabulary
    teacher = vector_teacher(training.settings, vocabulary.languages) if training.aspects else None
    if not teacher:
        return vectors
    others = np.flatnonzero(features.of_form >= len(vocabulary.terms))
    words = [*vocabulary.labels, *(vocabulary.forms[form] for form in others)]
    chosen = np.argsort(-occurrences, kind="stable")[: teacher.affordable(WORD_WORK) // 2]
    known = teacher.encode([words[feature] for feature in chosen])
    known -= known.mean(axis=0)
    axes = np.linalg.eigh(known.T @ known)[1][:, -WORD_DIMENSIONS:]
    added = np.zeros((len(vectors), axes.shape[1]), np.float32)
    scale = np.interp(np.log(vocabulary.term_counts.sum()), np.log(CORPUS_TOKENS), WORD_SCALES)
    added[chosen] = unit_rows(known @ axes) * scale * (1 if vocabulary.language == "en" else FOREIGN_SHARE)
    return np.hstack([vectors, added])
