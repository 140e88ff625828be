"""The reviews behind the figures: as many as fit in the page, and all of them in the workbook."""

import datetime
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import orjson

from aspectra.formats.output import encodable
from aspectra.formats.spool import batches
from aspectra.pipeline.spans import SENTIMENT_OF
from aspectra.records import SENTIMENTS, Annotation, Span, aspect_key
from aspectra.report.counts import COMPLAINT, MEASURES, PRAISE, REQUEST, Block, column
from aspectra.report.quotes import readable
from aspectra.report.section import Section, Table

# What the page's list holds.
MOST_REVIEWS = 10_000
MOST_BYTES = 5_000_000
# Reviews whose words' topics are found at once.
_BATCH = 250
# A listed span's last number holds its sentiment's position, or 3 for none, and this bit for a request.
_REQUEST_BIT = 4


class Cell(NamedTuple):
    """The reviews behind a figure: of an item and measure, in a step of time, in a group, or in all."""

    item: int
    measure: int
    step: int | None = None
    place: tuple[int, int] | None = None


class Listing(NamedTuple):
    """Reviews as JSON that is safe inside a <script> element, and the names of their spans' aspects."""

    annotated: list[str]
    others: list[str]
    aspects: list[str]


class _Entry(NamedTuple):
    """A review for the list. A span is its start, end, aspect, theme's item or -1, and what it says."""

    facts: dict[str, Any]
    text: str
    spans: list[list[int]]
    gold: Annotation | None = None


