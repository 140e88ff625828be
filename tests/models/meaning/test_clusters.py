import numpy as np

from aspectra.kernels.meaning import unit
from aspectra.models.meaning.clusters import k_means, merged, totals


def test_small_clusters_merge_into_the_planted_ones():
    rng = np.random.default_rng(0)
    planted = np.repeat(np.arange(4), [200, 100, 30, 15])
    points, ones = unit(np.eye(20)[planted] + rng.normal(0, 0.12, (345, 20))).astype(np.float32), np.ones(345)
    centres = k_means(points, ones, 40, rng)
    labels = (points @ centres.T).argmax(axis=1)
    sums = totals(points, ones, labels, len(centres))
    for most, alike in ((1, 2), (40, 0.5)):
        assert len(set(zip(merged(sums, most, alike)[labels], planted, strict=True))) == 4
    assert merged(sums, 1, 2).max() == 3, "unrelated groups stay apart"
    assert merged(totals(unit(points + 0.3), ones, labels, len(centres)), 2, 2).max() == 1
