"""The export's complaints as a table, which an edit changes at once. A refit then draws it anew."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise, repeat
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from aspectra.annotate.advice import Lesson
from aspectra.annotate.disk import ConflictError
from aspectra.kernels.meaning import unit
from aspectra.models.answers import Answer, Said, correction
from aspectra.models.meaning.clusters import totals
from aspectra.models.segment.cuts import pieces_of, segments_of
from aspectra.models.segment.model import SegmentModel
from aspectra.pipeline.aspects import OTHER_ASPECT, Aspect
from aspectra.pipeline.editing import as_shown
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.parts import Theme
from aspectra.pipeline.spans import Found, interleaved
from aspectra.records import Review, aspect_key
from aspectra.report.counts import COMPLAINT, owners, sayings
from aspectra.text.shard import Segments

LEFT = OTHER_ASPECT
# Scores are this many times a cosine, and what is under no problem scores as if it had this cosine.
SHARPNESS, FLOOR = 12, 0.25
# How far a complaint's own problem leads the others at least, in standard deviations of their scores.
_LEAD = 0.1
# Teaching asks of reviews with about this chance of a yes. The very least sure are often just odd.
_DOUBTFUL, _CHANCE = 0.5, 0.6
# It takes scores to have this spread, which is less than the model's, and so asks far from the line too.
_SOFTNESS = 1.2


class Complaints(NamedTuple):
    """What no edit changes. `spans` are their rows in a `Found`, and `odds` the classifier's scores.

    A fit sorts the `pieces` of complaints one by one, with those of verdicts. `writers` has their reviews.
    """

    spans: np.ndarray
    reviews: np.ndarray
    places: np.ndarray
    texts: np.ndarray
    negativity: np.ndarray
    points: np.ndarray
    odds: np.ndarray
    words: sparse.csr_array
    pieces: np.ndarray
    writers: np.ndarray

    @classmethod
    def of(cls, model: FittedModel, reviews: Sequence[Review], blocks: Sequence[Found], found: Found) -> Self:
        rows = np.flatnonzero(sayings(found)[:, COMPLAINT])
        numbers, places = owners(found)[rows], np.column_stack([found.starts, found.ends])[rows]
        texts = np.array([reviews[n].text[slice(*at)] for n, at in zip(numbers, places, strict=True)], object)
        said = []
        for low, high in pairwise(np.cumsum([0, *(len(block.answered) for block in blocks)])):
            own = (low <= numbers) & (numbers < high)
            said.append(_said(model, reviews[low:high], low, numbers[own], places[own]))
        points, odds, words, pieces, writers = zip(*said, strict=True)
        columns = [rows, numbers, places, texts, found.sentiment_confidence[rows]]
        columns += [np.vstack(points), np.vstack(odds), sparse.vstack(words, "csr")]
        # Bare verdicts such as "never again" name nothing to fix, so no problem may take them.
        general = np.array([theme.general for theme in model.theme_list] + [False])
        kept = np.flatnonzero(~general[found.themes[rows]])
        return cls._make([*(column[kept] for column in columns), np.vstack(pieces), np.concatenate(writers)])


@dataclass(frozen=True, eq=False)
class Board:
    """`aspects` and `themes` (object[C]) hold each complaint's names, or "" for none.

    `lesson` is what the model was fitted on, and None once the table has been edited.
    """

    model: FittedModel
    lesson: Lesson | None
    found: Found
    complaints: Complaints
    problems: Sequence[str]
    aspects: np.ndarray
    themes: np.ndarray
    confidence: np.ndarray
    taught: tuple[np.ndarray, Sequence[Answer], np.ndarray] | None = None
    """The scores before the latest answers, those answers, and the scores after them."""

    @classmethod
    def of(cls, model: FittedModel, lesson: Lesson, reviews: Sequence[Review], threads: int | None) -> Self:
        labelled = (
            model.with_annotations(as_shown(model, lesson.annotations)) if lesson.annotations else model
        )
        blocks = [found for _, found in labelled.stream_found(reviews, threads=threads)]
        found = reduce(_followed_by, blocks)
        complaints = Complaints.of(labelled, reviews, blocks, found)
        rows, vague = complaints.spans, (model.general_aspect, model.other_aspect)
        names = [LEFT if aspect.name in vague else aspect.name for aspect in labelled.aspects]
        aspects = np.array(names, object)[found.aspects[rows]]
        aspects[(aspects == LEFT) & _are_dropped(model, complaints.points)] = ""
        themes = np.array([*labelled.theme_names, ""], object)[found.themes[rows]]
        problems = sorted({*names} - {LEFT}, key=str.casefold)
        return cls(model, lesson, found, complaints, problems, aspects, themes, found.confidence[rows])

    def known(self, problem: str) -> str:
        if problem not in self.problems:
            raise ConflictError(f"“{problem}” is no longer a problem of the list.")
        return problem

    def rows(self, aspect: str) -> np.ndarray:
        return np.flatnonzero(self.aspects == aspect)

    def moved(self, rows: np.ndarray, aspect: str, theme: str | None = None) -> Self:
        """With these complaints under an aspect, which may be new, and under `theme` or their own."""
        aspects, themes = self.aspects.copy(), self.themes.copy()
        aspects[rows] = aspect
        if theme is not None:
            themes[rows] = theme
        problems = sorted({*self.problems, aspect} - {LEFT, ""}, key=str.casefold)
        return replace(self, lesson=None, problems=problems, aspects=aspects, themes=themes, taught=None)

    def without(self, aspect: str) -> Self:
        problems = [name for name in self.problems if name != aspect]
        return replace(self, lesson=None, problems=problems, taught=None)

    def centre(self, rows: np.ndarray) -> np.ndarray:
        return unit(self.complaints.points[rows].sum(axis=0))

    def learnt_centre(self, name: str) -> np.ndarray | None:
        """The centre that the fit gave to the class of this name, if it has one."""
        points, numbers = _reader(self.model).classifier.nearness.centres
        own = points[np.array([*self.model.naming.classes, None])[numbers] == name]
        return own[0] if len(own) else None

    def edited_themes(self) -> list[Theme]:
        """Those that `aspectra topics` has renamed, or moved from the class that they were found in."""
        entries, themes = self.model.themes.entries, self.model.theme_list
        patterns = [each for each in self.model.themes.patterns if each.theme >= 0]
        moved = {entries[p.theme].name for p in patterns if p.home not in (-1, entries[p.theme].owner)}
        return [theme for theme in themes if (theme.renamed or theme.name in moved) and not theme.general]

    def typical(self, rows: np.ndarray, centre: np.ndarray | None = None) -> np.ndarray:
        """Each review's row that is nearest to a centre, by default the rows' own, and the nearest first."""
        cosines = self.complaints.points[rows] @ (self.centre(rows) if centre is None else centre)
        rows = rows[np.argsort(-cosines, kind="stable")]
        return rows[np.sort(np.unique(self.complaints.reviews[rows], return_index=True)[1])]

    def size(self, rows: np.ndarray) -> int:
        return len(np.unique(self.complaints.reviews[rows]))

    @cached_property
    def numbers(self) -> np.ndarray:
        """int[C]: each complaint's place in `problems`, or the one after them."""
        places = {name: number for number, name in enumerate(self.problems)}
        return np.fromiter(map(places.get, self.aspects, repeat(len(places))), int)

    @cached_property
    def cosines(self) -> np.ndarray:
        """float32[C, P + 1]: with the middle of each problem's complaints, and last the floor."""
        points = self.complaints.points
        cosines = points @ unit(totals(points, np.ones(len(points)), self.numbers, len(self.problems) + 1)).T
        cosines[:, -1] = FLOOR
        return cosines

    @cached_property
    def scores(self) -> np.ndarray:
        """float32[C, P + 1]: the classifier's or, after an edit, the cosines. Its own problem leads."""
        if self.taught:
            return self.taught[-1]
        classes = [*self.model.naming.classes]
        names = map(self.model.label_name, (*self.problems, LEFT))
        columns = [classes.index(name) if name in classes else -1 for name in names]
        scores = self.complaints.odds[:, columns] if self.lesson else SHARPNESS * self.cosines
        scores[np.arange(len(scores)), self.numbers] = scores.max(axis=1) + _LEAD * scores.std(axis=1)
        return scores

    def answered(self, problem: str, new: Mapping[int, bool]) -> Self:
        """After these reviews' answers. All since the last refit or edit are learnt from together."""
        prior, given, _ = self.taught or (self.scores, (), None)
        given = [*given, *(Answer(review, self.problems.index(problem), yes) for review, yes in new.items())]
        each = self.complaints
        said = Said(each.reviews, prior, each.points, each.words, each.negativity)
        scores = correction(said, given).scores(said)
        aspects = np.array([*self.problems, LEFT], object)[scores.argmax(axis=1)]
        aspects[self.aspects == ""] = ""
        themes, sure = np.where(aspects == self.aspects, self.themes, ""), softmax(scores, axis=1).max(axis=1)
        taught = prior, given, scores
        return replace(self, lesson=None, aspects=aspects, themes=themes, confidence=sure, taught=taught)

    def doubts(self, problem: str) -> Iterator[int]:
        """A complaint of each review that has one, starting with the reviews whose answer is least sure."""
        if not len(self.aspects):
            return iter(())
        scores = self.scores * (_SOFTNESS / (self.scores.std(axis=1).mean() + 1e-6))
        chances = softmax(scores, axis=1)[:, self.problems.index(problem)].clip(0, 0.99)
        chances[self.aspects == ""] = 0
        reviews = self.complaints.reviews
        doubt = np.abs(np.exp(np.bincount(reviews, np.log1p(-chances))) - 1 + _DOUBTFUL)
        doubt += _CHANCE * np.random.default_rng(self.model.settings.seed).random(len(doubt))
        rows = np.lexsort((-chances, reviews, doubt[reviews]))
        return iter(rows[np.diff(reviews[rows], prepend=-1) != 0].tolist())

    def counted(self, reviews: Sequence[Review]) -> tuple[Any, Found]:
        """A model and its spans, as the report takes them."""
        if self.lesson:
            return self.model, self.found
        aspects = np.full(len(self.found.aspects), len(self.problems), np.int32)
        confidence = self.found.confidence.copy()
        aspects[self.complaints.spans], confidence[self.complaints.spans] = self.numbers, self.confidence
        found = self.found._replace(aspects=aspects, confidence=confidence, themes=np.full(len(aspects), -1))
        return _Edited(self, reviews, found), found


