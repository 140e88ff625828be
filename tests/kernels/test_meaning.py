import numpy as np

from aspectra.kernels.meaning import Table, nearest, points, products, unit

RNG = np.random.default_rng(0)


def plain_points(table, bounds, weights, centre):
    vectors = np.array([table.known[row] if row >= 0 else table.unknown[-1 - row] for row in table.rows])
    mixed = [
        unit(
            sum(
                weight * unit(vectors[first:last].sum(axis=0))
                for (first, last), weight in zip(*span, strict=True)
            )
        )
        for span in zip(bounds, weights, strict=True)
    ]
    return np.array([unit(point - centre) if point.any() else point for point in mixed])


def test_points_match_their_formula():
    known, unknown = (RNG.normal(size=(size, 9)).astype(np.float32) for size in (6, 3))
    unknown[2] = 0
    table = Table(np.array([0, 5, -1, 2, 2, -2, 4, -3], np.int32), known, unknown)
    bounds = np.array([[[0, 2], [0, 7]], [[2, 5], [0, 7]], [[5, 7], [5, 7]], [[7, 8], [7, 8]]])
    weights, centre = RNG.uniform(size=(4, 2)), RNG.normal(size=9).astype(np.float32) / 9
    found = points(table, bounds, weights, centre)
    np.testing.assert_allclose(found, plain_points(table, bounds, weights, centre), atol=1e-5)
    assert not found[3].any()


def test_a_point_takes_the_nearest_centre_that_its_group_allows():
    some, centres = (unit(RNG.normal(size=(size, 7)).astype(np.float32)) for size in (40, 5))
    groups, allowed = np.arange(40) % 3, np.array([[1, 1, 1, 1, 1], [0, 1, 0, 1, 0], [0, 0, 0, 0, 0]], bool)
    cosines = np.where(allowed[groups], some @ centres.T, -1)
    chosen, best = nearest(some, groups, centres, allowed)
    assert chosen.tolist() == np.where(groups < 2, cosines.argmax(axis=1), -1).tolist()
    np.testing.assert_allclose(best, cosines.max(axis=1), atol=1e-6)
    np.testing.assert_allclose(products(some, centres), some @ centres.T, atol=1e-6)
