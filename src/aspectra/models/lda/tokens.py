"""A shard's terms, laid out as the documents that the samplers walk through."""

import numpy as np

from aspectra.engine.base import Part, State
from aspectra.kernels.gibbs_state import UNSET, Tokens
from aspectra.text.shard import REVIEW, SENTENCE, Shard

UNITS = {"sentence": SENTENCE, "review": REVIEW}
"""The weakest gap that starts a new document."""


def lay_out(
    shard: Shard, unit: str, held: np.ndarray | None = None, classes: np.ndarray | None = None
) -> State:
    """The fields of `Tokens`, and `review_docs`: place r has the documents review_docs[r] : [r + 1].

    The reviews are dealt to the places in a scattered order, so that a slice of the shard is a fair
    sample of it even where an export is sorted by product. `held` is bool[V] and `classes` is by word.
    """
    words = np.flatnonzero(shard.terms >= 0)
    scattered = np.argsort(np.arange(shard.n_reviews, dtype=np.uint32) * np.uint32(0x9E3779B9))
    places = scattered.argsort()[shard.review_of(words)]
    docs = np.cumsum(shard.gaps >= UNITS[unit])[words]
    is_held = np.zeros(len(words), bool) if held is None else held[shard.terms[words]]
    order = np.argsort((places * (shard.n_words + 1) + docs) * 2 + is_held, kind="stable")
    words, places = words[order], places[order]
    starts = np.flatnonzero(np.diff(docs[order], prepend=-1))
    return {
        "terms": shard.terms[words],
        "topics": np.full(len(words), UNSET, np.uint16),
        "classes": np.empty(0, np.int16) if classes is None else classes[words].astype(np.int16),
        "doc_start": np.append(starts, len(words)),
        "doc_held": starts + np.add.reduceat(~is_held[order], starts, dtype=np.int64),
        "review_docs": np.searchsorted(places[starts], np.arange(shard.n_reviews + 1)),
    }


def all_tokens(state: State) -> Tokens:
    return Tokens(*(state[name] for name in Tokens._fields))


def tokens_of(part: Part) -> tuple[Tokens, int]:
    """A part's tokens, as views of its state, and the position of the first one in the shard."""
    terms, topics, classes, doc_start, doc_held = map(np.asarray, all_tokens(part.state))
    low, high = part.state["review_docs"][part.low], part.state["review_docs"][part.high]
    start, stop = int(doc_start[low]), int(doc_start[high])
    inside = slice(start, stop)
    edges = doc_start[low : high + 1] - start, doc_held[low:high] - start
    return Tokens(terms[inside], topics[inside], classes[inside], *edges), start


def snapshot(tokens: Tokens) -> Tokens:
    return tokens._replace(topics=tokens.topics.copy(), classes=tokens.classes.copy())


def hold(tokens: Tokens, held: np.ndarray) -> Tokens:
    """The same documents, with the tokens of held terms last in each."""
    is_held, starts = held[tokens.terms], tokens.doc_start[:-1]
    order = np.lexsort((is_held, np.repeat(starts, np.diff(tokens.doc_start))))
    classes = tokens.classes[order] if len(tokens.classes) else tokens.classes
    doc_held = starts + np.add.reduceat(~is_held, starts, dtype=np.int64)
    return Tokens(tokens.terms[order], tokens.topics[order], classes, tokens.doc_start, doc_held)
