import numpy as np
import pytest

from aspectra.kernels.meaning import Table, nearest, points, products, unit, widened
from aspectra.kernels.scan import REVIEW, SENTENCE, SPACE

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("width", [9, 64, 130])
@pytest.mark.parametrize("context", [(0.8, 5.0, 2.0), (0, 0, 0)])
def test_points_match_their_formula(width, context):
    known, unknown = (RNG.normal(size=(size, width)).astype(np.float32) for size in (6, 3))
    unknown[2] = 0
    rows = np.array([0, 5, -1, 2, 3, -2, 4, 1, -3], np.int32)
    gaps = np.array([REVIEW, SPACE, SPACE, SENTENCE, SPACE, SENTENCE, REVIEW, SPACE, REVIEW], np.uint8)
    # Each run, its sentences and its review. The third spans two sentences, and the fifth goes back.
    bounds = [
        [(0, 2), (0, 3), (0, 6)],
        [(2, 3), (0, 3), (0, 6)],
        [(2, 4), (0, 5), (0, 6)],
        [(4, 5), (3, 5), (0, 6)],
        [(1, 2), (0, 3), (0, 6)],
        [(6, 7), (6, 8), (6, 8)],
        [(8, 9), (8, 9), (8, 9)],
    ]
    vectors = np.array([known[row] if row >= 0 else unknown[-1 - row] for row in rows])
    centre, expected = RNG.normal(size=width).astype(np.float32) / width, []
    for runs in bounds:
        weights = 1, context[0], min(context[1] / (runs[2][1] - runs[2][0]), context[2])
        point = unit(weights @ np.array([unit(vectors[first:last].sum(axis=0)) for first, last in runs]))
        expected.append(unit(point - centre) if point.any() else point)
    table = Table(rows, gaps, widened(known), widened(unknown))
    found = points(table, np.array(bounds)[:, 0].T, centre, context)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert not found[-1].any()


def test_a_point_takes_the_nearest_centre_that_its_group_allows():
    some, centres = (unit(RNG.normal(size=(size, 7)).astype(np.float32)) for size in (40, 5))
    groups, allowed = np.arange(40) % 3, np.array([[1, 1, 1, 1, 1], [0, 1, 0, 1, 0], [0, 0, 0, 0, 0]], bool)
    cosines = np.where(allowed[groups], some @ centres.T, -1)
    chosen, best = nearest(some, groups, centres, allowed)
    assert chosen.tolist() == np.where(groups < 2, cosines.argmax(axis=1), -1).tolist()
    np.testing.assert_allclose(best, cosines.max(axis=1), atol=1e-6)
    np.testing.assert_allclose(products(some, centres), some @ centres.T, atol=1e-6)
