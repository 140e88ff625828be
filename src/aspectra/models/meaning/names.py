"""Names a group of remarks by a phrase that several reviews use."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra.kernels.meaning import unit
from aspectra.models.meaning.clusters import LEAST_REVIEWS, totals
from aspectra.models.meaning.space import Space, sentences_around, words_in
from aspectra.models.meaning.words import common_subjects, examples, like, listed
from aspectra.records import aspect_key
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, JOINED, Segments
from aspectra.text.vocabulary import Vocabulary
from aspectra.text.words import forms_of

# A model file holds no wording that fewer reviews share.
LEAST_WRITERS = 2
# A cluster is about something if specific words give this share of its direction. Half of that will do if its
# spans have this mean cosine: they repeat one wording, whose small words don't average out.
TELLING, REWORDED = 0.7, 0.6
LONGEST, CANDIDATES = 5, 60
# A name's merit is its cosine with the group, times this power of the share of the spans that hold its words.
COVERAGE, THEME_COVERAGE = 0.2, 0.27
# What that is multiplied by for a noun, for more than one word, and for saying how people feel.
NOUN, PHRASE, FELT = 1.3, 1.25, 1.35
# The factor for an aspect's name that praises, since its complaints are listed under it too.
PRAISING = 0.3
# Where the best phrase has less than this share of an aspect's spans, a common subject this near is its name.
FEW_SAY, SAME_SUBJECT = 0.2, 0.65
# A second subject joins an aspect's name if that brings it this much nearer to the aspect.
GAIN = 1.12
# The factor for a theme's name that only repeats its aspect's, unless the theme is most of the aspect.
REPEATED = 0.75
# And for a lone word that is neither a noun nor a verdict, such as "eat".
LONE = 0.6
# A phrase that is felt this strongly, with this share of its merit, follows a bare subject: "room: dirty".
VERDICT, RIVAL = 0.75, 0.6


class Phrases(NamedTuple):
    """P runs of words that several reviews share.

    starts  sparse [N, P]  the words at which each one starts
    terms   sparse [V, P]  its specific terms
    first   int64[P]       where it first stands, with `sizes` words
    nouns   float64[P]     from 0 to 1: how plainly it is a noun, by standing alone after an article
    """

    starts: sparse.csr_array
    terms: sparse.csc_array
    first: np.ndarray
    sizes: np.ndarray
    nouns: np.ndarray


class Candidates(NamedTuple):
    """C phrases for S spans. `held` (bool[S, C]) marks the spans that have all of a phrase's terms."""

    texts: list[str]
    vectors: np.ndarray
    shares: np.ndarray
    sizes: np.ndarray
    nouns: np.ndarray
    leanings: np.ndarray
    held: np.ndarray
    stems: list[set[str]]


