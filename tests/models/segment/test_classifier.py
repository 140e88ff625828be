import numpy as np

from aspectra.models.segment.classifier import Context

JOINED = Context(np.array([0, 0.55], np.float32), *np.ones((2, 2, 1), np.float32))


def test_a_vague_piece_takes_its_neighbours_class():
    assert JOINED.consult(np.array([[0.1, 0], [0, 3]], np.float32)).argmax(axis=1).tolist() == [1, 1]


def test_a_clear_piece_keeps_its_class_beside_a_stronger_word():
    scores = np.array([[1, 0], [0, 3]], np.float32)
    assert JOINED.mix(scores).argmax(axis=1).tolist() == [1, 1]
    assert JOINED.consult(scores).argmax(axis=1).tolist() == [0, 1]


def test_a_short_piece_needs_less_of_a_lead_than_a_long_one():
    scores = np.array([[0.6, 0], [0, 2]], np.float32)
    long = JOINED._replace(own_scale=JOINED.own_scale / 4)
    assert [context.consult(scores)[0].argmax() for context in (JOINED, long)] == [0, 1]
