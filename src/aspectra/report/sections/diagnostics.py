"""How far to trust the model: its F1, its convergence, its topics and its constraints."""

from functools import cached_property
from typing import Any

from aspectra.evaluation.f1 import score
from aspectra.report.section import Section, Table


class Diagnostics(Section):
    name, title = "diagnostics", "How far to trust it"

    @cached_property
    def gold_scores(self) -> dict[str, Any] | None:
        """F1 on the annotated reviews, in the shape of the model's own estimate."""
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
        names, description, accuracy = (
            [item.name for item in self.subject.items],
            self.subject.description,
            [],
        )
        for method, scores in (("cross-validation", description["estimate"]), ("gold", self.gold_scores)):
            if scores:
                accuracy += [(method, mean, None, scores[mean]) for mean in ("micro", "macro")]
                accuracy += [(method, "aspect", name, f1) for name, f1 in scores["aspects"].items()]
        topics = [
            (t["id"], None if t["aspect"] is None else names[t["aspect"]], t["share"], ", ".join(t["words"]))
            for t in self.subject.topics
        ]
        links = [(c["kind"], ", ".join(c["words"]), c["divergence"]) for c in description["constraints"]]
        return {
            "accuracy": Table(("method", "scope", "aspect", "f1"), accuracy),
            "topics": Table(("topic", "aspect", "share", "words"), topics),
            "constraints": Table(("kind", "words", "divergence"), links),
            "convergence": Table(("sweep", "log_probability"), description["trace"]),
        }
