"""LDA and SS-LDA as aspect models: fit topics, give them classes, and read text with them.

    β_k ~ Dir(η)   γ_k ~ Dir(φ)   θ_d ~ Dir(α)   z ~ θ_d   w ~ β_z   c ~ γ_z

A token's class c is observed in annotated reviews and hidden elsewhere. LDA has no γ and no c.
"""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any, Self

import numpy as np

from aspectra.config import WordModelConfig
from aspectra.engine.base import State
from aspectra.errors import AspectraError
from aspectra.kernels.gibbs_fold import fold_in
from aspectra.kernels.meaning import products
from aspectra.models.base import Labelled, Labels, SpanTable, Topics, Training
from aspectra.models.lda import labelling
from aspectra.models.lda.labelling import DISTANCES, LABELLINGS
from aspectra.models.lda.problem import UNITS, Posterior, inherited_classes, inherited_counts, pose
from aspectra.models.meaning.space import Space
from aspectra.settings import Settings
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, SENTENCE, Segments, Shard, split_at
from aspectra.text.vocabulary import Vocabulary

# An aspect's seeds say as much about the topics as this many annotated tokens.
_SEED_TOKENS = 10
# A topic with less than this part of an even share of the tokens is too small to be an aspect.
_LEAST_SHARE = 0.05

METHODS = ("gibbs", "uncollapsed", "variational")
"""Each is a module of this package with a function `infer(training, problem) -> Posterior`."""
CLASSES = ("summed", "sampled")

_CELLS_AT_ONCE = 1 << 20

_REASONS = 3


@dataclass
class WordModel:
    """Each term has a topic and each topic a class. If `soft`, a topic votes for classes by its γ."""

    topics: Topics
    unit: str
    soft: bool
    config: WordModelConfig = WordModelConfig()  # noqa: RUF009 (it is frozen)
    estimate: dict[str, Any] | None = None
    held_out: SpanTable | None = None

    def __post_init__(self) -> None:
        self._fold_in = FoldIn(self.topics.beta, self.topics.alpha, self.unit, self.config.rounds)

    @classmethod
    def fit(cls, training: Training) -> Self:
        settings, previous = training.settings, training.previous
        check_settings(settings)
        _check_guidance(training)
        inference = import_module(f"{__package__}.{settings.inference.method}")
        posterior = inference.infer(training, pose(training))
        counts = posterior.word_topic + inherited_counts(previous, *posterior.word_topic.shape)
        alpha, eta, _ = posterior.priors
        topics = Topics(counts.astype(np.float32), alpha, eta, np.empty(0), np.empty(0), posterior.trace)
        rule = settings.inference.labelling or "soft"
        topics.gamma = _gamma(rule, topics, posterior, training)
        sizes = counts.sum(axis=0)
        earlier = (previous.model.topics.classes - len(previous.aspects) - 1).tolist() if previous else []
        topics.classes = labelling.assign(topics.gamma, sizes >= _LEAST_SHARE * sizes.mean(), earlier)
        return cls(topics, settings.unit, soft=rule in ("soft", "classes"))

    def label(self, batch: Batch, explain: bool = False) -> Labelled:
        votes = self._votes()
        n_aspects = self.topics.gamma.shape[1] - 1
        by_word = self._fold_in.project(batch.shard, votes)
        return _label_clauses(batch.shard, by_word, n_aspects, self.config.sentence_votes, explain)

    def word_topics(self, batch: Batch) -> np.ndarray:
        return self._fold_in.word_topics(batch.shard)

    def mixture(self, batch: Batch) -> np.ndarray:
        return self._fold_in.mixture(batch.shard)

    def state(self) -> tuple[dict[str, Any], State]:
        return {"unit": self.unit, "soft": self.soft, "config": asdict(self.config)}, {}

    @classmethod
    def restore(
        cls, topics: Topics, values: dict[str, Any], arrays: State, vocabulary: Vocabulary, space: Space
    ) -> Self:
        return cls(topics, values["unit"], values["soft"], WordModelConfig.restore(values["config"]))

    def _votes(self) -> np.ndarray:
        """float32[K, classes]: what a token in each topic gives to each class, discovered ones included."""
        gamma, classes = self.topics.gamma, self.topics.classes
        none, each = gamma.shape[1] - 1, np.arange(len(classes))
        votes = np.zeros((len(classes), max(none, classes.max()) + 1), np.float32)
        if self.soft:
            votes[:, :none] = gamma[:, :none]
            votes[each, np.maximum(classes, none)] = gamma[:, none]
        else:
            votes[each, classes] = 1
        return votes


