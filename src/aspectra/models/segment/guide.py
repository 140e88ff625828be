"""What labels teach before any topic is fitted: the classifier, and each class's share."""

import zlib
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra.config import SegmentConfig
from aspectra.kernels.segments import Pieces
from aspectra.models.base import LANGUAGE_MODEL, PERSON, WHOLE_REVIEW, Labels, SpanTable, Training
from aspectra.models.meaning.usage import weighted
from aspectra.models.segment.centred import centred_classes, overruled
from aspectra.models.segment.classifier import (
    LAYOUT,
    Classifier,
    Examples,
    Nearness,
    Weights,
    layout_of,
    matching_shift,
    softmax,
    train,
)
from aspectra.models.segment.cuts import USUAL_LENGTH, learn_carry, pieces_of, segments_of
from aspectra.models.segment.topics import Supervision
from aspectra.records import Guidance
from aspectra.teachers.reading import sharing
from aspectra.text.batch import Batch
from aspectra.text.shard import REVIEW

# Words of the corpus for short runs of the sampler, and for measuring the classes' shares.
SAMPLE_WORDS, PROBE_WORDS, ENCODED_WORDS = 120_000, 40_000, 6_000
# With no annotations to drown out, seeds can pull harder against the regulariser.
SEED_WEIGHT, SEEDS_ALONE = 3.0, 4.0
# The length of a teacher's word vector, in corpora of these many tokens: a small one has poor vectors itself.
WORD_SCALES, CORPUS_TOKENS, FOREIGN_SHARE = (2.5, 0.9), (3_000, 20_000), 0.6
# The length of a point beside the words: with marked spans, and with labels on whole reviews.
POINT_SCALES = (0.5, 3.0)
# From this many marked reviews on, the classifier also learns from sentence, review and layout. The pieces
# of a review share those, so with fewer it would learn each review by heart, however long they are.
MANY_REVIEWS = 200
# This share of the words has no aspect, or more if more have less than this cosine with every aspect.
USUAL_UNMARKED, FAR = 0.2, 0.05
# How many annotated words the guessed shares, and USUAL_UNMARKED, are worth.
SHARE_PRIOR_WORDS, UNMARKED_PRIOR = 600, 100
GUESS_PER_WORD = 0.15
# Annotated shares are only a sample of the corpus's, so scores move part of the way toward matching them.
MATCHING = 0.55
# A tuned encoder knows its labels by heart and leaves the words no say, so the plain classifier joins in.
TUNED_SHARE = 0.6
DEFAULT_PHI = 1e-3
# The log-odds by which an excluded word speaks less for its aspect than for any other class.
EXCLUSION = 2.0


def places_by_meaning(guidance: Guidance) -> bool:
    return bool(guidance.descriptions or guidance.homes or guidance.centres)


def goes_by_meaning(training: Training) -> bool:
    """Whether the centres are the best that is known: they were found or described, and no span is marked."""
    guidance, labels = training.guidance, training.annotated
    is_marked = labels.aspects[labels.sources != WHOLE_REVIEW, :-1].any()
    return not is_marked and (places_by_meaning(guidance) or not training.guided)


class Guide(NamedTuple):
    """What the labels in `words` teach before any topic is fitted. `supervision` needs no encoder."""

    words: np.ndarray
    classifier: Classifier
    supervision: Supervision


