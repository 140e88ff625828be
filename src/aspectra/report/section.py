"""What a section of the report is, and what it is given."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from aspectra.records import Annotation, Span, aspect_key
from aspectra.report.checks import ThemeCheck
from aspectra.report.counts import ANY, COMPLAINT, MENTION, REQUEST
from aspectra.report.earlier import Earlier, Export
from aspectra.report.emerging import Namer, NewProblem
from aspectra.report.estimates import Estimates
from aspectra.report.groups import Grouping
from aspectra.report.periods import Calendar
from aspectra.report.quotes import Quotes, best_quotes, sample_spans
from aspectra.report.statistics import Share
from aspectra.report.tally import Tally
from aspectra.report.timeline import Timeline

# Fewer aspects than this make no ranking, so their themes are ranked.
_FEWEST_ASPECTS = 3
# With fewer complaining reviews than this, the order of the problems is mostly chance.
_FEWEST_TO_RANK = 20
# Fewer requests than this cluster by chance, unless they are this share of the reviews.
_FEWEST_REQUESTS, _LEAST_REQUESTED = 5, 0.02


class Table(NamedTuple):
    """A sheet of the workbook, and a list of objects in the JSON."""

    header: Sequence[str]
    rows: Iterable[Sequence[Any]]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]


@dataclass(kw_only=True)
class Subject(Tally):
    """What the report is about, with the counts and quotes that several sections use.

    `summaries` holds a language model's sentences on an aspect, each with the ids of reviews that bear it
    out, and `namer` has it name a group of remarks.
    `selection` says how the rows were chosen, and `duplicates` how many were left out as repeats.
    `arguments` and `model_file` name the reviews and the model in the page's suggested commands.
    """

    source: str = ""
    gold: Sequence[Annotation] = ()
    theme_checks: Sequence[ThemeCheck] = ()
    summaries: Mapping[str, Sequence[tuple[str, Sequence[str]]]] = field(default_factory=dict)
    selection: str = ""
    duplicates: int = 0
    arguments: str = "REVIEWS"
    model_file: str | None = "MODEL"
    period: str | None = None
    against: Export | datetime.date | None = None
    namer: Namer | None = None
    # What reading the reviews beside earlier ones found.
    new_problems: Mapping[int, NewProblem] = field(default_factory=dict)
    earlier: Earlier | None = None

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self)

    def share(self, item: int, measure: int) -> Share:
        return self.estimates.share(item, measure)

    def ranking(self, items: Iterable[int], measure: int = MENTION) -> list[int]:
        """Those of the items that any review counts for, the commonest first."""
        sizes = {item: (self.share(item, measure).value or 0, self.counts[item, measure]) for item in items}
        return sorted((item for item in sizes if any(sizes[item])), key=sizes.__getitem__, reverse=True)

    @cached_property
    def aspects(self) -> list[int]:
        return self.ranking(self.items.aspects)

    def themes(self, aspect: int = ANY, measure: int = COMPLAINT) -> list[int]:
        """Those that name something to act on, the commonest first."""
        specific = (theme for theme in self.items.themes if not self.items[theme].general)
        return self.ranking((t for t in specific if aspect in (ANY, self.items[t].aspect)), measure)

    @cached_property
    def problems(self) -> list[int]:
        """What is complained of, commonest first: aspects or, where an aspect says nothing, its themes."""
        aspects = self.ranking(self.items.aspects, COMPLAINT)
        few = sum(not self.items[aspect].general for aspect in aspects) < _FEWEST_ASPECTS
        rows = []
        for aspect in aspects:
            themes = self.themes(aspect)
            rows += themes if self.items[aspect].general or (few and len(themes) > 1) else [aspect]
        return self.ranking(rows, COMPLAINT)

    @property
    def ranked(self) -> bool:
        return bool(self.counts[self.items.everything, COMPLAINT] >= _FEWEST_TO_RANK)

    @cached_property
    def requested(self) -> list[int]:
        """The themes of requests, commonest first."""
        themes = zip(self.items.themes, self.model.theme_list, strict=False)
        asked = (item for item, theme in themes if theme.kind == "request")
        fewest = min(_FEWEST_REQUESTS, _LEAST_REQUESTED * self.reviews)
        return self.ranking((item for item in asked if self.counts[item, REQUEST] >= fewest), REQUEST)

    def names(self, item: int) -> tuple[str | None, str | None]:
        """An item's aspect and theme, as the tables give them."""
        name, aspect, theme, _ = self.items[item]
        return None if aspect == ANY else self.items[aspect].name, name if theme >= 0 else None

    @cached_property
    def calendar(self) -> Calendar:
        cut = self.against if isinstance(self.against, datetime.date) else None
        return Calendar(self.days, self.period, cut)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self, self.calendar, self.groupings[0])

    def level(self, item: int, measure: int, first: int, last: int) -> Share:
        """The share in the calendar's steps `first` through `last`."""
        hits, reviews = self.timeline.sums(item, measure, first, last)
        return self.estimates.parts(item, measure, [hits], [reviews])[0]

    @cached_property
    def groupings(self) -> list[Grouping]:
        """By entity, and then by each column of `by`."""
        return [Grouping(self, number, name) for number, name in enumerate([None, *self.by])]

    @cached_property
    def theme_fits(self) -> dict[int, tuple[int, int]]:
        """For each theme that someone checked: the spans that fitted, and all that were checked."""
        themes = {aspect_key(self.items[theme].name): theme for theme in self.items.themes}
        answers = defaultdict(list)
        for check in self.theme_checks:
            answers[aspect_key(check.theme)].append(check.fits)
        return {themes[key]: (sum(fits), len(fits)) for key, fits in answers.items() if key in themes}

    @property
    def cautions(self) -> list[str]:
        """What is wrong with the labels and checks that were given."""
        known = {aspect_key(theme.name) for theme in self.model.theme_list}
        lacking = sorted({check.theme for check in self.theme_checks if aspect_key(check.theme) not in known})
        caution = f"Checks of themes that the model lacks are left out: {', '.join(lacking)}."
        return self.estimates.evidence.cautions + [caution] * bool(lacking)

    @cached_property
    def pools(self) -> Quotes:
        return sample_spans(self)

    @cached_property
    def quotes(self) -> Quotes:
        return best_quotes(self, self.pools)

    def quote(self, item: int, measure: int = COMPLAINT) -> str | None:
        return next((quote.text for quote in self.quotes[item, measure]), None)

    @cached_property
    def description(self) -> dict[str, Any]:
        return self.model.describe()

    @cached_property
    def topics(self) -> list[dict[str, Any]]:
        """Every topic's id, share and words, with its aspect's position, or None if it has no aspect."""
        index = {self.items[aspect].name: aspect for aspect in self.items.aspects}
        owned = [(index[aspect["name"]], aspect["topics"]) for aspect in self.description["aspects"]]
        groups = [*owned, (None, self.description["unassigned"])]
        return [{**topic, "aspect": aspect} for aspect, topics in groups for topic in topics]

    @cached_property
    def gold_predictions(self) -> list[list[Span]]:
        return self.model.extract([annotation.text for annotation in self.gold])


class Section:
    """A part of the report. It may read `subject.blocks` as often as it likes, but keeps only bounded sums.

    The page draws it with `templates/sections/<name>.html` or, if there is no such file, as its tables.
    """

    name: ClassVar[str]
    title: ClassVar[str]

    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def applies(self) -> bool:
        """Whether the reviews have what the section needs."""
        return True

    def tables(self) -> dict[str, Table]:
        return {}

    def sheets(self) -> dict[str, Table]:
        """Tables that grow with the reviews, which only the workbook holds."""
        return {}
