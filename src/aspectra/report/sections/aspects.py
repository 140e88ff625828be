"""Each aspect in depth: its themes, words and typical quotes."""

from typing import Any

import numpy as np

from aspectra.pipeline.baseline import Sentences
from aspectra.report.counts import COMPLAINT, PRAISE, REQUEST
from aspectra.report.quotes import SENTIMENT
from aspectra.report.section import Section, Table
from aspectra.report.statistics import LEVEL, contrast, p_value

_WORDS, _OPPOSITE = 8, {COMPLAINT: PRAISE, PRAISE: COMPLAINT}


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

    def side_words(self, aspect: int, measure: int) -> list[str]:
        """The words that mark an aspect's complaints out from its praise, or the other way round."""
        own, others = (self.subject.pools.get((aspect, m), []) for m in (measure, _OPPOSITE.get(measure, -1)))
        if not (own and others):
            return []
        said = Sentences.of([quote.text for quote in own + others], self.subject.model.vocabulary.analyser)
        hits, all_hits, total = said.counts(said.reviews < len(own)), said.counts(), len(own + others)
        evidence = contrast(hits, len(own), all_hits, total) * (hits * total > all_hits * len(own))
        best = np.argsort(-evidence, kind="stable")[:_WORDS]
        return [said.spellings[word] for word in best if p_value(evidence[word]) < LEVEL]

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
                quotes += [
                    (name, sentiment, q.text, q.review_id) for q in self.subject.quotes[aspect, measure]
                ]
                if own := self.side_words(aspect, measure):
                    words.append((name, sentiment, ", ".join(own)))
        return {
            "quotes": Table(("aspect", "sentiment", "quote", "review_id"), quotes),
            "words": Table(("aspect", "sentiment", "words"), words),
        }
