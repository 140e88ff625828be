"""A corpus in several languages: whose each word is, and which words of the main language it stands for.

Languages share hardly a word, so topics would form by language. The others' words therefore take the terms
of the main one: by `glossary.toml`, by their spelling, or by the company that they keep among those two kinds
(as in Rapp's induction of a lexicon from unrelated texts).
"""

import tomllib
from collections.abc import Callable, Collection, Sequence
from importlib import resources

import numpy as np
from scipy import sparse

from aspectra.kernels.scan import SENTENCE
from aspectra.text.marks import unaccented
from aspectra.text.words import Words

_CLEARLY = 0.85  # a word is a language's own if it has this share of the word's relative frequencies
_COGNATE = 6  # the opening letters that make two words one
_LEAST_COUNT = 2
_MOST_TARGETS = 2000


def homes(words: Words, languages: np.ndarray, size: int) -> dict[str, int]:
    """The language of each form that clearly has one. `languages` has each review's, out of `size`."""
    counts = np.zeros((len(words.forms), size))
    np.add.at(counts, (words.numbers, np.repeat(languages, np.diff(words.review_start))), 1)
    rates = counts / np.maximum(counts.sum(axis=0), 1)
    clear = rates.max(axis=1) >= _CLEARLY * rates.sum(axis=1)
    return {words.forms[form]: int(rates[form].argmax()) for form in np.flatnonzero(clear).tolist()}


def review_languages(homes: np.ndarray, review_start: np.ndarray, size: int) -> np.ndarray:
    """int8[N]: the language that most of the words in each word's review belong to. A home of -1 is none."""
    lengths = np.diff(review_start)
    places = np.repeat(np.arange(len(lengths)) * (size + 1), lengths) + homes + 1
    votes = np.bincount(places, minlength=len(lengths) * (size + 1)).reshape(-1, size + 1)
    return np.repeat(votes[:, 1:].argmax(axis=1).astype(np.int8), lengths)


def translations(
    words: Words,
    keys: Sequence[str | None],
    languages: np.ndarray,
    codes: Sequence[str],
    keys_in: Callable[[Sequence[str], str], list[str]],
    kept: Collection[str],
) -> dict[str, str]:
    """Other languages' keys → the main one's. `keys` has each form's, or None; `languages` each review's.

    A key that is `kept`, such as a seed's, is never translated by its company alone.
    """
    names = sorted({key for key in keys if key})
    numbers = {key: number for number, key in enumerate(names)}
    terms = np.array([numbers[key] if key else -1 for key in keys], np.int64)[words.numbers]
    spoken = np.repeat(languages, np.diff(words.review_start))
    sentences = np.cumsum(words.gaps >= SENTENCE)

    def occurrences(language: int) -> sparse.csc_array:
        chosen = (spoken == language) & (terms >= 0)
        places = sentences[chosen], terms[chosen]
        return sparse.csc_array((np.ones(chosen.sum()), places), shape=(sentences[-1] + 1, len(names)))

    glossary = tomllib.loads(resources.files(__package__).joinpath("glossary.toml").read_text("utf-8"))
    found: dict[str, str] = {}
    main = occurrences(0)
    main_counts = main.sum(axis=0)
    for language, code in enumerate(codes[1:], 1):
        other = occurrences(language)
        counts = other.sum(axis=0)
        foreign = counts / max(1, counts.sum()) > 4 * main_counts / max(1, main_counts.sum())
        pairs = {term: term for term in np.flatnonzero((counts > 0) & ~foreign).tolist()}

        def opening(term: int) -> str:
            return unaccented(names[term])[:_COGNATE]

        openings = {
            opening(term): term for term in np.argsort(main_counts, kind="stable") if main_counts[term]
        }
        for term in np.flatnonzero(foreign).tolist():
            if len(names[term]) >= _COGNATE - 1 and opening(term) in openings:
                pairs[term] = openings[opening(term)]
        if code in glossary and codes[0] in glossary:
            for ours, theirs in zip(glossary[codes[0]].split(), glossary[code].split(), strict=True):
                targets = [numbers[key] for key in keys_in(ours.split("/"), codes[0]) if key in numbers]
                for key in keys_in(theirs.split("/"), code):
                    if targets and key in numbers and foreign[numbers[key]]:
                        pairs[numbers[key]] = targets[0]

        rest = np.flatnonzero(foreign & (counts >= _LEAST_COUNT)).tolist()
        rest = [term for term in rest if term not in pairs and names[term] not in kept]
        pairs |= _by_company(other, main, pairs, rest)
        found |= {names[term]: names[target] for term, target in pairs.items() if term != target}
    return found


def _by_company(
    other: sparse.csc_array, main: sparse.csc_array, pairs: dict[int, int], terms: list[int]
) -> dict[int, int]:
    """For each of `terms`, the main language's term that shares sentences with the same `pairs`.

    The matrices are sentences × terms. Vectors hold positive pointwise mutual information.
    """
    counts, other_counts = main.sum(axis=0), other.sum(axis=0)
    commonest = sorted(pairs, key=lambda term: (-min(other_counts[term], counts[pairs[term]]), term))
    anchors = commonest[: _MOST_TARGETS // 4]
    targets = np.argsort(-counts, kind="stable")[: min(_MOST_TARGETS, np.count_nonzero(counts))]
    if not (anchors and terms and len(targets)):
        return {}

    def vectors(matrix: sparse.csc_array, rows: Sequence[int], columns: Sequence[int]) -> sparse.csr_array:
        together = (matrix[:, rows].T @ matrix[:, columns]).toarray()
        chance = np.outer(together.sum(axis=1), together.sum(axis=0)) / max(1, together.sum())
        lift = np.maximum(0, np.log((together + 0.5) / (chance + 0.5)))
        return sparse.csr_array(lift / np.maximum(np.sqrt((lift**2).sum(axis=1, keepdims=True)), 1e-9))

    ours = vectors(main, targets.tolist(), [pairs[term] for term in anchors])
    theirs = vectors(other, terms, anchors)
    found: dict[int, int] = {}
    for start in range(0, len(terms), _MOST_TARGETS):
        likeness = (theirs[start : start + _MOST_TARGETS] @ ours.T).toarray()
        best = zip(
            terms[start:], targets[likeness.argmax(axis=1)].tolist(), likeness.max(axis=1), strict=False
        )
        found |= {term: target for term, target, cosine in best if cosine > 0}
    return found
