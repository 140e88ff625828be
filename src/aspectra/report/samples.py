"""What labels say of an export's reviews, and which of them are a random sample that can correct a share."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from aspectra.errors import AspectraError
from aspectra.formats.annotations import review_key
from aspectra.records import Annotation
from aspectra.report.correction import CORRECTED, moods, predictors
from aspectra.report.counts import COMPLAINT, MENTION, PRAISE
from aspectra.report.statistics import p_value
from aspectra.report.tally import Tally
from aspectra.wording import counted

# A smaller sample corrects nothing.
FEWEST_CHECKED = 10
# What the model finds in this many reviews, and their labeller in none, was not looked for.
_OVERLOOKED = 10
# A sample is plainly not random if chance would rarely give it, and it is off by this many deviations.
_UNLIKELY, _UNLIKE = 0.001, 0.3
# Labels for this part of the reviews are no sample, but the reading itself.
_NEARLY_ALL = 0.9
_DRAW = "Draw a random sample with `aspectra annotate --blind --sample 100`."


class Labels(NamedTuple):
    """Labels of n reviews, with a column for each of A aspects and a last one for any aspect.

    numbers  int64[n]           the reviews' numbers
    truth    bool[n, A + 1, 3]  whether each is a mention, a complaint and praise
    known    bool[n, A + 1, 3]  whether the labeller answered that
    """

    numbers: np.ndarray
    truth: np.ndarray
    known: np.ndarray
    by_model: int


class Sample(NamedTuple):
    """Random labels, and the model's `predictors` for them, with their means and variances in all reviews."""

    labels: Labels
    x: np.ndarray
    means: np.ndarray
    variances: np.ndarray


