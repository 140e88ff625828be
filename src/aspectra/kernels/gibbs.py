"""The fast sweep of collapsed Gibbs sampling for LDA, with the word counts frozen."""

import numpy as np

from aspectra.kernels import kernel
from aspectra.kernels.gibbs_state import UNSET, Counts, Moves, Priors, Tokens, documents, find_moves, snapshot
from aspectra.kernels.random import stream, uniforms
from aspectra.kernels.simd import LANES, STREAMS, draw

_AHEAD = np.uint64(2)
_ONE = np.float32(1)


def padded(n_topics: int) -> int:
    """W: the length of a row of counts."""
    return -(-n_topics // LANES) * LANES


@kernel
def topics_by_rank(n_topics: int, width: int) -> np.ndarray:
    """The topic at each rank that `draw` returns. Where rounding lands on padding, it is the one before."""
    topics = np.zeros(width + 1, np.uint16)
    n_vectors = width // LANES
    for rank in range(1, width + 1):
        topic = rank % n_vectors * LANES + rank // n_vectors
        topics[rank] = topic if rank < width and topic < n_topics else topics[rank - 1]
    return topics


@kernel(error_model="numpy")
def sweep_frozen(tokens: Tokens, counts: Counts, priors: Priors, numbers: np.ndarray) -> None:
    """Redraw each token that is not held, with its own count left out of every n:

        p(z = k) ∝ (n_dk + α_k) · (n_kw + η) / (n_k + Vη)

    Only n_dk follows the draws, so documents are independent. Token i uses `numbers[i]`.
    """
    terms, topics, _, doc_start, doc_held = tokens
    if len(terms) == 0:
        return
    table = counts.word_topic
    n_terms, width = table.shape
    n_topics, eta = len(priors.alpha), np.float32(priors.eta)
    by_rank = topics_by_rank(n_topics, width)
    # Rows: 1 / (n_k + Vη), η times that, what the first gains without one token, and α.
    scales = np.zeros((4, width), np.float32)
    for k in range(n_topics):
        mass = counts.topic[k] + n_terms * priors.eta
        scales[0, k], scales[1, k] = 1 / mass, priors.eta / mass
        scales[2, k], scales[3, k] = mass / (mass - 1), priors.alpha[k]
    work = np.zeros((2 * STREAMS, width), np.float32)

    # Each stream walks through its own run of documents, with n_dk + α_k in its row of `work`.
    next_doc, end_doc = np.zeros(STREAMS, np.int64), np.zeros(STREAMS, np.int64)
    d = 0
    for s in range(STREAMS):
        next_doc[s] = d
        while doc_start[d] < (s + 1) * len(terms) // STREAMS:
            d += 1
        end_doc[s] = d
    at, stop = np.zeros(STREAMS, np.uint64), np.zeros(STREAMS, np.uint64)
    saved = np.zeros(STREAMS, np.float32)
    last = np.uint64(len(terms) - 1)
    while True:
        steps, busy = len(terms), 0
        for s in range(STREAMS):
            while at[s] == stop[s] and next_doc[s] < end_doc[s]:
                d = next_doc[s]
                next_doc[s] = d + 1
                at[s], stop[s] = doc_start[d], doc_held[d]
                for k in range(width):
                    work[s, k] = scales[3, k]
                for i in range(np.uint64(doc_start[d]), np.uint64(doc_start[d + 1])):
                    if topics[i] != UNSET:
                        work[s, topics[i]] += _ONE
            if at[s] == stop[s]:
                at[s] = stop[s] = 0
            else:
                steps, busy = min(steps, int(np.int64(stop[s] - at[s]))), busy | 1 << s
        if not busy:
            return

        for _ in range(steps):
            here = (at[0], at[1], at[2], at[3])
            words = (terms[here[0]], terms[here[1]], terms[here[2]], terms[here[3]])
            olds = (topics[here[0]], topics[here[1]], topics[here[2]], topics[here[3]])
            for s in range(STREAMS):
                if busy >> s & 1 and olds[s] != UNSET:
                    # The table is shared, so the token's own count comes off through the document's factor.
                    old = olds[s]
                    count = np.float32(table[np.uint32(words[s]), old])
                    saved[s] = work[s, old] - _ONE
                    work[s, old] = saved[s] * scales[2, old] * ((count - _ONE + eta) / (count + eta))
            upcoming = (
                terms[min(here[0] + _AHEAD, last)],
                terms[min(here[1] + _AHEAD, last)],
                terms[min(here[2] + _AHEAD, last)],
                terms[min(here[3] + _AHEAD, last)],
            )
            chances = (numbers[here[0]], numbers[here[1]], numbers[here[2]], numbers[here[3]])
            ranks: tuple[int, ...] = draw(table, words, upcoming, chances, scales, work)  # type: ignore[call-arg]
            for s in range(STREAMS):
                if busy >> s & 1:
                    if olds[s] != UNSET:
                        work[s, olds[s]] = saved[s]
                    new = by_rank[ranks[s]]
                    work[s, new] += _ONE
                    topics[here[s]] = new
                    at[s] = here[s] + np.uint64(1)


@kernel
def sweep_documents(
    whole: tuple, low: int, high: int, tables: tuple, prior_values: tuple, key: tuple[int, ...]
) -> Moves:
    """Sweep documents `low` to `high` of a shard's `Tokens`, with the stream of (seed, sweep, shard).

    A fit makes tens of thousands of these calls, and whatever was left to Python would hold the GIL.
    That is also why `Tokens`, `Counts` and `Priors` come as plain tuples, which Numba reads sooner.
    """
    shard, counts = Tokens(*whole), Counts(*tables)
    numbers = uniforms(stream(key[0], key[1], key[2]), shard.doc_start[low], shard.doc_start[high])
    tokens = documents(shard, low, high)
    before = snapshot(tokens)
    sweep_frozen(tokens, counts, Priors(*prior_values), numbers)
    return find_moves(before, tokens, len(counts.class_topic), len(counts.topic))
