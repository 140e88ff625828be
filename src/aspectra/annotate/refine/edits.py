"""Reshaping the list. An edit writes down what a fit needs to repeat it, and returns the new board."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from aspectra.annotate.refine import groups
from aspectra.annotate.refine.board import LEFT, Board
from aspectra.annotate.refine.files import Files
from aspectra.annotate.sample import text_key
from aspectra.annotate.steering import spelling, typed, with_renamed
from aspectra.annotate.store import ConflictError, ticks_of, with_ticks
from aspectra.errors import AspectraError
from aspectra.formats.annotations import aspects_of
from aspectra.formats.aspects import tidy, write_aspects
from aspectra.models.meaning.names import first_free
from aspectra.models.segment.guide import places_by_meaning
from aspectra.pipeline.parts import Theme
from aspectra.records import Annotation, Guidance, Review, aspect_key


@dataclass
class Editor:
    board: Board
    reviews: Sequence[Review]
    files: Files
    guidance: Guidance

    def make(self, edit: Callable[[Self], Board | None]) -> Board:
        """Every edit goes through this."""
        had_centres = places_by_meaning(self.guidance) or not self.guidance.aspects
        self._write_down()
        board = edit(self) or self.board
        # The first centre makes a fit go by centres alone, so problems that had only seed words need theirs.
        if places_by_meaning(self.guidance) and not (had_centres or self._marked):
            self._settle(
                board, [groups.Group(name, board.rows(name)) for name in self._loose(board.problems)]
            )
        if self.guidance != self.files.steering.guidance():
            write_aspects(self.guidance, self.files.steering.path)
        return board

    def _write_down(self) -> None:
        """Make the aspects file list just the model's problems, so that a fit finds these and no others."""
        board, naming = self.board, self.board.model.naming
        # What `aspectra topics` did to the model is in no file yet.
        for name, shown in zip(naming.classes, naming.shown, strict=False) if board.lesson else ():
            is_found = name not in self.guidance.aspects and self._loose([name])
            if is_found and (centre := board.learnt_centre(name)) is not None:
                self._put(name, aspects=[], centres=groups.worded(board, centre))
            if shown and shown.name == name:
                continue
            if not shown or shown.name in {*self.guidance.aspects, *naming.classes}:
                self._absorb(name, shown.name if shown else "")
            else:
                self._hold(name)
                self._rename(name, shown.name)
        listed = set(map(aspect_key, self.guidance.aspects))
        unlisted = [name for name in (*board.problems, LEFT) if aspect_key(name) not in listed]
        for name in unlisted:
            self._put(name, aspects=[])
        self._settle(board, [groups.Group(name, board.rows(name)) for name in self._loose(unlisted)])
        for theme in self._edited_themes() if board.lesson else ():
            if theme.aspect in board.problems and theme.name not in {*self.guidance.homes, *board.problems}:
                self._put(theme.name, homes=theme.aspect, themes=theme.phrases if theme.defined else None)
                self._settle(board, [groups.Group(theme.name, np.flatnonzero(board.themes == theme.name))])

    def _edited_themes(self) -> list[Theme]:
        """Those that `aspectra topics` has renamed, or moved from the class that they were found in."""
        model = self.board.model
        entries, patterns = model.themes.entries, model.themes.patterns
        moved = {p.theme for p in patterns if p.theme >= 0 and p.home not in (-1, entries[p.theme].owner)}
        names = {entries[number].name for number in moved}
        return [
            each for each in model.theme_list if (each.renamed or each.name in names) and not each.general
        ]

    @property
    def _marked(self) -> bool:
        return any(each.spans for each in self.files.labels.annotations())

    def _loose(self, problems: Iterable[str]) -> list[str]:
        """Those that neither a centre nor labels hold in place."""
        labels = [each for each in self.files.labels.annotations() if each.asked is None]
        held = {LEFT, *self.guidance.centres, *(name for each in labels for name in aspects_of(each))}
        return [name for name in problems if name not in held]

    def _hold(self, problem: str) -> None:
        """Keep a problem where its name and its description have put it, whatever those become."""
        if places_by_meaning(self.guidance) and not self._marked:
            self._put(problem, centres=self._centre(problem))
        elif problem not in self.guidance.centres and self.board.model.vocabulary.terms_of(problem):
            self._put(problem, aspects=tidy([*self.guidance.aspects.get(problem, ()), problem]))

    def _centre(self, name: str) -> Mapping[str, float]:
        words = self.guidance.centres.get(name)
        return words or groups.worded(self.board, groups.centre(self.board, name, self.guidance))

    def rename(self, problem: str, name: str, description: str) -> Board:
        name = self._free(name, but=self.board.known(problem))
        self._hold(problem)
        self._put(problem, descriptions=_line(description))
        self._rename(problem, name)
        return self.board.without(problem).moved(self.board.rows(problem), name)

    def merge(self, problem: str, into: str) -> Board:
        """It becomes a theme of the other. With "", it is dropped, and its complaints join no neighbour."""
        if self.board.known(problem) == into:
            raise AspectraError("A problem can't be merged into itself.")
        self._absorb(problem, into)
        return self.board.without(problem).moved(self.board.rows(problem), into, problem)

    def add(self, name: str, description: str) -> Board:
        name = self._free(name)
        rows = groups.grown(self.board, self._meant(description or name))
        self._close_checks()
        self._put(name, aspects=[], descriptions=_line(description))
        return self._relabel(self._settle(self.board.moved(rows, name, ""), [groups.Group(name, rows)]))

    def split(self, problem: str, parts: Sequence[tuple[str, str, groups.Words]]) -> Board:
        """Into parts, each with a name, and a description or a centre. The largest comes first."""
        names = [self._free(name, but=self.board.known(problem)) for name, _, _ in parts]
        if len({*map(aspect_key, names)}) < max(len(names), 2):
            raise AspectraError("A split needs two parts or more, each with a name of its own.")
        for theme in [theme for theme, home in self.guidance.homes.items() if home == problem]:
            self._put(theme, homes=None, centres=None)
        self._forget(problem)
        for name, (_, description, words) in zip(names, parts, strict=True):
            self._put(name, aspects=[], descriptions=_line(description), centres=words or None)
        board = self.board.without(problem)
        for name, rows in (found := groups.shared_out(board, self.board.rows(problem), names, self.guidance)):
            board = board.moved(rows, name, "")
        self._settle(board, found)
        self._narrow(problem, names)
        self._relabel(board, problem, names)
        # Labels that no complaint speaks for go to the first part.
        self.files.labels.rename(problem, names[0])
        return board

    def move(self, problem: str, theme: str, home: str, name: str) -> Board:
        """Put a theme, or a group of what is left, under a problem or under none, by this name."""
        rows, phrases = self._theme(problem, theme), self.guidance.themes.get(theme)
        rest = self._unhomed(problem, theme, rows)
        self._put(theme, themes=None)
        taken = {*self.guidance.centres, *self.board.themes} - {theme} | {*self.guidance.aspects}
        name = first_free([typed(name or theme)], taken)
        self._put(name, themes=phrases, centres={}, homes=home and self.board.known(home))
        return self._relabel(
            self._settle(self.board.moved(rows, home, name), [groups.Group(name, rows), *rest])
        )

    def promote(self, problem: str, theme: str, name: str) -> Board:
        """Make a problem of a theme."""
        rows = self._theme(problem, theme)
        rest, name = self._unhomed(problem, theme, rows), self._free(name or theme)
        self._narrow(problem, [problem])
        self._put(theme, homes=name if theme in self.guidance.themes else None)
        self._put(name, aspects=[])
        return self._relabel(
            self._settle(self.board.moved(rows, name, ""), [groups.Group(name, rows), *rest])
        )

    def _put(self, name: str, **entries: Any) -> None:
        """Set a name's entry in these tables of the aspects file. None takes it out."""
        for table, entry in entries.items():
            changed = {**getattr(self.guidance, table), name: entry}
            kept: Any = {key: each for key, each in changed.items() if each is not None}
            self.guidance = replace(self.guidance, **{table: kept})

    def _rename(self, old: str, new: str | None, merging: bool = False) -> None:
        self.guidance = with_renamed(self.guidance, old, new)
        for store in (self.files.labels, self.files.checks):
            store.rename(old, new, merging)

    def _forget(self, name: str) -> None:
        """Take an aspect out of the list. Its labels and themes stay."""
        self.guidance = replace(with_renamed(self.guidance, name, None), homes=self.guidance.homes)

    def _meant(self, words: str) -> np.ndarray:
        if not (centre := groups.centre(self.board, words, Guidance())).any():
            raise AspectraError(
                f"The model knows none of the words “{words}”. Use some that the reviews use."
            )
        return centre

    def _free(self, name: str, but: str = "") -> str:
        name = typed(name)
        if (taken := spelling(name, others := {*self.board.problems, LEFT} - {but})) in others:
            raise AspectraError(f"There is already “{taken}”. Choose another name, or merge the two.")
        # A theme of that name, perhaps a dropped problem, would share its line under [centres].
        if (
            theme := spelling(name, homes := self.guidance.homes)
        ) in homes and theme in self.guidance.centres:
            self._put(theme, homes=None, centres=None)
        return name

    def _theme(self, problem: str, theme: str) -> np.ndarray:
        if (rows := dict(groups.details(self.board, problem)).get(theme)) is None:
            raise ConflictError(f"“{theme}” is no longer under “{problem}”.")
        return rows

    def _unhomed(self, problem: str, theme: str, rows: np.ndarray) -> list[groups.Group]:
        """Take a theme from its home. Gives the rest of the problem, if its centre held some of that."""
        if theme not in self.guidance.homes:
            return []
        self._put(theme, homes=None, centres=None)
        return [groups.Group(problem, np.setdiff1d(self.board.rows(problem), rows))] * (
            problem != LEFT and not self._marked
        )

    def _absorb(self, problem: str, home: str) -> None:
        words = self._centre(problem)
        is_learnt = self._marked and problem not in self.guidance.centres
        self._forget(problem)
        self._rename(problem, home or None, merging=True)
        if not (is_learnt and home):  # Its labels bring it along.
            self._put(problem, homes=home, centres=words)

    def _settle(self, board: Board, found: Sequence[groups.Group]) -> Board:
        """Write down these groups' centres. One with no complaints lies where it is described."""
        for name in (name for name, rows in found if not len(rows)):
            self._put(name, centres=self._centre(name))
        if filled := [each for each in found if len(each.rows)]:
            for name, words in groups.settled(board, self.guidance, filled, self._marked).items():
                self._put(name, centres=words)
        return board

    def _close_checks(self) -> None:
        """A check that names no list speaks of every problem, which would take in a new one."""
        listed = list(self.board.problems)
        self.files.checks.rewrite(
            lambda each: each if each.asked is not None else replace(each, asked=listed)
        )

    def _narrow(self, problem: str, parts: Sequence[str]) -> None:
        """A review that was checked as not about a problem is about no part of it. The rest are reread."""

        def narrowed(check: Annotation) -> Annotation:
            ticks, asked = ticks_of(check), [name for name in check.asked or () if name != problem]
            ticked = ticks.pop(problem, None) or any(span.aspect == problem for span in check.spans)
            asked += parts if problem in (check.asked or ()) and not ticked else ()
            spans = [span for span in check.spans if span.aspect != problem]
            return with_ticks(replace(check, asked=asked, spans=spans), ticks)

        self._close_checks()
        self.files.checks.rewrite(narrowed)

    def _relabel(self, new: Board, whole: str | None = None, parts: Sequence[str] = ()) -> Board:
        """Let labels follow their complaints, or the refit would learn from them to undo the edit."""
        old, moves = self.board, dict[str, list[int]]()
        for row in np.flatnonzero((old.aspects != new.aspects) | (old.aspects == whole)).tolist():
            moves.setdefault(text_key(self.reviews[old.complaints.reviews[row]].text), []).append(row)

        def followed(label: Annotation) -> Annotation:
            spans, ticks, asked = list(label.spans), ticks_of(label), label.asked
            if asked and whole in asked and whole not in ticks:
                asked = [*(name for name in asked if name != whole), *parts]
            for row in moves.get(text_key(label.text), ()):
                was, now = old.span(row), new.aspects[row]
                own = new.aspects[new.complaints.reviews == new.complaints.reviews[row]]
                if ticks_of(label).get(was.aspect) == "negative" or (asked is None and ticks):
                    gone = was.aspect if was.aspect not in own else None
                    ticks = {name: tick for name, tick in ticks.items() if name != gone}
                    ticks |= {now: "negative"} if now else {}
                    asked = asked and [
                        *(name for name in asked if name not in (gone, now)),
                        *filter(None, [now]),
                    ]
                spans = [
                    replace(s, aspect=now) if s.start < was.end and was.start < s.end else s for s in spans
                ]
            return with_ticks(
                replace(label, spans=[span for span in spans if span.aspect], asked=asked), ticks
            )

        self.files.labels.rewrite(followed)
        return new


def _line(description: str) -> str | None:
    return " ".join(description.split()) or None
