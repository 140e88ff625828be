"""Groups of complaints: finding them by meaning, and putting them into words that a fit can find them by."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from aspectra.annotate.refine.board import FLOOR, LEFT, SHARPNESS, Board
from aspectra.config import SegmentConfig
from aspectra.kernels.meaning import unit
from aspectra.models.meaning.clusters import k_means
from aspectra.models.meaning.names import Namer, first_free
from aspectra.models.problems import LENGTHS, centre_of
from aspectra.models.segment import centred
from aspectra.pipeline.model import FittedModel
from aspectra.records import Guidance
from aspectra.text.shard import Segments

Words = dict[str, int]
Groups = dict[str, np.ndarray]
"""Rows of the board, by their group's name."""

# The complaints that a group is named from, the words of its centre, and the words that are shown of it.
_READ, _WORDS, _KEYWORDS = 300, 30, 6
# What is left over falls into this many groups at most, of about this many complaints at least.
_LEFT_GROUPS, _LEFT_SIZE = 12, 15
# The runs of k-means to choose from, and the words that a centre can be put into.
_TRIES, _COMMON = 5, 2000
# Centres are fitted to this many complaints, in steps of this size.
_FITTED, _STEPS, _PULL = 5000, 25, 100
# Each centre's length bears on the others' counts, so all are set up to this many times.
_ROUNDS = 3
# How much nearer a complaint is to the middle of its problem than to a description of that.
_HEAD_START = 0.1


def details(board: Board, problem: str) -> Groups:
    """A problem's themes, the largest first."""
    rows = board.rows(problem)
    names = board.themes[rows]
    themes = {name: rows[names == name] for name in sorted({*names} - {""})}
    return dict(sorted(themes.items(), key=lambda group: -board.size(group[1])))


