"""Refuses reviews that a model can't read, as they are in another language or on another subject.

It would label them all the same, and nothing in the result would show it. Doubt is settled for the model.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from aspectra.engine.base import Block
from aspectra.errors import AspectraError
from aspectra.text.batch import Batch
from aspectra.text.footers import in_repeats
from aspectra.text.language import language_name, other_language
from aspectra.text.vocabulary import Vocabulary
from aspectra.text.words import are_among

R = TypeVar("R")

# Fewer different texts show too little. More than these, or than their openings, show nothing more.
_LEAST_TEXTS, _MOST_TEXTS, _OPENING_CHARS = 10, 500, 1000
# An export may be sorted by product or country, so this much of it is read before it is refused.
_HEAD_REVIEWS, _HEAD_CHARS = 20_000, 10_000_000
# The words that each side is known by. One counts as missing below a third of its rate on the other side.
_TOP_WORDS, _SLACK = 30, 3
# A language's commonest words are this share of its prose. And a model knows this share of its own reviews.
_COMMON, _KNOWN = 0.3, 0.7
# A model of fewer terms has no clear subject.
_LEAST_TERMS = 100
# Fair exports and subsets of the public corpora reach 0.23. See docs/text.md.
_OTHER_SUBJECT = 0.3


def if_suited(vocabulary: Vocabulary, results: Iterable[tuple[Block, R]]) -> Iterator[tuple[Block, R]]:
    """The same results, of which none is given out before the first reviews have passed."""
    results, held, texts = iter(results), [], list[str]()
    for enough in (_MOST_TEXTS, _HEAD_REVIEWS):
        while len(texts) < enough and sum(map(len, texts)) < _HEAD_CHARS and (result := next(results, None)):
            held.append(result)
            texts += result[0].texts
        if not (cause := mismatch(vocabulary, texts)):
            break
    if cause:
        raise AspectraError(
            f"{cause}, so its results would be wrong. Fit a model to them with `aspectra fit REVIEWS -o "
            "new.aspectra`, or run `aspectra report REVIEWS` without a model."
        )
    del texts
    while held:
        yield held.pop(0)
    yield from results


def mismatch(vocabulary: Vocabulary, texts: Sequence[str]) -> str | None:
    """Why the model of this vocabulary can't read these texts, if it can't."""
    distinct = list(dict.fromkeys(filter(str.strip, texts)))
    if len(distinct) < _LEAST_TEXTS:
        return None
    places = np.linspace(0, len(distinct) - 1, min(len(distinct), _MOST_TEXTS)).astype(int)
    batch = vocabulary.batch([distinct[place][:_OPENING_CHARS] for place in places])
    if _is_strange(vocabulary, batch) and (code := other_language(batch.texts, vocabulary.languages)):
        fitted = " and ".join(map(language_name, vocabulary.languages))
        return f"These reviews are in {language_name(code)}, and the model was fitted on {fitted}"
    names, fitted_counts, counts = _counts(vocabulary, batch)
    gone, lacking = _missing(fitted_counts, counts)
    new, unseen = _missing(counts, fitted_counts)
    # A subset lacks some of the model's words, and a new problem brings words of its own. This takes both.
    if len(vocabulary.terms) < _LEAST_TERMS or gone * new < _OTHER_SUBJECT**2:
        return None
    theirs, ours = (", ".join(repr(names[word]) for word in words[:3]) for words in (unseen, lacking))
    return f"These reviews are on another subject ({theirs}) than the model was fitted on ({ours})"


def _is_strange(vocabulary: Vocabulary, batch: Batch) -> bool:
    """Whether the words are unfamiliar enough to ask the language detector, which takes a second to load."""
    shard, words = batch.shard, batch.words
    assert words is not None
    lettered = np.array([form[0].isalpha() for form in words.forms], bool)[words.numbers]
    known = (shard.forms >= 0) | are_among(words.forms, vocabulary.analyser.stop_words)[words.numbers]
    # Forms are in the order of their frequency.
    common = (shard.forms >= 0) & (shard.forms < 2 * _TOP_WORDS)
    return bool(lettered.any() and common[lettered].mean() < _COMMON and known[lettered].mean() < _KNOWN)


def _counts(vocabulary: Vocabulary, batch: Batch) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The model's terms and then the words that it lacks, with their counts in the fit and in the batch."""
    shard, words = batch.shard, batch.words
    assert words is not None
    # A canned answer is evidence only once, and a model's lesser languages have too few words to go by.
    counted = ~in_repeats(words) & (vocabulary.languages_of(shard) == 0)
    content = np.array(vocabulary.analyser.content(words.forms), bool)[words.numbers]
    unknown = counted & content & (shard.forms < 0) & (shard.terms < 0)
    counts = np.append(
        np.bincount(shard.terms[counted & (shard.terms >= 0)], minlength=len(vocabulary.terms)),
        np.bincount(words.numbers[unknown], minlength=len(words.forms)),
    )
    return vocabulary.labels + words.forms, np.pad(vocabulary.term_counts, (0, len(words.forms))), counts


def _missing(counts: np.ndarray, others: np.ndarray) -> tuple[float, list[int]]:
    """From 0 to 1, how far the commonest words by `counts` are missing from `others`, and the clearest ones.

    Each count is moved by one toward agreement, so that chance is no evidence. Weights are roots of rates, so
    that a brand's name decides nothing alone.
    """
    top = np.argsort(-counts, kind="stable")[:_TOP_WORDS]
    top = top[counts[top] >= 3]
    if len(top) < _TOP_WORDS // 3 or not others.any():
        return 0.0, []
    rates, other_rates = (counts[top] - 1) / counts.sum(), (others[top] + 1) / others.sum()
    shortfalls = np.maximum(1 - _SLACK * other_rates / rates, 0) * np.sqrt(rates)
    clearest = top[np.argsort(-shortfalls, kind="stable")]
    return float(shortfalls.sum() / np.sqrt(rates).sum()), clearest.tolist()
