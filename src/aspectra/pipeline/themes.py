"""A model's themes as users meet them: listed under aspects, given to annotated spans, and edited."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from aspectra.errors import AspectraError
from aspectra.models.base import SpanTable, Stage
from aspectra.models.themes.model import DEFINED, GENERAL, Entry, Themes
from aspectra.pipeline.aspects import Aspect, Naming
from aspectra.pipeline.spans import Found, join
from aspectra.records import aspect_key
from aspectra.text.batch import Batch
from aspectra.text.marks import normalize
from aspectra.text.shard import Segments

if TYPE_CHECKING:
    from aspectra.pipeline.model import FittedModel


class Theme(NamedTuple):
    """`kind` is "complaint" (with requests), "praise" or "any". A neutral span can have any kind."""

    name: str
    aspect: str
    general: bool
    defined: bool
    kind: str
    phrases: Sequence[str]


def listed(fitted: "FittedModel") -> list[Theme]:
    """In the order that `SpanTable.themes` numbers them. Only the last, general one can lose its aspect."""
    if not fitted.themes:
        return []
    kinds: dict[int, set[str]] = {}
    for pattern in fitted.themes.patterns:
        kinds.setdefault(pattern.theme, set()).add(pattern.kind)
    kind = {number: some.pop() for number, some in kinds.items() if len(some) == 1}
    return [
        Theme(e.name, aspect.name, e.origin == GENERAL, e.origin == DEFINED, kind.get(n, "any"), e.phrases)
        for n, e in enumerate(fitted.themes.entries)
        if (aspect := fitted.naming.shown[e.owner])
    ]


def unedited(n_classes: int, unmarked: int) -> Naming:
    """Each class as an aspect of its own, except the `unmarked` one."""
    return Naming((), [None if n == unmarked else Aspect(str(n), True) for n in range(n_classes)])


def classes_of(spans: SpanTable, unmarked: int) -> np.ndarray:
    """The class of each span that was marked by `unedited`."""
    return spans.aspects + (spans.aspects >= unmarked)


def marking(fitted: "FittedModel") -> Naming:
    """Themes read spans by their classes and then give the aspects, so an edit changes nothing else."""
    naming = fitted.naming
    return unedited(len(naming.shown), len(naming.classes)) if fitted.themes else naming


def stages(fitted: "FittedModel") -> list[Stage]:
    if not (themes := fitted.themes):
        return []

    def give_themes(batch: Batch, spans: SpanTable) -> SpanTable:
        classes = classes_of(spans, len(fitted.naming.classes))
        return themes.stage(_aspect_of(fitted), batch, spans._replace(aspects=classes))

    return [give_themes, join]


def _aspect_of(fitted: "FittedModel") -> np.ndarray:
    return fitted.naming.numbers(np.arange(len(fitted.naming.shown)))


def typicality(fitted: "FittedModel", quotes: Sequence[str], names: Sequence[str]) -> np.ndarray:
    if not fitted.themes or not quotes:
        return np.zeros(len(quotes), np.float32)
    numbers = {name: number for number, name in enumerate(fitted.theme_names)}
    return fitted.themes.typicality(fitted.vocabulary.batch(quotes), np.array([numbers[n] for n in names]))


def themed(fitted: "FittedModel", texts: Sequence[str], found: Found) -> Found:
    """Annotated spans, with a theme of their own aspect where they lack one and one fits."""
    if not fitted.themes or not len(found.starts):
        return found
    batch = fitted.vocabulary.batch(texts)
    shard, offsets = batch.shard, np.cumsum([0, *map(len, texts)])[:-1]
    of_words, of_spans = (np.repeat(offsets, np.diff(edges)) for edges in (shard.review_start, found.edges))
    first = np.searchsorted(shard.ends + of_words, found.starts + of_spans, "right")
    last = np.searchsorted(shard.starts + of_words, found.ends + of_spans)
    rows = np.flatnonzero((first < last) & (found.themes < 0))
    if not len(rows):
        return found
    spans = SpanTable.of(Segments(first[rows], last[rows]), found.aspects[rows], found.confidence[rows])
    spans = spans._replace(sentiments=found.sentiments[rows], requests=found.requests[rows])
    # An aspect that only the annotations have owns no themes, so its spans may take any.
    aspect_of = _aspect_of(fitted)
    known = [*range(fitted.model.topics.classes.max() + 1), *(entry.owner for entry in fitted.themes.entries)]
    foreign = ~np.isin(np.arange(len(fitted.aspects)), aspect_of[known])
    themes = found.themes.copy()
    themes[rows] = fitted.themes.within(aspect_of, foreign, batch, spans)
    return found._replace(themes=np.where(themes < len(fitted.theme_names), themes, -1).astype(np.int32))


def rename_theme(fitted: "FittedModel", old: str, new: str) -> "FittedModel":
    themes, number = _find(fitted, old)
    name = _tidied(new)
    if not name:
        raise AspectraError(f"The new name of the theme {old!r} is empty. Give one, or use `drop_theme`.")
    if any(aspect_key(e.name) == aspect_key(name) for n, e in enumerate(themes.entries) if n != number):
        raise AspectraError(f"There is already a theme {name!r}. Choose another name, or use `merge_theme`.")
    return replace(fitted, themes=_changed(themes, number, themes.entries[number]._replace(name=name)))


def merge_theme(fitted: "FittedModel", old: str, into: str) -> "FittedModel":
    (themes, number), (_, target) = _find(fitted, old), _find(fitted, into)
    if number == target:
        raise AspectraError(f"The theme {old!r} can't be merged into itself. Name two different themes.")
    part, whole = themes.entries[number], themes.entries[target]
    if part.origin == GENERAL:
        raise AspectraError(
            f"{part.name!r} is built in, and can't be merged. Use `move_theme` or `drop_theme`."
        )

    def either(one: int, other: int) -> int:
        return one + other - one * other // max(themes.sampled[0], 1)

    whole = whole._replace(
        phrases=list(dict.fromkeys([*whole.phrases, *part.phrases])),
        reviews=either(whole.reviews, part.reviews),
        complaints=either(whole.complaints, part.complaints),
    )
    patterns = [p._replace(theme=target) if p.theme == number else p for p in themes.patterns]
    return replace(
        fitted, themes=_changed(replace(themes, patterns=patterns), target, whole).without([number])
    )


def move_theme(fitted: "FittedModel", name: str, aspect: str) -> "FittedModel":
    """Its spans go to that aspect, which is made if the model lacks it."""
    themes, number = _find(fitted, name)
    if not _tidied(aspect):
        raise AspectraError(f"The theme {name!r} needs an aspect to move to. Name one, or use `drop_theme`.")
    naming, owner = fitted.naming.with_class(Aspect(_tidied(aspect), discovered=False))
    return replace(
        fitted, naming=naming, themes=_changed(themes, number, themes.entries[number]._replace(owner=owner))
    )


def drop_theme(fitted: "FittedModel", name: str) -> "FittedModel":
    """Its spans keep their aspect and have no theme, and an update does not find it again."""
    themes, number = _find(fitted, name)
    return replace(fitted, themes=themes.without([number]))


def _find(fitted: "FittedModel", name: str) -> tuple[Themes, int]:
    if not fitted.themes or not fitted.theme_names:
        raise AspectraError(
            "The model has no themes. Fit it again, with `grain` above 0 or with more reviews."
        )
    keys = [aspect_key(known) for known in fitted.theme_names]
    if aspect_key(name) in keys:
        return fitted.themes, keys.index(aspect_key(name))
    near = ", ".join(
        repr(fitted.theme_names[keys.index(key)]) for key in get_close_matches(aspect_key(name), keys, 5, 0)
    )
    raise AspectraError(f"The model has no theme {name!r}. The nearest names are {near}.")


def _tidied(name: str) -> str:
    return " ".join(normalize("NFC", name).split())


def _changed(themes: Themes, number: int, entry: Entry) -> Themes:
    return replace(themes, entries=[*themes.entries[:number], entry, *themes.entries[number + 1 :]])
