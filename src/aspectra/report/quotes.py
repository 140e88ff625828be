"""What is said of each aspect and theme: quotes that are typical, short and unlike each other, and words."""

import html
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np
import regex

from aspectra.records import Span
from aspectra.report.counts import ANY, COMPLAINT, MENTION, PRAISE, REQUEST, Block, Item, owners, sayings
from aspectra.report.statistics import contrast
from aspectra.report.tally import Tally
from aspectra.text.private import MASK
from aspectra.text.shard import Shard
from aspectra.text.vocabulary import Vocabulary

# For each side of an aspect or a theme.
QUOTES, WORDS = 4, 8
# A quote's most characters, and its best length.
LONGEST, IDEAL_WORDS = 160, 10
# The spans that are sampled for an aspect and for a theme, and the best of them, which are read alone.
ASPECT_POOL, THEME_POOL, SHORTLIST = 200, 30, 8
# A quote repeats another when they share more than this part of the shorter one's terms.
MOST_OVERLAP = 0.5
# Standard errors by which a word must lean to a side before it is shown as that side's.
CLEAR_LEAN = 2.0
# Among quotes, a mention is a remark that takes no side.
SENTIMENT = {COMPLAINT: "negative", MENTION: "neutral", PRAISE: "positive"}
_PAUSES = ",;:，、،"
_SENTENCE_END = regex.compile(r"(?:\p{Sentence_Terminal}|[…\n])\W*$")
# Any other tag stays as it is written, since it may be what the review is about.
_MARKUP = regex.compile(r"(?:</?(?:br|p) ?/?>)+|&(?:amp;)*(#?\w{1,12});", regex.IGNORECASE)


def readable(text: str) -> tuple[str, Callable[[int], int]]:
    """The text as its writer saw it, and a function that takes an offset in `text` to one in that.

    Exports often hold `&amp;` and `<br />` in place of & and a new line.
    """
    parts, starts, ends, position, length = [], [], [], 0, 0
    for match in _MARKUP.finditer(text) if "&" in text or "<" in text else ():
        plain = html.unescape(f"&{match[1]};") if match[1] else "\n"
        # `unescape` also reads the start of a longer name, as in "this&notthat;".
        if len(plain) <= 2:
            parts += [text[position : match.start()], plain]
            length += match.start() - position + len(plain)
            position = match.end()
            starts.append(match.start())
            ends.append((position, length))

    def moved(offset: int) -> int:
        if not (before := bisect_left(starts, offset)):
            return offset
        old, new = ends[before - 1]
        return new + max(offset - old, 0)

    return "".join(parts) + text[position:], moved


class Quote(NamedTuple):
    """`review` is its review's number, and `theme` its span's or -1.

    `wholeness` is 1 for a review's first sentence, less for one that may lean on it, and least for a piece.
    """

    text: str
    review: int
    review_id: str
    rating: float
    confidence: float
    wholeness: float
    theme: int

    @classmethod
    def of(cls, block: Block, row: int, span: int, text: str, review_id: str) -> Self:
        start, end = int(block.found.starts[span]), int(block.found.ends[span])
        before = readable(text[max(start - 8, 0) : start])[0]
        after = readable(text[end : end + 8])[0].strip(" ")
        aside, last = text[start] in "([（", text[end - 1]
        opens = 0.3 if aside else 1.0 if not before.strip() else 0.7 if _SENTENCE_END.search(before) else 0.3
        closes = not after or after[0] in "\r\n" or not (last.isalnum() or last in _PAUSES)
        wholeness = opens * (1.0 if closes else 0.25)
        # One character past the limit shows that it was cut.
        words = readable(text[start : min(end + (text[end : end + 1] == ";"), start + 2 * LONGEST)])[0]
        facts = review_id, float(block.ratings[row]), float(block.found.confidence[span]), wholeness
        return cls(words[: LONGEST + 1], block.first + row, *facts, int(block.found.themes[span]))


class Voice(NamedTuple):
    """Quotes, best first, and the words that mark this side out from the opposite one."""

    quotes: Sequence[Quote] = ()
    words: Sequence[str] = ()


