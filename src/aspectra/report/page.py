"""The report as one HTML file that needs nothing else, and the charts in it."""

import base64
import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby

import jinja2
import numpy as np
from markupsafe import Markup
from platformdirs import user_cache_path

from aspectra._version import __version__
from aspectra.report.counts import ANY, COMPLAINT, MENTION, NO_THEME, PRAISE, REQUEST
from aspectra.report.links import CALLED_OUT, HEADLINE, PLAIN, Links
from aspectra.report.marks import SIGNS, palette, read_static
from aspectra.report.periods import date_range
from aspectra.report.rounding import about, between, percent, signed
from aspectra.report.section import Section, Subject
from aspectra.report.sections.overview import ON_SCREEN
from aspectra.report.statistics import Share
from aspectra.report.timeline import doubt
from aspectra.wording import counted

_STYLES = ("base.css", "dark.css", "report.css", "charts.css", "browser.css")
_SCRIPTS = ("text.js", "browser.js", "page.js")
# A period with this many reviews is always drawn.
_ENOUGH = 20
# The shares that a chart's axis can end at.
_CEILINGS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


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
        self.shares, self.step, self.line, self.band = shares, 100 / len(shares), "", ""
        points = np.array(shares, float)
        shown = (totals >= min(_ENOUGH, max(totals) / 5)) & np.isfinite(points[:, 0])
        # The wide band of a thin period is cut off, or it would flatten all the rest.
        tops = np.where(banded & (totals >= max(totals) / 4), points[:, 2], points[:, 0])
        self.ceiling = next(ceiling for ceiling in _CEILINGS if max(tops[shown], default=1) <= ceiling)
        for is_shown, periods in groupby(range(len(shares)), key=shown.__getitem__):
            if is_shown:
                run = list(periods)
                heights = np.minimum(100 * points[run].T / self.ceiling, 100).tolist()
                self._draw([(period + 0.5) * self.step for period in run], *heights)

    def level(self, across: Sequence[float], share: float) -> str:
        return line_path(across, [min(100 * share / self.ceiling, 100)] * 2)

    def _draw(self, xs: list[float], values: list[float], lows: list[float], highs: list[float]) -> None:
        self.line += line_path(xs, values)
        if len(xs) == 1:  # A band needs some width.
            xs, lows, highs = [xs[0] - self.step / 4, xs[0] + self.step / 4], lows * 2, highs * 2
        self.band += line_path(xs + xs[::-1], highs + lows[::-1]) + "Z"


def _compiled_templates() -> jinja2.BytecodeCache | None:
    """Compiling them takes longer than drawing a small report. A home that can't be written keeps none."""
    with suppress(OSError):
        if os.access(folder := user_cache_path("aspectra", ensure_exists=True), os.W_OK):
            return jinja2.FileSystemBytecodeCache(
                str(folder), f"%s-{__version__}-{jinja2.__version__}.template"
            )
    return None


def render_page(subject: Subject, sections: Mapping[str, Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aspectra.report"),
        bytecode_cache=_compiled_templates(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters, helpers = (percent, signed, about, between, counted), (line_path, stretch, date_range, doubt)
    environment.filters.update({each.__name__: each for each in filters})
    environment.filters.update(fine=partial(percent, fine=True), number="{:,}".format)
    names = environment.globals
    names.update({each.__name__: each for each in helpers}, Share=Share, ShareChart=ShareChart)
    names.update(
        MENTION=MENTION, COMPLAINT=COMPLAINT, PRAISE=PRAISE, REQUEST=REQUEST, ANY=ANY, NO_THEME=NO_THEME
    )
    names.update(HEADLINE=HEADLINE, CALLED_OUT=CALLED_OUT, PLAIN=PLAIN, ON_SCREEN=ON_SCREEN, SIGNS=SIGNS)
    names.update(subject=subject, items=subject.items, sections=sections, links=Links(subject))
    names.update(language=subject.model.vocabulary.language, colours=len(palette()))

    bodies = {}
    # The list is drawn last, since it has to hold the reviews that the other sections link to.
    for name in sorted(sections, key=lambda name: name == "reviews"):
        template = environment.select_template([f"sections/{name}.html", "tables.html"])
        bodies[name] = Markup(template.render(section=sections[name]))
    script = "\n".join(map(read_static, _SCRIPTS))
    return environment.get_template("report.html").render(
        bodies=bodies,
        style="\n".join(map(read_static, _STYLES)),
        script=script,
        # The page's security policy lets this script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
