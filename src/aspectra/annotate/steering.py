"""The changes that the page makes to the aspects file. Each one leaves the rest of the file alone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from aspectra.annotate.store import Watched, locked
from aspectra.errors import AspectraError
from aspectra.formats.aspects import read_aspects, tidy, write_aspects
from aspectra.records import Guidance, aspect_key
from aspectra.text.vocabulary import Analyser, Vocabulary

LinkKind = Literal["must_link", "cannot_link"]
Words = Mapping[str, Sequence[str]]
T = TypeVar("T")


def spelling(name: str, known: Iterable[str]) -> str:
    """How a name is spelled among the known ones, or the name itself if it is new."""
    return next((other for other in known if aspect_key(other) == aspect_key(name)), name)


def typed(name: str) -> str:
    if not aspect_key(name):
        raise AspectraError("An aspect needs a name.")
    return tidy([name])[0]


class Steering:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = Watched(path, read_aspects, Guidance())

    def guidance(self) -> Guidance:
        return self._file.read()

    def add_seeds(self, aspect: str, words: Sequence[str]) -> None:
        """Add words to an aspect, which may be new. They leave its list under `[not]`."""

        def change(old: Guidance) -> Guidance:
            name = spelling(aspect, old.aspects)
            seeds = {**old.aspects, name: tidy([*old.aspects.get(name, ()), *words])}
            return replace(old, aspects=seeds, excluded=_taken_out(old.excluded, name, words))

        self._change(change)

    def remove_seeds(self, aspect: str, words: Sequence[str]) -> None:
        self._change(lambda old: replace(old, aspects=_taken_out(old.aspects, aspect, words)))

    def rename(self, aspect: str, new: str | None) -> None:
        self._change(lambda old: with_renamed(old, aspect, new))

    def link(self, kind: LinkKind, words: Sequence[str], language: str) -> None:
        group = tidy(words)
        if len(group) < 2:
            raise AspectraError("A link needs at least two different words. Separate them with commas.")
        self._change(lambda old: _consistent(_relinked(old, kind, group, [group]), language))

    def unlink(self, kind: LinkKind, words: Sequence[str]) -> None:
        self._change(lambda old: _relinked(old, kind, words, []))

    def _change(self, change: Callable[[Guidance], Guidance]) -> None:
        with locked(self.path):
            old = self.guidance()
            if (new := change(old)) != old:
                write_aspects(new, self.path)


def with_renamed(old: Guidance, aspect: str, new: str | None) -> Guidance:
    """Moves all that is said of an aspect to another name, which may have its own. None removes it."""

    def moved(table: Mapping[str, T], join: Callable[[T, T], T]) -> dict[str, T]:
        was = spelling(aspect, table)
        others = {name: value for name, value in table.items() if name != was}
        if was not in table or new is None:
            return others
        if (target := spelling(new, others)) in others:
            return others | {target: join(others[target], table[was])}
        return {new if name == was else name: value for name, value in table.items()}

    def both(words: Sequence[str], more: Sequence[str]) -> Sequence[str]:
        return tidy([*words, *more])

    seeds, excluded = moved(old.aspects, both), moved(old.excluded, both)
    if new:
        # One half of a merged aspect may have ruled out the words of the other.
        excluded = _taken_out(excluded, new, seeds.get(new, ()))
    descriptions = moved(old.descriptions, lambda one, other: f"{one}; {other}")
    centres = moved(
        old.centres,
        lambda one, other: {word: one.get(word, 0) + other.get(word, 0) for word in {**one, **other}},
    )
    homes = {
        theme: (new or "") if aspect_key(home) == aspect_key(aspect) else home
        for theme, home in old.homes.items()
    }
    return replace(
        old, aspects=seeds, excluded=excluded, descriptions=descriptions, homes=homes, centres=centres
    )


def _taken_out(table: Words, aspect: str, words: Sequence[str]) -> dict[str, Sequence[str]]:
    name = spelling(aspect, table)
    return {
        each: [word for word in listed if each != name or word not in words] for each, listed in table.items()
    }


def _consistent(guidance: Guidance, language: str) -> Guidance:
    """Raises what a fit would for links that contradict each other, as if the corpus had all their words."""
    from aspectra.models.constraints import resolve  # slow to import

    analyser = Analyser(language, stem=True, stop_words=frozenset())
    keys = sorted({analyser.key_of(word) for word in chain(*guidance.must_link, *guidance.cannot_link)})
    resolve(guidance, Vocabulary(analyser, [], np.zeros(0, np.int32), keys, keys, np.ones(len(keys), int)))
    return guidance


def _relinked(old: Guidance, kind: LinkKind, without: Sequence[str], added: list[list[str]]) -> Guidance:
    kept = [group for group in getattr(old, kind) if set(group) != set(without)]
    changes: dict[str, Any] = {kind: kept + added}
    return replace(old, **changes)
