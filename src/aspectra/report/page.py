"""The report as one HTML file that needs nothing else: its links to reviews, its charts and its parts."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import urlencode

import jinja2
import numpy as np
from markupsafe import Markup

from aspectra._version import __version__
from aspectra.formats.output import encodable
from aspectra.report import counts, rounding, wording
from aspectra.report.checks import narrowing
from aspectra.report.counts import ANY, COMPLAINT, MENTION, NO_THEME, PRAISE, REQUEST
from aspectra.report.marks import SIGNS, palette, read_static
from aspectra.report.periods import date_range
from aspectra.report.section import Section, Subject
from aspectra.report.sections.comparison import STANDINGS, Place
from aspectra.report.sections.overview import ON_SCREEN
from aspectra.report.sections.reviews import Cell, Reviews, script_json
from aspectra.report.statistics import Share
from aspectra.wording import counted

_STYLES = ("base.css", "dark.css", "report.css", "charts.css", "browser.css")
_SCRIPTS = ("text.js", "browser.js", "page.js")
_SAYS = {MENTION: "", COMPLAINT: "negative", PRAISE: "positive", REQUEST: "request"}
# The reviews that the list tries to hold for a figure on the first screen, a called-out one, and any other.
HEADLINE, CALLED_OUT, PLAIN = 30, 5, 1
# A period with this many reviews is always drawn.
_ENOUGH = 20
# The shares that a chart's axis can end at.
_CEILINGS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


class Links:
    """Writes the address of a figure's reviews, and notes the figure, so that the list can hold some."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.wanted: dict[Cell, int] = {}
        self.quoted: list[int] = []

    def figure(
        self,
        item: int,
        measure: int,
        wanted: int = CALLED_OUT,
        *,
        steps: tuple[int, int] | None = None,
        place: Place | None = None,
        search: str = "",
    ) -> str:
        """For an item's reviews: all, those of a first through a last step, or those of a group."""
        subject, (_, aspect, theme, _) = self._subject, self._subject.items[item]
        cell, total = Cell(item, measure), subject.counts[item, measure]
        filters: dict[str, Any] = {
            "aspect": "" if aspect == ANY or theme >= 0 else aspect,
            "theme": {ANY: "", NO_THEME: "none"}.get(theme, item),
            "sentiment": _SAYS[measure],
            "search": search,
        }
        if steps:
            first, last = steps
            hits = subject.timeline.counts[first : last + 1, item, measure]
            cell, total = cell._replace(step=first + int(hits.argmax())), hits.sum()
            filters |= zip(("from", "to"), subject.calendar.dates(first, last), strict=True)
        if place:
            grouping, group = place
            cell, total = cell._replace(place=(grouping.number, group)), grouping.counts[group, item, measure]
            filters[f"group{grouping.number}"] = grouping.names[group]
        self.wanted[cell] = max(wanted, self.wanted.get(cell, 0))
        return _address(filters | {"of": "" if search else total})

    def group(self, place: Place) -> str:
        grouping, group = place
        return _address({f"group{grouping.number}": grouping.names[group], "of": grouping.reviews[group]})

    def reviews(self, numbers: Sequence[int]) -> str:
        self.quoted += numbers
        return _address({"review": " ".join(map(str, numbers))})


def _address(filters: Mapping[str, Any]) -> str:
    return "#reviews?" + urlencode(
        {key: encodable(str(value)) for key, value in filters.items() if value != ""}
    )


def line_path(xs: Sequence[float], ys: Sequence[float]) -> str:
    """An SVG path through points whose y runs upward. A lone point shows as a dot.

    Positions are percentages, so a chart stretches to any width.
    """
    return "M" + "L".join(f"{x:.1f} {100 - y:.1f}" for x, y in zip(xs, ys, strict=True)) + "h0"


def stretch(values: Sequence[float]) -> list[float]:
    """The values, scaled to run from 0 to 100."""
    low, high = min(values), max(values)
    return [100 * (value - low) / (high - low) if high > low else 50 for value in values]


