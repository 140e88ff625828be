"""Chooses a corpus's vocabulary from counts that are gathered shard by shard."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from aspectra.errors import warn
from aspectra.kernels import scan
from aspectra.settings import TextOptions
from aspectra.text import language as languages
from aspectra.text import mixed
from aspectra.text.marks import unaccented
from aspectra.text.stop_words import stop_words
from aspectra.text.vocabulary import ANY_WORD, Analyser, Language, Vocabulary, is_unspaced
from aspectra.text.words import TextConfig, Words, forms_of, normalise, split_words

MOST_TERMS = 100_000
"""Where no minimum document frequency is given, it rises until there are no more terms than this."""

_PHRASE_REVIEWS = 5
_PHRASE_ASSOCIATION = 0.45


def make_analyser(
    options: TextOptions, texts: Sequence[str], kept: Collection[str], old: Analyser | None = None
) -> Analyser:
    """`texts` tell the languages. `kept` are the user's own words and phrases, which are never stop words.

    An update goes on with the `old` analyser's languages and keys, but finds clauses as a new model does.
    """
    single = {forms[0] for forms in map(forms_of, kept) if len(forms) == 1}
    if old:
        spoken = [
            replace(each, conjunctions=sorted(languages.conjunctions(each.code))) for each in old.languages
        ]
        return replace(old, spoken=spoken, stop_words=old.stop_words - single, config=TextConfig())
    given = languages.language_code(options.language).split(",") if options.language else []
    codes = given or languages.detect_languages(texts)
    listed = [stop_words(code) if options.stop_words is None else options.stop_words for code in codes]
    for code, words in zip(given, listed, strict=False):
        if not words and options.stop_words is None:
            warn(
                f"There are no stop words for the language {code!r}. Check `language`, or give `stop_words`."
            )
    lists = [frozenset(normalise(word.strip()) for word in words) - single for words in listed]
    if len(codes) > 1 and texts:
        return _mixed_analyser(codes, lists, options.stem, texts, single)
    return Analyser(codes[0], options.stem, lists[0])


def _mixed_analyser(
    codes: Sequence[str],
    lists: Sequence[frozenset[str]],
    stem: bool,
    texts: Sequence[str],
    kept: Collection[str],
) -> Analyser:
    words, places = split_words(texts), np.array(languages.languages_among(texts, codes))
    homes, seen = mixed.homes(words, places, len(codes)), set(words.forms)
    everywhere = frozenset.intersection(*lists).union(
        word
        for place, own in enumerate(lists)
        for word in own
        if word not in seen or homes.get(word) == place
    )
    shares = np.round(np.bincount(places, minlength=len(codes)) / len(places), 3).tolist()
    spoken = [
        Language(code, share, sorted(languages.conjunctions(code)), sorted(own - everywhere))
        for code, share, own in zip(codes, shares, lists, strict=True)
    ]
    analyser = Analyser(codes[0], stem, everywhere, spoken, homes=homes)
    pairs = zip(analyser.keys(words.forms), analyser.content(words.forms), strict=True)
    keys = [key if content else None for key, content in pairs]
    if not any(keys):
        return analyser
    renamed = mixed.translations(words, keys, places, codes, analyser.stems, set(analyser.keys(list(kept))))
    return replace(analyser, renamed=renamed)


@dataclass
class Tally:
    """How often each form occurs, each content word's key, and how many reviews hold each key and form."""

    forms: Counter[str] = field(default_factory=Counter)
    keys: dict[str, str] = field(default_factory=dict)
    reviews: Counter[str] = field(default_factory=Counter)
    n_reviews: int = 0
    spread: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.forms.update(other.forms)
        self.keys.update(other.keys)
        self.reviews.update(other.reviews)
        self.n_reviews += other.n_reviews
        self.spread.update(other.spread)