class _Edited:
    """Stands in for the model until the refit, with what the report's estimates ask of one."""

    theme_list, general_aspect, other_aspect = (), None, LEFT

    def __init__(self, board: Board, reviews: Sequence[Review], found: Found) -> None:
        self._model, self._reviews, self._found = board.model, reviews, found
        self.aspects = [Aspect(name, True) for name in (*board.problems, LEFT)]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def current_name(self, name: str) -> str | None:
        return next((each.name for each in self.aspects if aspect_key(each.name) == aspect_key(name)), None)

    def with_annotations(self, annotations: Iterable[Any]) -> Self:
        return self

    def held_out(self, reviews: Sequence[Review]) -> tuple[np.ndarray, Found]:
        numbers = {review.text: number for number, review in enumerate(self._reviews)}
        fair = np.array([not self._model.trained_on(review.text) for review in reviews], bool)
        return fair, self._found.of_reviews(np.array([numbers[review.text] for review in reviews], int))


def _reader(model: FittedModel) -> SegmentModel:
    assert isinstance(model.model, SegmentModel)
    return model.model


def _followed_by(found: Found, more: Found) -> Found:
    later = np.repeat([False, True], [len(found.answered), len(more.answered)])
    return interleaved(found, more, later, False)


def _are_dropped(model: FittedModel, points: np.ndarray) -> np.ndarray:
    """Whether each point's nearest centre is that of something which the user dropped."""
    centres, classes = _reader(model).classifier.nearness.centres
    cosines = np.column_stack([points @ centres.T, np.full(len(points), FLOOR)])
    return np.append(classes == len(model.naming.classes), False)[cosines.argmax(axis=1)]


