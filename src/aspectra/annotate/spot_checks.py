"""Checking a fitted model's themes: yes or no on random spans of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from aspectra.annotate.web import Json
from aspectra.annotate.worker import Worker
from aspectra.records import Review
from aspectra.report.checks import read_theme_checks

if TYPE_CHECKING:
    from aspectra.pipeline.model import FittedModel

# Spans in one round of questions, and the characters that are shown on each side of one.
_ROUND, _AROUND = 10, 200
Questions = dict[str, list[Json]]


def questions_of(model: "FittedModel", reviews: Sequence[Review]) -> Questions:
    """Each theme's spans, with the text around them. The reviews are in random order, so these are too."""
    found: dict[str, dict[tuple[str, str], Json]] = {}
    for review, spans in zip(reviews, model.extract(reviews), strict=True):
        for span in spans:
            if span.theme:
                shown = {"id": review.id, "text": span.text, "aspect": span.aspect, "felt": span.sentiment}
                shown["before"] = review.text[max(span.start - _AROUND, 0) : span.start]
                shown["after"] = review.text[span.end : span.end + _AROUND]
                found.setdefault(span.theme, {})[review.id, span.text] = shown
    return {theme: list(spans.values()) for theme, spans in found.items()}


@dataclass
class SpotChecks:
    path: Path
    finder: Worker[Questions]

    def state(self, wording: Callable[[str], str]) -> Json:
        """Each theme has its answers so far, and those with the most complaints come first."""
        checks, themes = read_theme_checks(self.path), list[Json]()
        busy, problem = self.finder.busy, wording(self.finder.problem or "")
        for name, spans in (self.finder.result or {}).items():
            fits = [check.fits for check in checks if check.theme == name]
            counts = {"spans": len(spans), "complaints": sum(span["felt"] == "negative" for span in spans)}
            answers = {"checked": len(fits), "fitted": sum(fits)}
            themes.append({"name": name, "aspect": spans[0]["aspect"], **counts, **answers})
        themes.sort(key=lambda theme: (-theme["complaints"], -theme["spans"], theme["name"]))
        return {"themes": themes, "file": self.path.name, "busy": busy, "problem": problem}

    def unanswered(self, theme: str) -> list[Json]:
        answered = {(check.id, check.text) for check in read_theme_checks(self.path) if check.theme == theme}
        spans = (self.finder.result or {}).get(theme, ())
        return [span for span in spans if (span["id"], span["text"]) not in answered][:_ROUND]
