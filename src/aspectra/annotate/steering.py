"""The changes that the page makes to the aspects file. Each one leaves the rest of the file alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from aspectra.annotate.sharing import Watched, locked
from aspectra.errors import AspectraError
from aspectra.formats.aspects import read_aspects, tidy, write_aspects
from aspectra.records import Guidance, aspect_key

LinkKind = Literal["must_link", "cannot_link"]
Seeds = dict[str, list[str]]


def spelling(name: str, known: Iterable[str]) -> str:
    """How a name is spelled among the known ones, or the name itself if it is new."""
    return next((other for other in known if aspect_key(other) == aspect_key(name)), name)


class Steering:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = Watched(path, read_aspects, Guidance())

    def guidance(self) -> Guidance:
        return self._file.read()

    def add_seeds(self, aspect: str, words: Sequence[str], after: Sequence[str]) -> None:
        """Add words to an aspect. A new one is listed `after` the others, so that they keep their keys."""

        def change(seeds: Seeds) -> None:
            for name in [*after, aspect]:
                seeds.setdefault(spelling(name, seeds), [])
            name = spelling(aspect, seeds)
            seeds[name] = tidy([*seeds[name], *words])

        self._change_aspects(change)

    def remove_seed(self, aspect: str, word: str) -> None:
        def change(seeds: Seeds) -> None:
            if word in seeds.get(aspect, ()):
                seeds[aspect].remove(word)

        self._change_aspects(change)

    def remove_aspect(self, aspect: str) -> None:
        self._change_aspects(lambda seeds: seeds.pop(aspect, None))

    def rename(self, old: str, new: str) -> None:
        """Move an aspect's seeds to another name, which may have its own."""

        def change(seeds: Seeds) -> None:
            before = dict(seeds)
            seeds.clear()
            for name, words in before.items():
                if name != old:
                    seeds[name] = tidy([*words, *before.get(old, [])]) if name == new else words
                elif new not in before or new == old:
                    seeds[new] = words

        self._change_aspects(change)

    def link(self, kind: LinkKind, words: Sequence[str]) -> None:
        group = tidy(words)
        if len(group) < 2:
            raise AspectraError("A link needs at least two different words. Separate them with commas.")
        with locked(self.path):
            guidance = self.guidance()
            self._set_links(guidance, kind, [*_without(getattr(guidance, kind), group), group])

    def unlink(self, kind: LinkKind, words: Sequence[str]) -> None:
        with locked(self.path):
            guidance = self.guidance()
            self._set_links(guidance, kind, _without(getattr(guidance, kind), words))

    def _set_links(self, guidance: Guidance, kind: LinkKind, groups: list[Sequence[str]]) -> None:
        changes: dict[str, Any] = {kind: groups}
        write_aspects(replace(guidance, **changes), self.path)

    def _change_aspects(self, change: Callable[[Seeds], object]) -> None:
        with locked(self.path):
            guidance = self.guidance()
            seeds = {name: list(words) for name, words in guidance.aspects.items()}
            change(seeds)
            if seeds != guidance.aspects:
                write_aspects(replace(guidance, aspects=seeds), self.path)


def _without(groups: Sequence[Sequence[str]], words: Sequence[str]) -> list[Sequence[str]]:
    return [group for group in groups if set(group) != set(words)]
