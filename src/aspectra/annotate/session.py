"""One run of `aspectra annotate`: which review comes next, and what the page may do to it."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain, islice, takewhile
from typing import get_args

from aspectra.annotate.advice import Advice, Lesson
from aspectra.annotate.bookmark import Draft, Mark, listed
from aspectra.annotate.sample import Sample
from aspectra.annotate.spot_checks import SpotChecks
from aspectra.annotate.steering import LinkKind, Steering, existing
from aspectra.annotate.store import Entry, relabelled, renamed, ticks_of
from aspectra.annotate.web import Json, action
from aspectra.annotate.worker import Worker
from aspectra.errors import AspectraError
from aspectra.formats.annotations import aspects_of
from aspectra.records import Annotation, Span, aspect_key
from aspectra.report.checks import ThemeCheck, append_theme_check, narrowing
from aspectra.text.words import clauses

# A language model's reviews that a refit learns from. More would add little but time.
_TAUGHT = 500
# The themes that the page lists, and the words that it shows of one or of an aspect.
_THEMES, _WORDS = 40, 8


@dataclass
class Session(Steering):
    """With a `sample`, its rows come in their order. Without a `learner`, the session is blind."""

    sample: Sample | None = None
    learner: Worker[Advice] | None = None
    spot_checks: SpotChecks | None = None
    template = "annotate.html"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._by_chance: set[str] = set()
        self._replaced: dict[str, list[Entry]] = {}  # the taught lines that an undo brings back
        self._asked = self.sample.size if self.sample else 0
        if self.sample and self.store.entries():
            grown = self.bookmark.read().extended.get(self._asked, self._asked)
            self.sample.size = min(grown, len(self.sample.drawn))

    @property
    def advice(self) -> Advice:
        return (self.learner and self.learner.result) or Advice()

    def queue(self) -> list[str]:
        """The reviews to show, in random order."""
        rows = self.sample.rows if self.sample else self.pool.items()
        return list(dict.fromkeys(key for key, review in rows if review.text.strip()))

    @action
    def saved(self) -> list[str]:
        return [key for key, entry in self.store.saved().items() if entry.annotation.text.strip()]

    def skipped(self) -> set[str]:
        return self.bookmark.read().skipped & {*self.queue(), *self._taught()} - {*self.saved()}

    def _taught(self) -> dict[str, Annotation]:
        """A language model's labels of the reviews that no person has saved. A blind session has none."""
        if self.learner is None:
            return {}
        taught = {**self.suggestions, **{entry.key: entry.annotation for entry in self.store.taught()}}
        saved = self.store.saved()
        return {key: each for key, each in taught.items() if key not in saved and each.text.strip()}

    @action
    def next_review(self) -> Json | None:
        """A review that was left half marked comes first, then the model's choice, and then chance's."""
        skipped, queue, saved = self.bookmark.read().skipped, self.queue(), self.saved()
        passed, taught = skipped.union(saved), {} if self.sample else self._taught()
        if self.sample:
            # Rows that need no reading are saved as their turn comes, so the file is always a random sample.
            done = takewhile(lambda row: row.key in passed or not row.review.text.strip(), self.sample.rows)
            self.store.cover(list(done))
        at_hand = {*queue, *taught, *saved} - skipped
        if unfinished := [key for key in self.drafts() if key in at_hand]:
            return self.review(unfinished[0])
        ranked = () if self.sample else chain(self.advice.order, taught)
        if chosen := next((key for key in ranked if key in at_hand and key not in passed), None):
            self._by_chance.discard(chosen)
        elif chosen := next((key for key in queue if key not in passed), None):
            self._by_chance.add(chosen)
        return self.review(chosen) if chosen else None

    def _labels(self, key: str) -> tuple[Annotation, Annotation]:
        """A review with the labels that are saved, and with those that are suggested if none are."""
        if entry := self.store.saved().get(key):
            return entry.annotation, Annotation("", "")
        taught = self._taught().get(key)
        if not (review := taught or self.pool.get(key)):
            raise AspectraError("This review is no longer in the annotations file. Reload the page.")
        blank = Annotation(review.id, review.text)
        return blank, taught or replace(blank, spans=self.advice.spans.get(key, []))

    @action
    def review(self, key: str) -> Json:
        """Offsets count code points, as in the files."""
        rename, draft = self.current_names(), self.drafts().get(key)
        saved, suggested = (renamed(each, rename) for each in self._labels(key))
        return {
            "key": key,
            "id": saved.id,
            "text": saved.text,
            "revision": self.store.revision(key),
            "clauses": [{"start": start, "end": end} for start, end in clauses(saved.text, self.language)],
            "spans": [Mark.model_validate(span, from_attributes=True) for span in saved.spans],
            "suggestions": [Mark.model_validate(span, from_attributes=True) for span in suggested.spans],
            "ticks": listed(ticks_of(saved)),
            "suggested_ticks": listed(ticks_of(suggested)),
            "taught": bool(suggested.labelled_by),
            "draft": draft and draft.renamed(rename),
        }

    @action
    def confirm(self, key: str, draft: Draft) -> Json:
        known, (record, suggested) = self.aspects(), self._labels(key)
        marks = (Span(**mark.model_dump(exclude={"suggested"})) for mark in draft.spans)
        spans = [replace(span, aspect=existing(span.aspect, known)) for span in marks]
        ticks = {existing(tick.aspect, known): tick.sentiment for tick in draft.ticks}
        # Of a saved review, only the labels are replaced.
        extra = {name: value for name, value in (suggested.extra or {}).items() if name != "chosen_by"}
        if self.learner and not self.sample and key not in self._by_chance:
            extra["chosen_by"] = "model"
        self._former += aspects_of(record)
        new = relabelled(Annotation(record.id, record.text, extra=extra), spans, ticks)
        if replaced := self.store.put(new, draft.revision):
            self._replaced[key] = replaced
        self.keep_draft(key, None)
        self.skip(key, False)
        return self.review(key)

    @action
    def retract(self, key: str, revision: str) -> None:
        self._former += aspects_of(self._labels(key)[0])
        self.store.remove(key, revision, self._replaced.get(key, ()))
        self._replaced.pop(key, None)

    @action
    def keep_draft(self, key: str, draft: Draft | None) -> None:
        with self.bookmark.change() as place:
            place.drafts.pop(key, None)
            place.drafts = ({key: draft} if draft else {}) | place.drafts

    @action
    def skip(self, key: str, skipped: bool = True) -> None:
        with self.bookmark.change() as place:
            (place.skipped.add if skipped else place.skipped.discard)(key)

    @action
    def unskip_all(self) -> None:
        with self.bookmark.change() as place:
            place.skipped.clear()

    @action
    def extend_sample(self) -> None:
        if self.sample is None:
            raise AspectraError("There is no sample to extend. Start again with `sample`.")
        with self.bookmark.change() as place:
            self.sample.size = place.extended[self._asked] = self.sample.size + self.sample.more

    @action
    def theme_questions(self, theme: str) -> list[Json]:
        return self.spot_checks.unanswered(theme) if self.spot_checks else []

    @action
    def check_theme(self, theme: str, text: str, id: str, fits: bool) -> None:
        if not self.spot_checks or theme not in (self.spot_checks.finder.result or ()):
            raise AspectraError(f"There is no theme “{theme}” to check. Start again with `model`.")
        append_theme_check(self.spot_checks.path, ThemeCheck(theme, text, id, fits))

    def save_corrections(self) -> tuple[int, int]:
        """Save the open changes to saved reviews, as moving on would. Counts them, and the other drafts."""
        drafts = self.drafts()
        corrected = [key for key, draft in drafts.items() if draft.revision]
        for key in corrected:
            self.confirm(key, drafts[key].renamed(self.current_names()))
        return len(corrected), len(drafts) - len(corrected)

    def renamed_suggestions(self) -> list[Annotation] | None:
        """The suggestions under the names that their aspects have now, or None if those are the same."""
        rename, given = self.current_names(), self.suggestions.values()
        if all(aspect_key(rename(name) or "") == aspect_key(name) for name in chain(*map(aspects_of, given))):
            return None
        return [renamed(each, rename) for each in given]

    def learn(self) -> Json | None:
        """Start a refit if the files have changed, whoever changed them. Gives how the model stands."""
        if self.learner is None:
            return None
        rename, saved = self.current_names(), [entry.annotation for entry in self.store.entries()]
        taught = [renamed(each, rename) for each in islice(self._taught().values(), _TAUGHT)]
        self.learner.submit(Lesson(saved, self.guidance.read(), taught))
        busy, advice, problem = self.learner.busy, self.advice, self.learner.problem
        with self.bookmark.change() as place:
            if advice.estimate and advice.annotated:
                # Higher counts are from before an undo, or from a file that was started again.
                place.estimates = {n: old for n, old in place.estimates.items() if n < advice.annotated}
                place.estimates[advice.annotated] = advice.estimate["micro"], advice.estimate["macro"]
        return {
            "busy": busy,
            "annotated": advice.annotated,
            "estimate": advice.estimate,
            "history": [{"reviews": n, "micro": micro} for n, (micro, _) in sorted(place.estimates.items())],
            "warnings": list(map(self.wording, [problem] if problem else advice.warnings)),
        }

    @action
    def state(self) -> Json:
        """All that the page shows around the review."""
        model, guidance, sample = self.learn(), self.guidance.read(), self.sample
        lines = Counter(entry.key for entry in self.store.entries())
        done = (lines & Counter(row.key for row in sample.rows)).total() if sample else len(self.saved())
        files = {"annotations": self.store.path.name, "aspects": self.guidance.path.name}
        found = [aspect for aspect in self.advice.aspects if aspect["discovered"]]
        themes = [theme for theme in self.advice.themes if not theme["general"]]
        themes.sort(key=lambda theme: (-theme["complaint_share"], -theme["share"]))
        links = [(kind, words) for kind in get_args(LinkKind) for words in getattr(guidance, kind)]
        return {
            "files": files | {"id": hashlib.sha256(bytes(self.store.path.resolve())).hexdigest()[:20]},
            "done": done,
            "sample": sample and sample.size,
            "more": sample and sample.more,
            "narrower": sample and narrowing(sample.size, sample.total, sample.more),
            "checking": bool(sample and self.model_aspects and not self.learner),
            "skipped": len(self.skipped()),
            "aspects": self._described(),
            "discovered": [aspect | {"words": aspect["words"][:_WORDS]} for aspect in found],
            "themes": [theme | {"words": theme["phrases"][:_WORDS]} for theme in themes[:_THEMES]],
            "links": [{"kind": kind, "words": words} for kind, words in links],
            "model": model,
            "spot_checks": self.spot_checks and self.spot_checks.state(self.wording),
        }

    def _described(self) -> list[Json]:
        guidance, rename, counts = self.guidance.read(), self.current_names(), self.aspects()
        found = {rename(aspect["name"]): aspect for aspect in reversed(self.advice.aspects)}
        return [
            {"name": name, "slot": slot, "spans": counts[name]}
            | {"description": guidance.descriptions.get(name), "seeds": guidance.aspects.get(name, [])}
            | {key: found.get(name, {}).get(key, [])[:_WORDS] for key in ("words", "suggested_seeds")}
            for name, slot in self.slots().items()
        ]
