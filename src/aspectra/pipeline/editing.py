"""Edits of aspects and themes that need no refit."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from aspectra.errors import AspectraError
from aspectra.formats.annotations.checks import aspects_of, renamed
from aspectra.models.themes.fit import with_defined
from aspectra.models.themes.model import DEFINED, FOUND, GENERAL
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.model import FittedModel
from aspectra.records import Annotation, Span, aspect_key
from aspectra.text.marks import normalize

Pairs = Iterable[tuple[str, str]]


class Edits(NamedTuple):
    """`add` pairs a name with phrases, which commas separate."""

    rename: Pairs = ()
    merge: Pairs = ()
    rename_theme: Pairs = ()
    merge_theme: Pairs = ()
    move_theme: Pairs = ()
    drop: Iterable[str] = ()
    drop_theme: Iterable[str] = ()
    add: Pairs = ()


def edited(fitted: FittedModel, edits: Edits) -> FittedModel:
    """An edit may use a name that another gives, so one call can merge and then rename, or the reverse."""
    changes = (add, rename, merge, rename_theme, merge_theme, move_theme)
    waiting: list[Any] = [(change, *pair) for change in changes for pair in getattr(edits, change.__name__)]

    def is_needed(edit: Any) -> bool:
        """An edit waits for those that still need the name which it takes away."""
        return any(aspect_key(edit[1]) in map(aspect_key, other[1:]) for other in waiting if other != edit)

    while waiting:
        errors = []
        for edit in sorted(waiting, key=is_needed):
            try:
                fitted = edit[0](fitted, *edit[1:])
            except AspectraError as error:
                errors.append(error)
            else:
                waiting.remove(edit)
                break
        else:
            raise errors[0]
    for remove, names in ((drop_theme, edits.drop_theme), (drop, edits.drop)):
        for name in [names] if isinstance(names, str) else names:
            fitted = remove(fitted, name)
    return fitted


def followed(fitted: FittedModel, labels: Sequence[Annotation], added: bool = True) -> list[Annotation]:
    """Labels that were made under the fitted names, as they count after every edit."""
    return as_shown(fitted, with_themes_moved(fitted, labels, added))


def as_shown(fitted: FittedModel, labels: Sequence[Annotation]) -> list[Annotation]:
    """Labels that were made under the fitted names, with none left under a name that is now another's."""
    reused = {aspect_key(name): now for name, now in fitted.reused.items()}

    def shown(one: Annotation) -> Annotation:
        names = {name: now for name in aspects_of(one) if (now := reused.get(aspect_key(name), name))}
        spans = [span for span in one.spans if span.aspect in names]
        ticks = {name: tick for name, tick in (one.review_labels or {}).items() if name in names}
        asked = one.asked and [name for name in one.asked if name in names]
        return renamed(replace(one, spans=spans, review_labels=ticks, asked=asked), names)

    return list(map(shown, labels) if reused else labels)


def with_themes_moved(
    fitted: FittedModel, labels: Sequence[Annotation], added: bool = True
) -> list[Annotation]:
    """A language model's labels go with a theme that an edit moved or, with `added`, one that it added."""
    entries, shown, listed = fitted.themes.entries, fitted.naming.shown, fitted.guidance
    new = {e.name for e in entries if added and e.origin == DEFINED} - {*listed.themes, *listed.homes}
    homes = [(entries[p.theme], shown[p.home]) for p in fitted.themes.patterns if min(p.theme, p.home) >= 0]
    were = {(entry.name, home.name if home else None) for entry, home in homes if entry.origin == FOUND}

    def now(name: str) -> str | None:
        return fitted.reused.get(name, fitted.current_name(name))

    were |= {(theme, now(home)) for theme, home in listed.homes.items() if home}
    moved = were - {(theme.name, theme.aspect) for theme in fitted.theme_list}
    if not (new or moved):
        return list(labels)

    def placed(span: Span, found: list[Span]) -> Span:
        was = now(span.aspect)
        there = (s for s in found if s.start < span.end and span.start < s.end)
        taken = (fitted.label_name(s.aspect) for s in there if s.theme in new or (s.theme, was) in moved)
        return replace(span, aspect=next(taken, span.aspect))

    return [
        replace(one, spans=[placed(span, found) for span in one.spans]) if one.labelled_by else one
        for one, found in zip(labels, fitted.extract(one.text for one in labels), strict=True)
    ]


def add(fitted: FittedModel, name: str, phrases: str) -> FittedModel:
    """An aspect, with a theme of the same name that takes the spans which hold a phrase or mean the same."""
    name, texts = _tidied(name), list(filter(None, map(_tidied, phrases.split(","))))
    if not (name and texts):
        raise AspectraError(
            "A new problem needs a name and some of its words, as in bedbugs=bed bugs, bites."
        )
    return move_theme(replace(fitted, themes=with_defined(fitted.themes, {name: texts})), name, name)


def rename(fitted: FittedModel, old: str, new: str) -> FittedModel:
    """An aspect that the user has named is no longer a discovered one."""
    aspect, name = _aspect(fitted, old), _tidied(new)
    if not name:
        raise AspectraError(f"The new name of {aspect.name!r} is empty. Give one, or use `drop`.")
    if any(other != aspect and aspect_key(other.name) == aspect_key(name) for other in fitted.aspects):
        raise AspectraError(f"There is already an aspect {name!r}. Choose another name, or use `merge`.")
    if estimate := fitted.model.estimate:
        scores = {name if key == aspect.name else key: score for key, score in estimate["aspects"].items()}
        estimate = estimate | {"aspects": scores}
    return _showing(fitted, aspect, Aspect(name, discovered=False), estimate)


