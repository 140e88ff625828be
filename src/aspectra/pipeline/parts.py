"""What a fitted model consists of. Extraction, the model file and the description all read this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aspectra.models.base import Factor, Model
from aspectra.models.meaning.space import Space
from aspectra.models.sentiment import SentimentModel
from aspectra.models.themes.model import DEFINED, GENERAL, Themes
from aspectra.pipeline.aspects import GENERAL_ASPECT, OTHER_ASPECT, Aspect, Naming
from aspectra.pipeline.baseline import Baseline
from aspectra.pipeline.held_out import HeldOut
from aspectra.pipeline.origin import Origin
from aspectra.records import Guidance, aspect_key
from aspectra.settings import Settings
from aspectra.text.vocabulary import Vocabulary


class Theme(NamedTuple):
    """`kind` is "complaint", "praise", "request" or "any". A neutral span can have a theme of any kind."""

    name: str
    aspect: str
    general: bool
    defined: bool
    kind: str
    phrases: Sequence[str]
    renamed: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Parts:
    """`held` has a fingerprint of each review that was fitted. `baseline` is None before format 3."""

    settings: Settings
    vocabulary: Vocabulary
    space: Space
    model: Model
    sentiment: SentimentModel
    themes: Themes
    naming: Naming
    guidance: Guidance
    factors: Sequence[Factor]
    origin: Origin
    held: np.ndarray
    baseline: Baseline | None
    cross_fitted: HeldOut | None

    @cached_property
    def aspects(self) -> list[Aspect]:
        return self.naming.aspects

    @cached_property
    def theme_list(self) -> list[Theme]:
        """In the order that `Found.themes` numbers them."""
        return [
            Theme(e.name, aspect.name, e.origin == GENERAL, e.origin == DEFINED, e.kind, e.phrases, e.renamed)
            for e in self.themes.entries
            if (aspect := self.naming.shown[e.owner])
        ]

    @cached_property
    def theme_names(self) -> list[str]:
        return [entry.name for entry in self.themes.entries]

    @property
    def general_aspect(self) -> str | None:
        """The aspect that holds general opinion."""
        return self._built_in(self.naming.general) if self.naming.general >= 0 else None

    @property
    def other_aspect(self) -> str | None:
        """The aspect that holds the complaints which fit no other."""
        return self._built_in(len(self.naming.classes))

    def current_name(self, name: str) -> str | None:
        """The aspect that answers to a name now. A class also answers to the one that it was fitted under."""
        return self._names.get(aspect_key(name))

    def knows(self, name: str) -> bool:
        """Whether an aspect answers to a name, or did until it was dropped."""
        return aspect_key(name) in self._names

    @cached_property
    def reused(self) -> dict[str, str | None]:
        """Fitted names that an edit gave to another aspect, each with what its own class is shown as.

        The labels and checks beside a model, and a language model's readings, are under the fitted names.
        """
        shown = {aspect_key(aspect.name): aspect.name for aspect in self.aspects}
        return {name: now for name, now in self._fitted.items() if shown.get(aspect_key(name), now) != now}

    def label_name(self, aspect: str) -> str:
        """The name that such labels have for an aspect, which is its own unless that is `reused`."""
        if aspect_key(aspect) not in map(aspect_key, self.reused):
            return aspect
        return next((name for name, now in self._fitted.items() if now == aspect), f"{aspect} (added)")

    @cached_property
    def _fitted(self) -> dict[str, str | None]:
        classes, shown, general = self.naming
        built_in = (
            {general: GENERAL_ASPECT, len(classes): OTHER_ASPECT} if self.baseline and general >= 0 else {}
        )
        fitted = ((name, shown[number]) for number, name in (built_in | dict(enumerate(classes))).items())
        # A class that is spelled like a built-in aspect takes its place.
        pairs = {aspect_key(name): (name, aspect.name if aspect else None) for name, aspect in fitted}
        return dict(pairs.values())

    @cached_property
    def _names(self) -> dict[str, str | None]:
        shown = [aspect.name for aspect in self.aspects]
        pairs = [*self._fitted.items(), *((self.label_name(name), name) for name in shown)]
        return {aspect_key(name): now for name, now in [*pairs, *zip(shown, shown, strict=True)]}

    def shown_as(self, classes: np.ndarray, patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The aspects and themes that these classes and patterns are shown as, after all edits; or -1."""
        return self.naming.numbers(self.themes.owners(classes, patterns)), self.themes.theme_of[patterns]

    def _built_in(self, number: int) -> str | None:
        """Once it is merged into a specific aspect, that one is still specific."""
        aspect = self.naming.shown[number]
        return aspect.name if aspect and self.naming.shown.index(aspect) == number else None
