"""What every kind of inference starts from (a size, priors and tokens), and what it returns."""

from typing import NamedTuple

import numpy as np

from aspectra.engine.base import Part, Shared, State
from aspectra.errors import AspectraError, warn
from aspectra.kernels.gibbs_state import NO_CLASS, UNSET, Priors, Tokens, documents
from aspectra.kernels.random import stream, uniforms
from aspectra.limits import MAX_TOPIC_TERMS
from aspectra.models.base import Previous, Training
from aspectra.models.lda.model import UNITS
from aspectra.text.shard import Shard

_ALPHA, _ETA, _PHI = 0.1, 0.01, 0.01
# A seed's pseudo-counts in its aspect's topic, as a part of its count in the corpus.
_SEED_WEIGHT = 0.5
_MOST_DEFAULT_TOPICS = 100
_NOBODY = -1


class Problem(NamedTuple):
    """A word-level model before inference, with K topics, V terms and C classes.

    priors       where α and η start; `learn_alpha` and `learn_eta` are false for those the user fixed
    word_prior   int32[V, K]  pseudo-counts on top of η: seed words, and an earlier model's reviews
    held         the terms of constrained words, whose tokens have a pass of their own
    annotated    the annotated reviews' tokens. In LDA they are UNSET and carry no classes; in SS-LDA
                 each starts in a topic that was dealt to its class
    """

    priors: Priors
    learn_alpha: bool
    learn_eta: bool
    word_prior: np.ndarray
    n_classes: int
    held: np.ndarray
    annotated: Tokens


class Posterior(NamedTuple):
    """Expected counts, without the pseudo-counts.

    word_topic   float32[V, K]
    class_topic  float64[C, K]  of the tokens that have a class
    trace        (sweep, log probability a token)
    """

    word_topic: np.ndarray
    class_topic: np.ndarray
    priors: Priors
    trace: list[tuple[int, float]]


def pose(training: Training) -> Problem:
    settings, previous = training.settings, training.previous
    n_terms, n_classes = len(training.vocabulary.terms), len(training.aspects) + 1
    n_topics = _count_topics(training)
    held = np.array([term for factor in training.factors for term in factor.terms], np.int32)
    # The chain counts whole tokens. Hiding some of a light label's words, to match its weight, only cost F1.
    classes = training.annotated.word_classes() if settings.model == "sslda" else None
    annotated = all_tokens(_laid_out(training.annotated.batch.shard, settings.unit, held, classes))
    owners = _deal_topics(training, n_topics, annotated.classes)
    if classes is not None:
        _start_in_own_topics(annotated, owners, settings.seed)

    alpha, eta = np.full(n_topics, _ALPHA), _ETA
    word_prior = inherited_counts(previous, n_terms, n_topics)
    if previous:
        earlier = previous.model.topics
        alpha[:], eta = np.median(earlier.alpha), earlier.eta
        alpha[: len(earlier.alpha)] = earlier.alpha
    sizes = word_prior.sum(axis=0)
    for aspect, terms in enumerate(map(list, training.seed_terms)):
        if len(own := np.flatnonzero(owners == aspect)):
            pseudo = np.ceil(_SEED_WEIGHT * training.vocabulary.term_counts[terms] + 1)
            word_prior[terms, own[sizes[own].argmax()]] += pseudo.astype(np.int32)

    if settings.alpha is not None:
        alpha[:] = settings.alpha
    priors = Priors(alpha, float(settings.eta or eta), float(settings.phi or _PHI))
    # An update keeps its priors: the new reviews alone would pull them away from the old topics.
    learn_alpha, learn_eta = (given is None and not previous for given in (settings.alpha, settings.eta))
    return Problem(priors, learn_alpha, learn_eta, word_prior, n_classes, held, annotated)


def default_topics(n_tokens: int, n_aspects: int) -> int:
    """Topics grow with the cube root of the text, and leave room for every aspect and more."""
    return max(min(round(n_tokens ** (1 / 3) * 0.6), _MOST_DEFAULT_TOPICS), 2 * (n_aspects + 1))


def inherited_counts(previous: Previous | None, n_terms: int, n_topics: int) -> np.ndarray:
    """int32[V, K]: an earlier model's averaged counts, rounded so that each term keeps its total."""
    table = np.zeros((n_terms, n_topics), np.int32)
    if previous:
        counts = previous.model.topics.counts
        rounded = np.diff(np.rint(counts.cumsum(axis=1, dtype=np.float64)), axis=1, prepend=0)
        table[: len(counts), : counts.shape[1]] = rounded
    return table


def inherited_classes(training: Training, previous: Previous) -> np.ndarray:
    """For each class of the earlier model's γ, its number now."""
    aspects = list(training.aspects)
    return np.array([*map(aspects.index, previous.aspects), len(aspects)])


