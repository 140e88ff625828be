"""A fit from start to end."""

import numpy as np

from aspectra.models.base import Previous, Topics, Training
from aspectra.models.segment.decoder import CAUTION, Decoder
from aspectra.models.segment.discovery import discover
from aspectra.models.segment.guide import learn_guide
from aspectra.models.segment.material import Earlier, gather
from aspectra.models.segment.model import SegmentModel
from aspectra.models.segment.sampler import Counts
from aspectra.models.segment.start import choose_owners, start
from aspectra.models.segment.sweeps import run_sweeps
from aspectra.models.segment.validation import validate

NEW_ASPECT_TOPICS = 2


def learn(training: Training) -> SegmentModel:
    old = training.previous.model if training.previous else None
    assert old is None or isinstance(old, SegmentModel)
    training.progress("Learning word vectors", 0, None)
    material = gather(training, Earlier(old.features, old.usage, len(old.topics.counts)) if old else None)
    training.progress("Choosing topics", 0, None)
    guide = learn_guide(material, material.words)
    if training.previous and old:
        owner, classes, base = _carried_over(old, training.previous, training)
    else:
        owner, classes, base = choose_owners(material, guide), None, None
    validation = validate(material, owner, base)

    beginning = start(material, guide, owner, base)
    prior, run = beginning.prior, run_sweeps(training, guide.teacher, beginning)
    decoder = Decoder(guide.head, guide.cuts.carry, prior.chain(run.counts, CAUTION))
    if classes is None:
        posteriors, _ = decoder._replace(chain=prior.chain(run.counts)).posteriors(material.probe)
        classes = discover(run.counts.terms, posteriors, owner, len(training.aspects), material.vectors)
    gamma = np.eye(material.n_classes)[owner] + guide.teacher.phi
    topics = Topics(
        counts=run.counts.terms,
        alpha=decoder.chain.alpha,
        eta=prior.smoothing / len(run.counts.terms),
        gamma=gamma / gamma.sum(axis=1, keepdims=True),
        classes=classes,
        trace=run.trace,
    )
    return SegmentModel(
        topics=topics,
        features=material.features,
        encoding=material.encoding,
        decoder=decoder,
        calibration=validation.calibration,
        usage=material.usage._replace(vectors=material.usage.vectors.astype(np.float16)),
        segments=run.counts.segments,
        estimate=validation.estimate,
    )


def _carried_over(
    old: SegmentModel, previous: Previous, training: Training
) -> tuple[np.ndarray, np.ndarray, Counts]:
    """The old topics' owners, classes and counts under the new numbering, then topics for any new aspect."""
    aspects, n_old = list(training.aspects), len(old.segments)
    n_unnamed = max(old.topics.classes.max() + 1 - len(previous.aspects), 1)
    moved = np.array([*map(aspects.index, previous.aspects), *range(len(aspects), len(aspects) + n_unnamed)])
    added = np.repeat(
        [n for n, name in enumerate(aspects) if name not in previous.aspects], NEW_ASPECT_TOPICS
    )
    classes = np.append(moved[old.topics.classes], added).astype(np.int32)
    base = Counts(
        np.zeros((len(training.vocabulary.terms), len(classes)), np.float32), np.zeros(len(classes))
    )
    base.terms[previous.terms, :n_old], base.segments[:n_old] = old.topics.counts, old.segments
    return np.minimum(classes, len(aspects)), classes, base
