"""What labels teach before any topic is fitted: the cuts, the classifier, and each class's share."""

import zlib
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra.config import SegmentConfig
from aspectra.kernels.segments import Pieces
from aspectra.models.base import LANGUAGE_MODEL, PERSON, WHOLE_REVIEW, Labels, Scorer, Training
from aspectra.models.segment.classifier import (
    LAYOUT,
    Classifier,
    Examples,
    Weights,
    layout_of,
    matching_shift,
    softmax,
    train,
)
from aspectra.models.segment.cuts import USUAL_LENGTH, learn_cuts, pieces_of, segments_of
from aspectra.models.segment.encoding import EncoderScorer, with_teacher
from aspectra.models.segment.features import Usage, combined, learn_usage, unweighted, weighted
from aspectra.models.segment.model import SegmentModel
from aspectra.models.segment.topics import Supervision
from aspectra.text.batch import Batch
from aspectra.text.shard import REVIEW

# Words of the corpus for short runs of the sampler, and for measuring the classes' shares.
SAMPLE_WORDS, PROBE_WORDS, ENCODED_WORDS = 120_000, 40_000, 6_000
# With no annotations to drown out, seeds can pull harder against the regulariser.
SEED_WEIGHT, SEEDS_ALONE = 3.0, 4.0
USUAL_UNMARKED = 0.2
# Marking a doubtful span costs less F1 than missing it.
UNMARKED_DISCOUNT = 0.8
# How many annotated words the guessed shares, and USUAL_UNMARKED, are worth.
SHARE_PRIOR_WORDS, UNMARKED_PRIOR = 600, 100
GUESS_PER_WORD = 0.15
# Annotated shares are only a sample of the corpus's, so scores move part of the way toward matching them.
MATCHING = 0.55
# A tuned encoder knows its labels by heart and leaves the words no say, so the plain classifier joins in.
TUNED_SHARE = 0.6
WHOLE_REVIEW_ROUNDS = 2
DEFAULT_PHI = 1e-3
# The log-odds by which an excluded word speaks less for its aspect than for any other class.
EXCLUSION = 2.0


class Guide(NamedTuple):
    """What the labels in `words` teach before any topic is fitted. `supervision` needs no encoder."""

    words: np.ndarray
    hazard: np.ndarray
    classifier: Classifier
    encoder: EncoderScorer | None
    supervision: Supervision

    @property
    def scorers(self) -> list[Scorer]:
        return [self.classifier, self.encoder] if self.encoder else [self.classifier]


