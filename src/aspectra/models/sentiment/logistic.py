"""Logistic regression."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit


class Examples(NamedTuple):
    """A row of features for each example, the log-odds that it starts from, its target and its weight."""

    features: sparse.csr_array
    offsets: np.ndarray
    targets: np.ndarray
    counts: np.ndarray


def fit_logistic(examples: Examples, precision: np.ndarray, steps: int) -> np.ndarray:
    """The most probable weights under a Gaussian prior, by preconditioned conjugate gradients.

    Unlike scikit-learn's, it takes offsets, soft targets and a precision for each weight, and it avoids BLAS.
    """
    features, offsets, targets, counts = examples
    scale = 1 / (0.15 * (features.power(2).T @ counts) + precision)
    weights, scores = np.zeros(len(precision)), offsets.astype(np.float64)
    direction, last_gradient, last_size = np.zeros_like(weights), np.zeros_like(weights), np.inf
    for _ in range(steps):
        probability = expit(scores)
        gradient = features.T @ (counts * (probability - targets)) + precision * weights
        scaled = scale * gradient
        size = (scaled * gradient).sum()
        if size < 1e-12:
            break
        direction = max(0.0, (scaled * (gradient - last_gradient)).sum() / last_size) * direction - scaled
        last_gradient, last_size = gradient, size
        change = features @ direction
        # One Newton step along the line; the floor keeps it short where the loss is nearly flat.
        curvature = counts * np.maximum(probability * (1 - probability), 0.05)
        step = -(gradient * direction).sum() / (
            (curvature * change**2).sum() + (precision * direction**2).sum()
        )
        weights += step * direction
        scores += step * change
    return weights
