"""Active learning: which reviews teach the model most for the words that they cost to read.

A few annotations teach mainly by showing an example of each thing that the corpus talks about. So pieces of
text are clustered by meaning, and a set of reviews is worth Σₖ √sizeₖ · log(1 + its pieces in cluster k).
That is submodular, so choosing greedily gives a varied run of reviews from a single refit.
"""

from collections.abc import Sequence

import numpy as np

from aspectra.config import SegmentConfig
from aspectra.models.meaning.clusters import k_means
from aspectra.models.segment.classifier import softmax
from aspectra.models.segment.cuts import USUAL_LENGTH, pieces_of, segments_of
from aspectra.pipeline.model import FittedModel

# Clusters, and the pieces that are drawn to place them. There are several for each aspect of a usual scheme.
_CLUSTERS, _DRAWN = 40, 4000
# A piece is shared among clusters by the softmax of this many times its cosine with each.
_SHARPNESS = 20
# A review costs its words, plus this many average reviews for opening, judging and confirming it.
_OVERHEAD = 0.6
# A review with more words than this, and than twice the average, is tiring to mark and so comes last.
_LONG = 200


def rank(model: FittedModel, texts: Sequence[str], annotated: Sequence[str], count: int) -> list[int]:
    """The places in `texts` of the `count` best reviews to annotate next, best first."""
    if not texts:
        return []
    contents, words = _contents(model, [*texts, *annotated])
    words, usual = words[: len(texts)], max(words[: len(texts)].mean(), 1)
    costs = np.where(words > max(_LONG, 2 * usual), np.inf, words + _OVERHEAD * usual)
    return cover(contents[: len(texts)], contents[len(texts) :].sum(axis=0), costs, count)


def cover(contents: np.ndarray, seen: np.ndarray, costs: np.ndarray, count: int) -> list[int]:
    """Greedily, the rows of reviews × clusters `contents` that add most to what is `seen`, for their cost."""
    # The root favours rare subjects, as macro F1 does, without letting oddities take every choice.
    worth = np.sqrt(contents.sum(axis=0) + seen)
    chosen: list[int] = []
    for _ in range(min(count, len(costs))):
        gains = np.log1p(contents / (1 + seen)) @ worth / costs
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        seen = seen + contents[chosen[-1]]
    return chosen


def _contents(fitted: FittedModel, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each review's pieces in each cluster, weighted as the classifier's examples are, and its words."""
    batch = fitted.vocabulary.batch(texts)
    shard, pieces = batch.shard, pieces_of(batch.shard, SegmentConfig())
    points = fitted.space.plain.points(batch, segments_of(pieces))
    # A piece of unknown words is near no cluster, and would otherwise count for a little of each.
    lengths = np.diff(pieces.edges) * points.any(axis=1)
    contents = np.zeros((len(texts), 1))
    if lengths.any():
        rng = np.random.default_rng(0)
        drawn = points[rng.choice(len(points), _DRAWN, p=lengths / lengths.sum())]
        centres = k_means(drawn, np.ones(_DRAWN), _CLUSTERS, rng)
        shares = softmax(_SHARPNESS * points @ centres.T) * np.sqrt(lengths / USUAL_LENGTH)[:, None]
        contents = np.zeros((len(texts), len(centres)))
        np.add.at(contents, shard.review_of(pieces.edges[:-1]), shares)
    return contents, np.diff(shard.review_start)
