"""How far to trust the model: its F1, its convergence, its topics and its constraints."""

from functools import cached_property
from typing import Any

from aspectra.evaluation.f1 import score
from aspectra.report.section import Section, Table


class Diagnostics(Section):
    name = "diagnostics"
    title = "How far to trust it"

    @property
    def estimate(self) -> dict[str, Any] | None:
        return self.subject.description["estimate"]

    @property
    def trace(self) -> list[tuple[int, float]]:
        return self.subject.description["trace"]

    @cached_property
    def gold_scores(self) -> dict[str, Any] | None:
        """F1 on the annotated reviews, in the shape of `estimate`."""
        gold = self.subject.gold
        if not gold:
            return None
        scores = score(gold, self.subject.gold_predictions)
        aspects = {name: figures.f1 for name, figures in scores.aspects.items()}
        return {"micro": scores.micro, "macro": scores.macro, "aspects": aspects, "reviews": len(gold)}

    @property
    def gold_trained_on(self) -> int:
        return sum(self.subject.model.trained_on(annotation.text) for annotation in self.subject.gold)

    def tables(self) -> dict[str, Table]:
        names = [item.name for item in self.subject.items]
        accuracy = []
        for method, scores in (("cross-validation", self.estimate), ("gold", self.gold_scores)):
            if scores:
                accuracy += [(method, mean, None, scores[mean]) for mean in ("micro", "macro")]
                accuracy += [(method, "aspect", name, f1) for name, f1 in scores["aspects"].items()]
        topics = [
            (t["id"], None if t["aspect"] is None else names[t["aspect"]], t["share"], ", ".join(t["words"]))
            for t in self.subject.topics
        ]
        constraints = [
            (constraint["kind"], ", ".join(constraint["words"]), constraint["divergence"])
            for constraint in self.subject.description["constraints"]
        ]
        return {
            "accuracy": Table(("method", "scope", "aspect", "f1"), accuracy),
            "topics": Table(("topic", "aspect", "share", "words"), topics),
            "constraints": Table(("kind", "words", "divergence"), constraints),
            "convergence": Table(("sweep", "log_probability"), self.trace),
        }
