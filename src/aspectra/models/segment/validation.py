"""Cross-validation over the annotated reviews: an estimate of F1, and the calibration of confidence."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from aspectra.models.segment.decoder import CAUTION, Decoder
from aspectra.models.segment.guide import learn_guide
from aspectra.models.segment.head import USUAL_CALIBRATION, calibrated, margins
from aspectra.models.segment.material import Material
from aspectra.models.segment.sampler import Counts, sample_briefly
from aspectra.models.segment.start import TRIAL_SWEEPS, start

FOLDS = 5
LEAST_REVIEWS = 10
CALIBRATION_PRIOR = 10.0


class Validation(NamedTuple):
    estimate: dict[str, Any] | None
    calibration: np.ndarray


def validate(material: Material, owner: np.ndarray, base: Counts | None) -> Validation:
    """Each fold refits the cuts, the head and, briefly, the topics, so no label leaks into its score."""
    training, view = material.training, material.annotated
    n_reviews = view.shard.n_reviews
    if n_reviews < LEAST_REVIEWS or not material.words[:, :-1].any():
        return Validation(None, USUAL_CALIBRATION)
    folds = np.repeat(np.arange(n_reviews) % FOLDS, np.diff(view.pieces.review_start))
    scores = np.empty_like(material.words)
    for fold in range(FOLDS):
        training.progress("Cross-validating", fold, FOLDS)
        guide = learn_guide(material, material.words * (folds != fold)[:, None])
        prior, counts, (annotated, sample) = start(material, guide, owner, base)
        # The fold's words stay out of the topics too, as those of a new review do.
        held_out = np.repeat(folds == fold, np.diff(view.pieces.edges))
        groups = [replace(annotated, terms=np.where(held_out, np.int32(-1), annotated.terms)), sample]
        counts = sample_briefly(prior, counts, groups, TRIAL_SWEEPS, training.settings.seed)
        decoder = Decoder(guide.head, guide.cuts.carry, prior.chain(prior.total(counts), CAUTION))
        scores[folds == fold] = decoder.class_scores(decoder.posteriors(view)[0])[folds == fold]
    training.progress("Cross-validating", FOLDS, FOLDS)
    estimate = _f1(material.words, scores.argmax(axis=1), list(training.aspects)) | {"reviews": n_reviews}
    return Validation(estimate, _calibration(material.words, scores))


def _f1(words: np.ndarray, chosen: np.ndarray, aspects: list[str]) -> dict[str, Any]:
    confusion = np.zeros((words.shape[1], words.shape[1]))
    np.add.at(confusion, chosen, words)
    present = np.flatnonzero(words[:, :-1].any(axis=0))
    hits, both = np.diag(confusion)[present], (confusion.sum(axis=0) + confusion.sum(axis=1))[present]
    each = 200 * hits / both
    return {
        "micro": float(200 * hits.sum() / both.sum()),
        "macro": float(each.mean()),
        "aspects": {aspects[number]: float(f1) for number, f1 in zip(present, each, strict=True)},
    }


def _calibration(words: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Platt's scaling on the pieces that were given a named aspect, drawn toward its usual values."""
    chosen = scores.argmax(axis=1)
    marked = np.flatnonzero((chosen < words.shape[1] - 1) & words.any(axis=1))
    # A sentence's words are right or wrong together, so twenty of them count as one observation.
    right, seen = words[marked, chosen[marked]] / 20, words[marked].sum(axis=1) / 20
    margin = margins(scores)[marked]

    def loss(calibration: np.ndarray) -> float:
        p = calibrated(margin, calibration).clip(1e-6, 1 - 1e-6)
        misfit = -(right @ np.log(p) + (seen - right) @ np.log1p(-p))
        return misfit + CALIBRATION_PRIOR * np.square(calibration - USUAL_CALIBRATION) @ [4, 0.25]

    return minimize(loss, USUAL_CALIBRATION, method="Nelder-Mead").x
