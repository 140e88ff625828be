"""What the Gibbs sampler asks of an engine's workers. `shared["counts"]` is the chain's `Counts`."""

from typing import NamedTuple

import numpy as np

from aspectra.engine.base import Part, Shared, State
from aspectra.kernels.gibbs import sweep_documents
from aspectra.kernels.gibbs_classes import sweep_classes
from aspectra.kernels.gibbs_state import (
    NO_CLASS,
    Counts,
    Moves,
    Priors,
    Tokens,
    apply_moves,
    find_moves,
    tally_documents,
)
from aspectra.kernels.random import stream, uniforms
from aspectra.models.lda.priors import Tally, sparse_tally
from aspectra.models.lda.tokens import lay_out, snapshot, tokens_of
from aspectra.text.shard import Shard

_CACHE_LINE = 64


class Step(NamedTuple):
    """One sweep. Unless it is `constrained`, held tokens are drawn like any other."""

    seed: int
    sweep: int
    priors: Priors
    constrained: bool

    def view(self, tokens: Tokens) -> Tokens:
        return tokens if self.constrained else tokens._replace(doc_held=tokens.doc_start[1:])


def prepare(shard: Shard, shared: Shared, unit: str, held: np.ndarray | None, classed: bool) -> State:
    return lay_out(shard, unit, held, np.full(shard.n_words, NO_CLASS) if classed else None)


def sample(part: Part, shared: Shared, step: Step) -> Moves:
    """Redraw a part's tokens. A token's random number is keyed by seed, sweep, shard and position."""
    counts, state = shared["counts"], part.state
    key = step.seed, step.sweep, part.shard.first
    if not len(state["classes"]):
        held = state["doc_held"] if step.constrained else state["doc_start"][1:]
        whole = state["terms"], state["topics"], state["classes"], state["doc_start"], held
        low, high = state["review_docs"].item(part.low), state["review_docs"].item(part.high)
        return sweep_documents(whole, low, high, tuple(counts), tuple(step.priors), key)
    tokens, start = tokens_of(part)
    before, size = snapshot(tokens), len(tokens.terms)
    pairs = uniforms(stream(*key), 2 * start, 2 * (start + size)).reshape(size, 2)
    sweep_classes(step.view(tokens), counts, step.priors, np.ascontiguousarray(pairs.T), False)
    return find_moves(before, tokens, *counts.class_topic.shape)


def join(moves: list[Moves]) -> Moves:
    left, entered, topic, class_topic = zip(*moves, strict=True)
    return Moves(np.concatenate(left), np.concatenate(entered), np.sum(topic, 0), np.sum(class_topic, 0))


def sample_into(part: Part, shared: Shared, sums: list[np.ndarray], step: Step) -> None:
    apply_moves(Counts(*sums), sample(part, shared, step), 1)


def tally(part: Part, shared: Shared, n_topics: int) -> Tally:
    return sparse_tally(tally_documents(tokens_of(part)[0], n_topics))


def set_counts(shared: Shared, counts: Counts) -> None:
    """Keep a copy whose table starts on a cache line, so that a row touches as few lines as it can."""
    table = counts.word_topic
    room = np.empty(table.size + _CACHE_LINE, np.int32)
    skip = -room.ctypes.data % _CACHE_LINE // room.itemsize
    aligned = room[skip : skip + table.size].reshape(table.shape)
    aligned[:] = table
    shared["counts"] = Counts(aligned, counts.topic.copy(), counts.class_topic.copy())


def add_moves(shared: Shared, moves: list[Moves]) -> None:
    for some in moves:
        apply_moves(shared["counts"], some, 1)


def add_changes(shared: Shared, cells: np.ndarray, changes: Counts) -> None:
    """Here `changes.word_topic` holds only the entries for `cells`."""
    counts = shared["counts"]
    counts.word_topic.reshape(-1)[cells] += changes.word_topic
    counts.topic[:] += changes.topic
    counts.class_topic[:] += changes.class_topic
