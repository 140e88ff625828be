"""The export's complaints as a table, which an edit changes at once. A refit then draws it anew."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from aspectra.annotate.learner import Lesson
from aspectra.annotate.store import ConflictError
from aspectra.kernels.meaning import unit
from aspectra.models.answers import Answer, Said, correction
from aspectra.models.meaning.clusters import totals
from aspectra.models.segment.cuts import pieces_of, segments_of
from aspectra.models.segment.model import SegmentModel
from aspectra.pipeline.aspects import OTHER_ASPECT, Aspect
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.spans import Found, interleaved
from aspectra.records import Review, Span, aspect_key
from aspectra.report.counts import COMPLAINT, owners, sayings
from aspectra.text.shard import Segments

LEFT = OTHER_ASPECT
# Scores are this many times a cosine, and what is under no problem scores as if it had this cosine.
SHARPNESS, FLOOR = 12, 0.25
# The words that a centre can be put into.
_COMMON = 2000
# How far a complaint's own problem leads the others at least, in standard deviations of their scores.
_LEAD = 0.1
# Teaching asks of reviews with about this chance of a yes. The very least sure are often just odd.
_DOUBTFUL, _CHANCE = 0.5, 0.6
# It takes scores to have this spread, which is less than the model's, and so asks far from the line too.
_SOFTNESS = 1.2


class Complaints(NamedTuple):
    """What no edit changes. `spans` are their rows in a `Found`, and `odds` the classifier's scores."""

    spans: np.ndarray
    reviews: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    negativity: np.ndarray
    points: np.ndarray
    words: sparse.csr_array
    odds: np.ndarray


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
        labelled = model.with_annotations(lesson.annotations) if lesson.annotations else model
        whole, said = None, []
        # Bare verdicts such as "never again" name nothing to fix, so no problem may take them.
        general = np.array([theme.general for theme in labelled.theme_list] + [False])
        for block, found in labelled.stream_found(reviews, threads=threads):
            rows = np.flatnonzero(sayings(found)[:, COMPLAINT] & ~general[found.themes])
            places = owners(found)[rows], found.starts[rows], found.ends[rows]
            said.append(_said(model, [review.text for review in block], *places))
            done = len(whole.answered) if whole else 0
            whole = interleaved(whole, found, np.arange(done + len(block)) >= done, False) if whole else found
        assert whole
        rows = np.flatnonzero(sayings(whole)[:, COMPLAINT] & ~general[whole.themes])
        columns = owners(whole), whole.starts, whole.ends, whole.sentiment_confidence
        points, words, odds = zip(*said, strict=True)
        stacked = np.vstack(points), sparse.vstack(words, "csr"), np.vstack(odds)
        complaints = Complaints._make([rows, *(column[rows] for column in columns), *stacked])
        vague = model.general_aspect, model.other_aspect
        names = [LEFT if aspect.name in vague else aspect.name for aspect in labelled.aspects]
        aspects = np.array(names, object)[whole.aspects[rows]]
        aspects[(aspects == LEFT) & _are_dropped(model, complaints.points)] = ""
        themes = np.array([*labelled.theme_names, ""], object)[whole.themes[rows]]
        problems = sorted({*names} - {LEFT}, key=str.casefold)
        return cls(model, lesson, whole, complaints, problems, aspects, themes, whole.confidence[rows])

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
        return replace(
            self, lesson=None, problems=[name for name in self.problems if name != aspect], taught=None
        )

    def centre(self, rows: np.ndarray) -> np.ndarray:
        return unit(self.complaints.points[rows].sum(axis=0))

    def learnt_centre(self, name: str) -> np.ndarray | None:
        """The centre that the fit gave to the class of this name, if it has one."""
        assert isinstance(self.model.model, SegmentModel)
        (points, numbers), classes = (
            self.model.model.classifier.nearness.centres,
            [*self.model.naming.classes, None],
        )
        return next(
            (point for point, number in zip(points, numbers, strict=True) if classes[number] == name), None
        )

    def typical(self, rows: np.ndarray, centre: np.ndarray | None = None) -> np.ndarray:
        """Each review's row that is nearest to a centre, by default the rows' own, and the nearest first."""
        cosines = self.complaints.points[rows] @ (self.centre(rows) if centre is None else centre)
        rows = rows[np.argsort(-cosines, kind="stable")]
        return rows[np.sort(np.unique(self.complaints.reviews[rows], return_index=True)[1])]

    def size(self, rows: np.ndarray) -> int:
        return len(np.unique(self.complaints.reviews[rows]))

    def span(self, row: int) -> Span:
        return Span(
            int(self.complaints.starts[row]), int(self.complaints.ends[row]), self.aspects[row], "negative"
        )

    @property
    def common_words(self) -> tuple[list[str], np.ndarray]:
        return _common_words(self.model)

    @cached_property
    def numbers(self) -> np.ndarray:
        """int[C]: each complaint's place in `problems`, or the one after them."""
        places = {name: number for number, name in enumerate(self.problems)}
        return np.array([places.get(name, len(places)) for name in self.aspects], int)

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
        odds, classes = self.complaints.odds, [*self.model.naming.classes]
        if self.lesson:
            scores = odds[
                :, [classes.index(name) if name in classes else -1 for name in (*self.problems, LEFT)]
            ]
        else:
            scores = SHARPNESS * self.cosines
        scores[np.arange(len(scores)), self.numbers] = scores.max(axis=1) + _LEAD * scores.std(axis=1)
        return scores

    def answered(self, problem: str, new: Mapping[int, bool]) -> Self:
        """After these reviews' answers. All since the last refit or edit are learnt from together."""
        prior, given, _ = self.taught or (self.scores, (), None)
        given = [*given, *(Answer(review, self.problems.index(problem), yes) for review, yes in new.items())]
        _, reviews, _, _, negativity, points, words, _ = self.complaints
        said = Said(reviews, prior, points, words, negativity)
        scores = correction(said, given).scores(said)
        aspects = np.array([*self.problems, LEFT], object)[scores.argmax(axis=1)]
        aspects[self.aspects == ""] = ""
        themes, confidence = (
            np.where(aspects == self.aspects, self.themes, ""),
            softmax(scores, axis=1).max(axis=1),
        )
        return replace(
            self,
            lesson=None,
            aspects=aspects,
            themes=themes,
            confidence=confidence,
            taught=(prior, given, scores),
        )

    def doubts(self, problem: str) -> Iterator[int]:
        """A complaint of each review that has one, starting with the reviews whose answer is least sure."""
        if not len(self.aspects):
            return iter(())
        scores = self.scores * (_SOFTNESS / (self.scores.std(axis=1).mean() + 1e-6))
        chances = softmax(scores, axis=1)[:, self.problems.index(problem)].clip(0, 0.99) * (
            self.aspects != ""
        )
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


