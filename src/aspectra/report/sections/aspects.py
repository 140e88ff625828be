"""Each aspect in depth: its themes, words and typical quotes."""

from functools import cached_property
from typing import Any

import numpy as np

from aspectra.pipeline.baseline import Sentences
from aspectra.report.counts import COMPLAINT, PRAISE, REQUEST
from aspectra.report.quotes import SENTIMENT
from aspectra.report.section import Section, Table
from aspectra.report.statistics import LEVEL, contrast, p_value

_WORDS = 8


class Aspects(Section):
    name, title = "aspects", "Every aspect"

    def applies(self) -> bool:
        return bool(self.subject.aspects)

    @cached_property
    def side_words(self) -> dict[tuple[int, int], list[str]]:
        """By aspect and side: the words that mark its complaints out from its praise, or the reverse."""
        subject, found = self.subject, {}
        for aspect in subject.aspects:
            bad, good = (
                [quote.text for quote in subject.pools.get((aspect, side), [])]
                for side in (COMPLAINT, PRAISE)
            )
            if not (bad and good):
                continue
            said, total = Sentences.of(bad + good, subject.model.vocabulary.analyser), len(bad + good)
            all_hits, in_bad = said.counts(), said.counts(said.reviews < len(bad))
            for side, hits, size in ((COMPLAINT, in_bad, len(bad)), (PRAISE, all_hits - in_bad, len(good))):
                evidence = contrast(hits, size, all_hits, total) * (hits * total > all_hits * size)
                best = np.argsort(-evidence, kind="stable")[:_WORDS]
                found[aspect, side] = [
                    said.spellings[word] for word in best if p_value(evidence[word]) < LEVEL
                ]
        return found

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
        subject, quotes, words = self.subject, [], []
        described = {each["name"]: each["words"] for each in subject.description["aspects"]}
        for aspect in subject.aspects:
            name = subject.items[aspect].name
            lists = {"any": described.get(name)}
            for measure, sentiment in SENTIMENT.items():
                quotes += [(name, sentiment, q.text, q.review_id) for q in subject.quotes[aspect, measure]]
                lists[sentiment] = self.side_words.get((aspect, measure))
            words += [(name, sentiment, ", ".join(own)) for sentiment, own in lists.items() if own]
        return {
            "quotes": Table(("aspect", "sentiment", "quote", "review_id"), quotes),
            "words": Table(("aspect", "sentiment", "words"), words),
        }
