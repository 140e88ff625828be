"""Learns a corpus's own boilerplate: sentences that many texts repeat, word for word, beside what they say.

People repeat each other too. But they are brief, they say "I", or their remark stands first or alone.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import dropwhile, groupby
from typing import NamedTuple

import numpy as np

from aspectra.kernels.scan import LINE, SENTENCE
from aspectra.text.boilerplate import is_personal
from aspectra.text.words import Words, split_words

# A footer follows this many different remarks, and is in this share of the texts.
_LEAST_TEXTS, _LEAST_SHARE = 3, 0.002
# The words of a passage that opens a line, and of one that goes on from a remark.
_LEAST_WORDS, _LEAST_WORDS_INLINE = 8, 16
# The share of a sentence's uses that must look like boilerplate.
_MOSTLY = 0.8
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class _Sentence(NamedTuple):
    hash: int
    words: int
    opens_line: bool
    text: str


def form_hashes(forms: Sequence[str]) -> np.ndarray:
    """uint64[F]. All numbers are alike, as a footer may hold a ticket's."""
    spelled = (b"0" if form[0].isdigit() else form.encode(errors="replace") for form in forms)
    return np.fromiter(map(zlib.crc32, spelled), np.uint64, len(forms))


def without_footers(words: Words, hashes: np.ndarray, footers: Collection[int]) -> Words:
    """`hashes` are those of the forms that the words' numbers point into."""
    edges, sentences = _sentences(words, hashes)
    return words.without(np.repeat(np.isin(sentences, list(footers)), np.diff(edges)))


def in_repeats(words: Words) -> np.ndarray:
    """bool[N]: the words of each sentence that has been said before."""
    edges, sentences = _sentences(words, form_hashes(words.forms))
    repeated = np.ones(len(sentences), bool)
    repeated[np.unique(sentences, return_index=True)[1]] = False
    return np.repeat(repeated, np.diff(edges))


def learn_footers(texts: Sequence[str]) -> frozenset[int]:
    """The hashes of the sentences that are boilerplate in these texts."""
    texts = list(dict.fromkeys(texts))
    least = max(_LEAST_TEXTS, _LEAST_SHARE * len(texts))
    split = list(_split(texts))
    uses = Counter(hash for sentences in split for hash in {sentence.hash for sentence in sentences})
    remarks = [_after_greeting(sentences) for sentences in split]
    first = Counter(sentences[0].hash for sentences in remarks if sentences)
    # What half of all texts have is standard wherever it stands, as no remark is that common.
    standard = {
        hash
        for hash, count in uses.items()
        if count >= least and (first[hash] <= (1 - _MOSTLY) * count or 2 * count >= len(texts))
    }
    beside: dict[int, list[int]] = defaultdict(list)
    for sentences in remarks:
        said = next((each.hash for each in sentences if each.hash not in standard and each.words > 1), None)
        if said is not None:
            for hash in set(_passages(sentences, standard)):
                beside[hash].append(said)
    return frozenset(
        hash for hash, said in beside.items() if len(said) >= _MOSTLY * uses[hash] and len(set(said)) >= least
    )


def _sentences(words: Words, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first word of each sentence and then the end, and each sentence's hash, which JSON can hold."""
    edges = np.append(np.flatnonzero(words.gaps >= SENTENCE), len(words.gaps))
    places = np.arange(len(words.gaps)) - np.repeat(edges[:-1], np.diff(edges))
    mixed = (hashes[words.numbers] << np.uint64(20) | places.astype(np.uint64)) * _GOLDEN
    mixed = (mixed ^ mixed >> np.uint64(32)) * _GOLDEN
    return edges, (np.add.reduceat(mixed, edges[:-1]) >> np.uint64(11)).astype(np.int64)


def _split(texts: Sequence[str]) -> Iterator[list[_Sentence]]:
    words = split_words(texts)
    edges, hashes = _sentences(words, form_hashes(words.forms))
    columns = (
        hashes,
        np.diff(edges),
        words.gaps[edges[:-1]] >= LINE,
        words.starts[edges[:-1]],
        words.ends[edges[1:] - 1],
    )
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    bounds = np.searchsorted(edges, words.review_start).tolist()
    for text, low, high in zip(texts, bounds, bounds[1:], strict=False):
        yield [
            _Sentence(hash, size, opens, text[start : end + 1])
            for hash, size, opens, start, end in rows[low:high]
        ]


def _after_greeting(sentences: list[_Sentence]) -> list[_Sentence]:
    greets = sentences and (sentences[0].text.endswith((",", ":")) or sentences[0].words <= 2)
    return sentences[1:] if greets else sentences


def _passages(sentences: Sequence[_Sentence], standard: Collection[int]) -> Iterator[int]:
    """The hashes in each run of standard sentences that is too long to recur by chance."""
    for is_standard, run in groupby(
        sentences, lambda one: one.hash in standard and not is_personal(one.text)
    ):
        passage = list(run) if is_standard else []
        if sum(one.words for one in passage) < _LEAST_WORDS_INLINE or any(one.opens_line for one in passage):
            # What comes before its first line is the end of a remark.
            passage = list(dropwhile(lambda one: not one.opens_line, passage))
        if sum(one.words for one in passage) >= _LEAST_WORDS:
            yield from (one.hash for one in passage)
