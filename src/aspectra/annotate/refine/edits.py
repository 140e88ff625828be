"""Reshaping the list. An edit writes down what a fit needs to repeat it, and returns the new board."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aspectra.annotate.refine import groups
from aspectra.annotate.refine.board import LEFT, Board
from aspectra.annotate.refine.files import Files
from aspectra.annotate.sample import text_key
from aspectra.annotate.steering import spelling, typed
from aspectra.annotate.store import ConflictError, ticks_of, with_ticks
from aspectra.errors import AspectraError
from aspectra.formats.annotations import aspects_of
from aspectra.models.meaning.names import first_free
from aspectra.records import Annotation, Guidance, Review, aspect_key


@dataclass
class Editor:
    board: Board
    reviews: Sequence[Review]
    files: Files

    def write_down(self, guidance: Guidance) -> None:
        """Make the aspects file list just the model's problems, so that a fit finds these and no others."""
        board, naming = self.board, self.board.model.naming
        self.files.write(guidance)
        # What `aspectra topics` did to the model is in no file yet.
        for name, shown in zip(naming.classes, naming.shown, strict=False) if board.lesson else ():
            if shown and shown.name == name:
                continue
            if name not in self._guidance.aspects and (centre := board.learnt_centre(name)) is not None:
                self.files.put(name, aspects=[], centres=groups.worded(board, centre))
            if not shown or shown.name in {*self._guidance.aspects, *naming.classes}:
                self._absorb(name, shown.name if shown else "")
            else:
                self.files.rename(name, shown.name)
        for name in (*board.problems, LEFT):
            if spelling(name, self._guidance.aspects) not in self._guidance.aspects:
                self.files.put(name, aspects=[])
        # A centre holds a problem in place, whatever its name and its neighbours become. So do labels.
        labels = [each for each in self.files.labels.annotations() if each.asked is None]
        held = {*self._guidance.centres, *(name for each in labels for name in aspects_of(each))}
        loose = [name for name in board.problems if name not in held]
        for name in () if labels or board.model.guidance.aspects else [*loose]:
            if (centre := board.learnt_centre(name)) is not None:
                self.files.put(loose.pop(loose.index(name)), centres=groups.worded(board, centre))
        self._settle(board, [groups.Group(name, board.rows(name)) for name in loose])

    def rename(self, problem: str, name: str, description: str) -> Board:
        name = self._free(name, but=self.known(problem))
        self.files.put(problem, descriptions=_line(description))
        self.files.rename(problem, name)
        return self.board.without(problem).moved(self.board.rows(problem), name)

    def merge(self, problem: str, into: str) -> Board:
        """It becomes a theme of the other. With "", it is dropped, and its complaints join no neighbour."""
        if self.known(problem) == into:
            raise AspectraError("A problem can't be merged into itself.")
        self._absorb(problem, into)
        return self.board.without(problem).moved(self.board.rows(problem), into, problem)

    def add(self, name: str, description: str) -> Board:
        name = self._free(name)
        self._close_checks()
        rows = groups.grown(self.board, groups.centre(self.board, description or name, Guidance()))
        self.files.put(name, aspects=[], descriptions=_line(description))
        return self._relabel(self._settle(self.board.moved(rows, name, ""), [groups.Group(name, rows)]))

    def split(self, problem: str, parts: Sequence[tuple[str, str, groups.Words]]) -> Board:
        """Into parts, each with a name, and a description or a centre. The largest comes first."""
        names = [self._free(name, but=self.known(problem)) for name, _, _ in parts]
        if len({*map(aspect_key, names)}) < max(len(names), 2):
            raise AspectraError("A split needs two parts or more, each with a name of its own.")
        for theme in [theme for theme, home in self._guidance.homes.items() if home == problem]:
            self.files.put(theme, homes=None, centres=None)
        self.files.forget(problem)
        for name, (_, description, words) in zip(names, parts, strict=True):
            self.files.put(name, aspects=[], descriptions=_line(description), centres=words or None)
        board = self.board.without(problem)
        for name, rows in (
            found := groups.shared_out(board, self.board.rows(problem), names, self._guidance)
        ):
            board = board.moved(rows, name, "")
        self._settle(board, found)
        self._narrow(problem, names)
        self._relabel(board, problem, names)
        # Labels that no complaint speaks for go to the first part.
        self.files.labels.rename(problem, names[0])
        return board

    def move(self, problem: str, theme: str, home: str, name: str) -> Board:
        """Put a theme, or a group of what is left, under a problem or under none, by this name."""
        rows, phrases = self._theme(problem, theme), self._guidance.themes.get(theme)
        self.files.put(theme, themes=None)
        taken = {*self._guidance.centres, *self.board.themes} - {theme} | {*self._guidance.aspects}
        name = first_free([typed(name or theme)], taken)
        self.files.put(name, themes=phrases, centres={}, homes=home and self.known(home))
        return self._relabel(self._settle(self.board.moved(rows, home, name), [groups.Group(name, rows)]))

    def promote(self, problem: str, theme: str, name: str) -> Board:
        """Make a problem of a theme."""
        rows, name = self._theme(problem, theme), self._free(name or theme)
        self._narrow(problem, [problem])
        self.files.put(theme, homes=name if theme in self._guidance.themes else None)
        self.files.put(name, aspects=[])
        return self._relabel(self._settle(self.board.moved(rows, name, ""), [groups.Group(name, rows)]))

    @property
    def _guidance(self) -> Guidance:
        return self.files.steering.guidance()

    def known(self, problem: str) -> str:
        if problem not in self.board.problems:
            raise ConflictError(f"“{problem}” is no longer a problem of the list.")
        return problem

    def _free(self, name: str, but: str = "") -> str:
        name = typed(name)
        if (taken := spelling(name, others := {*self.board.problems, LEFT} - {but})) in others:
            raise AspectraError(f"There is already “{taken}”. Choose another name, or merge the two.")
        # A theme of that name, perhaps a dropped problem, would share its line under [centres].
        if (
            theme := spelling(name, homes := self._guidance.homes)
        ) in homes and theme in self._guidance.centres:
            self.files.put(theme, homes=None, centres=None)
        return name

    def _theme(self, problem: str, theme: str) -> np.ndarray:
        """A theme's complaints. It loses any home that it had, to be put elsewhere."""
        if (rows := dict(groups.details(self.board, self.reviews, problem)).get(theme)) is None:
            raise ConflictError(f"“{theme}” is no longer under “{problem}”.")
        if theme in self._guidance.homes:
            self.files.put(theme, homes=None, centres=None)
        return rows

    def _absorb(self, problem: str, home: str) -> None:
        guidance = self._guidance
        words = guidance.centres.get(problem) or groups.worded(
            self.board, groups.centre(self.board, problem, guidance)
        )
        self.files.forget(problem)
        self.files.rename(problem, home or None, merging=True)
        self.files.put(problem, homes=home, centres=words)

    def _settle(self, board: Board, found: Sequence[groups.Group]) -> Board:
        """Write down these groups' centres. One with no complaints lies where it is described."""
        for name in (name for name, rows in found if not len(rows)):
            self.files.put(name, centres=groups.worded(board, groups.centre(board, name, self._guidance)))
        if filled := [each for each in found if len(each.rows)]:
            for name, words in groups.settled(board, self._guidance, filled).items():
                self.files.put(name, centres=words)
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
        for row in np.flatnonzero((old.aspects != new.aspects) | (old.aspects == whole)):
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
