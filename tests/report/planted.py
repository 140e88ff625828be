"""A model whose spans are known beforehand, so that a report's figures can be checked exactly."""

import re

import numpy as np

from aspectra import Review, Span
from aspectra.pipeline.aspects import Aspect
from aspectra.report.build import build_report
from aspectra.report.section import Subject
from aspectra.settings import Settings
from aspectra.text.vocabulary import Analyser, Vocabulary

WORDS = ("soup", "cold", "fresh", "bread", "stale", "waiter", "rude", "slow", "kind", "parking", "zebra")
LEANINGS = {"cold": -3, "stale": -3, "rude": -3, "fresh": 3, "kind": 3}
PHRASES = {"negative": "was bad", "neutral": "was there", "positive": "was good"}


class PlantedSentiment:
    def leaning(self, batch, segments):
        return np.array(
            [sum(LEANINGS.get(word, 0) for word in text.split()) for text in batch.strings(segments)]
        )


class PlantedModel:
    """Returns the spans that `review` wrote. A word's topic is its span's aspect; the last is discovered."""

    settings = Settings()
    sentiment = PlantedSentiment()
    vocabulary = Vocabulary(
        Analyser("en", stem=False, stop_words=frozenset()),
        list(WORDS),
        np.arange(len(WORDS), dtype=np.int32),
        list(WORDS),
        list(WORDS),
        np.ones(len(WORDS), dtype=np.int64),
    )

    def __init__(self, names=("food", "service", "parking")):
        self.names = list(names)
        self.aspects = [Aspect(name, name == names[-1]) for name in names]
        self.spans = {}

    def review(self, *opinions, **fields):
        """A review made of (aspect, sentiment) or (aspect, sentiment, words) opinions."""
        number = len(self.spans) + 1
        text, spans = f"👩‍👩‍👧 𝒱isit {number}.", []
        for aspect, sentiment, *given in opinions:
            words = given[0] if given else f"{aspect} {PHRASES[sentiment]}"
            spans.append(Span(len(text) + 1, len(text) + 1 + len(words), aspect, sentiment, words, 0.9))
            text += f" {words} 😀"
        self.spans[text] = spans
        return Review(**{"id": str(number), "text": text, **fields})

    def report(self, reviews, **subject):
        return build_report(Subject(self, **subject), ((r, self.spans[r.text]) for r in reviews))

    def extract(self, texts):
        return [self.spans[text] for text in texts]

    def word_topics(self, texts):
        return [
            [
                (span.start + word.start(), span.start + word.end(), self.names.index(span.aspect))
                for span in spans
                for word in re.finditer(r"\S+", span.text)
            ]
            for spans in self.extract(texts)
        ]

    def trained_on(self, text):
        return False

    def describe(self):
        share = 1 / len(self.names)
        topics = [{"id": number, "share": share, "words": [name]} for number, name in enumerate(self.names)]
        return {
            "aspects": [{"name": t["words"][0], "words": t["words"], "topics": [t]} for t in topics],
            "unassigned": [],
            "constraints": [{"kind": "must_link", "words": self.names[:2], "divergence": 0.04}],
            "estimate": {"micro": 71.0, "macro": 64.0, "aspects": {self.names[0]: 64.0}, "reviews": 20},
            "trace": [[1, -8.0], [10, -7.1], [20, -7.0]],
        }
