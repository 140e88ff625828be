import numpy as np
import pytest
from scipy import sparse

from aspectra.models.meaning.usage import Usage, leading


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("shape", "rank"), [((60, 40), 5), ((30, 80), 5), ((3, 3), 100)])
def test_the_leading_singular_vectors_are_those_of_an_exact_decomposition(kind, shape, rank):
    matrix = (np.random.default_rng(0).normal(size=shape) * 0.7 ** np.arange(shape[1])).astype(np.float32)
    left, values, _ = np.linalg.svd(matrix, full_matrices=False)
    basis, strengths = leading(kind(matrix), rank)
    np.testing.assert_allclose(strengths, values[:rank], rtol=1e-3)
    np.testing.assert_allclose(np.abs(basis), np.abs(left[:, :rank]), atol=1e-3)


def test_a_rare_words_vector_is_trusted_less():
    usage = Usage(np.array([0, 1, 10, 1000]), 2000, np.ones((4, 1), np.float32), np.zeros((4, 0)))
    unseen, once, often, common = usage.trusted()[:, 0]
    assert unseen == 0 < once < often < common == pytest.approx(1, abs=0.01)
