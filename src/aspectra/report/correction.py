"""Shares corrected by a random sample of reviews that someone checked, and whether that sample can serve."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import gammaincinv

from aspectra.errors import AspectraError
from aspectra.pipeline.spans import Found
from aspectra.pipeline.storage import text_key
from aspectra.records import Annotation, aspect_key
from aspectra.report.checks import ThemeCheck
from aspectra.report.counts import COMPLAINT, MENTION, PRAISE, owners, sayings
from aspectra.report.statistics import LEVEL, Share, p_value, wilson
from aspectra.report.tally import Tally
from aspectra.wording import counted

CORRECTED = (MENTION, COMPLAINT, PRAISE)
# A smaller sample is refused.
FEWEST_CHECKED = 10
# The prior on the regression's slopes: their means, and their weights in reviews.
_SLOPES, _SLOPE_WEIGHTS = np.array([1.1, 0.1]), np.array([40, 60])
_FEW_CASES = 4
# Added to a review's length, so that a word or two make no strong mood.
_FEW_CHARS = 20
# A named aspect that the model finds in this many checked reviews, and the checker in none, was overlooked.
_OVERLOOKED = 10
# A sample that chance would give less often than this is warned of.
_UNLIKELY = 0.001
# Annotations of this part of the reviews are the counts themselves, so a sample of them can serve.
_NEARLY_ALL = 0.9
_DRAW = "Draw a random sample with `aspectra annotate --blind --sample 100`."


@dataclass
class Correction:
    """`shares` is by aspect and measure, and `themes` holds each checked theme's fitting and checked spans.

    `reviews` were used, `by_model` of them with a language model's labels.
    """

    reviews: int = 0
    by_model: int = 0
    shares: dict[tuple[int, int], Share] = field(default_factory=dict)
    themes: dict[int, tuple[int, int]] = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)


def corrected_share(
    truth: np.ndarray, predictors: np.ndarray, means: np.ndarray, variances: np.ndarray, reviews: int
) -> Share:
    """A share of `reviews`, by prediction-powered inference (Angelopoulos and others, 2023).

    `truth` (bool[n]) and `predictors` (float64[n, 2]) are the sample's; `means` and `variances` are those of
    the predictors over all reviews.

        share = mean(truth) + λ · (means − mean(predictors))

    λ is the sample's own regression, steadied by a prior. The interval is Wilson's, for the size of plain
    sample that would be as exact; unlike Wald's it holds where the sample has few cases, or none.
    """
    n = len(truth)
    if n >= reviews:
        return Share(*[float(truth.mean())] * 3)
    x, y = predictors - predictors.mean(axis=0), truth - truth.mean()
    prior = np.diag(_SLOPE_WEIGHTS * (variances + 1e-9))
    slopes = np.linalg.solve(x.T @ x + prior, x.T @ y + prior @ _SLOPES)
    # Where the model is of no use, the prior must not leave more unexplained than the sample alone would.
    slopes *= np.clip((2 * x @ slopes @ y + 1) / (np.square(x @ slopes).sum() + 1), 0, 1)
    share = float(np.clip(truth.mean() + slopes @ (means - predictors.mean(axis=0)), 0, 1))
    # Two imagined reviews that the model got wrong keep a sample without any from claiming certainty.
    unexplained = (np.square(y - x @ slopes).sum() * n / (n - 3) + 2) / (y @ y + 2)
    size = float(1 / (unexplained * (1 / n - 1 / reviews)))
    low, high = wilson(share * size, size)
    # With a case or two, Wilson's lower end lies too high (Brown, Cai and DasGupta, 2001).
    return Share(
        share, low if share * size > _FEW_CASES else min(low, _poisson_low(share * size) / size), high
    )


def _poisson_low(cases: float) -> float:
    return float(gammaincinv(cases, LEVEL)) if cases > 0 else 0.0


def correct(
    tally: Tally,
    checked: Sequence[Annotation],
    annotations: Sequence[Annotation],
    theme_checks: Sequence[ThemeCheck],
) -> Correction:
    correction = Correction()
    _count_themes(tally, theme_checks, correction)
    if not checked:
        return correction
    sample, predictors, means, variances = _matched(tally, checked, annotations, correction)
    correction.reviews = len(sample)
    correction.by_model = sum(review.labelled_by == "model" for review in sample)
    _check_likeness(predictors[:, 0, :, 1], means[0, :, 1], variances[0, :, 1], correction)

    said = [_said(review) for review in sample]
    sides = [side for aspects in said for found in aspects.values() for side in found]
    measures = {MENTION: None, COMPLAINT: "negative", PRAISE: "positive"}
    if sides.count(None) > len(sides) / 2:
        measures = {MENTION: None}
        correction.cautions.append(
            "Most checked spans have no sentiment, so only the mentions are corrected."
        )
    for aspect in _looked_for(tally, said, predictors[:, :, MENTION, 0], correction):
        key = aspect_key(tally.items[aspect].name)
        for measure, side in measures.items():
            truth = np.array([key in found and (not side or side in found[key]) for found in said])
            moments = means[aspect, measure], variances[aspect, measure]
            correction.shares[aspect, measure] = corrected_share(
                truth, predictors[:, aspect, measure], *moments, tally.reviews
            )
    return correction


def _predictors(found: Found, n_aspects: int) -> np.ndarray:
    """float32[R, A, 3, 2]: p · (1 + mood) / 2, and mood.

    p is the model's probability that a review counts for an aspect, and mood is the part of its text on any
    aspect that is of that kind. A lone complaint in a happy review is more often a misreading.
    """
    rows, n_reviews, lengths = owners(found), len(found.edges) - 1, found.ends - found.starts
    chances = sayings(found)[:, : len(CORRECTED)].astype(float)
    known = found.sentiment_probabilities.any(axis=1)
    chances[known, 1:] = found.sentiment_probabilities[known][:, [0, 2]]
    predictors = np.zeros((n_reviews, n_aspects, len(CORRECTED), 2), np.float32)
    for measure, chance in enumerate(chances.T):
        misses = np.log1p(-(chance * found.confidence).clip(0, 0.999))
        p = -np.expm1(np.bincount(rows * n_aspects + found.aspects, misses, n_reviews * n_aspects))
        mood = np.bincount(rows, chance * lengths, n_reviews) / (
            np.bincount(rows, lengths, n_reviews) + _FEW_CHARS
        )
        predictors[:, :, measure, 0] = p.reshape(n_reviews, n_aspects) * (1 + mood[:, None]) / 2
        predictors[:, :, measure, 1] = mood[:, None]
    return predictors


def _matched(
    tally: Tally, checked: Sequence[Annotation], annotations: Sequence[Annotation], correction: Correction
) -> tuple[list[Annotation], np.ndarray, np.ndarray, np.ndarray]:
    """The checked reviews that can serve, their predictors, and every review's mean and variance of those."""
    waiting = defaultdict(list)
    for review in checked:
        waiting[text_key(review.text)].append(review)
    # Where the checker's own labels stand in for the model's on just some reviews, it looks right on those.
    given = {(text_key(review.text), review.labelled_by) for review in annotations}
    given = given if len(given) < _NEARLY_ALL * tally.reviews else set()

    n_aspects, sample, rows = len(tally.items.aspects), [], []
    sums, unfit, seen = np.zeros((2, n_aspects, len(CORRECTED), 2)), Counter[str](), set()
    for block in tally.blocks:
        predictors = _predictors(block.found, n_aspects)
        sums += predictors.sum(axis=0, dtype=float), np.square(predictors).sum(axis=0, dtype=float)
        for row, key in enumerate(map(text_key, block.texts)):
            if not waiting.get(key):
                continue
            review = waiting[key].pop()
            seen.add(key)
            if (review.extra or {}).get("chosen_by") == "model":
                unfit["chosen by the model, not by chance"] += 1
            elif tally.model.trained_on(review.text):
                unfit["used in the fit"] += 1
            elif (key, review.labelled_by) in given:
                unfit["also given as annotations"] += 1
            else:
                sample.append(review)
                rows.append(predictors[row].astype(float))
    for key, left in waiting.items():
        unfit["repeated" if key in seen else "not among these reviews"] += len(left)

    total = counted(len(checked), "checked review")
    causes = "; ".join(f"{count:,} {cause}" for cause, count in unfit.most_common() if count)
    if len(sample) < min(FEWEST_CHECKED, max(tally.reviews, 3)):
        raise AspectraError(
            f"{len(sample)} of {total} can serve{f' ({causes})' if causes else ''}, and it takes "
            f"{FEWEST_CHECKED} to correct the counts. {_DRAW}"
        )
    if causes:
        correction.cautions.append(f"Only {len(sample):,} of {total} can serve. Left out: {causes}.")
    if partial := sum(bool(review.unscored and not review.review_labels) for review in sample):
        correction.cautions.append(
            f"Labels are incomplete in {counted(partial, 'checked review')}: shares may be low."
        )
    means, squares = sums / tally.reviews
    return sample, np.array(rows), means, np.maximum(squares - means**2, 0)


