"""The annotation page's aspects: their names and number keys, and the changes to the aspects file."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count
from typing import Any, Literal

import numpy as np

from aspectra.annotate.bookmark import Bookmark, Draft
from aspectra.annotate.disk import ConflictError, Watched, locked
from aspectra.annotate.store import Rename, Store
from aspectra.annotate.web import Name, Page, action
from aspectra.errors import AspectraError
from aspectra.formats.annotations import aspects_of
from aspectra.formats.aspects import tidy, write_aspects
from aspectra.records import Annotation, Guidance, Review, aspect_key
from aspectra.text.language import detect_language
from aspectra.text.vocabulary import Analyser, Vocabulary

LinkKind = Literal["must_link", "cannot_link"]
_NUMBER_KEYS = 10


@dataclass
class Steering(Page):
    """`suggestions` are a language model's labels from another file, by review key as `pool` is.

    `model_aspects` are those of a fitted model whose counts the user is checking.
    """

    pool: Mapping[str, Review]
    store: Store
    guidance: Watched[Guidance]
    suggestions: Mapping[str, Annotation] = field(default_factory=dict, kw_only=True)
    model_aspects: Sequence[str] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        self.bookmark = Bookmark(self.store.path)
        # The aspects of labels that were replaced stay on offer, since an undo may need them.
        self._former: list[str] = []

    @cached_property
    def language(self) -> str:
        return detect_language([review.text for review in self.pool.values()])

    def aspects(self) -> dict[str, int]:
        """Each aspect's count of the labels that people saved."""
        used = [name for entry in self.store.entries() for name in aspects_of(entry.annotation)]
        taught = [*(entry.annotation for entry in self.store.taught()), *self.suggestions.values()]
        offered = dict.fromkeys(chain(*map(aspects_of, taught), self._former))
        became = self.bookmark.read().renamed
        others = filter(None, (became.get(aspect_key(name), name) for name in offered))
        names: dict[str, str] = {}
        for name in dict.fromkeys(chain(self.model_aspects, self.guidance.read().aspects, used, others)):
            names.setdefault(aspect_key(name), " ".join(name.split()))
        counts = Counter(map(aspect_key, used))
        return {name: counts[key] for key, name in names.items()}

    def slots(self) -> dict[str, int]:
        """Each aspect's number key, from 0, in that order. It keeps that whatever becomes of the others."""
        names = {aspect_key(name): name for name in self.aspects()}
        with self.bookmark.change() as place:
            for key in [key for key in names if key not in place.slots]:
                # A key that was another aspect's is given again only when there is no fresh one.
                held = {slot for other, slot in place.slots.items() if other in names}
                fresh = (slot for slot in range(_NUMBER_KEYS) if slot not in place.slots.values())
                slot = next(chain(fresh, (slot for slot in count() if slot not in held)))
                place.slots = {other: old for other, old in place.slots.items() if old != slot} | {key: slot}
        return {names[key]: place.slots[key] for key in sorted(names, key=place.slots.__getitem__)}

    def current_names(self) -> Rename:
        """From a name that a model or a draft may still use to that aspect's name now."""
        names = {aspect_key(name): name for name in self.aspects()}
        became = {key: names.get(aspect_key(new or "")) for key, new in self.bookmark.read().renamed.items()}
        return lambda name: names.get(aspect_key(name)) or became.get(aspect_key(name))

    def drafts(self) -> dict[str, Draft]:
        """Each review's unconfirmed marks, unless it has been saved since they were made."""
        drafts = self.bookmark.read().drafts.items()
        return {key: draft for key, draft in drafts if draft.revision == self.store.revision(key)}

    @action
    def add_aspect(self, aspect: Name, words: Sequence[Name] = ()) -> str:
        """Add an aspect, or seeds to one, which leave its list under `[not]`. Gives the name's spelling."""
        name, words = spelling(typed(aspect), self.slots()), tidy(words)

        def change(old: Guidance) -> Guidance:
            listed = spelling(name, old.aspects)
            seeds = {**old.aspects, listed: tidy([*old.aspects.get(listed, ()), *words])}
            return replace(old, aspects=seeds, excluded=_taken_out(old.excluded, name, words))

        self._change(change)
        with self.bookmark.change() as place:
            place.renamed.pop(aspect_key(name), None)
        return name

    @action
    def remove_seeds(self, aspect: str, words: list[str]) -> None:
        self._change(lambda old: replace(old, aspects=_taken_out(old.aspects, aspect, words)))

    @action
    def rename_aspect(self, aspect: str, to: Name | None) -> str | None:
        """Rename an aspect in both files. Another aspect's name merges the two, and None removes it."""
        known, drafts = self.slots(), self.drafts()
        old = existing(aspect, known)
        if old in self.model_aspects:
            raise AspectraError(
                f"“{old}” is an aspect of the model, and the report matches your labels to it by that name. "
                "Change it with `aspectra topics`."
            )
        if to is None and self.aspects()[old]:
            raise AspectraError(f"“{old}” has saved spans. Merge it into another aspect instead.")
        if new := None if to is None else spelling(typed(to), known.keys() - {old}):
            self.store.rename(old, new, merging=new in known)
        self._change(lambda guidance: with_renamed(guidance, old, new))
        with self.bookmark.change() as place:
            earlier = [key for key, name in place.renamed.items() if name == old]
            place.renamed |= dict.fromkeys([*earlier, aspect_key(old), aspect_key(new or old)], new)
            # The rename gives lines new revisions, which must not outdate the drafts that are based on them.
            for key in place.drafts.keys() & drafts:
                place.drafts[key].revision = self.store.revision(key)
            if new and new not in known:
                place.slots[aspect_key(new)] = place.slots.pop(aspect_key(old))
        return new

    @action
    def link(self, kind: LinkKind, words: list[Name], linked: bool = True) -> None:
        if linked and len(words := tidy(words)) < 2:
            raise AspectraError("A link needs at least two different words. Separate them with commas.")

        def change(old: Guidance) -> Guidance:
            others: Any = [group for group in getattr(old, kind) if set(group) != set(words)]
            new = replace(old, **{str(kind): others + [words] * linked})
            return _consistent(new, self.language) if linked else new

        self._change(change)

    def _change(self, change: Callable[[Guidance], Guidance]) -> None:
        """The rest of the aspects file is left alone."""
        with locked(self.guidance.path):
            old = self.guidance.read()
            if (new := change(old)) != old:
                write_aspects(new, self.guidance.path)


