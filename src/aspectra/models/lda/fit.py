"""Fitting `lda` or `sslda`: infer the topics, and then say which class each stands for."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np

from aspectra.errors import AspectraError
from aspectra.models.base import Labels, Topics, Training
from aspectra.models.lda.model import UNITS, WordModel
from aspectra.models.lda.problem import Posterior, inherited_classes, inherited_counts, pose
from aspectra.settings import Settings

METHODS = ("gibbs", "uncollapsed", "variational")
"""Each is a module of this package with a function `infer(training, problem) -> Posterior`."""
CLASSES = ("summed", "sampled")
DISTANCES = ("js", "l2", "l1", "kl", "cross-entropy", "cosine", "jaccard", "hamming")
LABELLINGS = ("soft", "counts", "classes", *DISTANCES)

# An aspect's seeds say as much about the topics as this many annotated tokens.
_SEED_TOKENS = 10
# A topic with less than this part of an even share of the tokens is too small to be an aspect.
_LEAST_SHARE = 0.05


def fit(training: Training) -> WordModel:
    settings, previous = training.settings, training.previous
    method, rule = settings.inference.method, settings.inference.labelling or "soft"
    if training.factors and method != "gibbs":
        raise AspectraError(
            f"`method={method!r}` can't apply word constraints. "
            "Use `method='gibbs'`, or take [constraints] out of the aspects file."
        )
    if rule in DISTANCES and not training.annotated.aspects[:, :-1].any():
        raise AspectraError(
            f"`labelling={rule!r}` compares topics with the words of annotated spans, "
            "and there are none. Give `annotations`, or leave `labelling` out."
        )
    posterior = import_module(f"{__package__}.{method}").infer(training, pose(training))
    counts = posterior.word_topic + inherited_counts(previous, *posterior.word_topic.shape)
    (alpha, eta, _), sizes = posterior.priors, counts.sum(axis=0)
    topics = Topics(counts.astype(np.float32), alpha, eta, np.empty(0), np.empty(0), posterior.trace)
    model = WordModel(topics, settings.unit, soft=rule in ("soft", "classes"))
    topics.gamma = _gamma(rule, model, posterior, training)
    earlier = (previous.model.topics.classes - len(previous.aspects) - 1).tolist() if previous else []
    topics.classes = assign(topics.gamma, sizes >= _LEAST_SHARE * sizes.mean(), earlier)
    return model


def check_settings(settings: Settings) -> None:
    """Refuse options that are wrong whatever the data."""
    options = settings.inference
    for name, value, known in (
        ("unit", settings.unit, UNITS),
        ("method", options.method, METHODS),
        ("classes", options.classes, CLASSES),
        ("labelling", options.labelling or "soft", LABELLINGS),
    ):
        if value not in known:
            raise AspectraError(f"`{name}` {value!r} is not known. Choose one of: {', '.join(known)}.")
    if options.method == "variational" and (options.burn_in, options.thin) != (None, None):
        raise AspectraError(
            "Variational inference draws no samples, so it has no burn-in or thinning. "
            "Leave those out, or use `method='gibbs'`."
        )
    if settings.iterations is not None and (options.burn_in or 0) >= settings.iterations:
        raise AspectraError(
            f"`burn_in={options.burn_in}` would discard all {settings.iterations} sweeps. "
            "Make it smaller than `iterations`."
        )
    for name, value in (("classes", "sampled"), ("labelling", "classes")):
        if settings.model == "lda" and getattr(options, name) == value:
            raise AspectraError(
                f"`{name}={value!r}` needs tokens with classes, which LDA lacks. Use `model='sslda'`."
            )
    if options.classes == "sampled" and options.method != "gibbs":
        raise AspectraError(
            f"`method={options.method!r}` sums the classes out. To sample them, use `method='gibbs'`."
        )


def _gamma(rule: str, model: WordModel, posterior: Posterior, training: Training) -> np.ndarray:
    """float64[K, A + 1]: each topic's distribution over classes, by one of the labelling rules."""
    counts, none = model.topics.counts, len(training.aspects)
    labelled = [training.annotated, *training.taught]
    seeded = seed_evidence(counts, training.seed_terms)
    if rule in DISTANCES:
        words = np.sum([labelled_words(labels, len(counts)) for labels in labelled], axis=0)
        nearest, claims = distances(rule, words, model.topics.beta).argmin(axis=1), seeded.argmax(axis=1)
        # An aspect with no annotated words has no distance, and keeps the topics that its seeds claim.
        by_seeds = (words.sum(axis=0)[claims] == 0) & (claims < none)
        return np.eye(none + 1)[np.where(by_seeds, claims, nearest if words.any() else none)]

    evidence = _SEED_TOKENS * seeded
    if rule == "classes":
        evidence += posterior.class_topic.T
    else:
        for labels in labelled:
            weighted, owners = _weighted(labels)
            for places, topics in model.read(labels.batch.shard):
                evidence += topics.T @ weighted[owners[places]]
    if previous := training.previous:
        earlier = previous.model.topics.gamma
        evidence[: len(earlier), inherited_classes(training, previous)] += earlier
    evidence[~evidence.any(axis=1), -1] = 1
    return evidence / evidence.sum(axis=1, keepdims=True)


