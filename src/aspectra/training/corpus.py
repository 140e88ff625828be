"""From a stream of reviews to an engine's shards, in passes that each site makes over its own blocks."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import closing
from itertools import accumulate, chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from aspectra.engine.arena import Arena, thaw
from aspectra.engine.blocks import Block
from aspectra.engine.driver import Driver
from aspectra.engine.threads import ThreadEngine
from aspectra.records import Review
from aspectra.text.builder import Tally, tally
from aspectra.text.vocabulary import Analyser, Vocabulary
from aspectra.text.words import Words, split_words

SHARD_CHARS = 2_000_000
SAMPLE_REVIEWS, SAMPLE_CHARS = 10_000, 4_000_000

# Multiples of the golden ratio spread evenly, and fall into step with no period that an export may have.
_GOLDEN = 0x9E3779B97F4A7C15

# A review, after its place in the queue for the sample and its number in the corpus.
_Ranked = tuple[int, int, Review]


class Survey(NamedTuple):
    """`sample` is in the corpus's order, and `digests` holds a hash of each block."""

    sample: list[Review]
    digests: list[str]


def survey(engine: Driver) -> Survey:
    """Split the engine's blocks into words, which stay on its sites for `count` and `encode`."""
    samples, digests = zip(*engine.on_sites(_split), strict=True)
    ranked = sorted(_thinned(chain.from_iterable(samples)), key=itemgetter(1))
    return Survey([review for _, _, review in ranked], list(chain.from_iterable(digests)))


def count(engine: Driver, analyser: Analyser) -> Tally:
    total, *others = engine.on_sites(_count, analyser)
    for other in others:
        total.add(other)
    return total


def encode(engine: Driver, vocabulary: Vocabulary) -> tuple[np.ndarray, int]:
    """Make the shards. Returns each term's count, and the number of reviews that have no term."""
    counts, unusable = zip(*engine.on_sites(_encode, vocabulary), strict=True)
    return np.sum(counts, axis=0), sum(unusable)


def _thinned(candidates: Iterable[_Ranked]) -> list[_Ranked]:
    """An even sample of bounded size. Thinning the parts of a corpus first leaves the result the same."""
    ranked = sorted(candidates, key=itemgetter(0))[:SAMPLE_REVIEWS]
    chars_before = list(accumulate([len(review.text) for _, _, review in ranked], initial=0))
    return ranked[: bisect_left(chars_before, SAMPLE_CHARS)]


def _digest(reviews: list[Review]) -> str:
    columns = ((r.text, str(r.rating), r.pros or "", r.cons or "") for r in reviews)
    return hashlib.sha256("\0".join(map("\1".join, columns)).encode(errors="surrogatepass")).hexdigest()


def _split(site: ThreadEngine) -> tuple[list[_Ranked], list[str]]:
    def split(block: Block) -> tuple[Block, Words, str]:
        return block, split_words(block.texts), _digest(block.reviews)

    sample: list[_Ranked] = []
    # One list of forms for the whole site, so that later passes look each of them up only once.
    forms: dict[str, int] = {}
    digests, frozen, none = [], [], np.empty(0, np.int32)
    # In an arena of their own, the words go as soon as the shards are made.
    with closing(Arena()) as arena:
        for block, words, digest in site.map(split, site.blocks):
            numbers = np.array([forms.setdefault(form, len(forms)) for form in words.forms], np.int32)
            bare = Words(words.review_start, numbers.take(words.numbers), words.gaps, none, none, [])
            frozen.append(arena.freeze((bare, block.first)))
            numbered = enumerate(block.reviews, block.first)
            sample = _thinned(sample + [(n * _GOLDEN % 2**64, n, review) for n, review in numbered])
            digests.append(digest)
    site.shared |= {"forms": list(forms), "words": frozen}
    return sample, digests


def _count(site: ThreadEngine, analyser: Analyser) -> Tally:
    return tally(site.shared["forms"], (thaw(words)[0] for words in site.shared["words"]), analyser)


def _encode(site: ThreadEngine, vocabulary: Vocabulary) -> tuple[np.ndarray, int]:
    counts, unusable = np.zeros(len(vocabulary.terms), np.int64), 0
    make = vocabulary.shard_maker(site.shared.pop("forms"))
    for shard in site.map(lambda words: make(*thaw(words)), site.shared.pop("words")):
        site.add(shard)
        places = np.flatnonzero(shard.terms >= 0)
        counts += np.bincount(shard.terms[places], minlength=len(counts))
        unusable += int(np.sum(np.diff(np.searchsorted(places, shard.review_start)) == 0))
    return counts, unusable
