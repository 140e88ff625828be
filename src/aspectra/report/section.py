"""What a section of the report is, and what it is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from aspectra.pipeline.model import FittedModel
from aspectra.records import Annotation, Span
from aspectra.report.tally import Block, Tally
from aspectra.report.voices import Voice, VoiceCollector


class Table(NamedTuple):
    """A summary table: a sheet of the workbook, and a list of objects in the JSON."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


class Finding(NamedTuple):
    """A headline for the first screen, such as "Most complaints", service, "in 21% of reviews"."""

    label: str
    aspect: int
    detail: str


@dataclass
class Subject:
    """What the report is about, with the counts and quotes that several sections use.

    Sections refer to an aspect by its position in `names`.
    """

    model: FittedModel
    source: str = ""
    gold: Sequence[Annotation] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        self.names = [aspect.name for aspect in self.model.aspects]
        self.index = {name: position for position, name in enumerate(self.names)}
        self.tally = Tally(len(self.names))
        self._collector = VoiceCollector(self.index, self.seed)

    def add(self, block: Block) -> None:
        self.tally.add(block)
        self._collector.add(block)

    @cached_property
    def voices(self) -> dict[tuple[int, int], Voice]:
        return self._collector.voices(self.model)

    @cached_property
    def description(self) -> dict[str, Any]:
        return self.model.describe()

    @cached_property
    def topics(self) -> list[dict[str, Any]]:
        """Every topic's id, share and words, with its aspect's position, or None if it has no aspect."""
        owned = [(self.index[aspect["name"]], aspect["topics"]) for aspect in self.description["aspects"]]
        groups = [*owned, (None, self.description["unassigned"])]
        return [{**topic, "aspect": aspect} for aspect, topics in groups for topic in topics]

    @cached_property
    def gold_predictions(self) -> list[list[Span]]:
        return self.model.extract([annotation.text for annotation in self.gold])


class Section:
    """A part of the report. It sees each block of reviews once, and must keep only bounded sums of it.

    The page draws it with `templates/sections/<name>.html` or, if there is no such file, as its tables.
    """

    name: ClassVar[str]
    title: ClassVar[str]

    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def add(self, block: Block) -> None:
        """Count a block of reviews. Everything else is called only after the last one."""

    def applies(self) -> bool:
        """Whether the reviews had what the section needs."""
        return True

    def tables(self) -> dict[str, Table]:
        return {}

    def findings(self) -> list[Finding]:
        return []
