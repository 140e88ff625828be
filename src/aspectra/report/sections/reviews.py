"""The reviews behind the figures: as many as fit in the page, and all of them in the workbook."""

import datetime
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import orjson

from aspectra.formats.output import encodable
from aspectra.formats.spool import batches
from aspectra.pipeline.spans import SENTIMENT_OF
from aspectra.records import Review, Span, aspect_key
from aspectra.report.links import Links
from aspectra.report.marks import SIGNS, palette
from aspectra.report.quotes import readable
from aspectra.report.section import Section, Table

# What the page's list holds.
MOST_REVIEWS, MOST_BYTES = 10_000, 5_000_000
# Reviews whose words' topics are found at once.
_BATCH = 500
# A span is its start, end, aspect, theme's item or -1, and what it says: its sentiment's position in
# SENTIMENT_OF, and this much more for a request.
_REQUEST = 4
_SAYS = {"complaint": (0, _REQUEST), "praise": (2, 2 + _REQUEST), "request": range(_REQUEST, 2 * _REQUEST)}

# A review as the page's script reads it.
Entry = dict[str, Any]


class Reviews(Section):
    name, title = "reviews", "Reviews"

    def _entries(self, is_wanted: Callable[[int, Review], bool]) -> Iterator[tuple[Review, float, Entry]]:
        """Some of the reviews, each with its lot."""
        subject = self.subject
        for block in subject.blocks:
            found, dated = block.found, subject.timeline.positions(block) >= 0
            themes = np.where(found.themes < 0, -1, subject.items.themes.start + found.themes)
            says = found.sentiments % len(SENTIMENT_OF) + _REQUEST * found.requests
            spans = np.column_stack([found.starts, found.ends, found.aspects, themes, says])
            for row, review in enumerate(block.reviews):
                if is_wanted(block.first + row, review):
                    rating = float(block.ratings[row])
                    entry = {
                        "n": block.first + row,
                        "id": subject.shown_id(review.id),
                        "rating": None if math.isnan(rating) else round(rating, 2),
                        "date": datetime.date.fromordinal(block.days[row]) if dated[row] else None,
                        "groups": [
                            each.spelling(block.labels[each.number][row]) for each in subject.groupings
                        ],
                        "text": subject.shown(review.text, review.author),
                        "spans": spans[found.edges[row] : found.edges[row + 1]].tolist(),
                    }
                    yield review, block.lots[row], entry

    def listing(self, links: Links) -> tuple[list[str], list[str]]:
        """As JSON: the annotated reviews, and in random order the linked ones with a sample of the rest."""
        subject, chosen = self.subject, links.chosen(MOST_REVIEWS, MOST_BYTES)
        gold = {each.text: {"id": each.id, "text": subject.shown(each.text)} for each in subject.gold}
        entries, lots = {}, {}
        for review, lot, entry in self._entries(
            lambda number, review: number in chosen or review.text in gold
        ):
            if review.text in gold:
                gold[review.text] = entry  # An annotated review that is among the reviews has their facts.
            else:
                entries[entry["n"]], lots[entry["n"]] = entry, lot
        marked = {}
        for number, (each, spans) in enumerate(zip(subject.gold, subject.gold_predictions, strict=True)):
            truth = {"spans": self._numbers(each.spans), "unscored": each.unscored}
            marked[number] = gold[each.text] | {"spans": self._numbers(spans), "gold": truth}
        annotated = list(self._packed(marked, MOST_BYTES // 2).values())
        room = MOST_BYTES - sum(len(record.encode()) for record in annotated)
        others = self._packed({number: entries[number] for number in chosen if number in entries}, room)
        return annotated, [others[number] for number in sorted(others, key=lots.__getitem__)]

    @cached_property
    def _aspects(self) -> list[str]:
        """The report's, and then any others that the annotated reviews use."""
        names = [self.subject.items[aspect].name for aspect in self.subject.items.aspects]
        marked = (span.aspect for gold in self.subject.gold for span in gold.spans)
        known = {aspect_key(name): name for name in reversed([*names, *marked])}
        return names + sorted(set(known.values()) - set(names))

    def legend(self) -> str:
        """As JSON: what the numbers in the listing stand for."""
        subject = self.subject
        legend = {
            "aspects": list(map(encodable, self._aspects)),
            "themes": {theme: encodable(subject.items[theme].name) for theme in subject.items.themes},
            "topics": {topic["id"]: [topic["aspect"], topic["words"][:3]] for topic in subject.topics},
            "signs": SIGNS,
            "colours": len(palette()),
            "language": subject.model.vocabulary.language,
        }
        return _script_json(legend)

    def _numbers(self, spans: Sequence[Span]) -> list[list[int]]:
        aspects = {aspect_key(name): position for position, name in enumerate(self._aspects)}
        themes = {self.subject.items[theme].name: theme for theme in self.subject.items.themes}
        numbers = []
        for span in spans:
            aspect, theme = aspects[aspect_key(span.aspect)], themes.get(span.theme or "", -1)
            says = SENTIMENT_OF.index(span.sentiment) + _REQUEST * span.request
            numbers.append([span.start, span.end, aspect, theme, says])
        return numbers

    def _packed(self, entries: dict[int, Entry], room: int) -> dict[int, str]:
        """The entries, until one doesn't fit. One that would crowd out the rest is skipped."""
        packed, largest = dict[int, str](), room // 4
        for batch in batches(entries, _BATCH):
            topics = self.subject.model.word_topics([entries[number]["text"] for number in batch])
            for number, words in zip(batch, topics, strict=True):
                record = _record(entries[number], words)
                if (size := len(record.encode())) > largest:
                    continue
                if (room := room - size) < 0:
                    return packed
                packed[number] = record
        return packed

    def sheets(self) -> dict[str, Table]:
        facts = ("id", "date", "rating", "entity", *self.subject.by)
        lists = [f"{says}_{kind}" for says in _SAYS for kind in ("aspects", "themes")]
        return {
            "reviews": Table((*facts, *lists, "text"), self._review_rows()),
            "spans": Table((*facts, "aspect", "theme", "sentiment", "request", "text"), self._span_rows()),
        }

    def _rows(self) -> Iterator[tuple[list[Any], str, list[list[int]]]]:
        """Every review's facts, text and spans."""
        for *_, each in self._entries(lambda *_: True):
            yield [each["id"], each["date"], each["rating"], *each["groups"]], each["text"], each["spans"]

    def _review_rows(self) -> Iterator[list[Any]]:
        items = self.subject.items
        for facts, text, spans in self._rows():
            for kind in _SAYS.values():
                said = {item for _, _, *own, says in spans if says in kind for item in own}
                for family in (items.aspects, items.themes):
                    facts.append("; ".join(items[item].name for item in sorted(said) if item in family))
            yield [*facts, text]

    def _span_rows(self) -> Iterator[list[Any]]:
        items = self.subject.items
        for facts, text, spans in self._rows():
            for start, end, aspect, theme, says in spans:
                names = items[aspect].name, items[theme].name if theme >= 0 else None
                yield [*facts, *names, SENTIMENT_OF[says % _REQUEST], says >= _REQUEST, text[start:end]]


def _record(entry: Entry, words: Sequence[tuple[int, int, int]]) -> str:
    text, moved = readable(entry["text"])

    def placed(ranges: Sequence[Sequence[int]]) -> Sequence[Sequence[int]]:
        return ranges if text == entry["text"] else [(moved(a), moved(b), *rest) for a, b, *rest in ranges]

    # Each word's distance from the last, length and topic: small numbers, which halve the size.
    deltas, position = [], 0
    for start, end, topic in placed(words):
        if topic >= 0 and end > start:
            deltas += [start - position, end - start, topic]
            position = end
    record = entry | {"id": encodable(str(entry["id"])), "text": encodable(text), "words": deltas}
    record["spans"] = placed(entry["spans"])
    if "gold" in entry:
        record["gold"] = {key: placed(ranges) for key, ranges in entry["gold"].items()}
    return _script_json({key: value for key, value in record.items() if value is not None})


def _script_json(value: Any) -> str:
    """With no "<" left in it, nothing in the JSON can end its <script> element."""
    return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS).decode().replace("<", "\\u003c")
