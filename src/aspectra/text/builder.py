"""Chooses a corpus's vocabulary from counts that are gathered shard by shard."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from aspectra.kernels import scan
from aspectra.settings import TextOptions
from aspectra.text import language as languages
from aspectra.text.stop_words import stop_words
from aspectra.text.vocabulary import Analyser, Vocabulary
from aspectra.text.words import Words, forms_of, normalise

MOST_TERMS = 100_000
"""Where no minimum document frequency is given, it rises until there are no more terms than this."""

_PHRASE_REVIEWS = 5
_PHRASE_ASSOCIATION = 0.45


def make_analyser(options: TextOptions, texts: Sequence[str], kept: Collection[str]) -> Analyser:
    """`texts` tell the language. `kept` are the user's own words and phrases, which are never stop words."""
    language = (
        languages.language_code(options.language) if options.language else languages.detect_language(texts)
    )
    listed = stop_words(language) if options.stop_words is None else options.stop_words
    single = {forms[0] for forms in map(forms_of, kept) if len(forms) == 1}
    return Analyser(language, options.stem, frozenset(normalise(word.strip()) for word in listed) - single)


@dataclass
class Tally:
    """How often each form occurs, and how many reviews hold each key of a content word."""

    forms: Counter[str] = field(default_factory=Counter)
    reviews: Counter[str] = field(default_factory=Counter)
    n_reviews: int = 0

    def add(self, other: "Tally") -> None:
        self.forms.update(other.forms)
        self.reviews.update(other.reviews)
        self.n_reviews += other.n_reviews


def tally(words: Words, analyser: Analyser, known: dict[str, str | None]) -> Tally:
    """`known` gains each form's key, or None if it is no content word, so that shards can share the work."""
    new = [form for form in words.forms if form not in known]
    described = zip(new, analyser.keys(new), analyser.content(new), strict=True)
    known.update({form: key if content else None for form, key, content in described})
    keys: dict[str, int] = {}
    found = map(known.__getitem__, words.forms)
    numbers = np.array([-1 if key is None else keys.setdefault(key, len(keys)) for key in found], np.int32)
    reviews = scan.count_reviews(words.review_start, numbers.take(words.numbers), len(keys))
    counts = np.bincount(words.numbers, minlength=len(words.forms))
    return Tally(
        Counter(dict(zip(words.forms, counts.tolist(), strict=True))),
        Counter(dict(zip(keys, reviews.tolist(), strict=True))),
        len(words.review_start) - 1,
    )


def default_min_df(counts: Tally) -> int:
    """Every word counts in a small corpus; in a large one, rare words are mostly typing errors."""
    by_size = int(np.searchsorted([50_000, 500_000, 2_000_000, 2_000_000], counts.forms.total())) + 1
    frequencies = sorted(counts.reviews.values(), reverse=True)
    by_limit = frequencies[MOST_TERMS] + 1 if len(frequencies) > MOST_TERMS else 1
    return max(by_size, by_limit, counts.n_reviews // 20_000)


def _frequent_phrases(
    sample: Words, vocabulary: Vocabulary, apart: Collection[int], least: int
) -> dict[str, str]:
    """Key → spelling, for pairs of terms that stand together far more often than chance would have it.

    The measure is normalised pointwise mutual information.
    """
    shard = vocabulary.shard(sample)
    terms = np.where(np.isin(shard.terms, list(apart)), -1, shard.terms).astype(np.int64)
    left, right = terms[:-1], terms[1:]
    places = np.flatnonzero((left >= 0) & (right >= 0) & (left != right) & (shard.gaps[1:] <= scan.JOINED))
    size = len(vocabulary.terms)
    pairs, numbers, together = np.unique(
        left[places] * size + right[places], return_inverse=True, return_counts=True
    )
    reviews = scan.count_reviews(
        np.searchsorted(places, shard.review_start), numbers.astype(np.int32), len(pairs)
    )
    alone = np.bincount(terms[terms >= 0], minlength=size)
    lift = together * float(len(terms)) / (alone[pairs // size] * alone[pairs % size])
    chosen = (reviews >= least) & (np.log(lift) >= _PHRASE_ASSOCIATION * np.log(len(terms) / together))

    places = places[chosen[numbers]]
    spelled = zip(sample.numbers[places].tolist(), sample.numbers[places + 1].tolist(), strict=True)
    phrases: dict[str, str] = {}
    for numbered, _ in Counter(spelled).most_common():
        forms = [sample.forms[number] for number in numbered]
        key = " ".join(vocabulary.analyser.keys(forms))
        phrases.setdefault(key, _spell(languages.bare(forms, vocabulary.language), vocabulary.language))
    return phrases


def _spell(forms: Sequence[str], language: str) -> str:
    return ("" if language in ("zh", "ja", "th", "lo", "km", "my") else " ").join(forms)


def build_vocabulary(
    counts: Tally,
    sample: Words,
    analyser: Analyser,
    options: TextOptions,
    *,
    kept: Collection[str] = (),
    apart: Collection[str] = (),
    previous: Vocabulary | None = None,
) -> Vocabulary:
    """Terms are ordered by frequency, which keeps a sampler's hot rows together. `term_counts` stays zero.

    `kept` words and phrases become terms however rare they are. `apart` words are never joined into a
    frequent phrase. The forms and terms of a `previous` vocabulary come first, under their old numbers.
    """
    min_df = options.min_df or default_min_df(counts)
    wanted = [forms for forms in map(forms_of, kept) if forms]
    wanted_forms = {forms[0] for forms in wanted if len(forms) == 1}
    wanted_keys = set(analyser.keys(sorted(wanted_forms)))
    labels = dict(zip(previous.terms, previous.labels, strict=True)) if previous else {}
    form_keys: dict[str, str | None] = {}
    if previous:
        old_keys = [previous.terms[term] if term >= 0 else None for term in previous.form_terms.tolist()]
        form_keys.update(zip(previous.forms, old_keys, strict=True))

    forms = sorted(counts.forms, key=lambda form: (-counts.forms[form], form))
    described = zip(
        forms,
        analyser.keys(forms),
        analyser.content(forms),
        languages.bare(forms, analyser.language),
        strict=True,
    )
    for form, key, content, label in described:
        if form in wanted_forms or (
            content and (counts.reviews[key] >= min_df or key in wanted_keys or key in labels)
        ):
            labels.setdefault(key, label)
            form_keys[form] = key
        elif not content and counts.forms[form] >= min_df:
            form_keys.setdefault(form, None)

    def assemble() -> Vocabulary:
        numbers = {key: number for number, key in enumerate(labels)}
        form_terms = np.array([-1 if key is None else numbers[key] for key in form_keys.values()], np.int32)
        zeros = np.zeros(len(labels), np.int64)
        return Vocabulary(analyser, list(form_keys), form_terms, list(labels), list(labels.values()), zeros)

    for phrase in wanted:
        if len(phrase) > 1:
            labels.setdefault(" ".join(analyser.keys(phrase)), _spell(phrase, analyser.language))
    if options.phrases and labels:
        so_far = assemble()
        single = [term for term in map(so_far.term_of, apart) if term is not None]
        for key, label in _frequent_phrases(
            sample, so_far, single, max(_PHRASE_REVIEWS, options.min_df or 0)
        ).items():
            labels.setdefault(key, label)
    return assemble()