class _Pool:
    """A sample of spans, with each one's set of terms and its length in words."""

    def __init__(self, quotes: list[Quote], vocabulary: Vocabulary, shard: Shard, first: int) -> None:
        """The quotes are the shard's reviews from number `first` on."""
        self.quotes, self._vocabulary = quotes, vocabulary
        edges = shard.review_start[first : first + len(quotes) + 1]
        self._terms, self._forms = shard.terms[edges[0] : edges[-1]], shard.forms[edges[0] : edges[-1]]
        terms, starts = self._terms.tolist(), (edges - edges[0]).tolist()
        self.terms = [frozenset(terms[start:stop]) - {-1} for start, stop in pairwise(starts)]
        self.counts = Counter(term for terms in self.terms for term in terms)
        self.lengths = np.diff(starts).tolist()

    def spelling(self, term: int) -> str:
        """As these spans write it: "friendly", where the whole corpus would call the stem "friend"."""
        forms = self._forms[(self._terms == term) & (self._forms >= 0)]
        if " " in self._vocabulary.terms[term] or not forms.size:
            return self._vocabulary.labels[term]
        return self._vocabulary.forms[np.bincount(forms).argmax()]

    def excess(self, counts: Counter[int], spans: int) -> np.ndarray:
        """For each term in `self.counts`, by how many standard errors it is commoner than in other spans.

        `counts` and `spans` are those of this pool and the other spans together.
        """
        own, together = np.array(list(self.counts.values())), np.array([counts[t] for t in self.counts])
        commoner = own * spans > together * len(self.terms)
        return np.sqrt(contrast(own, len(self.terms), together, spans)) * commoner


class _Candidate(NamedTuple):
    quote: Quote
    terms: frozenset[int]
    merit: float

    def score(self, weights: Mapping[int, float]) -> float:
        return self.merit * (1 + sum(weights[term] for term in self.terms)) / (len(self.terms) + 2)

    def repeats(self, other: "_Candidate") -> bool:
        return (
            self.quote.review == other.quote.review
            or self.quote.text.casefold() == other.quote.text.casefold()
            or len(self.terms & other.terms) > MOST_OVERLAP * min(len(self.terms), len(other.terms))
        )


def find_voices(tally: Tally) -> dict[tuple[int, int], Voice]:
    """The voice of each item and measure."""
    model, items = tally.model, tally.items
    samples = dict(sorted(_sampled(tally).items()))
    shard = model.vocabulary.batch([quote.text for quotes in samples.values() for quote in quotes]).shard
    firsts = accumulate(map(len, samples.values()), initial=0)
    pools = {key: _Pool(quotes, model.vocabulary, shard, next(firsts)) for key, quotes in samples.items()}
    themed = [
        (q.text, model.theme_list[q.theme].name) for some in samples.values() for q in some if q.theme >= 0
    ]
    typicality = iter(model.typicality(*zip(*themed, strict=True)) if themed else ())
    counts = Counter(term for pool in pools.values() for terms in pool.terms for term in terms)
    spans = sum(len(pool.terms) for pool in pools.values())
    ratings = [q.rating for pool in pools.values() for q in pool.quotes if not math.isnan(q.rating)]
    scale = (min(ratings, default=0.0), max(ratings, default=0.0))

    weights, words, shortlists = {}, {}, {}
    for (item, measure), pool in pools.items():
        opposite = pools.get((item, {COMPLAINT: PRAISE, PRAISE: COMPLAINT}.get(measure, -1)), pool)
        leans = pool.excess(pool.counts + opposite.counts, len(pool.terms) + len(opposite.terms))
        # In a small pool nothing stands out by a test, and plain frequency has to decide.
        typical = leans + pool.excess(counts, spans) + np.log(list(pool.counts.values()))
        weight = weights[item, measure] = dict(zip(pool.counts, typical.tolist(), strict=True))
        marks = leans if items[item].theme == ANY else pool.excess(counts, spans)
        clear = [term for term, mark in zip(pool.counts, marks, strict=True) if mark > CLEAR_LEAN]
        words[item, measure] = [pool.spelling(t) for t in sorted(clear, key=lambda t: -weight[t])[:WORDS]]

        merits = np.array(
            [_merit(*span, measure, scale) for span in zip(pool.quotes, pool.lengths, strict=True)]
        )
        # What is typical of an aspect is what is typical of its largest themes.
        sizes = Counter(quote.theme for quote in pool.quotes)
        merits *= [
            0.01 + (q.theme >= 0 and next(typicality) ** 2 * math.sqrt(sizes[q.theme] / len(merits)))
            for q in pool.quotes
        ]
        candidates = list(map(_Candidate, pool.quotes, pool.terms, merits.tolist()))
        distinct: dict[str, _Candidate] = {}
        for candidate in sorted(candidates, key=lambda c: -c.score(weight)):
            distinct.setdefault(candidate.quote.text.casefold(), candidate)
        shortlists[item, measure] = list(distinct.values())[:SHORTLIST]

    alone = iter(model.extract([c.quote.text for shortlist in shortlists.values() for c in shortlist]))
    voices: dict[tuple[int, int], Voice] = defaultdict(Voice)
    for (item, measure), shortlist in shortlists.items():
        read = [c._replace(merit=c.merit * _clarity(next(alone), items[item], measure)) for c in shortlist]
        voices[item, measure] = Voice(_chosen(read, weights[item, measure]), words[item, measure])
    return voices


