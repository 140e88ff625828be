"""The sentence encoder's view of a piece: its clause and its sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aspectra.kernels.segments import Pieces
from aspectra.teachers.onnx import load_encoder
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, SENTENCE, split_at

SCALE = 3.5
# MiniLM knows only English. In another language it is little more than a measure of spelling.
FOREIGN_SCALE = 1.2
SENTENCE_SHARE = 0.5


class Encoding(NamedTuple):
    """`centre` is the mean vector of the corpus's pieces, and `scale` the weight beside the words."""

    name: str
    fingerprint: str
    scale: float
    centre: np.ndarray

    @classmethod
    def around(cls, name: str, language: str, batch: Batch, pieces: Pieces) -> "Encoding":
        encoder = load_encoder(name)
        plain = cls(name, encoder.fingerprint, 1.0, np.zeros(encoder.dimensions, np.float32))
        scale = FOREIGN_SCALE if name == "minilm" and language != "en" else SCALE
        return plain._replace(scale=scale, centre=plain.of_pieces(batch, pieces).mean(axis=0))

    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        return (load_encoder(self.name, self.fingerprint).encode(texts) - self.centre) * np.float32(
            self.scale
        )

    def of_pieces(self, batch: Batch, pieces: Pieces) -> np.ndarray:
        clauses, sentences = (
            self.of_texts(batch.strings(split_at(batch.shard, gap)))[np.cumsum(pieces.gaps >= gap) - 1]
            for gap in (CONJUNCTION, SENTENCE)
        )
        return clauses + np.float32(SENTENCE_SHARE) * (sentences - clauses)
