"""Times and changes as the page writes them."""

from collections.abc import Sequence

from aspectra.formats.reviews.table import natural
from aspectra.report.changes import History
from aspectra.report.periods import Calendar, Period
from aspectra.report.rounding import percent
from aspectra.report.timeline import Drift


def naturally(names: Sequence[str]) -> list[str]:
    return sorted(names, key=natural)


def natural_ranks(names: Sequence[str]) -> list[int]:
    ranks = {name: rank for rank, name in enumerate(naturally(names))}
    return [ranks[name] for name in names]


def named(period: Period) -> str:
    return f"the {period.label}" if period.unit == "week" else period.label


def during(calendar: Calendar, first: int, last: int, lasting: bool = False) -> str:
    """A stretch of steps, with "since" only for what still holds."""
    start, end = calendar.ends(first, last)
    if start == end:
        return f"{'on' if start.unit == 'day' else 'in'} {named(start)}"
    if lasting:
        return f"since {named(start)}"
    # "From 21 to 22 Feb 2015" says the month and the year once.
    opening, closing = named(start), named(end)
    return f"from {opening.removesuffix(closing[-9:]).removesuffix(closing[-5:])} to {closing}"


def headline(history: History, calendar: Calendar) -> str:
    """The state now, such as "Up again since Oct 2025"."""
    now = history.changes[-1]
    if history.state == "over":
        return f"Back down: it was high {during(calendar, history.episode[0].first, now.first - 1)}"
    since = f"{history.state.capitalize()} {during(calendar, now.first, now.last, lasting=True)}"
    return f"{since}, but still high" if history.state == "easing" else since


def doubt(kinds: Sequence[str]) -> str:
    """A caution for a change that came with these kinds of shift in the sample."""
    if not kinds:
        return ""
    shifts = {"volume": "number", "length": "length", "mix": "mix"}
    *most, last = (shifts[kind] for kind in kinds)
    return f"The {', '.join(most)}{' and ' if most else ''}{last} of reviews changed then too."


def drift_sentence(drift: Drift, calendar: Calendar) -> str:
    when, before, now = during(calendar, drift.first, drift.last, drift.lasting), drift.baseline, drift.value
    what = {
        "volume": f"there were {now:,.0f} reviews a {calendar.periods[0].unit}, against {before:,.0f} before",
        "length": f"a review's remarks averaged {now:,.0f} characters, against {before:,.0f} before",
        "mix": f"{percent(now)} of the reviews were about {drift.entity}, against {percent(before)} before",
    }
    return f"{when[0].upper()}{when[1:]}, {what[drift.kind]}."
