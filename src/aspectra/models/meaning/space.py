"""A span as a point. This is the one seam through which pretrained models reach aspects and themes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from aspectra.config import Config, check_arrays
from aspectra.engine.base import State
from aspectra.kernels import meaning as kernels
from aspectra.kernels.meaning import products, unit
from aspectra.models.meaning.words import are_like
from aspectra.teachers import static
from aspectra.teachers.encoder import Pretrained
from aspectra.text.batch import Batch
from aspectra.text.shard import SENTENCE, Segments, Shard
from aspectra.text.vocabulary import Vocabulary

_ADAPTER = "adapter."
_VAGUE = 0.53


@dataclass(frozen=True)
class SpaceConfig(Config):
    """See docs/themes.md."""

    # The weight of a span's sentence, beside its own words.
    sentence: float = 0.8
    # A review of n words weighs min(most_context, context_words / n): a short one is about one thing.
    context_words: float = 35.0
    most_context: float = 2.2
    # A static vector of this length weighs 1, and none weighs more than `heaviest`.
    usual_length: float = 14.0
    heaviest: float = 1.6
    # A sentence this near to a bare verdict is one.
    verdict: float = 0.8
    # An encoder's share of a cosine, and a sentence's share in its vector of a clause.
    encoder_share: float = 0.5
    sentence_share: float = 0.25


class Encoding(NamedTuple):
    """An encoder's vector v is taken as (v − centre) · scale. `axes` (float32[e, dimensions]) shorten it."""

    pretrained: Pretrained
    scale: float
    centre: np.ndarray
    axes: np.ndarray


def static_vectors(words: Sequence[str], config: SpaceConfig) -> np.ndarray:
    """float32[n, 256]. A word's length says how much it tells, but a misspelt one adds up many tokens."""
    vectors = static.word_vectors(words)
    lengths = np.sqrt(np.einsum("wd,wd->w", vectors, vectors))[:, None] / np.float32(config.usual_length)
    return unit(vectors) * np.minimum(lengths ** np.float32(1.2), np.float32(config.heaviest))


def are_specific(vectors: np.ndarray) -> np.ndarray:
    """Whether each of these `static_vectors` names something: it is neither short nor like "awful"."""
    return (np.einsum("wd,wd->w", vectors, vectors) >= _VAGUE**2) & ~are_like(vectors, "generic")


def sentences_around(shard: Shard, segments: Segments) -> Segments:
    opens = np.append(np.flatnonzero(shard.gaps >= SENTENCE), shard.n_words)
    first, last = np.searchsorted(opens, segments.first, "right") - 1, np.searchsorted(opens, segments.last)
    return Segments(opens[first], opens[last])


def words_in(segments: Segments) -> tuple[np.ndarray, np.ndarray]:
    """The segment and the position of each word that lies in one."""
    sizes = segments.last - segments.first
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (segments.first - np.cumsum(sizes) + sizes)[owners]


