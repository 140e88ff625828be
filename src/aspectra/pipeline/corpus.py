"""From a stream of reviews to an engine's shards, in passes that each site makes over its own blocks."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any

import numpy as np

from aspectra.engine.base import Block
from aspectra.engine.threads import Arena, Engine, thaw
from aspectra.pipeline.origin import digest
from aspectra.records import Annotation, Guidance, Review
from aspectra.settings import TextOptions
from aspectra.text.builder import Tally, build_vocabulary, make_analyser, tally
from aspectra.text.footers import learn_footers
from aspectra.text.language import DETECTOR
from aspectra.text.private import masked
from aspectra.text.shard import Shard
from aspectra.text.vocabulary import Analyser, Vocabulary
from aspectra.text.words import Words, split_words

SHARD_CHARS = 2_000_000
SAMPLE_REVIEWS, SAMPLE_CHARS = 10_000, 4_000_000

# Multiples of the golden ratio spread evenly, and fall into step with no period that an export may have.
_GOLDEN = 0x9E3779B97F4A7C15

# A review, after its place in the queue for the sample and its number in the corpus.
_Ranked = tuple[int, int, Review]


def survey(engine: Engine) -> tuple[list[Review], str]:
    """Split the engine's blocks into words, which stay on its sites. Returns a sample and a hash."""
    samples, digests = zip(*engine.on_sites(_split), strict=True)
    ranked = sorted(_thinned(chain.from_iterable(samples)), key=itemgetter(1))
    return [review for _, _, review in ranked], digest("".join(chain.from_iterable(digests)).encode())


def choose_vocabulary(
    engine: Engine,
    sample: Sequence[Review],
    annotations: Sequence[Annotation],
    guidance: Guidance,
    options: TextOptions,
    old: Vocabulary | None,
) -> Vocabulary:
    annotated = [masked(annotation.text) for annotation in annotations]
    texts = [masked(review.text) for review in sample] + annotated
    constrained = [word for group in (*guidance.must_link, *guidance.cannot_link) for word in group]
    kept = sorted({*constrained, *chain(*guidance.aspects.values(), *guidance.excluded.values())})
    analyser = make_analyser(options, texts, kept, old.analyser if old else None)
    # A title, pros and cons are no footers, however often they recur.
    bodies = [review.text[slice(*review.body)] if review.body else review.text for review in sample]
    if footers := learn_footers(bodies + [one.text for one in annotations]):
        # The engine's texts are masked, and a footer often holds a phone number.
        footers |= learn_footers([*map(masked, bodies), *annotated])
        analyser = replace(analyser, footers=analyser.footers | footers)
    counts, *others = engine.on_sites(_count, analyser)
    for other in others:
        counts.add(other)
    if counts.n_reviews > len(sample):
        # A large fit has more need of the memory than a later one has of the time.
        DETECTOR.unload()
    own = analyser.words(annotated)
    counts.add(labelled := tally(own.forms, [own], analyser))
    words = analyser.words(texts)
    return build_vocabulary(
        counts, words, analyser, options, kept=kept, apart=constrained, previous=old, annotated=labelled.forms
    )


def encode(engine: Engine, vocabulary: Vocabulary) -> tuple[np.ndarray, int]:
    """Make the shards. Returns each term's count, and the number of reviews that have no usable word."""
    counts, unusable = zip(*engine.on_sites(_encode, vocabulary), strict=True)
    return np.sum(counts, axis=0), sum(unusable)


def _thinned(candidates: Iterable[_Ranked]) -> list[_Ranked]:
    """An even sample of bounded size. Thinning the parts of a corpus first leaves the result the same."""
    ranked = sorted(candidates, key=itemgetter(0))[:SAMPLE_REVIEWS]
    chars_before = list(accumulate([len(review.text) for _, _, review in ranked], initial=0))
    return ranked[: bisect_left(chars_before, SAMPLE_CHARS)]


def _digest(reviews: list[Review]) -> str:
    columns = ((r.text, str(r.rating), r.pros or "", r.cons or "") for r in reviews)
    return digest("\0".join(map("\1".join, columns)).encode(errors="surrogatepass"))


def _split(site: Engine) -> tuple[list[_Ranked], list[str]]:
    def split(block: Block) -> tuple[Block, Words, str]:
        # Masked, so that no phone number or address becomes a word, however many reviews give it.
        texts, bodies = list(map(masked, block.texts)), [review.body for review in block.reviews]
        return block, split_words(texts, bodies=bodies), _digest(block.reviews)

    sample: list[_Ranked] = []
    # One list of forms for the whole site, so that later passes look each of them up only once.
    forms: dict[str, int] = {}
    digests, frozen, none = [], [], np.empty(0, np.int32)
    # In an arena of their own, the words go as soon as the shards are made.
    with closing(Arena()) as arena:
        for block, words, hashed in site.map(split, site.blocks):
            numbers = np.array([forms.setdefault(form, len(forms)) for form in words.forms], np.int32)
            bare = Words(words.review_start, numbers.take(words.numbers), words.gaps, none, none, [])
            frozen.append(arena.freeze((bare, block.first)))
            numbered = enumerate(block.reviews, block.first)
            sample = _thinned(sample + [(n * _GOLDEN % 2**64, n, review) for n, review in numbered])
            digests.append(hashed)
    site.shared |= {"forms": list(forms), "words": frozen}
    return sample, digests


def _count(site: Engine, analyser: Analyser) -> Tally:
    trimmed = analyser.trimmer(site.shared["forms"])
    return tally(site.shared["forms"], (trimmed(thaw(words)[0]) for words in site.shared["words"]), analyser)


def _encode(site: Engine, vocabulary: Vocabulary) -> tuple[np.ndarray, int]:
    counts, unusable = np.zeros(len(vocabulary.terms), np.int64), 0
    forms = site.shared.pop("forms")
    trimmed, make = vocabulary.analyser.trimmer(forms), vocabulary.shard_maker(forms)

    content = np.array(vocabulary.analyser.content(forms), bool)

    def made(frozen: Any) -> tuple[Shard, np.ndarray]:
        words, first = thaw(frozen)
        shard = make(words := trimmed(words), first)
        return shard, np.flatnonzero((shard.terms >= 0) | content[words.numbers])

    for shard, usable in site.map(made, site.shared.pop("words")):
        site.add(shard)
        counts += np.bincount(shard.terms[shard.terms >= 0], minlength=len(counts))
        unusable += int(np.sum(np.diff(np.searchsorted(usable, shard.review_start)) == 0))
    return counts, unusable
