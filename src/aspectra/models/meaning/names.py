"""Names a group of remarks by a phrase that several of their reviews use."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from aspectra.kernels.meaning import unit
from aspectra.models.base import SpanTable, Stage
from aspectra.models.meaning.space import Space
from aspectra.models.meaning.words import listed
from aspectra.records import aspect_key
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, Segments
from aspectra.text.vocabulary import Vocabulary

# A model file holds no wording that fewer reviews share.
LEAST_REVIEWS = 3
LONGEST, MOST_SPANS, CANDIDATES = 5, 300, 40
# A name's merit is its cosine with the group, times this power of the share of the spans that hold its words.
COVERAGE = 0.25
# What that is multiplied by for a noun, for each of a theme's first words, and for saying how people feel.
NOUN, WORD, FELT = 1.6, 1.12, 1.3


class Phrase(NamedTuple):
    text: str
    forms: tuple[int, ...]
    share: float


class Namer:
    """Names groups of one batch's spans. `feeling` is the sentiment step."""

    def __init__(self, space: Space, vocabulary: Vocabulary, feeling: Stage, batch: Batch) -> None:
        self._space, self._vocabulary, self._feeling, self._batch = space, vocabulary, feeling, batch
        shard, content = batch.shard, vocabulary.form_terms >= 0
        wordy = np.array([not any(map(str.isdigit, form)) for form in vocabulary.forms], bool)
        self._opens = ((content | listed(vocabulary, "openers")) & wordy).tolist()
        self._closes = ((content | listed(vocabulary, "closers")) & wordy).tolist()
        self._wordy, self._terms = wordy.tolist(), vocabulary.form_terms.tolist()
        self._specific = space.specific.tolist()
        # A noun ends its phrase soon after an article, as in "the front desk was".
        article, opens = (
            np.append(each, False)[shard.forms] for each in (listed(vocabulary, "articles"), content)
        )
        ends = np.append(~opens[1:] | (shard.gaps[1:] >= CONJUNCTION), True)
        after = np.roll(article, 1) | (np.roll(article, 2) & np.roll(opens, 1))
        uses, as_noun = (
            np.bincount(shard.forms[w] + 1, minlength=len(content) + 1)[1:] for w in (opens, after & ends)
        )
        self._nouns = np.minimum(as_noun / (0.2 * uses + 1), 1)
        firsts: dict[str, int] = {}
        self._writers = np.array([firsts.setdefault(text, n) for n, text in enumerate(batch.texts)], int)

    def subjects(self, segments: Segments) -> list[str]:
        """What the spans are about, such as "delivery" or "customer service", the best name first."""
        phrases = [
            phrase for phrase in self._phrases(segments) if min(self._terms[f] for f in phrase.forms) >= 0
        ]
        merits, sentiments = self._merits(phrases, segments)
        merits *= [
            NOUN ** self._nouns[phrase.forms[-1]] * WORD ** (len(phrase.forms) == 2) for phrase in phrases
        ]
        merits /= np.where(
            np.array([len(phrase.forms) > 1 for phrase in phrases], bool) & np.isin(sentiments, (0, 2)),
            FELT,
            1,
        )
        return [phrases[place].text for place in np.argsort(-merits, kind="stable")]

    def remarks(self, segments: Segments, sentiment: int, apart_from: Segments | None = None) -> list[str]:
        """What the spans say, such as "lost my bag", and what sets them `apart_from` their aspect's others."""
        phrases = self._phrases(segments)
        merits, sentiments = self._merits(phrases, segments, apart_from)
        merits *= [WORD ** min(len(phrase.forms), 3) / WORD ** (len(phrase.forms) == 1) for phrase in phrases]
        merits *= np.select([sentiments == sentiment, sentiments == 2 - sentiment], [FELT, FELT**-3], 1)
        return [phrases[place].text for place in np.argsort(-merits, kind="stable")]

    def _merits(
        self, phrases: Sequence[Phrase], segments: Segments, apart_from: Segments | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """With each phrase's own sentiment."""
        if not phrases:
            return np.zeros(0), np.zeros(0, int)
        batch = self._vocabulary.batch([phrase.text for phrase in phrases])
        wholes = Segments(batch.shard.review_start[:-1], batch.shard.review_start[1:])
        common = self._direction(apart_from) if apart_from else self._space.centre
        cosines = self._space.words(batch, wholes) @ unit(self._direction(segments) - 0.5 * common)
        felt = self._feeling(batch, SpanTable.of(wholes, np.arange(len(phrases)), np.ones(len(phrases))))
        sentiments = np.full(len(phrases), -1)
        sentiments[felt.aspects] = np.where(
            felt.sentiment_probabilities.max(axis=1) > 0.7, felt.sentiments, -1
        )
        return cosines.clip(0.01) * np.array([phrase.share for phrase in phrases]) ** COVERAGE, sentiments

    def _direction(self, segments: Segments) -> np.ndarray:
        return self._space.words(self._batch, _thinned(segments)).mean(axis=0)

    def _phrases(self, segments: Segments) -> list[Phrase]:
        """The runs of words that the most spans hold the specific words of, in their commonest spelling."""
        shard, segments = self._batch.shard, _thinned(segments)
        reviews = shard.review_of(segments.first)
        writers: dict[tuple[int, ...], dict[int, tuple[int, int, int]]] = defaultdict(dict)
        holders: dict[int, set[int]] = defaultdict(set)
        for span, (review, first, last) in enumerate(np.column_stack([reviews, *segments]).tolist()):
            forms = shard.forms[first:last].tolist()
            for form in forms:
                holders[self._terms[form] if form >= 0 else -1].add(span)
            for low, high in self._runs(forms, (shard.gaps[first:last] >= CONJUNCTION).tolist()):
                writers[tuple(forms[low:high])][self._writers[review]] = review, first + low, first + high - 1
        ranked = []
        for run, places in writers.items():
            if len(places) >= LEAST_REVIEWS and (terms := {self._terms[f] for f in run if self._specific[f]}):
                share = len(set.intersection(*(holders[term] for term in terms))) / len(reviews)
                # Half of it goes by the very wording, so that a phrase is one that people really use.
                ranked.append((np.sqrt(share * len(places) / len(reviews)), run))
        ranked.sort(key=lambda pair: -pair[0] * len(pair[1]))
        return [
            Phrase(self._spelling(writers[run].values()), run, share) for share, run in ranked[:CANDIDATES]
        ]

    def _runs(self, forms: list[int], breaks: list[bool]) -> Iterator[tuple[int, int]]:
        for low, form in enumerate(forms):
            for high in range(low, min(low + LONGEST, len(forms)) if form >= 0 and self._opens[form] else 0):
                if forms[high] < 0 or not self._wordy[forms[high]] or (high > low and breaks[high]):
                    break
                if self._closes[forms[high]]:
                    yield low, high + 1

    def _spelling(self, places: Iterable[tuple[int, int, int]]) -> str:
        shard, texts = self._batch.shard, self._batch.texts
        spellings = Counter(" ".join(texts[r][shard.starts[a] : shard.ends[b]].split()) for r, a, b in places)
        best = spellings.most_common(1)[0][0]
        return best if best.isupper() and len(best) <= 4 else best.lower()


def _thinned(segments: Segments) -> Segments:
    step = 1 + len(segments.first) // MOST_SPANS
    return Segments(segments.first[::step], segments.last[::step])


def first_free(names: Sequence[str], taken: Iterable[str]) -> str:
    """The best name that is not taken, or else the best with a number."""
    used = set(map(aspect_key, taken))
    numbered = (f"{names[0]} {number}" for number in count(2))
    return next(name for name in chain(names, numbered) if aspect_key(name) not in used)
