"""Edits that need no refit: of themes, and the order of all edits."""

from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from aspectra.errors import AspectraError
from aspectra.models.themes.model import GENERAL, Entry, Themes
from aspectra.pipeline import aspects
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.model import FittedModel
from aspectra.records import aspect_key
from aspectra.text.marks import normalize

Pairs = Iterable[tuple[str, str]]


class Edits(NamedTuple):
    """In the order that they are made."""

    rename: Pairs = ()
    merge: Pairs = ()
    rename_theme: Pairs = ()
    merge_theme: Pairs = ()
    move_theme: Pairs = ()
    drop: Iterable[str] = ()
    drop_theme: Iterable[str] = ()


def edited(fitted: FittedModel, edits: Edits) -> FittedModel:
    changes = (aspects.rename, aspects.merge, rename_theme, merge_theme, move_theme)
    for change, pairs in zip(changes, edits[:5], strict=True):
        for old, new in pairs:
            fitted = change(fitted, old, new)
    for drop, names in ((drop_theme, edits.drop_theme), (aspects.drop, edits.drop)):
        for name in [names] if isinstance(names, str) else names:
            fitted = drop(fitted, name)
    return fitted


def rename_theme(fitted: FittedModel, old: str, new: str) -> FittedModel:
    themes, number = _find(fitted, old)
    name = _tidied(new)
    if not name:
        raise AspectraError(f"The new name of the theme {old!r} is empty. Give one, or use `drop_theme`.")
    if any(aspect_key(e.name) == aspect_key(name) for n, e in enumerate(themes.entries) if n != number):
        raise AspectraError(f"There is already a theme {name!r}. Choose another name, or use `merge_theme`.")
    return replace(
        fitted, themes=_changed(themes, number, themes.entries[number]._replace(name=name, renamed=True))
    )


def merge_theme(fitted: FittedModel, old: str, into: str) -> FittedModel:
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


def move_theme(fitted: FittedModel, name: str, aspect: str) -> FittedModel:
    """Its spans go to that aspect, which is made if the model lacks it."""
    themes, number = _find(fitted, name)
    if not _tidied(aspect):
        raise AspectraError(f"The theme {name!r} needs an aspect to move to. Name one, or use `drop_theme`.")
    naming, owner = fitted.naming.with_class(Aspect(_tidied(aspect), discovered=False))
    return replace(
        fitted, naming=naming, themes=_changed(themes, number, themes.entries[number]._replace(owner=owner))
    )


def drop_theme(fitted: FittedModel, name: str) -> FittedModel:
    """Its spans keep their aspect and have no theme, and an update does not find it again."""
    themes, number = _find(fitted, name)
    return replace(fitted, themes=themes.without([number]))


def _themes_of(fitted: FittedModel) -> Themes:
    if not fitted.themes or not fitted.theme_names:
        raise AspectraError(
            "The model has no themes. Fit it again, with `grain` above 0 or with more reviews."
        )
    return fitted.themes


def _find(fitted: FittedModel, name: str) -> tuple[Themes, int]:
    themes, keys = _themes_of(fitted), [aspect_key(known) for known in fitted.theme_names]
    if aspect_key(name) in keys:
        return themes, keys.index(aspect_key(name))
    near = ", ".join(
        repr(fitted.theme_names[keys.index(key)]) for key in get_close_matches(aspect_key(name), keys, 5, 0)
    )
    raise AspectraError(f"The model has no theme {name!r}. The nearest names are {near}.")


def _tidied(name: str) -> str:
    return " ".join(normalize("NFC", name).split())


def _changed(themes: Themes, number: int, entry: Entry) -> Themes:
    return replace(themes, entries=[*themes.entries[:number], entry, *themes.entries[number + 1 :]])
