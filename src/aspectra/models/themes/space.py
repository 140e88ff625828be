"""How themes see a span: as a point, as a set of keys, and as general or specific."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from aspectra.config import Config
from aspectra.engine.base import State
from aspectra.kernels import themes as kernels
from aspectra.kernels.themes import JUDGEMENT, SPECIFIC, VERDICT, WHOLE
from aspectra.teachers.encoder import load_encoder
from aspectra.text.batch import Batch
from aspectra.text.shard import SENTENCE, Segments, Shard


@dataclass(frozen=True)
class ThemeConfig(Config):
    """How spans are matched with themes. See docs/themes.md."""

    # A review of n words weighs min(most_context, context_words / n) beside its span: a short one is about
    # one thing, and a long one is not.
    context_words: float = 25.0
    most_context: float = 1.5
    # How many words away a negator acts.
    reach: int = 3
    # What a whole cue adds to a cosine, and each of its words after the first.
    cue_bonus: float = 0.55
    word_bonus: float = 0.1
    # A cue that the user gave wins over any other theme.
    defined_bonus: float = 30.0
    # The part of a cue's bonus that counts when themes compete for a span.
    cue_preference: float = 0.1
    # What the bar falls by for a span that is its whole review: a one-line answer is seldom about nothing.
    slack: float = 0.35
    # Text with no aspect is kept if it is a complaint with this probability.
    least_stray: float = 0.75
    # The encoder's share of a cosine, beside the words'.
    encoder_share: float = 0.7
    # Where aspects are made from themes: what the topics' choice adds to a cosine, and cosines to log-odds.
    topic_bonus: float = 0.2
    sharpness: float = 10.0


class Encoding(NamedTuple):
    """An encoder's vector v is taken as (v - centre) @ basis."""

    name: str
    fingerprint: str
    centre: np.ndarray
    basis: np.ndarray


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.einsum("sd,sd->s", rows, rows))[:, None].clip(1e-9)


def sums(labels: np.ndarray, size: int, weights: np.ndarray) -> sparse.csr_array:
    """The matrix that adds up the rows with each label. A label of -1 is left out."""
    rows = np.flatnonzero(labels >= 0)
    return sparse.csr_array((weights[rows], (labels[rows], rows)), (size, len(labels)))


def words_in(segments: Segments) -> tuple[np.ndarray, np.ndarray]:
    """The segment and the position of each word that lies in one."""
    sizes = segments.last - segments.first
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (segments.first - np.cumsum(sizes) + sizes)[owners]