@dataclass(frozen=True, eq=False)
class Space:
    """For F forms and V terms, in d dimensions and those of any encoder.

    codes     int8[F, d]     with `scales` (float32[F]), each form's vector, whose length is its weight
    specific  bool[F]        whether it names something, unlike "awful", "please" or the brand
    of_term   int32[V]       a form of each term, or -1, for an inflection that the corpus lacked
    axes      float32[d, 256]  take any other word's static vector here; outside English there are 0 columns
    centre    float32[d]     what most remarks have in common
    verdicts  float32[n, d]  remarks such as "never again"
    """

    config: SpaceConfig
    codes: np.ndarray
    scales: np.ndarray
    specific: np.ndarray
    of_term: np.ndarray
    axes: np.ndarray
    centre: np.ndarray
    verdicts: np.ndarray
    encoding: Encoding | None = None

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.codes * self.scales[:, None]

    @property
    def dimensions(self) -> int:
        return len(self.centre) + (len(self.encoding.axes) if self.encoding else 0)

    @property
    def n_dense(self) -> int:
        """The width of a plain point together with all that is `encoded`."""
        return len(self.centre) + (len(self.encoding.centre) if self.encoding else 0)

    @cached_property
    def plain(self) -> "Space":
        """Without the encoder. Its points are the first dimensions of this one's."""
        return replace(self, encoding=None) if self.encoding else self

    def points(self, batch: Batch, segments: Segments) -> np.ndarray:
        """float32[S, dimensions]: unit vectors of the segments, which lean toward sentence and review."""
        config, shard = self.config, batch.shard
        around = config.sentence, config.context_words, config.most_context
        points = kernels.points(self._read(batch)[0], segments, self.centre, around)
        if not self.encoding:
            return points
        present, places = np.unique(shard.review_of(segments.first), return_inverse=True)
        edges = shard.review_start
        context = np.minimum(config.most_context, config.context_words / np.diff(edges)[present])[places]
        own, review = (
            unit(products(self.encoded(batch, runs), self.encoding.axes))
            for runs in (segments, Segments(edges[present], edges[present + 1]))
        )
        encoded = unit(own + (context / (1 + config.sentence)).astype(np.float32)[:, None] * review[places])
        share = np.float32(config.encoder_share)
        return np.hstack([points * np.sqrt(1 - share), encoded * np.sqrt(share)])

    def of_texts(self, texts: Sequence[str], vocabulary: Vocabulary) -> np.ndarray:
        """float32[n, dimensions]: each whole text's point, or zeros for one with no words."""
        batch = vocabulary.batch(texts)
        edges, points = batch.shard.review_start, np.zeros((len(texts), self.dimensions), np.float32)
        said = np.flatnonzero(np.diff(edges))
        points[said] = self.points(batch, Segments(edges[said], edges[said + 1]))
        return points

    def encoded(self, batch: Batch, segments: Segments) -> np.ndarray:
        """float32[S, n]: all that the encoder makes of each segment. Without an encoder, n is 0."""
        if not self.encoding:
            return np.zeros((len(segments.first), 0), np.float32)
        pretrained, scale, centre, _ = self.encoding
        vectors = pretrained.model.vectors(batch, segments, self.config.sentence_share)
        return (vectors - centre) * np.float32(scale)

    def words(self, batch: Batch, segments: Segments) -> np.ndarray:
        """float32[S, d]: the direction of each segment's own words, with nothing taken off."""
        return kernels.points(self._read(batch)[0], segments, 0 * self.centre, (0, 0, 0))

    def are_bare(self, batch: Batch, segments: Segments) -> np.ndarray:
        """bool[S]: whether each segment's sentence names nothing, as in "Worst ever" or "Please help"."""
        first, last = sentences_around(batch.shard, segments)
        before = self._read(batch)[1]
        named = before[last] - before[first]
        bare, short = named == 0, np.flatnonzero((named > 0) & (named <= 2))
        points = self.words(batch, Segments(first[short], last[short]))
        bare[short] = (products(self.verdicts, points) >= self.config.verdict).any(axis=0)
        return bare

    @cached_property
    def _table(self) -> np.ndarray:
        return kernels.widened(self.vectors)

    def _read(self, batch: Batch) -> tuple[kernels.Table, np.ndarray]:
        """The words' vectors, and how many specific words stand before each place."""
        kept = {} if batch.readings is None else batch.readings
        if self.plain not in kept:
            shard = batch.shard
            rows, unknown = shard.forms.copy(), np.flatnonzero(shard.forms < 0)
            rows[unknown] = np.append(self.of_term, -1)[shard.terms[unknown]]
            unknown, vectors = unknown[rows[unknown] < 0], np.zeros((1, len(self.centre)), np.float32)
            specific = np.append(self.specific, True).take(rows)
            if len(unknown) and self.axes.size and batch.words:
                spellings, places = batch.spellings(unknown)
                english = [word if word.isascii() and word.isalpha() else "" for word in spellings]
                known = static_vectors(english, self.config)
                rows[unknown], vectors = -1 - places, products(known, self.axes)
                specific[unknown] = are_specific(known)[places]
            table = kernels.Table(rows, shard.gaps, self._table, kernels.widened(vectors))
            kept[self.plain] = table, np.append(np.int32(0), np.cumsum(specific, dtype=np.int32))
        return kept[self.plain]

    def state(self) -> tuple[dict[str, Any], State]:
        names = ("codes", "scales", "specific", "of_term", "axes", "centre", "verdicts")
        values, arrays = {"config": asdict(self.config)}, {name: getattr(self, name) for name in names}
        if not self.encoding:
            return values | {"encoder": None}, arrays
        pretrained, scale, centre, axes = self.encoding
        encoder = {"name": pretrained.name, "fingerprint": pretrained.fingerprint, "scale": scale}
        arrays |= {f"{_ADAPTER}{name}": array for name, array in pretrained.adapters.items()}
        return values | {"encoder": encoder}, arrays | {"encoder_centre": centre, "encoder_axes": axes}

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: State, vocabulary: Vocabulary) -> Self:
        n_forms, width = len(vocabulary.forms), len(arrays["centre"])
        shapes = {
            "codes": ((n_forms, width), "i1"),
            "scales": ((n_forms,), "f4"),
            "specific": ((n_forms,), "?"),
            "of_term": ((len(vocabulary.terms),), "i4"),
            "axes": ((width, static.DIMENSIONS * bool(arrays["axes"].size)), "f4"),
            "centre": ((width,), "f4"),
            "verdicts": ((len(arrays["verdicts"]), width), "f4"),
        }
        check_arrays(arrays, shapes)
        if ((arrays["of_term"] < -1) | (arrays["of_term"] >= n_forms)).any():
            raise ValueError("a term's form is outside the vocabulary")
        encoding = None
        if encoder := values["encoder"]:
            centre, axes = arrays["encoder_centre"], arrays["encoder_axes"]
            check_arrays(arrays, {"encoder_axes": ((len(axes), len(centre)), "f4")})
            adapters = {n.removeprefix(_ADAPTER): a for n, a in arrays.items() if n.startswith(_ADAPTER)}
            if not all(np.isfinite(array).all() for array in adapters.values()):
                raise ValueError("a tuned weight is not a number")
            pretrained = Pretrained(encoder["name"], encoder["fingerprint"], adapters)
            encoding = Encoding(pretrained, float(encoder["scale"]), centre, axes)
        return cls(
            SpaceConfig.restore(values["config"]),
            encoding=encoding,
            **{name: arrays[name] for name in shapes},
        )