class Learner:
    """Holds the text that a fit works on, so that each fold of cross-validation only has to change labels.

    `annotated`, `sample` and `probe` are each a batch and its pieces. `words[p, c]` counts the words of
    annotated piece p in class c, where the last class is "no aspect".
    """

    def __init__(self, training: Training, config: SegmentConfig, usage: Usage) -> None:
        self.training, self.config, self.usage = training, config, usage
        self.features = weighted(training.vocabulary, usage.occurrences, usage.n_clauses)
        self.vectors = with_teacher(usage.trusted(), training, self.features, usage.occurrences)
        encoded = training.encoder and training.aspects
        self.annotated, self.sample, self.probe = (
            (batch, pieces_of(batch.shard, config))
            for batch in (
                training.annotated.batch,
                even_sample(training, SAMPLE_WORDS),
                even_sample(training, ENCODED_WORDS if encoded else PROBE_WORDS, filled=True),
            )
        )
        self.encoder = None
        if encoded:
            batch, pieces = self.probe
            self.encoder = EncoderScorer.around(training, config.sentence_share, batch, segments_of(pieces))

        self.words, self.weights, self.sources = _by_piece(training.annotated, self.annotated[1])
        self.taught = [self._taught_examples(labels) for labels in training.taught if labels.aspects.any()]

    def guide(self, words: np.ndarray) -> Guide:
        training, (probe, pieces) = self.training, self.probe
        placed = words * (self.sources != WHOLE_REVIEW)[:, None]
        by_people, by_model = (words[self.sources == who].sum(axis=0) for who in (PERSON, LANGUAGE_MODEL))
        carry, hazard = learn_cuts(self.annotated[1], placed)
        lengths = np.diff(pieces.edges)
        # Without any example of "no aspect", the shares are all that says where it begins.
        matching = MATCHING if placed[:, -1].any() else 1.0

        def trained(examples: Examples) -> tuple[Classifier, np.ndarray]:
            weights, dense = train(examples, self.vectors, carry, self.config)
            return Classifier(self.features, self._constrained(weights), carry, self.config), dense

        def shifted(classifier: Classifier, scores: np.ndarray) -> Classifier:
            return classifier.shifted(matching * matching_shift(scores, lengths, shares))

        classifier, dense = trained(examples := self._examples(words))
        # A label on a whole review goes to the pieces that speak for it, by expectation maximisation.
        vague = np.flatnonzero((self.sources == WHOLE_REVIEW) & (np.count_nonzero(words, axis=1) > 1))
        for _ in range(WHOLE_REVIEW_ROUNDS if len(vague) else 0):
            beliefs = softmax(2 * classifier.scores(self.annotated[0], segments_of(self.annotated[1])))[vague]
            beliefs = (beliefs + 1e-6) * (self.words[vague] > 0)
            words = words.copy()
            words[vague] = beliefs * (self.words[vague].sum(axis=1) / beliefs.sum(axis=1))[:, None]
            classifier, dense = trained(examples := self._examples(words))
        scores = classifier.scores(probe, segments_of(pieces))
        if encoder := self.encoder and self.encoder._replace(dense=dense):
            scores += encoder.scores(probe, segments_of(pieces))
        shares = (
            _shares(by_people, by_model, _guessed_shares(training, scores, lengths))
            if training.aspects
            else np.ones(1)
        )
        classifier = plain = shifted(classifier, scores)
        if encoder:
            plain, _ = trained(examples._replace(encoded=examples.encoded[:, :0]))
            plain = shifted(plain, plain.scores(probe, segments_of(pieces)))
        if encoder and encoder.pretrained.adapters:
            pairs = zip(classifier.weights, plain.weights, strict=True)
            mean = Weights(*(TUNED_SHARE * one + (1 - TUNED_SHARE) * other for one, other in pairs))
            classifier, encoder = (
                classifier._replace(weights=mean),
                encoder._replace(dense=TUNED_SHARE * dense),
            )
        supervision = Supervision(plain, shares, training.settings.phi or DEFAULT_PHI)
        return Guide(words, hazard, classifier, encoder, supervision)

    def _examples(self, words: np.ndarray) -> Examples:
        annotated = self._piece_examples(*self.annotated, words, self.weights)
        return Examples.stacked([annotated, *self.taught, self._seed_examples(alone=not words.any())])

    def _taught_examples(self, labels: Labels) -> Examples:
        pieces = pieces_of(labels.batch.shard, self.config)
        return self._piece_examples(labels.batch, pieces, *_by_piece(labels, pieces)[:2])

    def _piece_examples(
        self, batch: Batch, pieces: Pieces, words: np.ndarray, weights: np.ndarray
    ) -> Examples:
        """A longer piece counts for more, but not in proportion: its words are right or wrong together."""
        rows = np.flatnonzero(words.any(axis=1))
        gaps = np.where(np.diff(rows, prepend=-2) == 1, pieces.gaps[rows], REVIEW).astype(np.uint8)
        targets = (
            words[rows] * weights[rows, None] / np.sqrt(USUAL_LENGTH * words[rows].sum(axis=1, keepdims=True))
        )
        encoded = self.encoder.vectors(batch, segments_of(pieces)) if self.encoder else words[:, :0]
        layout = layout_of(batch.shard, segments_of(pieces))
        return Examples(
            self.features.matrix(batch.shard, pieces.edges)[rows], gaps, layout[rows], encoded[rows], targets
        )

    def _seed_examples(self, alone: bool) -> Examples:
        """A row for each seed. An encoder also knows those that the corpus lacks."""
        seeds = self.training.seeds
        seeds = seeds.where((seeds.batch.shard.terms >= 0) | bool(self.encoder))
        columns = seeds.batch.shard.terms[seeds.segments.first]
        known = np.flatnonzero(columns >= 0)
        shape = len(columns), len(self.features.weights)
        words = sparse.csr_array((np.ones(len(known), np.float32), (known, columns[known])), shape)
        targets = SEED_WEIGHT * (SEEDS_ALONE if alone else 1) * seeds.weights[:, None] * seeds.aspects
        encoded = self.encoder.of_texts(seeds.batch.texts) if self.encoder else targets[:, :0]
        layout = np.full((len(columns), LAYOUT), np.nan, np.float32)
        return Examples(words, np.full(len(columns), REVIEW, np.uint8), layout, encoded, targets)

    def _constrained(self, weights: Weights) -> Weights:
        """Must-linked words share the mean of their weights; an excluded word speaks against its aspect."""
        rarity = self.features.weights[:, None]
        for table in (weights.table, *weights.wider):
            for factor in self.training.factors:
                if factor.kind == "must_link":
                    terms = list(factor.terms)
                    table[terms] = np.mean(table[terms] * rarity[terms], axis=0) / rarity[terms]
            for aspect, terms in enumerate(self.training.excluded_terms):
                table[terms, aspect] = table[terms].min(axis=1) - EXCLUSION * (table is weights.table)
        return weights


