"""One run of `aspectra annotate`: which review comes next, and what the page may do to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from aspectra.annotate.advice import Advice, Lesson
from aspectra.annotate.bookmark import Bookmark
from aspectra.annotate.learner import Learner
from aspectra.annotate.sharing import ConflictError
from aspectra.annotate.steering import Steering, spelling
from aspectra.annotate.store import Store
from aspectra.errors import AspectraError
from aspectra.formats.aspects import tidy
from aspectra.records import Annotation, Review, Span, aspect_key
from aspectra.text.language import detect_language


class Shown(NamedTuple):
    """A review as the page gets it. One without a revision is not saved, and may have suggestions."""

    annotation: Annotation
    revision: str | None
    suggestions: Sequence[Span]


class Session:
    """With a `sample`, the pool's first reviews come in their order. Without a `learner`, it is blind."""

    def __init__(
        self,
        pool: Mapping[str, Review],
        store: Store,
        steering: Steering,
        sample: int | None,
        learner: Learner | None,
    ) -> None:
        self.store, self.steering, self.bookmark = store, steering, Bookmark(store.path)
        self.pool, self.learner = pool, learner
        self.sampled = sample is not None
        self.queue = list(islice(pool, sample))

    @property
    def advice(self) -> Advice | None:
        return self.learner.advice if self.learner else None

    @cached_property
    def language(self) -> str:
        return detect_language([review.text for review in self.pool.values()])

    def learn(self) -> None:
        """Start a refit if the files have changed, whoever changed them, and note the last one's estimate."""
        if self.learner is None:
            return
        annotations = [entry.annotation for entry in self.store.entries()]
        self.learner.teach(Lesson(annotations, self.steering.guidance()))
        if (advice := self.advice) and advice.estimate:
            scores = (advice.estimate["micro"], advice.estimate["macro"])
            if self.bookmark.read().estimates.get(advice.annotated) != scores:
                with self.bookmark.change() as marks:
                    # Higher counts are from before an undo, or from a file that was started again.
                    earlier = {n: old for n, old in marks.estimates.items() if n < advice.annotated}
                    marks.estimates = earlier | {advice.annotated: scores}

    def aspects(self) -> dict[str, int]:
        """Each aspect's count of spans: first those of the aspects file, then those only annotated."""
        used = Counter(span.aspect for entry in self.store.entries() for span in entry.annotation.spans)
        counts = dict.fromkeys(self.steering.guidance().aspects, 0)
        for name, count in used.items():
            name = spelling(" ".join(name.split()), counts)
            counts[name] = counts.get(name, 0) + count
        return counts

    def saved(self) -> list[str]:
        return list(dict.fromkeys(entry.key for entry in self.store.entries()))

    def next_key(self) -> str | None:
        passed = {*self.saved(), *self.bookmark.read().skipped}
        chosen = self.advice.order if self.advice and not self.sampled else []
        return next((key for key in chain(chosen, self.queue) if key not in passed), None)

    def show(self, key: str) -> Shown:
        names = {aspect_key(name): name for name in self.aspects()}

        def spelled(spans: Sequence[Span]) -> list[Span]:
            # Until its next refit, the model may still suggest an aspect that was renamed.
            return [
                replace(span, aspect=names[k]) for span in spans if (k := aspect_key(span.aspect)) in names
            ]

        if entry := self.store.find(key):
            return Shown(replace(entry.annotation, spans=spelled(entry.annotation.spans)), entry.revision, [])
        if key not in self.pool:
            raise AspectraError("This review is no longer in the annotations file. Reload the page.")
        suggestions = self.advice.spans.get(key, []) if self.advice else []
        return Shown(Annotation(self.pool[key].id, self.pool[key].text), None, spelled(suggestions))

    def confirm(self, key: str, spans: Sequence[Span], revision: str | None) -> None:
        known = self.aspects()
        spans = [replace(span, aspect=_existing(span.aspect, known)) for span in spans]
        self.store.put(replace(self.show(key).annotation, spans=spans), revision)

    def skip(self, key: str) -> None:
        with self.bookmark.change() as marks:
            marks.skipped.add(key)

    def unskip_all(self) -> None:
        with self.bookmark.change() as marks:
            marks.skipped.clear()

    def add_aspect(self, name: str, seeds: Sequence[str]) -> str:
        """Add an aspect, or seeds to one that exists. Returns the name as it is spelled from now on."""
        known = list(self.aspects())
        name = spelling(_typed(name), known)
        self.steering.add_seeds(name, seeds, after=known)
        return name

    def rename_aspect(self, old: str, new: str) -> str:
        """Rename an aspect in both files. Another aspect's name merges the two."""
        known = self.aspects()
        old = _existing(old, known)
        new = spelling(_typed(new), (name for name in known if name != old))
        if known[old]:
            self.store.rename(old, new)
        self.steering.rename(old, new)
        return new

    def remove_aspect(self, name: str) -> None:
        known = self.aspects()
        name = _existing(name, known)
        if known[name]:
            raise AspectraError(f"“{name}” has saved spans. Merge it into another aspect instead.")
        self.steering.remove_aspect(name)


def _typed(name: str) -> str:
    if not name.strip():
        raise AspectraError("An aspect needs a name.")
    return tidy([name])[0]


def _existing(name: str, known: Mapping[str, int]) -> str:
    name = spelling(name, known)
    if name not in known:
        raise ConflictError(f"The aspect “{name}” was renamed or removed since this page loaded it.")
    return name