def _check_likeness(
    amounts: np.ndarray, means: np.ndarray, variances: np.ndarray, correction: Correction
) -> None:
    """The head of a sorted export, or a choice of angry reviews, says more or less than a random sample."""
    evidence = len(amounts) * (amounts.mean(axis=0) - means) ** 2 / (variances + 1e-6)
    if p_value(evidence.max()) * len(means) < _UNLIKELY:
        correction.cautions.append(
            "The checked reviews differ from the rest by more than a random sample would, in how much they "
            "say, complain or praise. Unless chance chose them, the checked figures don't hold."
        )


def _said(review: Annotation) -> dict[str, set[str | None]]:
    """The sentiments that the checker gave to each aspect, on spans or on the whole review."""
    labels: list[tuple[str, str | None]] = [(span.aspect, span.sentiment) for span in review.spans]
    mixed = (review.extra or {}).get("mixed")
    mixed = [name for name in mixed if isinstance(name, str)] if isinstance(mixed, list) else []
    labels += [(name, side) for name in mixed for side in ("negative", "positive")]
    labels += [label for label in (review.review_labels or {}).items() if label[0] not in mixed]
    said = defaultdict(set)
    for name, side in labels:
        said[aspect_key(name)].add(side)
    return dict(said)


def _looked_for(
    tally: Tally,
    said: Sequence[dict[str, set[str | None]]],
    chances: np.ndarray,
    correction: Correction,
) -> list[int]:
    """The aspects that the checker used, and named ones that are rare enough to be absent from the sample."""
    used, aspects, overlooked = {key for found in said for key in found}, [], []
    for number, aspect in enumerate(tally.model.aspects):
        if aspect_key(aspect.name) in used:
            aspects.append(number)
        elif not aspect.discovered and chances[:, number].sum() >= _OVERLOOKED:
            overlooked.append(aspect.name)
        elif not aspect.discovered:
            aspects.append(number)
    unknown = used - {aspect_key(aspect.name) for aspect in tally.model.aspects}
    if unknown == used:
        known = ", ".join(aspect.name for aspect in tally.model.aspects)
        raise AspectraError(f"The checked reviews use none of the model's aspects. Label them with: {known}.")
    if unknown:
        correction.cautions.append(
            f"The checked reviews use aspects that the model lacks: {', '.join(sorted(unknown))}."
        )
    if overlooked:
        correction.cautions.append(
            f"Not corrected, since no checked review is marked with it: {', '.join(overlooked)}."
        )
    return aspects


def _count_themes(tally: Tally, theme_checks: Sequence[ThemeCheck], correction: Correction) -> None:
    themes = {aspect_key(tally.items[theme].name): theme for theme in tally.items.themes}
    unknown = set()
    for check in theme_checks:
        if (theme := themes.get(aspect_key(check.theme))) is None:
            unknown.add(check.theme)
        else:
            fitting, checked = correction.themes.get(theme, (0, 0))
            correction.themes[theme] = fitting + check.fits, checked + 1
    if unknown:
        correction.cautions.append(
            f"Checks of themes that the model lacks are left out: {', '.join(sorted(unknown))}."
        )