class ShareChart:
    """A share in each of some periods, as a line within its interval's band, from zero up to `ceiling`.

    Periods with a handful of reviews are left out where others have plenty: their swings would set the scale.
    """

    def __init__(self, shares: Sequence[Share], totals: np.ndarray, *, banded: bool = True) -> None:
        self.shares = shares
        self.step = 100 / len(shares)
        fewest = min(_ENOUGH, max(totals) / 5)
        points = {
            period: [value, low, high]
            for period, (value, low, high) in enumerate(shares)
            if totals[period] >= fewest and value is not None and low is not None and high is not None
        }
        # The wide band of a thin period is cut off, or it would flatten all the rest.
        ample = totals >= max(totals) / 4
        highest = max((ends[2 if banded and ample[p] else 0] for p, ends in points.items()), default=1)
        self.ceiling = next(ceiling for ceiling in _CEILINGS if highest <= ceiling)
        self.line = self.band = ""
        for shown, run in groupby(range(len(shares)), key=points.__contains__):
            if shown:
                self._draw({period: points[period] for period in run})

    def level(self, across: Sequence[float], share: float) -> str:
        return line_path(across, [min(100 * share / self.ceiling, 100)] * 2)

    def _draw(self, points: dict[int, list[float]]) -> None:
        xs = [(period + 0.5) * self.step for period in points]
        values, lows, highs = (
            [min(100 * p[end] / self.ceiling, 100) for p in points.values()] for end in range(3)
        )
        self.line += line_path(xs, values)
        if len(xs) == 1:  # A band needs some width.
            xs, lows, highs = [xs[0] - self.step / 4, xs[0] + self.step / 4], lows * 2, highs * 2
        self.band += line_path(xs + xs[::-1], highs + lows[::-1]) + "Z"


def render_page(subject: Subject, sections: Mapping[str, Section]) -> str:
    reviews, links = sections["reviews"], Links(subject)
    assert isinstance(reviews, Reviews)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aspectra.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=rounding.percent,
        fine=lambda share: rounding.percent(share, fine=True),
        signed=rounding.signed,
        about=rounding.about,
        between=rounding.between,
        counted=counted,
        number="{:,}".format,
    )
    environment.globals.update(
        {
            name: getattr(counts, name)
            for name in ("MENTION", "COMPLAINT", "PRAISE", "REQUEST", "ANY", "NO_THEME")
        },
        subject=subject,
        items=subject.items,
        sections=sections,
        links=links,
        language=subject.model.vocabulary.language,
        colours=len(palette()),
        ON_SCREEN=ON_SCREEN,
        ShareChart=ShareChart,
        line_path=line_path,
        stretch=stretch,
        wording=wording,
        date_range=date_range,
        narrowing=narrowing,
        Place=Place,
        Share=Share,
        HEADLINE=HEADLINE,
        CALLED_OUT=CALLED_OUT,
        PLAIN=PLAIN,
        SIGNS=SIGNS,
        STANDINGS=STANDINGS,
    )

    def drawn(section: Section, **more: Any) -> Markup:
        template = environment.select_template([f"sections/{section.name}.html", "tables.html"])
        return Markup(template.render(section=section, **more))

    # The list comes last, since it has to hold the reviews that the other sections link to.
    bodies = {
        name: drawn(section) for name, section in sections.items() if section.title and section is not reviews
    }
    listing = reviews.listing(links.quoted, links.wanted)
    legend = {
        "aspects": list(map(encodable, listing.aspects)),
        "themes": {theme: encodable(subject.items[theme].name) for theme in subject.items.themes},
        "topics": {topic["id"]: [topic["aspect"], topic["words"][:3]] for topic in subject.topics},
        "signs": SIGNS,
        "colours": len(palette()),
        "language": subject.model.vocabulary.language,
    }
    bodies["reviews"] = drawn(reviews, listing=listing, legend=script_json(legend))
    script = "\n".join(map(read_static, _SCRIPTS))
    return environment.get_template("report.html").render(
        bodies=bodies,
        style="\n".join(map(read_static, _STYLES)),
        script=script,
        # The page's security policy lets this script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