def merge(fitted: FittedModel, old: str, into: str) -> FittedModel:
    aspect, target = _aspect(fitted, old), _aspect(fitted, into)
    if aspect == target:
        raise AspectraError(f"{aspect.name!r} can't be merged into itself. Name two different aspects.")
    return _showing(fitted, aspect, target, _estimate_without(fitted, aspect, target))


def drop(fitted: FittedModel, name: str) -> FittedModel:
    aspect = _aspect(fitted, name)
    owned = [n for n, entry in enumerate(fitted.themes.entries) if fitted.naming.shown[entry.owner] == aspect]
    fitted = replace(fitted, themes=fitted.themes.without(owned))
    return _showing(fitted, aspect, None, _estimate_without(fitted, aspect))


def _aspect(fitted: FittedModel, name: str) -> Aspect:
    for aspect in fitted.aspects:
        if aspect_key(aspect.name) == aspect_key(name):
            return aspect
    known = ", ".join(aspect.name for aspect in fitted.aspects)
    raise AspectraError(f"The model has no aspect {name!r}. Choose one of: {known}.")


def _showing(fitted: FittedModel, old: Aspect, new: Aspect | None, estimate: Any) -> FittedModel:
    model, shown = copy.copy(fitted.model), [new if each == old else each for each in fitted.naming.shown]
    model.estimate = estimate
    return replace(fitted, model=model, naming=fitted.naming._replace(shown=shown))


def _estimate_without(fitted: FittedModel, *changed: Aspect) -> dict[str, Any] | None:
    """The estimated F1 no longer holds once an aspect that it scored marks other words."""
    estimate = fitted.model.estimate
    return None if estimate and any(aspect.name in estimate["aspects"] for aspect in changed) else estimate


def rename_theme(fitted: FittedModel, old: str, new: str) -> FittedModel:
    number, name = _theme(fitted, old), _tidied(new)
    if not name:
        raise AspectraError(f"The new name of the theme {old!r} is empty. Give one, or use `drop_theme`.")
    if aspect_key(name) in (aspect_key(other) for n, other in enumerate(fitted.theme_names) if n != number):
        raise AspectraError(f"There is already a theme {name!r}. Choose another name, or use `merge_theme`.")
    return _with_entry(fitted, number, name=name, renamed=True)


def merge_theme(fitted: FittedModel, old: str, into: str) -> FittedModel:
    themes, number, target = fitted.themes, _theme(fitted, old), _theme(fitted, into)
    if number == target:
        raise AspectraError(f"The theme {old!r} can't be merged into itself. Name two different themes.")
    part, whole = themes.entries[number], themes.entries[target]
    if part.origin == GENERAL:
        raise AspectraError(
            f"{part.name!r} is built in, and can't be merged. Use `move_theme` or `drop_theme`."
        )

    def either(one: int, other: int) -> int:
        return one + other - one * other // max(themes.sampled[0], 1)

    phrases = list(dict.fromkeys([*whole.phrases, *part.phrases]))
    reviews, complaints = either(whole.reviews, part.reviews), either(whole.complaints, part.complaints)
    merged = _with_entry(fitted, target, phrases=phrases, reviews=reviews, complaints=complaints).themes
    patterns = [p._replace(theme=target) if p.theme == number else p for p in themes.patterns]
    return replace(fitted, themes=replace(merged, patterns=patterns).without([number]))


def move_theme(fitted: FittedModel, name: str, aspect: str) -> FittedModel:
    """Its spans go to that aspect, which is made if the model lacks it."""
    number = _theme(fitted, name)
    if not _tidied(aspect):
        raise AspectraError(f"The theme {name!r} needs an aspect to move to. Name one, or use `drop_theme`.")
    naming, owner = fitted.naming.with_class(Aspect(_tidied(aspect), discovered=False))
    return _with_entry(replace(fitted, naming=naming), number, owner=owner)


def drop_theme(fitted: FittedModel, name: str) -> FittedModel:
    """Its spans keep their aspect and have no theme, and an update does not find it again."""
    return replace(fitted, themes=fitted.themes.without([_theme(fitted, name)]))


def _theme(fitted: FittedModel, name: str) -> int:
    if not (keys := list(map(aspect_key, fitted.theme_names))):
        raise AspectraError("The model has no themes. Fit it again, with `grain` above 0 or more reviews.")
    if aspect_key(name) in keys:
        return keys.index(aspect_key(name))
    near = (repr(fitted.theme_names[keys.index(k)]) for k in get_close_matches(aspect_key(name), keys, 5, 0))
    raise AspectraError(f"The model has no theme {name!r}. The nearest names are {', '.join(near)}.")


def _with_entry(fitted: FittedModel, number: int, **changes: Any) -> FittedModel:
    entries = list(fitted.themes.entries)
    entries[number] = entries[number]._replace(**changes)
    return replace(fitted, themes=replace(fitted.themes, entries=entries))


def _tidied(name: str) -> str:
    return " ".join(normalize("NFC", name).split())
