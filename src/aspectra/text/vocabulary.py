"""The words and terms that a model knows, and how text is turned into them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np

from aspectra.kernels import scan
from aspectra.records import Review
from aspectra.text import language as languages
from aspectra.text.batch import Batch
from aspectra.text.shard import Shard
from aspectra.text.words import Words, are_conjunctions, forms_of, split_words


@dataclass(frozen=True)
class Analyser:
    """Decides which words may be terms, and under which key."""

    language: str
    stem: bool
    stop_words: frozenset[str]

    def keys(self, forms: Sequence[str]) -> list[str]:
        bare = languages.bare(forms, self.language)
        return languages.stems(bare, self.language) if self.stem else bare

    def content(self, forms: Sequence[str]) -> list[bool]:
        """Which words are neither stop words, numbers nor symbols."""
        bare = languages.bare(forms, self.language)
        return [
            form not in self.stop_words and word not in self.stop_words and any(map(str.isalpha, word))
            for form, word in zip(forms, bare, strict=True)
        ]

    def key_of(self, phrase: str) -> str:
        return " ".join(self.keys(forms_of(phrase)))


@dataclass
class Vocabulary:
    """F forms (words as they are written, in lower case, stop words included) and V terms.

    form_terms   int32[F]  a form's single-word term, or -1
    terms        each term's key: a stem, or the stems of a phrase with spaces between them
    labels       each term's most frequent spelling
    term_counts  int64[V]  occurrences in the corpus
    """

    analyser: Analyser
    forms: list[str]
    form_terms: np.ndarray
    terms: list[str]
    labels: list[str]
    term_counts: np.ndarray

    @property
    def language(self) -> str:
        return self.analyser.language

    @property
    def languages(self) -> tuple[str, ...]:
        return (self.language,)

    def languages_of(self, shard: Shard) -> np.ndarray:
        """int8[N]: the language of each word's review, as its place in `languages`."""
        return np.zeros(shard.n_words, np.int8)

    def term_of(self, phrase: str) -> int | None:
        return self._term_numbers.get(self.analyser.key_of(phrase))

    def phrases_with(self, term: int) -> list[int]:
        """The longer terms that hold this one."""
        key = f" {self.terms[term]} "
        return [number for number, phrase in self._phrases if number != term and key in f" {phrase} "]

    def batch(self, texts: Sequence[str]) -> Batch:
        words = split_words(texts)
        return Batch(texts, self.shard(words), words=words)

    def batch_of(self, reviews: Sequence[Review]) -> Batch:
        return self.batch([review.text for review in reviews])._replace(reviews=reviews)

    def shard(self, words: Words) -> Shard:
        return self.shard_maker(words.forms)(words, 0)

    def shard_maker(self, spellings: Sequence[str]) -> Callable[[Words, int], Shard]:
        """Looks these forms up once, for any number of `Words` whose numbers point into them."""
        table, conjunctions = self._look_up(spellings), are_conjunctions(spellings, self.language)

        def make(words: Words, first: int) -> Shard:
            forms, terms, keys = table.take(words.numbers, axis=1)
            gaps = words.clause_gaps(conjunctions)
            scan.join_phrases(keys, terms, gaps, self._trie)
            return Shard(words.review_start, forms, terms, gaps, words.starts, words.ends, first)

        return make

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values = {
            "language": self.language,
            "stem": self.analyser.stem,
            "stop_words": sorted(self.analyser.stop_words),
            "forms": self.forms,
            "terms": self.terms,
            "labels": self.labels,
        }
        return values, {"form_terms": self.form_terms, "term_counts": self.term_counts}

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        analyser = Analyser(values["language"], values["stem"], frozenset(values["stop_words"]))
        forms, terms, labels = values["forms"], values["terms"], values["labels"]
        return cls(analyser, forms, arrays["form_terms"], terms, labels, arrays["term_counts"])

    def _look_up(self, forms: Sequence[str]) -> np.ndarray:
        """int32[3, len(forms)]: each word's form, its term, and its key's number in the trie of phrases."""
        found = np.full((3, len(forms)), -1, np.int32)
        found[0] = np.fromiter(map(self._form_numbers.get, forms, repeat(-1)), np.int32, len(forms))
        known = found[0] >= 0
        found[1, known] = found[2, known] = self.form_terms[found[0, known]]
        # An unseen inflection of a known stem still counts, and a stop word may be part of a phrase.
        places = np.flatnonzero(found[1] < 0)
        rest = [forms[place] for place in places.tolist()]
        keys = np.array([self._key_numbers.get(key, -1) for key in self.analyser.keys(rest)], np.int32)
        is_term = np.array(self.analyser.content(rest), bool) & ~known[places] & (keys < len(self.terms))
        found[1, places], found[2, places] = np.where(is_term, keys, -1), keys
        return found

    @cached_property
    def _form_numbers(self) -> dict[str, int]:
        return {form: number for number, form in enumerate(self.forms)}

    @cached_property
    def _term_numbers(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.terms)}

    @cached_property
    def _phrases(self) -> list[tuple[int, str]]:
        return [(number, key) for number, key in enumerate(self.terms) if " " in key]

    @cached_property
    def _key_numbers(self) -> dict[str, int]:
        """The terms' numbers, and further ones for the words of phrases that are no terms themselves."""
        numbers = dict(self._term_numbers)
        for _, phrase in self._phrases:
            for key in phrase.split(" "):
                numbers.setdefault(key, len(numbers))
        return numbers

    @cached_property
    def _trie(self) -> tuple[np.ndarray, ...]:
        roots = np.full(len(self._key_numbers), -1, np.int32)
        edges: dict[int, int] = {}
        phrases: list[int] = []
        for term, phrase in self._phrases:
            head, *rest = (self._key_numbers[key] for key in phrase.split(" "))
            if roots[head] < 0:
                roots[head] = len(phrases)
                phrases.append(-1)
            node = int(roots[head])
            for key in rest:
                node = edges.setdefault(node << 32 | key, len(phrases))
                if node == len(phrases):
                    phrases.append(-1)
            phrases[node] = term
        order = sorted(edges)
        targets = np.array([edges[edge] for edge in order], np.int32)
        return roots, np.array(order, np.int64), targets, np.array(phrases, np.int32)