def spelling(name: str, known: Iterable[str]) -> str:
    """How a name is spelled among the known ones, or the name itself if it is new."""
    return next((other for other in known if aspect_key(other) == aspect_key(name)), name)


def existing(name: str, known: Iterable[str]) -> str:
    if (name := spelling(name, known)) not in known:
        raise ConflictError(f"The aspect “{name}” was renamed or removed since this page loaded it.")
    return name


def typed(name: str) -> str:
    if not aspect_key(name):
        raise AspectraError("An aspect needs a name.")
    return tidy([name])[0]


def with_renamed(old: Guidance, aspect: str, new: str | None) -> Guidance:
    """Moves all that is said of an aspect to another name, which may have its own. None removes it."""

    def moved(table: Mapping[str, Any], join: Callable[[Any, Any], Any]) -> dict[str, Any]:
        was = spelling(aspect, table)
        others = {name: value for name, value in table.items() if name != was}
        if was not in table or new is None:
            return others
        if (target := spelling(new, others)) in others:
            return others | {target: join(others[target], table[was])}
        return {new if name == was else name: value for name, value in table.items()}

    seeds, excluded = (moved(each, lambda a, b: tidy([*a, *b])) for each in (old.aspects, old.excluded))
    homes = {theme: new or "" for theme, home in old.homes.items() if aspect_key(home) == aspect_key(aspect)}
    return replace(
        old,
        aspects=seeds,
        # One half of a merged aspect may have ruled out the words of the other.
        excluded=_taken_out(excluded, new, seeds.get(new, ())) if new else excluded,
        descriptions=moved(old.descriptions, "{}; {}".format),
        centres=moved(old.centres, lambda a, b: {word: a.get(word, 0) + b.get(word, 0) for word in a | b}),
        homes={**old.homes, **homes},
    )


def _taken_out(table: Mapping[str, Sequence[str]], aspect: str, words: Sequence[str]) -> dict[str, Any]:
    name = spelling(aspect, table)
    return {key: [w for w in listed if key != name or w not in words] for key, listed in table.items()}


def _consistent(guidance: Guidance, language: str) -> Guidance:
    """Raises what a fit would for links that contradict each other, as if the corpus had all their words."""
    from aspectra.models.constraints import resolve  # slow to import

    analyser = Analyser(language, stem=True, stop_words=frozenset())
    keys = sorted({analyser.key_of(word) for word in chain(*guidance.must_link, *guidance.cannot_link)})
    resolve(guidance, Vocabulary(analyser, [], np.zeros(0, np.int32), keys, keys, np.ones(len(keys), int)))
    return guidance