class Learner:
    """Holds the text that a fit works on, so that each fold of cross-validation only has to change labels.

    `annotated`, `sample` and `probe` are each a batch and its pieces. `words[p, c]` counts the words of
    annotated piece p in class c, where the last class is "no aspect".
    """

    def __init__(self, training: Training, config: SegmentConfig) -> None:
        assert training.meaning
        self.training, self.config = training, config
        self.usage, space, centres, self._feeling = training.meaning
        centred = centred_classes(training)
        self._firm = [] if goes_by_meaning(training) else centred
        # An aspect's own centre comes before those of its themes.
        own = np.isin(np.arange(len(centres.classes)), np.unique(centres.classes, return_index=True)[1])
        firm = np.isin(centres.classes, self._firm)
        self._firm_centres = centres.where(firm & own)
        self.nearness = Nearness(space, centres.where(~firm), len(training.aspects) + 1)
        self.features = weighted(training.vocabulary, self.usage.occurrences, self.usage.n_clauses)
        scale = np.interp(np.log(training.vocabulary.term_counts.sum()), np.log(CORPUS_TOKENS), WORD_SCALES)
        share = 1 if training.vocabulary.language == "en" else FOREIGN_SHARE
        self.vectors = np.hstack([self.usage.trusted(), scale * share * self.usage.taught], dtype=np.float32)
        self.annotated, self.sample, self.probe = (
            (batch, pieces_of(batch.shard, config))
            for batch in (
                training.annotated.batch,
                even_sample(training, SAMPLE_WORDS),
                even_sample(training, ENCODED_WORDS if space.encoding else PROBE_WORDS, filled=True),
            )
        )
        self.words, self.weights, self.sources, self._unasked = _by_piece(
            training.annotated, self.annotated[1]
        )
        self._unasked[:, centred] |= ~self.words[:, centred].any(axis=0)
        texts = (self.annotated, self.sample)
        self.points = np.vstack([space.plain.points(batch, segments_of(pieces)) for batch, pieces in texts])
        self._read: dict[tuple[int, int], Examples] = {}
        # Labels that only ever name complaints say nothing of what a review praises.
        whole = training.annotated.where(training.annotated.sources == WHOLE_REVIEW)
        self._of_complaints = whole.sentiments[:, 0].any() and not whole.sentiments[:, 2].any()
        self._heeded = self._heed(self.annotated)
        near, _ = self.nearness.plain.read(self.probe[0], segments_of(self.probe[1]), config)
        far = near[:, :-1].max(axis=1, initial=-np.inf) < config.sharpness * (FAR - config.bar)
        self._far = float(np.diff(self.probe[1].edges) @ far / max(self.probe[0].shard.n_words, 1))

    def guide(self, words: np.ndarray) -> Guide:
        classifier, words, shares = self._trained(self.nearness, words)
        plain = (
            self._trained(self.nearness.plain, words, shares)[0]
            if self.nearness.space.encoding
            else classifier
        )
        if (encoding := self.nearness.space.encoding) and encoding.pretrained.adapters:
            padded = plain.weights._replace(
                dense=np.pad(plain.weights.dense, ((0, len(encoding.centre)), (0, 0)))
            )
            pairs = zip(classifier.weights, padded, strict=True)
            mean = Weights(*(TUNED_SHARE * one + (1 - TUNED_SHARE) * other for one, other in pairs))
            classifier = classifier._replace(weights=mean)
        return Guide(words, classifier, Supervision(plain, shares, self.training.settings.phi or DEFAULT_PHI))

    def _trained(
        self, nearness: Nearness, words: np.ndarray, shares: np.ndarray | None = None
    ) -> tuple[Classifier, np.ndarray, np.ndarray]:
        """With the labels as it has placed them, and each class's share. Given `shares`, they are placed."""
        training, (batch, pieces), (probe, probed) = self.training, self.annotated, self.probe
        vague = (self.sources == WHOLE_REVIEW) & words.any(axis=1)
        others = [
            self._taught_examples(nearness, labels) for labels in training.taught if labels.aspects.any()
        ]
        others.append(self._seed_examples(nearness, alone=not (words.any() or goes_by_meaning(training))))

        wide = (
            len(np.unique(batch.shard.review_of(pieces.edges[:-1][self.sources != WHOLE_REVIEW])))
            >= MANY_REVIEWS
        )
        carry = learn_carry(pieces, words * ~vague[:, None])
        scales = np.ones(others[-1].vectors.shape[1], np.float32)
        scales[: len(nearness.space.centre)] = POINT_SCALES[goes_by_meaning(training)]

        def trained(words: np.ndarray) -> Classifier:
            examples = [self._piece_examples(nearness, batch, pieces, words, self.weights), *others]
            weights = train(Examples.stacked(examples), self.vectors, carry, self.config, scales, wide)
            return Classifier(self.features, nearness, self._constrained(weights), carry, self.config)

        given, placing = words, shares is None and vague.any()
        classifier = trained(words * ~vague[:, None] if placing else words)
        if placing:
            words = self._placed(given, vague, softmax(2 * classifier.scores(batch, segments_of(pieces))))
            classifier = trained(words)

        scores, lengths = classifier.scores(probe, segments_of(probed)), np.diff(probed.edges)
        by_people, by_model = (words[self.sources == who].sum(axis=0) for who in (PERSON, LANGUAGE_MODEL))
        if not goes_by_meaning(training):
            shares = (
                _shares(by_people, by_model, _guessed_shares(training, scores, lengths), self._far)
                if shares is None
                else shares
            )
            # Without any example of "no aspect", the shares are all that says where it begins.
            shift = (MATCHING if words[:, -1].any() else 1) * matching_shift(scores, lengths, shares)
            classifier = classifier.shifted(shift)
            if self._firm:
                classifier = overruled(
                    classifier, self._firm_centres, np.median((scores + shift).max(axis=1))
                )
                won = lengths @ softmax(classifier.scores(probe, segments_of(probed))) + 1
                shares = shares.copy()
                shares[self._firm] = won[self._firm] / won.sum()
            return classifier, words, shares / shares.sum()
        found = lengths @ softmax(4 * scores) + 1
        return classifier, words, found / found.sum()

    def _heed(self, text: tuple[Batch, Pieces]) -> np.ndarray:
        """How much each piece counts for labels on whole reviews."""
        batch, segments = text[0], segments_of(text[1])
        heeded = np.ones(len(segments.first), np.float32)
        if self._of_complaints:
            felt = self._feeling(batch, SpanTable.of(segments, np.arange(len(heeded)), heeded))
            heeded[:], heeded[felt.aspects] = 0, felt.sentiment_probabilities[:, 0]
        return heeded

    def _placed(self, words: np.ndarray, vague: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
        """Labels on whole reviews go to the pieces that speak for them: a step of expectation maximisation.

        Each aspect that a review has is in at least one of its pieces, and one that it lacks is in none.
        """
        (batch, pieces), has, heeded = self.annotated, words[vague] > 0, self._heeded[vague, None] + 0.02
        reviews = np.unique(batch.shard.review_of(pieces.edges[:-1][vague]), return_inverse=True)[1]
        beliefs = (beliefs[vague] + 1e-4) * (has | self._unasked[vague])
        beliefs *= heeded / beliefs.sum(axis=1, keepdims=True)
        missed = np.zeros((reviews.max() + 1, words.shape[1]))
        np.add.at(missed, reviews, np.log1p(-beliefs.clip(max=0.999)))
        has[:, -1] = False
        beliefs = np.where(has, beliefs / -np.expm1(missed[reviews]).clip(max=-1e-9), beliefs)
        beliefs[:, -1] *= (1 - (beliefs * has).sum(axis=1)).clip(0)
        beliefs /= np.maximum(beliefs.sum(axis=1, keepdims=True), 1)
        words = words.copy()
        words[vague] = (
            beliefs * (beliefs.sum(axis=1) > 0.1)[:, None] * words[vague].sum(axis=1, keepdims=True)
        )
        return words

    def _taught_examples(self, nearness: Nearness, labels: Labels) -> Examples:
        pieces = pieces_of(labels.batch.shard, self.config)
        return self._piece_examples(nearness, labels.batch, pieces, *_by_piece(labels, pieces)[:2])

    def _piece_examples(
        self, nearness: Nearness, batch: Batch, pieces: Pieces, words: np.ndarray, weights: np.ndarray
    ) -> Examples:
        """A longer piece counts for more, but not in proportion: its words are right or wrong together."""
        if (key := (id(batch), id(nearness.space))) not in self._read:
            segments = segments_of(pieces)
            matrix, layout = self.features.matrix(batch.shard, pieces.edges), layout_of(batch.shard, segments)
            near, vectors = nearness.read(batch, segments, self.config)
            self._read[key] = Examples(matrix, pieces.gaps, layout, near, vectors, words)
        rows = np.flatnonzero(words.any(axis=1))
        gaps = np.where(np.diff(rows, prepend=-2) == 1, pieces.gaps[rows], REVIEW).astype(np.uint8)
        targets = words[rows] * (weights / np.sqrt(USUAL_LENGTH * np.diff(pieces.edges)))[rows, None]
        return Examples(*(column[rows] for column in self._read[key]))._replace(gaps=gaps, targets=targets)

    def _seed_examples(self, nearness: Nearness, alone: bool) -> Examples:
        """A row for each seed that the corpus has. The aspects' centres know the others."""
        seeds = self.training.seeds
        seeds = seeds.where((seeds.batch.shard.terms >= 0) & ~seeds.aspects[:, self._firm].any(axis=1))
        columns = seeds.batch.shard.terms[seeds.segments.first]
        size, width = len(columns), nearness.space.n_dense
        words = sparse.csr_array(
            (np.ones(size, np.float32), (np.arange(size), columns)), (size, len(self.vectors))
        )
        targets = SEED_WEIGHT * (SEEDS_ALONE if alone else 1) * seeds.weights[:, None] * seeds.aspects
        layout, vectors = np.full((size, LAYOUT), np.nan, np.float32), np.zeros((size, width), np.float32)
        # Where the centres decide, a seed says nothing against the classes that have none.
        near = 0 * targets
        near[:, ~targets.any(axis=0)] = -30 * goes_by_meaning(self.training)
        return Examples(words, np.full(size, REVIEW, np.uint8), layout, near, vectors, targets)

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


def _by_piece(labels: Labels, pieces: Pieces) -> tuple[np.ndarray, ...]:
    """Each piece's words in each class (float32[P, C]), and its label's weight, source and `unasked`."""
    owners = labels.word_labels()
    known = np.flatnonzero(owners >= 0)
    rows, owners = np.searchsorted(pieces.edges, known, "right") - 1, owners[known]
    shape = len(pieces.gaps), len(labels.weights)
    words = sparse.csr_array((np.ones(len(known), np.float32), (rows, owners)), shape) @ labels.aspects
    weights, sources = np.zeros(len(words), np.float32), np.full(len(words), PERSON, np.uint8)
    weights[rows], sources[rows] = labels.weights[owners], labels.sources[owners]
    unasked = np.zeros(words.shape, bool)
    unasked[rows] = labels.unasked[owners]
    return words, weights, sources, unasked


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
    return sharing(
        training.vocabulary.batch([texts[review][: 6 * n_words] for review in chosen]), training.sample
    )


def _guessed_shares(training: Training, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The named aspects' sizes, as they are scored and, if all have seeds, as often as those occur."""
    named = softmax(2 * scores[:, :-1])
    # Only pieces that it is sure of count, or the shares would drift toward equal ones.
    found = (lengths * named.max(axis=1) ** 4) @ named + 1.0
    mentions = np.array([training.vocabulary.term_counts[list(terms)].sum() for terms in training.seed_terms])
    if all(map(training.guidance.aspects.get, training.aspects)) and mentions.all():
        found = np.sqrt(found * mentions)
    return found / found.sum()


def _shares(by_people: np.ndarray, by_model: np.ndarray, guessed: np.ndarray, far: float) -> np.ndarray:
    """Each class's share of the words: as people marked them and, with few annotations, as guessed.

    A language model's reviews need not be typical. Its labels only make the guess, which is measured on the
    corpus, worth more, and say how much text is usually left unmarked.
    """
    seen = by_people.astype(np.float64)
    usual = (by_model[-1] + UNMARKED_PRIOR * np.clip(far, USUAL_UNMARKED, 0.9)) / (
        by_model.sum() + UNMARKED_PRIOR
    )
    unmarked = (seen[-1] + UNMARKED_PRIOR * usual) / (seen.sum() + UNMARKED_PRIOR)
    marked = seen[:-1] + (SHARE_PRIOR_WORDS + GUESS_PER_WORD * by_model.sum()) * guessed
    return np.append(marked / marked.sum() * (1 - unmarked), unmarked)
