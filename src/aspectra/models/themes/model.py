"""The fitted themes, and the step that gives spans theirs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from aspectra.config import check_arrays
from aspectra.engine.base import State
from aspectra.kernels.meaning import nearest, unit
from aspectra.models.base import SpanTable
from aspectra.models.meaning.space import Space
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments
from aspectra.text.vocabulary import Vocabulary

# What a span does. The first three are numbered as the sentiments are.
COMPLAINT, NEITHER, PRAISE, REQUEST = STANCES = range(4)
KINDS = ("complaint", "any", "praise", "request")
GENERAL, FOUND, DEFINED = "general", "found", "defined"


class Entry(NamedTuple):
    """A theme. `owner` is the class whose aspect it is shown under, and `origin` GENERAL, FOUND or DEFINED.

    `reviews` and `complaints` count the sampled reviews that have a span, and a complaint, under it.
    `renamed` says that the user chose the name. `kind` is the one of KINDS for most of its spans' stance.
    """

    name: str
    owner: int
    origin: str
    phrases: Sequence[str] = ()
    reviews: int = 0
    complaints: int = 0
    renamed: bool = False
    kind: str = "any"


class Pattern(NamedTuple):
    """One way to recognise a theme, by a centre. Edits change only `theme`, which is -1 once it is dropped.

    home     the class of the spans that it takes, or -1 for any
    stances  the stances of the spans that it takes
    bar      the least cosine with its centre
    claims   lists of words: a span that holds all of one list is taken, however far it is
    """

    theme: int
    home: int
    stances: Sequence[int]
    bar: float
    claims: Sequence[Sequence[str]] = ()


def stances_of(spans: SpanTable) -> np.ndarray:
    return np.where(spans.requests, REQUEST, np.where(spans.sentiments < 0, NEITHER, spans.sentiments))


@dataclass(frozen=True, eq=False)
class Themes:
    """`centres` has a unit row for each pattern. `sampled` counts all reviews, and unthemed complaints."""

    space: Space
    vocabulary: Vocabulary
    entries: Sequence[Entry]
    patterns: Sequence[Pattern]
    centres: np.ndarray
    sampled: Sequence[int] = (0, 0)

    def __call__(self, batch: Batch, spans: SpanTable) -> SpanTable:
        """The step. Neighbours that say the same of one class are read together."""
        if not self.patterns:
            return spans
        heads, runs = spans.runs(batch.shard, spans.aspects, stances_of(spans))
        homes = np.array([pattern.home for pattern in self.patterns])
        allowed = (homes == np.arange(spans.aspects.max(initial=0) + 1)[:, None]) | (homes < 0)
        patterns = self.matches(batch, runs, spans.aspects[heads], stances_of(spans)[heads], allowed)
        return spans._replace(themes=np.repeat(patterns, np.diff(heads, append=len(spans.aspects))))

    def matches(
        self, batch: Batch, runs: Segments, groups: np.ndarray, stances: np.ndarray, allowed: np.ndarray
    ) -> np.ndarray:
        """int32: each run's pattern, or -1, among those with allowed[its group, pattern]."""
        takes = np.array(
            [[stance in pattern.stances for pattern in self.patterns] for stance in STANCES], bool
        )
        allowed = (allowed[:, None] & takes).reshape(len(STANCES) * len(allowed), len(self.patterns))
        groups, points = len(STANCES) * groups + stances, self.space.points(batch, runs)
        bars = np.array([pattern.bar for pattern in self.patterns] + [np.inf])
        chosen = np.full(len(groups), -1, np.int32)
        # The user's own themes choose first.
        defined = np.array([entry.origin == DEFINED for entry in self.entries] + [False])[self.theme_of[:-1]]
        claimed = self._claimed(batch, runs)
        for turn in filter(np.any, (defined, ~defined)):
            best, cosines = nearest(points, groups, self.centres, allowed & turn)
            best[cosines < bars[best]] = -1
            rows, patterns = claimed[:, (allowed & turn)[groups[claimed[0]], claimed[1]]]
            order = np.argsort(np.einsum("sd,sd->s", points[rows], self.centres[patterns]), kind="stable")
            best[rows[order]] = patterns[order]
            chosen = np.where(chosen < 0, best, chosen)
        return chosen

    @cached_property
    def theme_of(self) -> np.ndarray:
        """Each pattern's theme, and then -1."""
        return np.array([pattern.theme for pattern in self.patterns] + [-1], np.int32)

    def owners(self, classes: np.ndarray, patterns: np.ndarray) -> np.ndarray:
        """The class that each span is shown under: its own, unless the user has put its theme elsewhere."""
        owners = np.array([entry.owner for entry in self.entries] + [-1], np.int32)[self.theme_of[patterns]]
        return np.where(owners >= 0, owners, classes)

    def without(self, dropped: Sequence[int]) -> Self:
        """The rest, the general one last. A dropped theme's patterns stay, and give their spans none."""
        kept = sorted(
            {*range(len(self.entries))} - {*dropped}, key=lambda n: (self.entries[n].origin == GENERAL, n)
        )
        numbers = {old: new for new, old in enumerate(kept)}
        patterns = [pattern._replace(theme=numbers.get(pattern.theme, -1)) for pattern in self.patterns]
        return replace(self, entries=[self.entries[number] for number in kept], patterns=patterns)

    def typicality(self, texts: Sequence[str], themes: np.ndarray) -> np.ndarray:
        """float32[R]: the cosine of each whole text's words with the nearest centre of its theme, from 0."""
        points, allowed = self.space.plain.of_texts(texts, self.vocabulary), np.arange(len(self.entries))
        centres = unit(self.centres[:, : points.shape[1]])
        return nearest(points, themes, centres, allowed[:, None] == self.theme_of[:-1])[1].clip(0, 1)

    def _claimed(self, batch: Batch, runs: Segments) -> np.ndarray:
        """int[2, n]: pairs of a run and a pattern, where the run holds all the words of one of its claims."""
        stems, needs, owners = self._claims
        if not stems or not batch.words:
            return np.zeros((2, 0), int)
        of_form = np.array(
            [stems.get(key, -1) for key in self.vocabulary.analyser.keys(batch.words.forms)], int
        )
        words = np.flatnonzero(of_form[batch.words.numbers] >= 0)
        rows = np.searchsorted(runs.first, words, "right") - 1
        inside = words < np.append(runs.last, 0)[rows]
        places = rows[inside], of_form[batch.words.numbers[words[inside]]]
        held = sparse.csr_array((np.ones(inside.sum(), bool), places), (len(runs.first), len(stems)))
        hits = (held.astype(int) @ needs).tocoo()
        whole = hits.data == needs.sum(axis=0)[hits.col]
        return np.array([hits.row[whole], owners[hits.col[whole]]], int)

    @cached_property
    def _claims(self) -> tuple[dict[str, int], sparse.csr_array, np.ndarray]:
        """The claims' stems, a column of those for each claim, and each claim's pattern."""
        claims = [(number, claim) for number, pattern in enumerate(self.patterns) for claim in pattern.claims]
        stems: dict[str, int] = {}
        places = [
            (stems.setdefault(key, len(stems)), column)
            for column, (_, claim) in enumerate(claims)
            for key in sorted(set(self.vocabulary.analyser.keys(claim)))
        ]
        rows, columns = np.array(places, int).reshape(-1, 2).T
        needs = sparse.csr_array((np.ones(len(rows), int), (rows, columns)), (len(stems), len(claims)))
        return stems, needs, np.array([number for number, _ in claims], int)

    def state(self) -> tuple[dict[str, Any], State]:
        entries, patterns = ([each._asdict() for each in some] for some in (self.entries, self.patterns))
        return {"entries": entries, "patterns": patterns, "sampled": list(self.sampled)}, {
            "centres": self.centres
        }

    @classmethod
    def restore(
        cls, values: dict[str, Any], arrays: State, space: Space, vocabulary: Vocabulary, n_classes: int
    ) -> Self:
        entries = [Entry(**entry) for entry in values["entries"]]
        patterns = [Pattern(**pattern) for pattern in values["patterns"]]
        check_arrays(arrays, {"centres": ((len(patterns), space.dimensions), "f4")})
        if not (
            all(isinstance(entry.name, str) and entry.owner in range(n_classes) for entry in entries)
            and all(p.theme in range(-1, len(entries)) and p.home in range(-1, n_classes) for p in patterns)
            and all(np.isfinite(pattern.bar) for pattern in patterns)
        ):
            raise ValueError("a theme points outside the model")
        return cls(space, vocabulary, entries, patterns, arrays["centres"], values["sampled"])
