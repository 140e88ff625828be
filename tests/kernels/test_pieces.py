from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from aspectra.kernels.pieces import leads, piece_edges, spread
from aspectra.kernels.scan import COMMA, CONJUNCTION, JOINED, REVIEW, SPACE

SHORT_CLAUSE, STRIDE, LONGEST_PIECE = 10, 4, 12


def edges_of(terms, gaps, forms=None):
    words = np.array(forms or [0] * len(terms), np.int32), np.array(terms, np.int32), np.array(gaps, np.uint8)
    return piece_edges(*words, SHORT_CLAUSE, STRIDE, LONGEST_PIECE).tolist()


@given(st.lists(st.tuples(st.integers(-1, 1), st.sampled_from([SPACE] * 12 + [JOINED, CONJUNCTION, COMMA]))))
def test_pieces_cover_the_words_and_begin_at_every_break(words):
    terms, gaps = [0, *(term for term, _ in words)], [REVIEW, *(gap for _, gap in words)]
    edges = edges_of(terms, gaps)
    assert edges == sorted(set(edges)) and edges[-1] == len(terms)
    breaks = {word for word, gap in enumerate(gaps) if gap >= CONJUNCTION}
    assert breaks <= set(edges)
    assert all(terms[word] >= 0 for word in set(edges[:-1]) - breaks)


def test_only_a_long_clause_is_cut_at_spaces():
    def cut(size):
        return edges_of([-1] + [0] * (size - 1), [REVIEW] + [SPACE] * (size - 1))

    assert cut(SHORT_CLAUSE) == [0, SHORT_CLAUSE]
    assert cut(10 * STRIDE) == list(range(0, 10 * STRIDE + 1, STRIDE))


def test_a_note_with_no_function_word_may_be_cut_at_every_second_word():
    assert edges_of([0] * 5, [REVIEW] + [SPACE] * 4) == [0, 2, 5]
    assert edges_of([0, 0, -1, 0, 0], [REVIEW, SPACE, JOINED, SPACE, SPACE]) == [0, 3, 5]
    assert edges_of([0, 0, -1, 0, 0], [REVIEW] + [SPACE] * 4) == [0, 5]
    assert edges_of([0, 0, -1, 0, 0], [REVIEW] + [SPACE] * 4, forms=[0, 0, -1, 0, 0]) == [0, 2, 5]


def test_joined_words_stay_together_up_to_the_longest_piece():
    edges = edges_of([0] * 100, [REVIEW] + [JOINED] * 99)
    assert {end - start for start, end in pairwise(edges[:-1])} == {LONGEST_PIECE}


def test_no_words_give_no_pieces():
    assert edges_of([], []) == [0]


def test_spread_equals_its_dense_definition():
    rng = np.random.default_rng(0)
    values, links = rng.normal(size=(9, 3)).astype(np.float32), rng.uniform(size=9).astype(np.float32)
    links[4] = 0
    weights = [[links[min(p, q) + 1 : max(p, q) + 1].prod() for q in range(9)] for p in range(9)]
    np.testing.assert_allclose(spread(values, links), weights @ values, atol=1e-5)


def test_a_lead_is_the_gap_between_the_two_highest_scores():
    assert leads(np.array([[1, 5, 3], [-2, -2, -9], [7, 0, 1]], np.float32)).tolist() == [2, 0, 6]
    assert leads(np.ones((1, 1), np.float32)).tolist() == [np.inf]