class Namer:
    """Names groups of one batch's spans. `leaning` gives segments their log-odds of praise."""

    def __init__(
        self,
        space: Space,
        vocabulary: Vocabulary,
        leaning: Callable[[Batch, Segments], np.ndarray],
        batch: Batch,
    ) -> None:
        self._space, self._vocabulary, self._batch = space, vocabulary, batch
        shard = batch.shard
        content, times = vocabulary.form_terms >= 0, like(vocabulary, "times")
        specific = self._marked(space.specific & ~times & content)
        self._terms = np.where(specific, np.append(vocabulary.form_terms, -1)[shard.forms], -1)
        self._phrases = self._shared(
            self._marked(content), specific | self._marked(content & (times | like(vocabulary, "generic")))
        )
        first, sizes = self._phrases.first, self._phrases.sizes
        texts = (" ".join(text.split()) for text in batch.strings(Segments(first, first + sizes)))
        self._texts = [text if text.isupper() and len(text) <= 3 else text.lower() for text in texts]
        alone = vocabulary.batch(self._texts)
        wholes = Segments(alone.shard.review_start[:-1], alone.shard.review_start[1:])
        self._leanings = leaning(alone, wholes) if self._texts else np.zeros(0)
        self._stems = vocabulary.analyser.keys(vocabulary.forms)

    def are_telling(self, segments: Segments, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Whether each cluster of spans is about something, unlike "I never would" or "last time"."""
        owners, words = words_in(sentences_around(self._batch.shard, segments))
        forms, groups = self._batch.shard.forms[words], labels[owners]
        pulls = self._space.vectors @ centres[:, : len(self._space.centre)].T
        pulls = pulls[forms, groups].clip(0) * (forms >= 0)
        named = np.bincount(groups, pulls * (self._terms[words] >= 0), len(centres))
        sizes = np.bincount(labels, minlength=len(centres))
        sums = totals(self._space.words(self._batch, segments), np.ones(len(labels)), labels, len(centres))
        alike = (np.square(sums).sum(axis=1) - sizes > REWORDED * sizes * (sizes - 1)) & (
            sizes >= LEAST_REVIEWS
        )
        return named > TELLING / (1 + alike) * np.bincount(groups, pulls, len(centres))

    def subjects(self, segments: Segments) -> list[str]:
        """What the spans are about, such as "customer service" or "refunds and returns", best first."""
        found, centre = self._candidates(segments), unit(self._direction(segments) - self._space.centre)
        cosines = (found.vectors @ centre).clip(0.01)
        merits = cosines * found.shares**COVERAGE * NOUN**found.nouns * PHRASE ** (found.sizes > 1)
        merits *= PRAISING ** np.tanh(found.leanings).clip(0)
        order = np.argsort(-merits, kind="stable")
        names = [found.texts[place] for place in order]
        if not names:
            # Copies of one text share no phrase, but the model has their words.
            forms = self._batch.shard.forms[words_in(segments)[1]]
            forms = forms[np.append(self._vocabulary.form_terms, -1)[forms] >= 0]
            pulls = np.bincount(
                forms, self._space.vectors[forms] @ centre * (1 + self._space.specific[forms])
            )
            return [self._vocabulary.forms[pulls.argmax()]] if len(forms) else []
        if found.shares[order[0]] < FEW_SAY and (subject := self._common_subject(centre)):
            return [subject, *names]
        words = examples(self._vocabulary, "and")
        for other in order[1:8] if words else ():
            best, pair = order[0], unit(found.vectors[order[0]] + found.vectors[other])
            is_alike = (
                found.sizes[best] + found.sizes[other] <= 3
                and found.sizes[other] == 1
                and min(found.nouns[[best, other]]) > 0.5
            )
            if (
                is_alike
                and found.vectors[best] @ found.vectors[other] < 0.4
                and pair @ centre > GAIN * cosines[best]
            ):
                return [f"{names[0]} {words[0]} {found.texts[other]}", *names]
        return names

    def remarks(
        self, segments: Segments, sentiment: int, apart_from: Segments | None = None, subject: str = ""
    ) -> list[str]:
        """What the spans say, such as "lost my bag", and sets them `apart_from` others on the `subject`."""
        found = self._candidates(segments)
        common = self._direction(apart_from) if apart_from else self._space.centre
        cosines = (found.vectors @ unit(self._direction(segments) - 0.5 * common)).clip(0.01)
        felt = np.tanh(found.leanings * (sentiment - 1) / 1.5)
        merits = cosines * found.shares**THEME_COVERAGE * PHRASE ** (found.sizes > 1)
        merits *= FELT ** np.minimum(felt, 3 * felt)
        merits *= np.where((found.sizes == 1) & (found.nouns < 0.5) & (felt <= VERDICT), LONE, 1)
        if apart_from and len(segments.first) < len(apart_from.first) / 2:
            known = set(self._vocabulary.analyser.keys(forms_of(subject)))
            merits *= [REPEATED if some <= known else 1 for some in found.stems]
        order = np.argsort(-merits, kind="stable").tolist()
        names = [found.texts[place] for place in order]
        is_fault = (felt > VERDICT) & (found.nouns < 0.5) & (merits > RIVAL * merits.max(initial=0))
        faults = [place for place in order if is_fault[place]]
        if faults and felt[order[0]] <= VERDICT:
            if found.sizes[faults[0]] > 1:
                return [found.texts[faults[0]], *names]
            together = found.held[:, [order[0], faults[0]]].all(axis=1).sum()
            is_new = not found.stems[faults[0]] <= found.stems[order[0]]
            if found.nouns[order[0]] > 0.5 and together >= LEAST_WRITERS and is_new:
                return [f"{names[0]}: {found.texts[faults[0]]}", *names]
        return names

    def _common_subject(self, centre: np.ndarray) -> str | None:
        """Such as "cleanliness", for remarks on carpets, stains and dust."""
        if self._vocabulary.language != "en":
            return None
        names = [name for name in common_subjects() if name != "overall"]
        texts = [common_subjects()[name]["en"].replace("_", " ") for name in names]
        cosines = self._space.plain.of_texts(texts, self._vocabulary) @ centre
        return names[cosines.argmax()] if cosines.max() >= SAME_SUBJECT else None

    def _marked(self, forms: np.ndarray) -> np.ndarray:
        return np.append(forms, False)[self._batch.shard.forms]

    def _direction(self, segments: Segments) -> np.ndarray:
        step = 1 + len(segments.first) // 1000
        points = self._space.words(self._batch, Segments(segments.first[::step], segments.last[::step]))
        return points.sum(axis=0) / max(len(points), 1)

    def _shared(self, content: np.ndarray, telling: np.ndarray) -> Phrases:
        """Each begins and ends with a `telling` word, holds a specific one, and cuts no set phrase in two."""
        vocabulary, shard, firsts = self._vocabulary, self._batch.shard, dict[str, int]()
        writers = np.array([firsts.setdefault(text, n) for n, text in enumerate(self._batch.texts)], int)
        writers, gaps = np.repeat(writers, np.diff(shard.review_start)), np.append(shard.gaps, CONJUNCTION)
        wordy = np.append(
            self._marked(np.array([not any(map(str.isdigit, f)) for f in vocabulary.forms], bool)), False
        )
        opens = (telling | self._marked(listed(vocabulary, "openers"))) & (gaps[:-1] != JOINED)
        particle, named = (
            self._marked(listed(vocabulary, "closers")),
            np.append(0, np.cumsum(self._terms >= 0)),
        )
        # Before a noun it is a preposition.
        particle &= ~(np.append(content | (shard.forms < 0), False)[1:] & (gaps[1:] < CONJUNCTION))
        starts = np.flatnonzero(opens & wordy[:-1])
        runs, before = np.zeros(len(starts), np.int64), np.zeros(len(starts))
        places, columns, first, sizes = [starts[:0]], [starts[:0]], [starts[:0]], [starts[:0]]
        for size in range(1, LONGEST + 1):
            last = starts + size - 1
            runs = np.unique(runs * len(vocabulary.forms) + shard.forms[last], return_inverse=True)[1]
            pairs = np.sort(runs * len(writers) + writers[starts])
            used = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] // max(len(writers), 1))[runs]
            # "Hung up" is a phrase since "hung" seldom comes without "up", and "bag in" is none.
            closes = (telling[last] | (particle[last] & (3 * used > before))) & (gaps[last + 1] != JOINED)
            whole = (used >= LEAST_WRITERS) & closes & (named[last + 1] > named[starts])
            _, heads, numbers = np.unique(runs[whole], return_index=True, return_inverse=True)
            places, columns = [*places, starts[whole]], [*columns, numbers + sum(map(len, first))]
            first, sizes = [*first, starts[whole][heads]], [*sizes, np.full(len(heads), size)]
            longer = (used >= LEAST_WRITERS) & wordy[last + 1] & (gaps[last + 1] < CONJUNCTION)
            starts, runs, before = starts[longer], runs[longer], used[longer]
        at, numbers, begins, lengths = map(np.concatenate, (places, columns, first, sizes))
        occurrences = sparse.csr_array(
            (np.ones(len(at), np.float32), (at, numbers)), (shard.n_words, len(begins))
        )
        after = at + lengths[numbers]
        as_noun = self._marked(listed(vocabulary, "articles"))[at - 1]
        as_noun &= ~np.append(content, False)[after] | (gaps[after] >= CONJUNCTION)
        nouns = np.minimum(np.bincount(numbers, as_noun) / (0.12 * np.bincount(numbers) + 0.5), 1)
        return Phrases(occurrences, self._holds(Segments(begins, begins + lengths)).T, begins, lengths, nouns)

    def _holds(self, segments: Segments) -> sparse.csr_array:
        """float32[S, V]: 1 where a segment holds a specific term."""
        owners, words = words_in(segments)
        owners, terms = owners[self._terms[words] >= 0], self._terms[words][self._terms[words] >= 0]
        shape = len(segments.first), len(self._vocabulary.terms)
        return sparse.csr_array((np.ones(len(terms), bool), (owners, terms)), shape).astype(np.float32)

    def _candidates(self, segments: Segments) -> Candidates:
        """The phrases that the spans use most. A share goes by the wording, and partly by its words."""
        starts, terms, first, sizes, nouns = self._phrases
        used = starts[words_in(segments)[1]].sum(axis=0)
        chosen = np.argsort(-used * sizes, kind="stable")[: min(CANDIDATES, np.count_nonzero(used))]
        needed = terms[:, chosen]
        held = (self._holds(segments) @ needed).toarray() == np.diff(needed.indptr)
        # A span on the room doesn't say "no room", so only the very wording counts for that.
        negated = self._vocabulary.form_terms[self._batch.shard.forms[first[chosen]]] < 0
        holders = np.minimum(held.sum(axis=0), used[chosen] * np.where(negated, 1, 3))
        runs = Segments(first[chosen], first[chosen] + sizes[chosen])
        return Candidates(
            [self._texts[number] for number in chosen],
            self._space.words(self._batch, runs),
            np.sqrt(holders * used[chosen]) / max(len(segments.first), 1),
            sizes[chosen],
            nouns[chosen],
            self._leanings[chosen],
            held,
            [
                {self._stems[form] for form in self._batch.shard.forms[a:b]}
                for a, b in zip(*runs, strict=True)
            ],
        )


def first_free(names: Sequence[str], taken: Iterable[str]) -> str:
    """The best name that is not taken, or else the best with a number."""
    used = set(map(aspect_key, taken))
    numbered = (f"{names[0]} {number}" for number in count(2))
    return next(name for name in chain(names, numbered) if aspect_key(name) not in used)
