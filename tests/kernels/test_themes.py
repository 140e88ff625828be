import numpy as np
import pytest

from aspectra.kernels import themes as kernels
from aspectra.kernels.scan import CONJUNCTION
from aspectra.models.themes.model import Pattern, Themes
from aspectra.models.themes.space import Space, ThemeConfig, unit
from aspectra.text.shard import Segments


def test_a_negator_marks_the_next_content_word_within_its_reach_and_clause():
    roles = np.array([kernels.FUNCTION, kernels.NEGATOR, kernels.SPECIFIC], np.uint8)
    rows = np.array([1, 0, 2, 2, 1, 0, 0, 2, 1, 2], np.int32)
    gaps = np.array([0] * 9 + [CONJUNCTION], np.uint8)
    assert kernels.word_keys(rows, roles, gaps, 2).tolist() == [-1, -1, 5, 4, -1, -1, -1, 4, -1, 4]


def test_vectors_are_those_of_plain_numpy():
    rng = np.random.default_rng(0)
    vectors, rows = rng.normal(size=(9, 5)).astype(np.float32), rng.integers(9, size=12, dtype=np.int32)
    own = kernels.summed(rows, vectors, np.array([0, 4, 5]), np.array([4, 5, 12]))
    np.testing.assert_allclose(own, np.add.reduceat(vectors[rows], [0, 4, 5]), atol=1e-5)
    owners, weights = np.array([0, 0, 1]), np.array([0.5, 2.0])
    expected = unit(unit(own) + (weights[:, None] * unit(vectors[:2]))[owners])
    np.testing.assert_allclose(kernels.blended(own, vectors[:2], owners, weights), expected, atol=1e-5)
    np.testing.assert_allclose(kernels.products(own, vectors), own @ vectors.T, atol=1e-5)


def plain_choice(held, point, slack, patterns, centres, allowed, config):
    scores = {-1: -np.inf}
    for number, pattern in enumerate(patterns):
        if allowed[number] and held & {*pattern.keys, *(key for cue in pattern.cues for key in cue)}:
            sizes = [len(cue) for cue in pattern.cues if held >= set(cue)]
            bonus = config.cue_bonus + config.word_bonus * (max(sizes) - 1) if sizes else 0
            margin = point @ centres[number] - pattern.bar
            if margin + max(bonus, slack) >= 0:
                scores[number] = margin + config.cue_preference * bonus
    return max(scores, key=scores.get)


@pytest.mark.parametrize("seed", range(3))
def test_the_choice_of_a_pattern_is_the_plain_one(seed):
    rng, config = np.random.default_rng(seed), ThemeConfig()

    def some(most):
        return rng.choice(12, rng.integers(1, most + 1), replace=False).tolist()

    patterns = [Pattern(-1, -1, [0], [some(2), some(3)], some(4), rng.uniform(0.7, 1.2)) for _ in range(8)]
    centres, points = (unit(rng.normal(size=(size, 3)).astype(np.float32)) for size in (8, 200))
    nothing = np.empty(0)
    space = Space(config, nothing, nothing, np.zeros(6, np.uint8), nothing, nothing)
    keys, groups = rng.integers(-1, 12, 800, dtype=np.int32), rng.integers(2, size=200)
    slack, allowed = rng.uniform(0, 0.35, 200), rng.random((2, 8)) < 0.8
    segments = Segments(np.arange(0, 800, 4), np.arange(4, 801, 4))
    index = Themes(space, [], patterns, centres, centres[:0])._index
    chosen = kernels.choose(kernels.Spans(keys, *segments, points, groups, slack), index, allowed)
    spans = zip(keys.reshape(-1, 4).tolist(), points, slack, groups, strict=True)
    expected = [plain_choice({*k}, p, s, patterns, centres, allowed[g], config) for k, p, s, g in spans]
    assert chosen.tolist() == expected and len(set(expected)) > 5
