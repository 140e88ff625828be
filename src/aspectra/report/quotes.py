"""Quotes of each aspect and theme that are typical, read well alone, and are unlike each other."""

import html
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
import regex

from aspectra.kernels.meaning import unit
from aspectra.records import Span
from aspectra.report.counts import COMPLAINT, MENTION, PRAISE, REQUEST, Block, Item, owners, sayings
from aspectra.report.tally import Tally
from aspectra.text.private import MASK

# For each side of an aspect or a theme.
QUOTES = 4
# A quote's most characters, and its best number of bytes, which allows for scripts with a character a word.
LONGEST, _IDEAL = 160, 55
# The spans that are sampled for an aspect and for a theme. So many of the best are then read alone.
_ASPECT_POOL, _THEME_POOL, _SHORTLIST = 200, 30, 8
# Quotes with this cosine say the same.
_SAME = 0.8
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
    """`review` is its review's number.

    `wholeness` is 1 for a review's first sentence, less for one that may lean on it, and least for a piece.
    """

    text: str
    review: int
    review_id: str
    rating: float
    confidence: float
    wholeness: float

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
        return cls(words[: LONGEST + 1], block.first + row, *facts)


# By item and measure.
Quotes = dict[tuple[int, int], list[Quote]]


def best_quotes(tally: Tally, pools: Quotes) -> Quotes:
    """Best first. A typical span is near in meaning to the rest of its pool, and to the item's name."""
    model, items = tally.model, tally.items
    ratings = [quote.rating for pool in pools.values() for quote in pool if not math.isnan(quote.rating)]
    scale = min(ratings, default=0.0), max(ratings, default=0.0)
    texts = [[items[item].name, *(quote.text for quote in pool)] for (item, _), pool in pools.items()]
    points = model.space.plain.of_texts([text for some in texts for text in some], model.vocabulary)

    shortlists, ends = {}, np.cumsum([len(some) for some in texts], dtype=int)
    for ((item, measure), pool), own in zip(pools.items(), np.split(points, ends), strict=False):
        typical = own[1:] @ unit(unit(own[1:].sum(axis=0)) + own[0] / 2)
        merits = typical.clip(0.1) ** 2 * [_merit(quote, measure, scale) for quote in pool]
        distinct: dict[str, tuple[float, Quote, np.ndarray]] = {}
        for n in np.argsort(-merits, kind="stable").tolist():
            distinct.setdefault(pool[n].text.casefold(), (merits[n], pool[n], own[n + 1]))
        shortlists[item, measure] = list(islice(distinct.values(), _SHORTLIST))

    alone = iter(model.extract([quote.text for some in shortlists.values() for _, quote, _ in some]))
    best: Quotes = defaultdict(list)
    for (item, measure), shortlist in shortlists.items():
        merits = np.array([merit * _clarity(next(alone), items[item], measure) for merit, _, _ in shortlist])
        chosen: dict[int, np.ndarray] = {}
        for _, quote, point in (shortlist[n] for n in np.argsort(-merits, kind="stable")):
            repeats = quote.review in chosen or any(point @ other > _SAME for other in chosen.values())
            if not chosen or (len(chosen) < QUOTES and len(quote.text) <= LONGEST and not repeats):
                chosen[quote.review] = point
                best[item, measure].append(quote._replace(text=_tidy(quote.text)))
    return best


def sample_spans(tally: Tally) -> Quotes:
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
    sizes = np.full(totals.shape, _THEME_POOL)
    sizes[items.aspects] = _ASPECT_POOL
    sizes[items.aspects.stop :, MENTION] = sizes[[items.everything, items.all_unthemed]] = 0
    if not items.themes:
        sizes[items.unthemed] = 0

    random, samples = np.random.default_rng([tally.seed % 2**64, 1]), defaultdict(list)
    for block, spans, owned, measures in pairs():
        lots, rows = random.random(len(block.found.aspects)), owners(block.found)
        kept = lots[spans] * totals[owned, measures] < sizes[owned, measures]
        reviews, shown, quotes = block.reviews, {}, {}
        for row in set(rows[spans[kept]].tolist()):
            shown[row] = tally.shown(reviews[row].text, reviews[row].author), tally.shown_id(reviews[row].id)
        for span in set(spans[kept].tolist()):
            quotes[span] = Quote.of(block, int(rows[span]), span, *shown[rows[span]])
        for span, item, measure in np.column_stack([spans, owned, measures])[kept].tolist():
            samples[item, measure].append(quotes[span])
    return {key: sorted(samples[key], key=lambda quote: quote.review) for key in sorted(samples)}


def _merit(quote: Quote, measure: int, scale: tuple[float, float]) -> float:
    """From 0 to 1: whether a span reads well alone, and is surely about its aspect and on its side."""
    length = math.exp(-(math.log(max(len(quote.text.encode(errors="replace")), 1) / _IDEAL) ** 2))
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


def _tidy(text: str) -> str:
    if len(text) > LONGEST:
        return " ".join(text[:LONGEST].rsplit(maxsplit=1)[0].split()) + "…"
    return " ".join(text.split()).rstrip(_PAUSES)
