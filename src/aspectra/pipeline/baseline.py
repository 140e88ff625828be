"""What a model remembers of the reviews that it was fitted on, for later ones to be compared with.

It is all numbers: no text, and no word that only one review has.
"""

import datetime
import zlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from aspectra.engine.base import State
from aspectra.pipeline.spans import Found
from aspectra.records import Review
from aspectra.text.shard import PAUSE
from aspectra.text.vocabulary import Analyser

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Dates = Iterable[datetime.date | None]


def checksums(texts: Iterable[str]) -> np.ndarray:
    return np.array([zlib.crc32(text.encode(errors="replace")) for text in texts], np.int64)


def _period(dates: Dates) -> tuple[datetime.date | None, datetime.date | None]:
    """An export can hold a few dates that are placeholders or slips, so these are not its very ends."""
    days = sorted(filter(None, dates))
    return (days[len(days) // 200], days[-1 - len(days) // 200]) if days else (None, None)


class Sentences(NamedTuple):
    """S sentences as sets of W words, without stop words. A word stands for all the forms of its stem.

    reviews       int64[S]
    starts, ends  int32[S]       offsets into the review's text
    holds         float32[S, W]  1 where a sentence has a word
    words         int64[W]       the checksum of each stem
    spellings     the commonest form of each
    """

    reviews: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    holds: "csr_array"
    words: np.ndarray
    spellings: list[str]

    @classmethod
    def of(cls, texts: Sequence[str], analyser: Analyser) -> Self:
        from scipy.sparse import csr_array  # Extraction loads this file, and needs no SciPy.

        split = analyser.words(texts)
        opens = split.gaps >= PAUSE
        first = np.flatnonzero(opens)
        last = np.append(first, len(opens))[1:] - 1

        forms = np.argsort(-np.bincount(split.numbers, minlength=len(split.forms)), kind="stable")
        # A code such as "A123" means nothing, though its pieces have vectors.
        wordy = np.array([not any(map(str.isdigit, form)) for form in split.forms], bool)
        forms = forms[(np.array(analyser.content(split.forms), bool) & wordy)[forms]]
        stems = checksums(analyser.keys([split.forms[form] for form in forms]))
        words, commonest, numbers = np.unique(stems, return_index=True, return_inverse=True)
        word_of = np.full(len(split.forms), -1)
        word_of[forms] = numbers

        columns = word_of[split.numbers]
        cells = (opens.cumsum() - 1)[columns >= 0], columns[columns >= 0]
        holds = csr_array((np.ones(len(cells[0]), bool), cells), (len(first), len(words)))
        reviews = np.searchsorted(split.review_start, first, "right") - 1
        spellings = [split.forms[form] for form in forms[commonest]]
        return cls(reviews, split.starts[first], split.ends[last], holds.astype(np.float32), words, spellings)

    def counts(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """int64[W]: the reviews that have each word in one of the chosen sentences."""
        rows, columns = self.holds[chosen].nonzero()
        pairs = np.unique(self.reviews[chosen][rows] * len(self.words) + columns)
        return np.bincount(pairs % max(len(self.words), 1), minlength=len(self.words))


class Baseline(NamedTuple):
    """The complaints and the words of the fit's sample. In a survey, `reviews` counts people.

    length       the mean number of characters in their spans
    n_patterns   the theme patterns up to the last one in use, since an edit may add more
    complaints   int32[C, 3]  a review's number, with the class and the theme pattern of a complaint in it.
                              Edits change neither, and a review counts once in two aspects that are merged.
    words        int64[W]     checksums of the stems that two reviews or more have, in order
    word_counts  int64[W]     those reviews
    all_words    their sum, with the stems that were left out
    """

    reviews: int
    first: datetime.date | None
    last: datetime.date | None
    length: float
    all_words: int
    n_patterns: int
    complaints: np.ndarray
    words: np.ndarray
    word_counts: np.ndarray

    @classmethod
    def of(cls, reviews: Sequence[Review], found: Found, analyser: Analyser, dates: Dates) -> Self:
        said = np.flatnonzero(found.answered).tolist()
        people: dict[str | int, int] = {}
        person = np.zeros(len(reviews), np.int32)
        person[said] = [people.setdefault(reviews[row].respondent or row, len(people)) for row in said]
        rows = np.repeat(np.arange(len(reviews)), np.diff(found.edges))
        spans = np.column_stack([person[rows], found.classes, found.patterns]).astype(np.int32)
        complaints = np.unique(spans[(found.sentiments == 0) & found.answered[rows]], axis=0)

        sentences = Sentences.of([reviews[row].text for row in said], analyser)
        counts = sentences.counts()
        return cls(
            len(people),
            *_period(dates),
            int((found.ends - found.starts).sum()) / max(len(said), 1),
            int(counts.sum()),
            int(found.patterns.max(initial=-1)) + 1,
            complaints,
            sentences.words[counts > 1],
            counts[counts > 1],
        )

    def counts_of(self, words: np.ndarray) -> np.ndarray:
        """float64[W]: the reviews that had each of these words. One that isn't kept had none or one."""
        counts = np.full(len(words), 0.5)
        _, asked, kept = np.intersect1d(words, self.words, assume_unique=True, return_indices=True)
        counts[asked] = self.word_counts[kept]
        return counts

    def state(self) -> tuple[dict[str, Any], State]:
        values: dict[str, Any] = dict(zip(self._fields[:-3], self, strict=False))
        values |= {"first": self.first and str(self.first), "last": self.last and str(self.last)}
        words = np.array([self.words, self.word_counts], np.uint32)
        return values, {"complaints": self.complaints, "words": words}

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: State) -> Self:
        first, last = (values[end] and datetime.date.fromisoformat(values[end]) for end in ("first", "last"))
        sizes = float(values["length"]), int(values["all_words"]), int(values["n_patterns"])
        complaints, (words, counts) = arrays["complaints"].reshape(-1, 3), arrays["words"].astype(np.int64)
        return cls(int(values["reviews"]), first, last, *sizes, complaints, words, counts)
