"""A frozen sentence encoder as a scorer: a linear function of the clause's and the sentence's vectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aspectra.teachers.encoder import load_encoder
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, SENTENCE, Segments, split_at

SCALE = 3.5
# MiniLM knows only English. In another language it is little more than a measure of spelling.
FOREIGN_SCALE = 1.2


class EncoderScorer(NamedTuple):
    """`centre` is the corpus's mean vector and `scale` the weight beside the words.

    `dense` (float32[dimensions, C]) is trained together with the classifier, whose scores it adds to.
    """

    name: str
    fingerprint: str
    scale: float
    sentence_share: float
    centre: np.ndarray
    dense: np.ndarray

    @classmethod
    def around(
        cls, name: str, language: str, sentence_share: float, batch: Batch, segments: Segments
    ) -> "EncoderScorer":
        """An untrained one, centred on these segments."""
        encoder = load_encoder(name)
        zeros = np.zeros(encoder.dimensions, np.float32)
        plain = cls(name, encoder.fingerprint, 1.0, sentence_share, zeros, zeros[:, None])
        scale = FOREIGN_SCALE if name == "minilm" and language != "en" else SCALE
        return plain._replace(scale=scale, centre=plain.vectors(batch, segments).mean(axis=0))

    def scores(self, batch: Batch, segments: Segments) -> np.ndarray:
        # Not BLAS, whose rounding depends on a row's place in the batch.
        return np.einsum("pd,dc->pc", self.vectors(batch, segments), self.dense)

    def vectors(self, batch: Batch, segments: Segments) -> np.ndarray:
        gaps = batch.shard.gaps[segments.first]
        clauses, sentences = (
            self.of_texts(batch.strings(split_at(batch.shard, gap)))[np.cumsum(gaps >= gap) - 1]
            for gap in (CONJUNCTION, SENTENCE)
        )
        return clauses + np.float32(self.sentence_share) * (sentences - clauses)

    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        vectors = load_encoder(self.name, self.fingerprint).encode(texts)
        return (vectors - self.centre) * np.float32(self.scale)