def with_left_grouped(board: Board) -> Board:
    """With a theme for each complaint that is under no problem. The model has only tight ones there."""
    rows, themes = np.flatnonzero((board.aspects == LEFT) & (board.themes == "")), board.themes.copy()
    parts = min(1 + len(rows) // _LEFT_SIZE, _LEFT_GROUPS)
    for name, own in divided(board, rows, parts, [*board.problems, *board.model.theme_names]).items():
        themes[own] = name
    return replace(board, themes=themes)


def divided(board: Board, rows: np.ndarray, parts: int, taken: Iterable[str]) -> Groups:
    """The tightest of a few runs of k-means, named, and the largest first."""
    points, rng, model = board.complaints.points[rows], np.random.default_rng(0), board.model
    if not points.any():
        return {}
    tried = (points @ k_means(points, np.ones(len(rows)), parts, rng).T for _ in range(_TRIES))
    labels = max(tried, key=lambda cosines: cosines.max(axis=1).sum()).argmax(axis=1)
    found = sorted((rows[labels == label] for label in np.unique(labels)), key=board.size, reverse=True)
    read = [some[:: 1 + len(some) // _READ] for some in found]
    batch = model.vocabulary.batch(board.complaints.texts[np.concatenate(read)].tolist())
    namer, named = Namer(model.space, model.vocabulary, model.sentiment.leaning, batch), Groups()
    edges, ends = batch.shard.review_start, np.cumsum([0, *map(len, read)])
    for some, low, high in zip(found, ends, ends[1:], strict=False):
        own, every = Segments(edges[low:high], edges[low + 1 : high + 1]), Segments(edges[:-1], edges[1:])
        phrases = namer.remarks(own, 0, every) or [*keywords(board, some), "others"]
        named[first_free(phrases, [*taken, *named])] = some
    return named


@lru_cache(maxsize=1)
def _common_words(model: FittedModel) -> tuple[list[str], np.ndarray]:
    """The commonest terms, and their points."""
    vocabulary = model.vocabulary
    words = [vocabulary.labels[term] for term in np.argsort(-vocabulary.term_counts, kind="stable")[:_COMMON]]
    return words, model.space.of_texts(words, vocabulary)


def keywords(board: Board, rows: np.ndarray) -> list[str]:
    """The few common words that are nearest in meaning to these complaints."""
    words, points = _common_words(board.model)
    return [words[word] for word in np.argsort(-(points @ board.centre(rows)), kind="stable")[:_KEYWORDS]]


def worded(board: Board, centre: np.ndarray) -> Words:
    """Weighted words that add up to a centre, by orthogonal matching pursuit. The weightiest come first."""
    (words, points), chosen = _common_words(board.model), list[int]()
    weights = np.zeros(0)
    for _ in range(min(_WORDS, len(words)) * centre.any()):
        chosen.append(int(np.argmax(points @ (centre - weights @ points[chosen]))))
        weights = np.linalg.lstsq(points[chosen].T, centre, rcond=None)[0]
    pairs = sorted(zip((100 * weights).round().tolist(), chosen, strict=True), reverse=True)
    return {words[word]: int(weight) for weight, word in pairs if weight}


def centre(board: Board, name: str, guidance: Guidance | None = None) -> np.ndarray:
    """Where a fit would put this aspect or theme."""
    guidance, model = guidance or Guidance(), board.model
    is_theme = name in guidance.homes and name not in board.problems
    return centre_of(name, guidance, model.space, model.vocabulary, is_theme)


def settled(board: Board, guidance: Guidance, free: Groups, marked: bool) -> dict[str, Words]:
    """Centres for these aspects or themes, by which a fit sorts the complaints as the board does.

    They start in the middle of their complaints, and climb the likelihood of each complaint's place. Where
    `marked` spans teach the other problems, they have to pass a bar, and otherwise to beat the other centres.
    """
    homes = _homes(board, guidance)
    fixed = [] if marked else [name for name in homes if name not in free]
    others = [centre(board, name, guidance) for name in fixed]
    right = board.aspects[:, None] == np.array([*(homes[name] for name in (*free, *fixed)), LEFT], object)
    if marked:
        right[:, -1] = ~np.isin(np.arange(len(right)), np.concatenate([*free.values()]))
    rows = np.flatnonzero(right.any(axis=1))[:: 1 + len(right) // _FITTED]
    points, right = board.complaints.points[rows], right[rows]
    length = float(np.median([np.linalg.norm(each) for each in others])) if others else 1
    start = length * np.array([*map(board.centre, free.values())])
    bars = np.full(len(points), _bar(marked))
    given = np.column_stack([*(points @ each for each in others), bars])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        moved = flat.reshape(start.shape).astype(np.float32)
        chances = softmax(SHARPNESS * np.column_stack([points @ moved.T, given]), axis=1) + 1e-12
        hits = (chances * right).sum(axis=1, keepdims=True)
        slopes = SHARPNESS * (chances - chances * right / hits)[:, : len(free)].T @ points
        # Leaving the start's direction costs, and its length does not.
        astray = moved - unit(start) * np.einsum("fd,fd->f", moved, unit(start))[:, None]
        return _PULL / 2 * np.square(astray).sum() - np.log(hits).sum(), (slopes + _PULL * astray).ravel()

    found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x
    return {name: worded(board, point) for name, point in zip(free, found.reshape(start.shape), strict=True)}


def sized(board: Board, guidance: Guidance, free: Groups, marked: bool) -> dict[str, Words]:
    """These groups' centres, each made just long enough that a fit gives it as many reviews as it has now."""
    homes, complaints = _homes(board, guidance), board.complaints
    names = [name for name in homes if name in guidance.centres or not marked]
    centres = np.array([centre(board, name, guidance) for name in names])
    scores, scales = centres @ complaints.pieces.T.astype(np.float32), np.ones(len(names), np.float32)
    for name in [*free] * min(len(free), _ROUNDS):
        own, size, scaled = names.index(name), board.size(free[name]), scales[:, None] * scores
        allies = np.array([name in (other, homes[other]) for other in names])
        rival = scaled[~allies].max(axis=0, initial=_bar(marked))
        # What its themes' centres take is its own at any length.
        allies[own] = False
        needed = np.where((scaled[allies] > rival).any(axis=0), 0, rival / scores[own].clip(1e-6))
        least = np.sort(np.minimum.reduceat(needed, np.flatnonzero(np.diff(complaints.writers, prepend=-1))))
        limits = np.array(LENGTHS) / max(np.linalg.norm(centres[own]), 1e-6)
        scales[own] = np.clip(least[size - 1 : size + 1].mean(), *limits) if size < len(least) else 1
    return {
        name: {word: round(weight * scale) for word, weight in guidance.centres[name].items()}
        for name, scale in zip(names, scales.tolist(), strict=True)
        if name in free
    }


def _homes(board: Board, guidance: Guidance) -> dict[str, str]:
    """All that has a centre, with the aspect that each counts for. The list may hold general opinion."""
    listed = [*board.problems, *guidance.aspects.keys() & {board.model.general_aspect}]
    return {name: name for name in listed} | dict(guidance.homes)


def _bar(marked: bool) -> float:
    return centred.BAR if marked else SegmentConfig.bar


def shared_out(board: Board, rows: np.ndarray, names: Sequence[str], guidance: Guidance) -> Groups:
    """Each of these complaints goes to the nearest of some aspects."""
    cosines = board.complaints.points[rows] @ np.array([centre(board, name, guidance) for name in names]).T
    return {name: rows[cosines.argmax(axis=1) == number] for number, name in enumerate(names)}


def grown(board: Board, meant: np.ndarray) -> np.ndarray:
    """The complaints that a described problem takes, once its centre is drawn halfway toward them."""
    points = board.complaints.points
    own = np.maximum(board.cosines[np.arange(len(points)), board.numbers], FLOOR)
    found = unit(meant + board.centre(np.flatnonzero(points @ meant > np.maximum(own - _HEAD_START, FLOOR))))
    return np.flatnonzero(points @ found > own)
