"""Checking a fitted model's themes: yes or no on random spans of each."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aspectra.errors import AspectraError
from aspectra.records import Review, Span
from aspectra.report.checks import ThemeCheck, append_theme_check, read_theme_checks, theme_checks_path

if TYPE_CHECKING:
    from aspectra.pipeline.model import FittedModel

# Spans in one round of questions.
ROUND = 10
# Characters shown on each side of a span.
_CONTEXT = 200
_BLOCK = 200


class SpotChecks:
    """`reviews` are in random order, so each theme's spans are too. A thread finds them."""

    def __init__(self, model: "FittedModel", reviews: Sequence[Review], annotations: Path) -> None:
        self.path = theme_checks_path(annotations)
        self.problem: str | None = None
        self._spans: dict[str, list[tuple[Review, Span]]] = {}
        self._closed = threading.Event()
        read_theme_checks(self.path)
        self._finder = threading.Thread(target=self._find, args=(model, reviews))
        self._finder.start()

    @property
    def busy(self) -> bool:
        return self._finder.is_alive()

    def close(self) -> None:
        self._closed.set()
        self._finder.join()

    def themes(self) -> list[dict[str, Any]]:
        """Each theme with its answers so far. Those with the most complaints come first."""
        answers = defaultdict(list)
        for check in read_theme_checks(self.path):
            answers[check.theme].append(check.fits)
        themes: list[dict[str, Any]] = [
            {
                "name": name,
                "aspect": found[0][1].aspect,
                "spans": len(found),
                "complaints": sum(span.sentiment == "negative" for _, span in found),
                "checked": len(answers[name]),
                "fitted": sum(answers[name]),
            }
            for name, found in self._spans.items()
        ]
        return sorted(themes, key=lambda theme: (-theme["complaints"], -theme["spans"], theme["name"]))

    def questions(self, theme: str) -> list[dict[str, Any]]:
        """The theme's next spans that have no answer yet, each with the text around it."""
        answered = {(check.id, check.text) for check in read_theme_checks(self.path) if check.theme == theme}
        return [
            {
                "id": review.id,
                "before": review.text[max(span.start - _CONTEXT, 0) : span.start],
                "text": span.text,
                "after": review.text[span.end : span.end + _CONTEXT],
            }
            for review, span in self._spans.get(theme, ())
            if (review.id, span.text) not in answered
        ][:ROUND]

    def answer(self, check: ThemeCheck) -> None:
        if check.theme not in self._spans:
            raise AspectraError(f"The model has no theme “{check.theme}”. Reload the page.")
        append_theme_check(self.path, check)

    def _find(self, model: "FittedModel", reviews: Sequence[Review]) -> None:
        found: dict[str, dict[tuple[str, str], tuple[Review, Span]]] = defaultdict(dict)
        for start in range(0, len(reviews), _BLOCK):
            if self._closed.is_set():
                return
            block = reviews[start : start + _BLOCK]
            try:
                extracted = model.extract(block)
            except (AspectraError, OSError) as error:
                self.problem = str(error)
                return
            for review, spans in zip(block, extracted, strict=True):
                for span in spans:
                    if span.theme:
                        found[span.theme][review.id, span.text] = (review, span)
        self._spans = {theme: list(spans.values()) for theme, spans in found.items()}