@dataclass(frozen=True, eq=False)
class Space:
    """W words, each standing for its inflections and listed synonyms. Word 0 is any unknown one.

    of_form  int32[F]    each form's word
    of_term  int32[V]    each term's, for an inflection that the corpus lacked
    roles    uint8[W]    FUNCTION, SPECIFIC and so on
    codes    int8[W, d]  with `scales` (float32[W]), each word's vector, whose length is its weight
    """

    config: ThemeConfig
    of_form: np.ndarray
    of_term: np.ndarray
    roles: np.ndarray
    codes: np.ndarray
    scales: np.ndarray
    encoding: Encoding | None = None

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.codes * self.scales[:, None]

    @property
    def dimensions(self) -> int:
        return self.codes.shape[1] + (self.encoding.basis.shape[1] if self.encoding else 0)

    def rows(self, shard: Shard) -> np.ndarray:
        """int32[N]: each word of the shard as one of the W."""
        of_form, of_term = self._padded
        by_term = of_term.take(shard.terms)
        return np.where(by_term > 0, by_term, of_form.take(shard.forms))

    def keys(self, shard: Shard, rows: np.ndarray) -> np.ndarray:
        return kernels.word_keys(rows, self.roles, shard.gaps, self.config.reach)

    def words(self, rows: np.ndarray, segments: Segments) -> np.ndarray:
        """float32[S, d]: the direction of the sum of each segment's word vectors."""
        return unit(kernels.summed(rows, self.vectors, *segments))

    def points(self, batch: Batch, rows: np.ndarray, segments: Segments) -> np.ndarray:
        """float32[S, dimensions]: unit vectors of the segments, each leaning towards its review."""
        config, edges = self.config, batch.shard.review_start
        reviews, owners = Segments(edges[:-1], edges[1:]), batch.shard.review_of(segments.first)
        weights = np.minimum(config.most_context, config.context_words / np.diff(edges).clip(1))
        own, around = (kernels.summed(rows, self.vectors, *runs) for runs in (segments, reviews))
        points = kernels.blended(own, around, owners, weights)
        if not self.encoding:
            return points
        name, fingerprint, centre, basis = self.encoding
        encoder, axes = load_encoder(name, fingerprint), np.ascontiguousarray(basis.T)
        present, owners = np.unique(owners, return_inverse=True)
        reviews = Segments(edges[present], edges[present + 1])
        own, around = (
            kernels.products(encoder.vectors(batch, s) - centre, axes) for s in (segments, reviews)
        )
        encoded = kernels.blended(own, around, owners, weights[present])
        share = np.float32(config.encoder_share)
        return np.hstack([points * np.sqrt(1 - share), encoded * np.sqrt(share)])

    def are_general(
        self, shard: Shard, rows: np.ndarray, segments: Segments, at_home: np.ndarray
    ) -> np.ndarray:
        """Which spans judge, and name nothing specific. `at_home` marks those in the catch-all aspect.

        "It was great" is about whatever came before it. So any other span must lie in a sentence with nothing
        specific, and either name the whole or have nothing specific before it in its review.
        """
        roles, (first, last) = self.roles.take(rows), segments
        specific = np.flatnonzero(roles == SPECIFIC)

        def holds(places: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
            return np.append(places, len(roles))[np.searchsorted(places, low)] < high

        general = ~holds(specific, first, last)
        chosen = np.flatnonzero(general)
        first, last = first[chosen], last[chosen]
        judges = holds(np.flatnonzero((roles == JUDGEMENT) | (roles == VERDICT)), first, last)
        of_whole = holds(np.flatnonzero((roles == VERDICT) | (roles == WHOLE)), first, last)
        opens = ~holds(specific, shard.review_start[shard.review_of(first)], first)
        sentences = np.append(np.flatnonzero(shard.gaps >= SENTENCE), len(roles))
        low, high = np.searchsorted(sentences, first, "right") - 1, np.searchsorted(sentences, last)
        alone = ~holds(specific, sentences[low], sentences[high])
        general[chosen] = judges & (at_home[chosen] | (alone & (of_whole | opens)))
        return general

    @cached_property
    def _padded(self) -> tuple[np.ndarray, np.ndarray]:
        return np.append(self.of_form, np.int32(0)), np.append(self.of_term, np.int32(0))

    def state(self) -> tuple[dict[str, Any], State]:
        arrays = {name: getattr(self, name) for name in ("of_form", "of_term", "roles", "codes", "scales")}
        if not self.encoding:
            return {"encoder": None}, arrays
        name, fingerprint, centre, basis = self.encoding
        return {"encoder": [name, fingerprint]}, arrays | {"centre": centre, "basis": basis}

    @classmethod
    def restore(
        cls, config: ThemeConfig, values: dict[str, Any], arrays: State, sizes: tuple[int, int]
    ) -> Self:
        of_form, of_term, roles, codes, scales = (
            arrays[name] for name in ("of_form", "of_term", "roles", "codes", "scales")
        )
        size, width = codes.shape
        expected = [
            ((sizes[0],), "i4"),
            ((sizes[1],), "i4"),
            ((size,), "u1"),
            ((size, width), "i1"),
            ((size,), "f4"),
        ]
        given = [of_form, of_term, roles, codes, scales]
        encoding = None
        if values["encoder"]:
            name, fingerprint = values["encoder"]
            encoding = Encoding(name, fingerprint, arrays["centre"], arrays["basis"])
            given += [encoding.centre, encoding.basis]
            expected += [((len(encoding.basis),), "f4"), (encoding.basis.shape[:2], "f4")]
        rows = np.concatenate([of_form, of_term, [0]])
        if [(a.shape, a.dtype) for a in given] != expected or rows.min() < 0 or rows.max() >= size:
            raise ValueError("the themes' words do not fit the vocabulary")
        if not all(np.isfinite(array).all() for array in given):
            raise ValueError("a theme's word has a value that is not a number")
        return cls(config, of_form, of_term, roles, codes, scales, encoding)