def _gamma(rule: str, topics: Topics, posterior: Posterior, training: Training) -> np.ndarray:
    """float64[K, A + 1]: each topic's distribution over classes, by one of the labelling rules."""
    n_classes = len(training.aspects) + 1
    labelled = [training.annotated, *training.taught]
    seeded = labelling.seed_evidence(topics.counts, training.seed_terms)
    if rule in DISTANCES:
        words = np.sum([labelling.labelled_words(labels, len(topics.counts)) for labels in labelled], axis=0)
        gaps = labelling.distances(rule, words, topics.beta)
        nearest = np.where(np.isfinite(gaps).any(axis=1), gaps.argmin(axis=1), n_classes - 1)
        # An aspect with no annotated words has no distance, and keeps the topics that its seeds claim.
        claims = seeded.argmax(axis=1)
        by_seeds = (words.sum(axis=0)[claims] == 0) & (claims < n_classes - 1)
        return np.eye(n_classes)[np.where(by_seeds, claims, nearest)]

    if rule == "classes":
        evidence = posterior.class_topic.T.copy()
    else:
        fold = FoldIn(topics.beta, topics.alpha, training.settings.unit)
        evidence = np.sum([fold.class_counts(labels) for labels in labelled], axis=0)
    evidence += _SEED_TOKENS * seeded
    if previous := training.previous:
        earlier = previous.model.topics.gamma
        evidence[: len(earlier), inherited_classes(training, previous)] += earlier
    evidence[~evidence.any(axis=1), -1] = 1
    return evidence / evidence.sum(axis=1, keepdims=True)


def check_settings(settings: Settings) -> None:
    """Refuse options that are wrong whatever the data."""
    options = settings.inference
    _one_of("`unit`", settings.unit, UNITS)
    _one_of("`method`", options.method, METHODS)
    _one_of("`classes`", options.classes, CLASSES)
    if options.labelling is not None:
        _one_of("`labelling`", options.labelling, LABELLINGS)
    if options.method == "variational" and (options.burn_in, options.thin) != (None, None):
        raise AspectraError(
            "Variational inference draws no samples, so it has no burn-in or thinning. "
            "Leave those out, or use `method='gibbs'`."
        )
    if options.thin is not None and options.thin < 1:
        raise AspectraError(f"`thin` is {options.thin}. Give 1 to keep every sweep, or N to keep one in N.")
    if options.burn_in is not None and options.burn_in < 0:
        raise AspectraError(f"`burn_in` is {options.burn_in}. Give a number of sweeps, 0 or more.")
    if settings.iterations is not None and (options.burn_in or 0) >= settings.iterations:
        raise AspectraError(
            f"`burn_in={options.burn_in}` would discard all {settings.iterations} sweeps. "
            "Make it smaller than `iterations`."
        )
    if settings.model == "lda":
        for name, value in (("classes", "sampled"), ("labelling", "classes")):
            if value in (options.classes, options.labelling):
                raise AspectraError(
                    f"`{name}={value!r}` needs tokens with classes, which LDA lacks. Use `model='sslda'`."
                )
    if options.classes == "sampled" and options.method != "gibbs":
        raise AspectraError(
            f"`method={options.method!r}` sums the classes out. To sample them, use `method='gibbs'`."
        )


def _check_guidance(training: Training) -> None:
    """Refuse options that this fit's guidance can't serve."""
    options = training.settings.inference
    if training.factors and options.method != "gibbs":
        raise AspectraError(
            f"`method={options.method!r}` can't apply word constraints. "
            "Use `method='gibbs'`, or take [constraints] out of the aspects file."
        )
    if options.labelling in DISTANCES and not training.annotated.aspects[:, :-1].any():
        raise AspectraError(
            f"`labelling={options.labelling!r}` compares topics with the words of annotated spans, "
            "and there are none. Give `annotations`, or leave `labelling` out."
        )


