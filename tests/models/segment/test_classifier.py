import numpy as np

from aspectra.models.segment.classifier import Context

JOINED = Context(np.array([0, 0.55], np.float32), np.ones((2, 1), np.float32))


def test_a_vague_piece_takes_its_neighbours_class():
    assert JOINED.consult(np.array([[0.1, 0], [0, 3]], np.float32)).argmax(axis=1).tolist() == [1, 1]


def test_a_clear_piece_keeps_its_class_beside_a_stronger_word():
    scores = np.array([[1, 0], [0, 3]], np.float32)
    assert JOINED.mix(scores).argmax(axis=1).tolist() == [1, 1]
    assert JOINED.consult(scores).argmax(axis=1).tolist() == [0, 1]