class Evidence:
    """The labels at hand. `samples` come weakest first, and `cautions` say what could not be used."""

    def __init__(self, tally: Tally) -> None:
        self._tally, self._n_aspects = tally, len(tally.items.aspects)
        self._numbers = defaultdict(list)
        for number, review in tally.labelled.items():
            self._numbers[review_key(review.text)].append(number)
        self.cautions: list[str] = []
        # A label still counts after its aspect is renamed or merged.
        positions: dict[str | None, int] = {each.name: n for n, each in enumerate(tally.model.aspects)}
        self._aspect = cache(lambda name: positions.get(tally.model.current_name(name)))
        # A person's label comes last, and so replaces a language model's.
        ordered = sorted(tally.annotations, key=lambda each: each.labelled_by != "model")
        self.given = self._labels([(n, each) for each in ordered for n in self._copies(each)])
        taught = [each for each in ordered if each.labelled_by == "model"]
        self._read = self._labels([(n, each) for each in taught for n in self._copies(each)])
        self.samples = [sample for sample in (self._taught(taught), self._checked()) if sample]

    def _copies(self, annotation: Annotation) -> list[int]:
        return self._numbers.get(review_key(annotation.text), [])

    def _drawn(self, annotations: Sequence[Annotation]) -> tuple[list[tuple[int, Annotation]], Counter[str]]:
        """A review's number for each annotation that can be in a random sample, and why the rest can't."""
        drawn, unfit, used = [], Counter[str](), Counter[int]()
        for each in annotations:
            if (each.extra or {}).get("chosen_by") == "model":
                unfit["chosen by the model, not by chance"] += 1
            elif not (copies := self._copies(each)):
                # A row that says nothing is outside the base, and so outside the sample.
                unfit["not among these reviews"] += review_key(each.text) not in self._tally.unanswered_labels
            elif used[copies[0]] == len(copies):
                unfit["repeated"] += 1
            else:
                drawn.append((copies[used[copies[0]]], each))
                used[copies[0]] += 1
        return drawn, +unfit

    def _taught(self, taught: Sequence[Annotation]) -> Sample | None:
        if self._read_all:
            return self._sample(self._read, "labelled")
        drawn, _ = self._drawn(taught)
        return self._sample(self._labels(drawn), "labelled") if len(drawn) >= FEWEST_CHECKED else None

    def _checked(self) -> Sample | None:
        tally = self._tally
        if not tally.checked:
            return None
        drawn, unfit = self._drawn(tally.checked)
        total = counted(len(tally.checked), "checked review")
        causes = "; ".join(f"{count:,} {cause}" for cause, count in unfit.most_common())
        if len(drawn) < min(FEWEST_CHECKED, tally.answers):
            raise AspectraError(
                f"{len(drawn)} of {total} can serve{f' ({causes})' if causes else ''}, and it takes "
                f"{FEWEST_CHECKED} to correct the counts. {_DRAW}"
            )
        if causes:
            self.cautions.append(f"Only {len(drawn):,} of {total} can serve. Left out: {causes}.")
        sketchy = [
            each for _, each in drawn if each.unscored and not each.review_labels and each.asked is None
        ]
        if sketchy:
            incomplete = counted(len(sketchy), "checked review")
            self.cautions.append(f"Labels are incomplete in {incomplete}: shares may be low.")
        names = {name for _, each in drawn for name in (*dict(_said(each)), *(each.asked or ()))}
        unknown = {name for name in names if self._aspect(name) is None}
        if names and unknown == names:
            known = ", ".join(aspect.name for aspect in tally.model.aspects)
            raise AspectraError(
                f"The checked reviews use none of the model's aspects. Label them with: {known}."
            )
        if unknown:
            lacking = ", ".join(sorted(unknown))
            self.cautions.append(f"The checked reviews use aspects that the model lacks: {lacking}.")
        return self._sample(self._labels(drawn), "checked")

    def _labels(self, pairs: Sequence[tuple[int, Annotation]]) -> Labels:
        rows = {number: row for row, number in enumerate(dict(pairs))}
        truth, known = np.zeros((2, len(rows), self._n_aspects + 1, len(CORRECTED)), bool)
        asked, sides = known.copy(), Counter[str | None]()
        for number, each in pairs:
            row, said = rows[number], np.zeros(truth.shape[1:], bool)
            for name, side in _said(each):
                sides[side] += 1
                if self._aspect(name) is None and self._tally.model.knows(name):
                    continue  # It was dropped, so the model's own spans of it count for nothing either.
                places = [-1] if (aspect := self._aspect(name)) is None else [aspect, -1]
                said[places] |= True, side == "negative", side == "positive"
            if each.asked is None:
                truth[row], known[row] = said, True
            else:
                places = [aspect for aspect in map(self._aspect, each.asked) if aspect is not None]
                truth[row, places, COMPLAINT], asked[row, places, COMPLAINT] = said[places, COMPLAINT], True
        # Nobody is taken to have looked for an aspect that the model found by itself, unless they used it.
        model = self._tally.model
        named = [not (aspect.discovered or aspect.name in model.guidance.centres) for aspect in model.aspects]
        named += [False] * (self._n_aspects - len(named)) + [True]
        known[:, ~(np.array(named) | truth.any(axis=(0, 2)) | asked.any(axis=(0, 2)))] = False
        if sides[None] > sides.total() / 2:
            known[:, :, [COMPLAINT, PRAISE]] = False
        elif set(sides) == {"negative"} and not any(each.spans for _, each in pairs):
            # These code complaints by a list, and say nothing of praise or of what the list lacks.
            known[:, :, [MENTION, PRAISE]] = False
            known[:, -1] = known[:, :-1].all(axis=1)
        by_model = sum(each.labelled_by == "model" for each in dict(pairs).values())
        return Labels(np.array(list(rows), int), truth, known | asked, by_model)

    @property
    def _read_all(self) -> bool:
        return len(self._read.numbers) >= _NEARLY_ALL * self._tally.answers

    @cached_property
    def _predictions(self) -> tuple[dict[int, np.ndarray], np.ndarray, np.ndarray]:
        """The labelled reviews' predictors, which owe nothing to their labels, and all reviews' moments."""
        tally, n_aspects = self._tally, self._n_aspects
        numbers, reviews = np.array(list(tally.labelled)), list(tally.labelled.values())
        sums = np.zeros((2, n_aspects + 1, len(CORRECTED), 2))
        for block in tally.blocks:
            x = predictors(block.found, moods(block.found), n_aspects)
            x = x[~np.isin(block.first + np.arange(len(x)), numbers)]
            sums += x.sum(axis=0), np.square(x).sum(axis=0)
        # Held-out spans lack the aspects that the model found by itself, so moods come from its usual ones.
        fair, found = tally.model.held_out(reviews)
        mood = np.concatenate([moods(own) for _, own in tally.fast_model.stream_found(reviews, threads=1)])
        x = predictors(found, mood, n_aspects)
        if self._read_all:
            read = np.searchsorted(numbers, self._read.numbers)
            x[read, ..., 0] = np.where(self._read.known, self._read.truth, x[read, ..., 0])
            fair[read] = True
        sums += x[fair].sum(axis=0), np.square(x[fair]).sum(axis=0)
        means, squares = sums / max(tally.answers - (~fair).sum(), 1)
        # Where the model knows the answer, it would look better than it is. The label then stands alone.
        x[~fair] = means
        return dict(zip(tally.labelled, x, strict=True)), means, np.maximum(squares - means**2, 0)

    def _sample(self, labels: Labels, kind: str) -> Sample | None:
        rows, means, variances = self._predictions
        x = np.array([rows[number] for number in labels.numbers.tolist()])
        # The head of a sorted export, or a choice of angry reviews, has other moods than a random sample.
        gap = (np.square(x[:, 0, :, 1].mean(axis=0) - means[0, :, 1]) / (variances[0, :, 1] + 1e-6)).max()
        if gap > _UNLIKE**2 and p_value(len(x) * gap) * len(CORRECTED) < _UNLIKELY:
            self.cautions.append(
                f"The {kind} reviews differ from the rest by more than a random sample would, in how much "
                f"they say, complain or praise, so they correct no share. {_DRAW}"
            )
            return None
        known = np.asarray(labels.known.all(axis=0))
        if known[:, MENTION].any() and not known[:, COMPLAINT].any():
            self.cautions.append(f"Most {kind} spans have no sentiment, so only the mentions are corrected.")
        # Where nobody was asked about it by name, an aspect's absence may be an oversight.
        overlooked = known[:, MENTION] & ~labels.truth.any(axis=(0, 2))
        overlooked &= x[:, :, MENTION, 0].sum(axis=0) >= _OVERLOOKED
        if names := ", ".join(self._tally.items[aspect].name for aspect in np.flatnonzero(overlooked[:-1])):
            self.cautions.append(f"Not corrected, since no {kind} review is marked with it: {names}.")
        labels.known[:, overlooked] = False
        return Sample(labels, x, means, variances)


def _said(review: Annotation) -> list[tuple[str, str | None]]:
    """The aspects and sentiments that a review was given, on spans or as a whole."""
    labels: list[tuple[str, str | None]] = [(span.aspect, span.sentiment) for span in review.spans]
    mixed = (review.extra or {}).get("mixed")
    mixed = [name for name in mixed if isinstance(name, str)] if isinstance(mixed, list) else []
    labels += [(name, side) for name in mixed for side in ("negative", "positive")]
    return labels + [label for label in (review.review_labels or {}).items() if label[0] not in mixed]