def _sampled(tally: Tally) -> dict[tuple[int, int], list[Quote]]:
    """An even sample of each item's spans of each kind."""
    items = tally.items

    def pairs() -> Iterator[tuple[Block, np.ndarray, np.ndarray, np.ndarray]]:
        for block in tally.blocks:
            spans, owned = items.of_spans(block.found.aspects, block.found.themes)
            says = sayings(block.found)
            says[:, MENTION] = ~(says[:, COMPLAINT] | says[:, PRAISE])
            found, measures = np.nonzero(says[spans])
            yield block, spans[found], owned[found], measures

    totals = np.zeros((len(items), REQUEST + 1))
    for _, _, owned, measures in pairs():
        np.add.at(totals, (owned, measures), 1)
    sizes = np.full(totals.shape, THEME_POOL)
    sizes[items.aspects] = ASPECT_POOL
    sizes[items.aspects.stop :, MENTION] = sizes[[items.everything, items.all_unthemed]] = 0
    if not items.themes:
        sizes[items.unthemed] = 0

    random, samples = np.random.default_rng([tally.seed % 2**64, 1]), defaultdict(list)
    for block, spans, owned, measures in pairs():
        lots, rows = random.random(len(block.found.aspects)), owners(block.found)
        shown: dict[int, tuple[str, str]] = {}
        kept = lots[spans] * totals[owned, measures] < sizes[owned, measures]
        for span, item, measure in zip(
            *(each[kept].tolist() for each in (spans, owned, measures)), strict=True
        ):
            row = int(rows[span])
            if row not in shown:
                shown[row] = tally.shown(block, row), tally.shown_id(block, row)
            samples[item, measure].append(Quote.of(block, row, span, *shown[row]))
    return {key: sorted(quotes, key=lambda quote: quote.review) for key, quotes in samples.items()}


def _merit(quote: Quote, words: int, measure: int, scale: tuple[float, float]) -> float:
    """From 0 to 1: whether a span reads well alone, and is surely about its aspect and on its side."""
    length = math.exp(-(math.log(max(words, 1) / IDEAL_WORDS) ** 2))
    whole = 0.05 if len(quote.text) > LONGEST or MASK in quote.text else quote.wholeness
    # A complaint in a top-rated review is more often a misreading than one in a low-rated review.
    (lowest, highest), expected = scale, {COMPLAINT: 0, PRAISE: 1}.get(measure, 0.5)
    unrated = math.isnan(quote.rating) or lowest == highest
    fit = 0.7 if unrated else 1 - 0.6 * abs((quote.rating - lowest) / (highest - lowest) - expected)
    # A question neither complains nor praises plainly.
    plain = 0.4 if measure != REQUEST and quote.text.rstrip().endswith(("?", "？", "؟")) else 1
    return length * whole * quote.confidence * fit * plain


def _clarity(spans: Sequence[Span], item: Item, measure: int) -> float:
    """A span can owe its sentiment and its theme to the rest of its review. A quote must show them alone."""

    def plainness(span: Span) -> float:
        if not (span.request if measure == REQUEST else span.sentiment == SENTIMENT[measure]):
            return 0
        sureness = 1 if measure == REQUEST else (span.sentiment_confidence or 0.8) ** 3
        return sureness * (1 if item.theme < 0 or span.theme == item.name else 0.3)

    return 0.02 + sum(map(plainness, spans)) / max(len(spans), 1)


def _chosen(candidates: list[_Candidate], weights: dict[int, float]) -> list[Quote]:
    """Takes the best span, discounts its terms' weights so that the next says something else, and repeats."""
    chosen: list[Quote] = []
    while candidates and len(chosen) < QUOTES:
        best = max(candidates, key=lambda candidate: candidate.score(weights))
        chosen.append(best.quote._replace(text=_tidy(best.quote.text)))
        weights = weights | {term: weights[term] / 4 for term in best.terms}
        candidates = [candidate for candidate in candidates if not candidate.repeats(best)]
    return chosen


def _tidy(text: str) -> str:
    if len(text) > LONGEST:
        return " ".join(text[:LONGEST].rsplit(maxsplit=1)[0].split()) + "…"
    return " ".join(text.split()).rstrip(_PAUSES)
