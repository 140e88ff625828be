"""Which aspect each of a model's classes is shown as."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aspectra.records import aspect_key

# The built-in aspects: of bare verdicts, and of complaints that fit no other.
GENERAL_ASPECT, OTHER_ASPECT = "general", "other complaints"


class Aspect(NamedTuple):
    """An aspect is `discovered` if the user didn't name it."""

    name: str
    discovered: bool


class Naming(NamedTuple):
    """Edits change only `shown`, which is why they need no refit.

    classes  the names that the A named classes were fitted under
    shown    each class's aspect, or None once it is dropped. Class A, "no aspect", shows only complaints.
    general  the class of general opinion, or -1
    """

    classes: Sequence[str]
    shown: Sequence[Aspect | None]
    general: int = -1

    @property
    def aspects(self) -> list[Aspect]:
        """Each aspect once, the named ones first."""
        return sorted(dict.fromkeys(filter(None, self.shown)), key=lambda aspect: aspect.discovered)

    def numbers(self, classes: np.ndarray) -> np.ndarray:
        """Each class's index into `aspects`, or -1."""
        number = {aspect: place for place, aspect in enumerate(self.aspects)}
        return np.array([number[aspect] if aspect else -1 for aspect in self.shown], np.int32)[classes]

    def with_class(self, aspect: Aspect) -> tuple["Naming", int]:
        """The class that answers to this aspect's name, which is added if there is none."""
        names = [shown and shown.name for shown in self.shown] + [*self.classes]
        for number, name in enumerate(names):
            if name and aspect_key(name) == aspect_key(aspect.name) and self.shown[number % len(self.shown)]:
                return self, number % len(self.shown)
        return self._replace(shown=[*self.shown, aspect]), len(self.shown)
