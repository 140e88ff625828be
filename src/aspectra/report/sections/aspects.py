"""Each aspect in depth: its themes, words and typical quotes."""

from typing import Any

from aspectra.report.counts import PRAISE, REQUEST
from aspectra.report.quotes import SENTIMENT
from aspectra.report.section import Section, Table


class Aspects(Section):
    name = "aspects"
    title = "Every aspect"

    def applies(self) -> bool:
        return bool(self.subject.aspects)

    def words(self, aspect: int) -> list[str]:
        name = self.subject.items[aspect].name
        return next(
            (each["words"] for each in self.subject.description["aspects"] if each["name"] == name), []
        )

    def themes(self, aspect: int, measure: int) -> list[int]:
        subject, items = self.subject, self.subject.items
        themes = subject.ranking((theme for theme in items.themes if items[theme].aspect == aspect), measure)
        if measure == REQUEST:
            return [theme for theme in themes if theme in subject.requested]
        return [t for t in themes if measure != PRAISE or not subject.model.states_fault(items[t].name)]

    def subtopics(self, aspect: int) -> list[tuple[dict[str, Any], float]]:
        """The aspect's topics, largest first, each with its share of the aspect."""
        topics = [topic for topic in self.subject.topics if topic["aspect"] == aspect and topic["share"] > 0]
        total = sum(topic["share"] for topic in topics)
        return [(topic, topic["share"] / total) for topic in sorted(topics, key=lambda t: -t["share"])]

    def tables(self) -> dict[str, Table]:
        quotes: list[tuple[str, ...]] = []
        words: list[tuple[str, ...]] = []
        for aspect in self.subject.aspects:
            name = self.subject.items[aspect].name
            if own := self.words(aspect):
                words.append((name, "any", ", ".join(own)))
            for measure, sentiment in SENTIMENT.items():
                voice = self.subject.voices[aspect, measure]
                quotes += [(name, sentiment, quote.text, quote.review_id) for quote in voice.quotes]
                if voice.words:
                    words.append((name, sentiment, ", ".join(voice.words)))
        return {
            "quotes": Table(("aspect", "sentiment", "quote", "review_id"), quotes),
            "words": Table(("aspect", "sentiment", "words"), words),
        }
