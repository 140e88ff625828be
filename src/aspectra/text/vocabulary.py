"""The words and terms that a model knows, and how text is turned into them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from itertools import repeat
from typing import Any, Self

import numpy as np
import regex

from aspectra.kernels import scan
from aspectra.records import Review
from aspectra.text import language as languages
from aspectra.text.batch import Batch
from aspectra.text.footers import form_hashes, without_footers
from aspectra.text.marks import unaccented
from aspectra.text.mixed import review_languages
from aspectra.text.shard import Shard
from aspectra.text.words import Bodies, TextConfig, Words, are_among, forms_of, split_words

ANY_WORD = "*"
"""The key of the term that all unknown words share, in a model of too few reviews for words to recur."""

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=SA}]+")


@dataclass(frozen=True)
class Language:
    """One of a corpus's languages, and its share of the reviews.

    `stop_words` are those that mean something in another of the languages, such as French "car".
    """

    code: str
    share: float
    conjunctions: Sequence[str]
    stop_words: Sequence[str] = ()


@dataclass(frozen=True)
class Analyser:
    """Decides which words may be terms, and under which key.

    spoken     `language` and any others; left out, that one alone, as a new model reads it
    homes      in a mixed corpus: the forms that clearly belong to one language, with its place
    renamed    stem → key: a translation, or what the stemmer of the fit made of the same words
    pinned     form → key, where the stem can't tell
    footers    the hashes of the sentences that are the corpus's own boilerplate
    """

    language: str
    stem: bool
    stop_words: frozenset[str]
    spoken: Sequence[Language] = ()
    config: TextConfig = field(default_factory=TextConfig)
    homes: Mapping[str, int] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)
    pinned: Mapping[str, str] = field(default_factory=dict)
    footers: frozenset[int] = frozenset()

    @cached_property
    def languages(self) -> Sequence[Language]:
        return self.spoken or [Language(self.language, 1.0, sorted(languages.conjunctions(self.language)))]

    def stems(self, forms: Sequence[str], language: str) -> list[str]:
        bare = languages.bare(forms, language)
        return languages.stems(bare, language) if self.stem else bare

    def keys(self, forms: Sequence[str]) -> list[str]:
        stems = self._at_home(self.stems, forms)
        if not (self.renamed or self.pinned):
            return stems
        pairs = zip(forms, stems, strict=True)
        return [self.pinned.get(form) or self.renamed.get(stem, stem) for form, stem in pairs]

    def bare(self, forms: Sequence[str]) -> list[str]:
        return self._at_home(languages.bare, forms)

    def content(self, forms: Sequence[str]) -> list[bool]:
        """Which words are neither stop words, numbers nor symbols."""
        return [
            form not in self.stop_words
            and word not in self.stop_words
            and any(map(str.isalpha, word))
            and not word.startswith((":", ";", "="))  # ":D"
            for form, word in zip(forms, self.bare(forms), strict=True)
        ]

    def words(self, texts: Sequence[str], bodies: Bodies = ()) -> Words:
        words = split_words(texts, self.config, bodies)
        return self.trimmer(words.forms)(words)

    def trimmer(self, forms: Sequence[str]) -> Callable[[Words], Words]:
        """Takes the footers out of any `Words` whose numbers point into these forms."""
        if not self.footers:
            return lambda words: words
        return partial(without_footers, hashes=form_hashes(forms), footers=self.footers)

    def key_of(self, phrase: str) -> str:
        return " ".join(self.keys(forms_of(phrase)))

    def _at_home(self, change: Callable[[Sequence[str], str], list[str]], forms: Sequence[str]) -> list[str]:
        """Each form as changed for its own language, or for the main one."""
        changed = [change(forms, language.code) for language in self.languages]
        if len(changed) == 1:
            return changed[0]
        return [changed[self.homes.get(form, 0)][place] for place, form in enumerate(forms)]


def is_unspaced(word: str) -> bool:
    """Whether it is in a script without spaces, where the word breaker may leave it inside a longer word."""
    return bool(_UNSPACED.fullmatch(word))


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
    def languages(self) -> list[str]:
        return [language.code for language in self.analyser.languages]

    @property
    def mix(self) -> dict[str, float]:
        """Each language's share of the reviews, the main one first."""
        return {language.code: language.share for language in self.analyser.languages}

    def languages_of(self, shard: Shard) -> np.ndarray:
        """int8[N]: the language of each word's review, as its place in `languages`."""
        return self._languages_of(shard.forms, shard.review_start)

    def terms_of(self, seed: str) -> list[int]:
        """The terms that a seed matches: its own, with any accents, and inside words that have no spaces."""
        forms, own = forms_of(seed), self.term_of(seed)
        found = set() if own is None else {own}
        if is_unspaced(whole := "".join(forms)):
            return sorted(found.union(term for term, label in enumerate(self.labels) if whole in label))
        for plain in {unaccented(" ".join(forms)), unaccented(self.analyser.key_of(seed))}:
            # In Vietnamese another tone makes another word, but people do type with none.
            strict = self.language == "vi" and own is not None and self.term_counts[own]
            found.update(
                term for spelling, term in self._by_letters.get(plain, ()) if spelling == plain or not strict
            )
        return sorted(found)

    def term_of(self, phrase: str) -> int | None:
        return self._term_numbers.get(self.analyser.key_of(phrase))

    def phrases_with(self, term: int) -> list[int]:
        """The longer terms that hold this one."""
        key = f" {self.terms[term]} "
        return [number for number, phrase in self._phrases if number != term and key in f" {phrase} "]

    def batch(self, texts: Sequence[str]) -> Batch:
        words = self.analyser.words(texts)
        return Batch(texts, self.shard(words), words=words, readings={})

    def batch_of(self, reviews: Sequence[Review]) -> Batch:
        texts = [review.text for review in reviews]
        words = self.analyser.words(texts, [review.body for review in reviews])
        return Batch(texts, self.shard(words), reviews, words, {})

    def shard(self, words: Words) -> Shard:
        return self.shard_maker(words.forms)(words, 0)

    def shard_maker(self, spellings: Sequence[str]) -> Callable[[Words, int], Shard]:
        """Looks these forms up once, for any number of `Words` whose numbers point into them."""
        table, spoken = self._look_up(spellings), self.analyser.languages
        conjunctions = np.array([are_among(spellings, set(each.conjunctions)) for each in spoken])
        stopped = np.array([are_among(spellings, set(each.stop_words)) for each in spoken])

        def make(words: Words, first: int) -> Shard:
            forms, terms, keys = table.take(words.numbers, axis=1)
            if len(spoken) == 1:
                gaps = words.clause_gaps(conjunctions[0].take(words.numbers))
            else:
                places = self._languages_of(forms, words.review_start), words.numbers
                gaps, terms[stopped[places]] = words.clause_gaps(conjunctions[places]), -1
            scan.join_phrases(keys, terms, gaps, self._trie)
            return Shard(words.review_start, forms, terms, gaps, words.starts, words.ends, first)

        return make

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        analyser = self.analyser
        values = {
            "config": asdict(analyser.config),
            "languages": [asdict(language) for language in analyser.languages],
            "stem": analyser.stem,
            "stop_words": sorted(analyser.stop_words),
            "homes": analyser.homes,
            "renamed": analyser.renamed,
            "footers": sorted(analyser.footers),
            "forms": self.forms,
            "terms": self.terms,
            "labels": self.labels,
        }
        return values, {"form_terms": self.form_terms, "term_counts": self.term_counts}

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        spoken = [Language(**language) for language in values["languages"]]
        if not (spoken and set(values["homes"].values()) <= set(range(len(spoken)))):
            raise ValueError("a word's language is not one of the model's")
        stop_words, footers = frozenset(values["stop_words"]), frozenset(map(int, values.get("footers", ())))
        reading = TextConfig.restore(values["config"]), values["homes"], values["renamed"]
        analyser = Analyser(spoken[0].code, values["stem"], stop_words, spoken, *reading, footers=footers)
        forms, terms, labels = values["forms"], values["terms"], values["labels"]
        vocabulary = cls(analyser, forms, arrays["form_terms"], terms, labels, arrays["term_counts"])
        return replace(vocabulary, analyser=vocabulary._as_fitted())

    def _as_fitted(self) -> Analyser:
        """The analyser, made to give the stored keys even if this version of the stemmer has other stems."""
        known = zip(self.forms, self.form_terms.tolist(), strict=False)
        stored = {form: self.terms[term] for form, term in known if 0 <= term < len(self.terms)}
        for key, label in zip(self.terms, self.labels, strict=False):
            if " " in key and key.count(" ") == label.count(" "):
                for form, part in zip(label.split(" "), key.split(" "), strict=True):
                    stored.setdefault(form, part)
        now = dict(zip(stored, self.analyser.keys(list(stored)), strict=True))
        pinned = {form: key for form, key in stored.items() if now[form] != key}
        renamed = {
            now[form]: key for form, key in reversed(pinned.items()) if now[form] not in self._term_numbers
        }
        return replace(self.analyser, renamed={**renamed, **self.analyser.renamed}, pinned=pinned)

    def _languages_of(self, forms: np.ndarray, review_start: np.ndarray) -> np.ndarray:
        if len(self.analyser.languages) == 1:
            return np.zeros(len(forms), np.int8)
        return review_languages(self._homes[forms], review_start, len(self.analyser.languages))

    @cached_property
    def _by_letters(self) -> dict[str, list[tuple[str, int]]]:
        """Each spelling and key of a term, with the term, under its letters without accents."""
        found: dict[str, list[tuple[str, int]]] = {}
        forms = zip(self.forms, self.form_terms.tolist(), strict=True)
        for spelling, term in (*forms, *self._term_numbers.items()):
            if term >= 0:
                found.setdefault(unaccented(spelling), []).append((spelling, term))
        return found

    @cached_property
    def _homes(self) -> np.ndarray:
        return np.array([*(self.analyser.homes.get(form, -1) for form in self.forms), -1], np.int8)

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
        for language in self.analyser.languages[1:]:
            stems = (
                self.analyser.renamed.get(stem, stem) for stem in self.analyser.stems(rest, language.code)
            )
            keys = np.where(keys < 0, [self._key_numbers.get(key, -1) for key in stems], keys)
        terms = np.where((keys >= 0) & (keys < len(self.terms)), keys, self._term_numbers.get(ANY_WORD, -1))
        is_term = np.array(self.analyser.content(rest), bool) & ~known[places]
        found[1, places], found[2, places] = np.where(is_term, terms, -1), keys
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