def _by_piece(labels: Labels, pieces: Pieces) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each piece's labelled words in each class (float32[P, C]), and its labels' weight and source."""
    owners = labels.word_labels()
    known = np.flatnonzero(owners >= 0)
    rows, owners = np.searchsorted(pieces.edges, known, "right") - 1, owners[known]
    shape = len(pieces.gaps), len(labels.weights)
    words = sparse.csr_array((np.ones(len(known), np.float32), (rows, owners)), shape) @ labels.aspects
    weights, sources = np.zeros(len(words), np.float32), np.full(len(words), PERSON, np.uint8)
    weights[rows], sources[rows] = labels.weights[owners], labels.sources[owners]
    return words, weights, sources


def usage_of(training: Training, old: SegmentModel | None) -> Usage:
    plain = unweighted(training.vocabulary)
    usage = learn_usage([training.sample.shard, training.annotated.batch.shard], plain)
    if not old:
        return usage
    places = np.arange(len(old.features.weights))
    others = old.features.of_form >= len(old.topics.counts)
    places[old.features.of_form[others]] = plain.of_form[: len(others)][others]
    return combined(old.usage, places, usage)


def even_sample(training: Training, n_words: int, filled: bool = False) -> Batch:
    """About this many words of reviews, the last of which may be cut short."""
    texts, sizes = list(training.sample.texts), np.diff(training.sample.shard.review_start)
    if filled and sizes.sum() < n_words:
        texts += training.annotated.batch.texts
        sizes = np.append(sizes, np.diff(training.annotated.batch.shard.review_start))
    # By a hash of the text, so that a smaller sample lies within a larger, and an encoder reads it once.
    order = np.argsort([zlib.crc32(text.encode(errors="surrogatepass")) for text in texts], kind="stable")
    order = order[sizes[order] > 0]
    chosen = np.sort(order[np.cumsum(sizes[order]) - sizes[order] < n_words])
    return training.vocabulary.batch([texts[review][: 6 * n_words] for review in chosen])


def _guessed_shares(training: Training, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The named aspects' sizes, as they are scored and, if all have seeds, as often as those occur."""
    named = softmax(2 * scores[:, :-1])
    # Only pieces that it is sure of count, or the shares would drift toward equal ones.
    found = (lengths * named.max(axis=1) ** 4) @ named + 1.0
    mentions = np.array([training.vocabulary.term_counts[list(terms)].sum() for terms in training.seed_terms])
    if all(map(training.guidance.aspects.get, training.aspects)) and mentions.all():
        found = np.sqrt(found * mentions)
    return found / found.sum()


def _shares(by_people: np.ndarray, by_model: np.ndarray, guessed: np.ndarray) -> np.ndarray:
    """Each class's share of the words: as people marked them and, with few annotations, as guessed.

    A language model's reviews need not be typical. Its labels only make the guess, which is measured on the
    corpus, worth more, and say how much text is usually left unmarked.
    """
    seen = by_people.astype(np.float64)
    usual = (by_model[-1] + UNMARKED_PRIOR * USUAL_UNMARKED) / (by_model.sum() + UNMARKED_PRIOR)
    unmarked = (UNMARKED_DISCOUNT * seen[-1] + UNMARKED_PRIOR * usual) / (seen.sum() + UNMARKED_PRIOR)
    marked = seen[:-1] + (SHARE_PRIOR_WORDS + GUESS_PER_WORD * by_model.sum()) * guessed
    return np.append(marked / marked.sum() * (1 - unmarked), unmarked)