def _weighted(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Each label's classes by its weight, and each word's row of those. A word with no label has zeros."""
    weighted = (labels.aspects * labels.weights[:, None]).astype(np.float64)
    return np.pad(weighted, ((0, 1), (0, 0))), labels.word_labels()


def labelled_words(labels: Labels, n_terms: int) -> np.ndarray:
    """float64[V, C]: how often each term was labelled with each class, by the labels' weights."""
    (weighted, owners), terms = _weighted(labels), labels.batch.shard.terms
    words = np.zeros((n_terms, weighted.shape[1]))
    np.add.at(words, terms[terms >= 0], weighted[owners[terms >= 0]])
    return words


def distances(name: str, words: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """float64[K, C], from each class's labelled words to each topic; infinite for a class without any."""
    from scipy.spatial.distance import cdist  # It is slow to load, and few fits need it.
    from scipy.special import entr

    known, table = words.any(axis=0), np.full((beta.shape[1], words.shape[1]), np.inf)
    q, p = beta.T, (words[:, known] / words[:, known].sum(axis=0)).T
    if name in ("jaccard", "hamming"):
        # They compare sets: the words that are at least as likely as by chance.
        q, p = (each >= each.max(axis=1, keepdims=True).clip(max=1 / len(words)) for each in (q, p))
    if name in ("cross-entropy", "kl"):
        table[:, known] = -np.log(q) @ p.T - (entr(p).sum(axis=1) if name == "kl" else 0)
    elif name == "js":
        table[:, known] = np.nan_to_num(cdist(q, p, "jensenshannon")) ** 2
    else:
        table[:, known] = cdist(q, p, {"l1": "cityblock", "l2": "euclidean"}.get(name, name))
    return table


def seed_evidence(counts: np.ndarray, seeds: Sequence[Sequence[int]]) -> np.ndarray:
    """float64[K, A + 1]: the share of each aspect's seed tokens that each topic has.

    "No aspect" has the topic's share of all tokens, so an aspect claims only the topics in which its
    seeds are denser than in the corpus.
    """
    columns = [counts[list(terms)].sum(axis=0, dtype=np.float64) for terms in seeds]
    table = np.column_stack([*columns, counts.sum(axis=0, dtype=np.float64)])
    return table / np.maximum(table.sum(axis=0), 1)


def assign(gamma: np.ndarray, used: np.ndarray, earlier: Sequence[int] = ()) -> np.ndarray:
    """int32[K]: each topic's likeliest class. A `used` topic that no aspect claims is a discovered aspect.

    `earlier` gives, for the first topics, the discovered aspect that each had in the model being
    updated, or -1. Topics that shared one still do.
    """
    none = gamma.shape[1] - 1
    # A tie goes to "no aspect".
    classes = none - gamma[:, ::-1].argmax(axis=1).astype(np.int32)
    numbers: dict[int, int] = {}
    for topic in np.flatnonzero((classes == none) & used).tolist():
        group = earlier[topic] if topic < len(earlier) and earlier[topic] >= 0 else -1 - topic
        classes[topic] = numbers.setdefault(group, none + 1 + len(numbers))
    return classes
