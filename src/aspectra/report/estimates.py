"""Every share in the report: estimated from the spans' probabilities and the best evidence, with a range.

`benchmarks/estimates.py` measures the constants on public sets.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from aspectra.report.correction import CORRECTED, any_span, corrected_share, span_chances
from aspectra.report.counts import ANY, COMPLAINT, MENTION, PRAISE, REQUEST, sayings
from aspectra.report.samples import Evidence, Sample
from aspectra.report.statistics import Share, ratio
from aspectra.report.tally import Tally

MODEL, LANGUAGE_MODEL, CHECKED = "model", "language model", "checked"
# How far a range reaches on each side for the reader's own error, in log odds. The reader is a model that
# saw no labels, a model that learnt from many, or a language model.
UNTAUGHT, TAUGHT, LANGUAGE_MODEL_ERROR = 0.88, 0.52, 0.41
# Where cross-validation measured the model, this takes TAUGHT's place: see `_reading`.
VALIDATED = 0.64
# How far a range reaches for chance, in standard errors.
CHANCE = 1.5
# An aspect takes no more of the pooled doubt than this many times its own, so that a rare one stays rare.
_MOST_REGAINED = 3
# Fewer labelled reviews narrow no range, unless cross-validation measured what they taught.
_FEWEST_TAUGHT = 100
# Cross-validation on this many reviews counts as much as what is usual: an F1 of a half, and the overcount
# that the probabilities of the sentiments imply.
_USUAL_REVIEWS = 20
# Of ten ranges, how many held people's own count.
HELD = {MODEL: 8, LANGUAGE_MODEL: 8, CHECKED: 9}

COLUMNS = (
    *("reviews", "mentions", *Share.columns("mention"), "complaints", *Share.columns("complaint")),
    *("praises", *Share.columns("praise"), "requests"),
)


class Estimates:
    """For each of I items and 4 measures:

    shares  float64[I, 4, 3]  the estimate and the ends of its range, or NaN where it can't be measured
    errors  float64[I, 4]     how far a range reaches for the error of the reading, in log odds
    basis   object[I, 4]      MODEL, LANGUAGE_MODEL or CHECKED
    """

    def __init__(self, tally: Tally) -> None:
        self._tally, items, counts = tally, tally.items, tally.counts
        self.evidence = Evidence(tally)
        # Labels and probabilities are of the aspects and of anything, in this order.
        self._wholes = wholes = [*items.aspects, items.everything]
        found, expected, errors = self._reading()
        # In a survey, answers are estimated and people are reported.
        self._people = (counts[wholes, :REQUEST] + 1e-9) / (found + 1e-9) / tally.reviews

        self.basis = np.full(counts.shape, MODEL, object)
        self.errors = np.full(counts.shape, UNTAUGHT)
        self.errors[wholes, :REQUEST] = errors
        values = counts / tally.reviews
        values[wholes, :REQUEST] = np.minimum(expected * self._people, 1)
        self.shares = ranged(values, counts, tally.reviews, self.errors)
        self._uncorrected, self._reach = self.shares.copy(), self.errors.copy()
        for sample in self.evidence.samples:
            self._correct(sample)
        self._reconcile()

    def _sums(self) -> np.ndarray:
        """float64[4, A + 1, 3]: the answers with a span, and the unlabelled of those.

        Then those again, by the probability of their aspect, and by that of their sentiment.
        """
        given, n_aspects = self.evidence.given, len(self._tally.items.aspects)
        sums = np.zeros((4, n_aspects + 1, len(CORRECTED)))
        for block in self._tally.blocks:
            found, says = block.found, sayings(block.found)[:, :REQUEST].T
            marked, likely, felt = (
                np.stack([any_span(found, side, n_aspects) for side in says * chances], -1)
                for chances in (1.0, found.confidence, span_chances(found))
            )
            here = (given.numbers >= block.first) & (given.numbers < block.first + len(marked))
            unlabelled, marked = np.ones(marked.shape), marked.round()
            unlabelled[given.numbers[here] - block.first] = ~given.known[here]
            sums += np.sum([marked, marked * unlabelled, likely * unlabelled, felt * unlabelled], axis=1)
        return sums

    def _reading(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """With no sample, float64[A + 1, 3] each: the answers found, those expected, and a range's reach."""
        tally, given = self._tally, self.evidence.given
        found, marked, likely, felt = self._sums()
        named = np.zeros(len(found), bool)
        # A discovered aspect that was written down with its centre is still read as it was found.
        aspects, kept = tally.model.aspects, tally.model.guidance.centres
        named[: len(aspects)] = [not aspect.discovered and aspect.name not in kept for aspect in aspects]
        scores = tally.model.model.estimate
        taught = named & (bool(scores) or len(tally.model.origin.annotated) >= _FEWEST_TAUGHT)
        # A span that is wrongly in one aspect is missing from another, so the doubt is pooled and dealt out
        # by size. Names alone don't tell a model the sizes, so those aspects get equal parts.
        specific = np.array([not tally.items[item].general for item in self._wholes[:-1]] + [False])
        expected, doubt = marked.copy(), marked - likely
        for pool, sizes in ((named & ~taught, marked > 0), (specific & (taught | ~named), likely)):
            dealt = doubt[pool].sum(axis=0) * sizes[pool] / np.maximum(sizes[pool].sum(axis=0), 1e-9)
            expected[pool] = likely[pool] + np.minimum(dealt, _MOST_REGAINED * doubt[pool])
        errors = np.where(taught, TAUGHT, UNTAUGHT)[:, None] * np.ones(found.shape)
        errors[-1] = TAUGHT  # Whether a review complains at all doesn't depend on the aspect.

        if scores:
            weight = scores["reviews"] / (scores["reviews"] + _USUAL_REVIEWS)
            measured = np.clip(scores.get("overcount", 100) / 100, 0.5, 2)
            doubted = (marked[:, COMPLAINT] + 1) / (felt[:, COMPLAINT] + 1)
            expected[:, COMPLAINT] /= measured**weight * doubted ** (1 - weight)
            for aspect in np.flatnonzero(taught):
                f1 = np.full(len(CORRECTED), scores["aspects"].get(tally.items[aspect].name, 50.0))
                f1[COMPLAINT] = scores.get("complaints", 50)
                wrong, share = weight * (1 - f1 / 100) + (1 - weight) / 2, found[aspect] / tally.answers
                # A few false spans matter more to a rare aspect.
                errors[aspect] = VALIDATED * np.sqrt(wrong / np.sqrt(share * (1 - share) + 0.005))

        # Reviews that someone labelled count as they were labelled, with none of the model's error.
        labelled = given.known.sum(axis=0) / tally.answers
        errors = errors * (1 - labelled) + LANGUAGE_MODEL_ERROR * labelled * bool(given.by_model)
        return found, expected + (given.truth & given.known).sum(axis=0), errors

    def _correct(self, sample: Sample) -> None:
        labels, x, means, variances = sample
        for whole, measure in np.argwhere(labels.known.all(axis=0)).tolist():
            moments = means[whole, measure], variances[whole, measure]
            truth, answers = labels.truth[:, whole, measure], self._tally.answers
            share, size = corrected_share(truth, x[:, whole, measure], *moments, answers)
            cell, scale = (self._wholes[whole], measure), answers * self._people[whole, measure]
            own = min(self._uncorrected[cell][0] / max(scale, 1e-9), 1)
            ends = np.array(Share.of(share * size, size))
            share += (own - share) * _pull(ends, own, self._reach[cell]) * (1 - len(truth) / answers)
            ends[0] = np.clip(share, *ends[1:])
            if labels.by_model:
                ends = ranged(ends[0], ends[0] * size, size, LANGUAGE_MODEL_ERROR)
            self.shares[cell] = np.minimum(ends * scale, 1)
            self.basis[cell] = LANGUAGE_MODEL if labels.by_model else CHECKED
            odds = logit((ends * size + 0.5) / (size + 1))
            self.errors[cell] = odds[2] - odds[0]

    def _reconcile(self) -> None:
        """Make each estimate, and each end of its range, no larger than that of what includes it."""
        items, counts, shares = self._tally.items, self._tally.counts, self.shares
        # A share that no sample answers for is the one to give way.
        unchecked = (self.basis[:, MENTION] != MODEL)[:, None] & (self.basis == MODEL)
        shares[unchecked] = np.minimum(shares, shares[:, [MENTION]])[unchecked]
        shares[:, MENTION] = shares.max(axis=1)
        if items.aspects:
            shares[items.everything] = np.maximum(shares[items.everything], shares[items.aspects].max(axis=0))
        # A theme takes its aspect's correction, though nobody checked the theme itself.
        details = [item for item in range(len(items)) if items[item].theme != ANY]
        wholes = [items.everything if items[item].aspect == ANY else items[item].aspect for item in details]
        values = shares[wholes, :, 0] * counts[details] / np.maximum(counts[wholes], 1)
        ends = ranged(values, counts[details], self._tally.reviews, self.errors[details])
        ends[:, MENTION] = ends.max(axis=1)
        shares[details] = np.minimum(ends, shares[wholes])
        if not self._tally.knows_sentiment:
            unmeasured = (self.basis == MODEL) & np.isin(np.arange(counts.shape[1]), (COMPLAINT, PRAISE))
            shares[unmeasured] = np.nan

    def share(self, item: int, measure: int) -> Share:
        return _shares(self.shares[item, measure][None])[0]

    def uncorrected(self, item: int, measure: int) -> Share:
        """What the estimate would be with no sample."""
        return _shares(self._uncorrected[item, measure][None])[0]

    def factor(self, item: int, measure: int) -> float:
        """How many reviews are estimated for each that is counted."""
        count = self._tally.counts[item, measure]
        return float(self.shares[item, measure, 0] * self._tally.reviews / count) if count else 1.0

    def parts(self, item: int, measure: int, hits: ArrayLike, totals: ArrayLike) -> list[Share]:
        """The shares of periods or groups, from their counts. With the reviews in none, they add up."""
        hits, totals = np.asarray(hits), np.asarray(totals)
        values = ratio(self._divided(item, measure, hits, totals), totals)
        return _shares(ranged(values, hits, totals, self.errors[item, measure]))

    def elsewhere(self, item: int, measure: int, hits: float, total: float) -> Share:
        """A count in other reviews, such as last month's, with the correction that these have."""
        value = np.minimum(ratio(hits * self.factor(item, measure), total), 1)
        return _shares(ranged(value, hits, total, self.errors[item, measure])[None])[0]

    def cells(self, item: int, counts: ArrayLike, totals: ArrayLike) -> list[list[Any]]:
        """The values of COLUMNS for each of P periods or groups, from counts[P, 4] and totals[P]."""
        counts, totals = np.asarray(counts), np.asarray(totals)
        sides = [self._divided(item, side, counts[:, side], totals) for side in (COMPLAINT, PRAISE)]
        mentions = self._divided(item, MENTION, counts[:, MENTION], totals, np.fmax(np.fmax(*sides), 0))
        values = ratio(np.column_stack([mentions, *sides]), totals[:, None])
        ends = ranged(values, counts[:, :REQUEST], totals[:, None], self.errors[item, :REQUEST])
        ends[:, MENTION] = np.fmax.reduce(ends, axis=1)
        rows = zip(totals.tolist(), counts.tolist(), map(_shares, ends), strict=True)
        return [columns(*row) for row in rows]

    def _divided(
        self, item: int, measure: int, hits: np.ndarray, totals: np.ndarray, floors: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """The estimated reviews, dealt out to parts by their counts, with none over its total."""
        tally = self._tally
        whole = self.shares[item, measure, 0] * tally.reviews
        floors = np.append(floors + np.zeros(len(hits)), 0)
        # A person may answer in several groups, whose counts then come to more than the whole.
        hits = np.append(hits, max(tally.counts[item, measure] - hits.sum(), 0))
        totals = np.append(totals, max(tally.reviews - totals.sum(), hits[-1]))
        whole *= hits.sum() / tally.counts[item, measure] if tally.counts[item, measure] else 1
        dealt = np.clip(whole * hits / max(hits.sum(), 1), floors, totals)
        # What the bounds cut off or added is evened out, in proportion to the room that each part has.
        missing = whole - dealt.sum()
        room = totals - dealt if missing > 0 else dealt - floors
        return (dealt + room * np.clip(missing / max(room.sum(), 1e-9), -1, 1))[:-1]


def ranged(values: ArrayLike, hits: ArrayLike, totals: ArrayLike, errors: ArrayLike) -> np.ndarray:
    """float64[..., 3]: shares and the ends of their ranges, for chance in these counts and for `errors`."""
    values, hits, totals = np.asarray(values), np.asarray(hits), np.asarray(totals)
    # Half a review on each side gives a count of none, or of all, a range too.
    centres = logit((values * totals + 0.5) / (totals + 1))
    reach = np.hypot(CHANCE * np.sqrt(1 / (hits + 0.5) + 1 / (totals - hits + 0.5)), errors)
    ends = np.minimum(expit(centres - reach), values), np.maximum(expit(centres + reach), values)
    return np.stack([values, *ends], axis=-1)


def _pull(checked: np.ndarray, own: float, error: float) -> float:
    """The weight of the model's own estimate beside a checked one, by their variances.

    It matters for a rare problem, of which a sample has a case or two. Disagreement counts against the model.
    """
    share, low, high = checked
    if not own:
        return 0.0  # A model that found nothing may be unable to.
    middle, variance = (share + own) / 2, ((high - low) / 4) ** 2
    return variance / (variance + (error / CHANCE * middle * (1 - middle)) ** 2 + (own - share) ** 2 / 2)


def columns(reviews: int, counts: Sequence[int], shares: Sequence[Share]) -> list[Any]:
    """The values of COLUMNS."""
    return [reviews, *(cell for m in CORRECTED for cell in (counts[m], *shares[m])), counts[REQUEST]]


def _shares(ends: np.ndarray) -> list[Share]:
    return [Share(*row) if row[0] == row[0] else Share(None, None, None) for row in ends.tolist()]