def tally(forms: Sequence[str], parts: Iterable[Words], analyser: Analyser) -> Tally:
    """The numbers of all the `parts` point into `forms`."""
    content = list(compress(forms, analyser.content(forms)))
    keys = dict(zip(content, analyser.keys(content), strict=True))
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys.values()))}
    form_keys = np.array([numbers[keys[form]] if form in keys else -1 for form in forms], np.int32)
    counts, reviews, n_reviews = np.zeros(len(forms), np.int64), np.zeros(len(numbers), np.int64), 0
    spread = np.zeros(len(forms), np.int64)
    for words in parts:
        spread += scan.count_reviews(words.review_start, words.numbers, len(forms))
        np.add.at(counts, words.numbers, 1)
        reviews += scan.count_reviews(words.review_start, form_keys.take(words.numbers), len(numbers))
        n_reviews += len(words.review_start) - 1
    return Tally(
        +Counter(dict(zip(forms, counts.tolist(), strict=True))),
        keys,
        Counter(dict(zip(numbers, reviews.tolist(), strict=True))),
        n_reviews,
        Counter(dict(zip(forms, spread.tolist(), strict=True))),
    )


def default_min_df(counts: Tally) -> int:
    """In a large corpus, rare words are mostly typing errors."""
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
    terms = np.where(np.isin(shard.terms, list(apart)) | (shard.forms < 0), -1, shard.terms).astype(np.int64)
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
        phrases.setdefault(key, _spell(vocabulary.analyser.bare(forms), vocabulary.language))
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
    annotated: Collection[str] = (),
) -> Vocabulary:
    """Terms are ordered by frequency, which keeps a sampler's hot rows together. `term_counts` stays zero.

    `kept` words and phrases become terms however rare they are. `apart` words are never joined into a
    frequent phrase. The forms and terms of a `previous` vocabulary come first, under their old numbers.

    A model is handed on, so a form from a single review is left out, unless it is among the `annotated` ones,
    spells one of the user's own words, or `min_df` is 1.
    """
    min_df = options.min_df or default_min_df(counts)
    wanted = [forms for forms in map(forms_of, kept) if forms]
    single = {forms[0]: analyser.keys(forms)[0] for forms in wanted if len(forms) == 1}
    labels = dict(zip(previous.terms, previous.labels, strict=True)) if previous else {}
    form_keys: dict[str, str | None] = {}
    if previous:
        old_keys = [previous.terms[term] if term >= 0 else None for term in previous.form_terms.tolist()]
        form_keys.update(zip(previous.forms, old_keys, strict=True))

    own, keys = set(single.values()), counts.keys | single
    # A seed's other spellings are as welcome as the seed, however rare.
    if single:
        plain, inner = set(map(unaccented, single)), list(filter(is_unspaced, single))
        rare = ((form, key) for form, key in keys.items() if counts.reviews[key] < max(min_df, 2))
        own.update(
            key for form, key in rare if unaccented(form) in plain or any(map(form.__contains__, inner))
        )

    def is_known(form: str) -> bool:
        if keys.get(form) in own:
            return True
        if counts.spread[form] < 2 and not (
            options.min_df == 1 or form in annotated or form in analyser.stop_words
        ):
            return False
        if form in keys:
            return counts.reviews[keys[form]] >= min_df or keys[form] in labels
        return counts.forms[form] >= min_df

    forms = sorted(filter(is_known, counts.forms), key=lambda form: (-counts.forms[form], form))
    for form, label in zip(forms, analyser.bare(forms), strict=True):
        if form in keys:
            labels.setdefault(keys[form], label)
            form_keys[form] = keys[form]
        else:
            form_keys.setdefault(form, None)

    # A model needs terms. With a few texts there may be no word that recurs.
    is_sparse = sum(counts.reviews[key] for key in labels) < counts.n_reviews
    if is_sparse and counts.keys and not (options.min_df or previous):
        labels[ANY_WORD] = "other"

    # Nor may the analyser hold a word that the vocabulary leaves out.
    spoken = analyser.languages if analyser.renamed else ()
    stems = {stem for each in spoken for stem in analyser.stems(list(form_keys), each.code)}
    analyser = replace(
        analyser,
        homes={form: home for form, home in analyser.homes.items() if form in form_keys},
        renamed={stem: key for stem, key in analyser.renamed.items() if stem in stems and key in labels},
    )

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
        alone = [term for term in map(so_far.term_of, apart) if term is not None]
        least = max(_PHRASE_REVIEWS, options.min_df or 0)
        for key, label in _frequent_phrases(sample, so_far, alone, least).items():
            labels.setdefault(key, label)
    return assemble()
