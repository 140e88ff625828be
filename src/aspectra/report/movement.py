"""What is new and what has moved: the first screen's column of changes, and its box of news."""

import datetime
import shlex
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from aspectra.errors import AspectraError
from aspectra.report.changes import NEW, History, State, differ
from aspectra.report.counts import COMPLAINT
from aspectra.report.earlier import Earlier, Side
from aspectra.report.rounding import about, percent
from aspectra.report.section import Subject, Table
from aspectra.report.statistics import Share, contrast, discoveries, p_value
from aspectra.report.timeline import LENGTH_FACTOR

RISING = ("new", "up", "up again")
# An episode is a spike if it took no more days than this. It is news for as long again.
_SPIKE_DAYS = 31
# A model reads the reviews that it was fitted on a little unlike others, which adds to the variance.
_FITTED = 1.5
_WORDS = {"steady": "No clear change", "over": "Back down", "added": "Added since the fit"}
_UNKNOWN = Share(None, None, None)


class Move(NamedTuple):
    """An item's complaints went from `then` to `now`. `steps` are those of `now`, unless it is the whole."""

    item: int
    state: State
    then: Share
    now: Share
    reviews: int
    when: str = ""
    steps: tuple[int, int] | None = None
    steps_before: tuple[int, int] | None = None
    doubts: Sequence[str] = ()

    @property
    def people(self) -> int:
        """How many more complain than would have at the old rate."""
        return round(((self.now.value or 0) - (self.then.value or 0)) * self.reviews)

    @property
    def headline(self) -> str:
        return _WORDS.get(self.state, self.state.capitalize())

    @property
    def figures(self) -> list[str]:
        then, now = about(self.then), about(self.now)
        if then == now and self.state != "steady":
            then, now = percent(self.then.value, fine=True), percent(self.now.value, fine=True)
        if self.then.value is None:
            return [f"{now} now"]
        return [f"{now} {self.when}", f"{then} before"] if self.when else [f"{then} then, {now} now"]

    def __str__(self) -> str:
        return f"{self.headline}: {', '.join(self.figures)}"


