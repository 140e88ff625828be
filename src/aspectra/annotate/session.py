"""One run of `aspectra annotate`: which review comes next, and what the page may do to it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count, islice, takewhile
from typing import NamedTuple

from aspectra.annotate.bookmark import Bookmark, Draft, Tick
from aspectra.annotate.learner import Advice, Learner, Lesson
from aspectra.annotate.sample import Sample
from aspectra.annotate.spot_checks import SpotChecks
from aspectra.annotate.steering import Steering, spelling, typed
from aspectra.annotate.store import (
    ConflictError,
    Entry,
    Store,
    relabelled,
    renamed,
    renamed_ticks,
)
from aspectra.errors import AspectraError
from aspectra.formats.annotations.checks import aspects_of
from aspectra.records import Annotation, Review, aspect_key
from aspectra.text.language import detect_language

# A language model's reviews that a refit learns from. More would add little but time.
_TAUGHT = 500
_NUMBER_KEYS = 10

Rename = Callable[[str], str | None]


class Shown(NamedTuple):
    """A review as the page gets it. One without a revision is not saved, and may have suggested labels."""

    annotation: Annotation
    revision: str | None
    suggested: Annotation | None
    draft: Draft | None


@dataclass
class Session:
    """With a `sample`, its rows come in their order. Without a `learner`, the session is blind.

    `suggestions` are a language model's labels from another file, by review key. `model_aspects` and
    `spot_checks` come from a fitted model whose counts the user is checking.
    """

    pool: Mapping[str, Review]
    store: Store
    steering: Steering
    sample: Sample | None = None
    learner: Learner[Advice] | None = None
    suggestions: Mapping[str, Annotation] = field(default_factory=dict)
    model_aspects: Sequence[str] = ()
    spot_checks: SpotChecks | None = None

    def __post_init__(self) -> None:
        self.bookmark = Bookmark(self.store.path)
        self._by_chance: set[str] = set()
        # What an undo needs: the taught lines that a save replaced, and aspects that lost their last span.
        self._replaced: dict[str, list[Entry]] = {}
        self._emptied: list[str] = []
        if self.sample:
            self._asked = self.sample.size
            if self.store.entries():
                grown = self.bookmark.read().extended.get(self._asked, self._asked)
                self.sample.size = min(grown, len(self.sample.drawn))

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
        rename = self.current_names()
        taught = [renamed(each, rename) for each in islice(self._taught().values(), _TAUGHT)]
        self.learner.teach(Lesson(annotations, self.steering.guidance(), taught))
        if (advice := self.advice) and advice.estimate:
            scores = (advice.estimate["micro"], advice.estimate["macro"])
            if self.bookmark.read().estimates.get(advice.annotated) != scores:
                with self.bookmark.change() as place:
                    # Higher counts are from before an undo, or from a file that was started again.
                    earlier = {n: old for n, old in place.estimates.items() if n < advice.annotated}
                    place.estimates = earlier | {advice.annotated: scores}

    # Reviews

    def queue(self) -> list[str]:
        """The reviews to show, in random order."""
        if self.sample is None:
            return list(self.pool)
        return list(dict.fromkeys(key for key, review in self.sample.rows if review.text.strip()))

    def saved(self) -> list[str]:
        return list(dict.fromkeys(each.key for each in self.store.entries() if each.annotation.text.strip()))

    def done(self) -> int:
        if self.sample is None:
            return len(self.saved())
        lines = Counter(entry.key for entry in self.store.entries())
        return (lines & Counter(row.key for row in self.sample.rows)).total()

    def skipped(self) -> set[str]:
        skipped = self.bookmark.read().skipped.intersection([*self.queue(), *self._taught()])
        return skipped.difference(self.saved())

    def next_key(self) -> str | None:
        """A review that was left half marked comes first, then the model's choice, and then chance's."""
        place, queue = self.bookmark.read(), self.queue()
        passed = {*self.saved(), *place.skipped}
        if self.sample:
            # Rows that need no reading are saved as their turn comes, so the file is always a random sample.
            rows = self.sample.rows
            self.store.cover(
                list(takewhile(lambda row: row.key in passed or not row.review.text.strip(), rows))
            )
        taught = {} if self.sample else self._taught()
        at_hand = {*queue, *taught, *self.saved()} - place.skipped
        if unfinished := [key for key in place.drafts if key in at_hand and self._draft(key)]:
            return unfinished[0]
        ranked = self.advice.order if self.advice and not self.sample else []
        if chosen := next(
            (key for key in chain(ranked, taught) if key in at_hand and key not in passed), None
        ):
            self._by_chance.discard(chosen)
            return chosen
        if drawn := next((key for key in queue if key not in passed), None):
            self._by_chance.add(drawn)
        return drawn

    def show(self, key: str) -> Shown:
        rename = self.current_names()
        if draft := self._draft(key):
            spans = [
                span.model_copy(update={"aspect": name})
                for span in draft.spans
                if (name := rename(span.aspect))
            ]
            ticks = renamed_ticks({tick.aspect: tick.sentiment for tick in draft.ticks}, rename)
            listed = [
                Tick.model_validate({"aspect": name, "sentiment": tick}) for name, tick in ticks.items()
            ]
            draft = Draft(spans=spans, ticks=listed, revision=draft.revision)
        if entry := self.store.find(key):
            return Shown(renamed(entry.annotation, rename), entry.revision, None, draft)
        if taught := self._taught().get(key):
            return Shown(Annotation(taught.id, taught.text), None, renamed(taught, rename), draft)
        if key not in self.pool:
            raise AspectraError("This review is no longer in the annotations file. Reload the page.")
        blank = Annotation(self.pool[key].id, self.pool[key].text)
        spans_found = self.advice.spans.get(key, []) if self.advice else []
        return Shown(blank, None, renamed(replace(blank, spans=spans_found), rename), draft)

    def confirm(self, key: str, draft: Draft) -> None:
        known, shown = self.aspects(), self.show(key)
        spans = [replace(each.span(), aspect=_existing(each.aspect, known)) for each in draft.spans]
        annotation = shown.annotation
        if shown.revision is None:
            taught = self._taught().get(key)
            extra = dict(taught.extra or {}) if taught else {}
            extra.pop("chosen_by", None)
            if self.learner and not self.sample and key not in self._by_chance:
                extra["chosen_by"] = "model"
            annotation = replace(annotation, extra=extra or None)
        ticks = {_existing(tick.aspect, known): tick.sentiment for tick in draft.ticks}
        if replaced := self.store.put(relabelled(annotation, spans, dict(ticks)), draft.revision):
            self._replaced[key] = replaced
        self._remember(known)
        self.keep_draft(key, None)
        self.skip(key, False)

    def save_corrections(self) -> tuple[int, int]:
        """Save the open changes to saved reviews, as moving on would. Counts them, and the other drafts."""
        drafts = {key: draft for key in self.bookmark.read().drafts if (draft := self._draft(key))}
        corrected = [key for key, draft in drafts.items() if draft.revision]
        for key in corrected:
            self.confirm(key, self.show(key).draft or drafts[key])
        return len(corrected), len(drafts) - len(corrected)

    def renamed_suggestions(self) -> list[Annotation] | None:
        """The suggestions under the names that their aspects have now, or None if those are the same."""
        rename, given = self.current_names(), self.suggestions.values()
        if all(aspect_key(rename(name) or "") == aspect_key(name) for name in chain(*map(aspects_of, given))):
            return None
        return [renamed(each, rename) for each in given]

    def retract(self, key: str, revision: str) -> None:
        known = self.aspects()
        self.store.remove(key, revision, self._replaced.get(key, ()))
        self._replaced.pop(key, None)
        self._remember(known)

    def keep_draft(self, key: str, draft: Draft | None) -> None:
        if self.bookmark.read().drafts.get(key) != draft:
            with self.bookmark.change() as place:
                place.drafts.pop(key, None)
                if draft:
                    place.drafts = {key: draft} | place.drafts

    def skip(self, key: str, skipped: bool = True) -> None:
        if (key in self.bookmark.read().skipped) != skipped:
            with self.bookmark.change() as place:
                (place.skipped.add if skipped else place.skipped.discard)(key)

    def unskip_all(self) -> None:
        with self.bookmark.change() as place:
            place.skipped.clear()

    def extend_sample(self) -> None:
        if self.sample is None:
            raise AspectraError("There is no sample to extend. Start again with `sample`.")
        self.sample.size += self.sample.more
        with self.bookmark.change() as place:
            place.extended[self._asked] = self.sample.size

    def _draft(self, key: str) -> Draft | None:
        """The review's unconfirmed marks, unless it has been saved since they were made."""
        draft, entry = self.bookmark.read().drafts.get(key), self.store.find(key)
        return draft if draft and draft.revision == (entry.revision if entry else None) else None

    def _taught(self) -> dict[str, Annotation]:
        """A language model's labels of the reviews that no person has saved. A blind session has none."""
        if self.learner is None:
            return {}
        taught = {**self.suggestions, **{entry.key: entry.annotation for entry in self.store.taught()}}
        saved = set(self.saved())
        return {key: each for key, each in taught.items() if key not in saved and each.text.strip()}

    # Aspects

    def aspects(self) -> dict[str, int]:
        """Each aspect's count of the labels that people saved."""
        became = self.bookmark.read().renamed
        used = Counter(aspect for entry in self.store.entries() for aspect in aspects_of(entry.annotation))
        taught = [entry.annotation for entry in self.store.taught()]
        offered = dict.fromkeys(chain(*map(aspects_of, (*taught, *self.suggestions.values())), self._emptied))
        own = [*self.steering.guidance().aspects, *used]
        names: dict[str, str] = {}
        for name in (*self.model_aspects, *own, *(became.get(aspect_key(each), each) for each in offered)):
            if name:
                names.setdefault(aspect_key(name), " ".join(name.split()))
        counts = dict.fromkeys(names.values(), 0)
        for name, labels in used.items():
            counts[names[aspect_key(name)]] += labels
        return counts

    def slots(self) -> dict[str, int]:
        """Each aspect's number key, from 0, in that order. It keeps that whatever becomes of the others."""
        names = {aspect_key(name): name for name in self.aspects()}
        if names.keys() - self.bookmark.read().slots.keys():
            with self.bookmark.change() as place:
                for key in [key for key in names if key not in place.slots]:
                    # A key that was another aspect's is given again only when there is no fresh one.
                    held = {slot for other, slot in place.slots.items() if other in names}
                    fresh = (slot for slot in range(_NUMBER_KEYS) if slot not in place.slots.values())
                    slot = next(chain(fresh, (slot for slot in count() if slot not in held)))
                    place.slots = {other: old for other, old in place.slots.items() if old != slot} | {
                        key: slot
                    }
        slots = self.bookmark.read().slots
        return {names[key]: slots[key] for key in sorted(names, key=slots.__getitem__)}

    def current_names(self) -> Rename:
        """From a name that a model or a draft may still use to that aspect's name now, or to None."""
        names, became = {aspect_key(name): name for name in self.aspects()}, self.bookmark.read().renamed

        def current(name: str) -> str | None:
            key = aspect_key(name)
            return names.get(key) or names.get(aspect_key(became.get(key) or ""))

        return current

    def add_aspect(self, name: str, seeds: Sequence[str]) -> str:
        """Add an aspect, or seeds to one that exists. Returns the name as it is spelled from now on."""
        name = spelling(typed(name), self.slots())
        self.steering.add_seeds(name, seeds)
        if aspect_key(name) in self.bookmark.read().renamed:
            with self.bookmark.change() as place:
                place.renamed.pop(aspect_key(name), None)
        return name

    def rename_aspect(self, old: str, new: str) -> str:
        """Rename an aspect in both files. Another aspect's name merges the two."""
        known = self.slots()
        old = self._changeable(old, known)
        new = spelling(typed(new), (name for name in known if name != old))
        # The rename gives lines new revisions, which must not outdate the drafts that are based on them.
        drafts = [key for key in self.bookmark.read().drafts if self._draft(key)]
        self.store.rename(old, new, merging=new in known)
        self._retire(old, new)
        with self.bookmark.change() as place:
            for key in place.drafts.keys() & drafts:
                place.drafts[key].revision = entry.revision if (entry := self.store.find(key)) else None
            if new not in known:
                slot = place.slots.pop(aspect_key(old))
                place.slots[aspect_key(new)] = slot
        return new

    def remove_aspect(self, name: str) -> None:
        known = self.aspects()
        name = self._changeable(name, known)
        if known[name]:
            raise AspectraError(f"“{name}” has saved spans. Merge it into another aspect instead.")
        self._retire(name, None)

    def _remember(self, before: Iterable[str]) -> None:
        left = self.aspects()
        self._emptied += [name for name in before if name not in left]

    def _changeable(self, name: str, known: Iterable[str]) -> str:
        name = _existing(name, known)
        if name in self.model_aspects:
            raise AspectraError(
                f"“{name}” is an aspect of the model, and the report matches your labels to it by that name. "
                "Change it with `aspectra topics`."
            )
        return name

    def _retire(self, old: str, new: str | None) -> None:
        self.steering.rename(old, new)
        with self.bookmark.change() as place:
            earlier = [key for key, name in place.renamed.items() if name == old]
            place.renamed |= dict.fromkeys([*earlier, aspect_key(old)], new)
            place.renamed |= {aspect_key(new): new} if new else {}


def _existing(name: str, known: Iterable[str]) -> str:
    name = spelling(name, known)
    if name not in known:
        raise ConflictError(f"The aspect “{name}” was renamed or removed since this page loaded it.")
    return name