def _one_of(flag: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise AspectraError(f"{flag} {value!r} is not known. Choose one of: {', '.join(known)}.")


class FoldIn:
    """Reads text with fitted topics. Nothing is random, and each document is read on its own."""

    def __init__(
        self, beta: np.ndarray, alpha: np.ndarray, unit: str, rounds: int = WordModelConfig.rounds
    ) -> None:
        # Only ratios within a row matter, and scaling it keeps tiny priors from underflowing in float32.
        self._beta = np.ascontiguousarray(beta / beta.max(axis=1, keepdims=True), np.float32)
        self._alpha, self._gap, self._rounds = alpha, UNITS[unit], rounds

    def project(self, shard: Shard, votes: np.ndarray) -> np.ndarray:
        """float32[T, C]: for each word that has a term, its topics' `votes` (K × C), averaged."""
        blocks = [products(topics, votes.T) for _, topics in self._read(shard)]
        return np.concatenate([np.empty((0, votes.shape[1]), np.float32), *blocks])

    def word_topics(self, shard: Shard) -> np.ndarray:
        best = np.full(shard.n_words, -1, np.int32)
        for words, topics in self._read(shard):
            best[words] = topics.argmax(axis=1)
        return best

    def mixture(self, shard: Shard) -> np.ndarray:
        """float64[R, K]: each review's expected topic counts plus α, as shares."""
        counts = np.tile(self._alpha, (shard.n_reviews, 1))
        for words, topics in self._read(shard):
            np.add.at(counts, shard.review_of(words), topics.astype(np.float64))
        return counts / counts.sum(axis=1, keepdims=True)

    def class_counts(self, labels: Labels) -> np.ndarray:
        """float64[K, C]: the expected number of words in each topic that have each class, by weight."""
        counts = np.zeros((labels.aspects.shape[1], len(self._alpha)))
        owners, weighted = labels.word_labels(), labels.aspects * labels.weights[:, None]
        for words, topics in self._read(labels.batch.shard):
            known = owners[words] >= 0
            mass = weighted[owners[words][known]]
            rows, classes = np.nonzero(mass)
            np.add.at(counts, classes, topics[known][rows].astype(np.float64) * mass[rows, classes, None])
        return counts.T

    def _read(self, shard: Shard) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of whole documents: the positions of the words with terms, and their topics' chances."""
        words = np.flatnonzero(shard.terms >= 0)
        docs = np.cumsum(shard.gaps >= self._gap)[words]
        edges = np.append(np.flatnonzero(np.diff(docs, prepend=-1)), len(words))
        size, alpha = (
            max(1, _CELLS_AT_ONCE // len(self._alpha)),
            np.maximum(self._alpha, 1e-20).astype(np.float32),
        )
        low = 0
        while low < len(edges) - 1:
            high = min(int(np.searchsorted(edges, edges[low] + size)), len(edges) - 1)
            block = words[edges[low] : edges[high]]
            docs = edges[low : high + 1] - edges[low]
            yield block, fold_in(shard.terms[block], docs, self._beta, alpha, self._rounds)
            low = high


def _label_clauses(
    shard: Shard, votes: np.ndarray, n_aspects: int, sentence_votes: float, explain: bool
) -> Labelled:
    """`votes` has a row for each word with a term: its chance of each class.

    Each clause takes the class with most votes, and neighbours in a sentence that agree are joined.
    """
    if shard.n_words == 0:
        return Labelled(
            split_at(shard, SENTENCE), np.empty(0, np.int32), np.empty(0), [] if explain else None
        )
    words = np.flatnonzero(shard.terms >= 0)
    clauses = split_at(shard, CONJUNCTION)
    opens = shard.gaps[clauses.first] >= SENTENCE
    in_clause = _add_up(votes, np.searchsorted(words, clauses.first))
    in_sentence = _add_up(in_clause, np.flatnonzero(opens))
    context = _shares(in_sentence, n_aspects)[np.cumsum(opens) - 1]
    scores = in_clause + sentence_votes * context
    classes = _choose(scores, n_aspects)

    starts = np.flatnonzero(opens | (np.diff(classes, prepend=-1) != 0))
    segments = Segments(clauses.first[starts], np.append(clauses.first[starts[1:]], shard.n_words))
    classes = classes[starts]
    confidence = _shares(_add_up(scores, starts), n_aspects)[np.arange(len(starts)), classes]
    reasons = _reasons(words, votes, segments, classes) if explain else None
    return Labelled(segments, classes, confidence.astype(np.float64), reasons)


def _add_up(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The sum of each run of rows, which may be empty."""
    sums = np.zeros((len(starts), rows.shape[1]), rows.dtype)
    filled = np.diff(starts, append=len(rows)) > 0
    sums[filled] = np.add.reduceat(rows, starts[filled])
    return sums


def _shares(scores: np.ndarray, none: int) -> np.ndarray:
    """Rows that add up to one. Text without a single term has no aspect."""
    totals = scores.sum(axis=1, keepdims=True)
    shares = scores / np.where(totals > 0, totals, 1)
    shares[totals[:, 0] == 0, none] = 1
    return shares


def _choose(scores: np.ndarray, n_aspects: int) -> np.ndarray:
    """A named aspect has to beat all that is unnamed together, however many aspects that is split into."""
    unnamed = scores[:, n_aspects:]
    best = np.column_stack([scores[:, :n_aspects], unnamed.sum(axis=1)]).argmax(axis=1)
    return np.where(best < n_aspects, best, n_aspects + unnamed.argmax(axis=1)).astype(np.int32)


def _reasons(
    words: np.ndarray, votes: np.ndarray, segments: Segments, classes: np.ndarray
) -> list[list[int]]:
    """The words of each segment that gave its class the most votes."""
    lows, highs = np.searchsorted(words, segments.first), np.searchsorted(words, segments.last)
    return [
        words[low + np.argsort(-votes[low:high, chosen], kind="stable")[:_REASONS]].tolist()
        for low, high, chosen in zip(lows, highs, classes, strict=True)
    ]