class Movement:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    @cached_property
    def _cut(self) -> int:
        """The first step from the date that is compared at, or 0."""
        subject, days = self.subject, self.subject.calendar.days
        if not isinstance(subject.against, datetime.date):
            return 0
        if not (days and days[0] < subject.against <= days[-1]):
            known = f"run from {days[0]} to {days[-1]}" if days else "are unknown"
            raise AspectraError(
                f"`against` {subject.against}: needs reviews before it and from it on, and their dates "
                f"{known}. Give a date between them, or an earlier export."
            )
        return subject.calendar.starts.index(subject.against)

    @cached_property
    def _earlier(self) -> Earlier | None:
        if not (cut := self._cut):
            return self.subject.earlier
        timeline = self.subject.timeline
        counts, reviews = timeline.counts[:, :, COMPLAINT], timeline.reviews
        then = Side(counts[:cut].sum(axis=0), reviews[:cut].sum(), 1)
        now = Side(counts[cut:].sum(axis=0), reviews[cut:].sum(), timeline.lengthening(0, cut, len(reviews)))
        return Earlier(str(self.subject.calendar.ends(cut)[0]), then, now)

    @property
    def heading(self) -> str:
        """Of the column, or nothing where there is nothing to compare."""
        if self._earlier:
            return f"{'Before and from' if self._cut else 'Against'} {self._earlier.label}"
        return "Recent against earlier" if len(self.subject.calendar.periods) > 1 else ""

    @cached_property
    def _states(self) -> dict[int, State]:
        """The items that differ from the earlier reviews. Aspects and themes each get half of the level."""
        assert self._earlier
        (old, n_old, _), (new, n_new, _), items = *self._earlier[1:3], self.subject.items
        evidence = contrast(new, n_new, old + new, n_old + n_new)
        chances, states = p_value(evidence / (1 if self.subject.against else _FITTED)), dict[int, State]()
        for family in (items.aspects, items.themes):
            tried = np.array([item for item in family if old[item] + new[item]], int)
            for item in tried[discoveries(2 * chances[tried])].tolist():
                if differ(then := old[item] / n_old, now := new[item] / n_new):
                    states[item] = "down" if now < then else "new" if then < NEW * now else "up"
        return states

    def move(self, item: int) -> Move:
        """The one comparison of all rows, or else how the item's own history stands."""
        subject = self.subject
        # The reviews from before a new problem began would dilute its share.
        is_dated = not self._earlier and (item, COMPLAINT) in subject.timeline.histories
        if item in subject.items.new and not (subject.against or is_dated):
            return Move(item, "new", _UNKNOWN, subject.share(item, COMPLAINT), subject.reviews)
        if not self._earlier:
            return self._own_move(item)
        _, then, now, added = self._earlier
        if item in added:
            return Move(item, "added", _UNKNOWN, subject.share(item, COMPLAINT), subject.reviews)
        longer = max(now.length, then.length) > LENGTH_FACTOR * min(now.length, then.length)
        state, doubts = self._states.get(item, "steady"), ["length"] * longer
        if cut := self._cut:
            doubts = list(dict.fromkeys(doubts + subject.timeline.drifts_near(cut)))
            return self._stretch(item, state, 0, cut)._replace(doubts=doubts)
        # Labels may have changed what is counted now, so the earlier count takes the same step.
        hits = then.complaints[item] * (subject.counts[item, COMPLAINT] + 1) / (now.complaints[item] + 1)
        before = subject.estimates.elsewhere(item, COMPLAINT, min(hits, then.reviews), then.reviews)
        return Move(item, state, before, subject.share(item, COMPLAINT), now.reviews, doubts=doubts)

    def _own_move(self, item: int) -> Move:
        timeline, calendar = self.subject.timeline, self.subject.calendar
        history = timeline.histories.get((item, COMPLAINT))
        if not history or history.state == "steady":
            # The shortest stretch that has a quarter of the periods and a tenth of the reviews.
            reviews = calendar.by_period(timeline.reviews)
            enough = np.flatnonzero(reviews[::-1].cumsum()[::-1] >= reviews.sum() / 10)[-1]
            late = max(1, min(enough, len(reviews) - max(1, len(reviews) // 4)))
            return self._stretch(item, "steady", 0, calendar.steps_of(late, late)[0])._replace(when="lately")
        state, change, last = history.state, history.changes[-1], None
        if self._is_spike(history):
            state, change, last = (
                "spike",
                history.episode[0],
                max(history.episode, key=lambda c: c.value).last,
            )
        move = self._stretch(item, state, change.before, change.first, last)
        return move._replace(doubts=timeline.drifts_at(change))

    def _is_spike(self, history: History) -> bool:
        if history.state not in ("over", "easing"):
            return False
        calendar = self.subject.calendar
        start, stop = (calendar.starts[change.first] for change in (history.episode[0], history.changes[-1]))
        return (stop - start).days <= _SPIKE_DAYS and (calendar.days[-1] - stop).days < _SPIKE_DAYS - 1

    def _stretch(self, item: int, state: State, before: int, first: int, last: int | None = None) -> Move:
        """Steps `first` through `last`, or through the present, against those since `before`."""
        subject, present = self.subject, len(self.subject.calendar.starts) - 1
        old, new = (before, first - 1), (first, present if last is None else last)
        then, now = (subject.level(item, COMPLAINT, *steps) for steps in (old, new))
        _, reviews = subject.timeline.sums(item, COMPLAINT, *new)
        return Move(
            item, state, then, now, reviews, subject.calendar.during(*new, new[1] == present), new, old
        )

    @cached_property
    def news(self) -> list[Move]:
        """What is new, rising or has just spiked: new problems, and then what affects most people."""
        subject, items = self.subject, self.subject.items
        if not subject.knows_sentiment:
            return []
        histories = {} if subject.against else subject.timeline.histories
        own = {item: self._own_move(item) for item, measure in histories if measure == COMPLAINT}
        moves = {
            item: move
            for item, move in own.items()
            if move.state in (*RISING, "spike") and move.steps and subject.calendar.is_recent(move.steps[0])
        }
        for item in {*items.new, *(self._states if self._earlier else ())}:
            # A share that is higher over the whole export is no news if it has since come down.
            if item not in own or own[item].state not in ("over", "spike"):
                move = self.move(item)
                moves |= {item: move} if move.state in RISING or item in items.new else {}
        # What fits no theme makes poor news, unless it has doubled and is not simply the whole aspect.
        told = [
            move
            for item, move in moves.items()
            if not items[item].general and items[item].aspect >= 0
            if item not in items.unthemed
            or (subject.themes(items[item].aspect) and move.people > (move.then.value or 0) * move.reviews)
        ]

        # An aspect is told once: by its parts if one of them is most of its move, or else whole.
        wholes = {move.item: move.people for move in told if move.item in items.aspects}
        parts = [(items[move.item].aspect, move.people) for move in told if move.item not in wholes]
        divided = {aspect for aspect, people in parts if 3 * people > 2 * wholes.get(aspect, 0)}
        kept = (move for move in told if (move.item in wholes) != (items[move.item].aspect in divided))
        return sorted(kept, key=lambda move: (move.item not in items.new, -move.people))

    @property
    def news_heading(self) -> str:
        spiked = any(move.state == "spike" for move in self.news)
        return "New, growing or spiking" if spiked else "New or growing"

    @property
    def calm(self) -> str:
        """What is said where there is no news."""
        if not (self.heading and self.subject.ranked):
            return ""
        against = f" ({self.heading[0].lower()}{self.heading[1:]})" if self._earlier else ""
        return f"No complaint has grown {'' if against else 'lately '}by more than chance{against}."

    def label(self, item: int) -> str:
        """An item's name, with a theme's aspect."""
        items = self.subject.items
        name, aspect = items[item].name, items[items[item].aspect]
        if item in items.unthemed:
            return f"{name}, no theme"
        return name if aspect.general or aspect.name == name else f"{name} (in {aspect.name})"

    @property
    def command(self) -> str:
        """The one that adds the new problems to the model, if there are any."""
        problems = self.subject.new_problems.values()
        added = (f"{each.name.replace('=', ' ')}={', '.join(each.words)}" for each in problems)
        flags, model = " ".join(f"--add {shlex.quote(each)}" for each in added), self.subject.model_file
        return flags and f"aspectra topics {model} {flags} -o new-{model}"

    def tables(self) -> dict[str, Table]:
        subject = self.subject

        def row(move: Move) -> list[Any]:
            dates = subject.calendar.dates(*move.steps) if move.steps else (None, None)
            against = self._earlier.label if self._earlier and not move.steps else None
            against = f"before {subject.against}" if self._cut else against
            figures = move.then.value, move.now.value, move.people
            shifts = ", ".join(move.doubts) or None
            return [*subject.names(move.item), move.state, *figures, *dates, against, shifts]

        header = ["aspect", "theme", "state", "then_share", "now_share", "people", "first_date", "last_date"]
        header += ["against", "sample_shift"]
        compared = subject.problems if self.heading and subject.knows_sentiment else []
        emerging = [
            [each.name, subject.counts[item, COMPLAINT], *subject.share(item, COMPLAINT), subject.quote(item)]
            for item, each in subject.new_problems.items()
        ]
        keys = ("name", "complaints", *Share.columns("complaint"), "quote", "command")
        return {
            "news": Table(header, list(map(row, self.news))),
            "movement": Table(header, [row(self.move(item)) for item in compared]),
            "emerging": Table(keys, [[*cells, self.command] for cells in emerging]),
        }