def _count_topics(training: Training) -> int:
    n_topics, n_terms = training.settings.n_topics, len(training.vocabulary.terms)
    if previous := training.previous:
        earlier = len(previous.model.topics.alpha)
        n_topics = max(n_topics or 0, earlier + len(training.aspects) - len(previous.aspects))
    if n_topics is None:
        n_topics = default_topics(int(training.vocabulary.term_counts.sum()), len(training.aspects))
    most = min(MAX_TOPIC_TERMS // n_terms, UNSET - 1)
    if n_topics > most:
        raise AspectraError(
            f"{n_topics:,} topics are too many: with {n_terms:,} terms the limit is {most:,}. "
            "Give a lower `n_topics`, or a higher `min_df`."
        )
    if n_topics < len(training.aspects):
        warn(
            f"`n_topics={n_topics}` is fewer than the {len(training.aspects)} named aspects, "
            "so some of them will get no topic. Raise it, or leave it out."
        )
    return n_topics


def _deal_topics(training: Training, n_topics: int, classes: np.ndarray) -> np.ndarray:
    """The class that each topic starts with.

    Each aspect gets one. Half of the rest go by the classes' annotated shares, and half stay free.
    """
    n_aspects = len(training.aspects)
    owners = np.full(n_topics, _NOBODY)
    if previous := training.previous:
        earlier = np.minimum(previous.model.topics.classes, len(previous.aspects))
        owners[: len(earlier)] = inherited_classes(training, previous)[earlier]
    free = np.flatnonzero(owners == _NOBODY).tolist()
    for aspect in range(n_aspects):
        if free and aspect not in owners:
            owners[free.pop(0)] = aspect
    tokens = np.bincount(classes[classes >= 0], minlength=n_aspects + 1)
    if tokens.any():
        for topic in free[: len(free) // 2]:
            held = np.bincount(owners[owners != _NOBODY], minlength=n_aspects + 1)
            owners[topic] = np.argmax(tokens / (held + 0.5))
    return owners


def _start_in_own_topics(tokens: Tokens, owners: np.ndarray, seed: int) -> None:
    """Topics then grow around the annotated words, where from a random start they would ignore them."""
    n_docs = len(tokens.doc_held)
    chances = np.repeat(uniforms(stream(seed, 0, 0), 0, n_docs), np.diff(tokens.doc_start))
    for owner in np.unique(owners[owners != _NOBODY]):
        own, chosen = np.flatnonzero(owners == owner), tokens.classes == owner
        tokens.topics[chosen] = own[(chances[chosen].astype(np.float64) * len(own)).astype(np.int64)]


def lay_out(shard: Shard, shared: Shared, unit: str, held: np.ndarray, hidden_classes: bool) -> State:
    """The task that prepares a shard. Only where its hidden classes are drawn do they need room."""
    return _laid_out(shard, unit, held, np.full(shard.n_words, NO_CLASS) if hidden_classes else None)


def _laid_out(shard: Shard, unit: str, held: np.ndarray, classes: np.ndarray | None) -> State:
    """The fields of `Tokens`, and `review_docs`: place r has the documents review_docs[r] : [r + 1].

    The reviews are dealt to the places in a scattered order, so that a slice of the shard is a fair
    sample of it even where an export is sorted by product. `classes` is by word.
    """
    words = np.flatnonzero(shard.terms >= 0)
    scattered = np.argsort(np.arange(shard.n_reviews, dtype=np.uint32) * np.uint32(0x9E3779B9))
    places = scattered.argsort()[shard.review_of(words)]
    docs = np.cumsum(shard.gaps >= UNITS[unit])[words]
    is_held = np.isin(shard.terms[words], held)
    order = np.argsort((places * (shard.n_words + 1) + docs) * 2 + is_held, kind="stable")
    words, places = words[order], places[order]
    starts = np.flatnonzero(np.diff(docs[order], prepend=-1))
    return {
        "terms": shard.terms[words],
        "topics": np.full(len(words), UNSET, np.uint16),
        "classes": np.empty(0, np.int16) if classes is None else classes[words].astype(np.int16),
        "doc_start": np.append(starts, len(words)),
        "doc_held": starts + np.add.reduceat(~is_held[order], starts, dtype=np.int64),
        "review_docs": np.searchsorted(places[starts], np.arange(shard.n_reviews + 1)),
    }


def all_tokens(state: State) -> Tokens:
    return Tokens(*(state[name] for name in Tokens._fields))


def tokens_of(part: Part) -> Tokens:
    """As views of its state."""
    return documents(all_tokens(part.state), *part.state["review_docs"][[part.low, part.high]])