def _said(model: FittedModel, block: Sequence[Review], low: int, rows: np.ndarray, places: np.ndarray) -> Any:
    """The last five columns of `Complaints`, in a block from review `low` on. `rows` are their reviews."""
    batch, reader = model.vocabulary.batch([each.text for each in block]), _reader(model)
    shard, offsets = batch.shard, np.cumsum([0, *(len(each.text) for each in block)])[:-1]
    of_words = np.repeat(offsets, np.diff(shard.review_start))
    starts, ends = places.T + offsets[rows - low]
    first = np.searchsorted(shard.ends + of_words, starts, "right")
    last = np.searchsorted(shard.starts + of_words, ends)
    points, worded = np.zeros((len(first), model.space.dimensions), np.float32), first < last
    points[worded] = model.space.points(batch, Segments(first[worded], last[worded]))
    words = reader.features.matrix(shard, np.append(0, np.column_stack([first, last])))[1::2]
    words = sparse.csr_array(words / np.sqrt(words.power(2).sum(axis=1) + 1)[:, None])
    pieces = segments_of(pieces_of(shard, reader.config))
    middles = np.searchsorted(pieces.first, (first + last) // 2, "right") - 1
    inside = np.searchsorted(first, pieces.first, "right") > np.searchsorted(last, pieces.first, "right")
    inside &= ~model.space.are_bare(batch, pieces)
    own = Segments(pieces.first[inside], pieces.last[inside])
    odds, writers = reader.classifier.scores(batch, pieces)[middles], low + shard.review_of(own.first)
    return points, odds, words, model.space.points(batch, own).astype(np.float16), writers
