"""The report as one HTML file that needs nothing else."""

import base64
import hashlib
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from aspectra._version import __version__
from aspectra.formats.output import encodable
from aspectra.report import charts, counts, wording
from aspectra.report.checks import narrowing
from aspectra.report.counts import ANY, COMPLAINT, MENTION, NO_THEME, PRAISE, REQUEST
from aspectra.report.marks import SIGNS, palette, read_static
from aspectra.report.quotes import Quote
from aspectra.report.section import Section, Subject
from aspectra.report.sections.comparison import STANDINGS, Place
from aspectra.report.sections.overview import caveat
from aspectra.report.sections.reviews import Cell, Reviews, script_json
from aspectra.report.sections.trends import Trends
from aspectra.report.statistics import Share
from aspectra.wording import counted

_STYLES = ("base.css", "dark.css", "report.css", "charts.css", "browser.css")
_SCRIPTS = ("text.js", "browser.js", "page.js")
_SAYS = {MENTION: "", COMPLAINT: "negative", PRAISE: "positive", REQUEST: "request"}
# The reviews that the list tries to hold for a figure on the first screen, a called-out one, and any other.
HEADLINE, CALLED_OUT, PLAIN = 30, 5, 1


class Links:
    """Writes the address of a figure's reviews, and notes the figure, so that the list can hold some."""

    def __init__(self, subject: Subject, trends: Trends | None) -> None:
        self._subject, self._trends = subject, trends
        self.wanted: dict[Cell, int] = {}
        self.quoted: list[int] = []

    def figure(
        self,
        item: int,
        measure: int,
        wanted: int = CALLED_OUT,
        *,
        periods: tuple[int, int] | None = None,
        place: Place | None = None,
        search: str = "",
    ) -> str:
        """For an item's reviews: all, those of a first through a last period, or those of a group."""
        subject, (_, aspect, theme, _) = self._subject, self._subject.items[item]
        cell, total = Cell(item, measure), subject.counts[item, measure]
        filters: dict[str, Any] = {
            "aspect": "" if aspect == ANY or theme >= 0 else aspect,
            "theme": {ANY: "", NO_THEME: "none"}.get(theme, item),
            "sentiment": _SAYS[measure],
            "search": search,
        }
        if periods and self._trends:
            first, last = periods
            hits = self._trends.timeline.counts[first : last + 1, item, measure]
            cell, total = cell._replace(period=first + int(hits.argmax())), hits.sum()
            filters |= {"from": self._trends.periods[first].first, "to": self._trends.periods[last].last}
        if place:
            grouping, group = place
            cell, total = cell._replace(place=(grouping.number, group)), grouping.counts[group, item, measure]
            filters[f"group{grouping.number}"] = grouping.names[group]
        self.wanted[cell] = max(wanted, self.wanted.get(cell, 0))
        return _address(filters | {"of": "" if search else total})

    def group(self, place: Place) -> str:
        grouping, group = place
        return _address({f"group{grouping.number}": grouping.names[group], "of": grouping.reviews[group]})

    def quote(self, quote: Quote) -> str:
        self.quoted.append(quote.review)
        return _address({"review": quote.review})


def _address(filters: Mapping[str, Any]) -> str:
    return "#reviews?" + urlencode(
        {key: encodable(str(value)) for key, value in filters.items() if value != ""}
    )


def render_page(subject: Subject, sections: Mapping[str, Section]) -> str:
    trends, reviews = sections.get("trends"), sections["reviews"]
    assert isinstance(trends, Trends | None) and isinstance(reviews, Reviews)
    links = Links(subject, trends)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aspectra.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=wording.percent,
        fine=wording.fine_percent,
        signed=wording.signed,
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
        caveat=caveat(subject),
        charts=charts,
        wording=wording,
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
    bodies = {name: drawn(section) for name, section in sections.items() if section is not reviews}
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
