"""Segmentation LDA on one tiny review, by listing every cutting and every choice of topics."""

import math
from itertools import pairwise, product

import numpy as np

from aspectra.kernels.scan import SENTENCE

LONGEST = 6


def cutting_probability(cuts, pieces, hazard):
    """`cuts` are the pieces that begin a segment."""
    probability, opened = 1.0, 0
    for p in range(1, len(pieces.gaps)):
        forced = pieces.gaps[p] >= SENTENCE or p - opened == LONGEST
        words = min(pieces.edges[p] - pieces.edges[opened], hazard.shape[1] - 1)
        chance = 1.0 if forced else hazard[pieces.gaps[p], words]
        probability *= chance if p in cuts else 1 - chance
        opened = p if p in cuts else opened
    return probability


def outcomes(terms, pieces, evidence, chain):
    """Each list of segments (first piece, end, topic), with its weight apart from θ."""
    emission = evidence[:, chain.owner].astype(float)
    for p, (start, end) in enumerate(pairwise(pieces.edges)):
        for term in terms[start:end]:
            if term >= 0:
                emission[p] *= chain.lift[term]

    for begins in product([False, True], repeat=len(emission) - 1):
        cuts = [0, *np.flatnonzero(begins) + 1]
        if prior := cutting_probability(cuts, pieces, chain.hazard):
            for topics in product(range(len(chain.alpha)), repeat=len(cuts)):
                segments = tuple(zip(cuts, [*cuts[1:], len(emission)], topics, strict=True))
                yield segments, prior * math.prod(emission[a:b, k].prod() for a, b, k in segments)


def given_theta(listed, theta):
    """Each piece's topic posterior, the segments expected in each topic, and the total weight."""
    topics, used, total = np.zeros((listed[0][0][-1][1], len(theta))), np.zeros(len(theta)), 0.0
    for segments, weight in listed:
        weight *= math.prod(theta[k] for _, _, k in segments)
        total += weight
        for a, b, k in segments:
            topics[a:b, k] += weight
            used[k] += weight
    return topics / total, used / total, total


def stationary(listed, alpha):
    """Each outcome's posterior. With θ ~ Dir(alpha) integrated out, topics follow Pólya's urn."""
    weights = {}
    for segments, weight in listed:
        urn = alpha.copy()
        for _, _, k in segments:
            weight *= urn[k] / urn.sum()
            urn[k] += 1
        weights[segments] = weight
    total = sum(weights.values())
    return {segments: weight / total for segments, weight in weights.items()}
