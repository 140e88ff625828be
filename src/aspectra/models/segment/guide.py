"""What the user's guidance teaches before any topic is fitted: cuts, the head, and each class's share."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra.models.base import Training
from aspectra.models.segment.cuts import USUAL_LENGTH, Cuts, learn_cuts
from aspectra.models.segment.features import Features, View
from aspectra.models.segment.head import Head, softmax
from aspectra.models.segment.material import Material
from aspectra.models.segment.regression import Examples, matching_shift, train_head
from aspectra.text.shard import REVIEW

USUAL_UNMARKED = 0.2
# Marking a doubtful span costs less F1 than missing it.
UNMARKED_DISCOUNT = 0.8
# How many annotated words the guessed shares, and USUAL_UNMARKED, are worth.
SHARE_PRIOR_WORDS = 600
UNMARKED_PRIOR = 100
# The head is regularised, so its scores are sharpened before they teach the sampler.
CONVICTION = 5.0
# Annotated shares are only a sample of the corpus's, so scores move part of the way toward matching them.
MATCHING = 0.55
# With no annotations to drown out, seeds can pull harder against the regulariser.
SEEDS_ALONE = 3.0
DEFAULT_PHI = 1e-3


class Teacher(NamedTuple):
    """Gives the sampler its partly observed classes: the annotation, or else the head's guess."""

    features: Features
    head: Head
    carry: np.ndarray
    shares: np.ndarray
    phi: float

    def beliefs(self, view: View, words: np.ndarray | None = None) -> np.ndarray:
        beliefs = softmax(CONVICTION * self.head.scores(view, self.carry))
        if words is not None:
            known = words.any(axis=1)
            beliefs[known] = words[known] / words[known].sum(axis=1, keepdims=True)
        return beliefs

    def evidence(self, beliefs: np.ndarray) -> np.ndarray:
        return ((beliefs + self.phi) / self.shares).astype(np.float32)


class Guide(NamedTuple):
    """`words` are the annotations behind it. The teacher's head, unlike `head`, needs no encoder."""

    words: np.ndarray
    cuts: Cuts
    head: Head
    teacher: Teacher


def learn_guide(material: Material, words: np.ndarray) -> Guide:
    training = material.training
    cuts, probe = learn_cuts(material.annotated.pieces, words), material.probe
    examples, lengths = _examples(material, words), np.diff(probe.pieces.edges)
    # Without any example of "no aspect", the shares are all that says where it begins.
    matching = MATCHING if words[:, -1].any() else 1.0

    def trained(examples: Examples) -> tuple[Head, np.ndarray]:
        head = _linked(train_head(examples, material.vectors, cuts.carry), material)
        return head, head.scores(probe, cuts.carry)

    def shifted(head: Head, scores: np.ndarray) -> Head:
        return head._replace(bias=head.bias + matching * matching_shift(scores, lengths, shares))

    head, scores = trained(examples)
    shares = _shares(words, _guessed_shares(training, scores, lengths)) if training.aspects else np.ones(1)
    head = plain = shifted(head, scores)
    if material.encoding:
        plain = shifted(*trained(examples._replace(encoded=examples.encoded[:, :0])))
    phi = training.settings.phi or DEFAULT_PHI
    return Guide(words, cuts, head, Teacher(material.features, plain, cuts.carry, shares, phi))


def _examples(material: Material, words: np.ndarray) -> Examples:
    view, seeds = material.annotated, material.seeds
    rows = np.flatnonzero(words.any(axis=1))
    gaps = np.where(np.diff(rows, prepend=-2) == 1, view.pieces.gaps[rows], REVIEW).astype(np.uint8)
    targets = words[rows] / np.sqrt(USUAL_LENGTH * words[rows].sum(axis=1, keepdims=True))
    return Examples(
        sparse.vstack([view.words[rows], seeds.words], format="csr"),
        np.append(gaps, seeds.gaps),
        np.vstack([view.encoded[rows], seeds.encoded]),
        np.vstack([targets, seeds.targets * (1 if len(rows) else SEEDS_ALONE)]),
    )


def _guessed_shares(training: Training, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The named aspects' sizes, as the head finds them and, if all have seeds, as often as those occur."""
    named = softmax(2 * scores[:, :-1])
    # Only pieces that the head is sure of count, or the shares would drift toward equal ones.
    found = (lengths * named.max(axis=1) ** 4) @ named + 1.0
    mentions = np.array([training.vocabulary.term_counts[list(terms)].sum() for terms in training.seed_terms])
    if all(map(training.guidance.aspects.get, training.aspects)) and mentions.all():
        found = np.sqrt(found * mentions)
    return found / found.sum()


def _shares(words: np.ndarray, guessed: np.ndarray) -> np.ndarray:
    """Each class's share of the words: as annotated and, with few annotations, as guessed."""
    seen = words.sum(axis=0, dtype=np.float64)
    unmarked = (UNMARKED_DISCOUNT * seen[-1] + UNMARKED_PRIOR * USUAL_UNMARKED) / (
        seen.sum() + UNMARKED_PRIOR
    )
    marked = seen[:-1] + SHARE_PRIOR_WORDS * guessed
    return np.append(marked / marked.sum() * (1 - unmarked), unmarked)


def _linked(head: Head, material: Material) -> Head:
    """Must-linked words share the mean of their weights."""
    table, weights = head.table.copy(), material.features.weights[:, None]
    for factor in material.training.factors:
        if factor.kind == "must_link":
            terms = list(factor.terms)
            table[terms] = np.mean(table[terms] * weights[terms], axis=0) / weights[terms]
    return head._replace(table=table)
