"""Prediction-powered inference (Angelopoulos and others, 2023): a random sample corrects a model's share."""

import numpy as np

from aspectra.pipeline.spans import Found
from aspectra.report.counts import COMPLAINT, MENTION, PRAISE, owners, sayings

CORRECTED = (MENTION, COMPLAINT, PRAISE)
# The prior on the regression's slopes: their means, and their weights in reviews.
_SLOPES, _SLOPE_WEIGHTS = np.array([1.1, 0.1]), np.array([40, 60])
# Added to a review's length, so that a word or two make no strong mood.
_FEW_CHARS = 20


def any_span(found: Found, chances: np.ndarray, n_aspects: int) -> np.ndarray:
    """float64[R, A + 1]: the chance that some span of a review holds, for each aspect and then for any."""
    size, misses = len(found.edges) - 1, np.log1p(-chances.clip(0, 1 - 1e-12))
    cells = np.bincount(owners(found) * n_aspects + found.aspects, misses, size * n_aspects)
    cells = cells.reshape(size, n_aspects)
    return -np.expm1(np.column_stack([cells, cells.sum(axis=1)]))


def span_chances(found: Found) -> np.ndarray:
    """float64[3, S]: the probability that each span is a mention, a complaint and praise."""
    chances = sayings(found)[:, : len(CORRECTED)].astype(float)
    known = found.sentiment_probabilities.any(axis=1)
    chances[known, 1:] = found.sentiment_probabilities[known][:, [0, 2]]
    return chances.T


def moods(found: Found) -> np.ndarray:
    """float64[R, 3]: the part of each review's text, on any aspect, that is of each kind."""
    rows, size, lengths = owners(found), len(found.edges) - 1, found.ends - found.starts
    parts = np.column_stack([np.bincount(rows, chance * lengths, size) for chance in span_chances(found)])
    return parts / (parts[:, [MENTION]] + _FEW_CHARS)


def predictors(found: Found, mood: np.ndarray, n_aspects: int) -> np.ndarray:
    """float64[R, A + 1, 3, 2]: p · (1 + mood) / 2, and mood.

    p is the model's probability that a review counts for an aspect. A lone complaint in a happy review is
    more often a misreading.
    """
    chances = span_chances(found) * found.confidence
    p = np.stack([any_span(found, side, n_aspects) for side in chances], -1)
    return np.stack(np.broadcast_arrays(p * (1 + mood[:, None]) / 2, mood[:, None]), -1)


def corrected_share(
    truth: np.ndarray, x: np.ndarray, means: np.ndarray, variances: np.ndarray, reviews: int
) -> tuple[float, float]:
    """A share of `reviews`, and the size of plain sample that would be as exact.

    `truth` (bool[n]) and the predictors `x` (float64[n, 2]) are the sample's; `means` and `variances` are
    those of the predictors over all reviews.

        share = mean(truth) + λ · (means − mean(x))

    λ is the sample's own regression, steadied by a prior.
    """
    n = len(truth)
    if n >= reviews:
        return float(truth.mean()), reviews
    gap, x, y = means - x.mean(axis=0), x - x.mean(axis=0), truth - truth.mean()
    prior = np.diag(_SLOPE_WEIGHTS * (variances + 1e-9))
    slopes = np.linalg.solve(x.T @ x + prior, x.T @ y + prior @ _SLOPES)
    # Where the model is of no use, the prior must not leave more unexplained than the sample alone would.
    slopes *= np.clip((2 * x @ slopes @ y + 1) / (np.square(x @ slopes).sum() + 1), 0, 1)
    # Two imagined reviews that the model got wrong keep a sample without any from claiming certainty.
    unexplained = (np.square(y - x @ slopes).sum() * n / max(n - 3, 1) + 2) / (y @ y + 2)
    size = 1 / (unexplained * (1 / n - 1 / reviews))
    # Even a count of every review leaves chance in who wrote one.
    return float(np.clip(truth.mean() + slopes @ gap, 0, 1)), float(min(size, reviews))
