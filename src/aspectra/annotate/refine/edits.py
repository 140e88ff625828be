"""Reshaping and teaching. An edit changes the board, and writes down what a fit needs to repeat it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt

from aspectra.annotate.disk import ConflictError
from aspectra.annotate.refine import groups
from aspectra.annotate.refine.board import LEFT, Board
from aspectra.annotate.refine.checking import answer_of
from aspectra.annotate.refine.files import Files
from aspectra.annotate.steering import spelling, typed, with_renamed
from aspectra.annotate.store import ticks_of, with_ticks
from aspectra.annotate.web import Json, Name, action
from aspectra.errors import AspectraError
from aspectra.formats.annotations import aspects_of
from aspectra.formats.aspects import tidy, write_aspects
from aspectra.models.meaning.names import first_free
from aspectra.models.segment.guide import places_by_meaning
from aspectra.pipeline.origin import row_key
from aspectra.records import Annotation, Guidance, Review, aspect_key
from aspectra.teachers.journal import journal_beside

Line = Annotated[str, Field(max_length=1000)]


class Part(BaseModel):
    """Of a split. It has a description or a centre."""

    name: Name
    description: Line = ""
    centre: dict[Name, int] = {}


@dataclass
class Editor:
    """Makes one change, and has `said` what it was. Each `@action` is a kind of edit."""

    board: Board
    reviews: Sequence[Review]
    files: Files
    guidance: Guidance
    said: str = ""

    def make(self, kind: str, arguments: Json) -> None:
        had_centres = places_by_meaning(self.guidance) or not self.guidance.aspects
        self._write_down()
        self.said = getattr(self, kind)(**arguments)
        # The first centre makes a fit go by centres alone, so problems that had only seed words need theirs.
        if places_by_meaning(self.guidance) and not (had_centres or self._marked):
            self._settle({name: self.board.rows(name) for name in self._loose(self.board.problems)})
            self._size({name: self.board.rows(name) for name in self.board.problems})
        if self.guidance != self.files.guidance.read():
            write_aspects(self.guidance, self.files.guidance.path)

    @action
    def rename(self, problem: str, name: Name, description: Line = "") -> str:
        name = self._free(name, but=self.board.known(problem))
        was_described = problem in self.guidance.descriptions
        self._hold(problem)
        if description or was_described:
            self._put(problem, descriptions=self._line(description, name))
        self._rename(problem, name)
        self.board = self.board.without(problem).moved(self.board.rows(problem), name)
        return f"Renamed “{problem}” to “{name}”"

    @action
    def merge(self, problem: str, to: str = "") -> str:
        """It becomes a theme of the other. With none, it is dropped, and its complaints join no neighbour."""
        if self.board.known(problem) == (to and self.board.known(to)):
            raise AspectraError("A problem can't be merged into itself.")
        self._absorb(problem, to)
        self.board = self.board.without(problem).moved(self.board.rows(problem), to, problem)
        return f"Merged “{problem}” into “{to}”" if to else f"Dropped “{problem}”"

    @action
    def add(self, name: Name, description: Line = "") -> str:
        name, words = self._free(name), description or name
        if not (meant := groups.centre(self.board, words)).any():
            raise AspectraError(f"The model knows none of the words “{words}”. Use some of the reviews' own.")
        self._close_checks()
        self._put(name, aspects=[], descriptions=self._line(description, name))
        self._place(groups.grown(self.board, meant), name)
        return f"Added “{name}”"

    @action
    def split(self, problem: str, parts: list[Part]) -> str:
        """The largest part comes first."""
        before, names = self.board, [self._free(part.name, but=self.board.known(problem)) for part in parts]
        if len({*map(aspect_key, names)}) < max(len(names), 2):
            raise AspectraError("A split needs two parts or more, each with a name of its own.")
        for theme in [theme for theme, home in self.guidance.homes.items() if home == problem]:
            self._put(theme, homes=None, centres=None)
        self._forget(problem)
        for name, part in zip(names, parts, strict=True):
            line = self._line(part.description, name)
            self._put(name, aspects=[], descriptions=line, centres=part.centre or None)
        found = groups.shared_out(before, before.rows(problem), names, self.guidance)
        self._narrow(problem, names)
        self.board = before.without(problem)
        for name, rows in found.items():
            self.board = self.board.moved(rows, name, "")
        self._settle(found)
        self._relabel(before, problem, names)
        self.files.labels.rename(problem, names[0])  # the labels that no complaint speaks for
        return f"Split “{problem}”"

    @action
    def move(self, problem: str, theme: str, to: str = "", name: Name = "") -> str:
        """Put a theme, or a group of what is left, under a problem or under none, by this name."""
        phrases, (rows, rest) = self.guidance.themes.get(theme), self._taken_from(problem, theme)
        self._put(theme, themes=None)
        taken = {*self.guidance.centres, *self.board.themes} - {theme} | {*self.guidance.aspects}
        name = first_free([typed(name or theme)], taken)
        self._put(name, themes=phrases, centres={}, homes=to and self.board.known(to))
        self._place(rows, to, name, rest)
        if to == problem:
            return f"Renamed “{theme}” to “{name}”"
        return f"Moved “{theme}” to “{to}”" if to else f"Dropped “{theme}”"

    @action
    def promote(self, problem: str, theme: str, name: Name = "") -> str:
        (rows, rest), name = self._taken_from(problem, theme), self._free(name or theme)
        self._narrow(problem, [problem])
        self._put(theme, homes=name if theme in self.guidance.themes else None)
        self._put(name, aspects=[], descriptions=self._line("", name))
        self._place(rows, name, "", rest)
        return f"Made a problem of “{theme}”"

    @action
    def teach(self, problem: str, answers: dict[NonNegativeInt, bool], reader: str | None = None) -> str:
        """Whether the reviews with these numbers complain of it, by a person or by the model `reader`."""
        if max(answers, default=len(self.reviews)) >= len(self.reviews):
            raise ConflictError("This review is not in the export. Reload the page.")
        asked, by = [self.board.known(problem)], reader and "model"
        records = (answer_of(self.reviews[number], asked, asked * yes) for number, yes in answers.items())
        self.files.labels.add(replace(each, extra={"chosen_by": "model"}, labelled_by=by) for each in records)
        self.board = self.board.answered(problem, answers)
        if reader:
            return f"{reader} found “{problem}” in {sum(answers.values())} of {len(answers)} reviews"
        return f"{'Yes' if any(answers.values()) else 'No'} to “{problem}”"

    # The aspects file

    def adopt_names(self) -> str:
        """The edit that changes nothing but what every edit writes down."""
        self.board = replace(self.board, lesson=None)
        return "Took over the model's names"

    def _write_down(self) -> None:
        """Make the aspects file list just the model's problems, so that a fit finds these and no others."""
        board = self.board
        if board.lesson:
            self._write_down_names()
        listed = set(map(aspect_key, self.guidance.aspects))
        unlisted = [name for name in (*board.problems, LEFT) if aspect_key(name) not in listed]
        for name in unlisted:
            self._put(name, aspects=[])
        self._settle({name: board.rows(name) for name in self._loose(unlisted)})
        for theme in board.edited_themes() if board.lesson else ():
            if theme.aspect in board.problems and theme.name not in {*self.guidance.homes, *board.problems}:
                self._put(theme.name, homes=theme.aspect, themes=theme.phrases if theme.defined else None)
                self._settle({theme.name: np.flatnonzero(board.themes == theme.name)})

    def _write_down_names(self) -> None:
        """What `aspectra topics` did to the model's aspects is in no file yet."""
        board, model, names = self.board, self.board.model, list[str]()
        for name in model.naming.classes:
            is_found = name not in self.guidance.aspects and self._loose([name])
            if is_found and (centre := board.learnt_centre(name)) is not None:
                self._put(name, aspects=[], centres=groups.worded(board, centre))
            names.append(name)
            if name in model.reused:  # It makes way for the aspect that has its name now.
                names[-1] = first_free([name], [*model.naming.classes, *board.problems])
                self._hold(name)
                self._rename(name, names[-1])
        for fitted, name, shown in zip(model.naming.classes, names, model.naming.shown, strict=False):
            if shown and shown.name not in {*self.guidance.aspects, *names}:
                if name == fitted:
                    self._hold(name)
                self._rename(name, shown.name)
            elif not shown or shown.name != name:
                self._absorb(name, shown.name if shown else "")
        for problem in board.problems:
            if (name := model.label_name(problem)) not in (problem, *model.naming.classes):
                self._rename(name, problem)

    @property
    def _marked(self) -> bool:
        return any(each.spans for each in self.files.labels.annotations())

    def _was_read_for(self, problem: str) -> bool:
        """Whether a language model has labelled it: for the fit or, if it has a centre, for some report."""
        if taught := self.files.labels.taught():
            return any(span.aspect == problem for each in taught for span in each.annotation.spans)
        return problem in self.guidance.centres and journal_beside(self.files.model).exists()

    def _loose(self, problems: Iterable[str]) -> list[str]:
        """Those that neither a centre nor labels hold in place."""
        labels = [each for each in self.files.labels.annotations() if each.asked is None]
        held = {LEFT, *self.guidance.centres, *(name for each in labels for name in aspects_of(each))}
        return [name for name in problems if name not in held]

    def _put(self, name: str, **entries: Any) -> None:
        """Set a name's entry in these tables of the aspects file. None takes it out."""
        for table, entry in entries.items():
            changed = {**getattr(self.guidance, table), name: entry}
            kept: Any = {key: each for key, each in changed.items() if each is not None}
            self.guidance = replace(self.guidance, **{table: kept})

    def _free(self, name: str, but: str = "") -> str:
        name = typed(name)
        if (taken := spelling(name, others := {*self.board.problems, LEFT} - {but})) in others:
            raise AspectraError(f"There is already “{taken}”. Choose another name, or merge the two.")
        # A theme of that name, perhaps a dropped problem, would share its line under [centres].
        themes = self.guidance.homes.keys() & self.guidance.centres
        if (theme := spelling(name, themes)) in themes:
            self._put(theme, homes=None, centres=None)
        return name

    def _line(self, description: str, name: str) -> str | None:
        """A taught model's problem with a centre and no description is taken for one that a fit found."""
        return " ".join(description.split()) or (name if self.board.model.origin.taught else None)

    def _centre(self, name: str) -> Mapping[str, float]:
        words = self.guidance.centres.get(name)
        return words or groups.worded(self.board, groups.centre(self.board, name, self.guidance))

    def _hold(self, problem: str) -> None:
        """Keep a problem where its name and its description have put it, whatever those become."""
        if places_by_meaning(self.guidance) and not self._marked:
            self._put(problem, centres=self._centre(problem))
        if self._was_read_for(problem):  # Labels or a centre hold it, and paid readings know it by this line.
            self._put(problem, descriptions=self.guidance.descriptions.get(problem, problem))
        elif problem not in self.guidance.centres and self.board.model.vocabulary.terms_of(problem):
            self._put(problem, aspects=tidy([*self.guidance.aspects.get(problem, ()), problem]))

    def _rename(self, old: str, new: str | None, merging: bool = False) -> None:
        self.guidance = with_renamed(self.guidance, old, new)
        for store in (self.files.labels, self.files.checks):
            store.rename(old, new, merging)

    def _forget(self, name: str) -> None:
        """Take an aspect out of the list. Its labels and themes stay."""
        self.guidance = replace(with_renamed(self.guidance, name, None), homes=self.guidance.homes)

    def _absorb(self, problem: str, home: str) -> None:
        words, is_learnt = self._centre(problem), self._marked and problem not in self.guidance.centres
        if home and (problem in self.guidance.descriptions or self._was_read_for(problem)):
            # A language model must be told of both halves, and knows by them what it has read already.
            self._hold(home)
            lines = (self.guidance.descriptions.get(name, name) for name in (home, problem))
            self._put(home, descriptions="; ".join(lines))
        self._forget(problem)
        self._rename(problem, home or None, merging=True)
        if not (is_learnt and home):  # Its labels bring it along.
            self._put(problem, homes=home, centres=words)

    def _taken_from(self, problem: str, theme: str) -> tuple[np.ndarray, groups.Groups]:
        """Gives the theme's complaints and, if the problem's centre held some of them, its others."""
        if (rows := groups.details(self.board, problem).get(theme)) is None:
            raise ConflictError(f"“{theme}” is no longer under “{problem}”.")
        if theme in self.guidance.homes:
            self._put(theme, homes=None, centres=None)
            if problem != LEFT and not self._marked:
                return rows, {problem: np.setdiff1d(self.board.rows(problem), rows)}
        return rows, {}

    def _place(self, rows: np.ndarray, home: str, theme: str = "", rest: groups.Groups | None = None) -> None:
        before, self.board = self.board, self.board.moved(rows, home, theme)
        self._settle({theme or home: rows, **(rest or {})})
        self._relabel(before)

    def _settle(self, found: groups.Groups) -> None:
        """Write down these groups' centres. One with no complaints lies where it is described."""
        for name in (name for name, rows in found.items() if not len(rows)):
            self._put(name, centres=self._centre(name))
        if filled := {name: rows for name, rows in found.items() if len(rows)}:
            for name, words in groups.settled(self.board, self.guidance, filled, self._marked).items():
                self._put(name, centres=words)
        # Where centres alone decide, a theme shares its complaints with its home.
        self._size(
            {name: rows for name, rows in found.items() if self._marked or name in self.board.problems}
        )

    def _size(self, found: groups.Groups) -> None:
        if free := {
            name: rows for name, rows in found.items() if len(rows) and self.guidance.centres.get(name)
        }:
            for name, words in groups.sized(self.board, self.guidance, free, self._marked).items():
                self._put(name, centres=words)

    # The checks and the labels

    def _close_checks(self) -> None:
        """A check that names no list speaks of every problem, which would take in a new one."""
        listed = list(self.board.problems)
        self.files.checks.rewrite(lambda each: replace(each, asked=listed) if each.asked is None else each)

    def _narrow(self, problem: str, parts: Sequence[str]) -> None:
        """A review that was checked as not about a problem is about no part of it. The rest are reread."""

        def narrowed(check: Annotation) -> Annotation:
            ticks, asked = ticks_of(check), [name for name in check.asked or () if name != problem]
            spans = [span for span in check.spans if span.aspect != problem]
            ticked = ticks.pop(problem, None) or len(spans) < len(check.spans)
            asked += parts if problem in (check.asked or ()) and not ticked else ()
            return with_ticks(replace(check, asked=asked, spans=spans), ticks)

        self._close_checks()
        self.files.checks.rewrite(narrowed)

    def _relabel(self, old: Board, whole: str | None = None, parts: Sequence[str] = ()) -> None:
        """Let labels follow their complaints, or the refit would learn from them to undo the edit."""
        new, owners, moves = self.board, old.complaints.reviews, dict[str, list[int]]()
        for row in np.flatnonzero((old.aspects != new.aspects) | (old.aspects == whole)).tolist():
            moves.setdefault(row_key(self.reviews[owners[row]].text), []).append(row)

        def followed(label: Annotation) -> Annotation:
            spans, ticks, asked = list(label.spans), ticks_of(label), label.asked
            if asked and whole in asked and whole not in ticks:
                asked = [*(name for name in asked if name != whole), *parts]
            for row in moves.get(row_key(label.text), ()):
                (start, end), was, now = old.complaints.places[row], old.aspects[row], new.aspects[row]
                if ticks_of(label).get(was) == "negative" or (asked is None and ticks):
                    gone = None if was in new.aspects[owners == owners[row]] else was
                    ticks.pop(gone or "", None)
                    ticks |= {now: "negative"} if now else {}
                    asked = asked and [name for name in dict.fromkeys([*asked, now]) if name and name != gone]
                spans = [replace(s, aspect=now) if s.start < end and start < s.end else s for s in spans]
            return with_ticks(replace(label, spans=[s for s in spans if s.aspect], asked=asked), ticks)

        self.files.labels.rewrite(followed)
