"""The part of a fit that no annotation's label touches, which cross-validation therefore shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra.models.base import Training
from aspectra.models.segment.cuts import pieces_of
from aspectra.models.segment.encoding import Encoding
from aspectra.models.segment.features import Features, View, unweighted, weighted
from aspectra.models.segment.regression import Examples
from aspectra.models.segment.vectors import Usage, combined, learn_usage
from aspectra.text.batch import Batch
from aspectra.text.shard import REVIEW

SAMPLE_WORDS = 120_000
PROBE_WORDS = 40_000
ENCODED_WORDS = 6_000
SEED_WEIGHT = 4.0


class Earlier(NamedTuple):
    """The word usage of the model that a fit updates."""

    features: Features
    usage: Usage
    n_terms: int


@dataclass(frozen=True)
class Material:
    """`words[p, c]` counts the words of annotated piece p in class c, where the last class is "no aspect".

    `sample` holds unannotated reviews for short runs of the sampler. `probe` holds fewer, encoded, on
    which the classes' shares are measured; in a small corpus the annotated reviews fill it up.
    """

    training: Training
    features: Features
    usage: Usage
    encoding: Encoding | None
    annotated: View
    words: np.ndarray
    sample: View
    probe: View
    seeds: Examples

    @property
    def n_classes(self) -> int:
        return len(self.training.aspects) + 1

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.usage.trusted()


def gather(training: Training, earlier: Earlier | None) -> Material:
    vocabulary, annotated = training.vocabulary, training.annotated
    plain = unweighted(vocabulary)
    usage = learn_usage([training.sample.shard, annotated.batch.shard], plain)
    if earlier:
        places = np.arange(len(earlier.features.weights))
        others = earlier.features.of_form >= earlier.n_terms
        places[earlier.features.of_form[others]] = plain.of_form[: len(others)][others]
        usage = combined(earlier.usage, places, usage)
    features = weighted(vocabulary, usage.occurrences, usage.n_clauses)

    encoder = training.settings.encoder if training.aspects else None
    probe = _even_sample(training, ENCODED_WORDS if encoder else PROBE_WORDS, filled=True)
    encoding = (
        Encoding.around(encoder, vocabulary.language, probe, pieces_of(probe.shard)) if encoder else None
    )
    view = features.view(annotated.batch, encoding)
    words = np.zeros((len(view.pieces.gaps), len(training.aspects) + 1), np.float32)
    classes = annotated.word_classes()
    scored = np.flatnonzero(classes >= 0)
    np.add.at(words, (np.searchsorted(view.pieces.edges, scored, "right") - 1, classes[scored]), 1)
    return Material(
        training=training,
        features=features,
        usage=usage,
        encoding=encoding,
        annotated=view,
        words=words,
        sample=features.view(_even_sample(training, SAMPLE_WORDS)),
        probe=features.view(probe, encoding),
        seeds=_seed_examples(training, features, encoding),
    )


def _even_sample(training: Training, n_words: int, filled: bool = False) -> Batch:
    """About this many words of reviews, the last of which may be cut short."""
    texts, sizes = list(training.sample.texts), np.diff(training.sample.shard.review_start)
    if filled and sizes.sum() < n_words:
        texts += training.annotated.batch.texts
        sizes = np.append(sizes, np.diff(training.annotated.batch.shard.review_start))
    order = np.random.default_rng(0).permutation(np.flatnonzero(sizes))
    chosen = np.sort(order[np.cumsum(sizes[order]) - sizes[order] < n_words])
    return training.vocabulary.batch([texts[review][: 6 * n_words] for review in chosen])


def _seed_examples(training: Training, features: Features, encoding: Encoding | None) -> Examples:
    """A row for each seed. An encoder also knows those that the corpus lacks."""
    seeds = training.seeds
    rows = np.flatnonzero((seeds.batch.shard.terms >= 0) | bool(encoding))
    columns = seeds.batch.shard.terms[rows]
    known = np.flatnonzero(columns >= 0)
    shape = len(rows), len(features.weights)
    words = sparse.csr_array((np.ones(len(known), np.float32), (known, columns[known])), shape)
    targets = (SEED_WEIGHT * seeds.weights[:, None] * seeds.aspects)[rows]
    encoded = encoding.of_texts(seeds.batch.texts) if encoding else np.empty((len(rows), 0), np.float32)
    return Examples(words, np.full(len(rows), REVIEW, np.uint8), encoded, targets)
