"""A model whose spans are known beforehand, so that a report's figures can be checked exactly."""

import re
from types import SimpleNamespace

import numpy as np

from aspectra import Review, Span
from aspectra.formats.spool import batches
from aspectra.kernels.meaning import unit
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.spans import found_of
from aspectra.records import Guidance
from aspectra.report.build import build_report
from aspectra.report.section import Subject
from aspectra.settings import Settings
from aspectra.text.vocabulary import Analyser, Vocabulary

WORDS = ("soup", "cold", "fresh", "bread", "stale", "waiter", "rude", "slow", "kind", "parking", "zebra")
LEANINGS = {"cold": -3, "stale": -3, "rude": -3, "fresh": 3, "kind": 3}
PHRASES = {"negative": "was bad", "neutral": "was there", "positive": "was good"}


class WordCounts:
    """A space in which texts are as alike as their words."""

    @property
    def plain(self):
        return self

    def of_texts(self, texts, _):
        return unit(
            np.float32([text.count(word) for text in texts for word in WORDS]).reshape(-1, len(WORDS))
        )


class PlantedModel:
    """Returns the spans that `review` wrote. A word's topic is its span's aspect; the last is discovered."""

    settings, guidance, space = Settings(), Guidance(), WordCounts()
    vocabulary = Vocabulary(
        Analyser("en", stem=False, stop_words=frozenset()),
        list(WORDS),
        np.arange(len(WORDS), dtype=np.int32),
        list(WORDS),
        list(WORDS),
        np.ones(len(WORDS), dtype=np.int64),
    )

    block, confidence, negativity, baseline, held = 1000, 1.0, None, None, ()

    def __init__(self, names=("food", "service", "parking"), themes=None, general=None):
        """`themes` gives each theme's aspect. The theme "general opinion" is the built-in one.

        A theme that starts with "more" is one of requests.
        """
        self.names = list(names)
        self.aspects = [Aspect(name, name == names[-1]) for name in names]
        self.theme_list = [
            SimpleNamespace(
                name=name,
                aspect=aspect,
                general=name == "general opinion",
                kind="request" if name.startswith("more") else "any",
            )
            for name, aspect in (themes or {}).items()
        ]
        self.renamed = {}
        self.model = SimpleNamespace(estimate=None)
        self.origin = SimpleNamespace(annotated=())
        self.general_aspect, self.other_aspect = general, None
        self.spans, self.fitted_on = {"": [], "N/A": []}, set()

    def review(self, *opinions, **fields):
        """A review made of (aspect, sentiment) or (aspect, sentiment, words) opinions.

        Words that start with a theme's name have that theme, and those with "please" are a request.
        """
        number = len(self.spans) - 1
        text, spans = f"👩‍👩‍👧 𝒱isit {number}.", []
        for aspect, sentiment, *given in opinions:
            words = given[0] if given else f"{aspect} {PHRASES[sentiment]}"
            span = Span(len(text) + 1, len(text) + 1 + len(words), aspect, sentiment, words, self.confidence)
            span.theme, span.request = self._theme(words), "please" in words
            spans.append(span)
            text += f" {words} 😀"
        self.spans[text] = spans
        return Review(**{"id": str(number), "text": text, **fields})

    def pad(self, review, characters):
        """Lengthen a review with a neutral remark, until its spans have so many characters."""
        spans, start = self.spans[review.text], len(review.text)
        review.text += "." * (characters - sum(span.end - span.start for span in spans))
        self.spans[review.text] = [*spans, Span(start, len(review.text), self.names[-1], "neutral")]

    def report(self, reviews, **subject):
        return build_report(Subject(self, **subject), reviews)

    def stream_found(self, reviews, **_):
        for block in batches(reviews, self.block):
            spans = [self.spans[review.text] for review in block]
            found = found_of(spans, self.aspects, [theme.name for theme in self.theme_list])
            confidence = [span.confidence or 1 for own in spans for span in own]
            answered = np.array([review.text not in ("", "N/A") for review in block])
            if self.negativity:
                found.sentiment_probabilities[found.sentiments == 0] = self.negativity, 0, 1 - self.negativity
            yield block, found._replace(confidence=np.array(confidence, float), answered=answered)

    def held_out(self, reviews):
        found = found_of(
            self.extract(review.text for review in reviews), self.aspects, [t.name for t in self.theme_list]
        )
        return np.array([not self.trained_on(review.text) for review in reviews]), found

    def with_annotations(self, _):
        return self

    def current_name(self, name):
        return {**dict(zip(self.names, self.names, strict=True)), **self.renamed}.get(name.lower())

    knows = current_name

    def states_fault(self, name):
        return any(LEANINGS.get(word, 0) < 0 for word in name.split())

    def extract(self, texts):
        """A text that is no planted review is a quote, which is read by its words."""
        return [self.spans[text] if text in self.spans else [self._read_alone(text)] for text in texts]

    def _read_alone(self, text):
        leaning = sum(LEANINGS.get(word, 0) for word in re.findall(r"\w+", text))
        sentiment = "neutral" if not leaning else "positive" if leaning > 0 else "negative"
        return Span(0, len(text), self.names[0], sentiment, theme=self._theme(text), request="please" in text)

    def _theme(self, words):
        return next((theme.name for theme in self.theme_list if words.startswith(theme.name)), None)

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
        return text in self.fitted_on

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


def pick(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]
