"""Aspects that a person placed by a centre, beside others that are learnt from labels.

The labels were made before such an aspect was, so their silence says nothing of it. Its centre decides alone.
"""

import numpy as np

from aspectra.models.base import Centres, Training
from aspectra.models.segment.classifier import Classifier, Weights

# A piece goes to a centre if their product passes this, and its log-odds rise this fast beyond.
BAR, SHARPNESS = 0.45, 40.0
# With this many labels, an aspect is learnt like any other.
_ENOUGH_LABELS = 20


def centred_classes(training: Training) -> list[int]:
    labels, guidance = np.count_nonzero(training.annotated.aspects, axis=0), training.guidance
    return [
        number
        for number, name in enumerate(training.aspects)
        if name in guidance.centres and labels[number] < _ENOUGH_LABELS
    ]


def overruled(classifier: Classifier, centres: Centres, top: float) -> Classifier:
    """With these classes scored by their centres alone. `top` is a winning score of the other classes."""
    weights = Weights(*(each.copy() for each in classifier.weights))
    for each in weights:
        each[..., centres.classes] = 0
    plain = len(classifier.nearness.space.centre)
    # An encoder's part of a centre has no weights here, and the other part stands for the whole.
    lengths = np.linalg.norm(centres.points, axis=1) / np.linalg.norm(centres.points[:, :plain], axis=1)
    weights.dense[:plain, centres.classes] = SHARPNESS * lengths * centres.points[:, :plain].T
    weights.bias[centres.classes] = top - SHARPNESS * BAR
    return classifier._replace(weights=weights)