class Reviews(Section):
    name = "reviews"
    title = "Reviews"

    def listing(self, quoted: Sequence[int], wanted: Mapping[Cell, int]) -> Listing:
        """The annotated reviews, the `quoted` ones, so many for each `wanted` cell, and a random sample."""
        subject = self.subject
        names = [subject.items[aspect].name for aspect in subject.items.aspects]
        marked = (span.aspect for gold in subject.gold for span in gold.spans)
        known = {aspect_key(name): name for name in reversed([*names, *marked])}
        names += sorted(set(known.values()) - set(names))
        self._aspects = {aspect_key(name): position for position, name in enumerate(names)}

        chosen, gold = (
            self._chosen(quoted, wanted),
            {each.text: ({"id": each.id}, subject.hidden(each.text)) for each in subject.gold},
        )
        entries = {}
        for block in subject.blocks:
            spans = self._spans(block)
            for row, text in enumerate(block.texts):
                if text in gold:
                    # An annotated review that is among the reviews too takes its facts from there.
                    gold[text] = self._facts(block, row), subject.shown(block, row)
                elif block.first + row in chosen:
                    own = spans[block.found.edges[row] : block.found.edges[row + 1]].tolist()
                    entries[block.first + row] = (
                        block.lots[row],
                        _Entry(self._facts(block, row), subject.shown(block, row), own),
                    )

        pairs = zip(subject.gold, subject.gold_predictions, strict=True)
        golden = [_Entry(*gold[each.text], self._numbers(spans), each) for each, spans in pairs]
        annotated = list(self._packed(golden, MOST_BYTES // 2).values())
        kept = [entries[number] for number in chosen if number in entries]
        packed = self._packed(
            [entry for _, entry in kept], MOST_BYTES - sum(len(r.encode()) for r in annotated)
        )
        return Listing(annotated, [packed[i] for i in sorted(packed, key=lambda i: kept[i][0])], names)

    def _chosen(self, quoted: Sequence[int], wanted: Mapping[Cell, int]) -> dict[int, None]:
        """Reviews' numbers, the most needed first. Each cell takes its reviews with the lowest lots."""
        subject = self.subject
        # Each step and group is a slice of the reviews; slice 0 has them all.
        sizes = [1, len(subject.calendar.starts), *(len(each.names) + 1 for each in subject.groupings)]
        starts, width = np.cumsum([0, *sizes]), len(subject.items) * len(MEASURES)

        def key(cell: Cell) -> int:
            part = starts[2 + cell.place[0]] + cell.place[1] if cell.place else 0
            return (part if cell.step is None else starts[1] + cell.step) * width + column(*cell[:2])

        # Key -1 is that of any review, for the random sample.
        keys, quotas = np.array(
            sorted([(-1, MOST_REVIEWS), *((key(cell), n) for cell, n in wanted.items())])
        ).T
        # A cell that is full takes only a lot below its `bar`.
        held, bars = np.empty((4, 0)), np.ones(len(keys))
        for block in subject.blocks:
            (rows, columns), everyone = block.marks.nonzero(), np.arange(len(block.ids))
            slices = [everyone * 0, subject.calendar.positions(block.days)]
            slices += [grouping.positions(block) for grouping in subject.groupings]
            found = [(everyone * 0, everyone)]
            for start, positions in zip(starts, slices, strict=False):
                own = (start + positions[rows]) * width + columns
                cells = np.searchsorted(keys, own).clip(max=len(keys) - 1)
                hit = (keys[cells] == own) & (positions[rows] >= 0)
                found.append((cells[hit], rows[hit]))
            cells, rows = np.concatenate(found, axis=1)
            lengths = np.array(list(map(len, block.texts)))[rows]
            listable = (lengths <= MOST_BYTES // 8) & (block.lots[rows] < bars[cells])
            held = np.hstack(
                [held, np.array([cells, block.lots[rows], block.first + rows, lengths])[:, listable]]
            )
            held = held[:, np.lexsort((held[1], held[0]))]
            ranks = np.arange(held.shape[1]) - np.searchsorted(held[0], held[0])
            within = ranks < quotas[held[0].astype(int)]
            held, ranks = held[:, within], ranks[within]
            full = held[:, ranks == quotas[held[0].astype(int)] - 1]
            bars[full[0].astype(int)] = full[1]

        # Every cell gets a part of its quota before any gets all, and the sample takes the room that is left.
        cells = held[0].astype(int)
        order = np.lexsort((held[1], np.where(cells > 0, (ranks + 1) / quotas[cells], 2)))
        chosen, room = dict.fromkeys(quoted), MOST_BYTES
        for number, length in held[2:, order].astype(int).T.tolist():
            if len(chosen) >= MOST_REVIEWS or room < 0:
                break
            room -= 0 if number in chosen else length
            chosen[number] = None
        return chosen

    def _facts(self, block: Block, row: int) -> dict[str, Any]:
        rating, day = float(block.ratings[row]), int(block.days[row])
        return {
            "n": block.first + row,
            "id": self.subject.shown_id(block, row),
            "rating": None if math.isnan(rating) else round(rating, 2),
            "date": datetime.date.fromordinal(day) if self.subject.calendar.holds(day) else None,
            "groups": [each.spelling(block.labels[each.number][row]) for each in self.subject.groupings],
        }

    def _spans(self, block: Block) -> np.ndarray:
        found = block.found
        themes = np.where(found.themes < 0, -1, self.subject.items.themes.start + found.themes)
        says = found.sentiments % 4 + _REQUEST_BIT * found.requests
        return np.column_stack([found.starts, found.ends, found.aspects, themes, says])

    def _numbers(self, spans: Sequence[Span]) -> list[list[int]]:
        items = self.subject.items
        themes = {items[theme].name: theme for theme in items.themes}
        return [
            [
                *(
                    span.start,
                    span.end,
                    self._aspects[aspect_key(span.aspect)],
                    themes.get(span.theme or "", -1),
                ),
                [*SENTIMENTS, None].index(span.sentiment) + _REQUEST_BIT * span.request,
            ]
            for span in spans
        ]

    def _packed(self, entries: Sequence[_Entry], room: int) -> dict[int, str]:
        """The entries by position, until one doesn't fit. One that would crowd out the rest is skipped."""
        packed: dict[int, Any] = {}
        largest = room // 4
        for batch in batches(enumerate(entries), _BATCH):
            topics = self.subject.model.word_topics([entry.text for _, entry in batch])
            for (position, entry), words in zip(batch, topics, strict=True):
                record = self._record(entry, words)
                if (size := len(record.encode())) > largest:
                    continue
                if (room := room - size) < 0:
                    return packed
                packed[position] = record
        return packed

    def _record(self, entry: _Entry, words: Sequence[tuple[int, int, int]]) -> str:
        text, moved = readable(entry.text)

        def placed(ranges: Sequence[Sequence[int]]) -> Sequence[Sequence[int]]:
            return ranges if text == entry.text else [(moved(a), moved(b), *rest) for a, b, *rest in ranges]

        record = entry.facts | {"text": encodable(text), "spans": placed(entry.spans)}
        record |= {"id": encodable(str(record["id"])), "words": _deltas(placed(words))}
        if gold := entry.gold:
            record["gold"] = {"spans": placed(self._numbers(gold.spans)), "unscored": placed(gold.unscored)}
        return script_json({key: value for key, value in record.items() if value is not None})

    def sheets(self) -> dict[str, Table]:
        facts = ("id", "date", "rating", "entity", *self.subject.by)
        lists = [
            f"{says}_{kind}" for says in ("complaint", "praise", "request") for kind in ("aspects", "themes")
        ]
        return {
            "reviews": Table((*facts, *lists, "text"), self._review_rows()),
            "spans": Table((*facts, "aspect", "theme", "sentiment", "request", "text"), self._span_rows()),
        }

    def _cells(self, block: Block, row: int) -> list[Any]:
        facts = self._facts(block, row)
        return [facts["id"], facts["date"], facts["rating"], *facts["groups"]]

    def _review_rows(self) -> Iterator[list[Any]]:
        items = self.subject.items
        for block in self.subject.blocks:
            for row, (start, stop) in enumerate(pairwise(block.marks.indptr.tolist())):
                marks = [divmod(mark, len(MEASURES)) for mark in block.marks.indices[start:stop].tolist()]
                names = [
                    "; ".join(items[item].name for item, says in marks if says == measure and item in kind)
                    for measure in (COMPLAINT, PRAISE, REQUEST)
                    for kind in (items.aspects, items.themes)
                ]
                yield [*self._cells(block, row), *names, self.subject.shown(block, row)]

    def _span_rows(self) -> Iterator[list[Any]]:
        items = self.subject.items
        for block in self.subject.blocks:
            spans = self._spans(block).tolist()
            for row, (first, last) in enumerate(pairwise(block.found.edges.tolist())):
                cells, text = self._cells(block, row), self.subject.shown(block, row)
                for start, end, aspect, theme, says in spans[first:last]:
                    names = items[aspect].name, items[theme].name if theme >= 0 else None
                    said = SENTIMENT_OF[says % _REQUEST_BIT], says >= _REQUEST_BIT
                    yield [*cells, *names, *said, text[start:end]]


def script_json(value: Any) -> str:
    """With no "<" left in it, nothing in the JSON can end its <script> element."""
    return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS).decode().replace("<", "\\u003c")


def _deltas(words: Sequence[Sequence[int]]) -> list[int]:
    """Each word's distance from the last, length and topic: small numbers, which halve the size."""
    numbers, position = [], 0
    for start, end, topic in words:
        if topic >= 0 and end > start:
            numbers += [start - position, end - start, topic]
            position = end
    return numbers