@lru_cache(maxsize=1)
def _common_words(model: FittedModel) -> tuple[list[str], np.ndarray]:
    """The commonest terms, and their points."""
    vocabulary = model.vocabulary
    words = [vocabulary.labels[term] for term in np.argsort(-vocabulary.term_counts, kind="stable")[:_COMMON]]
    return words, model.space.of_texts(words, vocabulary)


def _are_dropped(model: FittedModel, points: np.ndarray) -> np.ndarray:
    """Whether each point's nearest centre is that of something which the user dropped."""
    assert isinstance(model.model, SegmentModel)
    centres, classes = model.model.classifier.nearness.centres
    cosines = np.column_stack([points @ centres.T, np.full(len(points), FLOOR)])
    return np.append(classes == len(model.naming.classes), False)[cosines.argmax(axis=1)]


def _said(
    model: FittedModel, texts: Sequence[str], reviews: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """The points, words and scores of stretches of these texts. `reviews` says which text each lies in."""
    assert isinstance(model.model, SegmentModel)
    batch = model.vocabulary.batch(texts)
    shard, offsets = batch.shard, np.cumsum([0, *map(len, texts)])[:-1]
    of_words = np.repeat(offsets, np.diff(shard.review_start))
    first = np.searchsorted(shard.ends + of_words, starts + offsets[reviews], "right")
    last = np.searchsorted(shard.starts + of_words, ends + offsets[reviews])
    points, worded = np.zeros((len(first), model.space.dimensions), np.float32), first < last
    points[worded] = model.space.points(batch, Segments(first[worded], last[worded]))
    words = model.model.features.matrix(shard, np.append(0, np.column_stack([first, last])))[1::2]
    words = sparse.csr_array(words / np.sqrt(words.power(2).sum(axis=1) + 1)[:, None])
    pieces = segments_of(pieces_of(shard, model.model.config))
    middles = np.searchsorted(pieces.first, (first + last) // 2, "right") - 1
    return points, words, model.model.classifier.scores(batch, pieces)[middles]
