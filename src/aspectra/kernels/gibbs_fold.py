"""Topics of unseen text, as expectations: the Gibbs update with each draw replaced by its mean."""

import numpy as np

from aspectra.kernels import kernel


@kernel(error_model="numpy")
def _total(values: np.ndarray) -> np.float32:
    """A sum in four fixed lanes: quicker than one, and unlike `fastmath` the same wherever the row lies."""
    a = b = c = d = np.float32(0)
    whole = len(values) // 4 * 4
    for k in range(0, whole, 4):
        a, b, c, d = a + values[k], b + values[k + 1], c + values[k + 2], d + values[k + 3]
    for k in range(whole, len(values)):
        a += values[k]
    return (a + b) + (c + d)


@kernel(error_model="numpy")
def fold_in(
    terms: np.ndarray, doc_start: np.ndarray, beta: np.ndarray, alpha: np.ndarray, rounds: int
) -> np.ndarray:
    """float32[T, K]: each token's distribution over topics, by iterating (CVB0, Asuncion et al. 2009)

        q_i(k) ∝ β[w_i, k] · (α_k + Σ q_j(k) over the document's other tokens j)

    Each round updates all tokens from the last round's values, half way, so word order plays no part.
    """
    n_topics = len(alpha)
    q = np.zeros((len(terms), n_topics), np.float32)
    in_doc, weights = np.empty(n_topics, np.float32), np.empty(n_topics, np.float32)
    for d in range(len(doc_start) - 1):
        for turn in range(rounds):
            in_doc.fill(0)
            for i in range(doc_start[d], doc_start[d + 1]):
                for k in range(n_topics):
                    in_doc[k] += q[i, k]
            step = np.float32(0.5 if turn else 1)
            for i in range(doc_start[d], doc_start[d + 1]):
                term = terms[i]
                for k in range(n_topics):
                    weights[k] = beta[term, k] * (in_doc[k] - q[i, k] + alpha[k])
                scale = step / _total(weights)
                for k in range(n_topics):
                    q[i, k] = (np.float32(1) - step) * q[i, k] + scale * weights[k]
    return q
